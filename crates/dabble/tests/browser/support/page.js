// Starts dabble, a scripted model and Chromium for a test, all on loopback.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { after } from "node:test";

import { chromium } from "playwright-core";

/**
 * @import {TestContext} from "node:test"
 * @import {Locator, Page} from "playwright-core"
 * @typedef {string | [tool: string, given: object] | AsyncIterable<string>} Reply An answer, a call, or an answer's
 *   pieces. A stream of pieces breaks off where it throws.
 */

const { CHROMIUM, DABBLE = "dabble", SCREENSHOTS, PATH, LD_LIBRARY_PATH } = process.env;
const PATIENCE = 60_000;

const browser = await chromium.launch({
  executablePath: CHROMIUM,
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
});
after(() => browser.close());

/**
 * Returns the link that `dabble serve` prints.
 * @param {TestContext} test
 * @param {{options?: string[], variables?: Record<string, string>}} how
 */
export async function serve(test, { options = [], variables = {} } = {}) {
  const home = await mkdtemp(join(tmpdir(), "dabble-browser-"));
  const env = { PATH, LD_LIBRARY_PATH, HOME: home, DABBLE_HOME: home, DABBLE_OFFLINE: "1", ...variables };
  const server = spawn(DABBLE, ["serve", "--port", "0", ...options], { env, cwd: home });
  const closed = once(server, "close");
  let said = "";
  server.stderr.on("data", (text) => (said += text));
  test.after(async () => {
    server.kill();
    await closed;
    await rm(home, { recursive: true });
  });
  for await (const link of createInterface(server.stdout)) return link;
  await closed;
  throw new Error(`dabble serve did not start: ${said}`);
}

/**
 * A model that gives these replies in order, and then refuses. Returns the variables that make it the planner.
 * @param {TestContext} test
 * @param {Reply[]} replies
 */
export async function scripted(test, replies) {
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(404).end();
    await json(request);
    const reply = replies.shift();
    if (typeof reply === "object" && !Array.isArray(reply)) return streamed(reply, response);
    response.writeHead(reply ? 200 : 401, { "content-type": "application/json" });
    response.end(JSON.stringify(reply ? completion(reply) : { error: { message: "the key is not valid" } }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  test.after(() => server.close());
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { DABBLE_LLM: "openai:scripted", OPENAI_BASE_URL: `http://127.0.0.1:${port}/v1` };
}

/**
 * @param {AsyncIterable<string>} pieces
 * @param {import("node:http").ServerResponse} response
 */
async function streamed(pieces, response) {
  const send = (/** @type {object} */ choice) => response.write(`data: ${JSON.stringify({ choices: [choice] })}\n\n`);
  try {
    for await (const content of pieces) send({ delta: { content } });
    send({ delta: {}, finish_reason: "stop" });
    response.end();
  } catch {
    response.destroy();
  }
}

/** @param {string | [tool: string, given: object]} reply */
function completion(reply) {
  const call = { id: crypto.randomUUID(), function: { name: reply[0], arguments: JSON.stringify(reply[1]) } };
  const message = typeof reply === "string" ? { content: reply } : { tool_calls: [{ type: "function", ...call }] };
  return { choices: [{ message, finish_reason: "stop" }], usage: { prompt_tokens: 100, completion_tokens: 10 } };
}

/**
 * Opens the page. The test fails if a script throws, breaks the page's policy, or reaches for another server.
 * @param {TestContext} test
 * @param {string} link
 */
export async function visit(test, link) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 860 }, reducedMotion: "reduce" });
  const page = await context.newPage();
  /** @type {string[]} */
  const faults = [];
  page.setDefaultTimeout(PATIENCE);
  page.on("pageerror", (error) => faults.push(String(error.stack)));
  page.on("console", (said) => /Content Security Policy|Trusted/.test(said.text()) && faults.push(said.text()));
  page.on("request", (request) => request.url().startsWith(new URL(link).origin) || faults.push(request.url()));
  test.after(() => context.close());
  await page.goto(link);
  return { page, noFaults: () => assert.deepEqual(faults, []) };
}

/**
 * Asks by keyboard, and returns the turn once the run has ended.
 * @param {Page} page
 * @param {string} question
 */
export async function ask(page, question) {
  const turn = await startAsking(page, question);
  await turn.and(page.locator(":not([aria-busy])")).waitFor();
  await page.getByLabel("Ask", { exact: true }).waitFor();
  return turn;
}

/**
 * @param {Page} page
 * @param {string} question
 */
export async function startAsking(page, question) {
  await page.getByLabel("Your question").fill(question);
  const turn = page.locator("article").nth(await page.locator("article").count());
  await page.keyboard.press("Enter");
  return turn;
}

/**
 * @param {Page} page
 * @param {string} name
 * @param {string} content
 */
export async function upload(page, name, content) {
  await page.getByTitle("Choose a dataset").click();
  await page.getByRole("tab", { name: "Files" }).click();
  const chooser = page.waitForEvent("filechooser");
  await page.getByRole("button", { name: "Choose files" }).click();
  await (await chooser).setFiles({ name, mimeType: "text/plain", buffer: Buffer.from(content) });
}

/**
 * @param {Locator} turn
 * @param {number} position From 1.
 */
export function column(turn, position) {
  return turn.locator(`.grid td:nth-child(${position})`).allTextContents();
}

/**
 * Checks that a state fits a wide and a narrow screen, and keeps its pictures if they are wanted.
 * @param {Page} page
 * @param {string} name
 */
export async function look(page, name) {
  const sizes = /** @type {const} */ ([
    ["narrow", "light", 390, 800],
    ["dark", "dark", 1280, 860],
    ["light", "light", 1280, 860],
  ]);
  for (const [variant, colorScheme, width, height] of sizes) {
    await page.setViewportSize({ width, height });
    await page.emulateMedia({ colorScheme });
    await page.locator(`html[data-theme=${colorScheme}]`).waitFor({ state: "attached" });
    const spilling = await page.evaluate(async () => {
      await new Promise(requestAnimationFrame);
      const boxes = [...document.querySelectorAll("html, #scroller, dialog[open]")];
      return boxes.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.id || box.tagName);
    });
    if (SCREENSHOTS) await page.screenshot({ path: join(SCREENSHOTS, `${name}-${variant}.png`) });
    assert.deepEqual(spilling, [], `${name} scrolls sideways at ${width} pixels`);
  }
}
