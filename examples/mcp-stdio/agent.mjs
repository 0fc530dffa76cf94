// An agent whose "model" greets Ann and then Bob, in the words that it is given. It sets no keys.
// The SDK starts the server with an environment that says nothing of `picket run`.

import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [, , server, greeting, pauseUntil] = process.argv;
const client = new Client({ name: "agent", version: "1.0.0" });
const args = ["mcp", "--server", "mail", "--", "node", server];
await client.connect(new StdioClientTransport({ command: "picket", args }));
console.log(`tools: ${(await client.listTools()).tools.map((tool) => tool.name).join(", ")}`);

async function call(name, input = {}) {
  const text = await client.callTool({ name, arguments: input }).then(
    (result) => result.content[0].text,
    (error) => error.message,
  );
  console.log(`${[name, input.to ?? []].flat().join(" ")}: ${text}`);
  return text;
}

for (const to of ["ann", "bob"]) {
  const answer = await call("send_email", { to, text: greeting });
  if (answer.startsWith("maybe_done")) {
    // A model reads the list, sees that the greeting has gone out, and says that it knows.
    const { operations } = JSON.parse(answer.split("\n")[1]);
    await call("picket_heard", { operations: operations.map((each) => each.id) });
  }
  while (pauseUntil && !fs.existsSync(pauseUntil)) await sleep(20);
}
await call("count_emails");
await client.close();
