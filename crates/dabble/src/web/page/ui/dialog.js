// Dialogs, which are made when they open and are gone when they close.

import { wasStopped } from "../api.js";
import { button, element, fill } from "./dom.js";
import { iconButton } from "./icons.js";
import { failure } from "./notices.js";

/** @import {Child} from "./dom.js" */

/**
 * @param {string} title
 * @param {string} className
 * @param {...Child} children
 */
export function openDialog(title, className, ...children) {
  const close = iconButton("close", "Close", () => dialog.close());
  const header = element("header", "", element("h2", "", title), close);
  const dialog = element("dialog", { className, ariaLabel: title }, header, ...children);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  const first = dialog.querySelector("[aria-selected=true], input:not([type=radio], [type=file]), textarea");
  // On a touch screen, a field's keyboard would cover the dialog.
  if (first instanceof HTMLElement && !matchMedia("(pointer: coarse)").matches) first.focus();
  return dialog;
}

export function closeDialogs() {
  document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
}

/**
 * A form that stays open, with the error, until `onSubmit` or `onDelete` succeeds, which false is not. Resolves with
 * whether one did.
 * @param {object} form
 * @param {string} form.title
 * @param {string} [form.className]
 * @param {Child[]} form.body
 * @param {string} form.action What its button says.
 * @param {(signal: AbortSignal) => unknown} form.onSubmit Closing the dialog fires the signal.
 * @param {() => unknown} [form.onDelete]
 * @returns {Promise<boolean>}
 */
export function formDialog({ title, className = "", body, action, onSubmit, onDelete }) {
  const problem = element("div");
  const working = new AbortController();
  const run = (/** @type {(signal: AbortSignal) => unknown} */ task) =>
    busy(submit, problem, async () => {
      if ((await task(working.signal)) !== false) dialog.close("done");
    });
  const submit = element("button", "primary", action);
  const cancel = button("", () => dialog.close(), "Cancel");
  const remove = onDelete && button("quiet danger", () => run(onDelete), "Delete");
  const actions = element("footer", "actions", remove, element("span", "spacer"), cancel, submit);
  const form = element("form", "", element("div", "body", ...body, problem), actions);
  form.onsubmit = (event) => {
    event.preventDefault();
    run(onSubmit);
  };
  const dialog = openDialog(title, className, form);
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      working.abort();
      resolve(dialog.returnValue === "done");
    }),
  );
}

/**
 * Asks before something is lost, and then does it.
 * @param {string} title
 * @param {string} action
 * @param {Child[]} words
 * @param {() => unknown} [onSubmit]
 */
export function confirm(title, action, words, onSubmit = () => {}) {
  return formDialog({ title, className: "grave", body: [element("p", "", ...words)], action, onSubmit });
}

/**
 * Shows on `control` that the task runs, and in `problem` why it failed. A second click meanwhile does nothing.
 * @param {HTMLElement} control
 * @param {HTMLElement} problem
 * @param {() => Promise<unknown>} task
 */
export async function busy(control, problem, task) {
  if (control.ariaDisabled === "true") return;
  const spinner = element("span", "spinner");
  control.ariaDisabled = "true";
  control.prepend(spinner);
  fill(problem);
  try {
    await task();
  } catch (error) {
    fill(problem, !wasStopped(error) && failure(error)).scrollIntoView({ block: "nearest" });
  }
  spinner.remove();
  control.ariaDisabled = null;
}

/**
 * @param {string} title
 * @param {unknown} error
 * @returns {Promise<unknown>} Resolves when it is closed.
 */
export function showFailure(title, error) {
  const close = button("primary", () => dialog.close(), "OK");
  const actions = element("footer", "actions", element("span", "spacer"), close);
  const dialog = openDialog(title, "", element("div", "body", failure(error)), actions);
  close.focus();
  return new Promise((resolve) => dialog.addEventListener("close", resolve));
}
