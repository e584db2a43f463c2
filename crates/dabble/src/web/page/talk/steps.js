// A run's steps: a list that grows while it runs, and folds into one line when it ends.

import { element, fill } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { count, dotted, duration } from "../ui/words.js";

/** @import {Called, Message, Returned} from "../types.js" */

const ARGUMENT_CHARACTERS = 4000;

export class Steps {
  constructor() {
    const [status, started] = [element("span", "", "Working"), Date.now()];
    this.clock = setInterval(() => fill(status, `Working · ${Math.round((Date.now() - started) / 1000)} s`), 1000);
    this.summary = element("summary", "", element("span", "spinner"), status);
    this.list = element("ol");
    this.node = element("details", { className: "steps running", open: true }, this.summary, this.list);
    this.calls = 0;
    /** @type {{mark: HTMLElement, outcome: HTMLElement, body: HTMLElement} | undefined} */
    this.pending = undefined;
  }

  /** @param {Message} message */
  hear(message) {
    if (message.event === "thought") this.list.append(element("li", "thought", message.text));
    else if (message.event === "called") this.call(message);
    else if (message.event === "returned") this.settle(message);
  }

  /** @param {...(string | false)} costs */
  end(...costs) {
    clearInterval(this.clock);
    if (this.pending) fill(this.pending.mark, icon("stop"));
    fill(this.summary, dotted(count(this.calls, "step"), ...costs));
    Object.assign(this.node, { className: "steps", open: false, hidden: this.list.childElementCount === 0 });
  }

  /** @param {Called} called */
  call(called) {
    const [mark, outcome] = [element("span", "mark", element("span", "spinner")), element("span", "outcome")];
    const named = listed(called.arguments);
    const brief = element("code", "", named.map(([, text]) => text).join(", "));
    const line = element("summary", "", mark, element("span", "tool", called.tool), brief, outcome);
    const given = named.map(([name, text]) => `${name}: ${text}`).join("\n");
    const body = element("div", "", given !== "" && element("pre", { tabIndex: 0 }, given));
    this.list.append(element("li", "", element("details", "", line, body)));
    this.pending = { mark, outcome, body };
    this.calls += 1;
  }

  /** @param {Returned} returned */
  settle({ failed, row_count, text, millis }) {
    if (!this.pending) return;
    const { mark, outcome, body } = this.pending;
    fill(mark, icon(failed ? "close" : "check")).classList.add(failed ? "failed" : "done");
    fill(outcome, dotted(failed ? "failed" : row_count !== null && count(row_count, "row"), duration(millis)));
    body.append(element("pre", { className: "returned", tabIndex: 0 }, text));
    this.pending = undefined;
  }
}

/**
 * Each argument's name and text. A model may have sent something that is no object.
 * @param {unknown} given
 */
function listed(given) {
  const named = Object.entries(given instanceof Object && !Array.isArray(given) ? given : { arguments: given });
  return named
    .filter(([, value]) => value !== null)
    .map(([name, value]) => {
      const text = typeof value === "string" ? value : JSON.stringify(value);
      return [name, text.length > ARGUMENT_CHARACTERS ? `${text.slice(0, ARGUMENT_CHARACTERS)}…` : text];
    });
}
