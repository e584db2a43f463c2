// Choosing a model.

import assert from "node:assert/strict";
import { test } from "node:test";

import { ask, control, dialog, ended, look, visit } from "./support/page.js";
import { scripted, serve } from "./support/servers.js";

const KEY = "sk-typed-on-the-page";
/** @type {import("./support/servers.js").Reply} */
const TRIAL = ["run_sql", { sql: "SELECT 1" }];

test("a model is chosen after a decline, and its key is in memory alone", async (t) => {
  const model = await scripted(t, [TRIAL, "Light scatters.", TRIAL]);
  const server = await serve(t);
  const { page, noFaults } = await visit(t, server.link);
  const { page: other } = await visit(t, server.link);
  await other.getByLabel("Your question").waitFor();
  await (await ask(page, "Why is the sky blue?")).getByRole("button", { name: "Ask a language model" }).click();
  await page.getByText("Nothing is sent anywhere.").waitFor();
  await page.getByLabel("OpenAI").check();
  await page.getByText("https://api.openai.com/v1").waitFor();
  await page.getByLabel("Address", { exact: true }).fill(model.address);
  await page.getByLabel("Key", { exact: true }).fill(KEY);
  await dialog(page, "Choose a model").getByText(`${model.address} is sent your questions`).waitFor();
  await control(page, "List the models").click();
  await page.getByLabel("Models at that address").selectOption("scripted");
  await look(page, "planner");
  await control(page, "Try it and use it").click();

  assert.equal(await (await ended(page.locator("article").nth(1))).locator(".answer").innerText(), "Light scatters.");
  assert.match(await page.locator("#planner").innerText(), /openai:scripted: questions and rows go to http:\/\/127/);
  // It still says that nothing leaves this machine.
  await (await ask(other, "And a secret?")).getByText("so nothing was sent").waitFor();
  assert.match(await other.locator("#planner").innerText(), /openai:scripted/);
  assert.deepEqual(
    model.requests.map(({ key }) => key),
    [`Bearer ${KEY}`, `Bearer ${KEY}`],
  );
  assert.doesNotMatch(model.requests[0]?.body ?? "", /sky|loan/);
  assert.deepEqual(await server.filesWith(KEY), []);
  assert.doesNotMatch(await page.evaluate(() => JSON.stringify([localStorage, sessionStorage])), /sk-/);

  await server.restart();
  await page.reload();
  await control(page, "Type the key for openai:scripted again").click();
  assert.match(await page.locator("#planner").innerText(), /^Planner builtin/);
  assert.equal(await page.getByLabel("Address", { exact: true }).inputValue(), model.address);
  await page.getByLabel("Key", { exact: true }).fill(KEY);
  await page.keyboard.press("Enter");
  await page.locator("#planner strong", { hasText: "openai:scripted" }).waitFor();
  noFaults();
});

test("a model that fails its trial is not used, and a typed address never gets the server's own key", async (t) => {
  const [own, typed] = [await scripted(t, []), await scripted(t, [])];
  const variables = { OPENAI_BASE_URL: own.address, OPENAI_API_KEY: "sk-of-the-server" };
  const { page, noFaults } = await visit(t, (await serve(t, { variables })).link);
  await control(page, "Choose a model").click();
  await page.getByLabel("OpenAI").check();
  await page.getByLabel("Address", { exact: true }).fill(typed.address);
  await page.getByLabel("Model", { exact: true }).fill("scripted");
  await page.keyboard.press("Enter");
  assert.match(await page.getByRole("alert").innerText(), /the key is not valid/);
  await look(page, "planner-refused");
  assert.deepEqual(
    typed.requests.map(({ key }) => key),
    [undefined],
  );
  assert.match(await page.locator("#planner").innerText(), /^Planner builtin/);
  noFaults();
});
