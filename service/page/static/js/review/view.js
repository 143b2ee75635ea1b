// The review tab: its filters, the round's progress, and the items one by one or as a grid.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { count } from "../format.js";
import * as outbox from "../outbox.js";
import { empty, field, later, select } from "../widgets.js";
import { grid } from "./grid.js";
import { ignoreDoubleClicks } from "./judging.js";
import { listen } from "./keys.js";
import { announce, progress, reviewerField, shortcutsButton } from "./parts.js";
import { Round } from "./round.js";
import { single } from "./single.js";
import { summary } from "./summary.js";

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
    fill(stage, round.items.length > 0 && progress(round, outlook(round, workspace.report)), main);
    announce(spoken, round);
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
      // With the focus left here, the next review's key would change the filter instead.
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
  return h(
    "div.toolbar",
    filter("strategy", "Queue", STRATEGIES),
    filter("label", "Class", anyOf(report.classes)),
    annotators.length > 0 && filter("annotator", "Annotator", anyOf(annotators)),
    filter("budget", "Round", BUDGETS),
    reviewerField(),
    switcher,
    shortcutsButton(),
  );
}

function outlook(round, { calibrated }) {
  const { items, queue } = round;
  const errors = count(queue.expected_errors, "error");
  return [
    calibrated && h("span.soft.expected", `about ${errors} expected`),
    !queue.worth_reviewing && h("span.badge.info", { title: queue.advice }, "Little left to gain"),
    round.item && h("button.quiet", { onclick: () => round.go(items.length) }, "End round"),
  ];
}
