"""What is new: editions and finished events, in a sentence each, for the feed and for link previews."""

from dataclasses import dataclass
from datetime import datetime, time
from decimal import Decimal
from itertools import groupby
from uuid import NAMESPACE_URL, uuid5

from sqlalchemy import select

from app.db import tables
from app.faults import Phrase, joined, phrase
from app.language import Period
from app.rating.formula import printed
from app.services import events, tournaments
from app.services.core.archive import Reading
from app.services.core.clock import OSLO
from app.services.lists import editions

_MOST_ITEMS, _MOST_EVENTS, _MOST_NAMES = 30, 100, 4


@dataclass(frozen=True, slots=True)
class NewsItem:
    id: str
    path: str
    title: str
    summary: Phrase
    at: datetime


def permanent_id(tx: Reading, path: str) -> str:
    """The same on any host and after a restore, and another in any other archive."""
    founded = tx.db.scalar(select(tables.audit.c.at).order_by(tables.audit.c.id).limit(1))
    return uuid5(NAMESPACE_URL, f"{founded}{path}").urn


def summarise_edition(tx: Reading, edition: editions.Edition) -> Phrase:
    x = tables.edition_rows.c
    first = select(x.name, x.rating).where(x.edition_id == edition.id).order_by(x.position).limit(3)
    leaders = [
        phrase("{name} {rating}.", name=name, rating=Decimal(f"{printed(rating):.1f}"))
        for name, rating in tx.db.execute(first)
    ]
    return joined([phrase("Ratings as of {day}.", day=edition.as_of), *leaders])


def summarise_event(tx: Reading, outcome: tournaments.EventOutcome) -> Phrase:
    sentences = [phrase("{day}.", day=Period(outcome.event.starts_on, outcome.event.ends_on))]
    firsts = [x for x in outcome.appearances if x.place == 1 and x.is_deciding]
    named = tournaments.places_with_names(tx, outcome._replace(appearances=firsts))
    for event_class, group in groupby(named, lambda each: each[0].event_class):
        winners = [name for _, name in group]
        won = phrase(
            "Won by {names}.", names=", ".join(winners[:_MOST_NAMES]) + (" …" if winners[_MOST_NAMES:] else "")
        )
        sentences.append(phrase("{name}: {text}", name=event_class, text=won) if event_class else won)
    return joined(sentences)


def newest_first(tx: Reading, club_id: int | None = None) -> list[NewsItem]:
    """A club's news are the events that it hosts, and all editions. An event is dated by its last day."""
    found = [
        (f"/editions/{each.id}", each.title, summarise_edition(tx, each), each.published_at)
        for each in sorted(editions.newest_first(tx), key=lambda each: -each.id)[:_MOST_ITEMS]
    ]
    held = events.newest_first(tx, events.EventFilter(club_id=club_id, until=tx.today))
    decided = (
        x for x in tournaments.outcomes_of(tx, held[:_MOST_EVENTS], tables.appearances.c.place == 1) if x.is_decided
    )
    for each in sorted(decided, key=lambda each: min(each.event.ends_on, tx.today), reverse=True)[:_MOST_ITEMS]:
        ended = datetime.combine(min(each.event.ends_on, tx.today), time(), OSLO)
        found.append((f"/events/{each.event.id}", each.event.name, summarise_event(tx, each), ended))
    found.sort(key=lambda each: each[-1], reverse=True)
    return [NewsItem(permanent_id(tx, each[0]), *each) for each in found[:_MOST_ITEMS]]
