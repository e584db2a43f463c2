// Gets files from the user: those that are chosen, and those that are dropped.

import { element } from "../ui/dom.js";

/** @typedef {{file: File, name: string}} Picked The name holds the folders that were dropped around the file. */

/** Hidden files and folders, and what systems and editors leave behind. */
const LITTER = /(^|\/)(\.|~\$|__MACOSX(\/|$)|Thumbs\.db$|desktop\.ini$)/i;

/**
 * Resolves with null if the user chooses nothing.
 * @param {"file" | "files" | "folder"} what
 * @returns {Promise<Picked[] | null>}
 */
export function chooseFiles(what) {
  const input = element("input", { type: "file", multiple: what !== "file", webkitdirectory: what === "folder" });
  return new Promise((resolve) => {
    input.onchange = () =>
      resolve(
        withoutLitter([...(input.files ?? [])].map((file) => ({ file, name: file.webkitRelativePath || file.name }))),
      );
    input.oncancel = () => resolve(null);
    input.click();
  });
}

/** @param {DataTransfer} dropped It is empty once its event has been handled. */
export function droppedFiles(dropped) {
  const found = [...dropped.items].map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? walk(entry) : file ? [{ file, name: file.name }] : [];
  });
  return Promise.all(found).then((lists) => withoutLitter(lists.flat()));
}

/** @param {Picked[]} picked */
function withoutLitter(picked) {
  return picked.filter(({ name }) => !LITTER.test(name));
}

/**
 * @param {FileSystemEntry} entry
 * @returns {Promise<Picked[]>}
 */
async function walk(entry) {
  if (LITTER.test(entry.name)) return [];
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) =>
      /** @type {FileSystemFileEntry} */ (entry).file(resolve, reject),
    );
    return [{ file, name: entry.fullPath.slice(1) }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const picked = [];
  for (;;) {
    /** @type {FileSystemEntry[]} A folder is read a hundred entries at a time. */
    const members = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (members.length === 0) return picked.flat();
    picked.push(...(await Promise.all(members.map(walk))));
  }
}
