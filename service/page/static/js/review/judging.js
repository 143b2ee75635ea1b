// Giving a review, by a button or a key alike.

import { fill, h } from "../dom.js";
import { percent } from "../format.js";
import { dialog } from "../widgets.js";
import { DISCARD } from "./round.js";
import { isDraw, ranked, suggestion } from "./suggestions.js";

const MOST_FIXED = 10;
const MOST_LIKELY = 7;
const MOST_MATCHES = 50;
const DOUBLE_CLICK_MS = 350;

/** A review becomes a trusted label, so none is taken on an item that has not appeared yet. */
export const isSeen = (round, at, size) => round.contents.has(round.items[at].id, size);

export function give(round, at, review, size) {
  if (isSeen(round, at, size)) round.decide([[at, review]], () => round.nextOpen(at + 1));
}

/** The second click would fall on the next item's button. */
export function ignoreDoubleClicks(element) {
  let last = -Infinity;
  function onClick(event) {
    if (event.detail > 1 && event.timeStamp - last < DOUBLE_CLICK_MS) event.stopPropagation();
    else last = event.timeStamp;
  }
  element.addEventListener("click", onClick, { capture: true });
}

/** Every class, the likeliest first unless that would give away the model's answer to a draw. */
const ordered = (round, item) => [
  ...new Set([...(isDraw(item) ? [] : ranked(item)), ...round.dataset.classes]),
];

/** The classes to list, each with its key. A few classes keep their keys from item to item. */
export function shortlist(round, item) {
  const { classes } = round.dataset;
  // Where classes are named by numbers, any other number beside them would mislead.
  if (classes.every((name) => /^\d$/.test(name))) return classes.map((name) => [name, name]);
  const likely = new Set([item.label, suggestion(item) ?? item.label, ...ranked(item)]);
  const top = [...likely].slice(0, MOST_LIKELY);
  const names =
    classes.length <= MOST_FIXED ? classes : ordered(round, item).filter((n) => top.includes(n));
  const numbered = classes.some((name) => /^\d+$/.test(name));
  return names.map((name, at) => [name, numbered ? null : String((at + 1) % 10)]);
}

export function classButton(item, name, attributes, ...marks) {
  const share = isDraw(item) ? null : (item.distribution[name] ?? 0);
  return h(
    "button.class",
    { "--share": share ?? 0, title: name, ...attributes },
    marks[0],
    h("span.clip", name),
    marks.slice(1),
    share !== null && h("span.figure", percent(share)),
  );
}

/** Searches all the classes. */
export async function chooseClass(round, at, size) {
  const item = round.items[at];
  const all = ordered(round, item);
  const review = await dialog("Choose a class", (close) => {
    const list = h("div.classes.matches");
    const search = h("input", { type: "search", "aria-label": "Search", placeholder: "Search" });
    function filter() {
      const typed = search.value.trim().toLowerCase();
      const fit = (name) => (name.toLowerCase() === typed) + name.toLowerCase().startsWith(typed);
      const found = all.filter((name) => name.toLowerCase().includes(typed));
      const best = found.sort((a, b) => fit(b) - fit(a)).slice(0, MOST_MATCHES);
      const button = (name) => classButton(item, name, { onclick: () => close(name) });
      fill(list, best.length ? best.map(button) : h("p.soft", "No class has that in its name."));
    }
    function onkeydown(event) {
      const stops = [search, ...list.querySelectorAll("button")];
      const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (move) stops[stops.indexOf(event.target) + move]?.focus();
      else if (event.key === "Enter" && event.target === search) stops[1]?.click();
      else return;
      event.preventDefault();
    }
    search.addEventListener("input", filter);
    filter();
    const discard = h("button", { onclick: () => close(DISCARD) }, "Discard the item");
    return [h("div.stack", { onkeydown }, search, list), discard];
  });
  if (review !== null) give(round, at, review, size);
}
