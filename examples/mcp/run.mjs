#!/usr/bin/env node
// The MCP SDK's client loses the answer to a tool call, reconnects, and calls again.

import fs from "node:fs";
import { lossyLink } from "../support/link.mjs";
import { file, needPackages, servePicket, start } from "../support/stage.mjs";
import { check, errorOf, finish, show, step } from "../support/story.mjs";

needPackages("@modelcontextprotocol/sdk", "zod");
const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
const { StreamableHTTPClientTransport } =
  await import("@modelcontextprotocol/sdk/client/streamableHttp.js");

const [, server] = await start(["node", file("mcp/server.mjs")]).prints(/listening on (\S+)\n/);
const link = await lossyLink(await servePicket("mcp", server));

async function connect(token) {
  const client = new Client({ name: "agent", version: "1.0.0" });
  const requestInit = { headers: { "Fencing-Name": "reminders", "Fencing-Token": token } };
  const url = new URL("/mcp", link.url);
  await client.connect(new StreamableHTTPClientTransport(url, { requestInit }));
  return client;
}

async function remind(client, invoice, to = "accounts@example.com") {
  const result = await client.callTool({
    name: "send_email",
    arguments: { to, subject: `Invoice ${invoice} is due` },
    _meta: { idempotencyKey: `reminder/${invoice}` },
  });
  return result.content[0].text;
}

step("1. An agent calls send_email, and the answer is lost.");
const first = await connect("33");
link.loseReplyTo("tools/call");
show(`the client throws: ${(await errorOf(remind(first, 7))).message}`);
check("replies lost", link.lost, 1);
await first.close();

step("2. It opens a new session and calls again, under another JSON-RPC id. picket replays.");
const second = await connect("33");
check("its tool", (await second.listTools()).tools[0].name, "send_email");
check("the answer", await remind(second, 7), "sent as message 1");

step("3. A successor with token 34 starts over. Only the new email goes out.");
const successor = await connect("34");
check("invoice 7", await remind(successor, 7), "sent as message 1");
check("invoice 8", await remind(successor, 8), "sent as message 2");

step("4. The old agent's next call is refused, as is an old key with other arguments.");
const stale = await errorOf(remind(second, 9));
check("the client throws", stale.message, /stale_token/);
const reused = await errorOf(remind(successor, 8, "sales@example.com"));
check("the client throws", reused.message, /key_reused/);

step("5. The server ends a stream early. The result on the resumed one is recorded, and replayed.");
check("the answer", await remind(successor, 9, "everyone@example.com"), "sent as message 3");
check("the repeat", await remind(successor, 9, "everyone@example.com"), "sent as message 3");

step("6. This SDK's server reports an unknown tool as a result, so that is replayed too.");
const misspelled = { name: "send_mail", _meta: { idempotencyKey: "reminder/10" } };
const failure = await successor.callTool(misspelled);
check("the answer", failure.content[0].text, /send_mail not found/);
check("the repeat", await successor.callTool(misspelled), failure);

step("7. Each email was sent once.");
check("the outbox", fs.readFileSync("outbox.txt", "utf8").trim().split("\n"), [
  "accounts@example.com: Invoice 7 is due",
  "accounts@example.com: Invoice 8 is due",
  "everyone@example.com: Invoice 9 is due",
]);
finish();
