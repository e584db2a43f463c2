// The cells of a table.

import { button, element } from "../ui/dom.js";

/** @import {Block, Cell} from "../types.js" */

/** Longer text may not fit its cell. */
const LONG = 40;

/**
 * @param {Cell[]} cells
 * @param {Block["columns"]} columns
 * @param {{isExact?: boolean, onUnfold?: (text: string) => void}} [how]
 */
export function row(cells, columns, { isExact = false, onUnfold } = {}) {
  const cell = (/** @type {Cell} */ value, /** @type {number} */ at) => {
    const className = columns[at]?.number ? "number" : "";
    if (value === null) return element("td", className, element("div", "null", "null"));
    if (Array.isArray(value))
      return element("td", { className, title: value[1] }, element("div", "", value[isExact ? 1 : 0]));
    const isLong = !className && (value.length > LONG || value.includes("\n"));
    if (!isLong || !onUnfold) return element("td", className, element("div", "", value));
    return element(
      "td",
      "",
      Object.assign(
        button("long", () => onUnfold(value), value),
        { title: "Show all of it" },
      ),
    );
  };
  return element("tr", "", ...cells.map(cell));
}

/**
 * A few rows that stay as they are, with their columns' types.
 * @param {Block} block
 * @param {string} label
 */
export function smallTable({ columns, rows }, label) {
  const header = (/** @type {Block["columns"][number]} */ { name, type, number }) =>
    element(
      "th",
      { className: number ? "number" : "", scope: "col" },
      element("div", "", name, element("small", "", type.toLowerCase())),
    );
  const head = element("thead", "", element("tr", "", ...columns.map(header)));
  const body = element("tbody", "", ...rows.map((cells) => row(cells, columns)));
  return element(
    "div",
    { className: "grid", tabIndex: 0, role: "group", ariaLabel: label },
    element("table", "", head, body),
  );
}
