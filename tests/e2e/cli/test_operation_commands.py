"""Verdicts on many operations from the command line, and following the audit trail."""

import json
import subprocess

from harness import eventually
from harness.board import Board, make_unknown
from harness.process import BINARY, environment


def verdict(operation, outcome="not_applied", **more):
    return json.dumps({"id": operation, "outcome": outcome, "note": "in the export", **more})


def resolve_from(node, text, *options):
    (node.folder / "verdicts").write_bytes(text.encode())
    return node.run("operations", "resolve", "--from", "verdicts", "--json", *options)


def test_a_bad_line_is_named_and_nothing_of_its_file_is_applied(node, board, upstream):
    lost, other = (make_unknown(node, upstream, key=key) for key in "ab")
    done = node.post("/things", key="done")["Picket-Operation"]
    for line, status, words in (
        ("{'id': 1}", 2, ""),
        (verdict("42"), 2, "must be an operation's id"),
        (verdict(other, "aplied"), 2, '"outcome" must be'),
        (verdict(other, responce={}), 2, '"responce"'),
        (verdict(other, "applied", response={"status": 99}), 2, '"response.status"'),
        (verdict(lost, "applied"), 2, f"line 1 has a verdict on {lost} too"),
        (verdict("op_99"), 1, "is no operation op_99"),
        (verdict(other, if_attempt=2), 1, "is number 1"),
        (verdict(done), 1, f"{done} is completed"),
    ):
        refused = resolve_from(node, f"{verdict(lost)}\n\n{line}\n")
        assert refused.returncode == status and "verdicts:3: " in refused.stderr, refused.stderr
        assert words in refused.stderr
    assert board.list("events", kind="resolution") == []


def test_giving_a_file_again_leaves_the_retries_that_it_allowed_alone(node, board, upstream):
    found, retried, lost_again = (make_unknown(node, upstream, key=key) for key in "abc")
    lines = [verdict(found, "applied", response={"status": 202, "body": "é"})]
    text = "\ufeff" + "\r\n\r\n".join([*lines, verdict(retried), verdict(lost_again)])
    for options, resolved in (["--dry-run"], 0), ([], 3):
        counts = json.loads(resolve_from(node, text, *options).stdout)
        assert counts == {"matched": 3, "resolved": resolved, "already": 0}
    assert node.post("/things", key="a").body.decode() == "é"
    assert node.post("/things", key="b").status == 200
    make_unknown(node, upstream, key="c")
    assert json.loads(resolve_from(node, text).stdout)["already"] == 3
    assert board.column("operations", "state") == ["completed", "completed", "unknown"]
    assert resolve_from(node, verdict(lost_again, if_attempt=2)).returncode == 0
    assert board.list("operations", state="unknown") == []


def test_a_change_that_could_be_wider_than_meant_is_bad_usage(node, board, upstream):
    lost = make_unknown(node, upstream, key="k")
    for words in (
        ["resolve", "--all", "applied"],
        ["resolve", "--all", "applied", "--state", "unknown", "--prefix", ""],
        ["resolve", "--all", "applied", "--state", "unknown", "--if-attempt", "1"],
        ["resolve", "--all", "applied", "--since", "yesterday"],
        ["resolve", "--all", "applied", "--state", "unknown", "--if-preview", ""],
        ["resolve", lost, "applied", "--dry-run"],
        ["resolve", lost, "applied", "--if-preview", "0123456789abcdef"],
        ["resolve", lost, "applied", "--status", "502"],
        ["resolve", lost, "--all", "applied", "--key", "k"],
        ["forget", "--prefix", "k", "--scope", ""],
        ["forget"],
    ):
        assert node.run("operations", *words, "--note", "n").returncode == 2, words
    stale = node.run("operations", "resolve", lost, "applied", "--if-attempt", "2", "--note", "n")
    assert stale.returncode == 1 and "latest attempt is number 1" in stale.stderr
    assert board.column("operations", "state") == ["unknown"]


def test_following_events_starts_with_the_last_ten_and_outlasts_a_restart(serve, reserve, tmp_path):
    def followed():
        return [json.loads(line)["fence"] for line in output.read_text().split("\n")[:-1]]

    node = serve(api_listen=reserve())
    names, output = [f"t{number}" for number in range(13)], tmp_path / "followed"
    for name in names[:12]:
        Board(node).claim(name)
    command = [BINARY, "events", "--follow", "--kind", "claim", "--json", "--api", node.api.url]
    with output.open("w") as out, subprocess.Popen(command, stdout=out, env=environment({})) as it:
        try:
            eventually(lambda: followed() == names[2:12], "the last ten")
            Board(node.restart()).claim(names[12])
            eventually(lambda: followed() == names[2:], "the next event")
        finally:
            it.kill()
