// The scoreboard of the benchmarks.

import { call } from "./api.js";
import { openDialog } from "./ui/dialog.js";
import { element, fill } from "./ui/dom.js";
import { failure, notice, waiting } from "./ui/notices.js";

const LEGEND = "Pass@1 is the share of questions answered correctly, with its 95% interval.";

export async function openBoard() {
  const body = element("div", "body", waiting("Reading the scores"));
  openDialog("Scoreboard", "widest board", body);
  try {
    /** @type {{columns: string[], rows: string[][], unreadable: string[]}} */
    const { columns, rows, unreadable } = await call("board");
    // On a narrow screen a row becomes a card, whose cells each show their heading.
    const cell = (/** @type {string} */ text, /** @type {number} */ at) => {
      const made = element("td", "", text);
      made.dataset.heading = columns[at];
      return made;
    };
    const head = element("thead", "", element("tr", "", ...columns.map((text) => element("th", "", text))));
    const lines = rows.map((row) => element("tr", "", ...row.map(cell)));
    const table = element("table", "", head, element("tbody", "", ...lines));
    fill(body, table, element("p", "tip", LEGEND), ...unreadable.map((why) => notice("warning", why)));
  } catch (error) {
    fill(body, failure(error));
  }
}
