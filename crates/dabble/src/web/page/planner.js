// Chooses who answers, and says plainly what is then sent where. Nothing typed here is stored by the page.

import { call } from "./api.js";
import { setPlanner, state } from "./state.js";
import { busy, formDialog, showFailure } from "./ui/dialog.js";
import { button, element, fill } from "./ui/dom.js";
import { field, input, segments, select } from "./ui/fields.js";
import { notice, toast } from "./ui/notices.js";
import { count } from "./ui/words.js";

/** @typedef {{providers: {name: string, needs_key: boolean}[], efforts: string[]}} Offers */

const BUILTIN = "builtin";
/** @type {Record<string, string>} */
const LABELS = { builtin: "No model", openai: "OpenAI", anthropic: "Anthropic", gemini: "Gemini", ollama: "Ollama" };
const SENT =
  "your questions, the names of tables and columns, sample values, rows of results, and your definitions, notes and documents";
const OFFLINE = "The built-in planner answers plain questions on this machine. Nothing is sent anywhere.";

export async function choosePlanner() {
  try {
    return await show(await call("planner/providers"));
  } catch (error) {
    await showFailure("Choose a model", error);
    return false;
  }
}

/** @param {Offers} offers */
function show({ providers, efforts }) {
  const { planner } = state.server;
  const before = planner.waiting ?? { llm: planner.name, address: planner.address, effort: planner.effort };
  let provider = before.llm.replace(/:.*/, "");
  const key = input("", { type: "password" });
  const address = input(before.address ?? "", { placeholder: "The provider's own", spellcheck: false });
  const model = input(before.llm.slice(provider.length + 1), { spellcheck: false });
  const effort = select([["", "The model's own"], ...efforts.map((name) => pair(name, name))], before.effort ?? "");
  const [statement, listed, problem, fields] = [
    element("div"),
    element("div"),
    element("div"),
    element("div", "stack"),
  ];
  const filled = () => ({
    provider,
    key: key.value,
    address: address.value,
    model: model.value,
    effort: effort.value || null,
  });
  let telling = new AbortController();

  const list = button("", () => busy(list, problem, listModels), "List the models");
  address.oninput = tellDestination;
  key.onchange = tellDestination;
  const names = [BUILTIN, ...providers.map(({ name }) => name)];
  const choice = segments(
    "Provider",
    names.map((name) => pair(name, LABELS[name] ?? name)),
    provider,
    (name) => {
      // A key is for one provider alone.
      [provider, key.value, address.value, model.value] = [name, "", "", ""];
      draw();
    },
  );
  draw();
  return formDialog({
    title: "Choose a model",
    body: [choice, fields, statement],
    action: "Try it and use it",
    onSubmit: async (signal) => {
      setPlanner(await call("planner/choose", filled(), { signal }));
      toast(`The planner is now ${state.server.planner.name}.`);
    },
  });

  function draw() {
    const needsKey = providers.find(({ name }) => name === provider)?.needs_key;
    const isKept = planner.name.startsWith(`${provider}:`);
    key.placeholder = isKept ? "The one in use" : needsKey ? "" : "Not needed, or set on the server";
    fill(listed);
    fill(problem);
    fields.hidden = provider === BUILTIN;
    fill(
      fields,
      field("Key", key, "It stays in the server's memory, and is written to no file. After a restart, type it again."),
      field(
        "Address",
        address,
        "Only for a gateway, or for a server of your own that speaks this provider's protocol.",
      ),
      element("div", "row ending", field("Model", model), list),
      listed,
      problem,
      field("Reasoning effort", effort),
    );
    tellDestination();
  }

  async function tellDestination() {
    telling.abort();
    telling = new AbortController();
    if (provider === BUILTIN) return void fill(statement, notice("info", OFFLINE));
    const { signal } = telling;
    /** @type {string} */
    const place = await call("planner/destination", filled(), { signal }).catch(() => "the address above");
    if (signal.aborted) return;
    const trial = element("p", "", "The trial sends one made-up request, with none of your data.");
    fill(
      statement,
      notice("warning", "With each question, ", element("strong", "", place), ` is sent ${SENT}.`, trial),
    );
  }

  async function listModels() {
    /** @type {string[]} */
    const models = await call("planner/models", filled());
    const menu = select([["", count(models.length, "model")], ...models.map((name) => pair(name, name))]);
    menu.onchange = () => (model.value = menu.value);
    fill(listed, field("Models at that address", menu));
  }
}

/**
 * @param {string} value
 * @param {string} label
 * @returns {[string, string]}
 */
function pair(value, label) {
  return [value, label];
}
