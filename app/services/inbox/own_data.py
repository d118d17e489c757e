"""What is stored about a player, for that player. The tables say where it stands, so nothing new is missed.

What "What is private" in docs/admin.md keeps from the player is left out.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from sqlalchemy import ColumnElement, LargeBinary, Table, or_, select

from app.db import tables
from app.db.columns import Tie
from app.services import matches, players
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading

_SECRET = {"password_hash", "digest"}
_FOR_OFFICERS = {tables.exceptions}
"""Only the event's host and the admins see who was let into a class."""

_Row = dict[str, Any]


def _names_beside(table: Table[Any]) -> Iterator[ColumnElement[Any]]:
    """Such as `winner_name` for `winner_id`. An officer's name is not the player's to read."""
    for column in table.c:
        for target in (key.column.table for key in column.foreign_keys):
            if "name" in target.c and target is not tables.users:
                named = target.alias()
                yield select(named.c.name).where(named.c.id == column).label(f"{column.name.removesuffix('_id')}_name")


def _hide_other_users(found: dict[str, list[_Row]]) -> None:
    """Empty every reference to a user who is not this player, since it tells who made a change."""
    own_ids = {user["id"] for user in found[tables.users.name]}
    for column in tables.columns_referring_to(tables.users):
        for row in found.get(column.table.name, []):
            if row[column.name] not in own_ids:
                row[column.name] = None


def _hide_reasons(entries: list[_Row], player_ids: Collection[int]) -> None:
    """Empty the reason of each audit entry, unless it changed a match that the player was in before the change."""
    for entry in entries:
        is_for_the_player = entry["subject"] == "match" and matches.was_in(entry["before"], player_ids)
        if not is_for_the_player:
            entry["reason"] = None


def everything_about(tx: Reading, actor: Actor) -> dict[str, list[_Row]]:
    """Return the player's rows by table, with names beside the ids. A transcript is left to its match's page."""
    actor.authorise(Permission.PLAY)
    p, m, a = tables.players.c, tables.matches.c, tables.audit.c
    ids = players.ids_of(tx, actor.player_id or 0)
    logins = select(tables.user_players.c.user_id).where(tables.user_players.c.player_id.in_(ids))
    played = select(m.id).where(m.winner_id.in_(ids) | m.loser_id.in_(ids))
    about: dict[Table[Any], list[ColumnElement[bool]]] = defaultdict(list)
    about[tables.players].append(p.id.in_(ids))
    about[tables.users].append(tables.users.c.id.in_(logins))
    about[tables.tokens].append(tables.tokens.c.user_id.in_(logins))
    for column in tables.columns_marked(*Tie):
        if column.table not in _FOR_OFFICERS:
            about[column.table].append(column.in_(ids))
    about[tables.match_ratings].append(tables.match_ratings.c.match_id.in_(played))
    subjects: dict[str, Any] = {"player": ids, "user": logins, "match": played}
    about[tables.audit] += [(a.subject == subject) & a.subject_id.in_(own) for subject, own in subjects.items()]
    found = {}
    for table, conditions in about.items():
        shown = [each for each in table.c if each.name not in _SECRET and not isinstance(each.type, LargeBinary)]
        query = select(*shown, *_names_beside(table)).where(or_(*conditions)).order_by(*table.primary_key)
        found[table.name] = [row._asdict() for row in tx.db.execute(query)]
    _hide_other_users(found)
    _hide_reasons(found[tables.audit.name], ids)
    of_matches = [entry for entry in found[tables.audit.name] if entry["subject"] == "match"]
    names: dict[int, str] = dict(tx.db.execute(select(p.id, p.name)).all())
    for state in (entry[when] or {} for entry in of_matches for when in ("before", "after")):
        state |= {f"{side}_name": names.get(state[side]) for side in ("winner", "loser") if side in state}
    return found
