"""Adding players, correcting them, and showing them."""

import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

from pydantic import Field, StrictBool
from sqlalchemy import ColumnElement, Integer, String, bindparam, or_, select

from app.db import bulk, tables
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
from app.services.players import membership
from app.services.players.checkpoints import Opening, check_figures, openings, set_opening
from app.services.players.identity import ALIASES, KnownPlayer, Roster, unknown_id
from app.services.players.membership import FormerClub
from app.services.players.name_checks import why_never_a_name, why_not_a_name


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


@dataclass(frozen=True, slots=True)
class Player:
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
    """Those of merged duplicates, which still lead to this player."""
    country: str | None = None
    guest: bool = False
    """Today."""
    club_since: date | None = None
    """The day of the last transfer."""
    former_clubs: list[FormerClub] = field(default_factory=list)
    guest_since: date | None = None
    guest_until: date | None = None
    unlisted_since: date | None = None
    own_start_rating: float | None = None

    @property
    def version(self) -> int:
        return version_of(self.id, facts_of(self))

    @property
    def is_marked_as_guest(self) -> bool:
        return bool(self.guest or self.guest_since or self.guest_until)

    def is_guest_on(self, day: date) -> bool:
        return self.is_marked_as_guest and (self.guest_since or day) <= day < (self.guest_until or date.max)


@dataclass(slots=True)
class _WithStanding(PlayerRow):
    club: str | None
    rating: float
    matches: int
    last_played: date | None


IS_LIVE = tables.players.c.merged_into.is_(None) & ~tables.players.c.removed
DATED_MARKS = ("guest_since", "guest_until", "unlisted_since")
REMOVED = fault("player_removed", "This player was removed when an import was undone.")
_IDS = bindparam("ids", type_=Integer, expanding=True)
_PLAYERS = (
    select(tables.players, tables.clubs.c.name.label("club"), *tables.standings.c["rating", "matches", "last_played"])
    .join(tables.standings)
    .outerjoin(tables.clubs, tables.clubs.c.id == tables.players.c.club_id)
    .where(tables.players.c.id.in_(_IDS))
)
_THEIR_ALIASES = ALIASES.where(tables.aliases.c.player_id.in_(_IDS))
_THEIR_OTHER_NUMBERS = select(tables.players.c.merged_into, tables.players.c.member_number).where(
    tables.players.c.merged_into.in_(_IDS)
)


def is_guest_on(day: Any) -> ColumnElement[bool]:
    """`PlayerRow.is_guest_on` for a query."""
    has_begun = or_(tables.players.c.guest_since.is_(None), tables.players.c.guest_since <= day)
    return (
        tables.players.c.guest
        & has_begun
        & or_(tables.players.c.guest_until.is_(None), tables.players.c.guest_until > day)
    )


def name_columns(name: str) -> dict[str, str]:
    return {"name": name, "name_key": name_key(name), "search_key": fold(name)}


def new_key() -> str:
    """Names a player across databases, so that exported namesakes stay apart."""
    return f"p{secrets.token_hex(8)}"


def get_row(tx: Reading, player_id: int) -> PlayerRow:
    """The player's row. The id of a merged duplicate leads to the player who stays."""
    row = tx.stored(PlayerRow, player_id, unknown_id(player_id))
    return row if row.merged_into is None else get_row(tx, row.merged_into)


def ids_of(tx: Reading, player_id: int) -> list[int]:
    """The player's own id, and those of the duplicates that were merged into it."""
    return list(
        tx.db.scalars(
            select(tables.players.c.id).where(
                (tables.players.c.id == player_id) | (tables.players.c.merged_into == player_id)
            )
        )
    )


def merged_ids(tx: Reading) -> dict[int, int]:
    """Return the player who stays, by the id of each merged duplicate."""
    rows = tx.db.execute(
        select(tables.players.c.id, tables.players.c.merged_into).where(tables.players.c.merged_into.is_not(None))
    )
    return {duplicate: stays for duplicate, stays in rows if stays}


def names_of(tx: Reading, ids: Iterable[int]) -> dict[int, str]:
    query = select(tables.players.c.id, tables.players.c.name).where(tables.players.c.id.in_(_IDS))
    return dict(row for some in bulk.batches(ids) for row in bulk.plain_rows(tx.db, query, ids=some))


def get(tx: Reading, player_id: int) -> Player:
    return get_many(tx, [get_row(tx, player_id).id])[0]


