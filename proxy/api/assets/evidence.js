// One operation in full: what is known of it, and the form that resolves it.

import { Failure, get, isOperator, list, post } from "./client.js";
import { html } from "./dom.js";
import { badge, code, fenceLink, listing, quiet, time, words } from "./parts.js";

const findings = {
  applied: "Found the write.",
  nothing: "Found nothing.",
  no_proof: "Proved nothing.",
};

const pathOf = (id) => `v1/operations/${encodeURIComponent(id)}`;
const line = (...children) => html("p", {}, children);
const note = (...children) => html("p", { class: "quiet" }, children);

function fact(name, ...children) {
  return html("div", { "data-key": name }, html("dt", {}, name), html("dd", {}, children));
}

function folded(summary, text) {
  return html("details", {}, html("summary", {}, summary), html("pre", { tabindex: 0 }, text));
}

function attemptFact(attempt) {
  const holdsFence = attempt.state === "unknown" && attempt.fences.length > 0;
  const settles = attempt.settles_at ? time(attempt.settles_at) : "it is resolved";
  return fact(`Attempt ${attempt.number}`,
    line(attempt.cause ?? words(attempt.state), attempt.status && ` (status ${attempt.status})`),
    note("Sent at ", time(attempt.started_at), attempt.token && ` with token ${attempt.token}`,
      attempt.ended_at && [`, ${words(attempt.state)} since `, time(attempt.ended_at)], "."),
    holdsFence && note("Holds back higher tokens until ", settles, "."));
}

/** What a probe was answered. A worker gets its status without its body. */
function observation(label, { status, body }) {
  if (!status) return null;
  return body ? folded(`${label}: ${status}`, body) : note(`${label}: ${status}`);
}

function probeFact(probe) {
  const times = probe.count === 1 ? "once, at " : `${probe.count} times, last at `;
  return fact("Probe",
    line(findings[probe.finding] ?? "Has not run yet.", probe.reason && quiet(" ", probe.reason)),
    note(code("GET ", probe.get), ", applied if ", code(probe.applied_if)),
    note(probe.last_at && ["Ran ", times, time(probe.last_at), ". "],
      probe.next_at && ["Next at ", time(probe.next_at), "."]),
    observation("Its answer", probe),
    probe.before && observation("Before the write", probe.before));
}

function resolutionFact({ outcome, by, at, note: reason }) {
  return fact("Resolution", line(words(outcome), ": ", reason), note(by && `${by}, `, time(at)));
}

function requestFact({ query, body, truncated }) {
  const text = `${query && `?${query}\n\n`}${body ?? "(the body is not text)"}`;
  return fact("Request", folded(truncated ? "Its start" : "Its query and body", text));
}

function responseFact({ status, headers, body, body_bytes: bytes }) {
  const head = Object.entries(headers).map(([name, value]) => `${name}: ${value}\n`).join("");
  const text = `${head}\n${body ?? "(the body is too large to show, or is not text)"}`;
  return fact("Response", folded(`${status}, ${bytes.toLocaleString()} bytes`, text));
}

function choice(outcome, consequence) {
  return html("label", { class: "choice" },
    html("input", { type: "radio", name: "outcome", value: outcome, required: true }),
    html("strong", {}, words(outcome)), quiet(consequence));
}

function resolveForm(operation) {
  const field = (label, tag, attributes) =>
    html("label", {}, label, html(tag, { autocomplete: "off", ...attributes }));
  const isUnknown = operation.state === "unknown";
  return html("form", { "data-resolves": operation.id },
    html("fieldset", {},
      html("legend", {}, "What does the upstream show?"),
      choice("applied", "Retries are answered, not sent."),
      choice("not_applied", "A retry is sent again.")),
    html("details", { class: "reply" },
      html("summary", {}, "Set the answer that retries get"),
      field("Status", "input", { name: "status", inputmode: "numeric", placeholder: 200 }),
      field("Content type", "input", { name: "type", value: "application/json" }),
      field("Body", "textarea", { name: "body", rows: 3 })),
    html("div", { class: "row" },
      field("Note", "input", { name: "note", required: true, placeholder: "How you know" }),
      html("button", { class: "primary", disabled: !isUnknown }, "Resolve"),
      !isUnknown && html("button", { type: "reset" }, "Dismiss")),
    !isUnknown && html("p", { class: "problem" }, "This outcome is no longer unknown."),
    html("output", { class: "problem" }));
}

