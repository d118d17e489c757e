"""Players: adding them, correcting them, and finding them."""

import secrets
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

from pydantic import Field
from sqlalchemy import ColumnElement, and_, func, or_, select

from app.db import bulk
from app.db import tables as t
from app.faults import ConflictError, Fault, NotFoundError, fault, refuse_errors, warning
from app.names import fold, name_key, near_pairs, norwegian_order, tidy
from app.rules.result import check_date
from app.services import audit, clubs, ledger
from app.services.actors import Actor, Role
from app.services.archive import Reading, Record, Writing
from app.services.fields import Day, Id, Input, Label, MatchCount, Name, Rating, Reason, parse
from app.services.identity import ALIASES, Known, Roster, typed_reference, unknown_id
from app.services.notices import Notice
from app.services.paging import Page, Window, page_of
from app.services.timeline import END, start_of


class Opening(Input):
    """A rating and a match count carried over from an earlier list."""

    rating: Rating
    matches: MatchCount
    date: Day
    last_played: Day | None = Field(default=None, description="The same as `date`, if left out.")


class NewPlayer(Input):
    model_config = {"json_schema_extra": {"examples": [{"name": "Bjørn Ås", "member_number": "214"}]}}  # noqa: RUF012

    name: Name
    club_id: Id | None = None
    member_number: Label | None = None
    aliases: list[Name] = Field(default=[], max_length=50)
    opening: Opening | None = Field(default=None, description="Only an admin may set this.")


class PlayerCorrection(Input):
    """Only the fields that are sent change; null clears one."""

    name: Name | None = None
    club_id: Id | None = None
    member_number: Label | None = None
    aliases: list[Name] | None = Field(default=None, max_length=50)
    opening: Opening | None = None
    reason: Reason | None = None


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
    warnings: list[Notice] = field(default_factory=list)


p, m = t.players.c, t.matches.c
IS_LIVE = p.merged_into.is_(None)
_PLAYERS = (
    select(t.players, t.clubs.c.name.label("club"), *t.standings.c["rating", "matches", "last_played"])
    .join(t.standings)
    .outerjoin(t.clubs, t.clubs.c.id == p.club_id)
)


def name_columns(name: str) -> dict[str, str]:
    return {"name": name, "name_key": name_key(name), "search_key": fold(name)}


def opening_columns(opening: Opening | None) -> dict[str, Any]:
    return {
        "opening_rating": opening and opening.rating,
        "opening_matches": opening and opening.matches,
        "opening_date": opening and opening.date,
        "opening_last_played": opening and (opening.last_played or opening.date),
    }


def opening_of(row: Record) -> Opening | None:
    if row.opening_date is None:
        return None
    return Opening(
        rating=row.opening_rating,
        matches=row.opening_matches,
        date=row.opening_date,
        last_played=row.opening_last_played,
    )


def new_key() -> str:
    """Names a player across databases, so that exported namesakes stay apart."""
    return f"p{secrets.token_hex(8)}"


def stored(tx: Reading, player_id: int) -> Record:
    """The player's row. The id of a merged duplicate leads to the player who stays."""
    row = tx.row(t.players, player_id, unknown_id(player_id))
    return row if row.merged_into is None else stored(tx, row.merged_into)


def get(tx: Reading, player_id: int) -> Player:
    staying = select(func.coalesce(p.merged_into, p.id)).where(p.id == player_id).correlate(None)
    if found := _players(tx, p.id == staying.scalar_subquery()):
        return found[0]
    raise NotFoundError(unknown_id(player_id))


def _players(tx: Reading, which: ColumnElement[bool]) -> list[Player]:
    rows = tx.db.execute(_PLAYERS.where(which)).all()
    aliases = defaultdict(list)
    for alias, owner in tx.db.execute(ALIASES.where(t.aliases.c.player_id.in_([r.id for r in rows]))):
        aliases[owner].append(alias)
    return [
        Player(
            *(r.id, r.name, r.club, r.club_id, r.member_number, sorted(aliases[r.id])),
            *(r.rating, r.matches, r.last_played, r.start_rating, opening_of(r), r.anonymised),
        )
        for r in sorted(rows, key=lambda row: (norwegian_order(row.name), row.id))
    ]


