"""The man page and the completions, which are generated from --help."""

import collections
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

Help = collections.namedtuple("Help", "text flags children")


@pytest.fixture(scope="module")
def generated(tmp_path_factory, run):
    folder = tmp_path_factory.mktemp("manual")
    run(sys.executable, "-B", ROOT / "deploy/manual/generate.py", BINARY, folder)
    (folder / "orders.toml").touch()
    return folder


def helps_from(path):
    """Reads --help more loosely than the generator does, so that the two miss different things."""
    text = run_picket(*path.split()[1:], "--help").stdout
    children = re.findall(r"(?m)^  (\S+)", text.partition("Subcommands:")[2].split("\n\n")[0])
    flags = re.findall(r"(?m)^  (?:-\w,)?(--[\w-]+)", text)
    yield path, Help(text, set(flags), set(children))
    for child in children:
        yield from helps_from(f"{path} {child}")


@pytest.fixture(scope="module")
def helps():
    found = dict(helps_from("picket"))
    assert "--isolate" in found["picket run"].flags and "picket presets show" in found
    return found


@pytest.mark.full
def test_the_man_page_renders_cleanly_with_every_command_flag_and_example(generated, run, helps):
    source = generated / "picket.1"
    source.write_bytes(gzip.decompress((generated / "picket.1.gz").read_bytes()))
    assert run("groff", "-man", "-Tascii", "-ww", "-z", source) == ""
    page = run("groff", "-man", "-Tascii", "-P-cbou", "-rLL=250n", source)
    for path, shown in helps.items():
        if shown.children:
            continue
        section = page.split(f"\n   {path} ")[1].split("\n   picket ")[0]
        assert shown.flags - {"--help"} <= set(section.split()), path
        for example in re.split(r"Examples?:", shown.text)[1].strip().splitlines():
            assert example.strip() in section


def test_the_man_page_names_each_variable_that_a_command_gets_from_run(node):
    done = node.run("run", "--task", "t", "--proxy", node.url, "--", "env")
    given = set(re.findall(r"(?m)^PICKET_\w+", done.stdout))
    named = re.findall(r"PICKET_\w+", (ROOT / "deploy/manual/picket.1.in").read_text())
    assert given == set(named)


def bash(run, folder, line):
    script = """
        source picket.bash
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _picket picket "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[@]}"
    """
    return run("bash", "-c", script, "bash", *line.split(" "), cwd=folder).strip()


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


@pytest.mark.parametrize("shell", [bash, pytest.param(fish, marks=pytest.mark.full)])
def test_a_shell_offers_every_command_and_flag(generated, run, helps, shell):
    for path, shown in helps.items():
        assert set(shell(run, generated, f"{path} --").split()) == shown.flags, path
        if shown.children:
            offered = set(shell(run, generated, f"{path} ").split())
            assert offered - shown.flags == shown.children, path


def test_zshs_script_has_every_command_and_flag(generated, helps):
    cases = (generated / "_picket").read_text().partition("case $command in")[2].split(" ;;")
    scripted = {re.search(r"picket[\w ]*", case)[0]: case for case in cases[:-1]}
    assert scripted.keys() == helps.keys()
    for path, shown in helps.items():
        assert set(re.findall(r"(?m)^    '(--[\w-]+)", scripted[path])) == shown.flags, path
        assert all(f"'{child}:" in scripted[path] for child in shown.children), path
