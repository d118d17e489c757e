"""Check the rows of a player list. It adds players and fills in blanks, and overwrites nothing unasked.

A *member* is a row as it was read. Each sound one gives an entry, which `player_entries` stores. Transfers and new
names are left to `player_changes`, and the years that members have paid for to `member_years`.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from sqlalchemy import select

from app.db import tables
from app.db.rows import PlayerRow
from app.faults import Choice, Fault, ForbiddenError, InvalidError, fault
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.fields import RowFaults
from app.formats.sheets.members import Member
from app.names import label_key
from app.services import clubs, players
from app.services.core.actors import Permission
from app.services.core.archive import Writing
from app.services.core.fields import Input, Rating, parse
from app.services.imports.player_changes import ChangeKind, PlayerChange, another_clubs_player, change_question
from app.services.imports.player_entries import Entry, names_of_clubs
from app.services.imports.reading import ImportOptions
from app.services.players import KnownPlayer, PlayerLookup, check_history

_COPIED_COLUMNS = ("country", "guest", *players.DATED_MARKS)
"""A member has these under the same names as a player."""


class _Figures(Input):
    """A row's ratings and counts, which are checked as those of a posted player are."""

    start_rating: Rating | None
    opening: players.Opening | None
    checkpoints: list[players.Opening]


def check_members(
    tx: Writing, members: list[Member], lookup: PlayerLookup, faults: RowFaults, options: ImportOptions
) -> list[Entry]:
    """Check a player list's rows, and return an entry for each sound one. The others are added to `faults`.

    Refuses a list with ratings from a user who may not set ratings.
    """
    if any(member.opening or member.checkpoints or member.start_rating is not None for member in members):
        tx.actor.authorise(Permission.SET_RATINGS)
    checker = _MemberChecker(tx, lookup, options)
    entries = []
    for member in checker.without_second_clubs(members):
        player = lookup.holder_under_another_name(member.who) or lookup.meant[member.who]
        if isinstance(player, Fault):
            faults.add(member.row, player)
            continue
        entry = Entry(member.row, player)
        if found := list(checker.check(member, entry)):
            faults.add(member.row, *found)
        else:
            entries.append(entry)
    return entries


