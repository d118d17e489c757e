"""The register of players: reading a player in full, adding one, and the checks that a correction shares with that."""

import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from enum import Enum, auto
from typing import Annotated, Any

from pydantic import Field, StrictBool
from pydantic.json_schema import SkipJsonSchema
from sqlalchemy import ColumnElement, Integer, String, bindparam, or_, select

from app.db import tables
from app.db.rows import PlayerRow
from app.faults import (
    ConflictError,
    Fault,
    ForbiddenError,
    InvalidError,
    fault,
    phrase,
    question,
    refuse_errors,
    warning,
)
from app.formats.findings import JsonFault
from app.names import fold, name_key, near_pairs, norwegian_order
from app.rules.result import check_date
from app.services import clubs, ledger
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Country, Day, Id, Input, Label, Name, Rating, parse
from app.services.core.versions import version_of
from app.services.players import dues, membership
from app.services.players.checkpoints import Opening, check_figures, openings, set_opening
from app.services.players.dues import MemberYear
from app.services.players.identity import ALIASES, KnownPlayer, Roster, get_row
from app.services.players.membership import FormerClub
from app.services.players.name_checks import why_never_a_name, why_not_a_name

IS_LIVE = tables.players.c.merged_into.is_(None) & ~tables.players.c.removed
"""The SQL condition that a player is neither a merged duplicate nor removed."""
DATED_MARKS = ("guest_since", "guest_until", "unlisted_since")
"""The fields that say when a player is a guest, or on no list."""
_MOST_SIMILAR_NAMES = 5


class NewPlayer(Input):
    model_config = {"json_schema_extra": {"examples": [{"name": "Bjørn Ås", "member_number": "214"}]}}  # noqa: RUF012

    name: Name
    club_id: Id | None = None
    member_number: Label | None = None
    aliases: list[Name] = Field(default=[], max_length=50)
    opening: Opening | None = Field(default=None, description="Only an admin may set this.")
    country: Country | None = None
    guest: StrictBool = Field(default=False, description="A guest is rated, but is not on the official list.")
    guest_since: Day | None = Field(default=None, description="The first day as a guest. It implies `guest`.")
    guest_until: Day | None = Field(default=None, description="The first day on which a guest is one no longer.")
    unlisted_since: Day | None = Field(default=None, description="From this day, the player is on no list.")
    own_start_rating: Rating | None = Field(
        default=None, description="In place of the regulation's. Only for an admin."
    )
    member_through: MemberYear | None = None


class _Withheld(Enum):
    """Stands for a private value that has not been read. A field that holds it is left out of the JSON."""

    VALUE = auto()


_PrivateYear = Annotated[
    int | SkipJsonSchema[_Withheld] | None,
    Field(
        exclude_if=lambda year: year is _Withheld.VALUE,
        description="The last year that is paid for. It is left out, except to secretaries, admins and the player.",
    ),
]


@dataclass(frozen=True, slots=True)
class Player:
    """A player, with the present club, rating and match count."""

    id: int
    name: str
    club: str | None
    club_id: int | None
    member_number: str | None
    aliases: list[str]
    rating: float
    matches: int
    last_played: date | None
    start_rating: float
    opening: Opening | None
    anonymised: bool
    warnings: list[JsonFault] = field(default_factory=list)
    removed: bool = False
    """The player came with an import that is undone, and is on no list."""
    other_member_numbers: list[str] = field(default_factory=list)
    """The numbers of merged duplicates, which still lead to this player."""
    country: str | None = None
    guest: bool = False
    """The player is a guest today."""
    club_since: date | None = None
    """The day of the last transfer."""
    former_clubs: list[FormerClub] = field(default_factory=list)
    guest_since: date | None = None
    guest_until: date | None = None
    unlisted_since: date | None = None
    own_start_rating: float | None = None
    member_through: _PrivateYear = field(default_factory=lambda: _Withheld.VALUE)

    @property
    def version(self) -> int:
        """Return the number in the player's ETag. It follows the entered facts that are shown, and not the rating."""
        if isinstance(self.member_through, int):
            return version_of(self.id, facts_of(self), self.member_through)
        return version_of(self.id, facts_of(self))

    @property
    def is_marked_as_guest(self) -> bool:
        """Return whether the player is a guest at any time: past, present or future."""
        return bool(self.guest or self.guest_since or self.guest_until)

    def is_off_the_lists_on(self, day: date) -> bool:
        """Return whether the player has been taken off the lists by that day."""
        return self.unlisted_since is not None and self.unlisted_since <= day

    def is_guest_on(self, day: date) -> bool:
        """Return whether the player is a guest on that day."""
        return self.is_marked_as_guest and (self.guest_since or day) <= day < (self.guest_until or date.max)


