// How numbers, times and the command's own messages are written.
import { h } from "./dom.js";

const whole = new Intl.NumberFormat("en");
const brief = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (n) => whole.format(n);
export const compact = (n) => (n < 10000 ? count(n) : brief.format(n));
export const plural = (n, thing) => `${count(n)} ${thing}${n === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.min(100, Math.floor(100 * share))}%`;
export const clock = (time) => new Date(time).toLocaleTimeString("en-GB");

export const clip = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

// number gives at least so many digits, where there are that many.
export function number(n, digits = 4) {
  const size = Math.abs(n);
  const nearest = Number(n.toPrecision(Math.min(digits, 17)));
  const rounded = Number.isFinite(nearest) ? nearest : n; // The largest doubles round up to infinity.
  if (size !== 0 && (size >= Math.max(1e9, 10 ** digits) || size < 1e-4)) return rounded.toExponential().replace("+", "");
  return size >= 10 ** digits ? whole.format(Math.round(n)) : rounded.toLocaleString("en", { maximumSignificantDigits: 17 });
}

export function bytes(n) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), units.length - 1);
  const size = n / 1024 ** power;
  return `${size.toFixed(power > 0 && size < 10 ? 1 : 0)} ${units[power]}`;
}

export function duration(seconds) {
  const s = Math.max(0, Math.round(seconds));
  const two = (big, unit, small, part) => `${Math.floor(big)}${unit}${Math.floor(small) ? ` ${Math.floor(small)}${part}` : ""}`;
  if (s < 60) return `${s}s`;
  if (s < 3600) return two(s / 60, "m", s % 60, "s");
  if (s < 86400) return two(s / 3600, "h", (s % 3600) / 60, "m");
  return two(s / 86400, "d", (s % 86400) / 3600, "h");
}

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

// prose shows what stands between backticks as code.
export const prose = (text) => text.split("`").map((part, i) => (i % 2 ? h("code", part) : part));

// message shows an error, with its hint on a line of its own.
export const message = ({ text, hint }) => [h("span.what", prose(text.trim())), hint && h("span.hint", prose(capital(hint)))];

// sentence is message for an error that stands alone.
export const sentence = ({ text, hint }) => message({ text: capital(text), hint });
