// A worker whose handlers do what a test tells them, and swallow every error. See conftest.py.

import net from "node:net";
import readline from "node:readline";
import * as picket from "picket-worker";

const [mode = "", port = "", settings = "{}"] = process.argv.slice(2);
const { pool = "jobs", ttl, grace, concurrency, until_done, tries = 1 } = JSON.parse(settings);

async function fetchBy(task: picket.Task, url: string, { json, headers, timeout }: any) {
  const response = await task.fetch(url, {
    ...(json ? { method: "POST", body: JSON.stringify(json) } : {}),
    headers: { ...(json ? { "Content-Type": "application/json" } : {}), ...headers },
    signal: timeout ? AbortSignal.timeout(timeout * 1000) : null,
  });
  return [response.status, await (await picket.check(response)).text()];
}

const verbsOf = (task: picket.Task): Record<string, (...words: any[]) => unknown> => ({
  fetch: (url, options = {}) => fetchBy(task, url, options),
  headers: () => task.headers(),
  key: (name) => task.key(name),
  heard: (ids) => task.heard(ids),
  spawn: (tasks) => task.spawn(tasks),
  wait: (prefix) => task.wait(prefix),
  checkpoint: (value) => task.checkpoint(value),
  saved: () => task.saved,
  steps: (pairs: [string, unknown][]) =>
    Promise.all(pairs.map(([name, value]) => task.step(name, async () => value))),
  add: (tasks) => picket.add(tasks),
  wait_outside: (prefix, timeout) => picket.wait(prefix, { timeoutMs: timeout * 1000 }),
  async signal() {
    if (!task.signal.aborted) await new Promise((go) => task.signal.addEventListener("abort", go));
    return task.signal.reason.name;
  },
  // What only this library does.
  async raw(url, init) {
    if (init.chunks) {
      init.body = ReadableStream.from(init.chunks.map((chunk: string) => Buffer.from(chunk)));
    }
    const response = await task.fetch(
      init.chunks ? url : new Request(url, init),
      init.chunks && init,
    );
    return [response.status, response.url, await response.text()];
  },
  forget: (url) => void fetchBy(task, url, { json: {} }),
});

function describe(error: any) {
  const earlier = error instanceof picket.MaybeDone ? error.operations : undefined;
  return { error: error.name, code: error.code, text: error.message, earlier };
}

function oddValues(): unknown[] {
  const fail = () => {
    throw new Error("no text");
  };
  const { proxy, revoke } = Proxy.revocable({}, {});
  revoke();
  const unreadable = Object.defineProperties(new Error(), {
    stack: { get: fail },
    message: { get: fail },
  });
  return [{ toString: fail }, Object.create(null), unreadable, proxy];
}

async function handler(task: picket.Task) {
  const socket = net.connect(Number(port), "127.0.0.1");
  const say = (message: object) => socket.write(`${JSON.stringify(message)}\n`);
  const { name, payload, claimCount, lastError } = task;
  say({ name, payload, claim_count: claimCount, last_error: lastError });
  // A handler that is left behind must not hide a timer or a socket that the library has left.
  task.signal.addEventListener(
    "abort",
    () => task.signal.reason instanceof picket.Stopped && socket.unref(),
  );
  try {
    for await (const line of readline.createInterface(socket)) {
      const [verb, ...words] = JSON.parse(line);
      if (verb === "return") return words[0];
      if (verb === "return_nonsense") return 1n;
      if (verb === "raise_odd") throw oddValues()[words[0]];
      if (verb === "raise") throw new Error(words[0]);
      try {
        say({ value: (await verbsOf(task)[verb]?.(...words)) ?? null });
      } catch (error) {
        say(describe(error));
      }
    }
  } finally {
    socket.destroy();
  }
}

if (mode === "current") {
  await handler((await picket.current())!);
} else {
  const [ttlMs, graceMs] = [ttl * 1000, grace * 1000];
  const options = { ttlMs, graceMs, concurrency, untilDone: until_done };
  for (let n = 0; n < tries; n++) {
    const working = picket.work(pool, handler, options);
    await (mode === "swallow" ? working.catch(() => {}) : working);
  }
  if (mode === "swallow") process.exit(0);
}
