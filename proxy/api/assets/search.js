// What the search box finds: exact matches first, and then all that starts with its text.

import { get, ignoreRefusal, list } from "./client.js";
import { html } from "./dom.js";
import { isOperationId, pathOf } from "./evidence.js";
import {
  badge,
  code,
  empty,
  fenceLink,
  heading,
  lines,
  listing,
  operationLink,
  quiet,
  short,
  taskLink,
} from "./parts.js";
import { groupOf, tasksTable } from "./tasks.js";
import { outageLines, survey } from "./unknown.js";
import { newestWrites, stateOf, targetOf, writesTable } from "./writes.js";

const shown = 10;

const textOf = (view) => view.chosen.prefix.trim();

/** A text can be too long for a name, or outside a secret's prefix, and still be a key. */
const orNone = async (page) => (await page.catch(ignoreRefusal)) ?? { items: [] };

async function exact(view) {
  const text = textOf(view);
  const [byId, byKey, tasks, fences, keys] = await Promise.all([
    isOperationId(text) && get(pathOf(text)).catch(ignoreRefusal),
    orNone(newestWrites({ key: text }, shown)),
    orNone(get("v1/tasks", { task: text })),
    orNone(get("v1/fences", { prefix: text, limit: 1 })),
    orNone(newestWrites({ prefix: text }, 2)),
  ]);
  const item = (key, ...children) => html("li", { "data-key": key }, children);
  const write = (it) =>
    item(
      it.id,
      operationLink(it.id, it.key ?? it.id),
      quiet(targetOf(it)),
      html("span", {}, stateOf(it)),
    );
  const items = [
    ...[byId, ...byKey.items].filter(Boolean).map(write),
    ...tasks.items.map((it) => item("task", taskLink(it.task), quiet("task"), badge(groupOf(it)))),
    ...fences.items
      .filter((it) => it.fence === text && it.kind !== "task")
      .map((it) => item("fence", fenceLink(it.fence), quiet("fence"))),
  ];
  if (items.length > 0) return [heading("Exact match"), lines(items)];
  if (fences.items.length > 0 || keys.items.length > 0 || keys.hasMore) return null;
  return empty(
    "No key, task, fence or id starts with ",
    code(short(text)),
    view.caller.prefix && ", of those that this secret sees",
    ".",
  );
}

async function unknown(view) {
  const prefix = textOf(view);
  const found = await survey({ prefix }, 1).catch(ignoreRefusal);
  if (!found?.count) return null;
  return [heading("Unknown writes"), lines(outageLines(found.outages, { prefix }))];
}

/** A section that is there only if `find(prefix, count)` gives something. */
const results = (title, find, show) => async (view) => {
  const page = await orNone(find(textOf(view), shown * view.growth));
  const isThere = page.items.length > 0 || page.hasMore;
  return isThere && [heading(title), listing(view, page, show(page.items))];
};

async function outsideFences(prefix, count) {
  const { items, hasMore } = await list("v1/fences", { prefix }, count);
  const outside = items.filter((it) => it.kind !== "task");
  return { items: outside, hasMore: hasMore && outside.length > 0 };
}

const fenceLines = (items) =>
  lines(items.map(({ fence }) => html("li", { "data-key": fence }, fenceLink(fence))));

export const searchPage = {
  title: "Search",
  tab: "search",
  sections: {
    exact,
    unknown,
    tasks: results("Tasks", (prefix, count) => list("v1/tasks", { prefix }, count), tasksTable),
    writes: results("Writes", (prefix, count) => newestWrites({ prefix }, count), writesTable),
    fences: results("Outside fences", outsideFences, fenceLines),
  },
};
