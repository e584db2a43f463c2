// The scoreboard of `dabble bench`.

import { call } from "./api.js";
import { byId, element, empty, failure, fill, notice, waiting, withCode } from "./dom.js";

/** @typedef {{columns: string[], rows: string[][], unreadable: string[]}} Board */

const LEGEND = "Pass@1 is the share of questions answered correctly, with its 95% interval.";

byId("board-open").onclick = async () => {
  const body = fill(byId("board-body"), waiting("Reading the scores"));
  byId("board", HTMLDialogElement).showModal();
  try {
    const board = /** @type {Board} */ (await call("board"));
    const none = empty("No scores yet", ...withCode("`dabble bench pkdd` scores a planner, and needs no download."));
    fill(
      body,
      ...(board.rows.length > 0 ? scores(board) : [none]),
      ...board.unreadable.map((why) => notice("warning", why)),
    );
  } catch (error) {
    fill(body, failure(error));
  }
};

/** @param {Board} board */
function scores({ columns, rows }) {
  const line = (/** @type {"th" | "td"} */ tag, /** @type {string[]} */ cells) =>
    element("tr", "", ...cells.map((text) => element(tag, "", element("div", "", text))));
  const body = element("tbody", "", ...rows.map((row) => line("td", row)));
  const table = element("table", "", element("thead", "", line("th", columns)), body);
  return [element("div", "result", element("div", "grid", table)), element("p", "tip", LEGEND)];
}
