// Opens the page in Chromium, and does there what people do.

import assert from "node:assert/strict";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { after } from "node:test";

import axe from "axe-core";
import { chromium } from "playwright-core";

/**
 * @import {TestContext} from "node:test"
 * @import {Locator, Page} from "playwright-core"
 */

export const MARKUP = "<img src=x onerror=alert(1)><b>Oslo</b>";
export const SALES = `city,amount,serial\n${MARKUP},120,9007199254740993\nLima,80,9007199254740992\n=1+1,N/A,7\nPune,9,8\n`;
export const ENDLESS = "SELECT count(*) FROM range(1000000000000) t(n) WHERE hash(n) = 7";

const { CHROMIUM, SCREENSHOTS } = process.env;
const PATIENCE = 60_000;
/** A command, a flag, an option after a path, a setting, a variable, or one of the server's own folders. */
const FOR_THE_TERMINAL =
  /dabble (load|setup|inspect|serve|init|runs)|[ (]--[a-z]|\?[\w./:]+=|config\.toml|_API_KEY|\/uploads\//;

const browser = await chromium.launch({
  executablePath: CHROMIUM,
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
});
after(() => browser.close());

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
  page.on(
    "request",
    (request) =>
      [new URL(link).origin, "data:"].some((start) => request.url().startsWith(start)) || faults.push(request.url()),
  );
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
  return ended(await startAsking(page, question));
}

/** @param {Locator} turn */
export async function ended(turn) {
  await turn.and(turn.page().locator(":not([aria-busy])")).waitFor();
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
 * The button with this very name, in the topmost dialog if one is open.
 * @param {Page} page
 * @param {string} name
 */
export function control(page, name) {
  return page.getByRole("button", { name, exact: true }).last();
}

/**
 * @param {Page} page
 * @param {string} name
 */
export function dialog(page, name) {
  return page.getByRole("dialog", { name });
}

/**
 * Clicks a button that asks for files, and gives it these, or the folder at this path.
 * @param {Locator} button
 * @param {Record<string, string> | string} files
 */
export async function choose(button, files) {
  const chooser = button.page().waitForEvent("filechooser");
  await button.click();
  const file = (/** @type {[string, string]} */ [name, content]) => ({
    name,
    mimeType: "text/plain",
    buffer: Buffer.from(content),
  });
  await (await chooser).setFiles(typeof files === "string" ? files : Object.entries(files).map(file));
}

/**
 * @param {Page} page
 * @param {Record<string, string>} files
 */
export function drop(page, files) {
  return page.evaluate((files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, content] of Object.entries(files)) dataTransfer.items.add(new File([content], name));
    dispatchEvent(new DragEvent("drop", { dataTransfer }));
  }, files);
}

/**
 * Drops the first files of a visit, and waits for them to load.
 * @param {Page} page
 * @param {Record<string, string>} files
 */
export async function upload(page, files) {
  await page.getByRole("heading", { name: "Ask about pkdd" }).waitFor();
  await drop(page, files);
  await page.getByRole("heading", { name: "Ask about pkdd" }).waitFor({ state: "detached" });
  await page.locator("dialog").waitFor({ state: "detached" });
}

/**
 * Clicks, and returns the file that is then saved.
 * @param {Locator} button
 */
export async function save(button) {
  const saving = button.page().waitForEvent("download");
  await button.click();
  const file = await saving;
  const bytes = await buffer(await file.createReadStream());
  return { name: file.suggestedFilename(), bytes, text: bytes.toString() };
}

/**
 * The cells of one column that are drawn, once there are some.
 * @param {Locator} turn
 * @param {number} position From 1.
 */
export async function column(turn, position) {
  const cells = turn.locator(`.grid td:nth-child(${position})`);
  await turn.locator(".grid").first().scrollIntoViewIfNeeded();
  await cells.first().waitFor();
  return cells.allTextContents();
}

/**
 * Checks a state on a wide and a narrow screen, in light and in dark: that it fits, that axe finds nothing serious, and
 * that it sends nobody to the terminal. Keeps its pictures if they are wanted.
 * @param {Page} page
 * @param {string} name
 */
export async function look(page, name) {
  const sizes = /** @type {const} */ ([
    ["narrow", "light", 390, 800],
    ["dark", "dark", 1280, 860],
    ["light", "light", 1280, 860],
  ]);
  await page.evaluate(axe.source);
  for (const [variant, colorScheme, width, height] of sizes) {
    await page.setViewportSize({ width, height });
    await page.emulateMedia({ colorScheme });
    await page.locator(`html[data-theme=${colorScheme}]`).waitFor({ state: "attached" });
    assert.deepEqual(await page.evaluate(seriousFindings), [], `${name} in ${variant}`);
    if (SCREENSHOTS) await page.screenshot({ path: join(SCREENSHOTS, `${name}-${variant}.png`) });
    assert.deepEqual(await page.evaluate(spilling), [], `${name} scrolls sideways at ${width} pixels`);
  }
  assert.doesNotMatch(await page.locator("body").innerText(), FOR_THE_TERMINAL);
}

/** Runs in the page. */
async function seriousFindings() {
  const { violations } = await /** @type {typeof axe} */ (Reflect.get(window, "axe")).run({ preload: false });
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  return serious.flatMap(({ id, nodes }) =>
    nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`),
  );
}

/** Runs in the page. */
function spilling() {
  const boxes = [...document.querySelectorAll("html, #scroller, dialog, dialog :is(.body, [role=tabpanel])")];
  return boxes.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.id || box.className || box.tagName);
}
