"""Findings: what cannot be right in an event, and the warnings that this gives when a match is saved or imported.

Faults in the draw itself are found by `app.tournament`. This module adds the entrants who are outside the limits of the
intermediate or the beginners' class, and the *exceptions* by which a host lets such a player in. An exception may rest
on a player's health, so only the host and the admins learn of either.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from sqlalchemy import Select, func, select

from app.db import bulk, tables
from app.db.rows import MatchRow
from app.faults import Fault, InvalidError, fault, warning
from app.rating.formula import round_as_printed
from app.rating.regulation import Ground, IntermediateRule, Verdict
from app.rating.replay import Checkpoint
from app.services import events, ledger, players
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id, Input
from app.services.events import Event
from app.services.ledger import NEWEST_FIRST, Step, start_of, states_before
from app.services.tournaments.declarations import events_with_declarations
from app.services.tournaments.draws import Draw, draw_to_change, draws_of
from app.services.tournaments.season_points import series_with_points
from app.tournament.classes import EventClass
from app.tournament.findings import doubts_about, doubts_about_labels, location_prefix
from app.tournament.labels import Phase, is_for_beginners, is_intermediate, read_round
from app.tournament.stage_forms.verdict import Doubt
from app.tournament.stages import Stage

_MOST_EVENTS_CHECKED_AFTER_IMPORT = 200
"""The rest of a whole archive's findings are shown only with each event."""
StageFilter = Callable[[EventClass, Stage], bool]
"""Says whether a stage whose form is unclear is worth a finding."""


def findings_of(
    tx: Reading, reader: Actor | None, draw: Draw, *, named: bool = False, matters: StageFilter | None = None
) -> list[Fault]:
    """Return the findings on an event that `reader` may see. With `named`, each starts with the event's name.

    A stage whose form is unclear is passed over if `matters` is given and rejects it.
    """
    event_name = draw.event.name if named else None
    findings = []
    for event_class in draw.classes:
        findings += [doubt.fault for doubt in _doubts_in_class(draw, event_class, event_name, matters)]
        if _has_limits(event_class.name):
            prefix = location_prefix(event_name, event_class.name)
            findings += _check_eligibility(tx, reader, draw.event, event_class.name, prefix, event_class.players)
    return findings


def has_rounds(_: EventClass, stage: Stage) -> bool:
    """Return whether any of the stage's matches names its round. It is a `StageFilter`."""
    return any(bout.round for bout in stage.bouts)


def warnings_after_import(tx: Writing, touched: Sequence[Event]) -> list[Fault]:
    """Return the findings on the last 200 of the events that an import has touched, each with its event's name."""
    warnings = []
    for draw in draws_of(tx, touched[-_MOST_EVENTS_CHECKED_AFTER_IMPORT:]):
        warnings += findings_of(tx, tx.actor, draw, named=True, matters=has_rounds)
    return warnings


def warnings_about(tx: Writing, matches: Iterable[MatchRow]) -> dict[int, list[Fault]]:
    """Return the findings that some stored matches have a part in, by match id. Each event is read once."""
    by_event: dict[int, list[MatchRow]] = defaultdict(list)
    for match in matches:
        if match.event_id is not None and not match.voided:
            by_event[match.event_id].append(match)
    warnings: dict[int, list[Fault]] = defaultdict(list)
    if not by_event:
        return warnings
    events_by_id = events.by_id(tx, by_event)

    with_draws = [events_by_id[event_id] for event_id in _events_with_a_draw(tx, by_event)]
    for draw in draws_of(tx, with_draws):
        for match_id, finding in _doubts_involving(draw, by_event[draw.event.id]):
            warnings[match_id].append(finding)

    for event_id, own_matches in by_event.items():
        for match in own_matches:
            if _has_limits(match.event_class):
                pair = (match.winner_id, match.loser_id)
                warnings[match.id] += _check_eligibility(
                    tx, tx.actor, events_by_id[event_id], match.event_class, location_prefix(match.event_class), pair
                )
    return warnings


def _events_with_a_draw(tx: Reading, by_event: dict[int, list[MatchRow]]) -> set[int]:
    """Return the ids of the events that have declarations, or in which one of these matches belongs to a draw.

    The others, such as a ladder of any size, need not be read.
    """
    event_ids = {event_id for event_id, matches in by_event.items() if any(map(_is_in_a_draw, matches))}
    for batch in bulk.batches(by_event, 500):
        event_ids.update(events_with_declarations(tx, batch))
    return event_ids


def _is_in_a_draw(match: MatchRow) -> bool:
    """Return whether the match has a stage, or a round that is more than a number, such as a semi-final."""
    if match.stage:
        return True
    meant = read_round(match.round)
    return meant is not None and meant.phase is not Phase.NUMBERED


