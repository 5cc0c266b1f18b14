// Makes a part of the page like a newer one, and touches only what differs.
// So the focus, the selection, open folds and half-written forms all stay.

const THE_READERS = ["open", "tabindex", "data-sending"]; // attributes that the server has no say in, once they are on the page
const isKin = (old, newer) => !old.id && !newer.id && old.nodeName === newer.nodeName;

export function morph(old, newer) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== newer.data) old.data = newer.data;
    return;
  }
  if (old.hasAttribute("data-own") || old.nodeName === "OUTPUT" || old.isEqualNode(newer)) return;
  for (const name of new Set([...old.getAttributeNames(), ...newer.getAttributeNames()])) {
    const value = newer.getAttribute(name);
    if (THE_READERS.includes(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  morphChildren(old, newer);
}

function morphChildren(old, newer) {
  const wanted = new Set([...newer.children].map((child) => child.id));
  const byId = new Map();
  for (const child of [...old.children].filter((child) => child.id)) {
    if (wanted.has(child.id)) byId.set(child.id, child);
    else child.remove();
  }
  let next = old.firstChild;
  for (const child of [...newer.childNodes]) {
    const twin = byId.get(child.id) ?? (next && isKin(next, child) ? next : null);
    byId.delete(child.id);
    // What has no id makes way for what has, because moving an element takes its focus.
    while (twin && next && next !== twin && !next.id) next = removed(next);
    if (twin && twin === next) next = next.nextSibling;
    else old.insertBefore(twin ?? child, next);
    if (twin) morph(twin, child);
  }
  while (next) next = removed(next);
}

function removed(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}
