// Starts the page, and stands in for it while there is no conversation to show.

import { Failure, call, setToken, whenLockedOut } from "./api.js";
import "./bar.js";
import "./data/drop.js";
import "./panel.js";
import { on, setServer } from "./state.js";
import "./talk/composer.js";
import { openConversation, startConversation } from "./talk/conversation.js";
import "./talk/welcome.js";
import { closeDialogs } from "./ui/dialog.js";
import { button, byId, element, fill } from "./ui/dom.js";
import { drawIcons } from "./ui/icons.js";
import { failure, waiting } from "./ui/notices.js";
import "./ui/theme.js";
import { advice, worded } from "./ui/words.js";

const [app, gate] = [byId("app"), byId("gate")];

drawIcons();
whenLockedOut(showGate);
// Only now, so that nothing is typed into a conversation that is not there yet.
on("dataset", () => ([app.hidden, gate.hidden] = [false, true]));
addEventListener("hashchange", () => {
  // What a dialog was about is no longer shown.
  closeDialogs();
  start();
});
start();

async function start() {
  const token = /^#token=([\w.~+/=-]+)$/.exec(location.hash)?.[1];
  if (token) {
    setToken(token);
    history.replaceState(null, "", location.pathname);
  }
  const id = /^#c=(\w+)$/.exec(location.hash)?.[1];
  try {
    if (app.hidden) fill(gate, waiting("Opening")).hidden = false;
    setServer(await call("enter"));
    if (id !== undefined) await openConversation(id);
    else await startConversation();
  } catch (error) {
    showGate(error);
  }
}

/** @param {unknown} error */
function showGate(error) {
  const { status, message, hint } = error instanceof Failure ? error : new Failure({ message: String(error) });
  const logo = element("img", { src: "page/icon.svg", alt: "dabble", width: 40, height: 40 });
  const words = [element("h1", "", ...worded(message)), element("p", "", ...advice(hint ?? ""))];
  const afresh = () => {
    history.replaceState(null, "", location.pathname);
    start();
  };
  const onward = status === 410 ? button("primary", afresh, "Start a new one") : button("primary", start, "Try again");
  closeDialogs();
  [app.hidden, gate.hidden] = [true, false];
  fill(gate, logo, ...words, status === 401 ? tokenForm() : onward);
  /** @type {HTMLElement | null} */ (gate.querySelector("input, button"))?.focus();
}

function tokenForm() {
  const input = element("input", { type: "password", ariaLabel: "Token", placeholder: "Token", required: true });
  input.pattern = "[!-~]+";
  const form = element("form", "row", input, element("button", "primary", "Enter"));
  form.onsubmit = async (event) => {
    event.preventDefault();
    setToken(input.value.replace(/^.*#token=/, ""));
    await start();
    if (gate.querySelector("form")) gate.append(failure({ message: "that is not this server's token" }));
  };
  return form;
}
