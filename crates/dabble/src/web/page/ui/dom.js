// Builds the page. Text only ever becomes a text node; the server's policy forbids parsing HTML from strings.

/** @typedef {Node | string | null | undefined | false} Child */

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
 * Calls `onNear` once, when the node is about to be scrolled into view.
 * @param {Element} node
 * @param {() => unknown} onNear
 */
export function whenNear(node, onNear) {
  const watch = (/** @type {IntersectionObserverEntry[]} */ entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    observer.disconnect();
    onNear();
  };
  const observer = new IntersectionObserver(watch, { root: byId("scroller"), rootMargin: "100% 0px" });
  observer.observe(node);
}
