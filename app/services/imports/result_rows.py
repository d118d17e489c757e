"""Check and order the rows of a results file."""

import json
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Mapping
from datetime import date
from functools import cache, lru_cache
from typing import TypeVar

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
from app.tournament.labels import Phase, read_round, read_rounds

H = TypeVar("H", bound=Hashable)
Days = dict[date, list[Result]]
Progress = Callable[[str, int, int], None]
"""Called with a step's name, how many more rows it has done, and how many it has in all."""


def sound_days(
    results: list[Result],
    meant: Mapping[WrittenPlayer, KnownPlayer | Fault],
    today: date,
    faults: RowFaults,
    warnings: RowFaults,
    unchanged: Container[int] = (),
) -> Days:
    """Hold each row to the rules for a posted match. Those that pass come back by day, in file order.

    The rows that are `unchanged` since the club last sent them pass unchecked.
    """

    @cache
    def check_day(day: date) -> tuple[Fault, ...]:
        return tuple(check_date(day, today, "date"))

    @cache
    def check_details(d: Details) -> tuple[Fault, ...]:
        if d.games or d.start_score:
            try:
                return tuple(with_games(d)[1])
            except InvalidError as error:
                return error.faults
        return tuple(check_length(d.length)) or tuple(check_score(d.length, d.outcome, d.winner_score, d.loser_score))

    days: Days = defaultdict(list)
    first_rows: dict[str, int] = {}
    for result in results:
        if result.row in unchanged:
            days[result.day].append(result)
            continue
        winner, loser = meant[result.winner], meant[result.loser]
        found = check_day(result.day) + check_details(result.details)
        if isinstance(winner, Fault) or isinstance(loser, Fault):
            found += tuple(each for each in (winner, loser) if isinstance(each, Fault))
        elif winner.id == loser.id:
            found += tuple(check_pairing(winner, loser))
        if result.external_id and (first := first_rows.setdefault(result.external_id, result.row)) != result.row:
            found += (repeated_external_id(result.external_id, first),)
        if found and (errors := [each for each in found if each.severity == "error"]):
            faults.add(result.row, *errors)
            continue
        if found:
            warnings.add(result.row, *found)
        days[result.day].append(result)
    return dict(days)


def with_games(d: Details) -> tuple[MatchRow, list[Fault]]:
    """A row of a JSON file can have a scoresheet, which is checked as a posted one is."""
    try:
        sheet = {name: json.loads(text) for name, text in (("games", d.games), ("start_score", d.start_score)) if text}
    except (ValueError, RecursionError):
        raise InvalidError(fault("invalid_value", "This value has the wrong form.", field="games")) from None
    result = {"length": d.length, "outcome": d.outcome, "winner_score": d.winner_score, "loser_score": d.loser_score}
    return check_result(parse(MatchReport, {"played_on": date.min, "winner": 0, "loser": 0} | result | sheet))


def in_entry_order(day: list[Result]) -> list[Result]:
    """By an entry_order column, or else by round.

    Numbers order a day that has one stage. Named rounds order their stage's rows among the places that these had.
    """
    if all(result.entry_order is not None for result in day):
        return sorted(day, key=lambda result: result.entry_order or 0)
    labels = [_stage_and_round(result.details) for result in day]
    if not any(label for _, label in labels):
        return day
    stages = defaultdict(list)
    for place, (stage, _) in enumerate(labels):
        stages[stage].append(place)
    rounds = read_rounds(label for _, label in labels)
    is_numbered = all(label in rounds and rounds[label].phase is Phase.NUMBERED for _, label in labels)
    if is_numbered and len({(event, stage) for event, stage, _ in stages}) == 1:
        return sorted(day, key=lambda result: rounds[result.details.round])
    ordered = list(day)
    for places in stages.values():
        rounds = read_rounds(labels[place][1] for place in places)
        if any(each.phase is not Phase.NUMBERED for each in rounds.values()):
            known = [place for place in places if labels[place][1] in rounds]
            for place, source in zip(known, sorted(known, key=lambda n: rounds[labels[n][1]]), strict=True):
                ordered[place] = day[source]
    return ordered


@lru_cache(maxsize=1024)
def _stage_and_round(d: Details) -> tuple[tuple[str, str, str], str | None]:
    """Some sheets have the semi-final and the final under the heading of the stage."""
    is_round = not d.round and (meant := read_round(d.stage)) and meant.phase is not Phase.NUMBERED
    stage, label = (None, d.stage) if is_round else (d.stage, d.round)
    return (label_key(str(d.named_event)), label_key(stage or ""), label_key(d.event_class or "")), label


def careers(results: Iterable[tuple[H, H, int]]) -> dict[H, list[tuple[H, H, int]]]:
    """Each player's results in turn. Two orders with equal careers give equal ratings."""
    found = defaultdict(list)
    for result in results:
        found[result[0]].append(result)
        found[result[1]].append(result)
    return found
