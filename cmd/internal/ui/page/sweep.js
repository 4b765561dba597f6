// A sweep's progress, its spend, and the hosts that work for it.
import { h } from "./dom.js";
import { count, duration, number, percent, plural, sentence } from "./format.js";
import { plotPanel, pointName } from "./plot.js";
import { state } from "./state.js";
import { bar, card, hostTag, scroller, table } from "./widgets.js";

const tile = (name, figure, of, gauge, note) =>
  h("div.tile", { key: name }, h("h3", name), h("p", h("span.figure", figure), of && h("span.dim", ` ${of}`)), gauge, h("p.dim", note.filter(Boolean).join(" · ")));

function progress({ ok, failed, running, points }, ended) {
  return tile("Points", count(ok + failed), `of ${count(points)}`,
    bar("Progress", percent((ok + failed) / points), [ok / points, "done"], [failed / points, "bad"]),
    [percent((ok + failed) / points), failed > 0 && `${count(failed)} failed`, !ended && `${count(running)} running`]);
}

function time({ seconds, seconds_left: left, deadline, rate }, ended) {
  const known = left >= 0 && !ended;
  const whole = Math.max(deadline, seconds + (known ? left : 0));
  const late = deadline > 0 && whole > deadline;
  const pace = rate >= 1 ? `${number(+rate.toPrecision(2))} a second` : rate > 0 && `one every ${duration(1 / rate)}`;
  return tile("Time", duration(seconds), deadline > 0 && `of ${duration(deadline)} allowed`,
    bar("Time", duration(seconds), [seconds / whole, late ? "warn" : "done"], [known ? left / whole : 0, "ahead"]),
    [known ? `about ${duration(left)} left` : !ended && "measuring", late && (seconds > deadline ? "past the deadline" : "too slow for the deadline"), pace]);
}

function spend({ spent, budget, expected_cost: expected, optimize }, ended) {
  const whole = budget || Math.max(expected, spent);
  const over = budget > 0 && expected > budget;
  return tile("Spend", number(spent), budget > 0 ? `of ${number(budget)} budget` : "with no budget",
    bar("Spend", number(spent), [spent / whole, over ? "warn" : "done"], [ended ? 0 : (Math.min(expected, whole) - spent) / whole, "ahead"]),
    [!ended && expected > 0 && `about ${number(expected)} in all`, over && "more than the budget", optimize && `optimizing ${optimize}`]);
}

const hostRow = (host) => h("tr", { key: host.name }, h("td", hostTag(host.name)),
  [number(host.price), host.cores ? `${host.running} of ${host.cores}` : host.running || "–", count(host.finished), host.seconds_per_point > 0 ? `${number(+host.seconds_per_point.toPrecision(3))} s` : "–", number(host.spent)]
    .map((text) => h("td.number", text)));

function failures(sweep) {
  const MOST = 10;
  const rows = sweep?.rows?.filter((row) => row.status === "failed").slice(0, MOST) ?? [];
  return rows.length > 0 && h("details.part", h("summary", rows.length < sweep.failed ? `${rows.length} of the ${count(sweep.failed)} points that failed` : `${plural(rows.length, "point")} failed`),
    h("ul.failures", rows.map((row) => h("li", h("code", pointName(sweep, row)), h("span.dim", row.error)))));
}

export function sweepPanels() {
  const { sweep, ended, ending } = state.job;
  const whole = sweep.ok + sweep.failed === sweep.points;
  return [
    card("sweep", "Sweep", h("span.dim", ended ? `${whole ? "" : "as last seen; "}its rows are in ` : "writing ", h("code", { title: sweep.out }, sweep.out.split(/[\\/]/).pop())),
      sweep.warning && !ending && h("p.banner.warn", sentence(sweep.warning)),
      h("div.tiles", progress(sweep, ended), time(sweep, ended), spend(sweep, ended)),
      sweep.hosts?.length > 0 && scroller(plural(sweep.hosts.length, "host"), table(["Host", ">Price", ">Cores in use", ">Finished", ">A point takes", ">Spent"], sweep.hosts.map(hostRow))),
      failures(state.detail.sweep)),
    plotPanel(state.detail.sweep),
  ];
}
