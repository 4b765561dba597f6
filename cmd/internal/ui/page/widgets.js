// The small parts that many views use.
import { h } from "./dom.js";
import { count, plural } from "./format.js";
import { choose, state } from "./state.js";

export const COLOURS = 8;
export const colour = (index) => `var(--c${index % COLOURS})`;

const hostColours = new Map([["home", "var(--home)"]]);

// A host keeps its colour for as long as the page is open.
export function colourOf(host) {
  if (!hostColours.has(host)) hostColours.set(host, colour(hostColours.size - 1));
  return hostColours.get(host);
}

export const hostTag = (host) => h("span.tag", { style: { "--colour": colourOf(host) } }, host);

const tones = { running: "good", ready: "good", done: "good", moving: "info", draining: "warn", stopped: "warn", paused: "warn", unreachable: "bad", failed: "bad" };
export const badge = (text) => h("span.badge", { class: tones[text] }, text);

// bar shows shares of a whole, each given as [share, class].
export function bar(label, text, ...parts) {
  const clamp = (share) => 100 * Math.min(Math.max(share || 0, 0), 1);
  const filled = clamp(parts.reduce((sum, [share]) => sum + share, 0));
  return h("span.bar", { role: "meter", "aria-label": label, "aria-valuenow": Math.round(filled), "aria-valuetext": text },
    parts.map(([share, tone]) => h("span", { class: tone, style: { width: `${clamp(share)}%` } })));
}

// button is never disabled outright, which would take the focus from it.
export function button(text, { off, onclick, ...props }) {
  return h("button", { ...props, "aria-disabled": off ? "true" : undefined, onclick: off ? undefined : onclick }, text);
}

// action is a button that changes the cluster. It shows the text in doing while its key is busy.
export function action(key, text, doing, props) {
  const busy = state.busy.has(key);
  const onclick = (event) => event.detail <= 1 && props.onclick(); // The second click of a double one has detail 2.
  return button(busy ? doing : text, { ...props, onclick, off: busy || state.lost || props.off });
}

// select takes options as strings or as [value, text].
export function select(label, value, options, onchange) {
  return h("label.field", h("span", label), h("select", { value, onchange: (event) => onchange(event.target.value) },
    options.map((option) => (Array.isArray(option) ? option : [option, option])).map(([key, text]) => h("option", { key, value: key }, text))));
}

export const empty = (title, text, ...commands) =>
  h("div.empty", h("strong", title), text && h("p", text), commands.map((command) => h("code.command", command)));

export const card = (name, title, tools, ...body) =>
  h(`section.card.${name}`, { "aria-labelledby": `${name}-title` },
    h("header", h("h2", { id: `${name}-title`, tabindex: -1 }, title), h("div.tools", tools)), body);

export const fact = (name, ...value) => h("div.fact", { key: name }, h("dt", name), h("dd", value));

export const tile = (name, figure, of, gauge, note) =>
  h("div.tile", { key: name }, h("h3", name), h("p", h("span.figure", figure), of && h("span.dim", ` ${of}`)), gauge, h("p.dim", note.filter(Boolean).join(" · ")));

const LISTING_STEP = 200;

// listing is a folded list of things, of which there are total and rows are known. It grows on request, since thousands are slow to draw.
export function listing(name, thing, total, rows, line, remark) {
  const { listed } = state.view;
  const shown = rows.slice(0, listed[name] ?? LISTING_STEP);
  const more = () => choose({ listed: { ...listed, [name]: shown.length + 5 * LISTING_STEP } });
  return rows.length > 0 && h(`details.part.listing.${name}`,
    h("summary", rows.length < total ? `${count(rows.length)} of the ${plural(total, thing)}` : plural(rows.length, thing), remark),
    scroller(plural(rows.length, thing), h("ul", shown.map(line)), shown.length < rows.length && button("Show more", { class: "small", onclick: more })));
}

// scroller can be scrolled by keyboard.
export const scroller = (label, ...body) => h("div.scroller", { tabindex: 0, role: "group", "aria-label": label }, body);

// table takes headings as strings; one that begins with > is for numbers.
export const table = (headings, rows) =>
  h("table", h("thead", h("tr", headings.map((text) => h("th", { scope: "col", class: text[0] === ">" && "number" }, text.replace(">", ""))))), h("tbody", rows));

// A label that is hidden from the eye.
export const spoken = (text) => h("span.spoken", text);
