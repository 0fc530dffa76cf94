// Keeps the panels fresh, and acts on what the reader does.

import { Failure, hasSecret, useSecret } from "./client.js";
import { html, patch } from "./dom.js";
import { operation, resolve, unknown } from "./evidence.js";
import { fences, operations, tasks, timeline } from "./lists.js";
import { address, words } from "./parts.js";
import { traffic } from "./traffic.js";

const refreshMs = 2000;
const typingMs = 200;

/** By the id of its element: a function from the view to a panel's content. */
const panels = { unknown, traffic, fences, tasks, operations, timeline, operation };
const counts = { unknown: 5, fences: 10, tasks: 10, operations: 10, timeline: 10 };

const byId = (id) => document.getElementById(id);
const filters = document.querySelectorAll("#search input, #board select");
const chosen = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

let timer = 0;
let latestTurn = 0;
let isPaused = false;

function showStatus(status, trouble = "") {
  patch(byId("status"), status);
  byId("status").className = status.toLowerCase();
  patch(byId("trouble"), trouble || null);
}

function showBoard(isShown) {
  byId("board").hidden = byId("pause").hidden = !isShown;
  byId("sign-in").hidden = isShown;
  byId("sign-out").hidden = !isShown || !hasSecret();
}

function askForSecret() {
  const form = byId("sign-in");
  form.querySelector("output").value = hasSecret() ? "The node does not know that secret." : "";
  useSecret(null);
  for (const id of Object.keys(panels)) patch(byId(id), null);
  patch(byId("done"), null);
  document.title = "picket";
  byId("dialog").close();
  showBoard(false);
  showStatus("Locked");
  form.elements.secret.focus();
}

/** A refusal of what a panel asked for is shown there. With any other failure it stays as it is. */
async function load(id, view) {
  try {
    return { id, content: await panels[id]({ ...view, count: counts[id] }) };
  } catch (failure) {
    if (!(failure instanceof Failure)) reportError(failure);
    const isRefusal = [400, 403, 404].includes(failure.status);
    return isRefusal
      ? { id, content: html("p", { class: "empty problem" }, failure.message) }
      : { id, failure };
  }
}

async function refresh() {
  clearTimeout(timer);
  const turn = ++latestTurn;
  const view = chosen();
  const results = await Promise.all(Object.keys(panels).map((id) => load(id, view)));
  if (turn !== latestTurn) return;

  const failures = results.map((result) => result.failure).filter(Boolean);
  if (failures.some((failure) => failure.status === 401)) return askForSecret();
  for (const { id, content, failure } of results) {
    if (!failure) patch(byId(id), content);
  }
  showBoard(true);
  if (failures.length > 0) {
    showStatus("Stale", `${failures[0].message} What is shown may be out of date.`);
  } else {
    showStatus(isPaused ? "Paused" : "Live");
  }
  if (!view.operation) byId("dialog").close();
  else if (!byId("dialog").open) byId("dialog").showModal();
  if (!isPaused && !document.hidden) timer = setTimeout(refresh, refreshMs);
}

function refreshSoon(delayMs = 0) {
  ++latestTurn;
  clearTimeout(timer);
  timer = setTimeout(refresh, delayMs);
}

function choose(changes, delayMs) {
  history.replaceState(null, "", address(changes));
  refreshSoon(delayMs);
}

function followAddress() {
  for (const filter of filters) filter.value = chosen()[filter.name] ?? "";
  refreshSoon();
}

async function submitVerdict(form) {
  if (form.getAttribute("aria-busy")) return;
  const output = form.querySelector("output");
  output.value = "";
  form.setAttribute("aria-busy", "true");
  try {
    const { id, resolution } = await resolve(form);
    patch(byId("done"), `Resolved ${id} as ${words(resolution.outcome)}.`);
    form.reset();
  } catch (failure) {
    output.value = failure.message;
  }
  form.removeAttribute("aria-busy");
  refreshSoon();
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = event.target;
  if (form.dataset.resolves) {
    submitVerdict(form);
  } else if (form === byId("sign-in")) {
    useSecret(form.elements.secret.value.trim());
    form.reset();
    refreshSoon();
  }
});

// A resolve form goes once it is empty, so the focus needs another place.
document.addEventListener("reset", ({ target }) => {
  if (!target.dataset.resolves) return;
  byId(byId("dialog").open ? "close" : "unknown-title").focus();
  refreshSoon();
});

document.addEventListener("click", ({ target }) => {
  const panel = target.closest("[data-more]")?.dataset.more;
  if (panel) {
    counts[panel] *= 2;
    refreshSoon();
  } else if (target.closest("[data-fence]")) {
    byId("dialog").close();
    byId("timeline-title").focus();
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    byId("search").elements.prefix.focus();
  }
});

for (const filter of filters) {
  filter.addEventListener("input", () => choose({ [filter.name]: filter.value }, typingMs));
}

byId("pause").addEventListener("click", () => {
  isPaused = !isPaused;
  patch(byId("pause"), isPaused ? "Resume" : "Pause");
  refreshSoon();
});

byId("sign-out").addEventListener("click", () => location.reload());
byId("close").addEventListener("click", () => byId("dialog").close());
byId("dialog").addEventListener("close", () => {
  if (!byId("board").hidden) choose({ operation: null });
});

document.addEventListener("visibilitychange", () => {
  if (!document.hidden && !isPaused && !byId("board").hidden) refreshSoon();
});

window.addEventListener("hashchange", followAddress);
followAddress();
