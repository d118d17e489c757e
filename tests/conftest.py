"""Databases, clients and the shared data. A test that takes `url` or `api` runs on both databases."""

import csv
import gc
import os
import shutil
import sys
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

from app.services.core.archive import Archive
from app.settings import Settings
from tests.support import postgres, processes
from tests.support.client import admin_token, in_process, over_http
from tests.support.passwords import use_a_quick_hash
from tests.support.processes import ROOT, Server

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")
use_a_quick_hash()
processes.may_fork = sys.platform == "linux"
gc.set_threshold(50_000)  # The default would walk the service's large, lasting schemas again and again.

for _name in [name for name in os.environ if name.startswith("NBF_")]:
    del os.environ[_name]


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Count a skipped test as a failure.")
    parser.addoption("--installs", action="store_true", help="Also install the project into clean venvs.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"Skipped under --no-skips: {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True)
def _own_working_folder(tmp_path_factory, monkeypatch):
    """On PostgreSQL the backups go to the working folder."""
    monkeypatch.chdir(tmp_path_factory.mktemp("work"))


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("The real data in ../shared/data is absent.")
    return folder


@pytest.fixture(scope="session")
def club_log(shared):
    with (shared / "club-log.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="session")
def club_log_standings(shared):
    with (shared / "club-log-ratings.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return {row["name"]: (pytest.approx(float(row["rating"]), abs=1e-5), int(row["matches"])) for row in rows}


@pytest.fixture(scope="session")
def cluster():
    if (programs := postgres.programs()) is None:
        pytest.skip("PostgreSQL is not installed: no initdb was found.")
    with closing(postgres.Cluster(programs)) as running:
        yield running


def _migrated(url):
    Archive(Settings(database_url=url)).migrated().close()
    return url


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    file = tmp_path_factory.mktemp("template") / "rating.db"
    _migrated(f"sqlite:///{file}")
    return file


@pytest.fixture(scope="session")
def postgres_template(cluster):
    return _migrated(cluster.new_database()).rpartition("/")[2]


@pytest.fixture
def new_database(request, tmp_path_factory):
    """Makes a database of either kind, migrated unless `bare`, and gives its URL."""

    def make(kind, *, bare=False):
        if kind == "sqlite":
            file = tmp_path_factory.mktemp("database") / "rating.db"
            if not bare:
                shutil.copy(request.getfixturevalue("sqlite_template"), file)
            return f"sqlite:///{file}"
        cluster = request.getfixturevalue("cluster")
        made = cluster.new_database("" if bare else f"TEMPLATE {request.getfixturevalue('postgres_template')}")
        request.addfinalizer(lambda: cluster.drop(made))
        return made

    return make


@pytest.fixture(params=["sqlite", "postgresql"])
def kind(request):
    return request.param


@pytest.fixture
def url(kind, new_database):
    return new_database(kind)


@pytest.fixture
def api(url):
    """An admin's client."""
    with in_process(url) as client:
        yield client


@pytest.fixture
def lite(new_database):
    """An admin's client on SQLite alone, for what does not depend on the database."""
    with in_process(new_database("sqlite")) as client:
        yield client


@pytest.fixture
def serve(tmp_path):
    """Starts a real server on a database, and gives it with an admin's client."""
    if sys.platform == "win32":
        pytest.skip("A server is stopped with POSIX signals.")
    started = []

    def start(url, **options):
        token = admin_token(url)
        started.append(server := Server(url, tmp_path, **options))
        return server.ready(), over_http(server, token)

    yield start
    for server in started:
        server.kill()
