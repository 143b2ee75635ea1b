// The progress of an import or a job, or why there is no new model.

import { fill, h } from "../dom.js";
import { count, duration, percent, sentence } from "../format.js";
import { action, notice } from "../widgets.js";
import { isActive } from "../workspace.js";

export function jobStatus(workspace) {
  const element = h("div.stack");
  const stage = h("strong", { role: "status" });
  const detail = h("span.soft");
  const bar = h("progress", { "aria-label": "Progress" });
  const cancel = action("button.quiet", "Cancel", () => workspace.cancel());
  const running = h(
    "section.card.job",
    h("div.row", h("span.spinner"), stage, detail, cancel),
    bar,
  );

  function update() {
    const { dataset, job, failure } = workspace;
    const importing = dataset.status === "importing";
    if (failure?.status === 404) return fill(element, notice("error", failure.message));
    if (!importing && !isActive(job)) return fill(element, outcome(workspace));

    const queued = job?.status === "queued" && "waiting for a worker";
    const text = sentence(importing ? "reading the file" : queued || job.stage);
    if (stage.textContent !== text) stage.textContent = text;
    const share = importing ? 0 : job.progress;
    const left = share && job.eta_seconds ? ` · about ${duration(job.eta_seconds)} left` : "";
    const hint = text === "Loading the encoder" ? "The first time, it is downloaded." : "";
    detail.textContent = failure?.message ?? (share ? percent(share) + left : hint);
    if (share) bar.value = share;
    else bar.removeAttribute("value");
    cancel.hidden = !isActive(job);
    if (!element.contains(running)) fill(element, running);
  }
  return { element, update };
}

function outcome(workspace) {
  const { dataset, job, report, unscored } = workspace;
  const start = (name, options) => action("button", name, () => workspace.train(options));
  if (dataset.status === "failed") return null;
  if (job?.status === "failed") {
    const automatic = job.options.method !== "auto" && start("Use the automatic method", {});
    const again = start("Try again", job.options);
    return notice("error", `Scoring failed. ${job.error}`, automatic, again);
  }
  if (unscored) {
    const text = `These scores and figures leave out ${count(unscored, "newer item")}.`;
    return notice("warning", text, start("Score again"));
  }
  if (report) return null;
  const text = job?.status === "cancelled" ? "Scoring was cancelled." : "It is not scored yet.";
  return notice("info", text, start("Score the dataset"));
}
