// The box to ask in, and what stands around it: the planner, and any warnings about the data.

import { openSources } from "../data/sources.js";
import { choosePlanner } from "../planner.js";
import { on, state, unsent } from "../state.js";
import { button, byId, element, fill } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { count } from "../ui/words.js";
import { addQuery, ask, canAsk, stopRun } from "./conversation.js";

const [form, box] = [byId("composer", HTMLFormElement), byId("question", HTMLTextAreaElement)];
const [send, stop] = [byId("send", HTMLButtonElement), byId("stop")];

form.onsubmit = (event) => {
  event.preventDefault();
  if (!box.value.trim() || !canAsk()) return;
  ask(box.value.trim());
  setText("");
  focusBox();
};
box.oninput = () => setText(box.value);
box.onkeydown = (event) => {
  const last = state.conversation.turns.findLast((turn) => !turn.is_own_query);
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) form.requestSubmit();
  else if (event.key === "ArrowUp" && box.value === "") setText(last?.question ?? "");
  else return;
  event.preventDefault();
};
// Stop takes the place of Ask, and so gets the second half of a double click.
stop.onclick = ({ detail }) => void (detail < 2 && stopRun());
byId("write-sql").onclick = () => {
  const name = state.conversation.dataset.tables[0]?.name;
  const table = name && (/^[a-z]+(_[a-z0-9]+)+$/.test(name) ? name : `"${name.replaceAll('"', '""')}"`);
  addQuery({ sql: table ? `SELECT *\nFROM ${table}\nLIMIT 10` : "SELECT 1" });
};
addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof Element && event.target.matches("input, textarea, select");
  if (event.defaultPrevented || document.querySelector("dialog[open]")) return;
  if (event.key === "Escape") stopRun();
  if (event.key === "/" && !isTyping) {
    event.preventDefault();
    box.focus();
  }
});

// What is typed from now on is meant for the conversation that is coming.
on("leaving", () => (box.value = ""));
on("arrived", () => setText(box.value || (unsent("question").read() ?? "")));
on("opened", () => {
  if (!state.opening) setText(unsent("question").read() ?? "");
  focusBox();
});
on("running", () => {
  if (document.activeElement === stop) focusBox();
  refresh();
});
on("turns", refresh);
on("dataset", refresh);
on("planner", tellPlanner);

function tellPlanner() {
  const { planner, local } = state.server;
  const { name, sends_to, waiting } = planner;
  const where = sends_to === null ? "nothing leaves this machine" : `questions and rows go to ${sends_to}`;
  const change = waiting ? `Type the key for ${waiting.llm} again` : sends_to === null ? "Choose a model" : "Change";
  const said = element("span", "", "Planner ", element("strong", "", name), `: ${where}.`);
  fill(byId("planner"), said, " ", local && button("link", choosePlanner, change));
}

/** On a touch screen, that would raise the keyboard over the answer. */
function focusBox() {
  if (!matchMedia("(pointer: coarse)").matches) box.focus();
}

/** @param {string} text */
function setText(text) {
  if (box.value !== text) box.value = text;
  if (!state.opening) unsent("question").write(text);
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight}px`;
  refresh();
}

function refresh() {
  const { id, dataset, turns } = state.conversation;
  const isRunning = state.running.has(id);
  const isLost = dataset.lost !== undefined;
  box.placeholder = turns.length > 0 ? "Ask a follow-up question" : "Ask a question";
  [send.hidden, stop.hidden] = [isRunning, !isRunning];
  send.disabled = !box.value.trim();
  byId("asking").hidden = isLost;

  // Once there are turns, the top of the conversation is out of sight.
  const warnings = turns.length > 0 ? dataset.notes.filter((note) => note.is_warning).length : 0;
  const review = button("link", openSources, "Review");
  fill(
    byId("data-warnings"),
    ...(warnings > 0 ? [icon("alert"), `${count(warnings, "warning")} about the data.`, review] : []),
  );
}
