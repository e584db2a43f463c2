// The form that connects to a server or an object store. Nothing typed here is stored by the page.

import { element, fill } from "./dom.js";

/** @import {Field, Form} from "./state.js" */

/**
 * @param {Form[]} forms
 * @param {HTMLFormElement} form
 * @param {(title: string, connection: object) => unknown} onConnect
 * @param {() => unknown} onOtherService
 */
export function drawConnectForm(forms, form, onConnect, onOtherService) {
  const fields = element("div", "fields");
  const tls = element("input", { type: "checkbox" });
  const tlsLabel = element("label", "check", tls, "Require TLS");
  const draw = (/** @type {Form} */ chosen) => {
    fill(fields, ...chosen.fields.map(input));
    tlsLabel.hidden = !chosen.has_tls;
    onOtherService();
  };
  const choices = forms.map((choice, index) => {
    const properties = { type: "radio", name: "service", value: choice.service, checked: index === 0 };
    return element("label", "", element("input", { ...properties, onchange: () => draw(choice) }), choice.name);
  });
  fill(
    form,
    element("div", { className: "segments", role: "radiogroup", ariaLabel: "Service" }, ...choices),
    fields,
    element("div", "actions", tlsLabel, element("button", "primary", "Connect")),
    element("p", "tip", "dabble only reads. The secret goes to no model, log or file."),
  );
  if (forms[0]) draw(forms[0]);
  form.onsubmit = (event) => {
    event.preventDefault();
    const given = Object.fromEntries(new FormData(form));
    onConnect(`Connecting to ${given.host}`, { ...given, tls: tls.checked });
  };
}

/** @param {Field} field */
function input({ name, label, example: placeholder }) {
  const type = name === "password" ? "password" : "text";
  const properties = { name, type, placeholder, required: name === "host", spellcheck: false, autocapitalize: "off" };
  return element("label", "", label, element("input", properties));
}
