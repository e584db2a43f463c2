// The fields of forms.

import { element } from "./dom.js";

/** @import {Child} from "./dom.js" */

let groups = 0;

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {string} [help]
 */
export function field(label, control, help) {
  const labelled = element("label", "", element("span", "", label), control);
  // A label that wraps a list would otherwise be read with the list's text.
  control.ariaLabel = label;
  return element("div", "field", labelled, help && element("p", "tip", help));
}

/**
 * @param {string | undefined} value
 * @param {Partial<HTMLInputElement>} [properties]
 */
export function input(value, properties) {
  return element("input", { value: value ?? "", autocomplete: "off", ...properties });
}

/**
 * @param {string | undefined} value
 * @param {Partial<HTMLTextAreaElement>} [properties]
 */
export function textArea(value, properties) {
  return element("textarea", { value: value ?? "", rows: 3, ...properties });
}

/**
 * @param {[value: string, label: string][]} options
 * @param {string} [chosen]
 */
export function select(options, chosen) {
  const option = (/** @type {[string, string]} */ [value, label]) =>
    element("option", { value, selected: value === chosen }, label);
  return element("select", "", ...options.map(option));
}

/**
 * @param {boolean} checked
 * @param {...Child} label
 */
export function checkbox(checked, ...label) {
  const box = element("input", { type: "checkbox", checked });
  return { box, node: element("label", "check", box, element("span", "", ...label)) };
}

/**
 * Radio buttons that look like one control.
 * @param {string} label
 * @param {[value: string, label: string][]} options
 * @param {string | null | undefined} chosen
 * @param {(value: string) => unknown} onChange
 */
export function segments(label, options, chosen, onChange) {
  const name = `group-${groups++}`;
  const segment = (/** @type {[string, string]} */ [value, text]) => {
    const radio = element("input", { type: "radio", name, checked: value === chosen, onchange: () => onChange(value) });
    return element("label", "", radio, text);
  };
  return element("div", { className: "segments", role: "radiogroup", ariaLabel: label }, ...options.map(segment));
}

/**
 * What was typed, or null for nothing.
 * @param {{value: string}} control
 */
export function typed({ value }) {
  return value.trim() || null;
}

/**
 * The same, for words with commas between.
 * @param {{value: string}} control
 */
export function typedList({ value }) {
  const words = value
    .split(",")
    .map((word) => word.trim())
    .filter(Boolean);
  return words.length > 0 ? words : null;
}
