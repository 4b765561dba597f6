// What the page knows, and how it asks the server and acts.

export const state = {
  overview: null,
  lost: null, // Why the server cannot be reached.
  job: null, // The chosen job's line of the overview.
  detail: null,
  view: {}, // What the user has chosen within that job.
  busy: new Set(), // The actions under way.
  notices: [],
};

// app.js fills these in.
export const page = { draw() {}, refresh() {} };

const token = new URLSearchParams(location.search).get("token");

// A Refusal is the cluster's answer. Any other error means that the connection is lost.
export class Refusal extends Error {
  constructor({ text, hint }) {
    super(text);
    this.hint = hint;
  }
}

export async function ask(what, query = {}, options = { signal: AbortSignal.timeout(5000) }) {
  const response = await fetch(`/api/${what}?${new URLSearchParams(query)}`, { ...options, headers: { Authorization: `Bearer ${token}` } });
  if (response.status === 422) throw new Refusal(await response.json());
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return parse(await response.text());
}

// parse keeps as text the whole numbers that a double would round, where the browser allows that.
function parse(text) {
  const exact = (_, value, context) => (typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source) ? context.source : value);
  return JSON.parse(text, text.includes('"rows":') ? exact : undefined);
}

// runOf names a job to the server. Its name alone may pass to another run.
export const runOf = (job) => ({ job: job.name, started: job.started ?? "" });

export const explain = (error) => (error instanceof Refusal ? { text: error.message, hint: error.hint } : { text: "The connection to `godwit ui` was lost before it answered." });

export function notify({ text, hint }, failed) {
  const notice = { text, hint, failed, key: Math.random() };
  state.notices = [...state.notices.slice(-3), notice];
  if (!failed) setTimeout(dismiss, 6000, notice);
}

export function dismiss(notice) {
  state.notices = state.notices.filter((other) => other !== notice);
  page.draw();
}

// An action stays busy for this long at least. Its button then does the opposite, and a second press that came with the first must not reach that.
const LEAST_BUSY_MS = 700;

// act runs an action, which is in state.busy under key meanwhile.
export async function act(key, what, query) {
  const rested = new Promise((resolve) => setTimeout(resolve, LEAST_BUSY_MS));
  state.busy.add(key);
  page.draw();
  try {
    notify({ text: await ask(what, query, { method: "POST" }) });
  } catch (error) {
    notify(explain(error), true);
  }
  await Promise.all([page.refresh(), rested]);
  state.busy.delete(key);
  page.draw();
}

// choose changes the view, and shows that at once.
export function choose(changes) {
  Object.assign(state.view, changes);
  page.draw();
}

// The part of the address after # is the chosen task, whose id begins with its job's.
export const linkTo = (task) => `#${encodeURIComponent(task).replaceAll("%2F", "/")}`;

export function chosenTask() {
  try {
    return decodeURIComponent(location.hash.slice(1));
  } catch {
    return "";
  }
}

// now is the server's time, which through a tunnel may not be the browser's.
export const now = () => Date.parse(state.overview.now);
export const secondsSince = (time) => (now() - Date.parse(time)) / 1000;
