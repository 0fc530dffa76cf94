"""The servers that picket is measured against, as install-peers.sh unpacks them."""

import os
import re

from rig.client import is_ok
from rig.process import BENCH, TOOLS, environment, free_port, is_listening
from rig.stage import System

LUA_MODULES = ("ndk_http_module.so", "ngx_http_lua_module.so")


def peer_environment(tools=TOOLS):
    folders = [*tools.glob("usr/lib/*-linux-*"), *tools.glob("lib/*-linux-*"), tools / "usr/lib"]
    return environment(LD_LIBRARY_PATH=":".join(map(str, folders)))


def _configure(path, template, **values):
    text = (BENCH / "configs" / template).read_text()
    path.write_text(re.sub(r"@(\w+)@", lambda match: str(values[match[1]]), text))
    return path


def _serve(stage, command, folder, port):
    process = stage.start(command, folder, peer_environment(), lambda: is_listening(port))
    return System(f"http://127.0.0.1:{port}", [process])


def nginx(stage, role, workers=1, modules=(), tool=(), **values):
    folder, port = stage.folder("nginx"), free_port()
    _configure(folder / "role.conf", role, port=port, **values)
    config = _configure(
        folder / "nginx.conf",
        "nginx.conf",
        workers=workers,
        modules="\n".join(f'load_module "{TOOLS}/usr/lib/nginx/modules/{m}";' for m in modules),
        # Otherwise root's workers become nobody, who cannot enter the folder.
        user="user root;" if os.geteuid() == 0 else "",
    )
    command = [TOOLS / "usr/sbin/nginx", "-e", "stderr", "-p", folder, "-c", config]
    if tool:
        command = [*tool, *command, "-g", "master_process off;"]
    return _serve(stage, command, folder, port)


def plain_nginx(stage, upstream, workers=1, tuning="", tool=()):
    return nginx(stage, "plain.conf", workers, tool=tool, upstream=upstream.port, tuning=tuning)


def haproxy(stage, upstream):
    folder, port = stage.folder("haproxy"), free_port()
    config = _configure(folder / "haproxy.cfg", "haproxy.cfg", port=port, upstream=upstream.port)
    return _serve(stage, [TOOLS / "usr/sbin/haproxy", "-db", "-f", config], folder, port)


def redis(stage):
    folder, port = stage.folder("redis"), free_port()
    config = _configure(folder / "redis.conf", "redis.conf", port=port)
    return _serve(stage, [TOOLS / "usr/bin/redis-server", config], folder, port)


def lua_redis(stage, upstream, certificate=None):
    """nginx + Lua + Redis, with two nginx workers."""
    store = redis(stage)
    files = 'ssl_certificate "{}"; ssl_certificate_key "{}";'
    front = nginx(
        stage,
        "guard.conf",
        workers=2,
        modules=LUA_MODULES,
        lua=BENCH / "lua",
        tools=TOOLS,
        redis=store.port,
        upstream=upstream.port,
        ssl="ssl" if certificate else "",
        certificate=files.format(*certificate) if certificate else "",
    )
    scheme = "https" if certificate else "http"
    return System(f"{scheme}://127.0.0.1:{front.port}", front.processes + store.processes)


def etcd(stage):
    """A cluster of one, so that it replicates nothing."""
    port = free_port()
    clients, members = f"http://127.0.0.1:{port}", f"http://127.0.0.1:{free_port()}"
    command = [
        TOOLS / "usr/bin/etcd",
        f"--listen-client-urls={clients}",
        f"--advertise-client-urls={clients}",
        f"--listen-peer-urls={members}",
        f"--initial-advertise-peer-urls={members}",
        f"--initial-cluster=default={members}",
    ]
    folder = stage.folder("etcd")
    process = stage.start(command, folder, peer_environment(), lambda: is_ok(port, "/health"))
    return System(clients, [process])
