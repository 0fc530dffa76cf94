// Pools, lists of tasks, and cancelling or reopening many at once.

import { get, list, post, withoutEmpty } from "./client.js";
import { html, svg } from "./dom.js";
import { choiceFilter, filterBar, textFilter } from "./filters.js";
import { Mistake, foldedForm } from "./forms.js";
import {
  aside,
  badge,
  code,
  counted,
  duration,
  empty,
  heading,
  line,
  link,
  listing,
  moreButton,
  number,
  padded,
  quiet,
  short,
  strong,
  table,
  taskLink,
} from "./parts.js";

/** In the order of a progress bar. */
const groups = ["completed", "cancelled", "failed", "blocked", "claimed", "open"];
/** In the order of a list of all tasks. */
const urgency = ["blocked", "failed", "claimed", null];

const totalOf = (counts) =>
  counts.open + counts.claimed + counts.completed + counts.failed + counts.cancelled;
/** The API counts blocked tasks among the open ones. */
const shareOf = (counts, group) => counts[group] - (group === "open" ? counts.blocked : 0);

export const groupOf = (task) => (task.blocked_by.length > 0 ? "blocked" : task.state);

/** The last has no `pool`, and is all other tasks. */
export async function poolsOf() {
  const { items, rest } = await get("v1/pools");
  return totalOf(rest) > 0 ? [...items, rest] : items;
}

function progress(counts) {
  const total = totalOf(counts);
  let start = 0;
  const piece = (group) => {
    const width = (100 * shareOf(counts, group)) / total;
    start += width;
    return svg("rect", { class: group, x: start - width, width, height: 1 });
  };
  const shape = { viewBox: "0 0 100 1", preserveAspectRatio: "none", "aria-hidden": "true" };
  return html(
    "div",
    { class: "progress" },
    svg("svg", shape, groups.map(piece)),
    quiet(`${Math.floor((100 * counts.completed) / total)}% of ${number(total)} done`),
  );
}

function legend(counts, members) {
  const item = (group) =>
    shareOf(counts, group) > 0 &&
    html(
      "li",
      { class: group, "data-key": group },
      link(
        { ...members, view: "tasks", state: group },
        `${number(shareOf(counts, group))} ${group}`,
      ),
    );
  return html("ul", { class: "legend" }, groups.toReversed().map(item));
}

export async function pools(view) {
  const all = await poolsOf();
  if (all.length === 0) return null;
  const shown = all.slice(0, 6 * view.growth);
  const name = ({ pool }) =>
    pool
      ? link({ view: "tasks", pool }, code(short(pool, 32)))
      : quiet(all.length > 1 ? "Other tasks" : "In no pool");
  const row = (pool) =>
    html(
      "li",
      { "data-key": pool.pool ?? "" },
      name(pool),
      progress(pool),
      legend(pool, { pool: pool.pool }),
    );
  return [
    heading("Pools", link({ view: "tasks" }, "All tasks")),
    html("ul", { class: "pools" }, shown.map(row)),
    moreButton(view, shown.length < all.length),
  ];
}

export const leaseOf = (task) =>
  task.state === "claimed" &&
  `for ${duration(task.held_for_ms)}, ${duration(task.expires_in_ms)} left`;

export const tasksTable = (items) =>
  table(items, (task) => task.task, {
    Task: (task) => [taskLink(task.task), task.error && aside(short(task.error, 120))],
    State: (task) => [
      badge(groupOf(task)),
      task.unresolved.length > 0 && aside(`${task.unresolved.length} unresolved`),
    ],
    Pool: (task) => task.pool && short(task.pool, 24),
    Worker: (task) => [task.owner && short(task.owner, 24), leaseOf(task) && aside(leaseOf(task))],
    Claims: (task) => [task.claim_count, task.max_claims && ` of ${task.max_claims}`],
  });

