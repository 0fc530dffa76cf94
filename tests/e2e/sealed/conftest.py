"""For the tests that test_sealed.py runs."""

import socket

import pytest


@pytest.fixture(autouse=True)
def only_loopback(request):
    if request.path.name.startswith("inside_"):
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "run test_sealed.py instead"


@pytest.fixture
def shop_node(serve, upstream):
    """A node whose origins all lead to `upstream`."""
    urls = ["https://shop.test", "http://plain.test", "https://{bucket}.store.test:8443"]
    return serve(
        "".join(f'[[origin]]\nurl = "{url}"\nupstream = "{upstream.url}"\n' for url in urls)
    )


@pytest.fixture
def shell(shop_node):
    """Runs a script under `picket run --proxy`. It stops at the first command that fails."""

    def run(script, options="", **env):
        claim = ["--task", "t", "--release", "--proxy", shop_node.url, *options.split()]
        return shop_node.run("run", *claim, "--", "sh", "-ec", script, env=env)

    return run
