// The dialog that chooses data, and shows how far a load has come.

import { Failure, call, stream, upload, wasStopped } from "./api.js";
import { drawConnectForm } from "./connect.js";
import { stopRun } from "./conversation.js";
import { announce, button, byId, bytes, count, dotted, element, empty, failure, fill, icon, tabs } from "./dom.js";
import { watchDrops } from "./files.js";
import { on, setDataset, state, tell } from "./state.js";

/**
 * @import {Picked} from "./files.js"
 * @typedef {{id?: string, name: string, synthetic?: boolean, tables?: number, rows?: number}} Listed
 * @typedef {{group: keyof typeof GROUPS, key: string, dataset: Listed}} Choice
 */

const GROUPS = {
  recent: "In this session",
  saved: "Saved",
  connection: "Connections",
  dab: "DataAgentBench",
  bundled: "Bundled",
};
const SEARCH_FROM = 9;

const [dialog, keep] = [byId("picker", HTMLDialogElement), byId("keep", HTMLInputElement)];
const [files, path] = [byId("files", HTMLInputElement), byId("path", HTMLInputElement)];
const [problem, detail, bar] = [byId("picker-error"), byId("loading-detail"), byId("loading-bar", HTMLProgressElement)];
const showTab = tabs(byId("picker-tabs"), () => fill(problem));

/** @type {AbortController | undefined} */
let loading;

byId("pick").onclick = () => openPicker("choices");
byId("browse").onclick = () => files.click();
byId("loading-stop").onclick = stopLoad;
dialog.onclose = () => {
  stopLoad();
  byId("connect", HTMLFormElement)
    .querySelectorAll("input[type=password]")
    .forEach((input) => Object.assign(input, { value: "" }));
  path.value = "";
};
files.onchange = () => {
  loadFiles([...(files.files ?? [])].map((file) => ({ file, name: file.name })));
  files.value = "";
};
byId("path-form").onsubmit = (event) => {
  event.preventDefault();
  load("Loading", { data: path.value });
};
watchDrops(async (dropped) => {
  if (loading || byId("app").hidden) return;
  openPicker("upload");
  await dropped.then(loadFiles, (error) => fill(problem, failure(error)));
});

on("entered", ({ local, upload_bytes, files, forms }) => {
  drawConnectForm(
    forms,
    byId("connect", HTMLFormElement),
    (title, connection) => load(title, { connection }),
    () => fill(problem),
  );
  byId("path-form").hidden = !local;
  byId("upload-help").textContent = `${files}. Up to ${bytes(upload_bytes)} at a time.`;
});
on("switched", ({ name, synthetic }) => {
  fill(byId("pick-name"), element("strong", "", name), synthetic && element("span", "tag", "synthetic"));
  fill(byId("keep-label"), "Add to ", element("strong", "", name), ", to ask across both");
  document.title = `${name} · dabble`;
});

/** @param {"choices" | "upload" | "connect"} tab */
export function openPicker(tab) {
  showTab(tab);
  if (dialog.open) return;
  keep.checked = false;
  dialog.showModal();
  byId(`tab-${tab}`).focus();
  listChoices();
}

/**
 * Returns whether the dataset was switched.
 * @param {string} title
 * @param {object} what
 * @param {(signal: AbortSignal) => Promise<void>} [send] What has to reach the server first.
 */
export async function load(title, what, send) {
  const [focused, started, { signal }] = [document.activeElement, Date.now(), (loading = new AbortController())];
  let hasSwitched = false;
  setLoading(title);
  try {
    await send?.(signal);
    await stopRun();
    if (signal.aborted) throw new Failure({ message: "stopped", kind: "Cancelled" });
    setLoading(title);
    await stream("open", { what, keep_current: keep.checked }, (message) => {
      if (message.is === "progress") {
        const read = [message.rows > 0 && count(message.rows, "row"), message.bytes > 0 && bytes(message.bytes)];
        detail.textContent = dotted(message.item, ...read, `${Math.round((Date.now() - started) / 1000)} s`);
      } else if (message.is === "switched") {
        [hasSwitched, loading] = [true, undefined];
        dialog.close();
        setDataset(message.dataset);
        tell("picked", message.displaced);
        announce(`Loaded ${message.dataset.name}`);
      }
    });
  } catch (error) {
    fill(problem, !wasStopped(error) && failure(error));
  }
  loading = undefined;
  setLoading(null);
  if (!hasSwitched && focused instanceof HTMLElement) focused.focus();
  return hasSwitched;
}

