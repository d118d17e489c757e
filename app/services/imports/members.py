"""Check and store the rows of a player list. It adds players and fills in blanks, and overwrites nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import select

from app.db import tables as t
from app.db.rows import PlayerRow
from app.faults import Fault, InvalidError, fault
from app.formats.sheets.members import Member
from app.formats.sheets.reader import RowFaults
from app.names import label_key
from app.services import clubs, players
from app.services.core.actors import Permission
from app.services.core.archive import Writing
from app.services.core.fields import Input, Rating, parse
from app.services.imports.player_lookup import PlayerLookup
from app.services.players.identity import KnownPlayer


class _Figures(Input):
    start_rating: Rating | None
    opening: players.Opening | None


@dataclass(slots=True)
class Entry:
    """What one row adds: columns for the player, a club by name, and aliases."""

    row: int
    player: KnownPlayer
    columns: dict[str, Any] = field(default_factory=dict)
    club: str | None = None
    aliases: list[str] = field(default_factory=list)

    @property
    def adds_nothing(self) -> bool:
        return self.player.id > 0 and not (self.columns or self.club or self.aliases)


class _Checker:
    def __init__(self, tx: Writing, cast: PlayerLookup) -> None:
        self.tx = tx
        self.club_ids = clubs.ids_by_name(tx)
        self.stored = {row.id: PlayerRow.of(row) for row in tx.db.execute(select(t.players))}
        self.alias_owners = dict(cast.roster.by_alias)
        self.number_holders = dict(cast.roster.by_number)
        self.first_rows: dict[int, int] = {}

    def check(self, member: Member, entry: Entry) -> Iterator[Fault]:
        tx, player = self.tx, entry.player
        if (first := self.first_rows.setdefault(player.id, member.row)) != member.row:
            yield fault(
                "repeated_player",
                "{name} is also in row {first}. If they are two people, give each a member number.",
                name=player.name,
                first=first,
            )
        try:
            figures = parse(_Figures, {"start_rating": member.start_rating, "opening": member.opening})
        except InvalidError as error:
            yield from error.faults
            return
        if figures.opening:
            yield from players.check_opening(figures.opening, tx.today)
            entry.columns |= players.opening_columns(figures.opening)
        if member.club and label_key(member.club) not in self.club_ids and not tx.actor.may(Permission.MANAGE_CLUBS):
            yield fault("unknown_club", "There is no club named “{name}”. Ask an admin to add it.", name=member.club)
        entry.club = member.club
        for alias in member.aliases:
            if alias not in self.alias_owners:
                entry.aliases.append(alias)
            if (owner := self.alias_owners.setdefault(alias, player)) != player:
                yield players.alias_taken(alias, owner.name)
        if player.id > 0:
            yield from self._fill_blanks(member, entry, self.stored[player.id], figures.opening)
        elif figures.start_rating is not None:
            entry.columns["start_rating"] = figures.start_rating

    def _fill_blanks(
        self, member: Member, entry: Entry, row: PlayerRow, opening: players.Opening | None
    ) -> Iterator[Fault]:
        number = member.who.number
        if number and (holder := self.number_holders.setdefault(number, entry.player)) != entry.player:
            yield players.number_taken(number, holder.name)
        elif number and row.member_number is None and not self._is_held(number):
            entry.columns["member_number"] = number
        differs = False
        if entry.club and row.club_id is not None:
            differs, entry.club = self.club_ids.get(label_key(entry.club)) != row.club_id, None
        if opening and row.opening_date:
            stored = players.opening_columns(players.opening_of(row))
            differs |= {name: entry.columns.pop(name) for name in stored} != stored
        elif opening:
            yield from players.check_opening_comes_first(self.tx, opening, [row.id])
        if differs or not (entry.adds_nothing or (players.may_change(self.tx.actor, row) and not row.anonymised)):
            yield fault(
                "player_differs",
                "{name} is stored with other details, which an import does not change. Correct the player by hand.",
                name=row.name,
            )

    def _is_held(self, number: str) -> bool:
        return self.tx.db.scalar(select(t.players.c.id).where(t.players.c.member_number == number)) is not None


def sound_entries(tx: Writing, members: list[Member], cast: PlayerLookup, faults: RowFaults) -> list[Entry]:
    if any(member.opening or member.start_rating is not None for member in members):
        tx.actor.authorise(Permission.SET_OPENINGS)
    checker, entries = _Checker(tx, cast), []
    for member in members:
        player = cast.meant[member.who]
        if isinstance(player, Fault):
            faults.add(member.row, player)
        elif found := list(checker.check(member, entry := Entry(member.row, player))):
            faults.add(member.row, *found)
        else:
            entries.append(entry)
    return entries


def store(tx: Writing, entries: list[Entry], cast: PlayerLookup, import_id: int) -> dict[int, list[str]]:
    """Returns the columns that were filled in for each player stored earlier, which an undo clears."""
    names = dict.fromkeys(entry.club for entry in entries if entry.club)
    club_ids = {name: clubs.find_or_add(tx, clubs.NewClub(name=name)) for name in names}
    for entry in entries:
        if entry.club:
            entry.columns["club_id"] = club_ids[entry.club]
    new = {entry.player: entry.columns for entry in entries if entry.player.id < 0}
    ids = cast.create(tx, import_id, new, new)
    filled = {entry.player.id: entry.columns for entry in entries if entry.player.id > 0 and entry.columns}
    for player_id, columns in filled.items():
        tx.update(t.players, player_id, **columns)
    aliases = [{"alias": a, "player_id": ids.get(e.player.id, e.player.id)} for e in entries for a in e.aliases]
    if aliases:
        tx.db.execute(t.aliases.insert().values(import_id=import_id), aliases)
    players.rerate(tx, [player_id for player_id, columns in filled.items() if "opening_date" in columns])
    return {player_id: list(columns) for player_id, columns in filled.items()}
