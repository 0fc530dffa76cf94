export * from "./errors.js";
export { add, wait, type NewTask, type Added, type Summary, type WaitOptions } from "./board.js";
export type { NodeOptions } from "./node.js";
export { current } from "./run.js";
export type { Task } from "./task.js";
export { work, type Handler, type WorkOptions } from "./work.js";
