"""Rows of results: when, who beat whom, and how."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, time
from functools import cache
from typing import Any, NamedTuple

from app.faults import BadValueError, Fault, InvalidError, excerpt, fault
from app.formats.sheets import cells
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.dates import DateColumn, DateOrder, Moment, read_time
from app.formats.sheets.reader import RowFaults, read_field
from app.formats.sheets.sheet import Sheet, has_sides
from app.names import MAX_NAME, name_key
from app.rules.result import Outcome

Ending = tuple[Outcome, int | None, int | None]
"""The outcome, and two scores."""


class Details(NamedTuple):
    length: int
    outcome: Outcome
    winner_score: int | None
    loser_score: int | None
    rated: bool
    voided: bool
    round: str | None
    event: str | None
    event_class: str | None
    stage: str | None


class Result(NamedTuple):
    row: int
    day: date
    at: time | None
    winner: WrittenPlayer
    loser: WrittenPlayer
    details: Details
    entry_order: int | None


def read_results(
    sheet: Sheet, faults: RowFaults, *, day: date | None, length: int | None, date_order: DateOrder | None
) -> list[Result]:
    """The sound rows, with the others' faults added to `faults`. `day` and `length` fill in what is missing."""
    _require_columns(sheet, day, length)
    by_seat = not has_sides(sheet.columns, "winner", "loser")
    first, second = ("player1", "player2") if by_seat else ("winner", "loser")
    dates = DateColumn(sheet.columns.get("date", ()), date_order)
    usual_length = length or _commonest_length(sheet)
    fields: list[Iterator[Any]] = [
        read_field(sheet, lambda *both: _moment(dates, day, *both), "date", "time"),
        *(read_field(sheet, cells.who, side, f"{side}_number", f"{side}_key") for side in (first, second)),
        read_field(sheet, _ending, *_ending_columns(first, second), "length"),
        read_field(sheet, lambda *row: _length(length, usual_length, *row), "length", *_ending_columns(first, second)),
        read_field(sheet, _labels, "rated", "voided", "round", "event", "class", "stage"),
        read_field(sheet, cells.whole, "entry_order"),
        read_field(sheet, str, "winner"),
    ]
    details = cache(lambda points, ending, labels: Details(points, *ending, *labels))
    results = []
    for row, values in zip(sheet.rows, zip(*fields, strict=True), strict=True):
        if Fault in map(type, values):
            faults.add(row, *(each for each in values if isinstance(each, Fault)))
            continue
        (played_on, played_at), winner, loser, ending, points, labels, entry, named = values
        if row in sheet.walkovers and ending[0] is not Outcome.WALKOVER:
            faults.add(row, sheet.walkovers[row])
            continue
        if by_seat:
            try:
                winner, loser, ending = _winner_first(winner, loser, ending, named)
            except BadValueError as error:
                faults.add(row, error.fault)
                continue
        results.append(Result(row, played_on, played_at, winner, loser, details(points, ending, labels), entry))
    return results


def _ending_columns(first: str, second: str) -> tuple[str, ...]:
    return "score", f"{first}_score", f"{second}_score", "outcome", "walkover", "round"


def _require_columns(sheet: Sheet, day: date | None, length: int | None) -> None:
    missing = []
    if day is None and "date" not in sheet.columns:
        missing.append(
            fault(
                "missing_date",
                "The file has no date column. Add one, or give one date for all.",
                field="date",
            )
        )
    if length is None and "length" not in sheet.columns:
        missing.append(
            fault(
                "missing_length",
                "The file has no length column, and a score does not show the length. "
                "Add one, or give one length for all.",
                field="length",
            )
        )
    if missing:
        raise InvalidError(*missing)


def _moment(dates: DateColumn, default: date | None, day: str, clock: str) -> Moment:
    if day:
        played_on, played_at = dates.read(day)
    elif default:
        played_on, played_at = default, None
    else:
        raise BadValueError(fault("missing_date", "The date is missing."))
    return played_on, played_at if cells.is_empty(clock) else _in_field("time", read_time, clock)


