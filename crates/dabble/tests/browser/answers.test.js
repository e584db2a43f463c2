// The page of `dabble serve`, used as a person would use it. Run it with scripts/test-browser.

import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { test } from "node:test";

import { ask, column, look, scripted, serve, startAsking, upload, visit } from "./support.js";

const MARKUP = "<img src=x onerror=alert(1)><b>Oslo</b>";
const SALES = `city,amount,serial\n${MARKUP},120,9007199254740993\nLima,80,9007199254740992\n=1+1,N/A,7\nPune,9,8\n`;
const ENDLESS = "SELECT count(*) FROM range(1000000000000) t(n) WHERE hash(n) = 7";

test("the built-in planner answers on the bundled data, on an upload, and after a switch back", async (t) => {
  const { page, noFaults } = await visit(t, await serve(t));
  await page.locator(".examples button").first().waitFor();
  assert.match(await page.locator("#planner").innerText(), /builtin/);
  await look(page, "first-visit");
  await page.locator(".examples button").first().click();
  await page.locator("article .grid td").first().waitFor();

  await page.getByLabel("New conversation").click();
  await page.locator("article").waitFor({ state: "detached" });
  await page.locator("#tables summary", { hasText: "loan" }).click();
  await page.locator("#tables .share").first().waitFor();
  const plotted = await ask(page, "Plot the average loan amount by region");
  assert.ok(
    await plotted
      .locator(".chart img")
      .evaluate((/** @type {HTMLImageElement} */ image) => image.decode().then(() => image.naturalWidth)),
  );
  await look(page, "chart");

  await page.getByRole("tab", { name: "Joins" }).click();
  await page.locator(".join", { hasText: "loan.account_id" }).waitFor();
  await (await ask(page, "Why is the sky blue?")).locator(".notice ~ .examples button").first().waitFor();
  await look(page, "declined");

  await upload(page, "sales.csv", SALES);
  await page.getByRole("heading", { name: "Ask about sales" }).waitFor();
  assert.match(await page.locator(".notes").innerText(), /amount/);
  await page.getByRole("tab", { name: "Tables" }).click();
  await page.locator("#tables").getByText("9 to 120").waitFor();
  await look(page, "notes");
  const total = await ask(page, "Plot the total amount by city");
  assert.ok((await column(total, 1)).includes(MARKUP));
  assert.equal(await page.locator("#app b, #app img[src=x]").count(), 0);

  await page.getByTitle("Choose a dataset").click();
  await page.locator(".choice[aria-current=true]", { hasText: "sales" }).waitFor();
  await look(page, "picker");
  await page.locator(".choice", { hasText: "pkdd" }).first().click();
  await page.getByRole("heading", { name: "Ask about pkdd" }).waitFor();
  assert.deepEqual(await column(await ask(page, "How many districts are there?"), 1), ["77"]);
  noFaults();
});

test("an answer shows while it is written, and one that breaks off leaves nothing behind", async (t) => {
  const seen = (/** @type {string} */ text) => page.locator(".draft", { hasText: text }).waitFor();
  async function* broken() {
    yield "Half of an";
    await seen("Half of an");
    throw new Error("broken off");
  }
  async function* whole() {
    yield `${MARKUP} is`;
    await seen(`${MARKUP} is`);
    assert.equal(await page.locator(".draft").innerText(), `${MARKUP} is`);
    await look(page, "draft");
    yield " first.";
  }
  const { page, noFaults } = await visit(t, await serve(t, { variables: await scripted(t, [broken(), whole()]) }));
  const turn = await ask(page, "Which city is first?");
  assert.equal(await turn.locator(".answer").innerText(), `${MARKUP} is first.`);
  assert.doesNotMatch((await turn.textContent()) ?? "", /Half of an/);
  noFaults();
});

