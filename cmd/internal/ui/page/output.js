// The end of a job's output. Only the lines that change are drawn again, so that it can be selected and read as it grows.
import { h, patch } from "./dom.js";
import { message } from "./format.js";
import { runsOf, Screen } from "./screen.js";
import { ask, runOf } from "./state.js";
import { card, empty } from "./widgets.js";

export class Output {
  round = 0;
  offset = 0;
  loads = 0;
  decoders = [];
  screen = new Screen();
  whole = false; // Nothing more will come.

  async load(job) {
    const { round, start, end, pieces, cut, whole, problem } = await ask("output", { ...runOf(job), round: this.round, offset: this.offset });
    if (round !== this.round || start !== this.offset) {
      this.decoders = [];
      this.screen = Object.assign(new Screen(), { cut });
    }
    Object.assign(this, { round, offset: end, whole, problem, loads: this.loads + 1 });
    for (const { bytes, stderr } of pieces) {
      this.decoders[+stderr] ??= new TextDecoder();
      const data = Uint8Array.from(atob(bytes), (c) => c.charCodeAt(0));
      this.screen.write(this.decoders[+stderr].decode(data, { stream: true }), stderr);
    }
    this.screen.trim();
  }

  fill = (pre) => {
    const { lines } = this.screen;
    const atEnd = pre.scrollHeight - pre.scrollTop - pre.clientHeight < 8;
    const kept = new Set(lines.map((line) => line.node));
    [...pre.childNodes].filter((node) => !kept.has(node)).forEach((node) => node.remove());
    const stale = lines.filter((line) => line.changed || line.node.parentNode !== pre);
    for (const line of stale) {
      line.node ??= document.createElement("span");
      patch(line.node, runsOf(line).map(({ text, stderr }) => (stderr ? h("span.stderr", text) : text)), line !== lines.at(-1) && "\n");
      if (line.node.parentNode !== pre) pre.append(line.node);
      line.changed = false;
    }
    // A new element is not in the page yet, and has no height.
    if (atEnd && stale.length) queueMicrotask(() => (pre.scrollTop = pre.scrollHeight));
  };

  absence(job) {
    if (this.whole) return empty("It printed nothing");
    if (job.ended && !job.detached) return empty("Its output was not kept", "It went to the terminal that started the job.");
    if (this.problem) return h("p.part.dim", message(this.problem));
    return empty(this.loads > 1 && !job.ended ? "Nothing has been printed yet" : "Asking the job…");
  }

  scope(job) {
    if (!this.screen.cut) return job.tasks > 1 && "of all tasks";
    return job.ended && !job.detached ? "its end" : ["the latest; ", h("code", "godwit logs"), " has more"];
  }

  panel(job) {
    return card("output", "Output", h("span.dim", this.scope(job)),
      this.screen.isBlank ? this.absence(job) : h("pre", { id: "output", tabindex: 0, role: "group", "aria-label": "Output", fill: this.fill }));
  }
}