# Reading


@dataclass(slots=True)
class _RowWithStanding(PlayerRow):
    """A player's row, with the club's name and the present standing."""

    club: str | None
    rating: float
    matches: int
    last_played: date | None


_IDS = bindparam("ids", type_=Integer, expanding=True)
_ROWS_WITH_STANDINGS = (
    select(tables.players, tables.clubs.c.name.label("club"), *tables.standings.c["rating", "matches", "last_played"])
    .join(tables.standings)
    .outerjoin(tables.clubs, tables.clubs.c.id == tables.players.c.club_id)
    .where(tables.players.c.id.in_(_IDS))
)
_THEIR_ALIASES = ALIASES.where(tables.aliases.c.player_id.in_(_IDS))
_THEIR_OTHER_NUMBERS = select(tables.players.c.merged_into, tables.players.c.member_number).where(
    tables.players.c.merged_into.in_(_IDS)
)


def get(tx: Reading, player_id: int) -> Player:
    """Return a player in full, or refuse an unknown id. A merged duplicate's id gives the player who stays."""
    (player,) = get_many(tx, [get_row(tx, player_id).id])
    return player


def get_many(tx: Reading, ids: Iterable[int]) -> list[Player]:
    """Return the players with these ids in full, in Norwegian order of name. Merges are not followed."""
    player_ids = list(ids)
    rows = [_RowWithStanding.of(row) for row in tx.db.execute(_ROWS_WITH_STANDINGS, {"ids": player_ids})]
    rows.sort(key=lambda row: (norwegian_order(row.name), row.id))
    aliases = defaultdict(list)
    for alias, player_id in tx.db.execute(_THEIR_ALIASES, {"ids": player_ids}):
        aliases[player_id].append(alias)
    other_numbers = defaultdict(list)
    for staying_id, number in tx.db.execute(_THEIR_OTHER_NUMBERS, {"ids": player_ids}):
        if number:
            other_numbers[staying_id].append(number)
    histories = membership.former_clubs(tx, tables.players.c.id.in_(player_ids))
    opening_balances = openings(tx, tables.checkpoints.c.player_id.in_(player_ids))
    start_ratings = ledger.start_ratings(tx, tables.players.c.id.in_(player_ids))
    return [
        Player(
            id=row.id,
            name=row.name,
            club=row.club,
            club_id=row.club_id,
            member_number=row.member_number,
            aliases=sorted(aliases[row.id]),
            rating=row.rating if row.last_played else start_ratings[row.id],
            matches=row.matches,
            last_played=row.last_played,
            start_rating=start_ratings[row.id],
            opening=opening_balances.get(row.id),
            anonymised=row.anonymised,
            removed=row.removed,
            other_member_numbers=sorted(other_numbers[row.id]),
            country=row.country,
            guest=row.is_guest_on(tx.today),
            club_since=histories[row.id][-1].until if histories[row.id] else None,
            former_clubs=histories[row.id],
            guest_since=row.guest_since,
            guest_until=row.guest_until,
            unlisted_since=row.unlisted_since,
            own_start_rating=row.start_rating,
        )
        for row in rows
    ]


def shown_to(tx: Reading, reader: Actor | None, player: Player) -> Player:
    """Return the player with `member_through` if the reader may see it, and otherwise as the player is."""
    (shown,) = all_shown_to(tx, reader, [player])
    return shown


def all_shown_to(tx: Reading, reader: Actor | None, found: list[Player]) -> list[Player]:
    """Return the players, with `member_through` for each whose year the reader may see."""
    years = dues.years_of(tx, [player.id for player in found if dues.may_see_year(reader, player.id)])
    return [replace(player, member_through=years[player.id]) if player.id in years else player for player in found]


def facts_of(player: Player) -> dict[str, Any]:
    """Return all the public facts that can be entered about a player as JSON values, for the log and the version."""
    facts = {name: getattr(player, name) for name in NewPlayer.model_fields if name != "member_through"}
    for name in DATED_MARKS:
        if facts[name]:
            facts[name] = facts[name].isoformat()
    if player.opening:
        facts["opening"] = player.opening.model_dump(mode="json")
    facts["guest"] = player.is_marked_as_guest
    facts["other_member_numbers"] = player.other_member_numbers
    facts["former_clubs"] = [
        {"club_id": former.club_id, "until": former.until.isoformat()} for former in player.former_clubs
    ]
    return facts


