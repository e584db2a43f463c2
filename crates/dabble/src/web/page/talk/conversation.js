// Opens a conversation, shows its turns, and adds to them.

import { Failure, api, call, stream, wasStopped } from "../api.js";
import { stopQueries } from "../result/figure.js";
import { goTo, on, setPlanner, setRunning, setTurn, state, unsent } from "../state.js";
import { showFailure } from "../ui/dialog.js";
import { button, byId, element, fill } from "../ui/dom.js";
import { announce, failure, notice } from "../ui/notices.js";
import { Steps } from "./steps.js";
import { turnNode } from "./turn.js";

/** @import {Changed, Server, Turn} from "../types.js" */

/** Within so many pixels of the end, the view follows an answer as it grows. */
const NEAR_END = 80;

const [turns, scroller] = [byId("turns"), byId("scroller")];
/** @type {WeakMap<Turn, HTMLElement>} */
const nodes = new WeakMap();
let shownId = "";
let isWaiting = false;

on("opened", () => {
  const { id } = state.conversation;
  const { scrollTop } = scroller;
  fill(turns);
  draw();
  if (id === shownId) scroller.scrollTop = scrollTop;
  else turns.lastElementChild?.scrollIntoView({ block: "start" });
  shownId = id;
});
on("turns", draw);
on("running", draw);
addEventListener("beforeunload", (event) => state.running.size > 0 && event.preventDefault());

/** On the same data as the one that is shown. */
export function startConversation() {
  return goTo(call("conversation/start", { beside: state.conversation.id }));
}

/** @param {string} id */
export function openConversation(id) {
  return goTo(call("conversation/show", {}, { conversation: id }));
}

/** A question may wait for the conversation that is being opened, but only one. */
export function canAsk() {
  return state.opening ? !isWaiting : !state.running.has(state.conversation.id);
}

/**
 * The run goes on if another conversation is opened meanwhile.
 * @param {string} question
 */
export async function ask(question) {
  if (!canAsk()) return;
  isWaiting = true;
  while (state.opening) await state.opening;
  isWaiting = false;
  const { id } = state.conversation;
  if (state.running.has(id)) return unsent("question").write(question);
  const [heading, steps, draft] = [element("h2", "question", question), new Steps(), element("p", "draft")];
  const node = element("article", { className: "turn", ariaBusy: "true" }, heading, steps.node, draft);
  setRunning(id, node);
  node.scrollIntoView({ block: "start" });
  try {
    const { name, sends_to } = state.server.planner;
    let isFinished = false;
    await stream(`v1/conversations/${id}/ask`, { question, planner: { name, sends_to } }, (message) => {
      const wasAtEnd = isFollowed(node);
      // Whatever follows a draft takes its place.
      if (message.event === "draft") draft.append(message.text);
      else fill(draft);
      steps.hear(message);
      if (message.event === "started") {
        // The server's wording of the question leaves out any password.
        heading.textContent = message.question;
        node.dataset.turn = message.turn_id;
      }
      isFinished = message.event === "finished";
      if (wasAtEnd) turns.lastElementChild?.scrollIntoView({ block: "start" });
    });
    if (!isFinished) throw new Failure({ message: "the answer was cut short" });
    const changed = await readTurn(id, node.dataset.turn);
    const wasAtEnd = isFollowed(node);
    setTurn(id, changed);
    setRunning(id, null);
    announce(changed.turn.answer);
    if (wasAtEnd) turns.lastElementChild?.scrollIntoView({ block: "start" });
  } catch (error) {
    // The planner may have been changed in another tab.
    if (error instanceof Failure && error.status === 409) await showPlanner();
    const why = wasStopped(error) ? notice("info", "Stopped before it began.") : failure(error);
    const again = button("", () => ask(question), "Ask again");
    setRunning(id, null);
    if (id === state.conversation.id) {
      turns.append(element("article", "turn", heading, why, element("div", "", again)));
      scroller.classList.add("talking");
    } else if (!node.dataset.turn) {
      unsent("question", id).write(question);
    }
    why.scrollIntoView({ block: "nearest" });
  }
  steps.end();
}

/**
 * Adds a query of the user's own.
 * @param {{sql: string} | {table: string}} wanted
 */
export async function addQuery(wanted) {
  const { id } = state.conversation;
  try {
    /** @type {Changed} */
    const changed = "table" in wanted ? await call("result/table", wanted) : await runSql(id, wanted.sql);
    setTurn(id, changed);
    const node = nodes.get(changed.turn);
    node?.scrollIntoView({ block: "start" });
    if ("sql" in wanted) node?.querySelector("textarea")?.focus();
  } catch (error) {
    showFailure("Run a query", error);
  }
}

/** Also the user's own queries, for one of which a run may be waiting. */
export function stopRun() {
  stopQueries();
  // If the server is gone, the run's own request says so.
  const { id } = state.conversation;
  if (state.running.has(id)) api("POST", `conversations/${id}/stop`).catch(() => {});
}

/**
 * @param {string} conversation
 * @param {string} sql
 */
async function runSql(conversation, sql) {
  /** @type {{id: string}} */
  const turn = await api("POST", `conversations/${conversation}/sql`, { body: { sql } });
  return readTurn(conversation, turn.id);
}

/**
 * As the page shows it, which is more than the API gives.
 * @param {string} conversation
 * @param {string | undefined} turn
 * @returns {Promise<Changed>}
 */
function readTurn(conversation, turn) {
  return call("conversation/turn", { turn }, { conversation });
}

function showPlanner() {
  return call("enter").then(
    (/** @type {Server} */ { planner }) => setPlanner(planner),
    () => {},
  );
}

/** @param {HTMLElement} turn */
function isFollowed(turn) {
  return turn.isConnected && scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END;
}

/** Leaves alone each turn that has not changed, so that it keeps its focus and its scrolling. */
function draw() {
  const { id, turns: all } = state.conversation;
  const running = state.running.get(id);
  const wanted = all
    .filter((turn) => turn.id !== running?.dataset.turn)
    .map((turn) => nodes.get(turn) ?? /** @type {HTMLElement} */ (nodes.set(turn, turnNode(turn)).get(turn)));
  if (running) wanted.push(running);
  wanted.forEach((node, at) => {
    const present = turns.children[at];
    if (present === node) return;
    if (present && !wanted.includes(/** @type {HTMLElement} */ (present))) present.replaceWith(node);
    else turns.insertBefore(node, present ?? null);
  });
  [...turns.children].slice(wanted.length).forEach((node) => node.remove());
  scroller.classList.toggle("talking", wanted.length > 0);
}
