// What a task keeps for its later claims. The node has one checkpoint for each task, so that holds
// the handler's own value, or `{"picket_steps": {NAME: VALUE}, "round": N, "value": VALUE}` once there
// are steps. Those of an earlier round are from before a `forget_steps`, and do not count.

import type { Lease } from "./lease.js";

const STEPS = "picket_steps";

const hasSteps = (value: unknown): value is { [STEPS]: object; round: number; value: unknown } =>
  typeof value === "object" && value !== null && STEPS in value;

/** A value as a later claim will see it. */
const throughJson = (value: unknown): unknown => JSON.parse(JSON.stringify(value) ?? "null");

export class Memory {
  #kept: { steps: Map<string, unknown>; value: unknown };
  #lastSave: Promise<unknown> = Promise.resolve();
  readonly #running = new Map<string, Promise<void>>();

  constructor(private readonly lease: Lease) {
    const { checkpoint, steps_round } = lease.claim;
    const kept = hasSteps(checkpoint) ? checkpoint : { [STEPS]: {}, round: 0, value: checkpoint };
    const steps = kept.round === steps_round ? Object.entries(kept[STEPS] ?? {}) : [];
    this.#kept = { steps: new Map(steps), value: kept.value };
  }

  get value() {
    return throughJson(this.#kept.value);
  }

  async checkpoint(value: unknown) {
    await this.#save([], { value: throughJson(value) });
  }

  async step(name: string, make: () => unknown) {
    this.lease.check();
    if (!this.#kept.steps.has(name)) {
      const run = async () => this.#save([[name, throughJson(await make())]]);
      const running = this.#running.get(name) ?? run().finally(() => this.#running.delete(name));
      this.#running.set(name, running);
      await running;
    }
    return throughJson(this.#kept.steps.get(name));
  }

  /** One save at a time, as each replaces the whole. A change counts once the node has it. */
  #save(added: [string, unknown][], change: { value?: unknown } = {}): Promise<void> {
    const save = this.#lastSave.then(async () => {
      const next = { ...this.#kept, ...change, steps: new Map([...this.#kept.steps, ...added]) };
      const { steps, value } = next;
      // To the node, null means no change.
      const isPlain = steps.size === 0 && value !== null && !hasSteps(value);
      const round = this.lease.claim.steps_round;
      const checkpoint = isPlain ? value : { [STEPS]: Object.fromEntries(steps), round, value };
      await this.lease.tell({ checkpoint });
      this.#kept = next;
    });
    this.#lastSave = save.catch(() => {});
    return save;
  }
}
