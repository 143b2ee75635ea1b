// Calls to the service. One that fails on the way is repeated, and a POST keeps its
// Idempotency-Key, so that it takes effect once.

import { apiKey, signOut } from "./session.js";

const PASSING_STATUSES = [0, 429, 502, 503, 504];
const TRIES = 4;

export class Failure extends Error {
  /** Status 0 is no answer at all. */
  constructor(status, body = "", retryAfter = null) {
    const detail = detailOf(body);
    super(
      detail ??
        (status
          ? `The answer (status ${status}) is not labelsure's. Check any proxy in front of it.`
          : "The service does not answer. Check your connection, and that it is running."),
    );
    this.status = status;
    this.passing = PASSING_STATUSES.includes(status);
    this.fromService = detail !== undefined;
    this.retryAfter = Number(retryAfter) || 0;
  }
}

function detailOf(body) {
  try {
    return JSON.parse(body).detail;
  } catch {
    return undefined;
  }
}

export const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

export const pauseAfter = (failure, tries) =>
  Math.max(failure.retryAfter ?? 0, Math.min(0.25 * 2 ** tries, 8));

// crypto.randomUUID is missing where the page is served over plain HTTP.
export const randomName = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export const headers = (once, key = apiKey) => ({
  Authorization: `Bearer ${key}`,
  ...(once && { "Idempotency-Key": once }),
});

export async function retrying(attempt, most = TRIES) {
  for (let tries = 1; ; tries++) {
    const usedKey = apiKey;
    try {
      return await attempt();
    } catch (error) {
      if (error.status === 401 && usedKey === apiKey)
        signOut("The service does not know that key.");
      if (!error.passing || tries >= most || error.retryAfter > 60) throw error;
      await sleep(pauseAfter(error, tries));
    }
  }
}

/** One try. Resolves to a successful response, whose body is not yet read. */
export async function send(method, path, { query = {}, body, once, signal, key } = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== "" && value !== undefined);
  const response = await fetch(`v1/${path}?${new URLSearchParams(given)}`, {
    method,
    headers: { ...headers(once, key), ...(body && { "Content-Type": "application/json" }) },
    body: body && JSON.stringify(body),
    // Otherwise the browser keeps users' data on disk after the dataset is deleted.
    cache: "no-store",
    signal,
  }).catch(dropped);
  if (response.ok && !response.headers.get("Content-Type")?.startsWith("text/html"))
    return response;
  const text = await response.text().catch(dropped);
  throw new Failure(response.status, text, response.headers.get("Retry-After"));
}

export function dropped(error) {
  throw error.name === "AbortError" ? error : new Failure(0);
}

export function call(method, path, options) {
  return retrying(async () => {
    const response = await send(method, path, options);
    return response.status === 204 ? null : response.json().catch(dropped);
  }, options?.tries);
}

export const get = (path, query) => call("GET", path, { query });
export const post = (path, body) => call("POST", path, { body, once: randomName() });
