"""What is new: editions and finished events, in a sentence each, for the feed and for link previews."""

from dataclasses import dataclass
from datetime import datetime, time
from decimal import Decimal
from uuid import NAMESPACE_URL, uuid5

from sqlalchemy import select

from app.db import tables as t
from app.faults import Phrase, joined, phrase
from app.language import Period
from app.rating.formula import printed
from app.services import events, tournaments
from app.services.core.archive import Reading
from app.services.core.clock import OSLO
from app.services.lists import editions
from app.services.tournaments import Draw

_MOST_ITEMS, _MOST_EVENTS, _MOST_NAMES = 30, 100, 4


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    path: str
    title: str
    summary: Phrase
    at: datetime


def lasting_id(tx: Reading, path: str) -> str:
    """The same on any host and after a restore, and another in any other archive."""
    founded = tx.db.scalar(select(t.audit.c.at).order_by(t.audit.c.id).limit(1))
    return uuid5(NAMESPACE_URL, f"{founded}{path}").urn


def about_edition(tx: Reading, edition: editions.Edition) -> Phrase:
    x = t.edition_rows.c
    first = select(x.name, x.rating).where(x.edition_id == edition.id).order_by(x.position).limit(3)
    leaders = [
        phrase("{name} {rating}.", name=name, rating=Decimal(f"{printed(rating):.1f}"))
        for name, rating in tx.db.execute(first)
    ]
    return joined([phrase("Ratings as of {day}.", day=edition.as_of), *leaders])


def about_event(draw: Draw) -> Phrase:
    sentences = [phrase("{day}.", day=Period(draw.event.starts_on, draw.event.ends_on))]
    for each in draw.classes:
        sure = [stage for stage in each.deciding if stage.is_certain(is_over=draw.is_over)]
        if winners := [placing.name for stage in sure for placing in stage.winners]:
            names = ", ".join(winners[:_MOST_NAMES]) + (" …" if winners[_MOST_NAMES:] else "")
            won = phrase("Won by {names}.", names=names)
            sentences.append(phrase("{name}: {text}", name=each.name, text=won) if each.name else won)
    return joined(sentences)


def _is_done(draw: Draw) -> bool:
    stages = (stage for each in draw.classes for stage in each.deciding or each.stages)
    return draw.is_finished and all(stage.is_certain(is_over=draw.is_over) for stage in stages)


def newest_first(tx: Reading, club_id: int | None = None) -> list[Item]:
    """A club's news are the events that it hosts, and all editions. An event is dated by its last day."""
    found = [
        (f"/editions/{each.id}", each.title, about_edition(tx, each), each.published_at)
        for each in sorted(editions.newest_first(tx), key=lambda each: -each.id)[:_MOST_ITEMS]
    ]
    held = events.newest_first(tx, events.EventFilter(club_id=club_id, until=tx.today))
    for draw in filter(_is_done, tournaments.draws_of(tx, held[:_MOST_EVENTS])):
        ended = datetime.combine(min(draw.event.ends_on, tx.today), time(), OSLO)
        found.append((f"/events/{draw.event.id}", draw.event.name, about_event(draw), ended))
    found.sort(key=lambda each: each[-1], reverse=True)
    return [Item(lasting_id(tx, each[0]), *each) for each in found[:_MOST_ITEMS]]
