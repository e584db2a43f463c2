// What is known about the data: definitions, documents, checked questions, tests and reports.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";

import { ask, choose, column, control, dialog, drop, ended, look, save, upload, visit } from "./support/page.js";
import { folder, scripted, serve } from "./support/servers.js";

const ORDERS = "id,placed,status,amount\n1,2024-03-01,paid,120\n2,2024-05-09,refunded,80\n3,2024-06-30,paid,45\n";
const PROJECT = {
  "shop/dabble.toml":
    "version = 1\n[sources]\norders = 'orders.csv'\n[metrics.takings]\ntable = 'orders'\nsql = 'sum(amount)'\n",
  "shop/orders.csv": ORDERS,
  "shop/reports/status.md":
    "# Orders that are {{ $status }}\n\n```sql n\nSELECT sum(amount) AS total FROM orders WHERE status = $status\n```\n",
};

test("an upload gets a metric and a checked question, whose test fails on new data, and a report that runs again", async (t) => {
  const server = await serve(t);
  const { page, noFaults } = await visit(t, server.link);
  await upload(page, { "orders.csv": ORDERS });
  await control(page, "Knowledge").click();
  await control(page, "Add a metric").click();
  await page.getByLabel("Name").last().fill("revenue");
  await page.getByLabel("Formula").fill("sum(amont)");
  await page.getByLabel("Only rows where").fill("status = 'paid'");
  await page.getByLabel("Other words for it").fill("turnover");
  await control(page, "Save").click();
  assert.match(await page.getByRole("alert").innerText(), /amont/);
  await look(page, "metric");
  await page.getByLabel("Formula").fill("sum(amount)");
  await control(page, "Save").click();
  await page.getByText("sum(amount) from orders where status = 'paid'").waitFor();
  await control(page, "Set the fiscal year").click();
  await page.getByLabel("Its first day").fill("04-01");
  await control(page, "Save").click();
  await page.getByText("It starts on 04-01").waitFor();
  await look(page, "definitions");
  await page.keyboard.press("Escape");

  const turn = await ask(page, "What is the turnover?");
  assert.deepEqual(await column(turn, 1), ["165"]);
  await control(page, "Keep as checked").click();
  await look(page, "keep");
  await control(page, "Keep").click();
  await page.locator("#toast", { hasText: "Kept as checked." }).waitFor();
  await control(page, "Report").click();
  await control(page, "Keep to run again").click();
  await page.getByText("Kept as reports/report-on-orders.md").waitFor();

  await server.restart();
  await page.reload();
  assert.match(await (await ask(page, "what is the turnover")).innerText(), /Checked:/);
  await drop(page, { "orders.csv": `${ORDERS}4,2024-07-01,paid,10\n` });
  await page.getByRole("button", { name: "Update orders" }).click();
  await page.getByText("1 table · 4 rows").waitFor();
  await control(page, "Knowledge").click();
  await page.getByRole("tab", { name: "Checked questions" }).click();
  await control(page, "Run the tests").click();
  await page.getByText("expected [165], but got [175]").waitFor();
  await look(page, "tests");
  await control(page, "Edit What is the turnover?").click();
  await control(page, "Save").click();
  await dialog(page, "Edit the checked question").waitFor({ state: "detached" });
  await control(page, "Run the tests").click();
  await page.getByText("2 passed, 0 failed").waitFor();
  await control(page, "Test the planner").click();
  await page.getByText("1 passed, 0 failed").waitFor();

  await page.getByRole("tab", { name: "Reports" }).click();
  await control(page, "Run reports/report-on-orders.md").click();
  assert.match((await save(control(page, "Markdown"))).text, /\| 175 \|/);
  noFaults();
});

test("a note, a description and a document each reach the model", async (t) => {
  const model = await scripted(t, ["It is 245.", "It is 165."]);
  const { page, noFaults } = await visit(t, (await serve(t, model)).link);
  await upload(page, { "orders.csv": ORDERS });
  await ask(page, "What did we earn?");
  await control(page, "Knowledge").click();
  await page.getByRole("tab", { name: "Descriptions" }).click();
  await control(page, "Edit orders").click();
  await page.getByLabel("Description of amount").fill("In doubloons.");
  await look(page, "describe");
  await control(page, "Save").click();
  await page.getByText("1 of 4 columns described").waitFor();
  await page.getByRole("tab", { name: "Documents" }).click();
  await choose(control(page, "Upload"), { "policy.md": "# Policy\n\nRefunds take a week.\n" });
  await control(page, "Open knowledge/policy.md").click();
  await page.getByLabel("Text", { exact: true }).fill("# Policy\n\nRefunds take a fortnight.\n");
  await look(page, "document");
  await control(page, "Save").click();
  await dialog(page, "policy.md").waitFor({ state: "detached" });
  await look(page, "documents");
  await page.keyboard.press("Escape");

  await control(page, "Correct with a note").click();
  await page.getByLabel("What should it have known?").fill("Refunded orders earn nothing.");
  await look(page, "correct");
  await control(page, "Save and ask again").click();
  await (await ended(page.locator("article").nth(1))).getByText("It is 165.").waitFor();
  for (const words of [/doubloons/, /fortnight/, /earn nothing/]) assert.match(model.requests[1]?.body ?? "", words);
  noFaults();
});

test("a guest uploads a whole project, and can run but not change the server's", async (t) => {
  const shop = join(await folder(t, PROJECT), "shop");
  const variables = { DABBLE_TOKEN: "a-token-for-this-test" };
  const { page, noFaults } = await visit(t, (await serve(t, { options: ["-d", shop], variables })).link);
  await control(page, "Knowledge").click();
  await page.getByText("sum(amount) from orders").waitFor();
  assert.equal(await page.getByRole("button", { name: /^(Edit|Add)/ }).count(), 0);
  await page.getByRole("tab", { name: "Reports" }).click();
  await look(page, "read-only");
  await control(page, "Run reports/status.md").click();
  await page.getByLabel("status", { exact: true }).fill("refunded");
  const report = await save(control(page, "Web page"));
  assert.deepEqual([report.name, /refunded<\/h1>.*>80</s.test(report.text)], ["status-refunded.html", true]);
  await look(page, "run-report");
  await page.reload();

  await control(page, "Load your own files").click();
  await choose(control(page, "Choose a folder"), shop);
  await page.getByRole("button", { name: "Make a new dataset" }).click();
  await page.locator("dialog").first().waitFor({ state: "detached" });
  await control(page, "Knowledge").click();
  await control(page, "Edit takings").click();
  await control(page, "Delete").click();
  await control(page, "Edit takings").waitFor({ state: "detached" });
  noFaults();
});
