// The end of a job's output. It is added to, not drawn again, so that it can be selected and read as it grows.
import { h } from "./dom.js";
import { message } from "./format.js";
import { ask } from "./state.js";
import { card, empty } from "./widgets.js";

const MOST_CHARACTERS = 128 << 10;
const TERMINAL_CODES = /\x1b\[[0-9;?]*[A-Za-z]/g;

export class Output {
  round = 0;
  offset = 0;
  loads = 0;
  decoders = [];
  spans = []; // {text, stderr, node}
  cut = false;

  async load(job) {
    const { round, start, end, pieces, problem } = await ask("output", { job, round: this.round, offset: this.offset });
    if (round !== this.round || start !== this.offset) Object.assign(this, { decoders: [], spans: [], cut: start > 0 });
    Object.assign(this, { round, offset: end, problem, loads: this.loads + 1 });
    for (const { bytes, stderr } of pieces) {
      const decoder = (this.decoders[+stderr] ??= new TextDecoder());
      const text = decoder.decode(Uint8Array.from(atob(bytes), (c) => c.charCodeAt(0)), { stream: true });
      this.spans.push({ text: text.replace(TERMINAL_CODES, ""), stderr });
    }
    let size = this.spans.reduce((sum, span) => sum + span.text.length, 0);
    while (size > MOST_CHARACTERS) {
      size -= this.spans.shift().text.length;
      this.cut = true;
    }
  }

  fill = (pre) => {
    const atEnd = pre.scrollHeight - pre.scrollTop - pre.clientHeight < 8;
    while (pre.firstChild && pre.firstChild !== this.spans[0]?.node) pre.firstChild.remove();
    const fresh = this.spans.filter((span) => span.node?.parentNode !== pre);
    for (const span of fresh) {
      span.node = Object.assign(document.createElement("span"), { textContent: span.text, className: span.stderr ? "stderr" : "" });
      pre.append(span.node);
    }
    // A new element is not in the page yet, and has no height.
    if (atEnd && fresh.length) queueMicrotask(() => (pre.scrollTop = pre.scrollHeight));
  };

  panel(job) {
    const none = () => {
      if (this.problem && !job.ended) return h("p.part.dim", message(this.problem));
      if (job.ended && !this.round) return empty("Its output was not kept", "It went to the terminal that started the job.");
      return empty(job.ended ? "It printed nothing" : this.loads > 1 ? "Nothing has been printed yet" : "Asking the job…");
    };
    return card("output", "Output", h("span.dim", this.cut ? ["the latest; ", h("code", "godwit logs"), " has more"] : job.tasks > 1 && "of all tasks"),
      this.spans.length ? h("pre", { id: "output", tabindex: 0, role: "group", "aria-label": "Output", fill: this.fill }) : none());
  }
}
