// A sweep's progress, its spend, and the hosts that work for it.
import { h } from "./dom.js";
import { count, duration, number, percent, plural, sentence } from "./format.js";
import { clonesAdded, pointsDone } from "./lists.js";
import { plotPanel, pointName } from "./plot.js";
import { searchPanel } from "./search.js";
import { state } from "./state.js";
import { bar, card, hostTag, listing, scroller, table, tile } from "./widgets.js";

function progress(sweep, ended) {
  const { ok, failed, paused, running, points } = sweep;
  const done = pointsDone(sweep);
  return tile("Points", count(done), `of ${count(points)}`,
    bar("Progress", percent(done / points), [ok / points, "done"], [failed / points, "bad"], [paused / points, "plain"]),
    [percent(done / points), failed > 0 && `${count(failed)} failed`, paused > 0 && `${count(paused)} paused`, clonesAdded(sweep), !ended && `${count(running)} running`]);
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

const coresInUse = (host) => (host.cores ? `${host.running} of ${host.cores}` : host.running || "–");

const hostRow = (host, ended) => h("tr", { key: host.name }, h("td", hostTag(host.name)),
  [number(host.price), ended ? "–" : coresInUse(host), count(host.finished), host.seconds_per_point > 0 ? `${number(+host.seconds_per_point.toPrecision(3))} s` : "–", number(host.spent)]
    .map((text) => h("td.number", text)));

function failures(sweep, rows) {
  const line = (row) => h("li", h("code", pointName(sweep, row)), h("span.dim", row.error));
  return listing("failures", "failed point", sweep.failed, rows.filter((row) => row.status === "failed"), line);
}

export function sweepPanels() {
  const { sweep, ended } = state.job;
  const rows = state.detail.sweep?.rows ?? [];
  return [
    card("sweep", "Sweep", h("span.dim", ended ? "its rows are in " : "writing ", h("code", { title: sweep.out }, sweep.out.split(/[\\/]/).pop())),
      sweep.warning && !ended && h("p.banner.warn", sentence(sweep.warning)),
      h("div.tiles", progress(sweep, ended), time(sweep, ended), spend(sweep, ended)),
      sweep.hosts?.length > 0 && scroller(plural(sweep.hosts.length, "host"), table(["Host", ">Price", ">Cores in use", ">Finished", ">A point takes", ">Spent"], sweep.hosts.map((host) => hostRow(host, ended)))),
      failures(sweep, rows)),
    sweep.search && searchPanel(sweep, rows),
    plotPanel(state.detail.sweep),
  ];
}
