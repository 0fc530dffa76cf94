// worker.mjs CLIENT NAME: writes NAME-1, waits for a line, and writes NAME-2.

import { readSync } from "node:fs";
import { createRequire } from "node:module";

const [client, name] = process.argv.slice(2);
const require = createRequire(new URL("../../../../examples/", import.meta.url));
const stripe = client === "stripe" && require("stripe")("sk_test_dummy");

async function write(text) {
  if (stripe) {
    return stripe.customers.create({ name: text });
  }
  const answer = await fetch("https://api.github.com/gists", { method: "POST", body: text });
  const body = await answer.text();
  if (!answer.ok) {
    throw new Error(body);
  }
}

await write(`${name}-1`);
console.log("half-way");
readSync(0, Buffer.alloc(1));
await write(`${name}-2`);
