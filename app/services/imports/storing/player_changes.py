"""Transfers and new names in a player list. None is made unless the importer chooses it."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

from app.db import tables
from app.db.rows import ImportRow, PlayerRow
from app.faults import Choice, Fault, ForbiddenError, InvalidError, RefusalError, fault, phrase
from app.services import clubs, players
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Role
from app.services.core.archive import Writing
from app.services.core.fields import parse
from app.services.imports.reading import ImportOptions

ChangeKind = Literal["transfer", "rename"]
_UNDONE_TOGETHER = (("name",), ("club_id", "former_clubs"))


@dataclass(frozen=True, slots=True)
class PlayerChange:
    """`may_change` is false where the player is another club's."""

    row: int
    player_id: int
    name: str
    kind: ChangeKind
    old: str | None
    new: str
    applied: bool
    may_change: bool


def _foreign(name: str) -> Fault:
    return fault("wrong_club", "{name} is not your club's. Ask the player's club, or an admin.", name=name)


def proposed(
    tx: Writing, options: ImportOptions, row: int, player: PlayerRow, kind: ChangeKind, new: str
) -> PlayerChange:
    may, old = players.may_change(tx.actor, player), player.name
    if kind == "transfer":
        may = may or players.may_take_over(tx.actor, player, clubs.id_of(tx, new))
    if (is_ticked := row in getattr(options, kind)) and not may:
        raise ForbiddenError(_foreign(player.name).at(row=row))
    was = old if kind == "rename" else clubs.get(tx, player.club_id).name if player.club_id else None
    return PlayerChange(row, player.id, old, kind, was, new, is_ticked or (may and options.on_change == "apply"), may)


def asked(change: PlayerChange, options: ImportOptions, others: Iterable[Choice]) -> Fault:
    """Once some rows are chosen, the others are kept."""
    is_transfer = change.kind == "transfer"
    own = phrase("Transfer {name}", name=change.name) if is_transfer else phrase("Rename {name}", name=change.name)
    applying = (
        Choice(own, change.kind, str(change.row)),
        Choice(phrase("Apply the changes"), "on_change", "apply", True),
    )
    return fault(
        "player_differs" if is_transfer else "name_and_number_differ",
        "{name} is stored with “{old}”, and the file has “{new}”.",
        name=change.name,
        old=change.old or "–",
        new=change.new,
    ).offering(
        *(applying if change.may_change else ()),
        *others,
        Choice(phrase("Keep what is stored"), "on_change", "keep", is_for_all=True),
        is_answered=options.on_change != "refuse" or bool(options.transfer or options.rename),
    )


def apply(tx: Writing, changes: Iterable[PlayerChange], options: ImportOptions) -> None:
    """A new name first, since a transfer hands the player over."""
    for change in sorted((each for each in changes if each.applied), key=lambda each: each.kind):
        sent: dict[str, Any] = {"name": change.new}
        if change.kind == "transfer":
            club_id = clubs.find_or_add(tx, clubs.NewClub(name=change.new))
            sent = {"club_id": club_id, "club_since": options.club_since or tx.today}
        try:
            players.correct(tx, change.player_id, parse(players.PlayerCorrection, sent))
        except InvalidError as error:
            raise InvalidError(*(each.at(row=change.row) for each in error.faults)) from None


def take_back(tx: Writing, row: ImportRow) -> int:
    """Unless the player has been changed since. One who is another club's by now takes an admin."""
    a, count = tables.audit.c, 0
    for entry in audit.changes(
        tx, a.subject == "player", a.action == Action.CORRECT, a.import_id == row.id, a.at == row.at
    ):
        player, before, after = players.get_row(tx, entry.subject_id or 0), entry.before or {}, entry.after or {}
        now = players.facts_of(players.get(tx, player.id))
        for keys in _UNDONE_TOGETHER:
            is_its_own = any(before[k] != after[k] for k in keys) and all(now[k] == after[k] for k in keys)
            if is_its_own and not players.may_change(tx.actor, player):
                raise ForbiddenError(_foreign(player.name))
            if is_its_own:
                with suppress(RefusalError):  # The old club may be gone.
                    as_admin = replace(tx, actor=replace(tx.actor, role=Role.ADMIN))  # It rewrites the dates.
                    players.correct(as_admin, player.id, parse(players.PlayerCorrection, {k: before[k] for k in keys}))
                    count += 1
    return count
