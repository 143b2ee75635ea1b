// One item, with all that is known of it.

import { h } from "../dom.js";
import { percent } from "../format.js";
import { key } from "../widgets.js";
import { chooseClass, classButton, give, shortlist } from "./judging.js";
import { DISCARD } from "./round.js";
import { alternative, isDraw, suggestion } from "./suggestions.js";

const SIZE = "large";
// Images are fetched this many at a time, a block ahead. Texts and rows come all at once.
const BLOCK = 4;
const MOST_VOTES = 12;
const REASONS = {
  uncertain: ["Uncertain", "The model cannot tell which class is right."],
  suspect: ["Suspect", "The label is among the least likely to be right."],
  audit: ["Random draw", "It measures the labels and tests the model. Please do not skip it."],
};

export const single = { size: SIZE, listsClasses: true, draw };

function draw(round) {
  const { item, contents } = round;
  const [reason, about] = REASONS[item.reason];
  const step = (by, name, symbol) => {
    const attributes = {
      "aria-label": name,
      "data-focus": name,
      disabled: !round.items[round.at + by],
    };
    return h("button.quiet", { ...attributes, onclick: () => round.go(round.at + by) }, symbol);
  };
  const element = h(
    `div.single.${contents.kind}`,
    h(
      "section.card.item",
      { "aria-label": "Item" },
      h(
        "div.row",
        h("span.badge", { title: about }, reason),
        h("span.clip.soft.id", { title: item.id }, item.id),
        step(-1, "Previous", "←"),
        step(1, "Next", "→"),
      ),
      contents.view(item.id, SIZE),
    ),
    reviewPanel(round),
    !isDraw(item) && neighbours(round),
  );
  const end = contents.kind === "image" ? round.at - (round.at % BLOCK) + 2 * BLOCK : undefined;
  for (const coming of round.items.slice(round.at, end)) {
    contents.want(coming.id, SIZE);
    if (!isDraw(coming)) for (const { id } of coming.neighbours) contents.want(id, "small");
  }
  return element;
}

function neighbours({ item, contents }) {
  const entry = ({ id, label }) =>
    h("li", contents.view(id, "small"), h("span.chip.clip", { title: label }, label));
  return h(
    "section.card.near",
    h("h2.minor", "Nearest trusted items"),
    item.neighbours.length
      ? h(`ul.neighbours.${contents.kind}`, item.neighbours.map(entry))
      : h("p.soft", "None yet. The items that you review appear here from the next round on."),
  );
}

function reviewPanel(round) {
  const { item, at } = round;
  const other = alternative(item);
  const doubted = suggestion(item) !== item.label;
  const search = { onclick: () => chooseClass(round, at, SIZE) };
  const choosing = (review, focus) => ({
    onclick: () => give(round, at, review, SIZE),
    "aria-pressed": round.review(at) === review,
    "data-focus": focus,
  });
  const option = (name, shortcut, verb, note) =>
    h(
      name === suggestion(item) ? "button.option.suggested" : "button.option",
      choosing(name, shortcut),
      h("span.row", key(shortcut), verb),
      h("strong", { title: name }, name),
      note && h("span.soft", note),
    );
  const another = () =>
    h("button.option", search, h("span.row", key("A"), "Change to"), h("strong", "Another…"));
  const options = isDraw(item)
    ? [
        option(item.label, "K", "Keep the label"),
        other === undefined ? another() : option(other, "A", "Change to"),
      ]
    : [
        option(item.label, "K", "Keep the label", `Confidence ${percent(item.confidence)}`),
        option(other, "A", "Change to", doubted ? "Suggested" : "The runner-up"),
      ];
  const listed = ([name, digit], place) =>
    classButton(
      item,
      name,
      choosing(name, `class-${place}`),
      digit && key(digit),
      name === item.label && h("span.badge", "Label"),
    );
  const small = (shortcut, name, attributes) =>
    h("button", { "data-focus": name, ...attributes }, key(shortcut), name);
  return h(
    "section.card.review",
    { "aria-label": "Review" },
    h("div.options", options),
    votes(item),
    h("h2.minor", isDraw(item) ? "Classes" : "From the content alone"),
    h("div.classes", shortlist(round, item).map(listed)),
    h(
      "div.row.even",
      small("/", "Search", search),
      small("X", "Discard", choosing(DISCARD, "discard")),
      small("U", "Undo", { onclick: () => round.undo(), disabled: !round.canUndo }),
    ),
  );
}

function votes({ votes }) {
  if (votes.length < 2 && !votes[0]?.annotator) return null;
  const vote = ({ annotator, label }) =>
    h("span.chip.clip", annotator && h("span.soft", `${annotator}: `), label);
  const more = votes.length > MOST_VOTES && h("span.soft", `and ${votes.length - MOST_VOTES} more`);
  return h("div.chips", h("h2.minor", "Votes"), votes.slice(0, MOST_VOTES).map(vote), more);
}
