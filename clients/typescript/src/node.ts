// Where the node is, and calls of its API.

import fs from "node:fs";
import tls from "node:tls";
import { check, PicketError, Refusal, Unreachable } from "./errors.js";
import { send } from "./http.js";
import { sleep } from "./signals.js";

export interface NodeOptions {
  /** Default: `PICKET_API`, else `http://127.0.0.1:8081`. */
  api?: string;
  /** Default: `PICKET_PROXY`, else the address that the node has bound. */
  proxy?: string;
  /** Default: `PICKET_SECRET`. */
  secret?: string;
  /** Another CA to trust. Default: `PICKET_CA_FILE`. */
  caFile?: string;
}

/** @internal */
export interface CallOptions {
  key?: string;
  /** For each try. */
  timeoutMs?: number;
  /** For how long to try again, while the node cannot say. */
  patienceMs?: number;
  signal?: AbortSignal;
}

const RETRY_PAUSE_MS = 200;
const THIS_MACHINE = ["127.0.0.1", "[::1]", "0.0.0.0", "[::]"];

/** @internal */
export const isTransient = (error: unknown) =>
  error instanceof Unreachable || (error instanceof Refusal && error.shouldRetry);

function serverUrl(name: string, text: string): URL {
  if (!/^https?:\/\/[^/?#@]+\/?$/i.test(text) || !URL.canParse(text)) {
    throw new TypeError(`${name} must be http://HOST:PORT or https://HOST:PORT`);
  }
  return new URL(text);
}

/** @internal */
export class Node {
  readonly api: URL;
  readonly ca: string[] | undefined;
  readonly #proxy: URL | undefined;
  readonly #secret: string | undefined;

  constructor({ api, proxy, secret, caFile }: NodeOptions = {}) {
    const env = process.env;
    this.api = serverUrl("api", api || env.PICKET_API || "http://127.0.0.1:8081");
    proxy ||= env.PICKET_PROXY;
    this.#proxy = proxy ? serverUrl("proxy", proxy) : undefined;
    this.#secret = (secret || env.PICKET_SECRET)?.trim();
    if (/[^ -~]/.test(this.#secret ?? "")) throw new TypeError("secret must be printable ASCII");
    caFile ||= env.PICKET_CA_FILE;
    this.ca = caFile ? [...tls.rootCertificates, fs.readFileSync(caFile, "utf8")] : undefined;
  }

  /** What the proxy asks of any caller. */
  access(): Record<string, string> {
    return this.#secret ? { "Picket-Access": this.#secret } : {};
  }

  async findProxy(): Promise<URL> {
    const bound = await this.get("/v1/origins", {}, { patienceMs: 1000 });
    if (this.#proxy) return this.#proxy;
    const [api, proxy] = [new URL(bound.api), new URL(bound.proxy)];
    // Behind a tunnel or a mapped port, an address that the node has bound is another server's.
    if (api.port !== this.api.port) {
      throw new PicketError(
        `the API listens on ${api.host} but is reached at ${this.api.host}, so the address of ` +
          "the proxy cannot be told. Set PICKET_PROXY",
      );
    }
    if (THIS_MACHINE.includes(proxy.hostname) || proxy.hostname === api.hostname) {
      proxy.hostname = this.api.hostname;
    }
    return proxy;
  }

  get(path: string, query: Record<string, string>, options: CallOptions = {}) {
    const target = Object.keys(query).length ? `${path}?${new URLSearchParams(query)}` : path;
    return this.#call(target.replaceAll("+", "%20"), undefined, options);
  }

  /** For calls that are safe to repeat, as all of a worker's are. */
  async post(path: string, fields: object, options: CallOptions = {}) {
    return this.#call(path, JSON.stringify(fields), options);
  }

  async #call(target: string, body: string | undefined, options: CallOptions): Promise<any> {
    let until = Infinity;
    for (;;) {
      try {
        return await this.#try(target, body, options);
      } catch (error) {
        until = Math.min(until, performance.now() + (options.patienceMs ?? 5000));
        if (!isTransient(error) || performance.now() >= until) throw error;
        await sleep(RETRY_PAUSE_MS, options.signal);
      }
    }
  }

  async #try(target: string, body: string | undefined, options: CallOptions): Promise<unknown> {
    const { key, timeoutMs = 10_000, signal } = options;
    const headers: Record<string, string> = {};
    if (body) headers["Content-Type"] = "application/json";
    if (key) headers["Idempotency-Key"] = key;
    if (this.#secret) headers["Authorization"] = `Bearer ${this.#secret}`;
    const signals = [signal, AbortSignal.timeout(Math.ceil(timeoutMs))];
    try {
      const method = body ? "POST" : "GET";
      const exchange = { server: this.api, ca: this.ca, method, target, headers, body, signals };
      const response = await check(await send(exchange));
      const text = await response.text();
      if (!response.ok) throw new Error(`status ${response.status}, which is not picket's`);
      return response.status === 204 ? null : JSON.parse(text);
    } catch (error) {
      signal?.throwIfAborted();
      if (error instanceof Refusal) throw error;
      const cause = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
      const why = cause.message || cause.code;
      throw new Unreachable(`cannot reach picket's API at ${this.api.origin}: ${why}`, { cause });
    }
  }
}
