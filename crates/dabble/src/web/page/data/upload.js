// Sends files to the server, once the user has said where they belong.

import { call, upload } from "../api.js";
import { state } from "../state.js";
import { closeDialogs, confirm, openDialog, showFailure } from "../ui/dialog.js";
import { button, element } from "../ui/dom.js";
import { toast } from "../ui/notices.js";
import { bytes, count } from "../ui/words.js";
import { load } from "./loading.js";

/**
 * @import {Picked} from "./files.js"
 * @typedef {"new" | {upload: string} | {documents: string} | {place: string}} Destination
 * @typedef {{batch: string, files: {path: string, replaces: boolean}[]}} Plan
 */

const NAMES_SHOWN = 6;

/**
 * Asks whether they are added to the present data, unless that is only the bundled sample.
 * @param {Picked[]} picked
 */
export async function takeFiles(picked) {
  const { is_bundled, lost } = state.conversation.dataset;
  const isAdded = lost !== undefined || (!is_bundled && (await askWhere(picked)));
  if (isAdded !== null && (await sendFiles(picked, isAdded ? ownUpload() : "new", { isAdded, mayReplace: true })))
    closeDialogs();
}

/** @returns {Destination} Where files go that are added to the present data. */
export function ownUpload() {
  const { upload } = state.conversation.dataset;
  return upload ? { upload } : "new";
}

/**
 * @param {Picked[]} picked
 * @param {Destination} destination
 * @param {object} [how]
 * @param {boolean} [how.isAdded] Whether the conversation goes on with them.
 * @param {boolean} [how.mayReplace] Whether the user knows already what they replace.
 */
export async function sendFiles(picked, destination, { isAdded = true, mayReplace = false } = {}) {
  if (!mayReplace && !(await agreesToReplace(picked, destination))) return false;
  const before = state.conversation.dataset.tables.map(({ name }) => name);
  const size = picked.reduce((sum, { file }) => sum + file.size, 0);
  let replaced = 0;
  const isLoaded = await load(
    `Loading ${named(picked)}`,
    "data/open",
    { keep_current: isAdded },
    async (show, signal) => {
      const { batch, files } = await plan(picked, destination);
      replaced = files.filter(({ replaces }) => replaces).length;
      let done = 0;
      for (const [index, { file }] of picked.entries()) {
        const onProgress = (/** @type {number} */ sent) =>
          show(`Uploaded ${bytes(done + sent)} of ${bytes(size)}`, (done + sent) / (size || 1));
        await upload({ batch, file: String(index) }, file, onProgress, signal);
        done += file.size;
      }
      return { what: { upload: batch } };
    },
  );
  if (!isLoaded || !isAdded) return isLoaded;
  const added = picked.length - replaced;
  const tables = state.conversation.dataset.tables.map(({ name }) => name).filter((name) => !before.includes(name));
  const told = [
    added > 0 && `${count(added, "file")} added.`,
    replaced > 0 && `${count(replaced, "file")} replaced.`,
    tables.length > 0 && `New: the ${tables.length > 1 ? "tables" : "table"} ${some(tables)}.`,
  ];
  toast(told.filter(Boolean).join(" "));
  return true;
}

/**
 * @param {Picked[]} picked
 * @param {Destination} destination
 * @returns {Promise<Plan>}
 */
function plan(picked, destination) {
  const files = picked.map(({ file, name }) => ({ name, bytes: file.size, modified: Math.max(file.lastModified, 0) }));
  return call("data/begin", { files, destination });
}

/**
 * The paths of the files that these would replace, or null if they cannot be sent, which the user is then told.
 * @param {Picked[]} picked
 * @param {Destination} destination
 */
function wouldReplace(picked, destination) {
  return plan(picked, destination).then(
    ({ files }) => files.filter(({ replaces }) => replaces).map(({ path }) => path),
    (error) => showFailure("Nothing was changed", error).then(() => null),
  );
}

/** @param {string[]} paths */
function replacing(paths) {
  const knowledge = paths.includes("dabble.toml")
    ? " That file holds all definitions, notes and checked questions."
    : "";
  return `This replaces ${some(paths)}.${knowledge}`;
}

/**
 * @param {Picked[]} picked
 * @param {Destination} destination
 */
async function agreesToReplace(picked, destination) {
  const replaced = await wouldReplace(picked, destination);
  if (!replaced?.length) return replaced !== null;
  return confirm(`Load ${named(picked)}?`, "Replace", [replacing(replaced)]);
}

/**
 * Resolves with whether they are to be added, or with null.
 * @param {Picked[]} picked
 * @returns {Promise<boolean | null>}
 */
async function askWhere(picked) {
  const replaced = await wouldReplace(picked, ownUpload());
  if (!replaced) return null;
  const effect = replaced.length > 0 ? replacing(replaced) : "You can then ask across both.";
  const option = (/** @type {string} */ value, /** @type {string} */ title, /** @type {string} */ about) =>
    button("entry option", () => dialog.close(value), element("strong", "", title), element("span", "", about));
  const verb = replaced.length === picked.length ? "Update" : "Add to";
  const add = option("add", `${verb} ${state.conversation.dataset.name}`, `${effect} The conversation goes on.`);
  const fresh = option("new", "Make a new dataset", "It gets a conversation of its own. This one is kept.");
  const dialog = openDialog(`Load ${named(picked)}`, "", element("div", "body", add, fresh));
  add.focus();
  await new Promise((resolve) => dialog.addEventListener("close", resolve));
  return dialog.returnValue === "" ? null : dialog.returnValue === "add";
}

/** @param {Picked[]} picked */
function named(picked) {
  return picked.length === 1 ? picked[0]?.file.name : count(picked.length, "file");
}

/** @param {string[]} names */
function some(names) {
  return (
    names.slice(0, NAMES_SHOWN).join(", ") +
    (names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : "")
  );
}
