"""Check and store the rows of a player list. It adds players and fills in blanks, and overwrites nothing unasked."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, Literal

from sqlalchemy import select

from app.db import tables
from app.db.rows import ImportRow, PlayerRow
from app.faults import Choice, Fault, ForbiddenError, InvalidError, RefusalError, fault, phrase
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.fields import RowFaults
from app.formats.sheets.members import Member
from app.names import label_key
from app.rating.replay import Checkpoint
from app.services import clubs, players
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Permission, Role
from app.services.core.archive import Writing
from app.services.core.fields import Input, Rating, parse
from app.services.imports.reading import ImportOptions
from app.services.players import KnownPlayer, PlayerLookup, check_history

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


def question_about(change: PlayerChange, options: ImportOptions, others: Iterable[Choice]) -> Fault:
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


_PLAIN = ("country", "guest", *players.DATED_MARKS)


class _Figures(Input):
    start_rating: Rating | None
    opening: players.Opening | None
    checkpoints: list[players.Opening]


@dataclass(slots=True)
class MemberRow:
    """What one row adds: columns for the player, a club by name, and aliases."""

    row: int
    player: KnownPlayer
    columns: dict[str, Any] = field(default_factory=dict)
    club: str | None = None
    aliases: list[str] = field(default_factory=list)
    former_clubs: Sequence[tuple[date, str | None]] = ()
    changes: list[PlayerChange] = field(default_factory=list)
    checkpoints: list[Checkpoint] = field(default_factory=list)

    @property
    def adds_nothing(self) -> bool:
        return self.player.id > 0 and not (self.columns or self.club or self.aliases or self.checkpoints)


class _Checker:
    def __init__(self, tx: Writing, lookup: PlayerLookup, options: ImportOptions) -> None:
        self.tx, self.lookup, self.options, self.moved = tx, lookup, options, players.former_clubs(tx)
        self.club_ids, self.openings = clubs.ids_by_name(tx), players.openings(tx)
        self.stored = {row.id: PlayerRow.of(row) for row in tx.db.execute(select(tables.players))}
        self.alias_owners = dict(lookup.roster.by_alias)
        self.number_holders = dict(lookup.roster.by_number)
        self.first_rows: dict[int, int] = {}

    def without_second_clubs(self, members: list[Member]) -> Iterator[Member]:
        """A player has one club: the stored one if the list has it, or else the first.

        A row with another club is passed over while it may be a namesake's, and where it says nothing else.
        """
        meant, namesakes = self.lookup.meant, players.possible_namesakes(self.tx, self.lookup)
        main_rows: dict[KnownPlayer | Fault, Member] = {}
        for member in sorted(members, key=self._has_the_stored_club, reverse=True):
            main_rows.setdefault(meant[member.who], member)
        for member in members:
            main = member if isinstance(player := meant[member.who], Fault) else main_rows[player]
            has_second_club = main.club and member.club and label_key(member.club) != label_key(main.club)
            says_nothing_else = member._replace(row=main.row, who=main.who, club=main.club) == main
            if member.who.number or not (has_second_club and (member.who in namesakes or says_nothing_else)):
                yield member

    def _has_the_stored_club(self, member: Member) -> bool:
        player, club_id = self.lookup.meant[member.who], self.club_ids.get(label_key(member.club or ""))
        if isinstance(player, Fault) or player.id < 0 or club_id is None:
            return False
        return self.stored[player.id].club_id == club_id

    def check(self, member: Member, entry: MemberRow) -> Iterator[Fault]:
        tx, player = self.tx, entry.player
        if (first := self.first_rows.setdefault(player.id, member.row)) != member.row:
            yield fault(
                "repeated_player",
                "{name} is also in row {first}. If they are two people, give each a member number.",
                name=player.name,
                first=first,
            )
        later = [
            {"date": x.day, "rating": x.rating, "matches": x.matches, "last_played": x.last_played}
            for x in member.checkpoints
        ]
        try:
            figures = parse(
                _Figures, {"start_rating": member.start_rating, "opening": member.opening, "checkpoints": later}
            )
        except InvalidError as error:
            yield from error.faults
            return
        if figures.opening:
            yield from players.check_figures(figures.opening, tx.today, "opening.")
            entry.checkpoints.append(figures.opening.as_checkpoint(player.id))
        for club in filter(None, [member.club, *(club for _, club in member.former_clubs)]):
            if label_key(club) not in self.club_ids and not tx.actor.may(Permission.MANAGE_CLUBS):
                yield fault("unknown_club", "There is no club named “{name}”. Ask an admin to add it.", name=club)
        entry.columns |= {name: value for name in _PLAIN if (value := getattr(member, name))}
        entry.columns |= {"guest": True} if member.guest_since or member.guest_until else {}
        entry.club = member.club
        for alias in member.aliases:
            if alias not in self.alias_owners:
                entry.aliases.append(alias)
            if (owner := self.alias_owners.setdefault(alias, player)) != player:
                yield players.alias_taken(alias, owner.name)
        if player.id > 0:
            yield from self._fill_blanks(member, entry, self.stored[player.id], figures.opening)
        joined = [entry.club, *(club for _, club in member.former_clubs if player.id < 0)]
        wrong = {players.check_club(tx.actor, self.club_ids.get(label_key(club))) for club in joined if club}
        yield from filter(None, wrong)
        if player.id > 0:
            return
        if figures.start_rating is not None and {figures.start_rating} != tx.regulations.start_ratings:
            entry.columns["start_rating"] = figures.start_rating
        for each, written in zip(figures.checkpoints, member.checkpoints, strict=True):
            yield from players.check_figures(each, tx.today)
            entry.checkpoints.append(each.as_checkpoint(player.id, is_opening=written.is_opening))
        entry.former_clubs = member.former_clubs
        history = [players.NewFormerClub(club_id=None, until=until) for until, _ in member.former_clubs]
        yield from check_history(tx, history)

    def propose(self, entry: MemberRow, kind: ChangeKind, new: str, *others: Choice) -> Iterator[Fault]:
        """`others` are further answers, beside applying the change and keeping what is stored."""
        change = proposed(self.tx, self.options, entry.row, self.stored[entry.player.id], kind, new)
        entry.changes.append(change)
        asked = question_about(change, self.options, others)
        if asked.is_answered:
            self.tx.ask(asked.at(row=entry.row))
        else:
            yield asked

    def _fill_blanks(
        self, member: Member, entry: MemberRow, row: PlayerRow, opening: players.Opening | None
    ) -> Iterator[Fault]:
        number = member.who.number
        if number and (holder := self.number_holders.setdefault(number, entry.player)) != entry.player:
            yield players.number_taken(number, holder.name)
        elif number and row.member_number is None and not self._is_held(number):
            entry.columns["member_number"] = number
        club_id = self.club_ids.get(label_key(entry.club or ""))
        if entry.club and (row.club_id is not None or self.moved[row.id]):
            if club_id is None or club_id != row.club_id:
                self.lookup.transfers.add(member.who)
                is_only_named = member.who == WrittenPlayer(member.who.name, club=entry.club)
                namesake = [players.namesake_choice(member.who)] if is_only_named else []
                yield from self.propose(entry, "transfer", entry.club, *namesake)
            entry.club = None
        elif entry.club and self.options.club_since:
            entry.former_clubs = [(self.options.club_since, None)]
            yield from check_history(self.tx, [players.NewFormerClub(club_id=None, until=self.options.club_since)])
        differs = row.guest and member.guest is False
        for name in (name for name in _PLAIN if getattr(row, name)):
            differs |= entry.columns.pop(name, getattr(row, name)) != getattr(row, name)
        may_fill = players.may_change(self.tx.actor, row) or (
            entry.club and players.may_take_over(self.tx.actor, row, club_id)
        )
        if opening and row.id in self.openings:
            differs |= opening.with_last_played() != self.openings[row.id]
            entry.checkpoints.clear()
        if differs or not (entry.adds_nothing or (may_fill and not row.anonymised)):
            yield fault(
                "player_differs",
                "{name} is stored with other details, which an import does not change. Correct the player by hand.",
                name=row.name,
            )

    def _is_held(self, number: str) -> bool:
        return (
            self.tx.db.scalar(select(tables.players.c.id).where(tables.players.c.member_number == number)) is not None
        )


def sound_entries(
    tx: Writing, members: list[Member], lookup: PlayerLookup, faults: RowFaults, options: ImportOptions
) -> list[MemberRow]:
    if any(member.opening or member.checkpoints or member.start_rating is not None for member in members):
        tx.actor.authorise(Permission.SET_RATINGS)
    checker, entries = _Checker(tx, lookup, options), []
    for member in checker.without_second_clubs(members):
        player = lookup.holder_under_another_name(member.who) or lookup.meant[member.who]
        if isinstance(player, Fault):
            faults.add(member.row, player)
            continue
        entry, is_renamed = MemberRow(member.row, player), player is not lookup.meant[member.who]
        found = list(checker.propose(entry, "rename", member.who.name or "")) if is_renamed else []
        if is_renamed and not entry.changes[0].applied:  # The number may be a slip, so the row fills in nothing.
            club = member.club if checker.stored[player.id].club_id else None
            member = Member(member.row, member.who._replace(number=None), club, (), None, None)
        if found := found + list(checker.check(member, entry)):
            faults.add(member.row, *found)
        else:
            entries.append(entry)
    return entries


def store(tx: Writing, entries: list[MemberRow], lookup: PlayerLookup, import_id: int) -> dict[int, list[str]]:
    """Returns the columns that were filled in for each player stored earlier, which an undo clears."""
    named = (club for entry in entries for club in (entry.club, *(club for _, club in entry.former_clubs)))
    names = dict.fromkeys(filter(None, named))
    club_ids = {name: clubs.find_or_add(tx, clubs.NewClub(name=name)) for name in names}
    for entry in entries:
        if entry.club:
            entry.columns["club_id"] = club_ids[entry.club]
    new = {entry.player: entry.columns for entry in entries if entry.player.id < 0}
    ids = lookup.create(tx, new, new)
    for entry in (each for each in entries if each.former_clubs):
        history = [
            players.NewFormerClub(club_id=club_ids.get(club or ""), until=day) for day, club in entry.former_clubs
        ]
        players.set_history(tx, ids.get(entry.player.id, entry.player.id), history)
    filled = {entry.player.id: entry.columns for entry in entries if entry.player.id > 0 and entry.columns}
    for player_id, columns in filled.items():
        tx.update(tables.players, player_id, **columns)
    aliases = [{"alias": a, "player_id": ids.get(e.player.id, e.player.id)} for e in entries for a in e.aliases]
    if aliases:
        tx.db.execute(tables.aliases.insert().values(import_id=import_id), aliases)
    players.store_checkpoints(
        tx, [x._replace(player_id=ids.get(x.player_id, x.player_id)) for e in entries for x in e.checkpoints]
    )
    return {player_id: list(columns) for player_id, columns in filled.items()}


def alias_warnings(entries: list[MemberRow], lookup: PlayerLookup) -> Iterator[Fault]:
    for entry in entries:
        for alias in entry.aliases:
            others = (each for each in lookup.roster.named(alias) if each != entry.player)
            yield from (players.alias_is_a_name(alias, other).at(row=entry.row) for other in others)
