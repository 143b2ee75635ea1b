// The end of a round: what it found, and what to do next.

import { get } from "../api.js";
import { h } from "../dom.js";
import { number, sentence } from "../format.js";
import * as outbox from "../outbox.js";
import { action, key, later } from "../widgets.js";

export function summary(workspace, reload) {
  const { round, report, filters } = workspace;
  const { items, decided } = round;
  const states = items.map((_, at) => round.state(at));
  const fact = (state) =>
    h("div", h("dt", sentence(state)), h("dd", number(states.filter((s) => s === state).length)));
  const skipped = items.length - decided;

  // The advice that came with the queue knew nothing of this round's reviews.
  async function advise() {
    await outbox.delivered(workspace.id);
    const now = await get(`models/${report.id}/queue`, { ...filters, budget: 0 });
    const [learn, leave] = now.worth_reviewing ? [".primary", ""] : ["", ".primary"];
    return [
      h("p.soft", now.advice),
      h(
        "div.row",
        action(`button.next-round${learn}`, [key("N"), "Learn and start the next round"], () =>
          workspace.train(),
        ),
        h(`a.button${leave}`, { href: workspace.link("export") }, "Go to export"),
      ),
    ];
  }
  const back = () => round.go(round.nextOpen(0));
  return h(
    "section.card.empty.summary",
    h("h2", items.length ? "Round finished" : "Nothing to review here"),
    items.length > 0 && h("dl.facts", ["kept", "changed", "discarded"].map(fact)),
    later(advise, "Saving your reviews"),
    h(
      "div.row",
      skipped > 0 && h("button.quiet", { onclick: back }, `Back to the ${number(skipped)} left`),
      !skipped && decided > 0 && h("button.quiet", { onclick: reload }, "More from this model"),
      round.canUndo && h("button.quiet", { onclick: () => round.undo() }, "Undo the last review"),
    ),
  );
}
