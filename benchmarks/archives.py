"""Seeded archives. One of 150,000 matches has 3,000 players and 1,200 events, and the others are in proportion."""

import csv
import random
import sys
from collections.abc import Iterator
from contextlib import closing
from datetime import date, timedelta
from itertools import accumulate, groupby
from pathlib import Path

from app.services.core.actors import OPERATOR, Actor
from app.services.core.archive import Archive
from app.services.imports import reading, running
from app.settings import Settings

USUAL = 150_000
PLAYERS = 3000
MATCHES_A_DAY = 125
LAST_DAY = date(2025, 12, 31)
_SYLLABLES = [start + end for start in "b d f g h j k l m n r s t v br st kv".split() for end in "aeiouyæøå"]  # noqa: SIM905


def names(count: int = PLAYERS) -> list[str]:
    """Return so many different invented names, the same ones each time."""
    dice = random.Random(1)
    found: dict[str, None] = {}
    while len(found) < count:
        first_name = "".join(dice.choices(_SYLLABLES, k=2)).title()
        last_name = "".join(dice.choices(_SYLLABLES, k=4)).title()
        found[f"{first_name} {last_name}"] = None
    return list(found)


def results(count: int, field: int = PLAYERS) -> Iterator[tuple[date, int, int, int]]:
    """Yield seeded matches as day, winner, loser and length, among `field` players numbered from 1.

    A few play very much more than most.
    """
    dice = random.Random(count)
    players = range(1, field + 1)
    keenness = list(accumulate(1 / (player + 10) for player in players))
    for number in range(count):
        winner = loser = 0
        while winner == loser:
            winner, loser = dice.choices(players, cum_weights=keenness, k=2)
        day = LAST_DAY - timedelta((count - 1 - number) // MATCHES_A_DAY)
        yield day, winner, loser, dice.choice((5, 5, 7, 9, 11))


def results_file(folder: Path, count: int, field: int = PLAYERS) -> Path:
    """Return the path of a CSV file of seeded results, which is written unless it is there."""
    path = folder / f"results-{count}-{field}.csv"
    called = ["", *names(field)]
    if not path.exists():
        with path.open("w", encoding="utf-8", newline="") as file:
            rows = (
                (day, called[winner], called[loser], length) for day, winner, loser, length in results(count, field)
            )
            csv.writer(file).writerow(("date", "winner", "loser", "length"))
            csv.writer(file).writerows(rows)
    return path


def knockout(dice: random.Random, left: list[str]) -> Iterator[tuple[str, str, str]]:
    """Yield the winner, loser and round of each match in a random knockout among the players in `left`."""
    while len(left) > 1:
        size = 1 << (len(left) - 1).bit_length()
        dice.shuffle(left)
        left, playing = left[: size - len(left)], left[size - len(left) :]
        left += playing[::2]
        yield from ((*pair, f"Last {size}") for pair in zip(playing[::2], playing[1::2], strict=True))


def _archive_file(folder: Path, count: int, field: int) -> Path:
    """Write a CSV file of seeded results with events, and return its path.

    Each day has a knockout of 32, in which player 1 always is, and then loose matches.
    """
    path = folder / f"archive-{count}.csv"
    called = ["", *names(field)]
    dice = random.Random(1)
    with path.open("w", encoding="utf-8", newline="") as file:
        out = csv.writer(file)
        out.writerow(("date", "length", "event", "winner", "loser", "round"))
        for day, loose in groupby(results(count, field), lambda result: result[0]):
            entrants = [called[player] for player in (1, *dice.sample(range(2, field + 1), 31))]
            out.writerows((day, 9, f"Cup {day}", *match) for match in knockout(dice, entrants))
            out.writerows(
                (day, length, "", called[one], called[other], "") for _, one, other, length in list(loose)[31:]
            )
    return path


def opened(url: str) -> Archive:
    """Return the archive in a database. The caller closes it."""
    return Archive(Settings(database_url=url))


def migrated(url: str) -> str:
    """Create or migrate the tables in a database, and return its URL."""
    opened(url).migrate().close()
    return url


def import_file(url: str, path: Path, actor: Actor = OPERATOR) -> None:
    """Import a file of any length, creating its players and skipping rows that are stored already."""
    options = reading.ImportOptions(create_players=True, on_overlap="skip")
    with path.open("rb") as file, closing(opened(url)) as archive:
        read = reading.read_file(file, path.name, options, sys.maxsize)
        with archive.writing(actor, ["similar_name", "long_ago", "newest_first"]) as tx:
            running.run(tx, read, options)


def build(url: str, folder: Path, count: int) -> None:
    """Fill an empty database with `count` seeded matches. Every player has an opening balance, and so is listed."""
    players = folder / "players.csv"
    field = count * PLAYERS // USUAL
    rows = "".join(f"{name},1500,20,1990-01-01\n" for name in names(field))
    players.write_text("name,rating,matches,date\n" + rows, "utf-8")
    import_file(migrated(url), players)
    import_file(url, _archive_file(folder, count, field))
