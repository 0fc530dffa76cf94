"""The man page and the completions, which are generated from --help."""

import gzip
import os
import pty
import re
import select
import shlex
import subprocess
import sys

import pytest
from harness import BINARY, PATIENCE, ROOT, environment, run_picket


@pytest.fixture(scope="module")
def generated(tmp_path_factory, run):
    folder = tmp_path_factory.mktemp("manual")
    run(sys.executable, "-B", ROOT / "deploy/manual/generate.py", BINARY, folder)
    (folder / "orders.toml").touch()
    return folder


@pytest.mark.full
def test_the_man_page_renders_cleanly_with_the_flags_and_examples_of_help(generated, run):
    source = generated / "picket.1"
    source.write_bytes(gzip.decompress((generated / "picket.1.gz").read_bytes()))
    assert run("groff", "-man", "-Tascii", "-ww", "-z", source) == ""
    page = run("groff", "-man", "-Tascii", "-P-cbou", "-rLL=200n", source)
    for command in "serve", "run", "migrate", "operations resolve":
        shown = run_picket(*command.split(), "--help").stdout
        section = page.split(f"\n   picket {command} ")[1].split("\n   picket ")[0]
        assert set(re.findall(r"^  (--\S+)", shown, re.MULTILINE)) <= set(section.split())
        assert shown.split("Example:")[1].strip() in section


def bash(run, folder, line):
    script = """
        source picket.bash
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _picket picket "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[@]}"
    """
    return run("bash", "-c", script, "bash", *line.split(), cwd=folder).strip()


def fish(run, folder, line):
    script = f"source picket.fish; complete -C {shlex.quote(line)}"
    home = {name: folder for name in ("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME")}
    output = run("fish", "--no-config", "-c", script, cwd=folder, env=home)
    return " ".join(each.split("\t")[0] for each in output.splitlines())


def zsh(run, folder, line):
    """zsh completes only on a terminal, so this types the line and a tab, and reads the result."""
    run("zsh", "-n", folder / "_picket")
    (folder / ".zshrc").write_text(
        "fpath=($PWD $fpath); autoload compinit; compinit -u -D\n"
        'picket() { print "completed <$@[-1]>"; exit }\n'
        "zle-line-init() { print ready }; zle -N zle-line-init\n"
    )
    ours, theirs = pty.openpty()
    env = environment({"ZDOTDIR": folder, "TERM": "vt100"})
    shell = subprocess.Popen(
        ["zsh", "-d", "-i"],
        cwd=folder,
        env=env,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        start_new_session=True,
    )

    def wait_for(pattern):
        seen = b""
        while not (found := re.search(pattern, seen)):
            assert select.select([ours], [], [], PATIENCE)[0], seen
            seen += os.read(ours, 4096)
        return found

    try:
        wait_for(b"ready")
        os.write(ours, f"{line}\t\n".encode())
        return wait_for(rb"completed <(.*)>")[1].decode().rstrip("=")
    finally:
        shell.kill()
        shell.wait()
        os.close(ours)
        os.close(theirs)


@pytest.mark.parametrize(
    "shell", [bash, *(pytest.param(each, marks=pytest.mark.full) for each in (fish, zsh))]
)
@pytest.mark.parametrize(
    "line, word",
    [
        ("picket mig", "migrate"),
        ("picket operations res", "resolve"),
        ("picket tasks add job --max-c", "--max-claims"),
        ("picket serve --access req", "required"),
        ("picket check --config ord", "orders.toml"),
        ("picket backup ord", "orders.toml"),
    ],
)
def test_a_shell_completes_commands_flags_choices_and_files(generated, run, shell, line, word):
    assert shell(run, generated, line) == word
