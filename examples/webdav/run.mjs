#!/usr/bin/env node
// rclone publishes a site to nginx's WebDAV, and gets its token from RCLONE_HEADER.

import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { file, freeAddress, missing, needPrograms, serve, servePicket } from "../support/stage.mjs";
import { check, finish, run, runRefused, step } from "../support/story.mjs";

needPrograms("curl", "nginx", "rclone");
const address = await freeAddress();
// PROPFIND comes from a module, which Debian ships apart and other systems build in.
const library = "/usr/lib/nginx/modules/ngx_http_dav_ext_module.so";
const module = [file(`.tools/debian${library}`), library].find((each) => fs.existsSync(each));
if (!module && !/dav.ext/.test(spawnSync("nginx", ["-V"]).stderr)) missing("nginx's dav-ext");
const temporary = ["client_body", "fastcgi", "proxy", "scgi", "uwsgi"];
fs.writeFileSync(
  "nginx.conf",
  `${module ? `load_module "${module}";` : ""}
  daemon off;
  master_process off;
  pid nginx.pid;
  events {}
  http {
    access_log off;
    ${temporary.map((kind) => `${kind}_temp_path temporary;`).join(" ")}
    server {
      listen ${address};
      root share;
      autoindex on;
      dav_methods PUT DELETE MKCOL COPY MOVE;
      dav_ext_methods PROPFIND OPTIONS;
    }
  }`,
);
for (const folder of ["share/sites", "share/drafts"]) fs.mkdirSync(folder, { recursive: true });
await serve(`http://${address}/`, ["nginx", "-p", ".", "-c", "nginx.conf", "-e", "stderr"]);
const proxy = await servePicket("webdav", `http://${address}`);

Object.assign(process.env, {
  RCLONE_CONFIG_DAV_TYPE: "webdav",
  RCLONE_CONFIG_DAV_URL: proxy,
  RCLONE_RETRIES: "1",
});
const rclone = (words) => ["rclone", ...words.split(" ")];
const token = (number) => ({ RCLONE_HEADER: `Fencing-Token: ${number}` });
const read = (name) => fs.readFileSync(`share/sites/docs/${name}`, "utf8");
for (const worker of ["a", "b"]) {
  fs.mkdirSync(worker);
  fs.writeFileSync(`${worker}/index.html`, `by worker ${worker.toUpperCase()}`);
}

step("1. Worker A has token 33. It publishes the site, uploads a draft, and pauses.");
await run(rclone("sync a dav:sites/docs"), token(33));
await run(rclone("copyto a/index.html dav:drafts/a.html"), token(33));
check("index.html", read("index.html"), "by worker A");

step("2. Worker B takes over with token 34. It publishes, and moves a draft into place.");
await run(rclone("sync --ignore-times b dav:sites/docs"), token(34));
await run(rclone("copyto b/index.html dav:drafts/b.html"), token(34));
await run(rclone("moveto dav:drafts/b.html dav:sites/docs/news.html"), token(34));

step("3. A wakes. It cannot overwrite, move its draft in, or delete.");
for (const words of [
  "sync --ignore-times a dav:sites/docs",
  "moveto --no-check-dest dav:drafts/a.html dav:sites/docs/news.html",
  "purge dav:sites/docs",
]) {
  await runRefused("stale_token", rclone(words), token(33));
}

step("4. rclone was stopped at its first request for the site. A bare MOVE is refused as well.");
await runRefused("stale_token", [
  ...["curl", "-sS", "--fail-with-body", "-X", "MOVE", `${proxy}/drafts/a.html`],
  ...["-H", `Destination: ${proxy}/sites/docs/news.html`, "-H", "Fencing-Token: 33"],
]);

step("5. B's site stands.");
check("files", fs.readdirSync("share/sites/docs").sort(), ["index.html", "news.html"]);
check("index.html", read("index.html"), "by worker B");
check("news.html", read("news.html"), "by worker B");
finish();
