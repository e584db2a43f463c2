// Questions that the built-in planner has tried on this dataset, and can answer.

import { call } from "./api.js";
import { button, element, fill, icon } from "./dom.js";

/**
 * Returns at once, and fills in later. The page works as well without examples, so a failure leaves it empty.
 * @param {(question: string) => unknown} ask
 * @param {AbortSignal} [signal]
 */
export function examples(ask, signal) {
  const holder = element("div", { className: "examples", ariaBusy: "true" });
  const example = (/** @type {string} */ text) =>
    button("", () => ask(text), element("span", "", text), icon("forward"));
  call("inspect", "examples", signal)
    .then(
      (questions) => fill(holder, .../** @type {string[]} */ (questions).map(example)),
      () => {},
    )
    .then(() => (holder.ariaBusy = null));
  return holder;
}
