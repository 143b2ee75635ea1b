// A dataset's frame: its name, its tabs, its job's progress, and the open tab.

import { fill, h } from "../dom.js";
import { describe, sentence } from "../format.js";
import { checkView } from "../review/check.js";
import { reviewView } from "../review/view.js";
import { later } from "../widgets.js";
import { Workspace } from "../workspace.js";
import { exportView } from "./export.js";
import { importView } from "./import.js";
import { jobStatus } from "./job.js";
import { overviewView } from "./overview.js";

const TABS = new Map([
  ["overview", overviewView],
  ["review", reviewView],
  ["export", exportView],
  ["import", importView],
]);
// The quick check has an address of its own, but no tab.
const VIEWS = new Map([...TABS, ["check", checkView]]);

export function datasetView(id, tab, signal) {
  const workspace = new Workspace(id, signal);
  const header = h("header.dataset");
  const body = h("div");
  const status = jobStatus(workspace);
  let drawn = null;
  let lifetime = new AbortController();

  function draw() {
    const { dataset, report, awaitsRound } = workspace;
    if (!dataset || signal.aborted) return;
    status.update();
    const open = !report ? "import" : VIEWS.has(tab) ? tab : "overview";
    const state = [open, dataset.status, report?.id, awaitsRound].join();
    if (state === drawn) return;
    drawn = state;
    lifetime.abort();
    lifetime = new AbortController();
    const name = dataset.name || id;
    const link = (to) => {
      const href = report || to === open ? workspace.link(to) : null;
      const current = to === open ? "page" : null;
      return h("a", { href, "aria-current": current, "data-focus": to }, sentence(to));
    };
    document.title = `${name} · labelsure`;
    fill(
      header,
      h("a.soft", { href: "#/" }, "Datasets"),
      h("h1.clip", { title: name }, name),
      h("span.soft", describe(dataset)),
      h("nav.tabs", { "aria-label": "Dataset" }, [...TABS.keys()].map(link)),
    );
    fill(body, VIEWS.get(open)(workspace, lifetime.signal));
  }

  workspace.addEventListener("change", draw);
  signal.addEventListener("abort", () => lifetime.abort());
  const element = later(async () => {
    await workspace.load();
    draw();
    return [header, status.element, body];
  });
  return {
    element,
    open(name) {
      tab = name;
      draw();
    },
  };
}
