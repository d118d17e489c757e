"""Remove a player's name from everything that is stored. The matches stay, so nobody's rating moves."""

import re
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

from sqlalchemy import ColumnElement, Table, or_, select, tuple_

from app.db import bulk
from app.db import tables as t
from app.db.columns import Holds
from app.db.rows import PlayerRow
from app.formats.jellyfish_names import remove_names
from app.formats.text import decode
from app.names import label_key, name_key, name_pattern
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Archive, Writing
from app.services.players import register

_STRUCTURE = {
    *("code", "severity", "template", "field", "kind", "outcome", "role", "won_by", "filled", "choice", "differences"),
    *("played_on", "played_at", "starts_on", "ends_on", "as_of", "opening", "written_at"),
}
"""Keys in stored JSON whose values are our own words or dates, never a name."""
p = t.players.c


def anonymise(archive: Archive, actor: Actor, player_id: int, reason: str) -> register.Player:
    """Opens its own transaction, because SQLite's log can only be emptied after the commit."""
    with archive.writing(actor) as tx:
        actor.authorise(Permission.ANONYMISE)
        player = register.stored(tx, player_id)
        with_signposts = select(t.players).where((p.id == player.id) | (p.merged_into == player.id))
        rows = [PlayerRow.of(row) for row in tx.db.execute(with_signposts)]
        # An undone import may have left the same person behind, named only by its voided matches.
        left_behind = select(t.players).where(p.removed, p.name_key.in_([r.name_key for r in rows]), p.id != player.id)
        rows += map(PlayerRow.of, tx.db.execute(left_behind))
        ids, label = [row.id for row in rows], f"Anonym {player.id}"
        audit.note(tx, Action.ANONYMISE, "player", player.id, reason=reason)
        names, aliases = _names(tx, rows)
        scrub = _scrubber(tx, names | aliases, ids, label)
        # An alias of one word, such as Open, may well mean something else in an event's name.
        scrub_label = _scrubber(tx, names | {alias for alias in aliases if " " in alias}, ids, label)
        _scrub_transcripts(tx, ids, scrub, label)
        _clear_identity(tx, ids, label)
        for holds, scrubber in ((Holds.LOG, scrub), (Holds.LABEL, scrub_label)):
            for table, columns in groupby(t.marked(holds), lambda column: column.table):
                _scrub_table(tx, table, tuple(column.name for column in columns), scrubber, ids)
        tx.db.execute(t.uploads.delete())  # A waiting file may hold the name in any form.
        result = register.get(tx, player.id)
    archive.database.flush_log()
    return result


def _own_entries(ids: list[int]) -> ColumnElement[bool]:
    return (t.audit.c.subject == "player") & t.audit.c.subject_id.in_(ids)


def _names(tx: Writing, rows: Sequence[PlayerRow]) -> tuple[set[str], set[str]]:
    """Every name, and every alias, that the player has had."""
    ids = [row.id for row in rows]
    names = {row.name for row in rows if not row.anonymised}
    aliases = set(tx.db.scalars(select(t.aliases.c.alias).where(t.aliases.c.player_id.in_(ids))))
    aliases.update(tx.db.scalars(select(t.remembered_names.c.name).where(t.remembered_names.c.player_id.in_(ids))))
    for entry in audit.changes(tx, _own_entries(ids)):
        for state in filter(None, (entry.before, entry.after)):
            names.update(filter(None, [state.get("name")]))
            aliases.update(state.get("aliases", ()))
    return names, aliases


def _scrubber(tx: Writing, names: set[str], ids: list[int], label: str) -> Callable[[str], str]:
    """Replaces the names, but not inside another player's longer name, such as Ola in Ola Hansen.

    A name of one or two letters is replaced only where it is the whole text.
    """
    keys = {name_key(name) for name in names}
    if not (telling := [name for name in names if sum(map(str.isalpha, name)) > 2]):
        return lambda text: label if text in names else text
    pattern = name_pattern(telling)
    others = tx.db.scalars(select(p.name).where(p.id.not_in(ids)))
    longer = [name for name in others if pattern.search(name) and name_key(name) not in keys]
    either = re.compile("|".join([*map(re.escape, longer), f"(?P<own>{pattern.pattern})"]), pattern.flags)
    return lambda text: label if text in names else either.sub(lambda found: label if found["own"] else found[0], text)


def _clear_identity(tx: Writing, ids: list[int], label: str) -> None:
    cleared = {"member_number": None, "anonymised": True} | register.name_columns(label)
    tx.db.execute(t.players.update().where(p.id.in_(ids)), cleared)
    tx.db.execute(t.aliases.delete().where(t.aliases.c.player_id.in_(ids)))
    tx.db.execute(t.remembered_names.delete().where(t.remembered_names.c.player_id.in_(ids)))
    for copy in t.marked(Holds.NAME_COPY):
        tx.db.execute(copy.table.update().where(copy.table.c.player_id.in_(ids)), {copy.name: label})
    for entry in audit.changes(tx, _own_entries(ids)):
        blank: dict[str, Any] = {"name": label, "aliases": [], "member_number": None}
        states = {"before": entry.before, "after": entry.after}
        tx.update(
            t.audit,
            entry.id,
            **{k: s and {key: blank.get(key, s[key]) for key in s} for k, s in states.items()},
        )


def _scrubbed(value: Any, scrub: Callable[[str], str], ids: list[int]) -> Any:
    if isinstance(value, str):
        return scrub(value)
    if isinstance(value, list):
        return [_scrubbed(each, scrub, ids) for each in value]
    if isinstance(value, dict) and value.get("player_id", ids[0]) in ids:  # A namesake's line stays.
        return {key: each if key in _STRUCTURE else _scrubbed(each, scrub, ids) for key, each in value.items()}
    return value


def _scrub_table(
    tx: Writing, table: Table, columns: tuple[str, ...], scrub: Callable[[str], str], ids: list[int]
) -> None:
    has_text = or_(*(table.c[name].is_not(None) for name in columns))
    changes = []
    for row in tx.db.execute(select(table).where(has_text).execution_options(yield_per=bulk.BATCH)):
        # Other players' own entries hold their own names, which may be the same as this one.
        is_others = table is t.audit and row.subject == "player"
        old = {name: getattr(row, name) for name in (("reason",) if is_others else columns)}
        if (new := {name: _scrubbed(value, scrub, ids) for name, value in old.items()}) != old:
            changes.append(([getattr(row, each.name) for each in table.primary_key], new))
    for key, new in changes:
        if table is t.users:
            new["name"] = f"{new['name']} ({key[0]})"
            new["name_key"] = label_key(new["name"])
        tx.db.execute(table.update().where(tuple_(*table.primary_key) == tuple_(*key)), new)


def _scrub_transcripts(tx: Writing, ids: list[int], scrub: Callable[[str], str], label: str) -> None:
    """A file may call the player something else, such as a nickname on a server. That goes too."""
    x, m = t.transcripts.c, t.matches.c
    query = select(x.match_id, x.left_id, x.right_id, m.winner_id, m.loser_id).join(t.matches)
    for row in tx.db.execute(query).all():
        content = tx.db.execute(select(x.content).where(x.match_id == row.match_id)).scalar_one()
        original = decode(content)
        playing, seats = {row.winner_id, row.loser_id}, (row.left_id, row.right_id)
        # A correction may have put the player into the match, in the seat of someone who has left it.
        own = [seat in ids or (seat not in playing and not playing.isdisjoint(ids)) for seat in seats]
        if (text := remove_names(original, own, label, scrub)) != original:
            tx.db.execute(t.transcripts.update().where(x.match_id == row.match_id), {"content": text.encode()})
