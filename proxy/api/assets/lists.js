// The panels that list the ledger: tasks, operations, fences and events.

import { isOperator, list } from "./client.js";
import { html } from "./dom.js";
import {
  address, badge, code, duration, fenceLink, listing, operationLink, quiet, table, time, words,
} from "./parts.js";

const aside = (...children) => html("small", {}, children);

function lease(task) {
  if (task.state !== "claimed") return null;
  return [duration(task.held_for_ms), aside(`${duration(task.expires_in_ms)} left`)];
}

export async function tasks(view) {
  // The list is in the order of names, where the few claimed tasks could be behind many others.
  const states = view.tasks ? [view.tasks] : ["claimed", null];
  const pages = await Promise.all(
    states.map((state) => list("v1/tasks", { prefix: view.prefix, state }, view.count)));
  const byName = new Map(pages.flatMap((page) => page.items).map((task) => [task.task, task]));
  const items = [...byName.values()].slice(0, view.count);
  const hasMore = byName.size > view.count || pages.some((page) => page.hasMore);
  const content = table(items, (task) => task.task, {
    Task: (task) => [fenceLink(task.task), task.error && aside(task.error)],
    State: (task) => [
      badge(task.state),
      task.blocked_by.length > 0 && aside(`blocked by ${task.blocked_by.join(", ")}`),
      task.unresolved.length > 0 && aside(`${task.unresolved.length} unresolved`),
    ],
    Owner: (task) => task.owner,
    "Held for": lease,
    Token: (task) => task.token && code(task.token),
    Claims: (task) => [task.claim_count, task.max_claims && ` of ${task.max_claims}`],
  });
  const nothing = view.prefix || view.tasks ? "No task matches." : "No tasks yet.";
  return listing("tasks", { items, hasMore }, content, nothing);
}

export async function operations(view) {
  const query = { prefix: view.prefix, state: view.operations, order: "newest" };
  const page = await list("v1/operations", query, view.count);
  const content = table(page.items, (operation) => operation.id, {
    Key: ({ id, key, method, path }) => [operationLink(id, key ?? id), aside(method, " ", path)],
    State: ({ state, status }) => [badge(state), status && quiet(" ", status)],
    Fence: ({ fence, token }) => [fence && fenceLink(fence), token && aside("token ", token)],
    Time: (operation) => time(operation.created_at),
  });
  const nothing = view.prefix || view.operations ? "No operation matches." : "No operations yet.";
  return listing("operations", page, content, nothing);
}

/** The fences that a search finds, as ways to their timelines. */
export async function fences(view) {
  if (!view.prefix) return null;
  const page = await list("v1/fences", { prefix: view.prefix }, view.count);
  const item = ({ fence }) => html("li", { "data-key": fence }, fenceLink(fence));
  const content = html("ul", { "aria-label": "Matching fences" }, page.items.map(item));
  return listing("fences", page, content, "No fence matches.");
}

function entry(event, namesFence) {
  const facts = [
    namesFence && event.fence && fenceLink(event.fence),
    event.token && quiet("token ", event.token),
    event.operation && operationLink(event.operation),
  ];
  return html("li", { class: event.kind, "data-key": event.id },
    html("p", {},
      html("strong", {}, words(event.kind)), event.actor && html("span", {}, event.actor),
      time(event.at)),
    html("p", {}, facts),
    event.detail ? html("p", { class: "quiet" }, event.detail) : null,
    event.omitted > 0 && aside(`${event.omitted} frequent events before it were not recorded`));
}

export async function timeline(view) {
  if (!(await isOperator())) {
    return html("p", { class: "empty" }, "Timelines need an operator's secret.");
  }
  const page = await list("v1/events", { fence: view.fence, order: "newest" }, view.count);
  const scope = view.fence
    ? [code(view.fence), html("a", { href: address({ fence: null }) }, "All fences")]
    : quiet("All fences. Choose a name to follow one.");
  const content = html("ol", {}, page.items.map((event) => entry(event, !view.fence)));
  return [html("div", { class: "scope" }, scope), listing("timeline", page, content, "No events.")];
}
