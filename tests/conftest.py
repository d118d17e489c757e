"""Databases, clients and the shared data. A test that takes `url` or `api` runs on both databases."""

import csv
import gc
import os
import shutil
import sys
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import pytest
from hypothesis import HealthCheck, settings

from app.services.core.archive import Archive
from app.settings import Settings
from tests.support import postgres, processes
from tests.support.chance import seed_the_draws
from tests.support.client import admin_token, in_process, over_http
from tests.support.clock import start_clock
from tests.support.passwords import use_a_quick_hash
from tests.support.processes import ROOT, Server
from tests.support.reusing import Stock

start_clock()
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")
use_a_quick_hash()
processes.may_fork = sys.platform == "linux"
gc.set_threshold(200_000, 20, 100)  # The default would walk the service's large, lasting schemas again and again.

for _name in [name for name in os.environ if name.startswith(("NBF_", "FORWARDED_ALLOW_IPS"))]:
    del os.environ[_name]


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Count a skipped test as a failure.")
    parser.addoption("--installs", action="store_true", help="Also install the project into clean venvs.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Under --no-skips, report a skipped test as failed."""
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"Skipped under --no-skips: {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True)
def _own_working_folder(tmp_path_factory, monkeypatch):
    """On PostgreSQL the backups go to the working folder."""
    monkeypatch.chdir(tmp_path_factory.mktemp("work"))


@pytest.fixture(autouse=True)
def _same_draws():
    """A test gets the same draws, whichever tests ran before it."""
    seed_the_draws()


@pytest.fixture(scope="session")
def shared():
    """The folder of real data."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("The real data in ../shared/data is absent.")
    return folder


@pytest.fixture(scope="session")
def club_log(shared):
    """The rows of the real club log."""
    with (shared / "club-log.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="session")
def club_log_standings(shared):
    """The ratings that the club log must give, as they were worked out elsewhere."""
    with (shared / "club-log-ratings.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return {row["name"]: (pytest.approx(float(row["rating"]), abs=1e-5), int(row["matches"])) for row in rows}


@pytest.fixture(scope="session")
def cluster():
    """A PostgreSQL cluster of this worker's own."""
    if (programs := postgres.programs()) is None:
        pytest.skip("PostgreSQL is not installed: no initdb was found.")
    with closing(postgres.Cluster(programs)) as running:
        yield running


def _migrated(url):
    """Migrate a database, and return its URL."""
    Archive(Settings(database_url=url)).migrate().close()
    return url


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    """A migrated, empty file to copy."""
    file = tmp_path_factory.mktemp("template") / "rating.db"
    _migrated(f"sqlite:///{file}")
    return file


@pytest.fixture(scope="session")
def postgres_template(cluster):
    """The name of a migrated, empty database to copy."""
    return _migrated(cluster.new_database()).rpartition("/")[2]


@pytest.fixture(scope="session")
def databases():
    """The folder for the tests' SQLite files."""
    with TemporaryDirectory(prefix="nbf-sqlite-", dir=postgres.memory_folder(), ignore_cleanup_errors=True) as folder:
        yield folder


def _make_database(request, kind, *, bare=False):
    """Make a database of a kind, migrated unless `bare`, and return its URL."""
    if kind == "sqlite":
        file = Path(mkdtemp(dir=request.getfixturevalue("databases"))) / "rating.db"
        if not bare:
            shutil.copy(request.getfixturevalue("sqlite_template"), file)
        return f"sqlite:///{file}"
    template = "" if bare else f"TEMPLATE {request.getfixturevalue('postgres_template')}"
    return request.getfixturevalue("cluster").new_database(template)


@pytest.fixture
def new_database(request):
    """Makes a database of either kind, migrated unless `bare`, and gives its URL. The test may do anything to it."""

    def make(kind, *, bare=False):
        made = _make_database(request, kind, bare=bare)
        if kind == "postgresql":
            request.addfinalizer(partial(request.getfixturevalue("cluster").drop, made))
        return made

    return make


@pytest.fixture(scope="session")
def stock(sqlite_template):
    return Stock(sqlite_template)


@pytest.fixture
def lent(request, stock):
    """For `with`: the URL of an empty database of a kind. The test may change only its rows."""
    return partial(stock.lent, make=partial(_make_database, request))


@pytest.fixture(params=["sqlite", "postgresql"])
def kind(request):
    """Runs a test once for each kind of database."""
    return request.param


@pytest.fixture
def url(kind, lent):
    """The URL of an empty database, of each kind in turn."""
    with lent(kind) as found:
        yield found


@pytest.fixture
def another(lent):
    """For `with`: an admin's client of one more empty archive, of a kind and with any settings."""

    @contextmanager
    def opened(kind, **settings):
        with lent(kind) as url, in_process(url, **settings) as client:
            yield client

    return opened


@pytest.fixture
def api(url):
    """An admin's client."""
    with in_process(url) as client:
        yield client


@pytest.fixture
def lite(another):
    """An admin's client on SQLite alone, for what does not depend on the database."""
    with another("sqlite") as client:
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
