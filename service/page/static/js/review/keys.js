// The review tab's keyboard.

import { h } from "../dom.js";
import { ask } from "../widgets.js";
import { chooseClass, give, shortlist } from "./judging.js";
import { DISCARD } from "./round.js";
import { alternative } from "./suggestions.js";

const KEYS = [
  ["K", "Keep the label"],
  ["A", "Accept the other class on offer, or choose one"],
  ["0 to 9", "Choose the class listed with that number"],
  ["/", "Search all classes"],
  ["X", "Discard the item as out of scope"],
  ["U", "Undo"],
  ["← →", "Move without a review"],
  ["G", "Switch between one item and the grid"],
  ["N", "At a round's end, start the next"],
  ["?", "Show these keys"],
];

export const showKeys = () =>
  ask(
    "Shortcuts",
    h(
      "dl.roles",
      KEYS.map(([key, does]) => [h("dt", h("kbd", key)), h("dd", does)]),
    ),
  );

function commands({ round, layout, toggle }) {
  const { at, item } = round;
  const move = (steps) => () =>
    round.go(Math.min(at + steps, Math.max(at, round.items.length - 1)));
  const always = { u: () => round.undo(), g: toggle, "?": showKeys, arrowleft: move(-1) };
  if (!item) return { ...always, n: () => document.querySelector(".next-round")?.click() };
  const review = (chosen) => () => give(round, at, chosen, layout.size);
  const listed = layout.listsClasses ? shortlist(round, item) : [];
  const search = () => chooseClass(round, at, layout.size);
  const other = alternative(item);
  const row = layout.columns?.();
  return {
    ...always,
    ...Object.fromEntries(listed.map(([name, key]) => [key, review(name)])),
    ...(row && { arrowup: move(-row), arrowdown: move(row) }),
    arrowright: move(1),
    k: review(item.label),
    a: other === undefined ? search : review(other),
    x: review(DISCARD),
    "/": search,
  };
}

/** `present` gives the round, its layout and the function that switches layouts. */
export function listen(present, signal) {
  function onKey(event) {
    const state = present();
    const busy = event.target.closest("input, select, dialog");
    if (!state.round || busy || event.ctrlKey || event.metaKey || event.altKey) return;
    const command = commands(state)[event.key.toLowerCase()];
    // A key that is held down must not judge a run of unseen items.
    const held = event.repeat && !event.key.startsWith("Arrow");
    if (command || (held && event.key === "Enter")) event.preventDefault();
    if (!held) command?.();
  }
  document.addEventListener("keydown", onKey, { signal });
}
