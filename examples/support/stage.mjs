// Starts an example's programs on free loopback ports, in a scratch folder that is also their
// home. However the example ends, they are stopped and the folder is removed.

import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const EXIT_MISSING = 77;
const PATIENCE_MS = 60_000;

/** The absolute path of a file under examples/. */
export const file = (name) => fileURLToPath(new URL(`../${name}`, import.meta.url));

const picket = path.resolve(process.env.PICKET_BINARY || file("../build/picket"));
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "picket-example-"));
const running = new Set();

for (const name of Object.keys(process.env)) {
  if (/^(AWS|ETCD|ETCDCTL|GITEA|MINIO|OPENAI|PICKET|RCLONE|XDG)_|_proxy$/i.test(name)) {
    delete process.env[name];
  }
}
const installed = ["debian/usr/bin", "debian/usr/sbin", "conda/bin", "gitea/bin"].map((folder) =>
  file(`.tools/${folder}`),
);
process.env.PATH = [scratch, ...installed, file("node_modules/.bin"), process.env.PATH].join(":");
process.env.HOME = process.env.TMPDIR = scratch;
process.chdir(scratch);
fs.symlinkSync(picket, "picket");

process.on("exit", () => {
  for (const program of running) program.signal("SIGKILL");
  fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 10 });
});
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(1));
if (!fs.existsSync(picket)) fail(`${picket} is not there. Build it, or set PICKET_BINARY.`);

export function fail(message) {
  console.error(message);
  process.exit(1);
}

export function missing(name) {
  console.error(`Missing: ${name}. Run deploy/install-examples.sh.`);
  process.exit(EXIT_MISSING);
}

export function needPrograms(...names) {
  const folders = process.env.PATH.split(":");
  const absent = names.filter((name) => !folders.some((at) => fs.existsSync(path.join(at, name))));
  if (absent.length > 0) missing(absent.join(", "));
}

export function needPackages(...names) {
  const absent = names.filter((name) => !fs.existsSync(file(`node_modules/${name}`)));
  if (absent.length > 0) missing(absent.join(", "));
}

/** Starts a program in a process group of its own. `ended` gives its exit status. */
export function start(command, env = {}) {
  const child = spawn(command[0], command.slice(1), {
    env: { ...process.env, ...env },
    stdio: ["ignore", "pipe", "pipe"],
    detached: true,
  });
  const program = {
    output: "",
    ended: once(child, "close").then(([status]) => (running.delete(program), status)),
    signal(name) {
      try {
        process.kill(-child.pid, name);
      } catch (error) {
        if (error.code !== "ESRCH") throw error;
      }
    },
    /** Polls until `condition` gives something true, and returns that. */
    async until(condition) {
      for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(20)) {
        const isOver = !running.has(program) || Date.now() > deadline;
        const value = await condition();
        if (value) return value;
        if (isOver) fail(`Gave up waiting for ${command[0]}:\n${program.output}`);
      }
    },
    prints: (pattern) => program.until(() => program.output.match(pattern)),
  };
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text) => (program.output += text));
  }
  running.add(program);
  return program;
}

/** An address, as HOST:PORT, for a program that cannot pick its own. */
export async function freeAddress() {
  const server = net.createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return `127.0.0.1:${port}`;
}

/** Starts a server, and waits until `url` answers with a success. */
export async function serve(url, command, env) {
  const isUp = () =>
    fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS) }).then(
      (response) => response.ok,
      () => false,
    );
  await start(command, env).until(isUp);
}

/** Returns the URL of a json-server that holds `tables`, also under /v1. */
export async function serveJson(tables) {
  fs.writeFileSync("db.json", JSON.stringify(tables));
  fs.writeFileSync("routes.json", JSON.stringify({ "/v1/*": "/$1" }));
  const [host, port] = (await freeAddress()).split(":");
  const flags = ["--host", host, "--port", port, "--routes", "routes.json", "--quiet"];
  await serve(`http://${host}:${port}/db`, ["json-server", ...flags, "db.json"]);
  return `http://${host}:${port}`;
}

/** Returns the URL of a picket with an example's settings, and points picket's commands at it. */
export async function servePicket(example, upstream) {
  const node = start([
    ...["picket", "serve", "--config", file(`${example}/picket.toml`), "--upstream", upstream],
    ...["--listen", "127.0.0.1:0", "--api-listen", "127.0.0.1:0"],
    ...["--ledger", path.join(scratch, "picket.db"), "--access-log", "off"],
  ]);
  process.env.PICKET_API = (await node.prints(/API listening on (\S+)\n/))[1];
  return (await node.prints(/proxy listening on (\S+)\n/))[1];
}