def get_many(tx: Reading, ids: Iterable[int]) -> list[Player]:
    """In Norwegian order of name."""
    chosen = {"ids": list(ids)}
    rows = [_WithStanding.of(row) for row in tx.db.execute(_PLAYERS, chosen)]
    aliases = defaultdict(list)
    for alias, owner in tx.db.execute(_THEIR_ALIASES, chosen):
        aliases[owner].append(alias)
    numbers: dict[int | None, list[str]] = defaultdict(list)
    for owner_id, number in tx.db.execute(_THEIR_OTHER_NUMBERS, chosen):
        numbers[owner_id] += [number] if number else []
    former = membership.former_clubs(tx, tables.players.c.id.in_(chosen["ids"]))
    opened, starts = (
        openings(tx, tables.checkpoints.c.player_id.in_(chosen["ids"])),
        ledger.start_ratings(tx, tables.players.c.id.in_(chosen["ids"])),
    )
    return [
        Player(
            id=r.id,
            name=r.name,
            club=r.club,
            club_id=r.club_id,
            member_number=r.member_number,
            aliases=sorted(aliases[r.id]),
            rating=r.rating if r.last_played else starts[r.id],
            matches=r.matches,
            last_played=r.last_played,
            start_rating=starts[r.id],
            opening=opened.get(r.id),
            anonymised=r.anonymised,
            removed=r.removed,
            other_member_numbers=sorted(numbers[r.id]),
            country=r.country,
            guest=r.is_guest_on(tx.today),
            club_since=former[r.id][-1].until if former[r.id] else None,
            former_clubs=former[r.id],
            guest_since=r.guest_since,
            guest_until=r.guest_until,
            unlisted_since=r.unlisted_since,
            own_start_rating=r.start_rating,
        )
        for r in sorted(rows, key=lambda row: (norwegian_order(row.name), row.id))
    ]


def add(tx: Writing, player: NewPlayer, *, asks: bool = False) -> Player:
    """A name like a known one gives a warning, or if it `asks`, a question."""
    sets_rating = player.opening or player.own_start_rating is not None
    tx.actor.authorise(Permission.SET_RATINGS if sets_rating else Permission.EDIT_PLAYERS)
    refuse_non_name(player.name)
    values = validated_columns(tx, player, None)
    if wrong := check_club(tx.actor, values["club_id"]):
        raise ForbiddenError(wrong)
    known = Roster(tx, ()).everyone
    near = [
        (known[twin], is_slip)
        for twin, _, is_slip in near_pairs([*(each.search_key for each in known), fold(player.name)], len(known))
        if not (player.member_number and known[twin].member_number)
    ][:5]
    for twin in (twin for twin, is_slip in near if asks and is_slip):
        asked = question("similar_name", "There is already a player named {known}.", known=twin.label)
        tx.ask(asked.offering(accept=phrase("{name} is someone else", name=player.name)))
    origin = {"key": new_key(), "anonymised": False}
    player_id = tx.insert(tables.players, **values, **origin, **tx.actor.as_reporter)
    ledger.enrol(tx, tables.players.c.id == player_id)
    with ledger.accounting(tx, "checkpoint"):
        set_opening(tx, player_id, None, player.opening)
        set_aliases(tx, player_id, player.aliases)
        added = get(tx, player_id)
        audit.note(tx, Action.ADD, "player", player_id, after=facts_of(added))
    warnings = [similar_name(player.name, twin.name) for twin, is_slip in near if not (asks and is_slip)]
    return replace(added, warnings=warnings + check_aliases(tx, player_id, player.aliases))


def check_club(actor: Actor, club_id: int | None) -> Fault | None:
    """Whether `actor` may make someone a member of this club."""
    if club_id is None or actor.acts_for(club_id):
        return None
    return fault("wrong_club", "A secretary adds members only to their own club.", field="club_id")


def add_newcomer(tx: Writing, name: str, *, is_member: bool, is_namesake: bool = False) -> Player | None:
    """Add someone who turns up at an evening. None if the name is known by now, and no namesake was meant."""
    if Roster.for_pair(tx, name, name).named(name) and not is_namesake:
        return None
    player = parse(NewPlayer, {"name": name, "club_id": tx.actor.club_id if is_member else None})
    if wrong := why_not_a_name(player.name):
        raise InvalidError(wrong)
    return add(tx, player, asks=not is_namesake)


def similar_name(name: str, known: str) -> Fault:
    return warning(
        "similar_name",
        "The new player {name} has a name like {known}. If they are one person, an admin can merge them.",
        name=name,
        known=known,
    )


