"""Remove a player's name from everything that is stored. The matches stay, so nobody's rating moves.

`_remove_name` lists the steps. Finding the name in free text is left to `mentions`.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from sqlalchemy import select

from app.db import tables
from app.db.columns import Holds
from app.db.rows import PlayerRow
from app.faults import excerpt, warning
from app.formats.jellyfish import parse_match, rewrite_plays_only, text_of
from app.names import label_key
from app.services import accounts
from app.services.accounts import User
from app.services.core import audit, retries
from app.services.core.actions import Action
from app.services.core.actors import Permission, Role
from app.services.core.archive import Reading, Writing
from app.services.players import logins, register
from app.services.players.anonymised_names import AnonymisedNames
from app.services.players.identity import get_row, transcript_players
from app.services.players.mentions import (
    KEYS_THAT_GO_WHOLE,
    NAMELESS_KEYS,
    Mention,
    PersonalData,
    Scrubber,
    is_entry_about,
    read_personal_data,
    scrub_tables,
)
from app.services.players.register import Player

_MOST_DOUBTFUL_WARNINGS = 100
_TABLES_OF_DRAWS = (
    tables.matches,
    tables.entered_stages,
    tables.entered_places,
    tables.declared_stages,
    tables.entrants,
    tables.byes,
    tables.titles,
    tables.teams,
)
"""Those whose labels are copied into the stored places."""


@dataclass(frozen=True, slots=True)
class AnonymisingPreview:
    """What anonymising a player changes: the new name, how many editions and transcripts, and which texts."""

    player: Player
    new_name: str
    namesakes: list[Player]
    editions: int
    transcripts: int
    texts: list[Mention]
    new_sign_in_names: list[str]
    """Of the users who keep their access, and lose a user name that held the player's."""


def anonymise(tx: Writing, player_id: int, reason: str, texts: Collection[str] | None = None) -> Player:
    """Replace a player's name with “Anonym” and the id in all that is stored, and log it. Only an admin may.

    Return the player, with warnings about users who were renamed and doubtful texts that were left. `texts` are the
    keys of the doubtful texts to take the name out of. None means all of them, or none if there is a namesake.
    """
    tx.actor.authorise(Permission.ANONYMISE)
    audit.note(tx, Action.ANONYMISE, "player", get_row(tx, player_id).id, reason=reason)
    done = _remove_name(tx, player_id, texts)
    warnings = [
        warning("user_renamed", "A user now signs in as “{name}”. An admin can change that under Users.", name=name)
        for name in done.new_sign_in_names
    ]
    if texts is None:
        left = [mention.text for mention in done.texts if not mention.goes]
        warnings += [
            warning("doubtful_text", "“{text}” may be about someone else, and stays as it is.", text=excerpt(text))
            for text in left[:_MOST_DOUBTFUL_WARNINGS]
        ]
    return replace(register.get(tx, player_id), warnings=warnings)


def preview_anonymising(tx: Writing, player_id: int) -> AnonymisingPreview:
    """Return what anonymising the player would change, by doing it and rolling it back. Only an admin may."""
    tx.actor.authorise(Permission.ANONYMISE)
    with tx.trial() as attempt:
        return _remove_name(attempt, player_id, None)


def _remove_name(tx: Writing, player_id: int, texts: Collection[str] | None) -> AnonymisingPreview:
    """Take the player's names and numbers out of all that is stored, and return what was changed."""
    player = register.get(tx, player_id)
    person = read_personal_data(tx, _rows_of_person(tx, player.id), label=f"Anonym {player.id}")
    scrubber = Scrubber(tx, person, texts)
    AnonymisedNames(tx).add(tx, person.names | person.aliases, person.numbers)
    _clear_identity(tx, person.ids, person.label)
    _clear_audit_entries(tx, person.ids, person.label)
    transcript_count = _scrub_transcripts(tx, scrubber)
    _clear_own_words(tx, person.ids)
    new_sign_in_names = _anonymise_users(tx, scrubber)
    scrub_tables(tx, scrubber)
    retries.rewrite_answers(tx, _AnswerScrubber(scrubber).scrub_value)
    _outdate_places_if_mentioned(tx, scrubber.mentions)
    tx.db.execute(tables.uploads.delete())  # A waiting file may hold the name in any format.
    return AnonymisingPreview(
        player=player,
        new_name=person.label,
        namesakes=register.get_many(tx, person.namesake_ids),
        editions=_count_editions(tx, person.ids),
        transcripts=transcript_count,
        texts=scrubber.mentions,
        new_sign_in_names=new_sign_in_names,
    )


def _rows_of_person(tx: Reading, player_id: int) -> list[PlayerRow]:
    """Return the rows of the player, of the player's merged duplicates, and of removed players with their names.

    An undone import may have left the same person behind as such a removed player, named only by voided matches.
    """
    is_own = (tables.players.c.id == player_id) | (tables.players.c.merged_into == player_id)
    rows = [PlayerRow.of(row) for row in tx.db.execute(select(tables.players).where(is_own))]
    left_behind = select(tables.players).where(
        tables.players.c.removed,
        tables.players.c.name_key.in_([row.name_key for row in rows]),
        tables.players.c.id != player_id,
    )
    return rows + [PlayerRow.of(row) for row in tx.db.execute(left_behind)]


