"""Remove a player's name from everything that is stored. The matches stay, so nobody's rating moves."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import select

from app.db import tables as t
from app.db.columns import Holds
from app.db.rows import PlayerRow
from app.faults import excerpt, warning
from app.formats.jellyfish_names import remove_names
from app.formats.text import decode
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Archive, Writing
from app.services.players import logins, register
from app.services.players.mentions import Mention, Scrubber, own_entries

p = t.players.c


@dataclass(frozen=True, slots=True)
class AnonymisingPreview:
    player: register.Player
    new_name: str
    namesakes: list[register.Player]
    editions: int
    transcripts: int
    texts: list[Mention]


def anonymise(
    archive: Archive, actor: Actor, player_id: int, reason: str, texts: Collection[str] | None = None
) -> register.Player:
    """Opens its own transaction, because SQLite's log can only be emptied after the commit."""
    with archive.writing(actor) as tx:
        actor.authorise(Permission.ANONYMISE)
        audit.note(tx, Action.ANONYMISE, "player", register.stored(tx, player_id).id, reason=reason)
        done = _remove_name(tx, player_id, texts)
        result = register.get(tx, player_id)
    archive.database.flush_log()
    left = [
        warning("doubtful_text", "“{text}” may be about someone else, and stays as it is.", text=excerpt(each.text))
        for each in done.texts
        if not each.goes and texts is None
    ]
    return replace(result, warnings=left[:100])


def preview(tx: Writing, player_id: int) -> AnonymisingPreview:
    """It is the real thing, rolled back."""
    tx.actor.authorise(Permission.ANONYMISE)
    with tx.db.begin_nested() as attempt:
        found = _remove_name(tx, player_id, None)
        attempt.rollback()
    return found


def _remove_name(tx: Writing, player_id: int, texts: Collection[str] | None) -> AnonymisingPreview:
    player = register.get(tx, player_id)
    with_signposts = select(t.players).where((p.id == player.id) | (p.merged_into == player.id))
    rows = [PlayerRow.of(row) for row in tx.db.execute(with_signposts)]
    # An undone import may have left the same person behind, named only by its voided matches.
    left_behind = select(t.players).where(p.removed, p.name_key.in_([r.name_key for r in rows]), p.id != player.id)
    scrubber = Scrubber(tx, [*rows, *map(PlayerRow.of, tx.db.execute(left_behind))], f"Anonym {player.id}")
    transcripts = _scrub_transcripts(tx, scrubber)
    editions = select(t.edition_rows.c.edition_id).where(t.edition_rows.c.player_id.in_(scrubber.ids)).distinct()
    _clear_identity(tx, scrubber.ids, scrubber.label)
    logins.clear_logins(tx, scrubber.ids, scrubber.label)
    mentions = scrubber.scrub_everywhere(texts)
    tx.db.execute(t.uploads.delete())  # A waiting file may hold the name in any form.
    namesakes = register.those(tx, p.id.in_(scrubber.namesakes))
    return AnonymisingPreview(
        player, scrubber.label, namesakes, len(tx.db.scalars(editions).all()), transcripts, mentions
    )


def _clear_identity(tx: Writing, ids: list[int], label: str) -> None:
    cleared = {"member_number": None, "country": None, "anonymised": True} | register.name_columns(label)
    tx.db.execute(t.players.update().where(p.id.in_(ids)), cleared)
    tx.db.execute(t.aliases.delete().where(t.aliases.c.player_id.in_(ids)))
    tx.db.execute(t.remembered_names.delete().where(t.remembered_names.c.player_id.in_(ids)))
    for copy in t.marked(Holds.NAME_COPY):
        tx.db.execute(copy.table.update().where(copy.table.c.player_id.in_(ids)), {copy.name: label})
    for entry in audit.changes(tx, own_entries(ids)):
        blank: dict[str, Any] = {"name": label, "aliases": [], "member_number": None, "other_member_numbers": []}
        blank["country"] = None
        states = {"before": entry.before, "after": entry.after}
        tx.update(
            t.audit,
            entry.id,
            **{k: s and {key: blank.get(key, s[key]) for key in s} for k, s in states.items()},
        )


def _scrub_transcripts(tx: Writing, scrubber: Scrubber) -> int:
    """A file may call the player something else, such as a nickname on a server. That goes too."""
    x, m, ids, changed = t.transcripts.c, t.matches.c, scrubber.ids, 0
    query = select(x.match_id, x.left_id, x.right_id, m.winner_id, m.loser_id).join(t.matches)
    for match_id, left, right, *playing in tx.db.execute(query).all():
        # A correction may have put the player into the match, in the seat of someone who has left it.
        own = [seat in ids or (seat not in playing and not set(playing).isdisjoint(ids)) for seat in (left, right)]
        if scrubber.namesakes and not any(own):
            continue
        original = decode(tx.db.execute(select(x.content).where(x.match_id == match_id)).scalar_one())
        if (text := remove_names(original, own, scrubber.label, scrubber.in_logs)) != original:
            tx.db.execute(t.transcripts.update().where(x.match_id == match_id), {"content": text.encode()})
            changed += 1
    return changed
