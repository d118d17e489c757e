"""A secretary's posts while anonymous clients crowd one worker, on loopback."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import date, timedelta
from functools import partial
from itertools import count
from pathlib import Path
from random import Random
from statistics import median
from tempfile import mkdtemp
from typing import Any
from urllib.request import urlopen
from uuid import uuid4

from app.services import accounts, seasons
from app.services.core.actors import OPERATOR, Role
from app.services.core.archive import Archive
from app.settings import Settings
from benchmarks import archives, bare_reads
from benchmarks.bare import Driver
from benchmarks.measuring import Line, in_turns, megabytes, seconds
from tests.support.processes import Server, family_of

_BURSTS = 10
_PUBLIC = (
    *("/players/1", "/feed.atom", "/events/1", "/series/1", "/embed/series/1", "/embed/players/1", "/matches?q=last"),
    *("/?as_of=2025-01-01", "/api/v1/players/1/placings", "/api/v1/series/1/table", "/api/v1/matches?limit=1000"),
)
_MATCH = f'{{"played_on": "{archives.LAST_DAY}", "winner": 1, "loser": 2, "length": 7}}'
Load = Callable[[], Coroutine[Any, Any, object]]


class _Site:
    """A running service, with ways to send it requests and to watch its processes."""

    def __init__(self, server: Server, token: str, series_id: int) -> None:
        self.server = server
        self._token = token
        self.series_id = series_id
        self.peak = 0.0

    async def ask(self, path: str, body: str = "", patience: float = 600) -> int:
        """Send a GET, or an admin's POST if there is a body. Return the status, or 0 after `patience` seconds."""
        reader, writer = await asyncio.open_connection("127.0.0.1", self.server.port)
        method = "POST" if body else "GET"
        head = f"{method} {path} HTTP/1.1\r\nHost: here\r\nConnection: close\r\n"
        if body:
            head += f"Authorization: Bearer {self._token}\r\n"
            head += f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n"
        with closing(writer), suppress(TimeoutError):
            writer.write(f"{head}\r\n{body}".encode())
            async with asyncio.timeout(patience):
                status = int((await reader.readline()).split()[1])
                while await reader.read(1 << 20):
                    pass
                return status
        return 0

    async def timed(self, path: str = "/api/v1/matches?rematch=true", body: str = _MATCH) -> float:
        """Return the milliseconds that a request takes, by default a post of a match. Raise if it fails."""
        started = time.perf_counter()
        status = await self.ask(path, body)
        if status not in (200, 201):
            raise RuntimeError(f"{path} gave {status}.")
        return (time.perf_counter() - started) * 1000

    def memory(self) -> float:
        """Return the resident megabytes of the worker and its child processes."""
        total = 0.0
        for pid in family_of(self.server.process.pid):
            with suppress(OSError, KeyError):
                total += megabytes(pid, "VmRSS")
        return total

    async def posts_during(self, load: Load) -> list[float]:
        """Post a match five times a second while a load runs, and return the times. It also updates `peak`."""
        running = asyncio.create_task(load())
        times: list[float] = []
        while not times or not running.done():
            await asyncio.sleep(0.2)
            times.append(await self.timed())
            await self.timed("/healthz", "")
            self.peak = max(self.peak, self.memory())
        await running
        return times

    def _ticks(self) -> int:
        """Return the clock ticks of processor time that the worker and its child processes have used."""
        total = 0
        for pid in family_of(self.server.process.pid):
            with suppress(OSError):
                total += sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]))
        return total

    def seconds_until_idle(self) -> float:
        """Wait until the worker and its helper are idle, and return the seconds that it took.

        They are idle when half a second passes in which they use less than a twentieth of a core.
        """
        started = time.perf_counter()
        while True:
            before = self._ticks()
            waited = time.perf_counter() - started
            time.sleep(0.5)
            if self._ticks() - before <= 2:
                return waited

    def against_idle(self, work: str, load: Load) -> Iterator[Line]:
        """Time posts during a load against idle ones, and how long the service works on after the load."""
        idle = median(asyncio.run(self.posts_during(partial(asyncio.sleep, 2))))
        loaded = median(asyncio.run(self.posts_during(load)))
        rest = self.seconds_until_idle()
        yield Line(f"A post during {work}, against idle", loaded, idle, "ms", at_most=10)
        yield Line("… until all is idle", rest, None, "s", at_most=5)


