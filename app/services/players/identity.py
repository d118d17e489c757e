"""Find the player whom an id, a name, an alias or a member number means.

A near match never decides: it is only suggested in the fault. Whatever meant a merged duplicate leads to the player
who stays.
"""

import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, PlainValidator, SerializeAsAny, TypeAdapter, ValidationError
from sqlalchemy import Integer, bindparam, func, or_, select

from app.db import bulk, tables
from app.db.rows import PlayerRow
from app.faults import BadValueError, Fault, InvalidError, excerpt, fault, refuse_errors
from app.formats.transcripts import read_transcript
from app.names import MAX_LABEL, clean_text, closest_indexes, fold, name_key, tidy
from app.rules.scoring import Side
from app.services.core.archive import Reading
from app.services.core.fields import MAX_ID, Input, Label

# Players by id

REMOVED = fault("player_removed", "This player was removed when an import was undone.")


def get_row(tx: Reading, player_id: int) -> PlayerRow:
    """Return the player's row, or refuse an unknown id. A merged duplicate's id gives the player who stays."""
    row = tx.stored(PlayerRow, player_id, unknown_id(player_id))
    if row.merged_into is None:
        return row
    return get_row(tx, row.merged_into)


def name_as_stored(tx: Reading, player_id: int) -> str:
    """Return the name in this very row: for a merged duplicate its own, and not that of the player who stays."""
    return tx.stored(PlayerRow, player_id, unknown_id(player_id)).name


def names_of(tx: Reading, ids: Iterable[int]) -> dict[int, str]:
    """Return the stored names of any number of players, by id."""
    is_wanted = tables.players.c.id.in_(bindparam("ids", type_=Integer, expanding=True))
    query = select(tables.players.c.id, tables.players.c.name).where(is_wanted)
    names: dict[int, str] = {}
    for batch in bulk.batches(ids):
        names.update(bulk.plain_rows(tx.db, query, ids=batch))
    return names


def ids_of(tx: Reading, player_id: int) -> list[int]:
    """Return the player's own id, and those of the duplicates that were merged into the player."""
    is_same_person = (tables.players.c.id == player_id) | (tables.players.c.merged_into == player_id)
    return list(tx.db.scalars(select(tables.players.c.id).where(is_same_person)))


def merged_ids(tx: Reading) -> dict[int, int]:
    """Return the id of the player who stays, by the id of each merged duplicate."""
    query = select(tables.players.c.id, tables.players.c.merged_into).where(tables.players.c.merged_into.is_not(None))
    return {duplicate_id: staying_id for duplicate_id, staying_id in tx.db.execute(query) if staying_id}


def transcript_players(tx: Reading, match_id: int) -> tuple[PlayerRow, PlayerRow]:
    """Return the match's two players in the order of its transcript's columns: left, then right.

    The match may have been corrected since the transcript was stored. A player who came in by a correction takes the
    column of the one who went out. If both were replaced, the match's winner takes the column that wins.
    """
    query = (
        select(
            tables.transcripts.c.left_id,
            tables.transcripts.c.right_id,
            tables.matches.c.winner_id,
            tables.matches.c.loser_id,
            tables.transcripts.c.content,
        )
        .join(tables.matches)
        .where(tables.transcripts.c.match_id == match_id)
    )
    *player_ids, content = tx.db.execute(query).one()
    left, right, winner, loser = (get_row(tx, player_id) for player_id in player_ids)
    if left == winner or right == loser:
        return winner, loser
    if left == loser or right == winner:
        return loser, winner
    if read_transcript(io.BytesIO(content)).checked.score.winner is Side.RIGHT:
        return loser, winner
    return winner, loser


# References


class MemberNumber(Input):
    member_number: Label


Reference = int | str | MemberNumber
"""A way to say who a player is: our id, a name or an alias, or a member number."""
_MEMBER_NUMBER = TypeAdapter(MemberNumber)


def _parse_reference(value: object) -> Reference:
    """Return a JSON value as a reference, or raise `BadValueError` if it is no name, id or member number."""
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
    PlainValidator(_parse_reference, json_schema_input_type=Reference),
    Field(description="Our id, a name that fits exactly one player, or a member number."),
]


