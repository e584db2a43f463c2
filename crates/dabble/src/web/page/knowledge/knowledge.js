// The dialog for what is known about the data: its project.

import { on, state } from "../state.js";
import { closeDialogs, openDialog } from "../ui/dialog.js";
import { element, fill } from "../ui/dom.js";
import { failure, notice, waiting } from "../ui/notices.js";
import { tabs } from "../ui/tabs.js";
import { definitions } from "./definitions.js";
import { descriptions } from "./descriptions.js";
import { documents } from "./documents.js";
import { change } from "./entries.js";
import { checkedQuestions } from "./questions.js";
import { reports } from "./reports.js";

const PARTS = { definitions, descriptions, documents, questions: checkedQuestions, reports };
const LABELS = {
  definitions: "Definitions",
  descriptions: "Descriptions",
  documents: "Documents",
  questions: "Checked questions",
  reports: "Reports",
};
const NO_PROJECT =
  "Definitions, checked questions and reports are kept with uploaded files, and this data is not uploaded.";
const READ_ONLY = "This is the server's own project. You can run its tests and reports, but not change it.";

/** @param {keyof typeof PARTS} tab */
export async function openKnowledge(tab) {
  const standing = element("div", "standing", waiting("Reading"));
  let isRead = false;
  const { nodes, show } = tabs(LABELS, (key, panel) => {
    tab = key;
    if (isRead && state.knowledge) fill(panel, ...PARTS[key](state.knowledge));
  });
  show(tab);
  closeDialogs();
  const dialog = openDialog("Knowledge", "wide knowledge", ...nodes.toSpliced(1, 0, standing));
  const open = new AbortController();
  dialog.addEventListener("close", () => open.abort());
  on("knowledge", draw, open.signal);
  // A document has been uploaded.
  on("opened", read, open.signal);
  await read();

  function read() {
    return change("knowledge/show", {}).catch((error) => fill(standing, failure(error)));
  }

  function draw() {
    const project = state.knowledge?.project;
    isRead = true;
    fill(standing, !project?.can_change && notice("info", project ? READ_ONLY : NO_PROJECT));
    show(tab);
  }
}
