"""A match as a secretary reports it, and the checks that it must pass."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, time
from typing import TYPE_CHECKING, Any, Literal

from pydantic import ConfigDict, Field, StrictBool, create_model

from app.db.rows import MatchRow
from app.faults import Fault, InvalidError, excerpt, fault, refuse_errors
from app.rules.facts import FACTS, LABELS, facts_of, public_name
from app.rules.result import (
    MAX_POINTS,
    Game,
    Outcome,
    check_date,
    check_length,
    check_score,
    check_scoresheet,
    running_scores,
)
from app.rules.scoring import Kind, Side
from app.services import events
from app.services.core.actors import OPERATOR, Actor
from app.services.core.archive import Reading
from app.services.core.fields import Day, Id, Input, Label, Reason, TimeOfDay, Whole
from app.services.ledger import second_of, time_of
from app.services.players import KnownPlayer, PlayerReference, Roster, check_pairing

MAX_GAMES = 200
FIELDS_BY_SIDE = ("winner_score", "loser_score", "games", "start_score")


class SheetGame(Input):
    """The points alone, or the cube and the kind. For `dropped`, the cube before the refused double."""

    won_by: Literal["winner", "loser"]
    points: Whole | None = None
    cube: Whole | None = None
    kind: Kind | None = None


class StartScore(Input):
    """For penalty points, or a resumed match."""

    winner: Whole = 0
    loser: Whole = 0


if TYPE_CHECKING:

    class MatchLabels(Input):
        """A field for each of `LABELS`. mypy cannot follow a model that is made when the module loads."""

else:
    _TYPES = {"text": Label, "whole": Id, "flag": bool}
    _FIELDS = {label.attribute: (_TYPES[label.kind] | None, Field(None, alias=label.name)) for label in LABELS}
    MatchLabels = create_model("MatchLabels", __base__=Input, **_FIELDS)


class _Particulars(MatchLabels):
    """The fields that a new match and a correction share. All are optional."""

    winner_score: Whole | None = None
    loser_score: Whole | None = None
    outcome: Outcome = Outcome.PLAYED
    rated: StrictBool = Field(default=True, description="False for a friendly.")
    played_at: TimeOfDay | None = None
    event_id: Id | None = None
    games: list[SheetGame] | None = Field(default=None, max_length=MAX_GAMES)
    start_score: StartScore | None = None
    external_id: Label | None = Field(
        default=None, description="Your program's own name for the match. It is unique within the reporting club."
    )


class MatchReport(_Particulars):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "played_on": "2025-03-01",
                    "winner": "Bjørn Ås",
                    "loser": 2,
                    "length": 7,
                    "winner_score": 7,
                    "loser_score": 3,
                }
            ]
        }
    )

    played_on: Day
    winner: PlayerReference
    loser: PlayerReference
    length: Whole = Field(description="From 1 to 99 points.")


class MatchChanges(_Particulars):
    """Only the fields that are sent change; null clears one."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"winner_score": 7, "loser_score": 3}]})

    played_on: Day | None = None
    winner: PlayerReference | None = None
    loser: PlayerReference | None = None
    length: Whole | None = None


class MatchCorrection(MatchChanges):
    """Only the fields that are sent change; null clears one."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"played_on": "2025-03-02", "reason": "Wrong day"}]})

    reason: Reason


def require_score_again(before: Mapping[str, Any], sent: Mapping[str, Any]) -> None:
    """Refuse a change of winner that leaves a score or games as they were, since these go by winner and loser."""
    stale = [name for name in FIELDS_BY_SIDE if before[name] is not None and name not in sent]
    if stale:
        resend = fault("winner_changed", "The winner has changed, so send this again, or clear it.")
        raise InvalidError(*(resend.at(field=name) for name in stale))


def blank_match(reporter: Actor = OPERATOR, import_id: int | None = None) -> MatchRow:
    """Return an unsaved match with nothing filled in but its reporter and its import."""
    values: dict[str, Any] = dict.fromkeys(MatchRow.insert_columns())
    values.update(reporter.as_reporter, outcome=Outcome.PLAYED, voided=False, version=1, import_id=import_id)
    return MatchRow(id=0, **values)


class Checker:
    """Looks up the players and events of some reports once."""

    def __init__(self, tx: Reading, reports: Sequence[MatchReport]) -> None:
        named = list(dict.fromkeys(each for report in reports for each in (report.winner, report.loser)))
        self.today = tx.today
        self.roster = Roster.for_references(tx, named)
        self.events = events.by_id(tx, {report.event_id for report in reports if report.event_id is not None})


def check_report(tx: Reading | Checker, report: MatchReport, onto: MatchRow) -> tuple[MatchRow, list[Fault]]:
    """Check a report against the rules and the archive, and raise with every error at once. Nothing is stored.

    Return a copy of `onto` with all that the report says, and the warnings. A batch passes one `Checker` for `tx`.
    """
    checker = tx if isinstance(tx, Checker) else Checker(tx, [report])
    faults = [*check_date(report.played_on, checker.today), *_check_result(report)]
    event = None
    if report.event_id is not None:
        event = checker.events.get(report.event_id)
        if event:
            faults += events.check_day(event, report.played_on)
        else:
            faults.append(events.unknown_id(report.event_id))
    winner = checker.roster.find(report.winner)
    loser = checker.roster.find(report.loser)
    if isinstance(winner, KnownPlayer) and isinstance(loser, KnownPlayer):
        faults += check_pairing(winner, loser)
    sides = {"winner": winner, "loser": loser}
    faults += [found.at(field=side) for side, found in sides.items() if isinstance(found, Fault)]
    warnings = refuse_errors(faults)
    winner_id, loser_id = (found.id for found in sides.values() if isinstance(found, KnownPlayer))
    event_id = event.id if event else None
    return _with_report_applied(onto, report, winner_id=winner_id, loser_id=loser_id, event_id=event_id), warnings


def check_result(report: MatchReport) -> tuple[MatchRow, list[Fault]]:
    """Check a report's length, score and games alone, and raise with every error at once.

    Return a match that has those, with its players and its event left blank, and the warnings.
    """
    warnings = refuse_errors(_check_result(report))
    return _with_report_applied(blank_match(), report), warnings


def sheet_games(games: Iterable[Any] | None) -> list[Game]:
    """Convert games, as they are sent or stored, to what the rules take. The match's winner is the left side."""
    converted = []
    for game in map(SheetGame.model_validate, games or ()):
        side = Side.LEFT if game.won_by == "winner" else Side.RIGHT
        converted.append(Game(side, game.points, game.cube, game.kind))
    return converted


