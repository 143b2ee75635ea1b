// Downloads: the cleaned dataset, the log of changes and the scores.

import { dropped, retrying, send } from "../api.js";
import { h } from "../dom.js";
import { size } from "../format.js";
import * as outbox from "../outbox.js";
import { forTab } from "../storage.js";
import { action, card, select } from "../widgets.js";

const FORMATS = [
  ["csv", "CSV"],
  ["jsonl", "JSON Lines"],
  ["parquet", "Parquet"],
];
// From this many items, a file is written straight to disk where the browser allows it.
const LARGE = 100_000;

export function exportView(workspace) {
  const { calibrated } = workspace.report;
  // The view is drawn again when a job ends or the page reloads, and only the user may change these.
  const stored = `export:${workspace.id}`;
  const chosen = (workspace.exportChoices ??= forTab.get(stored) ?? { corrections: "reviewed" });
  const remember = (name) => (event) => {
    chosen[name] = event.target.value;
    forTab.set(stored, chosen);
  };
  function choice(value, title, about) {
    const state = { checked: value === chosen.corrections, onchange: remember("corrections") };
    return h(
      "label.choice",
      h("input", { type: "radio", name: "corrections", value, ...state }),
      h("span", h("strong", title), h("span.soft", about)),
    );
  }
  const caution = calibrated ? "" : " The model is not calibrated yet, so these can add errors.";
  const choices = h(
    "div.choices",
    { role: "radiogroup", "aria-label": "Corrections" },
    choice("reviewed", "Only reviews", "A label changes only if a person changed it."),
    choice(
      "all",
      "Reviews and the model's corrections",
      `The model also relabels the items that it is sure about.${caution}`,
    ),
  );
  const corrections = () => ({ corrections: chosen.corrections });

  function download(route, title, about, formats, query) {
    const format = select(formats, chosen[route] ?? "csv", {
      "aria-label": `Format: ${title}`,
      onchange: remember(route),
    });
    const status = h("span.soft", { role: "status" });
    const run = () => save(workspace, route, { format: format.value, ...query() }, status);
    const selector = route === "export" ? "button.primary" : "button";
    return h(
      "div.download",
      h("div", h("strong", title), h("p.soft", about)),
      status,
      format,
      action(selector, "Download", run, { "aria-label": `Download: ${title}` }),
    );
  }
  const forPlatforms = [...FORMATS, ["label-studio", "Label Studio"]];
  return h(
    "div.stack.narrow",
    card("Which labels change", "Your upload itself stays as it is.", choices),
    card(
      "Files",
      null,
      download("export", "Cleaned dataset", "The items, relabelled.", forPlatforms, corrections),
      download("changes", "Log of changes", "Each change, and its source.", FORMATS, corrections),
      download("scores", "Scores", "Every label's confidence, lowest first.", FORMATS, () => ({})),
    ),
  );
}

async function save({ dataset, report }, route, query, status) {
  const suffix = query.format === "label-studio" ? "json" : query.format;
  const stem = dataset.name.replace(/\.\w+$/, "") || "dataset";
  const name = `${stem}-${route === "export" ? "cleaned" : route}.${suffix}`;
  const large = dataset.items >= LARGE;
  const target = large && (await window.showSaveFilePicker?.({ suggestedName: name }));
  try {
    status.textContent = "Saving reviews…";
    await outbox.delivered(dataset.id);
    status.textContent = "Preparing…";
    const response = await retrying(() => send("GET", `models/${report.id}/${route}`, { query }));
    let received = 0;
    const counting = new TransformStream({
      transform(chunk, stream) {
        status.textContent = size((received += chunk.length));
        stream.enqueue(chunk);
      },
    });
    const body = response.body.pipeThrough(counting);
    if (target) return await body.pipeTo(await target.createWritable());
    const href = URL.createObjectURL(await new Response(body).blob().catch(dropped));
    h("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    status.textContent = "";
    throw error;
  }
}
