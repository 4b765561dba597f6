// A plot of any of a sweep's results against any of its parameters.
import { h } from "./dom.js";
import { count, number, plural } from "./format.js";
import { choose, state } from "./state.js";
import { card, colour, COLOURS, empty, select } from "./widgets.js";

const HEIGHT = 330;
const MARGIN = { left: 72, right: 24, top: 30, bottom: 46 };
const NEAR_PIXELS = 24;

const textOf = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const shown = (value) => (typeof value === "number" ? number(value) : clip(textOf(value), 40));
const clip = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

export const pointName = (sweep, row) => (sweep.params ?? []).map((name) => `${name}=${clip(textOf(row[name] ?? ""), 40)}`).join(" ");

// A command's results are text, even when they are numbers.
const numeric = (value) => (typeof value === "number" || (typeof value === "string" && value.trim()) ? Number(value) : NaN);

// A scale maps values to pixels between from and to, and has about room ticks.
function scale(values, from, to, room, wantLog) {
  const numbers = values.map(numeric).filter(Number.isFinite);
  if (numbers.length * 2 <= values.length) return categories(values, from, to, room);
  const canLog = numbers.every((n) => n > 0);
  const log = wantLog && canLog;
  const warp = log ? Math.log10 : (n) => n;
  let [low, high] = [warp(Math.min(...numbers)), warp(Math.max(...numbers))];
  const pad = (high - low) * 0.04 || Math.abs(low) * 0.1 || 1;
  [low, high] = [low - pad, high + pad];
  const rough = (high - low) / room;
  const power = 10 ** Math.floor(Math.log10(rough));
  const least = log ? (high - low > 1.5 ? 1 : 0) : numbers.every(Number.isInteger) ? 1 : 0;
  const step = Math.max(least, power * ([1, 2, 5].find((times) => times * power >= rough) ?? 10));
  const pixel = (warped) => from + ((warped - low) / (high - low)) * (to - from);
  const digits = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
  const label = (n) => (log ? number(+(10 ** n).toPrecision(3)) : digits > 6 || step >= 1e7 ? number(n) : (n + 0).toLocaleString("en", { maximumFractionDigits: digits }));
  const ticks = Array.from({ length: room + 2 }, (_, i) => (Math.ceil(low / step) + i) * step).filter((n) => n <= high);
  return { canLog, numeric: true, ticks: ticks.map((n) => [pixel(n), label(n)]), at: (value) => pixel(warp(numeric(value))) };
}

function categories(values, from, to, room) {
  const names = [...new Set(values.map(textOf))];
  const places = new Map(names.map((name, i) => [name, from + ((i + 0.5) / names.length) * (to - from)]));
  const every = Math.ceil(names.length / room);
  const letters = from < to ? Math.max(6, Math.floor(((to - from) * every) / names.length / 8)) : 8;
  return { ticks: names.filter((_, i) => i % every === 0).map((name) => [places.get(name), clip(name, letters)]), at: (value) => places.get(textOf(value)) };
}

// means is the path through the mean height at each x.
function means(dots) {
  const sums = new Map();
  for (const { x, y } of dots) sums.set(x, [(sums.get(x)?.[0] ?? 0) + y, (sums.get(x)?.[1] ?? 0) + 1]);
  return sums.size > 60 ? "" : [...sums].sort(([a], [b]) => a - b).map(([x, [sum, n]], i) => `${i ? "L" : "M"}${x} ${sum / n}`).join("");
}

function chart(dots, series, xs, ys, width, xName, yName) {
  const near = (event) => {
    const box = event.currentTarget.getBoundingClientRect();
    const distance = (dot) => Math.hypot(box.left + dot.x - event.clientX, box.top + dot.y - event.clientY);
    const nearest = dots.reduce((best, dot) => (distance(dot) < distance(best) ? dot : best));
    const row = distance(nearest) < NEAR_PIXELS ? nearest.row : null;
    if (row !== state.view.pointed) choose({ pointed: row });
  };
  const step = (event) => {
    const by = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    const ordered = [...dots].sort((a, b) => a.x - b.x || b.y - a.y);
    if (by) choose({ pointed: ordered.at((Math.max(ordered.indexOf(pointed), by > 0 ? -1 : 0) + by) % ordered.length).row });
  };
  const forget = () => choose({ pointed: null });
  const wanted = JSON.stringify(state.view.pointed);
  const pointed = state.view.pointed && dots.find((dot) => JSON.stringify(dot.row) === wanted);
  return h("svg", { id: "plot", width, height: HEIGHT, role: "img", tabindex: 0, "aria-label": `${yName} against ${xName}. The left and right arrows read the points.`, onpointermove: near, onkeydown: step, onpointerleave: forget, onblur: forget },
    ys.ticks.map(([y, text]) => [h("line.grid", { x1: MARGIN.left, x2: width - MARGIN.right, y1: y, y2: y }), h("text.y", { x: MARGIN.left - 10, y }, text)]),
    xs.ticks.map(([x, text]) => h("text.x", { x, y: HEIGHT - 28 }, text)),
    h("text.name", { x: 16, y: 18 }, clip(yName, 40)),
    h("text.name.x", { x: (MARGIN.left + width - MARGIN.right) / 2, y: HEIGHT - 9 }, clip(xName, 40)),
    series.map((_, i) => {
      const own = dots.filter((dot) => dot.series === i);
      return h("g", { style: { "--colour": colour(i) } },
        xs.numeric && ys.numeric && h("path.mean", { d: means(own) }),
        h("path.dots", { class: dots.length > 300 && "many", d: own.map(({ x, y }) => `M${x.toFixed(1)} ${y.toFixed(1)}h.01`).join("") }));
    }),
    pointed && h("circle.pointed", { cx: pointed.x, cy: pointed.y, r: 7 }));
}

