// A TCP link that can lose or delay a reply, as a network does after the server has done the work.

import { once } from "node:events";
import net from "node:net";

export async function lossyLink(url) {
  const { hostname, port } = new URL(url);
  let doomed = null;
  let delayed = null;
  let awaited = null;
  const clients = new Set();
  const link = {
    /** How many POSTs and PUTs have crossed, and how many replies were lost. */
    writes: 0,
    lost: 0,
    /** Cuts the next connection that carries `text`, when the final reply starts to come back. */
    loseReplyTo: (text) => (doomed = text),
    /** Keeps the next reply to `text` back until `release` resolves. Resolves when it has come. */
    holdReplyTo: (text, release) =>
      new Promise((arrived) => (delayed = { text, release, arrived })),
    /** Resolves when a reply with `text` has crossed. */
    replies: (text) => new Promise((seen) => (awaited = { text, seen })),
    /** Breaks all connections that are open now. */
    cut: () => clients.forEach((client) => client.destroy()),
  };

  const server = net.createServer((client) => {
    const upstream = net.connect(port, hostname);
    let losesReply = false;
    let hold = null;
    clients.add(client);
    client.pipe(upstream);
    client.on("data", (bytes) => {
      if (/^(POST|PUT) /.test(bytes.toString("latin1", 0, 5))) link.writes += 1;
      if (doomed && bytes.includes(doomed)) [doomed, losesReply] = [null, true];
      if (delayed && bytes.includes(delayed.text)) [delayed, hold] = [null, delayed];
    });
    upstream.on("data", (bytes) => {
      if (awaited && bytes.includes(awaited.text)) awaited.seen();
      if (!(losesReply || hold) || bytes.includes("HTTP/1.1 100 ")) return client.write(bytes);
      if (hold) {
        hold.arrived();
        return hold.release.then(() => client.write(bytes));
      }
      link.lost += 1;
      upstream.destroy();
    });
    upstream.on("close", () => client.end());
    client.on("close", () => (clients.delete(client), upstream.destroy()));
    for (const socket of [client, upstream]) socket.on("error", () => socket.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  link.port = server.address().port;
  link.url = `http://127.0.0.1:${link.port}`;
  return link;
}
