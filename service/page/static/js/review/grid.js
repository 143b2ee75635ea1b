// A page of items at once. Nothing is chosen for the reviewer until they say so.

import { h } from "../dom.js";
import { count } from "../format.js";
import { key } from "../widgets.js";
import { chooseClass, isSeen } from "./judging.js";
import { DISCARD } from "./round.js";
import { alternative, isDraw, suggestion } from "./suggestions.js";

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
  // A random draw tests the model, so it is only ever judged on its own.
  const rest = open.filter((at) => !isDraw(items[at]));
  const draws = open.length - rest.length;

  // The page turns only when every item on it has a review.
  function decide(places, choose, inBulk) {
    const seen = places.filter((at) => isSeen(round, at, SIZE));
    round.decide(
      seen.map((at) => [at, choose(items[at])]),
      () => round.nextOpen(start),
      inBulk,
    );
  }
  const bulk = (selector, focus, name, choose) => {
    const attributes = { disabled: !rest.length, "data-focus": focus };
    return h(selector, { ...attributes, onclick: () => decide(rest, choose, true) }, name);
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
      h(
        "span.soft.left",
        `${count(open.length, "item")} left on this page`,
        draws > 0 && `, with ${count(draws, "random draw")} to judge one by one`,
      ),
      h("button", { disabled: !round.canUndo, onclick: () => round.undo() }, key("U"), "Undo"),
      bulk("button", "suggest", "Take the suggestions", suggestion),
      bulk("button.primary", "keep", "Keep their labels", (item) => item.label),
    ),
  ];
  for (const { id } of items.slice(start + length, start + 2 * length)) contents.want(id, SIZE);
  return element;
}

function tile(round, at, decide) {
  const item = round.items[at];
  const review = round.review(at);
  const option = (name, verb) =>
    h(
      name === suggestion(item) ? "button.suggested" : "button",
      {
        title: name === suggestion(item) ? `${name} (suggested)` : name,
        "aria-pressed": review === name,
        "data-focus": `${verb}-${at}`,
        onclick: () => decide([at], () => name),
      },
      h("span.soft", verb),
      h("span.clip", name),
    );
  const onclick = () => chooseClass(round, at, SIZE);
  const chosen = round.state(at) === "changed" ? review : alternative(item);
  const content = round.contents.view(item.id, SIZE);
  content.addEventListener("click", () => round.go(at));
  return h(
    `li.tile.${round.state(at)}`,
    { "aria-current": at === round.at || null },
    content,
    isDraw(item) && h("span.soft.draw", "Random draw"),
    review === DISCARD && h("span.badge", "Discarded"),
    h("button.more", { onclick, "aria-label": `Other choices for ${item.id}` }, "…"),
    option(item.label, "Keep"),
    chosen === undefined
      ? h("button", { onclick }, h("span.soft", "Change to…"))
      : option(chosen, "Change to"),
  );
}
