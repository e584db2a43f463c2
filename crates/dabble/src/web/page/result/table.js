// Rows, a page at a time. A whole result is sorted here; a part of one, by the server.

import { call, wasStopped } from "./api.js";
import { button, count, dotted, element, failure, fill, icon, iconButton, notice, thousands, worded } from "./dom.js";

/**
 * @import {Rows} from "./state.js"
 * @typedef {{column: number, descending: boolean} | null} Sort
 */

const PAGE_ROWS = 10;
const LONG_FRACTION = 7;
const FORMATS = { csv: "CSV", xlsx: "Excel", json: "JSON", parquet: "Parquet" };

/** @param {Rows} first */
export function table(first) {
  let [data, rows, page] = [first, first.rows, 0];
  /** @type {Sort} */
  let sort = null;
  /** @type {AbortController | undefined} */
  let working;

  const headers = first.columns.map(({ name, type, number }, column) => {
    const sorter = Object.assign(
      button("", () => sortBy(column), name),
      { title: `${type}. Click to sort.` },
    );
    sorter.disabled = first.id === null && !isWhole();
    return element("th", { className: number ? "number" : "", scope: "col" }, sorter);
  });
  const [body, position, busy, problem] = [
    element("tbody"),
    element("span", "position"),
    element("span"),
    element("div"),
  ];
  const back = iconButton("back", "Previous page", () => turnTo(page - 1));
  const forward = iconButton("forward", "Next page", () => turnTo(page + 1));
  const downloads = Object.entries(FORMATS).map(([extension, name]) =>
    Object.assign(
      button("quiet", () => download(extension), name),
      { ariaLabel: `Download as ${name}` },
    ),
  );
  const grid = element("table", "", element("thead", "", element("tr", "", ...headers)), body);
  const footer = element(
    "footer",
    "",
    first.rows.length > PAGE_ROWS && element("span", "pager", back, forward),
    position,
    busy,
    first.id !== null && element("span", "downloads", icon("download"), ...downloads),
  );
  draw();
  return element("div", "rows", element("div", "grid", grid), footer, problem);

  function draw() {
    const [start, end] = [page * PAGE_ROWS, Math.min((page + 1) * PAGE_ROWS, rows.length)];
    const shown = rows.slice(start, end);
    const widest = data.columns.map((_, at) => Math.max(0, ...shown.map((row) => fraction(row[at] ?? "").length)));
    const cells = (/** @type {(string | null)[]} */ row) =>
      row.map((text, at) => (data.columns[at]?.number ? numberCell(text, widest[at] ?? 0) : textCell(text)));
    fill(body, ...shown.map((row) => element("tr", "", ...cells(row))));
    headers.forEach((header, column) => {
      header.ariaSort = sort?.column === column ? (sort.descending ? "descending" : "ascending") : null;
    });
    const isLast = end === rows.length && !data.more;
    [back.ariaDisabled, forward.ariaDisabled] = [String(page === 0), String(isLast)];
    const range = end - start < data.total && `${thousands(start + 1)}–${thousands(end)} of `;
    const rest = data.id === null ? "the record has no more" : "a download has the rest";
    position.textContent = dotted(
      `${range || ""}${count(data.total, "row")}`,
      isLast && end < data.total && rest,
      data.has_cut_cells && "long cells are cut",
    );
  }

  function isWhole() {
    return first.rows.length === first.total;
  }

  /** @param {number} next */
  async function turnTo(next) {
    if (next * PAGE_ROWS >= rows.length && data.more) await fetchRows(sort, rows.length * 10);
    if (next >= 0 && next * PAGE_ROWS < rows.length) page = next;
    draw();
  }

  /** @param {number} column */
  async function sortBy(column) {
    const next =
      sort?.column !== column ? { column, descending: false } : sort.descending ? null : { column, descending: true };
    // Their text does not show the order that DuckDB gives these.
    const isOrderedOtherwise = /^(INTERVAL|ENUM|STRUCT|MAP|UNION|BLOB)|\]$/.test(first.columns[column]?.type ?? "");
    if (isWhole() && !(isOrderedOtherwise && first.id !== null)) [sort, rows] = [next, sorted(first, next)];
    else await fetchRows(next, 0);
    page = 0;
    draw();
  }

  /**
   * @param {Sort} order
   * @param {number} wanted
   */
  function fetchRows(order, wanted) {
    return work(async (signal) => {
      data = /** @type {Rows} */ (await call("rows", { result: first.id, sort: order, rows: wanted }, signal));
      [sort, rows] = [order, data.rows];
    });
  }

  /** @param {string} extension */
  function download(extension) {
    return work(async (signal) => {
      const reply = await call("export", { result: first.id, sort, extension }, signal);
      const { link, notes } = /** @type {{link: string, notes: string[]}} */ (reply);
      element("a", { href: link, download: "" }).click();
      fill(problem, ...notes.map((note) => notice("warning", ...worded(note))));
    });
  }

  /** @param {(signal: AbortSignal) => Promise<void>} task */
  async function work(task) {
    working?.abort();
    const own = (working = new AbortController());
    fill(problem);
    fill(
      busy,
      button("quiet", () => own.abort(), element("span", "spinner"), "Stop"),
    );
    await task(own.signal).catch((error) => fill(problem, !wasStopped(error) && failure(error)));
    if (working === own) fill(busy);
  }
}

