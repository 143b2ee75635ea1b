// Shows an item's content: its image, its texts and its cells, as they were uploaded.

import { h } from "./dom.js";

const SMALL_CELLS = 6;
const SMALL_CHARACTERS = 1000;
// The review shows these as the item's id and its votes.
const ANNOTATIONS = [
  "id",
  "label",
  "annotator",
  "annotators",
  "annotator_confidence",
  "trusted_label",
];
// Another model's answer would sway the reviewer.
const OPINIONS = ["pred_probs", "predicted_label"];

/** The columns that have a role. A role names one column, several or none. */
export const columnsOf = (roles, role) => [roles[role] ?? []].flat();

/** What takes the most room in a dataset's items, and so decides the layout. */
export const layoutOf = ({ columns, kind }) => (columns.image ? "image" : kind);

function parts(content, roles) {
  const columns = new Map(content.columns);
  const take = (role) =>
    columnsOf(roles, role)
      .filter((name) => columns.has(name))
      .map((name) => [name, columns.get(name)]);
  const [texts, cells] = [take("text"), take("features")];
  for (const role of ["text", "features", "image", ...ANNOTATIONS, ...OPINIONS])
    for (const name of columnsOf(roles, role)) columns.delete(name);
  // A file without ids was given a column of them.
  const isAddedId = ([name, value]) => !roles.id && value === content.id && !(name in roles.unused);
  return { texts, cells, others: [...columns].filter((column) => !isAddedId(column)) };
}

function imageOf({ id, thumbnail }) {
  const tiny = thumbnail.startsWith("data:image/png");
  return h("div.frame", h(tiny ? "img.tiny" : "img", { src: thumbnail, alt: id }));
}

const cellList = (cells) =>
  cells.length > 0 &&
  h(
    "dl",
    cells.map(([name, value]) =>
      h("div", h("dt", { title: name }, name), h("dd", { dir: "auto" }, value ?? "–")),
    ),
  );

export function smallItem(content, roles) {
  const { texts, cells } = parts(content, roles);
  const written = texts.filter(([, text]) => text);
  const isMixed = Boolean(content.thumbnail) + texts.length + Boolean(cells.length) > 1;
  const shown = [
    content.thumbnail && imageOf(content),
    written.map(([name, text]) =>
      h(isMixed ? "p.part" : "p", { dir: "auto", title: name }, text.slice(0, SMALL_CHARACTERS)),
    ),
    cellList(cells.slice(0, isMixed ? SMALL_CELLS / 2 : SMALL_CELLS)),
  ];
  return shown.flat().some(Boolean) ? shown : h("p.soft", `Item ${content.id}`);
}

export function largeItem(content, roles) {
  const { texts, cells, others } = parts(content, roles);
  const text = ([name, value]) =>
    h("div", texts.length > 1 && h("h3.minor", name), h("p", { dir: "auto" }, value ?? "–"));
  const place = ([name]) => content.columns.findIndex(([own]) => own === name);
  const written = [
    texts.sort((a, b) => place(a) - place(b)).map(text),
    cellList(cells),
    others.length > 0 && h("div", h("h3.minor", "Not read by the model"), cellList(others)),
  ];
  return { image: content.thumbnail && imageOf(content), written: written.flat().filter(Boolean) };
}