function card(operation, hasForm) {
  const { id, key, fence, state, probe, resolution, request, response } = operation;
  return html("article", { class: "operation", "data-key": id, "aria-label": `Operation ${id}` },
    html("div", {},
      html("h3", {}, code(operation.method, " ", operation.path), badge(state), quiet(id)),
      html("dl", {},
        key && fact("Key", code(key)),
        fence && fact("Fence", fenceLink(fence)),
        request && requestFact(request),
        operation.attempts.map(attemptFact),
        probe && probeFact(probe),
        !probe && state === "unknown" && fact("Probe", quiet("None. Look at the upstream.")),
        resolution && resolutionFact(resolution),
        response && responseFact(response))),
    hasForm
      ? resolveForm(operation)
      : state === "unknown" && note("Resolving needs an operator's secret."));
}

/** The operations in a panel whose forms someone has begun on. These stay, whatever happens. */
function begunIn(panel) {
  const isBegun = (form) =>
    form.elements.outcome.value || form.elements.note.value || form.querySelector("input:focus");
  const forms = document.querySelectorAll(`#${panel} [data-resolves]`);
  return [...forms].filter(isBegun).map((form) => form.dataset.resolves);
}

async function cards(found, begun) {
  const mayResolve = await isOperator();
  return found.map((each) =>
    card(each, mayResolve && (each.state === "unknown" || begun.includes(each.id))));
}

/** An operation can be resolved and forgotten between two calls. */
function ignoreIfGone(failure) {
  if (failure.status !== 404) throw failure;
}

/** Oldest first, so that a new one never pushes aside the one that is being read. */
export async function unknown(view) {
  const page = await list("v1/operations", { state: "unknown" }, Math.max(view.count, 100));
  const begun = begunIn("unknown");
  const ids = page.items.slice(0, view.count).map((each) => each.id);
  const calls = [...new Set([...ids, ...begun])].map((id) => get(pathOf(id)).catch(ignoreIfGone));
  const found = (await Promise.all(calls)).filter(Boolean);
  found.sort((one, other) => one.created_at.localeCompare(other.created_at));
  const items = await cards(found, begun);
  const total = `${page.items.length}${page.hasMore ? "+" : ""}`;
  const hasMore = page.hasMore || page.items.length > view.count;
  document.title = page.items.length > 0 ? `(${total}) picket` : "picket";
  return [
    hasMore && html("div", { class: "scope quiet" }, `The oldest ${ids.length} of ${total}.`),
    listing("unknown", { items, hasMore }, items, "None. No write needs your attention."),
  ];
}

export async function operation(view) {
  return view.operation ? cards([await get(pathOf(view.operation))], begunIn("operation")) : null;
}

/** Sends a resolve form, and returns the operation as it then is. */
export async function resolve(form) {
  const path = pathOf(form.dataset.resolves);
  const { outcome, note: reason, status, type, body } = Object.fromEntries(new FormData(form));
  // "not_applied" also frees a completed key, so a page that is out of date must change nothing.
  const verdict = { outcome, note: reason, if_state: "unknown" };
  if (outcome === "applied" && (status || body)) {
    const headers = type && body ? { "Content-Type": type } : {};
    verdict.response = { status: Number(status || 200) || status, headers, body };
  }
  return post(`${path}/resolve`, verdict).catch((failure) => {
    if (failure.status !== 409) throw failure;
    throw new Failure(409, `Nothing was changed: ${failure.message}`);
  });
}
