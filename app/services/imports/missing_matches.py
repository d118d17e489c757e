"""Ask about the matches that have left a sheet, and list them."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import date
from itertools import islice, product

from sqlalchemy import select

from app.db import bulk, tables
from app.db.rows import MatchRow
from app.faults import fault, refuse_errors
from app.formats.sheets.fields import MAX_LISTED
from app.services import matches
from app.services.core.archive import Reading, Writing
from app.services.imports.comparing import asking
from app.services.imports.comparing.lines import LONG_LIST, MissingMatch
from app.services.imports.comparing.pairing import FaultyRow
from app.services.imports.reading import ImportOptions
from app.services.matches import Past, ResultLine


def still_counting(
    tx: Reading, gone: Collection[int], period: tuple[date, date], faulty: Counter[FaultyRow], past: Past
) -> dict[int, bool]:
    """Return those of the matches that are not voided, each with whether `on_missing=void` answers for it.

    It does not for one that was typed, lies outside the file's `period`, or may be a faulty row.
    """
    found = {}
    query = select(
        tables.matches.c.id,
        tables.matches.c.played_on,
        tables.matches.c.import_id,
        tables.matches.c.winner_id,
        tables.matches.c.loser_id,
    )
    for some in bulk.batches(sorted(gone)):
        rows = bulk.plain_rows(
            tx.db, query.where(tables.matches.c.id.in_(some), ~tables.matches.c.voided).order_by(tables.matches.c.id)
        )
        for match_id, day, import_id, winner, loser in rows:
            days = [day, *(each.played_on for each in past.snapshots.get(match_id, ()))]
            is_in_period = any(period[0] <= each <= period[1] for each in days)
            found[match_id] = bool(import_id) and is_in_period and not _may_be_faulty(days, winner, loser, faulty)
    return found


def _may_be_faulty(days: list[date], winner: int, loser: int, faulty: Counter[FaultyRow]) -> bool:
    """Return whether a faulty row that could be read only in part may be this match. A whole one has its match."""
    if not faulty:
        return False
    partly = [frozenset[int](), frozenset([winner]), frozenset([loser])]
    readings = [*product(days, partly), *product([None], [*partly, frozenset([winner, loser])])]
    return any(each in faulty for each in readings)


def settle(
    tx: Writing, missing: Mapping[int, bool], options: ImportOptions, may_change: Callable[[MatchRow], bool]
) -> list[MissingMatch]:
    """Ask about the matches from `still_counting`. List those that the answers void, and the first of the others.

    Another club's are only listed.
    """
    named = set(options.void)
    if not options.dry_run:  # A preview may still carry choices from before its other settings changed.
        refuse_errors(
            fault("not_missing", "Match {match_id} has not left this file.", field="void", match_id=match_id)
            for match_id in sorted(named - missing.keys())[:MAX_LISTED]
        )
    voids_the_period, keeps = options.on_missing == "void", options.on_missing == "keep"
    chosen = {key for key, is_in_period in missing.items() if key in named or (voids_the_period and is_in_period)}
    others = sorted(missing.keys() - chosen, key=lambda key: (not missing[key], key))
    own = islice(_own_among(tx, others, may_change), LONG_LIST)
    listed = []
    for match_id, match in sorted(matches.stored_among(tx, {*chosen, *own, *others[:LONG_LIST]}).items()):
        may = may_change(match)
        listed.append(MissingMatch(match_id, ResultLine.of_match(match), may and match_id in chosen, may))
    most_pressing = sorted((x for x in listed if x.may_change), key=lambda x: (x.voided, not missing[x.match_id]))
    for each in sorted(most_pressing[:MAX_LISTED], key=lambda each: each.match_id):
        about = {"is_in_period": missing[each.match_id], "voids_the_period": voids_the_period}
        tx.ask(asking.about_a_missing_match(each, **about, is_answered=each.voided or keeps))
    return listed


def _own_among(tx: Reading, match_ids: list[int], may_change: Callable[[MatchRow], bool]) -> Iterator[int]:
    for some in bulk.batches(match_ids, LONG_LIST):
        stored = matches.stored_among(tx, some)
        yield from (match_id for match_id in some if may_change(stored[match_id]))
