// Notes and forgetting. The server hands the token on in the address's fragment, and it is kept in this origin's
// storage. The cookie only reads, because a browser sends it to every other port on the machine too.
import { setAddress } from "./place.js";

const dialog = document.querySelector("dialog");

function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    localStorage.setItem("token", token);
    setAddress(location.pathname + location.search);
  }
  document.body.classList.toggle("writes", Boolean(localStorage.getItem("token")));
}

async function post(path, fields) {
  const headers = { Authorization: `Bearer ${localStorage.getItem("token")}`, "Content-Type": "application/json" };
  try {
    const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(fields) });
    return { ok: response.ok, ...(await response.json()) };
  } catch {
    return { ok: false, message: "The viewer does not answer. Is `contexa ui` still running?", details: [] };
  }
}

function tell(title, { message, details = [] }, canConfirm = false) {
  dialog.querySelector("h2").textContent = title;
  dialog.querySelector("[role=status]").textContent = message;
  dialog.querySelector("details").hidden = !details.length;
  dialog.querySelector("ul").replaceChildren(
    ...details.map((textContent) => Object.assign(document.createElement("li"), { textContent })),
  );
  dialog.querySelector("[value=yes]").hidden = !canConfirm;
  dialog.querySelector("[value=no]").textContent = canConfirm ? "Keep it" : "Close";
  if (!dialog.open) dialog.showModal();
}

export function allowWriting(refresh) {
  takeToken();
  addEventListener("hashchange", takeToken);

  addEventListener("submit", async (event) => {
    const form = event.target;
    if (form.method !== "post") return;
    event.preventDefault();
    const answer = await post(form.action, Object.fromEntries(new FormData(form)));
    form.querySelector("output").value = answer.ok ? "" : answer.message;
    if (!answer.ok) return;
    form.reset();
    form.closest("details").open = false;
    document.querySelector("#kept").innerText = [answer.message, ...answer.details].join("\n");
    refresh();
  });

  let asked = null; // what the dialog is about
  addEventListener("click", async (event) => {
    if (event.target.dataset.forget) {
      const mine = (asked = { ...event.target.dataset });
      tell(mine.question, { message: "Looking for what would go…" });
      const plan = await post("/forget", { ref: mine.forget });
      if (asked === mine && dialog.open) tell(mine.question, plan, plan.ok);
    } else if (event.target === dialog.querySelector("[value=yes]")) {
      event.preventDefault();
      tell(asked.question, { message: "Forgetting…" });
      const answer = await post("/forget", { ref: asked.forget, confirmed: "yes" });
      document.querySelector("#kept")?.replaceChildren(); // it may name the note that has just gone
      await refresh();
      tell(answer.ok ? "Forgotten" : "That did not work", answer);
    }
  });
}
