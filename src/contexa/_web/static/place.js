// Keeps the reader's place: through an update, a reload, and a visit to another page.

import { focusOn, focusPlace, refocus } from "./focus.js";

const main = document.querySelector("main");
const topOf = (element) => element.getBoundingClientRect().top;

// The first row in view, and how far down it stands.
export function place() {
  const rows = scrollY ? [...main.querySelectorAll("[id]:not(aside *)")] : [];
  const row = rows.find((each) => each.checkVisibility() && topOf(each) >= 0 && topOf(each) < innerHeight);
  return { id: row?.id, top: row && topOf(row), scroll: scrollY };
}

export function returnTo({ id, top, scroll }) {
  const row = id && document.getElementById(id);
  const distance = row ? topOf(row) - top : scroll - scrollY;
  if (Math.abs(distance) >= 1) scrollBy(0, distance);
}

function showWhatWasAskedFor() {
  const asked = new URLSearchParams(location.search);
  const record = document.getElementById(`at-${asked.get("at")}`);
  const target = main.querySelector(":is(.exact, .prose) mark") ?? record ?? main.querySelector(":target, [aria-current=location]");
  for (let fold = target?.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  if (record || target?.matches("a")) focusOn(record ?? target, { preventScroll: true });
  if (target && topOf(target) > innerHeight * 0.6) scrollBy(0, topOf(target) - innerHeight / 4);
}

// Only names and numbers are kept, and no recorded text.
addEventListener("pagehide", () => {
  const folds = [...main.querySelectorAll("details[id]")].map((fold) => [fold.id, fold.open]);
  sessionStorage.setItem(address, JSON.stringify({ folds, place: place(), focus: focusPlace() }));
});

let address = location.href; // by `pagehide`, the location may be that of the next page
export function setAddress(query) {
  history.replaceState(null, "", query);
  address = location.href;
}

export function arrive() {
  history.scrollRestoration = "manual";
  const isBack = performance.getEntriesByType("navigation")[0].type !== "navigate";
  const saved = isBack && JSON.parse(sessionStorage.getItem(address));
  if (!saved) return showWhatWasAskedFor();
  for (const [id, isOpen] of saved.folds) document.getElementById(id)?.toggleAttribute("open", isOpen);
  returnTo(saved.place);
  refocus(saved.focus);
}
