// The form that connects to a server or an object store. Nothing typed here is stored by the page.

import { state } from "../state.js";
import { element, fill } from "../ui/dom.js";
import { checkbox, field, input, segments } from "../ui/fields.js";

/** @import {Field} from "../types.js" */

/** @param {(title: string, connection: object) => unknown} onConnect */
export function connectForm(onConnect) {
  const { forms } = state.server;
  const fields = element("div", "fields");
  const tls = checkbox(false, "Require TLS");
  let service = "";
  const choose = (/** @type {string} */ name) => {
    const chosen = forms.find((form) => form.service === name);
    service = name;
    fill(fields, ...(chosen?.fields.map(fieldOf) ?? []));
    tls.node.hidden = !chosen?.has_tls;
  };
  choose(forms[0]?.service ?? "");
  const form = element(
    "form",
    { className: "stack", autocomplete: "off" },
    segments(
      "Service",
      forms.map(({ service, name }) => [service, name]),
      service,
      choose,
    ),
    fields,
    element("div", "actions", tls.node, element("span", "spacer"), element("button", "primary", "Connect")),
    element("p", "tip", "dabble only reads. The secret goes to no model, log or file."),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    const given = Object.fromEntries(new FormData(form));
    onConnect(`Connecting to ${given.host}`, { ...given, service, tls: tls.box.checked });
  };
  return form;
}

/** @param {Field} asked */
function fieldOf({ name, label, example: placeholder }) {
  const type = name === "password" ? "password" : "text";
  return field(
    label,
    input("", { name, type, placeholder, required: name === "host", spellcheck: false, autocapitalize: "off" }),
  );
}
