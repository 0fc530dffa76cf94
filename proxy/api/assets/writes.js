// Lists of recorded writes.

import { list } from "./client.js";
import { choiceFilter, chip, filterBar, textFilter } from "./filters.js";
import {
  aside,
  badge,
  fenceLink,
  heading,
  link,
  listing,
  operationLink,
  quiet,
  short,
  table,
  time,
} from "./parts.js";

const states = ["in_flight", "unknown", "completed", "not_applied"];

export const badgeOf = ({ state, pending }) => badge(pending ? "pending" : state);
export const stateOf = (write) => [badgeOf(write), write.status && quiet(" ", write.status)];

export const targetOf = ({ method, origin, path }) => short(`${method} ${origin ?? ""}${path}`);

const columns = {
  Key: (write) => [operationLink(write.id, write.key ?? write.id), aside(targetOf(write))],
  State: stateOf,
  Fence: ({ fence, token }) => [fence && fenceLink(fence), token && aside("token ", token)],
  Time: (write) => time(write.created_at),
};

export const writesTable = (items, shown = columns) => table(items, (write) => write.id, shown);

export const newestWrites = (filter, count) =>
  list("v1/operations", { ...filter, order: "newest" }, count);

export async function recentWrites(view) {
  const { items } = await newestWrites({}, 5);
  const { Key, State, Time } = columns;
  return [
    heading("Latest writes", link({ view: "writes" }, "All writes")),
    listing(view, { items }, writesTable(items, { Key, State, Time }), "None yet."),
  ];
}

const filters = (view) =>
  filterBar(
    textFilter(view, "prefix", "Key starts with"),
    choiceFilter(view, "state", "State", states),
    chip(view, "fence", "Fence"),
  );

async function writes(view) {
  const { prefix, state, fence } = view.chosen;
  const page = await newestWrites({ prefix, state, fence }, 25 * view.growth);
  const nothing =
    prefix || state || fence ? "No write matches." : "No write has been recorded yet.";
  return [
    heading("Writes", quiet("newest first")),
    listing(view, page, writesTable(page.items), nothing),
  ];
}

export const writesPage = { title: "Writes", tab: "writes", sections: { filters, writes } };