def ids_fitting(tx: Reading, text: str) -> set[int]:
    """Players with every word of `text` in a present or merged name, or with that number or alias."""
    words = fold(text).split()[:10] or [text]
    fits = or_(
        and_(*(p.search_key.contains(word, autoescape=True) for word in words)),
        p.member_number == tidy(text),
        p.id.in_(select(t.aliases.c.player_id).where(t.aliases.c.alias == tidy(text))),
    )
    return set(tx.db.scalars(select(func.coalesce(p.merged_into, p.id)).where(fits)))


def search(tx: Reading, text: str | None, window: Window, *, club_id: int | None = None) -> Page[Player]:
    """In Norwegian order of name."""
    query = select(p.id, p.name).where(IS_LIVE, *([] if club_id is None else [p.club_id == club_id]))
    found: Sequence[Any] = tx.db.execute(query).all()
    if text and text.strip():
        fitting = ids_fitting(tx, text)
        found = [row for row in found if row.id in fitting]
    page = page_of(sorted(found, key=lambda row: (norwegian_order(row.name), row.id)), window)
    return Page(_players(tx, p.id.in_([row.id for row in page.items])), page.following)


def add(tx: Writing, player: NewPlayer) -> Player:
    tx.actor.require(Role.ADMIN if player.opening else Role.SECRETARY)
    values = _checked(tx, player, None)
    known = Roster(tx, ()).everyone
    near = near_pairs([*(each.search_key for each in known), fold(player.name)], len(known)).pairs
    origin = {"key": new_key(), "start_rating": tx.settings.start_rating, "anonymised": False}
    player_id = tx.insert(t.players, **values, **origin, **tx.actor.as_reporter)
    ledger.enrol(tx, p.id == player_id)
    _set_aliases(tx, player_id, player.aliases)
    added = get(tx, player_id)
    audit.note(tx, "add", "player", player_id, after=facts_of(added))
    return replace(added, warnings=[similar_name(player.name, known[twin].name) for _, twin in near])


def similar_name(name: str, known: str) -> Fault:
    return warning(
        "similar_name",
        "The new player {name} has a name like {known}. If they are one person, an admin can merge them.",
        name=name,
        known=known,
    )


def reference_to(tx: Reading, player_id: int) -> str:
    """What to write in a form to mean this player: the name, and for a namesake the number or id too."""
    name = (row := stored(tx, player_id)).name
    fitting = Roster.fitting(tx, name, name).named(name)
    is_enough = len(fitting) == 1 and typed_reference(name) == name
    return name if is_enough else next(each.label for each in fitting if each.id == row.id)


def facts_of(player: Player) -> dict[str, Any]:
    opening = player.opening and player.opening.model_dump(mode="json")
    return {key: getattr(player, key) for key in NewPlayer.model_fields} | {"opening": opening}


def may_change(actor: Actor, row: Record) -> bool:
    """A secretary corrects the club's own members and the players that it added."""
    is_member = row.club_id is not None and actor.owns(None, row.club_id)
    return is_member or actor.owns(row.reporter_id, row.reporter_club_id)


def correct(tx: Writing, player_id: int, correction: PlayerCorrection) -> Player:
    row = stored(tx, player_id)
    tx.actor.require(Role.ADMIN if "opening" in correction.model_fields_set else Role.SECRETARY)
    if not may_change(tx.actor, row):
        tx.actor.require_owner(row.reporter_id, row.reporter_club_id)
    before = facts_of(get(tx, row.id))
    changed = before | correction.model_dump(exclude_unset=True, exclude={"reason"})
    player = parse(NewPlayer, changed | {"aliases": changed["aliases"] or []})
    if row.anonymised and (player.name != row.name or player.aliases or player.member_number):
        raise ConflictError(fault("anonymised", "An anonymised player cannot be given a name or a number."))
    tx.update(t.players, row.id, **_checked(tx, player, row.id))
    if set(player.aliases) != set(before["aliases"]):  # Untouched aliases still belong to their import.
        _set_aliases(tx, row.id, player.aliases)
    if opening_columns(player.opening) != opening_columns(opening_of(row)):
        rerate(tx, [row.id])
    after = get(tx, row.id)
    audit.note(tx, "correct", "player", row.id, reason=correction.reason, before=before, after=facts_of(after))
    return after


