// The server renders every page, and escapes all stored text. This only swaps parts of a page for newer ones.
async function fetched(address, selector) {
  const response = await fetch(address);
  return response.ok ? new DOMParser().parseFromString(await response.text(), "text/html").querySelector(selector) : null;
}

const main = document.querySelector("main");
async function follow() {
  const newer = document.hidden ? null : await fetched(location.href, "main").catch(() => null);
  if (newer && newer.innerHTML !== main.innerHTML && getSelection().isCollapsed) {
    const focused = main.contains(document.activeElement) && document.activeElement.href;
    main.replaceChildren(...newer.childNodes);
    [...main.querySelectorAll("a")].find((link) => link.href === focused)?.focus({ preventScroll: true });
  }
  setTimeout(follow, 1500);
}
if (main.hasAttribute("data-live")) setTimeout(follow, 1500);

const controls = document.querySelector("form.controls");
let waiting;
controls?.addEventListener("input", () => {
  clearTimeout(waiting);
  waiting = setTimeout(async () => {
    const address = "?" + new URLSearchParams(new FormData(controls));
    history.replaceState(null, "", address);
    const preview = await fetched(address, "#preview");
    if (preview && location.search === address) document.querySelector("#preview").replaceWith(preview);
  }, 80);
});

addEventListener("keydown", (event) => {
  if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "/") {
    event.preventDefault();
    document.querySelector("input[type=search]").select();
  }
  const relation = { j: "next", k: "prev" }[event.key];
  if (relation) document.querySelector(`a[rel=${relation}]`)?.click();
});
