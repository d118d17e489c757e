"""Remove a player's name from everything that is stored. The matches stay, so nobody's rating moves."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from sqlalchemy import select

from app.db import tables
from app.db.columns import Holds
from app.db.rows import PlayerRow
from app.faults import excerpt, warning
from app.formats.jellyfish import parse_match, text_of
from app.formats.jellyfish_plays import plays_only
from app.names import label_key
from app.services import accounts
from app.services.accounts import free_name
from app.services.core import audit, retries
from app.services.core.actions import Action
from app.services.core.actors import Permission, Role
from app.services.core.archive import Writing
from app.services.players import logins, register, seats
from app.services.players.anonymised_names import AnonymisedNames
from app.services.players.mentions import STRUCTURE, Mention, Scrubber, own_entries

_BLANK: dict[str, Any] = {
    "member_number": None,
    "other_member_numbers": [],
    "aliases": [],
    "country": None,
    "reason": "…",
}
"""What stands in the place of these fields in a record of the player's own."""
_USER_NAMES = ("name", "user", "settled_by")


def scrub(tx: Writing, scrubber: Scrubber) -> None:
    """Rewrite each kept answer that holds the player."""
    retries.rewrite_answers(tx, _Rewriter(scrubber).rewritten)


class _Rewriter:
    def __init__(self, scrubber: Scrubber) -> None:
        self._scrubber = scrubber
        self._without_player = cache(scrubber.removed_from)

    def rewritten(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._without_player(value)
        if isinstance(value, list):
            return [self.rewritten(each) for each in value]
        if isinstance(value, dict):
            return self._record(value)
        return value

    def _record(self, old: dict[str, Any]) -> dict[str, Any]:
        new = {key: each if key in STRUCTURE else self.rewritten(each) for key, each in old.items()}
        player_id = old.get("player_id") or old.get("id")
        if player_id in self._scrubber.namesakes:
            return new | {key: old[key] for key in ("name", "aliases") if key in old}
        if player_id in self._scrubber.ids and new.get("name") != old.get("name"):
            new |= {key: blank for key, blank in _BLANK.items() if old.get(key)}
        if new.get("external_id") != old.get("external_id"):
            new["external_id"] = None
        # What is left of a user name may be an address, so it goes whole.
        if old.keys() & {"role", "user_id", "settled_by"}:
            new |= {key: self._scrubber.label for key in _USER_NAMES if new.get(key) != old.get(key)}
        return new


@dataclass(frozen=True, slots=True)
class AnonymisingPreview:
    player: register.Player
    new_name: str
    namesakes: list[register.Player]
    editions: int
    transcripts: int
    texts: list[Mention]
    new_sign_in_names: list[str]
    """Of the users who keep their access, and lose a user name that held the player's."""


def anonymise(tx: Writing, player_id: int, reason: str, texts: Collection[str] | None = None) -> register.Player:
    """`texts` are the keys of the doubtful texts to take the name out of. None is all, unless there is a namesake."""
    tx.actor.authorise(Permission.ANONYMISE)
    audit.note(tx, Action.ANONYMISE, "player", register.get_row(tx, player_id).id, reason=reason)
    done = _remove_name(tx, player_id, texts)
    left = [
        warning("doubtful_text", "“{text}” may be about someone else, and stays as it is.", text=excerpt(each.text))
        for each in done.texts
        if not each.goes and texts is None
    ]
    renamed = [
        warning("user_renamed", "A user now signs in as “{name}”. An admin can change that under Users.", name=name)
        for name in done.new_sign_in_names
    ]
    return replace(register.get(tx, player_id), warnings=[*renamed, *left[:100]])


def preview_anonymising(tx: Writing, player_id: int) -> AnonymisingPreview:
    """It is the real thing, rolled back."""
    tx.actor.authorise(Permission.ANONYMISE)
    with tx.trial() as attempt:
        return _remove_name(attempt, player_id, None)


def _remove_name(tx: Writing, player_id: int, texts: Collection[str] | None) -> AnonymisingPreview:
    player = register.get(tx, player_id)
    with_signposts = select(tables.players).where(
        (tables.players.c.id == player.id) | (tables.players.c.merged_into == player.id)
    )
    rows = [PlayerRow.of(row) for row in tx.db.execute(with_signposts)]
    # An undone import may have left the same person behind, named only by its voided matches.
    left_behind = select(tables.players).where(
        tables.players.c.removed,
        tables.players.c.name_key.in_([r.name_key for r in rows]),
        tables.players.c.id != player.id,
    )
    scrubber = Scrubber(tx, [*rows, *map(PlayerRow.of, tx.db.execute(left_behind))], f"Anonym {player.id}", texts)
    AnonymisedNames(tx).add(tx, scrubber.names | scrubber.aliases, scrubber.numbers)
    editions = (
        select(tables.edition_rows.c.edition_id).where(tables.edition_rows.c.player_id.in_(scrubber.ids)).distinct()
    )
    _clear_identity(tx, scrubber.ids, scrubber.label)
    transcripts = _scrub_transcripts(tx, scrubber)
    _clear_own_words(tx, scrubber.ids)
    new_sign_in_names = _rename_users(tx, scrubber)
    scrubber.scrub_everywhere()
    scrub(tx, scrubber)
    in_draws = (
        tables.matches,
        tables.entered_stages,
        tables.entered_places,
        tables.declared_stages,
        tables.entrants,
        tables.byes,
        tables.titles,
    )
    if {each.place for each in scrubber.mentions} & {table.name for table in in_draws}:
        tx.outdate_places(tx.db.scalars(select(tables.placed_events.c.event_id)))
    tx.db.execute(tables.uploads.delete())  # A waiting file may hold the name in any form.
    namesakes, edition_count = register.get_many(tx, scrubber.namesakes), len(tx.db.scalars(editions).all())
    return AnonymisingPreview(
        player, scrubber.label, namesakes, edition_count, transcripts, scrubber.mentions, new_sign_in_names
    )


def _clear_identity(tx: Writing, ids: list[int], label: str) -> None:
    cleared = {"member_number": None, "country": None, "anonymised": True} | register.name_columns(label)
    tx.db.execute(tables.players.update().where(tables.players.c.id.in_(ids)), cleared)
    tx.db.execute(tables.aliases.delete().where(tables.aliases.c.player_id.in_(ids)))
    tx.db.execute(tables.remembered_names.delete().where(tables.remembered_names.c.player_id.in_(ids)))
    for copy in tables.marked(Holds.NAME_COPY):
        tx.db.execute(copy.table.update().where(copy.table.c.player_id.in_(ids)), {copy.name: label})
    sent = tables.sent_versions.c  # Whoever knows a name could find it again by its digest.
    tx.db.execute(tables.sent_versions.update().where(sent.winner_id.in_(ids)).values(winner_digest=None))
    tx.db.execute(tables.sent_versions.update().where(sent.loser_id.in_(ids)).values(loser_digest=None))
    for entry in audit.changes(tx, own_entries(ids)):
        blank: dict[str, Any] = {"name": label, "aliases": [], "member_number": None, "other_member_numbers": []}
        blank["country"] = None
        states = {"before": entry.before, "after": entry.after}
        tx.update(
            tables.audit,
            entry.id,
            **{k: s and {key: blank.get(key, s[key]) for key in s} for k, s in states.items()},
        )


def _clear_own_words(tx: Writing, ids: list[int]) -> None:
    """The player's waiting reports are withdrawn, and what the player wrote goes."""
    s, users = (
        tables.submissions.c,
        select(tables.user_players.c.user_id).where(tables.user_players.c.player_id.in_(ids)),
    )
    tx.db.execute(
        tables.submissions.update().where(s.settled_by.in_(users), s.opponent_id.in_(ids)).values(reason=None)
    )
    is_in = s.player_id.in_(ids) | s.opponent_id.in_(ids)
    tx.db.execute(tables.submissions.update().where(is_in, s.state == "pending").values(state="withdrawn"))
    tx.db.execute(
        tables.submissions.update().where(s.player_id.in_(ids), s.state != "confirmed").values(particulars={})
    )
    tx.db.execute(tables.disputes.update().where(tables.disputes.c.player_id.in_(ids)).values(reason="…"))


def _rename_users(tx: Writing, scrubber: Scrubber) -> list[str]:
    """The player's logins end. A user name that holds the player's goes whole, since the rest may be an address.

    Returns the new names of those who can still sign in.
    """
    renamed = []
    for user in accounts.users(tx, tx.actor):
        if is_own := user.player_id in scrubber.ids:
            logins.untie(tx, user)
        if is_plain := is_own and user.role is Role.PLAYER:
            tx.update(tables.users, user.id, password_hash=None)
        if is_plain and not user.name.startswith(scrubber.label):
            name = free_name(tx, scrubber.label)
        elif scrubber.finds(user.name) and scrubber.goes(
            tables.users.name, user.name, name := free_name(tx, f"{user.role} {user.id}"), is_tied=is_own
        ):
            renamed += [] if user.disabled else [name]
        else:
            name = user.name
        tx.update(tables.users, user.id, name=name, name_key=label_key(name))
        for entry in audit.changes(tx, audit.is_about("user", user.id)):
            states = {"before": entry.before or {}, "after": entry.after or {}}
            for column, state in ((column, state) for column, state in states.items() if "name" in state):
                is_namesakes = state["player_id"] in scrubber.namesakes if "player_id" in state else False
                is_gone = name != user.name or (state["name"] != name and not is_namesakes)
                if is_plain or (is_gone and scrubber.finds(state["name"])):
                    tx.update(tables.audit, entry.id, **{column: state | {"name": name}})
    return renamed


def _scrub_transcripts(tx: Writing, scrubber: Scrubber) -> int:
    """A file's headers may hold a nickname, a number or an address, so only its plays stay."""
    x, m, ids, changed = tables.transcripts.c, tables.matches.c, set(scrubber.ids), 0
    query = select(x.match_id, x.left_id, x.right_id, m.winner_id, m.loser_id).join(tables.matches)
    for match_id, *involved in tx.db.execute(query).all():
        content = tx.db.execute(select(x.content).where(x.match_id == match_id)).scalar_one()
        if not ids.isdisjoint(involved) or scrubber.is_surely_in(text_of(content)):
            left, right = seats.transcript_players(tx, match_id)
            plays = plays_only(content, (left.name, right.name), parse_match(content).played_on)
            tx.db.execute(tables.transcripts.update().where(x.match_id == match_id), {"content": plays})
            changed += 1
    return changed
