#!/usr/bin/env node
// One agent files the same reports twice, under the same kills and pauses: alone, and with picket.

import fs from "node:fs";
import { lossyLink } from "../support/link.mjs";
import { fail, file, missing, needPackages, needPrograms } from "../support/stage.mjs";
import { servePicket, start } from "../support/stage.mjs";
import { finish, show, step } from "../support/story.mjs";
import { serveGitea } from "./gitea.mjs";
import { serveModel } from "./model.mjs";

const LIBRARY = file("../clients/typescript/dist/index.js");
const EFFECTS = ["Report", "Plan", "Note"]; // an issue, a comment on it, and a comment on #1

// A blow falls when the server has answered the request that holds `at`, and the answer is on its way.
const REPORTS = [
  { text: "R1: the cart is empty after login", story: "is left in peace" },
  {
    text: "R2: search ignores accents",
    story: "is killed just as Gitea has opened the issue",
    blow: { signal: "SIGKILL", server: "gitea", at: "Report R2" },
  },
  {
    text: "R3: the export has no header",
    story: "is killed while the model writes its last words",
    blow: { signal: "SIGKILL", server: "model", at: "call_3_" },
  },
  {
    text: "R4: dates are a day off",
    story: "is paused while the model thinks, and wakes after its successor",
    blow: { signal: "SIGSTOP", server: "model", at: "call_1_" },
  },
  {
    text: "R5: the logo is blurred",
    story: "is paused just as Gitea has taken a comment, and wakes after its successor",
    blow: { signal: "SIGSTOP", server: "gitea", at: "Plan R5" },
  },
  {
    text: "R6: uploads stop at 99%",
    story: "is killed after a comment, and its successor has a new prompt",
    blow: { signal: "SIGKILL", server: "gitea", at: "Plan R6" },
    successor: { TONE: "Be warm." },
  },
];

needPrograms("gitea", "git");
needPackages("openai");
if (!fs.existsSync(LIBRARY)) missing("the built library in clients/typescript");

const [gitea, model] = [await serveGitea(), await serveModel()];
const links = { gitea: await lossyLink(gitea.url), model: await lossyLink(model.url) };
Object.assign(process.env, {
  GITEA_URL: links.gitea.url,
  GITEA_TOKEN: gitea.token,
  MODEL_URL: links.model.url,
  OPENAI_BASE_URL: `${links.model.url}/v1`,
  OPENAI_API_KEY: "made-up",
});

async function succeeds(program) {
  let status;
  program.ended.then((value) => (status = value));
  await program.until(() => status !== undefined);
  if (status !== 0) fail(`An agent has ended with status ${status}:\n${program.output}`);
}

/** Does what any supervisor does: when an agent dies or goes quiet, it starts another. */
async function supervise({ blow, successor }, command) {
  if (!blow) return succeeds(start(command));
  let letAnswerPass;
  let isAnswered = false;
  const passes = new Promise((resolve) => (letAnswerPass = resolve));
  links[blow.server].holdReplyTo(blow.at, passes).then(() => (isAnswered = true));
  const first = start(command);
  await first.until(() => isAnswered);
  first.signal(blow.signal);
  letAnswerPass();
  await succeeds(start(command, successor));
  if (blow.signal === "SIGSTOP") {
    first.signal("SIGCONT");
    await succeeds(first);
  }
}

/** Files each report, and counts from Gitea's records and the model's. */
async function round(name, commandFor) {
  const repository = (process.env.GITEA_REPO = await gitea.createRepository(name));
  const total = { duplicates: 0, lost: 0, calls: -model.calls };
  for (const report of REPORTS) {
    await supervise(report, await commandFor(report));
    const [id] = report.text.split(":");
    const texts = await gitea.texts(repository);
    const counts = EFFECTS.map(
      (kind) => texts.filter((t) => t.startsWith(`${kind} ${id}:`)).length,
    );
    total.duplicates += counts.reduce((sum, count) => sum + Math.max(count - 1, 0), 0);
    total.lost += counts.filter((count) => count === 0).length;
    show(
      `${id}: issues ${counts[0]}, comments ${counts[1] + counts[2]}. The agent ${report.story}`,
    );
  }
  total.calls += model.calls;
  return total;
}

step("1. Without picket. Each report should make one issue and two comments.");
const alone = await round("alone", ({ text }) => ["node", file("agent/agent.mjs"), text]);

step("2. With picket.");
await servePicket("agent", "http://127.0.0.1:1"); // it has only origins
const { add } = await import(LIBRARY);
const fenced = await round("fenced", async ({ text }) => {
  await add([{ task: text.split(":")[0], pool: "reports", payload: text }]);
  return ["node", file("agent/worker.mjs")];
});

step(`3. In all, for ${REPORTS.length * EFFECTS.length} intended effects:\n`);
for (const [name, ...cells] of [
  ["Run", "Duplicates", "Lost effects", "Calls of the model"],
  ["Without picket", alone.duplicates, alone.lost, alone.calls],
  ["With picket", fenced.duplicates, fenced.lost, fenced.calls],
]) {
  show(name.padEnd(14) + cells.map((cell, at) => `${cell}`.padStart([13, 15, 21][at])).join(""));
}
if (alone.duplicates === 0) fail("The blows should have caused duplicates without picket.");
if (fenced.duplicates + fenced.lost > 0) fail("With picket, each effect should be there once.");
finish();
