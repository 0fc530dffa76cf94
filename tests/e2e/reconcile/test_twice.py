"""`picket twice`, with a file for a world."""

import os

import pytest
from harness import run_picket


@pytest.fixture
def twice(tmp_path):
    def run(script, *options, world="cat world"):
        return run_picket(
            "twice", "--world", world, *options, "--", "sh", "-c", script, cwd=tmp_path
        )

    return run


def in_turn(first, second):
    """A handler that leaves one world on its first run, and another on its second."""
    return f"if [ -e world ]; then echo '{second}' > world; else echo '{first}' > world; fi"


def test_a_handler_that_is_safe_to_repeat_passes(twice, tmp_path):
    done = twice("echo sent > world; echo run >> runs")
    assert (done.returncode, done.stdout) == (0, "The second run changed nothing.\n")
    assert "warning" not in done.stderr
    assert (tmp_path / "runs").read_text() == "run\nrun\n"


def test_a_second_effect_is_shown_as_text(twice):
    done = twice(r"printf 'sent\033[2J\n' >> world")
    assert done.returncode == 1
    assert done.stdout == "The second run changed the world:\n+ sent\\x1b[2J\n"


def test_json_is_compared_by_value(twice):
    assert twice(in_turn('{"a": 1, "b": [2]}', '{"b":[2.0],"a":1}')).returncode == 0


def test_ignore_hides_only_what_it_names(twice, tmp_path):
    script = in_turn('{"at": 1, "id": 1, "mails": ["a"]}', '{"at": 2, "id": 2, "mails": ["a","a"]}')
    done = twice(script, "--ignore=/at", "--ignore=/id")
    assert (done.returncode, done.stdout.splitlines()[1:]) == (1, ['+ /mails/1: "a"'])
    (tmp_path / "world").unlink()
    assert twice(in_turn('{"at": 1}', '{"at": 2}'), "--ignore=/at").returncode == 0


def test_a_world_that_never_changes_gets_a_warning(twice):
    done = twice("echo sent >> world", world="echo the wrong place")
    assert done.returncode == 0 and "warning: the first run changed nothing" in done.stderr


def test_a_handler_that_fails_is_still_judged_by_the_world(twice):
    done = twice("echo sent >> world; exit 3")
    assert done.returncode == 1 and "the first run exited with 3" in done.stderr


def test_a_check_that_cannot_be_made_gives_no_verdict(twice):
    for done in twice("true", world="false"), twice("./none"), twice("true", "--ignore=at"):
        assert (done.returncode, done.stdout) == (2, "")


def test_each_run_gets_all_of_an_input_file_and_a_pipe_is_refused(tmp_path):
    (tmp_path / "mail").write_text("hello\n")
    arguments = "twice", "--world", "cat - sent", "--", "sh", "-c", "cat >> sent; exit 127"
    with open(tmp_path / "mail") as mail:
        done = run_picket(*arguments, cwd=tmp_path, stdin=mail)
    assert done.returncode == 1 and "+ hello" in done.stdout
    reading, writing = os.pipe()
    os.write(writing, b"hello\n")
    with open(reading) as pipe, open(writing, "w"):
        done = run_picket(*arguments, cwd=tmp_path, stdin=pipe)
    assert done.returncode == 2 and "a pipe cannot be read twice" in done.stderr
