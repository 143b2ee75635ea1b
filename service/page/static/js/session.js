// The API key. `changes` tells when it is set or forgotten.

import { forTab, lasting } from "./storage.js";

const tabs = new BroadcastChannel("labelsure:sign-out");

// A tab that was asleep or closed missed the message, so its key also notes the latest sign-out.
if (forTab.get("signed-out") !== lasting.get("signed-out")) forTab.remove("key");

export const changes = new EventTarget();
export let apiKey = forTab.get("key") ?? lasting.get("key");
/** Why the user was signed out, if it was not by choice. */
export let complaint = null;

/** A header cannot carry other characters, and no key has them. */
export const couldBeKey = (text) => /^[ -~]+$/.test(text);

export function signIn(key, remember) {
  forTab.remove("key");
  lasting.remove("key");
  forTab.set("signed-out", lasting.get("signed-out"));
  if (key) (remember ? lasting : forTab).set("key", key);
  apiKey = key;
  changes.dispatchEvent(new Event("change"));
}

export function signOut(reason = null) {
  complaint = reason;
  signIn(null);
}

export function signOutEveryTab() {
  lasting.set("signed-out", Date.now());
  tabs.postMessage(null);
  signOut();
}

tabs.addEventListener("message", () => signOut());
