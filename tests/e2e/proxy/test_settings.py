"""Where settings come from, and what `serve` and `check` say about bad ones."""

import re

import pytest
from harness import run_picket

UPSTREAM = 'upstream = "http://127.0.0.1:9"\n'
BUCKETS = '[[origin]]\nurl = "https://{bucket}.store.test"\n'

# What follows the upstream's line, the line at fault, and a word of the message.
MISTAKES = [
    ('ledgr = "a.db"', 2, "did you mean ledger?"),
    ("listen = 8080", 2, "string"),
    ('listen = "127.0.0.1:70000"', 2, "listen"),
    ('listen = "a" "b"', 2, ""),
    (UPSTREAM, 2, "upstream"),
    ('ledger = "${NOT_SET_ANYWHERE}"', 2, "NOT_SET_ANYWHERE"),
    ("[defaults]\nwait = 30", 3, "duration"),
    ('[defaults]\nwait = "30"', 3, "wait"),
    ('[defaults]\nwait = "-1s"', 3, "wait"),
    ('[defaults]\ntimeout = "0s"', 3, "zero"),
    ('[defaults]\nkeep_key = "99999999999999999999d"', 3, "keep_key"),
    ('[defaults]\nmax_body = "lots"', 3, "max_body"),
    ('[defaults]\ntoken = "always"', 3, "required"),
    ('[defaults]\npath = "/a"', 3, "unknown setting"),
    ("[defaults]\nunknown_on = [\n  502,\n  999]", 5, "statuses"),
    ('[defaults]\nignore_fields = ["at"]', 3, "ignore_fields"),
    ('[defaults]\nforward_key = "Host"', 3, "forward_key"),
    ('[defaults]\nfence = "{path"', 3, "fence"),
    ('[defaults]\nfence = "{fence}"', 3, "key_from"),
    ('[defaults]\nfence = "{header:Authorization}"', 3, "in clear"),
    ('[route]\npath = "/a"', 2, "double brackets"),
    ('[[route]]\nfence = "a"', 2, "path is missing"),
    ('[[route]]\npath = "orders"', 3, "path"),
    ('[[route]]\npath = "/{rest...}/a"', 3, "path"),
    ('[[route]]\npath = "/{id}"\nfence = "{name}"', 4, "captures no {name}"),
    ('[[route]]\npath = "/a"\nmethods = []', 4, "methods"),
    ('[[route]]\npath = "/a"\nupstream = "127.0.0.1:9"', 4, "URL"),
    ("[defaults]\nread = true", 3, "belongs in a [[route]]"),
    ('[defaults]\nkey_from = "{?cookie:id}"', 3, "in clear"),
    ('[[route]]\npath = "/a"\nwhen = "op=list"', 4, "must be a table"),
    ('[[route]]\npath = "/a"\nwhen = [\n{ "json:op" = 1 }]', 5, "must start with /"),
    ('[[route]]\npath = "/a"\nwhen = { op = "list" }', 4, "field:op"),
    ('[[route]]\npath = "/a"\nwhen = { "query:op" = [] }', 4, "never match"),
    ('[[route]]\npath = "/a"\n[[route.outcome]]\nwhen = { "query:a" = 1 }', 5, "no part of an"),
    ('[[route]]\npath = "/a"\nset_headers = { Idempotency-Key = "k" }', 4, "key"),
    ('[[origin]]\nurl = "https://shop.test/v1"', 3, "[[origin.route]]"),
    (BUCKETS + BUCKETS, 5, "an earlier origin"),
    (BUCKETS + 'set_headers = { Authorization = "x" }', 4, "needs an upstream"),
    (BUCKETS + '[[origin.route]]\nset_headers = { Authorization = "x" }', 5, "needs an upstream"),
    (BUCKETS + '[[origin.route]]\npath = "/{bucket}"', 5, "the name of the url's"),
    (BUCKETS + '[[origin.route]]\nmethods = ["DELTE"]', 5, "DELETE"),
]


def check(folder, config, *arguments, command="check"):
    (folder / "picket.toml").write_bytes(config if isinstance(config, bytes) else config.encode())
    return run_picket(command, "--config", "picket.toml", *arguments, cwd=folder)


@pytest.mark.parametrize("text, line, word", MISTAKES)
def test_a_mistake_is_reported_with_its_place(tmp_path, text, line, word):
    done = check(tmp_path, UPSTREAM + text)
    assert done.returncode == 2
    assert re.fullmatch(rf"picket\.toml:{line}:\d+: .*{re.escape(word)}.*\n", done.stderr)


def test_serve_reports_a_mistake_as_check_does_and_creates_nothing(tmp_path):
    config = ("\ufeff" + UPSTREAM + "[defaults]\n  wiat = '1s'\n").replace("\n", "\r\n")
    checked, served = [check(tmp_path, config, command=each) for each in ("check", "serve")]
    assert checked.stderr.startswith("picket.toml:3:3: ")
    assert (served.returncode, served.stderr) == (2, checked.stderr)
    assert [file.name for file in tmp_path.iterdir()] == ["picket.toml"]


