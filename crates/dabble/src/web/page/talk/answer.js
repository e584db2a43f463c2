// An answer's words. A model's Markdown arrives as a tree of plain elements, with no attributes.

import { element } from "../ui/dom.js";

/** @import {Markup} from "../types.js" */

const TAGS = /** @type {const} */ ([
  "p",
  "h4",
  "div",
  "span",
  "em",
  "strong",
  "code",
  "pre",
  "blockquote",
  "br",
  "hr",
  "ul",
  "li",
  "table",
  "thead",
  "tr",
  "th",
  "td",
]);

/**
 * @param {string} text
 * @param {Markup[] | null} markdown
 */
export function prose(text, markdown) {
  return element("div", "answer", ...(markdown?.map(node) ?? [element("p", "plain", text)]));
}

/**
 * @param {Markup} markup
 * @returns {HTMLElement | string}
 */
function node(markup) {
  if (typeof markup === "string") return markup;
  const [tag, ...children] = markup;
  return element(TAGS.find((known) => known === tag) ?? "span", "", .../** @type {Markup[]} */ (children).map(node));
}
