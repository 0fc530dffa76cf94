// One write in full: what is known of it, and the forms that resolve or abandon it.

import { get, post } from "./client.js";
import { html } from "./dom.js";
import { Mistake, actionForm, choice, draftOf, field } from "./forms.js";
import {
  aside,
  block,
  capital,
  code,
  counted,
  fact,
  facts,
  fenceLink,
  folded,
  line,
  operationLink,
  quiet,
  remark,
  short,
  time,
  words,
} from "./parts.js";
import { badgeOf } from "./writes.js";

const findings = {
  applied: "Found the write.",
  nothing: "Found nothing.",
  no_proof: "Proved nothing.",
};

export const isOperationId = (text) => /^op_\d+$/.test(text);
export const pathOf = (id) => `v1/operations/${id}`;
export const hasDraft = (id) => Boolean(draftOf(`resolve ${id}`));

/** What came of sending it, whatever a verdict has made of that since. */
function outcomeOf({ state, status, cause }) {
  if (cause)
    return [capital(cause), status && !cause.includes(status) && `, after a ${status}`, "."];
  if (status) return `The upstream answered ${status}.`;
  return state === "in_flight" ? "Waiting for the answer." : `${capital(words(state))}.`;
}

function attemptFact(attempt) {
  const holdsFence = attempt.state === "unknown" && attempt.fences.length > 0;
  const hasSettled = attempt.settles_at && new Date(attempt.settles_at) < Date.now();
  const settles = attempt.settles_at ? time(attempt.settles_at) : "it is resolved";
  return fact(
    `Attempt ${attempt.number}`,
    line(outcomeOf(attempt)),
    remark(
      "Sent at ",
      time(attempt.started_at),
      attempt.token && ` with token ${attempt.token}`,
      ". ",
      holdsFence && [hasSettled ? "Held" : "Holds", " back higher tokens until ", settles, "."],
    ),
  );
}

/** What a probe was answered. A worker gets its status without its body. */
function observation(label, { status, body }) {
  if (!status) return null;
  return body ? folded(`${label}: ${status}`, block(body)) : remark(`${label}: ${status}`);
}

function probeFact(probe) {
  const times = probe.count === 1 ? "once, at " : `${probe.count} times, last at `;
  return fact(
    "Probe",
    line(
      findings[probe.finding] ?? "Has not run yet.",
      probe.reason && quiet(" ", capital(probe.reason), "."),
    ),
    remark(code("GET ", short(probe.get)), ", applied if ", code(probe.applied_if)),
    remark(
      probe.last_at && ["Ran ", times, time(probe.last_at), ". "],
      probe.next_at && ["Next at ", time(probe.next_at), "."],
    ),
    observation("Its answer", probe),
    probe.before && observation("Before the write", probe.before),
  );
}

function verdictFact({ outcome, source, by, at, note }) {
  const who = source === "probe" ? "a probe" : (by ?? "an operator");
  return fact(
    "Verdict",
    line(capital(words(outcome)), ": ", note),
    remark(`By ${who} at `, time(at), "."),
  );
}

function requestFact({ query, body, truncated }) {
  const text = [query && `?${query}`, body ?? "(The body is not text.)"].filter(Boolean).join("\n");
  return fact(
    "Request",
    text ? block(text) : quiet("No query or body."),
    truncated && aside("Only its start was kept."),
  );
}

function responseFact({ status, headers, body, body_bytes: bytes }) {
  const head = Object.entries(headers)
    .map(([name, value]) => `${name}: ${value}\n`)
    .join("");
  const text = `${head}\n${body ?? "(The body is too large to show, or is not text.)"}`;
  return fact("Answer", folded(`${status}, ${counted(bytes, "byte")}`, block(text)));
}

function answerIn({ status, type, body }) {
  if (!status?.trim() && !body) return undefined;
  if (!/^\s*([2-5]\d\d)?\s*$/.test(status))
    throw new Mistake("The status must be a number from 200 to 599.");
  return {
    status: Number(status) || 200,
    headers: type && body ? { "Content-Type": type } : {},
    body,
  };
}

