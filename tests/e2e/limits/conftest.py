"""Fixtures for the tests of limits."""

import shlex

import harness.node
import pytest


@pytest.fixture
def few_descriptors(tmp_path, monkeypatch):
    """After `few_descriptors(100)`, nodes start with that hard limit on open files."""

    def limit(count):
        script = tmp_path / "limited-picket"
        binary = shlex.quote(harness.BINARY)
        script.write_text(f'#!/bin/sh\nulimit -n {count}\nexec {binary} "$@"\n')
        script.chmod(0o700)
        monkeypatch.setattr(harness.node, "BINARY", script)

    return limit