class _MemberChecker:
    """Checks a list's rows in turn, against the stored players and the rows above.

    Each check yields the row's faults, and puts what the row adds into its entry.
    """

    def __init__(self, tx: Writing, lookup: PlayerLookup, options: ImportOptions) -> None:
        self._tx = tx
        self._lookup = lookup
        self._options = options
        self._former_clubs = players.former_clubs(tx)
        self._club_ids = clubs.ids_by_name(tx)
        self._openings = players.openings(tx)
        self._stored = {row.id: PlayerRow.of(row) for row in tx.db.execute(select(tables.players))}
        self._alias_owners = dict(lookup.roster.by_alias)
        self._number_holders = dict(lookup.roster.by_number)
        self._first_rows: dict[int, int] = {}

    def without_second_clubs(self, members: list[Member]) -> Iterator[Member]:
        """Yield the rows, except those that only list a player again under a second club.

        A player has one club: the stored one if the list has it, or else the first. A row with another club is passed
        over while it may be a namesake's, and where it says nothing else.
        """
        meant = self._lookup.meant
        namesakes = players.possible_namesakes(self._tx, self._lookup)
        main_rows: dict[KnownPlayer | Fault, Member] = {}
        for member in sorted(members, key=self._has_the_stored_club, reverse=True):
            main_rows.setdefault(meant[member.who], member)
        for member in members:
            player = meant[member.who]
            if isinstance(player, Fault) or member.who.number:
                yield member
                continue
            main = main_rows[player]
            has_second_club = main.club and member.club and label_key(member.club) != label_key(main.club)
            says_nothing_else = member._replace(row=main.row, who=main.who, club=main.club) == main
            is_passed_over = has_second_club and (member.who in namesakes or says_nothing_else)
            if not is_passed_over:
                yield member

    def check(self, member: Member, entry: Entry) -> Iterator[Fault]:
        """Yield all the faults of a row, and fill in its entry."""
        player = entry.player
        has_another_name = player is not self._lookup.meant[member.who]
        if has_another_name:
            rename = self._propose_change(entry, "rename", member.who.name or "")
            yield from self._ask_about_change(rename)
            if not rename.applied:  # The number may be a slip, so the row fills in nothing.
                club = member.club if self._stored[player.id].club_id else None
                member = Member(member.row, member.who._replace(number=None), club, (), None, None)

        first_row = self._first_rows.setdefault(player.id, member.row)
        if first_row != member.row:
            yield repeated_player(player.name, first_row)
        try:
            figures = _parse_figures(member)
        except InvalidError as error:
            yield from error.faults
            return
        if figures.opening:
            yield from players.check_figures(figures.opening, self._tx.today, "opening.")
            entry.checkpoints.append(figures.opening.as_checkpoint(player.id))
        yield from self._check_clubs_exist(member)
        entry.columns |= _columns_of(member)
        entry.club = member.club
        entry.member_through = member.member_through
        yield from self._check_aliases(member, entry)
        if entry.is_new:
            yield from self._check_new_player(member, entry, figures)
        else:
            yield from self._check_stored_player(member, entry, figures.opening)

    def _check_clubs_exist(self, member: Member) -> Iterator[Fault]:
        """Yield a fault for each of a row's clubs that is not stored, unless the user may add clubs."""
        if self._tx.actor.may(Permission.MANAGE_CLUBS):
            return
        for club in names_of_clubs(member.club, member.former_clubs):
            if label_key(club) not in self._club_ids:
                yield fault("unknown_club", "There is no club named “{name}”. Ask an admin to add it.", name=club)

    def _check_may_join(self, club_names: list[str]) -> Iterator[Fault]:
        """Yield the faults of putting a player into these clubs, where the user may not. Each fault comes once."""
        found = {players.check_club(self._tx.actor, self._club_id(club)) for club in club_names}
        yield from filter(None, found)

    def _check_aliases(self, member: Member, entry: Entry) -> Iterator[Fault]:
        """Put a row's new aliases into its entry, and yield a fault for each that is another player's."""
        for alias in member.aliases:
            if alias not in self._alias_owners:
                self._alias_owners[alias] = entry.player
                entry.aliases.append(alias)
            owner = self._alias_owners[alias]
            if owner != entry.player:
                yield players.alias_taken(alias, owner.name)

    def _check_new_player(self, member: Member, entry: Entry, figures: _Figures) -> Iterator[Fault]:
        """Check the clubs, the start rating and the checkpoints of a new player, and put them into the entry."""
        tx = self._tx
        player = entry.player
        yield from self._check_may_join(names_of_clubs(member.club, member.former_clubs))
        if figures.start_rating is not None and {figures.start_rating} != tx.regulations.start_ratings:
            entry.columns["start_rating"] = figures.start_rating
        for checkpoint, written in zip(figures.checkpoints, member.checkpoints, strict=True):
            yield from players.check_figures(checkpoint, tx.today)
            entry.checkpoints.append(checkpoint.as_checkpoint(player.id, is_opening=written.is_opening))
        entry.former_clubs = member.former_clubs
        yield from self._check_transfer_dates(entry)

    def _check_stored_player(self, member: Member, entry: Entry, opening: players.Opening | None) -> Iterator[Fault]:
        """Leave in the entry only what fills a stored player's blanks, and yield a fault if the row would overwrite."""
        stored = self._stored[entry.player.id]
        yield from self._check_member_number(member, entry, stored)
        yield from self._check_club(member, entry, stored)
        differs = self._drop_what_is_stored(member, entry, stored, opening)
        if differs or not (entry.adds_nothing or self._may_fill_in(entry, stored)):
            yield fault(
                "player_differs",
                "{name} is stored with other details, which an import does not change. Correct the player by hand.",
                name=stored.name,
            )
        if entry.club:
            yield from self._check_may_join([entry.club])

    def _check_member_number(self, member: Member, entry: Entry, stored: PlayerRow) -> Iterator[Fault]:
        """Put a row's member number into its entry if the player has none, or yield a fault if it is another's."""
        number = member.who.number
        if not number:
            return
        holder = self._number_holders.setdefault(number, entry.player)
        if holder != entry.player:
            yield players.number_taken(number, holder.name)
        elif stored.member_number is None and not self._is_number_stored(number):
            entry.columns["member_number"] = number

    def _check_club(self, member: Member, entry: Entry, stored: PlayerRow) -> Iterator[Fault]:
        """Let a row's club fill the blank of a player who has never had one. For any other, propose a transfer."""
        club = entry.club
        if not club:
            return
        has_had_a_club = stored.club_id is not None or self._former_clubs[stored.id]
        if not has_had_a_club:
            if self._options.club_since:
                entry.former_clubs = [(self._options.club_since, None)]
                yield from self._check_transfer_dates(entry)
            return
        entry.club = None
        if not self._has_club(stored, club):
            self._lookup.transfers.add(member.who)
            other_choices = []
            has_only_a_name = member.who == WrittenPlayer(member.who.name, club=club)
            if has_only_a_name:
                other_choices.append(players.namesake_choice(member.who))
            yield from self._ask_about_change(self._propose_change(entry, "transfer", club), other_choices)

    def _check_transfer_dates(self, entry: Entry) -> Iterator[Fault]:
        """Yield the faults of the dates on which an entry's player left the former clubs."""
        history = [players.NewFormerClub(club_id=None, until=until) for until, _ in entry.former_clubs]
        yield from check_history(self._tx, history)

    def _drop_what_is_stored(
        self, member: Member, entry: Entry, stored: PlayerRow, opening: players.Opening | None
    ) -> bool:
        """Take out of the entry what the player has a value for, and return whether the row contradicts any of it."""
        differs = stored.guest and member.guest is False
        for name in _COPIED_COLUMNS:
            stored_value = getattr(stored, name)
            if stored_value and name in entry.columns:
                listed_value = entry.columns.pop(name)
                differs |= listed_value != stored_value
        if opening and stored.id in self._openings:
            differs |= opening.with_last_played() != self._openings[stored.id]
            entry.checkpoints.clear()
        return differs

    def _may_fill_in(self, entry: Entry, stored: PlayerRow) -> bool:
        """Return whether the user may fill in a player's blanks. Nobody may for an anonymised player."""
        if stored.anonymised:
            return False
        if players.may_change(self._tx.actor, stored):
            return True
        if not entry.club:
            return False
        return players.may_take_over(self._tx.actor, stored, self._club_id(entry.club))

    def _propose_change(self, entry: Entry, kind: ChangeKind, new: str) -> PlayerChange:
        """Add a transfer or a new name to the entry, marked as applied if the options choose it, and return it.

        Refuses the import if they name this very row, and the player is another club's.
        """
        tx = self._tx
        stored = self._stored[entry.player.id]
        may_change = players.may_change(tx.actor, stored)
        old: str | None
        if kind == "rename":
            is_chosen = entry.row in self._options.rename
            old = stored.name
        else:
            is_chosen = entry.row in self._options.transfer
            old = clubs.get(tx, stored.club_id).name if stored.club_id else None
            may_change = may_change or players.may_take_over(tx.actor, stored, clubs.id_of(tx, new))
        if is_chosen and not may_change:
            raise ForbiddenError(another_clubs_player(stored.name).at(row=entry.row))
        is_applied = is_chosen or (may_change and self._options.on_change == "apply")
        change = PlayerChange(entry.row, stored.id, stored.name, kind, old, new, is_applied, may_change)
        entry.changes.append(change)
        return change

    def _ask_about_change(self, change: PlayerChange, other_choices: Iterable[Choice] = ()) -> Iterator[Fault]:
        """Yield the question about a change as a fault of its row, or if it is answered, only note it for a preview."""
        asked = change_question(change, self._options, other_choices)
        if asked.is_answered:
            self._tx.ask(asked.at(row=change.row))
        else:
            yield asked

    def _has_the_stored_club(self, member: Member) -> bool:
        """Return whether a row names a stored player, with that player's present club."""
        player = self._lookup.meant[member.who]
        if isinstance(player, Fault) or player.id < 0:
            return False
        return self._has_club(self._stored[player.id], member.club or "")

    def _has_club(self, stored: PlayerRow, club_name: str) -> bool:
        """Return whether a player's present club is the one with this name."""
        return stored.club_id is not None and stored.club_id == self._club_id(club_name)

    def _club_id(self, club_name: str) -> int | None:
        """Return the id of the stored club with this name, or None."""
        return self._club_ids.get(label_key(club_name))

    def _is_number_stored(self, number: str) -> bool:
        """Return whether any row of the players' table has this member number."""
        holder = select(tables.players.c.id).where(tables.players.c.member_number == number)
        return self._tx.db.scalar(holder) is not None


