// Asking, and what an answer shows: its words, its table, its charts and its SQL.

import assert from "node:assert/strict";
import { test } from "node:test";

import {
  ENDLESS,
  MARKUP,
  SALES,
  ask,
  column,
  control,
  ended,
  look,
  save,
  startAsking,
  upload,
  visit,
} from "./support/page.js";
import { scripted, serve } from "./support/servers.js";

test("the built-in planner answers, and a decline's suggestions and rival readings can be clicked", async (t) => {
  const { page, noFaults } = await visit(t, (await serve(t)).link);
  await page.locator(".examples button").first().waitFor();
  assert.match(await page.locator("#planner").innerText(), /builtin: nothing leaves this machine/);
  await look(page, "first-visit");
  await page.locator(".examples button").first().click();
  await page.locator("article .grid td").first().waitFor();

  await page.getByRole("tab", { name: "Joins" }).click();
  await page.locator(".join", { hasText: "loan.account_id" }).waitFor();
  const rivals = await ask(page, "What is the total amount?");
  assert.match(await rivals.innerText(), /could mean/);
  await look(page, "declined");
  const reading = await rivals.locator(".examples button").first().innerText();
  await rivals.locator(".examples button").first().click();
  const answered = await ended(page.locator("article").nth(2));
  assert.equal(await answered.locator("h2").innerText(), reading);
  assert.equal((await column(answered, 1)).length, 1);
  await (await ask(page, "Why is the sky blue?")).locator(".examples button").first().waitFor();

  await page.getByRole("tab", { name: "Tables" }).click();
  await page.getByLabel("Find a table or column").fill("duration");
  await page.locator("#panel details[open]", { hasText: "loan" }).getByText("12 to 60").waitFor();
  await page.getByLabel("Find a table or column").fill("district");
  await page.locator("#panel summary", { hasText: /^district/ }).click();
  await page
    .locator("#panel details", { hasText: /^district/ })
    .getByRole("button", { name: "Show rows" })
    .click();
  await page.locator("article", { hasText: "Rows of district" }).getByText("77 rows").waitFor();
  await look(page, "show-rows");
  noFaults();
});

test("an answer shows while it is written, and one that breaks off leaves nothing behind", async (t) => {
  /** @type {(text: string) => Promise<void>} */
  const seen = (text) => page.locator(".draft", { hasText: text }).waitFor();
  async function* broken() {
    yield "Half of an";
    await seen("Half of an");
    throw new Error("broken off");
  }
  /** @returns {AsyncIterable<string>} */
  async function* whole() {
    yield `${MARKUP} is`;
    await seen(`${MARKUP} is`);
    assert.equal(await page.locator(".draft").innerText(), `${MARKUP} is`);
    await look(page, "draft");
    yield " first.";
  }
  const { page, noFaults } = await visit(t, (await serve(t, await scripted(t, [broken(), whole()]))).link);
  const turn = await ask(page, "Which city is first?");
  assert.equal(await turn.locator(".answer").innerText(), `${MARKUP} is first.`);
  assert.doesNotMatch((await turn.textContent()) ?? "", /Half of an/);
  noFaults();
});

test("markup stays text, numbers read well and keep their digits, and a download is what is shown", async (t) => {
  const model = await scripted(t, [
    ["run_sql", { sql: "SELECT town FROM sales" }],
    ["run_sql", { sql: "SELECT city, amount * 100 / 7 AS share, serial\nFROM sales\nORDER BY amount DESC NULLS LAST" }],
    `**${MARKUP}** sold most, 4321 in all.\n\n- \`Lima\`: 80\n- ![Pune](/pixel.png): 9\n\nReading: the sum of amount.`,
  ]);
  const { page, noFaults } = await visit(t, (await serve(t, model)).link);
  await upload(page, { "sales.csv": `${SALES}Århus,1,9\nbern,1,10\n` });
  const turn = await ask(page, "Which city sold most?");
  assert.equal(await turn.locator(".answer strong").innerText(), MARKUP);
  assert.deepEqual(await turn.locator(".answer li").allInnerTexts(), ["Lima: 80", "Pune (/pixel.png): 9"]);
  assert.match(await turn.locator(".notice.warning").first().innerText(), /4321/);
  assert.equal((await column(turn, 1))[0], MARKUP);
  assert.equal(await turn.locator("img, a, b").count(), 0);
  assert.equal((await column(turn, 2))[0], "1,714.29");
  await look(page, "answer");
  await turn.getByRole("button", { name: "All digits" }).click();
  await turn.getByText("1714.2857142857142", { exact: true }).waitFor();
  assert.equal((await column(turn, 3))[0], "9007199254740993");
  await turn.getByText("2 steps").click();
  await turn.getByText("failed").click();
  await look(page, "steps");

  await turn.getByRole("button", { name: "city", exact: true }).click();
  await turn.locator("th[aria-sort=ascending]").waitFor();
  assert.deepEqual(await column(turn, 1), [MARKUP, "=1+1", "Århus", "bern", "Lima", "Pune"]);
  const csv = await save(turn.getByLabel("Download as CSV"));
  assert.equal(csv.name, "which-city-sold-most.csv");
  const cities = csv.text
    .trimEnd()
    .split("\n")
    .map((line) => line.split(",")[0]?.replaceAll('"', ""));
  assert.deepEqual(cities, ["\ufeffcity", MARKUP, "'=1+1", "Århus", "bern", "Lima", "Pune"]);
  noFaults();
});

