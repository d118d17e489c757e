"""Reading editions: the list as Norpunkt printed it. `publishing` makes them, and only anonymising changes one."""

from dataclasses import dataclass, field, fields
from datetime import date, datetime
from heapq import nlargest, nsmallest
from itertools import starmap
from operator import attrgetter
from typing import Annotated, Any

from pydantic import Field, TypeAdapter
from sqlalchemy import ColumnElement, Select, func, select

from app.db import tables
from app.faults import NotFoundError, fault
from app.language import LanguageCode
from app.rating.regulation import ListingRule, Regulation, Unlisted
from app.services.core.archive import Reading, Record
from app.services.core.fields import MAX_ID
from app.services.core.listing import Page, Window, page_from

_MOST_NAMED = 5
"""How many climbers, fallers and most active players the facts name."""


@dataclass(slots=True)
class EditionRow:
    """One player's line in an edition.

    The movement is since the edition before, and null where there is nothing to compare with.
    """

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
    label: str | None = None
    """The name to print, such as `Kari (#7)`, for one who had a namesake when the edition was published."""

    @property
    def by_play(self) -> float | None:
        """Return the rating change that came from play. An edition from before release 2.0.0 has only the whole."""
        return self.rating_change if self.play_change is None else self.play_change


@dataclass(frozen=True, slots=True)
class Correction:
    """A sentence about one change to what an earlier edition was based on, in English and in Norwegian."""

    made_on: date
    en: str
    nb: str
    match_id: int | None

    def text_in(self, code: LanguageCode) -> str:
        """Return the sentence in one of the two languages."""
        return self.nb if code == "nb" else self.en


@dataclass(frozen=True)
class Edition:
    """A published list, without its rows."""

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
    corrections: Annotated[list[Correction] | None, Field(exclude=True)] = field(default=None, kw_only=True)
    """None if it was published before they were stored. Read them with `corrections.corrections_of`."""


@dataclass(frozen=True)
class EditionFacts(Edition):
    """An edition with the players that the editor's column may name. Climbers and fallers are by play."""

    players: int
    climbers: list[EditionRow]
    fallers: list[EditionRow]
    most_active: list[EditionRow]
    newcomers: list[EditionRow]
    returners: list[EditionRow] = field(kw_only=True)


_CORRECTIONS = TypeAdapter(list[Correction])
_PREVIOUS = tables.editions.alias("previous")
_EDITIONS = (
    select(
        tables.editions,
        _PREVIOUS.c.title.label("previous_title"),
        _PREVIOUS.c.withdrawn.label("previous_withdrawn"),
    )
    .outerjoin(_PREVIOUS, _PREVIOUS.c.id == tables.editions.c.previous_id)
    .order_by(tables.editions.c.as_of.desc(), tables.editions.c.id.desc())
)
_ROW_COLUMNS = {**tables.edition_rows.c, "official": tables.edition_rows.c.unlisted.is_(None)}
_ROWS: Select[*tuple[Any, ...]] = select(*(_ROW_COLUMNS[each.name] for each in fields(EditionRow)))
_BY_PLAY = func.coalesce(tables.edition_rows.c.play_change, tables.edition_rows.c.rating_change)
"""`EditionRow.by_play` for a query."""


def get(tx: Reading, edition_id: int) -> Edition:
    """Return an edition, also a withdrawn one. Raise NotFoundError if the id is unknown."""
    if found := find(tx, tables.editions.c.id == edition_id):
        return found[0]
    raise NotFoundError(fault("unknown_edition", "There is no edition with id {id}.", id=edition_id))


def latest(tx: Reading) -> Edition:
    """Return the edition with the latest date that is not withdrawn. Raise NotFoundError if there is none."""
    if found := newest_first(tx):
        return found[0]
    raise NotFoundError(fault("no_edition", "No editions yet."))


def newest_first(tx: Reading) -> list[Edition]:
    """Return the editions that are not withdrawn, with the latest date first."""
    return find(tx, ~tables.editions.c.withdrawn)


def find(tx: Reading, *conditions: ColumnElement[bool]) -> list[Edition]:
    """Return the editions that meet the conditions, with the latest date first, and then the last published."""
    return [_edition_from(row) for row in tx.db.execute(_EDITIONS.where(*conditions))]


def get_with_rows(tx: Reading, edition_id: int) -> tuple[Edition, list[EditionRow]]:
    """Return an edition and all its rows. Raise NotFoundError if it is unknown or withdrawn."""
    return _get_unless_withdrawn(tx, edition_id), _rows(tx, edition_id)


