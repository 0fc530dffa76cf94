#!/usr/bin/env node
// Two workers take the same etcd lock, and one is paused past its lease. json-server is the API.

import * as stage from "../support/stage.mjs";
import { check, finish, run, show, step } from "../support/story.mjs";

stage.needPrograms("curl", "etcd", "etcdctl");
stage.needPackages("json-server");
const etcd = `http://${await stage.freeAddress()}`;
await stage.serve(`${etcd}/health`, [
  ...["etcd", "--listen-client-urls", etcd, "--advertise-client-urls", etcd],
  ...["--listen-peer-urls", "http://127.0.0.1:0"],
]);
Object.assign(process.env, {
  ETCDCTL_ENDPOINTS: etcd,
  ETCDCTL_DIAL_TIMEOUT: "1m",
  ETCDCTL_COMMAND_TIMEOUT: "1m",
});
const api = await stage.serveJson({ accounts: [{ id: 1, balance: 100 }] });
const proxy = await stage.servePicket("etcd", api);

const balance = async () => (await (await fetch(`${api}/accounts/1`)).json()).balance;
const deposit = (ttl, amount) => [
  ...["etcdctl", "lock", "--ttl", ttl, "account/1", "--"],
  ...[stage.file("etcd/worker.sh"), `${proxy}/accounts/1`, amount],
];
const reading = /token (\d+) read \d+/;

step("1. Worker A takes the lock to add 10. It reads the balance, and is paused with SIGSTOP.");
const workerA = stage.start([...deposit("5", "10"), "kill", "-STOP", "0"]);
const [readByA, tokenA] = await workerA.prints(reading);
show(readByA);

step("2. A's lease runs out. Worker B gets the lock, with a later revision, and adds 50.");
const [readByB, tokenB] = (await run(deposit("60", "50"))).match(reading);
show(readByB);
check("B's token is higher", Number(tokenB) > Number(tokenA), true);
check("the balance", await balance(), 150);

step("3. A wakes and writes 110, which would wipe out B's deposit. picket refuses the write.");
workerA.signal("SIGCONT");
await workerA.ended;
check("A's answer", workerA.output.match(/"code":"(\w+)"/)?.[1] ?? workerA.output, "stale_token");
check("the balance", await balance(), 150);

step("4. A takes the lock again, and starts over.");
await run(deposit("60", "10"));
check("the balance", await balance(), 160);
finish();
