// The joins between the dataset's tables, in the side panel.

import { call, wasStopped } from "../api.js";
import { state } from "../state.js";
import { element, fill } from "../ui/dom.js";
import { empty, failure, waiting } from "../ui/notices.js";
import { dotted, percent } from "../ui/words.js";

/**
 * @typedef {{left: string, right: string, on: string, match_rate: string | null, cardinality: string,
 *   declared: boolean}} Join
 */

let fetching = new AbortController();

/** @param {HTMLElement} holder */
export async function listJoins(holder) {
  fetching.abort();
  const { signal } = (fetching = new AbortController());
  fill(holder, waiting("Looking for joins")).tabIndex = 0;
  try {
    /** @type {{joins: Join[], complete?: boolean}} */
    const { joins, complete } = await call("data/inspect", "joins", { signal });
    const why =
      state.conversation.dataset.tables.length > 1
        ? "No key is declared, and no values line up."
        : "There is only one table.";
    fill(
      holder,
      joins.length === 0 ? empty("No joins found", why) : element("ul", "", ...joins.map(joinEntry)),
      complete === false && element("p", "tip", "The search ran out of time, so there may be more."),
    );
  } catch (error) {
    if (!wasStopped(error)) fill(holder, failure(error));
  }
}

/** @param {Join} join */
function joinEntry({ left, right, on, match_rate, cardinality, declared }) {
  const side = (/** @type {string} */ name) => {
    const dot = name.indexOf(".");
    return element("div", "", element("strong", "", name.slice(0, dot)), element("wbr"), name.slice(dot));
  };
  const matched = match_rate !== null && `${percent(Number(match_rate))} match`;
  return element(
    "li",
    { className: "join", title: on },
    side(left),
    element("div", "parent", element("span", "arrow", "→"), side(right)),
    on.includes("(") && element("code", "", on),
    element("p", "", dotted(cardinality.replaceAll("-", " "), matched, declared ? "declared" : "inferred")),
  );
}
