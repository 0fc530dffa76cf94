// One claim's handler, from its start to what the node is told.

import { InDoubt, LeaseLost, Stopped } from "./errors.js";
import { leaseEnded, stopped, type Lease } from "./lease.js";
import { settledUnless, sleep } from "./signals.js";
import type { Task } from "./task.js";

const TIME_TO_WIND_UP_MS = 1000;
const LONGEST_DELAY_MS = 60_000;

/**
 * The handler's result, if the lease has lasted as long as it did. The lease is over here afterwards.
 * Only once `stop` has fired is a handler left behind that does not end.
 */
export async function runHandler<P>(
  lease: Lease,
  task: Task<P>,
  handler: (task: Task<P>) => unknown,
  stop: AbortSignal,
): Promise<unknown> {
  const running = (async () => {
    lease.check();
    const result = await handler(task);
    await task.finishCalls();
    return result;
  })();
  await settledUnless(stop, running);
  if (stop.aborted) {
    lease.lose(stopped());
    const woundUp = new AbortController();
    await Promise.race([running.catch(() => {}), sleep(TIME_TO_WIND_UP_MS, woundUp.signal)]);
    woundUp.abort();
  }
  lease.check(); // whatever the handler has made of it
  lease.lose(new LeaseLost(leaseEnded("the handler has ended")));
  return running;
}

export async function complete(lease: Lease, result: unknown) {
  const { task, in_doubt } = await lease.complete(result);
  if (in_doubt.length > 0) {
    console.warn(`picket: ${JSON.stringify(task)} has ended with no result of ${in_doubt}`);
  }
}

/** Gives the task back after `error`, unless its claim is gone. If that fails, the lease runs out. */
export async function release(lease: Lease, error: unknown) {
  try {
    if (error === lease.signal.reason && error instanceof LeaseLost) {
      if (error instanceof Stopped) await lease.release({ count: false });
    } else {
      await lease.release({ error: describe(error), delay_ms: await delayOf(lease) });
    }
  } catch (failure) {
    if (!(failure instanceof LeaseLost)) {
      console.warn(`picket: cannot release ${JSON.stringify(lease.claim.task)}: ${failure}`);
    }
  }
}

/** Anything can be thrown, also a value that throws when it is looked at. */
export function describe(error: unknown): string {
  try {
    const text =
      error instanceof InDoubt ? `in doubt about ${error.ids.join(", ")}` : String(error);
    return Buffer.from(text.slice(0, 4096)).toString() || "Error"; // mends a lone surrogate
  } catch {
    return "(unprintable)";
  }
}

/** With no backoff of its own, a task that always fails would keep the others from their turn. */
async function delayOf({ node, claim }: Lease): Promise<number | undefined> {
  const options = { timeoutMs: 2000, patienceMs: 2000 };
  const { items } = await node.get("/v1/tasks", { task: claim.task }, options);
  if (items[0]?.backoff_ms != null) return undefined;
  return Math.min(1000 * 2 ** (claim.claim_count - 1), LONGEST_DELAY_MS);
}
