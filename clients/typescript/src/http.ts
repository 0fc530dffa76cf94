// One HTTP exchange. The global `fetch` cannot send an absolute target, and may obey `http_proxy`.

import http from "node:http";
import https from "node:https";
import { isIP } from "node:net";
import { pipeline, type Readable } from "node:stream";
import { urlToHttpOptions } from "node:url";
import zlib from "node:zlib";
import { onAbort } from "./signals.js";

export interface Exchange {
  server: URL;
  ca: string[] | undefined;
  method: string;
  target: string;
  headers: Record<string, string>;
  body?: Uint8Array | string | Readable;
  /** Each one cuts the connection, also in the middle of the answer's body. */
  signals: (AbortSignal | null | undefined)[];
}

const POOLING = { keepAlive: true, timeout: 5000 }; // well below the node's limit for an idle one
const AGENTS = { http: new http.Agent(POOLING), https: new https.Agent(POOLING) };
const DECODERS = new Map<string | null, () => NodeJS.ReadWriteStream & Readable>([
  ["gzip", zlib.createGunzip],
  ["deflate", zlib.createInflate],
  ["br", zlib.createBrotliDecompress],
]);

export function send({ server, ca, method, target, headers, body, signals }: Exchange) {
  return new Promise<Response>((resolve, reject) => {
    for (const signal of signals) signal?.throwIfAborted();
    const { hostname, port } = urlToHttpOptions(server);
    const options = { hostname, port, method, path: target, headers };
    // Left alone, Node would verify the certificate against `Host`, which names the origin.
    const servername = isIP(hostname ?? "") ? "" : server.hostname;
    const request =
      server.protocol === "https:"
        ? https.request({ ...options, agent: AGENTS.https, servername, ca })
        : http.request({ ...options, agent: AGENTS.http });

    let answer: http.IncomingMessage | undefined;
    const cut = (reason: Error) => {
      reject(reason);
      answer?.destroy(reason);
      request.destroy();
    };
    const listeners = signals.map((signal) => onAbort(signal, cut));
    request.on("close", () => listeners.forEach((forget) => forget()));
    request.on("error", (cause) => reject(new TypeError("fetch failed", { cause })));
    request.on("response", (incoming) => {
      answer = incoming.on("error", () => {}); // its reader is told
      try {
        resolve(responseOf(incoming, method));
      } catch (cause) {
        cut(new TypeError("fetch failed", { cause }));
      }
    });
    if (typeof body === "object" && "pipe" in body) pipeline(body, request, () => {});
    else request.end(body);
  });
}

function responseOf(incoming: http.IncomingMessage, method: string): Response {
  const headers = new Headers();
  for (const [name, values = []] of Object.entries(incoming.headersDistinct)) {
    for (const value of values) headers.append(name, value);
  }
  const head = { status: incoming.statusCode ?? 0, statusText: incoming.statusMessage, headers };
  if (method === "HEAD" || [204, 205, 304].includes(head.status)) {
    incoming.resume();
    return new Response(null, head);
  }
  const decoder = DECODERS.get(headers.get("Content-Encoding"));
  return new Response(streamOf(decoder ? pipeline(incoming, decoder(), () => {}) : incoming), head);
}

function streamOf(source: Readable): ReadableStream<Uint8Array> {
  const chunks = source[Symbol.asyncIterator]();
  return new ReadableStream({
    async pull(reader) {
      const { done, value } = await chunks.next();
      if (done) reader.close();
      else reader.enqueue(value);
    },
    cancel: () => void source.destroy(),
  });
}
