// Where each task has run, and why it moved.
import { h } from "./dom.js";
import { capital, clock, duration, message, plural, prose } from "./format.js";
import { choose, chosenTask, linkTo, page, state } from "./state.js";
import { button, card, colourOf, empty, hostTag, spoken } from "./widgets.js";

const MORE_LANES = 32;
const MOST_LANES = 200;
const LATE_MS = 3000; // A job takes a moment to reach its first home.
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400];

function axis(start, span) {
  const most = innerWidth < 600 ? 3 : 7;
  const seconds = span / 1000;
  const step = TICK_SECONDS.find((step) => seconds / step < most) ?? 86400 * Math.ceil(seconds / 86400 / most);
  const ticks = Array.from({ length: Math.floor((0.95 * seconds) / step) + 1 }, (_, i) => i * step);
  return h("div.lane.axis", { "aria-hidden": "true" }, h("span"),
    h("div.track", ticks.map((tick) => h("span", { style: { left: `${(100 * tick) / seconds}%` } }, tick ? `+${duration(tick)}` : clock(start)))));
}

// A stay that is still open is drawn up to the time at which it was last seen.
function lane(stays, start, end, seen) {
  const { task } = stays[0];
  const share = (ms) => (100 * ms) / (end - start);
  return h("div.lane", { key: task, "data-task": task },
    h("a", { href: linkTo(task), title: task, "aria-current": task === chosenTask() && "true" }, task),
    h("div.track", { onclick: () => (location.hash = linkTo(task)) }, stays.map((stay) => {
      const from = Date.parse(stay.from);
      const length = Math.max(Date.parse(stay.until ?? seen ?? stay.from) - from, 0);
      return h("span.stay", {
        title: `${stay.host}, for ${duration(length / 1000)} from ${clock(from)}: ${stay.why}`,
        style: { left: `${share(from - start)}%`, width: `${share(length)}%`, "--colour": colourOf(stay.host) },
      }, share(length) > 5 && h("span", stay.host));
    })));
}

const moveLine = (move) => h("li", h("span.dim", clock(move.from)), h("strong", move.task),
  h("span.route", hostTag(move.left), h("span.dim", { "aria-hidden": "true" }, "→"), spoken(" to "), hostTag(move.host)),
  h("span.why", prose(capital(move.why))));

export function timelinePanel() {
  const { job, detail, view } = state;
  const { lanes, hidden, forgotten, moves, since, seen, problem } = detail.timeline;
  if (!lanes?.length) {
    if (job.ended || job.sweep) return null;
    return card("timeline", "Timeline", null, problem ? h("p.part.dim", message(problem)) : empty("Asking the job…"));
  }
  const stays = lanes.flat();
  const start = stays.reduce((first, stay) => Math.min(first, Date.parse(stay.from)), Infinity);
  const end = stays.reduce((last, stay) => Math.max(last, Date.parse(stay.until ?? stay.from)), Math.max(Date.parse(seen) || 0, start + 1000));
  const hosts = [...new Set(stays.map((stay) => stay.host))].sort();
  const show = (lanes) => {
    choose({ lanes });
    page.refresh();
  };
  const beginsLate = Date.parse(since) - Date.parse(job.started) > LATE_MS;
  const leftOut = [
    hidden > 0 && plural(hidden, job.sweep ? "more point" : "more task"),
    forgotten > 0 && `${plural(forgotten, "other stay")} not kept`,
    beginsLate && `nothing is known from before ${clock(since)}, when the job was last loaded`,
  ].filter(Boolean);
  return card("timeline", "Timeline", hosts.slice(0, 8).map(hostTag),
    h("div.lanes", lanes.map((stays) => lane(stays, start, end, seen)), axis(start, end - start)),
    leftOut.length > 0 && h("footer", h("span.dim", leftOut.join(" · ")),
      hidden > 0 && view.lanes < MOST_LANES && button("Show more", { class: "small", onclick: () => show(view.lanes + MORE_LANES) })),
    moves?.length ? h("ol.moves", { "aria-label": "The latest moves" }, moves.map(moveLine)) : !job.sweep && !forgotten && !beginsLate && h("p.part.dim", "No task has moved."));
}
