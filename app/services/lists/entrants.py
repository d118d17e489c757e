"""A class's entrants, with their ratings and ranks as the event began."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from app.faults import NotFoundError, excerpt, fault, phrase
from app.formats.tables.table import Column, Table
from app.language import Period
from app.names import norwegian_order
from app.services import tournaments
from app.services.core.archive import Reading
from app.services.ledger import start_of, states_before
from app.services.lists.event_reports import list_before


@dataclass(frozen=True, slots=True)
class RatedEntrant:
    """`rank` is null for one who was not on the list."""

    player_id: int
    name: str
    rating: float
    rank: int | None
    event_class: Annotated[str | None, Field(serialization_alias="class")]


def entrants_of(tx: Reading, draw: tournaments.Draw, event_class: str | None = None) -> list[RatedEntrant]:
    """Of one class or of all, with the highest rating first."""
    if not (own := draw.class_named(event_class)) and event_class:
        raise NotFoundError(fault("unknown_class", "The event has no class “{name}”.", name=excerpt(event_class)))
    classes = [own] if own and event_class else draw.classes
    ids = {each.player_id for one in classes for each in one.said.entrants}
    ratings = {each.player_id: each.rating for each in states_before(tx, start_of(draw.event.starts_on), ids)}
    ranks, found = list_before(tx, draw.event).ranks_of(ids) if ids else {}, []
    for one in classes:
        names = {each.player_id: each.name for each in one.said.entrants}
        rows = (RatedEntrant(key, name, ratings[key], ranks.get(key), one.name) for key, name in names.items())
        found += sorted(rows, key=lambda row: (-row.rating, norwegian_order(row.name), row.player_id))
    return found


def entrants_table(tx: Reading, event_id: int, event_class: str | None) -> Table:
    event = (draw := tournaments.draw_of(tx, event_id)).event
    return Table(
        title=event.name,
        subtitle=phrase("{day}", day=Period(event.starts_on, event.ends_on)),
        file_name=phrase("entrants {name} {day}", name=event.name, day=event.starts_on.isoformat()),
        columns=(
            Column("player_id", phrase("Player id"), "whole", in_print=False),
            Column("name", phrase("Name"), "text"),
            Column("rating", phrase("Rating"), "rating"),
            Column("rank", phrase("National rank"), "whole"),
            Column("event_class", phrase("Class"), "text"),
        ),
        rows=entrants_of(tx, draw, event_class),
        notes=[phrase("Ratings and ranks are those as the first day began.")],
    )