def _count_editions(tx: Reading, ids: list[int]) -> int:
    """Return how many editions list one of these players."""
    editions = select(tables.edition_rows.c.edition_id).where(tables.edition_rows.c.player_id.in_(ids)).distinct()
    return len(tx.db.scalars(editions).all())


def _clear_identity(tx: Writing, ids: list[int], label: str) -> None:
    """Store the label as the name in these rows and in its copies, and delete numbers, aliases and names' digests."""
    cleared = {"member_number": None, "country": None, "member_through": None, "anonymised": True}
    tx.db.execute(tables.players.update().where(tables.players.c.id.in_(ids)), cleared | register.name_columns(label))
    tx.db.execute(tables.aliases.delete().where(tables.aliases.c.player_id.in_(ids)))
    tx.db.execute(tables.remembered_names.delete().where(tables.remembered_names.c.player_id.in_(ids)))
    for column in tables.columns_marked(Holds.NAME_COPY):
        tx.db.execute(column.table.update().where(column.table.c.player_id.in_(ids)), {column.name: label})
    # Whoever knows a name could find it again by its digest.
    update_sent = tables.sent_versions.update()
    tx.db.execute(update_sent.where(tables.sent_versions.c.winner_id.in_(ids)).values(winner_digest=None))
    tx.db.execute(update_sent.where(tables.sent_versions.c.loser_id.in_(ids)).values(loser_digest=None))


def _clear_audit_entries(tx: Writing, ids: list[int], label: str) -> None:
    """Blank the name, aliases, numbers, country and years as a member in the audit entries about these players."""
    blanks: dict[str, Any] = {
        "name": label,
        "aliases": [],
        "member_number": None,
        "other_member_numbers": [],
        "country": None,
        "member_through": None,
    }

    def blanked(state: dict[str, Any] | None) -> dict[str, Any] | None:
        """Return an entry's state with a blank for each personal field that it has."""
        if state is None:
            return None
        return {key: blanks.get(key, value) for key, value in state.items()}

    for entry in audit.changes(tx, is_entry_about(ids)):
        tx.update(tables.audit, entry.id, before=blanked(entry.before), after=blanked(entry.after))


def _scrub_transcripts(tx: Writing, scrubber: Scrubber) -> int:
    """Cut the player's transcripts, and others that surely name the player, down to their plays. Return how many.

    A file's headers and comments may hold a nickname, a number or an address.
    """
    own_ids = set(scrubber.person.ids)
    transcripts = select(
        tables.transcripts.c.match_id,
        tables.transcripts.c.left_id,
        tables.transcripts.c.right_id,
        tables.matches.c.winner_id,
        tables.matches.c.loser_id,
    ).join(tables.matches)
    count = 0
    for match_id, *player_ids in tx.db.execute(transcripts).all():
        is_this_one = tables.transcripts.c.match_id == match_id
        content = tx.db.execute(select(tables.transcripts.c.content).where(is_this_one)).scalar_one()
        if own_ids.intersection(player_ids) or scrubber.is_surely_in(text_of(content)):
            left, right = transcript_players(tx, match_id)
            plays = rewrite_plays_only(content, (left.name, right.name), parse_match(content).played_on)
            tx.db.execute(tables.transcripts.update().where(is_this_one), {"content": plays})
            count += 1
    return count


def _clear_own_words(tx: Writing, ids: list[int]) -> None:
    """Withdraw the waiting reports that the player is in, and erase what the player wrote in reports and disputes."""
    own_user_ids = select(tables.user_players.c.user_id).where(tables.user_players.c.player_id.in_(ids))
    is_reporter = tables.submissions.c.player_id.in_(ids)
    is_opponent = tables.submissions.c.opponent_id.in_(ids)
    is_settled_by_player = tables.submissions.c.settled_by.in_(own_user_ids)
    is_waiting = tables.submissions.c.state == "pending"
    is_unconfirmed = tables.submissions.c.state != "confirmed"
    update_submissions = tables.submissions.update()
    tx.db.execute(update_submissions.where(is_settled_by_player, is_opponent).values(reason=None))
    tx.db.execute(update_submissions.where(is_reporter | is_opponent, is_waiting).values(state="withdrawn"))
    tx.db.execute(update_submissions.where(is_reporter, is_unconfirmed).values(particulars={}))
    tx.db.execute(tables.disputes.update().where(tables.disputes.c.player_id.in_(ids)).values(reason="…"))


def _outdate_places_if_mentioned(tx: Writing, mentions: list[Mention]) -> None:
    """Delete the stored places of all events, if the player was named in any label that a draw is made from."""
    mentioning_tables = {mention.place for mention in mentions}
    if any(table.name in mentioning_tables for table in _TABLES_OF_DRAWS):
        tx.outdate_places(tx.db.scalars(select(tables.placed_events.c.event_id)))


