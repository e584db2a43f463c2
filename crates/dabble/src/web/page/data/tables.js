// The tables and their columns' profiles, in the side panel.

import { call } from "../api.js";
import { state } from "../state.js";
import { addQuery } from "../talk/conversation.js";
import { button, element, fill } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { empty, failure, waiting } from "../ui/notices.js";
import { count, dotted, percent, thousands } from "../ui/words.js";

/**
 * Every number in these is text.
 * @typedef {{sampled: boolean, nulls: string, distinct: string, unique: boolean, min: string | null, max: string | null,
 *   frequent: {value: string, count: string}[]}} Profile
 * @import {Column, Table} from "../types.js"
 */

const TABLES_SHOWN = 200;
/** Each table that a search opens is profiled. */
const TABLES_OPENED = 10;
const SEARCH_FROM_COLUMNS = 20;
const VALUES_SHOWN = 3;

const scratch = element("div");
let ofThisDataset = new AbortController();
let makeRoom = () => {};

/**
 * @param {HTMLElement} holder
 * @param {() => void} onShowRows
 */
export function listTables(holder, onShowRows) {
  const { dataset } = state.conversation;
  const tables = [...dataset.tables, ...dataset.remote_tables];
  const list = element("div");
  const label = "Find a table or column";
  const search = element("input", { type: "search", placeholder: label, ariaLabel: label });
  const draw = () => {
    const wanted = search.value.trim().toLowerCase();
    const matches = (/** @type {{name: string}} */ { name }) => name.toLowerCase().includes(wanted);
    const found = tables.filter((table) => matches(table) || table.columns.some(matches));
    // A table that is found by its columns opens, and shows only those.
    const entry = (/** @type {Table} */ table, /** @type {number} */ at) =>
      matches(table) ? tableEntry(table, found.length === 1) : tableEntry(table, at < TABLES_OPENED, matches);
    fill(
      list,
      ...found.slice(0, TABLES_SHOWN).map(entry),
      found.length > TABLES_SHOWN &&
        element("p", "tip", `${thousands(found.length - TABLES_SHOWN)} more. Search to find them.`),
      found.length === 0 && empty(tables.length === 0 ? "There are no tables" : "No table or column has that name"),
    );
  };
  ofThisDataset.abort();
  [ofThisDataset, makeRoom] = [new AbortController(), onShowRows];
  search.oninput = draw;
  draw();
  fill(holder, tables.flatMap((table) => table.columns).length >= SEARCH_FROM_COLUMNS && search, list, fill(scratch));
  listScratch();
}

export async function listScratch() {
  /** @type {Table[]} */
  const tables = await call("data/inspect", "scratch", { signal: ofThisDataset.signal }).catch(() => []);
  fill(
    scratch,
    tables.length > 0 && element("h3", "", "Scratch tables"),
    ...tables.map((table) => tableEntry(table, false)),
  );
}

/**
 * @param {Table} table
 * @param {boolean} open
 * @param {(column: Column) => boolean} [isShown]
 */
function tableEntry(table, open, isShown = () => true) {
  const name = element("span", "name", table.name);
  const columns = (/** @type {Profile[]} */ profiles) =>
    element(
      "ul",
      "",
      ...table.columns.map((column, at) => isShown(column) && columnEntry(table, column, profiles[at])),
    );
  if (state.conversation.dataset.remote_tables.includes(table)) {
    const summary = element("summary", "", name, element("span", "size", "remote"));
    return element("details", { className: "table", open }, summary, element("div", "", columns([])));
  }
  const size = element("span", { className: "size", title: count(table.rows, "row") }, thousands(table.rows));
  const body = element("div");
  const entry = element("details", { className: "table", open }, element("summary", "", name, size), body);
  const showRows = () => {
    makeRoom();
    addQuery({ table: table.name });
  };
  entry.ontoggle = async () => {
    if (!entry.open) return;
    const profiled = element("div", "", columns([]), waiting("Profiling"));
    fill(
      body,
      table.description && element("p", "tip", table.description),
      button("quiet", showRows, icon("table"), "Show rows"),
      profiled,
    );
    try {
      fill(profiled, columns(await call("data/inspect", { profile: table.name }, { signal: ofThisDataset.signal })));
    } catch (error) {
      fill(profiled, columns([]), failure(error));
    }
  };
  return entry;
}

/**
 * @param {Table} table
 * @param {Column} column
 * @param {Profile} [profile]
 */
function columnEntry(table, { name, type, description }, profile) {
  const isKey = table.primary_key?.includes(name);
  const heading = element(
    "div",
    "heading",
    element("span", "name", name),
    isKey && element("span", "tag", "key"),
    element("span", { className: "type", title: type }, type.toLowerCase()),
  );
  return element(
    "li",
    "",
    heading,
    description && element("p", "", description),
    ...(profile ? profiled(profile, table.rows) : []),
  );
}

/**
 * @param {Profile} profile
 * @param {number} rows
 */
function profiled({ sampled, nulls, distinct, unique, min, max, frequent }, rows) {
  const facts = dotted(
    min !== null && max !== null && `${min} to ${max}`,
    unique ? "unique" : `${sampled ? "about " : ""}${thousands(Number(distinct))} distinct`,
    nulls !== "0" && `${percent(Number(nulls) / rows)} null`,
  );
  const values = (unique || min !== null ? [] : frequent.slice(0, VALUES_SHOWN)).map(({ value, count }) => {
    const share = Math.min(Number(count) / rows, 1);
    const bar = element("div", "share", element("span", { title: value }, value), element("span", "", percent(share)));
    bar.style.setProperty("--share", `${share * 100}%`);
    return bar;
  });
  return [element("p", "", facts), ...values];
}
