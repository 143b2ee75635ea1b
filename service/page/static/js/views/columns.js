// Which columns the model reads, and why it does not read the others.

import { h } from "../dom.js";
import { sentence } from "../format.js";
import { columnsOf } from "../item.js";
import { ROLES } from "../upload/options.js";
import { chips, table } from "../widgets.js";

/** Terms and descriptions, for a `dl.roles`. */
export const usedColumns = ({ columns }, roles) =>
  roles
    .filter((role) => columnsOf(columns, role).length)
    .map((role) => [h("dt", `${ROLES[role]} from`), chips(columnsOf(columns, role))]);

export function unusedColumns({ columns }) {
  const rows = Object.entries(columns.unused).map(([name, reason]) => [name, sentence(reason)]);
  return rows.length > 0 && table(["Not used", "Why"], rows);
}
