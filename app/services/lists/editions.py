"""Editions: the list as Norpunkt printed it. Only anonymising ever changes one."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields
from datetime import date, datetime
from heapq import nlargest, nsmallest
from itertools import starmap
from operator import attrgetter
from typing import Any

from pydantic import Field, StrictBool
from sqlalchemy import ColumnElement, func, select

from app.db import bulk, tables
from app.faults import ConflictError, InvalidError, NotFoundError, fault, refuse_errors
from app.names import label_key
from app.rating.formula import printed
from app.rating.listing import ListingRule, Unlisted
from app.rating.regulation import Regulation
from app.rules.result import check_date
from app.services import ledger
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import MAX_ID, Day, Input, Label
from app.services.core.paging import Page, Window, page_from
from app.services.lists import counting, rankings
from app.services.lists.proofs import Line, Proof, differences

_NAMED = 5
"""How many climbers, fallers and most active players the facts name."""


class NewEdition(Input):
    title: Label = Field(examples=["Norpunkt 2/2025"])
    as_of: Day = Field(examples=["2025-06-30"])
    official: StrictBool = True
    proof: str | None = Field(
        default=None,
        description="From `GET /editions/proof`, or the code on its PDF. Nothing is published if the list has changed.",
        examples=[None],
    )


@dataclass(slots=True)
class EditionRow:
    """The movement is since the edition before, and null where there is nothing to compare with."""

    rank: int
    player_id: int
    name: str
    club: str | None
    rating: float
    matches: int
    last_played: date | None
    official: bool
    unlisted: Unlisted | None
    rank_change: int | None
    """Positive for a climb."""
    rating_change: float | None
    matches_played: int | None
    new: bool
    symbol: str | None = None
    title: str | None = None
    play_change: float | None = None
    """What the player's new matches gave. With `adjustment`, it adds up to `rating_change`."""
    adjustment: float | None = None
    is_back: bool = False
    """On the list again, after an absence. Such a player is not `new`."""

    @property
    def by_play(self) -> float | None:
        """An edition from before release 2.0.0 has only the whole change."""
        return self.rating_change if self.play_change is None else self.play_change


@dataclass(frozen=True)
class Edition:
    id: int
    title: str
    as_of: date
    official: bool
    listing_rule: ListingRule
    previous_id: int | None
    matches_rated: int
    """Since the edition before, or in all where there is none."""
    published_at: datetime
    withdrawn: bool
    regulation: Regulation = field(kw_only=True)
    """The one that it was published under."""
    previous_title: str | None = field(default=None, kw_only=True)
    previous_withdrawn: bool = field(default=False, kw_only=True)


@dataclass(frozen=True)
class EditionFacts(Edition):
    """For the editor's column. Climbers and fallers are by play."""

    players: int
    climbers: list[EditionRow]
    fallers: list[EditionRow]
    most_active: list[EditionRow]
    newcomers: list[EditionRow]
    returners: list[EditionRow] = field(kw_only=True)


_before = tables.editions.alias("previous")
_EDITIONS = (
    select(tables.editions, _before.c.title.label("previous_title"), _before.c.withdrawn.label("previous_withdrawn"))
    .outerjoin(_before, _before.c.id == tables.editions.c.previous_id)
    .order_by(tables.editions.c.as_of.desc(), tables.editions.c.id.desc())
)
_AS_LISTED: Callable[[object], Any] = attrgetter(*(each.name for each in fields(EditionRow)[:9]))
_BY_PLAY = func.coalesce(tables.edition_rows.c.play_change, tables.edition_rows.c.rating_change)
_FROZEN = [column.name for column in tables.edition_rows.c if not column.primary_key]


def _editions(tx: Reading, *which: ColumnElement[bool]) -> list[Edition]:
    rows = tx.db.execute(_EDITIONS.where(*which))
    return [
        Edition(
            *(row.id, row.title, row.as_of, row.official, Regulation(**row.regulation).listing_rule),
            *(row.previous_id, row.matches_rated, row.published_at, row.withdrawn),
            regulation=Regulation(**row.regulation),
            previous_title=row.previous_title,
            previous_withdrawn=bool(row.previous_withdrawn),
        )
        for row in rows
    ]


def newest_first(tx: Reading) -> list[Edition]:
    return _editions(tx, ~tables.editions.c.withdrawn)


def latest(tx: Reading) -> Edition:
    if found := newest_first(tx):
        return found[0]
    raise NotFoundError(fault("no_edition", "No editions yet."))


def get(tx: Reading, edition_id: int) -> Edition:
    if found := _editions(tx, tables.editions.c.id == edition_id):
        return found[0]
    raise NotFoundError(fault("unknown_edition", "There is no edition with id {id}.", id=edition_id))


def frozen(tx: Reading, edition_id: int) -> tuple[Edition, list[EditionRow]]:
    return _standing(tx, edition_id), _rows(tx, edition_id)


