"""Read the stored matches, events and sent versions that a sheet's rows must be compared with."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import cache
from itertools import product

from sqlalchemy import ColumnElement, func, select

from app.db import bulk, tables
from app.db.rows import MatchRow
from app.formats.sheets.results import Result
from app.services import events, matches
from app.services.core.archive import Reading, Writing
from app.services.events import Event
from app.services.imports import earlier_imports
from app.services.imports.comparing.edits import StoredMatch
from app.services.imports.comparing.redating import DayResults, StoredEvenings
from app.services.imports.comparing.rows import EventNames, RowDigests
from app.services.matches import NamedMatch, Outline, Past, SentVersion, Spellings, Wording

PAIRS_LOOKED_UP = 3
"""How many of a day's pairs are looked up, to find the stored days that it can be."""
_DAYS_AT_A_TIME = 100
_MATCHES_IN_A_LONG_FILE = 500
"""Only a file with fewer matches is searched for an evening with one edited row, and only for fewer new days.

It bounds the work, since each new day is compared with each day of that file. It says nothing about likeness.
"""


def event_names(tx: Writing, default_event: Event | str | None) -> EventNames:
    """Read all events with their former names. The id of a merged event leads to the one that took it over."""
    by_id = {event.id: event for event in events.newest_first(tx)}
    by_id |= {old_id: by_id[new_id] for old_id, new_id in events.merged_ids(tx).items() if old_id}
    return EventNames(by_id, events.former_names(tx), default_event, tx.actor.club_id)


def find_by_external_id(tx: Writing, rows: Iterable[Result]) -> dict[int, int]:
    """Return the id of the stored match of each row whose external id is known, by the row's number.

    An external id that stands in two rows counts for neither.
    """
    external_ids = {row.row: row.external_id for row in rows if row.external_id}
    unique_ids = [external_id for external_id, count in Counter(external_ids.values()).items() if count == 1]
    match_ids = matches.by_external_id(tx, tx.actor.club_id, unique_ids)
    return {number: match_ids[external_id] for number, external_id in external_ids.items() if external_id in match_ids}


def find_as_last_sent(
    tx: Writing, rows: Sequence[Result], digests: RowDigests, spellings: Spellings, past: Past
) -> dict[int, int]:
    """Return the match of each row without an external id that is written just as the club last sent it."""
    rows_by_day = defaultdict(list)
    for row in rows:
        if not row.external_id:
            rows_by_day[row.day].append(row)
    match_of_row = {}
    for days in bulk.batches(rows_by_day, _DAYS_AT_A_TIME):
        ids_by_wording = _last_sent_on(tx, days, past)
        if not ids_by_wording:
            continue
        for row in (row for day in days for row in rows_by_day[day]):
            rest = digests.of(row)
            for winner, loser in product(spellings.digests_of(row.winner), spellings.digests_of(row.loser)):
                if match_ids := ids_by_wording.get(Wording(winner, loser, rest)):
                    match_of_row[row.row] = match_ids.pop()
                    break
    return match_of_row


def _last_sent_on(tx: Writing, days: list[date], past: Past) -> dict[Wording, list[int]]:
    """Return the matches that the club last sent with these dates, by their wording, with the first match last."""
    ids_by_wording = defaultdict(list)
    for match_id, wording in reversed(list(matches.last_wordings(tx, tx.actor.club_id, days))):
        if match_id not in past.left_their_file:
            ids_by_wording[wording].append(match_id)
    return ids_by_wording


def read_matches(tx: Writing, external_ids: dict[int, str | None], past: Past) -> dict[int, StoredMatch]:
    """Read some matches, each with its snapshots and with what the club last sent of it.

    `external_ids` has each match's id, with the external id that the sheet has for it.
    """
    sent_versions = matches.last_versions(tx, tx.actor.club_id, external_ids)
    found = {}
    for match_id, match in matches.stored_among(tx, external_ids).items():
        last_sent = sent_versions.get((match_id, external_ids[match_id]))
        if last_sent and match_id in past.left_their_file:  # By leaving it out, the sheet has said that it is voided.
            last_sent = SentVersion(replace(last_sent.match, voided=True), last_sent.wording._replace(rest=""))
        found[match_id] = StoredMatch(match, last_sent, past.snapshots.get(match_id, ()))
    return found


def candidate_ids(
    tx: Writing, days: Collection[date], pairs: Collection[frozenset[int]], past: Past, *, sheet_has_ids: bool
) -> set[int]:
    """Return the matches that rows of some days and pairs of players may be, edited or not.

    A match that was voided by hand is among them, so that it does not come back. One of an undone import is not.
    """
    related = set[int]()
    for match_id, snapshots in past.snapshots.items():
        if any(was.played_on in days or frozenset((was.winner_id, was.loser_id)) in pairs for was in snapshots):
            related.add(match_id)
    for some_days in bulk.batches(days):
        stored_then = select(tables.matches.c.id).where(tables.matches.c.played_on.in_(some_days))
        sent_then = select(tables.sent_versions.c.match_id).where(tables.sent_versions.c.played_on.in_(some_days))
        related.update(tx.db.scalars(stored_then))
        related.update(tx.db.scalars(sent_then))

    may_be_a_row: list[ColumnElement[bool]] = [~tables.matches.c.voided | earlier_imports.IS_HELD]
    if sheet_has_ids:  # A match with another id is another match.
        may_be_a_row.append(~matches.has_external_id(tx.actor.club_id))
    candidates = set[int]()
    for some_ids in bulk.batches(related - past.left_their_file):
        query = select(tables.matches.c.id).where(tables.matches.c.id.in_(some_ids), *may_be_a_row)
        candidates.update(tx.db.scalars(query))
    return candidates


