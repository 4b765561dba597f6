// The chosen task: where it is and why, the control that moves it, and its stack.
import { h } from "./dom.js";
import { bytes, capital, clock, count, message, plural, prose } from "./format.js";
import { act, ask, choose, chosenTask, explain, page, runOf, state } from "./state.js";
import { action, badge, button, card, empty, fact, hostTag, scroller, select } from "./widgets.js";

// Reading a stack copies the whole job, so a job larger than this is read only on request.
const SMALL = { tasks: 1000, bytes: 16 << 20 };

async function readStack(id) {
  const { view } = state;
  const stack = (view.stack = { ...(view.stack?.id === id && view.stack), id, reading: true });
  queueMicrotask(page.draw);
  try {
    Object.assign(stack, await ask("stack", { task: id }, {}), { problem: null, at: state.overview.now });
  } catch (error) {
    stack.problem = explain(error);
  }
  stack.reading = false;
  page.draw();
}

const variables = (list) => list?.length > 0 &&
  h("dl.variables", list.map(({ Name, Type, Value }) => [h("dt", Name, h("span.dim", ` ${Type}`)), h("dd", Value)]));

function stackOf(task) {
  const { job, view } = state;
  if (view.stack?.id !== task.id && job.seen && job.tasks <= SMALL.tasks && job.heap_bytes <= SMALL.bytes) readStack(task.id);
  const stack = view.stack?.id === task.id ? view.stack : {};
  return h("div.part",
    h("div.line", h("h3", "Stack and variables"), stack.at && h("span.dim", { title: `After ${plural(stack.steps, "step")}` }, `at ${clock(stack.at)}`),
      button(stack.reading ? "Reading…" : stack.at ? "Read again" : "Read", { id: "read", class: "small", off: stack.reading || state.lost, onclick: () => readStack(task.id) })),
    stack.problem && h("p.banner.warn", message(stack.problem)),
    !stack.id && h("p.dim", `Reading takes a copy of the whole job (${plural(job.tasks, "task")}, ${bytes(job.heap_bytes)}), which holds it up for a moment.`),
    stack.at && scroller("Stack, the innermost call first",
      h("ol.frames", (stack.frames ?? []).map((frame) => h("li", h("div.line", h("strong", frame.Function), h("span.dim", { title: frame.File }, `${frame.File.split(/[\\/]/).pop()}:${frame.Line}`)), variables(frame.Variables))),
        stack.deeper > 0 && h("li.dim", `${count(stack.deeper)} more calls`),
        stack.globals?.length > 0 && h("li", h("div.line", h("span.dim", "top-level variables")), variables(stack.globals)))),
    stack.heap?.length > 0 && h("p.dim", "Heap: ", stack.heap.map((use) => `${bytes(use.Bytes)} of ${use.Type}`).join(", ")));
}

function mover(task) {
  const ready = state.overview.hosts.filter((host) => host.state === "ready").map((host) => host.name);
  const targets = [...new Set([...ready, ...(state.job.sweep || state.job.detached ? [] : ["home"])])].filter((name) => name !== task.host);
  if (!targets.length) return h("p.dim.part", prose("There is nowhere to move it. Start a host with `godwit host --name NAME`."));
  const target = targets.includes(state.view.target) ? state.view.target : targets[0];
  const key = `move ${task.id}`;
  return h("div.mover.part", select("Migrate to", target, targets, (target) => choose({ target })),
    action(key, "Migrate", "Moving…", { id: "migrate", class: "solid", onclick: () => act(key, "migrate", { ...runOf(state.job), task: task.id, host: target }) }));
}

function journey(id) {
  const MOST = 20;
  const stays = state.detail.timeline.lanes?.find((lane) => lane[0].task === id) ?? [];
  return stays.length > 1 && h("details.part", { key: id }, h("summary", `Where it has been (${count(stays.length)})`),
    h("ol.journey", stays.slice(-MOST).reverse().map((stay) => h("li", h("span.dim", clock(stay.from)), hostTag(stay.host), h("span", prose(capital(stay.why)))))));
}

function ending(task) {
  if (task.error) return h("div.part", h("div.banner.bad", h("span.what", task.error), task.trace && h("pre", task.trace)));
  const { job } = state;
  const otherwise = job.sweep ? "It has finished, is paused, or waits for a host. Failed points are listed above, with their errors." : "It ended with its job.";
  return h("p.part.dim", { done: "It ran to its end.", cancelled: "It was cancelled." }[task.state] ?? otherwise);
}

function controls(task) {
  const { job } = state;
  if (job.visiting) return null;
  if (job.sweep && !job.sweep.movable) return [h("p.part.dim", "This point is a command, which cannot be moved and has no stack to read."), journey(task.id)];
  return [task.host && mover(task), journey(task.id), stackOf(task)];
}

export function taskPanel() {
  const { job, detail } = state;
  const id = chosenTask();
  const task = detail.chosen?.id === id ? detail.chosen : detail.tasks?.find((task) => task.id === id);
  if ((!task || job.sweep) && id === job.name) return card("task", job.sweep ? "Point" : "Task", null, empty("None is chosen", "Choose one in the list to see how it stands."));
  if (!task) return card("task", id, null, empty("This task is not running", "It has not begun, or has ended and is no longer listed."), journey(id));
  const title = id === job.name ? "Main task" : id;
  if (task.ended) return card("task", title, [task.host && hostTag(task.host), badge(task.state)], ending(task), journey(id));
  return card("task", title, task.host && hostTag(task.host),
    (task.why || task.waiting_for) && h("dl.part",
      task.why && fact("Here because", prose(task.why)),
      fact("Waiting for", task.waiting_for ? [task.waiting_for, task.place && h("span.dim", ` at ${task.place.split(/[\\/]/).pop()}`)] : h("span.dim", "nothing"))),
    controls(task));
}
