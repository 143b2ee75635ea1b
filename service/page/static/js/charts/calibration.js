import { h, svg } from "../dom.js";
import { count, percent } from "../format.js";
import { card } from "../widgets.js";
import { SHARES, plot } from "./plot.js";

export function calibrationChart({ calibration: { bins, error, audited, reviews_needed } }) {
  if (!bins.length) {
    const text =
      `It takes ${count(reviews_needed, "random review")} to check that a confidence of 80% is ` +
      "right 80% of the time. The review queue mixes them in.";
    return card("Calibration", "Not measured yet.", h("div.empty", h("p.soft", text)));
  }
  const most = Math.max(...bins.map(({ items }) => items));
  const weight = (items) => Math.sqrt(items / most);
  const points = (x, y) => [
    svg("line.ideal", { x1: x(0), y1: y(0), x2: x(1), y2: y(1) }),
    bins.map(({ items, confidence, right }) =>
      svg(
        "circle.right",
        {
          cx: x(confidence),
          cy: y(right),
          r: 2.5 + 8 * weight(items),
          opacity: 0.3 + weight(items),
        },
        svg("title", `${count(items, "label")} at ${percent(confidence)}: ${percent(right)} right`),
      ),
    ),
  ];
  const about =
    `The share that is right in ${count(audited, "random review")}, off by ${percent(error, 1)} ` +
    "on average. A small dot holds few labels.";
  return card(
    "Calibration",
    about,
    plot(about, { ...SHARES, title: "Confidence" }, SHARES, points),
  );
}
