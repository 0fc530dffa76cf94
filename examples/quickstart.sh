#!/usr/bin/env bash
# Builds picket and shows it at work. What it starts and stores is gone when it ends.
#
#   examples/quickstart.sh                   in front of a small legacy orders API
#   examples/quickstart.sh --upstream URL    in front of your own API, until Ctrl-C
#
# PICKET_BINARY names a picket to use instead of building one. PICKET_LISTEN and PICKET_API_LISTEN
# name the addresses to try first.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

usage() { sed -n '2,/^set /s/^# \?//p' "$0"; }

fail() {
  echo "quickstart: $*" >&2
  exit 1
}

build() {
  echo "Building picket. The first time takes a few minutes."
  cmake -S "$root" -B "$root/build" --log-level=WARNING
  cmake --build "$root/build" --target picket --parallel "$(nproc)"
}

clean_up() {
  trap '' INT TERM HUP
  local pid
  for pid in $(jobs -p); do kill "$pid" 2>/dev/null || true; done
  wait
  rm -rf "$scratch"
}

# address_of NAME PID LOG: waits for the server to say where NAME listens. Fails if it exits first.
address_of() {
  until sed -n "s/.*$1 listening on //p" "$3" | grep .; do
    kill -0 "$2" 2>/dev/null || return 1
    sleep 0.05
  done
}

start_orders() {
  : >"$scratch/orders.log"
  python3 "$root/examples/orders/server.py" --port 0 >>"$scratch/orders.log" 2>&1 &
  upstream=$(address_of API $! "$scratch/orders.log") || fail "$(cat "$scratch/orders.log")"
}

# try_picket LISTEN API_LISTEN [FLAG]...
try_picket() {
  : >"$scratch/picket.log"
  "$picket" serve --upstream "$upstream" --ledger "$scratch/picket.db" \
    --listen "$1" --api-listen "$2" "${@:3}" 2>>"$scratch/picket.log" &
  picket_pid=$!
  proxy=$(address_of proxy $picket_pid "$scratch/picket.log") &&
    api=$(address_of API $picket_pid "$scratch/picket.log")
}

# Falls back on free ports if a usual one is in use, or is that of an upstream not yet started.
start_picket() {
  local listen=${PICKET_LISTEN:-127.0.0.1:8080} api_listen=${PICKET_API_LISTEN:-127.0.0.1:8081}
  case $upstream/ in
    *":${listen##*:}/"* | *":${api_listen##*:}/"*) ;;
    *) try_picket "$listen" "$api_listen" "$@" && return ;;
  esac
  try_picket 127.0.0.1:0 127.0.0.1:0 "$@" || fail "$(cat "$scratch/picket.log")"
}

# Prints a curl command as it would be typed.
show() {
  local word line="curl -i"
  for word; do
    if [[ $word =~ ^[[:alnum:]:/._-]+$ ]]; then line+=" $word"; else line+=" '$word'"; fi
  done
  echo "  \$ $line"
}

# expect TEXT CURL_ARGUMENT...: shows a request and the gist of its answer, which must hold TEXT.
expect() {
  local answer
  show "${@:2}"
  answer=$(curl -q -isS --noproxy '*' --max-time 60 "${@:2}" | tr -d '\r')
  sed -En -e '/"detail":/s/.*"detail":"(.*)","code":"[a-z_]+","error":.*/\1/' -e 's/\\"/"/g' \
    -e '1s/^/    /p' -e '/^(Idempotent-Replayed|Picket-Error):/s/^/    /p' -e '$s/^/    /p' \
    <<<"$answer"
  [[ $answer == *"$1"* ]] || fail "the answer should have had: $1"
}

show_a_retry() {
  local order=(-H 'Idempotency-Key: cart-1' -d '{"item": "kettle", "cents": 2500}' "$proxy/orders")
  printf '\n1. A client places an order.\n\n'
  expect '201 Created' "${order[@]}"
  printf '\n   It never saw the answer, so it retries. picket replays the first answer.\n\n'
  expect 'Idempotent-Replayed: true' "${order[@]}"
  printf '\n   The customer was charged once.\n\n'
  expect '"charges": 1,' "$proxy/charges"
}

show_a_paused_worker() {
  local url=$proxy/orders/1
  printf '\n2. Worker A holds the lock on the order, with token 33. It starts, and then pauses.\n\n'
  expect '200 OK' -X PUT -H 'Fencing-Token: 33' -d '{"status": "packing"}' "$url"
  printf '\n   Its lease runs out. Worker B gets the lock, with token 34, and ships the order.\n\n'
  expect '200 OK' -X PUT -H 'Fencing-Token: 34' -d '{"status": "shipped"}' "$url"
  printf '\n   A wakes, and writes as if it still held the lock. picket refuses the write.\n\n'
  expect 'Picket-Error: stale_token' -X PUT -H 'Fencing-Token: 33' -d '{"status": "packed"}' "$url"
  printf "\n   B's work stands.\n\n"
  expect '"status": "shipped"' "$url"
}

serve_until_stopped() {
  printf '\nThe proxy is at %s, in front of %s.\n' "$proxy" "$upstream"
  printf "picket's own API is at %s. Ctrl-C stops it, and deletes this trial's ledger.\n" "$api"
  wait "$picket_pid" || fail "picket has exited: $(cat "$scratch/picket.log")"
}

demonstrate() {
  start_orders
  start_picket --config "$root/examples/orders/picket.toml" --access-log off
  echo "picket is in front of an orders API that knows nothing of keys or tokens."
  show_a_retry
  show_a_paused_worker
  if [[ ! -t 0 || ! -t 1 ]]; then
    printf '\nRun this in a terminal, and it keeps serving so that you can try the commands.\n'
    return
  fi
  printf '\nYour turn, in another terminal: a new order, a reused key, and no token.\n\n'
  show -H 'Idempotency-Key: cart-2' -d '{"item": "teapot", "cents": 1800}' "$proxy/orders"
  show -H 'Idempotency-Key: cart-1' -d '{"item": "teapot", "cents": 1800}' "$proxy/orders"
  show -X PUT -d '{"status": "lost"}' "$proxy/orders/1"
  serve_until_stopped
}

# Sends nothing to the user's API: a write there would be real.
protect_own_api() {
  start_picket
  printf 'With a path of your own, send this twice. The second answer is a replay.\n\n'
  show -X POST -H 'Idempotency-Key: first-try' "$proxy/YOUR/PATH"
  printf '\nThen send these. The lower token is refused.\n\n'
  show -X PUT -H 'Fencing-Name: job-1' -H 'Fencing-Token: 34' "$proxy/YOUR/PATH"
  show -X PUT -H 'Fencing-Name: job-1' -H 'Fencing-Token: 33' "$proxy/YOUR/PATH"
  printf '\nFor a ledger that lasts: %q serve --upstream %q\n' "$picket" "$upstream"
  serve_until_stopped
}

case $#:${1:-} in
  0:) run=demonstrate ;;
  2:--upstream) run=protect_own_api upstream=$2 ;;
  1:--upstream=*) run=protect_own_api upstream=${1#*=} ;;
  1:-h | 1:--help)
    usage
    exit
    ;;
  *)
    usage >&2
    exit 2
    ;;
esac

"$root/deploy/install-deps.sh" build
[[ -n ${PICKET_BINARY:-} ]] || build
picket=${PICKET_BINARY:-$root/build/picket}

scratch=$(mktemp -d)
trap clean_up EXIT
trap 'exit 0' INT TERM HUP
"$run"
