// A GraphQL server that knows nothing of picket. It charges an order as often as it is asked to.

import http from "node:http";
import { buildSchema } from "graphql";
import { createHandler } from "graphql-http/lib/use/http";

const schema = buildSchema(`
  type Query {
    charges: [ID!]!
    status(order: ID!): String
  }
  type Mutation {
    pay(order: ID!, cents: Int!): String!
    ship(order: ID!): String!
    cancel(order: ID!): String!
  }
`);

const charges = [];
const statuses = {};
const rootValue = {
  charges: () => charges,
  status: ({ order }) => statuses[order],
  pay({ order, cents }) {
    charges.push(order);
    statuses[order] = "paid";
    if (cents > 100_000) throw new Error("charged, but the receipt could not be sent");
    return `charge ${charges.length}`;
  },
  ship: ({ order }) => (statuses[order] = "shipped"),
  cancel: ({ order }) => (statuses[order] = "cancelled"),
};

const listener = http.createServer(createHandler({ schema, rootValue }));
listener.listen(0, "127.0.0.1", () => {
  console.log(`listening on http://127.0.0.1:${listener.address().port}`);
});
