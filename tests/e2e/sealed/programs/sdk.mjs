// sdk.mjs PRESET ACTION...: calls a service by its own SDK, with that SDK's default host and retries.
// It writes what each action gave to results.json, and fails, so that the next run is a rerun.
//
//   read         a call that only reads
//   write:TEXT   a call that creates something with this wording
//   lose         ends the claim under which it runs

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const require = createRequire(new URL("../../../../examples/", import.meta.url));
const load = (name) => import(pathToFileURL(require.resolve(name)));

/** The mock sends the rest of its stream only once this has seen the start. */
const showProgress = () => fs.writeFileSync("has-begun", "");
const messages = [{ role: "user", content: "Hello" }];

const sdks = {
  async anthropic() {
    const { Anthropic } = require("@anthropic-ai/sdk");
    const client = new Anthropic({ apiKey: "dummy" });
    const prompt = { model: "m", max_tokens: 9, messages };
    return {
      read: () => client.messages.stream(prompt).on("text", showProgress).finalText(),
      write: async (custom_id) =>
        (await client.messages.batches.create({ requests: [{ custom_id, params: prompt }] })).id,
    };
  },
  async "aws-s3"() {
    const { S3 } = require("@aws-sdk/client-s3");
    const credentials = { accessKeyId: "dummy", secretAccessKey: "dummy" };
    const client = new S3({ region: "eu-west-1", credentials });
    const object = { Bucket: "reports", Key: "a" };
    return {
      read: async () => (await client.getObject(object)).Body.transformToString(),
      write: async (name) =>
        (await client.copyObject({ ...object, CopySource: `drafts/${name}` })).CopyObjectResult
          .ETag,
    };
  },
  async github() {
    const { Octokit } = await load("@octokit/rest");
    const { retry } = await load("@octokit/plugin-retry");
    const client = new (Octokit.plugin(retry))({ auth: "dummy" });
    return {
      read: async () => (await client.graphql("{ viewer { login } }")).viewer.login,
      write: async (title) =>
        (await client.issues.create({ owner: "o", repo: "r", title })).data.id,
    };
  },
  async openai() {
    const { OpenAI } = require("openai");
    const client = new OpenAI({ apiKey: "dummy" });
    const job = { endpoint: "/v1/responses", completion_window: "24h" };
    return {
      read: () =>
        client.chat.completions
          .stream({ model: "m", messages })
          .on("content", showProgress)
          .finalContent(),
      write: async (input_file_id) => (await client.batches.create({ ...job, input_file_id })).id,
    };
  },
  async sendgrid() {
    const mail = require("@sendgrid/mail");
    mail.setApiKey("SG.dummy");
    const search = { method: "POST", url: "/v3/marketing/contacts/search", body: { query: "a" } };
    const letter = { to: "to@example.test", from: "from@example.test", subject: "News" };
    return {
      read: async () => (await mail.client.request(search))[1].result,
      write: async (text) => (await mail.send({ ...letter, text }))[0].headers["x-message-id"],
    };
  },
  async slack() {
    const { WebClient } = require("@slack/web-api");
    const client = new WebClient("xoxb-dummy");
    return {
      read: async () => (await client.conversations.info({ channel: "C1" })).channel,
      write: async (text) => (await client.chat.postMessage({ channel: "C1", text })).ts,
    };
  },
  async stripe() {
    const client = require("stripe")("sk_test_dummy");
    const payment = { customer: "cus_1", amount: 500, currency: "eur" };
    return {
      read: async () => (await client.invoices.createPreview({ customer: "cus_1" })).id,
      write: async (description) =>
        (await client.paymentIntents.create({ ...payment, description })).id,
    };
  },
  async twilio() {
    const client = require("twilio")(`AC${"0".repeat(32)}`, "dummy", { autoRetry: true });
    return {
      read: async () => (await client.messages("SM0").fetch()).body,
      write: async (body) =>
        (await client.messages.create({ to: "+15005550006", from: "+15005550001", body })).sid,
    };
  },
};

const { PICKET_BINARY, PICKET_TASK, PICKET_TOKEN } = process.env;
const lose = () => void execFileSync(PICKET_BINARY, ["release", PICKET_TASK, PICKET_TOKEN]);

const [name, ...actions] = process.argv.slice(2);
const calls = { ...(await sdks[name]()), lose };
const results = [];
for (const [verb, text] of actions.map((action) => action.split(":"))) {
  try {
    results.push((await calls[verb](text)) ?? null);
  } catch (error) {
    results.push({ error: String(error) });
  }
}
fs.writeFileSync("results.json", JSON.stringify(results));
process.exit(1);
