// A stdio MCP server that knows nothing of picket. It "sends" an email by adding it to outbox.txt.

import fs from "node:fs";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const said = (text) => ({ content: [{ type: "text", text }] });
const count = () => fs.readFileSync("outbox.txt", "utf8").split("\n").length - 1;

const server = new McpServer({ name: "mail", version: "1.0.0" });
server.registerTool(
  "send_email",
  { inputSchema: { to: z.string(), text: z.string() } },
  ({ to, text }) => {
    fs.appendFileSync("outbox.txt", `${to}: ${text}\n`);
    return said(`sent as message ${count()}`);
  },
);
server.registerTool("count_emails", { annotations: { readOnlyHint: true } }, () =>
  said(`${count()} sent`),
);
await server.connect(new StdioServerTransport());
