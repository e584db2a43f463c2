// A text area for SQL, with colours.

import { element, fill } from "../ui/dom.js";

const KEYWORDS = `select from where group by order having limit offset with as on using join left right full inner outer
  cross and or not in is null like ilike between case when then else end distinct union all except intersect over
  partition qualify filter asc desc nulls first last cast exists true false`;
const TOKEN = new RegExp(`(--.*)|('[^']*')|"[^"]*"|\\b(${KEYWORDS.split(/\s+/).join("|")})\\b`, "gi");

/**
 * @param {string} sql
 * @param {() => unknown} onRun
 */
export function editor(sql, onRun) {
  const area = element("textarea", { value: sql, ariaLabel: "SQL", spellcheck: false, autocapitalize: "off" });
  const mirror = element("pre", { ariaHidden: "true" });
  const colour = () => fill(mirror, ...highlighted(`${area.value}\n`));
  area.addEventListener("input", colour);
  area.onkeydown = (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    onRun();
  };
  colour();
  return { area, node: element("div", "editor", mirror, area) };
}

/** @param {string} sql */
export function highlighted(sql) {
  const parts = [];
  let done = 0;
  for (const { 0: token, 1: comment, 2: text, 3: keyword, index } of sql.matchAll(TOKEN)) {
    const kind = (comment && "comment") ?? (text && "text") ?? (keyword && "keyword") ?? "";
    parts.push(sql.slice(done, index), element("span", kind, token));
    done = index + token.length;
  }
  return [...parts, sql.slice(done)];
}
