// Adding tasks, and waiting for them.

import { Node, type NodeOptions } from "./node.js";

/** The fields of `POST /v1/tasks`. */
export interface NewTask {
  task: string;
  pool?: string;
  payload?: unknown;
  priority?: number;
  max_claims?: number;
  delay_ms?: number;
  backoff_ms?: number;
}

export interface Added {
  added: number;
  existing: number;
}

export interface Summary {
  open: number;
  claimed: number;
  completed: number;
  failed: number;
  cancelled: number;
  /** Those of the open ones that wait for a person. */
  blocked: number;
}

export interface WaitOptions {
  /** After it, the counts are returned as they stand. Default: none. */
  timeoutMs?: number;
  signal?: AbortSignal;
}

const MOST_TASKS = 1000;
const MOST_BYTES = 1_000_000; // leaves room for the other fields in a body of 1 MiB
const LONGEST_POLL_MS = 30_000;

/** Adds the tasks that do not exist yet. After a failure, repeating the call adds the rest. */
export async function add(tasks: Iterable<NewTask>, options: { node?: NodeOptions } = {}) {
  const node = new Node(options.node);
  return addInBatches(tasks, (batch) => node.post("/v1/tasks", { tasks: batch }));
}

/** Waits until all tasks whose names start with `prefix` are finished or blocked. */
export async function wait(prefix: string, options: WaitOptions & { node?: NodeOptions } = {}) {
  return waitAt(new Node(options.node), prefix, options);
}

/** @internal */
export const isSettled = ({ open, claimed, blocked }: Summary) => claimed + open === blocked;

/** @internal */
export async function addInBatches(
  tasks: Iterable<NewTask>,
  post: (batch: NewTask[]) => Promise<Added>,
): Promise<Added> {
  const total = { added: 0, existing: 0 };
  for (const batch of batchesOf(tasks)) {
    const { added, existing } = await post(batch);
    total.added += added;
    total.existing += existing;
  }
  return total;
}

function* batchesOf(tasks: Iterable<NewTask>) {
  let [batch, bytes]: [NewTask[], number] = [[], 0];
  for (const task of tasks) {
    const size = Buffer.byteLength(JSON.stringify(task)) + 1;
    if (batch.length === MOST_TASKS || (batch.length > 0 && bytes + size > MOST_BYTES)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(task);
    bytes += size;
  }
  if (batch.length > 0) yield batch;
}

/** @internal */
export async function waitAt(node: Node, prefix: string, options: WaitOptions): Promise<Summary> {
  const until = performance.now() + (options.timeoutMs ?? Infinity);
  for (let isFirst = true; ; isFirst = false) {
    // A wrong address fails soon, and a node that has answered once has time to restart.
    const [longest, patienceMs] = isFirst ? [0, 5000] : [LONGEST_POLL_MS, 60_000];
    const ms = Math.ceil(Math.max(0, Math.min(until - performance.now(), longest)));
    const summary: Summary = await node.get(
      "/v1/tasks/summary",
      { prefix, wait_ms: `${ms}` },
      { timeoutMs: ms + 10_000, patienceMs, signal: options.signal },
    );
    if (isSettled(summary) || performance.now() >= until) return summary;
  }
}
