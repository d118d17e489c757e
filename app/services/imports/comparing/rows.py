"""Give a sheet's rows the shape of matches, so that they can be compared and stored. It reads no database.

A player or an event that is not stored yet has a negative id.
"""

import json
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from app.db.rows import MatchRow
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.results import Details, Result
from app.names import label_key
from app.rules.facts import LABELS, facts_of
from app.services.events import Event
from app.services.imports.result_rows import with_games
from app.services.ledger import second_of, time_of
from app.services.matches import Outline, digest_of, meaning_of_round

_OWN_COLUMNS = ("played_on", "played_second", "winner_id", "loser_id", "external_id")
"""The others are equal for rows with the same details, and are worked out once."""


class EventNames:
    """Tells whether a row and a match are in the same event. A sheet knows events by their names."""

    def __init__(
        self,
        stored: Mapping[int, Event],
        former_names: Mapping[int | None, Collection[str]],
        usual: Event | str | None,
        club_id: int | None,
    ) -> None:
        """`usual` is the event of the rows that name none, and `club_id` is the importer's."""
        self._stored, self._former_names, self._usual, self._club_id = stored, former_names, usual, club_id
        self._ids: dict[str, int] = {}
        self._written: dict[int, str] = {}

    def written_in(self, details: Details) -> int | str | None:
        """Return the id or the name that a row gives for its event."""
        usual = self._usual.id if isinstance(self._usual, Event) else self._usual
        return details.named_event or usual

    def id_in(self, details: Details) -> int | None:
        """Return the id of a row's event. One that is given by its name has a negative id."""
        written = self.written_in(details)
        if not isinstance(written, str):
            return None if written is None else self._stored[written].id
        event_id = self._ids.setdefault(label_key(written), -len(self._ids) - 1)
        self._written.setdefault(event_id, written)
        return event_id

    def name_of(self, event_id: int | None) -> str | None:
        if event_id is None:
            return None
        return self._stored[event_id].name if event_id in self._stored else self._written.get(event_id)

    def keys_of(self, event_id: int | None) -> list[Hashable]:
        """Return what stands for the event in an outline, and then the same for each name that it has had."""
        name, event = self.name_of(event_id), self._stored.get(event_id or 0)
        if name is None:
            return [None]
        is_another_clubs = event is not None and self._club_id and event.club_id not in (None, self._club_id)
        present = (label_key(name), event.club_id) if event and is_another_clubs else label_key(name)
        return [present, *self._former_names.get(event_id, ())]

    def outlines_of(self, match: MatchRow) -> Iterator[Outline]:
        """Yield a match's outline under each name that its event has had, the present one first."""
        outline = Outline.of(match)
        return (outline._replace(event=key) for key in self.keys_of(match.event_id))

    def as_in(self, event_id: int | None, others: Iterable[MatchRow]) -> int | None:
        """Return the event of the first of the `others` that is in the event which a row names, or else the row's."""
        key = self.keys_of(event_id)[0]
        return next((each.event_id for each in others if key in self.keys_of(each.event_id)), event_id)


class RowShapes:
    """Makes matches and outlines of a sheet's sound rows."""

    def __init__(self, blank: MatchRow, ids: Mapping[WrittenPlayer, int], events: EventNames) -> None:
        """`blank` is a new match with only its reporter and its import filled in."""
        self._blank, self.ids, self.events = blank, ids, events
        self._shared = cache(self._shared_columns)

    def _shared_columns(self, details: Details) -> dict[str, Any]:
        match = replace(self._blank, **facts_of(details), voided=details.voided, event_id=self.events.id_in(details))
        if details.games:
            scored = with_games(details)[0]
            match.winner_score, match.loser_score, match.sheet = scored.winner_score, scored.loser_score, scored.sheet
        return {name: value for name, value in match._asdict().items() if name not in _OWN_COLUMNS}

    def match_of(self, row: Result) -> MatchRow:
        return MatchRow(
            played_on=row.day,
            played_second=second_of(row.at),
            winner_id=self.ids[row.winner],
            loser_id=self.ids[row.loser],
            external_id=row.external_id,
            **self._shared(row.details),
        )

    def outline_of(self, row: Result) -> Outline:
        return next(self.events.outlines_of(self.match_of(row)))

    def players_in(self, row: Result) -> frozenset[int]:
        return frozenset((self.ids[row.winner], self.ids[row.loser]))


class RowDigests:
    """Makes the digest of all that a row says besides its two names."""

    def __init__(self, events: EventNames) -> None:
        self._events = events
        self._text_of = cache(self._details_as_text)

    def _details_as_text(self, details: Details) -> str:
        said = vars(details) | {"event": self._events.written_in(details), "event_id": None}
        return json.dumps({name: value for name, value in said.items() if value is not None}, sort_keys=True)

    def of(self, row: Result) -> str:
        return digest_of(f"{row.day.isoformat()} {row.at} {self._text_of(row.details)}")


def laid_over(row: MatchRow, earlier: MatchRow) -> MatchRow:
    """Return a row as a new version of an earlier account. A blank erases nothing, and a label keeps its spelling."""
    new = replace(row, event_id=row.event_id or earlier.event_id)
    if time_of(row.played_second) is None:
        new.played_second = earlier.played_second
    for name in (each.attribute for each in LABELS):
        written, was = getattr(row, name), getattr(earlier, name)
        if written is None or (was is not None and _meaning_of(name, written) == _meaning_of(name, was)):
            setattr(new, name, was)
    has_same_ending = (row.length, row.outcome) == (earlier.length, earlier.outcome)
    has_sides_swapped = row.winner_id == earlier.loser_id or row.loser_id == earlier.winner_id
    if has_same_ending and not has_sides_swapped and (row.winner_score is None or _capped(row) == _capped(earlier)):
        new.winner_score, new.loser_score = earlier.winner_score, earlier.loser_score
        new.sheet = row.sheet or earlier.sheet
    return new


def _meaning_of(name: str, label: object) -> Hashable:
    return meaning_of_round(str(label)) if name == "round" else label_key(str(label))


def _capped(match: MatchRow) -> tuple[int | None, int | None]:
    """Return the score with the winner's points stopped at the length, since people write it both ways."""
    return match.winner_score and min(match.winner_score, match.length), match.loser_score
