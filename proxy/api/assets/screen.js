// Shows the page that the address names, and keeps each of its sections fresh.
//
// A page is `{ title, tab, sections }`. A section is a function from a view to its content, and
// loads by itself, so a slow one holds up no other.

import { Dropped, Failure, dropReads } from "./client.js";
import { focusInPlace, html, patch } from "./dom.js";
import { announce, explain, restoreDrafts } from "./forms.js";
import { pageAt } from "./pages.js";
import { address, short } from "./parts.js";

export const refreshMs = 2000;
/** A section rests at least so many times as long as it took to load. */
const restFactor = 4;
const mostVisitsKept = 12;

const chosenNow = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** One entry of the browser's history. Going back to it finds it as it was left. */
class Visit {
  id = `${performance.timeOrigin} ${performance.now()} ${Math.random()}`;
  hash = location.hash;
  page = pageAt(chosenNow());
  heading = html("h1", {}, short(this.page.title, 120));
  sections = Object.entries(this.page.sections).map(([id, build]) => {
    const element = html("section", { id, class: "panel loading" });
    return { build, element, turn: 0, timer: 0, growth: 1, failure: null };
  });
  element = html(
    "div",
    { class: "page" },
    this.heading,
    this.sections.map((section) => section.element),
  );
  place = { top: 0, focus: this.heading };
}

export class Screen {
  #visits = new Map();
  #session;
  visit = null;

  /** `session` has `caller`, `isResting`, `onChange()` and `onLockedOut()`. */
  constructor(session) {
    this.#session = session;
    history.scrollRestoration = "manual";
  }

  get failure() {
    return this.visit?.sections.find((section) => section.failure)?.failure;
  }

  get chosen() {
    return chosenNow();
  }

  /** Shows what the address names. */
  follow({ movesFocus = true } = {}) {
    this.#leave();
    const known = this.#visits.get(history.state);
    const visit = (this.visit = known?.hash === location.hash ? known : new Visit());
    history.replaceState(visit.id, "");
    this.#visits.delete(visit.id);
    this.#visits.set(visit.id, visit);
    if (this.#visits.size > mostVisitsKept) this.#visits.delete(this.#visits.keys().next().value);

    document.getElementById("screen").replaceChildren(visit.element);
    document.title = `${visit.page.title} · picket`;
    restoreDrafts(visit.element);
    scrollTo(0, visit.place.top);
    if (movesFocus) focusInPlace(visit.place.focus);
    this.refresh();
    this.#session.onChange();
  }

  /** Changes members of the address, and stays on the page. */
  narrow(changes) {
    history.replaceState(history.state, "", address({ ...chosenNow(), ...changes }));
    this.visit.hash = location.hash;
    for (const section of this.visit.sections) section.growth = 1;
    dropReads();
    this.refresh();
  }

  refresh() {
    return Promise.all(this.visit?.sections.map((section) => this.#load(section)) ?? []);
  }

  /** Forgets all that it has shown. */
  clear() {
    this.#leave();
    this.#visits.clear();
    this.visit = null;
    document.getElementById("screen").replaceChildren();
    document.title = "picket";
  }

  #leave() {
    announce(null);
    const { visit } = this;
    if (!visit) return;
    const hasFocus = visit.element.contains(document.activeElement);
    visit.place = { top: scrollY, focus: hasFocus ? document.activeElement : visit.heading };
    for (const section of visit.sections) {
      clearTimeout(section.timer);
      section.turn++;
      section.failure = null;
    }
    dropReads();
  }

  #viewOf(section) {
    const { caller } = this.#session;
    return {
      chosen: chosenNow(),
      caller,
      isOperator: caller.role === "operator",
      element: section.element,
      growth: section.growth,
      grow: () => {
        section.growth *= 2;
        this.#load(section);
      },
      narrow: (changes) => this.narrow(changes),
      refresh: () => this.refresh(),
    };
  }

  async #load(section) {
    clearTimeout(section.timer);
    const turn = ++section.turn;
    const began = performance.now();
    let content, failure;
    try {
      content = await section.build(this.#viewOf(section));
    } catch (thrown) {
      failure = thrown;
      if (!(thrown instanceof Failure || thrown instanceof Dropped)) reportError(thrown);
    }
    if (turn !== section.turn) return;
    if (failure?.status === 401) return this.#session.onLockedOut();
    this.#show(section, content, failure);
    const reload = () => this.#session.isResting || this.#load(section);
    const rest = failure ? 0 : restFactor * (performance.now() - began);
    section.timer = setTimeout(reload, Math.max(refreshMs, rest));
  }

  /** A refusal takes the place of the content. After any other failure that stays, as stale. */
  #show(section, content, failure) {
    const { element } = section;
    const keepsContent = failure && !failure.isRefusal && section.hasContent;
    if (!keepsContent) {
      patch(element, failure ? html("p", { class: "empty problem" }, explain(failure)) : content);
      restoreDrafts(element);
      section.hasContent = !failure;
    }
    section.failure = failure?.isRefusal ? null : failure;
    element.className = keepsContent ? "panel outdated" : "panel";
    this.#session.onChange();
  }
}
