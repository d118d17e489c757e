"""The baselines: what a short script does with the bare driver, on the same tables and as durably."""

import csv
import sqlite3
from collections.abc import Iterable
from math import sqrt
from pathlib import Path
from typing import Any

import psycopg
from fastapi import FastAPI, Response

Standings = dict[int, list[Any]]
_FIGURES = ("winner_before", "loser_before", "winner_experience", "loser_experience", "winner_after", "loser_after")


class Driver:
    """A connection through sqlite3 or psycopg, with the fastest plain way to write many rows."""

    def __init__(self, url: str) -> None:
        self.is_sqlite = url.startswith("sqlite")
        self.mark = "?" if self.is_sqlite else "%s"
        self.db: Any
        if self.is_sqlite:
            self.db = sqlite3.connect(url.removeprefix("sqlite:///"), check_same_thread=False)
            self.db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")
        else:
            self.db = psycopg.connect(url)

    def insert(self, table: str, columns: tuple[str, ...], rows: Iterable[Any]) -> None:
        """Insert rows, with `executemany` on SQLite and `COPY` on PostgreSQL. It does not commit."""
        target = f"{table} ({', '.join(columns)})"
        if self.is_sqlite:
            self.db.executemany(f"INSERT INTO {target} VALUES ({', '.join('?' * len(columns))})", rows)
            return
        with self.db.cursor().copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    def update(self, table: str, key: str, columns: tuple[str, ...], rows: list[Any]) -> None:
        """Set the columns of many rows, found by their key, which stands first in each row. It does not commit."""
        if self.is_sqlite:
            changes = ", ".join(f"{name} = ?" for name in columns)
            self.db.executemany(f"UPDATE {table} SET {changes} WHERE {key} = ?", ((*row[1:], row[0]) for row in rows))
            return
        self.db.execute(f"CREATE TEMPORARY TABLE new_{table} (LIKE {table})")
        self.insert(f"new_{table}", (key, *columns), rows)
        changes = ", ".join(f"{name} = n.{name}" for name in columns)
        self.db.execute(f"UPDATE {table} o SET {changes} FROM new_{table} n WHERE o.{key} = n.{key}")


def _rate(results: Iterable[Any], standings: Standings) -> list[tuple[Any, ...]]:
    """Rate the results in order, updating `standings`, and return each match's id and figures."""
    rated = []
    for match_id, winner_id, loser_id, length in results:
        winner, loser, root = standings[winner_id], standings[loser_id], sqrt(length)
        (won, won_matches), (lost, lost_matches) = winner, loser
        underdog = 450 / (abs(won - lost) * root + 900)
        swing = root * (underdog if won > lost else 1 - underdog)
        winner[:] = won + swing * (5 + 200 / (won_matches + 20)), won_matches + 1
        loser[:] = lost - swing * (5 + 200 / (lost_matches + 20)), lost_matches + 1
        rated.append((match_id, won, lost, won_matches, lost_matches, winner[0], loser[0]))
    return rated


def flip_oldest(url: str) -> None:
    """Swap the winner and loser of the first match, rate all matches again, and commit."""
    driver = Driver(url)
    db = driver.db
    db.execute("UPDATE matches SET winner_id = loser_id, loser_id = winner_id WHERE id = 1")
    standings = {row[0]: list(row[1:]) for row in db.execute("SELECT player_id, rating, matches FROM checkpoints")}
    results = db.execute("SELECT id, winner_id, loser_id, length FROM matches ORDER BY played_on, played_second, id")
    driver.update("match_ratings", "match_id", _FIGURES, _rate(results.fetchall(), standings))
    driver.update("standings", "player_id", ("rating", "matches"), [(key, *each) for key, each in standings.items()])
    db.commit()
    db.close()


def import_file(url: str, path: Path) -> None:
    """Store a CSV file of results in an empty archive, with its players and ratings. It checks nothing."""
    driver = Driver(url)
    ids: dict[str, int] = {}
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file))[1:]
    results = [
        (number, ids.setdefault(winner, len(ids) + 1), ids.setdefault(loser, len(ids) + 1), int(length))
        for number, (_, winner, loser, length) in enumerate(rows, start=1)
    ]
    standings: Standings = {player: [1500.0, 0] for player in ids.values()}
    driver.insert(
        "players",
        ("id", "key", "name", "name_key", "search_key", "start_rating", "anonymised"),
        ((player, name, name, name, name, 1500.0, False) for name, player in ids.items()),
    )
    driver.insert(
        "matches",
        (
            "id",
            "winner_id",
            "loser_id",
            "length",
            "played_on",
            "played_second",
            "outcome",
            "rated",
            "voided",
            "version",
        ),
        ((*result, row[0], -1, "played", True, False, 1) for result, row in zip(results, rows, strict=True)),
    )
    facts = ("winner_id", "loser_id", "length", "played_on", "played_second", "outcome", "rated", "voided")
    versions = ((*result, row[0], -1, "played", True, False, "") for result, row in zip(results, rows, strict=True))
    driver.insert("sent_versions", ("match_id", *facts, "rest_digest"), versions)
    driver.insert("match_ratings", ("match_id", *_FIGURES), _rate(results, standings))
    driver.insert("standings", ("player_id", "rating", "matches"), ((key, *each) for key, each in standings.items()))
    driver.db.commit()
    driver.db.close()


def service() -> FastAPI:
    """Return a FastAPI service that answers with the bytes of list.json, or the posted match. It stores nothing."""
    app = FastAPI()
    page = Path("list.json").read_bytes()

    @app.get("/api/v1/ranking")
    @app.get("/healthz")
    async def get() -> Response:
        return Response(page, media_type="application/json")

    @app.post("/api/v1/matches", status_code=201)
    async def post(match: dict[str, Any]) -> dict[str, Any]:
        return match

    return app
