// The frame around the pages: signing in, the node's pulse, the tabs and the search box.

import { Failure, hasSecret, pulse, useSecret } from "./client.js";
import { html, patch } from "./dom.js";
import { explain, showsUnsentNote } from "./forms.js";
import { tabs } from "./pages.js";
import { address, code, duration, short, strong, time } from "./parts.js";
import { Screen, refreshMs } from "./screen.js";
import { searchPage } from "./search.js";

const typingMs = 150;

const byId = (id) => document.getElementById(id);
const searchBox = byId("search").querySelector("input");
const signIn = byId("sign-in");

let isPaused = false;
let health = {}; // the node's `failure` or `pausedMs`, and when it was last well
let pulseTimer = 0;
let pulseTurn = 0;
let typingTimer = 0;
let beforeSearch = null;

const session = {
  caller: null,
  get isResting() {
    return isPaused || document.hidden;
  },
  onChange: paint,
  onLockedOut: lock,
};
const screen = new Screen(session);

function describeCaller({ name, role, prefix }) {
  return [
    name ? [strong(short(name, 24)), `, ${role}`] : `Local ${role}`,
    prefix && [", only ", code(short(prefix, 24))],
  ];
}

function describeTrouble(failure) {
  if (failure) {
    const since = health.failure &&
      health.wellAt && [" It was last well at ", time(health.wellAt), "."];
    return [explain(failure), since, " What is shown may be out of date."];
  }
  return (
    health.pausedMs > 0 &&
    `After a restore or a failover, claims and writes are held for another ${duration(health.pausedMs)}.`
  );
}

function tabLink({ tab, title }) {
  const href = address({ view: tab !== "overview" && tab });
  return html("a", { href, "aria-current": screen.visit?.page.tab === tab && "page" }, title);
}

function paint() {
  const { caller } = session;
  const failure = health.failure ?? screen.failure;
  const ordinary = isPaused ? "Paused" : "Live";
  const status = !signIn.hidden ? "Locked" : failure ? "Stale" : caller ? ordinary : "Connecting";
  patch(byId("status"), status);
  byId("status").className = status.toLowerCase();
  patch(byId("trouble"), signIn.hidden && describeTrouble(failure));
  patch(byId("caller"), caller && describeCaller(caller));
  patch(byId("pause"), isPaused ? "Resume" : "Pause");
  patch(document.querySelector("nav"), tabs.map(tabLink));
  for (const part of document.querySelectorAll("[data-signed-in]")) part.hidden = !caller;
  byId("sign-out").hidden = !caller || !hasSecret();
}

function lock() {
  const hadSecret = hasSecret();
  clearTimeout(pulseTimer);
  pulseTurn++;
  useSecret(null);
  session.caller = null;
  screen.clear();
  signIn.hidden = false;
  signIn.querySelector("output").value = hadSecret ? "The node does not know that secret." : "";
  signIn.elements.secret.focus();
  paint();
}

function followAddress(options) {
  if (!session.caller) return;
  clearTimeout(typingTimer);
  screen.follow(options);
  searchBox.value = screen.visit.page === searchPage ? screen.chosen.prefix : "";
}

/** Asks what needs no ledger, with little patience, so that a hung node shows within seconds. */
async function takePulse() {
  clearTimeout(pulseTimer);
  const turn = ++pulseTurn;
  const [caller, readiness] = await Promise.allSettled([pulse("v1/caller"), pulse("readyz")]);
  if (turn !== pulseTurn) return;
  if (caller.reason?.status === 401) return lock();
  const failure = caller.reason ?? readiness.reason;
  const hasRecovered = health.failure && !failure;
  const wellAt = failure ? health.wellAt : new Date().toJSON();
  health = { failure, wellAt, pausedMs: readiness.value?.paused_for_ms };
  session.caller = caller.value ?? session.caller;
  if (!screen.visit) followAddress({ movesFocus: hasSecret() });
  else if (hasRecovered) screen.refresh();
  paint();
  pulseTimer = setTimeout(() => session.isResting || takePulse(), refreshMs);
}

signIn.addEventListener("submit", async (event) => {
  event.preventDefault();
  useSecret(signIn.elements.secret.value.trim());
  try {
    session.caller = await pulse("v1/caller");
  } catch (failure) {
    if (!(failure instanceof Failure)) throw failure;
    if (failure.status === 401) signIn.reset();
    else useSecret(null);
    lock();
    signIn.querySelector("output").value ||= `${explain(failure)} The secret was not checked.`;
    return;
  }
  signIn.reset();
  signIn.hidden = true;
  takePulse();
});

signIn.addEventListener("input", () => (signIn.querySelector("output").value = ""));

/** An empty box leads back to where the search began. */
function search() {
  clearTimeout(typingTimer);
  const prefix = searchBox.value.trim();
  const isSearching = screen.visit.page === searchPage;
  if (prefix && isSearching) return screen.narrow({ prefix });
  if (prefix) {
    beforeSearch = screen.visit;
    history.pushState(null, "", address({ prefix }));
  } else if (isSearching) {
    history.replaceState(beforeSearch?.id, "", beforeSearch?.hash || "#");
  } else {
    return;
  }
  screen.follow({ movesFocus: false });
}

searchBox.addEventListener("input", () => {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(search, typingMs);
});

byId("search").addEventListener("submit", async (event) => {
  event.preventDefault();
  search();
  const { visit } = screen;
  await screen.refresh();
  const found = [...visit.element.querySelectorAll("#exact li > a")];
  if (found.length === 1 && visit === screen.visit) found[0].click();
});

document.addEventListener("keydown", (event) => {
  const isPlain =
    !event.ctrlKey && !event.metaKey && !event.target.matches("input, textarea, select");
  if (event.key === "/" && isPlain) {
    event.preventDefault();
    searchBox.focus();
    searchBox.select();
  }
});

function wake() {
  if (!session.isResting && signIn.hidden) {
    takePulse();
    screen.refresh();
  }
  paint();
}

byId("pause").addEventListener("click", () => {
  isPaused = !isPaused;
  wake();
});

byId("sign-out").addEventListener("click", () => location.reload());
document.addEventListener("visibilitychange", wake);
window.addEventListener("beforeunload", (event) => showsUnsentNote() && event.preventDefault());
window.addEventListener("popstate", () => followAddress());
takePulse();
