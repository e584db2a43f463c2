// All that the parts of the page share. It changes only here, and each change is told to those who listen.

/**
 * @import {Changed, Conversation, Dataset, Knowledge, Planner, Server, Turn} from "./types.js"
 *
 * @typedef {object} Happenings
 * @property {void} entered The server has let the page in.
 * @property {void} leaving Another conversation has been asked for.
 * @property {void} arrived That has ended, whether it came or not.
 * @property {void} opened There is another conversation, or this one has been read again.
 * @property {void} dataset The dataset is another, or more is known about it.
 * @property {void} turns A turn has been added or changed.
 * @property {void} running A question has been asked, or has ended.
 * @property {void} planner
 * @property {void} knowledge
 */

export const state = {
  server: /** @type {Server} */ ({}),
  conversation: /** @type {Conversation} */ ({}),
  /** As it was last read, for the conversation's data. */
  knowledge: /** @type {Knowledge | null} */ (null),
  /** @type {Map<string, HTMLElement>} The turn that is being answered, by its conversation. */
  running: new Map(),
  /** @type {Promise<unknown> | null} Settles once the conversation that has been asked for is there. */
  opening: null,
};

const bus = new EventTarget();

/**
 * @param {keyof Happenings} name
 * @param {() => unknown} listener
 * @param {AbortSignal} [until]
 */
export function on(name, listener, until) {
  bus.addEventListener(name, listener, until && { signal: until });
}

/** @param {keyof Happenings} name */
function tell(name) {
  bus.dispatchEvent(new Event(name));
}

/** @param {Server} server */
export function setServer(server) {
  state.server = server;
  tell("entered");
  tell("planner");
}

/** @param {Planner} planner */
export function setPlanner(planner) {
  state.server.planner = planner;
  tell("planner");
}

/**
 * The address names it, so that a reload, a bookmark and the Back button find it.
 * @param {Conversation} conversation
 */
export function setConversation(conversation) {
  const address = `#c=${conversation.id}`;
  const isWorthGoingBackTo = state.conversation.turns?.length > 0 || state.running.has(state.conversation.id);
  if (location.hash !== address) history[isWorthGoingBackTo ? "pushState" : "replaceState"](null, "", address);
  state.conversation = conversation;
  state.knowledge = null;
  tell("dataset");
  tell("opened");
}

/**
 * Shows the conversation when it comes, unless another has been asked for by then.
 * @param {Promise<Conversation>} coming
 */
export async function goTo(coming) {
  const own = (state.opening = coming.catch(() => {}));
  tell("leaving");
  try {
    const conversation = await coming;
    if (state.opening === own) setConversation(conversation);
  } finally {
    if (state.opening === own) state.opening = null;
    tell("arrived");
  }
}

/** @param {Dataset} dataset */
function setDataset(dataset) {
  if (JSON.stringify(dataset) === JSON.stringify(state.conversation.dataset)) return;
  state.conversation.dataset = dataset;
  tell("dataset");
}

/**
 * @param {string} conversation Its ID. The page may have gone on to another since it asked.
 * @param {Changed} changed
 */
export function setTurn(conversation, { turn, dataset }) {
  if (conversation === state.conversation.id) {
    const { turns } = state.conversation;
    const at = turns.findIndex(({ id }) => id === turn.id);
    turns[at < 0 ? turns.length : at] = turn;
    setDataset(dataset);
  }
  tell("turns");
}

/**
 * @param {string} conversation
 * @param {HTMLElement | null} turn
 */
export function setRunning(conversation, turn) {
  if (turn) state.running.set(conversation, turn);
  else state.running.delete(conversation);
  tell("running");
}

/**
 * @param {string} conversation Its ID.
 * @param {Knowledge} knowledge
 */
export function setKnowledge(conversation, knowledge) {
  if (conversation !== state.conversation.id) return;
  state.knowledge = knowledge;
  setDataset(knowledge.dataset);
  tell("knowledge");
}

/**
 * Whether it is from before the data was last changed.
 * @param {Turn | undefined} turn
 */
export function isStale(turn) {
  const { lost, id } = state.conversation.dataset;
  return !lost && turn?.dataset !== id;
}

/**
 * Text that has been typed and not yet sent. It outlasts a reload, and never reaches the server.
 * @param {string} name
 */
export function unsent(name, conversation = state.conversation.id) {
  const key = `${conversation}/${name}`;
  return {
    read: () => sessionStorage.getItem(key),
    write: (/** @type {string | null} */ text) =>
      text ? sessionStorage.setItem(key, text) : sessionStorage.removeItem(key),
  };
}