def typed_reference(text: str) -> Reference:
    """Parse the text of a form field as a reference, without looking it up.

    `12` and `Kari (id 12)` give our id, and `Kari (#7)` a member number. Any other text is a name.
    """
    if labelled := re.fullmatch(r".*\(#(?P<number>.{1,100})\)", text):
        try:
            return MemberNumber(member_number=clean_text(labelled["number"], MAX_LABEL))
        except BadValueError as error:
            raise InvalidError(error.fault) from None
    if digits := re.fullmatch(r"(?P<bare>\d{1,9})|.*\(id (?P<labelled>\d{1,9})\)", text, re.ASCII):
        return int(digits["bare"] or digits["labelled"])
    return text


def entered_reference(tx: Reading, text: str) -> Reference:
    """Parse what a person has typed or picked as a reference. A bare number is a member number, and never our id.

    `Kari (#7)` is refused if that number belongs to a player with another name.
    """
    text = tidy(text)
    if text.isdecimal():
        return typed_reference(f"(#{text})")
    reference = typed_reference(text)
    name = text.rpartition("(")[0].strip()
    if isinstance(reference, str) or not name:
        return reference
    roster = Roster.for_pair(tx, reference, excerpt(name, 200))
    holder = roster.find(reference)
    if isinstance(holder, KnownPlayer) and not roster.is_named(holder, name) and fold(name) != holder.search_key:
        raise InvalidError(_name_and_number_differ(holder, name))
    return reference


# The roster


class KnownPlayer(NamedTuple):
    """What a roster knows of a player. One who is not stored yet has a negative id."""

    id: int
    name: str
    member_number: str | None
    search_key: str

    @property
    def label(self) -> str:
        """Return the name with the member number, or else with the id, which tells namesakes apart."""
        if self.member_number:
            return f"{self.name} (#{self.member_number})"
        return f"{self.name} (id {self.id})"


KNOWN_PLAYERS = select(*(tables.players.c[name] for name in KnownPlayer._fields))
"""A query whose rows are the fields of `KnownPlayer`."""
ALIASES = select(tables.aliases.c.alias, tables.aliases.c.player_id)
_CHOSEN_ALIASES = ALIASES.where(tables.aliases.c.alias.in_(bindparam("names", expanding=True)))

