"""A series' table, in which the scores are added up and ranked, and closing a series, which freezes its table."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial
from itertools import accumulate
from math import fsum
from typing import NamedTuple, TypeVar

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, exists, or_, select

from app.db import tables
from app.faults import ConflictError, fault, phrase, question
from app.rating.formula import round_as_printed
from app.services import players, tournaments
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.listing import Page, Window, page_of, sort_and_rank
from app.services.seasons import register
from app.services.seasons.register import Series
from app.services.seasons.scoring import SeasonScore, events_in, scores_in
from app.tournament.labels import class_key

ResultT = TypeVar("ResultT")

_MOST_SCORES_ON_A_PAGE = 20_000
_MOST_UNFINISHED_EVENTS = 20
_CLOSE_ALL_THE_SAME = phrase("Close the series all the same")
_SCORES = TypeAdapter(list[SeasonScore])
"""Turns a player's scores into JSON and back, for a closed series."""


@dataclass(slots=True)
class Standing:
    """A row of a series' table. `points` is unrounded. `events` counts the player's events and evenings.

    `qualifies` says whether the rank goes to the final. It is null if the rule has no final.
    """

    rank: int
    player_id: int
    name: str
    points: float
    events: int
    scores: list[SeasonScore]
    qualifies: bool | None = None


class Occasion(NamedTuple):
    """An event or an evening, as a column in the grid of scores."""

    day: date
    event_id: int | None
    event: str | None


@dataclass(frozen=True, slots=True)
class SeriesTable:
    """A series' table. The rows have no scores, since those grow with the archive. `with_scores` adds them to some."""

    series: Series
    as_of: date | None
    rows: list[Standing]
    occasions: list[Occasion]
    event_ids_with_points: set[int]
    provisional: list[Occasion]
    """The events whose points would change if their fields, which are not known, were larger."""


@dataclass(frozen=True, slots=True)
class PlayerStanding:
    """Where one player stands in one series."""

    series_id: int
    series: str
    closed: bool
    rank: int
    points: float
    events: int
    qualifies: bool | None


def table(tx: Reading, series_id: int, as_of: date | None = None) -> SeriesTable:
    """Return the table of the series with this id, as it stood at the end of `as_of`. Refuse an unknown series."""
    return table_of(tx, register.get(tx, series_id), as_of)


def table_of(tx: Reading, series: Series, as_of: date | None = None) -> SeriesTable:
    """Return the ranked table of those who have scored by the end of `as_of`. It is cached until the archive changes.

    Equal printed points share a rank.
    """
    key = repr(series), as_of
    build = partial(_build_table, tx, series, as_of)
    if series.closed:  # No match changes it, so today's posts need not empty the cache.
        return tx.remember_past(tx.today - timedelta(1), key, build)
    return tx.remember(key, build)


def _build_table(tx: Reading, series: Series, as_of: date | None) -> SeriesTable:
    """Add up each player's best scores and hand points, and return the ranked table of those who have any."""
    from_play: dict[int, list[float]] = defaultdict(list)
    by_hand: dict[int, list[float]] = defaultdict(list)
    players_by_occasion: dict[tuple[date, int | None, str | None], list[int]] = defaultdict(list)
    event_ids_with_points = set()
    provisional = set()
    for player_id, score in _scores_of(tx, series, as_of):
        if score.event_id and score.points:
            event_ids_with_points.add(score.event_id)
        if score.provisional:
            provisional.add(Occasion(score.day, score.event_id, score.event))
        if score.kind == "hand":
            by_hand[player_id].append(score.points)
        else:
            from_play[player_id].append(score.points)
            players_by_occasion[score.day, score.event_id, score.event].append(player_id)

    scorers = {player_id for player_id, points in (*from_play.items(), *by_hand.items()) if any(points)}
    names = _names_in(tx, series, scorers)
    rows = []
    for player_id in scorers:
        played = from_play[player_id]
        best = sorted(played, reverse=True)[: series.rule.best]
        total = fsum(best + by_hand[player_id])
        rows.append(
            Standing(rank=0, player_id=player_id, name=names[player_id], points=total, events=len(played), scores=[])
        )
    occasions = [Occasion(*key) for key, present in players_by_occasion.items() if not scorers.isdisjoint(present)]
    occasions.sort(key=_date_order)
    ranked = sort_and_rank(rows, lambda row: round_as_printed(row.points, 2))
    if series.rule.qualify:
        for row in ranked:
            row.qualifies = row.rank <= series.rule.qualify
    return SeriesTable(series, as_of, ranked, occasions, event_ids_with_points, sorted(provisional, key=_date_order))


def _date_order(item: Occasion | SeasonScore) -> tuple[date, int]:
    """Return the key that sorts occasions or scores by day, and then by event."""
    return item.day, item.event_id or 0


