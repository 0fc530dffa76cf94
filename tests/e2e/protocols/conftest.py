import pytest
from harness.certificates import Certificate


@pytest.fixture(scope="session")
def ca(tmp_path_factory):
    """A root CA that no system trusts."""
    return Certificate.root(tmp_path_factory.mktemp("certificates"))
