// Uploads, and how they are read.

import assert from "node:assert/strict";
import { appendFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";

import { SALES, ask, choose, column, control, dialog, drop, look, save, upload, visit } from "./support/page.js";
import { folder, scripted, serve } from "./support/servers.js";

const VISITS = "day,visitors\n01/02/2024,10\n01/03/2024,20\n02/03/2024,40\n";
const MESSY = {
  "exports/.DS_Store": "\0\0",
  "exports/README.md": "# Notes\n\nRevenue counts paid orders only.\n",
  "exports/visits.csv": VISITS,
  "exports/orders.csv": 'Order export\n\nid,region,amount\n1,North,"$1,200.50"\n2,South,$80.00\n3,North,$19.50\n',
  "exports/returns.csv": "id,reason\n1,late\n2,broken,twice\n3,late\n4,late\n",
};

test("the page alone leads from a messy folder to a report", async (t) => {
  const { page, noFaults } = await visit(t, (await serve(t)).link);
  await control(page, "Load your own files").click();
  await look(page, "files");
  await choose(control(page, "Choose a folder"), join(await folder(t, MESSY), "exports"));
  await page.getByRole("heading", { name: "Ask about exports" }).waitFor();
  await page.locator(".examples button").first().waitFor();
  await look(page, "warnings");

  await control(page, "Fix how visits.csv is read").click();
  await page.getByLabel("Day first").check();
  await dialog(page, "How to read").getByText("2024-02-01").waitFor();
  await look(page, "reading");
  await control(page, "Read it this way").click();
  await control(page, "Fix how visits.csv is read").waitFor({ state: "detached" });
  await control(page, "Fix how returns.csv is read").click();
  await page.getByLabel("Put them in a table of their own").check();
  await control(page, "Read it this way").click();
  await page.locator("#panel summary", { hasText: "returns_rejected" }).waitFor();

  assert.deepEqual(await column(await ask(page, "Plot the total visitors by month"), 2), ["10", "60"]);
  const regions = await ask(page, "What is the total amount by region?");
  await regions.getByRole("button", { name: "sum_amount" }).click();
  await regions.locator("th[aria-sort]").waitFor();
  await ask(page, "Why is the sky blue?");
  await control(page, "Report").click();
  await page.getByLabel("Title").fill("Spring in figures");
  await page.getByLabel("Heading of section 1").fill("Visitors");
  await page.getByLabel("Text of section 1").fill("They **rose** <script>.");
  await page.keyboard.press("Escape");
  await control(page, "Report").click();
  const report = await save(control(page, "Web page"));
  await look(page, "report");
  assert.equal(report.name, "spring-in-figures.html");
  assert.match(
    report.text,
    /<h1>Spring in figures<.*Data: exports, as of.*<h2>Visitors<.*<strong>rose<\/strong> &lt;script&gt;/s,
  );
  assert.match(report.text, /<svg.*Total visitors.*March 2024.*ranges from.*South<\/td><td class="number">80<.*1,220/s);
  assert.doesNotMatch(report.text, /sky|Here is|uploads/);
  await control(page, "Move up What is the total amount by region?").click();
  await page.getByLabel("Fold the SQL in").uncheck();
  const { text } = await save(control(page, "Markdown"));
  assert.ok(text.indexOf("by region?") < text.indexOf("## Visitors") && !text.includes("SELECT"), text);
  assert.equal((await save(control(page, "Excel"))).bytes.subarray(0, 2).toString(), "PK");
  noFaults();
});

test("an ambiguous file is previewed with its choices, and is sent only once", async (t) => {
  const { page, noFaults } = await visit(t, (await serve(t)).link);
  let uploads = 0;
  page.on("request", (request) => (uploads += Number(request.url().includes("data/upload"))));
  await page.getByRole("heading", { name: "Ask about pkdd" }).waitFor();
  await drop(page, { "visits.csv": VISITS });
  await dialog(page, "How to read visits.csv").getByText("01/03/2024,20").waitFor();
  await look(page, "ambiguous");
  await page.getByLabel("Month first").check();
  await page.getByText("2024-01-03").waitFor();
  await control(page, "Read it this way").click();
  await page.getByRole("heading", { name: "Ask about visits" }).waitFor();
  await page.getByText("2024-01-02 to 2024-02-03").waitFor();

  // The choice was wrong, and is made again.
  await control(page, "Sources").click();
  await control(page, "Options for visits.csv").click();
  await page.getByLabel("Day first").check();
  await dialog(page, "How to read").getByText("2024-03-02").waitFor();
  await look(page, "all-options");
  await control(page, "Read it this way").click();
  await page.getByText("2024-02-01 to 2024-03-02").waitFor();
  assert.equal(uploads, 1);
  noFaults();
});

test("an upload is added to, replaced, named and refreshed, outlasts a restart, and is deleted", async (t) => {
  const server = await serve(t);
  const { page, noFaults } = await visit(t, server.link);
  await upload(page, { "orders.csv": "id,amount,who\n1,5,marmalade\n", ".DS_Store": "\0" });
  const before = await ask(page, "What is the sum of amount?");

  await drop(page, { "orders.csv": "id,amount,who\n1,7,marmalade\n", "costs.csv": "cost\n3\n" });
  await page.getByText("This replaces orders.csv.").waitFor();
  await look(page, "add-or-new");
  await page.getByRole("button", { name: "Add to orders" }).click();
  await before.getByText("From before the data was last changed").waitFor();
  assert.deepEqual(await column(before, 1), ["5"]);
  assert.deepEqual(await column(await ask(page, "What is the total amount?"), 1), ["7"]);
  assert.deepEqual(await page.locator("#panel summary .name").allInnerTexts(), ["orders", "costs"]);
  await look(page, "stale");
  await control(page, "Report").click();
  const ticked = ["sum of", "total"].map((words) => page.getByLabel(`Include What is the ${words} amount`).isChecked());
  assert.deepEqual(await Promise.all(ticked), [false, true]);
  await page.keyboard.press("Escape");

  await control(page, "Sources").click();
  await choose(control(page, "Replace costs.csv"), { "newer.csv": "" });
  await dialog(page, "Nothing was changed").getByText("Cannot read costs.csv: it is empty").waitFor();
  await control(page, "OK").click();
  await choose(control(page, "Replace costs.csv"), { "newer.csv": "cost\n3\n4\n" });
  await page.locator("#panel summary", { hasText: "costs2" }).waitFor();
  await choose(control(page, "Add files"), { "costs.csv": "cost\n9\n" });
  await page.getByText("This replaces costs.csv.").waitFor();
  await control(page, "Cancel").click();
  await control(page, "Rename").click();
  await page.getByLabel("Name").last().fill("Q3 <sales>");
  await control(page, "Save").click();
  await page.getByRole("heading", { name: "Ask about Q3 <sales>" }).waitFor();
  await control(page, "Refresh").click();
  await page.locator("#toast", { hasText: "Every source" }).waitFor();
  assert.match(await dialog(page, "Sources").innerText(), /costs\.csv\n9 B · \d/);
  await look(page, "sources");
  await control(page, "Remove costs.csv").click();
  await control(page, "Remove").click();
  await page.locator("#panel summary", { hasText: "costs" }).waitFor({ state: "detached" });

  await server.restart();
  await page.goto(server.link);
  await page.getByTitle("Choose a dataset").click();
  await page.getByRole("button", { name: /^Q3 <sales>/ }).waitFor();
  await look(page, "picker");
  await page.getByRole("button", { name: /^Q3 <sales>/ }).click();
  await page.getByRole("heading", { name: "Ask about Q3 <sales>" }).waitFor();
  assert.deepEqual(await column(await ask(page, "What is the total amount?"), 1), ["7"]);

  assert.notDeepEqual(await server.filesWith("marmalade"), []);
  await control(page, "Sources").click();
  await control(page, "Delete").click();
  await look(page, "delete");
  await control(page, "Delete").click();
  await page.getByText("have been deleted").waitFor();
  assert.deepEqual(await column(page.locator("article"), 1), ["7"]);
  await look(page, "lost");
  assert.deepEqual(
    (await server.filesWith("marmalade")).filter((name) => !name.endsWith(".jsonl")),
    [],
  );
  noFaults();
});

test("a load shows its progress, a drop meanwhile waits its turn, and a failed load changes nothing", async (t) => {
  const { page, noFaults } = await visit(t, (await serve(t, { options: ["--max-upload-mb", "1"] })).link);
  await page.getByRole("heading", { name: "Ask about pkdd" }).waitFor();
  await drop(page, { "big.csv": "n\n".repeat(1 << 20) });
  await page.getByText("over the limit of 1.0 MiB").waitFor();
  await look(page, "load-error");
  await page.keyboard.press("Escape");
  await control(page, "Connect a database").click();
  await page.getByLabel("Host").fill("db/shop");
  await control(page, "Connect").click();
  await page.getByText("not a host's name").waitFor();
  await control(page, "OK").click();
  await page.getByLabel("S3").check();
  await look(page, "connect");
  await page.keyboard.press("Escape");
  assert.match(await page.locator("#pick-name").innerText(), /^pkdd/);

  let release = () => {};
  const held = new Promise((resolve) => (release = () => resolve(null)));
  await page.route("**/api/data/open", (route) => held.then(() => route.continue()));
  await drop(page, { "left.csv": "l\n1\n", "right.csv": "r\n1\n" });
  await page.getByText("Loading 2 files").waitFor();
  await look(page, "loading");
  await drop(page, { "third.csv": "t\n1\n" });
  release();
  await page.getByRole("button", { name: "Add to left and right" }).click();
  await page.locator("#panel summary", { hasText: "third" }).waitFor();
  noFaults();
});

test("a path may be in quotes, is refreshed from its file, and a planner's switch shows in the bar", async (t) => {
  const model = await scripted(t, [["connect_datalake", { source: "pkdd" }], "Switched."]);
  const server = await serve(t, model);
  const { page, noFaults } = await visit(t, server.link);
  const path = join(await folder(t, { "my sales.csv": SALES }), "my sales.csv");
  await control(page, "Load your own files").click();
  await page.getByLabel("read it in place").fill(`"${path}"`);
  await page.keyboard.press("Enter");
  await page.getByText("1 table · 4 rows").waitFor();
  await appendFile(path, "Rome,1,1\n");
  await control(page, "Sources").click();
  await control(page, "Refresh").click();
  await page.getByText("1 table · 5 rows").waitFor();
  await page.keyboard.press("Escape");

  await ask(page, "Use the bundled data");
  assert.match(await page.locator("#pick-name").innerText(), /^pkdd/);
  await page.locator("#panel summary", { hasText: "district" }).waitFor();
  noFaults();
});

test("monthly files are combined with one click, and next month's joins them", async (t) => {
  const { page, noFaults } = await visit(t, (await serve(t)).link);
  await upload(page, { "sales 2024-01.csv": "amount\n1\n", "sales 2024-02.csv": "amount\n20\n" });
  await look(page, "series");
  await control(page, "Combine sales 2024-01.csv and the files like it").click();
  await page.getByText("1 table · 2 rows").waitFor();
  await drop(page, { "sales 2024-03.csv": "amount\n300\n" });
  await page.getByRole("button", { name: "Add to sales" }).click();
  await page.getByText("1 table · 3 rows").waitFor();
  assert.deepEqual(await column(await ask(page, "What is the total amount?"), 1), ["321"]);
  noFaults();
});
