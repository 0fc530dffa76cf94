// An empty Gitea on loopback, with one user.

import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { fail, freeAddress, serve, start } from "../support/stage.mjs";

const USER = "triage";

const settings = (host, port) => `
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true ; as in a container. It lasts for a minute, on loopback
[server]
HTTP_ADDR = ${host}
HTTP_PORT = ${port}
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`;

export async function serveGitea() {
  const address = await freeAddress();
  const url = `http://${address}`;
  fs.mkdirSync("gitea");
  fs.writeFileSync("gitea/app.ini", settings(...address.split(":")));
  const place = ["--work-path", path.resolve("gitea"), "--config", path.resolve("gitea/app.ini")];
  await serve(`${url}/api/healthz`, ["gitea", ...place, "web"]);
  const creation = start([
    ...["gitea", ...place, "admin", "user", "create", "--username", USER, "--access-token"],
    ...["--password", randomUUID(), "--email", "triage@example.com"],
    "--must-change-password=false",
  ]);
  const [, token] = await creation.prints(/\b([0-9a-f]{40})\n/);
  await creation.ended;

  async function call(path, fields) {
    const response = await fetch(`${url}/api/v1${path}`, {
      headers: { Authorization: `token ${token}`, "Content-Type": "application/json" },
      ...(fields && { method: "POST", body: JSON.stringify(fields) }),
    });
    if (!response.ok) fail(`Gitea has refused ${path}: ${await response.text()}`);
    return response.json();
  }

  async function list(path) {
    const items = [];
    for (let page = 1; ; page += 1) {
      const more = await call(`${path}?limit=50&page=${page}`);
      items.push(...more);
      if (more.length < 50) return items;
    }
  }

  return {
    url,
    token,
    /** The first issue in the new repository lists the reports. */
    async createRepository(name) {
      await call("/user/repos", { name });
      await call(`/repos/${USER}/${name}/issues`, { title: "This week's reports" });
      return `${USER}/${name}`;
    },
    /** The text of each issue and comment. */
    async texts(repository) {
      const issues = await list(`/repos/${repository}/issues`);
      const comments = await list(`/repos/${repository}/issues/comments`);
      return [...issues, ...comments].map(({ body }) => body);
    },
  };
}
