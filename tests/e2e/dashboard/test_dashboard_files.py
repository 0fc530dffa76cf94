"""The files of the dashboard, as the API listener serves them."""

from harness import ROOT

TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
FILES = sorted(file for file in (ROOT / "proxy/api/assets").iterdir() if file.suffix in TYPES)


def test_a_file_needs_no_secret_and_may_load_nothing_from_outside(serve):
    node = serve('secret = [{ name = "ops", value = "an-operators-secret", role = "operator" }]')
    for file in FILES:
        answer = node.api.get("/" if file.name == "index.html" else f"/{file.name}")
        assert (answer.status, answer.body) == (200, file.read_bytes())
        assert answer["Content-Type"] == f"{TYPES[file.suffix]}; charset=utf-8"
        policy = dict(rule.split(" ", 1) for rule in answer["Content-Security-Policy"].split("; "))
        assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
        assert policy["script-src"] == policy["style-src"] == policy["connect-src"] == "'self'"
