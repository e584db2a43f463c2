// What each table and column means.

import { formDialog } from "../ui/dialog.js";
import { element } from "../ui/dom.js";
import { field, input, typed, typedList } from "../ui/fields.js";
import { count, dotted } from "../ui/words.js";
import { group, item, setEntries } from "./entries.js";

/**
 * @import {Change} from "./entries.js"
 * @import {Column, Knowledge, Table} from "../types.js"
 */

const TABLES_SHOWN = 500;

/** @param {Knowledge} knowledge */
export function descriptions({ project, dataset }) {
  const can = project?.can_change ?? false;
  const tableItem = (/** @type {Table} */ table) => {
    const described = table.columns.filter((column) => column.description).length;
    const about = dotted(
      table.description,
      table.avoid && `Avoid: ${table.avoid}`,
      `${described} of ${count(table.columns.length, "column")} described`,
    );
    return item(table.name, [element("span", "tip", about)], { Edit: can && (() => edit(table)) });
  };
  const tables = [...dataset.tables, ...dataset.remote_tables].slice(0, TABLES_SHOWN);
  return [group("Tables and columns", "What they hold, and what else people call them.", [], tables.map(tableItem))];
}

/** @param {Table} table */
function edit(table) {
  const own = fieldsOf(table, ["tables", table.name]);
  const avoid = input(table.avoid);
  const columns = table.columns.map((column) => ({
    column,
    ...fieldsOf(column, ["tables", table.name, "columns", column.name]),
  }));
  const row = (/** @type {(typeof columns)[number]} */ { column, description, synonyms }) => {
    Object.assign(description, { ariaLabel: `Description of ${column.name}`, placeholder: "Description" });
    Object.assign(synonyms, { ariaLabel: `Other words for ${column.name}`, placeholder: "Other words" });
    return element("div", "described", element("span", "", column.name), description, synonyms);
  };
  /** @returns {Change[]} */
  const avoided = () =>
    avoid.value === (table.avoid ?? "") ? [] : [[["tables", table.name], { avoid: typed(avoid) }]];
  return formDialog({
    title: `Describe ${table.name}`,
    className: "wide",
    body: [
      field("Description", own.description),
      element("div", "fields", field("Other words for it", own.synonyms), field("Why planners should avoid it", avoid)),
      element("h3", "", "Columns"),
      ...columns.map(row),
    ],
    action: "Save",
    onSubmit: () => setEntries(...[own, ...columns].flatMap(({ changes }) => changes()), ...avoided()),
  });
}

/**
 * Only what is changed is written, since the rest may come from a data dictionary.
 * @param {Table | Column} described
 * @param {string[]} at
 */
function fieldsOf(described, at) {
  const [description, synonyms] = [input(described.description), input(described.synonyms?.join(", "))];
  const before = [description.value, synonyms.value];
  /** @returns {Change[]} */
  const changes = () => {
    const fields = {
      ...(description.value !== before[0] && { description: typed(description) }),
      ...(synonyms.value !== before[1] && { synonyms: typedList(synonyms) }),
    };
    return Object.keys(fields).length > 0 ? [[at, fields]] : [];
  };
  return { description, synonyms, changes };
}