def _doubts_involving(draw: Draw, matches: list[MatchRow]) -> Iterator[tuple[int, Fault]]:
    """Yield each finding on the draw that one of these matches has a part in, after that match's id."""
    match_ids = {match.id for match in matches}
    for event_class in draw.classes:
        if match_ids.isdisjoint(bout.id for stage in event_class.stages for bout in stage.bouts):
            continue
        for doubt in _doubts_in_class(draw, event_class, None, None):
            for match_id in match_ids.intersection(doubt.match_ids):
                yield match_id, doubt.fault


def _doubts_in_class(
    draw: Draw, event_class: EventClass, event_name: str | None, matters: StageFilter | None
) -> Iterator[Doubt]:
    """Yield what is doubtful in a class and in its stages, except in an unclear stage that `matters` rejects."""
    yield from doubts_about_labels(event_class, draw.classes, event_name)
    for stage in event_class.stages:
        if not stage.is_unclear or matters is None or matters(event_class, stage):
            yield from doubts_about(event_class, stage, is_over=draw.is_over, event=event_name)


# Entrants outside a class's limits


class NewException(Input):
    """A player whom the host lets into a class in spite of its limits."""

    player_id: Id


@dataclass(frozen=True, slots=True)
class BarredEntrant:
    """A player who is outside a class's limits. `excepted` says that the host has let the player in."""

    player_id: int
    name: str
    excepted: bool


def barred_entrants(
    tx: Reading, reader: Actor | None, draw: Draw, only: Collection[str | None] = ()
) -> list[BarredEntrant]:
    """Return the players who are outside their class's limits, in all classes or in those named in `only`.

    A reader who may not change the event gets none.
    """
    barred = []
    for event_class in draw.classes:
        is_wanted = not only or event_class.name in only
        if is_wanted and _has_limits(event_class.name):
            barred += _barred_among(tx, reader, draw.event, event_class.name, event_class.players)
    return list(dict.fromkeys(barred))


def set_exception(tx: Writing, event_id: int, player_id: int, *, is_granted: bool) -> list[BarredEntrant]:
    """Grant a player an exception from an event's limits, or take it back, and log it. Return all who are outside them.

    Granting is refused for a player who is in no class with limits. The actor must be able to change the event.
    """
    draw = draw_to_change(tx, tx.actor, event_id)
    player = players.get_row(tx, player_id)
    if is_granted and not _is_in_a_class_with_limits(draw, player.id):
        absent = fault("not_an_entrant", "{name} is in no class of this event that has limits.", name=player.name)
        raise InvalidError(absent.at(field="player_id"))
    delete = tables.exceptions.delete().where(
        tables.exceptions.c.event_id == draw.event.id, tables.exceptions.c.player_id == player.id
    )
    had_one = tx.db.execute(delete).rowcount
    if is_granted:
        tx.insert(tables.exceptions, event_id=draw.event.id, player_id=player.id)
        audit.note(tx, Action.GRANT_EXCEPTION, "event", draw.event.id, after={"player_id": player.id})
    elif had_one:
        audit.note(tx, Action.REMOVE_EXCEPTION, "event", draw.event.id, after={"player_id": player.id})
    return barred_entrants(tx, tx.actor, draw)


def judge_intermediate(
    rule: IntermediateRule, course: Sequence[Step | Checkpoint], start: float
) -> tuple[Verdict, Ground, Step | None]:
    """Return whether a player may enter the intermediate class, on what ground, and the match that decides it if any.

    `course` has the player's matches and checkpoints, oldest first. With none, the rating `start` is judged.
    """
    if not course:
        verdict, ground, _ = rule.judge([(start, False)], 0)
        return verdict, ground, None
    ratings = []
    for entry in course:
        if isinstance(entry, Step):
            ratings.append((entry.after, True))
        else:
            ratings.append((entry.rating, False))
    last = course[-1]
    match_count = last.experience + 1 if isinstance(last, Step) else last.matches
    verdict, ground, index = rule.judge(ratings, match_count)
    deciding = None if index is None else course[index]
    if isinstance(deciding, Step):
        return verdict, ground, deciding
    return verdict, ground, None


def _has_limits(class_name: str | None) -> bool:
    """Return whether the name is that of an intermediate or a beginners' class."""
    return is_intermediate(class_name) or is_for_beginners(class_name)


def _is_in_a_class_with_limits(draw: Draw, player_id: int) -> bool:
    """Return whether the player plays in, or is entered for, an intermediate or a beginners' class of the event."""
    return any(_has_limits(event_class.name) and player_id in event_class.players for event_class in draw.classes)


def _check_eligibility(
    tx: Reading, reader: Actor | None, event: Event, class_name: str | None, prefix: str, player_ids: Collection[int]
) -> list[Fault]:
    """Return a warning, which starts with `prefix`, for each player who is outside the limits and has no exception."""
    return [
        warning(
            "not_eligible",
            "{where}{name} was outside the class's limits on the event's first day.",
            where=prefix,
            name=entrant.name,
        )
        for entrant in _barred_among(tx, reader, event, class_name, player_ids)
        if not entrant.excepted
    ]


