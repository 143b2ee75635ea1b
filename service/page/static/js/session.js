// The API key. `changes` tells when it is set or forgotten.

import { forTab, lasting } from "./storage.js";

export const changes = new EventTarget();
export let apiKey = forTab.get("key") ?? lasting.get("key");
/** Why the user was signed out, if it was not by choice. */
export let complaint = null;

/** A header cannot carry other characters, and no key has them. */
export const couldBeKey = (text) => /^[ -~]+$/.test(text);

export function signIn(key, remember) {
  forTab.remove("key");
  lasting.remove("key");
  if (key) (remember ? lasting : forTab).set("key", key);
  apiKey = key;
  changes.dispatchEvent(new Event("change"));
}

export function signOut(reason = null) {
  complaint = reason;
  signIn(null);
}
