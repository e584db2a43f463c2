// The dialog that lists what the data is made of, to name, add to, replace, refresh and delete.

import { call } from "../api.js";
import { on, state } from "../state.js";
import { closeDialogs, confirm, formDialog, openDialog } from "../ui/dialog.js";
import { button, element, fill } from "../ui/dom.js";
import { field, input } from "../ui/fields.js";
import { icon, iconButton } from "../ui/icons.js";
import { failure, toast, waiting } from "../ui/notices.js";
import { bytes, count, dotted, fileName, moment, thousands } from "../ui/words.js";
import { chooseFiles } from "./files.js";
import { load } from "./loading.js";
import { notes, readOtherwise } from "./notes.js";
import { deleteDataset, openPicker } from "./picker.js";
import { ownUpload, sendFiles, takeFiles } from "./upload.js";

/**
 * @typedef {{name: string, handle: string | null, bytes: number, date: string | null, role: keyof typeof ROLES,
 *   has_options: boolean}} SourceFile
 * @typedef {{kind: keyof typeof KINDS, upload: string | null, name: string, location: string | null,
 *   date: string | null, files: SourceFile[], file_count: number}} Source
 */

/** What each kind is, and what its date means. */
const KINDS = {
  upload: ["Uploaded", "last changed"],
  path: ["Read in place", "newest file"],
  saved: ["A saved copy", "saved"],
  connection: ["A connection", "read"],
  bundled: ["The sample that comes with dabble", ""],
};

const ROLES = { data: "", document: "a document or a report", unread: "not loaded" };

export function openSources() {
  const body = element("div", "body", waiting("Listing the sources"));
  const add = async (/** @type {"files" | "folder"} */ what) => {
    const picked = await chooseFiles(what);
    if (picked) await (state.conversation.dataset.is_bundled ? takeFiles(picked) : sendFiles(picked, ownUpload()));
  };
  const refresh = async () =>
    (await load("Refreshing", "data/mend", { what: "refresh" })) && toast("Every source has been read as it is now.");
  const actions = element(
    "footer",
    "actions",
    button("", () => add("files"), icon("upload"), "Add files"),
    button("", () => add("folder"), icon("folder"), "Add a folder"),
    button("", () => openPicker("connect", true), icon("data"), "Add a database"),
    element("span", "spacer"),
    button("", refresh, "Refresh"),
  );
  closeDialogs();
  const dialog = openDialog("Sources", "wide", body, actions);
  const open = new AbortController();
  dialog.addEventListener("close", () => open.abort());
  on("dataset", draw, open.signal);
  draw();

  async function draw() {
    try {
      /** @type {Source[]} */
      const sources = await call("data/sources");
      fill(
        body,
        notes(state.conversation.dataset),
        ...sources.map((source, place) => sourceNode(source, place, sources.length)),
      );
    } catch (error) {
      fill(body, failure(error));
    }
  }
}

/**
 * @param {Source} source
 * @param {number} place
 * @param {number} all How many sources there are.
 */
function sourceNode(source, place, all) {
  const { kind, upload, name, location, date, files, file_count } = source;
  const [what, when] = KINDS[kind];
  const canSave = state.server.local && all === 1 && (kind === "path" || kind === "connection");
  const remove = async () => upload && (await deleteDataset({ id: upload, group: "upload", name })) && closeDialogs();
  const header = element(
    "header",
    "",
    element(
      "div",
      "",
      element("h3", "", name),
      element("p", "tip", dotted(what, location, date && `${when} ${moment(date)}`)),
    ),
    upload &&
      button("quiet", () => askName("Rename the dataset", name, (name) => ({ rename: { upload, name } })), "Rename"),
    canSave &&
      button("quiet", () => askName("Save a copy of today's rows", name, (name) => ({ save: name })), "Save a copy"),
    all > 1 && button("quiet", () => load(`Leaving out ${name}`, "data/mend", { what: { leave: place } }), "Leave out"),
    upload && button("quiet danger", remove, "Delete"),
  );
  const rows = [...Map.groupBy(files, (file) => folderOf(file.name))].flatMap(([folder, members]) => [
    folder !== "" && folderRow(folder, members, source),
    ...members.map((file) => fileRow(file, source)),
  ]);
  const more =
    file_count > files.length && element("li", "tip", `And ${thousands(file_count - files.length)} more files.`);
  const help =
    upload &&
    element(
      "p",
      "tip",
      "To bring it up to date, drop the newer files on the page. Each replaces the file of its name, and next month's goes beside last month's.",
    );
  return element("section", "source", header, files.length > 0 && element("ul", "items", ...rows, more), help);
}

/**
 * @param {string} folder
 * @param {SourceFile[]} members
 * @param {Source} source
 */
function folderRow(folder, members, { upload }) {
  const handle = upload && folderOf(members[0]?.handle ?? "");
  const add = async () => {
    const picked = await chooseFiles("files");
    if (picked && handle) await sendFiles(picked, { place: handle });
  };
  return element(
    "li",
    "folder",
    element(
      "div",
      "",
      element("strong", "", icon("folder"), folder),
      element("span", "tip", count(members.length, "file")),
    ),
    handle && iconButton("plus", `Add files to ${folder}`, add),
    handle && iconButton("trash", `Remove ${folder}`, () => confirmRemoval(folder, handle)),
  );
}

/**
 * @param {SourceFile} file
 * @param {Source} source
 */
function fileRow({ name: path, handle, bytes: size, date, role, has_options }, { upload }) {
  const name = fileName(path);
  const about = dotted(bytes(size), date && moment(date), ROLES[role], has_options && "read your way");
  const action = (/** @type {string} */ verb, /** @type {string} */ label, /** @type {() => unknown} */ onclick) =>
    Object.assign(button("quiet", onclick, verb), { ariaLabel: label });
  const replace = async () => {
    const picked = await chooseFiles("file");
    if (picked && handle) await sendFiles(picked, { place: handle }, { mayReplace: true });
  };
  return element(
    "li",
    name === path ? "" : "member",
    element("div", "", element("span", "", name), element("span", "tip", about)),
    handle &&
      upload &&
      role === "unread" &&
      action("Load", `Load ${name}`, () => load(`Loading ${name}`, "data/mend", { what: { take: handle } })),
    handle &&
      role === "data" &&
      action("Options", `Options for ${name}`, () => readOtherwise({ file: handle, options: [] }, null)),
    handle && upload && action("Replace", `Replace ${name}`, replace),
    handle && upload && iconButton("trash", `Remove ${name}`, () => confirmRemoval(name, handle)),
  );
}

/**
 * @param {string} name
 * @param {string} handle
 */
async function confirmRemoval(name, handle) {
  const words = ["The uploaded copy of ", element("strong", "", name), " goes for good, and so do its tables."];
  const isSure = await confirm("Remove it?", "Remove", words);
  if (isSure) await load(`Removing ${name}`, "data/mend", { what: { remove: handle } });
}

/**
 * @param {string} title
 * @param {string} present
 * @param {(name: string) => object} wanted
 */
async function askName(title, present, wanted) {
  const name = input(present, { required: true });
  const isGiven = await formDialog({ title, body: [field("Name", name)], action: "Save", onSubmit: () => {} });
  if (isGiven) await load(title, "data/mend", { what: wanted(name.value) });
}

/** @param {string} path */
function folderOf(path) {
  return path.split("/").slice(0, -1).join("/");
}
