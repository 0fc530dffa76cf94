// Waiting that can be cut short. `AbortSignal.any` is avoided, as Node 20 can collect its sources.

import { setTimeout } from "node:timers/promises";

/** Calls back once `signal` has fired. Returns what calls that off. */
export function onAbort(signal: AbortSignal | null | undefined, then: (reason: any) => void) {
  const listener = () => then(signal?.reason);
  if (signal?.aborted) listener();
  else signal?.addEventListener("abort", listener, { once: true });
  return () => signal?.removeEventListener("abort", listener);
}

/** Ends early, and quietly, when `signal` fires. */
export const sleep = (ms: number, signal?: AbortSignal) =>
  setTimeout(Math.max(ms, 0), undefined, { signal }).catch(() => {});

/** Waits until `promise` has settled or `signal` has fired. */
export async function settledUnless(signal: AbortSignal, promise: Promise<unknown>) {
  let forget = () => {};
  await new Promise<void>((resolve) => {
    const done = () => resolve(); // with no value, whose `then` would be looked at
    forget = onAbort(signal, done);
    promise.then(done, done);
  });
  forget();
}