# Users


def _anonymise_users(tx: Writing, scrubber: Scrubber) -> list[str]:
    """End the player's logins, and replace each user name that holds the player's, in the audit log too.

    All those users lose their mail addresses. Return the new names of the users who can still sign in.
    """
    new_sign_in_names = []
    for user in accounts.list_users(tx, tx.actor):
        is_own = user.player_id in scrubber.person.ids
        is_own_plain_login = is_own and user.role is Role.PLAYER
        if is_own:
            logins.untie(tx, user)
        if is_own_plain_login:
            tx.update(tables.users, user.id, password_hash=None)

        name = user.name
        if is_own_plain_login and not user.name.startswith(scrubber.person.label):
            name = accounts.free_name(tx, scrubber.person.label)
        elif neutral_name := _neutral_user_name(tx, scrubber, user, is_own=is_own):
            name = neutral_name
            if not user.disabled:
                new_sign_in_names.append(name)
        if is_own or name != user.name:
            accounts.forget_address(tx, user.id)
        tx.update(tables.users, user.id, name=name, name_key=label_key(name))
        _rename_user_in_audit_log(tx, scrubber, user, name, is_own_plain_login=is_own_plain_login)
    return new_sign_in_names


def _neutral_user_name(tx: Writing, scrubber: Scrubber, user: User, *, is_own: bool) -> str | None:
    """Return a name such as “secretary 4” for a user whose name holds the player's, or None if the name is to stay.

    The mention is noted. The whole name is replaced, since the rest of it may be an address.
    """
    if not scrubber.is_in_label(user.name):
        return None
    name = accounts.free_name(tx, f"{user.role} {user.id}")
    is_replaced = scrubber.note_mention(tables.users.name, user.name, name, is_tied=is_own)
    return name if is_replaced else None


def _rename_user_in_audit_log(
    tx: Writing, scrubber: Scrubber, user: User, name: str, *, is_own_plain_login: bool
) -> None:
    """Write `name` over each earlier name of a user in the audit log that holds the player's and is no longer in use.

    All names of the player's own plain login are replaced. A namesake's former user name stays, unless that user has
    just been renamed.
    """
    is_renamed_now = name != user.name
    for entry in audit.changes(tx, audit.is_about("user", user.id)):
        for column, state in (("before", entry.before), ("after", entry.after)):
            if not state or "name" not in state:
                continue
            was_a_namesakes = state.get("player_id") in scrubber.person.namesake_ids
            is_out_of_use = is_renamed_now or (state["name"] != name and not was_a_namesakes)
            if is_own_plain_login or (is_out_of_use and scrubber.is_in_label(state["name"])):
                tx.update(tables.audit, entry.id, **{column: state | {"name": name}})


# The answers that are kept for programs' retries

_BLANK_FIELDS: dict[str, Any] = {
    "member_number": None,
    "other_member_numbers": [],
    "aliases": [],
    "country": None,
    "member_through": None,
    "reason": "…",
}
"""What replaces these fields in an object that is the player's own."""
_USER_NAME_KEYS = ("name", "user", "settled_by")


class _AnswerScrubber:
    """Takes the player out of the JSON of a kept answer.

    Such answers are only copies, so nobody is asked about a doubtful text: the name goes from all but a namesake's own
    object.
    """

    def __init__(self, scrubber: Scrubber) -> None:
        self._person: PersonalData = scrubber.person
        self._without_player = cache(scrubber.without_player)

    def scrub_value(self, value: Any) -> Any:
        """Return any JSON value with the player taken out of its texts."""
        if isinstance(value, str):
            return self._without_player(value)
        if isinstance(value, list):
            return [self.scrub_value(item) for item in value]
        if isinstance(value, dict):
            return self._scrub_object(value)
        return value

    def _scrub_object(self, old: dict[str, Any]) -> dict[str, Any]:
        """Return a JSON object with the player taken out. A namesake's object keeps its name and aliases."""
        new = dict(old)
        for key, value in old.items():
            if key not in NAMELESS_KEYS:
                new[key] = self.scrub_value(value)
        player_id = old.get("player_id") or old.get("id")
        if player_id in self._person.namesake_ids:
            return new | {key: old[key] for key in ("name", "aliases") if key in old}
        if player_id in self._person.ids and new.get("name") != old.get("name"):
            new |= {key: blank for key, blank in _BLANK_FIELDS.items() if old.get(key)}
        new |= {key: None for key in KEYS_THAT_GO_WHOLE if new.get(key) != old.get(key)}
        names_a_user = bool(old.keys() & {"role", "user_id", "settled_by"})
        if names_a_user:  # What is left of a user name may be an address, so it goes whole.
            new |= {key: self._person.label for key in _USER_NAME_KEYS if new.get(key) != old.get(key)}
        return new
