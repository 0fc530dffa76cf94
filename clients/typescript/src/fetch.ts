// `fetch`, with every request sent to the node's proxy under a claim. The node alone knows which
// hosts are origins, and it refuses the others, so nothing goes out unfenced.

import { Readable } from "node:stream";
import { LeaseLost, meansLoss } from "./errors.js";
import { send, type Exchange } from "./http.js";
import type { Lease } from "./lease.js";

export interface Proxy {
  url: URL;
  /** That of `picket run`, which adds the claim itself, and also leads to other hosts. */
  isForwarder: boolean;
}

type Outgoing = Pick<Exchange, "method" | "body"> & { url: URL; headers: Headers };

const MOST_REDIRECTS = 20;
const REDIRECTS = [301, 302, 303, 307, 308];

/** The claim as proxy credentials, which can hold any name and are part of no signature. */
export function credentials({ claim }: Lease) {
  const encoded = Buffer.from(`${claim.task}:${claim.token}`).toString("base64");
  return { "Proxy-Authorization": `Basic ${encoded}` };
}

export async function fencedFetch(
  lease: Lease,
  proxy: Proxy,
  input: string | URL | Request,
  init?: RequestInit,
): Promise<Response> {
  lease.check();
  const isRequest = input instanceof Request;
  const request = new Request(isRequest ? input : new URL(input, proxy.url), init);
  const signal = init?.signal ?? (isRequest ? input.signal : undefined);
  let outgoing = await outgoingOf(request, Symbol.asyncIterator in Object(init?.body));
  for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects += 1) {
    const response = await sendFenced(lease, proxy, outgoing, signal);
    const location = REDIRECTS.includes(response.status) && response.headers.get("Location");
    if (!location || request.redirect === "manual") {
      const [url, redirected] = [{ value: outgoing.url.href }, { value: redirects > 0 }];
      return Object.defineProperties(response, { url, redirected });
    }
    await response.body?.pipeTo(new WritableStream()); // the node records it before its end
    if (request.redirect === "error") throw new TypeError("fetch failed: unexpected redirect");
    outgoing = redirect(outgoing, response.status, new URL(location, outgoing.url));
  }
  throw new TypeError("fetch failed: too many redirects");
}

async function outgoingOf(request: Request, isStream: boolean): Promise<Outgoing> {
  const [url, headers] = [new URL(request.url), new Headers(request.headers)];
  if (!headers.has("Accept")) headers.set("Accept", "*/*");
  if (!headers.has("User-Agent")) headers.set("User-Agent", "node");
  let body: Outgoing["body"];
  if (request.body && isStream) {
    body = Readable.from(request.body, { objectMode: false });
    if (!headers.has("Content-Length")) headers.set("Transfer-Encoding", "chunked");
  } else if (request.body) {
    body = new Uint8Array(await request.arrayBuffer());
    headers.set("Content-Length", `${body.length}`);
  }
  return { method: request.method, url, headers, body };
}

async function sendFenced(lease: Lease, proxy: Proxy, outgoing: Outgoing, signal?: AbortSignal) {
  const { method, url, body } = outgoing;
  if (!/^https?:$/.test(url.protocol)) throw new TypeError(`cannot fetch a ${url.protocol} URL`);
  const isNamed = url.origin !== proxy.url.origin;
  const target = (isNamed ? url.origin : "") + url.pathname + url.search;
  const headers = {
    ...Object.fromEntries(outgoing.headers),
    host: url.host,
    ...(proxy.isForwarder ? {} : { ...credentials(lease), ...lease.node.access() }),
    // So that a node with no origins refuses an unknown host too, as it does for `picket run`.
    ...(isNamed && !proxy.isForwarder ? { via: "1.1 picket-run" } : {}),
  };
  lease.check();
  const [server, ca, signals] = [proxy.url, lease.node.ca, [lease.signal, signal]];
  const response = await send({ server, ca, method, target, headers, body, signals });
  const isStale = response.headers.has("Picket-Stale-Token");
  const code = isStale ? "stale_token" : response.headers.get("Picket-Error");
  if (meansLoss(code)) lease.lose(new LeaseLost({ code, detail: "the claim is no longer live" }));
  lease.check();
  return response;
}

/** The next request, by the rules of the Fetch standard. */
function redirect({ method, url, headers, body }: Outgoing, status: number, to: URL): Outgoing {
  const drop = (...names: string[]) => names.forEach((name) => headers.delete(name));
  if (to.origin !== url.origin) drop("Authorization", "Cookie");
  if (status === 303 ? method !== "HEAD" : status < 303 && method === "POST") {
    drop("Content-Type", "Content-Length", "Content-Encoding", "Transfer-Encoding");
    return { method: "GET", url: to, headers };
  }
  if (body instanceof Readable) throw new TypeError("fetch failed: a stream cannot be sent again");
  return { method, url: to, headers, body };
}
