// What the parts of the knowledge dialog share: lists of entries, and changing one.

import { call } from "../api.js";
import { setKnowledge, state } from "../state.js";
import { button, element } from "../ui/dom.js";
import { icon } from "../ui/icons.js";

/**
 * @import {Child} from "../ui/dom.js"
 * @typedef {[at: (string | number)[], value: unknown]} Change An object sets its own keys, and null removes.
 */

/** @param {...Change} changes */
export function setEntries(...changes) {
  return change("knowledge/set", { edition: state.knowledge?.project?.edition, changes });
}

/**
 * Returns what the user should know about the change.
 * @param {string} route
 * @param {unknown} body
 */
export async function change(route, body) {
  setKnowledge(state.conversation.id, await call(route, body));
  return state.knowledge?.warnings ?? [];
}

/**
 * @param {string} title
 * @param {string} about
 * @param {Child[]} actions
 * @param {Child[]} items
 */
export function group(title, about, actions, items) {
  const heading = element("div", "", element("h3", "", title), element("p", "tip", about));
  const list = items.some(Boolean) && element("ul", "items", ...items);
  return element("section", "", element("header", "", heading, ...actions), list);
}

/**
 * @param {string} label
 * @param {() => unknown} onclick
 */
export function addButton(label, onclick) {
  return button("", onclick, icon("plus"), label);
}

/**
 * @param {string} title
 * @param {Child[]} details
 * @param {Record<string, (() => unknown) | false | undefined>} actions By their verbs.
 */
export function item(title, details, actions) {
  const buttons = Object.entries(actions).map(
    ([verb, onclick]) => onclick && Object.assign(button("quiet", onclick, verb), { ariaLabel: `${verb} ${title}` }),
  );
  return element("li", "", element("div", "", element("span", "", title), ...details), ...buttons);
}
