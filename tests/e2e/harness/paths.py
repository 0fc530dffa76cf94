"""A request takes one of two ways through picket, and HTTP must hold on both."""

import pytest

# Gives a test `key`: with none its write streams through, and with one it is an operation.
on_both_paths = pytest.mark.parametrize("key", [None, "k"], ids=["passing", "operation"])
