// Conversations last, and belong to whoever made them.

import assert from "node:assert/strict";
import { test } from "node:test";

import { SALES, ask, column, control, ended, look, startAsking, upload, visit } from "./support/page.js";
import { scripted, serve } from "./support/servers.js";

const TOKEN = { DABBLE_TOKEN: "a-token-for-this-test" };

test("a conversation outlasts a restart, with its edits, charts, scratch tables and half-typed text", async (t) => {
  const model = await scripted(t, [
    ["run_sql", { sql: "SELECT city, amount FROM sales WHERE amount < 100", save_as: "small" }],
    ["plot", { sql: "FROM small", kind: "bar", x: "city", y: "amount" }],
    "Lima leads the small ones.",
    ["run_sql", { sql: "SELECT count(*) FROM small" }],
    "Two.",
  ]);
  const server = await serve(t, model);
  const { page, noFaults } = await visit(t, server.link);
  await upload(page, { "sales.csv": SALES });
  const turn = await ask(page, "Plot the marmalade cities");
  const figure = turn.locator(".result").first();
  await figure.getByLabel("SQL").fill("SELECT upper(city) AS city, amount FROM small");
  await page.keyboard.press("Control+Enter");
  await figure.locator("img[src*=LIMA]").waitFor();
  await figure.getByRole("button", { name: "amount" }).click();
  await figure.locator("th[aria-sort]").waitFor();
  await figure.getByLabel("SQL").fill("SELECT half");
  await page.getByLabel("Your question").fill("And how ma");

  await server.restart();
  await page.reload();
  await figure.locator("img[src*=LIMA]").waitFor();
  assert.deepEqual(await column(figure, 1), ["PUNE", "LIMA"]);
  assert.equal(await figure.getByLabel("SQL").inputValue(), "SELECT half");
  assert.equal(await page.getByLabel("Your question").inputValue(), "And how ma");
  await page.locator("#panel summary", { hasText: "small" }).waitFor();
  await look(page, "restored");
  assert.deepEqual(await column(await ask(page, "And how many?"), 1), ["2"]);
  assert.match(model.requests.at(-1)?.body ?? "", /marmalade/);
  noFaults();
});

test("conversations are listed, searched, renamed, continued and deleted, also while one runs", async (t) => {
  let finish = () => {};
  async function* slow() {
    await new Promise((resolve) => (finish = () => resolve(null)));
    yield "At last.";
  }
  const server = await serve(t, await scripted(t, ["Oranges, for marmalade.", slow()]));
  const { page, noFaults } = await visit(t, server.link);
  await ask(page, "Which fruit?");
  await control(page, "New conversation").click();
  await page.getByRole("heading", { name: "Go on with" }).waitFor();
  const running = await startAsking(page, "Think hard");
  await page.getByRole("tab", { name: "Conversations" }).click();
  const entry = (/** @type {string} */ title) => page.locator("#panel .entry", { hasText: title });
  await entry("Which fruit?").click();
  await page.locator("article").getByText("Oranges").waitFor();
  await page.goBack();
  await page.locator("article[aria-busy]", { hasText: "Think hard" }).waitFor();
  await entry("Think hard").click();
  finish();
  assert.equal(await (await ended(running)).locator(".answer").innerText(), "At last.");
  await look(page, "conversations");

  await page.getByLabel("Search conversations").fill("MARMALADE");
  await entry("Think hard").waitFor({ state: "detached" });
  await control(page, "Rename Which fruit?").click();
  await page.getByLabel("Title").fill("Jam");
  await page.keyboard.press("Enter");
  await entry("Jam").click();
  await page.locator("article").getByText("Oranges").waitFor();
  const address = page.url();
  await control(page, "Delete Jam").click();
  await control(page, "Delete").click();
  await page.getByText("None has those words").waitFor();
  assert.deepEqual(await server.filesWith("marmalade"), []);

  await page.goto(address);
  await page.getByRole("heading", { name: "That conversation is not here" }).waitFor();
  await look(page, "gone");
  await control(page, "Start a new one").click();
  await page.getByLabel("Your question").waitFor();
  noFaults();
});

test("a question that is sent while a new conversation opens goes to that one", async (t) => {
  const { page, noFaults } = await visit(t, (await serve(t)).link);
  await ask(page, "How many loans are there?");
  let release = () => {};
  const held = new Promise((resolve) => (release = () => resolve(null)));
  await page.route("**/conversation/start", (route) => held.then(() => route.continue()));
  await control(page, "New conversation").click();
  await startAsking(page, "How many districts are there?");
  release();
  await page.locator("article").getByText("There are 77 districts").waitFor();
  assert.equal(await page.locator("article").count(), 1);
  noFaults();
});

test("a run from the terminal becomes a conversation once, and the scoreboard fits a phone", async (t) => {
  const server = await serve(t);
  for (const question of ["How many loans are there?", "by status"]) server.run("ask", "--session", "s", question);
  server.run("bench", "pkdd", "--llm", "stub");
  const { page, noFaults } = await visit(t, server.link);
  await page.getByRole("tab", { name: "Conversations" }).click();
  await page.locator("#panel .entry", { hasText: "by status" }).dblclick();
  await page.locator("article").last().getByLabel("Download as CSV").waitFor();
  assert.deepEqual(await page.locator("article h2").allInnerTexts(), ["How many loans are there?", "by status"]);
  await page.locator("#panel .conversation").waitFor();
  assert.equal(await page.locator("#panel .entry").count(), 1);

  await control(page, "Scoreboard").click();
  await page.locator("dialog td").first().waitFor();
  await look(page, "scoreboard");
  noFaults();
});

test("with a token, a browser has its own conversations and uploads, and none of the server's settings", async (t) => {
  const server = await serve(t, { variables: TOKEN });
  const { page, noFaults } = await visit(t, new URL(server.link).origin);
  await page.getByLabel("Token").fill("a-guess");
  await page.keyboard.press("Enter");
  await page.getByText("not this server's token").waitFor();
  await look(page, "token");
  await page.goto(server.link);
  await upload(page, { "sales.csv": SALES });
  assert.doesNotMatch(page.url(), /token/);
  await ask(page, "What is the total amount?");
  assert.equal(await page.locator("#planner button").count(), 0);
  await server.restart();
  await page.reload();
  assert.deepEqual(await column(page.locator("article"), 1), ["209"]);

  const { page: other } = await visit(t, server.link);
  await other.getByRole("tab", { name: "Conversations" }).click();
  await other.getByText("No conversations yet").waitFor();
  await other.getByTitle("Choose a dataset").click();
  await other.locator(".choice").first().waitFor();
  assert.deepEqual(await other.locator(".choice strong").allInnerTexts(), ["pkdd"]);
  await other.getByRole("tab", { name: "Files" }).click();
  assert.equal(await other.getByLabel("read it in place").count(), 0);
  await other.goto(page.url());
  await other.getByRole("heading", { name: "That conversation is not here" }).waitFor();
  noFaults();
});
