"""Who is likely to play next: the entrants of the events of these days, and those who have played on them."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta

from sqlalchemy import select

from app.db import tables
from app.services import players, tournaments
from app.services.core.archive import Reading

_DAYS_AHEAD = 7
"""A phone that is offline at an event may have last seen the server so many days before."""
_MOST_IN_A_GROUP = 64
"""More buttons than these would be slower than typing."""

_GroupKey = tuple[int | None, str | None, int | None]


@dataclass(frozen=True, slots=True)
class PlayerGroup:
    """Those who are in an event, or who have played on a day in matches that a club has entered.

    `players` has the text that means each of them in a name field, by id.
    """

    event_id: int | None
    day: str | None
    club_id: int | None
    players: dict[int, str]


def likely_players(tx: Reading, day: date, event_id: int | None) -> list[PlayerGroup]:
    """Return the groups of this day and this event, and those of the events from yesterday until a week ahead.

    All of it is public.
    """
    is_near = (tables.events.c.ends_on >= tx.today - timedelta(1)) & (
        tables.events.c.starts_on <= tx.today + timedelta(_DAYS_AHEAD)
    )
    event_ids = tx.db.scalars(select(tables.events.c.id).where(is_near | (tables.events.c.id == event_id))).all()
    ids_by_group: dict[_GroupKey, set[int]] = defaultdict(set)

    for its_event_id, player_ids in tournaments.players_by_event(tx, event_ids).items():
        ids_by_group[its_event_id, None, None] = player_ids
    played = select(tables.matches.c.reporter_club_id, tables.matches.c.winner_id, tables.matches.c.loser_id)
    for club_id, *pair in tx.db.execute(played.where(tables.matches.c.played_on == day, ~tables.matches.c.voided)):
        ids_by_group[None, day.isoformat(), club_id].update(pair)

    offered = {key: ids for key, ids in ids_by_group.items() if 0 < len(ids) <= _MOST_IN_A_GROUP}
    texts = players.references_to(tx, list(set().union(*offered.values())))
    return [PlayerGroup(*key, {each: texts[each] for each in ids}) for key, ids in offered.items()]
