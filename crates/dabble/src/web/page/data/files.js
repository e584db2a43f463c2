// Files and folders that are dropped on the page.

import { byId } from "./dom.js";

/** @typedef {{file: File, name: string}} Picked The name holds the folders that were dropped around the file. */

/** @param {(dropped: Promise<Picked[]>) => unknown} onDrop */
export function watchDrops(onDrop) {
  const veil = byId("drop");
  const hasFiles = (/** @type {DragEvent} */ event) => event.dataTransfer?.types.includes("Files");
  let depth = 0;
  const setDepth = (/** @type {number} */ next) => {
    depth = Math.max(next, 0);
    veil.hidden = depth === 0;
  };
  addEventListener("dragenter", (event) => hasFiles(event) && setDepth(depth + 1));
  addEventListener("dragleave", (event) => hasFiles(event) && setDepth(depth - 1));
  addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault());
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    setDepth(0);
    const found = [...(event.dataTransfer?.items ?? [])].map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      return entry?.isDirectory ? walk(entry) : file ? [{ file, name: file.name }] : [];
    });
    onDrop(Promise.all(found).then((lists) => lists.flat()));
  });
}

/**
 * @param {FileSystemEntry} entry
 * @returns {Promise<Picked[]>}
 */
async function walk(entry) {
  if (entry.name.startsWith(".")) return [];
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
