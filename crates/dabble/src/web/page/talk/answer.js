// How a run ended: the answer first, and then what it rests on.

import { advice, element, failure, icon, notice, worded } from "./dom.js";
import { result } from "./result.js";

/** @import {Finished, Markup} from "./state.js" */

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
 * @param {Finished} finished
 * @param {HTMLElement} again A button that asks the question again.
 * @returns {HTMLElement[]}
 */
export function answer(finished, again) {
  const { outcome, text, hint, reading, grounds, warnings, sql, table, saved, charts } = finished;
  if (outcome === "stopped") return [element("div", "stopped", icon("stop"), "Stopped", again)];
  if (outcome === "declined") {
    const way = hint !== null && element("p", "", ...advice(hint));
    return [notice("info", prose(finished), way)];
  }
  if (outcome !== "answered") return [failure({ message: text, hint }), element("div", "", again)];
  return [
    prose(finished),
    reading !== null && element("p", "reading", element("strong", "", "Reading: "), reading),
    ...grounds.map((line) => element("p", "reading", line)),
    ...warnings.map((warning) => notice("warning", ...worded(warning))),
    ...charts.map(chart),
    sql !== null && table !== null && result({ sql, table, saved }),
  ].filter((part) => part !== false);
}

/** @param {Finished} finished */
function prose({ text, markdown }) {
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

/**
 * As an image, an SVG can run no script and load nothing.
 * @param {Finished["charts"][number]} chart
 */
function chart({ svg, title }) {
  const src = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(svg)}`;
  const properties = { href: src, download: "chart.svg", title: "Download the chart", ariaLabel: "Download the chart" };
  const image = element("img", { src, alt: `Chart: ${title}` });
  image.onclick = () => void image.classList.toggle("enlarged");
  return element("figure", "chart", element("div", "", image), element("a", properties, icon("download")));
}
