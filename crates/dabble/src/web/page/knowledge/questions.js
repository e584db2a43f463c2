// A project's checked questions, and its tests.

import { call } from "../api.js";
import { said } from "../data/notes.js";
import { state } from "../state.js";
import { busy, formDialog } from "../ui/dialog.js";
import { button, element, fill } from "../ui/dom.js";
import { checkbox, field, input, textArea } from "../ui/fields.js";
import { icon } from "../ui/icons.js";
import { notice, toast } from "../ui/notices.js";
import { addButton, change, group, item, setEntries } from "./entries.js";

/**
 * @import {CheckedQuestion, Knowledge, Problem} from "../types.js"
 * @typedef {{kind: string, name: string, failure: string | null, is_compared: boolean, warnings: Problem[]}} Verdict
 */

export const EXPECTS = "Expect today's rows, so that the tests fail if they change";

/** @param {Knowledge} knowledge */
export function checkedQuestions({ project }) {
  if (!project) return [];
  const { questions = [] } = project.entries;
  const outcome = element("div", { className: "stack close", role: "status" });
  const runButton = (/** @type {string} */ label, /** @type {string} */ route) => {
    const run = async () => fill(outcome, ...verdicts(await call(route)));
    const made = button("", () => busy(made, outcome, run), icon("play"), label);
    return made;
  };
  const score = state.server.local && questions.length > 0 && runButton("Test the planner", "knowledge/score");
  if (score) score.title = "Asks the planner each question without its SQL, and compares the rows";
  const questionItem = (/** @type {CheckedQuestion} */ question) =>
    item(question.ask, [element("code", "", question.sql)], { Edit: project.can_change && (() => edit(question)) });
  return [
    group(
      "Tests",
      "Runs every metric and checked question on the data as it is now.",
      [runButton("Run the tests", "knowledge/test"), score],
      [],
    ),
    outcome,
    group(
      "Checked questions",
      "Each is answered by its own SQL, with no planner. Keep as checked, under an answer, adds one.",
      [project.can_change && addButton("Add a question", () => edit())],
      questions.map(questionItem),
    ),
  ];
}

/** @param {string[]} warnings */
export function tellKept(warnings) {
  toast(warnings.length > 0 ? `Kept as checked, but ${warnings.join("; ")}.` : "Kept as checked.");
}

/** @param {Verdict[]} all */
function verdicts(all) {
  if (all.length === 0) return [notice("info", "There is no metric or checked question to test yet.")];
  const failed = all.filter(({ failure }) => failure !== null).length;
  const line = (/** @type {Verdict} */ { kind, name, failure, is_compared, warnings }) => {
    const mark = element(
      "span",
      failure === null ? "mark done" : "mark failed",
      icon(failure === null ? "check" : "close"),
    );
    const detail =
      failure ?? (is_compared ? "It gives the rows that are expected." : "It runs. No rows are expected of it.");
    const title = element("span", "", kind === "metric" ? `Metric ${name}` : name);
    return element(
      "li",
      "",
      mark,
      element("div", "", title, element("span", "tip plain", detail), ...warnings.map((one) => said("warning", one))),
    );
  };
  const accept =
    failed > 0 && element("p", "", "If a new figure is the right one, edit its question and save it again.");
  return [
    notice(
      failed > 0 ? "warning" : "info",
      element("strong", "", `${all.length - failed} passed, ${failed} failed`),
      accept,
    ),
    element("ul", "items", ...all.map(line)),
  ];
}

/** @param {CheckedQuestion} [question] */
function edit(question) {
  const ask = input(question?.ask, { required: true });
  const sql = textArea(question?.sql, { required: true, rows: 6, className: "code", spellcheck: false });
  const expects = checkbox(!question || question.expect !== undefined, EXPECTS);
  const place = () =>
    state.knowledge?.project?.entries.questions?.findIndex((known) => known.ask === question?.ask) ?? -1;
  const remove = () => setEntries([["questions", place()], null]);
  const onSubmit = async () => {
    const count = () => state.knowledge?.project?.entries.questions?.length ?? 0;
    const before = count();
    tellKept(
      await change("knowledge/keep", { ask: ask.value, query: { sql: sql.value }, expects_rows: expects.box.checked }),
    );
    // In other words, it has been kept as a new one.
    if (question && count() > before) await remove();
  };
  return formDialog({
    title: question ? "Edit the checked question" : "Add a checked question",
    body: [field("Question", ask), field("SQL", sql), expects.node],
    action: "Save",
    onSubmit,
    onDelete: question && remove,
  });
}
