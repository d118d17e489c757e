"""Which player an id, a name, an alias or a member number means. A near match never decides."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, PlainValidator, SerializeAsAny, TypeAdapter, ValidationError
from sqlalchemy import bindparam, func, or_, select

from app.db import tables
from app.faults import BadValueError, Fault, InvalidError, excerpt, fault, refuse_errors
from app.names import MAX_LABEL, clean_text, closest, fold, name_key, tidy
from app.services.core.archive import Reading
from app.services.core.fields import MAX_ID, Input, Label


class MemberNumber(Input):
    member_number: Label


Reference = int | str | MemberNumber
_MEMBER_NUMBER = TypeAdapter(MemberNumber)


def _reference(value: object) -> Reference:
    if isinstance(value, str):
        return clean_text(value)
    if type(value) is int and 0 <= value <= MAX_ID:
        return value
    try:
        return _MEMBER_NUMBER.validate_python(value)
    except ValidationError:
        raise BadValueError(
            fault("invalid_player", "Give the player as an id, as a name, or as an object with a member_number.")
        ) from None


PlayerReference = Annotated[
    SerializeAsAny[Reference],
    PlainValidator(_reference, json_schema_input_type=Reference),
    Field(description="Our id, a name that fits exactly one player, or a member number."),
]


def typed_reference(text: str) -> Reference:
    """A player in a form field: our id, a name, or a name as `KnownPlayer.label` writes it."""
    if number := re.fullmatch(r".*\(#(.{1,100})\)", text):
        try:
            return MemberNumber(member_number=clean_text(number[1], MAX_LABEL))
        except BadValueError as error:
            raise InvalidError(error.fault) from None
    digits = re.fullmatch(r"(\d{1,9})|.*\(id (\d{1,9})\)", text, re.ASCII)
    return int(digits[1] or digits[2]) if digits else text


class KnownPlayer(NamedTuple):
    id: int
    name: str
    member_number: str | None
    search_key: str

    @property
    def label(self) -> str:
        """Enough to tell namesakes apart."""
        return f"{self.name} (#{self.member_number})" if self.member_number else f"{self.name} (id {self.id})"


# A merged-away player keeps a row, so the old id, name, number and key lead to the one who stays.
_written, _staying = tables.players.alias("written"), tables.players.alias("staying")
_ROWS = (
    select(
        _written.c.id,
        _written.c.name_key,
        _written.c.member_number,
        _written.c.key,
        *(_staying.c[name] for name in KnownPlayer._fields),
    )
    .join_from(_written, _staying, _staying.c.id == func.coalesce(_written.c.merged_into, _written.c.id))
    .where(~_staying.c.removed)
)
ALIASES = select(tables.aliases.c.alias, tables.aliases.c.player_id)
_SOME_ALIASES = ALIASES.where(tables.aliases.c.alias.in_(bindparam("names", expanding=True)))
_FITTING = _ROWS.where(
    or_(
        _written.c.id.in_(bindparam("ids", expanding=True)),
        _written.c.name_key.in_(bindparam("keys", expanding=True)),
        _written.c.member_number.in_(bindparam("numbers", expanding=True)),
    )
)


class Roster:
    def __init__(self, tx: Reading, rows: Iterable[Any], aliases: Iterable[Any] = ()) -> None:
        self._tx = tx
        self.by_id: dict[int, KnownPlayer] = {}
        self.by_number: dict[str, KnownPlayer] = {}
        self.by_key: dict[str, KnownPlayer] = {}
        self._by_name: dict[str, set[KnownPlayer]] = defaultdict(set)
        for player_id, name, number, key, *staying in rows:
            self.by_id[player_id] = self.by_key[key] = known = KnownPlayer(*staying)
            self._by_name[name].add(known)
            if number is not None:
                self.by_number[number] = known
        self.by_alias: dict[str, KnownPlayer] = {alias: self.by_id[player_id] for alias, player_id in aliases}

    @classmethod
    def of_everyone(cls, tx: Reading) -> Self:
        return cls(tx, tx.db.execute(_ROWS).all(), tx.db.execute(ALIASES).all())

    @classmethod
    def for_pair(cls, tx: Reading, first: Reference, second: Reference) -> Self:
        """Only the players that two references can mean."""
        return cls.for_references(tx, (first, second))

    @classmethod
    def for_references(cls, tx: Reading, references: Sequence[Reference]) -> Self:
        names = [each for each in references if isinstance(each, str)]
        aliases = tx.db.execute(_SOME_ALIASES, {"names": names}).all()
        wanted = {
            "ids": [each for each in references if isinstance(each, int)] + [a.player_id for a in aliases],
            "keys": [name_key(name) for name in names],
            "numbers": [each.member_number for each in references if isinstance(each, MemberNumber)],
        }
        return cls(tx, tx.db.execute(_FITTING, wanted).all(), aliases)

    def admit(self, player: KnownPlayer, key: str) -> None:
        """Know a player who is not stored yet."""
        self.by_id[player.id] = self.by_key[key] = player
        self._by_name[name_key(player.name)].add(player)
        if player.member_number:
            self.by_number[player.member_number] = player

    def is_named(self, player: KnownPlayer, name: str) -> bool:
        return player in self._by_name.get(name_key(name), ()) or self.by_alias.get(name) == player

    def named(self, name: str) -> list[KnownPlayer]:
        alias = {self.by_alias[name]} if name in self.by_alias else set()
        return sorted(self._by_name.get(name_key(name), set()) | alias)

    @cached_property
    def everyone(self) -> list[KnownPlayer]:
        columns = (tables.players.c[name] for name in KnownPlayer._fields)
        query = select(*columns).where(
            tables.players.c.merged_into.is_(None), ~tables.players.c.anonymised, ~tables.players.c.removed
        )
        return [KnownPlayer(*row) for row in self._tx.db.execute(query.order_by(tables.players.c.id))]

    def closest(self, name: str) -> list[KnownPlayer]:
        return [self.everyone[index] for index in closest(name, [each.search_key for each in self.everyone])]

    def find(self, reference: Reference) -> KnownPlayer | Fault:
        if isinstance(reference, int):
            return self.by_id.get(reference) or unknown_id(reference)
        if isinstance(reference, MemberNumber):
            return self.by_number.get(reference.member_number) or fault(
                "unknown_player", "No player has the member number {number}.", number=reference.member_number
            )
        fitting = self.named(reference)
        if len(fitting) == 1:
            return fitting[0]
        return ambiguous_name(reference, fitting) if fitting else unknown_name(reference, self.closest(reference))


def find_two(tx: Reading, **references: Reference) -> list[KnownPlayer]:
    """The two players that two fields name, or a refusal with each field's fault."""
    roster = Roster.for_pair(tx, *references.values())
    found = {field: roster.find(reference) for field, reference in references.items()}
    refuse_errors(each.at(field=field) for field, each in found.items() if isinstance(each, Fault))
    return [each for each in found.values() if isinstance(each, KnownPlayer)]


