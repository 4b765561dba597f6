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
  return response.json();
}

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

// act runs an action, which is in state.busy under key meanwhile.
export async function act(key, what, query) {
  state.busy.add(key);
  page.draw();
  try {
    notify({ text: await ask(what, query, { method: "POST" }) });
  } catch (error) {
    notify(explain(error), true);
  }
  await page.refresh();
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
