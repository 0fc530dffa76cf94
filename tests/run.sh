#!/usr/bin/env bash
# Builds picket and runs its tests.
#
#   tests/run.sh                   the unit tests, the simulator, and end-to-end tests of the binary
#   tests/run.sh --all             also the slow ones, and those with real programs and a browser
#   tests/run.sh --sanitize        most of the first, under AddressSanitizer and UndefinedBehaviorSanitizer
#   tests/run.sh --sanitize-proxy  of those, only the end-to-end tests of what passes the proxy
#   tests/run.sh --threads         the tests that use most threads, under ThreadSanitizer
#
# With --build it only builds. Arguments after -- go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

build=build
options=(-DPICKET_TESTS=ON "-DPICKET_WERROR=${PICKET_WERROR:-OFF}")
unoptimised=(-DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-O0)
selection=(tests/e2e -m 'not full')
target=all
units='*'
only_builds=
deploy/install-deps.sh build test

while (($#)); do
  argument=$1
  shift
  case $argument in
    --all)
      deploy/install-deps.sh full
      deploy/install-examples.sh
      selection=(tests/e2e)
      ;;
    --sanitize | --sanitize-proxy)
      build='build-sanitize'
      # UBSan's checks of each pointer would double the time of the build, and of each start.
      checks=bool,bounds,builtin,enum,integer-divide-by-zero,nonnull-attribute,return,shift
      checks+=,signed-integer-overflow,unreachable
      options+=("-DPICKET_SANITIZE=address,$checks" "${unoptimised[@]}")
      # Unoptimised, the long sweeps would take many minutes.
      units='-*PowerLoss*:PlantedFault.*:Simulation.KeepsEachPromise*'
      selection+=(--ignore=tests/e2e/{clients,crashes,docs,examples,packages,storm})
      if [[ $argument == --sanitize-proxy ]]; then
        target=picket
        units=
        selection=(tests/e2e/{limits,protocols,proxy} -m 'not full')
      fi
      ;;
    --threads)
      build='build-threads'
      options=(-DPICKET_TESTS=OFF "${options[1]}" -DPICKET_SANITIZE=thread "${unoptimised[@]}")
      selection=(tests/e2e/{api/test_claim_races.py,api/test_pools.py,cluster,protocols,reconcile} -m 'not full')
      units=
      ;;
    --build) only_builds=1 ;;
    --) break ;;
    *)
      sed -n '2,/^set /s/^# \?//p' tests/run.sh >&2
      exit 2
      ;;
  esac
done

cmake -S . -B "$build" "${options[@]}" --log-level=WARNING
cmake --build "$build" --target "$target" --parallel "$(nproc)"
[[ -z $only_builds ]] || exit 0
if [[ -n $units ]]; then
  "$build/unit_tests" --gtest_brief=1 "--gtest_filter=$units"
fi

# The system's Python has the modules that apt installs; one from pyenv or conda does not.
python=/usr/bin/python3
"$python" -c 'import pytest' 2>/dev/null || python=python3
PICKET_BINARY="$PWD/$build/picket" "$python" -m pytest "${selection[@]}" "$@"
