"""A class's title, such as Norgesmester, and who holds each one."""

from collections import defaultdict
from datetime import date
from typing import Annotated, Literal

from pydantic import ConfigDict, Field
from sqlalchemy import select

from app.db import tables
from app.faults import InvalidError, fault
from app.services import events
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Input, Label, one_of
from app.services.tournaments.draws import draw_of
from app.services.tournaments.outcomes import outcomes_of
from app.services.tournaments.said import replace_rows
from app.tournament.labels import key_of

Symbol = Literal["★", "☆", "♛", "♚", "◆", "●", "▲", "■", "♠", "♣", "♥"]
"""The printed list's fonts have these."""


class NewTitle(Input):
    model_config = ConfigDict(json_schema_extra={"examples": [{"title": "Norgesmester", "symbol": "★"}]})

    event_class: Label | None = Field(default=None, alias="class", description="May be left out where there is one.")
    title: Label | None = Field(default=None, description="Null takes the title away.")
    symbol: Annotated[Symbol, one_of(Symbol)] = "★"


def _refuse_a_taken_symbol(tx: Reading, event_id: int, classes: list[str | None], new: NewTitle) -> None:
    h, own = tables.titles.c, {(event_id, key_of(each)) for each in classes}
    for event, name, title in tx.db.execute(select(h.event_id, h.event_class, h.title).where(h.symbol == new.symbol)):
        if new.title and key_of(title) != key_of(new.title) and (event, key_of(name)) not in own:
            taken = fault("symbol_taken", "This symbol stands for {title}. Choose another.", title=title)
            raise InvalidError(taken.at(field="symbol"))


def set_title(tx: Writing, event_id: int, new: NewTitle) -> None:
    tx.actor.authorise(Permission.GIVE_TITLES)
    draw = draw_of(tx, event_id)
    own = draw.class_named(name := draw.class_meant(new.event_class))
    _refuse_a_taken_symbol(tx, draw.event.id, draw.spellings(name), new)
    before = {"title": own.title.title, "symbol": own.title.symbol} if own and own.title else {}
    if (after := {"title": new.title, "symbol": new.symbol} if new.title else {}) != before:
        replace_rows(tx, tables.titles, draw.event.id, draw.spellings(name), [after] if after else [])
        audit.note(
            tx, Action.SET_TITLE, "event", draw.event.id, before=before, after={"class": name, "title": None} | after
        )


def holders(tx: Reading, day: date) -> dict[int, tuple[str, str]]:
    """Each reigning champion's symbols and titles. A title passes on when a later event with it has a winner."""
    e, won = tables.events.c, defaultdict(list)
    held = events.those(tx, e.id.in_(select(tables.titles.c.event_id)), e.starts_on <= day)
    latest: dict[tuple[str, str], int] = {}
    for event, _, _, appearances in outcomes_of(tx, held, tables.appearances.c.symbol.is_not(None), as_of=day):
        for each in sorted(x for x in appearances if x.symbol):
            if latest.setdefault((key_of(each.honour), each.symbol or ""), event.id) == event.id:
                won[each.player_id].append((each.symbol or "", each.honour or ""))
    return {player: ("".join(x for x, _ in own), " · ".join(x for _, x in own)) for player, own in won.items()}
