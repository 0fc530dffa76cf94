"""Bodies that do not fit in memory, and the limits on them."""

import contextlib
import os
import pathlib
import re
import zlib

import pytest
from harness import PATIENCE, chunked, eventually, on_both_paths

MIB = 1 << 20
BLOCK, BLOCKS = os.urandom(MIB), 96
CHUNKED = {"Transfer-Encoding": "chunked"}


def blocks(count=BLOCKS):
    return (number.to_bytes(4, "big") + BLOCK[4:] for number in range(count))


def checksum(pieces):
    value = 0
    for piece in pieces:
        value = zlib.crc32(piece, value)
    return value


def peak_memory(node):
    status = pathlib.Path(f"/proc/{node.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024


def has_file_in(node, folder):
    for descriptor in pathlib.Path(f"/proc/{node.process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):  # closed since it was listed
            if descriptor.readlink().parent == folder.resolve():
                return True
    return False


@pytest.fixture
def measured(serve):
    """A node whose memory can be measured: AddressSanitizer would keep what is freed."""
    options = os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0"
    node = serve(env={"ASAN_OPTIONS": options})
    node.post("/", "warm-up", key="warm-up")
    return node


@on_both_paths
def test_memory_does_not_grow_with_an_upload(measured, upstream, key):
    before = peak_memory(measured)
    upstream.then(lambda call: call.release(200, [checksum(call.wire.pieces())]), reads_body=False)
    headers = {"Content-Length": BLOCKS * MIB, "Content-Type": "application/json"}
    client = measured.begin("PUT", "/", None, headers, key=key)
    for block in blocks():
        client.send(block)
    assert client.response().json == [checksum(blocks())]
    assert peak_memory(measured) - before < 24 * MIB


@on_both_paths
def test_memory_does_not_grow_with_an_answer_to_a_slow_client(measured, upstream, key):
    def pour(call):
        call.send("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        for block in blocks():
            call.send(chunked(block))
        call.finish(chunked(""))

    before = peak_memory(measured)
    poured = upstream.then(pour)
    client = measured.begin("POST", "/", key=key)
    client.head()
    poured.ended.wait(0.3)
    assert checksum(client.pieces()) == checksum(blocks())
    assert peak_memory(measured) - before < 24 * MIB


def test_the_largest_recorded_answer_is_replayed_whole(node, upstream):
    upstream.answer(200, BLOCK * 8)
    node.post("/", key="k")
    replay = node.kill().start().post("/", key="k")
    assert replay.is_replay and checksum([replay.body]) == checksum([BLOCK] * 8)


@pytest.mark.parametrize("is_chunked", [False, True])
def test_max_body_binds_only_operations(serve, upstream, is_chunked):
    node = serve('defaults.max_body = "1MiB"')

    def put(body, key):
        if is_chunked:
            return node.put("/", chunked(body, ""), CHUNKED, key=key)
        return node.put("/", body, key=key)

    assert put(BLOCK + b"x", "k").error == "body_too_large"
    assert put(BLOCK, "k").status == put(BLOCK + b"x", None).status == 200
    assert [len(request.body) for request in upstream.requests] == [MIB, MIB + 1]


def test_a_full_spool_refuses_operations_until_there_is_room(serve, upstream):
    node = serve('max_spool = "1536KiB"')
    held = upstream.hold()
    first = node.begin("PUT", "/", BLOCK, key="first")
    held.wait()
    assert node.put("/", BLOCK, key="second").error == "overloaded"
    held.release()
    first.response()
    eventually(lambda: node.put("/", BLOCK, key="second").status == 200)


def test_a_crash_leaves_no_spool_file(serve, upstream, tmp_path):
    spool = tmp_path / "spool"
    spool.mkdir()
    node = serve(f'spool_dir = "{spool}"')
    held = upstream.hold()
    node.begin("PUT", "/", BLOCK, key="k")
    held.wait()
    assert has_file_in(node, spool)
    node.kill()
    assert not list(spool.iterdir())


def test_a_crash_during_an_upload_leaves_neither_a_file_nor_a_used_key(serve, upstream, tmp_path):
    spool = tmp_path / "spool"
    spool.mkdir()
    node = serve(f'spool_dir = "{spool}"')
    client = node.begin("PUT", "/", BLOCK, {"Content-Length": 2 * MIB}, key="k")
    eventually(lambda: has_file_in(node, spool), "the upload to reach the disk")
    node.kill()
    client.close()
    assert not list(spool.iterdir())
    assert node.start().put("/", BLOCK * 2, key="k").json == {"n": 1}


def test_an_abandoned_upload_gives_its_spool_space_back(serve, tmp_path):
    spool = tmp_path / "spool"
    spool.mkdir()
    node = serve(f'spool_dir = "{spool}"\nmax_spool = "1MiB"')
    client = node.begin("PUT", "/", BLOCK, {"Content-Length": 2 * MIB}, key="k")
    eventually(lambda: has_file_in(node, spool), "the upload to reach the disk")
    client.close(reset=True)
    eventually(lambda: not has_file_in(node, spool), "the spool file to be closed")
    assert node.put("/", BLOCK, key="k").json == {"n": 1}


def test_an_answer_is_kept_though_uploads_fill_the_spool(serve, upstream):
    node = serve('max_spool = "1MiB"')
    held = upstream.hold()
    upload = node.begin("PUT", "/", BLOCK, key="upload")
    held.wait()
    upstream.answer(201, BLOCK)
    assert node.post("/", key="k").body == BLOCK
    held.release()
    upload.response()
    assert node.post("/", key="k").body == BLOCK


@pytest.mark.full
def test_an_upload_beyond_4_gib_is_sent_once_in_constant_memory(measured, upstream):
    def upload():
        client = measured.begin("PUT", "/", None, {"Content-Length": count * MIB}, key="k")
        client.socket.settimeout(20 * PATIENCE)
        for block in blocks(count):
            client.send(block)
        return client.response()

    count = 4 * 1024 + 1
    measured.configure('defaults = { max_body = "5GiB", timeout = "10m" }')
    before = peak_memory(measured.restart())
    upstream.then(lambda call: call.release(200, [checksum(call.wire.pieces())]), reads_body=False)
    first, retry = upload(), upload()
    assert first.json == retry.json == [checksum(blocks(count))]
    assert retry.is_replay and peak_memory(measured) - before < 24 * MIB
