#!/usr/bin/env bash
# Installs the programs that the examples run, and does nothing if they are all there.
#
# Clients come from apt. Servers go to examples/.tools and Node packages to examples/node_modules.
# Where apt, micromamba or npm is missing, it names what it could not install and goes on.
set -euo pipefail
cd "$(dirname "$0")/../examples"

tools=$PWD/.tools
minio_version=2025.01.20.14.49.07
servers=(etcd-server nginx libnginx-mod-http-dav-ext webhook)

has() { command -v "$1" >/dev/null; }
cannot() { echo "Not installed: $*" >&2; }

# A stamp is written last, so an install that was cut short is done again.
is_stamped() { [[ -f $1/.stamp && $(<"$1/.stamp") == "$2" ]]; }
stamp() { echo "$2" >"$1/.stamp"; }

update_apt() {
  if [[ $(id -u) == 0 ]]; then apt-get update -qq; else sudo apt-get update -qq; fi
}

# Installing these packages would start their services, now and at each boot, so they are unpacked.
# The libxml2 that nginx's module needs comes with the clients.
unpack_servers() (
  folder=$tools/debian
  is_stamped "$folder" "${servers[*]}" && return
  echo "Unpacking ${servers[*]}"
  rm -rf "$folder"
  mkdir -p "$folder"
  downloads=$(mktemp -d)
  trap 'rm -rf "$downloads"' EXIT
  cd "$downloads"
  download=(apt-get download -qq -o "APT::Sandbox::User=$(id -un)" "${servers[@]}")
  "${download[@]}" 2>/dev/null || { update_apt && "${download[@]}"; }
  for package in ./*.deb; do dpkg-deb --extract "$package" "$folder"; done
  stamp "$folder" "${servers[*]}"
)

install_minio() {
  local folder=$tools/conda
  is_stamped "$folder" "$minio_version" && return
  if ! has micromamba; then
    has minio || cannot "minio. It needs micromamba, or put your own minio on PATH."
    return
  fi
  echo "Installing minio-server $minio_version"
  rm -rf "$folder"
  micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge \
    "minio-server=$minio_version"
  stamp "$folder" "$minio_version"
}

install_node_packages() {
  local version
  version=$(cksum <package-lock.json)
  is_stamped node_modules "$version" && return
  if ! has npm; then
    cannot "the packages in examples/package.json. They need Node.js 20 or later, with npm."
    return
  fi
  echo "Installing the packages in examples/package.json"
  npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel=error
  stamp node_modules "$version"
}

if has apt-get; then
  ../deploy/install-deps.sh examples
  unpack_servers
else
  ../deploy/install-deps.sh examples || true
  for program in etcd nginx webhook; do
    has "$program" || cannot "$program. Use your system's package manager."
  done
fi
install_minio
install_node_packages