/** The load's own request is heard out: it may have switched datasets already. */
function stopLoad() {
  if (!loading) return;
  loading.abort();
  call("stop").catch(() => {});
}

/** @param {string | null} title */
function setLoading(title) {
  [byId("picker-body").hidden, byId("loading").hidden] = [title !== null, title === null];
  dialog.ariaBusy = title === null ? null : "true";
  if (title === null) return;
  byId("loading-title").textContent = title;
  bar.removeAttribute("value");
  fill(detail);
  fill(problem);
  byId("loading-stop").focus();
}

/** @param {Picked[]} picked */
function loadFiles(picked) {
  const size = picked.reduce((sum, { file }) => sum + file.size, 0);
  const batch = String(Math.random());
  const title = `Loading ${picked.length === 1 ? picked[0]?.name : count(picked.length, "file")}`;
  return load(title, { upload: batch }, async (signal) => {
    if (picked.length === 0) throw new Failure({ message: "there is no file in that" });
    if (size > state.upload_bytes) {
      const message = `the upload is ${bytes(size)}, over the limit of ${bytes(state.upload_bytes)}`;
      throw new Failure({
        message,
        hint: "compress it, load it with `dabble load DATA --name NAME`, or raise --max-upload-mb.",
      });
    }
    let done = 0;
    for (const { file, name } of picked) {
      const show = (/** @type {number} */ sent) => {
        bar.value = (done + sent) / (size || 1);
        detail.textContent = `Uploaded ${bytes(done + sent)} of ${bytes(size)}`;
      };
      await upload({ batch, name }, file, show, signal);
      done += file.size;
    }
  });
}

async function listChoices() {
  const holder = byId("choices");
  try {
    const choices = /** @type {Choice[]} */ (await call("datasets"));
    const list = element("div", "choices");
    const search = element("input", { type: "search", placeholder: "Find a dataset", ariaLabel: "Find a dataset" });
    const draw = () => {
      const found = choices.filter(({ dataset }) => dataset.name.toLowerCase().includes(search.value.toLowerCase()));
      const groups = Object.entries(GROUPS).flatMap(([group, title]) => {
        const members = found.filter((choice) => choice.group === group).map(choiceButton);
        return members.length > 0 ? [element("h3", "", title), ...members] : [];
      });
      fill(list, ...groups, found.length === 0 && empty("No dataset has that name"));
    };
    search.oninput = draw;
    draw();
    const tip = element(
      "p",
      "tip",
      element("code", "", "dabble load DATA --name NAME"),
      " saves a dataset to this list.",
    );
    fill(holder, choices.length >= SEARCH_FROM && search, list, tip);
  } catch (error) {
    fill(holder, failure(error));
  }
}

/** @param {Choice} choice */
function choiceButton({ key, dataset: { id, name, synthetic, tables, rows } }) {
  const isCurrent = id === state.dataset.id;
  const size = tables === undefined ? "" : dotted(count(tables, "table"), count(rows ?? 0, "row"));
  const made = button(
    "choice",
    () => (isCurrent ? dialog.close() : load(`Loading ${name}`, { choice: key })),
    icon(isCurrent ? "check" : "data"),
    element("strong", "", name),
    synthetic && element("span", "tag", "synthetic"),
    element("span", "size", size),
  );
  made.ariaCurrent = String(isCurrent);
  return made;
}
