"""Batches of awkward shapes. They hold the write lock, so four times the rows may take about four times as long."""

import io
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import timedelta
from functools import partial
from typing import Any

from app.services import events, matches, players
from app.services.core.actors import OPERATOR
from app.services.core.archive import Writing
from app.services.imports import reading, running
from benchmarks import archives
from benchmarks.measuring import Line, in_turns, seconds

Batch = list[dict[str, Any]]
Shape = Callable[[Writing, int], Batch]
"""Stores what a batch of so many rows needs, and returns the batch."""
_DAY = archives.LAST_DAY
_SMALL = 250
_LARGE = 1000
ANSWERS = ("behind_checkpoint",)


def send(tx: Writing, batch: Batch) -> None:
    """Record a batch with an answer for each row, so that each is still compared with the stored matches."""
    answers = matches.BatchOptions(on_edit="correct", rematch_row=list(range(1, len(batch) + 1)))
    matches.record_batch(tx, matches.MatchBatch(matches=batch), answers)


def _plain_matches(rows: int) -> Batch:
    """Return matches in which nobody plays twice."""
    return [
        {"played_on": _DAY, "winner": 2 * number + 1, "loser": 2 * number + 2, "length": 7} for number in range(rows)
    ]


def _corrections_behind_checkpoints(tx: Writing, rows: int) -> Batch:
    """Store the matches, and give every player a later checkpoint. Return corrections of them all."""
    sent = [
        match | {"played_on": _DAY - timedelta(30), "external_id": str(number)}
        for number, match in enumerate(_plain_matches(rows))
    ]
    send(tx, sent)
    members = "".join(f"{name},{_DAY} 1600 20 {_DAY}\n" for name in archives.names(2 * rows))
    options = reading.ImportOptions()
    running.run(tx, reading.read_file(io.BytesIO(f"name,checkpoints\n{members}".encode()), "", options), options)
    return [match | {"length": 9} for match in sent]


def _classes_of_one_event(tx: Writing, rows: int) -> Batch:
    """Add an event, and return matches in it, with three in each class."""
    event = events.add(tx, events.NewEvent(name="Festival", starts_on=_DAY))
    labels = {"event_id": event.id, "stage": "Main draw", "round": "1"}
    return [match | labels | {"class": f"Class {number // 3}"} for number, match in enumerate(_plain_matches(rows))]


def _events_on_one_day(tx: Writing, rows: int) -> Batch:
    """Add an event for each row, all on one day, and return a match in each."""
    added = [events.add(tx, events.NewEvent(name=f"Jackpot {number}", starts_on=_DAY)) for number in range(rows)]
    return [
        match | {"event_id": event.id, "round": "1"} for match, event in zip(_plain_matches(rows), added, strict=True)
    ]


def _rematches_of_one_pair(tx: Writing, rows: int) -> Batch:
    """Store so many matches between the same two players on one day, and return as many again."""
    batch = _plain_matches(1) * rows
    send(tx, batch)
    return batch


SHAPES = {
    "corrections, each behind two checkpoints": _corrections_behind_checkpoints,
    "matches with a stage, three in each class of one event": _classes_of_one_event,
    "matches in as many events on one day": _events_on_one_day,
    "rematches of one pair, beside as many": _rematches_of_one_pair,
}


def set_the_scene(tx: Writing, shape: Shape, rows: int) -> Batch:
    """Add players to an empty archive, and whatever else the shape needs. Return its batch."""
    for name in archives.names(2 * rows):
        players.add(tx, players.NewPlayer(name=name))
    return shape(tx, rows)


def _prepared(url: str, shape: Shape, rows: int) -> Callable[[], float]:
    """Return a function that times the batch in a new database, and rolls it back."""
    with closing(archives.opened(archives.migrated(url))) as archive, archive.writing(OPERATOR, ANSWERS) as tx:
        batch = set_the_scene(tx, shape, rows)

    def time_the_batch() -> float:
        """Return the seconds that the batch takes, and roll it back."""
        with closing(archives.opened(url)) as archive, archive.writing(OPERATOR, ANSWERS) as tx, tx.trial() as attempt:
            return seconds(partial(send, attempt, batch))

    return time_the_batch


def growing(new_database: Callable[[], str]) -> Iterator[Line]:
    """Time a batch of each shape, against one with a quarter of its rows."""
    for name, shape in SHAPES.items():
        large, small = in_turns([_prepared(new_database(), shape, rows) for rows in (_LARGE, _SMALL)], 5)
        yield Line(f"A batch of {_LARGE:,} {name}, against {_SMALL}", large * 1000, small * 1000, "ms", at_most=6)
