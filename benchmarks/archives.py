"""Seeded archives that differ in their number of matches and in nothing else."""

import csv
import random
from collections.abc import Iterator
from contextlib import closing
from datetime import date, timedelta
from itertools import accumulate
from pathlib import Path

from app.services.core.actors import OPERATOR, Actor
from app.services.core.archive import Archive
from app.services.imports import reading, running
from app.settings import Settings

PLAYERS, MATCHES_A_DAY = 20_000, 100
LAST_DAY = date(2025, 12, 31)
_SYLLABLES = [start + end for start in "b d f g h j k l m n r s t v br st kv".split() for end in "aeiouyæøå"]  # noqa: SIM905


def names() -> list[str]:
    dice, found = random.Random(1), dict[str, None]()
    while len(found) < PLAYERS:
        found[" ".join("".join(dice.choices(_SYLLABLES, k=count)).title() for count in (2, 4))] = None
    return list(found)


def results(count: int, field: int = PLAYERS) -> Iterator[tuple[date, int, int, int]]:
    """Day, winner, loser and length, with players numbered from 1. A few play very much more than most."""
    dice, players = random.Random(count), range(1, field + 1)
    keenness = list(accumulate(1 / (player + 10) for player in players))
    for number in range(count):
        winner = loser = 0
        while winner == loser:
            winner, loser = dice.choices(players, cum_weights=keenness, k=2)
        yield LAST_DAY - timedelta((count - 1 - number) // MATCHES_A_DAY), winner, loser, dice.choice((5, 5, 7, 9, 11))


def results_file(folder: Path, count: int, field: int = PLAYERS) -> Path:
    path, called = folder / f"results-{count}-{field}.csv", ["", *names()]
    if not path.exists():
        with path.open("w", encoding="utf-8", newline="") as file:
            rows = (
                (day, called[winner], called[loser], length) for day, winner, loser, length in results(count, field)
            )
            csv.writer(file).writerow(("date", "winner", "loser", "length"))
            csv.writer(file).writerows(rows)
    return path


def opened(url: str) -> Archive:
    return Archive(Settings(database_url=url))


def migrated(url: str) -> str:
    opened(url).migrated().close()
    return url


def import_file(url: str, path: Path, actor: Actor = OPERATOR) -> None:
    options = reading.ImportOptions(create_players=True, on_overlap="skip")
    with path.open("rb") as file, closing(opened(url)) as archive:
        read = reading.read_file(file, path.name, options, reading.COMMAND_LINE_ROWS)
        with archive.writing(actor) as tx:
            running.run(tx, read, options)


def build(url: str, folder: Path, count: int, field: int = PLAYERS) -> None:
    """Every player has an opening balance, so each archive's list has the same rows."""
    players = folder / "players.csv"
    players.write_text(
        "name,rating,matches,date\n" + "".join(f"{n},1500,20,1990-01-01\n" for n in names()[:field]), "utf-8"
    )
    import_file(migrated(url), players)
    import_file(url, results_file(folder, count, field))
