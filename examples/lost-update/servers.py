"""Starts etcd and picket on free loopback ports. Each ends with the stack that it is given."""

import contextlib
import http.client
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from worker import Refused, call

EXAMPLES = Path(__file__).resolve().parents[1]
PICKET = os.path.abspath(os.environ.get("PICKET_BINARY", EXAMPLES.parent / "build" / "picket"))
EXIT_MISSING = 77


def start(stack: contextlib.ExitStack, *command: str, **options: Any) -> "subprocess.Popen[str]":
    process = stack.enter_context(subprocess.Popen(command, text=True, **options))
    stack.callback(process.kill)
    return process


def start_etcd(stack: contextlib.ExitStack, folder: str) -> str:
    program = shutil.which(f"{EXAMPLES}/.tools/debian/usr/bin/etcd") or shutil.which("etcd")
    if not program:
        print("Missing: etcd. Run deploy/install-examples.sh.", file=sys.stderr)
        raise SystemExit(EXIT_MISSING)
    with socket.create_server(("127.0.0.1", 0)) as free:
        url = f"http://127.0.0.1:{free.getsockname()[1]}"
    command = [program, f"--listen-client-urls={url}", f"--advertise-client-urls={url}"]
    command += ["--listen-peer-urls=http://127.0.0.1:0"]
    log = Path(folder, "etcd.log")
    etcd = start(stack, *command, cwd=folder, stderr=stack.enter_context(log.open("w")))
    deadline = time.monotonic() + 60
    while etcd.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError, http.client.HTTPException, Refused):
            call("GET", f"{url}/health")
            return url
        time.sleep(0.1)
    raise SystemExit(f"{log.read_text()}etcd did not start")


def start_picket(stack: contextlib.ExitStack, upstream: str, ledger: str) -> str:
    command = [PICKET, "serve", f"--upstream={upstream}", f"--ledger={ledger}", "--fence={path}"]
    command += ["--listen=127.0.0.1:0", "--api-listen=127.0.0.1:0", "--access-log=off"]
    picket = start(stack, *command, stderr=subprocess.PIPE)
    stack.callback(picket.wait)
    stack.callback(picket.terminate)
    for line in picket.stderr or ():
        _, found, url = line.strip().partition("proxy listening on ")
        if found:
            return url
        print(line, end="", file=sys.stderr)
    raise SystemExit("picket did not start")
