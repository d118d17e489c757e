"""Decide which player each name in a file means, and create the new ones."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select

from app.db import bulk
from app.db import tables as t
from app.faults import Fault, fault, warning
from app.formats.sheets.cells import WrittenPlayer, is_walkover
from app.formats.sheets.reader import LISTED
from app.names import fold, name_key, near_pairs
from app.services import ledger, players
from app.services.core.archive import Reading, Writing
from app.services.imports.reading import NEW, ImportOptions, ReadFile
from app.services.players.identity import KnownPlayer, MemberNumber, Roster, ambiguous_name, unknown_name

_PLACEHOLDERS = {"bye", "fri", "frirunde", "ukjent", "unknown", "n/a", "nn", "n.n.", "null", "sum", "total", "totalt"}
_FIGURES = re.compile(r"""[-–—\d .,:/?*_"'«»”″]+|#[A-Z/0]+[!?]?""")
"""A number, a date, a score, a dash, a ditto mark or a formula's error, which is never a new player."""
_SUFFIXES = ("jr", "sr", "d.y", "d.e")


@dataclass(frozen=True, slots=True)
class OpenName:
    """A name that someone must settle, and the players that it may mean."""

    name: str
    candidates: list[KnownPlayer]
    is_shared: bool


class PlayerLookup:
    """The players of one file. A player who is not stored yet has a negative id."""

    def __init__(self, tx: Reading, file: ReadFile, options: ImportOptions) -> None:
        self.roster = Roster.of_everyone(tx)
        self.new_keys: dict[KnownPlayer, str] = {}
        self._renamed = {key: self.roster.by_id[who] for key, who in players.former_names(tx).items()}
        self._choices = options.choices
        self._may_create = options.create_players or file.kind == "players"
        self._suggestions_left = LISTED
        people = file.people
        self._marks: dict[str, set[str]] = defaultdict(set)
        for who in people:
            if who.name and (mark := who.key or who.number):
                self._marks[name_key(who.name)].add(mark)
        # Numbered players go first, so that a bare name sees all the namesakes that the file brings.
        self.meant = {who: self._find(who) for who in sorted(people, key=lambda who: not (who.key or who.number))}

    def _find(self, who: WrittenPlayer) -> KnownPlayer | Fault:
        roster = self.roster
        if who.key in roster.by_key:
            return roster.by_key[who.key]
        if who.name is None:
            return roster.find(MemberNumber(member_number=who.number or who.key or ""))
        choice = self._choices.get(name_key(who.name))
        if who.number in roster.by_number:
            return self._by_number(who.name, roster.by_number[who.number], is_chosen=choice is not None)
        if choice not in (None, NEW):
            return roster.find(int(choice))
        fitting = [each for each in roster.named(who.name) if not (who.number and each.member_number)]
        if (who.key or who.number) and len(self._marks[name_key(who.name)]) > 1:
            # The file itself has several players of this name, so the name alone settles nothing.
            if fitting := [each for each in fitting if each.id > 0]:
                return ambiguous_name(who.name, fitting)
        elif len(fitting) > 1:
            return ambiguous_name(who.name, fitting)
        if known := next(iter(fitting), None) or roster.by_number.get(who.name):
            return known
        if choice != NEW and not who.key and (renamed := self._renamed.get(name_key(who.name))):
            return fault(
                "unknown_player",
                "“{name}” is now named {now}. Choose that player or a new one, or give the player this alias.",
                name=who.name,
                now=renamed.label,
            )
        if self._may_create or choice == NEW:
            return self._new(who.name, who)
        self._suggestions_left -= 1
        name = f"{who.name} (#{who.number})" if who.number else who.name
        return unknown_name(name, roster.closest(who.name) if self._suggestions_left >= 0 else [])

    def _by_number(self, name: str, holder: KnownPlayer, *, is_chosen: bool) -> KnownPlayer | Fault:
        if is_chosen or holder in self.roster.named(name) or fold(name) == holder.search_key:
            return holder
        return fault(
            "name_and_number_differ",
            "The member number belongs to {holder}, not to {name}. Correct one of them.",
            holder=holder.label,
            name=name,
        )

    def _new(self, name: str, who: WrittenPlayer) -> KnownPlayer | Fault:
        surname, comma, given = name.partition(",")
        is_placeholder = _FIGURES.fullmatch(name) or is_walkover(name) or name.casefold().strip("()") in _PLACEHOLDERS
        if is_placeholder and not who.key:
            return fault("not_a_name", "“{name}” is not a player's name. Correct or remove the row.", name=name)
        if comma and "," not in given and not who.key and given.strip(" .").casefold() not in _SUFFIXES:
            name = f"{given.strip()} {surname.strip()}".strip()
        player = KnownPlayer(-len(self.new_keys) - 1, name, who.number, None, fold(name))
        self.new_keys[player] = key = who.key or players.new_key()
        self.roster.admit(player, key)
        return player

    def open_names(self) -> list[OpenName]:
        """The first unknown and shared names, for a person to choose among their candidates."""
        names = {
            name_key(who.name): who.name
            for who, found in self.meant.items()
            if who.name and isinstance(found, Fault) and found.code in ("unknown_player", "ambiguous_player")
        }
        open_names = []
        for name in list(names.values())[:LISTED]:
            namesakes = [each for each in self.roster.named(name) if each.id > 0]
            renamed = [known] if (known := self._renamed.get(name_key(name))) else []
            open_names.append(OpenName(name, namesakes or renamed or self.roster.closest(name), len(namesakes) > 1))
        return open_names

    def warn_of_near_names(self, new: list[KnownPlayer]) -> list[Fault]:
        if not new:
            return []
        everyone = self.roster.everyone + new
        near = near_pairs([each.search_key for each in everyone], len(everyone) - len(new))
        found = [players.similar_name(everyone[one].name, everyone[other].name) for one, other in near.pairs]
        if not near.is_complete:
            found.append(
                warning(
                    "similar_names_cut",
                    "There are so many new names that not all were compared for duplicates.",
                )
            )
        return found

    def create(
        self, tx: Writing, import_id: int, new: Iterable[KnownPlayer], facts: Mapping[KnownPlayer, Mapping[str, Any]]
    ) -> dict[int, int]:
        """Store new players, each with any further columns in `facts`. Returns the id that each got."""
        shared: dict[str, Any] = {"club_id": None, "start_rating": tx.settings.start_rating, "anonymised": False}
        shared |= {**players.opening_columns(None), **tx.actor.as_reporter, "import_id": import_id}
        ids = {}
        for some in bulk.batches(new):
            rows = [
                shared
                | {"key": self.new_keys[each], "member_number": each.member_number, "name": each.name}
                | {"name_key": name_key(each.name), "search_key": each.search_key, **facts.get(each, {})}
                for each in some
            ]
            bulk.insert(tx.db, t.players, list(rows[0]), [tuple(row.values()) for row in rows])
        made = t.players.c.import_id == import_id
        for player_id, key in tx.db.execute(select(t.players.c.id, t.players.c.key).where(made)).all():
            ids[self.roster.by_key[key].id] = player_id
        ledger.enrol(tx, made)
        return ids
