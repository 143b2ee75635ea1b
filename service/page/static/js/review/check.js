// The quick check: the random draws that measure the share of wrong labels, one by one.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import * as outbox from "../outbox.js";
import { later } from "../widgets.js";
import { ignoreDoubleClicks } from "./judging.js";
import { listen } from "./keys.js";
import { announce, progress, reviewerField, shortcutsButton } from "./parts.js";
import { Round } from "./round.js";
import { single } from "./single.js";

const ABOUT =
  "These items were drawn at random. Give each its true class. The share of wrong labels is " +
  "then measured.";

export function checkView(workspace, signal) {
  const body = h("div");
  const stage = h("div.stack");
  const spoken = h("p.unseen", { role: "status" });
  let round = null;

  function draw() {
    // A skipped draw would hold up the measurement, so the check comes back to it.
    if (!round.item) round.at = round.nextOpen(0);
    if (!round.item) return show();
    fill(stage, progress(round), single.draw(round));
    announce(spoken, round);
  }

  // It runs again at the end, because each discarded item needs another draw.
  async function load() {
    round = null;
    await outbox.delivered(workspace.id);
    const path = `models/${workspace.report.id}/queue`;
    const { quick_check: budget } = await get(path, { budget: 0 });
    if (!budget) return finish();
    round = new Round(workspace.dataset, await get(path, { budget }));
    round.onChange = draw;
    draw();
    return stage;
  }

  async function finish() {
    if (workspace.report.noise_rate.estimate === null && !workspace.awaitsRound)
      await workspace.train();
    if (location.hash === workspace.link("check")) location.replace(workspace.link("overview"));
  }

  const show = () => fill(body, later(load, "Drawing items"));

  // The review tab's round may hold the same draws.
  workspace.round = null;
  listen(() => ({ round, layout: single }), signal);
  ignoreDoubleClicks(stage);
  show();
  const title = h("div.about", h("h2", "Quick check"), h("p.soft", ABOUT));
  return h("div.stack", h("div.toolbar", title, reviewerField(), shortcutsButton()), body, spoken);
}
