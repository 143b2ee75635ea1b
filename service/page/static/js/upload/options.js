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
  split: "Split",
};
export const LISTS = { features: "Features", ignore: "Ignored" };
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
  const input = (role, placeholder, list) => {
    const value = [start.mapping[role] ?? []].flat().join(", ");
    return h("input", { name: role, value, placeholder, list, autocomplete: "off" });
  };
  const element = h(
    "div.stack",
    h(
      "fieldset.fields",
      h("legend", "Columns"),
      Object.entries(ROLES).map(([role, name]) => field(name, input(role, "Automatic", "columns"))),
      Object.entries(LISTS).map(([role, name]) => field(name, input(role, "Names, with commas"))),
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
    for (const role of Object.keys({ ...ROLES, ...LISTS }).filter(value)) {
      mapping[role] =
        role in LISTS
          ? value(role)
              .split(/\s*,\s*/)
              .filter(Boolean)
          : value(role);
    }
    return { mapping, trustedSample: value("sample"), method: value("method") };
  }
  return { element, read };
}
