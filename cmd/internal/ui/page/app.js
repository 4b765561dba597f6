// The page's frame, and the loop that keeps it up to date.
import { h, patch } from "./dom.js";
import { clock, duration, message, plural, prose } from "./format.js";
import { jobPanel, welcome } from "./job.js";
import { drawKillDialog } from "./kill.js";
import { hostList, jobList } from "./lists.js";
import { Output } from "./output.js";
import { ask, chosenTask, dismiss, linkTo, page, Refusal, runOf, secondsSince, state } from "./state.js";
import { button, colourOf } from "./widgets.js";

const POLL_MS = 1000;
const STALE_SECONDS = 8;
const byID = (id) => document.getElementById(id);

// follow settles which job is shown. Each job starts with a fresh view.
function follow() {
  const jobs = state.overview?.jobs ?? [];
  const first = jobs.find((job) => !job.ended);
  if (!chosenTask() && first) history.replaceState(null, "", linkTo(first.name));
  const job = jobs.find((job) => job.name === chosenTask().split("/")[0]) ?? null;
  if (job?.name !== state.job?.name || job?.started !== state.job?.started) {
    state.detail = null;
    state.view = { filter: "", offset: 0, lanes: 8, listed: {}, output: new Output() };
  }
  state.job = job;
}

async function load() {
  try {
    state.overview = await ask("overview");
    state.overview.hosts ??= [];
    state.overview.jobs ??= [];
    state.overview.hosts.forEach((host) => colourOf(host.name));
    follow();
    const { job, view } = state;
    if (job) {
      const query = { ...runOf(job), task: chosenTask(), filter: view.filter, offset: view.offset, lanes: view.lanes };
      const [detail] = await Promise.all([ask("job", query), view.output.load(job)]);
      if (view === state.view) state.detail = detail;
    }
    state.lost = null;
  } catch (error) {
    if (!(error instanceof Refusal)) state.lost = error;
  }
  page.draw();
}

// Loads run one at a time, and all who ask during one share the next.
let running = Promise.resolve();
let queued = null;
page.refresh = () => {
  queued ??= running.finally(() => {
    queued = null;
    return (running = load());
  });
  return queued;
};

async function poll() {
  try {
    if (!document.hidden) await page.refresh();
  } finally {
    setTimeout(poll, POLL_MS);
  }
}

function connection() {
  const { overview, lost } = state;
  if (lost) return h("span.badge.bad", "Disconnected");
  if (!overview?.seen) return h("span.badge", "Connecting");
  const age = secondsSince(overview.seen);
  return age > STALE_SECONDS ? h("span.badge.warn", `${duration(age)} behind`) : h("span.badge.good", "Live");
}

function warning() {
  const { overview, lost } = state;
  if (!lost) return overview?.problem && message(overview.problem);
  const since = overview ? `What you see is from ${clock(overview.now)}. ` : "";
  return lost.status === 401
    ? [h("span.what", "This link has expired."), h("span.hint", prose(`${since}\`godwit ui\` was started again: open the link that it printed.`))]
    : [h("span.what", "The connection is lost."), h("span.hint", prose(`${since}Your jobs do not depend on this page. It keeps trying; if \`godwit ui\` was stopped, start it and open the new link.`))];
}

const themes = ["auto", "light", "dark"];

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  try {
    localStorage.theme = theme;
  } catch {
    // With storage forbidden, the choice lasts as long as the page.
  }
}

function topBar() {
  const hosts = state.overview?.hosts.filter((host) => host.state !== "unreachable") ?? [];
  const { theme } = document.documentElement.dataset;
  const next = () => {
    setTheme(themes[(themes.indexOf(theme) + 1) % themes.length]);
    page.draw();
  };
  return h("header.top",
    h("span.brand", h("img", { src: "/page/icon.svg", alt: "", width: 26, height: 26 }), "Godwit"),
    h("span.summary", hosts.length > 0 && `${plural(hosts.length, "host")} · ${plural(hosts.reduce((sum, host) => sum + host.cores, 0), "core")}`),
    h("span.connection", connection()),
    button(`Theme: ${theme}`, { id: "theme", class: "quiet", onclick: next }));
}

page.draw = () => {
  const focused = document.activeElement;
  const section = focused.closest("section");
  const trouble = warning();
  patch(byID("app"),
    button("Skip to the job", { class: "skip", onclick: () => byID("main").focus() }),
    topBar(),
    h("div.alerts", { role: "alert" }, trouble && h("p.banner.bad", trouble)),
    state.overview?.seen && h("div.columns", { class: state.lost && "stale" },
      h("aside", jobList(), hostList()),
      h("main", { id: "main", tabindex: -1 }, state.job ? jobPanel() : welcome())));
  patch(byID("notices"), state.notices.map((notice) =>
    h("div.notice", { key: notice.key, class: notice.failed && "bad" }, h("p", message(notice)),
      button("×", { class: "quiet", "aria-label": "Dismiss", onclick: () => dismiss(notice) }))));
  drawKillDialog();
  // If what had the focus has gone, as a task that ends does, the focus stays near.
  if (!focused.isConnected) (section?.isConnected ? section.querySelector("h1, h2") : byID("main"))?.focus({ preventScroll: true });
  document.title = [state.lost && "Disconnected", state.job?.name, "Godwit"].filter(Boolean).join(" · ");
};

addEventListener("hashchange", () => {
  follow();
  page.draw();
  page.refresh();
});
addEventListener("resize", () => page.draw());
document.addEventListener("visibilitychange", () => page.refresh());
document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (event.repeat && key === "Enter" && target.matches("button")) event.preventDefault(); // A key that is held would press it again.
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches("input, select")) return;
  if (key === "/" && byID("filter")) {
    event.preventDefault();
    byID("filter").focus();
  }
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (step && target.matches("a")) {
    const links = [...target.closest("section").querySelectorAll("a")];
    event.preventDefault();
    links[links.indexOf(target) + step]?.focus();
  }
});

try {
  setTheme(localStorage.theme ?? "auto");
} catch {
  setTheme("auto");
}
page.draw();
poll();
