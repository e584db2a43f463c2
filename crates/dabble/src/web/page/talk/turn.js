// A turn that has ended: the answer first, then what it rests on, then what can be done with it.

import { said } from "../data/notes.js";
import { correct, keepAsChecked } from "../knowledge/feedback.js";
import { choosePlanner } from "../planner.js";
import { figure } from "../result/figure.js";
import { isStale, state } from "../state.js";
import { button, element } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { failure, notice } from "../ui/notices.js";
import { count, duration } from "../ui/words.js";
import { prose } from "./answer.js";
import { ask } from "./conversation.js";
import { examples, questions } from "./examples.js";
import { Steps } from "./steps.js";

/**
 * @import {Child} from "../ui/dom.js"
 * @import {Ending, Turn} from "../types.js"
 */

/** @param {Turn} turn */
export function turnNode(turn) {
  const { ending } = turn;
  const steps = new Steps();
  turn.steps.forEach((step) => steps.hear(step));
  steps.end(...(ending ? [duration(ending.millis), ending.tokens > 0 && count(ending.tokens, "token")] : []));
  const node = element(
    "article",
    "turn",
    element("h2", "question", turn.question),
    steps.node,
    ...(ending ? outcome(turn, ending) : withoutEnding(turn)),
    ...turn.figures.map((_, index) => figure(turn, index)),
    turn.figures.length > 0 || ending?.outcome === "answered" ? feedback(turn) : null,
  );
  node.dataset.turn = turn.id;
  return node;
}

/**
 * @param {Turn} turn
 * @param {Ending} ending
 * @returns {Child[]}
 */
function outcome(turn, ending) {
  const { reading, grounds, warnings, problem } = ending;
  if (ending.outcome === "stopped") return [element("div", "stopped", icon("stop"), "Stopped", again(turn, ""))];
  if (ending.outcome === "declined") return declined(turn, ending);
  if (problem) {
    const other = ending.outcome === "outage" && otherPlanner(turn, "Check the model's settings");
    return [failure(problem), element("div", "row", again(turn, ""), other)];
  }
  return [
    staleness(turn),
    prose(turn.answer, ending.markdown),
    reading !== null && element("p", "reading", element("strong", "", "Reading: "), reading),
    ...grounds.map((line) => element("p", "reading", line)),
    ...warnings.map((warning) => said("warning", warning)),
  ];
}

/**
 * @param {Turn} turn
 * @param {Ending} ending
 */
function declined(turn, { planner, markdown, suggestions, warnings }) {
  const model = planner === "builtin" && otherPlanner(turn, "Ask a language model instead");
  const offered = suggestions.length > 0 ? questions(suggestions) : planner === "builtin" && examples();
  return [
    notice("info", prose(turn.answer, markdown)),
    ...warnings.map((warning) => said("warning", warning)),
    offered && element("p", "tip", "It can answer these:"),
    offered,
    model && element("div", "", model),
  ];
}

/**
 * A query of the user's own, a run that was cut off, or one whose record has been deleted.
 * @param {Turn} turn
 */
function withoutEnding(turn) {
  if (turn.is_own_query) return [staleness(turn)];
  if (turn.answer !== "") return [staleness(turn), prose(turn.answer, null)];
  return [notice("info", "This run has not ended, or was cut off. ", again(turn, "link"))];
}

/** @param {Turn} turn */
function staleness(turn) {
  const text = "From before the data was last changed.";
  return isStale(turn) && element("p", "stale", icon("info"), text, !turn.is_own_query && again(turn, "link"));
}

/** @param {Turn} turn */
function feedback(turn) {
  const { is_project, lost } = state.conversation.dataset;
  const canKeep =
    is_project && turn.figures.length > 0 && (!turn.ending?.is_checked || turn.figures.some((one) => one.is_edited));
  const canCorrect = !lost && !turn.is_own_query && (is_project || state.server.local);
  return element(
    "div",
    "feedback",
    canKeep && button("quiet", () => keepAsChecked(turn), icon("check"), "Keep as checked"),
    canCorrect && button("quiet", () => correct(turn), icon("edit"), "Correct with a note"),
  );
}

/**
 * @param {Turn} turn
 * @param {string} look
 */
function again(turn, look) {
  return button(look, () => ask(turn.question), "Ask again");
}

/**
 * @param {Turn} turn
 * @param {string} label
 */
function otherPlanner(turn, label) {
  return state.server.local && button("", async () => (await choosePlanner()) && ask(turn.question), label);
}
