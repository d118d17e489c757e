"""A series' table: the scores added up and ranked."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import accumulate
from math import fsum
from typing import NamedTuple, TypeVar

from pydantic import TypeAdapter
from sqlalchemy import exists, or_, select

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
from app.tournament.labels import caseless_key

T = TypeVar("T")
_MOST_SCORES = 20_000
SCORES = TypeAdapter(list[SeasonScore])


@dataclass(slots=True)
class Standing:
    """`points` is unrounded. `events` counts the events and evenings that the player took part in."""

    rank: int
    player_id: int
    name: str
    points: float
    events: int
    scores: list[SeasonScore]


class Occasion(NamedTuple):
    """A column of the grid."""

    day: date
    event_id: int | None
    event: str | None


@dataclass(frozen=True, slots=True)
class SeriesTable:
    """The rows have no scores, since those grow with the archive. `with_scores` adds them to some."""

    series: Series
    as_of: date | None
    rows: list[Standing]
    occasions: list[Occasion]


def _scores(
    tx: Reading, series: Series, as_of: date | None, needed: Collection[int] | None = None
) -> Iterator[tuple[int, SeasonScore]]:
    if not series.closed:
        yield from scores_in(tx, series, as_of, needed)
        return
    which = (
        tables.frozen_scores.c.series_id == series.id,
        *([] if needed is None else [tables.frozen_scores.c.player_id.in_(needed)]),
    )
    for player, kept in tx.db.execute(
        select(tables.frozen_scores.c.player_id, tables.frozen_scores.c.scores).where(*which)
    ):
        yield from (
            (player, each) for each in SCORES.validate_python(kept["scores"]) if each.day <= (as_of or date.max)
        )


def scores_by_player(
    tx: Reading, series: Series, as_of: date | None = None, needed: Collection[int] | None = None
) -> dict[int, list[SeasonScore]]:
    found = defaultdict(list)
    for player, score in _scores(tx, series, as_of, needed):
        found[player].append(score)
    return found


def names_in(tx: Reading, series: Series, ids: Iterable[int]) -> dict[int, str]:
    if series.closed:
        return dict(
            tx.db.execute(
                select(tables.frozen_scores.c.player_id, tables.frozen_scores.c.name).where(
                    tables.frozen_scores.c.series_id == series.id
                )
            ).all()
        )
    return players.names_of(tx, ids)


def table_of(tx: Reading, series: Series, as_of: date | None = None) -> SeriesTable:
    """Those who have scored by the end of `as_of`. Equal printed points share a rank."""
    return tx.remember((repr(series), as_of), lambda: _table_of(tx, series, as_of))


def _table_of(tx: Reading, series: Series, as_of: date | None) -> SeriesTable:
    played: dict[int, list[float]] = defaultdict(list)
    by_hand: dict[int, list[float]] = defaultdict(list)
    present: dict[tuple[date, int | None, str | None], list[int]] = defaultdict(list)
    for player, score in _scores(tx, series, as_of):
        (by_hand if score.kind == "hand" else played)[player].append(score.points)
        if score.kind != "hand":
            present[score.day, score.event_id, score.event].append(player)
    scorers = {player for player, points in (*played.items(), *by_hand.items()) if any(points)}
    names, rows = names_in(tx, series, scorers), []
    for player in scorers:
        best = sorted(played[player], reverse=True)[: series.rule.best]
        rows.append(Standing(0, player, names[player], fsum(best + by_hand[player]), len(played[player]), []))
    occasions = [Occasion(*each) for each, who in present.items() if not scorers.isdisjoint(who)]
    in_order = sort_and_rank(rows, lambda row: round_as_printed(row.points, 2))
    return SeriesTable(series, as_of, in_order, sorted(occasions, key=lambda each: (each.day, each.event_id or 0)))


def with_scores(tx: Reading, found: SeriesTable, rows: Sequence[Standing]) -> list[Standing]:
    """Of equal scores the earlier counts. Hand points always do."""
    scores, best = (
        scores_by_player(tx, found.series, found.as_of, [row.player_id for row in rows]),
        found.series.rule.best,
    )
    for row in rows:
        (own := scores[row.player_id]).sort(key=lambda each: (each.day, each.event_id or 0))
        for score in (
            sorted((each for each in own if each.kind != "hand"), key=lambda x: -x.points)[best:] if best else ()
        ):
            score.counts = False
    return [replace(row, scores=scores[row.player_id]) for row in rows]


def page_of_table(tx: Reading, found: SeriesTable, window: Window) -> Page[Standing]:
    """With the scores. It ends early where they are very many."""
    totals = accumulate(row.events for row in page_of(found.rows, window).items)
    page = page_of(found.rows, Window(max(sum(total <= _MOST_SCORES for total in totals), 1), window.offset))
    return Page(with_scores(tx, found, page.items), page.following)


def table(tx: Reading, series_id: int, as_of: date | None = None) -> SeriesTable:
    return table_of(tx, register.get(tx, series_id), as_of)


def try_change(tx: Writing, change: Callable[[Writing], T]) -> tuple[T, list[Series]]:
    """Make a change and roll it back. Returns what it gave, and the open series whose tables it would change."""

    def points(now: Reading, series: Series) -> list[tuple[int, float]]:
        return [(row.player_id, row.points) for row in table(now, series.id).rows]

    before = [(each, points(tx, each)) for each in register.find_all(tx, ~tables.series.c.closed)]
    with tx.trial() as attempt:
        return change(attempt), [each for each, was in before if points(attempt, each) != was]


@dataclass(frozen=True, slots=True)
class PlayerStanding:
    series_id: int
    series: str
    closed: bool
    rank: int
    points: float
    events: int


def rows_of(tx: Reading, found: SeriesTable, player_id: int) -> list[Standing]:
    """A closed series may hold a player under an id that has been merged away since."""
    ids = players.ids_of(tx, player_id)
    return [row for row in found.rows if row.player_id in ids]


def standings_of(tx: Reading, player_id: int) -> list[PlayerStanding]:
    """Newest first. Only the tables that the player can be in are worked out."""
    player, s, e, h = players.get(tx, player_id), tables.series.c, tables.events.c, tables.hand_points.c
    own_events, own_clubs = (
        tournaments.event_ids_query(player.id),
        [player.club_id, *(x.club_id for x in player.former_clubs)],
    )
    in_period = e.starts_on.between(s.since, s.until), s.club_id.is_(None) | (s.club_id == e.club_id)
    may_be_in = or_(
        exists().where(e.id.in_(own_events), *in_period),
        s.id.in_(select(tables.series_events.c.series_id).where(tables.series_events.c.event_id.in_(own_events))),
        s.id.in_(select(h.series_id).where(h.player_id == player.id)),
        s.club_id.in_([each for each in own_clubs if each]),
    )
    frozen_in = (
        select(tables.frozen_scores.c.series_id)
        .join(tables.players)
        .where((tables.players.c.id == player.id) | (tables.players.c.merged_into == player.id))
    )
    return [
        PlayerStanding(series.id, series.name, series.closed, row.rank, row.points, row.events)
        for series in register.find_all(tx, (s.closed & s.id.in_(frozen_in)) | (~s.closed & may_be_in))
        for row in rows_of(tx, table_of(tx, series), player.id)[:1]
    ]


def _is_open(series: Series, draw: tournaments.Draw) -> bool:
    """An evening that is over, and whose places the series would not pay for, is as it will stay."""
    rule, wanted = series.rule.as_rule(), caseless_key(series.event_class)
    for own in (each for each in draw.classes if wanted in ("", caseless_key(each.name))):
        paid = [each for each in own.stages if each.kind == "consolation" and rule.consolation_places and each.bouts]
        for stage in (x for x in [*(own.deciding or own.stages), *paid] if x.form != "free"):
            is_evening = draw.is_over and not rule.pays_for_places and not tournaments.has_rounds(own, stage)
            if not is_evening and (not stage.finished or (stage.verdict.gaps and not stage.is_entered)):
                return True
    return False


def close(tx: Writing, series_id: int) -> Series:
    """From now on only anonymising changes the table."""
    series = register.get_for_editing(tx, tx.actor, series_id)
    scores = scores_by_player(tx, series)
    rows = [
        {"player_id": player, "name": name, "scores": {"scores": SCORES.dump_python(scores[player], mode="json")}}
        for player, name in names_in(tx, series, scores).items()
    ]
    if rows:
        tx.db.execute(tables.frozen_scores.insert().values(series_id=series_id), rows)
    tx.update(tables.series, series_id, closed=True)
    audit.note(tx, Action.CLOSE, "series", series_id)
    draws = tournaments.draws_of(tx, events_in(tx, series))
    for name in [draw.event.name for draw in draws if _is_open(series, draw)][:20]:
        asked = question(
            "unfinished_event",
            "{name} is not finished, or its places are unclear. It would count with what is certain.",
            name=name,
        )
        tx.ask(asked.offering(accept=phrase("Close the series all the same")))
    return replace(series, closed=True)


def reopen(tx: Writing, series_id: int, reason: str) -> Series:
    tx.actor.authorise(Permission.REWRITE_HISTORY)
    if not (series := register.get(tx, series_id)).closed:
        raise ConflictError(fault("series_open", "This series is not closed."))
    tx.db.execute(tables.frozen_scores.delete().where(tables.frozen_scores.c.series_id == series_id))
    tx.update(tables.series, series_id, closed=False)
    audit.note(tx, Action.REOPEN, "series", series_id, reason=reason)
    return replace(series, closed=False)
