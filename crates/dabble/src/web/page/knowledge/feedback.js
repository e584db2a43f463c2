// Teaches dabble from an answer: keeps a right one, or corrects a wrong one.

import { state } from "../state.js";
import { ask } from "../talk/conversation.js";
import { formDialog } from "../ui/dialog.js";
import { button, element } from "../ui/dom.js";
import { checkbox, field, input, textArea } from "../ui/fields.js";
import { notice, toast } from "../ui/notices.js";
import { change } from "./entries.js";
import { openKnowledge } from "./knowledge.js";
import { EXPECTS, tellKept } from "./questions.js";

/** @import {Turn} from "../types.js" */

/** @param {Turn} turn */
export function keepAsChecked(turn) {
  const question = input(turn.is_own_query ? "" : turn.question, { required: true });
  const expects = checkbox(true, EXPECTS);
  const edited = turn.figures.findIndex((figure) => figure.is_edited);
  const figure = edited < 0 ? turn.figures.length - 1 : edited;
  const query = { figure: { turn: turn.id, figure, result: turn.figures[figure]?.result } };
  return formDialog({
    title: "Keep as checked",
    body: [
      field("Question", question, "From now on, this question is answered by this SQL, and is marked as checked."),
      element("pre", { className: "lines", tabIndex: 0 }, turn.figures[figure]?.sql),
      expects.node,
    ],
    action: "Keep",
    onSubmit: async () =>
      tellKept(await change("knowledge/keep", { ask: question.value, query, expects_rows: expects.box.checked })),
  });
}

/** @param {Turn} turn */
export async function correct(turn) {
  const hasModel = state.server.planner.sends_to !== null;
  const note = textArea("", { required: true, placeholder: "Revenue counts only paid orders." });
  const define = button("link", () => openKnowledge("definitions"), "define a metric");
  const otherwise = state.conversation.dataset.is_project
    ? [" To teach it, ", define, ", or edit the SQL and keep that as checked."]
    : [];
  const isSaved = await formDialog({
    title: "Correct with a note",
    body: [
      field(
        "What should it have known?",
        note,
        "A language model is given the note with every later question on this data.",
      ),
      !hasModel && notice("info", "The built-in planner reads no notes.", ...otherwise),
    ],
    action: hasModel ? "Save and ask again" : "Save",
    onSubmit: () => change("knowledge/note", { add: note.value }),
  });
  if (isSaved) toast("The note is kept, under Knowledge.");
  if (isSaved && hasModel) ask(turn.question);
}
