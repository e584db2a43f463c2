// The side panel: the dataset's tables and joins, and the conversations.

import { listJoins } from "./data/joins.js";
import { listScratch, listTables } from "./data/tables.js";
import { on } from "./state.js";
import { listConversations } from "./talk/list.js";
import { byId } from "./ui/dom.js";
import { tabs } from "./ui/tabs.js";

const LISTS = { tables: listTables, joins: listJoins, conversations: listConversations };

const [app, panel, toggle] = [byId("app"), byId("panel"), byId("panel-toggle")];
const narrow = matchMedia("(max-width: 860px)");
/** @type {Set<keyof typeof LISTS>} The lists that are up to date. */
const drawn = new Set();
/** @type {keyof typeof LISTS} */
let shown = "tables";

const { nodes, show } = tabs({ tables: "Tables", joins: "Joins", conversations: "Conversations" }, (key, holder) => {
  shown = key;
  if (!drawn.has(key) || key === "conversations") LISTS[key](holder, makeRoom);
  drawn.add(key);
});
panel.prepend(...nodes);

setOpen(!narrow.matches);
narrow.onchange = () => setOpen(!narrow.matches);
toggle.onclick = () => setOpen(toggle.ariaExpanded !== "true");
byId("shade").onclick = makeRoom;
panel.onkeydown = (event) => {
  if (event.key !== "Escape" || !narrow.matches) return;
  event.preventDefault();
  makeRoom();
  toggle.focus();
};

on("dataset", () => {
  drawn.clear();
  show(shown);
});
on("turns", () => {
  listScratch();
  show(shown);
});

/** @param {boolean} isOpen */
function setOpen(isOpen) {
  toggle.ariaExpanded = String(isOpen);
  app.classList.toggle("with-panel", isOpen);
}

/** On a narrow screen the panel covers the conversation. */
function makeRoom() {
  if (narrow.matches) setOpen(false);
}
