"""Decide which player each name in a sheet means, and create the new ones."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from copy import copy
from functools import cache, cached_property
from typing import Any, Self

from sqlalchemy import func, select

from app.db import bulk, tables
from app.faults import Fault, fault
from app.formats.sheets.cells import WrittenPlayer, unformatted
from app.formats.sheets.reader import LISTED
from app.names import fold, label_key, name_key
from app.services import clubs, ledger
from app.services.core.archive import Writing
from app.services.players import register, remembered
from app.services.players.anonymised_names import AnonymisedNames, anonymised_name
from app.services.players.identity import KnownPlayer, MemberNumber, Roster, ambiguous_name, unknown_name
from app.services.players.name_checks import pair_as_player, why_doubted, why_not_a_name
from app.services.players.searching import former_names
from app.services.players.sheet_options import NEW, SAME_AS

_SUFFIXES = ("jr", "sr", "d.y", "d.e")


def as_written(who: WrittenPlayer) -> str:
    return f"{who.name} (#{who.number})" if who.number else who.name or ""


def with_club(who: WrittenPlayer) -> str:
    """How an answer names one of two namesakes in different clubs."""
    return f"{as_written(who)} ({who.club})" if who.club else as_written(who)


def _digits(number: str) -> str:
    """Equal for member numbers that a spreadsheet may turn into each other."""
    return unformatted(number).lstrip("0")


class PlayerLookup:
    """The players of one file. A player who is not stored yet has a negative id."""

    def __init__(
        self, tx: Writing, people: Mapping[WrittenPlayer, int], choices: Mapping[str, str], *, may_create: bool
    ) -> None:
        """`people` has each one's first row. `choices` are a person's answers, by the key of each name."""
        self.first_rows = people
        self._tx, self.roster = tx, Roster.of_everyone(tx)
        self.new_keys: dict[KnownPlayer, str] = {}
        self.recalled: dict[str, KnownPlayer] = {}
        """The names that an earlier answer has settled."""
        self.answers: dict[str, int | None] = {}
        """The names that `choices` settle, with None for a new player."""
        self.transfers: set[WrittenPlayer] = set()
        """Those whom a member list gives another club. The question about the transfer covers who they are."""
        by_id = self.roster.by_id
        self.renamed = {key: by_id[who] for key, who in former_names(tx).items() if who in by_id}
        self.remembered = remembered.in_force(tx, tx.actor)
        self.choices, self._may_create, self._forgotten = choices, may_create, AnonymisedNames(tx)
        self._suggestions_left = LISTED
        self._stored_namesakes = cache(self._find_stored_namesakes)
        self._by_digits: dict[str, list[str]] = defaultdict(list)
        for number in self.roster.by_number:
            self._by_digits[_digits(number)].append(number)
        self._names = {name_key(who.name) for who in people if who.name}
        self._marks: dict[str, set[str]] = defaultdict(set)
        for who in people:
            if who.name and (mark := who.key or (who.number and (who.number.lstrip("0") or "0"))):
                self._marks[name_key(who.name)].add(mark)
        # Numbered players go first, so that a bare name sees all the namesakes that the file brings.
        # Those who are settled by their club go last, so that a new namesake makes no other name unclear.
        in_turn = sorted(people, key=lambda who: (self.is_answered_by_club(who), not (who.key or who.number)))
        self.meant = {who: self._find(who) for who in in_turn}

    def is_answered_by_club(self, who: WrittenPlayer) -> bool:
        key = name_key(with_club(who)) if who.club and who.name else None
        return key in self.choices or key in self.remembered

    def _by_club(self, who: WrittenPlayer, name: str) -> KnownPlayer | Fault | None:
        """Also where what stands in brackets is no club, but a part of the name."""
        key = name_key(written := with_club(who))
        if (choice := self.choices.get(key)) is None:
            recalled = key in self.remembered and self.roster.by_id.get(self.remembered[key].player_id)
            if recalled and name_key(name) not in self.choices:
                return self.recalled.setdefault(written, recalled)
            return named[0] if len(named := self.roster.named(written)) == 1 else None
        earlier = next((each for answered, each in self.answers.items() if name_key(answered) == key), None)
        chosen = earlier or (int(choice) if choice.isdecimal() else self._new(name, who).id)
        if isinstance(found := self.roster.find(chosen), KnownPlayer):
            self.answers[written] = found.id
        return found

    def _holder(self, number: str | None) -> KnownPlayer | None:
        """A spreadsheet drops leading zeros and marks thousands, so 42 finds 0042 where nobody has 42."""
        if number is None or number in self.roster.by_number:
            return self.roster.by_number.get(number or "")
        alike = self._by_digits.get(_digits(number), []) if unformatted(number).isdecimal() else []
        return self.roster.by_number[alike[0]] if len(alike) == 1 else None

    def holder_under_another_name(self, who: WrittenPlayer) -> KnownPlayer | None:
        """The stored player who has the row's member number, where that is all that is wrong with it."""
        is_other = isinstance(found := self.meant[who], Fault) and found.code == "name_and_number_differ"
        holder = self._holder(who.number) if is_other and who.id is None else None
        return holder if holder and holder.id > 0 else None

    def _find(self, who: WrittenPlayer) -> KnownPlayer | Fault:
        roster = self.roster
        if who.key in roster.by_key:
            return roster.by_key[who.key]
        if who.id is not None:
            found = roster.find(who.id)
            return self._by_number(who.name, found) if who.name and isinstance(found, KnownPlayer) else found
        if who.name is None:
            return self._holder(who.number) or roster.find(MemberNumber(member_number=who.number or who.key or ""))
        if who.club and not who.key and (by_club := self._by_club(who, who.name)):
            return by_club
        choice = self.choices.get(name_key(who.name))
        if choice is None and self._is_forgotten(who.name, who):
            if "anonymised" not in self._tx.accepted:
                return anonymised_name()
            choice = NEW
        holder = roster.by_number.get(who.number or "") if who.key else self._holder(who.number)
        if holder and (holder.id > 0 or holder.member_number == who.number or roster.is_named(holder, who.name)):
            return self._by_number(who.name, holder)
        if choice and choice.startswith(SAME_AS):
            return self._joined(who, who.name)
        if choice not in (None, NEW):
            if isinstance(chosen := roster.find(int(choice)), KnownPlayer) and not who.key:
                self.answers |= {} if roster.named(who.name) == [chosen] else {as_written(who): chosen.id}
            return chosen
        if (found_by_name := self._by_name(who, who.name, may_recall=choice is None)) is not None:
            return found_by_name
        if choice != NEW and not who.key and (renamed := self.renamed.get(name_key(who.name))):
            return fault(
                "unknown_player",
                "“{name}” is now named {now}. Choose that player or a new one, or give the player this alias.",
                name=who.name,
                now=renamed.label,
            )
        if not who.key and (wrong := why_not_a_name(who.name) or self._as_pair(who.name)):
            return wrong
        if choice == NEW:
            self.answers[as_written(who)] = None
        elif not who.key and (doubt := why_doubted(who.name)):
            return doubt
        if self._may_create or choice == NEW:
            return self._new(who.name, who)
        self._suggestions_left -= 1
        return unknown_name(as_written(who), roster.closest(who.name) if self._suggestions_left >= 0 else [])

    def narrowed_to(self, names: Collection[WrittenPlayer]) -> Self:
        """Return a lookup with only these names in it. The answers that it notes are this one's too."""
        narrowed = copy(self)
        narrowed.meant = {who: found for who, found in self.meant.items() if who in names}
        meant = {found for found in narrowed.meant.values() if isinstance(found, KnownPlayer)}
        narrowed.new_keys = {player: key for player, key in self.new_keys.items() if player in meant}
        narrowed.recalled = {name: player for name, player in self.recalled.items() if player in meant}
        return narrowed

    def stored_among(self, written: Iterable[WrittenPlayer]) -> frozenset[int]:
        """The ids of those who are surely stored players. They need not be among the file's people."""
        found = (self.meant.get(who) or self._sole(who) for who in written)
        return frozenset(each.id for each in found if isinstance(each, KnownPlayer) and each.id > 0)

    def _sole(self, who: WrittenPlayer) -> KnownPlayer | None:
        named = self.roster.named(who.name or "")
        return self._holder(who.number) or (named[0] if len(named) == 1 else self._holder(who.name))

    def was_anonymised(self, who: WrittenPlayer) -> bool:
        return bool(who.name) and self._is_forgotten(who.name or "", who)

    def _is_forgotten(self, name: str, who: WrittenPlayer) -> bool:
        """An anonymised player's name with their number, or without one where no present player has the name."""
        if not self._forgotten.has(name):
            return False
        if who.number and (holder := self._holder(who.number)) and self.roster.is_named(holder, name):
            return False
        is_known = self.roster.named(name) or name_key(as_written(who)) in self.remembered
        return not is_known or bool(who.number and self._forgotten.has(name, who.number))

    def _joined(self, who: WrittenPlayer, name: str) -> KnownPlayer | Fault:
        """Another spelling of a new player. Names that point to each other in a circle get the first in order."""
        chain = [name]
        while (choice := self.choices.get(name_key(chain[-1]), "")).startswith(SAME_AS):
            keys = [name_key(each) for each in chain]
            if name_key(other := choice.removeprefix(SAME_AS)) in keys:
                chain.append(min(chain[keys.index(name_key(other)) :], key=name_key))
                break
            chain.append(other)
        target = chain[-1]
        if choice.isdecimal():
            found = self.roster.find(int(choice))
        elif self.roster.named(target):
            found = self.roster.find(target)
        else:
            found = why_not_a_name(target) or self._new(target, WrittenPlayer(target))
        if isinstance(found, KnownPlayer) and name_key(found.name) != name_key(name):
            self.answers[as_written(who)] = found.id
        return found

    def _by_name(self, who: WrittenPlayer, name: str, *, may_recall: bool) -> KnownPlayer | Fault | None:
        if (who.key or who.number) and len(self._marks[name_key(name)]) > 1:
            # The file itself has several players of this name, so the name alone settles nothing.
            stored = self._stored_namesakes(name, bool(who.number))
            return ambiguous_name(name, stored) if stored else None
        fitting = [each for each in self.roster.named(name) if not (who.number and each.member_number)]
        if len(fitting) > 1 and who.club:
            members = [each for each in fitting if self._clubs.get(each.id) == self.club_key(who.club)]
            if len(members) == 1:
                return members[0]
        earlier = self.remembered.get(name_key(as_written(who))) if may_recall and not who.key else None
        if earlier and (recalled := self.roster.by_id.get(earlier.player_id)):
            self.recalled[as_written(who)] = recalled
            return recalled
        if len(fitting) > 1:
            return ambiguous_name(name, fitting)
        return next(iter(fitting), None) or self._holder(name)

    def _find_stored_namesakes(self, name: str, only_unnumbered: bool) -> list[KnownPlayer]:
        return [
            each for each in self.roster.named(name) if each.id > 0 and not (only_unnumbered and each.member_number)
        ]

    def _as_pair(self, name: str) -> Fault | None:
        """A comma stands between a surname and a given name, unless a known name stands on each side of it."""
        halves = name.split(",")
        is_pair = len(halves) == 2 and all(
            " " in half.strip() and (name_key(half) in self._names or self.roster.named(half)) for half in halves
        )
        return pair_as_player(name) if is_pair else None

    @cached_property
    def _clubs(self) -> dict[int, str]:
        """The key of each player's club."""
        query = select(tables.players.c.id, tables.clubs.c.name_key).join(
            tables.clubs, tables.clubs.c.id == tables.players.c.club_id
        )
        return dict(self._tx.db.execute(query).all())

    @cached_property
    def _present_keys(self) -> dict[str, str]:
        names = {club.id: label_key(club.name) for club in clubs.everyone(self._tx)}
        return {key: names[club_id] for key, club_id in clubs.ids_by_name(self._tx).items()}

    def club_key(self, name: str) -> str:
        """The name of a merged duplicate means the club that stays."""
        return self._present_keys.get(label_key(name), label_key(name))

    def _by_number(self, name: str, holder: KnownPlayer) -> KnownPlayer | Fault:
        """The holder, if the name is theirs. Another name may be a new name for them, unless it is garbled."""
        is_chosen = name_key(name) in self.choices
        if is_chosen or self.roster.is_named(holder, name) or fold(name) == holder.search_key:
            return holder
        return why_doubted(name) or fault(
            "name_and_number_differ",
            "The member number belongs to {holder}, not to {name}. Correct one of them.",
            holder=holder.label,
            name=name,
        )

    def _new(self, name: str, who: WrittenPlayer) -> KnownPlayer:
        surname, comma, given = name.partition(",")
        if comma and "," not in given and not who.key and given.strip(" .").casefold() not in _SUFFIXES:
            name = f"{given.strip()} {surname.strip()}".strip()
        player = KnownPlayer(-len(self.new_keys) - 1, name, who.number, fold(name))
        self.new_keys[player] = key = who.key or register.new_key()
        self.roster.admit(player, key)
        if who.number:
            self._by_digits[_digits(who.number)].append(who.number)
        return player

    def create(
        self, tx: Writing, new: Iterable[KnownPlayer], facts: Mapping[KnownPlayer, Mapping[str, Any]]
    ) -> dict[int, int]:
        """Store new players, each with any further columns in `facts`. Returns the id that each got."""
        shared: dict[str, Any] = {"club_id": None, "start_rating": None, "anonymised": False}
        shared |= {"country": None, "guest": False}
        shared |= {**dict.fromkeys(register.DATED_MARKS), **tx.actor.as_reporter, "import_id": tx.import_id}
        ids, made = {}, tables.players.c.id > (tx.db.scalar(select(func.max(tables.players.c.id))) or 0)
        for some in bulk.batches(new):
            rows = [
                shared
                | {"key": self.new_keys[each], "member_number": each.member_number, "name": each.name}
                | {"name_key": name_key(each.name), "search_key": each.search_key, **facts.get(each, {})}
                for each in some
            ]
            bulk.insert(tx.db, tables.players, list(rows[0]), [tuple(row.values()) for row in rows])
        for player_id, key in tx.db.execute(select(tables.players.c.id, tables.players.c.key).where(made)).all():
            ids[self.roster.by_key[key].id] = player_id
        ledger.enrol(tx, made)
        self.answers = {name: ids.get(each, each) if each else None for name, each in self.answers.items()}
        return ids
