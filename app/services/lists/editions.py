"""Editions: the list as Norpunkt printed it. Only anonymising ever changes one."""

from dataclasses import dataclass, field, fields
from datetime import date, datetime
from heapq import nlargest, nsmallest
from itertools import starmap
from operator import attrgetter
from typing import Any

from sqlalchemy import ColumnElement, func, select

from app.db import tables
from app.faults import NotFoundError, fault
from app.rating.listing import ListingRule, Unlisted
from app.rating.regulation import Regulation
from app.services.core.archive import Reading
from app.services.core.fields import MAX_ID
from app.services.core.paging import Page, Window, page_from

_NAMED = 5
"""How many climbers, fallers and most active players the facts name."""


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
_BY_PLAY = func.coalesce(tables.edition_rows.c.play_change, tables.edition_rows.c.rating_change)


def find(tx: Reading, *which: ColumnElement[bool]) -> list[Edition]:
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
    return find(tx, ~tables.editions.c.withdrawn)


def latest(tx: Reading) -> Edition:
    if found := newest_first(tx):
        return found[0]
    raise NotFoundError(fault("no_edition", "No editions yet."))


def get(tx: Reading, edition_id: int) -> Edition:
    if found := find(tx, tables.editions.c.id == edition_id):
        return found[0]
    raise NotFoundError(fault("unknown_edition", "There is no edition with id {id}.", id=edition_id))


def get_with_rows(tx: Reading, edition_id: int) -> tuple[Edition, list[EditionRow]]:
    return _standing(tx, edition_id), _rows(tx, edition_id)


def page_of_rows(tx: Reading, edition_id: int, window: Window) -> Page[EditionRow]:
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


def facts_from_rows(edition: Edition, rows: list[EditionRow]) -> EditionFacts:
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
        return facts_from_rows(edition, [])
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
