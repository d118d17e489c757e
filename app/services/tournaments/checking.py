"""Findings on an event, and the warnings that they give when a match is saved."""

from collections.abc import Collection, Iterator, Sequence
from datetime import date

from sqlalchemy import func, select, union_all

from app.db import bulk
from app.db import tables as t
from app.db.rows import MatchRow
from app.faults import Fault, warning
from app.rating.eligibility import IntermediateRule
from app.rating.formula import printed
from app.services import events
from app.services.core.archive import Reading
from app.services.events import Event
from app.services.ledger.order import NEWEST_FIRST, ORIGIN, start_of, states_before
from app.services.tournaments.draws import Draw, draw_of, draws_of
from app.tournament.findings import doubts_about, where
from app.tournament.labels import is_intermediate
from app.tournament.rounds import Phase, read_round

m, r, p = t.matches.c, t.match_ratings.c, t.players.c
_RULE = IntermediateRule()
_CHECKED_AFTER_AN_IMPORT = 200
"""Events. The rest of a whole archive's findings stand on its events."""


def findings_of(tx: Reading, draw: Draw, *, named: bool = False) -> list[Fault]:
    """With `named`, each starts with the event's name."""
    found, title = [], draw.event.name if named else None
    for each in draw.classes:
        found += [doubt.fault for doubt in doubts_about(each, is_over=draw.is_over, event=title)]
        if is_intermediate(each.name):
            entrants = {player for stage in each.stages for player in stage.players}
            found += _not_eligible(tx, draw.event, where(title, each.name), entrants)
    return found


def warnings_about(tx: Reading, match: MatchRow) -> list[Fault]:
    """The findings that a stored match has a part in."""
    if match.event_id is None or match.voided:
        return []
    found, meant = [], read_round(match.round)
    if match.stage or (meant and meant.phase is not Phase.NUMBERED):  # A ladder of any size need not be read.
        draw = draw_of(tx, match.event_id)
        doubts = doubts_about(own, is_over=draw.is_over) if (own := draw.class_named(match.event_class)) else ()
        found += [doubt.fault for doubt in doubts if match.id in doubt.match_ids]
    if is_intermediate(match.event_class):
        event = events.get(tx, match.event_id)
        found += _not_eligible(tx, event, where(match.event_class), (match.winner_id, match.loser_id))
    return found


def warnings_after_import(tx: Reading, touched: Sequence[Event]) -> list[Fault]:
    return [
        each for draw in draws_of(tx, touched[-_CHECKED_AFTER_AN_IMPORT:]) for each in findings_of(tx, draw, named=True)
    ]


def _not_eligible(tx: Reading, event: Event, start: str, entrants: Collection[int]) -> list[Fault]:
    """Judged as the first day began."""
    barred = select(p.name).where(p.id.in_(list(_barred(tx, entrants, event.starts_on)))).order_by(p.id)
    return [
        warning(
            "not_eligible",
            "{where}{name} was not eligible for the intermediate class on the event's first day.",
            where=start,
            name=name,
        )
        for name in tx.db.scalars(barred)
    ]


def _barred(tx: Reading, entrants: Collection[int], day: date) -> Iterator[int]:
    """Only a win lifts a rating, so the recent wins and the origin clear most entrants at once."""
    wins = select(r.winner_after).join_from(t.matches, t.match_ratings).where(m.winner_id == p.id, m.played_on < day)
    recent = wins.order_by(*NEWEST_FIRST).limit(_RULE.window + 1).correlate(t.players).subquery()
    highest = select(func.max(recent.c.winner_after)).scalar_subquery()
    for some in bulk.batches(entrants):
        query = select(*ORIGIN[:3], highest).where(p.id.in_(some), func.coalesce(p.opening_date, day) <= day)
        found = {key: (origin, carried, max(origin, won or 0)) for key, origin, carried, won in tx.db.execute(query)}
        doubtful = [key for key, (*_, peak) in found.items() if printed(peak) >= _RULE.below]
        for player_id, rating, _matches, _last in states_before(tx, start_of(day), doubtful):
            origin, carried, peak = found[player_id]
            if printed(rating) >= _RULE.below:
                yield player_id
            elif peak > _RULE.ceiling:
                verdict, _, _ = _RULE.judge(origin, carried, _recent_ratings(tx, player_id, day))
                yield from [player_id] if verdict == "no" else []


def _recent_ratings(tx: Reading, player_id: int, day: date) -> list[float]:
    """After each of the last matches before `day`, oldest first."""
    sides = (
        select(r[f"{side}_experience"], r[f"{side}_after"])
        .join(t.matches)
        .where(m[f"{side}_id"] == player_id, m.played_on < day)
        .order_by(*NEWEST_FIRST)
        .limit(_RULE.window)
        for side in ("winner", "loser")
    )
    return [rating for _, rating in sorted(tx.db.execute(union_all(*(select(side.subquery()) for side in sides))))]
