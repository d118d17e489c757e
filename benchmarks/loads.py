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

from app.services import accounts, seasons
from app.services.core.actors import OPERATOR, Role
from app.services.core.archive import Archive
from app.settings import Settings
from benchmarks import archives
from benchmarks.measuring import Line, megabytes
from tests.support.processes import Server, family_of

_BURSTS = 10
_PUBLIC = (
    *("/players/1", "/feed.atom", "/events/1", "/series/1", "/embed/series/1", "/embed/players/1", "/matches?q=last"),
    *("/?as_of=2025-01-01", "/api/v1/players/1/placings", "/api/v1/series/1/table", "/api/v1/matches?limit=1000"),
)
_MATCH = f'{{"played_on": "{archives.LAST_DAY}", "winner": 1, "loser": 2, "length": 7}}'
Load = Callable[[], Coroutine[Any, Any, object]]


class _Site:
    def __init__(self, server: Server, token: str, series_id: int) -> None:
        self.server, self._token, self.series_id, self.peak = server, token, series_id, 0.0

    async def ask(self, path: str, body: str = "", patience: float = 600) -> int:
        """The status, or 0 for a client that gives up."""
        reader, writer = await asyncio.open_connection("127.0.0.1", self.server.port)
        own = (
            f"Authorization: Bearer {self._token}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n"
        )
        head = (
            f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: here\r\nConnection: close\r\n{own if body else ''}"
        )
        with closing(writer), suppress(TimeoutError):
            writer.write(f"{head}\r\n{body}".encode())
            async with asyncio.timeout(patience):
                status = int((await reader.readline()).split()[1])
                while await reader.read(1 << 20):
                    pass
                return status
        return 0

    async def timed(self, path: str = "/api/v1/matches?rematch=true", body: str = _MATCH) -> float:
        started = time.perf_counter()
        if (status := await self.ask(path, body)) not in (200, 201):
            raise RuntimeError(f"{path} gave {status}.")
        return (time.perf_counter() - started) * 1000

    def memory(self) -> float:
        total = 0.0
        for pid in family_of(self.server.process.pid):
            with suppress(OSError, KeyError):
                total += megabytes(pid, "VmRSS")
        return total

    async def posts_during(self, load: Load) -> list[float]:
        running, times = asyncio.create_task(load()), list[float]()
        while not times or not running.done():
            await asyncio.sleep(0.2)
            times.append(await self.timed())
            await self.timed("/healthz", "")
            self.peak = max(self.peak, self.memory())
        await running
        return times

    def _ticks(self) -> int:
        total = 0
        for pid in family_of(self.server.process.pid):
            with suppress(OSError):
                total += sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]))
        return total

    def seconds_until_idle(self) -> float:
        """Until half a second passes in which the worker and its helper use less than a twentieth of a core."""
        started = time.perf_counter()
        while True:
            before, waited = self._ticks(), time.perf_counter() - started
            time.sleep(0.5)
            if self._ticks() - before <= 2:
                return waited

    def against_idle(self, work: str, load: Load) -> Iterator[Line]:
        idle = median(asyncio.run(self.posts_during(partial(asyncio.sleep, 2))))
        loaded = median(asyncio.run(self.posts_during(load)))
        rest = self.seconds_until_idle()
        yield Line(f"A post during {work}, against idle", loaded, idle, "ms", at_most=10)
        yield Line("… until all is idle", rest, None, "s", at_most=5)


@contextmanager
def _serving(url: str, folder: Path) -> Iterator[_Site]:
    """With a series of all events, the day's backup taken, and no limit by address, since every client has the same."""
    with closing(archives.opened(url)) as archive, archive.writing(OPERATOR) as tx:
        token = accounts.add_token(
            tx, accounts.add_user(tx, accounts.NewUser(name="crowded", role=Role.ADMIN)).id
        ).token
        rule, since = seasons.SeriesRule(attendance=1, win=2, places={1: 3}), date(1970, 1, 1)
        series = seasons.add(tx, seasons.NewSeries(name="All", since=since, until=archives.LAST_DAY, rule=rule))
    with closing(Archive(Settings(database_url=url, backup_folder=(kept := Path(mkdtemp(dir=folder)))))) as archive:
        archive.backups.keep_up()
    with Server(url, folder, request_log=False, costly_limit=0, backup_folder=kept) as server:
        yield _Site(server, token, series.id)