# A merged duplicate keeps its row, so its id, name, number and key lead to the player who stays.
_written = tables.players.alias("written")
_staying = tables.players.alias("staying")
_ROSTER_ROWS = (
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
_CHOSEN_ROSTER_ROWS = _ROSTER_ROWS.where(
    or_(
        _written.c.id.in_(bindparam("ids", expanding=True)),
        _written.c.name_key.in_(bindparam("keys", expanding=True)),
        _written.c.member_number.in_(bindparam("numbers", expanding=True)),
    )
)


class Roster:
    """An index in memory of all players, or of some, by id, name, alias, member number and key.

    Make one with `of_everyone`, `for_references` or `for_pair`. Removed players are never in it.
    """

    def __init__(self, tx: Reading, rows: Iterable[Any], aliases: Iterable[Any] = ()) -> None:
        self._tx = tx
        self.by_id: dict[int, KnownPlayer] = {}
        self.by_number: dict[str, KnownPlayer] = {}
        self.by_key: dict[str, KnownPlayer] = {}
        self._by_name: dict[str, set[KnownPlayer]] = defaultdict(set)
        for player_id, name, number, key, *staying in rows:
            player = KnownPlayer(*staying)
            self.by_id[player_id] = player
            self.by_key[key] = player
            self._by_name[name].add(player)
            if number is not None:
                self.by_number[number] = player
        self.by_alias: dict[str, KnownPlayer] = {alias: self.by_id[player_id] for alias, player_id in aliases}

    @classmethod
    def of_everyone(cls, tx: Reading) -> Self:
        """Read a roster of all players."""
        return cls(tx, tx.db.execute(_ROSTER_ROWS).all(), tx.db.execute(ALIASES).all())

    @classmethod
    def for_pair(cls, tx: Reading, first: Reference, second: Reference) -> Self:
        """Read a roster of only the players that two references can mean."""
        return cls.for_references(tx, (first, second))

    @classmethod
    def for_references(cls, tx: Reading, references: Sequence[Reference]) -> Self:
        """Read a roster of only the players that the references can mean."""
        ids = [reference for reference in references if isinstance(reference, int)]
        names = [reference for reference in references if isinstance(reference, str)]
        numbers = [reference.member_number for reference in references if isinstance(reference, MemberNumber)]
        aliases = tx.db.execute(_CHOSEN_ALIASES, {"names": names}).all()
        wanted = {
            "ids": ids + [alias.player_id for alias in aliases],
            "keys": [name_key(name) for name in names],
            "numbers": numbers,
        }
        return cls(tx, tx.db.execute(_CHOSEN_ROSTER_ROWS, wanted).all(), aliases)

    def find(self, reference: Reference) -> KnownPlayer | Fault:
        """Return the one player whom the reference means, or a fault if it means nobody or several."""
        if isinstance(reference, int):
            return self.by_id.get(reference) or unknown_id(reference)
        if isinstance(reference, MemberNumber):
            return self.by_number.get(reference.member_number) or _unknown_number(reference.member_number)
        named = self.named(reference)
        if not named:
            return unknown_name(reference, self.closest(reference))
        if len(named) > 1:
            return ambiguous_name(reference, named)
        return named[0]

    def named(self, name: str) -> list[KnownPlayer]:
        """Return the players who have this as their name or as an alias, in the order of their ids."""
        players = set(self._by_name.get(name_key(name), ()))
        if name in self.by_alias:
            players.add(self.by_alias[name])
        return sorted(players)

    def is_named(self, player: KnownPlayer, name: str) -> bool:
        """Return whether this is the player's name, or one of the player's aliases."""
        return player in self._by_name.get(name_key(name), ()) or self.by_alias.get(name) == player

    def closest(self, name: str) -> list[KnownPlayer]:
        """Return the few stored players whose names are most like this one, best first."""
        search_keys = [player.search_key for player in self.everyone]
        return [self.everyone[index] for index in closest_indexes(name, search_keys)]

    @cached_property
    def everyone(self) -> list[KnownPlayer]:
        """Return all stored players who are not merged, anonymised or removed, whichever the roster was read for."""
        query = KNOWN_PLAYERS.where(
            tables.players.c.merged_into.is_(None), ~tables.players.c.anonymised, ~tables.players.c.removed
        )
        return [KnownPlayer(*row) for row in self._tx.db.execute(query.order_by(tables.players.c.id))]

    def admit(self, player: KnownPlayer, key: str) -> None:
        """Add to the index a player who is not stored yet."""
        self.by_id[player.id] = player
        self.by_key[key] = player
        self._by_name[name_key(player.name)].add(player)
        if player.member_number:
            self.by_number[player.member_number] = player


def find_two(tx: Reading, **references: Reference) -> list[KnownPlayer]:
    """Return the players whom two references mean, or refuse with a fault at each field that means no single player.

    The keywords are the names of the fields.
    """
    roster = Roster.for_pair(tx, *references.values())
    by_field = {field: roster.find(reference) for field, reference in references.items()}
    refuse_errors(found.at(field=field) for field, found in by_field.items() if isinstance(found, Fault))
    return [found for found in by_field.values() if isinstance(found, KnownPlayer)]


# Faults


def check_pairing(winner: KnownPlayer, loser: KnownPlayer) -> Iterator[Fault]:
    """Yield a fault if the winner and the loser are one player."""
    if winner.id == loser.id:
        yield fault(
            "same_player",
            "{name} is both winner and loser. Choose two different players.",
            field="loser",
            name=winner.name,
        )


def unknown_id(player_id: int) -> Fault:
    """Return the fault for an id that no player has."""
    return fault("unknown_player", "There is no player with id {id}.", id=player_id)


def _unknown_number(number: str) -> Fault:
    """Return the fault for a member number that no player has."""
    return fault("unknown_player", "No player has the member number {number}.", number=number)


def unknown_name(name: str, near: list[KnownPlayer]) -> Fault:
    """Return the fault for a name that no player has. It suggests the `near` players, if there are any."""
    if not near:
        return fault("unknown_player", "No player is named “{name}”. Check the spelling.", name=excerpt(name, 200))
    return fault(
        "unknown_player",
        "No player is named “{name}”. The closest are: {near}.",
        name=excerpt(name, 200),
        near=", ".join(player.name for player in near),
    )


def ambiguous_name(name: str, namesakes: list[KnownPlayer]) -> Fault:
    """Return the fault for a name that several players have. It lists the first ten."""
    return fault(
        "ambiguous_player",
        "Several players are named “{name}”: {players}. Give the member number, or choose one of them.",
        name=name,
        players=", ".join(player.label for player in namesakes[:10]),
    )


def _name_and_number_differ(holder: KnownPlayer, name: str) -> Fault:
    """Return the fault for a name that is typed with another player's number."""
    return fault(
        "name_and_number_differ",
        "That number belongs to {holder}, not to {name}. Whom do you mean? Type only the name or the number.",
        holder=holder.label,
        name=excerpt(name),
    )