@contextmanager
def _serving(url: str, folder: Path) -> Iterator[_Site]:
    """Serve an archive with a new admin and a series of all events, and with the day's backup taken.

    There is no limit by address, since every client has the same.
    """
    with closing(archives.opened(url)) as archive, archive.writing(OPERATOR) as tx:
        admin = accounts.add_user(tx, accounts.NewUser(name=f"crowded {uuid4()}", role=Role.ADMIN))
        token = accounts.add_token(tx, admin.id).token
        rule = seasons.SeriesRule(attendance=1, win=2, places={1: 3})
        since = date(1970, 1, 1)
        series = seasons.add(
            tx, seasons.NewSeries(name=f"All {admin.id}", since=since, until=archives.LAST_DAY, rule=rule)
        )
    backup_folder = Path(mkdtemp(dir=folder))
    with closing(Archive(Settings(database_url=url, backup_folder=backup_folder))) as archive:
        archive.backups.back_up_if_due()
    with Server(url, folder, request_log=False, costly_limit=0, backup_folder=backup_folder) as server:
        yield _Site(server, token, series.id)


async def _together(clients: int, client: Callable[[int], Coroutine[Any, Any, object]]) -> None:
    """Run so many clients at once, each with its number, and wait for them all."""
    await asyncio.gather(*map(client, range(clients)))


def _past_pdfs(site: _Site) -> Iterator[Line]:
    """Time posts while 25 clients ask for PDFs of past lists and give up."""
    days = (archives.LAST_DAY - timedelta(number % 1000) for number in count())

    async def client(_: int) -> None:
        end = time.monotonic() + 15
        while time.monotonic() < end:
            await site.ask(f"/api/v1/ranking?format=pdf&as_of={next(days)}", patience=3)
            await asyncio.sleep(0.1)

    yield from site.against_idle("25 clients who ask for past PDFs and give up", partial(_together, 25, client))


def _bursts(site: _Site) -> Iterator[Line]:
    """Time posts during bursts of 30 clients who ask for pages and files, and measure the peak memory."""
    dice = Random(1)

    async def client(_: int) -> None:
        for _ in range(3):
            player = dice.randint(1, archives.PLAYERS)
            day = archives.LAST_DAY - timedelta(dice.randrange(100))
            files = (f"/api/v1/ranking?format={each}" for each in ("pdf", "xlsx", f"csv&as_of={day}"))
            pages = "/", "/matches", f"/players/{player}", "/players/1", "/how-it-works", f"/?as_of={day}"
            await site.ask(dice.choice([*files, "/api/v1/exports/matches.csv", *pages]), patience=4)

    idle = median(asyncio.run(site.posts_during(partial(asyncio.sleep, 2))))
    times = []
    peaks = []
    for _ in range(_BURSTS):
        site.peak = 0
        times += asyncio.run(site.posts_during(partial(_together, 30, client)))
        peaks.append(site.peak)
    yield Line("A post during ten bursts of 30 clients, against idle", median(times), idle, "ms")
    yield Line("… the peak memory, with the helper", max(peaks), None, "MB", at_most=500)
    yield Line("… in the last three, against the first three", max(peaks[-3:]), max(peaks[:3]), "MB", at_most=1.15)