def former_names(tx: Reading) -> dict[str, int]:
    """The key of each name that a player had before a correction, with that player's id."""
    a = t.audit.c
    query = select(a.before, p.id, p.name_key).join(t.players, p.id == a.subject_id)
    rows = tx.db.execute(query.where(a.subject == "player", a.action == "correct").order_by(a.id))
    return {key: row.id for row in rows if (key := name_key(row.before["name"])) != row.name_key}


def plays_in(ids: Sequence[int]) -> ColumnElement[bool]:
    return m.winner_id.in_(ids) | m.loser_id.in_(ids)


def first_played(tx: Reading, ids: Sequence[int]) -> date | None:
    earliest = select(func.min(m.played_on)).where(~m.voided)
    days = [tx.db.scalar(earliest.where(plays_in(some))) for some in bulk.batches(ids)]
    return min(filter(None, days), default=None)


def rerate(tx: Writing, ids: Sequence[int]) -> None:
    """Replay from these players' first match, after their origin or their identity has changed."""
    day = first_played(tx, ids)
    ledger.replay_from(tx, start_of(day) if day else END, touched=ids)


def check_opening(opening: Opening, today: date) -> Iterator[Fault]:
    yield from check_date(opening.date, today, "opening.date")
    if opening.last_played and opening.last_played > opening.date:
        yield fault(
            "invalid_opening",
            "The date last played cannot come after the date of the opening balance.",
            field="opening.last_played",
        )
    elif opening.last_played:
        yield from check_date(opening.last_played, date.max, "opening.last_played")


def check_opening_comes_first(tx: Reading, opening: Opening | None, ids: Sequence[int]) -> Iterator[Fault]:
    if opening and (day := first_played(tx, ids)) and day < opening.date:
        yield fault(
            "opening_conflict",
            "There is a match on {day}, before the opening balance of {opened}. Correct one of them first.",
            field="opening.date",
            day=day,
            opened=opening.date,
        )


def _checked(tx: Reading, player: NewPlayer, own_id: int | None) -> dict[str, Any]:
    refuse_errors(
        [
            *clubs.check_exists(tx, player.club_id),
            *(check_opening(player.opening, tx.today) if player.opening else ()),
        ]
    )
    conflicts = list(_check_free(tx, player, own_id))
    if own_id is not None:
        conflicts += check_opening_comes_first(tx, player.opening, [own_id])
    if conflicts:
        raise ConflictError(*conflicts)
    identity = {"club_id": player.club_id, "member_number": player.member_number}
    return name_columns(player.name) | identity | opening_columns(player.opening)


def _check_free(tx: Reading, player: NewPlayer, own_id: int | None) -> Iterator[Fault]:
    holder = select(p.name).where(p.member_number == player.member_number, p.id != (own_id or 0))
    if player.member_number and (name := tx.db.scalar(holder)):
        yield number_taken(player.member_number, name)
    taken = select(t.aliases.c.alias, p.name).join(t.players).where(t.aliases.c.alias.in_(player.aliases))
    for alias, name in tx.db.execute(taken.where(p.id != (own_id or 0))) if player.aliases else ():
        yield alias_taken(alias, name)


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


def _set_aliases(tx: Writing, player_id: int, aliases: list[str]) -> None:
    tx.db.execute(t.aliases.delete().where(t.aliases.c.player_id == player_id))
    if aliases:
        tx.db.execute(t.aliases.insert(), [{"alias": alias, "player_id": player_id} for alias in set(aliases)])


def likely_duplicates(tx: Reading) -> list[tuple[Player, Player]]:
    """Pairs with near names, the older first. Two who have played each other are two people."""
    known: list[Known] = Roster(tx, ()).everyone
    pairs = [(known[old].id, known[new].id) for new, old in near_pairs([k.search_key for k in known]).pairs]
    found = {player.id: player for player in _players(tx, p.id.in_([each for pair in pairs for each in pair]))}
    return [(found[old], found[new]) for old, new in pairs if first_meeting(tx, old, new) is None]


def first_meeting(tx: Reading, one: int, other: int) -> int | None:
    """The id of a match between the two that is not voided."""
    both = m.winner_id.in_([one, other]) & m.loser_id.in_([one, other])
    match_id: int | None = tx.db.scalar(select(func.min(m.id)).where(both, ~m.voided))
    return match_id