def is_guest_on(day: Any) -> ColumnElement[bool]:
    """Return the SQL condition that a player is a guest on `day`, which is a date or a column."""
    has_begun = or_(tables.players.c.guest_since.is_(None), tables.players.c.guest_since <= day)
    has_not_ended = or_(tables.players.c.guest_until.is_(None), tables.players.c.guest_until > day)
    return tables.players.c.guest & has_begun & has_not_ended


# Adding and removing


def add(tx: Writing, player: NewPlayer, *, asks: bool = False) -> Player:
    """Check, store and log a new player, and return the player with any warnings.

    A name like a known player's gives a warning. With `asks`, one that is equal or a slip away is a question instead.
    Only an admin may give an opening balance or a start rating, and a secretary adds members only to their own club.
    """
    if player.opening or player.own_start_rating is not None:
        tx.actor.authorise(Permission.SET_RATINGS)
    else:
        tx.actor.authorise(Permission.EDIT_PLAYERS)
    refuse_non_name(player.name)
    columns = validated_columns(tx, player, None)
    wrong_club = check_club(tx.actor, columns["club_id"])
    if wrong_club:
        raise ForbiddenError(wrong_club)

    warnings = []
    for known, is_slip in _similar_players(tx, player):
        if asks and is_slip:
            asked = question("similar_name", "There is already a player named {known}.", known=known.label)
            tx.ask(asked.offering(accept=phrase("{name} is someone else", name=player.name)))
        else:
            warnings.append(similar_name(player.name, known.name))

    player_id = tx.insert(tables.players, **columns, key=new_key(), anonymised=False, **tx.actor.as_reporter)
    ledger.add_first_standings(tx, tables.players.c.id == player_id)
    with ledger.updating_statements(tx, "checkpoint"):
        set_opening(tx, player_id, None, player.opening)
        set_aliases(tx, player_id, player.aliases)
        added = get(tx, player_id)
        audit.note(tx, Action.ADD, "player", player_id, after=facts_of(added))
    if player.member_through:
        dues.set_year(tx, player_id, player.member_through)
    return replace(added, warnings=warnings + check_aliases(tx, player_id, player.aliases))


def add_newcomer(tx: Writing, name: str, *, is_member: bool, is_namesake: bool = False) -> Player | None:
    """Add someone who turns up at an evening, by name alone. A member joins the actor's club.

    Return None, and add nobody, if a player has the name by now and no namesake was meant.
    """
    if Roster.for_pair(tx, name, name).named(name) and not is_namesake:
        return None
    club_id = tx.actor.club_id if is_member else None
    player = parse(NewPlayer, {"name": name, "club_id": club_id})
    not_a_name = why_not_a_name(player.name)
    if not_a_name:
        raise InvalidError(not_a_name)
    return add(tx, player, asks=not is_namesake)


def _similar_players(tx: Reading, player: NewPlayer) -> list[tuple[KnownPlayer, bool]]:
    """Return a few stored players who may be the new one, each with whether the names are at most a slip apart.

    Two who both have a member number are two people.
    """
    everyone = Roster(tx, ()).everyone
    search_keys = [known.search_key for known in everyone] + [fold(player.name)]
    similar = []
    for index, _, is_slip in near_pairs(search_keys, len(everyone)):
        known = everyone[index]
        if not (player.member_number and known.member_number):
            similar.append((known, is_slip))
    return similar[:_MOST_SIMILAR_NAMES]


def mark_removed(tx: Writing, ids: Collection[int]) -> None:
    """Mark players as removed, which takes them off every list, and free their member numbers, clubs and keys."""
    unused_key = "removed-" + tables.players.c.id.cast(String) + "-" + tables.players.c.key
    update = tables.players.update().where(tables.players.c.id.in_(ids))
    tx.db.execute(update.values(removed=True, member_number=None, club_id=None, key=unused_key))


def restore_removed(tx: Writing, ids: Collection[int]) -> None:
    """Put back on the lists those of the players who are removed, and log it. It is for when a match is restored."""
    removed = select(tables.players.c.id).where(tables.players.c.id.in_(ids), tables.players.c.removed)
    for player_id in tx.db.scalars(removed).all():
        tx.update(tables.players, player_id, removed=False, key=new_key())
        audit.note(tx, Action.RESTORE, "player", player_id)


def set_aliases(tx: Writing, player_id: int, aliases: list[str]) -> None:
    """Replace a player's stored aliases with these."""
    tx.db.execute(tables.aliases.delete().where(tables.aliases.c.player_id == player_id))
    if aliases:
        tx.db.execute(tables.aliases.insert(), [{"alias": alias, "player_id": player_id} for alias in set(aliases)])


