// The page of one task or outside fence: how it stands, and all that has happened to it.

import { get, post } from "./client.js";
import { html } from "./dom.js";
import { draftOf, foldedForm } from "./forms.js";
import {
  badge,
  code,
  counted,
  empty,
  fact,
  facts,
  heading,
  joined,
  json,
  line,
  link,
  moreButton,
  operationLink,
  padded,
  quiet,
  remark,
  short,
  time,
} from "./parts.js";
import { groupOf, leaseOf } from "./tasks.js";
import { entry, eventEntry, isGrant, newestEvents, timeline } from "./timeline.js";
import { newestWrites, stateOf, targetOf } from "./writes.js";

const entriesShown = 40;
const idsShown = 10;

const taskNamed = async (task) =>
  (await get("v1/tasks", { task })).items.find((each) => each.task === task);

function writeLinks(ids) {
  const links = joined(
    ids.slice(-idsShown).map((id) => operationLink(id)),
    ", ",
  );
  return [links, ids.length > idsShown && ` and ${ids.length - idsShown} more`];
}

function orderForm(view, task, { verb, label, done, consequence, isPossible }) {
  const key = `${verb} task ${task.task}`;
  if (!isPossible && !draftOf(key)) return null;
  const carryOut = async ({ note }) => {
    const answer = await post(`v1/tasks/${verb}`, { task: task.task, note });
    return answer.cancelled === 0 ? "Nothing was changed: the task had finished." : done;
  };
  const obstacle = !isPossible && `The task is ${task.state} now.`;
  const fields = () => remark(consequence);
  return foldedForm(`${label} this task`, {
    view,
    key,
    version: task.state,
    label,
    noteHint: "Why",
    fields,
    obstacle,
    carryOut,
  });
}

function orders(view, task) {
  const isUnfinished = task.state === "open" || task.state === "claimed";
  return html(
    "div",
    { class: "orders" },
    orderForm(view, task, {
      verb: "reopen",
      label: "Reopen",
      done: "Reopened the task.",
      consequence:
        "It can be claimed again at once. Its result, and any delay or block, are dropped.",
      isPossible: !isUnfinished || groupOf(task) === "blocked" || Boolean(task.delayed_until),
    }),
    orderForm(view, task, {
      verb: "cancel",
      label: "Cancel",
      done: "Cancelled the task.",
      consequence: "Any lease ends. A write under way runs to its end.",
      isPossible: isUnfinished,
    }),
  );
}

function taskFacts(task) {
  const { pool, owner, token, unresolved, blocked_by: blockers } = task;
  const others = unresolved.filter((id) => !blockers.includes(id));
  return facts(
    fact(
      "State",
      badge(groupOf(task)),
      task.delayed_until && quiet(" held back until ", time(task.delayed_until)),
    ),
    blockers.length > 0 &&
      fact(
        "Blocked by",
        line(writeLinks(blockers)),
        remark(
          unresolved.length > 0
            ? "A verdict on one of its writes lets it go on."
            : "No verdict is awaited. Mend its worker, and reopen it.",
        ),
      ),
    others.length > 0 && fact("Unresolved", writeLinks(others)),
    task.error && fact("Error", short(task.error, 1000)),
    pool &&
      fact(
        "Pool",
        link({ view: "tasks", pool }, code(pool)),
        task.priority !== 0 && quiet(` priority ${task.priority}`),
      ),
    owner && fact("Worker", owner, " ", quiet(leaseOf(task))),
    fact(
      "Claims",
      task.claim_count,
      task.max_claims && ` of ${task.max_claims}`,
      token && quiet(` · token ${token}`),
    ),
    task.payload !== null && fact("Payload", json(task.payload)),
  );
}

async function standing(view, name) {
  const task = await taskNamed(name);
  if (task) return padded(taskFacts(task), view.isOperator && orders(view, task));
  const fence = (await get("v1/fences", { fence: name })).items.find((each) => each.fence === name);
  if (!fence) return empty("No task or fence has this name.");
  return padded(
    facts(
      fact("Fence", "Its tokens come from outside picket."),
      fence.token && fact("Token", fence.token),
    ),
  );
}

function writeEntry(write) {
  const who = joined([code(targetOf(write)), stateOf(write)], " ");
  const heads = {
    key: write.id,
    tone: `write ${write.state}`,
    title: write.step ? "Step" : "Write",
    who,
    when: time(write.created_at),
  };
  return entry(
    heads,
    remark(
      joined(
        [
          write.step && code(short(write.step)),
          write.key && ["key ", code(short(write.key))],
          operationLink(write.id),
        ],
        " · ",
      ),
    ),
  );
}

/** Within one millisecond, a write follows its claim's grant and comes before all else of it. */
function isBefore(write, event) {
  if (write.created_at !== event.since) return write.created_at < event.since;
  return event.token === write.token && !isGrant(event);
}

/** Oldest first. Where one list is cut short, the other's earlier entries would tell half a story. */
function merge(events, writes) {
  const cuts = [
    events.hasMore && events.items.at(-1)?.since,
    writes.hasMore && writes.items.at(-1)?.created_at,
  ];
  const start = cuts.filter(Boolean).sort().at(-1) ?? "";
  const waiting = writes.items.filter((write) => write.created_at >= start);
  const entries = [];
  for (const event of events.items.filter((each) => each.at >= start).reverse()) {
    while (waiting.length > 0 && isBefore(waiting.at(-1), event))
      entries.push(writeEntry(waiting.pop()));
    entries.push(eventEntry(event, false));
  }
  return [entries, waiting.reverse().map(writeEntry)].flat();
}

async function history(view, fence) {
  const count = entriesShown * view.growth;
  const [task, writes, events] = await Promise.all([
    taskNamed(fence),
    newestWrites({ fence }, count),
    view.isOperator ? newestEvents({ fence }, count) : { items: [] },
  ]);
  const hasMore = Boolean(events.hasMore || writes.hasMore);
  const text = (name, title) =>
    task && task[name] !== null && entry({ key: name, tone: name, title }, json(task[name]));
  const entries = [
    task && !hasMore && entry({ key: "added", title: "Added", when: time(task.created_at) }),
    ...merge(events, writes),
    text("checkpoint", "Latest checkpoint"),
    text("result", "Result"),
  ].filter(Boolean);
  if (entries.length === 0 && !hasMore) return null;
  return [
    heading("Timeline", !hasMore && quiet(counted(writes.items.length, "write"))),
    moreButton(view, hasMore, "Show earlier"),
    timeline(entries),
    !view.isOperator && empty("Claims and refusals need an operator's secret."),
  ];
}

export const taskPage = (name) => ({
  title: name,
  tab: "tasks",
  sections: { standing: (view) => standing(view, name), history: (view) => history(view, name) },
});
