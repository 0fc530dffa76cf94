#!/bin/sh
# worker.sh CLIENT NAME: writes NAME-1, waits for a line, and writes NAME-2.
set -e

write_with_curl() {
  curl -qsS --fail-with-body -d "$1" https://api.github.com/gists >&2
}

write_with_git() {
  git init -q "$1"
  head -c 2000000 /dev/urandom >"$1/data"
  git -C "$1" add data
  git -C "$1" -c user.name=ann -c user.email=ann@shop.test commit -qm "$1"
  git -C "$1" push -q https://github.com/shop.git "HEAD:refs/heads/$1"
}

"write_with_$1" "$2-1"
echo half-way
read -r _
"write_with_$1" "$2-2"
