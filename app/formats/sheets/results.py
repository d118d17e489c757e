"""Rows of results: when, who beat whom, and how."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, time
from functools import cache, partial
from itertools import product, repeat
from typing import Any, NamedTuple

from app.faults import BadValueError, Fault, InvalidError, excerpt, fault, warning
from app.formats.sheets import cells
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.dates import DateColumn, DateOrder, Moment, read_time
from app.formats.sheets.fields import MAX_LISTED, RowFaults, read_field
from app.formats.sheets.gathering import Sheet
from app.formats.sheets.sheet import has_sides
from app.names import MAX_NAME, name_key
from app.rules.facts import LABELS, MatchFacts
from app.rules.result import Outcome

Ending = tuple[Outcome, int | None, int | None]
"""The outcome, and two scores."""

BYE_LEFT_OUT = warning("bye", "A bye is kept only with its player, date and event, so the row is left out.")
_LABELS = ("rated", "voided", "event", "event_id", "games", "start_score", *(each.name for each in LABELS))
_WON, _LOST = ("1", "w", "v", "win", "won", "seier", "vant"), ("0", "l", "t", "loss", "lost", "tap", "tapte")
_VERDICTS = {
    **dict.fromkeys((*_WON, *map("-".join, product(_WON, _LOST))), True),
    **dict.fromkeys((*_LOST, *map("-".join, product(_LOST, _WON))), False),
}


@dataclass(kw_only=True, eq=False)
class Details(MatchFacts):
    """All but the day and the players. Equal rows share one, so it is quick to look up."""

    voided: bool
    event: str | None = None
    event_id: int | None = None
    games: str | None = None
    start_score: str | None = None
    """This and `games` are JSON, as `POST /matches` takes them."""

    @property
    def named_event(self) -> int | str | None:
        return self.event if self.event_id is None else self.event_id


class Result(NamedTuple):
    row: int
    day: date
    at: time | None
    winner: WrittenPlayer
    loser: WrittenPlayer
    details: Details
    entry_order: int | None
    external_id: str | None = None


class Glimpse(NamedTuple):
    """What could be read of a faulty row."""

    day: date | None
    players: tuple[WrittenPlayer, ...]


def read_results(
    sheet: Sheet,
    faults: RowFaults,
    *,
    day: date | None,
    length: int | None,
    date_order: DateOrder | None,
    year: int | None = None,
    glimpses: dict[int, Glimpse] | None = None,
    byes: list[Result] | None = None,
) -> list[Result]:
    """The sound rows, with the others' faults added to `faults`.

    `day`, `read_length` and `year` fill in what is missing. `glimpses` gets what could be read of each faulty row,
    and `byes` the rows in which a player has a bye, with that player on both sides.
    """
    _require_columns(sheet, day, length)
    by_seat = not has_sides(sheet.columns, "winner", "loser")
    first, second = ("player1", "player2") if by_seat else ("winner", "loser")
    dates = DateColumn(sheet.columns.get("date", ()), date_order, year)
    ending_columns = _ending_columns(first, second, sheet.is_open_data)
    verdicts = _take_verdicts(sheet, length) if by_seat else repeat(None)
    resting = _sides_with_a_bye(sheet, first, second)
    read_label = cells.read_verbatim if sheet.is_open_data else cells.read_text
    usual_length = length or _commonest_length(sheet)
    fields: list[Iterator[Any]] = [
        read_field(sheet, lambda *both: _moment(dates, day, *both), "date", "time"),
        *(
            read_field(sheet, cells.read_player, side, f"{side}_number", f"{side}_key", f"{side}_club")
            for side in (first, second)
        ),
        read_field(sheet, _ending, *ending_columns, "length"),
        read_field(sheet, lambda *row: _length(length, usual_length, *row), "length", *ending_columns),
        read_field(sheet, partial(_labels, read_label), *_LABELS),
        read_field(sheet, cells.read_whole_number, "entry_order"),
        read_field(sheet, str, "winner"),
        read_field(sheet, cells.read_text, "external_id")
        if "external_id" in sheet.columns
        else repeat(None, len(sheet.rows)),
    ]

    def refuse(row: int, values: tuple[Any, ...], cause: Fault | None) -> None:
        faults.add(row, *([cause] if cause else (each for each in values if isinstance(each, Fault))))
        if glimpses is not None:
            sides = tuple(each for each in values[1:3] if not isinstance(each, Fault))
            glimpses[row] = Glimpse(None if isinstance(values[0], Fault) else values[0][0], sides)

    details = cache(_details)
    results = []
    for row, values, verdict in zip(sheet.rows, zip(*fields, strict=True), verdicts, strict=False):
        if row in resting:
            moment, labels, who = values[0], values[5], resting[row] and values[resting[row]]
            if not who or byes is None or Fault in map(type, (moment, labels, who)):
                sheet.warnings += [BYE_LEFT_OUT.at(row=row)] if len(sheet.warnings) < MAX_LISTED else []
            else:
                byes.append(
                    Result(row, moment[0], None, who, who, details(1, (Outcome.WALKOVER, None, None), labels), None)
                )
            continue
        if Fault in map(type, values) or row in sheet.shifted:
            refuse(row, values, sheet.shifted.get(row))
            continue
        (played_on, played_at), winner, loser, ending, points, labels, entry, named, external_id = values
        if row in sheet.walkovers and ending[0] is not Outcome.WALKOVER:
            refuse(row, values, sheet.walkovers[row])
            continue
        if by_seat:
            try:
                winner, loser, ending = _winner_first(winner, loser, ending, named, verdict)
            except BadValueError as error:
                refuse(row, values, error.fault)
                continue
        results.append(
            Result(row, played_on, played_at, winner, loser, details(points, ending, labels), entry, external_id)
        )
    return results


def _ending_columns(first: str, second: str, is_open_data: bool) -> tuple[str, ...]:
    """People also write w.o. as the round."""
    return "score", f"{first}_score", f"{second}_score", "outcome", "walkover", *([] if is_open_data else ["round"])


def _sides_with_a_bye(sheet: Sheet, *sides: str) -> dict[int, int]:
    """The rows that hold no match. Each has the side of the player who has the bye: 1, 2, or 0 for neither."""
    rows: dict[int, int] = {}
    for other, names in zip((2, 1), (sheet.columns.get(side, []) for side in sides), strict=True):
        if not sheet.is_open_data and (byes := set(filter(cells.is_bye, set(names)))):
            rows |= {
                row: 0 if row in rows else other for row, name in zip(sheet.rows, names, strict=True) if name in byes
            }
    return rows


def _take_verdicts(sheet: Sheet, length: int | None) -> Iterable[bool | None]:
    """Whether the first player won, where the score columns say only that: 1 or 0, 1-0 or 0-1, W or L."""
    names = [name for name in ("score", "player1_score", "player2_score") if name in sheet.columns]
    written = [
        re.sub("[–:]", "-", re.sub(r" |[.,]0\b", "", "-".join(filter(None, row)).casefold()))
        for row in zip(*(sheet.columns[name] for name in names), strict=True)
    ]
    marks = {each for each in set(written) if not cells.is_empty(each) and not cells.mentions_walkover(each)}
    # In a match to one point, 1-0 is the score too.
    is_score = marks <= {"1-0", "0-1"} and (length or _commonest_length(sheet)) == 1
    if not marks or not marks <= _VERDICTS.keys() or is_score or names in (["player1_score"], ["player2_score"]):
        return repeat(None)
    for name in names:
        sheet.columns[name] = [
            "" if mark in marks else cell for mark, cell in zip(written, sheet.columns[name], strict=True)
        ]
    return map(_VERDICTS.get, written)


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
            if points := cells.read_length(cell):
                return points
    return 1


def _length(default: int | None, usual: int, cell: str, *ending: str) -> int:
    """A walkover is never rated, so one without a length may take the file's usual one."""
    points = cells.read_length(cell)
    if points is None:
        points = usual if _is_walkover(*ending, cell) else default
    if points is None:
        raise BadValueError(fault("missing_length", "The match length is missing."))
    return points


