"""A git server."""

import subprocess

from .process import environment
from .waiting import PATIENCE


def git_server(root):
    """An Upstream's handler that serves the repositories in `root` with git's own CGI program."""

    def handle(call):
        request = call.request
        path, _, query = request.target.partition("?")
        variables = {
            "GIT_PROJECT_ROOT": root,
            "GIT_HTTP_EXPORT_ALL": 1,
            "REMOTE_USER": "ann",
            "REQUEST_METHOD": request.method,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": request["Content-Type"] or "",
        }
        output = subprocess.check_output(
            ["git", "http-backend"],
            input=request.body,
            env=environment(variables),
            timeout=PATIENCE,
        )
        head, _, body = output.partition(b"\r\n\r\n")
        call.release(200, body, dict(line.split(": ") for line in head.decode().split("\r\n")))

    return handle
