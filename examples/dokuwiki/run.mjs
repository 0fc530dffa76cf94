#!/usr/bin/env node
// curl fills in DokuWiki's forms, which log in, save and upload on one path, and fail under 200.

import fs from "node:fs";
import { lossyLink } from "../support/link.mjs";
import { needPrograms, servePicket, start } from "../support/stage.mjs";
import { check, finish, step } from "../support/story.mjs";
import { serveWiki } from "./wiki.mjs";

needPrograms("curl");
const link = await lossyLink(await servePicket("dokuwiki", await serveWiki(["ann", "bob"])));

/** Gives the status, then "replayed" or picket's refusal, and leaves the page in page.html. */
async function curl(user, ...words) {
  const program = start([
    ...["curl", "-s", "-b", user, "-c", user, "-D", "-", "-o", "page.html", ...words],
    `${link.url}/doku.php`,
  ]);
  if ((await program.ended) !== 0) return "no answer";
  const status = program.output.match(/^HTTP\/1.1 ([2-5]\d\d)/m)[1];
  const refusal = program.output.match(/^Picket-Error: (\w+)/im)?.[1];
  if (refusal) return `picket: ${refusal}`;
  return /^Idempotent-Replayed: true/im.test(program.output) ? `${status} replayed` : status;
}

const each = (flag, fields) => Object.entries(fields).flatMap((field) => [flag, field.join("=")]);
const form = (fields) => each("--data-urlencode", fields);
const found = (pattern) => fs.readFileSync("page.html", "utf8").match(pattern)?.[1];
const complaint = () => found(/<div class="error">(.*?)<\/div>/);
const page = () => fs.readFileSync("data/pages/news.txt", "utf8");

async function logIn(user, token) {
  check(user, await curl(user, ...form({ do: "login", id: "news", u: user, p: user })), "302");
  await curl(user, "--get", ...form({ do: "media" }));
  const sectok = found(/sectok=(\w+)/);
  const post = (key, fields) =>
    curl(user, "-H", `Fencing-Token: ${token}`, "-H", `Idempotency-Key: ${key}`, ...fields);
  return {
    save: (key, wikitext, more) =>
      post(key, form({ "do[save]": 1, id: "news", sectok, wikitext, ...more })),
    upload: (key, name) =>
      post(key, each("-F", { do: "media", ns: "news", sectok, upload: `@plan;filename=${name}` })),
  };
}

step(
  "1. Two workers log in, which needs no fencing token. Ann then writes under 33, Bob under 34.",
);
const ann = await logIn("ann", 33);
const bob = await logIn("bob", 34);

step("2. A save fails under 200. Its key stays free, so the corrected save is sent.");
check("with an old form", await ann.save("draft", "a draft", { sectok: "old" }), "200");
check("the wiki says", complaint(), /Security Token did not match/);
link.loseReplyTo("Idempotency-Key: draft");
check("with a new one", await ann.save("draft", "a draft"), "no answer");
check("the page", page(), "a draft");

step("3. That answer was lost. A late retry is replayed, and does not undo the next save.");
check("the next save", await ann.save("final", "by Ann"), "302");
const retried = await ann.save("draft", "a draft");
check("the page", page(), "by Ann");
check("the retry", retried, "302 replayed");

step("4. An upload is 200 either way. Only the one that took effect is replayed.");
fs.writeFileSync("plan", "%PDF-1.4\n");
check("plan.exe", await ann.upload("plan", "plan.exe"), "200");
check("the wiki says", complaint(), /extension is forbidden/);
check("plan.pdf", await ann.upload("plan", "plan.pdf"), "200");
check("the repeat", await ann.upload("plan", "plan.pdf"), "200 replayed");
check("files", fs.readdirSync("data/media/news"), ["plan.pdf"]);

step("5. Bob has another session, so he is not shown Ann's answer.");
check("her upload, from him", await bob.upload("plan", "plan.pdf"), "picket: key_other_credential");

step("6. Bob saves the page, and Ann no longer can.");
check("Bob", await bob.save("takeover", "by Bob"), "302");
check("Ann", await ann.save("late", "by Ann again"), "picket: stale_token");
check("the page", page(), "by Bob");
finish();
