// Starts the page, and shows the view that the address names: `#/` or `#/DATASET/TAB`.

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

function route() {
  const linked = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("key");
  if (linked !== null) {
    history.replaceState(null, "", "#/");
    if (session.couldBeKey(linked)) return session.signIn(linked, true);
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

signOut.addEventListener("click", () => session.signOut());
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