def with_scores(tx: Reading, found: SeriesTable, rows: Sequence[Standing]) -> list[Standing]:
    """Return copies of some of a table's rows, each with its scores, oldest first, marked by whether they count."""
    scores = _scores_by_player(tx, found.series, found.as_of, [row.player_id for row in rows])
    best = found.series.rule.best
    for row in rows:
        scores[row.player_id].sort(key=_date_order)
        if best:
            _count_only_best(scores[row.player_id], best)
    return [replace(row, scores=scores[row.player_id]) for row in rows]


def _count_only_best(scores: list[SeasonScore], best: int) -> None:
    """Mark all but a player's `best` highest scores as not counting.

    Of equal scores the first in the list counts. Hand points always count.
    """
    from_play = [score for score in scores if score.kind != "hand"]
    from_play.sort(key=lambda score: -score.points)
    for score in from_play[best:]:
        score.counts = False


def page_of_table(tx: Reading, found: SeriesTable, window: Window) -> Page[Standing]:
    """Return a page of a table's rows, with their scores. The page ends early where the scores are very many."""
    running_totals = accumulate(row.events for row in page_of(found.rows, window).items)
    rows_that_fit = sum(total <= _MOST_SCORES_ON_A_PAGE for total in running_totals)
    page = page_of(found.rows, Window(max(rows_that_fit, 1), window.offset))
    return Page(with_scores(tx, found, page.items), page.following)


def rows_of(tx: Reading, found: SeriesTable, player_id: int) -> list[Standing]:
    """Return a player's rows in a table. A closed series may also hold them under ids that have been merged away."""
    ids = players.ids_of(tx, player_id)
    return [row for row in found.rows if row.player_id in ids]


def standings_of(tx: Reading, player_id: int) -> list[PlayerStanding]:
    """Return where a player stands in each series in whose table they are, newest first."""
    player = players.get(tx, player_id)
    club_ids = [player.club_id, *(former.club_id for former in player.former_clubs)]
    own_ids = players.ids_of(tx, player.id)
    standings = []
    for series in register.find_all(tx, _may_have_player(player.id, club_ids)):
        best = next((row for row in table_of(tx, series).rows if row.player_id in own_ids), None)
        if best:
            standings.append(
                PlayerStanding(
                    series.id, series.name, series.closed, best.rank, best.points, best.events, best.qualifies
                )
            )
    return standings


def _may_have_player(player_id: int, club_ids: list[int | None]) -> ColumnElement[bool]:
    """Return the SQL condition that a series' table may hold this player, who has belonged to these clubs.

    It spares working out the tables of the other series.
    """
    own_events = tournaments.event_ids_query(player_id)
    played_in_its_period = exists().where(
        tables.events.c.id.in_(own_events),
        tables.events.c.starts_on.between(tables.series.c.since, tables.series.c.until),
        tables.series.c.club_id.is_(None) | (tables.series.c.club_id == tables.events.c.club_id),
    )
    naming_own_event = select(tables.series_events.c.series_id).where(tables.series_events.c.event_id.in_(own_events))
    with_hand_points = select(tables.hand_points.c.series_id).where(tables.hand_points.c.player_id == player_id)
    may_have_scored = or_(
        played_in_its_period,
        tables.series.c.id.in_(naming_own_event),
        tables.series.c.id.in_(with_hand_points),
        tables.series.c.club_id.in_([club_id for club_id in club_ids if club_id]),
    )
    with_frozen_scores = (
        select(tables.frozen_scores.c.series_id)
        .join(tables.players)
        .where((tables.players.c.id == player_id) | (tables.players.c.merged_into == player_id))
    )
    return or_(
        tables.series.c.closed & tables.series.c.id.in_(with_frozen_scores),
        ~tables.series.c.closed & may_have_scored,
    )


def try_change(tx: Writing, change: Callable[[Writing], ResultT]) -> tuple[ResultT, list[Series]]:
    """Make a change and roll it back. Return its result, and the open series whose tables it would alter."""
    before = [(series, _points_in(tx, series)) for series in register.find_all(tx, ~tables.series.c.closed)]
    with tx.trial() as trial:
        result = change(trial)
        altered = [series for series, old_points in before if _points_in(trial, series) != old_points]
    return result, altered


def _points_in(tx: Reading, series: Series) -> list[tuple[int, float]]:
    """Return each player's id and points, in the order of the table. The series is read anew from `tx`."""
    return [(row.player_id, row.points) for row in table(tx, series.id).rows]


def _scores_of(
    tx: Reading, series: Series, as_of: date | None, needed: Collection[int] | None = None
) -> Iterator[tuple[int, SeasonScore]]:
    """Yield the scores up to the end of `as_of`, each with its player's id: the frozen ones if the series is closed.

    The scores of players who are not `needed` may be left out.
    """
    if not series.closed:
        yield from scores_in(tx, series, as_of, needed)
        return
    query = select(tables.frozen_scores.c.player_id, tables.frozen_scores.c.scores).where(
        tables.frozen_scores.c.series_id == series.id
    )
    if needed is not None:
        query = query.where(tables.frozen_scores.c.player_id.in_(needed))
    last_day = as_of or date.max
    for player_id, frozen in tx.db.execute(query):
        for score in _SCORES.validate_python(frozen["scores"]):
            if score.day <= last_day:
                yield player_id, score


