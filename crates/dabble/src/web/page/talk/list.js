// The conversations, to search, continue, rename and delete; and runs that were made elsewhere.

import { api, call, wasStopped } from "../api.js";
import { goTo, state } from "../state.js";
import { confirm, formDialog, showFailure } from "../ui/dialog.js";
import { button, element, fill } from "../ui/dom.js";
import { field, input } from "../ui/fields.js";
import { iconButton } from "../ui/icons.js";
import { empty, failure, notice } from "../ui/notices.js";
import { count, dotted, moment, thousands } from "../ui/words.js";
import { openConversation, startConversation } from "./conversation.js";

/**
 * @typedef {{id: string, title: string, changed: string, dataset: string}} Listed
 * @typedef {{run: string, at: string, question: string, dataset: string}} Run
 * @typedef {{conversations: Listed[], more: number, unreadable: number}} Listing
 */

const SEARCH = "Search conversations";

const search = input("", { type: "search", placeholder: SEARCH, ariaLabel: SEARCH });
const list = element("div");
let fetching = new AbortController();

/**
 * @param {HTMLElement} holder
 * @param {() => void} onOpen
 */
export function listConversations(holder, onOpen) {
  if (!holder.contains(list)) fill(holder, search, list);
  search.oninput = () => draw(onOpen);
  draw(onOpen);
}

/**
 * @param {Listed} listed
 * @param {() => void} [onOpen]
 */
export function conversationButton({ id, title, changed, dataset }, onOpen) {
  const made = entry(title, dotted(moment(changed), dataset), () => openConversation(id).then(onOpen));
  made.ariaCurrent = String(id === state.conversation.id);
  return made;
}

/** @param {() => void} onOpen */
async function draw(onOpen) {
  fetching.abort();
  const { signal } = (fetching = new AbortController());
  const row = (/** @type {Listed} */ listed) =>
    element(
      "div",
      "conversation",
      conversationButton(listed, onOpen),
      iconButton("edit", `Rename ${listed.title}`, () => rename(listed).then(() => draw(onOpen))),
      iconButton("trash", `Delete ${listed.title}`, () => remove(listed).then(() => draw(onOpen))),
    );
  const run = (/** @type {Run} */ { run, at, question, dataset }) =>
    entry(question, dotted(moment(at), dataset), () => goTo(call("conversation/resume", { run })).then(onOpen));
  try {
    /** @type {[Listing, Run[]]} */
    const [{ conversations, more, unreadable }, runs] = await Promise.all([
      api("GET", `conversations?${new URLSearchParams({ search: search.value })}`, { signal }),
      call("conversation/earlier", { text: search.value }, { signal }),
    ]);
    const none = search.value ? empty("None has those words") : empty("No conversations yet", "Each one is kept here.");
    fill(
      list,
      ...conversations.map(row),
      more > 0 && element("p", "tip", `${thousands(more)} more. Search to find them.`),
      unreadable > 0 &&
        notice("warning", `${count(unreadable, "conversation")} cannot be read: damaged, or from a newer dabble.`),
      runs.length > 0 && element("h3", "", "Runs made elsewhere"),
      ...runs.map(run),
      conversations.length + runs.length === 0 && none,
    );
  } catch (error) {
    if (!wasStopped(error)) fill(list, failure(error));
  }
}

/**
 * @param {string} title
 * @param {string} about
 * @param {() => Promise<unknown>} open
 */
function entry(title, about, open) {
  const onclick = async () => {
    if (made.ariaDisabled) return;
    made.ariaDisabled = "true";
    await open().catch((error) => showFailure(title, error));
    made.ariaDisabled = null;
  };
  const made = button("entry", onclick, element("strong", "", title), element("span", "", about));
  return made;
}

/** @param {Listed} listed */
function rename({ id, title }) {
  const name = input(title);
  const onSubmit = async () => {
    await api("PATCH", `conversations/${id}`, { body: { title: name.value } });
    if (id === state.conversation.id) await openConversation(id);
  };
  return formDialog({ title: "Rename the conversation", body: [field("Title", name)], action: "Rename", onSubmit });
}

/** @param {Listed} listed */
function remove({ id, title }) {
  const words = [
    element("strong", "", title),
    " goes for good, with its answers, charts and scratch tables. Its data stays.",
  ];
  const onSubmit = async () => {
    if (id === state.conversation.id) await startConversation();
    await api("DELETE", `conversations/${id}`);
  };
  return confirm("Delete the conversation?", "Delete", words, onSubmit);
}
