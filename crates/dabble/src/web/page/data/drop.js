// Takes files and folders that are dropped anywhere on the page.

import { showFailure } from "../ui/dialog.js";
import { byId } from "../ui/dom.js";
import { droppedFiles } from "./files.js";
import { whenLoaded } from "./loading.js";
import { takeFiles } from "./upload.js";

const veil = byId("drop");
let depth = 0;
/** @type {Promise<unknown>} Each drop waits for those before it. */
let drops = Promise.resolve();

addEventListener("dragenter", (event) => hasFiles(event) && setDepth(depth + 1));
addEventListener("dragleave", (event) => hasFiles(event) && setDepth(depth - 1));
addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault());
addEventListener("drop", (event) => {
  if (!event.dataTransfer || !hasFiles(event)) return;
  event.preventDefault();
  setDepth(0);
  if (byId("app").hidden) return;
  const picked = droppedFiles(event.dataTransfer);
  drops = drops
    .then(whenLoaded)
    .then(async () => takeFiles(await picked))
    .catch((error) => showFailure("Load files", error));
});

/** @param {DragEvent} event */
function hasFiles(event) {
  return event.dataTransfer?.types.includes("Files");
}

/** @param {number} next */
function setDepth(next) {
  depth = Math.max(next, 0);
  veil.hidden = depth === 0;
}
