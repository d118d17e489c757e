"""Read a sheet of results: when, who beat whom, and how.

A sheet has either a winner's and a loser's column, or is *by seat*, with a column for player 1 and one for player 2.
By seat, the winner is shown by the score, by a column that names the winner, or by a *verdict*: a score such as 1-0 or
W, which says only who won. Until the winner is known, the two are called *first* and *second*.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, time
from functools import cache, partial
from itertools import product, repeat
from typing import Any, Literal, NamedTuple

from app.faults import BadValueError, Fault, InvalidError, excerpt, fault, warning
from app.formats.sheets import cells
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.dates import DateColumn, DateOrder, Moment, read_time, survey_dates
from app.formats.sheets.fields import MAX_LISTED, RowFaults, faults_among, read_field
from app.formats.sheets.gathering import Sheet
from app.formats.sheets.headings import has_sides
from app.names import MAX_NAME, name_key
from app.rules.facts import LABELS, MatchFacts
from app.rules.result import Outcome

Ending = tuple[Outcome, int | None, int | None]
"""The outcome, and the first and the second player's points."""
_Labels = tuple[tuple[str, Any], ...]
"""The attributes of `Details` other than the length and the ending, as pairs, so that they can key a cache."""
_Resting = Literal["first", "second", "neither"]
"""Who has the bye, in a row that holds no match."""

BYE_LEFT_OUT = warning("bye", "A bye is kept only with its player, date and event, so the row is left out.")
_LABEL_FIELDS = ("rated", "voided", "event", "event_id", "games", "start_score", *(label.name for label in LABELS))
_WON = ("1", "w", "v", "win", "won", "seier", "vant")
_LOST = ("0", "l", "t", "loss", "lost", "tap", "tapte")
_VERDICTS = {
    **dict.fromkeys((*_WON, *map("-".join, product(_WON, _LOST))), True),
    **dict.fromkeys((*_LOST, *map("-".join, product(_LOST, _WON))), False),
}
"""Whether the first player won, for each way of writing a verdict."""


@dataclass(kw_only=True, eq=False)
class Details(MatchFacts):
    """All that a row says of its match but the day and the players. Equal rows share one, so it is quick to look up."""

    voided: bool
    event: str | None = None
    event_id: int | None = None
    games: str | None = None
    start_score: str | None = None
    """This and `games` are JSON, as `POST /matches` takes them."""

    @property
    def named_event(self) -> int | str | None:
        """Return the event's id if the row gives it, or else the event's name, or None."""
        return self.event if self.event_id is None else self.event_id


class Result(NamedTuple):
    """A sound row of results, with its players as they are written."""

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


class _RowValues(NamedTuple):
    """What has been read from one row. Any of the values may be a `Fault` instead."""

    moment: Any
    first: Any
    second: Any
    ending: Any
    length: Any
    labels: Any
    entry_order: Any
    named_winner: Any
    external_id: Any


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
    """Return a result for each sound row, and add the faults of the other rows to `faults`.

    `day`, `length` and `year` fill in what is missing, and a sheet that has no day or no length is refused.
    `glimpses` gets what could be read of each faulty row, and `byes` the rows in which a player has a bye, with that
    player on both sides.
    """
    _require_columns(sheet, day, length)
    is_by_seat = not has_sides(sheet.columns, "winner", "loser")
    sides = ("player1", "player2") if is_by_seat else ("winner", "loser")
    dates = survey_dates(sheet.columns.get("date", ()), date_order, year)
    verdicts = _take_verdicts(sheet, length) if is_by_seat else repeat(None)
    resting = _find_byes(sheet, *sides)
    rows = zip(sheet.rows, _read_values(sheet, sides, dates, day, length), verdicts, strict=False)

    def refuse(row: int, values: tuple[Any, ...], *causes: Fault) -> None:
        """Record the row's faults, and what could be read of it."""
        faults.add(row, *causes)
        if glimpses is not None:
            glimpses[row] = _glimpse(_RowValues(*values))

    shared_details = cache(_build_details)
    results = []
    for row, values, verdict in rows:  # There may be a million, so a sound row's values stay a plain tuple.
        if row in resting:
            bye = _bye_result(row, _RowValues(*values), resting[row], shared_details)
            if bye is not None and byes is not None:
                byes.append(bye)
            elif len(sheet.warnings) < MAX_LISTED:
                sheet.warnings.append(BYE_LEFT_OUT.at(row=row))
            continue
        if row in sheet.shifted:
            refuse(row, values, sheet.shifted[row])
            continue
        if Fault in map(type, values):
            refuse(row, values, *faults_among(values))
            continue
        (played_on, played_at), winner, loser, ending, match_length, labels, entry_order, named, external_id = values
        outcome, _, _ = ending
        if row in sheet.walkovers and outcome is not Outcome.WALKOVER:
            refuse(row, values, sheet.walkovers[row])
            continue
        if is_by_seat:
            try:
                winner, loser, ending = _put_winner_first(winner, loser, ending, named, verdict)
            except BadValueError as error:
                refuse(row, values, error.fault)
                continue
        details = shared_details(match_length, ending, labels)
        results.append(Result(row, played_on, played_at, winner, loser, details, entry_order, external_id))
    return results


