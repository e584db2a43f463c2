// Builds the page. Text only ever becomes a text node; the server's policy forbids parsing HTML from strings.

/** @typedef {Node | string | null | undefined | false} Child */

const SVG = "http://www.w3.org/2000/svg";

/** Strokes on a grid of 20 by 20. */
const ICONS = {
  alert: "M10 3 2.5 16.5h15zM10 8.5v3.5M10 14.3v.1",
  back: "m12 5-5 5 5 5",
  board: "M4 16.5v-5M10 16.5v-13M16 16.5v-9",
  check: "m4.5 10.5 3.5 3.5 7.5-8",
  close: "m5 5 10 10M15 5 5 15",
  copy: "M7.5 7.5h9v9h-9zM12.5 4.5v-1h-9v9h1",
  data: "M3.5 5.5c0-3.3 13-3.3 13 0s-13 3.3-13 0v9c0 3.3 13 3.3 13 0v-9M3.5 10c0 3.3 13 3.3 13 0",
  download: "M10 3v9.5m-4-4 4 4 4-4M4 16.5h12",
  forward: "m8 5 5 5-5 5",
  info: "M10 2.5a7.5 7.5 0 1 0 .01 0M10 9.5v4M10 6.6v.1",
  panel: "M3 4h14v12H3zM8 4v12",
  play: "M6.5 4.5v11l9-5.5z",
  plus: "M10 4.5v11M4.5 10h11",
  send: "M10 16V4M5 9l5-5 5 5",
  stop: "M5.5 5.5h9v9h-9z",
  table: "M3 4h14v12H3zM3 8h14M8 8v8",
  theme: "M16.5 11.5a7 7 0 1 1-8-8 5.7 5.7 0 0 0 8 8",
  upload: "M10 13V3.5m-4 4 4-4 4 4M4 16.5h12",
};

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {string | (Partial<HTMLElementTagNameMap[K]> & object)} properties A class name, or properties to set.
 * @param {...Child} children
 */
export function element(tag, properties = "", ...children) {
  const made = document.createElement(tag);
  if (properties) Object.assign(made, typeof properties === "string" ? { className: properties } : properties);
  return fill(made, ...children);
}

/**
 * @template {Element} E
 * @param {E} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.filter((child) => child instanceof Node || typeof child === "string"));
  return parent;
}

/**
 * @param {string} className
 * @param {() => unknown} onclick
 * @param {...Child} children
 */
export function button(className, onclick, ...children) {
  return element("button", { className, type: "button", onclick }, ...children);
}

/**
 * @param {keyof typeof ICONS} name
 * @param {string} label
 * @param {() => unknown} onclick
 */
export function iconButton(name, label, onclick) {
  return Object.assign(button("icon", onclick, icon(name)), { ariaLabel: label, title: label });
}

/** @param {keyof typeof ICONS} name */
export function icon(name) {
  const [svg, path] = [document.createElementNS(SVG, "svg"), document.createElementNS(SVG, "path")];
  svg.setAttribute("viewBox", "0 0 20 20");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", ICONS[name]);
  return fill(svg, path);
}

export function drawIcons() {
  for (const holder of document.querySelectorAll("[data-icon]")) {
    holder.prepend(icon(/** @type {keyof typeof ICONS} */ (holder.getAttribute("data-icon"))));
  }
}

/**
 * @template {HTMLElement} [E=HTMLElement]
 * @param {string} id
 * @param {new () => E} [kind]
 * @returns {E}
 */
export function byId(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof (kind ?? HTMLElement))) throw new Error(`the page has no #${id}`);
  return /** @type {E} */ (found);
}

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
  const where = place.length > 0 && element("pre", "", place.join("\n").replace(/^\n+/, ""));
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
 * Makes a tab list work, by mouse and by arrow keys. Returns a function that shows the panel with a given ID.
 * @param {HTMLElement} list
 * @param {(id: string) => void} onShow
 */
export function tabs(list, onShow) {
  const all = [...list.querySelectorAll("button")];
  const panelOf = (/** @type {Element} */ tab) => tab.getAttribute("aria-controls") ?? "";
  const show = (/** @type {string} */ id) => {
    for (const tab of all) {
      const isShown = panelOf(tab) === id;
      Object.assign(tab, { ariaSelected: String(isShown), tabIndex: isShown ? 0 : -1 });
      byId(panelOf(tab)).hidden = !isShown;
    }
    onShow(id);
  };
  all.forEach((tab, index) => {
    tab.onclick = () => show(panelOf(tab));
    tab.onkeydown = ({ key }) => {
      const next = key === "ArrowLeft" ? all.at(index - 1) : key === "ArrowRight" && all[(index + 1) % all.length];
      if (!next) return;
      next.focus();
      next.click();
    };
  });
  return show;
}

/**
 * Says it to a screen reader.
 * @param {string} text
 */
export function announce(text) {
  byId("spoken").textContent = text;
}

/**
 * The server's messages start in lower case, for a terminal. Their first word may be a name, whose case must stay.
 * @param {string} text
 */
export function worded(text) {
  return /^(an?|the|this|that|there|it|its|no|only|cannot|two) /.test(text) ? advice(text) : withCode(text);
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
