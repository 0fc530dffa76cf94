// A claim as its worker sees it. The lease is counted from when a request left, so it ends here no
// later than it does in the ledger. Once it is over here it stays so, whatever the node says.

import { setMaxListeners } from "node:events";
import { LeaseLost, Stopped } from "./errors.js";
import type { Node } from "./node.js";
import { sleep } from "./signals.js";

/** The answer to `POST /v1/claims`. */
export interface Claim {
  task: string;
  token: number;
  payload: unknown;
  claim_count: number;
  error: string | null;
  checkpoint: unknown;
  steps_round: number;
}

const RENEW = "/v1/claims/renew";
const NO_RENEWAL = "no renewal came in time";

export const leaseEnded = (detail: string) => ({ code: "lease_ended", detail }) as const;
export const stopped = () => new Stopped(leaseEnded("the worker is stopping"));

export class Lease {
  readonly #over = new AbortController();
  /** Fires when the claim may no longer be used. Its reason is a `LeaseLost`. */
  readonly signal: AbortSignal = this.#over.signal;
  #ttlMs = 0;
  #endsAt = Infinity; // while someone else renews it
  #problem = NO_RENEWAL;

  constructor(
    readonly node: Node,
    readonly claim: Claim,
  ) {
    setMaxListeners(0, this.signal);
  }

  /** Renews it until it is over. Returns once it is safe to start work, or is over. */
  async keep(ttlMs: number, askedAt: number) {
    [this.#ttlMs, this.#endsAt] = [ttlMs, askedAt + ttlMs];
    // After a wait for the claim, only a renewal tells how much of the lease is left.
    if (performance.now() >= this.#renewAt) await this.#renew(ttlMs / 2);
    void this.#watch();
    void this.#keepRenewing();
  }

  /** The first reason stands. */
  lose(reason: LeaseLost) {
    this.#over.abort(reason);
  }

  /** Reads the clock, since no timer has run if the process was paused or busy. */
  isOver(): boolean {
    if (performance.now() >= this.#stopAt) {
      this.lose(new LeaseLost(leaseEnded(`the lease cannot be renewed: ${this.#problem}`)));
    }
    return this.signal.aborted;
  }

  check() {
    if (this.isOver()) throw this.signal.reason;
  }

  /** A call that needs the live claim. It is tried again for as long as that may last. */
  async post(path: string, fields: object) {
    this.check();
    const patienceMs = this.#ttlMs ? Infinity : 30_000;
    try {
      return await this.node.post(path, fields, { patienceMs, signal: this.signal });
    } catch (error) {
      if (error instanceof LeaseLost) this.lose(error);
      throw error;
    }
  }

  /** Tells the node something with a renewal. */
  tell(fields: object) {
    return this.post(RENEW, { ...this.#names, ...fields });
  }

  /** An uncompleted task is done again, so this goes on trying until the lease's end. */
  complete(result: unknown) {
    const fields = { ...this.#names, result, unless_in_doubt: true };
    const patienceMs = Math.min(this.#endsAt - performance.now(), 600_000);
    return this.node.post("/v1/claims/complete", fields, { timeoutMs: 5000, patienceMs });
  }

  /** An unreleased task only waits for its lease to end. */
  release(terms: object) {
    const fields = { ...this.#names, ...terms };
    return this.node.post("/v1/claims/release", fields, { timeoutMs: 2000, patienceMs: 2000 });
  }

  get #names() {
    return { task: this.claim.task, token: this.claim.token };
  }

  get #renewAt() {
    return this.#endsAt - (this.#ttlMs * 2) / 3;
  }

  /** When `picket run` would stop its command. */
  get #stopAt() {
    return this.#endsAt - Math.min(this.#ttlMs / 4, 12_500);
  }

  async #watch() {
    while (!this.isOver()) await this.#sleepUntil(this.#stopAt);
  }

  async #keepRenewing() {
    while (!this.isOver()) {
      const now = performance.now();
      if (now >= this.#renewAt) await this.#renew((this.#stopAt - now) / 2 + 1);
      const retryAt = performance.now() + Math.min(this.#ttlMs / 20, 250);
      await this.#sleepUntil(Math.max(this.#renewAt, retryAt));
    }
  }

  #sleepUntil(time: number) {
    return sleep(Math.min(time - performance.now() + 1, 3_600_000), this.signal);
  }

  async #renew(timeoutMs: number) {
    const askedAt = performance.now();
    const options = { timeoutMs: Math.min(timeoutMs, 10_000), patienceMs: 0, signal: this.signal };
    try {
      await this.node.post(RENEW, this.#names, options);
      [this.#endsAt, this.#problem] = [askedAt + this.#ttlMs, NO_RENEWAL];
    } catch (error) {
      if (error instanceof LeaseLost) this.lose(error);
      this.#problem = (error as Error).message;
    }
  }
}