/** The API lists by name, where the few tasks that matter could be behind many others. */
async function findTasks(filter, state, count) {
  const states = state ? [state] : urgency;
  const pages = await Promise.all(
    states.map((each) => list("v1/tasks", { ...filter, state: each }, count)),
  );
  const byName = new Map(pages.flatMap((page) => page.items).map((task) => [task.task, task]));
  const hasMore = byName.size > count || pages.some((page) => page.hasMore);
  return { items: [...byName.values()].slice(0, count), hasMore };
}

/** `order` has the call's `verb` and further `fields`, `count(summary)`, and words for the reader. */
function orderForm(view, filter, order) {
  const { verb, label, done, kind, consequence } = order;
  const propose = async () => {
    const count = order.count(await get("v1/tasks/summary", filter));
    if (count === 0) throw new Mistake(`No ${kind} task matches.`);
    const tasks = counted(count, `${kind} task`);
    const describe = () =>
      line(
        strong(
          `${label} ${tasks}`,
          filter.pool && [" in ", code(short(filter.pool))],
          filter.prefix && [" under ", code(short(filter.prefix))],
          "?",
        ),
        " ",
        consequence,
        " This goes for all that match when you confirm.",
      );
    return { label: `${label} ${counted(count, "task")}`, describe };
  };
  const carryOut = async ({ note }) => {
    const [count] = Object.values(
      await post(`v1/tasks/${verb}`, { ...filter, ...order.fields, note }),
    );
    return `${done} ${counted(count, "task")}.`;
  };
  const version = JSON.stringify([filter, kind]);
  return foldedForm(`${label} the ${kind} tasks`, {
    view,
    key: `${verb} many`,
    version,
    label: "Preview",
    noteHint: "Why",
    propose,
    carryOut,
  });
}

function orders(view, filter, counts) {
  if (!filter.pool && !filter.prefix)
    return quiet("Choose a pool or a name's start to cancel or reopen many.");
  const { state: chosen } = view.chosen;
  const state = ["blocked", "cancelled", "completed"].includes(chosen) ? chosen : "failed";
  const unfinished = ({ open, claimed }) => open + claimed;
  return [
    counts[state] > 0 &&
      orderForm(view, filter, {
        verb: "reopen",
        label: "Reopen",
        done: "Reopened",
        kind: state,
        fields: { state },
        count: (summary) => summary[state],
        consequence: `Workers will run them again${state === "completed" ? ", and their results are dropped" : ""}.`,
      }),
    // The call takes no state, so it would reach more than a list of one state shows.
    !chosen &&
      unfinished(counts) > 0 &&
      orderForm(view, filter, {
        verb: "cancel",
        label: "Cancel",
        done: "Cancelled",
        kind: "unfinished",
        count: unfinished,
        consequence: "Their leases end. A write under way runs to its end.",
      }),
  ];
}

async function filters(view) {
  const names = (await poolsOf()).map(({ pool }) => pool).filter(Boolean);
  return filterBar(
    textFilter(view, "prefix", "Name starts with"),
    choiceFilter(view, "pool", "Pool", names.sort(), (name) => name),
    choiceFilter(view, "state", "State", groups.toReversed()),
  );
}

async function tasks(view) {
  const { pool, prefix, state } = view.chosen;
  const filter = withoutEmpty({ pool, prefix });
  const [counts, page] = await Promise.all([
    get("v1/tasks/summary", filter),
    findTasks(filter, state, 25 * view.growth),
  ]);
  const total = totalOf(counts);
  if (total === 0) return empty(pool || prefix ? "No task matches." : "No tasks yet.");
  return [
    heading(
      state ? counted(counts[state], `${state} task`) : counted(total, "task"),
      state === "open" && counts.blocked > 0 && quiet(`${number(counts.blocked)} of them blocked`),
    ),
    padded(
      progress(counts),
      legend(counts, filter),
      view.isOperator && html("div", { class: "orders" }, orders(view, filter, counts)),
    ),
    listing(view, page, tasksTable(page.items), "No task matches."),
  ];
}

export const tasksPage = { title: "Tasks", tab: "tasks", sections: { filters, tasks } };
