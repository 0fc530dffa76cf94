"""The Dockerfile, the compose file and the manifests, as far as they go without an engine."""

import json
import re

import pytest
from harness import ROOT, run_picket

pytestmark = pytest.mark.full

DOCKER = ROOT / "deploy/docker"
SECRETS = {"OPERATOR_SECRET": "o" * 16, "WORKER_SECRET": "w" * 16}
SETTINGS = "/etc/picket/picket.toml"
UPSTREAM = {"PICKET_UPSTREAM": "http://127.0.0.1:9000"}


def instruction(name):
    return re.findall(rf"^{name} (.*)", (DOCKER / "Dockerfile").read_text(), re.MULTILINE)[-1]


def check(arguments, settings, env):
    """Puts a container's `serve` through `picket check`, with `settings` in the mounted place."""
    assert arguments[0] == "serve" and SETTINGS in arguments
    flags = [settings if word == SETTINGS else word for word in arguments[1:]]
    done = run_picket("check", *flags, env=env)
    assert done.returncode == 0, done.stderr


def manifests(*names):
    yaml = pytest.importorskip("yaml")
    texts = [(ROOT / f"deploy/kubernetes/{name}.yaml").read_text() for name in names]
    return {each["kind"]: each for text in texts for each in yaml.safe_load_all(text)}


def test_the_images_command_is_valid_and_needs_secrets():
    check(json.loads(instruction("CMD")), DOCKER / "picket.toml", SECRETS | UPSTREAM)
    done = run_picket("check", "--config", DOCKER / "picket.toml", env=UPSTREAM)
    assert done.returncode == 2 and "OPERATOR_SECRET" in done.stderr


def test_compose_gives_two_nodes_valid_settings_and_one_ledger(run, tmp_path):
    given = SECRETS | UPSTREAM | {"POSTGRES_PASSWORD": "password"}
    output = run("docker-compose", "-f", DOCKER / "compose.yaml", "config", env=given, cwd=tmp_path)
    services = pytest.importorskip("yaml").safe_load(output)["services"]
    database = services.pop("postgres")["environment"]
    assert len(services) == 2
    for node in services.values():
        env = node["environment"]
        check(json.loads(instruction("CMD")), DOCKER / "picket.toml", env)
        assert env["PICKET_LEDGER"] == f"postgresql://{database['POSTGRES_USER']}@postgres/picket"
        assert env["PGPASSWORD"] == database["POSTGRES_PASSWORD"]


@pytest.fixture(params=["one-node", "many-nodes"])
def objects(request):
    found = manifests("common", "network-policy", request.param)
    found["workload"] = found.get("StatefulSet") or found["Deployment"]
    return found


def test_a_pod_has_valid_settings_and_the_volumes_and_ports_that_they_name(objects, tmp_path):
    workload = objects["workload"]["spec"]
    pod = workload["template"]["spec"]
    [container] = pod["containers"]
    settings = objects["ConfigMap"]["data"]["picket.toml"]
    (tmp_path / "picket.toml").write_text(settings)
    ledger = {each["name"]: "postgresql://127.0.0.1/picket" for each in container.get("env", [])}
    check(container["args"], tmp_path / "picket.toml", SECRETS | ledger)

    volumes = pod["volumes"] + [c["metadata"] for c in workload.get("volumeClaimTemplates", [])]
    mounts = container["volumeMounts"]
    assert {mount["name"] for mount in mounts} == {volume["name"] for volume in volumes}
    writable = [mount["mountPath"] for mount in mounts if not mount.get("readOnly")]
    assert re.search(r'spool_dir = "(.*)"', settings)[1] in writable
    assert "PICKET_LEDGER" in ledger or container["args"][-1].rpartition("/")[0] in writable

    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    assert list(ports.values()) == [int(p) for p in re.findall(r'listen = ".*:(\d+)"', settings)]
    assert {port["targetPort"] for port in objects["Service"]["spec"]["ports"]} == set(ports)
    assert pod["terminationGracePeriodSeconds"] > int(re.search(r'timeout = "(\d+)s', settings)[1])
    assert pod["securityContext"]["runAsUser"] == int(instruction("USER").split(":")[0]) != 0


def test_the_service_and_the_network_policy_select_pickets_pods(objects):
    workload = objects["workload"]["spec"]
    labels = workload["template"]["metadata"]["labels"]
    assert workload["selector"]["matchLabels"] == objects["Service"]["spec"]["selector"] == labels
    [rule] = objects["NetworkPolicy"]["spec"]["ingress"]
    assert rule["from"] == [{"podSelector": {"matchLabels": labels}}]
    port = re.search(r'upstream = ".*:(\d+)"', objects["ConfigMap"]["data"]["picket.toml"])[1]
    assert [each["port"] for each in rule["ports"]] == [int(port)]


def test_the_only_node_stays_in_its_service_while_it_is_not_ready():
    assert "path: /readyz" not in (ROOT / "deploy/kubernetes/one-node.yaml").read_text()