def name_columns(name: str) -> dict[str, str]:
    """Return the three columns that store a name: as it is written, as it is compared, and as it is searched."""
    return {"name": name, "name_key": name_key(name), "search_key": fold(name)}


def new_key() -> str:
    """Return a random key for a player. It names the player across databases, so that exported namesakes stay apart."""
    return f"p{secrets.token_hex(8)}"


# Checks


def validated_columns(tx: Reading, player: NewPlayer, own_id: int | None) -> dict[str, Any]:
    """Return the values for the player's row, or refuse an unknown club, a wrong date, or a taken number or alias.

    `own_id` is that of the player who is corrected, whose own number and aliases do not count as taken.
    """
    faults = list(clubs.check_exists(tx, player.club_id))
    if player.opening:
        faults += check_figures(player.opening, tx.today, "opening.")
    faults += _check_dated_marks(player)
    refuse_errors(faults)
    conflicts = list(_check_not_taken(tx, player, own_id))
    if conflicts:
        raise ConflictError(*conflicts)
    return {
        **name_columns(player.name),
        "club_id": clubs.present_id(tx, player.club_id),
        "member_number": player.member_number,
        **player.model_dump(include={"country", *DATED_MARKS}),
        "start_rating": player.own_start_rating,
        "guest": bool(player.guest or player.guest_since or player.guest_until),
    }


def refuse_non_name(name: str) -> None:
    """Refuse a text that can never be a player's name, such as a score or a pair."""
    not_a_name = why_never_a_name(name)
    if not_a_name:
        raise InvalidError(not_a_name.at(field="name"))


def check_club(actor: Actor, club_id: int | None) -> Fault | None:
    """Return a fault if `actor` may not make someone a member of this club, and otherwise None."""
    if club_id is None or actor.acts_for(club_id):
        return None
    return fault("wrong_club", "A secretary adds members only to their own club.", field="club_id")


def check_aliases(tx: Reading, player_id: int, aliases: Collection[str]) -> list[Fault]:
    """Return a warning for each other player whose name is one of this player's aliases."""
    if not aliases:
        return []
    roster = Roster.for_references(tx, list(aliases))
    return [
        alias_is_a_name(alias, other)
        for alias in sorted(aliases)
        for other in roster.named(alias)
        if other.id != player_id
    ]


def _check_dated_marks(player: NewPlayer) -> Iterator[Fault]:
    """Yield the faults in the dates on which a player is a guest or unlisted. They may lie in the future."""
    for name in DATED_MARKS:
        day = getattr(player, name)
        if day:
            yield from check_date(day, date.max, name)
    if player.guest_since and player.guest_until and player.guest_until <= player.guest_since:
        yield fault("invalid_period", "The time as a guest must end after it begins.", field="guest_until")


def _check_not_taken(tx: Reading, player: NewPlayer, own_id: int | None) -> Iterator[Fault]:
    """Yield a fault for the member number and for each alias that belongs to a player other than `own_id`."""
    is_another = tables.players.c.id != (own_id or 0)
    if player.member_number:
        has_number = tables.players.c.member_number == player.member_number
        holder = tx.db.scalar(select(tables.players.c.name).where(has_number, is_another))
        if holder:
            yield number_taken(player.member_number, holder)
    if player.aliases:
        taken = (
            select(tables.aliases.c.alias, tables.players.c.name)
            .join(tables.players)
            .where(tables.aliases.c.alias.in_(player.aliases), is_another)
        )
        for alias, owner in tx.db.execute(taken):
            yield alias_taken(alias, owner)


def similar_name(name: str, known: str) -> Fault:
    """Return the warning that a new player's name is like a known player's."""
    return warning(
        "similar_name",
        "The new player {name} has a name like {known}. If they are one person, an admin can merge them.",
        name=name,
        known=known,
    )


def alias_is_a_name(alias: str, other: KnownPlayer) -> Fault:
    """Return the warning that an alias is also another player's name."""
    return warning(
        "alias_is_a_name",
        "The alias “{alias}” is also the name of {player}, so that name no longer says who is meant.",
        field="aliases",
        alias=alias,
        player=other.label,
    )


def alias_taken(alias: str, name: str) -> Fault:
    """Return the fault for an alias that already means the player `name`."""
    return fault("alias_taken", "“{alias}” already means {name}.", field="aliases", alias=alias, name=name)


def number_taken(number: str, name: str) -> Fault:
    """Return the fault for a member number that already belongs to the player `name`."""
    return fault(
        "member_number_taken",
        "The member number {number} belongs to {name}.",
        field="member_number",
        number=number,
        name=name,
    )