def entered_reference(tx: Reading, text: str) -> Reference:
    """A player as a person has typed or picked them. A bare number is a member number, and never our id.

    `Name (#7)` must be that player's name.
    """
    text = tidy(text)
    reference = typed_reference(f"(#{text})" if text.isdecimal() else text)
    if isinstance(reference, str) or not (name := text.rpartition("(")[0].strip()):
        return reference
    roster = Roster.for_pair(tx, reference, excerpt(name, 200))
    holder = roster.find(reference)
    if isinstance(holder, KnownPlayer) and not roster.is_named(holder, name) and fold(name) != holder.search_key:
        raise InvalidError(name_and_number_differ(holder, name))
    return reference


def name_and_number_differ(holder: KnownPlayer, name: str) -> Fault:
    return fault(
        "name_and_number_differ",
        "That number belongs to {holder}, not to {name}. Whom do you mean? Type only the name or the number.",
        holder=holder.label,
        name=excerpt(name),
    )


def unknown_id(player_id: int) -> Fault:
    return fault("unknown_player", "There is no player with id {id}.", id=player_id)


def unknown_name(name: str, near: list[KnownPlayer]) -> Fault:
    if not near:
        return fault(
            "unknown_player",
            "No player is named “{name}”. Check the spelling.",
            name=excerpt(name, 200),
        )
    return fault(
        "unknown_player",
        "No player is named “{name}”. The closest are: {near}.",
        name=excerpt(name, 200),
        near=", ".join(each.name for each in near),
    )


def ambiguous_name(name: str, fitting: list[KnownPlayer]) -> Fault:
    return fault(
        "ambiguous_player",
        "Several players are named “{name}”: {players}. Give the member number, or choose one of them.",
        name=name,
        players=", ".join(each.label for each in fitting[:10]),
    )


def check_pairing(winner: KnownPlayer, loser: KnownPlayer) -> Iterator[Fault]:
    if winner.id == loser.id:
        yield fault(
            "same_player",
            "{name} is both winner and loser. Choose two different players.",
            field="loser",
            name=winner.name,
        )
