"""Each file that gives picket's version gives the binary's."""

import re

import pytest
from harness import ROOT, run_picket

PLACES = {
    "CHANGELOG.md": r"(?m)^## (\d\S*)",
    "clients/python/pyproject.toml": r'(?m)^version = "(.*)"',
    "clients/typescript/package.json": r'"version": "(.*)"',
    "clients/typescript/package-lock.json": r'"version": "(.*)"',
    "deploy/docker/Dockerfile": r"-t picket:(\S+)",
    "deploy/kubernetes/many-nodes.yaml": r"image: picket:(\S+)",
    "deploy/kubernetes/one-node.yaml": r"image: picket:(\S+)",
    "proxy/api/assets/openapi.json": r'"version": "(.*)"',
}


@pytest.mark.parametrize("path", PLACES)
def test_a_file_has_the_binarys_version(path):
    version = re.search(PLACES[path], (ROOT / path).read_text())[1]
    assert run_picket("--version").stdout == f"picket {version}\n"
