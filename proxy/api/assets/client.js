// Calls to the node's API. The secret lives here, in memory only.

const patienceMs = { pulse: 3000, read: 20_000, change: 600_000 };
/** A browser opens six connections to a host. Two stay free for the pulse, or for a change. */
const mostReadsAtOnce = 4;

let authorization = null;
let reads = new AbortController();
let readsUnderWay = 0;
const waitingReads = [];

/** An answer that is no success. `status` is 0 if none came. */
export class Failure extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  /** Whether the node has refused what was asked, as against being unable to answer. */
  get isRefusal() {
    return this.status >= 400 && this.status < 500 && this.status !== 401;
  }
}

/** What a read throws once nobody waits for it. */
export class Dropped extends Error {}

export function useSecret(secret) {
  // fetch takes a header as one character for each byte.
  authorization = secret && `Bearer ${String.fromCharCode(...new TextEncoder().encode(secret))}`;
}

export const hasSecret = () => Boolean(authorization);

export function dropReads() {
  reads.abort();
  reads = new AbortController();
}

/** JSON.parse rounds above 2^53. Long tokens become strings, and users' numbers keep their text. */
function parse(text) {
  const keepDigits = (_name, value, context) =>
    typeof value === "number" && context && String(value) !== context.source
      ? JSON.rawJSON(context.source)
      : value;
  return JSON.parse(text.replace(/"token":(\d{16,})(?=[,}])/g, '"token":"$1"'), keepDigits);
}

/** A refusal's first sentence. The others are advice for a program. */
const causeIn = (detail) => detail.match(/^(?:"(?:[^"\\]|\\.)*"|[^"])*?(?=\.( |$))/)?.[0] ?? detail;

async function exchange(path, patience, { signal, headers, ...options } = {}) {
  let response, text;
  try {
    response = await fetch(path, {
      ...options,
      headers: { ...headers, ...(authorization && { authorization }) },
      signal: AbortSignal.any([AbortSignal.timeout(patience), signal].filter(Boolean)),
    });
    text = await response.text();
  } catch {
    throw signal?.aborted ? new Dropped() : new Failure(0, "the node does not answer");
  }
  if (!response.ok) {
    const isOwn = response.headers.has("Picket-Error");
    const cause = isOwn
      ? causeIn(parse(text).detail)
      : `something in between answered ${response.status}`;
    throw new Failure(response.status, cause);
  }
  return text;
}

export async function readText(path) {
  const { signal } = reads;
  if (readsUnderWay < mostReadsAtOnce) readsUnderWay++;
  else await new Promise((goOn) => waitingReads.push(goOn));
  try {
    return await exchange(path, patienceMs.read, { signal });
  } finally {
    if (waitingReads.length > 0) waitingReads.shift()();
    else readsUnderWay--;
  }
}

/** For what a node answers at once, whatever its ledger does. */
export const pulse = async (path) => parse(await exchange(path, patienceMs.pulse));

export const withoutEmpty = (fields) =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value));

export const get = async (path, query = {}) =>
  parse(await readText(`${path}?${new URLSearchParams(withoutEmpty(query))}`));

export async function post(path, fields) {
  const headers = { "Content-Type": "application/json" };
  const options = { method: "POST", headers, body: JSON.stringify(fields) };
  return parse(await exchange(path, patienceMs.change, options));
}

/** For `catch`: gives undefined for what does not exist, or is not for this caller. */
export function ignoreRefusal(failure) {
  if (!failure.isRefusal) throw failure;
}

/**
 * The first `count` items of a list. Pages can be short or empty, so it follows them, but only so
 * far: a search that finds nothing must not read the whole ledger at each refresh.
 */
export async function list(path, query, count) {
  const items = [];
  let after = null;
  let pages = Math.ceil(count / 2);
  do {
    const page = await get(path, { ...query, after, limit: Math.min(count - items.length, 1000) });
    items.push(...page.items);
    after = page.next;
  } while (after && items.length < count && --pages > 0);
  return { items, hasMore: Boolean(after) };
}
