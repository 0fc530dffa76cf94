"""Single HTTP requests to loopback, for setting up and checking. None of them is measured."""

import contextlib
import http.client
import ssl


def fetch(port, path, body=None, headers=None, ca_file=None):
    """The status and body of the answer to a GET, or to a POST if there is a body."""
    if ca_file:
        context = ssl.create_default_context(cafile=ca_file)
        connection = http.client.HTTPSConnection("127.0.0.1", port, timeout=60, context=context)
    else:
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    with contextlib.closing(connection):
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        answer = connection.getresponse()
        return answer.status, answer.read()


def is_ok(port, path, ca_file=None):
    try:
        return fetch(port, path, ca_file=ca_file)[0] == 200
    except OSError:
        return False
