// The top of the conversation: the dataset, what its load had to say, and ways to start.

import { api } from "../api.js";
import { notes } from "../data/notes.js";
import { openPicker } from "../data/picker.js";
import { on, state } from "../state.js";
import { button, byId, element, fill } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { notice, toast } from "../ui/notices.js";
import { count, dotted, worded } from "../ui/words.js";
import { examples } from "./examples.js";
import { conversationButton } from "./list.js";

/** @import {Listing} from "./list.js" */

const SHORT_DESCRIPTION = 240;
const RECENT = 3;

const welcome = byId("welcome");
let fetching = new AbortController();

on("dataset", show);
// On a large dataset the examples take a while, and a question should not wait for them.
on("running", () => fetching.abort());

function show() {
  const { dataset, turns } = state.conversation;
  const rows = dataset.tables.reduce((sum, table) => sum + table.rows, 0);
  const size = dotted(
    count(dataset.tables.length + dataset.remote_tables.length, "table"),
    dataset.tables.length > 0 && count(rows, "row"),
    dataset.is_synthetic && "synthetic data",
  );
  fetching.abort();
  fetching = new AbortController();
  if (dataset.displaced.length > 0)
    toast(`Scratch tables that gave way to the data's: ${dataset.displaced.join(", ")}.`);
  fill(byId("lost"), dataset.lost && lost(dataset.lost.message));
  fill(
    welcome,
    element("h1", "", "Ask about ", element("span", "", dataset.name)),
    !dataset.lost && element("p", "lead", size),
    description(dataset.description),
    notes(dataset),
    turns.length === 0 && !dataset.lost && starters(),
  );
}

/** @param {string} why */
function lost(why) {
  const onward = button("link", () => openPicker("choices"), "Choose data to go on with");
  return notice(
    "warning",
    element("strong", "", ...worded(why), "."),
    element("p", "", "The answers are kept. ", onward),
  );
}

/** @param {string} text */
function description(text) {
  if (text.length <= SHORT_DESCRIPTION) return text !== "" && element("p", "about", text);
  const about = element("p", { className: "about", tabIndex: 0 }, text);
  return element("details", "fold", element("summary", "", "About this dataset"), about);
}

function starters() {
  const { is_bundled, upload } = state.conversation.dataset;
  const recent = element("div", "recent");
  api("GET", "conversations", { signal: fetching.signal }).then(
    (/** @type {Listing} */ { conversations }) => {
      const latest = conversations.slice(0, RECENT).map((one) => conversationButton(one));
      fill(recent, latest.length > 0 && element("h2", "", "Go on with"), ...latest);
    },
    () => {},
  );
  const own = element(
    "div",
    "own",
    button(
      is_bundled ? "primary" : "",
      () => openPicker("upload"),
      icon("upload"),
      upload ? "Load more files" : "Load your own files",
    ),
    button("", () => openPicker("connect"), icon("data"), "Connect a database"),
  );
  return element("div", "starters", examples(fetching.signal), own, recent);
}