def _is_walkover(score: str, first: str, second: str, outcome: str, mark: str, *others: str) -> bool:
    """`mark` is from a column that is headed w.o."""
    is_said = any(map(cells.is_walkover, (score, first, second, outcome, mark, *others)))
    return is_said or (not cells.is_empty(mark) and bool(_in_field("walkover", cells.read_flag, mark)))


def _ending(score: str, first: str, second: str, outcome: str, *others: str) -> Ending:
    stated = _in_field("outcome", cells.read_outcome, outcome)
    if _is_walkover(score, first, second, outcome, *others):
        stated = Outcome.WALKOVER
    apart = cells.read_points(first), cells.read_points(second)
    together = cells.read_score(score)
    if together and apart not in (together, (None, None)):
        raise BadValueError(fault("score_mismatch", "The score columns do not agree. Correct one of them."))
    one, other = together or apart
    return stated or Outcome.PLAYED, one, other


def _labels(read: Callable[..., str | None], *row: str) -> tuple[tuple[str, Any], ...]:
    rated, voided, event, event_id, games, start_score, *labels = row
    readers: dict[str, Callable[..., Any]] = {"text": read, "whole": cells.read_whole_number, "flag": cells.read_flag}
    return (
        ("rated", _in_field("rated", cells.read_flag, rated) is not False),
        ("voided", _in_field("voided", cells.read_flag, voided) is True),
        ("event", _in_field("event", read, event, MAX_NAME)),
        ("event_id", _in_field("event_id", cells.read_whole_number, event_id)),
        ("games", games or None),
        ("start_score", start_score or None),
        *((x.attribute, _in_field(x.name, readers[x.kind], cell)) for x, cell in zip(LABELS, labels, strict=True)),
    )


def _details(length: int, ending: Ending, labels: tuple[tuple[str, Any], ...]) -> Details:
    outcome, winner_score, loser_score = ending
    return Details(length=length, outcome=outcome, winner_score=winner_score, loser_score=loser_score, **dict(labels))


def _winner_first(
    one: WrittenPlayer, other: WrittenPlayer, ending: Ending, named: str, verdict: bool | None
) -> tuple[WrittenPlayer, WrittenPlayer, Ending]:
    """Two player columns: the winner column decides, or else the score of a match that was played out."""
    outcome, points, other_points = ending
    by_score = verdict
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
    winner = _in_field("winner", cells.read_player, named, "", "")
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
