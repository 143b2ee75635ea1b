// What the review tab and the quick check share.

import { h } from "../dom.js";
import { number } from "../format.js";
import { lasting } from "../storage.js";
import { field } from "../widgets.js";
import { showKeys } from "./keys.js";

export function reviewerField() {
  const input = h("input", {
    value: lasting.get("reviewer"),
    placeholder: "Your name",
    maxlength: 200,
    oninput: () => lasting.set("reviewer", input.value.trim()),
    onkeydown: ({ key }) => key === "Enter" && input.blur(),
  });
  return field("Reviewer", input);
}

export const shortcutsButton = () => h("button.quiet", { onclick: showKeys }, "Shortcuts");

export function progress(round, ...more) {
  const { items, decided } = round;
  const mark = (_, at) => h(`span.${round.state(at)}`, { "aria-current": at === round.at || null });
  return h(
    "div.round",
    h("strong", `${number(decided)} of ${number(items.length)} reviewed`),
    h("div.marks", { "aria-hidden": true, "--gap": items.length > 100 ? 0 : 1 }, items.map(mark)),
    more,
  );
}

/** Tells a screen reader which item is shown. */
export function announce(status, { item, at }) {
  status.textContent = item ? `Item ${at + 1}, labelled ${item.label}` : "";
}
