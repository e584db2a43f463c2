// Asks how a file is to be read, and shows what each choice makes of it.

import { call, wasStopped } from "../api.js";
import { smallTable } from "../result/cells.js";
import { state } from "../state.js";
import { formDialog } from "../ui/dialog.js";
import { element, fill } from "../ui/dom.js";
import { checkbox, field, input, segments, select } from "../ui/fields.js";
import { failure, notice, waiting } from "../ui/notices.js";
import { count, fileName, worded } from "../ui/words.js";

/**
 * @import {Block, FileOption, Fix, Options, Problem} from "../types.js"
 * @typedef {{options: Options, lines: string[] | null, tables: {name: string, total: number, block: Block}[],
 *   problem: Problem | null}} Preview
 */

const GUESS = "Let dabble tell";
const OR_CORRECT = "If the file itself is wrong, correct it and drop it on the page again.";
/** More values than these are a menu. */
const MOST_SEGMENTS = 4;

/**
 * Resolves with the options that were changed, or with null.
 * @param {Fix} fix Its options are put first.
 * @param {Problem | null} why
 * @param {Options} [earlier] Those chosen for a load that then failed.
 */
export async function chooseReading({ file, options: offered }, why, earlier) {
  const changes = { ...earlier };
  const [lines, controls, shown] = [
    element("div"),
    element("div", "stack"),
    element("div", "stack", waiting("Reading")),
  ];
  const columns = element("div", "columns");
  const more = element(
    "details",
    { className: "fold", open: offered.length === 0 },
    element("summary", "", "More options"),
  );
  let fetching = new AbortController();
  /** @type {Options | undefined} */
  let present;

  refresh();
  const isDone = await formDialog({
    title: `How to read ${fileName(file)}`,
    className: "widest how-to-read",
    body: [
      why && notice("info", ...worded(why.message), element("p", "tip", OR_CORRECT)),
      controls,
      element("div", "stack close preview", lines, element("h3", "", "Preview"), shown),
      more,
    ],
    action: "Read it this way",
    onSubmit: () => {},
  });
  fetching.abort();
  return isDone ? changes : null;

  async function refresh() {
    fetching.abort();
    const { signal } = (fetching = new AbortController());
    shown.ariaBusy = "true";
    try {
      /** @type {Preview} */
      const preview = await call("data/preview", { file, options: changes }, { signal });
      if (!present) drawControls(preview);
      drawColumns(preview.tables.flatMap(({ block }) => block.columns.map(({ name }) => name)));
      const isAsBefore = preview.problem && why && Object.keys(changes).length === 0;
      const problem = isAsBefore
        ? element("p", "tip", "Make a choice above to see the table.")
        : preview.problem && failure(preview.problem);
      fill(shown, problem, ...preview.tables.map(previewOf));
    } catch (error) {
      if (wasStopped(error)) return;
      fill(shown, failure(error));
    }
    shown.ariaBusy = null;
  }

  /** @param {Preview} preview */
  function drawControls(preview) {
    present = preview.options;
    const all = state.server.file_options;
    const isFirst = (/** @type {FileOption} */ { name }) => offered.includes(name) || valueOf(name) !== null;
    const others = element(
      "div",
      "fields",
      ...all.filter((option) => !isFirst(option) && !option.is_rare).map((option) => control(option, false)),
    );
    more.append(others);
    fill(controls, ...all.filter(isFirst).map((option) => control(option, true)));
    const start = preview.lines && element("pre", { className: "lines", tabIndex: 0 }, preview.lines.join("\n"));
    fill(lines, start && element("h3", "", "The file starts with"), start);
  }

  /**
   * @param {FileOption} option
   * @param {boolean} isFirst
   */
  function control({ name, label, input: asked }, isFirst) {
    const value = valueOf(name);
    if (asked.kind === "columns") return element("fieldset", "", element("legend", "", label), columns);
    if (asked.kind !== "one_of") {
      const box = input(value ?? "", {
        type: asked.kind,
        min: "0",
        placeholder: GUESS,
        oninput: () => set(name, box.value || null),
      });
      // An empty list of words is a choice too, which an empty field cannot say.
      const none = name === "null" && checkbox(value === "", "None: every word is a value");
      if (none) none.box.onchange = () => set(name, none.box.checked ? (box.value = "") : null);
      return element("div", "stack close", field(label, box), none && none.node);
    }
    if (isFirst && asked.values.length <= MOST_SEGMENTS) {
      /** @type {[string, string][]} */
      const values = value === null ? asked.values : [...asked.values, ["", GUESS]];
      return element(
        "div",
        "field",
        element("span", "", label),
        segments(label, values, value, (chosen) => set(name, chosen || null)),
      );
    }
    /** @type {[string, string][]} */
    const own = value === null || asked.values.some(([known]) => known === value) ? [] : [[value, value]];
    const menu = select([["", GUESS], ...asked.values, ...own], value ?? "");
    menu.onchange = () => set(name, menu.value || null);
    return field(label, menu);
  }

  /** @param {string[]} names */
  function drawColumns(names) {
    if (columns.dataset.names === String(names)) return;
    columns.dataset.names = String(names);
    const kept = new Set(valueOf("text")?.split(","));
    const box = (/** @type {string} */ name) => {
      const { box, node } = checkbox(kept.has(name), name === "*" ? "All columns" : name);
      box.onchange = () => {
        if (!kept.delete(name)) kept.add(name);
        set("text", [...kept].join(",") || null);
      };
      return node;
    };
    // While a file cannot be read, its columns are not known.
    fill(columns, ...[...new Set([...(names.length > 0 ? names : ["*"]), ...kept])].map(box));
  }

  /** @param {string} name */
  function valueOf(name) {
    return (name in changes ? changes[name] : present?.[name]) ?? null;
  }

  /**
   * @param {string} name
   * @param {string | null} value
   */
  function set(name, value) {
    changes[name] = value;
    refresh();
  }
}

/** @param {Preview["tables"][number]} table */
function previewOf({ name, total, block }) {
  const about = `${name}: ${count(total, "row")}`;
  return element("div", "result", smallTable(block, about), element("p", "tip caption", about));
}