export function plotPanel(sweep) {
  const ok = sweep?.rows?.filter((row) => row.status === "ok") ?? [];
  if (!ok.length) return card("plot", "Results", null, empty("No results yet", "They are plotted here as points finish."));
  const { view } = state;
  const params = sweep.params ?? [];
  const kinds = (name) => new Set(ok.map((row) => textOf(row[name]))).size;
  const results = [...(sweep.results ?? []), "seconds", "cost"];
  const inputs = [...params, "host"];
  const groups = inputs.filter((name) => kinds(name) <= COLOURS);
  // The defaults are fixed once there is something to go by, so that the plot does not change under the eye.
  const y = (view.y ??= results.find((name) => ok.some((row) => Number.isFinite(numeric(row[name])))));
  const x = (view.x ??= params.find((name) => Number.isFinite(numeric(ok[0][name]))) ?? inputs[0]);
  const by = groups.includes(view.by) ? view.by : "";
  const rows = ok.filter((row) => (row[x] ?? null) !== null && (row[y] ?? null) !== null);

  const width = Math.max((document.getElementById("main")?.clientWidth ?? 0) - 2, 240);
  const xs = scale(rows.map((row) => row[x]), MARGIN.left, width - MARGIN.right, Math.max(5, Math.floor(width / 100)), view.logX);
  const ys = scale(rows.map((row) => row[y]), HEIGHT - MARGIN.bottom, MARGIN.top, 6, view.logY);
  const series = by ? [...new Set(rows.map((row) => textOf(row[by])))] : [""];
  const dots = rows.map((row) => ({ row, x: xs.at(row[x]), y: ys.at(row[y]), series: by ? series.indexOf(textOf(row[by])) : 0 }))
    .filter((dot) => Number.isFinite(dot.x + dot.y));

  const toggle = (label, name) => h("label.field", { key: name }, h("input", { type: "checkbox", checked: !!view[name], onchange: (event) => choose({ [name]: event.target.checked }) }), label);
  const describe = (row) => [h("strong", `${y} ${shown(row[y] ?? "")}`), ` at ${pointName(sweep, row)}`];
  const extreme = (sign) => dots.reduce((best, dot) => (sign * dot.y < sign * best.y ? dot : best)).row;
  const among = sweep.rows.length < sweep.ok ? "shown: " : "";
  const coverage = dots.length < sweep.ok ? `${count(dots.length)} of ${count(sweep.ok)} results shown` : plural(dots.length, "result");
  return card("plot", "Results", [
    select("Plot", y, results, (y) => choose({ y })),
    select("against", x, inputs, (x) => choose({ x })),
    select("colour by", by, [["", "nothing"], ...groups], (by) => choose({ by })),
    xs.canLog && toggle("log x", "logX"), ys.canLog && toggle("log y", "logY"),
  ],
  by && h("div.legend", series.map((name, i) => h("span.tag", { style: { "--colour": colour(i) } }, `${by}=${clip(name, 20)}`))),
  dots.length ? chart(dots, series, xs, ys, width, x, y) : empty(`No finished point has a ${y}`),
  dots.length > 0 && h("footer",
    h("span.reading", { "aria-live": view.pointed && "polite" }, view.pointed ? describe(view.pointed)
      : ys.numeric && [h("span", h("span.dim", `Highest ${among}`), describe(extreme(1))), h("span", h("span.dim", `Lowest ${among}`), describe(extreme(-1)))]),
    h("span.dim", coverage)));
}
