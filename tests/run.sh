#!/usr/bin/env bash
# Builds picket and runs its tests.
#
#   tests/run.sh               the unit tests, and the end-to-end tests of the real binary
#   tests/run.sh --sanitize    the same, built with AddressSanitizer and UndefinedBehaviorSanitizer
#
# Arguments after -- go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

build=build
options=(-DPICKET_TESTS=ON "-DPICKET_WERROR=${PICKET_WERROR:-OFF}")
while (($#)); do
  argument=$1
  shift
  case $argument in
    --sanitize)
      build='build-sanitize'
      options+=("-DPICKET_SANITIZE=address,undefined" -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-O0)
      ;;
    --) break ;;
    *)
      sed -n '2,/^set /s/^# \?//p' tests/run.sh >&2
      exit 2
      ;;
  esac
done

deploy/install-deps.sh build test
cmake -S . -B "$build" "${options[@]}" --log-level=WARNING
cmake --build "$build" --parallel "$(nproc)"
"$build/unit_tests" --gtest_brief=1

# The system's Python has the modules that apt installs; one from pyenv or conda does not.
python=/usr/bin/python3
"$python" -c 'import pytest' 2>/dev/null || python=python3
PICKET_BINARY="$PWD/$build/picket" "$python" -m pytest tests/e2e "$@"
