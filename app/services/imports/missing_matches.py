"""Ask about the matches that an earlier copy of a sheet had and this one lacks, and list them for the receipt.

A missing match is *voidable in bulk* if the answer `on_missing=void` covers it. Any other must be named with `void=ID`.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import date
from itertools import islice, product

from sqlalchemy import select

from app.db import bulk, tables
from app.db.rows import MatchRow
from app.faults import Choice, Fault, fault, phrase, question, refuse_errors
from app.formats.sheets.fields import MAX_LISTED
from app.services import matches
from app.services.core.archive import Reading, Writing
from app.services.imports.comparing.pairing import FaultyRow
from app.services.imports.reading import ImportOptions
from app.services.imports.receipts import MOST_LISTED, MissingMatch
from app.services.matches import Past, ResultLine


def still_counting(
    tx: Reading, gone: Collection[int], period: tuple[date, date], faulty: Counter[FaultyRow], past: Past
) -> dict[int, bool]:
    """Return those of the matches that are not voided, each with whether `on_missing=void` would void it.

    It would not void one that was typed, lies outside the file's `period`, or may be a faulty row.
    """
    first_day, last_day = period
    query = (
        select(
            tables.matches.c.id,
            tables.matches.c.played_on,
            tables.matches.c.import_id,
            tables.matches.c.winner_id,
            tables.matches.c.loser_id,
        )
        .where(~tables.matches.c.voided)
        .order_by(tables.matches.c.id)
    )
    voidable_in_bulk = {}
    for some_ids in bulk.batches(sorted(gone)):
        rows = bulk.plain_rows(tx.db, query.where(tables.matches.c.id.in_(some_ids)))
        for match_id, played_on, import_id, winner, loser in rows:
            days = [played_on, *(snapshot.played_on for snapshot in past.snapshots.get(match_id, ()))]
            is_in_period = any(first_day <= day <= last_day for day in days)
            may_be_faulty = _may_be_a_faulty_row(days, winner, loser, faulty)
            voidable_in_bulk[match_id] = bool(import_id) and is_in_period and not may_be_faulty
    return voidable_in_bulk


def _may_be_a_faulty_row(days: list[date], winner: int, loser: int, faulty: Counter[FaultyRow]) -> bool:
    """Return whether a faulty row that could be read only in part may be this match. A whole one has its match."""
    if not faulty:
        return False
    at_most_one_player = [frozenset[int](), frozenset([winner]), frozenset([loser])]
    with_a_day = product(days, at_most_one_player)
    without_a_day = product([None], [*at_most_one_player, frozenset([winner, loser])])
    return any(reading in faulty for reading in (*with_a_day, *without_a_day))


def ask_and_list(
    tx: Writing, voidable_in_bulk: Mapping[int, bool], options: ImportOptions, may_change: Callable[[MatchRow], bool]
) -> list[MissingMatch]:
    """Ask whether to void the missing matches. Return those that the answers void, and the first of the others.

    `voidable_in_bulk` is what `still_counting` returns. Another club's matches are only listed, and nothing is voided
    yet. Refuses a `void=ID` that names a match which is not missing.
    """
    to_void = set(options.void)
    if not options.dry_run:  # A preview may still carry choices from before its other settings changed.
        refuse_errors(
            fault("not_missing", "Match {match_id} has not left this file.", field="void", match_id=match_id)
            for match_id in sorted(to_void - voidable_in_bulk.keys())[:MAX_LISTED]
        )
    to_void &= voidable_in_bulk.keys()
    if options.on_missing == "void":
        to_void.update(match_id for match_id, is_voidable in voidable_in_bulk.items() if is_voidable)

    others = sorted(voidable_in_bulk.keys() - to_void, key=lambda match_id: (not voidable_in_bulk[match_id], match_id))
    own_others = islice(_own_among(tx, others, may_change), MOST_LISTED)
    listed = []
    for match_id, match in sorted(matches.stored_among(tx, {*to_void, *own_others, *others[:MOST_LISTED]}).items()):
        is_own = may_change(match)
        is_voided = is_own and match_id in to_void
        listed.append(MissingMatch(match_id, ResultLine.of_match(match), voided=is_voided, may_change=is_own))

    for missing in _most_pressing(listed, voidable_in_bulk):
        tx.ask(_missing_question(missing, options, is_voidable_in_bulk=voidable_in_bulk[missing.match_id]))
    return listed


def _own_among(tx: Reading, match_ids: list[int], may_change: Callable[[MatchRow], bool]) -> Iterator[int]:
    """Yield those of the matches that the user may change, reading no more of them than is needed."""
    for some_ids in bulk.batches(match_ids, MOST_LISTED):
        by_id = matches.stored_among(tx, some_ids)
        yield from (match_id for match_id in some_ids if may_change(by_id[match_id]))


def _most_pressing(listed: list[MissingMatch], voidable_in_bulk: Mapping[int, bool]) -> list[MissingMatch]:
    """Return as many of the user's own matches as may be asked about, by id. Those not yet voided are preferred."""
    own = [missing for missing in listed if missing.may_change]
    own.sort(key=lambda missing: (missing.voided, not voidable_in_bulk[missing.match_id]))
    return sorted(own[:MAX_LISTED], key=lambda missing: missing.match_id)


def _missing_question(missing: MissingMatch, options: ImportOptions, *, is_voidable_in_bulk: bool) -> Fault:
    """Return the question `left_the_file` about one match, marked as answered if the options answer it."""
    asked = question(
        "left_the_file",
        "Match {match_id} was in an earlier file like this one, and is not in this: {match}.",
        match_id=missing.match_id,
        match=missing.result.in_words(),
    )
    is_answered = missing.voided or options.on_missing == "keep"
    choices = [Choice(phrase("Void match {id}", id=missing.match_id), "void", str(missing.match_id))]
    if is_voidable_in_bulk:
        choices.append(Choice(phrase("Void those in the file's period"), "on_missing", "void", is_for_all=True))
    elif options.on_missing == "void":  # `on_missing=keep` would take back the answer for the others.
        return asked.offering(*choices, accept=phrase("Let those outside the period count"), is_answered=is_answered)
    choices.append(Choice(phrase("Let them count"), "on_missing", "keep", is_for_all=True))
    return asked.offering(*choices, is_answered=is_answered)
