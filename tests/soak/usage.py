"""What a running node uses."""

import os
import pathlib
import re


def memory_mib(node, field="VmRSS"):
    """Resident memory now, or with "VmHWM" at its peak."""
    status = pathlib.Path(f"/proc/{node.process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+) kB", status)[1]) / 1024


def descriptors(node):
    return len(os.listdir(f"/proc/{node.process.pid}/fd"))


def gauge(node, name):
    return int(re.search(rf"(?m)^picket_{name} (\d+)", node.api.get("/metrics").body.decode())[1])
