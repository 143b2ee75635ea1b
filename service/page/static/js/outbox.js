// Reviews on their way to the service. Each is stored in the browser first and removed only when
// the service has it, so it survives a dropped network and a closed tab.

import { call, pauseAfter, randomName } from "./api.js";
import { apiKey } from "./session.js";
import { lasting } from "./storage.js";

const PREFIX = "outbox:";
const TIMEOUT_SECONDS = 30;

export const changes = new EventTarget();
/** By name: entries that the browser would not store, and why the service refused an entry. */
const unstored = new Map();
const refusals = new Map();
let sending = false;
let failures = 0;
let timer;

/** Oldest first. One entry a storage key, so that two tabs never overwrite each other's. */
export function entries() {
  const stored = lasting.names(PREFIX).map(lasting.get).filter(Boolean);
  return [...stored, ...unstored.values()].sort((a, b) => a.order - b.order);
}

export const isStalled = () => failures > 0;
export const refusalOf = (entry) => refusals.get(entry.name);

export function add(datasetId, reviews) {
  const order = Math.max(Date.now(), (entries().at(-1)?.order ?? 0) + 1);
  const reviewer = lasting.get("reviewer") || undefined;
  const entry = { name: randomName(), order, datasetId, body: { reviews, reviewer } };
  if (!lasting.set(PREFIX + entry.name, entry)) unstored.set(entry.name, entry);
  if (isStalled()) announce();
  else flush();
}

export function remove(entry) {
  lasting.remove(PREFIX + entry.name);
  unstored.delete(entry.name);
  refusals.delete(entry.name);
}

export function retry(entry) {
  remove(entry);
  // Under its old name, the service would only repeat its refusal.
  const renamed = { ...entry, name: randomName() };
  if (!lasting.set(PREFIX + renamed.name, renamed)) unstored.set(renamed.name, renamed);
}

/** A refused entry holds up its dataset's later ones, since an undo depends on their order. */
function next() {
  const waiting = entries();
  const held = new Set(waiting.filter(refusalOf).map((entry) => entry.datasetId));
  return waiting.find((entry) => !held.has(entry.datasetId));
}

export async function flush() {
  announce();
  if (sending) return;
  clearTimeout(timer);
  sending = true;
  try {
    for (let entry; apiKey && (entry = next()); announce()) {
      await deliver(entry);
      failures = 0;
    }
    if (apiKey) failures = 0;
  } catch (error) {
    timer = setTimeout(flush, 1000 * pauseAfter(error, ++failures));
  } finally {
    sending = false;
    announce();
  }
}

async function deliver(entry) {
  const signal = AbortSignal.timeout(TIMEOUT_SECONDS * 1000);
  const options = { body: entry.body, once: entry.name, tries: 1, signal };
  try {
    await call("POST", `datasets/${entry.datasetId}/reviews`, options);
    remove(entry);
  } catch (error) {
    if (!error.fromService || ![400, 403, 404, 413, 422].includes(error.status)) throw error;
    refusals.set(entry.name, error.message);
  }
}

/** Resolves when the service has every review on the dataset. */
export function delivered(datasetId) {
  return new Promise((resolve) => {
    function check() {
      if (entries().some((entry) => entry.datasetId === datasetId)) return;
      changes.removeEventListener("change", check);
      resolve();
    }
    changes.addEventListener("change", check);
    flush();
  });
}

function announce() {
  changes.dispatchEvent(new Event("change"));
}

addEventListener("online", flush);
addEventListener("storage", announce);
addEventListener("beforeunload", (event) => {
  if (unstored.size || (isStalled() && entries().length)) event.preventDefault();
});
