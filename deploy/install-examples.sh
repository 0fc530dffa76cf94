#!/usr/bin/env bash
# Installs the programs that the examples run, and does nothing if they are all there.
#
# Clients come from apt. Servers go to examples/.tools and Node packages to examples/node_modules.
# It also builds the TypeScript library, in clients/typescript.
# Where apt, micromamba or npm is missing, it names what it could not install and goes on.
set -euo pipefail
cd "$(dirname "$0")/../examples"

tools=$PWD/.tools
minio_version=2025.01.20.14.49.07
gitea_version=1.25.5
servers=(etcd-server nginx libnginx-mod-http-dav-ext webhook)
wiki=(dokuwiki php-geshi php-phpseclib libphp-simplepie)

has() { command -v "$1" >/dev/null; }
cannot() { echo "Not installed: $*" >&2; }

# A stamp is written last, so an install that was cut short is done again.
is_stamped() { [[ -f $1/.stamp && $(<"$1/.stamp") == "$2" ]]; }
stamp() { echo "$2" >"$1/.stamp"; }

update_apt() {
  if [[ $(id -u) == 0 ]]; then apt-get update -qq; else sudo apt-get update -qq; fi
}

# Installing these packages would start their services, now and at each boot, so they are unpacked.
# The libraries that they need come with the clients.
unpack() (
  folder=$1
  shift
  echo "Unpacking $*"
  rm -rf "$folder"
  mkdir -p "$folder"
  downloads=$(mktemp -d)
  trap 'rm -rf "$downloads"' EXIT
  cd "$downloads"
  download=(apt-get download -qq -o "APT::Sandbox::User=$(id -un)" "$@")
  "${download[@]}" 2>/dev/null || { update_apt && "${download[@]}"; }
  for package in ./*.deb; do dpkg-deb --extract "$package" "$folder"; done
)

unpack_servers() {
  local folder=$tools/debian
  is_stamped "$folder" "${servers[*]}" && return
  unpack "$folder" "${servers[@]}"
  stamp "$folder" "${servers[*]}"
}

# The name of this system's PHP in its packages, such as php8.2.
php_name() { apt-cache depends php-cli 2>/dev/null | grep -o 'php[0-9][0-9.]*'; }

unpack_wiki() {
  local folder=$tools/wiki php link
  is_stamped "$folder" "${wiki[*]}" && return
  php=$(php_name || { update_apt >&2 && php_name; })
  unpack "$folder" "$php-cli" "${wiki[@]}"
  ln -s "$php" "$folder/usr/bin/php"
  # Debian's DokuWiki finds its own parts by absolute paths.
  for link in usr/share/dokuwiki/lib/{plugins,tpl} var/lib/dokuwiki/inc; do
    ln -sfnr "$folder$(readlink "$folder/$link")" "$folder/$link"
  done
  sed -i "s|'/usr/share/|__DIR__ . '/../../../|" \
    "$folder/usr/share/dokuwiki/vendor/composer/autoload_static.php"
  stamp "$folder" "${wiki[*]}"
}

# Arguments: the folder in .tools, the program, its package with the version, and micromamba's flags.
install_from_conda() {
  local folder=$tools/$1 program=$2 package=$3
  shift 3
  is_stamped "$folder" "${package#*=}" && return
  if ! has micromamba; then
    has "$program" || cannot "$program. It needs micromamba, or put your own $program on PATH."
    return
  fi
  echo "Installing $package"
  rm -rf "$folder"
  micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge \
    "$@" "$package"
  stamp "$folder" "${package#*=}"
}

install_node_packages() (
  cd "../$1"
  version=$(cksum <package-lock.json)
  is_stamped node_modules "$version" && return
  if ! has npm; then
    cannot "the packages in $1/package.json. They need Node.js 20 or later, with npm."
    return
  fi
  echo "Installing the packages in $1/package.json"
  npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel=error
  stamp node_modules "$version"
)

if has apt-get; then
  ../deploy/install-deps.sh examples
  unpack_servers
  unpack_wiki
else
  ../deploy/install-deps.sh examples || true
  for program in etcd nginx webhook; do
    has "$program" || cannot "$program. Use your system's package manager."
  done
  cannot "DokuWiki. Its example runs Debian's package."
fi
install_from_conda conda minio "minio-server=$minio_version"
install_from_conda gitea gitea "gitea=$gitea_version" --no-deps # it takes the system's git
install_node_packages examples
install_node_packages clients/typescript
if has npm; then (cd ../clients/typescript && node_modules/.bin/tsc); fi
