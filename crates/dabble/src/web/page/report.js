// Makes a report of the conversation: a file to send, or one that the project can run again.

import { call, download } from "./api.js";
import { openKnowledge } from "./knowledge/knowledge.js";
import { state } from "./state.js";
import { busy, openDialog } from "./ui/dialog.js";
import { button, element, fill } from "./ui/dom.js";
import { checkbox, field, input, textArea } from "./ui/fields.js";
import { icon } from "./ui/icons.js";
import { empty, failure, notice, waiting } from "./ui/notices.js";
import { worded } from "./ui/words.js";

/** @typedef {{turn: string, heading: string, text: string}} Candidate */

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
  const { title: given, dataset } = state.conversation;
  const title = input(given ?? `Report on ${dataset.name}`);
  const introduction = textArea("", { rows: 2 });
  const sections = candidates.map(section);
  const outcome = element("div");
  const outline = () => {
    const chosen = sections.flatMap(({ read }) => read() ?? []);
    if (chosen.length === 0) throw new Error("there is no section; tick at least one");
    return { title: title.value.trim() || "Report", introduction: introduction.value, sections: chosen };
  };
  const action = (/** @type {string} */ look, /** @type {string} */ label, /** @type {() => Promise<Node>} */ task) => {
    const run = async () => fill(outcome, await task()).scrollIntoView({ block: "nearest" });
    const made = button(look, () => busy(made, outcome, run), look !== "quiet" && icon("download"), label);
    return made;
  };
  const downloads = Object.entries(FORMATS).map(([extension, label]) =>
    action(extension === "html" ? "primary" : "", label, async () =>
      saved(await download("report/download", { outline: outline(), extension })),
    ),
  );
  const keep = action("quiet", "Keep to run again", async () => kept(await call("report/keep", outline())));
  keep.title = "Keeps the queries and charts with the data, to run on next month's files";
  fill(
    body,
    field("Title", title),
    field("Introduction", introduction),
    element("h3", "", "Sections, with their tables and charts as they are shown"),
    ...sections.map(({ node }) => node),
    outcome,
  );
  return element("footer", "actions", dataset.is_project && keep, element("span", "spacer"), ...downloads.reverse());
}

/**
 * @param {Candidate} candidate
 * @param {number} index
 */
function section({ turn, heading, text }, index) {
  const { box, node } = checkbox(true, element("span", "unseen", `Include ${heading}`));
  const title = input(heading, { ariaLabel: `Heading of section ${index + 1}` });
  const words = textArea(text, { rows: 2, ariaLabel: `Text of section ${index + 1}`, placeholder: "Your own words" });
  const unchanged = words.value;
  box.onchange = () => (title.disabled = words.disabled = !box.checked);
  const read = () =>
    box.checked
      ? { turn, heading: title.value.trim() || heading, text: words.value === unchanged ? null : words.value }
      : null;
  return { node: element("div", "section", node, element("div", "stack", title, words)), read };
}

/** @param {{name: string, left_out: string[]}} reply */
function kept({ name, left_out }) {
  const where = button("link", () => openKnowledge("reports"), "Knowledge, under Reports");
  const left =
    left_out.length > 0 && element("p", "", `These have no query that can run again: ${left_out.join("; ")}.`);
  const without = element("p", "", "It has the headings, queries and charts. The sections' text would go stale.");
  return notice("info", `Kept as ${name}. Run it from `, where, ".", without, left);
}
