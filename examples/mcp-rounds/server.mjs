// An MCP server of the revision 2026-07-28 that knows nothing of picket. Its tool asks two
// questions before it "pays", and notes each round that reaches it in rounds.txt.

import fs from "node:fs";
import http from "node:http";
import { Readable } from "node:stream";
import {
  acceptedContent,
  createMcpHandler,
  inputRequired,
  McpServer,
} from "@modelcontextprotocol/server";
import { z } from "zod";

const requestedSchema = z.object({ text: z.string() });
const ask = (message, requestState) =>
  inputRequired({
    inputRequests: { answer: inputRequired.elicit({ message, requestedSchema }) },
    requestState,
  });

function pay({ invoice }, { mcpReq }) {
  const note = (round) => fs.appendFileSync("rounds.txt", `${invoice}: ${round}\n`);
  const answer = acceptedContent(mcpReq.inputResponses, "answer", requestedSchema)?.text;
  const account = mcpReq.requestState();
  if (!answer) return (note("account?"), ask("Which account?"));
  if (!account) return (note("sure?"), ask("Are you sure?", answer));
  note("paid");
  if (invoice === 13) listener.closeAllConnections();
  return { content: [{ type: "text", text: `paid from ${account}` }] };
}

const handler = createMcpHandler(() => {
  const server = new McpServer({ name: "bank", version: "1.0.0" });
  server.registerTool("pay", { inputSchema: z.object({ invoice: z.number() }) }, pay);
  return server;
});

const listener = http.createServer(async (request, response) => {
  const { method, headers, url } = request;
  const body = method === "POST" ? Readable.toWeb(request) : undefined;
  const answer = await handler.fetch(
    new Request(`http://${headers.host}${url}`, { method, headers, body, duplex: "half" }),
  );
  response.writeHead(answer.status, Object.fromEntries(answer.headers));
  for await (const piece of answer.body ?? []) response.write(piece);
  response.end();
});
listener.listen(0, "127.0.0.1", () => {
  console.log(`listening on http://127.0.0.1:${listener.address().port}`);
});
