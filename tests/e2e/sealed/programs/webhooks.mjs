// webhooks.mjs PROXY-URL: delivers each sender's event twice, signed by that sender's own library.
// webhooks.mjs: verifies the deliveries that standard input lists, as a consumer does.

import assert from "node:assert";
import { createRequire } from "node:module";
import { json } from "node:stream/consumers";
import * as github from "../../../../examples/node_modules/@octokit/webhooks-methods/dist-node/index.js";

const require = createRequire(new URL("../../../../examples/", import.meta.url));
const secret = "whsec_" + btoa("a secret of the sender's");
const standard = new (require("standardwebhooks").Webhook)(secret);
const stripe = require("stripe").webhooks;

const senders = {
  "/github-webhook": {
    sign: async (body) => ({
      "x-github-delivery": "e1",
      "x-hub-signature-256": await github.sign(secret, body),
    }),
    verify: (body, headers) => github.verify(secret, body, headers["x-hub-signature-256"]),
  },
  "/standard-webhooks": {
    sign: (body, seconds) => ({
      "webhook-id": "e1",
      "webhook-timestamp": seconds,
      "webhook-signature": standard.sign("e1", new Date(seconds * 1000), body),
    }),
    verify: (body, headers) => standard.verify(body, headers),
  },
  "/stripe-webhook": {
    sign: (payload, timestamp) => ({
      "stripe-signature": stripe.generateTestHeaderString({ payload, secret, timestamp }),
    }),
    verify: (body, headers) => stripe.constructEvent(body, headers["stripe-signature"], secret),
  },
};

const proxy = process.argv[2];
if (proxy) {
  const now = Math.floor(Date.now() / 1000);
  const body = JSON.stringify({ id: "e1", object: "event", note: "Zoë" }, null, 2);
  for (const [path, { sign }] of Object.entries(senders)) {
    for (const seconds of [now - 5, now]) {
      const headers = { "content-type": "application/json", ...(await sign(body, seconds)) };
      console.log(await (await fetch(proxy + path, { method: "POST", headers, body })).text());
    }
  }
} else {
  for (const { path, body, headers } of await json(process.stdin)) {
    assert(await senders[path].verify(body, headers));
    console.log(path);
  }
}
