// The bar at the top: the dataset's name, and the ways to all else.

import { openBoard } from "./board.js";
import { openPicker } from "./data/picker.js";
import { openSources } from "./data/sources.js";
import { openKnowledge } from "./knowledge/knowledge.js";
import { openReport } from "./report.js";
import { on, state } from "./state.js";
import { startConversation } from "./talk/conversation.js";
import { showFailure } from "./ui/dialog.js";
import { byId, element, fill } from "./ui/dom.js";

byId("pick").onclick = () => openPicker("choices");
byId("sources-open").onclick = openSources;
byId("knowledge-open").onclick = () => openKnowledge("definitions");
byId("report-open").onclick = openReport;
byId("board-open").onclick = openBoard;
byId("start").onclick = () => startConversation().catch((error) => showFailure("New conversation", error));

on("entered", () => (byId("board-open").hidden = !state.server.has_scores));
on("dataset", () => {
  const { name, is_synthetic, lost } = state.conversation.dataset;
  fill(byId("pick-name"), element("strong", "", name), is_synthetic && element("span", "tag", "synthetic"));
  document.title = `${name} · dabble`;
  for (const id of ["sources-open", "knowledge-open"]) byId(id, HTMLButtonElement).disabled = lost !== undefined;
});
