// Notes, decisions and forgetting. The server hands the token on in the address's fragment, and it is kept in this
// origin's storage. The cookie only reads, because a browser sends it to every other port on the machine too.
import { focusOn, focusPlace, refocus } from "./focus.js";
import { setAddress } from "./place.js";

const dialog = document.querySelector("dialog"), kept = document.querySelector("#kept");
const { root } = document.body.dataset;
const element = (name, properties) => Object.assign(document.createElement(name), properties);
export const authorization = () => ({ Authorization: `Bearer ${localStorage.getItem("token")}` });

function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    localStorage.setItem("token", token);
    setAddress(location.pathname + location.search);
  }
  document.body.classList.toggle("writes", Boolean(localStorage.getItem("token")));
}

async function post(path, fields) {
  const headers = { ...authorization(), "Content-Type": "application/json" };
  try {
    const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(fields) });
    return { ok: response.ok, ...(await response.json()) };
  } catch {
    return { ok: false, message: "The viewer does not answer. Is `contexa ui` still running?", details: [] };
  }
}

// A line in which each note that it names is a link.
function linked(line) {
  const link = (ref) => element("a", { textContent: ref, href: `${root}/ref/${encodeURIComponent(ref)}` });
  const item = element("li");
  item.append(...line.split(/(?<=^Note )(\S+)/).map((piece, at) => (at % 2 ? link(piece) : piece)));
  return item;
}

function tell(title, { message, details = [], subject = "" }, canConfirm = false) {
  dialog.querySelector("h2").textContent = title;
  Object.assign(dialog.querySelector("blockquote"), { textContent: subject, hidden: !subject });
  dialog.querySelector("[role=status]").textContent = message;
  dialog.querySelector(".notice").hidden = !details.length;
  dialog.querySelector("ul").replaceChildren(...details.map(linked));
  dialog.querySelector("[value=yes]").hidden = !canConfirm;
  dialog.querySelector("[value=no]").textContent = canConfirm ? "Keep it" : "Close";
  if (!dialog.open) dialog.showModal();
  dialog.querySelector("[value=no]").focus();
}

let fading;
function confirm({ message, details }) {
  kept.innerText = [message, ...details].join("\n");
  clearTimeout(fading);
  fading = setTimeout(() => kept.replaceChildren(), details.length ? 30000 : 6000);
}

async function send(form, submitter, refresh) {
  if (form.hasAttribute("data-sending")) return;
  const fields = Object.fromEntries(new FormData(form, submitter)), fold = form.closest("details");
  form.toggleAttribute("data-sending", true);
  const answer = await post(form.action, fields);
  form.toggleAttribute("data-sending", false);
  form.querySelector("output").value = answer.ok ? "" : answer.message;
  if (!answer.ok) return;
  form.reset();
  confirm(answer);
  if (fold) close(fold);
  await refresh();
  const note = document.getElementById(`note-${answer.ref}`);
  if (note) focusOn(note);
}

function close(fold) {
  if (fold.contains(document.activeElement)) (fold.closest("[data-item]") ?? fold.querySelector("summary")).focus();
  fold.open = false;
}

export function allowWriting(refresh) {
  takeToken();
  addEventListener("hashchange", takeToken);

  addEventListener("submit", (event) => {
    if (event.target.method !== "post") return;
    event.preventDefault();
    send(event.target, event.submitter, refresh);
  });

  addEventListener("keydown", (event) => {
    const fold = event.target.closest(".opener");
    if (event.key === "Escape") fold ? close(fold) : kept.replaceChildren();
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing && event.target.matches("[data-enter-sends]")) {
      event.preventDefault();
      event.target.form.querySelector(".main").click();
    }
  });

  let asked = null; // what the dialog is about, and where the focus was
  dialog.addEventListener("close", () => {
    dialog.querySelector("blockquote").replaceChildren();
    refocus(asked.focus);
  });
  addEventListener("click", async (event) => {
    const opened = document.getElementById(event.target.closest("[data-opens]")?.dataset.opens);
    if (opened) {
      opened.open = true;
      opened.querySelector("textarea").focus();
      opened.querySelector("textarea").select();
    } else if (event.target === kept) {
      kept.replaceChildren();
    } else if (event.target.dataset.forget) {
      const mine = (asked = { ...event.target.dataset, focus: focusPlace(event.target) });
      tell(mine.question, { message: "Looking for what would go…" });
      const plan = await post(`${root}/forget`, { ref: mine.forget });
      if (asked === mine && dialog.open) tell(mine.question, plan, plan.ok);
    } else if (event.target === dialog.querySelector("[value=yes]")) {
      event.preventDefault();
      tell(asked.question, { message: "Forgetting…" });
      const answer = await post(`${root}/forget`, { ref: asked.forget, confirmed: "yes" });
      kept.replaceChildren(); // it may name the note that has just gone
      await refresh();
      tell(answer.ok ? "Forgotten" : "That did not work", answer);
    }
  });
}
