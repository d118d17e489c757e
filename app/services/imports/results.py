"""Check, order and store the rows of a results file."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from datetime import date
from functools import cache
from itertools import pairwise
from operator import attrgetter

from app.db import bulk
from app.db import tables as t
from app.db.rows import MatchRow
from app.faults import Fault, warning
from app.formats.sheets.cells import WrittenPlayer, round_number
from app.formats.sheets.reader import RowFaults
from app.formats.sheets.results import Details, Result
from app.names import label_key
from app.rules.result import check_date, check_length, check_score
from app.services import ledger
from app.services.core.archive import Writing
from app.services.ledger.order import Place, counts, second_of
from app.services.players.identity import KnownPlayer, check_pairing

Days = dict[date, list[Result]]
Progress = Callable[[str, int, int], None]
"""Called with a step's name, how many more rows it has done, and how many it has in all."""

_OWN = ("played_on", "played_second", "winner_id", "loser_id", "event_id")
_SHARED = tuple(name for name in MatchRow.given() if name not in _OWN)
"""Rows with the same details share these columns, so they are worked out once."""


def sound_days(
    results: list[Result],
    meant: Mapping[WrittenPlayer, KnownPlayer | Fault],
    today: date,
    faults: RowFaults,
    warnings: RowFaults,
) -> Days:
    """Hold each row to the rules for a posted match. Those that pass come back by day, in file order."""

    @cache
    def check_day(day: date) -> tuple[Fault, ...]:
        return tuple(check_date(day, today, "date"))

    @cache
    def check_details(d: Details) -> tuple[Fault, ...]:
        return tuple(check_length(d.length)) or tuple(check_score(d.length, d.outcome, d.winner_score, d.loser_score))

    days: Days = defaultdict(list)
    for result in results:
        winner, loser = meant[result.winner], meant[result.loser]
        found = check_day(result.day) + check_details(result.details)
        if isinstance(winner, Fault) or isinstance(loser, Fault):
            found += tuple(each for each in (winner, loser) if isinstance(each, Fault))
        elif winner.id == loser.id or winner.opening_date or loser.opening_date:
            found += tuple(check_pairing(None if result.details.voided else result.day, winner, loser))
        if found and (errors := [each for each in found if each.severity == "error"]):
            faults.add(result.row, *errors)
            continue
        if found:
            warnings.add(result.row, *found)
        days[result.day].append(result)
    return dict(days)


def check_direction(results: list[Result]) -> Iterator[Fault]:
    steps = [after.day > before.day for before, after in pairwise(results) if after.day != before.day]
    if steps.count(False) > steps.count(True):
        yield warning(
            "newest_first",
            "The file is sorted newest first. Matches of one day without a time or a numbered round are rated "
            "from the top down; if the top one was played last, turn the order around.",
        )


def in_entry_order(day: list[Result]) -> list[Result]:
    """By an entry_order column; else by round, where the day has one stage and numbered rounds; else as filed."""
    if all(result.entry_order is not None for result in day):
        return sorted(day, key=lambda result: result.entry_order or 0)
    details = {result.details for result in day}
    rounds = {each: round_number(each.round) for each in details}
    stages = {(label_key(each.event or ""), label_key(each.stage or "")) for each in details}
    if len(stages) == 1 and None not in rounds.values():
        return sorted(day, key=lambda result: rounds[result.details] or 0)
    return day


def _template(tx: Writing, details: Details, import_id: int) -> MatchRow:
    """A match with these details, and with the `_OWN` columns left blank."""
    return MatchRow(
        id=0,
        **tx.actor.as_reporter,
        import_id=import_id,
        played_on=date.min,
        played_second=0,
        winner_id=0,
        loser_id=0,
        event_id=None,
        length=details.length,
        winner_score=details.winner_score,
        loser_score=details.loser_score,
        outcome=details.outcome.value,
        rated=details.rated,
        voided=details.voided,
        round=details.round,
        event_class=details.event_class,
        stage=details.stage,
        sheet=None,
        version=1,
    )


def store(
    tx: Writing,
    days: Days,
    ids: Mapping[WrittenPlayer, int],
    event_ids: Mapping[tuple[str | None, date], int],
    import_id: int,
    progress: Progress,
) -> int:
    """Insert the matches, replay once, and return how many matches stored earlier were rated again."""

    @cache
    def shared(details: Details) -> tuple[object, ...]:
        return tuple(attrgetter(*_SHARED)(_template(tx, details, import_id)))

    def rows() -> Iterator[tuple[object, ...]]:
        for day in sorted(days):
            text = day.isoformat()
            for r in in_entry_order(days[day]):
                event_id = event_ids.get((r.details.event, day))
                yield text, second_of(r.at), ids[r.winner], ids[r.loser], event_id, *shared(r.details)

    total = sum(map(len, days.values()))
    for batch in bulk.batches(rows()):
        bulk.insert(tx.db, t.matches, _OWN + _SHARED, batch)
        progress("Storing", len(batch), total)
    if total >= bulk.BATCH:
        bulk.refresh_statistics(tx.db, t.matches, t.players)
    rated = [result for day in days.values() for result in day if counts(result.details)]
    if not rated:
        return 0
    first_day = min(result.day for result in rated)
    start = Place(first_day, min(second_of(result.at) for result in days[first_day]), 0)
    replayed = ledger.replay_from(tx, start, progress=lambda n: progress("Rating", n, total))
    return replayed - len(rated)
