// Makes a report of the conversation: a file to send, or one that the project can run again.

import { call, download } from "./api.js";
import { openKnowledge } from "./knowledge/knowledge.js";
import { outlineForm } from "./outline.js";
import { state } from "./state.js";
import { busy, openDialog } from "./ui/dialog.js";
import { button, element, fill } from "./ui/dom.js";
import { icon } from "./ui/icons.js";
import { empty, failure, notice, waiting } from "./ui/notices.js";
import { worded } from "./ui/words.js";

/** @import {Candidate} from "./outline.js" */

export const FORMATS = { html: "Web page", xlsx: "Excel", md: "Markdown" };

export async function openReport() {
  const body = element("div", "body", waiting("Reading the conversation"));
  const dialog = openDialog("Save as a report", "wide", body);
  try {
    /** @type {Candidate[]} */
    const candidates = await call("report/outline");
    if (candidates.length > 0) dialog.append(draw(body, candidates));
    else fill(body, empty("Nothing to report yet", "Ask some questions first. Each answer can be a section."));
  } catch (error) {
    fill(body, failure(error));
  }
}

/**
 * Says that a report has been saved, and what its reader will be warned of.
 * @param {string[]} warnings
 */
export function saved(warnings) {
  const list = element("ul", "", ...warnings.map((warning) => element("li", "", ...worded(warning))));
  return warnings.length > 0
    ? notice("warning", "The report is among your downloads. Before you send it, note its warnings:", list)
    : notice("info", "The report is among your downloads. A browser prints the web page as a PDF.");
}

/**
 * Returns the buttons.
 * @param {HTMLElement} body
 * @param {Candidate[]} candidates
 */
function draw(body, candidates) {
  const form = outlineForm(candidates);
  const outcome = element("div");
  const action = (/** @type {string} */ look, /** @type {string} */ label, /** @type {() => Promise<Node>} */ task) => {
    const run = async () => fill(outcome, await task()).scrollIntoView({ block: "nearest" });
    const made = button(look, () => busy(made, outcome, run), look !== "quiet" && icon("download"), label);
    return made;
  };
  const downloads = Object.entries(FORMATS).map(([extension, label]) =>
    action(extension === "html" ? "primary" : "", label, async () =>
      saved(await download("report/download", { outline: form.read(), extension })),
    ),
  );
  const keep = action("quiet", "Keep to run again", async () => kept(await call("report/keep", form.read())));
  keep.title = "Keeps the queries and charts with the data, to run on next month's files";
  fill(body, form.node, outcome);
  return element(
    "footer",
    "actions",
    state.conversation.dataset.is_project && keep,
    element("span", "spacer"),
    ...downloads.reverse(),
  );
}

/** @param {{name: string, left_out: string[]}} reply */
function kept({ name, left_out }) {
  const where = button("link", () => openKnowledge("reports"), "Knowledge, under Reports");
  const left =
    left_out.length > 0 &&
    element("p", "", `A table cannot be made again, and is left out, under: ${left_out.join("; ")}.`);
  const without = element(
    "p",
    "",
    "Its tables and charts are made anew each time. Your own words stay as you wrote them. An answer's words are left out, since their figures would go out of date.",
  );
  return notice("info", `Kept as ${name}. Run it from `, where, ".", without, left);
}
