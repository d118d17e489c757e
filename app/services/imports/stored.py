"""Read what a sheet's rows must be compared with."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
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
from app.services.imports.comparing.redating import Results, StoredEvenings
from app.services.imports.comparing.rows import EventNames, RowDigests
from app.services.matches import Outline, Past, SentVersion, Spellings, Wording

_SHORT_FILE = 500
"""Only a file with fewer matches is searched for an evening with one edited row."""
PAIRS_LOOKED_UP = 3
"""How many of a day's pairs are looked up, to find the stored days that it can be."""


def event_names(tx: Writing, usual: Event | str | None) -> EventNames:
    stored = {event.id: event for event in events.newest_first(tx)}
    stored |= {old: stored[new] for old, new in events.merged_ids(tx).items() if old}
    return EventNames(stored, events.former_names(tx), usual, tx.actor.club_id)


def named_matches(tx: Writing, rows: Iterable[Result]) -> dict[int, int]:
    """Return the stored match of each row whose external id is known. An id that stands twice names no row."""
    with_ids = [row for row in rows if row.external_id]
    counts = Counter(row.external_id or "" for row in with_ids)
    match_ids = matches.by_external_id(tx, tx.actor.club_id, [name for name, count in counts.items() if count == 1])
    return {row.row: match_ids[row.external_id] for row in with_ids if row.external_id in match_ids}


def as_last_sent(
    tx: Writing, rows: Sequence[Result], digests: RowDigests, spellings: Spellings, past: Past
) -> dict[int, int]:
    """Return the match of each row without an external id that is written just as the club last sent it."""
    by_day = defaultdict(list)
    for row in rows:
        if not row.external_id:
            by_day[row.day].append(row)
    found = {}
    for days in bulk.batches(by_day, 100):
        sent: dict[Wording, list[int]] = defaultdict(list)
        for match_id, wording in reversed(list(matches.last_wordings(tx, tx.actor.club_id, days))):
            if match_id not in past.left_their_file:
                sent[wording].append(match_id)
        if not sent:
            continue
        for row in (row for day in days for row in by_day[day]):
            rest = digests.of(row)
            for winner, loser in product(spellings.digests_of(row.winner), spellings.digests_of(row.loser)):
                if match_ids := sent.get(Wording(winner, loser, rest)):
                    found[row.row] = match_ids.pop()
                    break
    return found


def with_their_pasts(tx: Writing, external_ids: dict[int, str | None], past: Past) -> dict[int, StoredMatch]:
    """Read some matches. Each is given with the external id that the sheet has for it."""
    versions = matches.last_versions(tx, tx.actor.club_id, external_ids)
    found = {}
    for match_id, match in matches.stored_among(tx, external_ids).items():
        last = versions.get((match_id, external_ids[match_id]))
        if last and match_id in past.left_their_file:  # By leaving it out, the sheet has said that it is voided.
            last = SentVersion(replace(last.match, voided=True), last.wording._replace(rest=""))
        found[match_id] = StoredMatch(match, last, past.snapshots.get(match_id, ()))
    return found


def candidate_ids(
    tx: Writing, days: Collection[date], pairs: Collection[frozenset[int]], past: Past, *, sheet_has_ids: bool
) -> set[int]:
    """Return the matches that rows of some days and pairs of players may be, edited or not.

    A match that was voided by hand is among them, so that it does not come back. One of an undone import is not.
    """
    sent = tables.sent_versions.c
    found = {
        match_id
        for match_id, forms in past.snapshots.items()
        if any(each.played_on in days or frozenset((each.winner_id, each.loser_id)) in pairs for each in forms)
    }
    for some in bulk.batches(days):
        found.update(tx.db.scalars(select(tables.matches.c.id).where(tables.matches.c.played_on.in_(some))))
        found.update(tx.db.scalars(select(sent.match_id).where(sent.played_on.in_(some))))
    may_be_a_row: list[ColumnElement[bool]] = [~tables.matches.c.voided | earlier_imports.IS_HELD]
    if sheet_has_ids:  # A match with another id is another match.
        may_be_a_row.append(~matches.has_external_id(tx.actor.club_id))
    kept = set[int]()
    for some_ids in bulk.batches(found - past.left_their_file):
        kept.update(tx.db.scalars(select(tables.matches.c.id).where(tables.matches.c.id.in_(some_ids), *may_be_a_row)))
    return kept


