// The box to ask in, and the turns above it.

import { answer } from "./answer.js";
import { call, stream, wasStopped } from "./api.js";
import { announce, button, byId, dotted, element, failure, fill, moment, notice } from "./dom.js";
import { examples } from "./examples.js";
import { result } from "./result.js";
import { on, setDataset, state, tell } from "./state.js";
import { Steps } from "./steps.js";

/** @import {Message} from "./state.js" */

const [turns, scroller, send, stop] = [byId("turns"), byId("scroller"), byId("send", HTMLButtonElement), byId("stop")];
const [box, clear] = [byId("question", HTMLTextAreaElement), byId("clear", HTMLButtonElement)];

let isRunning = false;
let lastQuestion = "";

byId("composer").onsubmit = (event) => {
  event.preventDefault();
  if (isRunning || !box.value.trim()) return;
  ask(box.value.trim());
  setDraft("");
};
box.oninput = () => setDraft(box.value);
box.onkeydown = (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) byId("composer", HTMLFormElement).requestSubmit();
  else if (event.key === "ArrowUp" && box.value === "") setDraft(lastQuestion);
  else return;
  event.preventDefault();
};
stop.onclick = stopRun;
clear.onclick = () =>
  call("clear").then(
    () => tell("cleared", undefined),
    (error) => add(failure(error)),
  );
addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof Element && event.target.matches("input, textarea");
  if (event.defaultPrevented || document.querySelector("dialog[open]")) return;
  if (event.key === "Escape") stopRun();
  if (event.key === "/" && !isTyping) {
    event.preventDefault();
    box.focus();
  }
});
addEventListener("beforeunload", (event) => isRunning && event.preventDefault());

on("switched", refresh);
on("picked", startAfresh);
on("cleared", startAfresh);
on("entered", ({ planner, conversation }) => {
  const what =
    planner === "builtin"
      ? " answers plain questions offline. For open-ended ones, choose a model with dabble setup."
      : "";
  fill(byId("planner"), "Planner ", element("strong", "", planner), element("span", "", what));
  startAfresh();
  conversation.forEach((messages) => replay(messages));
});

/** @param {string} question */
export async function ask(question) {
  if (isRunning) return;
  [isRunning, lastQuestion] = [true, question];
  tell("asked", undefined);
  const turn = new Turn(question);
  add(turn.node);
  focusBox();
  try {
    await stream("ask", { question }, (message) => {
      if (message.is === "switched") setDataset(message.dataset);
      if (message.is === "finished") announce(message.text);
      const wasAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
      turn.hear(message);
      if (message.is === "finished" && message.outcome === "declined") turn.node.append(examples(ask));
      if (wasAtEnd) turn.node.scrollIntoView({ block: "start" });
    });
  } catch (error) {
    turn.fail(wasStopped(error) ? notice("info", "Stopped before it began.") : failure(error));
  }
  isRunning = false;
  if (document.activeElement === stop) focusBox();
  refresh();
  tell("ran", undefined);
}

/**
 * Shows a run that has ended.
 * @param {Message[]} messages
 * @param {boolean} [isReopened]
 */
export function replay(messages, isReopened = false) {
  const turn = new Turn("", isReopened);
  messages.forEach((message) => turn.hear(message));
  if (messages.at(-1)?.is !== "finished") turn.fail(notice("info", "This run has not ended, or was cut off."));
  turns.querySelector(`[data-run="${CSS.escape(turn.node.dataset.run ?? "")}"]`)?.remove();
  add(turn.node);
  return turn.node;
}

/**
 * Shows a query of the user's own.
 * @param {string} title
 * @param {string} sql
 */
export function query(title, sql) {
  const turn = element("article", "turn", element("h2", "question", title));
  turn.append(result({ sql, onFirstRows: () => turn.scrollIntoView({ block: "start" }) }));
  add(turn);
}

/** @param {HTMLElement} node */
export function add(node) {
  turns.append(node);
  refresh();
  node.scrollIntoView({ block: "start" });
}

export function stopRun() {
  // If the server is gone, the run's own request says so.
  return isRunning ? call("stop").catch(() => {}) : undefined;
}

class Turn {
  /**
   * @param {string} question
   * @param {boolean} [isReopened]
   */
  constructor(question, isReopened = false) {
    this.isReopened = isReopened;
    this.heading = element("h2", "question", question);
    this.steps = new Steps();
    this.draft = element("p", "draft");
    this.node = element("article", { className: "turn", ariaBusy: "true" }, this.heading, this.steps.node, this.draft);
  }

  /** @param {Message} message */
  hear(message) {
    // Whatever follows a draft takes its place.
    if (message.is === "draft") this.draft.append(message.text);
    else fill(this.draft);
    this.steps.hear(message);
    if (message.is === "started") {
      // The server's wording of the question leaves out any password.
      this.heading.textContent = message.question;
      this.node.dataset.run = message.run;
      const when = dotted("Earlier run", moment(message.at), message.dataset, message.planner);
      if (this.isReopened) this.heading.before(element("p", "when", when));
    } else if (message.is === "finished") {
      const question = this.heading.textContent ?? "";
      this.end(
        ...answer(
          message,
          button("", () => ask(question), "Ask again"),
        ),
      );
    }
  }

  /** @param {HTMLElement} why */
  fail(why) {
    this.steps.end();
    this.end(why);
  }

  /** @param {...HTMLElement} parts */
  end(...parts) {
    this.node.ariaBusy = null;
    this.draft.remove();
    this.node.append(...parts);
  }
}

function startAfresh() {
  fill(turns);
  refresh();
  focusBox();
}

/** On a touch screen, that would raise the keyboard over the answer. */
function focusBox() {
  if (!matchMedia("(pointer: coarse)").matches) box.focus();
}

/** @param {string} text */
function setDraft(text) {
  if (box.value !== text) box.value = text;
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight}px`;
  refresh();
}

function refresh() {
  const hasTurns = turns.childElementCount > 0;
  if (hasTurns && !scroller.classList.contains("talking"))
    byId("welcome").querySelector("[open]")?.removeAttribute("open");
  scroller.classList.toggle("talking", hasTurns);
  box.placeholder = hasTurns ? "Ask a follow-up question" : `Ask a question about ${state.dataset.name}`;
  [send.hidden, stop.hidden] = [isRunning, !isRunning];
  [send.disabled, clear.disabled] = [!box.value.trim(), isRunning || !hasTurns];
}
