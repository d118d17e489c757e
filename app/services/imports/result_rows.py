"""Check the rows of a results file, and put each day's rows in the order of play. It reads no database.

A row that passes the checks is *sound*, and any other is *faulty*.
"""

import json
from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Mapping
from datetime import date
from functools import cache, lru_cache
from typing import NamedTuple, TypeVar

from app.db.rows import MatchRow
from app.faults import Fault, InvalidError, fault
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.fields import RowFaults
from app.formats.sheets.results import Details, Result
from app.names import label_key
from app.rules.result import check_date, check_length, check_score
from app.services.core.fields import parse
from app.services.matches import MatchReport, check_result, repeated_external_id
from app.services.players import KnownPlayer, check_pairing
from app.tournament.labels import Phase, class_key, read_round, read_rounds

PlayerT = TypeVar("PlayerT", bound=Hashable)
Days = dict[date, list[Result]]
"""A sheet's rows by their dates."""


def check_results(
    rows: list[Result],
    meant: Mapping[WrittenPlayer, KnownPlayer | Fault],
    today: date,
    faults: RowFaults,
    warnings: RowFaults,
    unchanged: Container[int] = (),
) -> Days:
    """Hold each row to the rules for a posted match, and return the sound rows by day, in the file's order.

    What is found is added to `faults` and `warnings`. The rows that are `unchanged` since the club last sent them
    pass unchecked.
    """

    @cache
    def check_day(day: date) -> tuple[Fault, ...]:
        """Return the faults of a date."""
        return tuple(check_date(day, today, "date"))

    check_details = cache(_check_details)
    days: Days = defaultdict(list)
    first_row_with_id: dict[str, int] = {}
    for row in rows:
        if row.row in unchanged:
            days[row.day].append(row)
            continue
        found = check_day(row.day) + check_details(row.details) + _check_players(meant[row.winner], meant[row.loser])
        if row.external_id:
            first_row = first_row_with_id.setdefault(row.external_id, row.row)
            if first_row != row.row:
                found += (repeated_external_id(row.external_id, first_row),)
        if found:
            errors = [finding for finding in found if finding.severity == "error"]
            if errors:
                faults.add(row.row, *errors)
                continue
            warnings.add(row.row, *found)
        days[row.day].append(row)
    return dict(days)


def _check_players(winner: KnownPlayer | Fault, loser: KnownPlayer | Fault) -> tuple[Fault, ...]:
    """Return the faults of a row's players: a name that means nobody, or one player on both sides."""
    if isinstance(winner, Fault) or isinstance(loser, Fault):
        return tuple(side for side in (winner, loser) if isinstance(side, Fault))
    if winner.id == loser.id:
        return tuple(check_pairing(winner, loser))
    return ()


def _check_details(details: Details) -> tuple[Fault, ...]:
    """Return the errors and warnings about a row's length, score and games."""
    if details.games or details.start_score:
        try:
            _, warnings = check_scoresheet(details)
        except InvalidError as error:
            return error.faults
        return tuple(warnings)
    if length_faults := tuple(check_length(details.length)):
        return length_faults
    return tuple(check_score(details.length, details.outcome, details.winner_score, details.loser_score))


def check_scoresheet(details: Details) -> tuple[MatchRow, list[Fault]]:
    """Check a row's games as a posted scoresheet is checked. Return a match with their score, and the warnings.

    Raises `InvalidError` if they are wrong. Only a row of a JSON file can have games.
    """
    report = {
        "played_on": date.min,
        "winner": 0,
        "loser": 0,
        "length": details.length,
        "outcome": details.outcome,
        "winner_score": details.winner_score,
        "loser_score": details.loser_score,
    }
    try:
        if details.games:
            report["games"] = json.loads(details.games)
        if details.start_score:
            report["start_score"] = json.loads(details.start_score)
    except (ValueError, RecursionError):
        raise InvalidError(fault("invalid_value", "This value has the wrong form.", field="games")) from None
    return check_result(parse(MatchReport, report))


def check_byes(
    rows: list[Result], meant: Mapping[WrittenPlayer, KnownPlayer | Fault], faults: RowFaults
) -> list[tuple[Result, KnownPlayer]]:
    """Return each bye that is not voided, with its player. A name that means nobody is added to `faults`."""
    byes = []
    for row in rows:
        player = meant[row.winner]
        if isinstance(player, Fault):
            faults.add(row.row, player)
        elif not row.details.voided:
            byes.append((row, player))
    return byes


class _StageKey(NamedTuple):
    """What is equal for all rows of one stage, however they spell it."""

    event: str
    stage: str
    event_class: str


def in_entry_order(day: list[Result]) -> list[Result]:
    """Return a day's rows in the order in which they are to be entered: by an entry_order column, or else by round.

    Numbered rounds order a day that has one stage. Named rounds order the rows of their stage among themselves, and
    move no other row. Otherwise the file's order stands.
    """
    if all(row.entry_order is not None for row in day):
        return sorted(day, key=lambda row: row.entry_order or 0)
    stages_and_rounds = [_stage_and_round(row.details) for row in day]
    labels = [label for _, label in stages_and_rounds]
    if not any(labels):
        return day
    indexes_by_stage = defaultdict(list)
    for index, (stage, _) in enumerate(stages_and_rounds):
        indexes_by_stage[stage].append(index)

    rounds = read_rounds(labels)
    all_are_numbered = all(label in rounds and rounds[label].phase is Phase.NUMBERED for label in labels)
    has_one_stage = len({(key.event, key.stage) for key in indexes_by_stage}) == 1
    if all_are_numbered and has_one_stage:
        return sorted(day, key=lambda row: rounds[row.details.round])

    ordered = list(day)
    for indexes in indexes_by_stage.values():
        for target, source in _moves_by_named_round(indexes, labels):
            ordered[target] = day[source]
    return ordered


def _moves_by_named_round(indexes: list[int], labels: list[str | None]) -> list[tuple[int, int]]:
    """Return the moves that sort one stage's rows by round, each as a row's new index and its old one.

    There are none if the stage has only numbered rounds. A row whose round cannot be read stays where it is.
    """
    rounds = read_rounds(labels[index] for index in indexes)
    if all(meaning.phase is Phase.NUMBERED for meaning in rounds.values()):
        return []
    readable = [index for index in indexes if labels[index] in rounds]
    by_round = sorted(readable, key=lambda index: rounds[labels[index]])
    return list(zip(readable, by_round, strict=True))


@lru_cache(maxsize=1024)
def _stage_and_round(details: Details) -> tuple[_StageKey, str | None]:
    """Return the key of a row's stage, and the label of its round.

    Some sheets have the semi-final and the final under the heading of the stage. That counts as the round.
    """
    stage = details.stage
    label = details.round
    if not label:
        stage_as_round = read_round(stage)
        if stage_as_round and stage_as_round.phase is not Phase.NUMBERED:
            label = stage
            stage = None
    key = _StageKey(label_key(str(details.named_event)), label_key(stage or ""), class_key(details.event_class))
    return key, label


def results_by_player(
    results: Iterable[tuple[PlayerT, PlayerT, int]],
) -> dict[PlayerT, list[tuple[PlayerT, PlayerT, int]]]:
    """Return each player's results in turn, where a result is a winner, a loser and a length.

    Two orders of the same matches give equal ratings if this is equal for both.
    """
    by_player = defaultdict(list)
    for result in results:
        winner, loser, _ = result
        by_player[winner].append(result)
        by_player[loser].append(result)
    return by_player
