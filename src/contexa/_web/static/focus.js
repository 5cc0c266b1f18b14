// Keeps the keyboard's place, and moves it among the items of a list.

const main = document.querySelector("main");
const FOCUSABLE = "a[href], button, input, select, textarea, summary, [tabindex]";
const items = () => [...main.querySelectorAll("[data-item]")];

// Where the focus is, in terms that outlast the page: the nearest id, and a count from there.
export function focusPlace(element = document.activeElement) {
  const holder = main.contains(element) && element.closest("[id]");
  if (!holder) return null;
  const count = [...holder.querySelectorAll(FOCUSABLE)].indexOf(element);
  return { id: holder.id, count, item: items().indexOf(element.closest("[data-item]")) };
}

// If its element has gone, the item that has taken its place gets it, or else the heading.
export function refocus(place) {
  if (!place) return;
  const holder = document.getElementById(place.id);
  const same = place.count < 0 ? holder : holder?.querySelectorAll(FOCUSABLE)[place.count];
  const next = items()[Math.min(place.item, items().length - 1)];
  focusOn(same?.checkVisibility() ? same : next ?? main.querySelector("h1"), { preventScroll: true });
}

export function focusOn(element, options) {
  if (!element.matches(FOCUSABLE)) element.tabIndex = -1;
  element.focus(options);
}

// Returns whether the page has items.
export function moveAmongItems(way) {
  const all = items(), at = all.indexOf(document.activeElement.closest("[data-item]"));
  const next = at < 0 ? all.find((each) => each.getBoundingClientRect().top >= 0) : all[at + way];
  next?.focus();
  return all.length > 0;
}
