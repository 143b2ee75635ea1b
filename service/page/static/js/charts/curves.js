import { h, svg } from "../dom.js";
import { sentence } from "../format.js";
import { card } from "../widgets.js";
import { SHARES, plot, ticksTo } from "./plot.js";

const COLOURS = 4;

/** A card for loss and one for accuracy, with a colour for each stage and a line for each fold. */
export function trainingCurves(history) {
  if (!history.length) return [];
  const stages = [...new Set(history.map(({ stage }) => stage))];
  const colour = (stage) => `series-${stages.indexOf(stage) % COLOURS}`;
  const lines = [...Map.groupBy(history, ({ stage, fold }) => `${fold} ${stage}`).values()];
  const most = (name) => history.reduce((top, epoch) => Math.max(top, epoch[name]), 0);
  const across = { ticks: ticksTo(most("epoch"), 1), title: "Epoch" };

  function chart(name, about, up) {
    const draw = (x, y) =>
      lines.map((line) => {
        // A repeated point draws a dot where there is only one epoch.
        const points = [line[0], ...line].map((at) => `${x(at.epoch)},${y(at[name])}`).join(" ");
        return svg(`polyline.${colour(line[0].stage)}`, { points });
      });
    const legend = h(
      "div.legend",
      stages.map((stage) => h(`span.${colour(stage)}`, sentence(stage))),
    );
    return card(
      `Training ${name}`,
      about,
      plot(`Training ${name} by epoch`, across, up, draw),
      legend,
    );
  }
  return [
    chart("loss", "One line a fold.", { ticks: ticksTo(most("loss")) }),
    chart("accuracy", "On the given labels, some of them wrong.", SHARES),
  ];
}
