// The drawing of a plot: its axes, its dots, and a strip beneath them for the points that failed.
import { h } from "./dom.js";
import { clip } from "./format.js";
import { acrossTicks, upwardTicks, widthOf } from "./scale.js";
import { colour } from "./widgets.js";

const MARGIN = { right: 24, top: 30, bottom: 46 };
const LEAST_LEFT = 56;
const LABEL_INSET = 10;
const STRIP = 22;

// frameOf lays out the axes of two scales. Its left margin is as wide as the labels need.
export function frameOf(xs, ys, height, hasStrip) {
  const width = Math.max((document.getElementById("main")?.clientWidth ?? 0) - 2, 240);
  const floor = height - MARGIN.bottom - (hasStrip ? STRIP : 0);
  const yTicks = upwardTicks(ys, floor - MARGIN.top);
  const left = Math.ceil(Math.max(LEAST_LEFT, ...yTicks.map(([, label]) => widthOf(label) + LABEL_INSET + 16)));
  const right = width - MARGIN.right;
  const across = (share) => left + share * (right - left);
  const upward = (share) => floor + share * (MARGIN.top - floor);
  return {
    width, height, left, right,
    stripY: hasStrip && floor + STRIP / 2 + 2,
    x: (value) => across(xs.share(value)),
    y: (value) => upward(ys.share(value)),
    xTicks: acrossTicks(xs, right - left, MARGIN.right - 2).map(([share, label]) => [across(share), label]),
    yTicks: yTicks.map(([share, label]) => [upward(share), label]),
  };
}

export function axes({ height, left, right, stripY, xTicks, yTicks }, xName, yName) {
  return [
    yTicks.map(([y, label]) => [h("line.grid", { x1: left, x2: right, y1: y, y2: y }), h("text.tick.y", { x: left - LABEL_INSET, y }, label)]),
    xTicks.map(([x, label]) => h("text.tick.x", { x, y: height - 28 }, label)),
    stripY && h("text.failed.y", { x: left - LABEL_INSET, y: stripY }, "failed"),
    h("text.name", { x: 16, y: 18 }, clip(yName, 40)),
    h("text.name.x", { x: (left + right) / 2, y: height - 9 }, clip(xName, 40)),
  ];
}

const place = ({ x, y }) => `M${x.toFixed(1)} ${y.toFixed(1)}`;

export const dotsPath = (dots, many) => h("path.dots", { class: many && "many", d: dots.map((dot) => `${place(dot)}h.01`).join("") });
export const crossesPath = (dots) => h("path.crosses", { d: dots.map((dot) => `${place(dot)}m-3.5 -3.5l7 7m0 -7l-7 7`).join("") });
export const inColour = (index, ...marks) => h("g", { style: { "--colour": colour(index) } }, marks);
