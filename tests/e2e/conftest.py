"""Fixtures for tests of the real binary, which PICKET_BINARY names (default: build/picket)."""

import contextlib
import os
import signal

import pytest

pytest.register_assert_rewrite("harness")

from harness import Node, Upstream  # noqa: E402
from harness.board import Board  # noqa: E402
from harness.ports import reserve_port  # noqa: E402
from harness.postgres import Postgres  # noqa: E402

# Under nohup, or in a script's background job, each process that a test starts would ignore these.
for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """Under CI a skip fails, so that no test passes for want of a program."""
    report = (yield).get_result()
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = "{}:{}: {} (a skip fails under CI)".format(*report.longrepr)


# A whole file can be skipped, too.
pytest_make_collect_report = pytest_runtest_makereport


def pytest_collection_modifyitems(config, items):
    """Deselects the tests whose `only_if` is false."""
    unfit = [item for item in items if not all(m.args[0] for m in item.iter_markers("only_if"))]
    config.hook.pytest_deselected(items=unfit)
    items[:] = [item for item in items if item not in unfit]


@pytest.fixture
def upstreams():
    """Starts upstreams: `upstreams(host="::1")`, `upstreams(tls=server_context)`."""
    started = []

    def start(**options):
        started.append(Upstream(**options))
        return started[-1]

    start.started = started
    yield start
    with contextlib.ExitStack() as stack:
        for each in started:
            stack.callback(each.close)


@pytest.fixture
def upstream(upstreams):
    return upstreams()


@pytest.fixture
def reserve():
    """Gives addresses that a node keeps through a restart: `serve(listen=reserve())`."""
    with contextlib.ExitStack() as stack:
        yield lambda: "{}:{}".format(*stack.enter_context(reserve_port()).getsockname())


@pytest.fixture(scope="session")
def postgres():
    """A PostgreSQL server that tests share. One that stops its server starts its own `Postgres`."""
    with Postgres() as server:
        yield server


@pytest.fixture
def database(postgres):
    """An empty database: `serve(ledger=database.url)`."""
    created = postgres.create_database()
    yield created
    created.drop()


@pytest.fixture
def serve(tmp_path, upstreams, upstream):
    """Starts nodes, each in a folder of its own: `serve(toml, fence="{path}")`. See Node.

    A node that crashes, exits with an error or prints a sanitizer's report fails the test.
    """
    nodes = []

    def start(config=None, *, start=True, **options):
        options.setdefault("upstream", upstream.url)
        options.setdefault("folder", tmp_path / f"node{len(nodes) + 1}")
        nodes.append(Node(config, **options))
        return nodes[-1].start() if start else nodes[-1]

    yield start
    for each in upstreams.started:
        each.release_all()
    with contextlib.ExitStack() as stack:
        for each in nodes:
            stack.callback(each.close)


@pytest.fixture
def node(serve):
    """A node with the default settings, in front of `upstream`."""
    return serve()


@pytest.fixture
def board(node):
    """The API of `node`."""
    return Board(node)
