"""A secretary's posts while anonymous clients ask one worker for costly things, on loopback."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import timedelta
from functools import partial
from itertools import count
from pathlib import Path
from random import Random
from statistics import median
from typing import Any

from app.services import accounts
from app.services.core.actors import OPERATOR, Role
from benchmarks import archives
from benchmarks.measuring import Line, megabytes
from tests.support.processes import Server, family_of

_PLAYERS, _BURSTS = 3000, 10
_MATCH = f'{{"played_on": "{archives.LAST_DAY}", "winner": 1, "loser": 2, "length": 7}}'
Load = Callable[[], Coroutine[Any, Any, object]]


class _Site:
    def __init__(self, server: Server, token: str) -> None:
        self.server, self._token, self.peak = server, token, 0.0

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

    async def timed(self, path: str = "/api/v1/matches", body: str = _MATCH) -> float:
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
        idle = median(asyncio.run(self.posts_during(partial(asyncio.sleep, 4))))
        loaded = median(asyncio.run(self.posts_during(load)))
        rest = self.seconds_until_idle()
        yield Line(f"A post during {work}, against idle", loaded, idle, "ms", at_most=10)
        yield Line("… until all is idle", rest, None, "s", at_most=5)


@contextmanager
def _serving(url: str, folder: Path, matches: int) -> Iterator[_Site]:
    """With no limit by address, since every client has the same."""
    archives.build(url, folder, matches, _PLAYERS)
    with closing(archives.opened(url)) as archive, archive.writing(OPERATOR) as tx:
        token = accounts.add_token(tx, accounts.add_user(tx, accounts.NewUser(name="admin", role=Role.ADMIN)).id).token
    with Server(url, folder, request_log=False, costly_limit=0) as server:
        yield _Site(server, token)


async def _together(clients: int, client: Callable[[int], Coroutine[Any, Any, object]]) -> None:
    await asyncio.gather(*map(client, range(clients)))


def _past_pdfs(site: _Site) -> Iterator[Line]:
    days = (archives.LAST_DAY - timedelta(n % 1000) for n in count())

    async def client(_: int) -> None:
        end = time.monotonic() + 30
        while time.monotonic() < end:
            await site.ask(f"/api/v1/ranking?format=pdf&as_of={next(days)}", patience=3)
            await asyncio.sleep(0.1)

    yield from site.against_idle("25 clients who ask for past PDFs and give up", partial(_together, 25, client))


def _bursts(site: _Site) -> Iterator[Line]:
    dice = Random(1)

    async def client(_: int) -> None:
        for _ in range(3):
            player, day = dice.randint(1, _PLAYERS), archives.LAST_DAY - timedelta(dice.randrange(100))
            files = (f"/api/v1/ranking?format={each}" for each in ("pdf", "xlsx", f"csv&as_of={day}"))
            pages = "/", "/matches", f"/players/{player}", "/players/1", "/how-it-works", f"/?as_of={day}"
            await site.ask(dice.choice([*files, "/api/v1/exports/matches.csv", *pages]), patience=4)

    idle, times, peaks = median(asyncio.run(site.posts_during(partial(asyncio.sleep, 4)))), [], []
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
    idle = median(asyncio.run(anonymising(player)) for player in range(100, 105))
    loaded = median(asyncio.run(while_exporting(range(105, 110))))
    yield Line("Anonymising during three exports, against idle", loaded, idle, "ms", at_most=3)


def crowding(new_database: Callable[[], str], folder: Path) -> Iterator[Line]:
    with _serving(new_database(), folder, 10_000) as site:
        yield from _past_pdfs(site)
        yield from _bursts(site)
    with _serving(new_database(), folder, 100_000) as site:
        yield from _exports(site)
