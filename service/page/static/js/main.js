// Starts the page, and shows the view that the address names: `#/` or `#/DATASET/TAB`.

import { send } from "./api.js";
import { fill } from "./dom.js";
import * as outbox from "./outbox.js";
import * as session from "./session.js";
import { datasetView } from "./views/dataset.js";
import { homeView } from "./views/home.js";
import { showSaving } from "./views/saving.js";
import { signInView } from "./views/sign-in.js";

const main = document.querySelector("main");
const signOut = document.querySelector("#sign-out");
let shown = null;

/** Trades a sign-in link's token for a key. It works once, so it is not tried again. */
async function redeem(token) {
  try {
    const { key } = await (await send("POST", "sign-in", { key: token })).json();
    session.signIn(key, true);
  } catch (error) {
    if (session.apiKey) route();
    else session.signOut(error.message);
  }
}

function route() {
  const linked = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B"));
  const secret = linked.get("sign-in") ?? linked.get("key");
  if (secret !== null) {
    history.replaceState(null, "", "#/");
    if (session.couldBeKey(secret))
      return linked.has("sign-in") ? redeem(secret) : session.signIn(secret, true);
  }
  const [, datasetId, tab] = location.hash.match(/^#\/(\w+)(?:\/(\w+))?/) ?? [];
  if (datasetId && datasetId === shown?.datasetId) return shown.open(tab);

  shown?.lifetime.abort();
  shown = { lifetime: new AbortController() };
  document.title = "labelsure";
  signOut.hidden = !session.apiKey;
  if (!session.apiKey) {
    fill(main, signInView());
    return main.querySelector("[type=password]").focus();
  }
  if (datasetId) {
    const { element, open } = datasetView(datasetId, tab, shown.lifetime.signal);
    Object.assign(shown, { datasetId, open });
    fill(main, element);
  } else fill(main, homeView(shown.lifetime.signal));
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
}

signOut.addEventListener("click", () => {
  // This revokes a key that a link gave. The browser forgets the key even if the call fails.
  send("POST", "sign-out").catch(() => {});
  session.signOutEveryTab();
});
session.changes.addEventListener("change", () => {
  if (shown) shown.datasetId = null;
  route();
  outbox.flush();
});
outbox.changes.addEventListener("change", showSaving);
addEventListener("hashchange", route);
// A file dropped beside the target would make the browser leave the page to show it.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
}
route();
outbox.flush();