test("a long result scrolls and is sorted whole, and its SQL can be edited and stopped", async (t) => {
  const model = await scripted(t, [["run_sql", { sql: "SELECT n FROM range(250000) t(n);" }], "Here they are."]);
  const { page, noFaults } = await visit(t, (await serve(t, model)).link);
  const turn = await ask(page, "List the numbers");
  assert.ok((await column(turn, 1)).length < 100);
  await turn.locator(".grid").evaluate((box) => (box.scrollTop = 123_456 * 32));
  const cell = await turn.getByText("123,456").boundingBox();
  const box = await turn.locator(".grid").boundingBox();
  assert.ok(cell && box && Math.abs(cell.y - box.y - 32) < 8, "the row is at the top of the box");
  await look(page, "long-result");
  await turn.locator(".grid").evaluate((box) => (box.scrollTop = box.scrollHeight));
  await turn.getByText("249,999").waitFor();
  for (const order of ["ascending", "descending"]) {
    await turn.locator("th button").click();
    await turn.locator(`th[aria-sort=${order}]`).waitFor();
  }
  assert.equal((await column(turn, 1))[0], "249,999");

  await turn.getByLabel("SQL").fill("SELECT amont FROM loan");
  await page.keyboard.press("Control+Enter");
  assert.match(await turn.getByRole("alert").innerText(), /loan\.amount/);
  await look(page, "sql-error");
  await turn.getByLabel("SQL").fill(ENDLESS);
  await page.keyboard.press("Control+Enter");
  await turn.getByRole("button", { name: "Stop" }).waitFor();
  await page.keyboard.press("Escape");
  await turn.getByText("Stopped.").waitFor();
  await turn.getByLabel("SQL").fill("SELECT *, repeat('long ', 30) AS remark FROM loan ORDER BY loan_id");
  await turn.getByRole("button", { name: "Run" }).click();
  await turn.getByText("You ran this SQL yourself").waitFor();
  await turn.getByTitle("Show all of it").first().click();
  await look(page, "sql-edited");
  await turn.getByRole("button", { name: "Restore" }).click();
  await turn.getByText("250,000 rows").last().waitFor();
  assert.equal((await column(turn, 1))[0], "0");

  await control(page, "Write a query").click();
  await page.locator("article", { hasText: "Your query" }).getByText("10 rows").waitFor();
  noFaults();
});

test("each chart has its table, tells its exact values, follows an edit, and is saved under its title", async (t) => {
  const chart = (/** @type {string} */ title, /** @type {string} */ sql) => ({
    sql,
    title,
    kind: "bar",
    x: "x",
    y: "y",
  });
  const model = await scripted(t, [
    ["plot", chart("Größe by name", "FROM (VALUES ('a', 1234.5678), ('b', 2000)) t(x, y)")],
    ["plot", chart("Second", "SELECT 'z' AS x, 7 AS y")],
    "Both are drawn.",
  ]);
  const { page, noFaults } = await visit(t, (await serve(t, model)).link);
  const turn = await ask(page, "Plot both");
  const [first, second] = [turn.locator(".result").first(), turn.locator(".result").last()];
  assert.deepEqual([await column(second, 1), await column(first, 1)], [["z"], ["a", "b"]]);

  const { width = 0, height = 0 } = (await first.locator("img").boundingBox()) ?? {};
  await first.locator("img").hover({ position: { x: width * 0.3, y: height * 0.7 } });
  assert.equal(await first.locator(".value").innerText(), "a 1,234.5678");
  await page.mouse.move(0, 0);
  await first.getByLabel("The arrow keys").focus();
  await page.keyboard.press("End");
  assert.equal(await first.locator(".value").innerText(), "b 2,000");
  await look(page, "chart");

  await first.getByLabel("SQL").fill("SELECT 'edited' AS x, 5 AS y");
  await page.keyboard.press("Control+Enter");
  await first.locator("img[src*=edited]").waitFor();
  const [svg, png] = [
    await save(first.getByLabel("Save the chart as SVG")),
    await save(first.getByLabel("Save the chart as PNG")),
  ];
  assert.deepEqual(
    [svg.name, png.name, png.bytes.subarray(1, 4).toString()],
    ["größe-by-name.svg", "größe-by-name.png", "PNG"],
  );
  assert.match(svg.text, /edited/);

  await page.setViewportSize({ width: 390, height: 800 });
  await first.locator("img[src*='width%3D%22400%22']").waitFor();
  await first.getByLabel("SQL").fill("SELECT 1 AS other");
  await page.keyboard.press("Control+Enter");
  await first.getByText("cannot follow your edit").waitFor();
  noFaults();
});

test("Stop ends a run and a double click on Ask does not, and the next question is answered", async (t) => {
  const model = await scripted(t, [
    ["inspect_data", { table: "loan" }],
    ["run_sql", { sql: ENDLESS }],
    ["run_sql", { sql: "SELECT 6 * 7 AS answer" }],
    "It is 42.",
  ]);
  const { page, noFaults } = await visit(t, (await serve(t, model)).link);
  await page.getByLabel("Your question").fill("Count for ever");
  await control(page, "Ask").dblclick({ delay: 100 });
  await page.locator("article[aria-busy]").getByText("run_sql").waitFor();
  await look(page, "running");
  await control(page, "Stop").click();
  await page.getByText("Stopped", { exact: false }).first().waitFor();
  assert.deepEqual(await column(await ask(page, "And six times seven?"), 1), ["42"]);
  const refused = await ended(await startAsking(page, "And once more?"));
  assert.match(await refused.getByRole("alert").innerText(), /the key is not valid/);
  await look(page, "stopped-and-failed");
  noFaults();
});