def read_evenings(tx: Writing, pairs_by_day: Sequence[Collection[frozenset[int]]], past: Past) -> StoredEvenings:
    """Read the evenings that some new days may repeat. Each day is given as its first pairs of players."""
    with_stored_players = [pairs for pairs in pairs_by_day if all(min(pair) > 0 for pair in pairs)]
    by_day: dict[date, DayResults] = defaultdict(dict)
    imported: dict[tuple[date, int | None], DayResults] = defaultdict(dict)
    voided = set()
    for match, last_sent in _matches_on(tx, _days_when_all_met(tx, with_stored_players), past):
        if match.voided:
            voided.add(match.id)
        else:
            by_day[match.played_on][match.id] = Outline.of(match)
        is_from_own_import = match.import_id and match.reporter_club_id == tx.actor.club_id and not match.voided
        if last_sent or is_from_own_import:
            as_sent = Outline.of(last_sent.match if last_sent else match)
            imported[as_sent.day, None][match.id] = as_sent  # The day in all of the club's files.
            imported[as_sent.day, match.import_id][match.id] = as_sent

    # The sheet may still have the rows that an officer has voided, or may have lost them too.
    without_voided = [
        {match_id: outline for match_id, outline in results.items() if match_id not in voided}
        for results in imported.values()
    ]
    of_latest_import = []
    if 0 < len(pairs_by_day) < _MATCHES_IN_A_LONG_FILE:
        of_latest_import = _days_of_the_latest_import(tx)
    return StoredEvenings([*filter(None, without_voided), *imported.values()], by_day, of_latest_import)


def _days_when_all_met(tx: Reading, pairs_by_day: Iterable[Collection[frozenset[int]]]) -> set[date]:
    """Return the stored days on which the given pairs of one of the sheet's days have all met, or were said to."""

    @cache
    def days_of(pair: frozenset[int]) -> frozenset[date]:
        """Return the dates of the pair's matches, as they are stored and as they have been sent."""
        is_theirs = (tables.matches.c.winner_id.in_(pair), tables.matches.c.loser_id.in_(pair))
        their_matches = select(tables.matches.c.id).where(*is_theirs)
        as_stored = select(tables.matches.c.played_on).where(*is_theirs)
        as_sent = select(tables.sent_versions.c.played_on).where(tables.sent_versions.c.match_id.in_(their_matches))
        return frozenset(tx.db.scalars(as_stored.union(as_sent)))

    found = set[date]()
    for first_pair, *other_pairs in {tuple(pairs) for pairs in pairs_by_day}:
        if days := days_of(first_pair):
            found.update(days.intersection(*map(days_of, other_pairs)))
    return found


def _matches_on(tx: Writing, days: set[date], past: Past) -> Iterator[tuple[NamedMatch, SentVersion | None]]:
    """Yield each match that is stored or was sent with one of these dates, and what the club last sent of it."""
    for some_days in bulk.batches(sorted(days), _DAYS_AT_A_TIME):
        stored_then = select(tables.matches.c.id).where(tables.matches.c.played_on.in_(some_days))
        sent_then = select(tables.sent_versions.c.match_id).where(tables.sent_versions.c.played_on.in_(some_days))
        match_ids = set(tx.db.scalars(stored_then.union(sent_then)))
        by_id = matches.stored_among(tx, match_ids - past.left_their_file)
        sent_versions = matches.last_versions(tx, tx.actor.club_id, by_id)
        for match_id in sorted(by_id):
            yield by_id[match_id], sent_versions.get((match_id, None))


def _days_of_the_latest_import(tx: Writing) -> list[DayResults]:
    """Return the matches that the user's latest import added, a day at a time, or nothing if it was a long file."""
    latest_import = select(func.max(tables.imports.c.id)).where(
        ~tables.imports.c.undone,
        tables.imports.c.id != tx.import_id,
        tables.imports.c.reporter_id.is_not_distinct_from(tx.actor.id),
    )
    query = (
        select(tables.matches)
        .where(tables.matches.c.import_id == latest_import.scalar_subquery(), ~tables.matches.c.voided)
        .order_by(tables.matches.c.id)
        .limit(_MATCHES_IN_A_LONG_FILE)
    )
    added = [MatchRow.of(row) for row in tx.db.execute(query)]
    if len(added) == _MATCHES_IN_A_LONG_FILE:
        return []
    by_day: dict[date, DayResults] = defaultdict(dict)
    for match in added:
        by_day[match.played_on][match.id] = Outline.of(match)
    return list(by_day.values())


def reordered_days(tx: Reading, days: Collection[date]) -> set[date]:
    """Return those of the days on which an import has given matches without a time another order than their ids."""
    is_reordered = tables.matches.c.played_second < tables.NO_TIME
    found = set[date]()
    for some_days in bulk.batches(days):
        query = select(tables.matches.c.played_on).where(tables.matches.c.played_on.in_(some_days), is_reordered)
        found.update(tx.db.scalars(query.distinct()))
    return found
