#!/usr/bin/env bash
# Measures picket beside its peers, and prints a Markdown table. --help lists scenarios and options.
#
# It measures $PICKET_BINARY, or else builds picket in build-bench.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
bench=$root/tests/bench

if [[ " $* " != *" --help "* && " $* " != *" -h "* ]]; then
  "$bench/install-peers.sh"
  if [[ -z ${PICKET_BINARY:-} ]]; then
    "$root/deploy/install-deps.sh" build
    cmake -S "$root" -B "$root/build-bench" -DCMAKE_BUILD_TYPE=Release --log-level=WARNING
    cmake --build "$root/build-bench" --parallel "$(nproc)"
    export PICKET_BINARY=$root/build-bench/picket
  fi
fi >&2
exec python3 "$bench/main.py" "$@"