async def _together(clients: int, client: Callable[[int], Coroutine[Any, Any, object]]) -> None:
    await asyncio.gather(*map(client, range(clients)))


def _past_pdfs(site: _Site) -> Iterator[Line]:
    days = (archives.LAST_DAY - timedelta(n % 1000) for n in count())

    async def client(_: int) -> None:
        end = time.monotonic() + 15
        while time.monotonic() < end:
            await site.ask(f"/api/v1/ranking?format=pdf&as_of={next(days)}", patience=3)
            await asyncio.sleep(0.1)

    yield from site.against_idle("25 clients who ask for past PDFs and give up", partial(_together, 25, client))


def _bursts(site: _Site) -> Iterator[Line]:
    dice = Random(1)

    async def client(_: int) -> None:
        for _ in range(3):
            player, day = dice.randint(1, archives.PLAYERS), archives.LAST_DAY - timedelta(dice.randrange(100))
            files = (f"/api/v1/ranking?format={each}" for each in ("pdf", "xlsx", f"csv&as_of={day}"))
            pages = "/", "/matches", f"/players/{player}", "/players/1", "/how-it-works", f"/?as_of={day}"
            await site.ask(dice.choice([*files, "/api/v1/exports/matches.csv", *pages]), patience=4)

    idle, times, peaks = median(asyncio.run(site.posts_during(partial(asyncio.sleep, 2)))), [], []
    for _ in range(_BURSTS):
        site.peak = 0
        times += asyncio.run(site.posts_during(partial(_together, 30, client)))
        peaks.append(site.peak)
    yield Line("A post during ten bursts of 30 clients, against idle", median(times), idle, "ms")
    yield Line("… the peak memory, with the helper", max(peaks), None, "MB", at_most=400)
    yield Line("… in the last three, against the first three", max(peaks[-3:]), max(peaks[:3]), "MB", at_most=1.15)


def _exports(site: _Site) -> Iterator[Line]:
    days = (archives.LAST_DAY + timedelta(n) for n in count())

    def export(patience: float, _: int) -> Coroutine[Any, Any, int]:
        return site.ask(f"/api/v1/exports/matches.csv?until={next(days)}", patience=patience)

    async def with_the_front_page() -> None:
        running = asyncio.create_task(_together(10, partial(export, 600)))
        while not running.done():
            await site.timed("/", "")
            await asyncio.sleep(1)

    def anonymising(player: int) -> Coroutine[Any, Any, float]:
        return site.timed(f"/api/v1/players/{player}/anonymise", '{"reason": "Asked for it"}')

    async def while_exporting(players: range) -> list[float]:
        running, times = asyncio.create_task(_together(3, partial(export, 600))), []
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
    """Of different days, so that none is kept."""
    paths = [f"/api/v1/ranking?format=csv&as_of={archives.LAST_DAY - timedelta(n)}" for n in range(4)]
    first, *later = (asyncio.run(site.timed(path, "")) for path in paths)
    yield Line("The first download after a start, against the next", first, median(later), "ms", at_most=5)


def _public_pages(site: _Site) -> Iterator[Line]:
    async def visitor(path: str, _: int) -> None:
        end = time.monotonic() + 3
        while time.monotonic() < end:
            await site.ask(path.replace("series/1", f"series/{site.series_id}"))

    idle = median(asyncio.run(site.posts_during(partial(asyncio.sleep, 2))))
    for path in _PUBLIC:
        loaded = median(asyncio.run(site.posts_during(partial(_together, 20, partial(visitor, path)))))
        yield Line(f"A post while 20 visitors open `{path}`, against idle", loaded, idle, "ms", at_most=10)


def crowding(url: str, folder: Path) -> Iterator[Line]:
    with _serving(url, folder) as site:
        for load in (_first_downloads, _public_pages, _past_pdfs, _bursts, _exports):
            yield from load(site)


def a_long_series(url: str, folder: Path) -> Iterator[Line]:
    with _serving(url, folder) as site, urlopen(f"{site.server.url}/series/{site.series_id}") as page:
        yield Line("The page of a series of all its events", len(page.read()) / 2**20, None, "MB", at_most=1)
        yield Line("… the worker's peak memory", megabytes(site.server.process.pid), None, "MB", at_most=400)