def _scores_by_player(
    tx: Reading, series: Series, as_of: date | None = None, needed: Collection[int] | None = None
) -> dict[int, list[SeasonScore]]:
    """Return the series' scores up to the end of `as_of`, by player. Those who are not `needed` may be left out."""
    scores = defaultdict(list)
    for player_id, score in _scores_of(tx, series, as_of, needed):
        scores[player_id].append(score)
    return scores


def _names_in(tx: Reading, series: Series, ids: Iterable[int]) -> dict[int, str]:
    """Return these players' present names by id, or for a closed series, all the names that were frozen with it."""
    if not series.closed:
        return players.names_of(tx, ids)
    frozen_names = select(tables.frozen_scores.c.player_id, tables.frozen_scores.c.name)
    return dict(tx.db.execute(frozen_names.where(tables.frozen_scores.c.series_id == series.id)).all())


def close(tx: Writing, series_id: int) -> Series:
    """Close a series by storing its scores and names as they are now, log it and return the series.

    From then on only anonymising changes the table. It asks about a series that has not begun, and about each event
    that is not finished or whose field is not known.
    """
    series = register.get_for_editing(tx, tx.actor, series_id)
    _freeze_scores(tx, series)
    tx.update(tables.series, series_id, closed=True)
    audit.note(tx, Action.CLOSE, "series", series_id)
    if series.since > tx.today:
        asked = question(
            "not_begun", "The series does not begin until {day}, and only an admin can reopen it.", day=series.since
        )
        tx.ask(asked.offering(accept=_CLOSE_ALL_THE_SAME))
    _ask_about_unfinished_events(tx, series)
    _ask_about_unknown_fields(tx, series)
    return replace(series, closed=True)


def reopen(tx: Writing, series_id: int, reason: str) -> Series:
    """Open a closed series again by deleting its frozen scores, log it and return the series. Only an admin may."""
    tx.actor.authorise(Permission.REWRITE_HISTORY)
    series = register.get(tx, series_id)
    if not series.closed:
        raise ConflictError(fault("series_open", "This series is not closed."))
    tx.db.execute(tables.frozen_scores.delete().where(tables.frozen_scores.c.series_id == series_id))
    tx.update(tables.series, series_id, closed=False)
    audit.note(tx, Action.REOPEN, "series", series_id, reason=reason)
    return replace(series, closed=False)


def _freeze_scores(tx: Writing, series: Series) -> None:
    """Store each player's name and scores in the series, as they are now."""
    scores = _scores_by_player(tx, series)
    rows = []
    for player_id, name in _names_in(tx, series, scores).items():
        as_json = _SCORES.dump_python(scores[player_id], mode="json")
        rows.append({"player_id": player_id, "name": name, "scores": {"scores": as_json}})
    if rows:
        tx.db.execute(tables.frozen_scores.insert().values(series_id=series.id), rows)


def _ask_about_unfinished_events(tx: Writing, series: Series) -> None:
    """Ask whether to close the series all the same, for each of its unfinished events, but for no more than 20."""
    draws = tournaments.draws_of(tx, events_in(tx, series))
    unfinished = [draw.event.name for draw in draws if _is_unfinished(series, draw)]
    for name in unfinished[:_MOST_UNFINISHED_EVENTS]:
        asked = question(
            "unfinished_event",
            "{name} is not finished, or its places are unclear. It would count with what is certain.",
            name=name,
        )
        tx.ask(asked.offering(accept=_CLOSE_ALL_THE_SAME))


def _ask_about_unknown_fields(tx: Writing, series: Series) -> None:
    """Ask whether to close the series all the same, for each event with provisional points, but for no more than 20."""
    for occasion in table_of(tx, series).provisional[:_MOST_UNFINISHED_EVENTS]:
        asked = question(
            "unfinished_event",
            "The number of entrants in {name} is not known. It would count as the smallest field that it can be.",
            name=occasion.event,
        )
        tx.ask(asked.offering(accept=_CLOSE_ALL_THE_SAME))


def _is_unfinished(series: Series, draw: tournaments.Draw) -> bool:
    """Return whether the event has a stage that counts in the series, and is not finished or has unclear places.

    An evening that is over, and whose places the series gives no points for, is as it will stay.
    """
    rule = series.rule.as_rule()
    wanted_class = class_key(series.event_class)
    for event_class in draw.classes:
        if wanted_class and class_key(event_class.name) != wanted_class:
            continue
        stages = list(event_class.deciding or event_class.stages)
        if rule.consolation_places:
            stages += [stage for stage in event_class.stages if stage.kind == "consolation" and stage.bouts]
        for stage in stages:
            if stage.form == "free":
                continue
            if draw.is_over and not rule.pays_for_places and not tournaments.has_rounds(event_class, stage):
                continue
            if not stage.finished or (stage.verdict.gaps and not stage.is_entered):
                return True
    return False
