"""A large event and a club's season, as the API gives them."""

import csv
import io
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from datetime import timedelta
from functools import partial
from pathlib import Path
from random import Random

from fastapi.testclient import TestClient

from app.formats.sheets.places import read_places
from app.formats.sheets.sheet import Layout
from app.main import create_app
from app.services import accounts, seasons, tournaments
from app.services.core.actors import OPERATOR, Actor, Role
from app.services.core.archive import Archive
from app.settings import Settings
from benchmarks import archives
from benchmarks.measuring import Line, in_turns, seconds, timed_in_turns

_CLASSES = ("Championship", "Advanced", "Intermediate", "Beginners")
_DAY = archives.LAST_DAY - timedelta(30)


def _event_file(folder: Path) -> Path:
    """Write a CSV file of one large event, and return its path.

    Every sixth of the first 3,000 players enters. Each class has a main draw and a consolation.
    """
    dice = Random(1)
    entrants = archives.names()[::6]
    path = folder / "event.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        out = csv.writer(file)
        out.writerow(("date", "length", "event", "class", "stage", "winner", "loser", "round"))
        for number, name in enumerate(_CLASSES):
            main = list(archives.knockout(dice, entrants[number :: len(_CLASSES)]))
            consolation = archives.knockout(dice, [loser for _, loser, _ in main[:-3]])
            for stage, matches in (("Main", main), ("Consolation", consolation)):
                out.writerows((_DAY, 9, "Open", name, stage, *match) for match in matches)
    return path


def _fetch(client: TestClient, path: str) -> None:
    """Get a path with nothing cached. Raise if it fails."""
    client.app.state.archive.values.clear()  # type: ignore[attr-defined]
    client.get(path).raise_for_status()


def readers(stack: ExitStack, urls: dict[int, str]) -> list[Callable[[str], None]]:
    """Return a function for each archive, which gets a path from a service within this process, with nothing cached."""
    for url in urls.values():
        with closing(archives.opened(url)) as archive:
            accounts.add_first_admin(archive)  # Or the service would announce one.
    services = (create_app(Settings(database_url=url, request_log=False, helper=False)) for url in urls.values())
    return [partial(_fetch, stack.enter_context(TestClient(service))) for service in services]


def a_large_event(urls: dict[int, str], folder: Path) -> Iterator[Line]:
    """Time the results of an event with 500 entrants, against listing its matches, and in the large archive."""
    smallest, *_, largest = urls
    ends = {count: urls[count] for count in (smallest, largest)}
    for url in ends.values():
        archives.import_file(url, _event_file(folder))
    with ExitStack() as stack:
        small, large = readers(stack, ends)
        first, last = (count // archives.MATCHES_A_DAY + 1 for count in ends)
        works = (
            partial(small, f"/api/v1/events/{first}/results"),
            partial(small, f"/api/v1/matches?event_id={first}&limit=1000"),
            partial(large, f"/api/v1/events/{last}/results"),
        )
        ours, listed, in_large = (each * 1000 for each in timed_in_turns(works, 21))
        yield Line("The results of 500 entrants, against listing their matches", ours, listed, "ms", at_most=2)
        yield Line(f"… at {largest:,}, against {smallest:,}", in_large, ours, "ms", at_most=1.5)


def _club_season(url: str, folder: Path) -> None:
    """Import a club's season, and add a series for it.

    30 new members play 16 matches on each of 40 evenings. Every other evening is an event.
    """
    dice = Random(1)
    members = [f"Member {name}" for name in archives.names()[:30]]
    players = folder / "members.csv"
    players.write_text("name,club\n" + "".join(f"{name},Club\n" for name in members), "utf-8")
    days = {archives.LAST_DAY - timedelta(7 * week): f"Evening {week}" if week % 2 else "" for week in range(40)}
    rows = (f"{day},{event},7,{','.join(dice.sample(members, 2))}\n" for day, event in days.items() for _ in range(16))
    results = folder / "season.csv"
    results.write_text("date,event,length,winner,loser\n" + "".join(rows), "utf-8")
    archives.import_file(url, players)
    archives.import_file(url, results, Actor(None, "Secretary", Role.SECRETARY, club_id=1))
    with closing(archives.opened(url)) as archive, archive.writing(OPERATOR) as tx:
        rule = seasons.SeriesRule(attendance=1, win=2, places={1: 3}, best=20)
        seasons.add(tx, seasons.NewSeries(name="Season", since=min(days), until=max(days), club_id=1, rule=rule))


def a_season(urls: dict[int, str], folder: Path) -> Iterator[Line]:
    """Time the table of a club's season in the large archive, against the usual one."""
    smallest, *_, largest = urls
    ends = {count: urls[count] for count in (smallest, largest)}
    for url in ends.values():
        _club_season(url, folder)
    with ExitStack() as stack:
        small, large = timed_in_turns([partial(each, "/api/v1/series/1/table") for each in readers(stack, ends)], 21)
    label = f"A club's season of 40 evenings at {largest:,}, against {smallest:,}"
    yield Line(label, large * 1000, small * 1000, "ms", at_most=1.5)


def _places(archive: Archive, count: int, classes: int) -> float:
    """Return the seconds that it takes to enter a sheet of places for so many new names. It is rolled back."""
    rows = (
        f"{number // classes + 1},Guest {name},Class {number % classes}\n"
        for number, name in enumerate(archives.names(count))
    )
    sheet = read_places(io.BytesIO(("place,name,class\n" + "".join(rows)).encode()), Layout())
    with archive.writing(OPERATOR) as change, change.trial() as tx:
        return seconds(
            lambda: tournaments.enter_places_from_sheet(tx, 1, sheet, tournaments.PlacesOptions(create_players=True))
        )


def a_sheet_of_places(url: str) -> Iterator[Line]:
    """Time entering a sheet of places with 2,000 new names, against one with a quarter of them."""
    with closing(archives.opened(url)) as archive:
        for what, each in (("new names", 2000), ("new names in 1,000 classes", 2)):
            large, small = in_turns([partial(_places, archive, rows, max(rows // each, 1)) for rows in (2000, 500)], 3)
            yield Line(f"A sheet of places with 2,000 {what}, against a quarter of it", large, small, "s", at_most=6)
