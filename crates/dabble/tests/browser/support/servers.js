// Starts dabble and a scripted model for a test, on loopback.

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, readFile, readdir, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";

/**
 * @import {TestContext} from "node:test"
 * @typedef {string | [tool: string, given: object] | AsyncIterable<string>} Reply An answer, a call, or an answer's
 *   pieces. A stream of pieces breaks off where it throws.
 */

const { DABBLE = "dabble", PATH, LD_LIBRARY_PATH } = process.env;

/**
 * A new folder with these files, which goes when the test ends.
 * @param {TestContext} test
 * @param {Record<string, string>} files
 */
export async function folder(test, files) {
  const root = await mkdtemp(join(tmpdir(), "dabble-browser-"));
  test.after(() => rm(root, { recursive: true, maxRetries: 5 }));
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(join(root, name)), { recursive: true });
    await writeFile(join(root, name), content);
  }
  return root;
}

/**
 * @param {TestContext} test
 * @param {{options?: string[], variables?: Record<string, string>}} how
 */
export async function serve(test, { options = [], variables = {} } = {}) {
  let stop = async () => {};
  test.after(() => stop());
  const home = await folder(test, {});
  const env = { PATH, LD_LIBRARY_PATH, HOME: home, DABBLE_HOME: home, DABBLE_OFFLINE: "1", ...variables };
  const start = async (/** @type {string} */ port) => {
    const server = spawn(DABBLE, ["serve", "--port", port, ...options], { env, cwd: home });
    const closed = once(server, "close");
    let said = "";
    server.stderr.on("data", (text) => (said += text));
    stop = async () => void (server.kill() && (await closed));
    for await (const link of createInterface(server.stdout)) return link;
    await closed;
    throw new Error(`dabble serve did not start: ${said}`);
  };
  const link = await start("0");
  return {
    link,
    /** On the same port, so that a browser keeps what it has stored. */
    restart: () => stop().then(() => start(new URL(link).port)),
    /** @param {...string} command */
    run: (...command) => spawnSync(DABBLE, command, { env, cwd: home, encoding: "utf8" }),
    /**
     * The names of the server's files that hold the text.
     * @param {string} text
     */
    filesWith: async (text) => {
      const files = (await readdir(home, { recursive: true, withFileTypes: true })).filter((entry) => entry.isFile());
      const contents = await Promise.all(
        files.map((file) => readFile(join(file.parentPath, file.name)).catch(() => "")),
      );
      return files.filter((_, at) => contents[at]?.includes(text)).map((file) => file.name);
    },
  };
}

/**
 * A model that gives these replies in order, and then refuses.
 * @param {TestContext} test
 * @param {Reply[]} replies
 */
export async function scripted(test, replies) {
  /** @type {{body: string, key: string | undefined}[]} */
  const requests = [];
  const server = createServer(async (request, response) => {
    if (request.url === "/v1/models") return response.end(JSON.stringify({ data: [{ id: "scripted" }] }));
    if (request.method !== "POST") return response.writeHead(404).end();
    requests.push({ body: JSON.stringify(await json(request)), key: request.headers.authorization });
    const reply = replies.shift();
    if (typeof reply === "object" && !Array.isArray(reply)) return streamed(reply, response);
    response.writeHead(reply ? 200 : 401, { "content-type": "application/json" });
    response.end(JSON.stringify(reply ? completion(reply) : { error: { message: "the key is not valid" } }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  test.after(() => server.close());
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  const address = `http://127.0.0.1:${port}/v1`;
  return { address, requests, variables: { DABBLE_LLM: "openai:scripted", OPENAI_BASE_URL: address } };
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