/**
 * Lines numbers up on their decimal points, and lets the digits of a long fraction fade.
 * @param {string | null} text
 * @param {number} width Of the column's longest fraction.
 */
function numberCell(text, width) {
  if (text === null) return Object.assign(textCell(text), { className: "number" });
  const own = fraction(text);
  const tail = /^-?[1-9]/.test(text) && own.length > LONG_FRACTION ? own.slice(3) : "";
  const digits = element("div", "", text.slice(0, text.length - tail.length), element("span", "tail", tail));
  digits.dataset.padding = ".".padEnd(width, "0").slice(own.length, width);
  return element("td", "number", digits);
}

/** @param {string} number */
function fraction(number) {
  return /\.\d+$/.exec(number)?.[0] ?? "";
}

/** @param {string | null} text */
function textCell(text) {
  const made = element("td", "", element("div", text === null ? "null" : "", text ?? "null"));
  if (text && (text.length > 40 || text.includes("\n"))) {
    const toggle = () => getSelection()?.isCollapsed && made.classList.toggle("unfolded");
    made.classList.add("long");
    made.tabIndex = 0;
    made.onclick = toggle;
    made.onkeydown = ({ key }) => void (key === "Enter" && toggle());
  }
  return made;
}

/**
 * As DuckDB sorts, with NULL last.
 * @param {Rows} data
 * @param {Sort} sort
 */
function sorted({ rows, columns }, sort) {
  if (!sort) return rows;
  const compare = columns[sort.column]?.number ? compareNumbers : order;
  return rows.toSorted((left, right) => {
    const [a, b] = [left[sort.column] ?? null, right[sort.column] ?? null];
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return sort.descending ? compare(b, a) : compare(a, b);
  });
}

/**
 * A double keeps the order of any two numbers that it tells apart. Their digits decide the rest.
 * @param {string} a
 * @param {string} b
 */
function compareNumbers(a, b) {
  const rough = (/** @type {string} */ text) => Number(text.replace(/inf$/i, "Infinity"));
  if (a === "NaN" || b === "NaN") return Number(a === "NaN") - Number(b === "NaN");
  if (rough(a) !== rough(b) || ![a, b].every((text) => /^-?[\d.]+$/.test(text))) return order(rough(a), rough(b));
  const scaled = (/** @type {string} */ text) => {
    const [whole, fraction = ""] = text.split(".");
    return BigInt(whole + fraction.padEnd(a.length + b.length, "0"));
  };
  return order(scaled(a), scaled(b));
}

/**
 * @template {string | number | bigint} T
 * @param {T} a
 * @param {T} b
 */
function order(a, b) {
  return Number(a > b) - Number(a < b);
}
