// The top of the conversation: the dataset, what its load had to say, and questions to start with.

import { ask } from "./conversation.js";
import { button, byId, count, dotted, element, fill, icon, notice, thousands, withCode } from "./dom.js";
import { examples } from "./examples.js";
import { openPicker } from "./picker.js";
import { on, state } from "./state.js";

/** @import {Dataset} from "./state.js" */

const NOTES_UNFOLDED = 4;
const SHORT_DESCRIPTION = 240;

const welcome = byId("welcome");
let fetching = new AbortController();
/** @type {Dataset | undefined} */
let shown;

on("entered", () => show(state.dataset, []));
// A planner switched datasets in the middle of the conversation, whose top then tells of the new one.
on("ran", () => shown !== state.dataset && show(state.dataset, []));
on("cleared", () => show(state.dataset, []));
// On a large dataset the examples take a while, and a question should not wait for them.
on("asked", () => !welcome.querySelector(".examples button") && fetching.abort());
on("picked", (displaced) => show(state.dataset, displaced));

/**
 * @param {Dataset} dataset
 * @param {string[]} displaced
 */
function show(dataset, displaced) {
  const rows = dataset.tables.reduce((sum, table) => sum + table.rows, 0);
  fetching.abort();
  fetching = new AbortController();
  shown = dataset;
  fill(
    welcome,
    element("h1", "", "Ask about ", element("span", "", dataset.name)),
    element(
      "p",
      "lead",
      dotted(
        count(dataset.tables.length + dataset.remote_tables.length, "table"),
        dataset.tables.length > 0 && count(rows, "row"),
        dataset.synthetic && "synthetic data",
      ),
    ),
    element("div", "folds", description(dataset.description), notes(dataset)),
    displaced.length > 0 &&
      notice("warning", `Scratch tables that gave way to this dataset's: ${displaced.join(", ")}.`),
    element(
      "div",
      "starters",
      examples(ask, fetching.signal),
      element(
        "div",
        "own",
        button("quiet", () => openPicker("upload"), icon("upload"), "Load your own files"),
        button("quiet", () => openPicker("connect"), icon("data"), "Connect a database"),
      ),
    ),
  );
}

/** @param {string} text */
function description(text) {
  if (text.length <= SHORT_DESCRIPTION) return text !== "" && element("p", "about", text);
  return element("details", "fold", element("summary", "", "About this dataset"), element("p", "about", text));
}

/** @param {Dataset} dataset */
function notes({ notes, note_count, kind }) {
  const items = notes.map(({ about, text }) => element("li", "", element("strong", "", about), " ", ...withCode(text)));
  if (note_count > notes.length) {
    items.push(element("li", "", `${thousands(note_count - notes.length)} more; dabble inspect lists them all.`));
  }
  const summary = element("summary", "", `${count(note_count, "note")} from loading`);
  const properties = { className: "fold notes", open: note_count <= NOTES_UNFOLDED && kind !== "bundled" };
  return note_count > 0 && element("details", properties, summary, element("ul", "", ...items));
}
