// The lists of jobs and hosts.
import { h } from "./dom.js";
import { bytes, count, duration, number, percent, plural, prose } from "./format.js";
import { act, linkTo, secondsSince, state } from "./state.js";
import { action, badge, bar, card, empty, hostTag } from "./widgets.js";

const KILLED = 130;
const PAUSED = 85;

export function jobState(job) {
  const { sweep, ending } = job;
  if (!job.ended) return job.problem || job.states?.unreachable ? "unreachable" : "running";
  if (sweep?.state === "stopped") return "stopped";
  if (sweep?.state === "finished") return sweep.failed > 0 ? "failed" : "done";
  if (!ending) return job.visiting ? "gone" : "ended";
  // A program may exit with any code, so the code alone does not say that it was stopped.
  return (ending.problem && { [KILLED]: "stopped", [PAUSED]: sweep ? "stopped" : "paused" }[ending.code]) || (ending.code ? "failed" : "done");
}

// A paused trial may be taken up again, so it counts only once the search is over.
export const pointsDone = (sweep) => sweep.ok + sweep.failed + (sweep.state === "finished" ? sweep.paused : 0);

// clonesAdded says why a search has more points than it began with, which makes its share fall.
export const clonesAdded = ({ search }) => search?.cloned > 0 && `${plural(search.cloned, "clone")} added`;

// shareDone is NaN for a job that does not say.
export const shareDone = ({ sweep, progress }) => (sweep ? pointsDone(sweep) / sweep.points : progress.done / progress.total);

function jobRow(job) {
  const { sweep } = job;
  const share = shareDone(job);
  const size = sweep ? `${count(pointsDone(sweep))} of ${plural(sweep.points, "point")}` : job.seen && plural(job.tasks, "task");
  const details = job.ended ? [job.started && `started ${duration(secondsSince(job.started))} ago`] : [size, sweep && clonesAdded(sweep), job.started && duration(secondsSince(job.started))];
  return h("li", { key: job.name }, h("a.job", { href: linkTo(job.name), "aria-current": job === state.job && "true" },
    h("span.line", h("strong", job.name), badge(jobState(job))),
    h("span.dim", details.filter(Boolean).join(" · ")),
    !job.ended && share >= 0 && bar("Progress", percent(share), [share, "done"]),
    !job.ended && !sweep && job.progress.setback && h("span.dim", prose(`Down from ${percent(job.progress.peak)}: ${job.progress.setback}`))));
}

export function jobList() {
  const { jobs } = state.overview;
  return card("jobs", "Jobs", jobs.length > 0 && h("span.dim", `${count(jobs.filter((job) => !job.ended).length)} running`),
    jobs.length ? h("ul", jobs.map(jobRow)) : empty("No jobs", "A job shows here as soon as it starts."));
}

const gauge = (name, share, text) => [h("span.dim", name), bar(name, text, [share, share > 0.9 ? "warn" : "plain"]), h("span.number", text)];

function hostRow(host) {
  const { name } = host;
  const undo = host.state === "draining";
  const key = `drain ${name}`;
  const used = host.memory - host.memory_free;
  const offers = [
    ...host.labels, ...host.shares.map((share) => `@${share}`), ...Object.entries(host.resources).map((pair) => pair.join("=")),
    ...host.allow.map((what) => `allows ${what}`), host.price > 0 && `price ${number(host.price)}`,
  ].filter(Boolean);
  return h("li.host", { key: `${name} ${host.address}`, "data-host": name },
    h("div.line", h("strong", hostTag(name)), host.state !== "ready" && badge(host.state),
      host.os && action(key, undo ? "Undrain" : "Drain", "Working…", {
        class: "small", "aria-label": `${undo ? "Undrain" : "Drain"} ${name}`,
        title: undo ? "Let it take tasks again" : "Move its tasks away, and give it no more",
        onclick: () => act(key, "drain", { host: name, undo }),
      })),
    h("div.dim", host.os ? `${plural(host.tasks, "task")} · ${plural(host.cores, "core")} · ${host.os}/${host.arch}` : `No answer from ${host.address}`),
    host.os && h("div.gauges",
      gauge("Load", host.load / host.cores, host.load.toFixed(2)),
      gauge("Memory", used / host.memory, `${bytes(host.memory_free)} free`)),
    offers.length > 0 && h("div.chips", offers.map((offer) => h("span", offer))));
}

export function hostList() {
  const { hosts } = state.overview;
  return card("hosts", "Hosts", null,
    hosts.length ? h("ul", { class: hosts.length > 6 && "long" }, hosts.map(hostRow)) : empty("No hosts", "Jobs run where they were started. Give them somewhere to go:", "godwit host --name north"));
}
