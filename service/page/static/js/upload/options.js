// The fields that say how to read an upload.

import { h } from "../dom.js";
import { field, select } from "../widgets.js";

export const ROLES = {
  label: "Label",
  text: "Text",
  image: "Image",
  id: "Item id",
  annotator: "Annotator",
  annotator_confidence: "Annotator's confidence",
  trusted_label: "Trusted label",
  pred_probs: "Predicted probabilities",
  predicted_label: "Predicted label",
  split: "Split",
  features: "Features",
  ignore: "Ignored",
};
/** The roles that take several columns. A name that holds a comma goes in quotes, as in CSV. */
const LISTS = ["text", "features", "ignore"];
const quoted = (name) => (/[,"]/.test(name) ? `"${name.replaceAll('"', '""')}"` : name);
const split = (typed) =>
  [...typed.matchAll(/\s*(?:"((?:[^"]|"")*)"|([^,]+))/g)]
    .map(([, inQuotes, bare]) => inQuotes?.replaceAll('""', '"') ?? bare.trim())
    .filter(Boolean);
const SAMPLES = [
  ["unknown", "Not known"],
  ["random", "At random"],
  ["selected", "Picked on purpose"],
];
const METHODS = [
  ["auto", "Automatic (recommended)"],
  ["ldce", "LDCE: needs trusted labels"],
  ["pdlc", "PDLC: needs trusted labels"],
  ["ilfc", "ILFC: needs annotators' confidences"],
];
export const DEFAULTS = { mapping: {}, trustedSample: "unknown", method: "auto" };

/** `columns` are offered as the user types. `read()` gives what was entered. */
export function optionFields(start = DEFAULTS, columns = []) {
  function input(role) {
    const several = LISTS.includes(role);
    const given = start.mapping[role];
    const value = several ? [given ?? []].flat().map(quoted).join(", ") : given;
    const placeholder = several ? "Names, with commas" : "Automatic";
    return h("input", { name: role, value, placeholder, list: "columns", autocomplete: "off" });
  }
  const element = h(
    "div.stack",
    h(
      "fieldset.fields",
      h("legend", "Columns"),
      Object.entries(ROLES).map(([role, name]) => field(name, input(role))),
      h(
        "datalist",
        { id: "columns" },
        columns.map((value) => h("option", { value })),
      ),
    ),
    h(
      "fieldset.fields",
      h("legend", "Learning"),
      field("Trusted labels were chosen", select(SAMPLES, start.trustedSample, { name: "sample" })),
      field("Method", select(METHODS, start.method, { name: "method" })),
    ),
  );

  function read() {
    const value = (name) => element.querySelector(`[name=${name}]`).value.trim();
    const mapping = {};
    const names = (typed) => (columns.includes(typed) ? [typed] : split(typed));
    for (const role of Object.keys(ROLES).filter(value))
      mapping[role] = LISTS.includes(role) ? names(value(role)) : value(role);
    return { mapping, trustedSample: value("sample"), method: value("method") };
  }
  return { element, read };
}
