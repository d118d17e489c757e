"""More baselines with the bare driver: reading for a page or a file, publishing, and restoring."""

import csv
import gzip
import json
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from benchmarks.bare import Driver


def sorted_players(driver: Driver) -> list[Any]:
    """Return every player's standing, name and club, with the highest rating first."""
    query = """SELECT s.rating, p.id, p.name, c.name, s.matches, s.last_played
        FROM standings s JOIN players p ON p.id = s.player_id LEFT JOIN clubs c ON c.id = p.club_id"""
    rows = sorted(driver.db.execute(query).fetchall(), key=lambda row: -row[0])
    driver.db.commit()
    return rows


def matches_of(driver: Driver, player: int) -> None:
    """Read all of a player's rated matches with their figures, and throw them away."""
    query = "SELECT * FROM matches m JOIN match_ratings r ON r.match_id = m.id WHERE m.{}_id = {}"
    driver.db.execute(" UNION ALL ".join(query.format(side, player) for side in ("winner", "loser"))).fetchall()
    driver.db.commit()


def every_match(driver: Driver) -> None:
    """Read all matches, and throw them away."""
    driver.db.execute("SELECT * FROM matches").fetchall()
    driver.db.commit()


def all_matches(driver: Driver) -> None:
    """Write all matches to a temporary CSV file, in the order of rating."""
    query = """SELECT played_on, played_second, w.name, l.name, length, winner_score, loser_score, outcome, rated,
        voided, e.name, event_class, stage, round, w.key, l.key, m.id
        FROM matches m JOIN players w ON w.id = winner_id JOIN players l ON l.id = loser_id
        LEFT JOIN events e ON e.id = event_id ORDER BY played_on, played_second, m.id"""
    with TemporaryFile("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(driver.db.execute(query))
    driver.db.commit()


def frozen_rows(driver: Driver, edition: int) -> tuple[tuple[str, ...], list[Any]]:
    """Delete an edition's rows, and return their column names and values so that `insert` can put them back."""
    cursor = driver.db.execute(f"SELECT * FROM edition_rows WHERE edition_id = {edition} ORDER BY position")
    columns = tuple(each[0] for each in cursor.description)
    rows = cursor.fetchall()
    driver.db.execute(f"DELETE FROM edition_rows WHERE edition_id = {edition}")
    driver.db.commit()
    return columns, rows


def restore(url: str, path: Path) -> None:
    """Insert a backup's rows into migrated tables. It checks neither the file nor the ratings."""
    driver = Driver(url)
    driver.db.execute("DELETE FROM regulations")  # The migration has made a first one.
    with gzip.open(path) as file:
        for line in (each for each in map(json.loads, file) if "table" in each):
            rows = line["rows"]
            if line["table"] not in ("matches", "match_ratings"):
                rows = [[json.dumps(cell) if isinstance(cell, dict | list) else cell for cell in row] for row in rows]
            driver.insert(line["table"], tuple(line["columns"]), rows)
    driver.db.commit()
    driver.db.close()
