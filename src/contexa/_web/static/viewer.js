// The server renders every page, and escapes all stored text. This keeps the open page like the server's.
import { morph } from "./morph.js";
import { arrive, place, returnTo, setAddress } from "./place.js";
import { allowWriting } from "./writing.js";

const PAUSE = 1000, PATIENCE = 15000; // milliseconds
const main = document.querySelector("main");
const away = document.querySelector("#away");
let shown = { query: location.search, html: "" };
let timer, latest;

function address() {
  const query = new URLSearchParams(location.search);
  if (main.dataset.from) query.set("from", main.dataset.from); // the end of a log grows, and does not slide
  return `${location.pathname}?${query}`;
}

async function refresh() {
  clearTimeout(timer);
  const mine = (latest = {}), started = performance.now();
  const answer = await fetch(address(), { signal: AbortSignal.timeout(PATIENCE) })
    .then(async (response) => ({ status: response.status, html: await response.text() }))
    .catch(() => null);
  if (latest !== mine) return;
  show(answer);
  // A costly page asks less often, so that it never keeps agents waiting.
  const pause = Math.min(Math.max(PAUSE, 5 * (performance.now() - started)), PATIENCE);
  timer = setTimeout(() => document.hidden || refresh(), answer?.status < 500 ? pause : PAUSE);
}

function show(answer) {
  if (answer?.html === shown.html) return warn("", location.search);
  const page = answer && new DOMParser().parseFromString(answer.html, "text/html");
  const newer = page?.querySelector("main");
  const problem = newer?.querySelector(".notice")?.textContent;
  if (answer?.status === 401) return warn(answer.html); // the viewer was started again, with a new token
  if (!newer) return warn("The viewer does not answer, so this page may be out of date. Is `contexa ui` still running?");
  if (answer.status >= 500) return warn(`Memory cannot be read, so this page may be out of date. ${problem}`);
  if (answer.status >= 400 && location.search !== shown.query) return warn(problem); // the form stays, to be mended
  const before = place();
  morph(main, newer);
  returnTo(before);
  document.title = page.title;
  shown.html = answer.html;
  warn("", location.search);
}

function warn(text, shownQuery = shown.query) {
  shown.query = shownQuery;
  if (away.textContent !== text) away.textContent = text;
  away.hidden = !text;
  document.body.classList.toggle("stale", Boolean(text));
  // Results must never stand under filters that they were not made for.
  document.body.classList.toggle("unanswered", shown.query !== location.search);
}

let typing;
function applyFilters({ target }) {
  if (!target.closest("[data-instant]") || !target.validity.valid) return;
  clearTimeout(typing);
  typing = setTimeout(() => {
    setAddress("?" + new URLSearchParams([...new FormData(target.form)].filter(([, value]) => value)));
    refresh();
  }, 150);
}
main.addEventListener("input", applyFilters);
main.addEventListener("change", applyFilters);

addEventListener("keydown", (event) => {
  if (event.target.matches("input, select, textarea, dialog *") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "/") {
    event.preventDefault();
    document.querySelector("input[type=search]").select();
  }
  const relation = { j: "next", k: "prev" }[event.key];
  if (relation) document.querySelector(`a[rel=${relation}]`)?.click();
});

document.addEventListener("visibilitychange", () => document.hidden || refresh());
allowWriting(refresh);
arrive();
timer = setTimeout(refresh, PAUSE);