def frozen_page(tx: Reading, edition_id: int, window: Window) -> Page[EditionRow]:
    within = tables.edition_rows.c.position.between(window.offset, min(window.offset + window.limit, MAX_ID))
    return page_from(_rows(tx, _standing(tx, edition_id).id, within), window)


def _standing(tx: Reading, edition_id: int) -> Edition:
    if (edition := get(tx, edition_id)).withdrawn:
        raise NotFoundError(fault("edition_withdrawn", "This edition has been withdrawn."))
    return edition


def _rows(
    tx: Reading, edition_id: int, *which: ColumnElement[bool], by: ColumnElement[Any] | None = None
) -> list[EditionRow]:
    """In their order, or else the few with the highest figure `by`."""
    columns = (
        tables.edition_rows.c[each.name]
        if each.name in tables.edition_rows.c
        else tables.edition_rows.c.unlisted.is_(None)
        for each in fields(EditionRow)
    )
    query = select(*columns).where(tables.edition_rows.c.edition_id == edition_id, *which)
    query = (
        query.order_by(tables.edition_rows.c.position)
        if by is None
        else query.where(by > 0).order_by(by.desc(), tables.edition_rows.c.position).limit(_NAMED)
    )
    return list(starmap(EditionRow, tx.db.execute(query).all()))


def facts(edition: Edition, rows: list[EditionRow]) -> EditionFacts:
    def top(name: str, sign: int = 1) -> list[EditionRow]:
        first = (nlargest if sign > 0 else nsmallest)(_NAMED, filter(figure := attrgetter(name), rows), figure)
        return [row for row in first if figure(row) * sign > 0]

    return EditionFacts(
        **vars(edition),
        players=len(rows),
        climbers=top("by_play"),
        fallers=top("by_play", -1),
        most_active=top("matches_played"),
        newcomers=[row for row in rows if row.new],
        returners=[row for row in rows if row.is_back],
    )


def facts_of(tx: Reading, edition_id: int) -> EditionFacts:
    if (edition := get(tx, edition_id)).withdrawn:
        return facts(edition, [])
    climbers, fallers, most_active = (
        _rows(tx, edition_id, by=figure) for figure in (_BY_PLAY, -_BY_PLAY, tables.edition_rows.c.matches_played)
    )
    count = tx.db.execute(select(func.count()).where(tables.edition_rows.c.edition_id == edition_id)).scalar_one()
    named: dict[str, Any] = {"climbers": climbers, "fallers": fallers, "most_active": most_active}
    return EditionFacts(
        **vars(edition),
        players=count,
        **named,
        newcomers=_rows(tx, edition_id, tables.edition_rows.c.new),
        returners=_rows(tx, edition_id, tables.edition_rows.c.is_back),
    )


def preview(tx: Reading, new: NewEdition) -> tuple[Edition, list[EditionRow]]:
    """The edition before is the latest standing one of the same kind that is not dated later."""
    refuse_errors(check_date(new.as_of, tx.today, "as_of"))
    if holder := next((x for x in newest_first(tx) if label_key(x.title) == label_key(new.title)), None):
        raise ConflictError(
            fault(
                "title_taken",
                "An edition with this title is published already. Choose another title, or withdraw it first.",
                field="title",
                edition_id=holder.id,
            )
        )
    listed = rankings.ranking(tx, as_of=new.as_of, official=new.official).rows
    if not listed:
        raise _empty(tx, new)
    of_its_kind = _editions(tx, ~tables.editions.c.withdrawn, tables.editions.c.official == new.official)
    previous = next((each for each in of_its_kind if each.as_of <= new.as_of), None)
    later = max((each for each in of_its_kind if each.as_of > new.as_of), key=attrgetter("id"), default=None)
    before, after = (counting.Published(each.id, each.as_of) if each else None for each in (previous, later))
    found = counting.count(tx, new.as_of, before, after)
    earlier = _rows_by_present_id(tx, previous.id) if previous else {}
    arrived = {each.player_id for each in listed} - earlier.keys() if previous else set()
    back, rows = _listed_before(tx, previous, arrived) if previous and arrived else set(), []
    for now in listed:
        _, rank, rating, _ = earlier.get(key := now.player_id, (0, 0, 0, 0))
        change, play, adjustment = counting.split(rating, now.rating, found.play.get(key)) if rank else (None,) * 3
        movement: Any = (
            rank - now.rank if rank else None,
            change,
            found.played.get(key, 0),
            key in arrived and key not in back,
        )
        movement += now.symbol, now.title, play, adjustment, key in back
        rows.append(EditionRow(*_AS_LISTED(now), *movement))
    regulation = tx.regulations.on(new.as_of)
    about = (regulation.listing_rule, previous.id if previous else None, found.matches, tx.now, False)
    return Edition(
        0,
        new.title,
        new.as_of,
        new.official,
        *about,
        regulation=regulation,
        previous_title=previous.title if previous else None,
    ), rows


