// A tab list that works by mouse and by arrow keys.

import { element } from "./dom.js";

let made = 0;

/**
 * @template {string} K
 * @param {Record<K, string>} labels
 * @param {(key: K, panel: HTMLElement) => unknown} onShow
 */
export function tabs(labels, onShow) {
  const prefix = `tabs-${made++}`;
  const all = /** @type {K[]} */ (Object.keys(labels)).map((key) => {
    const tab = element("button", { id: `${prefix}-${key}`, type: "button", role: "tab" }, labels[key]);
    const panel = element("div", { id: `${tab.id}-panel`, className: key, role: "tabpanel", hidden: true });
    tab.setAttribute("aria-controls", panel.id);
    panel.setAttribute("aria-labelledby", tab.id);
    return { key, tab, panel };
  });
  const show = (/** @type {K} */ wanted) => {
    for (const { key, tab, panel } of all) {
      Object.assign(tab, { ariaSelected: String(key === wanted), tabIndex: key === wanted ? 0 : -1 });
      panel.hidden = key !== wanted;
      if (key === wanted) onShow(key, panel);
    }
  };
  all.forEach(({ key, tab }, index) => {
    tab.onclick = () => show(key);
    tab.onkeydown = ({ key }) => {
      const next = key === "ArrowLeft" ? all.at(index - 1) : key === "ArrowRight" && all[(index + 1) % all.length];
      if (!next) return;
      next.tab.focus();
      next.tab.click();
    };
  });
  const list = element("div", { className: "tabs", role: "tablist" }, ...all.map(({ tab }) => tab));
  return { nodes: [list, ...all.map(({ panel }) => panel)], show };
}
