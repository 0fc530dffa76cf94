// An agent that files a bug report in Gitea: a model, two tools, and a loop.
//
//   GITEA_URL=... GITEA_TOKEN=... GITEA_REPO=owner/name node agent.mjs "The report"

import { fileURLToPath } from "node:url";
import OpenAI from "openai";

const { GITEA_URL, GITEA_TOKEN, GITEA_REPO, TONE = "Be brief." } = process.env;
const MOST_TURNS = 10;

const tool = (name, description, properties) => ({
  type: "function",
  function: { name, description, parameters: { type: "object", properties } },
});
const TOOLS = [
  tool("open_issue", "Opens an issue", { title: { type: "string" }, body: { type: "string" } }),
  tool("comment", "Comments on an issue", { issue: { type: "integer" }, body: { type: "string" } }),
];

export async function triage(report, fetch = globalThis.fetch) {
  async function post(path, fields) {
    const response = await fetch(`${GITEA_URL}/api/v1/repos/${GITEA_REPO}${path}`, {
      method: "POST",
      headers: { Authorization: `token ${GITEA_TOKEN}`, "Content-Type": "application/json" },
      body: JSON.stringify(fields),
    });
    const { id, number, message } = await response.json();
    return response.ok ? { id, number } : { error: message };
  }
  const actions = {
    open_issue: ({ title, body }) => post("/issues", { title, body }),
    comment: ({ issue, body }) => post(`/issues/${issue}/comments`, { body }),
  };

  const openai = new OpenAI({ fetch });
  const job = "Open an issue for the report, comment on it with a next step, and note it in #1.";
  const messages = [
    { role: "system", content: `${job} ${TONE}` },
    { role: "user", content: report },
  ];
  for (let turn = 0; turn < MOST_TURNS; turn += 1) {
    const answer = await openai.chat.completions.create({ model: "mock", messages, tools: TOOLS });
    const { message } = answer.choices[0];
    if (!message.tool_calls?.length) return message.content;
    messages.push(message);
    for (const { id, function: call } of message.tool_calls) {
      // As is usual, a tool's failure goes to the model, which may talk past it.
      const result = await actions[call.name](JSON.parse(call.arguments)).catch((error) => ({
        error: error.message,
      }));
      messages.push({ role: "tool", tool_call_id: id, content: JSON.stringify(result) });
    }
  }
  throw new Error(`no answer after ${MOST_TURNS} turns`);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) console.log(await triage(process.argv[2]));
