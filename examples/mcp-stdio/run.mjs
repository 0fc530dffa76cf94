#!/usr/bin/env node
// An agent with the MCP SDK's client and a stdio server stalls half-way. A successor takes its task,
// and words everything differently.

import fs from "node:fs";
import { file, needPackages, servePicket, start } from "../support/stage.mjs";
import { check, finish, run, step } from "../support/story.mjs";

needPackages("@modelcontextprotocol/sdk", "zod");
await servePicket("mcp-stdio", "http://127.0.0.1:1"); // nothing here is HTTP
const worker = (...words) => [
  ...["picket", "run", "--task", "welcome", "--ttl", "10m", "--"],
  ...["node", file("mcp-stdio/agent.mjs"), file("mcp-stdio/server.mjs"), ...words],
];
const line = (output, start) => output.split("\n").find((each) => each.startsWith(start)) ?? "";

step("1. An agent mails Ann, and stalls. Its task is taken from it.");
const first = start(worker("Welcome!", "wake-up"));
check("Ann", (await first.prints(/send_email ann: (.*)\n/))[1], "sent as message 1");
await run(["picket", "tasks", "reopen", "welcome", "--note", "it has stalled"]);

step("2. A successor starts over in other words. Only Bob's mail goes out.");
const output = await run(worker("Glad to have you."));
check("Ann", line(output, "send_email ann"), /maybe_done/);
check("its tools", line(output, "tools"), "tools: send_email, count_emails, picket_heard");
check("it goes on", line(output, "picket_heard"), /Noted/);
check("Bob", line(output, "send_email bob"), "send_email bob: sent as message 2");
check("a read", line(output, "count_emails"), "count_emails: 2 sent");

step("3. The first agent wakes up. Its mail to Bob is refused.");
fs.writeFileSync("wake-up", "");
check("Bob", (await first.prints(/send_email bob: (.*)\n/))[1], /stale_token/);
check("its run's exit status", await first.ended, 75);

step("4. Each got one mail.");
check("the outbox", fs.readFileSync("outbox.txt", "utf8").trim().split("\n"), [
  "ann: Welcome!",
  "bob: Glad to have you.",
]);
finish();
