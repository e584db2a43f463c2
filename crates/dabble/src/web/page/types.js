// The shapes of what the server sends. Only the type checker reads this.

/**
 * @typedef {object} Server
 * @property {Planner} planner
 * @property {boolean} local Whether the visitor is the machine's own user.
 * @property {string} files The kinds that can be read.
 * @property {FileOption[]} file_options
 * @property {Form[]} forms
 * @property {number} upload_bytes
 * @property {boolean} has_scores
 *
 * @typedef {{name: string, sends_to: string | null, address: string | null, effort: string | null,
 *   waiting: {llm: string, address: string | null, effort: string | null} | null}} Planner
 * @typedef {{name: string, label: string, example: string}} Field
 * @typedef {{service: string, name: string, fields: Field[], has_tls: boolean}} Form
 * @typedef {{name: string, label: string, is_rare: boolean,
 *   input: {kind: "one_of", values: [string, string][]} | {kind: "number" | "text" | "columns"}}} FileOption
 * @typedef {Record<string, string | null>} Options Of one file. Null takes one back.
 *
 * @typedef {{file: string, options: string[]}} Fix The options that would mend a problem, and the file's handle.
 * @typedef {{message: string, hint?: string | null, kind?: string, fix?: Fix | null}} Problem
 */

/**
 * @typedef {{name: string, type: string, description?: string, synonyms?: string[]}} Column
 * @typedef {{name: string, rows: number, columns: Column[], description?: string, synonyms?: string[],
 *   avoid?: string, primary_key?: string[]}} Table
 * @typedef {{table: string | null, is_warning: boolean, said: Problem}} Note
 *
 * @typedef {object} Dataset
 * @property {string} id
 * @property {string} name
 * @property {string} description
 * @property {Table[]} tables
 * @property {Table[]} remote_tables
 * @property {Note[]} notes The warnings first.
 * @property {number} note_count
 * @property {{file: string, count: number}[]} series Files that look like parts of one table, and are not read so.
 * @property {string[]} displaced The scratch tables that have just given way to its tables.
 * @property {string} [choice] Its ID in the list of datasets.
 * @property {boolean} [is_bundled]
 * @property {boolean} [is_synthetic]
 * @property {boolean} [is_project] Whether it has a project that the visitor can change.
 * @property {string | null} [upload] The ID of its upload.
 * @property {Problem} [lost] Why it cannot be had.
 */

/**
 * @typedef {{id: string, title: string | null, dataset: Dataset, turns: Turn[]}} Conversation
 * @typedef {{id: string, question: string, answer: string, is_own_query: boolean, dataset: string, steps: Step[],
 *   ending: Ending | null, figures: Figure[]}} Turn
 * @typedef {{turn: Turn, dataset: Dataset}} Changed
 *
 * @typedef {string | [string, ...unknown[]]} Markup
 * @typedef {{outcome: "answered" | "declined" | "budget" | "stopped" | "outage" | "error", planner: string,
 *   markdown: Markup[] | null, problem: Problem | null, suggestions: string[], reading: string | null,
 *   is_checked: boolean, grounds: string[], warnings: Problem[], millis: number, tokens: number}} Ending
 *
 * @typedef {{column: number, descending: boolean} | null} Sort
 * @typedef {{turn: string, figure: number, result: string | null}} Place
 * @typedef {{sql: string, is_edited: boolean, result: string | null, total: number, sort: Sort, warnings: Problem[],
 *   charts: number, recorded: Block | null, saved: {sql: string, save_as: string, on?: string}[]}} Figure
 * @typedef {string | null | [readable: string, exact: string]} Cell Text, so that numbers keep every digit.
 * @typedef {{columns: {name: string, type: string, number: boolean}[], rows: Cell[][]}} Block
 *
 * @typedef {{event: "called", tool: string, arguments: unknown}} Called
 * @typedef {{event: "returned", failed: boolean, row_count: number | null, text: string, millis: number}} Returned
 * @typedef {Called | Returned | {event: "thought", text: string}} Step
 * @typedef {Step
 *   | {event: "started", turn_id: string, question: string}
 *   | {event: "draft", text: string}
 *   | {event: "withdrawn"}
 *   | {event: "finished", turn: {id: string}}
 *   | {event: "progress", item: string, rows: number, bytes: number}
 *   | {event: "loaded", conversation: Conversation}
 *   | {event: "failed", error: Problem}} Message
 */

/**
 * @typedef {{table: string, sql: string, where?: string, description?: string, synonyms?: string[]}} Metric
 * @typedef {{left: string | string[], right: string | string[], banned?: string}} JoinRule
 * @typedef {{ask: string, sql: string, expect?: unknown}} CheckedQuestion
 * @typedef {{metrics?: Record<string, Metric>, joins?: JoinRule[], questions?: CheckedQuestion[], notes?: string[],
 *   fiscal_year_starts?: string, fiscal_year_named_by?: string}} Entries
 * @typedef {{name: string, params: Record<string, string | null>}} ReportFile
 * @typedef {{can_change: boolean, edition: string, entries: Entries, reports: ReportFile[]}} Project
 * @typedef {{project: Project | null, own_notes: string[], documents: string[], dataset: Dataset,
 *   warnings?: string[]}} Knowledge
 */

export {};
