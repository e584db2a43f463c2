// Numbers, sizes, times and the server's messages, as people read them.

import { element } from "./dom.js";

/**
 * The server's messages start in lower case, for a terminal. Their first word may be a name, whose case must stay.
 * @param {string} text
 */
export function worded(text) {
  return /^(an?|the|this|that|there|it|its|no|only|cannot|two|these|none|column) /.test(text)
    ? advice(text)
    : withCode(text);
}

/** @param {string} hint */
export function advice(hint) {
  return withCode(hint.replace(/^(?!dabble )[a-z](?=[a-z]*[ ,])/, (first) => first.toUpperCase()));
}

/** @param {string} text With commands and names in backticks. */
export function withCode(text) {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 === 1 ? element("code", "", part) : part));
}

/** @param {number} number */
export function thousands(number) {
  return number.toLocaleString("en");
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  return `${thousands(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(Math.floor(Math.log2(Math.max(size, 1)) / 10), 4);
  const scaled = size / 1024 ** power;
  return `${Number(scaled.toFixed(scaled < 10 ? 1 : 0))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {number} millis */
export function duration(millis) {
  return millis < 1000 ? `${millis} ms` : `${(millis / 1000).toFixed(millis < 10_000 ? 1 : 0)} s`;
}

/**
 * Never rounds to none or to all.
 * @param {number} share
 */
export function percent(share) {
  if (share > 0 && share < 0.01) return "<1%";
  return share < 1 && share > 0.99 ? ">99%" : `${Math.round(share * 100)}%`;
}

/** @param {string} time ISO 8601 */
export function moment(time) {
  const [then, now] = [new Date(time), new Date()];
  if (then.toDateString() === now.toDateString()) return then.toLocaleTimeString(undefined, { timeStyle: "short" });
  return then.toLocaleDateString(undefined, { dateStyle: "medium" });
}

/** @param {...(string | false | null | undefined)} parts */
export function dotted(...parts) {
  return parts.filter(Boolean).join(" · ");
}

/** @param {string} path */
export function fileName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}
