// What a load had to say, each with the way to have it read otherwise.

import { button, element } from "../ui/dom.js";
import { notice, toast } from "../ui/notices.js";
import { advice, count, fileName, thousands, withCode, worded } from "../ui/words.js";
import { load } from "./loading.js";
import { chooseReading } from "./reading.js";
import { openSources } from "./sources.js";

/** @import {Dataset, Fix, Note, Problem} from "../types.js" */

const NOTES_UNFOLDED = 4;
const WARNINGS_SHOWN = 10;

/**
 * @param {"warning" | "info"} tone
 * @param {Problem} problem
 * @param {string | null} [table] The one that it is about.
 */
export function said(tone, problem, table) {
  const { message, hint } = problem;
  const words = table ? [element("strong", "", table), ": ", ...withCode(message)] : worded(message);
  const node = notice(tone, ...words, hint && element("p", "", ...advice(hint)));
  node.append(fixButton(problem, "", "Fix") || "");
  return node;
}

/** @param {Dataset} dataset */
export function notes({ notes, note_count, series, is_bundled }) {
  const warnings = notes.filter((note) => note.is_warning).slice(0, WARNINGS_SHOWN);
  const rest = notes.filter((note) => !warnings.includes(note));
  const item = (/** @type {Note} */ { table, said }) =>
    element(
      "li",
      "",
      table && element("strong", "", table),
      " ",
      ...withCode(said.message),
      " ",
      fixButton(said, "link", "Change") ||
        (!table && said.message.startsWith("left out") && button("link", openSources, "See the files")),
    );
  const unsent = note_count > notes.length && element("li", "", `And ${thousands(note_count - notes.length)} more.`);
  const fold = element(
    "details",
    { className: "fold notes", open: !is_bundled && (rest.length <= NOTES_UNFOLDED || rest[0]?.table === null) },
    element("summary", "", `${count(note_count - warnings.length, "note")} from loading`),
    element("ul", { tabIndex: 0 }, ...rest.map(item), unsent),
  );
  return element(
    "div",
    "stack close said",
    ...warnings.map((note) => said("warning", note.said, note.table)),
    ...series.map(offerToCombine),
    rest.length > 0 && fold,
  );
}

/**
 * @param {Fix} fix
 * @param {Problem | null} why
 */
export async function readOtherwise(fix, why) {
  const chosen = await chooseReading(fix, why);
  if (chosen === null || Object.keys(chosen).length === 0) return;
  if (await load("Reading it again", "data/mend", { options: { [fix.file]: chosen } }))
    toast("The data has been read again.");
}

/** @param {Dataset["series"][number]} series */
function offerToCombine({ file, count: files }) {
  const name = fileName(file);
  const text = `${name} and ${count(files - 1, "more file")} like it are each a table of their own, so no total covers them all.`;
  const combine = () => load("Combining the files", "data/mend", { what: { combine: file } });
  const node = notice("info", text, element("p", "", "Combine them if each has rows that the others lack."));
  node.append(Object.assign(button("", combine, "Combine"), { ariaLabel: `Combine ${name} and the files like it` }));
  return node;
}

/**
 * @param {Problem} problem
 * @param {string} look
 * @param {string} verb
 */
function fixButton(problem, look, verb) {
  const { fix } = problem;
  if (!fix) return false;
  const made = button(look, () => readOtherwise(fix, problem), verb);
  return Object.assign(made, { ariaLabel: `${verb} how ${fileName(fix.file)} is read` });
}