function verdictForm(view, operation) {
  const { id, state } = operation;
  const key = `resolve ${id}`;
  // A choice belongs to the attempt that was shown when it was made, and a later one undoes it.
  const attempt = operation.attempts.at(-1).number;
  const outcomeName = `outcome-${attempt}`;
  const isStale = (name) => name.startsWith("outcome-") && name !== outcomeName;
  const isReplayed = Boolean(operation.key);
  const fields = () => [
    Object.keys(draftOf(key) ?? {}).some(isStale) &&
      html(
        "p",
        { class: "problem" },
        `It has been sent again. Look at attempt ${attempt}, and choose anew.`,
      ),
    html(
      "fieldset",
      { "data-key": attempt },
      html("legend", {}, "What does the upstream show?"),
      choice(
        outcomeName,
        "applied",
        isReplayed ? "Retries are answered, not sent." : "It happened.",
      ),
      choice(
        outcomeName,
        "not_applied",
        isReplayed ? "A retry is sent again." : "It did not, and no longer can.",
      ),
    ),
    isReplayed
      ? html(
          "details",
          { class: "reply" },
          html("summary", {}, "Set the answer that retries get"),
          field("Status", "input", { name: "status", inputmode: "numeric", placeholder: 200 }),
          field("Content type", "input", { name: "type", value: "application/json" }),
          field("Body", "textarea", { name: "body", rows: 3 }),
        )
      : remark("It has no key, so a retry is sent again either way. A verdict frees its fence."),
  ];
  const carryOut = async (values) => {
    const outcome = values[outcomeName];
    const response = outcome === "applied" ? answerIn(values) : undefined;
    // "not_applied" also frees a completed key, so a page that is out of date must change nothing.
    const seen = { if_state: "unknown", if_attempt: attempt };
    await post(`${pathOf(id)}/resolve`, { outcome, note: values.note, response, ...seen });
    return `Resolved ${id} as ${words(outcome)}.`;
  };
  const obstacle =
    state !== "unknown" && `This write is ${words(state)} now, so your verdict is not recorded.`;
  const version = `${state} ${attempt}`;
  return actionForm({
    view,
    key,
    version,
    label: "Resolve",
    noteHint: "How you know",
    fields,
    obstacle,
    carryOut,
  });
}

function abandonForm(view, { id }) {
  const fields = () => remark("If its server is gone, make it unknown now. It may still land.");
  const carryOut = async ({ note }) => {
    await post(`${pathOf(id)}/abandon`, { note });
    return `Abandoned ${id}.`;
  };
  return actionForm({
    view,
    key: `abandon ${id}`,
    label: "Abandon",
    noteHint: "Why",
    fields,
    carryOut,
  });
}

function formFor(view, operation) {
  const { id, state } = operation;
  if (!view.isOperator)
    return state === "unknown" && remark("A verdict needs an operator's secret.");
  if (state === "unknown" || hasDraft(id)) return verdictForm(view, operation);
  if (operation.pending)
    return remark(
      "The upstream took it on, and has not said how it ended. Once you know, use ",
      code(`picket operations resolve ${id}`),
      ".",
    );
  return state === "in_flight" && abandonForm(view, operation);
}

/** On its own page nothing is shortened. */
export function card(view, operation, isAlone = false) {
  const { id, key, fence, step, origin, state, probe, resolution, request, response } = operation;
  const name = (text) => code(isAlone ? text : short(text));
  const isOpen = state === "unknown" && view.isOperator;
  return html(
    "article",
    { class: "split", "data-key": id, "aria-label": `Write ${id}` },
    html(
      "div",
      {},
      html(
        "h3",
        {},
        name(`${operation.method} ${operation.path}`),
        badgeOf(operation),
        !isAlone && operationLink(id),
      ),
      facts(
        origin && fact("Origin", name(origin)),
        fact("Key", key ? name(key) : quiet("None")),
        fence && fact("Fence", fenceLink(fence)),
        step && fact("Step", name(step)),
        request
          ? requestFact(request)
          : isOpen &&
              fact("Request", quiet("Not kept. A route's ", code("keep_request"), " keeps it.")),
        operation.attempts.map(attemptFact),
        probe && probeFact(probe),
        resolution && verdictFact(resolution),
        response && responseFact(response),
      ),
    ),
    formFor(view, operation),
  );
}

export const operationPage = (id) => ({
  title: id,
  tab: "writes",
  sections: { operation: async (view) => card(view, await get(pathOf(id)), true) },
});
