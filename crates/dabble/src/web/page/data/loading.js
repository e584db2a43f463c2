// Runs a load behind a dialog that shows how far it has come. Where it needs a choice, it asks and tries again.

import { Failure, stream, wasStopped } from "../api.js";
import { setConversation, state } from "../state.js";
import { openConversation } from "../talk/conversation.js";
import { openDialog, showFailure } from "../ui/dialog.js";
import { button, element } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { bytes, count, dotted } from "../ui/words.js";
import { chooseReading } from "./reading.js";

/**
 * @import {Options} from "../types.js"
 * @typedef {(text: string, share?: number) => void} ShowProgress
 * @typedef {(show: ShowProgress, signal: AbortSignal) => Promise<object>} Prepare Sends what has to reach the server
 *   first, and returns more of the request.
 */

/** @type {Promise<unknown>} */
let latest = Promise.resolve();

export function whenLoaded() {
  return latest;
}

/**
 * Returns whether the data was loaded. If not, it is as it was.
 * @param {string} title
 * @param {"data/open" | "data/mend"} route
 * @param {{what?: unknown, keep_current?: boolean, options?: Record<string, Options>}} request
 * @param {Prepare} [prepare]
 * @returns {Promise<boolean>}
 */
export function load(title, route, request, prepare) {
  return (latest = attempt());

  async function attempt() {
    try {
      await withProgress(title, async (show, signal) => {
        Object.assign(request, await prepare?.(show, signal));
        prepare = undefined;
        await follow(route, request, show, signal);
      });
      return true;
    } catch (error) {
      // It may have ended just before it was stopped.
      if (wasStopped(error)) await openConversation(state.conversation.id).catch(() => {});
      else if (error instanceof Failure && error.fix) return tryOtherwise(error, error.fix);
      else await showFailure("Nothing was changed", error);
      return false;
    }
  }

  /**
   * @param {Failure} error
   * @param {import("../types.js").Fix} fix
   * @returns {Promise<boolean>}
   */
  async function tryOtherwise(error, fix) {
    const chosen = await chooseReading(fix, error, request.options?.[fix.file]);
    request.options = { ...request.options, [fix.file]: chosen ?? {} };
    return chosen !== null && attempt();
  }
}

/**
 * @param {string} route
 * @param {object} request
 * @param {ShowProgress} show
 * @param {AbortSignal} signal
 */
function follow(route, request, show, signal) {
  const started = Date.now();
  show(state.running.has(state.conversation.id) ? "Waiting for the answer that is being written" : "");
  return stream(
    `api/${route}`,
    request,
    (message) => {
      if (message.event === "loaded") setConversation(message.conversation);
      if (message.event !== "progress") return;
      const read = [message.rows > 0 && count(message.rows, "row"), message.bytes > 0 && bytes(message.bytes)];
      show(dotted(message.item, ...read, `${Math.round((Date.now() - started) / 1000)} s`));
    },
    signal,
  );
}

/**
 * @param {string} title
 * @param {(show: ShowProgress, signal: AbortSignal) => Promise<void>} task
 */
async function withProgress(title, task) {
  const working = new AbortController();
  const [bar, detail] = [element("progress", { ariaLabel: title }), element("p")];
  const stop = button("", () => working.abort(), icon("stop"), "Stop");
  const dialog = openDialog(title, "", element("div", "loading", bar, detail, stop));
  dialog.addEventListener("close", () => working.abort());
  stop.focus();
  /** @type {ShowProgress} */
  const show = (text, share) => {
    detail.textContent = text;
    if (share === undefined) bar.removeAttribute("value");
    else bar.value = share;
  };
  await task(show, working.signal).finally(() => dialog.close());
}