def test_check_creates_nothing_and_works_beside_a_running_node(tmp_path, node):
    config = f'{UPSTREAM}listen = "{node.authority}"\naccess_log = "access.log"'
    assert check(tmp_path, config).returncode == check(node.folder, config).returncode == 0
    assert {file.name for file in tmp_path.iterdir()} == {"picket.toml", node.folder.name}


@pytest.mark.parametrize(
    "config, arguments, word",
    [
        ("", [], "there is no upstream"),
        (UPSTREAM.encode("utf-16"), [], "UTF-16"),
        (UPSTREAM, ["--upstream=ftp://127.0.0.1"], "--upstream: "),
        (UPSTREAM, ["--upstream=http://me:hush@127.0.0.1"], "password"),
        (UPSTREAM, ["--listen=nonsense"], "--listen: "),
        (UPSTREAM, ["--listen=0.0.0.0:0"], "--access"),
        (UPSTREAM, ["--api-listen=0.0.0.0:0"], "loopback"),
        (UPSTREAM, ["--fence={nothing:x}"], "--fence: "),
        (UPSTREAM, ["--no-such-flag"], "--no-such-flag"),
    ],
)
def test_bad_usage_exits_2_and_says_why(tmp_path, config, arguments, word):
    done = check(tmp_path, config, *arguments)
    assert done.returncode == 2 and word in done.stderr and "hush" not in done.stderr


def test_a_missing_file_is_named(tmp_path):
    done = run_picket("check", "--config", "absent.toml", cwd=tmp_path)
    assert done.returncode == 2 and done.stderr.startswith("absent.toml: ")


@pytest.mark.parametrize(
    "start, newline, slash", [("", "\r\n", ""), ("\ufeff", "\n", ""), ("", "\n", "/")]
)
def test_a_file_as_people_save_it_works_like_a_clean_one(serve, upstream, start, newline, slash):
    node = serve("", upstream=None, start=False)
    lines = [f'upstream = "{upstream.url}{slash}"', "[defaults]  # all", 'key = "required"']
    node.flags["config"].write_bytes((start + newline.join(lines)).encode())
    assert node.start().post("/orders").error == "key_required"
    node.get("/orders")
    assert upstream.requests[0].target == "/orders"


@pytest.mark.parametrize("winner", ["flag", "environment", "file"])
def test_a_flag_beats_the_environment_which_beats_the_file(serve, upstream, winner):
    env = {"PICKET_UPSTREAM": f"{upstream.url}/environment", "PICKET_FENCE": "environment"}
    node = serve(
        f'upstream = "{upstream.url}/file"\ndefaults.fence = "file"',
        env=env if winner != "file" else {},
        upstream=f"{upstream.url}/flag" if winner == "flag" else None,
        fence="flag" if winner == "flag" else None,
    )
    assert node.put("/a", fence=winner, token=1).status == 200
    assert upstream.requests[0].target == f"/{winner}/a"


def test_a_string_takes_variables_from_the_environment(serve, upstream):
    config = 'upstream = "${BASE}/v1"\ndefaults.fence = "${NAME}"'
    node = serve(config, upstream=None, env={"BASE": upstream.url, "NAME": 'a" # b'})
    assert node.put("/a", fence='a" # b', token=1).status == 200
    assert upstream.requests[0].target == "/v1/a"


@pytest.mark.parametrize("config, name", [("", "picket.db"), ('ledger = "a.db"', "a.db")])
def test_a_relative_ledger_lies_beside_the_file(serve, tmp_path, config, name):
    (tmp_path / "elsewhere.toml").write_text(config)
    node = serve(start=False)
    node.flags["config"] = "../elsewhere.toml"
    node.start()
    assert (tmp_path / name).exists() and not (node.folder / name).exists()


@pytest.mark.parametrize("listener", ["listen", "api_listen"])
def test_a_port_in_use_is_named(serve, node, listener):
    second = serve(start=False, **{listener: node.authority})
    done = run_picket(*second.arguments, cwd=second.folder)
    assert done.returncode == 1 and node.authority in done.stderr


def test_a_slip_is_refused_or_warned_of_at_its_place(tmp_path):
    def check(setting):
        lines = ['upstream = "http://127.0.0.1:1"', "[[route]]", 'path = "/mails"', setting]
        (tmp_path / "p.toml").write_text("\n".join(lines))
        done = run_picket("check", "--config", "p.toml", cwd=tmp_path, env={"EMPTY": ""})
        return done.returncode, done.stderr

    status, message = check('methods = ["PUT", "DELTE"]')
    assert status == 2 and message.startswith("p.toml:4:1: methods:") and "DELETE?" in message
    for setting in ('key_from = "mail"', 'fence = "${EMPTY}"'):
        status, message = check(setting)
        assert status == 0 and message.startswith("p.toml:4:1: ") and "warning" in message
