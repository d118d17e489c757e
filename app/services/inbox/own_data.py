"""What is stored about a user and their player, for that user. The tables say where it is, so none is missed.

What "What is private" in docs/admin.md keeps from the player is left out.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from sqlalchemy import ColumnElement, LargeBinary, Table, or_, select

from app.db import tables
from app.db.columns import Tie
from app.services import matches, players
from app.services.core.actors import Actor
from app.services.core.archive import Reading

_SECRET_COLUMNS = {"password_hash", "digest", "failure"}
"""A mail's failure names the mail server, and is for the admins."""
_TABLES_FOR_OFFICERS = {tables.exceptions}
"""Only the event's host and the admins see who was let into a class."""

_Row = dict[str, Any]


def everything_about(tx: Reading, actor: Actor) -> dict[str, list[_Row]]:
    """Return the rows about a user, and about the player that they are, by table and with names beside the ids.

    A transcript is left to its match's page.
    """
    player_ids = players.ids_of(tx, actor.player_id) if actor.player_id else []
    conditions_by_table = _conditions_by_table(actor, player_ids)
    found = {table.name: _read_rows(tx, table, conditions) for table, conditions in conditions_by_table.items()}
    _hide_other_users(found)
    _hide_reasons(found[tables.audit.name], player_ids)
    _name_players_in_entries(tx, found[tables.audit.name])
    return found


def file_name(actor: Actor) -> str:
    """Return the name of the file that a user's own data is downloaded as."""
    if actor.player_id:
        return f"player-{actor.player_id}.json"
    return f"user-{actor.id}.json"


def _conditions_by_table(actor: Actor, player_ids: Collection[int]) -> dict[Table[Any], list[ColumnElement[bool]]]:
    """Return for each table the conditions that a row is about the user or the player. Meeting one is enough."""
    of_the_player = select(tables.user_players.c.user_id).where(tables.user_players.c.player_id.in_(player_ids))
    logins = select(tables.users.c.id).where(tables.users.c.id.in_(of_the_player) | (tables.users.c.id == actor.id))
    is_playing = tables.matches.c.winner_id.in_(player_ids) | tables.matches.c.loser_id.in_(player_ids)
    played = select(tables.matches.c.id).where(is_playing)
    conditions: dict[Table[Any], list[ColumnElement[bool]]] = defaultdict(list)
    conditions[tables.players].append(tables.players.c.id.in_(player_ids))
    conditions[tables.users].append(tables.users.c.id.in_(logins))
    conditions[tables.tokens].append(tables.tokens.c.user_id.in_(logins))
    for table in (tables.mail_preferences, tables.outgoing_mail, tables.sessions):
        conditions[table].append(table.c.user_id == actor.id)
    for column in tables.columns_marked(*Tie):
        if column.table not in _TABLES_FOR_OFFICERS:
            conditions[column.table].append(column.in_(player_ids))
    conditions[tables.match_ratings].append(tables.match_ratings.c.match_id.in_(played))
    ids_by_subject: dict[str, Any] = {"player": player_ids, "user": logins, "match": played}
    for subject, ids in ids_by_subject.items():
        conditions[tables.audit].append((tables.audit.c.subject == subject) & tables.audit.c.subject_id.in_(ids))
    return conditions


def _read_rows(tx: Reading, table: Table[Any], conditions: list[ColumnElement[bool]]) -> list[_Row]:
    """Read a table's rows that meet any of the conditions, without secrets and files, and with names beside the ids."""
    shown = [
        column for column in table.c if column.name not in _SECRET_COLUMNS and not isinstance(column.type, LargeBinary)
    ]
    query = select(*shown, *_name_columns(table)).where(or_(*conditions)).order_by(*table.primary_key)
    return [row._asdict() for row in tx.db.execute(query)]


def _name_columns(table: Table[Any]) -> Iterator[ColumnElement[Any]]:
    """Yield a column with the name for each of a table's references, such as `winner_name` for `winner_id`.

    There is none for a user, since an officer's name is not the player's to read.
    """
    for column in table.c:
        for foreign_key in column.foreign_keys:
            target = foreign_key.column.table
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


def _name_players_in_entries(tx: Reading, entries: list[_Row]) -> None:
    """Add `winner_name` and `loser_name` to the match snapshots in these audit entries."""
    names: dict[int, str] = dict(tx.db.execute(select(tables.players.c.id, tables.players.c.name)).all())
    of_matches = [entry for entry in entries if entry["subject"] == "match"]
    snapshots = [entry[when] for entry in of_matches for when in ("before", "after") if entry[when]]
    for snapshot in snapshots:
        for side in ("winner", "loser"):
            if side in snapshot:
                snapshot[f"{side}_name"] = names.get(snapshot[side])
