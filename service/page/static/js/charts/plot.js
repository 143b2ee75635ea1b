// The frame that the plots share: axes, grid lines, and the way from data to pixels.

import { svg } from "../dom.js";
import { percent } from "../format.js";

const [WIDTH, HEIGHT] = [380, 250];
const [LEFT, RIGHT, TOP, BOTTOM] = [46, 364, 10, 210];

export const SHARES = { ticks: [0, 0.25, 0.5, 0.75, 1], format: (share) => percent(share) };

/** Round values from 0, the last of them at or above `most`. */
export function ticksTo(most, least = 0) {
  const power = 10 ** Math.floor(Math.log10((most || 1) / 4));
  const step = Math.max(least, power * [1, 2, 5, 10].find((times) => times * power * 5 >= most));
  const steps = Math.max(1, Math.ceil(most / step));
  return Array.from({ length: steps + 1 }, (_, at) => Number((at * step).toPrecision(3)));
}

function scale({ ticks, warp = (value) => value }, from, to) {
  const [low, high] = [warp(ticks[0]), warp(ticks.at(-1))];
  return (value) => from + ((to - from) * (warp(value) - low)) / (high - low);
}

/** An axis has `ticks`, and may have `format`, `warp` and `title`. `draw` gets both scales. */
export function plot(description, across, up, draw) {
  const [x, y] = [scale(across, LEFT, RIGHT), scale(up, BOTTOM, TOP)];
  const text = (words, x, y, anchor) => svg("text", { x, y, "text-anchor": anchor }, words);
  const name = (axis, tick) => (axis.format ?? String)(tick);
  return svg(
    "svg.plot",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": description },
    up.ticks.map((tick) => [
      svg("line.rule", { x1: LEFT, x2: RIGHT, y1: y(tick), y2: y(tick) }),
      text(name(up, tick), LEFT - 8, y(tick) + 4, "end"),
    ]),
    across.ticks.map((tick) => text(name(across, tick), x(tick), BOTTOM + 17, "middle")),
    text(across.title, (LEFT + RIGHT) / 2, HEIGHT - 4, "middle"),
    draw(x, y),
  );
}