test("a model's answer keeps its digits, and its markup stays text", async (t) => {
  const variables = await scripted(t, [
    ["run_sql", { sql: "SELECT town FROM sales" }],
    ["run_sql", { sql: "SELECT city, amount, serial\nFROM sales\nORDER BY amount DESC NULLS LAST" }],
    `**${MARKUP}** sold most, 4321 in all.\n\n- \`Lima\`: 80\n- ![Pune](/pixel.png): 9\n\nReading: the sum of amount.`,
  ]);
  const { page, noFaults } = await visit(t, await serve(t, { variables }));
  await upload(page, "sales.csv", SALES);
  await page.getByRole("heading", { name: "Ask about sales" }).waitFor();
  const turn = await ask(page, "Which city sold most?");
  assert.equal(await turn.locator(".answer strong").innerText(), MARKUP);
  assert.deepEqual(await turn.locator(".answer li").allInnerTexts(), ["Lima: 80", "Pune (/pixel.png): 9"]);
  assert.equal(await turn.locator("img, a, b").count(), 0);
  assert.match(await turn.locator(".notice.warning").innerText(), /4321/);
  await look(page, "answer");
  await turn.getByText("2 steps").click();
  await turn.getByText("failed").click();
  await look(page, "steps");

  await turn.getByRole("button", { name: "serial" }).click();
  assert.deepEqual(await column(turn, 3), ["7", "8", "9007199254740992", "9007199254740993"]);
  const downloading = page.waitForEvent("download");
  await turn.getByLabel("Download as CSV").click();
  const csv = await text(await (await downloading).createReadStream());
  assert.match(csv, /^city,amount,serial\n"?'=1\+1"?,,7\n/);

  await page.reload();
  assert.equal(
    (
      await column(
        await page
          .locator("article .grid")
          .waitFor()
          .then(() => turn),
        3,
      )
    )[0],
    "9007199254740993",
  );

  await page.getByTitle("Choose a dataset").click();
  await page.locator(".choice", { hasText: "pkdd" }).first().click();
  await page.getByRole("heading", { name: "Ask about pkdd" }).waitFor();
  await page.getByRole("tab", { name: "Earlier runs" }).click();
  await page.getByRole("button", { name: "Which city sold most?" }).click();
  await turn.getByText("a run on other data").waitFor();
  assert.equal((await column(turn, 1))[0], MARKUP);
  await look(page, "earlier-run");
  await turn.getByRole("button", { name: "Load that data" }).click();
  await turn.getByLabel("Download as CSV").waitFor();
  assert.equal(await page.locator("#pick-name").innerText(), "sales");
  noFaults();
});

test("a long result is paged and sorted whole, and its SQL can be edited", async (t) => {
  const variables = await scripted(t, [["run_sql", { sql: "SELECT n FROM range(2500) t(n);" }], "Here they are."]);
  const { page, noFaults } = await visit(t, await serve(t, { variables }));
  const turn = await ask(page, "List the numbers");
  await turn.getByLabel("Next page").evaluate((/** @type {HTMLElement} */ next) => {
    for (let pages = 0; pages < 100; pages++) next.click();
  });
  await turn.getByText("1,001–1,010 of 2,500 rows").waitFor();
  assert.equal((await column(turn, 1))[0], "1000");
  for (const order of ["ascending", "descending"]) {
    await turn.locator("th button").click();
    await turn.locator(`th[aria-sort=${order}]`).waitFor();
  }
  assert.equal((await column(turn, 1))[0], "2499");

  await turn.getByLabel("SQL").fill("SELECT amont FROM loan");
  await page.keyboard.press("Control+Enter");
  assert.match(await turn.getByRole("alert").innerText(), /loan\.amount/);
  await look(page, "sql-error");
  await turn.getByLabel("SQL").fill("SELECT * FROM loan ORDER BY loan_id");
  await turn.getByRole("button", { name: "Run" }).click();
  await turn.getByText("come from your edit").waitFor();
  await look(page, "sql-edited");
  await turn.getByRole("button", { name: "Restore" }).click();
  assert.equal((await column(turn, 1))[0], "0");
  noFaults();
});

test("Stop ends a run, and the next question is answered", async (t) => {
  const variables = await scripted(t, [
    ["inspect_data", { table: "loan" }],
    ["run_sql", { sql: ENDLESS }],
    ["run_sql", { sql: "SELECT 6 * 7 AS answer" }],
    "It is 42.",
  ]);
  const { page, noFaults } = await visit(t, await serve(t, { variables }));
  const turn = await startAsking(page, "Count for ever");
  await turn.getByText("run_sql").waitFor();
  await look(page, "running");
  await page.getByRole("button", { name: "Stop" }).click();
  await turn.getByText("Stopped").waitFor();
  await page.getByLabel("Ask", { exact: true }).waitFor();
  assert.deepEqual(await column(await ask(page, "And six times seven?"), 1), ["42"]);
  assert.match(await (await ask(page, "And once more?")).getByRole("alert").innerText(), /the key is not valid/);
  await page.getByRole("tab", { name: "Earlier runs" }).click();
  await page.locator("#runs").getByText("stopped").waitFor();
  await look(page, "stopped-and-failed");
  noFaults();
});

