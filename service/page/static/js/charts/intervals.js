import { h } from "../dom.js";
import { count, number, percent } from "../format.js";

const MOST_ROWS = 2000;

export const isMeasured = (rate) => rate.estimate !== null;

/**
 * Each row's share of wrong labels with its interval, largest first. A row whose `rate` is not
 * measured follows those, with how many of its `labels` are `flagged`.
 * Rows also have a `name`, an `onclick` and perhaps a `note`.
 */
export function intervals(rows) {
  const measured = rows.filter(({ rate }) => isMeasured(rate));
  const others = rows.filter(({ rate }) => !isMeasured(rate));
  const top = measured.reduce((most, { rate }) => Math.max(most, rate.high), 0.05);
  const line = ({ name, note, onclick }, about, ...cells) =>
    h(
      "button.interval",
      { onclick, title: `${name}: ${about}${note ? `. ${note}` : ""}` },
      h("span.clip", name),
      cells,
    );
  function share(row) {
    const { estimate, low, high } = row.rate;
    return line(
      row,
      `${percent(low, 1)} to ${percent(high, 1)} of ${count(row.labels, "label")}`,
      h("span.range", { "--share": estimate / top, "--low": low / top, "--high": high / top }),
      h("span.figure", percent(estimate, 1)),
    );
  }
  function flags(row) {
    // A model from the first release does not count an annotator's flags.
    const known =
      row.flagged === null
        ? count(row.labels, "label")
        : `${number(row.flagged)} flagged of ${number(row.labels)}`;
    return line(row, known, h("span.soft.clip.flags", known, row.note && `. ${row.note}`));
  }
  measured.sort((a, b) => b.rate.estimate - a.rate.estimate);
  others.sort((a, b) => b.flagged - a.flagged);
  const shown = [...measured, ...others].slice(0, MOST_ROWS);
  return h(
    "div.intervals",
    shown.map((row) => (isMeasured(row.rate) ? share(row) : flags(row))),
  );
}