def _barred_among(
    tx: Reading, reader: Actor | None, event: Event, class_name: str | None, player_ids: Collection[int]
) -> list[BarredEntrant]:
    """Return those of the players who were outside the class's limits as the event's first day began.

    The class stays open to whoever had got points in it that year. For any reader but the host and the admins there
    are none.
    """
    if not (player_ids and reader and events.may_change(tx, reader, event.id)):
        return []
    day = event.starts_on
    if is_intermediate(class_name):
        is_the_class = is_intermediate
        too_strong = list(_too_strong_for_intermediate(tx, player_ids, day))
    else:
        is_the_class = is_for_beginners
        too_strong = _too_strong_for_beginners(tx, player_ids, day)
    with_points = series_with_points(
        tx, too_strong, is_the_class, year=day.year, last_day=day - timedelta(days=1), host_id=event.club_id
    )
    barred_ids = [player_id for player_id in too_strong if player_id not in with_points]
    excepted_ids = select(tables.exceptions.c.player_id).where(tables.exceptions.c.event_id == event.id)
    query = (
        select(tables.players.c.id, tables.players.c.name, tables.players.c.id.in_(excepted_ids))
        .where(tables.players.c.id.in_(barred_ids))
        .order_by(tables.players.c.id)
    )
    return [BarredEntrant(*row) for row in tx.db.execute(query)]


def _too_strong_for_beginners(tx: Reading, player_ids: Collection[int], day: date) -> list[int]:
    """Return the ids of the players whose rating was at or above the beginners' limit as `day` began.

    One who has not played yet has only the start rating, which says nothing.
    """
    states = states_before(tx, start_of(day), player_ids)
    limit = tx.regulations.on(day).beginners_below
    return [state.player_id for state in states if state.matches and round_as_printed(state.rating) >= limit]


def _too_strong_for_intermediate(tx: Reading, player_ids: Collection[int], day: date) -> Iterator[int]:
    """Yield the ids of the players whom the intermediate class's rule bars as `day` begins.

    Most players are cleared at once by their peaks, so few need their matches read.
    """
    rule = tx.regulations.on(day).intermediate_rule
    peaks_query = _peaks_query(tx, rule, day)
    for batch in bulk.batches(player_ids):
        peaks = {}
        for player_id, *ratings in tx.db.execute(peaks_query.where(tables.players.c.id.in_(batch))):
            peaks[player_id] = round_as_printed(max(rating or 0 for rating in ratings))
        doubtful_ids = [player_id for player_id, peak in peaks.items() if peak >= min(rule.below, rule.ceiling)]
        for state in states_before(tx, start_of(day), doubtful_ids):
            is_too_high_now = round_as_printed(state.rating) >= rule.below
            may_have_been_too_high = peaks[state.player_id] > rule.ceiling
            if is_too_high_now or (
                may_have_been_too_high and _is_barred_by_course(tx, rule, state.player_id, state.rating, day)
            ):
                yield state.player_id


def _peaks_query(tx: Reading, rule: IntermediateRule, day: date) -> Select[*tuple[Any, ...]]:
    """Return a query for each player's id and highest rating by a recent win, by a checkpoint, and at the start.

    Only a win or a checkpoint lifts a rating, so no rating that the rule looks at is above the highest of the three.
    """
    recent_wins = (
        select(tables.match_ratings.c.winner_after)
        .join_from(tables.matches, tables.match_ratings)
        .where(tables.matches.c.winner_id == tables.players.c.id, tables.matches.c.played_on < day)
        .order_by(*NEWEST_FIRST)
        .limit(rule.window + 1)
        .correlate(tables.players)
        .subquery()
    )
    best_win = select(func.max(recent_wins.c.winner_after))
    best_checkpoint = select(func.max(tables.checkpoints.c.rating)).where(
        tables.checkpoints.c.player_id == tables.players.c.id
    )
    start_rating = func.coalesce(tables.players.c.start_rating, max(tx.regulations.start_ratings))
    return select(tables.players.c.id, best_win.scalar_subquery(), best_checkpoint.scalar_subquery(), start_rating)


def _is_barred_by_course(tx: Reading, rule: IntermediateRule, player_id: int, rating: float, day: date) -> bool:
    """Return whether the player's recent matches and checkpoints before `day` bar them from the intermediate class."""
    steps = ledger.steps_of(tx, player_id, day - timedelta(days=1), rule.window)
    course = [
        entry for entry in ledger.steps_with_checkpoints(tx, player_id, steps, day) if _first_day_of(entry) <= day
    ]
    verdict, _, _ = judge_intermediate(rule, course, rating)
    return verdict == "no"


def _first_day_of(entry: Step | Checkpoint) -> date:
    """Return the day on which a match was played, or from which a checkpoint holds."""
    return entry.played_on if isinstance(entry, Step) else entry.holds_from
