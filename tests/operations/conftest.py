import sys

import pytest

from tests.support.client import admin_token, over_http
from tests.support.processes import Server


@pytest.fixture(autouse=True)
def _needs_signals():
    if sys.platform == "win32":
        pytest.skip("These tests send POSIX signals and run shell commands.")


@pytest.fixture
def serve(tmp_path):
    """Starts a real server on a database, and gives it with an admin's client."""
    started = []

    def start(url, **options):
        token = admin_token(url)
        started.append(server := Server(url, tmp_path, **options))
        return server.ready(), over_http(server, token)

    yield start
    for server in started:
        server.kill()
