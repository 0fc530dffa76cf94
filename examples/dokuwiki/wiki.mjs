// Debian's DokuWiki on PHP's own server, with its settings and data in the scratch folder.

import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { file, freeAddress, missing, serve } from "../support/stage.mjs";

const unpacked = (name) => file(`.tools/wiki/${name}`);

/** Returns its URL. Only `users` may edit, and each one's password is their name. */
export async function serveWiki(users) {
  if (!fs.existsSync(unpacked(".stamp"))) missing("DokuWiki");
  const hashOf = (password) => createHash("sha1").update(password).digest("hex");
  const files = {
    "conf/local.php": `<?php $conf = [
      'savedir' => __DIR__ . '/../data', 'useacl' => 1, 'dnslookups' => 0, 'updatecheck' => 0,
    ] + $conf;`,
    "conf/acl.auth.php": "* @ALL 1\n* @user 8\n",
    "conf/users.auth.php": users.map((name) => `${name}:${hashOf(name)}:${name}::user\n`).join(""),
    "preload.php": "<?php define('DOKU_MAIN_CONF', __DIR__ . '/conf/');",
  };
  const filter = (source) => !source.endsWith(".auth.php");
  fs.cpSync(unpacked("etc/dokuwiki"), "conf", { recursive: true, filter });
  fs.cpSync(unpacked("var/lib/dokuwiki/data"), "data", { recursive: true });
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(name, text);

  const address = await freeAddress();
  await serve(`http://${address}/doku.php?do=login`, [
    ...[unpacked("usr/bin/php"), "-n", "-S", address, "-t", unpacked("usr/share/dokuwiki")],
    ...["-d", `auto_prepend_file="${path.resolve("preload.php")}"`, "-d", "display_errors=0"],
  ]);
  return `http://${address}`;
}
