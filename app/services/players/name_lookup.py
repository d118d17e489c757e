"""Decide which player each name in a sheet means, and store the new players.

A row may name a player by key, id, member number or name, with or without a club. `PlayerLookup._find` tries those in
turn, with the *choices* that the sender has made in answer to questions, and the names that the sender's club has had
*remembered* from earlier files. The questions themselves are left to `who_is_meant`.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from copy import copy
from functools import cache, cached_property
from typing import Any, Self

from sqlalchemy import func, select

from app.db import bulk, tables
from app.faults import Fault, fault
from app.formats.sheets.cells import WrittenPlayer, strip_number_format
from app.formats.sheets.fields import MAX_LISTED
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
"""What may follow a comma in a name without being the given name."""


class PlayerLookup:
    """Whom each name in one file means. Make one, call `resolve_all`, and then read `meant`.

    A new player has a negative id until `create` stores them.
    """

    def __init__(
        self, tx: Writing, people: Mapping[WrittenPlayer, int], choices: Mapping[str, str], *, may_create: bool
    ) -> None:
        """`people` has each one's first row. `choices` are the sender's answers, by the key of each name."""
        self._tx = tx
        self.first_rows = people
        self.choices = choices
        self._may_create = may_create

        self.roster = Roster.of_everyone(tx)
        self.renamed = _renamed_players(tx, self.roster)
        """The players who have had another name, by the key of that name."""
        self.remembered = remembered.in_force(tx, tx.actor)
        self._anonymised = AnonymisedNames(tx)
        self._numbers_by_digits = _numbers_by_digits(self.roster.by_number)
        self._name_keys_in_file = {name_key(who.name) for who in people if who.name}
        self._identifiers_by_name = _identifiers_by_name(people)
        self._stored_namesakes = cache(self._find_stored_namesakes)
        self._suggestions_left = MAX_LISTED

        self.meant: dict[WrittenPlayer, KnownPlayer | Fault] = {}
        """The player whom each of the file's people is, or why there is none."""
        self.new_keys: dict[KnownPlayer, str] = {}
        """The new players, each with the key that they will be stored with."""
        self.recalled: dict[str, KnownPlayer] = {}
        """The names that a remembered answer has decided."""
        self.answers: dict[str, int | None] = {}
        """The answers to remember: the player's id for each name that `choices` decide, or None for a new player."""
        self.transfers: set[WrittenPlayer] = set()
        """Those whom a member list gives another club. The question about the transfer covers who they are."""

    def resolve_all(self) -> None:
        """Fill `meant` with the player, or the fault, for each of the file's people. Nothing is stored.

        Numbered players go first, so that a bare name sees all the namesakes that the file brings. Those who are
        answered by their club go last, so that a new namesake makes no other name unclear.
        """
        in_turn = sorted(self.first_rows, key=lambda who: (self.is_answered_by_club(who), not (who.key or who.number)))
        self.meant = {who: self._find(who) for who in in_turn}

    def create(
        self, tx: Writing, new: Iterable[KnownPlayer], facts: Mapping[KnownPlayer, Mapping[str, Any]]
    ) -> dict[int, int]:
        """Store new players, each with any further columns in `facts`. Return their real ids by their negative ones.

        `answers` gets the real ids too. Nothing is logged.
        """
        defaults: dict[str, Any] = {
            "club_id": None,
            "start_rating": None,
            "anonymised": False,
            "country": None,
            "guest": False,
            **dict.fromkeys(register.DATED_MARKS),
            **tx.actor.as_reporter,
            "import_id": tx.import_id,
        }
        last_id = tx.db.scalar(select(func.max(tables.players.c.id))) or 0
        for batch in bulk.batches(new):
            rows = [{**defaults, **self._identity_columns(player), **facts.get(player, {})} for player in batch]
            bulk.insert(tx.db, tables.players, list(rows[0]), [tuple(row.values()) for row in rows])
        is_new = tables.players.c.id > last_id
        inserted = tx.db.execute(select(tables.players.c.id, tables.players.c.key).where(is_new)).all()
        real_ids = {self.roster.by_key[key].id: player_id for player_id, key in inserted}
        ledger.add_first_standings(tx, is_new)
        self.answers = {
            name: real_ids.get(player_id, player_id) if player_id else None for name, player_id in self.answers.items()
        }
        return real_ids

    def _identity_columns(self, player: KnownPlayer) -> dict[str, Any]:
        """Return the key, the member number and the name of a new player, as columns."""
        return {
            "key": self.new_keys[player],
            "member_number": player.member_number,
            "name": player.name,
            "name_key": name_key(player.name),
            "search_key": player.search_key,
        }

    # What callers ask of it

    def narrowed_to(self, names: Collection[WrittenPlayer]) -> Self:
        """Return a copy of the lookup with only these of its people. The two share their `answers`."""
        narrowed = copy(self)
        narrowed.meant = {who: found for who, found in self.meant.items() if who in names}
        players = {found for found in narrowed.meant.values() if isinstance(found, KnownPlayer)}
        narrowed.new_keys = {player: key for player, key in self.new_keys.items() if player in players}
        narrowed.recalled = {name: player for name, player in self.recalled.items() if player in players}
        return narrowed

    def stored_among(self, written: Iterable[WrittenPlayer]) -> frozenset[int]:
        """Return the ids of the stored players whom these surely mean. They need not be among the file's people."""
        found = (self.meant.get(who) or self._find_without_choices(who) for who in written)
        return frozenset(player.id for player in found if isinstance(player, KnownPlayer) and player.id > 0)

    def holder_under_another_name(self, who: WrittenPlayer) -> KnownPlayer | None:
        """Return the stored player who has the row's member number, if the row's only fault is another name."""
        found = self.meant[who]
        has_other_name = isinstance(found, Fault) and found.code == "name_and_number_differ"
        if not has_other_name or who.id is not None:
            return None
        holder = self._holder_of(who.number)
        return holder if holder and holder.id > 0 else None

    def is_answered_by_club(self, who: WrittenPlayer) -> bool:
        """Return whether a choice or a remembered name says who this name is when it stands with this club."""
        if not (who.club and who.name):
            return False
        key = name_key(with_club(who))
        return key in self.choices or key in self.remembered

    def was_anonymised(self, who: WrittenPlayer) -> bool:
        """Return whether the row seems to name an anonymised player.

        It does with such a player's name and number, or with the name alone where no present player has it.
        """
        if not who.name or not self._anonymised.has(who.name):
            return False
        if who.number:
            holder = self._holder_of(who.number)
            if holder and self.roster.is_named(holder, who.name):
                return False
        means_a_present_player = self.roster.named(who.name) or name_key(as_written(who)) in self.remembered
        if not means_a_present_player:
            return True
        return bool(who.number) and self._anonymised.has(who.name, who.number)

    def club_key(self, name: str) -> str:
        """Return the key that a club's name is compared by. A merged duplicate's is that of the club that stays."""
        key = label_key(name)
        return self._present_club_keys.get(key, key)

    # Finding one player

    def _find(self, who: WrittenPlayer) -> KnownPlayer | Fault:
        """Return the player whom a row means, stored or new, or the fault. A key goes first, and then an id."""
        if who.key in self.roster.by_key:
            return self.roster.by_key[who.key]
        if who.id is not None:
            found = self.roster.find(who.id)
            if who.name and isinstance(found, KnownPlayer):
                return self._confirm_holder(who.name, found)
            return found
        if who.name is None:
            if holder := self._holder_of(who.number):
                return holder
            return self.roster.find(MemberNumber(member_number=who.number or who.key or ""))
        return self._find_named(who, who.name)

    def _find_named(self, who: WrittenPlayer, name: str) -> KnownPlayer | Fault:
        """Return the player for a row with a name: by club, by number, by a choice, by the name, or as a new one."""
        if who.club and not who.key:
            by_club = self._find_by_club(who, name)
            if by_club:
                return by_club
        choice = self.choices.get(name_key(name))
        if choice is None and self.was_anonymised(who):
            if "anonymised" not in self._tx.accepted:
                return anonymised_name()
            choice = NEW
        if by_number := self._find_by_number(who, name):
            return by_number
        if choice is not None and choice.startswith(SAME_AS):
            return self._find_as_other_spelling(who, name)
        if choice is not None and choice != NEW:
            return self._find_chosen(who, name, int(choice))
        by_name = self._find_by_name(who, name, may_recall=choice is None)
        if by_name is not None:
            return by_name
        return self._new_player_or_fault(who, name, is_chosen_as_new=choice == NEW)

    def _find_by_club(self, who: WrittenPlayer, name: str) -> KnownPlayer | Fault | None:
        """Return whom “name (club)” means by a choice or a remembered name, and note the answer. None if neither does.

        It also finds a player where what stands in brackets is no club, but a part of the name.
        """
        written = with_club(who)
        key = name_key(written)
        if key in self.choices:
            chosen = self.roster.find(self._id_chosen_by_club(who, name, key))
            if isinstance(chosen, KnownPlayer):
                self.answers[written] = chosen.id
            return chosen
        recalled = self._remembered_player(key)
        if recalled and name_key(name) not in self.choices:
            return self.recalled.setdefault(written, recalled)
        return _only(self.roster.named(written))

    def _id_chosen_by_club(self, who: WrittenPlayer, name: str, key: str) -> int:
        """Return the id that the choice under `key` gives. If it is for a new player, that player is made only once."""
        earlier_ids = (player_id for answered, player_id in self.answers.items() if name_key(answered) == key)
        if earlier_id := next(earlier_ids, None):
            return earlier_id
        choice = self.choices[key]
        if choice.isdecimal():
            return int(choice)
        return self._admit_new_player(name, who).id

    def _find_by_number(self, who: WrittenPlayer, name: str) -> KnownPlayer | Fault | None:
        """Return the holder of the row's member number, or a fault if the name is not theirs. None if nobody has it.

        A row with a key comes from an export, so its number must be exact. A new player whose number is only alike
        counts only if the name is the same.
        """
        holder = self.roster.by_number.get(who.number or "") if who.key else self._holder_of(who.number)
        if holder is None:
            return None
        if holder.id > 0 or holder.member_number == who.number or self.roster.is_named(holder, name):
            return self._confirm_holder(name, holder)
        return None

    def _confirm_holder(self, name: str, holder: KnownPlayer) -> KnownPlayer | Fault:
        """Return the holder of a row's number or id if the row's name is theirs or is answered, and else a fault.

        Another name may be a new name for the holder, unless it is garbled, so the two have different faults.
        """
        is_answered = name_key(name) in self.choices
        if is_answered or self.roster.is_named(holder, name) or fold(name) == holder.search_key:
            return holder
        if damaged := why_doubted(name):
            return damaged
        return fault(
            "name_and_number_differ",
            "The member number belongs to {holder}, not to {name}. Correct one of them.",
            holder=holder.label,
            name=name,
        )

    def _find_chosen(self, who: WrittenPlayer, name: str, player_id: int) -> KnownPlayer | Fault:
        """Return the player with the id that was chosen for a name. Note the answer, unless the name alone gives it."""
        chosen = self.roster.find(player_id)
        if isinstance(chosen, KnownPlayer) and not who.key and self.roster.named(name) != [chosen]:
            self.answers[as_written(who)] = chosen.id
        return chosen

    def _find_as_other_spelling(self, who: WrittenPlayer, name: str) -> KnownPlayer | Fault:
        """Return the player for a name that was chosen to be the same as another, made if need be. Note the answer."""
        target, choice = self._follow_same_as(name)
        if choice.isdecimal():
            found = self.roster.find(int(choice))
        elif self.roster.named(target):
            found = self.roster.find(target)
        elif not_a_name := why_not_a_name(target):
            found = not_a_name
        else:
            found = self._admit_new_player(target, WrittenPlayer(target))
        if isinstance(found, KnownPlayer) and name_key(found.name) != name_key(name):
            self.answers[as_written(who)] = found.id
        return found

    def _follow_same_as(self, name: str) -> tuple[str, str]:
        """Follow the `new:OTHER` choices from a name. Return the name where they end, and its choice or an empty text.

        Names that point to each other in a circle end at the first of them in order, with no choice.
        """
        chain = [name]
        while True:
            choice = self.choices.get(name_key(chain[-1]), "")
            if not choice.startswith(SAME_AS):
                return chain[-1], choice
            other = choice.removeprefix(SAME_AS)
            keys = [name_key(link) for link in chain]
            if name_key(other) in keys:
                circle = chain[keys.index(name_key(other)) :]
                return min(circle, key=name_key), ""
            chain.append(other)

    def _find_by_name(self, who: WrittenPlayer, name: str, *, may_recall: bool) -> KnownPlayer | Fault | None:
        """Return the one player whom the name means, a fault if several fit, or None if nobody does.

        The row's club tells namesakes apart. With `may_recall`, a remembered name decides next, and is noted as used.
        """
        file_has_namesakes = (who.key or who.number) and len(self._identifiers_by_name[name_key(name)]) > 1
        if file_has_namesakes:  # Then the name alone decides nothing.
            stored = self._stored_namesakes(name, bool(who.number))
            return ambiguous_name(name, stored) if stored else None
        candidates = self.roster.named(name)
        if who.number:  # Nobody has the row's number, so a player who has another is someone else.
            candidates = [player for player in candidates if not player.member_number]
        if len(candidates) > 1 and who.club:
            club_key = self.club_key(who.club)
            members = [player for player in candidates if self._club_keys_by_player.get(player.id) == club_key]
            if len(members) == 1:
                return members[0]
        if may_recall and not who.key:
            recalled = self._remembered_player(name_key(as_written(who)))
            if recalled:
                self.recalled[as_written(who)] = recalled
                return recalled
        if len(candidates) > 1:
            return ambiguous_name(name, candidates)
        if candidates:
            return candidates[0]
        return self._holder_of(name)  # What stands as the name may be a member number.

    def _new_player_or_fault(self, who: WrittenPlayer, name: str, *, is_chosen_as_new: bool) -> KnownPlayer | Fault:
        """Return a new player for a name that nobody has, or the fault that stops it from becoming one."""
        if not who.key:
            objection = self._why_not_new(name, is_chosen_as_new=is_chosen_as_new)
            if objection:
                return objection
        if is_chosen_as_new:
            self.answers[as_written(who)] = None
        if self._may_create or is_chosen_as_new:
            return self._admit_new_player(name, who)
        self._suggestions_left -= 1  # Suggestions are costly, and only the first faults are shown.
        near = self.roster.closest(name) if self._suggestions_left >= 0 else []
        return unknown_name(as_written(who), near)

    def _why_not_new(self, name: str, *, is_chosen_as_new: bool) -> Fault | None:
        """Return a fault if an unknown name is a player's former one, no name, a pair or damaged, and otherwise None.

        A former or a damaged name passes if the sender has chosen it as a new player.
        """
        renamed = self.renamed.get(name_key(name))
        if renamed and not is_chosen_as_new:
            return fault(
                "unknown_player",
                "“{name}” is now named {now}. Choose that player or a new one, or give the player this alias.",
                name=name,
                now=renamed.label,
            )
        if not_a_name := why_not_a_name(name):
            return not_a_name
        if self._is_pair_with_comma(name):
            return pair_as_player(name)
        if is_chosen_as_new:
            return None
        return why_doubted(name)

    def _is_pair_with_comma(self, name: str) -> bool:
        """Return whether a known full name stands on each side of a comma. Otherwise a comma follows a surname."""
        halves = name.split(",")
        return len(halves) == 2 and all(self._is_known_full_name(half) for half in halves)

    def _is_known_full_name(self, name: str) -> bool:
        """Return whether a name has several words, and stands elsewhere in the file or belongs to a player."""
        if " " not in name.strip():
            return False
        return name_key(name) in self._name_keys_in_file or bool(self.roster.named(name))

    def _admit_new_player(self, name: str, who: WrittenPlayer) -> KnownPlayer:
        """Add a new player with a negative id to the roster and to `new_keys`, and return them. Nothing is stored."""
        if not who.key:
            name = _given_name_first(name)
        player = KnownPlayer(-len(self.new_keys) - 1, name, who.number, fold(name))
        key = who.key or register.new_key()
        self.new_keys[player] = key
        self.roster.admit(player, key)
        if who.number:
            self._numbers_by_digits[_digits(who.number)].append(who.number)
        return player

    def _find_without_choices(self, who: WrittenPlayer) -> KnownPlayer | None:
        """Return the holder of the row's number, else the only player with its name, else the one numbered so."""
        return self._holder_of(who.number) or _only(self.roster.named(who.name or "")) or self._holder_of(who.name)

    def _holder_of(self, number: str | None) -> KnownPlayer | None:
        """Return the player who has a member number, or None.

        A spreadsheet drops leading zeros and marks thousands, so 42 finds 0042 where nobody has 42.
        """
        if number is None:
            return None
        if number in self.roster.by_number:
            return self.roster.by_number[number]
        if not strip_number_format(number).isdecimal():
            return None
        alike = self._numbers_by_digits.get(_digits(number), [])
        return self.roster.by_number[alike[0]] if len(alike) == 1 else None

    def _remembered_player(self, key: str) -> KnownPlayer | None:
        """Return the player whom the club has said that the name with this key means, or None."""
        if key not in self.remembered:
            return None
        return self.roster.by_id.get(self.remembered[key].player_id)

    def _find_stored_namesakes(self, name: str, only_unnumbered: bool) -> list[KnownPlayer]:
        """Return the stored players with this name, or only those of them who have no member number."""
        stored = [player for player in self.roster.named(name) if player.id > 0]
        if only_unnumbered:
            return [player for player in stored if not player.member_number]
        return stored

    @cached_property
    def _club_keys_by_player(self) -> dict[int, str]:
        """Return the key of each member's present club, by player id."""
        query = select(tables.players.c.id, tables.clubs.c.name_key).join(
            tables.clubs, tables.clubs.c.id == tables.players.c.club_id
        )
        return dict(self._tx.db.execute(query).all())

    @cached_property
    def _present_club_keys(self) -> dict[str, str]:
        """Return the key of each club's present name, by the key of any name that leads to the club."""
        keys_by_id = {club.id: label_key(club.name) for club in clubs.list_all(self._tx)}
        return {key: keys_by_id[club_id] for key, club_id in clubs.ids_by_name(self._tx).items()}