test("a load shows its progress, and a failed one leaves the dataset as it was", async (t) => {
  const { page, noFaults } = await visit(t, await serve(t, { options: ["--max-upload-mb", "1"] }));
  await upload(page, "big.csv", "n\n".repeat(1 << 20));
  await page.getByText("over the limit of 1 MiB").waitFor();
  await page.keyboard.press("Escape");
  await upload(page, "nothing.csv", "");
  await page.getByText("Cannot read nothing.csv: it is empty").waitFor();
  await look(page, "load-error");
  await page.getByRole("tab", { name: "Connect" }).click();
  await page.getByLabel("Host").click();
  await page.keyboard.type("db/shop");
  await page.getByRole("button", { name: "Connect", exact: true }).click();
  await page.getByText("not a host's name").waitFor();
  await page.getByLabel("S3").check();
  await look(page, "connect");
  await page.keyboard.press("Escape");
  assert.match(await page.locator("#pick-name").innerText(), /^pkdd/);

  let release = () => {};
  const held = new Promise((resolve) => (release = () => resolve(null)));
  await page.route("**/api/open", (route) => held.then(() => route.continue()));
  await page.evaluate(() => {
    const dataTransfer = new DataTransfer();
    for (const name of ["left.csv", "right.csv"]) dataTransfer.items.add(new File([`${name[0]}\n1\n`], name));
    dispatchEvent(new DragEvent("drop", { dataTransfer }));
  });
  await page.getByText("Loading 2 files").waitFor();
  await look(page, "loading");
  release();
  await page.locator("#tables summary", { hasText: "right" }).waitFor();

  await page.getByRole("button", { name: "Scoreboard" }).click();
  await page.locator("#board-body").locator(".empty, table").first().waitFor();
  await look(page, "scoreboard");
  noFaults();
});

test("a planner's switch of datasets shows in the picker", async (t) => {
  const variables = await scripted(t, [["connect_datalake", { source: "pkdd" }], "Switched."]);
  const { page, noFaults } = await visit(t, await serve(t, { variables }));
  await upload(page, "sales.csv", SALES);
  await page.getByRole("heading", { name: "Ask about sales" }).waitFor();
  await ask(page, "Use the bundled data");
  assert.match(await page.locator("#pick-name").innerText(), /^pkdd/);
  await page.locator("#tables summary", { hasText: "district" }).waitFor();
  noFaults();
});

test("a tab has its own session, and an ended one offers a new start", async (t) => {
  const link = await serve(t);
  const { page, noFaults } = await visit(t, link);
  await upload(page, "sales.csv", SALES);
  await page.getByRole("heading", { name: "Ask about sales" }).waitFor();
  const other = await page.context().newPage();
  await other.goto(link);
  await other.getByRole("heading", { name: "Ask about pkdd" }).waitFor();
  await other.close();

  await page.route("**/api/**", (route) => {
    return route.continue({ headers: { ...route.request().headers(), "dabble-session": "freed" } });
  });
  await page.getByRole("tab", { name: "Earlier runs" }).click();
  await page.getByRole("heading", { name: "This session has ended" }).waitFor();
  await look(page, "ended");
  await page.unrouteAll();
  await page.getByRole("button", { name: "Start a new session" }).click();
  await page.getByLabel("Your question").waitFor();
  noFaults();
});

test("a server with a token asks for it, and offers no path", async (t) => {
  const link = new URL(await serve(t, { variables: { DABBLE_TOKEN: "a-token-for-this-test" } }));
  const { page, noFaults } = await visit(t, link.origin);
  await page.getByLabel("Token").fill("a-guess");
  await page.keyboard.press("Enter");
  await page.getByText("not this server's token").waitFor();
  await look(page, "token");
  await page.goto(link.href);
  await page.getByRole("button", { name: "Load your own files" }).click();
  assert.equal(new URL(page.url()).hash, "");
  assert.ok(await page.locator("#path").isHidden());
  noFaults();
});