def in_files_with(tx: Reading, match_ids: set[int]) -> set[int]:
    """Return all the matches of the imports that hold any of these, and that are not undone."""
    in_order = sorted(match_ids)
    repeated = {
        key: runs for key, runs in earlier_imports.standing(tx).items() if earlier_imports.count_within(runs, in_order)
    }
    added_by = set[int | None]()
    for some in bulk.batches(in_order):
        added_by.update(
            tx.db.scalars(select(tables.matches.c.import_id).where(tables.matches.c.id.in_(some)).distinct())
        )
    imports = earlier_imports.STANDING_IMPORTS.where(tables.imports.c.id.in_([*repeated, *filter(None, added_by)]))
    added = bulk.plain_rows(tx.db, select(tables.matches.c.id).where(tables.matches.c.import_id.in_(imports)))
    return earlier_imports.ids_in({run for runs in repeated.values() for run in runs}).union(row[0] for row in added)


def _standing(tx: Reading, which: ColumnElement[bool], limit: int | None = None) -> list[MatchRow]:
    query = select(tables.matches).where(which, ~tables.matches.c.voided).order_by(tables.matches.c.id).limit(limit)
    return [MatchRow.of(row) for row in tx.db.execute(query)]


def _days_with(tx: Reading, pairs_by_day: Iterable[Collection[frozenset[int]]]) -> set[date]:
    """Return the stored days on which the given pairs of one of the sheet's days have all met, or were said to."""

    @cache
    def days_of(pair: frozenset[int]) -> frozenset[date]:
        meet = tables.matches.c.winner_id.in_(pair), tables.matches.c.loser_id.in_(pair)
        as_stored = select(tables.matches.c.played_on).where(*meet)
        sent = tables.sent_versions.c
        as_sent = select(sent.played_on).where(sent.match_id.in_(select(tables.matches.c.id).where(*meet)))
        return frozenset(tx.db.scalars(as_stored.union(as_sent)))

    found = set[date]()
    for first, *others in {tuple(pairs) for pairs in pairs_by_day}:
        if days := days_of(first):
            found.update(days.intersection(*map(days_of, others)))
    return found


def evenings(tx: Writing, pairs_by_day: Sequence[Collection[frozenset[int]]], past: Past) -> StoredEvenings:
    """Read the evenings that some new days may repeat. Each day is given as its first pairs of players."""
    club_id, sent = tx.actor.club_id, tables.sent_versions.c
    with_stored_players = [pairs for pairs in pairs_by_day if all(min(pair) > 0 for pair in pairs)]
    by_day: dict[date, Results] = defaultdict(dict)
    imported: dict[tuple[date, int | None], Results] = defaultdict(dict)
    voided = set()
    for days in bulk.batches(sorted(_days_with(tx, with_stored_players)), 100):
        played = select(tables.matches.c.id).where(tables.matches.c.played_on.in_(days))
        match_ids = tx.db.scalars(played.union(select(sent.match_id).where(sent.played_on.in_(days)))).all()
        stored = matches.stored_among(tx, set(match_ids) - past.left_their_file)
        versions = matches.last_versions(tx, club_id, stored)
        for match_id, match in sorted(stored.items()):
            version = versions.get((match_id, None))
            if match.voided:
                voided.add(match_id)
            else:
                by_day[match.played_on][match_id] = Outline.of(match)
            if version or (match.import_id and match.reporter_club_id == club_id and not match.voided):
                as_sent = Outline.of(version.match if version else match)
                imported[as_sent.day, None][match_id] = imported[as_sent.day, match.import_id][match_id] = as_sent
    # The sheet may still have the rows that an officer has voided, or may have lost them too.
    standing = [{key: each for key, each in results.items() if key not in voided} for results in imported.values()]
    latest = _days_of_the_latest_import(tx) if 0 < len(pairs_by_day) < _SHORT_FILE else []
    return StoredEvenings([*filter(None, standing), *imported.values()], by_day, latest)


def _days_of_the_latest_import(tx: Writing) -> list[Results]:
    is_earlier = ~tables.imports.c.undone, tables.imports.c.id != tx.import_id
    latest = select(func.max(tables.imports.c.id)).where(*is_earlier)
    latest = latest.where(tables.imports.c.reporter_id.is_not_distinct_from(tx.actor.id))
    stored = _standing(tx, tables.matches.c.import_id == latest.scalar_subquery(), limit=_SHORT_FILE)
    if len(stored) == _SHORT_FILE:
        return []
    by_day: dict[date, Results] = defaultdict(dict)
    for match in stored:
        by_day[match.played_on][match.id] = Outline.of(match)
    return list(by_day.values())


def days_put_in_order(tx: Reading, days: Collection[date]) -> set[date]:
    """Return those of the days on which an import has given matches without a time another order than their ids."""
    found = set[date]()
    for some in bulk.batches(days):
        query = select(tables.matches.c.played_on).where(tables.matches.c.played_on.in_(some))
        found.update(tx.db.scalars(query.where(tables.matches.c.played_second < tables.NO_TIME).distinct()))
    return found
