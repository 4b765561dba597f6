// The axes of a plot: where each value goes, and which ticks there are.
import { clip, number } from "./format.js";

const LABEL_GAP = 16;
const MOST_TICKS = 12;

export const textOf = (value) => (typeof value === "string" ? value : JSON.stringify(value));

// A command's results are text, even when they are numbers.
export const numeric = (value) => (typeof value === "number" || (typeof value === "string" && value.trim()) ? Number(value) : NaN);

const ruler = document.createElement("canvas").getContext("2d");

// widthOf measures a label in the type that parts.css gives it.
export function widthOf(text) {
  ruler.font = `${0.75 * parseFloat(getComputedStyle(document.documentElement).fontSize)}px ${getComputedStyle(document.body).fontFamily}`;
  return ruler.measureText(text).width;
}

const exponentOf = (n) => Number(Math.abs(n).toExponential().split("e")[1]);

// spell writes a number with the digits that tell it from those a step away. Size is that of the largest on its axis.
function spell(n, step, size) {
  if (n === 0) return "0";
  const last = exponentOf(step);
  const isModerate = size >= 1e-4 && size < 1e9;
  const exponentSavesLittle = size >= 1 && size < 1e21 && last < 5;
  if (isModerate || exponentSavesLittle) return n.toLocaleString("en", { maximumFractionDigits: Math.min(Math.max(-last, 0), 20) });
  const digits = Math.min(Math.max(exponentOf(n) - last, 0), 16);
  return Number(n.toExponential(digits)).toExponential().replace("+", "");
}

// Halves are subtracted, since the difference of two large numbers may be too large for one.
const halfSpan = (low, high) => high / 2 - low / 2;

// roundStep is the least of 1, 2 or 5 times a power of ten that makes up to so many ticks.
function roundStep(low, high, ticks, least) {
  const rough = Math.max(halfSpan(low, high) / (ticks / 2), least);
  const exponent = exponentOf(rough);
  return [1, 2, 5, 10].map((times) => Number(`${times}e${exponent}`)).find((step) => step >= rough);
}

function multiples(step, low, high) {
  const first = Math.ceil(low / step);
  return Array.from({ length: MOST_TICKS + 2 }, (_, i) => (first + i) * step).filter((n) => n <= high);
}

// padded widens a range a little. One that has only a few doubles in it is widened until it has room for ticks.
function padded(low, high) {
  const size = Math.max(Math.abs(low), Math.abs(high));
  const pad = low === high ? size * 0.1 || 1 : Math.max(halfSpan(low, high) * 0.08, size * 4e-15);
  return [Math.max(low - Math.max(pad, 1e-320), -Number.MAX_VALUE), Math.min(high + Math.max(pad, 1e-320), Number.MAX_VALUE)];
}

function evenTicks(low, high, most, least) {
  const step = roundStep(low, high, most, least);
  const size = Math.max(Math.abs(low), Math.abs(high));
  return multiples(step, low, high).map((n) => [n, spell(n, step, size)]);
}

function decadeTicks(low, high, most) {
  return multiples(roundStep(low, high, most, 1), low, high).map((exponent) => Number(`1e${exponent}`))
    .filter((n) => n > 0 && n < Infinity).map((n) => [n, number(n)]);
}

// fewDecadeTicks is for a range of two decades at most.
function fewDecadeTicks(low, high) {
  return [0, 1, 2].flatMap((decade) => [1, 2, 5].map((times) => Number(`${times}e${Math.floor(low) + decade}`)))
    .filter((n) => Math.log10(n) >= low && Math.log10(n) <= high).map((n) => [n, number(n)]);
}

function numberScale(numbers, wantLog) {
  const canLog = numbers.every((n) => n > 0);
  const [least, most] = [Math.min(...numbers), Math.max(...numbers)];
  // Over a very short range the two kinds of axis look alike, and logarithms lose digits.
  const log = wantLog && canLog && most / least > 1.01;
  const warp = log ? Math.log10 : (n) => n;
  const [low, high] = padded(warp(least), warp(most));
  const share = (value) => halfSpan(low, warp(numeric(value))) / halfSpan(low, high);
  const leastStep = numbers.every(Number.isInteger) ? 1 : 0;
  const ticksOf = (count) => {
    if (!log) return evenTicks(low, high, count, leastStep);
    if (high - low > 2) return decadeTicks(low, high, count);
    if (high - low > 1) return fewDecadeTicks(low, high);
    return evenTicks(10 ** low, Math.min(10 ** high, Number.MAX_VALUE), count, leastStep);
  };
  const digits = log || least === most ? 4 : Math.max(4, exponentOf(Math.max(-least, most)) - exponentOf(halfSpan(low, high)) + 3);
  return { canLog, numeric: true, digits, share, ticks: (count) => ticksOf(count).map(([n, label]) => [share(n), label]) };
}

function categoryScale(values) {
  const names = [...new Set(values.map(textOf))];
  const places = new Map(names.map((name, i) => [name, (i + 0.5) / names.length]));
  const ticks = (count, room) => {
    const every = Math.ceil(names.length / count);
    return names.filter((_, i) => i % every === 0).map((name) => [places.get(name), fitted(name, room(every / names.length))]);
  };
  return { share: (value) => places.get(textOf(value)), ticks };
}

function fitted(name, pixels) {
  let letters = Math.min(name.length, 40);
  while (letters > 2 && widthOf(clip(name, letters)) > pixels) letters--;
  return clip(name, letters);
}

// A scale gives each value its share of the way along an axis. Its ticks are [share, label].
export function scaleOf(values, wantLog) {
  const numbers = values.map(numeric).filter(Number.isFinite);
  return numbers.length * 2 > values.length ? numberScale(numbers, wantLog) : categoryScale(values);
}

// spaced leaves out each tick that would touch the one before. Extent gives a label's size along the axis.
function spaced(ticks, length, extent) {
  let reached = -Infinity;
  return ticks.filter(([share, label]) => {
    const half = extent(label) / 2;
    if (share * length - half < reached) return false;
    reached = share * length + half;
    return true;
  });
}

export const upwardTicks = (scale, length) => spaced(scale.ticks(6, () => 96), length, () => 16);

// acrossTicks gives as many as fit side by side, and none that reaches further than overhang past either end.
export function acrossTicks(scale, length, overhang) {
  const extent = (label) => widthOf(label) + LABEL_GAP;
  const isInside = ([share, label]) => widthOf(label) / 2 <= Math.min(share, 1 - share) * length + overhang;
  const ticksOf = (count) => scale.ticks(count, (share) => share * length - LABEL_GAP - 1).filter(isInside);
  let count = Math.min(Math.max(Math.floor(length / 90), 5), MOST_TICKS);
  while (count > 5 && spaced(ticksOf(count), length, extent).length < ticksOf(count).length) count--;
  return spaced(ticksOf(count), length, extent);
}
