"""The pages and files that grow with the archive, and publishing and restoring."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from datetime import UTC, datetime, time
from functools import partial
from itertools import count
from pathlib import Path
from uuid import uuid4

import time_machine
from fastapi.testclient import TestClient

from app.main import create_app
from app.services import accounts
from app.services.core.actors import OPERATOR
from app.services.core.archive import Archive
from app.services.lists import open_data, publishing, rendering
from app.services.operations import backups
from app.services.operations.backups import restore
from app.settings import Settings
from benchmarks import archives, bare_reads, storage
from benchmarks.bare import Driver
from benchmarks.measuring import Line, in_new_process, in_turns, seconds, timed_in_turns
from tests.support.client import admin_token

_FRONT_PAGE = "The front page after a post, against a bare query and sort"
_TITLES = (f"Norpunkt {uuid4()}" for _ in count())


def _reader(stack: ExitStack, url: str) -> Callable[[str], object]:
    """Start the service within this process, and return a function that gets a path from it."""
    with closing(archives.opened(url)) as archive:
        accounts.add_first_admin(archive)  # Or the service would announce one.
    client = stack.enter_context(TestClient(create_app(Settings(database_url=url, request_log=False))))
    return lambda path: client.get(path).raise_for_status()


def _publish(archive: Archive) -> int:
    """Publish an edition of the archive's last day under a new title, and return its id."""
    with archive.writing(OPERATOR) as tx:
        return publishing.publish(tx, publishing.NewEdition(title=next(_TITLES), as_of=archives.LAST_DAY)).id


def _export(archive: Archive) -> None:
    """Write all matches as CSV, and throw the file away."""
    with archive.reading() as tx:
        rendering.render(open_data.all_matches(tx), "csv", "en").content.close()


def _after_a_post(archive: Archive, read: Callable[[str], object], path: str) -> float:
    """Post a match, which empties the cache, and return the seconds that it then takes to read a path."""
    storage.post_today(archive, 0)
    return seconds(partial(read, path))


def a_long_list(url: str, size: int) -> Iterator[Line]:
    """Time the front page of a large archive after a post, against a bare query and sort.

    The target is for this one. In a short list, writing the page's 100 rows outweighs reading the players.
    """
    with ExitStack() as stack:
        archive = stack.enter_context(closing(archives.opened(url)))
        driver = Driver(url)
        stack.callback(driver.db.close)
        page = partial(_after_a_post, archive, _reader(stack, url), "/")
        ours, baseline = in_turns([page, partial(seconds, partial(bare_reads.sorted_players, driver))], 21)
        yield Line(f"{_FRONT_PAGE}, at {size:,}", ours * 1000, baseline * 1000, "ms", at_most=2)


def the_week(url: str, size: int) -> Iterator[Line]:
    """Time the front page just after a post, against that post. The clock stands on the archive's last day."""
    token = admin_token(url, "benchmark")
    match = {"played_on": str(archives.LAST_DAY), "winner": 1, "loser": 2, "length": 7}
    service = create_app(Settings(database_url=url, request_log=False))
    with time_machine.travel(datetime.combine(archives.LAST_DAY, time(12), UTC)), TestClient(service) as client:

        def post() -> None:
            """Post a match as a club's program does."""
            headers = {"Authorization": f"Bearer {token}"}
            client.post("/api/v1/matches?rematch=true", json=match, headers=headers).raise_for_status()

        baseline, ours = timed_in_turns([post, lambda: client.get("/").raise_for_status()], 31)
    work = f"The front page with a full week after a post, against the post, at {size:,}"
    yield Line(work, ours * 1000, baseline * 1000, "ms", at_most=5)


