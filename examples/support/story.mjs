// Prints an example's steps, and ends it with status 1 when one does not hold.

import { inspect, isDeepStrictEqual } from "node:util";
import { fail, file, start } from "./stage.mjs";

export const step = (text) => console.log(`\n${text}`);
export const show = (text) => console.log(text.trim().replace(/^/gm, "    "));

/** `expected` is a value, or a pattern for a string. */
export function check(what, actual, expected) {
  show(`${what}: ${typeof actual === "string" ? actual : inspect(actual, { breakLength: 200 })}`);
  const holds =
    expected instanceof RegExp ? expected.test(actual) : isDeepStrictEqual(actual, expected);
  if (!holds) fail(`That should have been ${inspect(expected)}.`);
}

/** The error that a call must end with. */
export const errorOf = (call) =>
  call.then(
    () => fail("That should have failed."),
    (error) => error,
  );

async function execute(command, env) {
  const words = command.map((word) => word.replace(file(""), "examples/"));
  const quoted = words.map((word) => (/^[\w@%:/.,=-]+$/.test(word) ? word : `'${word}'`));
  const settings = Object.entries(env).map(([name, value]) => `${name}='${value}'`);
  show(["$", ...settings, ...quoted].join(" "));
  const program = start(command, env);
  return { status: await program.ended, output: program.output };
}

/** Runs a command that must succeed, and returns its output. */
export async function run(command, env = {}) {
  const { status, output } = await execute(command, env);
  if (status !== 0) fail(`That ended with status ${status}:\n${output}`);
  return output.trim();
}

/** Runs a command that must fail, and say `reason`. */
export async function runRefused(reason, command, env = {}) {
  const { status, output } = await execute(command, env);
  const line = output.split(/[\r\n]/).findLast((each) => each.includes(reason));
  if (status === 0 || !line) fail(`That should have failed with ${reason}:\n${output}`);
  show(line.length > 300 ? `${line.slice(0, 300)}...` : line);
}

export function finish() {
  console.log("\nAll of that held.");
  process.exit(0);
}
