// A result: its charts and its table, over the SQL that gave them. The SQL can be edited and run again.

import { call, wasStopped } from "../api.js";
import { said } from "../data/notes.js";
import { setTurn, state, unsent } from "../state.js";
import { button, element, fill } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { announce, failure, notice } from "../ui/notices.js";
import { count } from "../ui/words.js";
import { chart } from "./chart.js";
import { editor, highlighted } from "./editor.js";
import { table } from "./table.js";

/** @import {Changed, Figure, Turn} from "../types.js" */

const COPIED_MILLIS = 1500;
const EDITED = "You ran this SQL yourself, so the answer's words may not describe these rows. ";

/** @type {Set<AbortController>} */
const queries = new Set();

export function stopQueries() {
  queries.forEach((query) => query.abort());
}

/**
 * @param {Turn} turn
 * @param {number} index
 */
export function figure(turn, index) {
  const shown = /** @type {Figure} */ (turn.figures[index]);
  const place = { turn: turn.id, figure: index, result: shown.result };
  const typed = unsent(`${turn.id}/${index}`);
  const [problem, unrun] = [element("div"), element("span", "tag", "not run yet")];
  const run = () => running ?? change("result/edit", { place, sql: area.value });
  const { area, node } = editor(typed.read() ?? shown.sql, run);
  const runButton = button("run", () => (running ? running.abort() : run()), icon("play"), "Run");
  const copyButton = button("quiet", copy, icon("copy"), "Copy");
  /** @type {AbortController | undefined} */
  let running;

  runButton.title = "Run (Ctrl+Enter)";
  area.oninput = noteDraft;
  noteDraft();
  const restore = button("link", () => change("result/restore", place), "Restore the original");
  const heading = element(
    "header",
    "",
    element("h3", "", "SQL"),
    unrun,
    element("span", "spacer"),
    copyButton,
    runButton,
  );
  return element(
    "div",
    "result",
    shown.is_edited && notice("info", EDITED, restore),
    ...shown.warnings.map((warning) => said("warning", warning)),
    ...Array.from({ length: shown.charts }, (_, at) => chart({ place, chart: at })),
    table(shown, place, turn.question),
    element("div", "sql", heading, ...shown.saved.map(earlier), node, problem),
  );

  function noteDraft() {
    unrun.hidden = area.value === shown.sql.replaceAll("\r\n", "\n");
    typed.write(unrun.hidden ? null : area.value);
  }

  /**
   * @param {string} route
   * @param {object} body
   */
  async function change(route, body) {
    const { id } = state.conversation;
    const sent = area.value;
    const own = (running = new AbortController());
    queries.add(own);
    fill(runButton, element("span", "spinner"), "Stop");
    try {
      /** @type {Changed} */
      const changed = await call(route, body, { signal: own.signal });
      const hadFocus = node.closest(".result")?.contains(document.activeElement);
      // What has been typed since stays.
      if (area.value === sent) typed.write(null);
      setTurn(id, changed);
      // The turn has been drawn anew.
      if (hadFocus) document.querySelector(`[data-turn="${turn.id}"]`)?.querySelectorAll("textarea")[index]?.focus();
      announce(count(changed.turn.figures[index]?.total ?? 0, "row"));
    } catch (error) {
      fill(problem, wasStopped(error) ? notice("info", "Stopped.") : failure(error)).scrollIntoView({
        block: "nearest",
      });
    }
    queries.delete(own);
    running = undefined;
    fill(runButton, icon("play"), "Run");
  }

  async function copy() {
    // Browsers offer no clipboard to a page that came over plain HTTP from another machine.
    if (!navigator.clipboard) return area.select();
    await navigator.clipboard.writeText(area.value);
    fill(copyButton, icon("check"), "Copied");
    setTimeout(() => fill(copyButton, icon("copy"), "Copy"), COPIED_MILLIS);
  }
}

/** @param {Figure["saved"][number]} query One that made a scratch table, which the figure's may build on. */
function earlier({ sql, save_as, on }) {
  return element("pre", "", ...highlighted(`-- ${on ? `run on ${on}, and ` : ""}saved as ${save_as}\n${sql}`));
}
