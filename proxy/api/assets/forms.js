// The forms by which an operator changes something. What is typed outlasts refreshes and pages.

import { Dropped, Failure } from "./client.js";
import { focusInPlace, html, patch } from "./dom.js";
import { capital, folded, quiet, strong, time, words } from "./parts.js";

const longestNoteBytes = 4096;
const announcementMs = 10_000;

/** By a form's key: its `values`, and any `problem` or `proposal` with the `version` it is about. */
const drafts = new Map();
let announcementTimer = 0;

/** What is wrong with a form's entries, in the form's own words. */
export class Mistake extends Error {}

const labels = {
  "response.status": "the status",
  "response.body": "the body",
  "response.headers.Content-Type": "the content type",
  prefix: "the start of the name",
  fence: "the name",
  task: "the name",
  since: "the start of the period",
  until: "the end of the period",
};

/** A failure's cause as a sentence, with what the page calls each field of the API. */
export function explain(failure) {
  const label = (_all, name) => labels[name] ?? `the ${words(name)}`;
  return `${capital(failure.message.replace(/^The field "([^"]+)"/, label))}.`;
}

export const draftOf = (key) => drafts.get(key)?.values;

export const showsUnsentNote = () =>
  [...document.getElementsByName("note")].some((note) => note.value.trim());

/** Says what has just been done, for a while. */
export function announce(text) {
  patch(document.getElementById("done"), text);
  clearTimeout(announcementTimer);
  if (text) announcementTimer = setTimeout(announce, announcementMs, null);
}

/** Puts what was typed back into forms that have been made anew. */
export function restoreDrafts(root) {
  for (const form of root.querySelectorAll("form[data-key]")) {
    const values = draftOf(form.dataset.key);
    if (values === form.shownValues) continue;
    form.shownValues = values;
    form.reset();
    for (const [name, value] of Object.entries(values ?? {})) {
      if (form.elements[name]) form.elements[name].value = value;
    }
  }
}

export const field = (label, tag, attributes) =>
  html(
    "label",
    { "data-key": attributes.name },
    label,
    html(tag, { autocomplete: "off", ...attributes }),
  );

export const choice = (name, value, consequence) =>
  html(
    "label",
    { class: "choice" },
    html("input", { type: "radio", name, value, required: true }),
    html("span", {}, strong(capital(words(value))), " ", quiet(consequence)),
  );

function noteIn(values) {
  const note = values.note.trim();
  if (!note) throw new Mistake("Write a note, so that others can tell why.");
  if (new Blob([note]).size > longestNoteBytes) throw new Mistake("The note is too long.");
  return note;
}

function problemOf(failure, isChanging) {
  if (failure instanceof Mistake) return failure.message;
  if (failure instanceof Dropped) return null;
  if (!(failure instanceof Failure)) throw failure;
  if (failure.isRefusal) return `${explain(failure)} Nothing was changed.`;
  // It says when, so that it stays true once the node is back.
  const when = time(new Date().toJSON()).textContent;
  const effect = isChanging
    ? "It may have been done all the same, or in part."
    : "Nothing was changed.";
  return `At ${when}: ${explain(failure)} ${effect}`;
}

const formOf = (action) => document.querySelector(`form[data-key="${CSS.escape(action.key)}"]`);

function repaint(action) {
  const form = formOf(action);
  if (form) patch(form, contentOf(action));
}

function revise(action, changes) {
  const { values } = drafts.get(action.key) ?? {};
  drafts.set(action.key, { values, version: action.version, ...changes });
  repaint(action);
}

function withdraw(action) {
  revise(action, {});
  formOf(action).querySelector(".primary").focus();
}

function discard(action) {
  drafts.delete(action.key);
  const form = formOf(action);
  // An empty form hides some of its fields, and those would lose the focus.
  if (form?.querySelector(":is(input, textarea):focus")) focusInPlace(form);
  form?.reset();
  repaint(action);
  action.view.refresh();
}

function remember(action, form) {
  form.shownValues = Object.fromEntries(new FormData(form));
  revise(action, { values: form.shownValues, isBusy: drafts.get(action.key)?.isBusy });
}

async function submit(action, form) {
  const { isBusy, proposal } = standing(action);
  if (isBusy || action.obstacle) return;
  const isChanging = Boolean(proposal) || !action.propose;
  try {
    const values = Object.fromEntries(new FormData(form));
    if (action.noteHint) values.note = noteIn(values);
    revise(action, { isBusy: true, proposal });
    if (isChanging) {
      announce(await action.carryOut(values, proposal));
      discard(action);
    } else {
      revise(action, { proposal: await action.propose(values) });
      // Not the button, or a second press of Enter would confirm what nobody has read.
      const question = formOf(action)?.querySelector(".proposal");
      if (question) focusInPlace(question);
      question?.scrollIntoView({ block: "nearest" });
    }
  } catch (failure) {
    revise(action, { problem: problemOf(failure, isChanging) });
    action.view.refresh();
  }
}

/** A problem or a proposal ends when its subject changes. */
function standing(action) {
  const draft = drafts.get(action.key) ?? {};
  return draft.version === action.version ? draft : { values: draft.values, isBusy: draft.isBusy };
}

function contentOf(action) {
  const { values, isBusy, problem, proposal } = standing(action);
  const button = (label, attributes) => html("button", { "data-key": label, ...attributes }, label);
  const state = (isOff) => ({ "aria-disabled": isOff && "true", "aria-busy": isBusy && "true" });
  const isOff = Boolean(isBusy || action.obstacle);
  const note = { name: "note", placeholder: action.noteHint };
  return [
    action.fields?.(),
    html(
      "div",
      { class: "row", "data-key": "row" },
      action.noteHint && field("Note", "input", note),
      !proposal && button(action.label, { class: action.noteHint && "primary", ...state(isOff) }),
      action.obstacle && button("Discard", { type: "button", onclick: () => discard(action) }),
    ),
    proposal &&
      html(
        "div",
        { class: "proposal", role: "group", "aria-label": "Confirm", "data-key": "proposal" },
        proposal.describe(values),
        html(
          "div",
          { class: "row" },
          button(proposal.label, { class: "primary", ...state(isOff) }),
          !isBusy && button("Back", { type: "button", onclick: () => withdraw(action) }),
        ),
      ),
    html("output", { class: "problem" }, problem ?? action.obstacle),
  ];
}

/**
 * An action has:
 *   view, key     the section that shows it, and what tells it from all other forms
 *   version       changes whenever what it would act on does
 *   label         of its button
 *   noteHint      if it takes a note
 *   fields()      any other controls
 *   obstacle      why it can no longer be sent, if so
 *   propose(values)             if it must be confirmed: gives `{ label, describe(values) }`, where
 *                               the values are the latest, which can change while it is asked
 *   carryOut(values, proposal)  gives a sentence on what was done
 */
export function actionForm(action) {
  const oninput = ({ currentTarget }) => remember(action, currentTarget);
  const onsubmit = (event) => {
    event.preventDefault();
    submit(action, event.currentTarget);
  };
  const attributes = { class: "action", "data-key": action.key, oninput, onsubmit };
  return html("form", attributes, contentOf(action));
}

/** It starts open if something has been typed into it. */
export function foldedForm(summary, action) {
  const details = folded(summary, actionForm(action));
  details.open = Boolean(draftOf(action.key));
  return details;
}
