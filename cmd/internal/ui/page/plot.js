// A plot of any of a sweep's results against any of its parameters.
import { axes, crossesPath, dotsPath, frameOf, inColour } from "./chart.js";
import { h } from "./dom.js";
import { clip, count, number, plural } from "./format.js";
import { numeric, scaleOf, textOf } from "./scale.js";
import { choose, state } from "./state.js";
import { card, colour, COLOURS, empty, select } from "./widgets.js";

const HEIGHT = 330;
const NEAR_PIXELS = 24;

export const shown = (value, digits) => (typeof value === "number" ? number(value, digits) : clip(textOf(value), 40));

export function pointName(sweep, row) {
  const names = [...(sweep.params ?? []), ...("repeat" in row ? ["repeat"] : [])];
  return [...new Set(names)].map((name) => `${name}=${clip(textOf(row[name] ?? ""), 40)}`).join(" ");
}

// means is the path through the mean height at each x.
function means(dots) {
  const sums = new Map();
  for (const { x, y } of dots) sums.set(x, [(sums.get(x)?.[0] ?? 0) + y, (sums.get(x)?.[1] ?? 0) + 1]);
  return sums.size > 60 ? "" : [...sums].sort(([a], [b]) => a - b).map(([x, [sum, n]], i) => `${i ? "L" : "M"}${x} ${sum / n}`).join("");
}

// pointing returns the mark that is being read, and the handlers by which a pointer or the arrows choose one.
function pointing(marks) {
  const wanted = JSON.stringify(state.view.pointed);
  const pointed = state.view.pointed && marks.find((mark) => JSON.stringify(mark.row) === wanted);
  const onpointermove = (event) => {
    const box = event.currentTarget.getBoundingClientRect();
    const distance = (mark) => Math.hypot(box.left + mark.x - event.clientX, box.top + mark.y - event.clientY);
    const nearest = marks.reduce((best, mark) => (distance(mark) < distance(best) ? mark : best));
    const row = distance(nearest) < NEAR_PIXELS ? nearest.row : null;
    if (row !== state.view.pointed) choose({ pointed: row });
  };
  const onkeydown = (event) => {
    const by = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    const ordered = [...marks].sort((a, b) => a.x - b.x || b.y - a.y);
    if (by) choose({ pointed: ordered.at((Math.max(ordered.indexOf(pointed), by > 0 ? -1 : 0) + by) % ordered.length).row });
  };
  const forget = () => choose({ pointed: null });
  return { pointed, handlers: { onpointermove, onkeydown, onpointerleave: forget, onblur: forget } };
}

// choicesOf says what can be plotted, and what is.
function choicesOf(sweep, ok, failed) {
  const { view } = state;
  const params = sweep.params ?? [];
  const results = [...(sweep.results ?? []), "seconds", "cost"];
  const inputs = [...params, "host"];
  const groups = inputs.filter((name) => new Set(ok.map((row) => textOf(row[name]))).size <= COLOURS);
  const isNumeric = (rows) => (name) => rows.some((row) => Number.isFinite(numeric(row[name])));
  // The defaults are fixed once there is something to go by, so that the plot does not change under the eye.
  view.y ??= [sweep.search?.field, ...results].filter((name) => results.includes(name)).find(isNumeric(ok));
  view.x ??= params.find(isNumeric([ok[0] ?? failed[0]])) ?? inputs[0];
  return { results, inputs, groups, x: view.x, y: view.y ?? results[0], by: groups.includes(view.by) ? view.by : "" };
}

function tools({ results, inputs, groups, x, y, by }, xs, ys) {
  const toggle = (label, name) =>
    h("label.field", { key: name }, h("input", { id: name, type: "checkbox", checked: !!state.view[name], onchange: (event) => choose({ [name]: event.target.checked }) }), label);
  return [
    select("Plot", y, results, (y) => choose({ y })),
    select("against", x, inputs, (x) => choose({ x })),
    select("colour by", by, [["", "nothing"], ...groups], (by) => choose({ by })),
    xs.canLog && toggle("log x", "logX"),
    ys.canLog && toggle("log y", "logY"),
  ];
}

