"""The manual leads nowhere that does not exist, and leaves out nothing that a user can type."""

import functools
import json
import re

import pytest
from harness import ROOT, run_picket
from harness.certificates import Certificate

PAGES = sorted(
    str(page.relative_to(ROOT))
    for folder in (".", "docs", "examples", "examples/*", "clients/*", "tests", "tests/*")
    for page in ROOT.glob(f"{folder}/*.md")
    if not page.parent.name.startswith(".")
)
MANUAL = [page for page in PAGES if page != "CHANGELOG.md"]  # which also tells of what is gone


def read(path):
    return (ROOT / path).read_text()


def found(pattern, text):
    """Never empty, so a pattern that stops matching fails its test."""
    matches = set(re.findall(pattern, text, re.MULTILINE))
    assert matches, f"nothing matches {pattern}"
    return matches


def prose(page):
    return re.sub(r"```.*?```", "", read(page), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    titles = [re.sub(r"\]\(.*?\)", "", heading).lower() for heading in headings]
    return {re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles}


def with_a_row(page):
    """The names that begin a row of one of the page's tables."""
    return found(r"^\| `\[*(\w+)\]*` \|", read(page))


def help_texts(*words):
    text = run_picket(*words, "--help").stdout
    children = re.findall(r"^  (\w+) ", text.partition("Subcommands:")[2].split("\n\n")[0], re.M)
    if not children:
        yield " ".join(words), text
    for child in children:
        yield from help_texts(*words, child)


@functools.cache
def flags_by_command():
    return {command: found(r"--[a-z-]+", text) for command, text in help_texts()}


def code_in(page):
    """Each line of the page's code blocks, and each of its code spans."""
    text = re.sub(r"\\\n\s*|\n {10,}(?=\[)", " ", read(page))
    fenced = re.findall(r"```(?:sh|console)\n(.*?)```", text, re.DOTALL)
    indented = re.findall(r"^ {4,}(.*)", text, re.MULTILINE)
    return "".join(fenced).splitlines() + indented + re.findall(r"`([^`]+)`", prose(page))


@pytest.mark.parametrize("page", PAGES)
def test_each_relative_link_leads_to_a_file_and_a_heading(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = (ROOT / page).parent / path if path else ROOT / page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


def test_the_readme_lists_every_page():
    listed = found(r"\]\((docs/[\w-]+\.md)\)", read("README.md"))
    assert {page for page in PAGES if page.startswith("docs/")} <= listed


def test_every_setting_has_a_row():
    for source in ("settings.cpp", "route_settings.cpp"):
        settings = found(r'^    \{"(\w+)", ', read(f"proxy/config/{source}"))
        assert settings <= with_a_row("docs/configuration.md")
    (allowed,) = found(r"allow_only\(\s*\{(.*)\}\)", read("proxy/config/probe_settings.cpp"))
    assert found(r"\w+", allowed) <= with_a_row("docs/unknown-outcomes.md")


def test_the_errors_page_has_each_code_with_its_status_and_no_other():
    given = found(r'\{Code::(\w+), "\1", (\d+),', read("policy/refusal.cpp"))
    assert found(r"^\| `(\w+)` \| (\d+) \|", read("docs/errors.md")) == given


def test_every_command_has_a_row():
    rows = "".join(found(r"^\| (`.*?) \|", read("docs/commands.md")))
    assert "operations resolve" in flags_by_command()
    assert [name for name in flags_by_command() if not re.search(rf"`{name}\b", rows)] == []


def test_each_command_line_has_a_real_command_and_only_its_flags():
    lines = [line for page in MANUAL for line in code_in(page)]
    calls = found(r"(?:^|\$ |build/|&& |=\S+ )\s*picket ([a-z].*?)(?: -- | #|$)", "\n".join(lines))
    for call in calls:
        names = [name for name in flags_by_command() if re.match(rf"{name}\b", call)]
        assert names, call
        assert set(re.findall(r"--[a-z-]+", call)) <= flags_by_command()[names[0]], call


def test_the_api_page_has_each_call_and_no_other():
    paths = json.loads(read("proxy/api/assets/openapi.json"))["paths"]
    calls = {(verb.upper(), path.replace("{id}", "ID")) for path in paths for verb in paths[path]}
    assert found(r"`(GET|POST) (/\S*)`", read("docs/api.md")) == calls


def test_each_source_path_that_a_page_names_exists():
    spans = "\n".join(span for page in MANUAL for span in re.findall(r"`([^`]+)`", prose(page)))
    named = found(r"^((?:policy|proxy|deploy|docs|tests/\w+)/[a-z0-9_./-]+)$", spans)
    beside = ("", "tests")
    assert [path for path in named if not any((ROOT / at / path).exists() for at in beside)] == []


def test_each_page_that_the_source_names_exists():
    files = [*ROOT.glob("p*/**/*.[ch]pp"), *ROOT.glob("deploy/*/*.y*ml")]
    files += [*ROOT.glob("clients/python/picket/*.py"), *ROOT.glob("clients/typescript/src/*.ts")]
    assert found(r"\bdocs/[\w-]+\.md", "".join(map(read, files))) <= set(PAGES)


def test_every_test_that_the_manual_names_exists():
    page = read("tests/README.md")
    python = "".join(map(read, ROOT.glob("tests/e2e/*/test_*.py")))
    assert found(r"`(test_\w+)`", page) <= found(r"^def (test_\w+)", python)
    cpp = "".join(map(read, ROOT.glob("tests/**/*_test.cpp")))
    assert found(r"`([A-Z]\w+)\.([A-Z]\w+)`", page) <= found(r"^TEST\w*\((\w+),\s+(\w+)", cpp)


def test_picket_accepts_every_toml_block(tmp_path):
    certificate = Certificate.root(tmp_path)
    certificate.key.rename(tmp_path / "key.pem")
    for name in ("cert.pem", "internal-ca.pem"):
        (tmp_path / name).write_text(certificate.cert.read_text())
    blocks = found(r"```toml\n([^`]*)```", "".join(map(read, PAGES)))
    for block in blocks:
        (tmp_path / "picket.toml").write_text(block)
        variables = {name: name * 16 for name in re.findall(r"\$\{(\w+)\}", block)}
        variables["PICKET_UPSTREAM"] = "http://127.0.0.1:9000"
        done = run_picket("check", "--config", tmp_path / "picket.toml", env=variables)
        assert done.returncode == 0, block + done.stderr
