// The first view: a new upload, and the datasets so far.

import { call, get } from "../api.js";
import { fill, h } from "../dom.js";
import { date, describe, sentence } from "../format.js";
import * as outbox from "../outbox.js";
import { optionFields } from "../upload/options.js";
import { uploader } from "../upload/uploader.js";
import { action, ask, later } from "../widgets.js";

const PAGE = 20;
const TONES = { importing: "info", failed: "error" };

export function homeView(signal) {
  const options = optionFields();
  return h(
    "div.home.stack",
    h(
      "header.hero",
      h("h1", "Find the wrong labels"),
      h("p.soft", "Upload a labelled dataset, review what matters most, and export it clean."),
    ),
    uploader({ readOptions: options.read, signal }),
    h("details", h("summary", "Options"), h("div.card", options.element)),
    h("h2.section", "Datasets"),
    datasetList(),
  );
}

function datasetList() {
  const holder = h("div");
  const show = (offset) =>
    fill(
      holder,
      later(() => page(offset)),
    );
  async function page(offset) {
    const { items, total } = await get("datasets", { offset, limit: PAGE });
    if (!items.length)
      return offset ? page(offset - PAGE) : h("p.soft", "Your uploads appear here.");
    const turn = (name, to) =>
      h("button", { disabled: to < 0 || to >= total, onclick: () => show(to) }, name);
    return [
      h(
        "ul.card.datasets",
        items.map((dataset) => entry(dataset, () => show(offset))),
      ),
      total > PAGE && h("div.row.end", turn("Newer", offset - PAGE), turn("Older", offset + PAGE)),
    ];
  }
  show(0);
  return holder;
}

function entry(dataset, onDeleted) {
  const { id, status } = dataset;
  const name = dataset.name || id;
  async function remove() {
    const warning = h("p", h("strong", name), " goes for good, with its reviews and models.");
    if (!(await ask("Delete this dataset?", warning, "Delete"))) return;
    await call("DELETE", `datasets/${id}`).catch((error) => {
      if (error.status !== 404) throw error;
    });
    outbox
      .entries()
      .filter(({ datasetId }) => datasetId === id)
      .forEach(outbox.remove);
    outbox.flush();
    onDeleted();
  }
  return h(
    "li",
    h(
      "a",
      { href: `#/${id}/overview` },
      h("strong.clip", name),
      h("span.soft", [describe(dataset), date(dataset.created_at)].filter(Boolean).join(" · ")),
    ),
    status in TONES && h(`span.badge.${TONES[status]}`, sentence(status)),
    action("button.quiet", "Delete", remove, { "aria-label": `Delete ${name}` }),
  );
}