def facts_of(player: Player) -> dict[str, Any]:
    opening = player.opening and player.opening.model_dump(mode="json")
    facts = {key: getattr(player, key) for key in NewPlayer.model_fields}
    facts |= {key: day.isoformat() for key, day in facts.items() if isinstance(day, date)}
    facts["guest"] = player.is_marked_as_guest
    history = [{"club_id": each.club_id, "until": each.until.isoformat()} for each in player.former_clubs]
    return facts | {"opening": opening, "other_member_numbers": player.other_member_numbers, "former_clubs": history}


def name_as_stored(tx: Reading, player_id: int) -> str:
    """A merged duplicate's own name, and not that of the player who stays."""
    return tx.stored(PlayerRow, player_id, unknown_id(player_id)).name


def mark_removed(tx: Writing, ids: Collection[int]) -> None:
    """Take players off every list, and free what only one player may have."""
    freed = {
        "member_number": None,
        "club_id": None,
        "key": "removed-" + tables.players.c.id.cast(String) + "-" + tables.players.c.key,
    }
    tx.db.execute(tables.players.update().where(tables.players.c.id.in_(ids)).values(removed=True, **freed))


def restore_removed(tx: Writing, ids: Collection[int]) -> None:
    """For when one of their matches is restored."""
    for player_id in tx.db.scalars(
        select(tables.players.c.id).where(tables.players.c.id.in_(ids), tables.players.c.removed)
    ).all():
        tx.update(tables.players, player_id, removed=False, key=new_key())
        audit.note(tx, Action.RESTORE, "player", player_id)


def refuse_non_name(name: str) -> None:
    if wrong := why_never_a_name(name):
        raise InvalidError(wrong.at(field="name"))


def validated_columns(tx: Reading, player: NewPlayer, own_id: int | None) -> dict[str, Any]:
    refuse_errors(
        [
            *clubs.check_exists(tx, player.club_id),
            *(check_figures(player.opening, tx.today, "opening.") if player.opening else ()),
            *_check_marks(player),
        ]
    )
    if conflicts := list(_check_free(tx, player, own_id)):
        raise ConflictError(*conflicts)
    identity: dict[str, Any] = {"club_id": clubs.present_id(tx, player.club_id), "member_number": player.member_number}
    identity |= player.model_dump(include={"country", *DATED_MARKS}) | {"start_rating": player.own_start_rating}
    return (
        name_columns(player.name) | identity | {"guest": bool(player.guest or player.guest_since or player.guest_until)}
    )


def _check_marks(player: NewPlayer) -> Iterator[Fault]:
    for name in DATED_MARKS:
        yield from check_date(day, date.max, name) if (day := getattr(player, name)) else ()
    if player.guest_since and player.guest_until and player.guest_until <= player.guest_since:
        yield fault("invalid_period", "The time as a guest must end after it begins.", field="guest_until")


def _check_free(tx: Reading, player: NewPlayer, own_id: int | None) -> Iterator[Fault]:
    holder = select(tables.players.c.name).where(
        tables.players.c.member_number == player.member_number, tables.players.c.id != (own_id or 0)
    )
    if player.member_number and (name := tx.db.scalar(holder)):
        yield number_taken(player.member_number, name)
    taken = (
        select(tables.aliases.c.alias, tables.players.c.name)
        .join(tables.players)
        .where(tables.aliases.c.alias.in_(player.aliases))
    )
    for alias, name in tx.db.execute(taken.where(tables.players.c.id != (own_id or 0))) if player.aliases else ():
        yield alias_taken(alias, name)


def check_aliases(tx: Reading, player_id: int, aliases: Collection[str]) -> list[Fault]:
    roster = Roster.for_references(tx, list(aliases)) if aliases else Roster(tx, ())
    return [alias_is_a_name(a, other) for a in sorted(aliases) for other in roster.named(a) if other.id != player_id]


def alias_is_a_name(alias: str, other: KnownPlayer) -> Fault:
    return warning(
        "alias_is_a_name",
        "The alias “{alias}” is also the name of {player}, so that name no longer says who is meant.",
        field="aliases",
        alias=alias,
        player=other.label,
    )


def alias_taken(alias: str, name: str) -> Fault:
    return fault("alias_taken", "“{alias}” already means {name}.", field="aliases", alias=alias, name=name)


def number_taken(number: str, name: str) -> Fault:
    return fault(
        "member_number_taken",
        "The member number {number} belongs to {name}.",
        field="member_number",
        number=number,
        name=name,
    )


def set_aliases(tx: Writing, player_id: int, aliases: list[str]) -> None:
    tx.db.execute(tables.aliases.delete().where(tables.aliases.c.player_id == player_id))
    if aliases:
        tx.db.execute(tables.aliases.insert(), [{"alias": alias, "player_id": player_id} for alias in set(aliases)])
