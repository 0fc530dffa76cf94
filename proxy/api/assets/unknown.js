// Unknown writes: outage by outage, with one verdict for many, and then one by one.

import { get, ignoreRefusal, post, withoutEmpty } from "./client.js";
import { html } from "./dom.js";
import { card, hasDraft, pathOf } from "./evidence.js";
import { chip, filterBar, textFilter, timeFilter } from "./filters.js";
import { Mistake, actionForm, choice } from "./forms.js";
import {
  code,
  counted,
  empty,
  heading,
  joined,
  line,
  lines,
  link,
  listing,
  number,
  period,
  quiet,
  remark,
  short,
  strong,
  words,
} from "./parts.js";

const cardsShown = 5;
const mostCards = 1000;

function filterOf({ route, origin, fence, prefix, status, since, until }) {
  return withoutEmpty({ route, origin, fence, prefix, status, since, until });
}

export const survey = (filter, limit) => get("v1/operations/unknown", { ...filter, limit });

function placeOf({ origin, route }) {
  if (origin) return code(short(route.startsWith("/") ? origin + route : origin));
  return route === "defaults" ? "the default route" : code(short(route));
}

/** Its link keeps the other filters of `within`. */
function outageLine(outage, within) {
  const { origin, route, since, until, count, statuses, blocked_tasks: blocked } = outage;
  const members = { view: "unknown", ...within, route, origin: origin ?? "none", since, until };
  const answer = (each) =>
    (statuses.length > 1 ? `${number(each.count)} got ` : "") + (each.status ?? "no answer");
  const answers = [statuses.length === 1 && "got ", joined(statuses.map(answer), ", ")];
  return html(
    "li",
    { class: "unknown", "data-key": `${origin} ${route} ${since}` },
    link(members, strong(counted(count, "unknown write")), " to ", placeOf(outage)),
    quiet(answers, blocked > 0 && ` · ${counted(blocked, "task")} blocked`),
    html("span", { class: "when" }, period(since, until)),
  );
}

/** The latest first. */
export const outageLines = (outages, within = {}) =>
  outages.toReversed().map((outage) => outageLine(outage, within));

function describeVerdict(found, outcome) {
  const { count, outages, items, until } = found;
  const names = items.map(({ id, key }) => code(short(key ?? id, 32)));
  const place = (outage) => [number(outage.count), " to ", placeOf(outage)];
  const risk =
    outcome === "applied"
      ? "Any that did not happen will be lost."
      : "Any that did happen can happen twice.";
  return [
    line(strong(`Mark ${counted(count, "write")} as ${words(outcome)}?`), " ", risk),
    remark(
      joined(outages.slice(0, 5).map(place), "; "),
      outages.length > 5 && "; and more",
      ". Sent ",
      period(outages[0].since, until),
      ".",
    ),
    remark("Among them: ", joined(names, ", "), "."),
  ];
}

const resolveAll = (fields) =>
  post("v1/operations/resolve", fields).catch((failure) => {
    if (failure.status !== 409) throw failure;
    throw new Mistake("Nothing was resolved: the writes changed after the preview. Preview again.");
  });

function verdictOnMany(view, filter, count) {
  const propose = async () => {
    const found = await survey(filter, 3);
    if (!found.exact) throw new Mistake("There are too many to show. Narrow them by time.");
    if (found.count === 0) throw new Mistake("No unknown write matches any more.");
    const label = `Resolve ${counted(found.count, "write")}`;
    return { label, found, describe: ({ outcome }) => describeVerdict(found, outcome) };
  };
  // The node takes in no write but those of the preview. Without `until`, an outage that goes on
  // would put each preview out of date before it could be read.
  const carryOut = async ({ outcome, note }, { found }) => {
    const until = new Date(filter.until) < new Date(found.until) ? filter.until : found.until;
    const which = { ...filter, until, state: "unknown", if_preview: found.preview };
    const { matched, resolved } = await resolveAll({ ...which, outcome, note });
    const left =
      matched > resolved ? ` ${number(matched - resolved)} had changed, and were left.` : "";
    return `Resolved ${counted(resolved, "write")} as ${words(outcome)}.${left}`;
  };
  const fields = () =>
    html(
      "fieldset",
      {},
      html("legend", {}, `One verdict for all ${number(count)}`),
      choice("outcome", "applied", "Retries that have a key are answered, not sent."),
      choice("outcome", "not_applied", "Retries are sent again."),
    );
  return actionForm({
    view,
    key: `verdict ${filter.origin} ${filter.route}`,
    version: JSON.stringify(filter),
    label: "Preview",
    noteHint: "How you know",
    fields,
    propose,
    carryOut,
  });
}

function probeForm(view) {
  const carryOut = async () => {
    const { probed, applied, not_applied: notApplied, unknown } = await post("v1/reconcile", {});
    if (probed === 0) return "No unknown write has a probe that can run.";
    return `Probed ${counted(probed, "write")}: ${number(applied)} applied, ${number(notApplied)} not applied, ${number(unknown)} still unknown.`;
  };
  return actionForm({ view, key: "probes", label: "Run all probes", carryOut });
}

const filters = (view) =>
  filterBar(
    textFilter(view, "prefix", "Key starts with"),
    textFilter(view, "status", "Status", { inputmode: "numeric", size: 4 }),
    timeFilter(view, "since", "Sent from"),
    timeFilter(view, "until", "Sent before"),
    chip(view, "route", "Route"),
    !(view.chosen.route && view.chosen.origin === "none") && chip(view, "origin", "Origin"),
    chip(view, "fence", "Fence"),
  );

/** With those, too, that are no longer unknown but have a verdict half typed. */
async function cardsOf(view, items) {
  const shown = [...view.element.querySelectorAll("article")].map((each) => each.dataset.key);
  const ids = new Set([...items.map((each) => each.id), ...shown.filter(hasDraft)]);
  const found = await Promise.all([...ids].map((id) => get(pathOf(id)).catch(ignoreRefusal)));
  return found.filter(Boolean).sort((a, b) => a.created_at.localeCompare(b.created_at));
}

async function unknown(view) {
  const filter = filterOf(view.chosen);
  const found = await survey(filter, Math.min(cardsShown * view.growth, mostCards));
  const items = await cardsOf(view, found.items);
  const { count, exact, outages } = found;
  const hasMore = count > found.items.length && found.items.length < mostCards;
  const isNarrowed = Object.keys(filter).length > 0 || view.caller.prefix;
  const nothing = isNarrowed ? "No unknown write matches." : "No write is unknown.";
  const title =
    count === 0
      ? "Unknown writes"
      : `${exact ? "" : "At least "}${counted(count, "unknown write")}`;
  return [
    heading(title, view.isOperator && count > 0 && probeForm(view)),
    count > 1 &&
      html(
        "div",
        { class: "split", "data-key": "many" },
        lines(outageLines(outages, filter)),
        view.isOperator && verdictOnMany(view, filter, count),
      ),
    count > 1 && html("h3", { class: "divider" }, "One by one, the oldest first"),
    listing(
      view,
      { items, hasMore },
      items.map((each) => card(view, each)),
      nothing,
    ),
    count === 0 && view.caller.prefix && empty("This secret sees only some writes."),
  ];
}

export const unknownPage = { title: "Unknown", tab: "unknown", sections: { filters, unknown } };
