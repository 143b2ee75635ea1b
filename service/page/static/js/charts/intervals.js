import { h } from "../dom.js";
import { percent } from "../format.js";

const MOST_ROWS = 2000;

/** Shares with their intervals, largest first. A row has `name`, `note` and `onclick` too. */
export function intervals(rows) {
  const top = rows.reduce((most, { high }) => Math.max(most, high), 0.05);
  const row = ({ name, note, estimate, low, high, onclick }) =>
    h(
      "button.interval",
      { onclick, title: `${name}: ${percent(low, 1)} to ${percent(high, 1)} of ${note}` },
      h("span.clip", name),
      h("span.range", { "--share": estimate / top, "--low": low / top, "--high": high / top }),
      h("span.figure", percent(estimate, 1)),
    );
  const ranked = rows.toSorted((a, b) => b.estimate - a.estimate);
  return h("div.intervals", ranked.slice(0, MOST_ROWS).map(row));
}
