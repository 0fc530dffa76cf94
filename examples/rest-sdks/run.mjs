#!/usr/bin/env node
// The stripe and openai SDKs call json-server over a link that loses replies.

import { lossyLink } from "../support/link.mjs";
import { needPackages, serveJson, servePicket } from "../support/stage.mjs";
import { check, errorOf, finish, step } from "../support/story.mjs";

needPackages("json-server", "openai", "stripe");
const { default: OpenAI } = await import("openai");
const { default: Stripe } = await import("stripe");

const api = await serveJson({ charges: [], batches: [] });
const rows = async (query) => (await (await fetch(`${api}/${query}`)).json()).length;
const direct = await lossyLink(api);
const guarded = await lossyLink(await servePicket("rest-sdks", api));

function charge({ port }, customer, headers = {}) {
  const options = { protocol: "http", host: "127.0.0.1", port, telemetry: false };
  const stripe = new Stripe("sk_test_dummy", options);
  return stripe.charges.create({ customer, amount: 2500, currency: "eur" }, { headers });
}

function batch(url, input_file_id) {
  const openai = new OpenAI({ apiKey: "dummy", baseURL: `${url}/v1` });
  const job = { input_file_id, endpoint: "/v1/responses", completion_window: "24h" };
  return openai.batches.create(job);
}

async function loseReplies(link, name, expectedRows) {
  link.loseReplyTo("POST /v1/charges");
  await charge(link, name);
  link.loseReplyTo("POST /v1/batches");
  await batch(link.url, name);
  check("replies lost", link.lost, 2);
  check("rows from one stripe call", await rows(`charges?customer=${name}`), expectedRows);
  check("rows from one openai call", await rows(`batches?input_file_id=${name}`), expectedRows);
}

async function expectStale(sdk, call) {
  const before = guarded.writes;
  const error = await errorOf(call());
  check(`${sdk} throws ${error.constructor.name}`, error.message, /token/);
  check("its code", error.code, "stale_token");
  check("requests sent", guarded.writes - before, 1);
}

step("1. Without picket, a reply is lost. Each SDK retries, and the API does the work twice.");
await loseReplies(direct, "direct", 2);

step("2. Through picket, each retry gets the first answer.");
await loseReplies(guarded, "guarded", 1);

step("3. A worker with token 34 writes. One that still has token 33 is refused, and stops.");
const fenced = (token) => ({ "Fencing-Name": "billing", "Fencing-Token": token });
await charge(guarded, "current", fenced("34"));
await batch(`${guarded.url}/_picket/billing/34`, "current");
await expectStale("stripe", () => charge(guarded, "stale", fenced("33")));
await expectStale("openai", () => batch(`${guarded.url}/_picket/billing/33`, "stale"));
check("stale charges", await rows("charges?customer=stale"), 0);
check("stale batches", await rows("batches?input_file_id=stale"), 0);
finish();