def start_points(start: StartScore | None) -> tuple[int, int]:
    """Return the winner's and the loser's points before the first game."""
    if start is None:
        return 0, 0
    return start.winner, start.loser


def _check_result(report: MatchReport) -> Iterator[Fault]:
    """Yield the errors and warnings about a report's length, score and games."""
    wrong_length = list(check_length(report.length))
    if wrong_length:
        yield from wrong_length
        return
    winner, loser = report.winner_score, report.loser_score
    if not report.games:
        yield from check_score(report.length, report.outcome, winner, loser)
        if report.start_score:
            yield fault("start_without_games", "A start score needs the games that followed.", field="start_score")
        return
    # The games say more than the score does: a sheet with a start score may end where no other match can.
    if winner is None or loser is None:
        stated = None
        yield from check_score(report.length, report.outcome, winner, loser)
    else:
        stated = winner, loser
    games, start = sheet_games(report.games), start_points(report.start_score)
    yield from check_scoresheet(report.length, report.outcome, games, start, stated)


def _with_report_applied(match: MatchRow, report: MatchReport, **ids: Any) -> MatchRow:
    """Return a copy of the match with a checked report's facts, and these ids. Games give it a score if it has none."""
    facts = facts_of(report)
    sheet = None
    if report.games:
        sheet = report.model_dump(mode="json", include={"games", "start_score"}, exclude_none=True)
        if report.winner_score is None:
            scores = running_scores(report.length, sheet_games(report.games), start_points(report.start_score))
            winner, loser = scores[-1].points
            facts |= {"winner_score": min(winner, MAX_POINTS), "loser_score": loser}
            sheet["gives_score"] = True
    when: dict[str, Any] = {"played_on": report.played_on, "played_second": second_of(report.played_at)}
    if match.played_on == report.played_on and time_of(match.played_second) == report.played_at:
        del when["played_second"]  # Without a time, it may hold the match's turn in its day.
    return replace(match, **when, **ids, **facts, sheet=sheet, external_id=report.external_id)


def time_as_text(at: time) -> str:
    """Return a time of day as 19:30, or as 19:30:15 if it has seconds."""
    return at.isoformat("seconds" if at.second else "minutes")


def as_reported(match: MatchRow) -> dict[str, Any]:
    """Return a stored match as the JSON with which it could be posted."""
    at = time_of(match.played_second)
    sheet = match.sheet or {}
    reported = {
        "played_on": match.played_on.isoformat(),
        "played_at": time_as_text(at) if at else None,
        "winner": match.winner_id,
        "loser": match.loser_id,
        **{public_name(name): value for name, value in facts_of(match).items()},
        "event_id": match.event_id,
        "games": sheet.get("games"),
        "start_score": sheet.get("start_score"),
    }
    if match.external_id:
        reported["external_id"] = match.external_id
    return reported


def state_of(match: MatchRow) -> dict[str, Any]:
    """Return a match as the audit log keeps it."""
    return as_reported(match) | {"voided": match.voided}


def from_state(state: Mapping[str, Any], players: Mapping[int, int], events: Mapping[int | None, int]) -> MatchRow:
    """Read a match back from the audit log. `players` and `events` lead from merged ids to those that stay."""
    facts: dict[str, Any] = {name: state.get(public_name(name)) for name in FACTS}
    sheet = {name: state[name] for name in ("games", "start_score") if state.get(name)}
    return replace(
        blank_match(),
        **facts,
        played_on=date.fromisoformat(state["played_on"]),
        played_second=second_of(state["played_at"] and time.fromisoformat(state["played_at"])),
        winner_id=players.get(state["winner"], state["winner"]),
        loser_id=players.get(state["loser"], state["loser"]),
        event_id=events.get(state["event_id"], state["event_id"]),
        voided=state["voided"],
        sheet=sheet or None,
    )


def repeated_external_id(text: str, first: int) -> Fault:
    """Word the error that an external id stands in an earlier row too, the row `first`."""
    return fault(
        "repeated_external_id",
        "The external id “{value}” is also in row {first}.",
        field="external_id",
        value=excerpt(text),
        first=first,
    )
