// The form for what a report holds. What is typed in it outlasts closing it, and a reload.

import { isStale, state, unsent } from "./state.js";
import { element } from "./ui/dom.js";
import { checkbox, field, input, textArea } from "./ui/fields.js";
import { iconButton } from "./ui/icons.js";

/**
 * @typedef {{turn: string, heading: string, text: string}} Candidate
 * @typedef {{turn: string, isTicked: boolean, heading: string, text: string | null}} Section Null is the answer's text.
 * @typedef {{title: string, introduction: string, shows_sql: boolean, sections: Section[]}} Outline
 */

const EDITED = "Your own words. The answer's are left out, since you have edited its SQL.";
const STALE = "From before the data was last changed. Ask it again for today's figures.";

/** @param {Candidate[]} candidates */
export function outlineForm(candidates) {
  const kept = unsent("report");
  /** @type {Partial<Outline>} */
  const before = JSON.parse(kept.read() ?? "{}");
  const { title: given, dataset } = state.conversation;
  const title = input(before.title ?? given ?? `Report on ${dataset.name}`);
  const introduction = textArea(before.introduction, { rows: 2 });
  const sql = checkbox(before.shows_sql ?? true, "Fold the SQL in under each table");
  const place = (/** @type {Candidate} */ { turn }) => before.sections?.findIndex((known) => known.turn === turn) ?? -1;
  // A question that was asked again has a better answer.
  const isLatest = (/** @type {Candidate} */ one) =>
    turnWith(one.turn)?.is_own_query || candidates.findLast(({ heading }) => heading === one.heading) === one;
  // Figures from before and after a change of the data would contradict each other.
  const areAllStale = candidates.every(({ turn }) => isStale(turnWith(turn)));
  const isWanted = (/** @type {Candidate} */ one) => isLatest(one) && (areAllStale || !isStale(turnWith(one.turn)));
  const ordered = [
    ...candidates.filter((one) => place(one) >= 0).sort((a, b) => place(a) - place(b)),
    ...candidates.filter((one) => place(one) < 0),
  ];
  const sections = ordered.map((one, index) =>
    section(one, index + 1, before.sections?.[place(one)] ?? { isTicked: isWanted(one) }, remember),
  );
  const list = element("div", "stack", ...sections.map(({ node }) => node));
  const heading = element("h3", "", "Sections, with their tables and charts as they are shown");
  const node = element(
    "div",
    { className: "stack", oninput: remember },
    field("Title", title),
    field("Introduction", introduction),
    heading,
    list,
    sql.node,
    element("p", "tip", "A table shows its first 100 rows. Excel has every row of every table, and no text or charts."),
  );
  return { node, read };

  /** @returns {Outline} */
  function filled() {
    const inOrder = [...list.children].flatMap((child) => sections.find(({ node }) => node === child)?.read() ?? []);
    return { title: title.value, introduction: introduction.value, shows_sql: sql.box.checked, sections: inOrder };
  }

  function remember() {
    kept.write(JSON.stringify(filled()));
  }

  /** As the server takes it. */
  function read() {
    const outline = filled();
    const results = (/** @type {Section} */ { turn }) => turnWith(turn)?.figures.map(({ result }) => result);
    const chosen = outline.sections
      .filter(({ isTicked }) => isTicked)
      .map((one) => ({ ...one, results: results(one) }));
    if (chosen.length === 0) throw new Error("there is no section; tick at least one");
    return { ...outline, title: outline.title.trim() || "Report", sections: chosen };
  }
}

/**
 * @param {Candidate} candidate
 * @param {number} number
 * @param {Partial<Section>} before
 * @param {() => void} onMove
 */
function section({ turn, heading, text }, number, before, onMove) {
  const tick = checkbox(before.isTicked ?? true, element("span", "unseen", `Include ${heading}`));
  const title = input(before.heading ?? heading, { ariaLabel: `Heading of section ${number}` });
  const words = textArea(before.text ?? text, {
    rows: 2,
    ariaLabel: `Text of section ${number}`,
    placeholder: turnWith(turn)?.figures.some(({ is_edited }) => is_edited) ? EDITED : "Your own words",
  });
  const up = iconButton("send", `Move up ${heading}`, () => {
    if (node.previousElementSibling) node.after(node.previousElementSibling);
    onMove();
  });
  const fields = element("div", "stack", title, words, isStale(turnWith(turn)) && element("p", "stale", STALE));
  const node = element("div", "section", tick.node, fields, up);
  tick.box.onchange = () => (title.disabled = words.disabled = !tick.box.checked);
  title.disabled = words.disabled = !tick.box.checked;
  /** @returns {Section} */
  const read = () => ({
    turn,
    isTicked: tick.box.checked,
    heading: title.value.trim() || heading,
    text: words.value === text.replaceAll("\r\n", "\n") ? null : words.value,
  });
  return { node, read };
}

/** @param {string} id */
function turnWith(id) {
  return state.conversation.turns.find((turn) => turn.id === id);
}
