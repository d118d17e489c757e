"""The transfers and new names in a player list: asking about them, carrying them out, and taking them back.

A *change* is one of those two for a stored player, and none is made unless the importer chooses it.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

from app.db.rows import ImportRow
from app.faults import Choice, Fault, ForbiddenError, InvalidError, RefusalError, fault, phrase
from app.services import clubs, players
from app.services.core import audit
from app.services.core.actors import Role
from app.services.core.archive import Writing
from app.services.core.fields import parse
from app.services.imports.reading import ImportOptions

ChangeKind = Literal["transfer", "rename"]

_FACTS_UNDONE_TOGETHER = (("name",), ("club_id", "former_clubs"))


@dataclass(frozen=True, slots=True)
class PlayerChange:
    """A transfer or a new name that a player list has. `may_change` is false where the player is another club's."""

    row: int
    player_id: int
    name: str
    kind: ChangeKind
    old: str | None
    new: str
    applied: bool
    may_change: bool


def another_clubs_player(name: str) -> Fault:
    """Return the fault for changing a player who is another club's."""
    return fault("wrong_club", "{name} is not your club's. Ask the player's club, or an admin.", name=name)


def change_question(change: PlayerChange, options: ImportOptions, other_choices: Iterable[Choice]) -> Fault:
    """Return the question whether to apply a transfer or a new name, with `other_choices` beside those two answers.

    Once some rows are chosen, it counts as answered for the others too, which are kept as they are.
    """
    if change.kind == "transfer":
        code = "player_differs"
        label = phrase("Transfer {name}", name=change.name)
    else:
        code = "name_and_number_differ"
        label = phrase("Rename {name}", name=change.name)
    choices = []
    if change.may_change:
        choices.append(Choice(label, change.kind, str(change.row)))
        choices.append(Choice(phrase("Apply the changes"), "on_change", "apply", is_for_all=True))
    choices += other_choices
    choices.append(Choice(phrase("Keep what is stored"), "on_change", "keep", is_for_all=True))
    asked = fault(
        code,
        "{name} is stored with “{old}”, and the file has “{new}”.",
        name=change.name,
        old=change.old or "–",
        new=change.new,
    )
    is_answered = options.on_change != "refuse" or bool(options.transfer or options.rename)
    return asked.offering(*choices, is_answered=is_answered)


def apply_changes(tx: Writing, changes: Iterable[PlayerChange], options: ImportOptions) -> None:
    """Carry out the chosen transfers and new names, as corrections of the players.

    New names go first, since a transfer hands the player over.
    """
    chosen = [change for change in changes if change.applied]
    for change in sorted(chosen, key=lambda change: change.kind == "transfer"):
        correction: dict[str, Any]
        if change.kind == "transfer":
            club_id = clubs.find_or_add(tx, clubs.NewClub(name=change.new))
            correction = {"club_id": club_id, "club_since": options.club_since or tx.today}
        else:
            correction = {"name": change.new}
        try:
            players.correct(tx, change.player_id, parse(players.PlayerCorrection, correction))
        except InvalidError as error:
            raise InvalidError(*(finding.at(row=change.row) for finding in error.faults)) from None


def take_back_changes(tx: Writing, row: ImportRow) -> int:
    """Undo an import's transfers and new names, except those that have been changed again. Return how many it undid.

    Refuses if one of the players is another club's by now, which takes an admin.
    """
    entries = audit.corrections_by_import(tx, "player", row.id, row.at)
    undone = 0
    for entry in entries:
        player = players.get_row(tx, entry.subject_id or 0)
        before = entry.before or {}
        after = entry.after or {}
        now = players.facts_of(players.get(tx, player.id))
        for facts in _FACTS_UNDONE_TOGETHER:
            was_changed = any(before[fact] != after[fact] for fact in facts)
            if not was_changed or any(now[fact] != after[fact] for fact in facts):
                continue
            if not players.may_change(tx.actor, player):
                raise ForbiddenError(another_clubs_player(player.name))
            as_admin = replace(tx, actor=replace(tx.actor, role=Role.ADMIN))  # It rewrites the dates.
            with suppress(RefusalError):  # The old club may be gone.
                correction = parse(players.PlayerCorrection, {fact: before[fact] for fact in facts})
                players.correct(as_admin, player.id, correction)
                undone += 1
    return undone
