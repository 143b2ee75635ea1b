// A page of items at once. Nothing is chosen for the reviewer until they say so.

import { h } from "../dom.js";
import { count } from "../format.js";
import { key } from "../widgets.js";
import { DISCARD, alternative } from "./round.js";
import { chooseClass, isSeen } from "./verdicts.js";

const SIZE = "small";

export const grid = {
  size: SIZE,
  draw,
  columns: () =>
    getComputedStyle(document.querySelector(".tiles")).gridTemplateColumns.split(" ").length,
};

function draw(round) {
  const { items, contents } = round;
  const length = contents.kind === "image" ? 12 : 8;
  const start = round.at - (round.at % length);
  const page = [...items.keys()].slice(start, start + length);
  const open = page.filter((at) => round.state(at) === "open");

  // The page turns only when every item on it has a verdict.
  function decide(places, choose) {
    const seen = places.filter((at) => isSeen(round, at, SIZE));
    round.decide(
      seen.map((at) => [at, choose(items[at])]),
      () => round.nextOpen(start),
    );
  }
  const bulk = (selector, focus, name, choose) => {
    const attributes = { disabled: !open.length, "data-focus": focus };
    return h(selector, { ...attributes, onclick: () => decide(open, choose) }, name);
  };
  const turn = (name, to) =>
    h(
      "button.quiet",
      { disabled: !items[to], "data-focus": name, onclick: () => round.go(to) },
      name,
    );
  const element = [
    h(
      `ul.tiles.${contents.kind}`,
      page.map((at) => tile(round, at, decide)),
    ),
    h(
      "div.row.bulk",
      turn("Previous", start - length),
      turn("Next", start + length),
      h("span.soft.hint", "Suggested"),
      h("span.soft.left", `${count(open.length, "item")} left on this page`),
      h("button", { disabled: !round.canUndo, onclick: () => round.undo() }, key("U"), "Undo"),
      bulk("button", "suggest", "Take the suggestions", (item) => item.corrected_label),
      bulk("button.primary", "keep", "Keep their labels", (item) => item.label),
    ),
  ];
  for (const { id } of items.slice(start + length, start + 2 * length)) contents.want(id, SIZE);
  return element;
}

function tile(round, at, decide) {
  const item = round.items[at];
  const verdict = round.verdict(at);
  const option = (name, verb) =>
    h(
      name === item.corrected_label ? "button.suggested" : "button",
      {
        title: name === item.corrected_label ? `${name} (suggested)` : name,
        "aria-pressed": verdict === name,
        "data-focus": `${verb}-${at}`,
        onclick: () => decide([at], () => name),
      },
      h("span.soft", verb),
      h("span.clip", name),
    );
  const onclick = () => chooseClass(round, at, SIZE);
  const chosen = round.state(at) === "changed" ? verdict : alternative(item);
  const content = round.contents.view(item.id, SIZE);
  content.addEventListener("click", () => round.go(at));
  return h(
    `li.tile.${round.state(at)}`,
    { "aria-current": at === round.at || null },
    content,
    verdict === DISCARD && h("span.badge", "Discarded"),
    h("button.more", { onclick, "aria-label": `Other verdicts on ${item.id}` }, "…"),
    option(item.label, "Keep"),
    option(chosen, "Change to"),
  );
}
