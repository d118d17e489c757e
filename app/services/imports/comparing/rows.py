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
from app.services.imports.result_rows import check_scoresheet
from app.services.ledger import second_of, time_of
from app.services.matches import Outline, digest_of, meaning_of_round
from app.tournament.labels import class_key

_COLUMNS_OF_EACH_ROW = ("played_on", "played_second", "winner_id", "loser_id", "external_id")
"""A match's other columns are equal for rows with the same details, and are worked out once."""


class EventNames:
    """Tells whether a row and a match are in the same event. A sheet knows events by their names."""

    def __init__(
        self,
        stored: Mapping[int, Event],
        former_names: Mapping[int | None, Collection[str]],
        default_event: Event | str | None,
        club_id: int | None,
    ) -> None:
        """`default_event` is for the rows that name none, and `club_id` is the importer's."""
        self._stored = stored
        self._former_names = former_names
        self._default_event = default_event
        self._club_id = club_id
        self._negative_ids: dict[str, int] = {}
        self._written_names: dict[int, str] = {}

    def written_in(self, details: Details) -> int | str | None:
        """Return the id or the name that a row gives for its event, or else that of the default event."""
        if details.named_event:
            return details.named_event
        if isinstance(self._default_event, Event):
            return self._default_event.id
        return self._default_event

    def id_in(self, details: Details) -> int | None:
        """Return the id of a row's event. One that is given by its name gets a negative id."""
        written = self.written_in(details)
        if written is None:
            return None
        if not isinstance(written, str):
            return self._stored[written].id
        next_id = -len(self._negative_ids) - 1
        event_id = self._negative_ids.setdefault(label_key(written), next_id)
        self._written_names.setdefault(event_id, written)
        return event_id

    def name_of(self, event_id: int | None) -> str | None:
        """Return the name of a stored event, or for a negative id, the name as the sheet first wrote it."""
        if event_id is None:
            return None
        if event_id in self._stored:
            return self._stored[event_id].name
        return self._written_names.get(event_id)

    def keys_of(self, event_id: int | None) -> list[Hashable]:
        """Return what stands for the event in an outline, and then the same for each name that it has had.

        Another club's event has that club in its key, so that no row means it by its name alone.
        """
        name = self.name_of(event_id)
        if name is None:
            return [None]
        present_key: Hashable = label_key(name)
        event = self._stored.get(event_id or 0)
        if event and self._club_id and event.club_id not in (None, self._club_id):
            present_key = (present_key, event.club_id)
        return [present_key, *self._former_names.get(event_id, ())]

    def outlines_of(self, match: MatchRow) -> Iterator[Outline]:
        """Yield a match's outline under each name that its event has had, the present one first."""
        outline = Outline.of(match)
        return (outline._replace(event=key) for key in self.keys_of(match.event_id))

    def resolve_among(self, event_id: int | None, known: Iterable[MatchRow]) -> int | None:
        """Return the event of the first `known` match whose event has or had this event's name, or else `event_id`."""
        key = self.keys_of(event_id)[0]
        for match in known:
            if key in self.keys_of(match.event_id):
                return match.event_id
        return event_id


class RowConverter:
    """Makes matches and outlines of a sheet's sound rows."""

    def __init__(self, blank: MatchRow, player_ids: Mapping[WrittenPlayer, int], events: EventNames) -> None:
        """`blank` is a new match with only its reporter and its import filled in."""
        self.player_ids = player_ids
        self._blank = blank
        self._events = events
        self._cached_columns = cache(self._columns_from)

    def match_of(self, row: Result) -> MatchRow:
        """Return the row as a new match that is not stored yet."""
        return MatchRow(
            played_on=row.day,
            played_second=second_of(row.at),
            winner_id=self.player_ids[row.winner],
            loser_id=self.player_ids[row.loser],
            external_id=row.external_id,
            **self._cached_columns(row.details),
        )

    def outline_of(self, row: Result) -> Outline:
        """Return the facts by which a row is compared with stored matches. Its event is given by its name."""
        return next(self._events.outlines_of(self.match_of(row)))

    def players_in(self, row: Result) -> frozenset[int]:
        """Return the ids of the row's two players."""
        return frozenset((self.player_ids[row.winner], self.player_ids[row.loser]))

    def _columns_from(self, details: Details) -> dict[str, Any]:
        """Return the columns of a match that are the same for all rows with these details."""
        match = replace(self._blank, **facts_of(details), voided=details.voided, event_id=self._events.id_in(details))
        if details.games:
            scored, _ = check_scoresheet(details)
            match.winner_score = scored.winner_score
            match.loser_score = scored.loser_score
            match.sheet = scored.sheet
        return {name: value for name, value in match._asdict().items() if name not in _COLUMNS_OF_EACH_ROW}


class RowDigests:
    """Makes the digests by which a row is known again, when the club sends it unchanged."""

    def __init__(self, events: EventNames) -> None:
        self._events = events
        self._cached_text = cache(self._details_as_text)

    def of(self, row: Result) -> str:
        """Return the digest of all that a row says besides its two names."""
        return digest_of(f"{row.day.isoformat()} {row.at} {self._cached_text(row.details)}")

    def _details_as_text(self, details: Details) -> str:
        """Return the details that a row fills in as JSON, with its event as it is written."""
        fields = vars(details) | {"event": self._events.written_in(details), "event_id": None}
        return json.dumps({name: value for name, value in fields.items() if value is not None}, sort_keys=True)


def laid_over(row: MatchRow, earlier: MatchRow) -> MatchRow:
    """Return the row with its blanks filled in from an earlier account of its match, since a blank erases nothing.

    A label or a score that means the same as before keeps its earlier spelling.
    """
    new = replace(row, event_id=row.event_id or earlier.event_id)
    if time_of(row.played_second) is None:
        new.played_second = earlier.played_second
    for label in LABELS:
        name = label.attribute
        if _keeps_label(name, getattr(row, name), getattr(earlier, name)):
            setattr(new, name, getattr(earlier, name))
    if _keeps_score(row, earlier):
        new.winner_score = earlier.winner_score
        new.loser_score = earlier.loser_score
        new.sheet = row.sheet or earlier.sheet
    return new


def _keeps_label(name: str, written: object, earlier: object) -> bool:
    """Return whether the label of this name, such as the round, is left blank or means the same as it did."""
    if written is None:
        return True
    if earlier is None:
        return False
    if name == "round":
        return meaning_of_round(str(written)) == meaning_of_round(str(earlier))
    if name == "event_class":
        return class_key(str(written)) == class_key(str(earlier))
    return label_key(str(written)) == label_key(str(earlier))


def _keeps_score(row: MatchRow, earlier: MatchRow) -> bool:
    """Return whether the earlier score still fits the row, and the row gives no other."""
    has_same_ending = (row.length, row.outcome) == (earlier.length, earlier.outcome)
    has_sides_swapped = row.winner_id == earlier.loser_id or row.loser_id == earlier.winner_id
    if has_sides_swapped or not has_same_ending:
        return False
    return row.winner_score is None or _capped_score(row) == _capped_score(earlier)


def _capped_score(match: MatchRow) -> tuple[int | None, int | None]:
    """Return the score with the winner's points stopped at the length, since people write it both ways."""
    if not match.winner_score:
        return match.winner_score, match.loser_score
    return min(match.winner_score, match.length), match.loser_score
