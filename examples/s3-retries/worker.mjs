// A worker on the AWS SDK for JavaScript that knows nothing of picket: worker.mjs ENDPOINT OBJECT.

import { PutObjectCommand, S3Client } from "@aws-sdk/client-s3";

const [endpoint, Key] = process.argv.slice(2);
const s3 = new S3Client({ endpoint, forcePathStyle: true });
const put = new PutObjectCommand({ Bucket: "reports", Key, Body: "written by JavaScript\n" });
console.log(`attempts: ${(await s3.send(put)).$metadata.attempts}`);
