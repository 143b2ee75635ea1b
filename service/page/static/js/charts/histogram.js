import { svg } from "../dom.js";
import { count, number, percent } from "../format.js";
import { card } from "../widgets.js";
import { SHARES, plot } from "./plot.js";

const compact = new Intl.NumberFormat("en", { notation: "compact" });

export function histogram({ confidence_histogram: counts, flagged }) {
  // Most labels are in the last bin, which would flatten the rest on a linear scale.
  const powers = Math.ceil(Math.log10(Math.max(10, ...counts)));
  const ticks = [0, ...Array.from({ length: powers }, (_, at) => 10 ** (at + 1))];
  const up = { ticks, format: compact.format, warp: Math.log1p };
  const across = { ...SHARES, title: "Confidence that the label is right" };
  const bars = (x, y) =>
    counts.map((items, at) => {
      const [from, to] = [at / counts.length, (at + 1) / counts.length];
      return svg(
        to <= 0.5 ? "rect.wrong" : "rect.right",
        { x: x(from) + 1, y: y(items), width: x(to) - x(from) - 2, height: y(0) - y(items), rx: 2 },
        svg("title", `${percent(from)} to ${percent(to)}: ${count(items, "label")}`),
      );
    });
  return card(
    "Confidence",
    "Labels, on a log scale. Those below 50% are flagged.",
    plot(`Histogram of confidences. ${number(flagged)} are below 50%.`, across, up, bars),
  );
}
