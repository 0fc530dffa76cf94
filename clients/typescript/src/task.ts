// What a handler is given.

import { createHash } from "node:crypto";
import { addInBatches, waitAt, type Added, type NewTask, type Summary } from "./board.js";
import { InDoubt } from "./errors.js";
import { credentials, fencedFetch, type Proxy } from "./fetch.js";
import type { Lease } from "./lease.js";
import { Memory } from "./memory.js";

const LONGEST_KEY = 255;

/** Once `signal` has fired, all that needs the claim throws `LeaseLost`, and sends nothing. */
export class Task<Payload = unknown> {
  readonly name: string;
  readonly pool: string | null;
  readonly token: number;
  readonly payload: Payload;
  /** The task's claims so far, this one included. */
  readonly claimCount: number;
  /** What the claim before was released with. */
  readonly lastError: string | null;
  /** Fires when the lease is lost, the worker stops, or the handler has ended. */
  readonly signal: AbortSignal;
  readonly #lease: Lease;
  readonly #proxy: Proxy;
  readonly #memory: Memory;
  readonly #underWay = new Set<Promise<unknown>>();

  /** @internal */
  constructor(lease: Lease, proxy: Proxy, pool: string | null) {
    const { task, token, payload, claim_count, error } = lease.claim;
    this.name = task;
    this.pool = pool;
    this.token = token;
    this.payload = payload as Payload;
    this.claimCount = claim_count;
    this.lastError = error;
    this.signal = lease.signal;
    this.#lease = lease;
    this.#proxy = proxy;
    this.#memory = new Memory(lease);
  }

  /**
   * Sends a request through the node, under the claim. Hand it to an SDK. A URL names an origin or
   * an upstream, and a path one of the node's own routes. Other refusals than `LeaseLost` come as
   * responses, so that an SDK shows their text; `check` makes errors of them.
   */
  readonly fetch = (input: string | URL | Request, init?: RequestInit): Promise<Response> =>
    this.#track(fencedFetch(this.#lease, this.#proxy, input, init));

  /** The claim and the secret, for another client that calls the node's proxy. */
  headers(): Record<string, string> {
    this.#lease.check();
    const claim = /^[!-~]+$/.test(this.name)
      ? { "Fencing-Name": this.name, "Fencing-Token": `${this.token}` }
      : credentials(this.#lease);
    return { ...claim, ...this.#lease.node.access() };
  }

  /** An idempotency key that is the same in every run of this task, and in no other task. */
  key(name: string): string {
    const escape = (text: string, unfit: RegExp) => text.replace(unfit, encodeURIComponent);
    const key = `${escape(this.name, /[^!-~]|["%]/gu)}/${escape(name, /[^!-~]|["%/]/gu)}`;
    if (key.length <= LONGEST_KEY) return key;
    const end = `%%${createHash("sha256").update(key).digest("hex")}`;
    return key.slice(0, LONGEST_KEY - end.length) + end;
  }

  /** Says that these writes will not be made again. Throws `InDoubt` if one may still land. */
  async heard(ids: string[]): Promise<void> {
    const { in_doubt } = await this.#lease.tell({ heard: ids });
    const left = ids.filter((id) => in_doubt.includes(id));
    if (left.length > 0) {
      const detail = `${left.join(", ")} can be heard of only once settled. Do not repeat the write`;
      throw new InDoubt({ code: "conflict", detail, in_doubt: left }, true);
    }
  }

  /** Adds tasks while the claim is live, by default to its pool. Name them after this task. */
  spawn(tasks: Iterable<NewTask>): Promise<Added> {
    const inPool = Array.from(tasks, (task) => ({
      ...task,
      pool: task.pool ?? this.pool ?? undefined,
    }));
    const parent = { parent: this.name, token: this.token };
    const post = (batch: NewTask[]) => this.#lease.post("/v1/tasks", { tasks: batch, ...parent });
    return this.#track(addInBatches(inPool, post));
  }

  /** As the library's `wait`, but it ends with the lease. */
  wait(prefix: string, { timeoutMs }: { timeoutMs?: number } = {}): Promise<Summary> {
    return waitAt(this.#lease.node, prefix, { timeoutMs, signal: this.signal });
  }

  /** Keeps a JSON value for later claims, in place of the one before. */
  checkpoint(value: unknown): Promise<void> {
    return this.#track(this.#memory.checkpoint(value));
  }

  /** The latest value that this claim or an earlier one has given to `checkpoint`, or null. */
  get saved(): unknown {
    return this.#memory.value;
  }

  /**
   * The JSON value that `make` gave when this task first got past this name. `make` runs again if
   * the worker dies before its value is kept, so it suits a random id or the time, and no effect.
   */
  step<T>(name: string, make: () => T | Promise<T>): Promise<T> {
    return this.#memory.step(name, make) as Promise<T>;
  }

  /** @internal Waits for what the handler has begun, and forgotten to await. */
  async finishCalls() {
    while (this.#underWay.size > 0) await Promise.allSettled(this.#underWay);
  }

  #track<T>(call: Promise<T>): Promise<T> {
    this.#underWay.add(call);
    return call.finally(() => this.#underWay.delete(call));
  }
}