def _listed_before(tx: Reading, previous: Edition, ids: set[int]) -> set[int]:
    """Those who stand in an earlier edition, or who had the matches to be official but were inactive."""
    p, rule, found = tables.players.c, previous.listing_rule, set[int]()
    printed_before = (
        select(func.coalesce(p.merged_into, p.id)).join_from(tables.players, tables.edition_rows).join(tables.editions)
    )
    printed_before = printed_before.where(
        ~tables.editions.c.withdrawn,
        tables.editions.c.official == previous.official,
        tables.editions.c.as_of <= previous.as_of,
    )
    for some in bulk.batches(ids):
        found.update(tx.db.scalars(printed_before.where(p.id.in_(some) | p.merged_into.in_(some)).distinct()))
    for then in ledger.states_before(tx, ledger.end_of(previous.as_of), ids - found):
        if then.last_played and rule.why_unlisted(then.matches, then.last_played, previous.as_of) == "inactive":
            found.add(then.player_id)
    return found


def proof_of(edition: Edition, rows: list[EditionRow]) -> Proof:
    """It covers all that a reader sees but the title, which the editor gives."""
    content = [edition.as_of, edition.listing_rule, edition.previous_id, edition.matches_rated]
    shown = attrgetter(*(name for name in _FROZEN if name != "rating"))
    content += ((printed(row.rating), shown(row)) for row in rows)
    return Proof.of(content, {row.player_id: Line.of(row.rating, row.matches, row.name, row.club) for row in rows})


def _require_unchanged(tx: Reading, then: Proof, now: Proof) -> None:
    if then.code == now.code:
        return
    names = dict(tx.db.execute(select(tables.players.c.id, tables.players.c.name)).all())
    summary = fault(
        "proof_outdated",
        "The list has changed since the proof, so nothing is published. Read the new proof, and publish again.",
    )
    found = list(differences(then, now, names))
    if then.lines and not found:
        found = [fault("proof_outdated", "No rating has changed, but a date, a count or the edition before has.")]
    raise ConflictError(summary, *found)


def _rows_by_present_id(tx: Reading, edition_id: int) -> dict[int, tuple[int, int, float, int]]:
    """Id, rank, rating and matches. Of two rows that are merged since, the one with more matches stands for both."""
    p, own = (
        tables.players.c,
        select(
            tables.edition_rows.c.player_id,
            tables.edition_rows.c.rank,
            tables.edition_rows.c.rating,
            tables.edition_rows.c.matches,
        ).where(tables.edition_rows.c.edition_id == edition_id),
    )
    found = {row[0]: row for row in bulk.plain_rows(tx.db, own)}
    for gone, stays in bulk.plain_rows(tx.db, select(p.id, p.merged_into).where(p.merged_into.is_not(None))):
        if both := [found[each] for each in (stays, gone) if each in found]:
            found[stays] = max(both, key=lambda row: (row[3], row[1]))
    return found


def _empty(tx: Reading, new: NewEdition) -> InvalidError:
    if new.official and rankings.ranking(tx, as_of=new.as_of).rows:
        return InvalidError(
            fault(
                "empty_list",
                "Nobody is on the official list on {day}: it takes {least:rated match|rated matches}, "
                "one of them recent. Choose another date, or publish the list of everyone.",
                field="as_of",
                day=new.as_of,
                least=tx.regulations.on(new.as_of).min_matches,
            )
        )
    return InvalidError(
        fault("empty_list", "Nobody has a rating on {day}. Choose a later date.", field="as_of", day=new.as_of)
    )


def publish(tx: Writing, new: NewEdition) -> EditionFacts:
    tx.actor.authorise(Permission.PUBLISH)
    edition, rows = preview(tx, new)
    if new.proof is not None:
        _require_unchanged(tx, Proof.read(new.proof), proof_of(edition, rows))
    columns = {key: value for key, value in vars(edition).items() if key in tables.editions.c and key != "id"}
    edition_id = tx.insert(tables.editions, **columns | {"regulation": asdict(edition.regulation)})
    stored = [(edition_id, n, *values) for n, values in enumerate(map(attrgetter(*_FROZEN), rows))]
    bulk.insert(tx.db, tables.edition_rows, ("edition_id", "position", *_FROZEN), stored)
    audit.note(tx, Action.PUBLISH, "edition", edition_id, after=new.model_dump(mode="json", exclude={"proof"}))
    return facts(get(tx, edition_id), rows)


def withdraw(tx: Writing, edition_id: int, reason: str) -> Edition:
    """Hide a mistaken edition. Later editions keep the movements that they were published with."""
    tx.actor.authorise(Permission.PUBLISH)
    if not get(tx, edition_id).withdrawn:
        tx.update(tables.editions, edition_id, withdrawn=True)
        states = {"before": {"withdrawn": False}, "after": {"withdrawn": True}}
        audit.note(tx, Action.WITHDRAW, "edition", edition_id, reason=reason, **states)
    return get(tx, edition_id)
