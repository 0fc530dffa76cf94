// The worker's loop.

import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import os from "node:os";
import { isSettled } from "./board.js";
import { LeaseLost, PicketError, Stopped } from "./errors.js";
import { Lease, stopped, type Claim } from "./lease.js";
import { isTransient, Node, type NodeOptions } from "./node.js";
import { isUnderRun, workUnderRun } from "./run.js";
import { onAbort, settledUnless, sleep } from "./signals.js";
import { Task } from "./task.js";
import { complete, describe, release, runHandler } from "./turn.js";

/** What it returns is the task's result, as JSON. If it throws, the task is released. */
export type Handler<Payload = unknown> = (task: Task<Payload>) => unknown;

export interface WorkOptions {
  /** How many handlers run at once. Default 1. */
  concurrency?: number;
  /** The lease. Default 30 s. */
  ttlMs?: number;
  /** How long handlers may go on after a stop. Default 20 s. */
  graceMs?: number;
  /** Return once all of the pool's tasks are finished or blocked. */
  untilDone?: boolean;
  /** Stops the worker, as SIGTERM does. */
  stop?: AbortSignal;
  /** Default: the host's name and the process id. */
  owner?: string;
  /** Told why a claim has not completed its task. Default: prints that. */
  onError?: (error: unknown, task: Task) => void;
  node?: NodeOptions;
}

/** A claim that waits is never cut off, as it may just have been granted. So it waits briefly. */
const POLL_MS = 2000;
const STOP_SIGNALS = ["SIGTERM", "SIGINT"];

/**
 * Runs `handler` on the pool's tasks, until SIGTERM or SIGINT. Under `picket run` it runs once, on
 * that claim, and throws what the handler throws.
 */
export async function work<Payload = unknown>(
  pool: string,
  handler: Handler<Payload>,
  options: WorkOptions = {},
): Promise<void> {
  const { concurrency = 1, graceMs = 20_000 } = options;
  if (!Number.isInteger(concurrency) || concurrency < 1) {
    throw new RangeError("concurrency must be a whole number, and at least 1");
  }
  if (!(graceMs >= 0)) throw new RangeError("graceMs must not be negative");
  if (typeof handler !== "function") throw new TypeError("the handler must be a function");
  const node = new Node(options.node);

  const [draining, halting] = [new AbortController(), new AbortController()];
  setMaxListeners(0, halting.signal);
  const onSignal = () => {
    if (draining.signal.aborted) return halting.abort();
    draining.abort();
    console.warn("picket: stopping once the handlers have ended, or at a second signal");
  };
  const forgetStop = onAbort(options.stop, () => draining.abort());
  onAbort(draining.signal, async () => {
    await sleep(Math.min(graceMs, 2 ** 31 - 1), halting.signal);
    halting.abort();
  });
  for (const name of STOP_SIGNALS) process.on(name, onSignal);
  try {
    // SIGTERM is also how `picket run` says that the lease is lost, so there is no grace under it.
    if (isUnderRun()) await workUnderRun(node, pool, handler, draining.signal);
    else await new Worker(node, pool, handler, options, draining, halting.signal).run(concurrency);
  } finally {
    for (const name of STOP_SIGNALS) process.off(name, onSignal);
    forgetStop();
    halting.abort();
  }
}

function printError(error: unknown, task: Task) {
  const print = (cause: unknown) => console.error("picket: %j is not done:", task.name, cause);
  try {
    print(error instanceof PicketError ? error.message : error);
  } catch {
    print(describe(error));
  }
}

class Worker<Payload> {
  readonly #ttlMs: number;
  #isCutOff = false;

  constructor(
    private readonly node: Node,
    private readonly pool: string,
    private readonly handler: Handler<Payload>,
    private readonly options: WorkOptions,
    /** No more is claimed. */
    private readonly draining: AbortController,
    /** The handlers' grace is over. */
    private readonly halted: AbortSignal,
  ) {
    this.#ttlMs = options.ttlMs ?? 30_000;
  }

  async run(concurrency: number) {
    const proxy = { url: await this.node.findProxy(), isForwarder: false };
    const turns = new Set<Promise<void>>();
    const failures: unknown[] = [];
    const fail = (error: unknown) => (failures.push(error), this.draining.abort());
    let onTurnEnd = () => {};
    while (!this.draining.signal.aborted) {
      if (turns.size >= concurrency) {
        await settledUnless(this.draining.signal, new Promise<void>((go) => (onTurnEnd = go)));
        continue;
      }
      const lease = await this.#claim().catch(fail);
      if (!lease) continue;
      const turn = this.#takeTurn(lease, new Task(lease, proxy, this.pool))
        .catch(fail)
        .finally(() => (turns.delete(turn), onTurnEnd()));
      turns.add(turn);
    }
    await Promise.all(turns);
    if (failures.length > 0) throw failures[0];
  }

  async #takeTurn(lease: Lease, task: Task<Payload>) {
    try {
      await complete(lease, await runHandler(lease, task, this.handler, this.halted));
    } catch (error) {
      await release(lease, error);
      const wasStopped = error === lease.signal.reason && error instanceof Stopped;
      if (!wasStopped) (this.options.onError ?? printError)(error, task);
    }
  }

  /** Nothing if the pool has had nothing ready for a while. */
  async #claim(): Promise<Lease | undefined> {
    const { owner = `${os.hostname()}:${process.pid}`, untilDone } = this.options;
    const [key, askedAt] = [randomUUID(), performance.now()];
    const wait_ms = untilDone ? POLL_MS / 8 : POLL_MS;
    const fields = { pool: this.pool, owner, ttl_ms: this.#ttlMs, wait_ms };
    const once = { key, patienceMs: 0 };
    const claim: Claim | null = await this.#insist(() =>
      this.node.post("/v1/claims", fields, once),
    );
    if (!claim) {
      const count = () =>
        this.node.get("/v1/tasks/summary", { pool: this.pool }, { patienceMs: 0 });
      const summary = untilDone && (await this.#insist(count));
      if (summary && isSettled(summary)) this.draining.abort();
      return;
    }
    const lease = new Lease(this.node, claim);
    if (this.draining.signal.aborted) lease.lose(stopped());
    else await lease.keep(this.#ttlMs, askedAt);
    return lease;
  }

  /** Repeats a call while the node is away. Null once the worker stops. */
  async #insist(call: () => Promise<any>) {
    while (!this.draining.signal.aborted) {
      try {
        const answer = await call();
        this.#isCutOff = false;
        return answer;
      } catch (error) {
        if (error instanceof LeaseLost) break; // the claim that an earlier try had got
        if (!isTransient(error)) throw error;
        if (!this.#isCutOff) console.warn(`picket: trying again: ${(error as Error).message}`);
        this.#isCutOff = true;
        await sleep(500, this.draining.signal);
      }
    }
    return null;
  }
}
