#!/usr/bin/env bash
# Installs what picket needs, and does nothing if it is all there.
#
#   deploy/install-deps.sh [build] [test] [full] [examples] [bench] [fuzz] [lint]      (default: build)
#
# Where there is apt it installs the packages, with sudo unless it runs as root.
# Elsewhere it names what is missing.
set -euo pipefail

# Each line: a Debian package, and the program, header or Python module that shows it is there.
# A dependency is what another of Debian's packages lacks, so it is needed only with apt.
needs() {
  case $1 in
    build)
      cat <<'END'
g++ program c++
cmake program cmake
make program make
ccache program ccache
curl program curl
python3 program python3
BOOST header boost/beast/version.hpp
BOOST_JSON header boost/json/basic_parser.hpp
BOOST_URL header boost/url/parse.hpp
pkg-config program pkg-config
libbrotli-dev header brotli/decode.h
libzstd-dev header zstd.h
zlib1g-dev header zlib.h
libpq-dev program pg_config
libpugixml-dev header pugixml.hpp
libcli11-dev header CLI/CLI.hpp
libfmt-dev header fmt/core.h
nlohmann-json3-dev header nlohmann/json.hpp
libsqlite3-dev header sqlite3.h
libssl-dev header openssl/ssl.h
libmimalloc-dev header mimalloc.h
libtomlplusplus-dev header toml++/toml.h
END
      ;;
    test)
      cat <<'END'
libgtest-dev header gtest/gtest.h
libgmock-dev header gmock/gmock.h
curl program curl
git program git
openssl program openssl
postgresql program initdb
python3-pytest module pytest
python3-pytest-xdist module xdist
python3-h11 module h11
python3-brotli module brotli
python3-zstandard module zstandard
python3-jsonschema module jsonschema
END
      ;;
    examples)
      cat <<'END'
awscli program aws
curl program curl
etcd-client program etcdctl
git program git
libargon2-1 dependency php
libsodium23 dependency php
libxml2-utils program xmllint
python3-boto3 module boto3
python3-httpx module httpx
python3-requests module requests
rclone program rclone
tzdata dependency php
END
      ;;
    full)
      needs examples
      cat <<'END'
chromium program chromium
chromium-driver program chromedriver
python3-pip module pip
python3-selenium module selenium
python3-setuptools module setuptools
python3-wheel module wheel
prometheus program promtool
docker-compose program docker-compose
dpkg-dev program dpkg-shlibdeps
file program file
fish program fish
groff-base program groff
pgbouncer program pgbouncer
python3-yaml module yaml
systemd program systemd-analyze
zsh program zsh
END
      ;;
    fuzz)
      cat <<'END'
clang-19 program clang++-19
libclang-rt-19-dev program clang++-19
END
      ;;
    bench)
      cat <<'END'
curl program curl
openssl program openssl
valgrind program valgrind
python3 program python3
wrk program wrk
END
      ;;
    lint)
      cat <<'END'
git program git
clang-format-19 program clang-format-19
clang-tidy-19 program clang-tidy-19
shellcheck program shellcheck
black module black
flake8 module flake8
mypy module mypy
python3-httpx module httpx
python3-typeshed dependency mypy
END
      ;;
    *)
      echo "usage: $0 [build] [test] [full] [examples] [bench] [fuzz] [lint]" >&2
      exit 2
      ;;
  esac
}

is_installed() {
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

is_present() {
  case $1 in
    program) command -v "$2" ;;
    dependency) true ;;
    module) python3 -c "import $2" ;;
    header) c++ -std=c++20 -E -x c++ - <<<"#if !__has_include(<$2>)"$'\n#error\n#endif' ;;
  esac >/dev/null 2>&1
}

as_root() {
  if [[ $(id -u) == 0 ]]; then "$@"; else sudo "$@"; fi
}

# Debian 12's plain Boost is too old, so it has 1.81 under a name of its own.
debian_name() {
  local version=
  if grep -qx 'VERSION_CODENAME=bookworm' /etc/os-release; then version=1.81; fi
  case $1 in
    BOOST) echo "libboost$version-dev" ;;
    BOOST_JSON) echo "libboost-json$version-dev" ;;
    BOOST_URL) echo "libboost-url$version-dev" ;;
    *) echo "$1" ;;
  esac
}

list=$(for group in "${@:-build}"; do needs "$group"; done)
missing=()
if command -v apt-get >/dev/null; then
  while read -r package _; do
    package=$(debian_name "$package")
    is_installed "$package" || missing+=("$package")
  done <<<"$list"
  if ((${#missing[@]})); then
    echo "Installing ${missing[*]}"
    as_root apt-get update -qq
    for service in pgbouncer prometheus; do
      if [[ " ${missing[*]} " == *" $service "* ]] && command -v systemctl >/dev/null; then
        echo "Masking $service.service: the tests need only the package's programs"
        as_root systemctl mask "$service.service" || true
      fi
    done
    if [[ " ${missing[*]} " == *" postgresql "* ]]; then
      # The tests start servers of their own, so the package is told to create none.
      no_cluster=/etc/postgresql-common/createcluster.d/picket-install.conf
      as_root mkdir -p "${no_cluster%/*}"
      echo 'create_main_cluster = false' | as_root tee "$no_cluster" >/dev/null
      trap 'as_root rm -f "$no_cluster"' EXIT
    fi
    as_root env DEBIAN_FRONTEND=noninteractive \
      apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
  fi
else
  while read -r package kind name; do
    [[ $package == ccache || $package == libmimalloc-dev ]] || is_present "$kind" "$name" || missing+=("the $kind $name")
  done <<<"$list"
  if ((${#missing[@]})); then
    echo "Install these with your system's package manager (Boost must be 1.81 or later):" >&2
    printf '  %s\n' "${missing[@]}" >&2
    exit 1
  fi
fi
