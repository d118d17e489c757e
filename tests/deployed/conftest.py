import sys

import pytest


@pytest.fixture(autouse=True)
def _needs_signals():
    if sys.platform == "win32":
        pytest.skip("These tests send POSIX signals and run shell commands.")
