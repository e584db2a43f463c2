// A project's metrics, joins, fiscal year and notes.

import { state } from "../state.js";
import { formDialog, showFailure } from "../ui/dialog.js";
import { button, element } from "../ui/dom.js";
import { field, input, select, textArea, typed, typedList } from "../ui/fields.js";
import { dotted } from "../ui/words.js";
import { addButton, change, group, item, setEntries } from "./entries.js";

/** @import {Entries, JoinRule, Knowledge, Metric} from "../types.js" */

const CODE = { className: "code", spellcheck: false, autocapitalize: "off" };

/** @param {Knowledge} knowledge */
export function definitions({ project, own_notes }) {
  const { metrics = {}, joins = [], notes = [], fiscal_year_starts } = project?.entries ?? {};
  const can = project?.can_change ?? false;
  const metricItem = (/** @type {[string, Metric]} */ [name, metric]) => {
    const formula = `${metric.sql} from ${metric.table}${metric.where ? ` where ${metric.where}` : ""}`;
    const about = dotted(metric.description, metric.synonyms && `Also: ${metric.synonyms.join(", ")}`);
    return item(name, [element("code", "", formula), about && element("span", "tip", about)], {
      Edit: can && (() => editMetric(name, metric)),
    });
  };
  const joinItem = (/** @type {JoinRule} */ join, /** @type {number} */ at) =>
    item(`${join.left} = ${join.right}`, [join.banned && element("span", "tip", `Banned: ${join.banned}`)], {
      Edit: can && (() => editJoin(at, join)),
    });
  const removeOwn = (/** @type {string} */ note) =>
    change("knowledge/note", { remove: note }).catch((error) => showFailure("Notes", error));
  const year = fiscal_year_starts ? `It starts on ${fiscal_year_starts} (month and day).` : "It is the calendar year.";
  return [
    project &&
      group(
        "Metrics",
        "Figures with one agreed formula. Every planner answers from them.",
        [can && addButton("Add a metric", () => editMetric())],
        Object.entries(metrics).map(metricItem),
      ),
    group(
      "Notes",
      "A language model is given these with every question.",
      [(can || (!project && state.server.local)) && addButton("Add a note", () => editNote())],
      [
        ...notes.map((note, at) => item(note, [], { Edit: can && (() => editNote(at, note)) })),
        ...own_notes.map((note) => item(note, [], { Delete: state.server.local && (() => removeOwn(note)) })),
      ],
    ),
    project &&
      group(
        "Joins",
        "Columns that link two tables, or that only seem to.",
        [can && addButton("Add a join", () => editJoin(joins.length))],
        joins.map(joinItem),
      ),
    project &&
      group("Fiscal year", year, [can && button("", () => editYear(project.entries), "Set the fiscal year")], []),
  ];
}

/**
 * @param {string} [was] Its name.
 * @param {Metric} [metric]
 */
function editMetric(was, metric) {
  const { tables, remote_tables } = state.conversation.dataset;
  const all = [...tables, ...remote_tables];
  const name = input(was, { required: true, placeholder: "revenue" });
  const table = select(
    all.map(({ name }) => [name, name]),
    metric?.table,
  );
  const sql = input(metric?.sql, { ...CODE, required: true, placeholder: "sum(amount)" });
  const where = input(metric?.where, { ...CODE, placeholder: "status = 'paid'" });
  const [description, synonyms] = [
    input(metric?.description),
    input(metric?.synonyms?.join(", "), { placeholder: "sales, turnover" }),
  ];
  const columns = element("p", "tip");
  table.onchange = () =>
    (columns.textContent = `Its columns: ${all
      .find(({ name }) => name === table.value)
      ?.columns.map(({ name }) => name)
      .join(", ")}`);
  table.dispatchEvent(new Event("change"));
  const onSubmit = () => {
    const chosen = name.value.trim();
    if (chosen !== was && state.knowledge?.project?.entries.metrics?.[chosen])
      throw new Error(`there is a metric called ${chosen} already`);
    const fields = {
      table: table.value,
      sql: sql.value,
      where: typed(where),
      description: typed(description),
      synonyms: typedList(synonyms),
    };
    /** @type {import("./entries.js").Change[]} */
    const renamed = was !== undefined && chosen !== was ? [[["metrics", was], null]] : [];
    return setEntries(...renamed, [["metrics", chosen], fields]);
  };
  return formDialog({
    title: was === undefined ? "Add a metric" : "Edit the metric",
    body: [
      element("div", "fields", field("Name", name), field("Table", table)),
      columns,
      field("Formula", sql, "One aggregate in SQL, such as a sum or a count."),
      field("Only rows where", where),
      field("Description", description),
      field("Other words for it", synonyms),
    ],
    action: "Save",
    onSubmit,
    onDelete: was === undefined ? undefined : () => setEntries([["metrics", was], null]),
  });
}

/**
 * @param {number} [at]
 * @param {string} [note]
 */
function editNote(at, note) {
  const text = textArea(note, { required: true });
  return formDialog({
    title: at === undefined ? "Add a note" : "Edit the note",
    body: [field("Note", text)],
    action: "Save",
    onSubmit: () =>
      at === undefined ? change("knowledge/note", { add: text.value }) : setEntries([["notes", at], text.value.trim()]),
    onDelete: at === undefined ? undefined : () => setEntries([["notes", at], null]),
  });
}

/**
 * @param {number} at
 * @param {JoinRule} [join]
 */
function editJoin(at, join) {
  const { tables } = state.conversation.dataset;
  const names = tables.flatMap((table) => table.columns.map((column) => `${table.name}.${column.name}`));
  // A key of several columns, which the file may have, is one more choice.
  const side = (/** @type {string | string[] | undefined} */ present) => {
    const keys = [...(present === undefined || names.includes(String(present)) ? [] : [present]), ...names];
    return select(
      keys.map((key) => [JSON.stringify(key), String(key)]),
      JSON.stringify(present),
    );
  };
  const [left, right, banned] = [side(join?.left), side(join?.right), input(join?.banned)];
  return formDialog({
    title: join ? "Edit the join" : "Add a join",
    body: [
      field("This column", left),
      field("Matches this one", right),
      field("Why it must not be used", banned, "Leave it empty for a join that is right."),
    ],
    action: "Save",
    onSubmit: () =>
      setEntries([
        ["joins", at],
        { left: JSON.parse(left.value), right: JSON.parse(right.value), banned: typed(banned) },
      ]),
    onDelete: join && (() => setEntries([["joins", at], null])),
  });
}

/** @param {Entries} entries */
function editYear({ fiscal_year_starts, fiscal_year_named_by }) {
  const start = input(fiscal_year_starts, { placeholder: "04-01" });
  const namedBy = select(
    [
      ["end", "the year in which it ends"],
      ["start", "the year in which it starts"],
    ],
    fiscal_year_named_by,
  );
  return formDialog({
    title: "Set the fiscal year",
    body: [
      field("Its first day, as month and day", start, "Leave it empty for the calendar year."),
      field("It is named after", namedBy),
    ],
    action: "Save",
    onSubmit: () =>
      setEntries(
        [["fiscal_year_starts"], typed(start)],
        [["fiscal_year_named_by"], namedBy.value === "start" ? "start" : null],
      ),
  });
}
