// What the import understood and left out, and a way to import again with other columns.

import { call, get } from "../api.js";
import { h } from "../dom.js";
import { date, number, sentence } from "../format.js";
import { DEFAULTS, ROLES, optionFields } from "../upload/options.js";
import { latest } from "../upload/send.js";
import { uploader } from "../upload/uploader.js";
import { action, card, chips, later, notice, table } from "../widgets.js";
import { isActive } from "../workspace.js";
import { unusedColumns, usedColumns } from "./columns.js";

const REJECTS_AT_ONCE = 200;
const MOST_IMPORTS = 100;
const COUNTS = {
  items: "Items",
  votes: "Labels",
  unlabelled: "Unlabelled",
  trusted: "Trusted",
  annotators: "Annotators",
  rejected: "Left out",
};

export function importView(workspace, signal) {
  const { dataset } = workspace;
  if (dataset.status === "importing") return null;
  const again = importAgain(workspace, signal);
  if (dataset.status === "failed") {
    const about = "Name the columns that it could not tell apart, or choose a mended file.";
    return h(
      "div.stack",
      notice("error", `The import failed. ${dataset.error}`),
      card("Try again", about, again),
    );
  }
  const fact = ([name, title]) => h("div", h("dt", title), h("dd", number(dataset[name])));
  return h(
    "div.stack",
    dataset.error && notice("error", `The latest import failed. ${dataset.error}`),
    dataset.warnings.map((text) => notice("warning", text)),
    card(
      "What was understood",
      null,
      h("dl.facts", Object.entries(COUNTS).map(fact)),
      h(
        "dl.roles",
        [h("dt", "Classes"), chips(dataset.classes)],
        usedColumns(
          dataset,
          Object.keys(ROLES).filter((role) => role !== "ignore"),
        ),
      ),
      unusedColumns(dataset),
    ),
    card("Imports", "The first upload and each append, newest first.", imports(dataset.id)),
    dataset.rejected > 0 && card("Left out", "These are not scored.", rejects(dataset.id, 0)),
    h(
      "details",
      h("summary", "Read it differently"),
      card("Import again", "This makes a new dataset. The present one keeps its reviews.", again),
    ),
  );
}

function imports(id) {
  const row = ({ created_at, file, status, error, items, votes, rejected }) => [
    date(created_at),
    file,
    error ? `Failed: ${error}` : sentence(status),
    ...[items, votes, rejected].map((added) => added !== null && number(added)),
  ];
  return later(async () => {
    const { items, total } = await get(`datasets/${id}/imports`, { limit: MOST_IMPORTS });
    return [
      table(["When", "File", "Result", "New items", "New labels", "Left out"], items.map(row)),
      total > items.length && h("p.soft", `and ${number(total - items.length)} earlier ones`),
    ];
  });
}

function rejects(id, offset) {
  const element = later(async () => {
    const { items, total } = await get(`datasets/${id}/rejects`, {
      offset,
      limit: REJECTS_AT_ONCE,
    });
    const end = offset + items.length;
    const turn = (name, to) => action("button", name, () => element.replaceWith(rejects(id, to)));
    const row = ({ row, file, id, reason }) => [row, file ?? id, reason];
    return [
      table(["Row", "File or id", "Why"], items.map(row)),
      total > REJECTS_AT_ONCE &&
        h(
          "div.row.end",
          h("span.soft", `${number(offset + 1)} to ${number(end)} of ${number(total)}`),
          offset > 0 && turn("Previous", offset - REJECTS_AT_ONCE),
          end < total && turn("Next", end),
        ),
    ];
  });
  return element;
}

function importAgain(workspace, signal) {
  const { dataset } = workspace;
  const before = latest?.id === dataset.id ? latest : null;
  const start = before?.options ?? { ...DEFAULTS, trustedSample: dataset.trusted_sample };
  const options = optionFields(start, knownColumns(dataset));
  function onDone() {
    const failed = dataset.status === "failed";
    const tidy = failed
      ? call("DELETE", `datasets/${dataset.id}`)
      : isActive(workspace.job) && workspace.cancel();
    // The new dataset is there either way.
    return Promise.allSettled([tidy]);
  }
  const kept = before?.file;
  return [options.element, uploader({ readOptions: options.read, signal, kept, onDone })];
}

/** The dataset's columns, and those that the service's messages quote. */
function knownColumns({ columns, error, warnings }) {
  const quoted = [error ?? "", ...warnings].join(" ").matchAll(/(?<=\s)'([^']+)'/g);
  const { unused, ...roles } = columns;
  const found = [
    ...Object.values(roles).flat(),
    ...Object.keys(unused),
    ...[...quoted].map((match) => match[1]),
  ];
  return [...new Set(found.filter(Boolean))];
}
