// A result's rows in a box that scrolls. Only those in view are fetched and drawn, and the server alone sorts.

import { call, download, wasStopped } from "../api.js";
import { busy } from "../ui/dialog.js";
import { button, element, fill, whenNear } from "../ui/dom.js";
import { icon, iconButton } from "../ui/icons.js";
import { failure, notice } from "../ui/notices.js";
import { count, dotted, thousands, worded } from "../ui/words.js";
import { row } from "./cells.js";

/** @import {Block, Figure, Place} from "../types.js" */

/** As the server sends them. */
const BLOCK_ROWS = 100;
/** As the style sheet has it. */
const ROW_PIXELS = 32;
const ROWS_IN_VIEW = 12;
/** Rows are drawn from a multiple of this, so that a little scrolling draws nothing. */
const STEP = 25;
/** Browsers make no element taller than about 17 million pixels. */
const MAX_ROWS = 500_000;
const FORMATS = { csv: "CSV", xlsx: "Excel", json: "JSON", parquet: "Parquet" };

/**
 * @param {Figure} figure
 * @param {Place} place
 * @param {string} title What its downloads are named after.
 */
export function table({ result, total, recorded, sort }, place, title) {
  const reachable = Math.min(result === null ? (recorded?.rows.length ?? 0) : total, MAX_ROWS);
  /** @type {Map<number, Promise<Block>>} In the present order. */
  let blocks = new Map(recorded ? [[0, Promise.resolve(recorded)]] : []);
  let fetching = new AbortController();
  let drawn = "";

  const [headings, body, detail, problem] = [element("tr"), element("tbody"), element("div"), element("div")];
  const grid = element("table", { ariaRowCount: String(reachable + 1) }, element("thead", "", headings), body);
  const box = element("div", { className: "grid", tabIndex: 0, role: "group", ariaLabel: `Rows of ${title}` }, grid);
  const digits = Object.assign(button("quiet", toggleDigits, "All digits"), { ariaPressed: "false", hidden: true });
  const rest = result === null ? "the record has only these" : "sort or download to see the rest";
  const size = dotted(count(total, "row"), reachable < total && `the first ${thousands(reachable)} are here; ${rest}`);
  const downloads =
    result !== null && element("span", "downloads", icon("download"), ...Object.entries(FORMATS).map(downloadButton));

  box.style.minHeight = `${(Math.min(reachable, ROWS_IN_VIEW) + 1) * ROW_PIXELS}px`;
  box.onscroll = draw;
  if (result !== null || recorded) whenNear(box, draw);
  return element(
    "div",
    "rows",
    box,
    detail,
    element("footer", "", element("span", "", size), digits, downloads),
    problem,
  );

  async function draw() {
    const top = Math.floor(box.scrollTop / ROW_PIXELS / STEP) * STEP;
    const [start, end] =
      reachable <= BLOCK_ROWS ? [0, reachable] : [Math.max(top - STEP, 0), Math.min(top + 2 * STEP, reachable)];
    const wanted = JSON.stringify([start, sort, digits.ariaPressed]);
    if (wanted === drawn) return;
    drawn = wanted;
    try {
      const first = Math.floor(start / BLOCK_ROWS);
      const [one, other] = await Promise.all([block(first), end > (first + 1) * BLOCK_ROWS && block(first + 1)]);
      if (wanted !== drawn) return;
      const rows = [...one.rows, ...(other ? other.rows : [])].slice(
        start - first * BLOCK_ROWS,
        end - first * BLOCK_ROWS,
      );
      const how = { isExact: digits.ariaPressed === "true", onUnfold: unfold };
      const lines = rows.map((cells, at) =>
        Object.assign(row(cells, one.columns, how), { ariaRowIndex: String(start + at + 2) }),
      );
      drawHeadings(one.columns);
      fill(body, gap(start), ...lines, gap(reachable - end));
      fill(problem);
      digits.hidden &&= !rows.some((cells) => cells.some(Array.isArray));
    } catch (error) {
      if (wasStopped(error)) return;
      [drawn, blocks] = ["", new Map()];
      fill(problem, failure(error), button("link", draw, "Try again"));
    }
  }

  /** @param {number} number */
  function block(number) {
    const known = blocks.get(number) ?? call("result/rows", { result, sort, number }, { signal: fetching.signal });
    blocks.set(number, known);
    return known;
  }

  /** @param {Block["columns"]} columns */
  function drawHeadings(columns) {
    const heading = (/** @type {Block["columns"][number]} */ { name, type, number }, /** @type {number} */ column) => {
      const sorter = Object.assign(
        button("", () => sortBy(column), name),
        { title: `${type}. Click to sort.`, disabled: result === null },
      );
      return element("th", { className: number ? "number" : "", scope: "col" }, sorter);
    };
    if (headings.cells.length === 0) fill(headings, ...columns.map(heading));
    // A column never shrinks while its rows scroll by.
    const widths =
      reachable > BLOCK_ROWS && body.rows.length > 0 ? [...headings.cells].map((cell) => cell.offsetWidth) : [];
    [...headings.cells].forEach((cell, column) => {
      cell.ariaSort = sort?.column === column ? (sort.descending ? "descending" : "ascending") : null;
      cell.style.minWidth = `${widths[column] ?? 0}px`;
    });
  }

  /** @param {number} column */
  function sortBy(column) {
    sort =
      sort?.column !== column ? { column, descending: false } : sort.descending ? null : { column, descending: true };
    fetching.abort();
    [fetching, blocks, box.scrollTop] = [new AbortController(), new Map(), 0];
    call("result/sort", { place, sort }).catch((error) => fill(detail, failure(error)));
    draw();
  }

  function toggleDigits() {
    digits.ariaPressed = String(digits.ariaPressed !== "true");
    draw();
  }

  /** @param {string} text */
  function unfold(text) {
    const close = iconButton("close", "Close the cell", () => fill(detail));
    fill(detail, element("div", "unfolded", element("p", { tabIndex: 0 }, text), close));
  }

  /** @param {[string, string]} format */
  function downloadButton([extension, name]) {
    const save = async () => {
      const notes = await download("result/download", { result, sort, title, extension });
      fill(problem, ...notes.map((note) => notice("warning", ...worded(note))));
    };
    const made = button("quiet", () => busy(made, problem, save), name);
    return Object.assign(made, { ariaLabel: `Download as ${name}` });
  }
}

/** @param {number} rows How many it stands in for. */
function gap(rows) {
  const line = element("tr", { className: "gap", ariaHidden: "true" });
  line.style.height = `${rows * ROW_PIXELS}px`;
  return rows > 0 && line;
}