def _in_field(name: str, read: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return read(*arguments)
    except BadValueError as error:
        raise BadValueError(error.fault.at(field=name)) from None


def _commonest_length(sheet: Sheet) -> int:
    for cell, _ in Counter(sheet.columns.get("length", ())).most_common(5):
        with suppress(BadValueError):
            if points := cells.length(cell):
                return points
    return 1


def _length(default: int | None, usual: int, cell: str, *ending: str) -> int:
    """A walkover is never rated, so one without a length may take the file's usual one."""
    points = cells.length(cell)
    if points is None:
        points = usual if _is_walkover(*ending, cell) else default
    if points is None:
        raise BadValueError(fault("missing_length", "The match length is missing."))
    return points


def _is_walkover(score: str, first: str, second: str, outcome: str, mark: str, *others: str) -> bool:
    """`mark` is from a column that is headed w.o."""
    is_said = any(map(cells.is_walkover, (score, first, second, outcome, mark, *others)))
    return is_said or (not cells.is_empty(mark) and bool(_in_field("walkover", cells.flag, mark)))


def _ending(score: str, first: str, second: str, outcome: str, *others: str) -> Ending:
    stated = _in_field("outcome", cells.outcome, outcome)
    if _is_walkover(score, first, second, outcome, *others):
        stated = Outcome.WALKOVER
    apart = tuple(None if cells.is_walkover(cell) else cells.whole(cell) for cell in (first, second))
    together = cells.score(score)
    if together and apart not in (together, (None, None)):
        raise BadValueError(fault("score_mismatch", "The score columns do not agree. Correct one of them."))
    one, other = together or apart
    return stated or Outcome.PLAYED, one, other


def _labels(rated: str, voided: str, round_: str, event: str, event_class: str, stage: str) -> tuple[Any, ...]:
    return (
        _in_field("rated", cells.flag, rated) is not False,
        _in_field("voided", cells.flag, voided) is True,
        _in_field("round", cells.text, round_),
        _in_field("event", cells.text, event, MAX_NAME),
        _in_field("class", cells.text, event_class),
        _in_field("stage", cells.text, stage),
    )


def _winner_first(
    one: WrittenPlayer, other: WrittenPlayer, ending: Ending, named: str
) -> tuple[WrittenPlayer, WrittenPlayer, Ending]:
    """Two player columns: the winner column decides, or else the score of a match that was played out."""
    outcome, points, other_points = ending
    by_score = None
    if outcome is Outcome.PLAYED and points is not None and other_points is not None and points != other_points:
        by_score = points > other_points
    first_won = _is_first(one, other, named) if named else by_score
    if first_won is None:
        raise BadValueError(
            fault(
                "no_winner",
                "The row does not show who won. Give the score, or a winner column.",
                field="winner",
            )
        )
    if by_score not in (None, first_won):
        raise BadValueError(
            fault(
                "wrong_winner",
                "The winner column and the score disagree. Write the first player's points first.",
                field="winner",
            )
        )
    return (one, other, ending) if first_won else (other, one, (outcome, other_points, points))


def _is_first(one: WrittenPlayer, other: WrittenPlayer, named: str) -> bool:
    winner = _in_field("winner", cells.who, named, "", "")
    key = name_key(winner.name or "")
    fits = [
        (key == name_key(who.name or "") and winner.number in (None, who.number)) or named == who.number
        for who in (one, other)
    ]
    if not any(fits) or key in ("1", "2"):  # As a seat and as a member number, it must mean the same player.
        fits = [fits[0] or key in ("1", "a"), fits[1] or key in ("2", "b")]
    if fits[0] == fits[1]:
        raise BadValueError(
            fault(
                "wrong_winner",
                "The winner “{name}” must be one of the two players, and only one.",
                field="winner",
                name=excerpt(named),
            )
        )
    return fits[0]
