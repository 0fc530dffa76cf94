// Events, as the entries of a timeline.

import { get, ignoreRefusal, list } from "./client.js";
import { html } from "./dom.js";
import { choiceFilter, filterBar } from "./filters.js";
import {
  aside,
  capital,
  code,
  counted,
  empty,
  fenceLink,
  heading,
  joined,
  link,
  listing,
  number,
  operationLink,
  period,
  quiet,
  remark,
  short,
  strong,
  time,
  words,
} from "./parts.js";

const titles = {
  claim: "Claimed",
  takeover: "Taken over",
  release: "Released",
  complete: "Completed",
  lease_expired: "Lease expired",
  task_failed: "Failed",
  task_blocked: "Blocked",
  cancel: "Cancelled",
  reopen: "Reopened",
  refusal: "Refused",
  unknown: "Outcome unknown",
  late_answer: "Late answer",
  resolution: "Verdict",
  reworded: "Reworded",
  possible_duplicate: "Possible duplicate",
  forget: "Answer erased",
  raise: "Fence raised",
  reset: "Fence reset",
  restore: "Ledger restored",
};

/** These know the token that was shown, and the secret, but not the worker. */
const byToken = ["refusal", "reworded", "possible_duplicate", "unknown"];
/** Their detail starts with a word of the API's, and a colon. */
const coded = ["refusal", "reworded", "resolution"];
/** So many events are read for each that is shown, as they may fold into few. */
const foldingRoom = 20;
const mostWorkersKept = 1000;

/** The owner of each claim that has been seen, or null for a token that no claim has had. */
const workers = new Map();
const claimOf = ({ fence, token }) => `${token} ${fence}`;

export const isGrant = ({ kind }) => kind === "claim" || kind === "takeover";

async function learnWorkers(seen, shown) {
  if (workers.size > mostWorkersKept) workers.clear();
  const learn = (events) =>
    events.filter(isGrant).forEach((it) => workers.set(claimOf(it), it.actor));
  learn(seen);
  const lacking = shown.filter(
    (it) => byToken.includes(it.kind) && it.fence && it.token && !workers.has(claimOf(it)),
  );
  const search = async (fence, kind) =>
    learn(
      (await get("v1/events", { fence, kind, order: "newest" }).catch(ignoreRefusal))?.items ?? [],
    );
  const fences = [...new Set(lacking.map((it) => it.fence))];
  await Promise.all(fences.flatMap((fence) => [search(fence, "claim"), search(fence, "takeover")]));
  for (const event of lacking) workers.set(claimOf(event), workers.get(claimOf(event)) ?? null);
}

/** Makes one of the identical refusals that no other kind of event comes between. Newest first. */
function fold(events) {
  const folded = [];
  const run = new Map();
  for (const event of events) {
    const { kind, fence, token, operation, actor, detail } = event;
    if (kind !== "refusal") run.clear();
    const identity = JSON.stringify([kind, fence, token, operation, actor, detail]);
    const same = run.get(identity);
    if (same) {
      Object.assign(same, {
        id: event.id,
        since: event.at,
        times: same.times + 1,
        omitted: same.omitted + event.omitted,
      });
    } else {
      folded.push({ ...event, since: event.at, times: 1 });
      run.set(identity, folded.at(-1));
    }
  }
  return { folded, last: [...run.values()] };
}

/** The newest `count` entries, folded, and with their workers known. */
export async function newestEvents(filter, count) {
  const page = await list(
    "v1/events",
    { ...filter, order: "newest" },
    Math.min(count * foldingRoom, count + 200),
  );
  const { folded, last } = fold(page.items);
  for (const event of last) event.mayBeMore = page.hasMore;
  const items = folded.slice(0, count);
  await learnWorkers(page.items, items);
  return { items, hasMore: page.hasMore || folded.length > count };
}

export const entry = ({ key, tone, title, who, when }, ...rest) =>
  html(
    "li",
    { class: tone, "data-key": key },
    html("p", {}, strong(title), " ", who, " ", html("span", { class: "when" }, when)),
    rest,
  );

function detailOf({ kind, detail }) {
  const [, word, rest] = (coded.includes(kind) && detail.match(/^(\w+): (.*)$/s)) || [];
  return word ? [capital(words(word)), ": ", short(rest, 240)] : detail && short(detail, 240);
}

export function eventEntry(event, namesFence) {
  const { kind, actor, times } = event;
  const isByToken = byToken.includes(kind);
  const worker = isByToken ? workers.get(claimOf(event)) : actor;
  const title = [
    titles[kind] ?? capital(words(kind)),
    times > 1 && ` ${number(times)}${event.mayBeMore ? "+" : ""} times`,
  ];
  const who = joined(
    [
      worker && html("span", {}, short(worker, 32)),
      namesFence && event.fence && fenceLink(event.fence),
      event.operation && operationLink(event.operation),
      event.token && quiet("token ", event.token),
      isByToken && actor && quiet("secret ", code(short(actor, 32))),
    ],
    " ",
  );
  const when = times > 1 ? period(event.since, event.at) : time(event.at);
  return entry(
    { key: event.id, tone: kind, title, who, when },
    event.detail !== "" && remark(detailOf(event)),
    event.omitted > 0 &&
      aside(`${counted(event.omitted, "more event")} came too fast to be recorded.`),
  );
}

export const timeline = (entries) => html("ol", { class: "timeline" }, entries);

const entriesOf = ({ items }) => timeline(items.map((event) => eventEntry(event, true)));
const forOperators = () => empty("Events need an operator's secret.");

export async function recentEvents(view) {
  if (!view.isOperator) return [heading("Latest events"), forOperators()];
  const { items } = await newestEvents({}, 8);
  return [
    heading("Latest events", link({ view: "events" }, "All events")),
    listing(view, { items }, entriesOf({ items }), "None yet."),
  ];
}

const filters = (view) =>
  view.isOperator &&
  filterBar(choiceFilter(view, "kind", "Kind", Object.keys(titles), (it) => titles[it] ?? it));

async function events(view) {
  if (!view.isOperator) return forOperators();
  const page = await newestEvents({ kind: view.chosen.kind }, 25 * view.growth);
  return [
    heading("Events", quiet("newest first")),
    listing(view, page, entriesOf(page), "No events."),
  ];
}

export const eventsPage = { title: "Events", tab: "events", sections: { filters, events } };
