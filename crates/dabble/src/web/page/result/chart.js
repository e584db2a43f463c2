// A chart, drawn by the server to fit. Pointing at it, or the arrow keys, tell its exact values.

import { call, download, wasStopped } from "../api.js";
import { busy } from "../ui/dialog.js";
import { button, element, fill, whenNear } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { notice, waiting } from "../ui/notices.js";
import { advice, worded } from "../ui/words.js";

/**
 * @import {Place, Problem} from "../types.js"
 * @typedef {{area: [left: number, top: number, right: number, bottom: number], label: string, value: string}} Mark
 */

/** A pointer that is further from every mark tells of none. */
const REACH_PIXELS = 40;
/** It is drawn again when its room changes by so much. */
const WIDTH_STEP = 40;
/** @type {Record<string, number>} */
const KEYS = {
  ArrowRight: 1,
  ArrowDown: 1,
  ArrowLeft: -1,
  ArrowUp: -1,
  PageDown: 20,
  PageUp: -20,
  End: Infinity,
  Home: -Infinity,
};

/** @param {{place: Place, chart: number}} which */
export function chart(which) {
  const [holder, problem] = [element("div", "picture", waiting("Drawing")), element("div")];
  const footer = element("span", "downloads", icon("download"), saveButton("PNG"), saveButton("SVG"));
  const node = element("figure", "chart", holder, footer, problem);
  let width = 0;
  let drawing = new AbortController();
  whenNear(node, () => new ResizeObserver(draw).observe(node));
  return node;

  async function draw() {
    if (node.clientWidth === 0 || Math.abs(node.clientWidth - width) < WIDTH_STEP) return;
    width = node.clientWidth;
    drawing.abort();
    drawing = new AbortController();
    try {
      fill(holder, picture(await call("result/chart", { ...which, width }, { signal: drawing.signal })));
      footer.hidden = false;
    } catch (error) {
      if (wasStopped(error)) return;
      const { message, hint } = /** @type {Problem} */ (error);
      footer.hidden = true;
      fill(holder, notice("warning", ...worded(message), hint && element("p", "", ...advice(hint))));
    }
  }

  /** @param {"PNG" | "SVG"} format */
  function saveButton(format) {
    const save = async () => {
      const notes = await download("result/download-chart", { chart: { ...which, width }, is_png: format === "PNG" });
      fill(problem, ...notes.map((note) => notice("warning", ...worded(note))));
    };
    const made = button("quiet", () => busy(made, problem, save), format);
    return Object.assign(made, { ariaLabel: `Save the chart as ${format}` });
  }
}

/**
 * As an image, an SVG can run no script and load nothing.
 * @param {{title: string, svg: string, marks: Mark[]}} drawn
 */
function picture({ title, svg, marks }) {
  const image = element("img", {
    src: `data:image/svg+xml;charset=utf-8,${encodeURIComponent(svg)}`,
    alt: `Chart: ${title}`,
  });
  const [ring, tip] = [
    element("div", { className: "ring", hidden: true }),
    element("div", { className: "value", role: "status" }),
  ];
  const label = `${title}. The arrow keys read its values.`;
  const node = element(
    "div",
    { tabIndex: marks.length > 0 ? 0 : -1, role: "group", ariaLabel: label },
    image,
    ring,
    tip,
  );
  let at = -1;

  node.onpointermove = node.onpointerdown = (event) => point(nearest(marks, image.getBoundingClientRect(), event));
  node.onpointerleave = ({ pointerType }) => void (pointerType === "mouse" && point(-1));
  node.onblur = () => point(-1);
  node.onfocus = () => void (at < 0 && node.matches(":focus-visible") && point(0));
  node.onkeydown = (event) => {
    const step = KEYS[event.key];
    if (step === undefined) return;
    event.preventDefault();
    point(Math.min(Math.max(at + step, 0), marks.length - 1));
  };
  return node;

  /** @param {number} index */
  function point(index) {
    if (index === at) return;
    const mark = marks[(at = index)];
    ring.hidden = !mark;
    if (!mark) return void fill(tip);
    fill(tip, element("span", "", mark.label), " ", element("strong", "", mark.value));
    mark.area.forEach((share, side) =>
      node.style.setProperty(["--left", "--top", "--right", "--bottom"][side] ?? "", `${share * 100}%`),
    );
  }
}

/**
 * The index of the mark, or -1. Of two that are as near, the later one is drawn on top.
 * @param {Mark[]} marks
 * @param {DOMRect} box
 * @param {PointerEvent} event
 */
function nearest(marks, box, { clientX, clientY }) {
  const [x, y] = [(clientX - box.left) / box.width, (clientY - box.top) / box.height];
  let [best, least] = [-1, REACH_PIXELS];
  marks.forEach(({ area: [left, top, right, bottom] }, index) => {
    const distance = Math.hypot(
      Math.max(left - x, x - right, 0) * box.width,
      Math.max(top - y, y - bottom, 0) * box.height,
    );
    if (distance <= least) [best, least] = [index, distance];
  });
  return best;
}
