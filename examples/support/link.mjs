// A TCP link that can lose a reply, as a network does after the server has done the work.

import { once } from "node:events";
import net from "node:net";

export async function lossyLink(url) {
  const { hostname, port } = new URL(url);
  let doomed = null;
  const link = {
    /** How many POSTs and PUTs have crossed, and how many replies were lost. */
    writes: 0,
    lost: 0,
    /** Cuts the next connection that carries `text`, when the final reply starts to come back. */
    loseReplyTo: (text) => (doomed = text),
  };

  const server = net.createServer((client) => {
    const upstream = net.connect(port, hostname);
    let losesReply = false;
    client.pipe(upstream);
    client.on("data", (bytes) => {
      if (/^(POST|PUT) /.test(bytes.toString("latin1", 0, 5))) link.writes += 1;
      if (doomed && bytes.includes(doomed)) [doomed, losesReply] = [null, true];
    });
    upstream.on("data", (bytes) => {
      if (!losesReply || bytes.includes("HTTP/1.1 100 ")) return client.write(bytes);
      link.lost += 1;
      upstream.destroy();
    });
    upstream.on("close", () => client.end());
    client.on("close", () => upstream.destroy());
    for (const socket of [client, upstream]) socket.on("error", () => socket.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  link.port = server.address().port;
  link.url = `http://127.0.0.1:${link.port}`;
  return link;
}
