// Questions to click on.

import { call } from "../api.js";
import { button, element, fill } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { ask } from "./conversation.js";

/** @param {string[]} texts */
export function questions(texts) {
  const question = (/** @type {string} */ text) =>
    button("", () => ask(text), element("span", "", text), icon("forward"));
  return element("div", "examples", ...texts.map(question));
}

/**
 * Those that the built-in planner has tried on this dataset. Returns at once, and fills in later. The page works as well
 * without them, so a failure leaves it empty.
 * @param {AbortSignal} [signal]
 */
export function examples(signal) {
  const holder = element("div", { className: "examples", ariaBusy: "true" });
  call("data/inspect", "examples", { signal })
    .then(
      (texts) => fill(holder, ...questions(texts).children),
      () => {},
    )
    .then(() => (holder.ariaBusy = null));
  return holder;
}
