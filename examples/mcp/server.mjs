// An MCP server that knows nothing of picket. Its tool "sends" an email by adding it to outbox.txt.

import { randomUUID } from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { z } from "zod";

const sessions = new Map();
let sent = 0;

/** Keeps a session's events, so that a client can take a stream up again. */
function eventStore() {
  const events = [];
  return {
    storeEvent: async (stream, message) => String(events.push({ stream, message })),
    async replayEventsAfter(lastId, { send }) {
      const { stream } = events[lastId - 1];
      for (let index = Number(lastId); index < events.length; index += 1) {
        if (events[index].stream === stream) await send(String(index + 1), events[index].message);
      }
      return stream;
    },
  };
}

function sendEmail({ to, subject }, { closeSSEStream }) {
  // As a server does that will not keep a connection open for a slow call.
  if (to.startsWith("everyone@")) closeSSEStream();
  fs.appendFileSync("outbox.txt", `${to}: ${subject}\n`);
  sent += 1;
  return { content: [{ type: "text", text: `sent as message ${sent}` }] };
}

async function openSession() {
  const server = new McpServer({ name: "mail", version: "1.0.0" });
  server.registerTool(
    "send_email",
    { inputSchema: { to: z.string(), subject: z.string() } },
    sendEmail,
  );
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    eventStore: eventStore(),
    retryInterval: 50,
    onsessioninitialized: (id) => sessions.set(id, transport),
  });
  await server.connect(transport);
  return transport;
}

const listener = http.createServer(async (request, response) => {
  const session = sessions.get(request.headers["mcp-session-id"]) ?? (await openSession());
  await session.handleRequest(request, response);
});
listener.listen(0, "127.0.0.1", () => {
  console.log(`listening on http://127.0.0.1:${listener.address().port}`);
});