function footer(sweep, y, ys, dots, crosses) {
  const { pointed } = state.view;
  const describe = (row) => (row.status === "failed"
    ? [h("strong.stderr", "Failed"), ` at ${pointName(sweep, row)}: ${clip(row.error ?? "", 200)}`]
    : [h("strong", `${y} ${shown(row[y] ?? "", ys.digits)}`), ` at ${pointName(sweep, row)}`]);
  const among = dots.length < sweep.ok ? "shown: " : "";
  const extreme = (name, sign) => {
    const { row } = dots.reduce((best, dot) => (sign * numeric(dot.row[y]) > sign * numeric(best.row[y]) ? dot : best));
    return h("span", h("span.dim", `${name} ${among}`), describe(row));
  };
  const share = (some, all, thing) => (some < all ? `${count(some)} of ${plural(all, thing)} shown` : plural(some, thing));
  return h("footer",
    h("span.reading", { "aria-live": pointed && "polite" }, pointed ? describe(pointed) : ys.numeric && dots.length > 0 && [extreme("Highest", 1), extreme("Lowest", -1)]),
    h("span.dim", share(dots.length, sweep.ok, "result"), sweep.failed > 0 && ` · ${share(crosses.length, sweep.failed, "failure")}`));
}

export function plotPanel(sweep) {
  const [ok, failed] = ["ok", "failed"].map((status) => sweep?.rows?.filter((row) => row.status === status) ?? []);
  if (!ok.length && !failed.length) return card("plot", "Results", null, empty("No results", !state.job.ended && "They are plotted here as points finish."));
  const choices = choicesOf(sweep, ok, failed);
  const { x, y, by } = choices;
  const has = (name) => (row) => (row[name] ?? null) !== null;
  const rows = ok.filter(has(x)).filter(has(y));
  const failures = failed.filter(has(x));

  const xs = scaleOf([...rows, ...failures].map((row) => row[x]), state.view.logX);
  const ys = scaleOf(rows.map((row) => row[y]), state.view.logY);
  const frame = frameOf(xs, ys, HEIGHT, failures.length > 0);
  const series = by ? [...new Set(rows.map((row) => textOf(row[by])))] : [""];
  const isPlaced = (mark) => Number.isFinite(mark.x + mark.y);
  const dots = rows.map((row) => ({ row, x: frame.x(row[x]), y: frame.y(row[y]), series: by ? series.indexOf(textOf(row[by])) : 0 })).filter(isPlaced);
  const crosses = failures.map((row) => ({ row, x: frame.x(row[x]), y: frame.stripY })).filter(isPlaced);
  if (!dots.length && !crosses.length) return card("plot", "Results", tools(choices, xs, ys), empty(`No finished point has a ${y}`));

  const { pointed, handlers } = pointing([...dots, ...crosses]);
  const label = `${y} against ${x}. The left and right arrows read the points.`;
  return card("plot", "Results", tools(choices, xs, ys),
    by && h("div.legend", series.map((name, i) => h("span.tag", { style: { "--colour": colour(i) } }, `${by}=${clip(name, 20)}`))),
    h("svg.chart", { id: "plot", width: frame.width, height: HEIGHT, role: "img", tabindex: 0, "aria-label": label, ...handlers },
      axes(frame, x, y),
      series.map((_, i) => {
        const own = dots.filter((dot) => dot.series === i);
        return inColour(i, xs.numeric && ys.numeric && !sweep.search && h("path.mean", { d: means(own) }), dotsPath(own, dots.length > 300));
      }),
      crossesPath(crosses),
      pointed && h("circle.pointed", { cx: pointed.x, cy: pointed.y, r: 7 })),
    footer(sweep, y, ys, dots, crosses));
}
