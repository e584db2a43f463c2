// A result table, over the SQL that gave it. The SQL can be edited and run again.

import { call, wasStopped } from "./api.js";
import { announce, button, count, element, failure, fill, icon, notice, worded } from "./dom.js";
import { table } from "./table.js";

/** @import {Finished, Rows} from "./state.js" */

/**
 * @param {object} given
 * @param {string} given.sql
 * @param {Rows} [given.table] Without one, the SQL runs at once.
 * @param {Finished["saved"]} [given.saved] The queries that made the scratch tables which it may build on.
 * @param {() => void} [given.onFirstRows]
 */
export function result({ sql, table: answered, saved = [], onFirstRows }) {
  const [banner, rows, problem] = [element("div"), element("div"), element("div")];
  const isRecorded = answered?.id === null;
  const editor = element("textarea", { value: sql, ariaLabel: "SQL", spellcheck: false, readOnly: isRecorded });
  const mirror = element("pre", { ariaHidden: "true" });
  const runButton = button("run", () => (running ? running.abort() : run()), icon("play"), "Run");
  const copyButton = button("quiet", copy, icon("copy"), "Copy");
  /** @type {AbortController | undefined} */
  let running;
  let beside = answered?.id;

  editor.oninput = () => fill(mirror, ...highlighted(`${editor.value}\n`));
  editor.onkeydown = (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || isRecorded) return;
    event.preventDefault();
    if (!running) run();
  };
  runButton.title = "Run (Ctrl+Enter)";
  restore();
  if (!answered) run().then(onFirstRows);

  const earlier = saved.map((query) =>
    element(
      "pre",
      "",
      ...highlighted(`-- ${query.on ? `run on ${query.on}, and ` : ""}saved as ${query.save_as}\n${query.sql}`),
    ),
  );
  const heading = element("header", "", element("h3", "", "SQL"), copyButton, !isRecorded && runButton);
  const source = element("div", "sql", heading, ...earlier, element("div", "editor", mirror, editor), problem);
  return element("div", "result", banner, rows, source);

  function restore() {
    editor.value = sql;
    editor.dispatchEvent(new Event("input"));
    fill(rows, answered && table(answered));
    fill(banner);
    fill(problem);
  }

  async function run() {
    const asked = editor.value;
    running = new AbortController();
    fill(runButton, element("span", "spinner"), "Stop");
    try {
      const found = /** @type {Rows} */ (await call("sql", { sql: asked, beside }, running.signal));
      const isEdited = answered !== undefined && asked.trim() !== sql.trim();
      const back = button("link", restore, "Restore the original");
      beside = found.id;
      const warnings = (found.warnings ?? []).map((warning) => notice("warning", ...worded(warning)));
      fill(
        banner,
        isEdited && notice("info", "These rows come from your edit, and not from the answer's SQL. ", back),
        ...warnings,
      );
      fill(rows, table(found));
      fill(problem);
      announce(count(found.total, "row"));
    } catch (error) {
      fill(problem, !wasStopped(error) && failure(error)).scrollIntoView({ block: "nearest" });
    }
    running = undefined;
    fill(runButton, icon("play"), "Run");
  }

  async function copy() {
    // Browsers offer no clipboard to a page that came over plain HTTP from another machine.
    if (!navigator.clipboard) return editor.select();
    await navigator.clipboard.writeText(editor.value);
    fill(copyButton, icon("check"), "Copied");
    setTimeout(() => fill(copyButton, icon("copy"), "Copy"), 1500);
  }
}

const KEYWORDS = `select from where group by order having limit offset with as on using join left right full inner outer
  cross and or not in is null like ilike between case when then else end distinct union all except intersect over
  partition qualify filter asc desc nulls first last cast exists true false`;
const TOKEN = new RegExp(`(--.*)|('[^']*')|"[^"]*"|\\b(${KEYWORDS.split(/\s+/).join("|")})\\b`, "gi");

/** @param {string} sql */
function highlighted(sql) {
  const parts = [];
  let done = 0;
  for (const { 0: token, 1: comment, 2: text, 3: keyword, index } of sql.matchAll(TOKEN)) {
    const kind = (comment && "comment") ?? (text && "text") ?? (keyword && "keyword") ?? "";
    parts.push(sql.slice(done, index), element("span", kind, token));
    done = index + token.length;
  }
  return [...parts, sql.slice(done)];
}
