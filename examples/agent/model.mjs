// A mock of OpenAI's chat completions. Its plan is fixed, and it never words a thing the same twice.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";

const PHRASES = ["It seems that", "A user says that", "We hear that", "Once again,", "Apparently"];

/** The next message. Each text starts with its kind and its report's id, by which it is counted. */
function reply(messages, draft) {
  const [id, trouble] = messages.find(({ role }) => role === "user").content.split(": ");
  const results = messages.filter(({ role }) => role === "tool");
  const issue = results[0] && JSON.parse(results[0].content).number;
  const words = `${PHRASES[draft % PHRASES.length]} ${trouble} (draft ${draft})`;
  const [name, fields] =
    [
      ["open_issue", { title: words, body: `Report ${id}: ${words}` }],
      ["comment", { issue, body: `Plan ${id}: reproduce it. ${words}` }],
      ["comment", { issue: 1, body: `Note ${id}: filed as #${issue}. ${words}` }],
    ][results.length] ?? [];
  if (!name) return { role: "assistant", content: `Filed as #${issue}.` };
  const call = {
    id: `call_${results.length + 1}_${randomUUID()}`,
    type: "function",
    function: { name, arguments: JSON.stringify(fields) },
  };
  return { role: "assistant", content: null, tool_calls: [call] };
}

export async function serveModel() {
  const model = { calls: 0 };
  const server = http.createServer(async (request, response) => {
    const asked = await json(request).catch(() => null);
    if (!asked) return response.writeHead(400).end();
    model.calls += 1;
    const message = reply(asked.messages, model.calls);
    const choices = [{ index: 0, message, finish_reason: message.content ? "stop" : "tool_calls" }];
    response.setHeader("Content-Type", "application/json");
    response.end(JSON.stringify({ id: randomUUID(), object: "chat.completion", choices }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  model.url = `http://127.0.0.1:${server.address().port}`;
  return model;
}
