// The icons, and the buttons that have nothing else.

import { button, fill } from "./dom.js";

/** @typedef {keyof typeof ICONS} Icon */

const SVG = "http://www.w3.org/2000/svg";

/** Strokes on a grid of 20 by 20. */
const ICONS = {
  alert: "M10 3 2.5 16.5h15zM10 8.5v3.5M10 14.3v.1",
  board: "M4 16.5v-5M10 16.5v-13M16 16.5v-9",
  book: "M10 5.5C8 4 5 4 3 4.5v11c2-.5 5-.5 7 1 2-1.5 5-1.5 7-1v-11c-2-.5-5-.5-7 1v11",
  check: "m4.5 10.5 3.5 3.5 7.5-8",
  close: "m5 5 10 10M15 5 5 15",
  code: "m7 6-4 4 4 4m6-8 4 4-4 4",
  copy: "M7.5 7.5h9v9h-9zM12.5 4.5v-1h-9v9h1",
  data: "M3.5 5.5c0-3.3 13-3.3 13 0s-13 3.3-13 0v9c0 3.3 13 3.3 13 0v-9M3.5 10c0 3.3 13 3.3 13 0",
  download: "M10 3v9.5m-4-4 4 4 4-4M4 16.5h12",
  edit: "m12.5 4.5 3 3L7 16H4v-3z",
  folder: "M3 5h5l1.5 2H17v8.5H3z",
  forward: "m8 5 5 5-5 5",
  info: "M10 2.5a7.5 7.5 0 1 0 .01 0M10 9.5v4M10 6.6v.1",
  panel: "M3 4h14v12H3zM8 4v12",
  play: "M6.5 4.5v11l9-5.5z",
  plus: "M10 4.5v11M4.5 10h11",
  report: "M5 3h7l3 3v11H5zM8 10h4M8 13h4",
  send: "M10 16V4M5 9l5-5 5 5",
  stop: "M5.5 5.5h9v9h-9z",
  table: "M3 4h14v12H3zM3 8h14M8 8v8",
  theme: "M16.5 11.5a7 7 0 1 1-8-8 5.7 5.7 0 0 0 8 8",
  trash: "M4 6h12M8 6V4h4v2M5.5 6l.7 10.5h7.6L14.5 6",
  upload: "M10 13V3.5m-4 4 4-4 4 4M4 16.5h12",
};

/**
 * @param {Icon} name
 * @param {string} label
 * @param {() => unknown} onclick
 */
export function iconButton(name, label, onclick) {
  return Object.assign(button("icon", onclick, icon(name)), { ariaLabel: label, title: label });
}

/** @param {Icon} name */
export function icon(name) {
  const [svg, path] = [document.createElementNS(SVG, "svg"), document.createElementNS(SVG, "path")];
  svg.setAttribute("viewBox", "0 0 20 20");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", ICONS[name]);
  return fill(svg, path);
}

export function drawIcons() {
  for (const holder of document.querySelectorAll("[data-icon]")) {
    holder.prepend(icon(/** @type {Icon} */ (holder.getAttribute("data-icon"))));
  }
}