def reading(url: str) -> Iterator[Line]:
    """Time some pages after a post, the export of all matches, and publishing, each against its baseline."""
    with ExitStack() as stack:
        read = _reader(stack, url)
        archive = stack.enter_context(closing(archives.opened(url)))
        driver = Driver(url)
        stack.callback(driver.db.close)

        for work, path, bare, limit in (
            (_FRONT_PAGE, "/", partial(bare_reads.sorted_players, driver), None),
            (
                "The keenest player's page after a post, against a bare read",
                "/players/1",
                partial(bare_reads.matches_of, driver, 1),
                3,
            ),
            (
                "**How it works** after a post, against its warm time",
                "/how-it-works",
                partial(read, "/how-it-works"),
                2,
            ),
        ):
            first = seconds(partial(read, path))
            ours, baseline = in_turns([partial(_after_a_post, archive, read, path), partial(seconds, bare)], 21)
            yield Line(work, ours * 1000, baseline * 1000, "ms", at_most=limit)
        yield Line("… when its figures are worked out anew", first, None, "s")
        ours, baseline = timed_in_turns([partial(_export, archive), partial(bare_reads.all_matches, driver)], 3)
        yield Line("All matches as CSV, against the bare driver with `csv.writer`", ours, baseline, "s", at_most=3)

        yield from _publishing(archive, driver)


def growing(urls: dict[int, str]) -> Iterator[Line]:
    """Time a page of an edition and of an import's matches in the large archive, against the usual one."""
    smallest, largest = urls
    for url in urls.values():
        with closing(archives.opened(url)) as archive:
            _publish(archive)
    with ExitStack() as stack:
        small, large = (_reader(stack, url) for url in urls.values())
        for work, path in (
            ("One page of an edition", "/api/v1/editions/1/ranking?offset=1000"),
            ("One page of an import's matches", "/api/v1/matches?import_id=2"),
        ):
            ours, baseline = timed_in_turns([partial(large, path), partial(small, path)], 51)
            yield Line(f"{work} at {largest:,}, against {smallest:,}", ours * 1000, baseline * 1000, "ms", at_most=1.5)


def _publishing(archive: Archive, driver: Driver) -> Iterator[Line]:
    """Time publishing an edition, against the bare inserts of its rows."""

    def bare() -> float:
        """Return the seconds that the bare driver takes to insert and commit an edition's rows."""
        columns, rows = bare_reads.frozen_rows(driver, 1)
        return seconds(partial(driver.insert, "edition_rows", columns, rows)) + seconds(driver.db.commit)

    def preview() -> None:
        """Work out an edition's rows with nothing cached."""
        with archive.reading() as tx:
            archive.values.clear()
            publishing.preview(tx, publishing.NewEdition(title="Proof", as_of=archives.LAST_DAY))

    ours, baseline, unstored = in_turns(
        [partial(seconds, partial(_publish, archive)), bare, partial(seconds, preview)], 15
    )
    yield Line("Publishing, against the bare inserts", ours * 1000, baseline * 1000, "ms", at_most=3)
    yield Line("… of which working out the rows", unstored * 1000, None, "ms")


def _restore(url: str, path: Path) -> None:
    """Restore a backup into an empty database, which also verifies it."""
    with closing(archives.opened(url)) as archive, archive.writing(OPERATOR) as tx, path.open("rb") as file:
        restore(tx, file)


def restoring(url: str, new_database: Callable[[], str], folder: Path) -> Iterator[Line]:
    """Time a backup, and restoring it against the bare inserts, and measure the restore's peak memory."""
    path = folder / "backup"
    with closing(archives.opened(url)) as archive, archive.reading() as tx, path.open("wb") as out:
        yield Line("Backing up", seconds(partial(backups.back_up, tx, out)), None, "s")
    ours, baseline = (
        in_new_process(each, archives.migrated(new_database()), path) for each in (_restore, bare_reads.restore)
    )
    yield Line("Restoring and verifying, against the bare inserts", ours.seconds, baseline.seconds, "s", at_most=3)
    yield Line("… its peak memory", ours.megabytes, None, "MB", at_most=500)