def _parse_figures(member: Member) -> _Figures:
    """Return a row's start rating, opening balance and checkpoints. Raises `InvalidError` if one is out of range."""
    checkpoints = [
        {"date": written.day, "rating": written.rating, "matches": written.matches, "last_played": written.last_played}
        for written in member.checkpoints
    ]
    return parse(_Figures, {"start_rating": member.start_rating, "opening": member.opening, "checkpoints": checkpoints})


def _columns_of(member: Member) -> dict[str, Any]:
    """Return the country and the marks that a row fills in, as a player's columns. A guest's dates imply a guest."""
    columns = {name: getattr(member, name) for name in _COPIED_COLUMNS if getattr(member, name)}
    if member.guest_since or member.guest_until:
        columns["guest"] = True
    return columns


def repeated_player(name: str, first_row: int) -> Fault:
    """Return the fault for a list's second row with the same player."""
    return fault(
        "repeated_player",
        "{name} is also in row {first}. If they are two people, give each a member number.",
        name=name,
        first=first_row,
    )


def alias_warnings(entries: list[Entry], lookup: PlayerLookup) -> Iterator[Fault]:
    """Yield a warning for each new alias that is another player's name."""
    for entry in entries:
        for alias in entry.aliases:
            for other in lookup.roster.named(alias):
                if other != entry.player:
                    yield players.alias_is_a_name(alias, other).at(row=entry.row)
