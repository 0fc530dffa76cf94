#!/bin/sh
# The handler: sends a welcome mail through the API at $1.
exec curl --silent --fail --noproxy '*' --output /dev/null "$1/mails" \
  --header 'Content-Type: application/json' \
  --data '{"ref": "welcome-7", "to": "user7@example.com"}' \
  --write-out 'send-mail: status %{http_code} %{errormsg}\n'
