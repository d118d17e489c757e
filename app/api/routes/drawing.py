"""Routes for running an event here: the draw, the pairings and their results, and signing up."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Body, Query
from pydantic import Field

from app.api.parameters import Limit, PageWindow, QueryReason
from app.api.route import api_router
from app.api.writing import Writer
from app.http.readers import anew_in_helper
from app.http.routes import PathId
from app.services import drawing, events, matches
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Archive, Reading, Writing
from app.services.core.fields import MAX_ID, Label
from app.services.core.listing import Page, Window, page_of
from app.services.drawing import DrawNote, ListedPairing, PairingFilter, SignUp, WhichClass

router = api_router("Draws")


class _PairingsQuery(PairingFilter):
    """The filter for pairings, and the page."""

    limit: Limit = 1000
    offset: int = Field(default=0, ge=0, le=MAX_ID)


@dataclass(frozen=True, slots=True)
class Pairings:
    """Some pairings."""

    items: list[ListedPairing]


@router.post("/events/{event_id}/draw", Permission.EDIT_EVENTS, status_code=201, takes_turns=True, asks=True)
def make_draw(
    archive: Archive,
    writer: Writer,
    actor: Actor,
    event_id: PathId,
    answers: Annotated[drawing.DrawAnswers, Query()],
    which: Annotated[WhichClass | None, Body()] = None,
) -> Pairings:
    """Draw all that can be drawn now in a class, from its entrants and its stages, and return the new pairings.

    It gives 409 `nothing_to_draw` while results are awaited, and when the class is finished. A knockout is drawn once,
    and each later pairing appears by itself when both its players are known.
    """
    which = which or WhichClass()
    with archive.reading() as tx:
        events.get_for_editing(tx, actor, event_id)
        proposal = anew_in_helper(tx, drawing.propose_draw, event_id, which, answers)
    return Pairings(drawing.make_draw(writer.begin(), event_id, which, answers, proposal))


@router.delete("/events/{event_id}/draw", Permission.EDIT_EVENTS)
def take_back_draw(
    tx: Writing,
    event_id: PathId,
    reason: QueryReason,
    event_class: Annotated[
        Label | None, Query(alias="class", description="May be left out where there is one.")
    ] = None,
) -> Pairings:
    """Take back a class's last draw, and return the event's open pairings. A played one is refused."""
    drawing.take_back_draw(tx, event_id, event_class, reason)
    return Pairings(drawing.list_pairings(tx, event_id, PairingFilter(open=True)))


@router.post("/events/{event_id}/swaps", Permission.EDIT_EVENTS)
def swap_players(tx: Writing, event_id: PathId, swap: drawing.Swap) -> Pairings:
    """Swap two players in pairings that are not played, or between two groups. Return the event's open pairings."""
    drawing.swap_players(tx, event_id, swap)
    return Pairings(drawing.list_pairings(tx, event_id, PairingFilter(open=True)))


@router.get("/events/{event_id}/draw-notes")
def list_draw_notes(tx: Reading, event_id: PathId, window: PageWindow) -> Page[DrawNote]:
    """List how often each round's draw was taken back, and who has been swapped."""
    return page_of(drawing.draw_notes(tx, event_id), window)


@router.get("/events/{event_id}/pairings")
def list_pairings(tx: Reading, event_id: PathId, query: Annotated[_PairingsQuery, Query()]) -> Page[ListedPairing]:
    """List who is drawn to meet whom, by class, stage and round. A pairing gets a new id if its players change."""
    return page_of(drawing.list_pairings(tx, event_id, query), Window(query.limit, query.offset))


@router.put("/pairings/{pairing_id}/result", Permission.RECORD_MATCHES, asks=True)
def record_pairing_result(
    tx: Writing, pairing_id: PathId, result: drawing.PairingResult, answers: Annotated[drawing.ResultAnswers, Query()]
) -> matches.SavedMatch:
    """Store and rate a pairing's match. The same result again changes nothing. To change it, correct the match."""
    return drawing.record_result(tx, pairing_id, result, answers)


@router.post("/events/{event_id}/copy", Permission.EDIT_EVENTS, creates="/events")
def copy_event(tx: Writing, event_id: PathId, copy: drawing.EventCopy) -> events.Event:
    """Add an event that has this one's club, classes and stages, and no entrants."""
    return drawing.copy_event(tx, event_id, copy)


@router.put("/events/{event_id}/sign-up", Permission.PLAY)
def sign_up(tx: Writing, event_id: PathId, which: Annotated[WhichClass | None, Body()] = None) -> SignUp:
    """Say that you mean to come to an event. The host decides who is an entrant."""
    return drawing.sign_up(tx, event_id, which.event_class if which else None)


@router.delete("/events/{event_id}/sign-up", Permission.PLAY)
def cancel_sign_up(tx: Writing, event_id: PathId) -> events.Event:
    """Take back your sign-up for an event."""
    return drawing.cancel_sign_up(tx, event_id)


@router.get("/events/{event_id}/sign-ups", Permission.EDIT_EVENTS)
def list_sign_ups(tx: Reading, actor: Actor, event_id: PathId, window: PageWindow) -> Page[SignUp]:
    """List who has signed up for an event, for its host."""
    return page_of(drawing.sign_ups_for(tx, actor, event_id), window)


@router.get("/events/{event_id}/unpaid", Permission.EDIT_EVENTS)
def list_unpaid_entrants(
    tx: Reading, actor: Actor, event_id: PathId, window: PageWindow
) -> Page[drawing.UnpaidEntrant]:
    """List those who are listed, signed up or playing in an event for members, and have not paid, for its host.

    The year that counts is that of the event's first day. The list is empty for an event that is not `for_members`.
    """
    event = events.get(tx, events.get_for_editing(tx, actor, event_id).id)
    return page_of(drawing.unpaid_entrants(tx, actor, event), window)
