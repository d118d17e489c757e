"""What is new: editions and finished events, each in a few sentences, for the Atom feed and for link previews."""

from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from itertools import groupby
from typing import NamedTuple
from uuid import NAMESPACE_URL, uuid5

from sqlalchemy import select

from app.db import tables
from app.faults import Phrase, join_phrases, phrase
from app.language import Period
from app.rating.formula import round_as_printed
from app.services import events, tournaments
from app.services.core.archive import Reading
from app.services.lists import editions
from app.settings import OSLO
from app.tournament.appearances import Appearance

_MOST_ITEMS = 30
_MOST_EVENTS = 100
"""How many of the newest events are searched for finished ones."""
_MOST_WINNERS = 4
"""How many winners of one class a summary names."""
_MOST_LEADERS = 3
"""How many of an edition's best players a summary names."""


@dataclass(frozen=True, slots=True)
class NewsItem:
    """One entry of the feed. `path` is the page that it leads to."""

    id: str
    path: str
    title: str
    summary: Phrase
    at: datetime


class _Story(NamedTuple):
    """A news item that has no id yet."""

    path: str
    title: str
    summary: Phrase
    at: datetime


class _Winner(NamedTuple):
    """A player, or a team with its players, that came first in a class."""

    event_class: str | None
    name: str


def newest_first(tx: Reading, club_id: int | None = None) -> list[NewsItem]:
    """Return the latest editions and finished events as news, newest first.

    A club's news are the events that it hosts, and all editions.
    """
    stories = [*_edition_stories(tx), *_event_stories(tx, club_id)]
    stories.sort(key=lambda story: story.at, reverse=True)
    return [NewsItem(permanent_id(tx, story.path), *story) for story in stories[:_MOST_ITEMS]]


def permanent_id(tx: Reading, path: str) -> str:
    """Return a URN for a page, which is the same on any host and after a restore, and another in any other archive."""
    founded_at = tx.db.scalar(select(tables.audit.c.at).order_by(tables.audit.c.id).limit(1))
    return uuid5(NAMESPACE_URL, f"{founded_at}{path}").urn


def summarise_edition(tx: Reading, edition: editions.Edition) -> Phrase:
    """Return sentences that give an edition's day, and its three best players with their ratings."""
    leaders = (
        select(tables.edition_rows.c.name, tables.edition_rows.c.rating)
        .where(tables.edition_rows.c.edition_id == edition.id)
        .order_by(tables.edition_rows.c.position)
        .limit(_MOST_LEADERS)
    )
    sentences = [phrase("Ratings as of {day}.", day=edition.as_of)]
    for name, rating in tx.db.execute(leaders):
        sentences.append(phrase("{name} {rating}.", name=name, rating=Decimal(f"{round_as_printed(rating):.1f}")))
    return join_phrases(sentences)


def summarise_event(tx: Reading, outcome: tournaments.EventOutcome) -> Phrase:
    """Return sentences that give an event's days, and who won each of its classes."""
    sentences = [phrase("{day}.", day=Period(outcome.event.starts_on, outcome.event.ends_on))]
    winners = []
    for (event_class, team), firsts in groupby(winners_of(tx, outcome), key=_class_and_team):
        names = [name for _, name in firsts]
        if team:
            names = [f"{team} ({', '.join(names)})"]
        winners += [_Winner(event_class, name) for name in names]
    for event_class, of_class in groupby(winners, key=lambda winner: winner.event_class):
        sentences.append(_won_by(event_class, [winner.name for winner in of_class]))
    return join_phrases(sentences)


def _class_and_team(winner: tuple[Appearance, str]) -> tuple[str | None, str | None]:
    """Return the class and the team of a first place."""
    appearance, _ = winner
    return appearance.event_class, appearance.team


def winners_of(tx: Reading, outcome: tournaments.EventOutcome) -> list[tuple[Appearance, str]]:
    """Return the first places that decide an event's classes, each with the player's name."""
    firsts = [appearance for appearance in outcome.appearances if appearance.place == 1 and appearance.is_deciding]
    return tournaments.places_with_names(tx, outcome._replace(appearances=firsts))


def _won_by(event_class: str | None, winners: list[str]) -> Phrase:
    """Return a sentence that names the first few winners of a class, and the class if it has a name."""
    names = ", ".join(winners[:_MOST_WINNERS])
    if len(winners) > _MOST_WINNERS:
        names += " …"
    sentence = phrase("Won by {names}.", names=names)
    if event_class:
        return phrase("{name}: {text}", name=event_class, text=sentence)
    return sentence


def _edition_stories(tx: Reading) -> list[_Story]:
    """Return a story for each of the editions that were published last, unless it is withdrawn."""
    last_published = sorted(editions.newest_first(tx), key=lambda edition: -edition.id)[:_MOST_ITEMS]
    return [
        _Story(f"/editions/{edition.id}", edition.title, summarise_edition(tx, edition), edition.published_at)
        for edition in last_published
    ]


def _event_stories(tx: Reading, club_id: int | None) -> list[_Story]:
    """Return a story for each of the latest events that are decided, of one club or of all.

    An event is dated by its last day, or today if that is still to come.
    """

    def day_of(outcome: tournaments.EventOutcome) -> date:
        """Return the day by which an event is dated."""
        return min(outcome.event.ends_on, tx.today)

    held = events.newest_first(tx, events.EventFilter(club_id=club_id, until=tx.today), _MOST_EVENTS)
    outcomes = tournaments.outcomes_of(tx, held, tables.appearances.c.place == 1)
    decided = [outcome for outcome in outcomes if outcome.is_decided]
    decided.sort(key=day_of, reverse=True)
    stories = []
    for outcome in decided[:_MOST_ITEMS]:
        ended_at = datetime.combine(day_of(outcome), time(), OSLO)
        summary = summarise_event(tx, outcome)
        stories.append(_Story(f"/events/{outcome.event.id}", outcome.event.name, summary, ended_at))
    return stories
