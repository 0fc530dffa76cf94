#!/bin/sh
# Adds to an account's balance, under a lock:
#
#   etcdctl lock account/1 -- worker.sh URL AMOUNT [COMMAND...]
#
# COMMAND runs between the read and the write.
set -eu
url=$1 amount=$2
shift 2

# The token is the revision that created this holder's lock key, as that is the order in which etcd
# grants the lock. ETCD_LOCK_REV is only the store's revision at the time, which others see too.
token=$(etcdctl get "$ETCD_LOCK_KEY" -w fields | sed -n 's/^"CreateRevision" : //p')
: "${token:?the lock is lost already}"
call() { curl -sS --fail-with-body -H "Fencing-Token: $token" "$url" "$@"; }

# The read carries the token too, so no earlier holder's write can land after it.
account=$(call)
balance=$(echo "$account" | sed -n 's/.*"balance": *\([0-9]*\).*/\1/p')
echo "token $token read $balance"
"$@"
call -X PATCH --json "{\"balance\": $((balance + amount))}"
