// What the parts of the page share, and the shapes of what the server sends.

/**
 * @typedef {{name: string, type: string, description?: string}} Column
 * @typedef {{name: string, rows: number, columns: Column[], description?: string, primary_key?: string[]}} Table
 * @typedef {{about: string, text: string}} Note
 * @typedef {{id: string, name: string, synthetic: boolean, description: string, tables: Table[], notes: Note[],
 *   note_count: number, remote_tables: Table[], kind: string}} Dataset
 *
 * @typedef {object} Rows Cells are text, so that numbers keep every digit.
 * @property {number | null} id Absent for recorded rows, which cannot be had again.
 * @property {{name: string, type: string, number: boolean}[]} columns
 * @property {(string | null)[][]} rows
 * @property {number} total
 * @property {boolean} more Whether the server would send more of the rows.
 * @property {boolean} has_cut_cells
 * @property {string[]} [warnings] On a query of the user's own.
 *
 * @typedef {string | [string, ...unknown[]]} Markup
 * @typedef {"answered" | "declined" | "budget" | "stopped" | "outage" | "error"} Outcome
 * @typedef {{is: "finished", outcome: Outcome, text: string, markdown: Markup[] | null, hint: string | null,
 *   reading: string | null, grounds: string[], warnings: string[], sql: string | null,
 *   saved: {sql: string, save_as: string, on?: string}[],
 *   table: Rows | null, charts: {svg: string, title: string}[], millis: number, tokens: number}} Finished
 * @typedef {{is: "started", run: string, at: string, question: string, planner: string, dataset: string}} Started
 * @typedef {{is: "called", tool: string, arguments: [string, string][]}} Called
 * @typedef {{is: "returned", failed: boolean, summary: string | null, text: string, millis: number}} Returned
 * @typedef {Started | Called | Returned | Finished
 *   | {is: "thought", text: string}
 *   | {is: "draft", text: string}
 *   | {is: "withdrawn"}
 *   | {is: "moved", dataset: string}
 *   | {is: "switched", dataset: Dataset, displaced: string[]}
 *   | {is: "progress", item: string, rows: number, bytes: number}
 *   | {is: "failed", error: {kind: string, message: string, hint: string | null}}} Message
 *
 * @typedef {{name: string, label: string, example: string}} Field
 * @typedef {{service: string, name: string, fields: Field[], has_tls: boolean}} Form
 * @typedef {{session: string, planner: string, local: boolean, upload_bytes: number, dataset: Dataset,
 *   files: string, forms: Form[], conversation: Message[][]}} Session
 *
 * @typedef {object} Happenings
 * @property {Session} entered A session has started, or was resumed.
 * @property {Dataset} switched The dataset is another, whoever switched it.
 * @property {string[]} picked The user switched it, which displaced these scratch tables.
 * @property {void} cleared The user began a new conversation.
 * @property {void} asked A run is starting.
 * @property {void} ran A run has ended.
 */

export const state = /** @type {Session} */ ({});

const bus = new EventTarget();

/**
 * @template {keyof Happenings} K
 * @param {K} name
 * @param {(detail: Happenings[K]) => unknown} listener
 */
export function on(name, listener) {
  bus.addEventListener(name, (event) => listener(/** @type {CustomEvent<Happenings[K]>} */ (event).detail));
}

/**
 * @template {keyof Happenings} K
 * @param {K} name
 * @param {Happenings[K]} detail
 */
export function tell(name, detail) {
  bus.dispatchEvent(new CustomEvent(name, { detail }));
}

/** @param {Dataset} dataset */
export function setDataset(dataset) {
  state.dataset = dataset;
  tell("switched", dataset);
}
