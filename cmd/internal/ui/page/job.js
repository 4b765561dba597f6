// The chosen job: its heading, its tasks, and the panels of the other files.
import { h } from "./dom.js";
import { bytes, clock, compact, count, duration, percent, plural, sentence } from "./format.js";
import { jobState } from "./lists.js";
import { act, choose, chosenTask, linkTo, page, secondsSince, state } from "./state.js";
import { sweepPanels } from "./sweep.js";
import { taskPanel } from "./task.js";
import { timelinePanel } from "./timeline.js";
import { action, badge, button, card, empty, hostTag, scroller, table } from "./widgets.js";

const STALE_SECONDS = 4;

export function welcome() {
  const wanted = chosenTask().split("/")[0];
  const step = (title, command) => h("li", h("span", title), h("code.command", command));
  if (wanted && state.overview.jobs.length) return h("section.card.welcome", h("h1", `No job is named “${wanted}”`), h("p", "It may have ended. ", h("a", { href: "#" }, "Show the newest job")));
  return h("section.card.welcome", h("h1", "Nothing is running"),
    h("p", "This page follows every job of your cluster as it runs and moves. Try these in a terminal:"),
    h("ol", step("Start a host", "godwit host --name north"), step("Run a program, and move it from here", "godwit run sim.gw --name sim"),
      step("Or run it for many values", "godwit sweep sim.gw seed=1..=100 --out results.csv")));
}

function confirmKill({ name, sweep }) {
  const byID = (id) => document.getElementById(id);
  const dialog = byID("confirm");
  byID("question").textContent = `Kill ${name}?`;
  byID("consequence").textContent = sweep ? "Its finished points are kept, and the same command goes on from them." : "All its tasks end at once, and nothing is saved.";
  byID("decline").onclick = () => dialog.close();
  byID("accept").onclick = () => {
    dialog.close();
    act(`kill ${name}`, "kill", { job: name });
  };
  dialog.showModal();
}

function heading(job) {
  const facts = [
    job.sweep?.what,
    job.started && `started at ${clock(job.started)}`,
    job.detached && "detached",
    !job.ended && !job.sweep && job.seen && `${plural(job.tasks, "task")} holding ${bytes(job.heap_bytes)}`,
    job.ending && `exit code ${job.ending.code ?? 0}`,
    !job.ended && job.seen && secondsSince(job.seen) > STALE_SECONDS && `as of ${duration(secondsSince(job.seen))} ago`,
  ];
  const failure = job.ending?.failure;
  return h("section.heading",
    h("div.line", h("h1", { tabindex: -1 }, job.name), badge(jobState(job)),
      !job.ended && !job.visiting && action(`kill ${job.name}`, "Kill…", "Killing…", { id: "kill", class: "danger", onclick: () => confirmKill(job) })),
    h("p.dim", facts.filter(Boolean).join(" · ")),
    job.problem && h("p.banner.warn", sentence(job.problem)),
    job.visiting && !job.ended && h("p.banner.warn", sentence({ text: "this job’s home is on another machine, or has gone.", hint: "only its tasks on hosts are known here. Open `godwit ui` where it was started to steer it." })),
    job.ending?.problem && h("p.banner", sentence({ text: job.ending.problem, hint: job.ending.hint })),
    failure && h("div.banner.bad", h("span.what", failure.message), h("pre", failure.trace)));
}

function taskRow(task) {
  const chosen = task.id === chosenTask();
  return h("tr", { key: task.id, class: chosen && "chosen", onclick: () => (location.hash = linkTo(task.id)) },
    h("td", h("a", { href: linkTo(task.id), "aria-current": chosen && "true" }, task.id)),
    h("td", task.host ? hostTag(task.host) : h("span.dim", "none yet")),
    h("td", { title: task.waiting_for && `Waiting for ${task.waiting_for}` }, badge(task.state), task.total > 0 && h("span.dim", ` ${percent((task.done ?? 0) / task.total)}`)),
    h("td.number", { title: count(task.steps) }, compact(task.steps)),
    h("td.number", bytes(task.heap_bytes)));
}

function taskTable(job) {
  const { tasks, matched, offset, page_size: size } = state.detail;
  const change = (changes) => {
    choose(changes);
    page.refresh();
  };
  const { filter } = state.view;
  const search = (job.tasks > size || filter) && h("input", {
    id: "filter", type: "search", placeholder: "Filter  ( / )", "aria-label": "Filter the tasks by id, host or state", value: filter,
    oninput: (event) => change({ filter: event.target.value, offset: 0 }),
  });
  const none = filter ? empty("No task matches", "The filter looks at ids, hosts, states, and what tasks wait for.") : empty(job.seen ? "No task is running just now" : "Asking the job…");
  return card("tasks", "Tasks", search,
    matched ? scroller("Tasks", table(["Task", "Host", "State", ">Steps", ">Heap"], tasks.map(taskRow))) : none,
    matched > size && h("footer", h("span.dim", `${count(offset + 1)}–${count(offset + tasks.length)} of ${count(matched)}`),
      button("Previous", { key: "previous", class: "small", off: offset === 0, onclick: () => change({ offset: offset - size }) }),
      button("Next", { key: "next", id: "next", class: "small", off: offset + size >= matched, onclick: () => change({ offset: offset + size }) })));
}

export function jobPanel() {
  const { job, detail, view } = state;
  return [
    heading(job),
    detail && [
      job.sweep && sweepPanels(),
      !job.visiting && timelinePanel(),
      !job.ended && h("div.pair", h("div.stack", taskTable(job), !job.visiting && view.output.panel(job)), taskPanel()),
      job.ended && (!job.sweep || view.output.spans.length > 0) && view.output.panel(job),
    ],
  ];
}
