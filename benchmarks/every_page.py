"""Every GET route and the everyday commands, just after a post, in two archives of weekly club evenings."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import cycle, permutations
from pathlib import Path
from statistics import median
from typing import NamedTuple

import httpx2

from app.services.core.actors import Role
from benchmarks import weekly_archive
from benchmarks.addresses import Address, every_address
from benchmarks.measuring import Line, seconds
from benchmarks.weekly_archive import Scene
from tests.support import processes
from tests.support.processes import Server

_YEARS = (2, 20)
_MOST_GROWTH = 1.5
_MOST_ROUNDS = 7
_ENOUGH_SECONDS = 2
"""Slow work gets no more rounds once it has taken so long in all."""
_LEAST_ROUNDS_WITH_A_LIMIT = 3
"""So the median is never the first time, in which a server loads templates and libraries."""
_COMMANDS = {"token list": 70, "user list": 70, "ranking": 100, "export players": None, "--help": None}
"""Each with as long as how many posts it may take."""
_PACK = "/api/v1/editions/latest/pack"
_LISTS_OF_EVERYONE = ("ranking", "export players")


class _Site:
    """A running service on one archive, with a client for it."""

    def __init__(self, database_url: str, scene: Scene, client: httpx2.Client) -> None:
        self._database_url = database_url
        self._scene = scene
        self._client = client
        self._as_admin = {"Authorization": f"Bearer {scene.tokens[Role.ADMIN]}"}
        self._pairs = cycle(permutations(scene.other_members, 2))
        self._outcomes = cycle((False, True))

    def _send(self, method: str, path: str, headers: dict[str, str], body: object = None) -> None:
        """Send a request. Raise unless it succeeds, or if it only leads to signing in."""
        response = self._client.request(method, path, headers=headers, json=body)
        if response.is_error or response.headers.get("location", "").startswith("/sign-in"):
            raise RuntimeError(f"{method} {path} cannot be timed: {response.status_code} {response.text[:2000]}")

    def back_up(self) -> None:
        """Take the day's backup, so that the service does not take it while it is timed."""
        self._send("POST", "/api/v1/backups", self._as_admin)

    def post(self) -> None:
        """Post one of today's matches, between the next pair of players."""
        winner, loser = next(self._pairs)
        match = {"played_on": str(self._scene.values["today"]), "winner": winner, "loser": loser, "length": 7}
        self._send("POST", "/api/v1/matches?rematch=true", self._as_admin, match)

    def correct(self) -> None:
        """Make one of last week's matches a friendly, or rated again."""
        change = {"rated": next(self._outcomes), "reason": "Benchmark"}
        self._send("PATCH", f"/api/v1/matches/{self._scene.values['match_id']}", self._as_admin, change)

    def open(self, address: Address) -> None:
        """Open an address as its reader."""
        self._send("GET", address.path_in(self._scene), address.headers_in(self._scene))

    def run(self, command: str) -> None:
        """Run a command on the archive, in a process of its own."""
        processes.run(self._database_url, *command.split(), check=True)


class _Times(NamedTuple):
    """The milliseconds of a post, and of some work just after it."""

    post: float
    work: float


def _after_a_post(
    sites: list[_Site], work: Callable[[_Site], None], least_rounds: int, most_rounds: int = _MOST_ROUNDS
) -> list[_Times]:
    """Post and then do the work, on each site in turn for some rounds. Return the medians for each site."""
    rounds: list[list[_Times]] = [[] for _ in sites]
    for number in range(1, most_rounds + 1):
        for site, times in zip(sites, rounds, strict=True):
            site.post()  # A server that has stood idle is slow with its first request.
            times.append(_Times(1000 * seconds(site.post), 1000 * seconds(partial(work, site))))
        spent = sum(each.work for times in rounds for each in times)
        if number >= least_rounds and spent > 1000 * _ENOUGH_SECONDS:
            break
    return [_Times(median(each.post for each in times), median(each.work for each in times)) for times in rounds]


def _lines(
    sites: list[_Site], name: str, work: Callable[[_Site], None], most_posts: int | None, *, may_grow: bool = False
) -> Iterator[Line]:
    """Time some work in the large archive against a post, and against the same work in the small one."""
    small, large = _after_a_post(sites, work, _LEAST_ROUNDS_WITH_A_LIMIT if most_posts else 1)
    yield Line(f"{name}, against a post", large.work, large.post, "ms", at_most=most_posts)
    yield Line(
        "… against a tenth of the years", large.work, small.work, "ms", at_most=None if may_grow else _MOST_GROWTH
    )


def _first_pack(site: _Site) -> Line:
    """Time a pack that the helper has not made before. Later ones reuse the PDFs that have not changed."""
    (pack,) = (address for address in every_address() if address.pattern == _PACK)
    (times,) = _after_a_post([site], partial(_Site.open, address=pack), least_rounds=1, most_rounds=1)
    return Line("The first pack after a start, against a post", times.work, times.post, "ms", at_most=pack.most_posts)


def in_two_archives(new_database: Callable[[], str], folder: Path) -> Iterator[Line]:
    """Build and serve a small and a large archive, and time a correction, every address and the commands."""
    with ExitStack() as stack:
        sites = []
        for years in _YEARS:
            url = new_database()
            scene = weekly_archive.build(url, years)
            backups = folder / f"backups-{years}"
            server = stack.enter_context(Server(url, folder, request_log=False, costly_limit=0, backup_folder=backups))
            client = stack.enter_context(closing(httpx2.Client(base_url=server.url, timeout=120, trust_env=False)))
            sites.append(_Site(url, scene, client))
            sites[-1].back_up()
        yield from _lines(sites, "Correcting last week's match", _Site.correct, None)
        yield _first_pack(sites[-1])
        for address in every_address():
            opening = partial(_Site.open, address=address)
            yield from _lines(sites, str(address), opening, address.most_posts, may_grow=address.may_grow)
        for command, most_posts in _COMMANDS.items():
            running = partial(_Site.run, command=command)
            yield from _lines(
                sites, f"`nbf-rating {command}`", running, most_posts, may_grow=command in _LISTS_OF_EVERYONE
            )
