// A search: its best trial, how that has improved, and the trials that were paused or cloned.
import { axes, dotsPath, frameOf, inColour } from "./chart.js";
import { h } from "./dom.js";
import { count, number } from "./format.js";
import { pointName, shown } from "./plot.js";
import { scaleOf } from "./scale.js";
import { state } from "./state.js";
import { badge, card, empty, listing, tile } from "./widgets.js";

const HEIGHT = 200;

// improvement draws the best so far as a staircase, up to the last trial.
function improvement({ field, records }, lastTrial) {
  const end = Math.max(records.at(-1).point, lastTrial);
  const values = records.map((record) => record.value);
  const spansDecades = Math.max(...values) > 1000 * Math.min(...values);
  const frame = frameOf(scaleOf([1, end]), scaleOf(values, spansDecades), HEIGHT);
  const dots = records.map(({ point, value }) => ({ x: frame.x(point), y: frame.y(value) }));
  const stairs = dots.map(({ x, y }, i) => (i ? `H${x}V${y}` : `M${x} ${y}`)).join("");
  return h("svg.chart", { width: frame.width, height: HEIGHT, role: "img", "aria-label": `The best ${field} so far, which went from ${number(values[0])} to ${number(values.at(-1))}` },
    axes(frame, "trial", `best ${field} so far`),
    inColour(0, h("path.mean", { d: `${stairs}H${frame.x(end)}` }), dotsPath(dots)));
}

function trialLine(sweep, row) {
  const facts = [
    row.parent > 0 && `cloned from trial ${row.parent}`,
    row.reports > 0 && `${shown(row.reported ?? "nothing")} at report ${count(row.reports)}`,
  ];
  return h("li", h("code", pointName(sweep, row)), badge(row.status), h("span.dim", facts.filter(Boolean).join(" · ")));
}

export function searchPanel(sweep, rows) {
  const { search, paused, ok, failed } = sweep;
  const { field, goal, best, cloned, records } = search;
  const line = (row) => trialLine(sweep, row);
  const pausedRows = rows.filter((row) => row.status === "paused");
  // A trial's row says that it is paused until it next stops.
  const resumed = pausedRows.length - paused;
  return card("search", "Search", h("span.dim", `${goal === "maximize" ? "maximizing" : "minimizing"} `, h("code", field)),
    h("div.tiles",
      tile("Best so far", records.length ? number(records.at(-1).value, 6) : "–", null, null, [best && pointName(sweep, best)]),
      tile("Paused", count(paused), null, null, [paused > 0 && !state.job.ended && "they may be taken up again"]),
      tile("Cloned", count(cloned), null, null, [cloned > 0 && "from better trials, with other params"])),
    records.length ? improvement(search, ok + failed + paused) : empty("No trial has run to its end yet"),
    listing("paused", "paused trial", paused, pausedRows, line, resumed > 0 && `, of which ${count(resumed)} taken up again`),
    listing("cloned", "cloned trial", cloned, rows.filter((row) => row.parent > 0), line));
}
