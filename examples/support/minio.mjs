// An S3 store on loopback, and made-up credentials for its clients.

import { spawnSync } from "node:child_process";
import { freeAddress, missing, serve } from "./stage.mjs";

export function pythonWithBoto3() {
  const finds = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('boto3'))";
  const hasBoto3 = (python) => spawnSync(python, ["-c", finds]).status === 0;
  return ["python3", "/usr/bin/python3"].find(hasBoto3) ?? missing("boto3");
}

/** Returns the URL of an empty MinIO, and gives its credentials to all programs that follow. */
export async function serveMinio() {
  Object.assign(process.env, {
    AWS_ACCESS_KEY_ID: "example",
    AWS_SECRET_ACCESS_KEY: "example-secret",
    AWS_DEFAULT_REGION: "us-east-1",
    AWS_REGION: "us-east-1",
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_PAGER: "",
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
  });
  const address = await freeAddress();
  await serve(
    `http://${address}/minio/health/cluster`,
    ["minio", "server", "--address", address, "store"],
    {
      MINIO_ROOT_USER: process.env.AWS_ACCESS_KEY_ID,
      MINIO_ROOT_PASSWORD: process.env.AWS_SECRET_ACCESS_KEY,
      MINIO_BROWSER: "off",
      MINIO_CALLHOME_ENABLE: "off",
      MINIO_UPDATE: "off",
    },
  );
  return `http://${address}`;
}
