#!/usr/bin/env python3
"""Runs one handler twice against a mail API that loses its answers, without picket and with it."""

import contextlib
import os
import shlex
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from mail_api import MailApi

HERE = Path(__file__).resolve().parent
PICKET = os.path.abspath(os.environ.get("PICKET_BINARY", HERE.parents[1] / "build" / "picket"))


def start_picket(stack: contextlib.ExitStack, upstream: str) -> tuple[str, str]:
    """Returns the URLs of the API and of the proxy."""
    folder = stack.enter_context(tempfile.TemporaryDirectory())
    command = [PICKET, "serve", f"--config={HERE / 'picket.toml'}", f"--ledger={folder}/picket.db"]
    command += [f"--upstream={upstream}"]
    node = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
    stack.callback(node.terminate)
    urls = {}
    for line in node.stderr or ():
        listener, found, url = line.strip().removeprefix("picket: ").partition(" listening on ")
        if not found:
            print(line, end="", file=sys.stderr)
        urls[listener] = url
        if "API" in urls and "proxy" in urls:
            return urls["API"], urls["proxy"]
    raise SystemExit("picket did not start")


def picket(*arguments: str) -> int:
    print("\n$ picket", shlex.join(arguments), flush=True)
    return subprocess.run([PICKET, *arguments], cwd=HERE).returncode


def send_twice(mail: MailApi, url: str) -> int:
    """Returns how many mails went out."""
    mail.sent.clear()
    world = f"curl -sf --noproxy 127.0.0.1 {mail.url}/mails"
    picket("twice", "--world", world, "--", "./send-mail.sh", url)
    print(f"\nMails sent: {len(mail.sent)}")
    return len(mail.sent)


def main() -> None:
    if not os.access(PICKET, os.X_OK):
        raise SystemExit(f"there is no {PICKET}: build picket, or set PICKET_BINARY")
    with contextlib.ExitStack() as stack:
        mail = stack.enter_context(MailApi())
        threading.Thread(target=mail.serve_forever, daemon=True).start()
        stack.callback(mail.shutdown)
        os.environ["PICKET_API"], proxy = start_picket(stack, mail.url)

        print("Straight to the API. The handler gets no answer, so it is run again.")
        without_picket = send_twice(mail, mail.url)

        print("\nThrough picket. The outcome is unknown until a probe finds the mail.")
        with_picket = send_twice(mail, proxy)
        failed = picket("operations", "show", "op_1") or picket("findings")

    if failed or (without_picket, with_picket) != (2, 1):
        raise SystemExit("Expected two mails without picket, and one with it.")


if __name__ == "__main__":
    main()
