#!/usr/bin/env node
// The AWS SDK for JavaScript and boto3 retry by themselves, and MinIO still gets each write once.

import { lossyLink } from "../support/link.mjs";
import { pythonWithBoto3, serveMinio } from "../support/minio.mjs";
import { file, needPackages, needPrograms, servePicket } from "../support/stage.mjs";
import { check, finish, run, step } from "../support/story.mjs";

needPrograms("minio");
needPackages("@aws-sdk/client-s3");
const workers = {
  javascript: ["node", file("s3-retries/worker.mjs")],
  boto3: [pythonWithBoto3(), file("s3-retries/worker.py")],
};
const { S3 } = await import("@aws-sdk/client-s3");

const behind = await lossyLink(await serveMinio());
const proxy = await servePicket("s3-retries", behind.url);
const front = await lossyLink(proxy);
const s3 = new S3({ endpoint: proxy, forcePathStyle: true });
const Bucket = "reports";
const versionsOf = async (Prefix) =>
  (await s3.listObjectVersions({ Bucket, Prefix })).Versions.length;

step("1. The bucket keeps versions, so every write that reaches it leaves a trace.");
await s3.createBucket({ Bucket });
await s3.putBucketVersioning({ Bucket, VersioningConfiguration: { Status: "Enabled" } });

step("2. A reply is lost. The SDK retries, and picket replays.");
front.loseReplyTo("/lost.txt");
check("it says", await run([...workers.javascript, front.url, "lost.txt"]), /attempts: 2$/);
check("versions", await versionsOf("lost.txt"), 1);

step("3. A connection breaks while the store is slow. The retry gets in_flight, and is retried.");
for (const [name, worker] of Object.entries(workers)) {
  const object = `slow-${name}.txt`;
  behind.holdReplyTo(object, front.replies("Picket-Error: in_flight")).then(front.cut);
  check("it says", await run([...worker, front.url, object]), /attempts: [3-5]$/);
  check("versions", await versionsOf(object), 1);
}

step("4. A copy and the end of an upload say only in their body that they worked.");
await s3.copyObject({ Bucket, Key: "copy.txt", CopySource: "reports/lost.txt" });
const { UploadId } = await s3.createMultipartUpload({ Bucket, Key: "parts.txt" });
const upload = { Bucket, Key: "parts.txt", UploadId };
const { ETag } = await s3.uploadPart({ ...upload, PartNumber: 1, Body: "the only part" });
front.loseReplyTo("uploadId=");
await new S3({ endpoint: front.url, forcePathStyle: true }).completeMultipartUpload({
  ...upload,
  MultipartUpload: { Parts: [{ ETag, PartNumber: 1 }] },
});
check("replies lost", front.lost, 2);
const { items } = JSON.parse(await run(["picket", "operations", "list", "--json"]));
const statesOf = (name) => items.filter(({ path }) => path.endsWith(name)).map((it) => it.state);
check("the copy", statesOf("/copy.txt"), ["completed"]);
check("the upload's steps", statesOf("/parts.txt"), ["completed", "completed", "completed"]);
finish();
