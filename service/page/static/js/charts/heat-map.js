import { h } from "../dom.js";
import { number, percent } from "../format.js";
import { card } from "../widgets.js";

const MOST_CLASSES = 12;
const LONGEST_NAME = 11;

/** Every class if they fit, or else those of the largest confusions. */
function shownClasses(transition) {
  if (transition.length <= MOST_CLASSES) return [...transition.keys()];
  const worst = transition.map((row, truth) => {
    const others = row.with(truth, -1);
    const share = Math.max(...others);
    return { share, pair: [truth, others.indexOf(share)] };
  });
  const ranked = worst.sort((a, b) => b.share - a.share).flatMap(({ pair }) => pair);
  return [...new Set(ranked)].slice(0, MOST_CLASSES);
}

export function heatMap({ classes, transition }) {
  const shown = shownClasses(transition);
  const errors = shown.flatMap((a) => shown.map((b) => (a === b ? 0 : transition[a][b])));
  const most = Math.max(0.05, ...errors);
  // Long names do not fit above a column, so it takes its row's number.
  const numbered = shown.length > 3 && shown.some((at) => classes[at].length > LONGEST_NAME);
  function heading(at, scope) {
    const [name, place] = [classes[at], shown.indexOf(at) + 1];
    const text = !numbered ? name : scope === "col" ? place : `${place}. ${name}`;
    return h("th", { scope, title: name }, h("span.clip", text));
  }
  const cell = (truth, given) => {
    const share = transition[truth][given];
    const title = `${percent(share, 1)} of ${classes[truth]} is labelled ${classes[given]}`;
    const kind = truth === given ? "same" : share / most > 0.6 ? "hot" : "mild";
    return h(
      `td.${kind}`,
      { title, "--heat": share / most },
      share >= 0.005 && number(share * 100),
    );
  };
  const part = shown.length < classes.length;
  const which = part
    ? ` The ${shown.length} most confused of ${number(classes.length)} classes.`
    : "";
  return card(
    "How labels go wrong",
    `The estimated percent of each true class (row) given each label.${which}`,
    h(
      `table.heat${shown.length > 4 ? ".dense" : ""}${numbered ? ".numbered" : ""}`,
      h(
        "thead",
        h(
          "tr",
          h("td"),
          shown.map((at) => heading(at, "col")),
        ),
      ),
      h(
        "tbody",
        shown.map((a) =>
          h(
            "tr",
            heading(a, "row"),
            shown.map((b) => cell(a, b)),
          ),
        ),
      ),
    ),
  );
}
