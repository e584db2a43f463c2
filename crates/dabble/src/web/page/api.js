// Calls the server, about the conversation that the page shows.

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
    this.wasStopped = kind === "Cancelled";
    this.status = status;
  }
}

const STOPPED = { message: "stopped", kind: "Cancelled" };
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
 * @template T The shape of the reply, which the caller knows.
 * @param {string} route
 * @param {unknown} body
 * @param {{signal?: AbortSignal, conversation?: string}} [how] Hanging up stops the work on the server.
 * @returns {Promise<T>}
 */
export async function call(route, body = {}, { signal, conversation } = {}) {
  return connected((await post(route, body, signal, conversation)).json());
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
 * @param {string} route
 * @param {unknown} body
 * @param {(message: Message) => void} onMessage
 * @param {AbortSignal} [signal]
 */
export async function stream(route, body, onMessage, signal) {
  const reader = (await post(route, body, signal)).body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  while (reader) {
    const { value } = await connected(reader.read());
    if (value === undefined) return;
    const lines = value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const message of lines.map((line) => /** @type {Message} */ (JSON.parse(line)))) {
      if (message.is === "failed") throw new Failure(message.error);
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
 * @param {string} route
 * @param {unknown} body
 * @param {AbortSignal | null} signal
 * @param {string} [conversation]
 */
async function post(route, body, signal = null, conversation) {
  const headers = { ...credentials(conversation), "content-type": "application/json" };
  const response = await connected(
    fetch(`api/${route}`, { method: "POST", headers, body: JSON.stringify(body), signal }),
  );
  if (!response.ok) throw refusal(response.status, await response.json().catch(() => null));
  return response;
}

function credentials(conversation = state.conversation.id ?? "") {
  const token = localStorage.getItem("token");
  return {
    "dabble-browser": localStorage.getItem("browser") ?? "",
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
