// Errors, warnings, and the small signs of waiting and of success.

import { byId, element, fill } from "./dom.js";
import { icon } from "./icons.js";
import { advice, worded } from "./words.js";

/** @import {Child} from "./dom.js" */

const TOAST_MILLIS = 5000;

let toastTimer = 0;

/**
 * @param {"error" | "warning" | "info"} tone
 * @param {...Child} children
 */
export function notice(tone, ...children) {
  const role = tone === "error" ? "alert" : null;
  const sign = icon(tone === "info" ? "info" : "alert");
  return element("div", { className: `notice ${tone}`, role }, sign, element("div", "", ...children));
}

/** @param {unknown} error */
export function failure(error) {
  const { message, hint } = /** @type {{message: string, hint?: string | null}} */ (error);
  // DuckDB points at the place with a caret on a line of its own.
  const [cause = "", ...place] = message.split("\n");
  const where = place.length > 0 && element("pre", { tabIndex: 0 }, place.join("\n").replace(/^\n+/, ""));
  return notice(
    "error",
    element("strong", "", ...worded(cause)),
    where,
    hint ? element("p", "", ...advice(hint)) : null,
  );
}

/** @param {string} text */
export function waiting(text) {
  return element("p", "waiting", element("span", "spinner"), text);
}

/**
 * @param {string} title
 * @param {...Child} children
 */
export function empty(title, ...children) {
  return element("div", "empty", element("strong", "", title), element("p", "", ...children));
}

/**
 * Says it to a screen reader.
 * @param {string} text
 */
export function announce(text) {
  byId("spoken").textContent = text;
}

/**
 * Says for a moment that something has been done.
 * @param {string} text
 */
export function toast(text) {
  const holder = fill(byId("toast"), text);
  // Shown anew, it lies above any dialog.
  holder.hidePopover();
  holder.showPopover();
  announce(text);
  clearTimeout(toastTimer);
  toastTimer = window.setTimeout(() => holder.hidePopover(), TOAST_MILLIS);
}
