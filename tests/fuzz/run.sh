#!/usr/bin/env bash
# Builds the fuzz targets with libFuzzer, ASan and UBSan, and runs them all at once.
#
#   tests/fuzz/run.sh [SECONDS] [TARGET...]      (default: 600 seconds, every target)
#
# Logs, failing inputs and the grown corpus stay in build-fuzz/.
set -euo pipefail
cd "$(dirname "$0")/../.."

seconds=600
if [[ ${1:-} =~ ^[1-9][0-9]*$ ]]; then
  seconds=$1
  shift
fi
targets=("$@")
if ((!$#)); then
  for folder in tests/fuzz/corpus/*/; do targets+=("$(basename "$folder")"); done
fi
for target in "${targets[@]}"; do
  if [[ ! $target =~ ^[a-z0-9]+$ || ! -d tests/fuzz/corpus/$target ]]; then
    sed -n '2,/^set /s/^# \?//p' tests/fuzz/run.sh >&2
    exit 2
  fi
done

build='build-fuzz'
deploy/install-deps.sh build fuzz
cmake -S tests/fuzz/libfuzzer -B "$build" -DCMAKE_CXX_COMPILER=clang++-19 --log-level=WARNING
cmake --build "$build" --parallel "$(nproc)"

# Background jobs of a script ignore Ctrl-C.
trap 'jobs -p | xargs -r kill' EXIT
declare -A pids
for target in "${targets[@]}"; do
  mkdir -p "$build/corpus/$target"
  PICKET_FUZZ_TARGET=$target "$build/fuzz" -max_total_time="$seconds" -max_len=8192 -timeout=60 \
    -print_final_stats=1 -artifact_prefix="$build/$target-" \
    "$build/corpus/$target" "tests/fuzz/corpus/$target" >"$build/$target.log" 2>&1 &
  pids[$target]=$!
done

status=0
for target in "${targets[@]}"; do
  if wait "${pids[$target]}"; then
    awk -v target="$target" '$2 == "DONE" {
      printf "%-9s %10s executions %6s edges %6s features\n", target, substr($1, 2), $4, $6
    }' "$build/$target.log"
  else
    status=1
    echo "$target FAILED: see $build/$target.log"
    grep -aE 'broken |^SUMMARY|Test unit written' "$build/$target.log" || true
  fi
done
exit "$status"
