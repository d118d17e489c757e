"""Before the draw: copying last week's event, and ticking off who has come."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

from pydantic import Field
from sqlalchemy import ColumnElement, exists, select

from app.db import tables
from app.faults import Fault
from app.formats.sheets.places import EntrantsFile
from app.names import norwegian_order
from app.services import events, players, tournaments
from app.services.core.actors import Actor
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Input, Name
from app.services.drawing.sign_ups import sign_ups_for
from app.services.drawing.unpaid import unpaid_among
from app.services.events import Event
from app.services.tournaments import Draw
from app.tournament.labels import class_key


def last_event_of(tx: Reading, actor: Actor, before: date) -> Event | None:
    """Return the latest event before a day that the actor's club has hosted, and that has entrants or matches."""
    return _last_event(tx, events.HOST.is_not_distinct_from(actor.club_id) & events.editable_by(actor), before)


def _last_event(tx: Reading, which: ColumnElement[bool], before: date) -> Event | None:
    """Return the latest event before a day that meets a condition, has entrants or matches, and is no league."""
    was_held = exists().where(tables.entrants.c.event_id == tables.events.c.id) | exists().where(
        tables.matches.c.event_id == tables.events.c.id
    )
    is_league = exists().where(tables.leagues.c.event_id == tables.events.c.id)
    query = (
        select(tables.events.c.id)
        .where(which, tables.events.c.ends_on < before, was_held, ~is_league)
        .order_by(tables.events.c.ends_on.desc(), tables.events.c.id.desc())
    )
    event_id = tx.db.scalar(query.limit(1))
    return events.get(tx, event_id) if event_id else None


class EventCopy(Input):
    """An event that is to be like an earlier one."""

    starts_on: Day | None = Field(default=None, description="By default, today.", examples=["2025-03-08"])
    name: Name | None = Field(default=None, description="By default, the same name.", examples=["Klubbkveld"])


def copy_event(tx: Writing, event_id: int, copy: EventCopy) -> Event:
    """Add an event that is like another but for its dates, and return it. Only its host may.

    It gets the classes and stages too, and a league's teams without their schedule. The entrants are not copied, since
    one who has not come must not be drawn.
    """
    draw = tournaments.draw_to_change(tx, tx.actor, event_id)
    old = draw.event
    starts_on = copy.starts_on or tx.today
    ends_on = starts_on + min(old.ends_on - old.starts_on, date.max - starts_on)
    like_the_old = events.NewEvent(
        name=copy.name or old.name,
        starts_on=starts_on,
        ends_on=ends_on,
        club_id=old.club_id,
        venue=old.venue,
        starts_at=old.starts_at,
        link=old.link,
        for_members=old.for_members,
    )
    added = events.add(tx, like_the_old)
    if draw.league:
        tournaments.set_teams(tx, added.id, tournaments.as_new_teams(draw.league.setup))
    for event_class in draw.classes:
        stages = [stage._replace(finished=False)._asdict() for stage in event_class.declarations.declared]
        for stage in stages:
            del stage["event_class"]
        new = tournaments.NewStages.model_validate({"class": event_class.name, "stages": stages})
        tournaments.declare_stages(tx, added.id, new)
    return added


@dataclass(frozen=True, slots=True)
class TickList:
    """Those whom a host can tick off, in groups. Each has names by player id, in order, and nobody is in two."""

    listed: dict[int, str]
    signed_up: dict[int, str]
    last_time: dict[int, str]
    members: dict[int, str]
    unpaid_ids: set[int]
    """Those of them who have not paid, if the event is for members."""


def tick_list(tx: Reading, actor: Actor, draw: Draw, class_name: str | None) -> TickList:
    """Return who may have come to a class: its entrants, the sign-ups, last time's players and the club's members."""
    event = draw.event
    host_id = tx.db.scalar(select(events.HOST).where(tables.events.c.id == event.id))
    signed_up = [
        each.player_id
        for each in sign_ups_for(tx, actor, event.id)
        if not (each.event_class and class_name) or class_key(each.event_class) == class_key(class_name)
    ]
    last = _last_event(tx, events.HOST.is_not_distinct_from(host_id), event.starts_on)
    members = select(tables.players.c.id).where(tables.players.c.club_id == (host_id or 0), players.IS_LIVE)
    groups: list[Collection[int]] = [
        tournaments.entrant_ids(draw, class_name),
        signed_up,
        tournaments.players_by_event(tx, [last.id])[last.id] if last else [],
        tx.db.scalars(members).all(),
    ]
    names = players.names_of(tx, {player_id for group in groups for player_id in group})
    labels = players.namesake_labels(tx)
    unpaid_ids = {entrant.player_id for entrant in unpaid_among(tx, event, names)}
    named_groups = []
    for group in groups:
        own = {player_id: labels.get(player_id, names.pop(player_id)) for player_id in group if player_id in names}
        named_groups.append(dict(sorted(own.items(), key=lambda item: norwegian_order(item[1]))))
    listed, have_signed_up, last_time, of_the_club = named_groups
    return TickList(listed, have_signed_up, last_time, of_the_club, unpaid_ids)


def tick_off(
    tx: Writing,
    event_id: int,
    class_name: str | None,
    *,
    came: Collection[int],
    left_out: Collection[int],
    typed: EntrantsFile,
    options: players.SheetOptions,
) -> list[Fault]:
    """Add the players who `came` and the `typed` names to a class's entrants, and take off those `left_out`.

    The others stay, so that two hosts can tick at the same time. A typed name that nobody has is added as a player, who
    joins the club in the `options`. Return the warnings about the typed names.
    """
    draw = tournaments.draw_to_change(tx, tx.actor, event_id)
    class_name = draw.class_meant(class_name)
    warnings: list[Fault] = []
    found: list[int] = []
    if typed.rows or typed.faults.by_row:
        listed = players.find_or_add_players(tx, typed.rows, options, typed.faults)
        found = [player.id for player in listed.found.values()]
        warnings = listed.warnings
    staying = [player_id for player_id in tournaments.entrant_ids(draw, class_name) if player_id not in left_out]
    present_ids = [players.get_row(tx, player_id).id for player_id in came]
    player_ids = list(dict.fromkeys([*staying, *present_ids, *found]))
    tournaments.list_entrants(
        tx, event_id, tournaments.NewEntrants.model_validate({"class": class_name, "players": player_ids})
    )
    return warnings
