// All that picket adds to the agent. In a project of your own, import from "picket-worker".

import { work } from "../../clients/typescript/dist/index.js";
import { triage } from "./agent.mjs";

await work("reports", (task) => triage(task.payload, task.fetch), { ttlMs: 2000, untilDone: true });