def _exports(site: _Site) -> Iterator[Line]:
    """Time posts and anonymising while clients export all matches, patiently or not."""
    days = (archives.LAST_DAY + timedelta(number) for number in count())

    def export(patience: float, _: int) -> Coroutine[Any, Any, int]:
        """Ask for all matches, at an address that has no cached answer."""
        return site.ask(f"/api/v1/exports/matches.csv?until={next(days)}", patience=patience)

    async def with_the_front_page() -> None:
        """Run ten exports, and open the front page each second meanwhile."""
        running = asyncio.create_task(_together(10, partial(export, 600)))
        while not running.done():
            await site.timed("/", "")
            await asyncio.sleep(1)

    def anonymising(player: int) -> Coroutine[Any, Any, float]:
        """Anonymise a player, and return the milliseconds that it took."""
        return site.timed(f"/api/v1/players/{player}/anonymise", '{"reason": "Asked for it"}')

    async def while_exporting(players: range) -> list[float]:
        """Return the time that it takes to anonymise each player while three exports run."""
        running = asyncio.create_task(_together(3, partial(export, 600)))
        times = []
        for player in players:
            await asyncio.sleep(0.3)
            times.append(await anonymising(player))
        await running
        return times

    yield from site.against_idle("8 exports that are dropped at once", partial(_together, 8, partial(export, 0.05)))
    yield from site.against_idle("10 patient exports, with the front page answering", with_the_front_page)
    idle = median(asyncio.run(anonymising(player)) for player in range(100, 103))
    loaded = median(asyncio.run(while_exporting(range(103, 106))))
    yield Line("Anonymising during three exports, against idle", loaded, idle, "ms", at_most=3)


def _first_downloads(site: _Site) -> Iterator[Line]:
    """Time the first download after a start, against the next. They are of different days, so none is cached."""
    paths = [f"/api/v1/ranking?format=csv&as_of={archives.LAST_DAY - timedelta(number)}" for number in range(4)]
    first, *later = (asyncio.run(site.timed(path, "")) for path in paths)
    yield Line("The first download after a start, against the next", first, median(later), "ms", at_most=5)


def _public_pages(site: _Site) -> Iterator[Line]:
    """Time posts while 20 visitors open one public page, for each page in turn."""

    async def visitor(path: str, _: int) -> None:
        """Open a page again and again for three seconds."""
        end = time.monotonic() + 3
        while time.monotonic() < end:
            await site.ask(path.replace("series/1", f"series/{site.series_id}"))

    idle = median(asyncio.run(site.posts_during(partial(asyncio.sleep, 2))))
    for path in _PUBLIC:
        loaded = median(asyncio.run(site.posts_during(partial(_together, 20, partial(visitor, path)))))
        yield Line(f"A post while 20 visitors open `{path}`, against idle", loaded, idle, "ms", at_most=10)


def crowding(url: str, folder: Path) -> Iterator[Line]:
    """Serve an archive, and yield the lines of every load in turn."""
    with _serving(url, folder) as site:
        for load in (_first_downloads, _public_pages, _past_pdfs, _bursts, _exports):
            yield from load(site)


def the_records(url: str, folder: Path) -> Iterator[Line]:
    """Time the records just after a post against a bare read of all matches, and a post while they are counted."""
    driver = Driver(url)
    with closing(driver.db), _serving(url, folder) as site:

        def after_a_post() -> float:
            """Post a match, which empties the cache, and return the seconds that the records then take."""
            asyncio.run(site.timed())
            return asyncio.run(site.timed("/api/v1/records", "")) / 1000

        async def visitor() -> None:
            """Open the page of records again and again for five seconds. Each post has them counted anew."""
            end = time.monotonic() + 5
            while time.monotonic() < end:
                await site.timed("/records", "")

        ours, baseline = in_turns([after_a_post, partial(seconds, partial(bare_reads.every_match, driver))], 7)
        yield Line("The records after a post, against a bare read of all matches", ours, baseline, "s", at_most=3)
        idle = median(asyncio.run(site.posts_during(partial(asyncio.sleep, 3))))
        loaded = median(asyncio.run(site.posts_during(visitor)))
        yield Line("A post while the records are counted, against idle", loaded, idle, "ms", at_most=1.5)


def a_long_series(url: str, folder: Path) -> Iterator[Line]:
    """Measure the size of the page of a series with all events, and the worker's peak memory."""
    with _serving(url, folder) as site, urlopen(f"{site.server.url}/series/{site.series_id}") as page:
        yield Line("The page of a series of all its events", len(page.read()) / 2**20, None, "MB", at_most=1)
        yield Line("… the worker's peak memory", megabytes(site.server.process.pid), None, "MB", at_most=500)
