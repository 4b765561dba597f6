// The top of the chosen job: what state it is in, how it ended, and how to go on.
import { h } from "./dom.js";
import { bytes, capital, clock, duration, percent, plural, prose, sentence } from "./format.js";
import { confirmKill } from "./kill.js";
import { jobState, shareDone } from "./lists.js";
import { secondsSince } from "./state.js";
import { action, badge, bar } from "./widgets.js";

const STALE_SECONDS = 4;

function facts(job) {
  const runs = !job.ended && job.seen;
  return [
    job.sweep?.what,
    job.started && `started at ${clock(job.started)}`,
    job.detached && "detached",
    runs && !job.sweep && `${plural(job.tasks, "task")} holding ${bytes(job.heap_bytes)}`,
    job.ending && `ended at ${clock(job.ending.at)} with exit code ${job.ending.code ?? 0}`,
    runs && secondsSince(job.seen) > STALE_SECONDS && `as of ${duration(secondsSince(job.seen))} ago`,
  ].filter(Boolean).join(" · ");
}

function progress(job) {
  const share = shareDone(job);
  if (job.ended || job.sweep || !(share >= 0)) return null;
  const { peak, setback } = job.progress;
  return h("div.progress", bar("Progress", percent(share), [share, "done"]),
    h("p.dim", `${percent(share)} done`, setback && prose(`, down from ${percent(peak)}: ${setback}`)));
}

function sweepEnding({ sweep }) {
  if (sweep.state === "finished") return null;
  if (sweep.state === "stopped") return h("p.banner.warn", sentence({ text: "the sweep has stopped", hint: sweep.why }));
  return h("p.banner.warn", sentence({ text: "the sweep has ended, and these are the last figures that were seen", hint: "if it has points left, the same command goes on with them" }));
}

function jobEnding({ ending, detached, visiting }) {
  if (visiting) return h("p.banner", sentence({ text: "it has no task on a host any more", hint: "only its home knows whether it has ended, and how" }));
  if (!ending) return !detached && h("p.banner", sentence({ text: "it left no report of its end", hint: "it was very brief, its process was killed, or it ran with `GODWIT_KEEP=0`" }));
  if (ending.problem) return h("p.banner", sentence({ text: ending.problem, hint: ending.hint }));
  return ending.failure && [
    h("div.banner.bad", h("span.what", ending.failure.message), h("pre", ending.failure.trace)),
    ending.hint && h("p.banner.kept", sentence({ text: "the job is saved as it stood before the failure", hint: ending.hint })),
  ];
}

function wayOn({ way_on: way, ending }) {
  return way && h("div.banner.kept",
    h("span.what", ending.failure ? "The job is saved as it stood before the failure, in " : "The job is saved in ", h("code", way.path)),
    h("span.hint", prose(capital(way.advice))),
    h("code.command", way.command),
    h("span.dim", "Give that command in ", h("code", way.folder)));
}

export function heading(job) {
  const steerable = !job.ended && !job.visiting;
  return h("section.heading",
    h("div.line", h("h1", { tabindex: -1 }, job.name), badge(jobState(job)),
      steerable && action(`kill ${job.name}`, "Kill…", "Killing…", { id: "kill", class: "danger", onclick: () => confirmKill(job) })),
    h("p.dim", facts(job)),
    progress(job),
    job.problem && h("p.banner.warn", sentence(job.problem)),
    job.visiting && !job.ended && h("p.banner.warn", sentence({ text: "this job’s home is on another machine, or has gone.", hint: "only its tasks on hosts are known here. Open `godwit ui` where it was started to steer it." })),
    job.ended && (job.sweep ? sweepEnding(job) : jobEnding(job)),
    wayOn(job));
}
