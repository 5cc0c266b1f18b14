// What the reader is writing stays on the page, even when the item that it was about has gone.

const isDraft = (form) => [...form.querySelectorAll("textarea")].some((field) => field.value !== field.defaultValue);

// Gives the newer page a stand-in for each such item, so that `morph` leaves it in its place.
export function keepDrafts(main, newer) {
  const inNewer = (item) => item && newer.querySelector(`#${CSS.escape(item.id)}`);
  for (const form of [...main.querySelectorAll("[data-item] form")].filter(isDraft)) {
    const item = form.closest("[data-item]");
    if (inNewer(item) || form.hasAttribute("data-sending")) continue;
    if (!item.hasAttribute("data-own")) cutLoose(item, form);
    const before = item.previousElementSibling;
    const standIn = item.cloneNode();
    if (before?.id && inNewer(before)) inNewer(before).after(standIn);
    else newer.insertBefore(standIn, newer.querySelector(":scope > [data-item]"));
  }
}

// Only the draft stays, since the stored text may have been forgotten.
function cutLoose(item, form) {
  const fold = form.closest("details");
  for (const each of [...item.children, ...fold.querySelectorAll(":scope > p")]) if (each !== fold) each.remove();
  for (const field of form.querySelectorAll("textarea")) Object.assign(field, { value: field.value, defaultValue: "" });
  form.querySelectorAll("[type=hidden], [value=everywhere]").forEach((each) => each.remove());
  form.action = `${document.body.dataset.root}/notes`;
  const textContent = "This was changed or removed elsewhere. Your draft is kept, and saving makes a new note of it.";
  item.prepend(Object.assign(document.createElement("p"), { className: "notice", role: "alert", textContent }));
  item.toggleAttribute("data-own", true);
}
