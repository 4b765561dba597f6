// The chosen job: the table of its tasks, and the panels of the other files.
import { h } from "./dom.js";
import { bytes, compact, count, percent } from "./format.js";
import { heading } from "./heading.js";
import { choose, chosenTask, linkTo, page, state } from "./state.js";
import { sweepPanels } from "./sweep.js";
import { taskPanel } from "./task.js";
import { timelinePanel } from "./timeline.js";
import { badge, button, card, empty, hostTag, scroller, table } from "./widgets.js";

export function welcome() {
  const wanted = chosenTask().split("/")[0];
  const step = (title, command) => h("li", h("span", title), h("code.command", command));
  if (wanted && state.overview.jobs.length) return h("section.card.welcome", h("h1", `No job is named “${wanted}”`), h("p", "It may have ended long ago. ", h("a", { href: "#" }, "Show the newest job")));
  return h("section.card.welcome", h("h1", "Nothing is running"),
    h("p", "This page follows every job of your cluster as it runs and moves. Try these in a terminal:"),
    h("ol", step("Start a host", "godwit host --name north"), step("Run a program, and move it from here", "godwit run sim.gw --name sim"),
      step("Or run it for many values", "godwit sweep sim.gw seed=1..=100 --out results.csv")));
}

function taskRow(task) {
  const chosen = task.id === chosenTask();
  const isSweep = state.job.sweep && task.id === state.job.name; // Its progress has a tile.
  return h("tr", { key: task.id, class: chosen && "chosen", onclick: () => (location.hash = linkTo(task.id)) },
    h("td", h("a", { href: linkTo(task.id), "aria-current": chosen && "true" }, task.id)),
    h("td", task.host ? hostTag(task.host) : h("span.dim", task.ended ? "–" : "none yet")),
    h("td", { title: task.waiting_for && `Waiting for ${task.waiting_for}` }, badge(task.state), task.total > 0 && !isSweep && h("span.dim", ` ${percent((task.done ?? 0) / task.total)}`)),
    task.ended ? h("td.error", { colspan: 2, title: task.error }, task.error)
      : [h("td.number", { title: count(task.steps) }, compact(task.steps)), h("td.number", bytes(task.heap_bytes))]);
}

function taskTable(job) {
  const { tasks, matched, listed, failed, offset, page_size: size } = state.detail;
  const change = (changes) => {
    choose(changes);
    page.refresh();
  };
  const { filter } = state.view;
  const search = (listed > size || filter) && h("input", {
    id: "filter", type: "search", placeholder: "Filter  ( / )", "aria-label": "Filter the tasks by id, host, state or error", value: filter,
    oninput: (event) => change({ filter: event.target.value, offset: 0 }),
  });
  const none = filter ? empty("No task matches", "The filter looks at ids, hosts, states, errors, and what tasks wait for.") : empty(job.seen ? "No task is running just now" : "Asking the job…");
  const failures = failed > 0 && listed > size && button(`${count(failed)} failed`, { id: "failed", class: "small danger", onclick: () => change({ filter: "failed", offset: 0 }) });
  return card("tasks", "Tasks", [failures, search],
    matched ? scroller("Tasks", table(["Task", "Host", "State", ">Steps", ">Heap"], tasks.map(taskRow))) : none,
    matched > size && h("footer", h("span.dim", `${count(offset + 1)}–${count(offset + tasks.length)} of ${count(matched)}`),
      button("Previous", { key: "previous", class: "small", off: offset === 0, onclick: () => change({ offset: offset - size }) }),
      button("Next", { key: "next", id: "next", class: "small", off: offset + size >= matched, onclick: () => change({ offset: offset + size }) })));
}

export function jobPanel() {
  const { job, detail, view } = state;
  if (!detail) return heading(job);
  const hasOutput = !job.visiting && !(job.sweep && job.ended && view.output.screen.isBlank);
  const output = hasOutput && view.output.panel(job);
  const hasTasks = !job.ended || detail.listed > 0;
  return [
    heading(job),
    job.sweep && sweepPanels(),
    !job.visiting && timelinePanel(),
    hasTasks ? h("div.pair", h("div.stack", taskTable(job), output), taskPanel()) : output,
  ];
}
