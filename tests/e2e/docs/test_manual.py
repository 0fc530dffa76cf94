"""The manual leads nowhere that does not exist, and leaves out nothing that a user can type."""

import re

import pytest
from harness import ROOT, run_picket
from harness.certificates import Certificate

PAGES = sorted(
    str(page.relative_to(ROOT))
    for pattern in ("*.md", "docs/*.md", "examples/*.md", "examples/*/*.md", "tests/*/*.md")
    for page in ROOT.glob(pattern)
    if not page.parent.name.startswith(".")
)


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
    listed = found(r"^\| \[.*?\]\((docs/.*?)\)", read("README.md"))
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


def test_every_command_and_option_is_described():
    page = read("docs/commands.md")
    commands = dict(help_texts())
    assert "operations resolve" in commands
    for command, text in commands.items():
        assert re.search(rf"^(\| `|    )(picket )?{command}\b", page, re.MULTILINE), command
        assert found(r"--[a-z-]+", text) <= found(r"--[a-z-]+", page), command


def test_every_test_that_the_manual_names_exists():
    page = read("docs/testing.md")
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
