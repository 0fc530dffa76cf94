#!/usr/bin/env bash
# Puts the servers that the benchmark runs in tests/bench/.tools, unless they are there.
#
# Installing their packages would start their services, now and at each boot, so they are unpacked.
set -euo pipefail
cd "$(dirname "$0")"

tools=$PWD/.tools
servers=(nginx libnginx-mod-http-ndk libnginx-mod-http-lua lua-resty-core lua-resty-lrucache
  libluajit2-5.1-2 redis-server redis-tools haproxy etcd-server)

if ! command -v apt-get >/dev/null; then
  echo "The benchmark's peers are Debian packages, so it needs a system with apt." >&2
  exit 1
fi
../../deploy/install-deps.sh bench
# The stamp is written last, so an install that was cut short is done again.
stamp="${servers[*]} postgresql postgresql-client"
if [[ -f $tools/.stamp && $(<"$tools/.stamp") == "$stamp" ]]; then exit; fi

# A simulated install names the libraries that this system lacks. The Redis client is left out of
# it: that is one Lua file, but its package asks for every nginx module.
download() {
  local postgres packages
  postgres=$(apt-cache depends postgresql | grep -Eom1 'postgresql-[0-9]+$') || return
  packages=$(apt-get install --simulate --reinstall --no-install-recommends "${servers[@]}" \
    "$postgres" "${postgres/-/-client-}" | awk '$1 == "Inst" { print $2 }') || return
  xargs apt-get download -qq -o "APT::Sandbox::User=$(id -un)" lua-nginx-redis <<<"$packages"
}

update_apt() {
  if [[ $(id -u) == 0 ]]; then apt-get update -qq; else sudo apt-get update -qq; fi
}

echo "Unpacking nginx with Lua, Redis, HAProxy, etcd and PostgreSQL"
rm -rf "$tools"
mkdir "$tools"
downloads=$(mktemp -d)
trap 'rm -rf "$downloads"' EXIT
cd "$downloads"
download 2>/dev/null || { update_apt && download; }
for package in ./*.deb; do dpkg-deb --extract "$package" "$tools"; done
echo "$stamp" >"$tools/.stamp"