def _require_columns(sheet: Sheet, day: date | None, length: int | None) -> None:
    """Raise `InvalidError` if the date or the length has neither a column nor one value for all rows."""
    missing = []
    if day is None and "date" not in sheet.columns:
        missing.append(
            fault("missing_date", "The file has no date column. Add one, or give one date for all.", field="date")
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


def _read_values(
    sheet: Sheet, sides: tuple[str, str], dates: DateColumn, day: date | None, length: int | None
) -> Iterator[tuple[Any, ...]]:
    """Yield each row's values or their faults, in the order of `_RowValues`. `day` and `length` are the defaults."""
    first, second = sides
    ending_fields = ["score", f"{first}_score", f"{second}_score", "outcome", "walkover"]
    if sheet.is_open_data:
        read_text = cells.read_verbatim
    else:
        read_text = cells.read_text
        ending_fields.append("round")  # People also write w.o. as the round.
    usual_length = length or _commonest_length(sheet)
    external_ids: Iterator[object] = repeat(None, len(sheet.rows))
    if "external_id" in sheet.columns:
        external_ids = read_field(sheet, cells.read_text, "external_id")
    columns = _RowValues(
        moment=read_field(sheet, partial(_read_moment, dates, day), "date", "time"),
        first=_read_side(sheet, first),
        second=_read_side(sheet, second),
        ending=read_field(sheet, _read_ending, *ending_fields, "length"),
        length=read_field(sheet, partial(_read_length, length, usual_length), "length", *ending_fields),
        labels=read_field(sheet, partial(_read_labels, read_text), *_LABEL_FIELDS),
        entry_order=read_field(sheet, cells.read_whole_number, "entry_order"),
        named_winner=read_field(sheet, str, "winner"),
        external_id=external_ids,
    )
    return zip(*columns, strict=True)


def _build_details(length: int, ending: Ending, labels: _Labels) -> Details:
    """Return the details of a match whose ending has the winner's points first."""
    outcome, winner_score, loser_score = ending
    return Details(length=length, outcome=outcome, winner_score=winner_score, loser_score=loser_score, **dict(labels))


def _glimpse(values: _RowValues) -> Glimpse:
    """Return the day and the players of a faulty row, as far as they could be read."""
    players = tuple(player for player in (values.first, values.second) if not isinstance(player, Fault))
    if isinstance(values.moment, Fault):
        return Glimpse(None, players)
    day, _ = values.moment
    return Glimpse(day, players)


# Byes


def _find_byes(sheet: Sheet, first: str, second: str) -> dict[int, _Resting]:
    """Return the rows that have a word for a bye instead of a player, and which player in each has the bye."""
    if sheet.is_open_data:
        return {}
    resting: dict[int, _Resting] = dict.fromkeys(_rows_that_say_bye(sheet, first), "second")
    for row in _rows_that_say_bye(sheet, second):
        resting[row] = "neither" if row in resting else "first"
    return resting


def _rows_that_say_bye(sheet: Sheet, side: str) -> list[int]:
    """Return the rows that have a word for a bye in this side's column."""
    names = sheet.columns.get(side, [])
    bye_words = set(filter(cells.is_bye, set(names)))
    if not bye_words:
        return []
    return [row for row, name in zip(sheet.rows, names, strict=True) if name in bye_words]


def _bye_result(
    row: int, values: _RowValues, resting: _Resting, build_details: Callable[[int, Ending, _Labels], Details]
) -> Result | None:
    """Return a bye as a walkover with its player on both sides, or None if its player, day or labels are unknown."""
    if resting == "neither":
        return None
    player = values.first if resting == "first" else values.second
    if faults_among((values.moment, values.labels, player)):
        return None
    day, _ = values.moment
    details = build_details(1, (Outcome.WALKOVER, None, None), values.labels)
    return Result(row, day, at=None, winner=player, loser=player, details=details, entry_order=None)


# The fields of one row


def _read_in_field(name: str, read: Callable[..., Any], *arguments: Any) -> Any:
    """Return `read(*arguments)`. A `BadValueError` from it is raised again as a fault in the named field."""
    try:
        return read(*arguments)
    except BadValueError as error:
        raise BadValueError(error.fault.at(field=name)) from None


def _read_side(sheet: Sheet, side: str) -> Iterator[WrittenPlayer | Fault]:
    """Yield each row's player on this side, from the columns for the name, member number, key and club."""
    return read_field(sheet, cells.read_player, side, f"{side}_number", f"{side}_key", f"{side}_club")


def _read_moment(dates: DateColumn, default_day: date | None, date_cell: str, time_cell: str) -> Moment:
    """Return a row's day and time. A time in its own column overrules one that stands with the date."""
    played_at = None
    if date_cell:
        played_on, played_at = dates.read(date_cell)
    elif default_day:
        played_on = default_day
    else:
        raise BadValueError(fault("missing_date", "The date is missing."))
    if not cells.is_empty(time_cell):
        played_at = _read_in_field("time", read_time, time_cell)
    return played_on, played_at


def _commonest_length(sheet: Sheet) -> int:
    """Return the length that is written most often in the sheet, or 1 if its five commonest cells give none."""
    for cell, _ in Counter(sheet.columns.get("length", ())).most_common(5):
        with suppress(BadValueError):
            if length := cells.read_length(cell):
                return length
    return 1


def _read_length(default: int | None, usual: int, cell: str, *ending_cells: str) -> int:
    """Return the length in the cell, or else the default. A row that has neither is refused, unless it is a walkover.

    A walkover is never rated, so one without a length takes the file's `usual` one.
    """
    length = cells.read_length(cell)
    if length is not None:
        return length
    if _is_walkover(*ending_cells, cell):
        return usual
    if default is None:
        raise BadValueError(fault("missing_length", "The match length is missing."))
    return default


def _is_walkover(score: str, first: str, second: str, outcome: str, mark: str, *others: str) -> bool:
    """Return whether any of the cells says walkover, or `mark`, from a column that is headed w.o., says yes."""
    if any(map(cells.is_walkover, (score, first, second, outcome, mark, *others))):
        return True
    if cells.is_empty(mark):
        return False
    return bool(_read_in_field("walkover", cells.read_flag, mark))


def _read_ending(score: str, first: str, second: str, outcome: str, *others: str) -> Ending:
    """Return a row's outcome and points, from one score column or from one for each player. These must agree."""
    stated_outcome = _read_in_field("outcome", cells.read_outcome, outcome)
    if _is_walkover(score, first, second, outcome, *others):
        stated_outcome = Outcome.WALKOVER
    apart = cells.read_points(first), cells.read_points(second)
    together = cells.read_score(score)
    if together and apart not in (together, (None, None)):
        raise BadValueError(fault("score_mismatch", "The score columns do not agree. Correct one of them."))
    first_points, second_points = together or apart
    return stated_outcome or Outcome.PLAYED, first_points, second_points


def _read_labels(read_text: Callable[..., str | None], *row: str) -> _Labels:
    """Return the attributes of `Details` that a row gives in the cells of `_LABEL_FIELDS`."""
    rated, voided, event, event_id, games, start_score, *label_cells = row
    attributes = {
        "rated": _read_in_field("rated", cells.read_flag, rated) is not False,
        "voided": _read_in_field("voided", cells.read_flag, voided) is True,
        "event": _read_in_field("event", read_text, event, MAX_NAME),
        "event_id": _read_in_field("event_id", cells.read_whole_number, event_id),
        "games": games or None,
        "start_score": start_score or None,
    }
    readers: dict[str, Callable[..., Any]] = {
        "text": read_text,
        "whole": cells.read_whole_number,
        "flag": cells.read_flag,
    }
    for label, cell in zip(LABELS, label_cells, strict=True):
        attributes[label.attribute] = _read_in_field(label.name, readers[label.kind], cell)
    return tuple(attributes.items())


# Who won, in a sheet by seat


def _take_verdicts(sheet: Sheet, length: int | None) -> Iterable[bool | None]:
    """Return for each row whether the first player won, if the score columns say only that: 1 or 0, 1-0, W or L.

    Those cells are then blanked in the sheet, so that they are not read as scores. Otherwise each row gets None.
    """
    score_fields = [name for name in ("score", "player1_score", "player2_score") if name in sheet.columns]
    if score_fields in (["player1_score"], ["player2_score"]):
        return repeat(None)
    score_columns = [sheet.columns[name] for name in score_fields]
    written = list(map(_normalise_score, zip(*score_columns, strict=True)))
    marks = {mark for mark in set(written) if not cells.is_empty(mark) and not cells.mentions_walkover(mark)}
    if not marks or not marks <= _VERDICTS.keys():
        return repeat(None)
    if marks <= {"1-0", "0-1"} and (length or _commonest_length(sheet)) == 1:  # In such matches, 1-0 is the score too.
        return repeat(None)
    for name, column in zip(score_fields, score_columns, strict=True):
        sheet.columns[name] = ["" if mark in marks else cell for mark, cell in zip(written, column, strict=True)]
    return map(_VERDICTS.get, written)


def _normalise_score(score_cells: Iterable[str]) -> str:
    """Return a row's score cells as one text like the keys of `_VERDICTS`: 1-0 for "1:0", and for "1,0" beside "0"."""
    text = "-".join(filter(None, score_cells)).casefold()
    text = re.sub(r" |[.,]0\b", "", text)
    return re.sub("[–:]", "-", text)


def _put_winner_first(
    first: WrittenPlayer, second: WrittenPlayer, ending: Ending, named_winner: str, verdict: bool | None
) -> tuple[WrittenPlayer, WrittenPlayer, Ending]:
    """Return the winner, the loser, and the ending with the winner's points first, for a row by seat.

    The winner column decides, or else the score of a match that was played out, or else the verdict. A row is refused
    if none of them does, or if they disagree.
    """
    outcome, first_points, second_points = ending
    first_won_by_score = verdict
    is_decisive = outcome is Outcome.PLAYED and first_points != second_points
    if is_decisive and first_points is not None and second_points is not None:
        first_won_by_score = first_points > second_points
    first_won = _names_first(first, second, named_winner) if named_winner else first_won_by_score
    if first_won is None:
        raise BadValueError(
            fault("no_winner", "The row does not show who won. Give the score, or a winner column.", field="winner")
        )
    if first_won_by_score not in (None, first_won):
        raise BadValueError(
            fault(
                "wrong_winner",
                "The winner column and the score disagree. Write the first player's points first.",
                field="winner",
            )
        )
    if first_won:
        return first, second, ending
    return second, first, (outcome, second_points, first_points)


def _names_first(first: WrittenPlayer, second: WrittenPlayer, cell: str) -> bool:
    """Return whether the winner's cell means the first player and not the second. Both or neither is refused.

    The cell may have a name, a member number, or a seat: 1 or A, 2 or B.
    """
    winner = _read_in_field("winner", cells.read_player, cell, "", "")
    key = name_key(winner.name or "")

    def is_meant(player: WrittenPlayer) -> bool:
        """Return whether the cell has the player's name, with no other member number, or only the member number."""
        has_name = key == name_key(player.name or "") and winner.number in (None, player.number)
        return has_name or cell == player.number

    means_first = is_meant(first)
    means_second = is_meant(second)
    if not (means_first or means_second) or key in ("1", "2"):
        # As a seat and as a member number, it must mean the same player.
        means_first = means_first or key in ("1", "a")
        means_second = means_second or key in ("2", "b")
    if means_first == means_second:
        raise BadValueError(
            fault(
                "wrong_winner",
                "The winner “{name}” must be one of the two players, and only one.",
                field="winner",
                name=excerpt(cell),
            )
        )
    return means_first
