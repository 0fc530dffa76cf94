"""A replay comes in a content coding that the retrying client accepts."""

import gzip
import zlib

import brotli
import pytest
import zstandard
from harness import chunked

TEXT = b"".join(b"line %d\n" % number for number in range(30_000))
CODED = {
    "gzip": ("gzip", gzip.compress(TEXT)),
    "gzip in two members": ("gzip", gzip.compress(TEXT[:99]) + gzip.compress(TEXT[99:])),
    "x-gzip": ("x-gzip", gzip.compress(TEXT)),
    "deflate": ("deflate", zlib.compress(TEXT)),
    "deflate without a header": ("deflate", zlib.compress(TEXT)[2:-4]),
    "br": ("br", brotli.compress(TEXT, quality=4)),
    "zstd": ("zstd", zstandard.compress(TEXT)),
    "zstd in two frames": ("zstd", zstandard.compress(TEXT[:99]) + zstandard.compress(TEXT[99:])),
    "gzip, then br": ("gzip, br", brotli.compress(gzip.compress(TEXT), quality=4)),
}
each_coding = pytest.mark.parametrize("coding, coded", CODED.values(), ids=CODED)


def post(node, accepted):
    return node.post("/report", "", {"Accept-Encoding": accepted}, key="k")


def record(node, upstream, coding, coded, **headers):
    upstream.answer(200, coded, {"Content-Encoding": coding, **headers})
    first = post(node, coding)
    assert (first["Content-Encoding"], upstream.requests[0]["Accept-Encoding"]) == (coding, coding)
    return first


@each_coding
def test_a_replay_is_decoded_only_for_a_client_that_needs_it(node, upstream, coding, coded):
    assert record(node, upstream, coding, coded).body == coded
    for accepted in (None, "identity"):
        plain = post(node, accepted)
        assert plain.is_replay and plain["Content-Encoding"] is None and plain.body == TEXT
    same = post(node, coding)
    assert same.is_replay and same["Content-Encoding"] == coding and same.body == coded


def test_weights_and_wildcards_say_what_is_accepted(node, upstream):
    record(node, upstream, *CODED["gzip"])
    accepting = ["GZIP", "br, gzip;q=0.1", "*", "*;q=0, gzip", "x-gzip"]
    declining = ["", "br, zstd", "gzip;q=0", "gzip; q=0.000", "*, gzip;q=0", "*;q=0, identity"]
    codings = {each: post(node, each)["Content-Encoding"] for each in accepting + declining}
    assert codings == dict.fromkeys(accepting, "gzip") | dict.fromkeys(declining)


def test_a_decoded_replay_drops_what_described_the_coded_bytes(node, upstream):
    headers = {"Content-MD5": "x", "Content-Digest": "sha-256=:x:", "Content-Type": "text/csv"}
    record(node, upstream, *CODED["gzip"], **headers)
    replay = post(node, None)
    assert [replay[name] for name in headers] == [None, None, "text/csv"]


def test_a_coded_stream_is_decoded_too(node, upstream):
    coding, coded = CODED["br"]
    pieces = chunked(coded[:7], coded[7:], "")
    record(node, upstream, coding, pieces, **{"Transfer-Encoding": "chunked"})
    assert post(node, "gzip").body == TEXT


@each_coding
def test_a_damaged_body_is_replayed_as_it_came(node, upstream, coding, coded):
    record(node, upstream, coding, coded[:-20])
    replay = post(node, None)
    assert replay["Content-Encoding"] == coding and replay.body == coded[:-20]


def test_an_unknown_coding_is_replayed_as_it_came(node, upstream):
    record(node, upstream, "compress", b"opaque")
    replay = post(node, None)
    assert (replay["Content-Encoding"], replay.body) == ("compress", b"opaque")


def test_decoding_stays_within_max_spool(serve, upstream):
    node, coded = serve('max_spool = "1MiB"'), zstandard.compress(bytes(8 << 20))
    record(node, upstream, "zstd", coded)
    assert post(node, None).error == "overloaded"
    assert post(node, "zstd").body == coded and len(upstream.requests) == 1