def page_of_rows(tx: Reading, edition_id: int, window: Window) -> Page[EditionRow]:
    """Return one page of an edition's rows. Raise NotFoundError if it is unknown or withdrawn."""
    edition = _get_unless_withdrawn(tx, edition_id)
    first_of_next_page = min(window.offset + window.limit, MAX_ID)
    is_wanted = tables.edition_rows.c.position.between(window.offset, first_of_next_page)
    return page_from(_rows(tx, edition.id, is_wanted), window)


def facts_of(tx: Reading, edition_id: int) -> EditionFacts:
    """Return a stored edition with its climbers, fallers, most active players, newcomers and returners.

    It reads only the rows that it names. A withdrawn edition names nobody, and an unknown one raises NotFoundError.
    """
    edition = get(tx, edition_id)
    if edition.withdrawn:
        return facts_from_rows(edition, [])
    player_count = select(func.count()).where(tables.edition_rows.c.edition_id == edition_id)
    return EditionFacts(
        **vars(edition),
        players=tx.db.execute(player_count).scalar_one(),
        climbers=_top_rows(tx, edition_id, _BY_PLAY),
        fallers=_top_rows(tx, edition_id, -_BY_PLAY),
        most_active=_top_rows(tx, edition_id, tables.edition_rows.c.matches_played),
        newcomers=_rows(tx, edition_id, tables.edition_rows.c.new),
        returners=_rows(tx, edition_id, tables.edition_rows.c.is_back),
    )


def facts_from_rows(edition: Edition, rows: list[EditionRow]) -> EditionFacts:
    """Return the edition with its climbers, fallers, most active players, newcomers and returners among these rows."""
    by_play = attrgetter("by_play")
    matches_played = attrgetter("matches_played")
    moved = list(filter(by_play, rows))
    active = filter(matches_played, rows)
    return EditionFacts(
        **vars(edition),
        players=len(rows),
        climbers=[row for row in nlargest(_MOST_NAMED, moved, by_play) if by_play(row) > 0],
        fallers=[row for row in nsmallest(_MOST_NAMED, moved, by_play) if by_play(row) < 0],
        most_active=nlargest(_MOST_NAMED, active, matches_played),
        newcomers=[row for row in rows if row.new],
        returners=[row for row in rows if row.is_back],
    )


def _edition_from(row: Record) -> Edition:
    """Return the edition that a row of `_EDITIONS` holds."""
    regulation = Regulation(**row.regulation)
    return Edition(
        id=row.id,
        title=row.title,
        as_of=row.as_of,
        official=row.official,
        listing_rule=regulation.listing_rule,
        previous_id=row.previous_id,
        matches_rated=row.matches_rated,
        published_at=row.published_at,
        withdrawn=row.withdrawn,
        regulation=regulation,
        previous_title=row.previous_title,
        previous_withdrawn=bool(row.previous_withdrawn),
        corrections=_CORRECTIONS.validate_python(row.corrections["lines"]) if row.corrections else None,
    )


def corrections_as_stored(edition: Edition) -> dict[str, Any]:
    """Return the value of an edition's column `corrections`."""
    return {"lines": _CORRECTIONS.dump_python(edition.corrections or [], mode="json")}


def _get_unless_withdrawn(tx: Reading, edition_id: int) -> Edition:
    """Return an edition. Raise NotFoundError if it is unknown or withdrawn."""
    edition = get(tx, edition_id)
    if edition.withdrawn:
        raise NotFoundError(fault("edition_withdrawn", "This edition has been withdrawn."))
    return edition


def _rows(tx: Reading, edition_id: int, *conditions: ColumnElement[bool]) -> list[EditionRow]:
    """Return the rows of an edition that meet the conditions, in the order of the list."""
    query = _ROWS.where(tables.edition_rows.c.edition_id == edition_id, *conditions)
    query = query.order_by(tables.edition_rows.c.position)
    return list(starmap(EditionRow, tx.db.execute(query).all()))


def _top_rows(tx: Reading, edition_id: int, figure: ColumnElement[Any]) -> list[EditionRow]:
    """Return the few rows of an edition in which a figure is highest, as long as it is above zero."""
    query = _ROWS.where(tables.edition_rows.c.edition_id == edition_id, figure > 0)
    query = query.order_by(figure.desc(), tables.edition_rows.c.position).limit(_MOST_NAMED)
    return list(starmap(EditionRow, tx.db.execute(query).all()))
