// The dialog that chooses data.

import { api, call } from "../api.js";
import { goTo, state } from "../state.js";
import { openConversation } from "../talk/conversation.js";
import { closeDialogs, confirm, openDialog } from "../ui/dialog.js";
import { button, element, fill } from "../ui/dom.js";
import { checkbox, field, input } from "../ui/fields.js";
import { icon, iconButton } from "../ui/icons.js";
import { empty, failure } from "../ui/notices.js";
import { tabs } from "../ui/tabs.js";
import { bytes, moment } from "../ui/words.js";
import { connectForm } from "./connect.js";
import { chooseFiles } from "./files.js";
import { load } from "./loading.js";
import { ownUpload, sendFiles, takeFiles } from "./upload.js";

/**
 * @typedef {{id: string, group: keyof typeof GROUPS, name: string, is_synthetic: boolean, changed: string | null}} Choice
 * @typedef {(title: string, what: object) => Promise<unknown>} Open
 */

const GROUPS = {
  upload: "Your uploads",
  server: "On this server",
  used: "Used before",
  saved: "Saved",
  connection: "Connections",
  dab: "DataAgentBench",
  bundled: "Sample",
};
const SEARCH_FROM = 9;

/**
 * @param {"choices" | "upload" | "connect"} tab
 * @param {boolean} [isAdded] Whether what is picked is added to the present data.
 */
export function openPicker(tab, isAdded = false) {
  const { name, lost } = state.conversation.dataset;
  const label = lost
    ? ["Go on with this conversation"]
    : ["Add to ", element("strong", "", name), ", and go on with this conversation"];
  const keep = checkbox(isAdded || lost !== undefined, ...label);
  /** @type {Open} */
  const open = async (title, what) =>
    (await load(title, "data/open", { what, keep_current: keep.box.checked })) && closeDialogs();
  const { nodes, show } = tabs({ choices: "Datasets", upload: "Files", connect: "Connect" }, (key, panel) => {
    if (key === "choices") listChoices(panel, open);
    else if (panel.childElementCount > 0) return;
    else if (key === "upload") fill(panel, dropZone(keep.box), state.server.local && pathForm(open));
    else
      fill(
        panel,
        connectForm((title, connection) => open(title, { connection })),
      );
  });
  show(tab);
  openDialog("Choose data", "", ...nodes, element("footer", "", keep.node));
}

/**
 * Returns whether it was deleted.
 * @param {Pick<Choice, "id" | "group" | "name">} dataset
 */
export function deleteDataset({ id, group, name }) {
  const what = group === "upload" ? "with its files, definitions, documents and reports" : "though its sources stay";
  const words = [
    element("strong", "", name),
    ` goes for good, ${what}. Conversations about it keep their answers until you delete them too.`,
  ];
  const onSubmit = async () => {
    await api("DELETE", `datasets/${id}`);
    await openConversation(state.conversation.id);
    const { dataset, turns } = state.conversation;
    if (dataset.lost && turns.length === 0) await goTo(call("conversation/start"));
  };
  return confirm("Delete the dataset?", "Delete", words, onSubmit);
}

/** @param {HTMLInputElement} keep */
function dropZone(keep) {
  const choose = async (/** @type {"files" | "folder"} */ what) => {
    const picked = await chooseFiles(what);
    if (picked && !keep.checked) await takeFiles(picked);
    else if (picked && (await sendFiles(picked, ownUpload()))) closeDialogs();
  };
  return element(
    "div",
    "dropzone",
    icon("upload"),
    element("strong", "", "Drop files or a folder anywhere on the page"),
    element("p", "", `${state.server.files}. Up to ${bytes(state.server.upload_bytes)} at a time.`),
    element(
      "div",
      "row",
      button("primary", () => choose("files"), "Choose files"),
      button("", () => choose("folder"), "Choose a folder"),
    ),
  );
}

/** @param {Open} open */
function pathForm(open) {
  const path = input("", { placeholder: "~/data/orders-*.parquet", spellcheck: false, required: true });
  const form = element(
    "form",
    "row ending",
    field("Or read it in place: a path, a glob or a URL", path),
    element("button", "", "Load"),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    open("Loading", { data: path.value });
  };
  return form;
}

/**
 * @param {HTMLElement} holder
 * @param {Open} open
 */
async function listChoices(holder, open) {
  try {
    /** @type {{datasets: Choice[]}} */
    const { datasets: choices } = await api("GET", "datasets");
    const row = (/** @type {Choice} */ { id, group, name, is_synthetic, changed }) => {
      const isCurrent = id === state.conversation.dataset.choice;
      const pick = button(
        "choice",
        () => (isCurrent ? closeDialogs() : open(`Loading ${name}`, { choice: id })),
        icon(isCurrent ? "check" : "data"),
        element("strong", "", name),
        is_synthetic && element("span", "tag", "synthetic"),
        changed && element("span", "size", moment(changed)),
      );
      pick.ariaCurrent = String(isCurrent);
      const canDelete = group === "upload" || (group === "saved" && state.server.local);
      const remove = async () => (await deleteDataset({ id, group, name })) && listChoices(holder, open);
      return element("div", "row", pick, canDelete && iconButton("trash", `Delete ${name}`, remove));
    };
    const list = element("div", "listed");
    const search = input("", { type: "search", placeholder: "Find a dataset", ariaLabel: "Find a dataset" });
    const draw = () => {
      const found = choices.filter(({ name }) => name.toLowerCase().includes(search.value.toLowerCase()));
      const groups = Object.entries(GROUPS).flatMap(([group, title]) => {
        const members = found.filter((choice) => choice.group === group).map(row);
        return members.length > 0 ? [element("h3", "", title), ...members] : [];
      });
      fill(list, ...groups, found.length === 0 && empty("No dataset has that name"));
    };
    search.oninput = draw;
    draw();
    fill(holder, choices.length >= SEARCH_FROM && search, list);
  } catch (error) {
    fill(holder, failure(error));
  }
}
