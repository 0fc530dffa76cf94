#!/usr/bin/env node
// curl delivers signed messages more than once to `webhook`, a server that runs a script for each.

import { createHmac } from "node:crypto";
import fs from "node:fs";
import { lossyLink } from "../support/link.mjs";
import { file, freeAddress, needPrograms, serve, servePicket } from "../support/stage.mjs";
import { check, finish, run, runRefused, step } from "../support/story.mjs";

needPrograms("curl", "webhook");
const secret = "example-secret";
const hook = (id) => ({
  id,
  "execute-command": file("webhook/consume.sh"),
  "pass-arguments-to-command": [{ source: "payload", name: "action" }],
  "include-command-output-in-response": true,
  "trigger-rule": {
    match: {
      type: "payload-hmac-sha256",
      secret,
      parameter: { source: "header", name: "X-Signature" },
    },
  },
});
fs.writeFileSync("hooks.json", JSON.stringify([hook("push"), hook("payment")]));
const [ip, port] = (await freeAddress()).split(":");
await serve(`http://${ip}:${port}`, ["webhook", "-hooks", "hooks.json", "-ip", ip, "-port", port]);
const link = await lossyLink(await servePicket("webhook", `http://${ip}:${port}`));

function deliver(topic, message, flags = [], signedWith = secret) {
  const body = JSON.stringify(message);
  const signature = createHmac("sha256", signedWith).update(body).digest("hex");
  const request = ["--json", body, "-H", `X-Signature: ${signature}`, `${link.url}/hooks/${topic}`];
  return ["curl", "-fsS", ...flags, ...request];
}
const effects = () => fs.readFileSync("effects.txt", "utf8").trim().split("\n");

step("1. The id is in a header. The reply is lost, and curl delivers the message again.");
link.loseReplyTo("POST /hooks/push");
const retrying = ["--retry", "1", "--retry-all-errors", "-H", "X-GitHub-Delivery: d-1"];
await run(deliver("push", { action: "deploy" }, retrying));
check("deliveries", link.writes, 2);
check("effects", effects(), ["deploy"]);

step("2. The id is in the body. A bad signature and an outage each leave it free.");
const payment = (attempt) => ({ id: "evt-1", action: "ship", attempt });
await runRefused("error: 500", deliver("payment", payment(1), [], "wrong-secret"));
fs.writeFileSync("outage", "");
await runRefused("error: 500", deliver("payment", payment(1)));
fs.rmSync("outage");

step("3. The next delivery runs, and the one after it is a replay.");
check("the answer", await run(deliver("payment", payment(2))), "done: ship");
check("the answer", await run(deliver("payment", payment(3))), "done: ship");

step("4. Another message under the same id is refused. Each message took effect once.");
await runRefused("error: 422", deliver("payment", { ...payment(1), action: "refund" }));
check("effects", effects(), ["deploy", "ship"]);
finish();
