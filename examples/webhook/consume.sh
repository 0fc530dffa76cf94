#!/bin/sh
# Acts on a message, however often it has seen it. Fails while a file named "outage" exists.
set -eu
[ ! -e outage ]
echo "$1" >>effects.txt
echo "done: $1"
