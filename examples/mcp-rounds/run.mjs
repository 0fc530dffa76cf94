#!/usr/bin/env node
// The MCP SDK of the revision 2026-07-28 calls a tool that needs input, and loses each answer once.

import fs from "node:fs";
import { lossyLink } from "../support/link.mjs";
import { file, needPackages, servePicket, start } from "../support/stage.mjs";
import { check, errorOf, finish, run, show, step } from "../support/story.mjs";

needPackages("@modelcontextprotocol/client", "@modelcontextprotocol/server", "zod");
const { Client, StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");

const program = start(["node", file("mcp-rounds/server.mjs")]);
const [, server] = await program.prints(/listening on (\S+)\n/);
const link = await lossyLink(await servePicket("mcp-rounds", server));

async function connect(token) {
  const client = new Client(
    { name: "agent", version: "1.0.0" },
    { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode: "auto" } },
  );
  client.setRequestHandler("elicitation/create", ({ params }) => ({
    action: "accept",
    content: { text: params.message === "Which account?" ? "savings" : "certainly" },
  }));
  const requestInit = { headers: { "Fencing-Name": "payments", "Fencing-Token": token } };
  const url = new URL("/mcp", link.url);
  await client.connect(new StreamableHTTPClientTransport(url, { requestInit }));
  return client;
}

async function pay(client, invoice) {
  const _meta = { idempotencyKey: `payment/${invoice}` };
  return (await client.callTool({ name: "pay", arguments: { invoice }, _meta })).content[0].text;
}

const roundsOf = (invoice) =>
  fs
    .readFileSync("rounds.txt", "utf8")
    .split("\n")
    .filter((line) => line.startsWith(`${invoice}:`));

step("1. An agent and the server agree on the revision through picket.");
const agent = await connect("34");
check("the revision", agent.getNegotiatedProtocolVersion(), "2026-07-28");

step("2. The tool takes three rounds. Each one's answer is lost, and the agent starts over.");
for (const partOfRound of ['"tools/call"', "savings", "certainly"]) {
  link.loseReplyTo(partOfRound);
  show(`the client throws: ${(await errorOf(pay(agent, 7))).message}`);
}
check("replies lost", link.lost, 3);
check("the answer", await pay(agent, 7), "paid from savings");
check("the server saw", roundsOf(7), ["7: account?", "7: sure?", "7: paid"]);

step("3. An agent with an older token is refused.");
const stale = await errorOf(pay(await connect("33"), 8));
check("the client throws", stale.message, /stale_token/);
check("the server saw", roundsOf(8), []);

step("4. A tool that does not exist has not run, so its key is free for the right one.");
const misspelled = { name: "pey", _meta: { idempotencyKey: "payment/9" } };
check("the client throws", (await errorOf(agent.callTool(misspelled))).message, /pey not found/);
check("the answer", await pay(agent, 9), "paid from savings");

step("5. The server pays invoice 13, and drops the connection. picket does not guess.");
const unknown = await errorOf(pay(agent, 13));
check("the client throws", unknown.message, /outcome_unknown/);

step("6. An operator finds the payment. The agent's next try gets that for a result.");
const resolve = ["picket", "operations", "resolve", unknown.data.operation];
await run([...resolve, "applied", "--note", "It is on the statement"]);
check("the answer", await pay(agent, 13), /"completed"/);
check("the server saw", roundsOf(13), ["13: account?", "13: sure?", "13: paid"]);
finish();
