// The review tab: its filters, the round's progress, and the items one by one or as a grid.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { count, number } from "../format.js";
import * as outbox from "../outbox.js";
import { lasting } from "../storage.js";
import { empty, field, later, select } from "../widgets.js";
import { grid } from "./grid.js";
import { listen, showKeys } from "./keys.js";
import { Round } from "./round.js";
import { single } from "./single.js";
import { summary } from "./summary.js";
import { ignoreDoubleClicks } from "./verdicts.js";

const LAYOUTS = { single, grid };
const STRATEGIES = [
  ["uncertain", "Most uncertain"],
  ["suspect", "Most suspect"],
];
const BUDGETS = ["25", "75", "150", "300"].map((budget) => [budget, `${budget} items`]);

export function reviewView(workspace, signal) {
  if (workspace.awaitsRound) return empty("Learning from your reviews", "The next round follows.");
  const body = h("div");
  const stage = h("div.stack");
  const spoken = h("p.unseen", { role: "status" });
  const switcher = h("div.segments", { role: "group", "aria-label": "Layout" });
  const layout = () => LAYOUTS[workspace.layout];
  let loads = 0;

  function draw() {
    const { round } = workspace;
    const button = (name, title) => {
      const pressed = { "aria-pressed": name === workspace.layout, "data-focus": name };
      return h("button", { ...pressed, onclick: () => setLayout(name) }, title);
    };
    fill(switcher, button("single", "One by one"), button("grid", "Grid"));
    if (!round) return;
    const main = round.item ? layout().draw(round) : summary(workspace, reload);
    fill(stage, round.items.length > 0 && progress(round), main);
    spoken.textContent = round.item ? `Item ${round.at + 1}, labelled ${round.item.label}` : "";
    stage.querySelector(".tile[aria-current]")?.scrollIntoView({ block: "nearest" });
  }

  function setLayout(name) {
    workspace.layout = name;
    draw();
  }

  async function load() {
    const ticket = ++loads;
    if (!workspace.round) {
      await outbox.delivered(workspace.id);
      const queue = await get(`models/${workspace.report.id}/queue`, workspace.filters);
      if (ticket !== loads || signal.aborted) return null;
      workspace.round = new Round(workspace.dataset, queue);
    }
    workspace.round.onChange = draw;
    draw();
    return stage;
  }

  const show = () => fill(body, later(load, "Choosing the items"));

  function reload() {
    workspace.round = null;
    show();
  }

  const toggle = () => setLayout(workspace.layout === "grid" ? "single" : "grid");
  listen(() => ({ round: workspace.round, layout: layout(), toggle }), signal);
  ignoreDoubleClicks(stage);
  draw();
  show();
  return h("div.stack", toolbar(workspace, reload, switcher), body, spoken);
}

function toolbar({ report, filters }, reload, switcher) {
  const filter = (name, title, options) => {
    let byPointer = false;
    const onchange = ({ target }) => {
      // With the focus left here, the next verdict's key would change the filter instead.
      if (byPointer) target.blur();
      filters[name] = target.value;
      reload();
    };
    const note = ({ type }) => (byPointer = type === "pointerdown");
    const attributes = { onchange, onpointerdown: note, onkeydown: note };
    return field(title, select(options, filters[name], attributes));
  };
  const anyOf = (names) => [["", "All"], ...names.map((name) => [name, name])];
  const annotators = report.annotators.map(({ annotator }) => annotator).sort();
  const reviewer = h("input", {
    value: lasting.get("reviewer"),
    placeholder: "Your name",
    maxlength: 200,
    oninput: () => lasting.set("reviewer", reviewer.value.trim()),
    onkeydown: ({ key }) => key === "Enter" && reviewer.blur(),
  });
  return h(
    "div.toolbar",
    filter("strategy", "Queue", STRATEGIES),
    filter("label", "Class", anyOf(report.classes)),
    annotators.length > 0 && filter("annotator", "Annotator", anyOf(annotators)),
    filter("budget", "Round", BUDGETS),
    field("Reviewer", reviewer),
    switcher,
    h("button.quiet", { onclick: showKeys }, "Shortcuts"),
  );
}

function progress(round) {
  const { items, queue, decided } = round;
  const mark = (_, at) => h(`span.${round.state(at)}`, { "aria-current": at === round.at || null });
  const onclick = () => round.go(items.length);
  return h(
    "div.round",
    h("strong", `${number(decided)} of ${number(items.length)} reviewed`),
    h("div.marks", { "aria-hidden": true, "--gap": items.length > 100 ? 0 : 1 }, items.map(mark)),
    h("span.soft.expected", `about ${count(queue.expected_errors, "error")} expected`),
    !queue.worth_reviewing && h("span.badge.info", { title: queue.advice }, "Little left to gain"),
    round.item && h("button.quiet", { onclick }, "End round"),
  );
}
