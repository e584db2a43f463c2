// The side panel: tables with their columns' profiles, joins, and earlier runs.

import { call, wasStopped } from "./api.js";
import { query } from "./conversation.js";
import {
  button,
  byId,
  count,
  dotted,
  element,
  empty,
  failure,
  fill,
  icon,
  percent,
  tabs,
  thousands,
  waiting,
} from "./dom.js";
import { listRuns } from "./history.js";
import { on, state } from "./state.js";

/**
 * Every number in these is text.
 * @typedef {{sampled: boolean, nulls: string, distinct: string, unique: boolean, min: string | null, max: string | null,
 *   frequent: {value: string, count: string}[]}} Profile
 * @typedef {{left: string, right: string, on: string, match_rate: string | null, cardinality: string,
 *   declared: boolean}} Join
 * @import {Column, Table} from "./state.js"
 */

const TABLES_SHOWN = 200;
const SEARCH_FROM = 6;
const VALUES_SHOWN = 3;

const [app, toggle] = [byId("app"), byId("panel-toggle")];
const narrow = matchMedia("(max-width: 860px)");
const scratch = element("div");
let [shownTab, hasJoins, ofThisDataset] = ["tables", false, new AbortController()];

const showTab = tabs(byId("panel-tabs"), (id) => {
  shownTab = id;
  if (id === "runs") listRuns(makeRoom);
  if (id === "joins" && !hasJoins) listJoins();
});

setOpen(!narrow.matches);
narrow.onchange = () => setOpen(!narrow.matches);
toggle.onclick = () => setOpen(toggle.ariaExpanded !== "true");
byId("shade").onclick = makeRoom;
byId("panel").onkeydown = (event) => {
  if (event.key !== "Escape" || !narrow.matches) return;
  event.preventDefault();
  makeRoom();
  toggle.focus();
};

on("switched", ({ tables, remote_tables }) => {
  ofThisDataset.abort();
  [hasJoins, ofThisDataset] = [false, new AbortController()];
  listTables([...tables, ...remote_tables]);
  listScratch();
  showTab(shownTab);
});
on("ran", () => {
  listScratch();
  showTab(shownTab);
});

/** @param {boolean} isOpen */
function setOpen(isOpen) {
  toggle.ariaExpanded = String(isOpen);
  app.classList.toggle("with-panel", isOpen);
}

/** On a narrow screen the panel covers the conversation. */
function makeRoom() {
  if (narrow.matches) setOpen(false);
}

/** @param {unknown} aspect */
function inspect(aspect) {
  return call("inspect", aspect, ofThisDataset.signal);
}

/** @param {Table[]} tables */
function listTables(tables) {
  const list = element("div");
  const label = "Find a table or column";
  const search = element("input", { type: "search", placeholder: label, ariaLabel: label });
  const draw = () => {
    const matches = (/** @type {{name: string}} */ { name }) => name.toLowerCase().includes(search.value.toLowerCase());
    const found = tables.filter((table) => matches(table) || table.columns.some(matches));
    fill(
      list,
      ...found.slice(0, TABLES_SHOWN).map((table) => tableEntry(table, tables.length === 1)),
      found.length > TABLES_SHOWN &&
        element("p", "tip", `${thousands(found.length - TABLES_SHOWN)} more. Search to find them.`),
      found.length === 0 &&
        empty(tables.length === 0 ? "This dataset has no tables" : "No table or column has that name"),
    );
  };
  search.oninput = draw;
  draw();
  fill(byId("tables"), tables.length >= SEARCH_FROM && search, list, scratch);
}

async function listScratch() {
  const tables = /** @type {Table[]} */ (await inspect("scratch").catch(() => []));
  fill(
    scratch,
    tables.length > 0 && element("h3", "", "Scratch tables"),
    ...tables.map((table) => tableEntry(table, false)),
  );
}

/**
 * @param {Table} table
 * @param {boolean} open
 */
function tableEntry(table, open) {
  const name = element("span", { className: "name", title: table.name }, table.name);
  if (state.dataset.remote_tables.includes(table)) {
    const columns = element("ul", "", ...table.columns.map((column) => columnEntry(table, column)));
    const summary = element("summary", "", name, element("span", "size", "remote"));
    return element("details", { className: "table", open }, summary, element("div", "", columns));
  }
  const size = element("span", { className: "size", title: count(table.rows, "row") }, thousands(table.rows));
  const body = element("div");
  const entry = element("details", { className: "table", open }, element("summary", "", name, size), body);
  entry.ontoggle = async () => {
    if (!entry.open) return;
    const draw = (/** @type {(Profile | undefined)[]} */ profiles, /** @type {HTMLElement | false} */ status) =>
      fill(
        body,
        table.description && element("p", "tip", table.description),
        button("quiet", () => preview(table), icon("table"), "Show rows"),
        element("ul", "", ...table.columns.map((column, index) => columnEntry(table, column, profiles[index]))),
        status,
      );
    draw([], waiting("Profiling"));
    try {
      draw(/** @type {Profile[]} */ (await inspect({ profile: table.name })), false);
    } catch (error) {
      draw([], failure(error));
    }
  };
  return entry;
}

/** @param {Table} table */
function preview({ name }) {
  makeRoom();
  query(`Rows of ${name}`, `SELECT * FROM "${name.replaceAll('"', '""')}" LIMIT 1000`);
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
    element("span", { className: "name", title: name }, name),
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

async function listJoins() {
  const holder = fill(byId("joins"), waiting("Looking for joins"));
  hasJoins = true;
  try {
    const { joins, complete } = /** @type {{joins: Join[], complete?: boolean}} */ (await inspect("joins"));
    const why =
      state.dataset.tables.length > 1 ? "No key is declared, and no values line up." : "There is only one table.";
    fill(
      holder,
      joins.length === 0 ? empty("No joins found", why) : element("ul", "", ...joins.map(joinEntry)),
      complete === false && element("p", "tip", "The search ran out of time, so there may be more."),
    );
  } catch (error) {
    if (wasStopped(error)) return;
    hasJoins = false;
    fill(holder, failure(error));
  }
}

/** @param {Join} join */
function joinEntry({ left, right, on, match_rate, cardinality, declared }) {
  const side = (/** @type {string} */ name) => {
    const dot = name.indexOf(".");
    return element("div", "", element("strong", "", name.slice(0, dot)), element("wbr"), name.slice(dot));
  };
  const matched = match_rate !== null && `${percent(Number(match_rate))} match`;
  return element(
    "li",
    { className: "join", title: on },
    side(left),
    element("div", "parent", element("span", "arrow", "→"), side(right)),
    on.includes("(") && element("code", "", on),
    element("p", "", dotted(cardinality.replaceAll("-", " "), matched, declared ? "declared" : "inferred")),
  );
}
