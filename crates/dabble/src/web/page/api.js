// Calls the server: its API, and the routes that are only for this page, about the conversation that it shows.

import { state } from "./state.js";

/** @import {Message, Problem} from "./types.js" */

export class Failure extends Error {
  /**
   * @param {Problem} problem
   * @param {number} [status]
   */
  constructor({ message, hint, kind, fix }, status) {
    super(message);
    this.hint = hint;
    this.fix = fix;
    this.wasStopped = kind === "stopped";
    this.status = status;
  }
}

const STOPPED = { message: "stopped", kind: "stopped" };
const UNREACHABLE = { message: "the server does not answer", hint: "it may have been stopped. Try again in a moment." };

// With a token, this is all that ties conversations and uploads to their browser.
if (!localStorage.getItem("browser")) {
  const random = crypto.getRandomValues(new Uint8Array(16));
  localStorage.setItem("browser", [...random].map((byte) => byte.toString(16).padStart(2, "0")).join(""));
}

/** @type {(failure: Failure) => void} */
let onLockedOut = () => {};

/** @param {typeof onLockedOut} listener Hears that the conversation is gone, or that the token is wrong. */
export function whenLockedOut(listener) {
  onLockedOut = listener;
}

/** @param {string} token */
export function setToken(token) {
  localStorage.setItem("token", token);
}

/**
 * Calls the API.
 * @template T The shape of the reply, which the caller knows.
 * @param {"GET" | "POST" | "PATCH" | "DELETE"} method
 * @param {string} path
 * @param {{body?: unknown, signal?: AbortSignal}} [how] Hanging up stops the work on the server.
 * @returns {Promise<T>}
 */
export async function api(method, path, how) {
  const response = await send(method, `v1/${path}`, how);
  return response.status === 204 ? /** @type {T} */ (undefined) : connected(response.json());
}

/**
 * Calls one of the page's own routes.
 * @template T
 * @param {string} route
 * @param {unknown} body
 * @param {{signal?: AbortSignal, conversation?: string}} [how]
 * @returns {Promise<T>}
 */
export async function call(route, body = {}, how) {
  return connected((await send("POST", `api/${route}`, { body, ...how })).json());
}

/**
 * Has the server write a file, and saves it. Returns what the user should know about the file.
 * @param {string} route
 * @param {unknown} body
 * @param {AbortSignal} [signal]
 */
export async function download(route, body, signal) {
  /** @type {{link: string, notes: string[]}} */
  const { link, notes } = await call(route, body, { signal });
  Object.assign(document.createElement("a"), { href: link, download: "" }).click();
  return notes;
}

/**
 * @param {string} url
 * @param {unknown} body
 * @param {(message: Message) => void} onMessage
 * @param {AbortSignal} [signal]
 */
export async function stream(url, body, onMessage, signal) {
  const reader = (await send("POST", url, { body, signal })).body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  while (reader) {
    const { value } = await connected(reader.read());
    if (value === undefined) return;
    const lines = value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const message of lines.map((line) => /** @type {Message} */ (JSON.parse(line)))) {
      if (message.event === "failed") throw new Failure(message.error);
      onMessage(message);
    }
  }
}

/**
 * Only XMLHttpRequest tells how far an upload has come.
 * @param {Record<string, string>} query
 * @param {File} file
 * @param {(sent: number) => void} onProgress
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
export function upload(query, file, onProgress, signal) {
  return new Promise((resolve, reject) => {
    if (signal.aborted) throw new Failure(STOPPED);
    const request = new XMLHttpRequest();
    request.open("POST", `api/data/upload?${new URLSearchParams(query)}`);
    Object.entries(credentials()).forEach(([name, value]) => request.setRequestHeader(name, value));
    request.responseType = "json";
    request.upload.onprogress = ({ loaded }) => onProgress(loaded);
    request.onload = () => (request.status === 200 ? resolve() : reject(refusal(request.status, request.response)));
    request.onerror = () => reject(new Failure({ ...UNREACHABLE, message: `cannot send ${file.name}` }));
    request.onabort = () => reject(new Failure(STOPPED));
    signal.onabort = () => request.abort();
    request.send(file);
  });
}

/** @param {unknown} error */
export function wasStopped(error) {
  return error instanceof Failure && error.wasStopped;
}

/**
 * @param {string} method
 * @param {string} url
 * @param {{body?: unknown, signal?: AbortSignal, conversation?: string}} [how]
 */
async function send(method, url, { body, signal, conversation } = {}) {
  const headers = { ...credentials(conversation), "content-type": "application/json" };
  const response = await connected(fetch(url, { method, headers, body: JSON.stringify(body), signal }));
  if (response.ok) return response;
  const isAboutShown = url.startsWith(`v1/conversations/${state.conversation.id}/`);
  throw refusal(
    isAboutShown && response.status === 404 ? 410 : response.status,
    await response.json().catch(() => null),
  );
}

function credentials(conversation = state.conversation.id ?? "") {
  const token = localStorage.getItem("token");
  return {
    "dabble-page": "1",
    "dabble-visitor": localStorage.getItem("browser") ?? "",
    "dabble-conversation": conversation,
    // Without a token of ours, the header is left to a proxy's own login.
    ...(token && { authorization: `Bearer ${token}` }),
  };
}

/**
 * @param {number} status
 * @param {Problem | null} told
 */
function refusal(status, told) {
  const failure = new Failure(told ?? { ...UNREACHABLE, message: `the server answered with status ${status}` }, status);
  if (status === 401 || status === 410) onLockedOut(failure);
  return failure;
}

/**
 * @template T
 * @param {Promise<T>} pending
 */
function connected(pending) {
  return pending.catch((error) => {
    throw new Failure(error.name === "AbortError" ? STOPPED : UNREACHABLE);
  });
}