def as_written(who: WrittenPlayer) -> str:
    """Return a row's name as an answer refers to it: `Kari`, or `Kari (#7)` if the row has a member number."""
    if who.number:
        return f"{who.name} (#{who.number})"
    return who.name or ""


def with_club(who: WrittenPlayer) -> str:
    """Return a row's name with any club in brackets, which is how an answer refers to one of two namesakes."""
    if who.club:
        return f"{as_written(who)} ({who.club})"
    return as_written(who)


def _given_name_first(name: str) -> str:
    """Return `Berg, Jan` as `Jan Berg`. Any other name, such as `Jan Berg, jr.`, is returned as it is."""
    surname, comma, given = name.partition(",")
    if not comma or "," in given or given.strip(" .").casefold() in _SUFFIXES:
        return name
    return f"{given.strip()} {surname.strip()}".strip()


def _only(players: list[KnownPlayer]) -> KnownPlayer | None:
    """Return the player if there is exactly one, and otherwise None."""
    return players[0] if len(players) == 1 else None


def _renamed_players(tx: Writing, roster: Roster) -> dict[str, KnownPlayer]:
    """Return the roster's players who have been renamed, by the key of each former name."""
    return {key: roster.by_id[player_id] for key, player_id in former_names(tx).items() if player_id in roster.by_id}


def _digits(number: str) -> str:
    """Return a member number without leading zeros or marks for thousands, which a spreadsheet may drop or add."""
    return strip_number_format(number).lstrip("0")


def _numbers_by_digits(numbers: Iterable[str]) -> dict[str, list[str]]:
    """Return the member numbers grouped so that those which a spreadsheet may turn into each other stand together."""
    groups = defaultdict(list)
    for number in numbers:
        groups[_digits(number)].append(number)
    return groups


def _identifiers_by_name(people: Iterable[WrittenPlayer]) -> dict[str, set[str]]:
    """Return the different keys and member numbers that a file gives with each name, by the key of the name."""
    identifiers = defaultdict(set)
    for who in people:
        if who.name and who.key:
            identifiers[name_key(who.name)].add(who.key)
        elif who.name and who.number:
            identifiers[name_key(who.name)].add(who.number.lstrip("0") or "0")
    return identifiers
