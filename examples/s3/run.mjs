#!/usr/bin/env node
// The aws CLI and boto3 write to MinIO, and get their token from http_proxy.

import { randomBytes } from "node:crypto";
import fs from "node:fs";
import { lossyLink } from "../support/link.mjs";
import { pythonWithBoto3, serveMinio } from "../support/minio.mjs";
import { file, needPrograms, servePicket } from "../support/stage.mjs";
import { check, finish, run, runRefused, step } from "../support/story.mjs";

needPrograms("aws", "minio");
const python = pythonWithBoto3();

const proxy = await servePicket("s3", await serveMinio());
const link = await lossyLink(proxy);

const aws = (words) => ["aws", "--endpoint-url", proxy, ...words.split(" ")];
const boto3 = (action, object) => [python, file("s3/worker.py"), action, proxy, object];
const task = ["--task", "report/daily"];
const underClaim = ["picket", "run", ...task, "--wait", "1m", "--release", "--proxy", link.url];
const data = "s3://reports/daily/data.bin";
fs.writeFileSync("old.bin", "out of date");
fs.writeFileSync("new.bin", randomBytes(20 << 20));

step("1. The bucket keeps versions, so every write and delete that reaches it leaves a trace.");
await run(aws("s3 mb s3://reports"));
const versioned = "--versioning-configuration Status=Enabled";
await run(aws(`s3api put-bucket-versioning --bucket reports ${versioned}`));

step("2. Worker A claims the task, and stalls past its lease.");
const { token } = JSON.parse(await run(["picket", "claim", ...task, "--ttl", "1s", "--json"]));
const asWorkerA = { http_proxy: proxy.replace("//", `//report%2Fdaily:${token}@`) };

step("3. Worker B takes over, and uploads 20 MiB in parts.");
await run([...underClaim, "--", ...aws(`s3 cp new.bin ${data}`)]);

step("4. B writes a summary with boto3. The reply is lost, and boto3 retries.");
link.loseReplyTo("/daily/summary.txt");
await run([...underClaim, "--", ...boto3("put", "daily/summary.txt")]);
check("replies lost", link.lost, 1);

step("5. A wakes. It can neither overwrite nor delete, with its token or without.");
await runRefused("(stale_token)", aws(`s3 cp old.bin ${data}`), asWorkerA);
await runRefused("(stale_token)", aws(`s3 rm ${data}`), asWorkerA);
await runRefused("(stale_token)", boto3("put", "daily/data.bin"), asWorkerA);
await runRefused("(stale_token)", boto3("delete", "daily/data.bin"), asWorkerA);
await runRefused("(token_required)", boto3("delete", "daily/data.bin"));

step("6. The store has one version of each of B's objects.");
const listing = JSON.parse(await run(aws("s3api list-object-versions --bucket reports")));
const names = listing.Versions.map((version) => version.Key);
check("versions", names, ["daily/data.bin", "daily/summary.txt"]);
check("deletions", listing.DeleteMarkers ?? [], []);
check("the ETag, which counts the parts", listing.Versions[0].ETag, /-3"$/);
await run(aws(`s3 cp ${data} copy.bin`));
await run(["cmp", "new.bin", "copy.bin"]);
finish();
