#!/usr/bin/env node
// graphql-request pays for orders at a server on graphql-js. Reads and writes are POSTs to one path.

import { lossyLink } from "../support/link.mjs";
import { file, needPackages, servePicket, start } from "../support/stage.mjs";
import { check, errorOf, finish, show, step } from "../support/story.mjs";

needPackages("graphql", "graphql-http", "graphql-request");
const { GraphQLClient } = await import("graphql-request");

const [, server] = await start(["node", file("graphql/server.mjs")]).prints(/listening on (\S+)\n/);
const link = await lossyLink(await servePicket("graphql", server));

const connect = (headers) => new GraphQLClient(`${link.url}/graphql`, { headers });
const reader = connect({});
const worker = connect({ "Fencing-Token": "33" });
const successor = connect({ "Fencing-Token": "34" });

const PAY = "mutation Pay($order: ID!, $cents: Int!) { pay(order: $order, cents: $cents) }";
const pay = (client, order, cents) => client.request(PAY, { order, cents });
const charges = async () => (await reader.request("{ charges }")).charges;
const firstErrorOf = async (call) => (await errorOf(call)).response.errors[0];

step("1. A worker pays for order 7, and the answer is lost. It pays again, and picket replays.");
link.loseReplyTo("mutation Pay");
show(`the client throws: ${(await errorOf(pay(worker, 7, 2500))).message}`);
const retried = await pay(worker, 7, 2500);
check("charges", await charges(), ["7"]);
check("the answer", retried, { pay: "charge 1" });

step("2. That query needed no token. A mutation does, also behind an alias and a fragment.");
const hidden = "mutation { ...F } fragment F on Mutation { charges: cancel(order: 7) }";
check("its code", (await firstErrorOf(reader.request(hidden))).extensions.code, "token_required");

step("3. An answer with errors and no data means that nothing ran, so the key is free again.");
check("the error", (await firstErrorOf(pay(worker, 8, "much"))).message, /Int cannot represent/);
check("the corrected call", await pay(worker, 8, 1800), { pay: "charge 2" });

step("4. An error that comes with data may follow an effect, so it is replayed.");
for (const attempt of ["the error", "the repeat"]) {
  check(attempt, (await firstErrorOf(pay(worker, 9, 250_000))).message, /the receipt/);
}
check("charges", await charges(), ["7", "8", "9"]);

step("5. A successor ships order 7. The old worker cannot cancel it, and gets a GraphQL error.");
check("the answer", await successor.request("mutation { ship(order: 7) }"), { ship: "shipped" });
const stale = await firstErrorOf(worker.request('mutation { cancel(order: "7") }'));
check("its code", stale.extensions.code, "stale_token");
check("order 7", await reader.request("{ status(order: 7) }"), { status: "shipped" });
finish();
