// Calls to the node's API. The secret lives here, in memory only.

const patienceMs = 15000;
let authorization = null;
let role = null;

/** An answer that is no success. `status` is 0 if none came. */
export class Failure extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function useSecret(secret) {
  // fetch takes a header as one character for each byte.
  authorization = secret && `Bearer ${String.fromCharCode(...new TextEncoder().encode(secret))}`;
  role = null;
}

export const hasSecret = () => Boolean(authorization);

/** Tokens become strings, since JSON.parse would round those above 2^53. */
const parse = (text) => JSON.parse(text.replace(/"token":(\d+)(?=[,}])/g, '"token":"$1"'));

export async function fetchText(path, options = {}) {
  let response, text;
  try {
    response = await fetch(path, {
      ...options,
      headers: { ...options.headers, ...(authorization && { authorization }) },
      signal: AbortSignal.timeout(patienceMs),
    });
    text = await response.text();
  } catch {
    throw new Failure(0, "The node does not answer.");
  }
  if (!response.ok) {
    const isOwn = response.headers.has("Picket-Error");
    throw new Failure(response.status, isOwn ? parse(text).detail : `HTTP ${response.status}`);
  }
  return text;
}

/** Empty members of `query` are left out. */
export async function get(path, query = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  return parse(await fetchText(`${path}?${given}`));
}

export async function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  return parse(await fetchText(path, { method: "POST", headers, body: JSON.stringify(body) }));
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

/** The API does not name a caller's role, but it shows events to operators alone. */
export async function isOperator() {
  role ??= get("v1/events", { limit: 1 }).then(
    () => "operator",
    (failure) => {
      if (failure.status === 403) return "worker";
      role = null;
      throw failure;
    },
  );
  return (await role) === "operator";
}
