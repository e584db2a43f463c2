// Earlier runs, from this page and from the command line.

import { call } from "./api.js";
import { add, replay } from "./conversation.js";
import { button, byId, dotted, element, empty, failure, fill, moment, notice } from "./dom.js";
import { load, openPicker } from "./picker.js";

/**
 * @import {Message, Outcome} from "./state.js"
 * @typedef {{run: string, at: string, question: string, dataset: string, outcome: Outcome | null}} Run
 */

const OUTCOMES = {
  answered: "",
  declined: "declined",
  budget: "out of budget",
  stopped: "stopped",
  outage: "failed",
  error: "failed",
};

/** @param {() => void} onOpen */
export async function listRuns(onOpen) {
  const entry = (/** @type {Run} */ run) => {
    const ending = run.outcome ? OUTCOMES[run.outcome] : "unfinished";
    const about = element(
      "span",
      "",
      dotted(moment(run.at), run.dataset),
      ending !== "" && element("span", "tag", ending),
    );
    return button("run", () => reopen(run).then(onOpen), element("strong", "", run.question), about);
  };
  try {
    const runs = /** @type {Run[]} */ (await call("runs"));
    const none = runs.length === 0 && empty("No runs yet", "Each question is kept here, with its answer and its SQL.");
    fill(byId("runs"), ...runs.map(entry), none);
  } catch (error) {
    fill(byId("runs"), failure(error));
  }
}

/** @param {Run} run */
async function reopen(run) {
  try {
    const { messages, is_current } = /** @type {{messages: Message[], is_current: boolean}} */ (
      await call("run", { run: run.run })
    );
    const turn = replay(messages, true);
    if (is_current) return;
    const switchOver = async () => {
      openPicker("choices");
      if (await load(`Loading ${run.dataset}`, { run: run.run })) await reopen(run);
    };
    const offer = notice(
      "info",
      "This is the record of a run on other data. ",
      button("link", switchOver, "Load that data, and continue"),
    );
    turn.querySelector(".question")?.after(offer);
  } catch (error) {
    add(failure(error));
  }
}
