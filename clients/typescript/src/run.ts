// Under `picket run`, which has made the claim, renews it, and completes the task.

import fs from "node:fs";
import { PicketError } from "./errors.js";
import { Lease } from "./lease.js";
import { Node, type NodeOptions } from "./node.js";
import { Task } from "./task.js";
import { release, runHandler } from "./turn.js";

const env = process.env;

/** In the result's place. It is not JSON, so `run` completes nothing, even after an exit with 0. */
const NO_RESULT = "the handler has not returned";

/** @internal */
export const isUnderRun = () => Boolean(env.PICKET_TASK && env.PICKET_TOKEN);

/** The task of the `picket run` that has started this program, or undefined under none. */
export async function current<Payload = unknown>(
  options: { node?: NodeOptions } = {},
): Promise<Task<Payload> | undefined> {
  return isUnderRun() ? (await adopt<Payload>(new Node(options.node))).task : undefined;
}

async function adopt<P>(node: Node) {
  if (!env.PICKET_CLAIM_FILE) throw new PicketError("picket run has given no PICKET_CLAIM_FILE");
  const claim = JSON.parse(fs.readFileSync(env.PICKET_CLAIM_FILE, "utf8"));
  // An earlier program under the same claim may have replaced the checkpoint.
  const [{ pool, checkpoint }] = (await node.get("/v1/tasks", { task: claim.task })).items;
  const lease = new Lease(node, { ...claim, checkpoint });
  const url = env.PICKET_URL ? new URL(env.PICKET_URL) : await node.findProxy();
  return { lease, task: new Task<P>(lease, { url, isForwarder: Boolean(env.PICKET_URL) }, pool) };
}

/** @internal */
export async function workUnderRun<P>(
  node: Node,
  pool: string,
  handler: (task: Task<P>) => unknown,
  stop: AbortSignal,
) {
  const { lease, task } = await adopt<P>(node);
  if (task.pool !== null && task.pool !== pool) {
    throw new PicketError(
      `picket run has claimed a task of the pool "${task.pool}", not "${pool}"`,
    );
  }
  const file = env.PICKET_RESULT_FILE ?? "";
  if (fs.existsSync(file) && fs.readFileSync(file, "utf8") === NO_RESULT) {
    throw new PicketError("an earlier handler under this claim has not returned");
  }
  try {
    fs.writeFileSync(file, NO_RESULT);
    const result = JSON.stringify(await runHandler(lease, task, handler, stop));
    fs.writeFileSync(file, result ?? "");
  } catch (error) {
    process.exitCode = 1; // should the program swallow the error
    // Only `run` knows why it has sent a signal, so after a stop the release is left to it.
    if (error !== lease.signal.reason) await release(lease, error);
    throw error;
  }
}
