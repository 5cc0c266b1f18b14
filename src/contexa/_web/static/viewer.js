// The server renders every page, and escapes all stored text. This keeps the open page like the server's.
import { keepDrafts } from "./drafts.js";
import { focusPlace, moveAmongItems, refocus } from "./focus.js";
import { morph } from "./morph.js";
import { arrive, place, returnTo, setAddress } from "./place.js";
import { allowWriting, authorization } from "./writing.js";

const PAUSE = 1000, PATIENCE = 15000; // milliseconds
const LONGEST_QUERY = 4000; // characters that an address is trusted to hold
const main = document.querySelector("main");
const away = document.querySelector("#away");
let query = location.search; // the address has it too, unless it is too long
let shown = { query, html: "" };
let timer, latest;

function ask() {
  const body = new URLSearchParams(query), signal = AbortSignal.timeout(PATIENCE);
  if (main.dataset.from) body.set("from", main.dataset.from); // the end of a log grows, and does not slide
  if (query.length <= LONGEST_QUERY || query === location.search) return fetch(`${location.pathname}?${body}`, { signal });
  return fetch(location.pathname, { method: "POST", body, signal, headers: { ...authorization(), Accept: "text/html" } });
}

async function refresh() {
  clearTimeout(timer);
  const mine = (latest = {}), started = performance.now();
  const answer = await ask()
    .then(async (response) => ({ status: response.status, html: await response.text() }))
    .catch(() => null);
  if (latest !== mine) return;
  show(answer);
  // A costly page asks less often, so that it never keeps agents waiting.
  const pause = Math.min(Math.max(PAUSE, 5 * (performance.now() - started)), PATIENCE);
  timer = setTimeout(() => document.hidden || refresh(), answer?.status < 500 && !main.querySelector("progress") ? pause : PAUSE);
}

function show(answer) {
  if (answer?.html === shown.html && !main.querySelector("[data-own]")) return warn("", query);
  const page = answer && new DOMParser().parseFromString(answer.html, "text/html");
  const newer = page?.querySelector("main");
  const problem = newer?.querySelector(".notice")?.textContent;
  if (answer?.status === 401) return warn(answer.html); // the viewer was started again, with a new token
  if (answer?.status === 403) return warn("For so long a text, open the address with a token that `contexa ui` printed.");
  if (!newer) return warn("The viewer does not answer, so this page may be out of date. Is `contexa ui` still running?");
  if (answer.status >= 500) return warn(`Memory cannot be read, so this page may be out of date. ${problem}`);
  if (answer.status >= 400 && query !== shown.query) return warn(problem); // the form stays, to be mended
  const before = place(), focus = focusPlace();
  keepDrafts(main, newer);
  morph(main, newer);
  returnTo(before);
  if (!main.contains(document.activeElement)) refocus(focus);
  document.title = page.title;
  shown.html = answer.html;
  warn("", query);
}

function warn(text, shownQuery = shown.query) {
  shown.query = shownQuery;
  if (away.textContent !== text) away.textContent = text;
  away.hidden = !text;
  document.body.classList.toggle("stale", Boolean(text));
  // Results must never stand under filters that they were not made for.
  document.body.classList.toggle("unanswered", shown.query !== query);
}

let typing;
function applyFilters({ target }) {
  if (!target.closest("[data-instant]") || !target.validity.valid) return;
  clearTimeout(typing);
  typing = setTimeout(() => {
    query = "?" + new URLSearchParams([...new FormData(target.form)].filter(([, value]) => value));
    setAddress(query.length > LONGEST_QUERY ? "?" : query);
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
  if (relation && !moveAmongItems(relation === "next" ? 1 : -1)) {
    (main.querySelector(`.source a[rel=${relation}]`) ?? main.querySelector(`a[rel=${relation}]`))?.click();
  }
  const buttons = event.target.closest("[data-item]")?.querySelectorAll("[aria-keyshortcuts]") ?? [];
  const button = [...buttons].find((each) => each.getAttribute("aria-keyshortcuts") === event.key);
  if (button?.checkVisibility() && !event.repeat) {
    event.preventDefault();
    button.click();
  }
});

const switcher = document.querySelector(".switcher");
addEventListener("click", ({ target }) => switcher.contains(target) || (switcher.open = false));
switcher.addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  switcher.open = false;
  switcher.querySelector("summary").focus();
});

document.addEventListener("visibilitychange", () => document.hidden || refresh());
allowWriting(refresh);
arrive();
timer = setTimeout(refresh, main.querySelector("progress") ? 0 : PAUSE);
