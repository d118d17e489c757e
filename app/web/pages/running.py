"""The host's pages for running an event here: who has come, the draw, each result, and putting things right."""

from typing import Any
from urllib.parse import urlencode

from fastapi import Response

from app.faults import ConflictError, Fault, phrase
from app.formats.sheets.places import read_entrants
from app.http.readers import anew_in_helper
from app.http.routes import PathId
from app.names import norwegian_order
from app.services import drawing, events, players, tournaments
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id, Label, parse
from app.services.drawing import WhichClass
from app.services.tournaments import Draw
from app.tournament.classes import EventClass
from app.tournament.drawing import by_hand
from app.tournament.drawing.next_draw import stages_to_draw
from app.web.form import Form, as_texts, read_json
from app.web.pages.entering import enter_match
from app.web.pages.events import show_events
from app.web.pages.pairings import taps_for
from app.web.route import page_router
from app.web.visit import Done, Visit

router = page_router()

_RUN = "/events/{event_id}/run"


@router.post("/events/tonight", Permission.RECORD_MATCHES, again=show_events)
def start_tonight(tx: Writing, visit: Visit, form: Form) -> Done:
    """Add an event for today, perhaps as a copy of an earlier one, and lead to ticking off who has come."""
    if copied_id := form.value("copy", Id | None):
        added = drawing.copy_event(tx, copied_id, drawing.EventCopy())
    else:
        name = visit.language.say(phrase("Club evening"))
        of_today = events.newest_first(tx, events.EventFilter(since=tx.today, until=tx.today))
        if namesakes := [event for event in of_today if event.name.startswith(name)]:
            name = f"{name} {len(namesakes) + 1}"
        added = events.add(tx, events.NewEvent(name=name, starts_on=tx.today, club_id=tx.actor.club_id))
    return Done(f"/events/{added.id}/run/setup", added.warnings)


def _back_to_run(event_id: int, form: Form, done: str, warnings: list[Fault] | None = None) -> Done:
    """Return the answer that leads to the page of the form's class, with a notice."""
    return Done(f"/events/{event_id}/run?{urlencode(form.given('class') | {'done': done})}", warnings or [])


def _hosted_class(tx: Reading, visit: Visit, form: Form, event_id: int) -> tuple[Draw, EventClass | None]:
    """Return an event's draw, with the class that the address or the form names, or else its first.

    Refuse anyone but its host.
    """
    event = events.get_for_editing(tx, visit.actor, event_id)
    draw = tournaments.draw_of(tx, event.id, players.namesake_labels(tx))
    if name := form.filter_value("class", Label):
        return draw, draw.class_named(name)
    with_entrants = (event_class for event_class in draw.classes if event_class.declarations.entrants)
    return draw, next(with_entrants, next(iter(draw.classes), None))


# Who has come, and how it is played


@router.get(_RUN + "/setup", Permission.RECORD_MATCHES)
def show_setup(tx: Reading, visit: Visit, form: Form, event_id: PathId) -> Response:
    """Show the form in which a host ticks off who has come, adds newcomers, and chooses how to play."""
    draw, event_class = _hosted_class(tx, visit, form, event_id)
    class_name = event_class.name if event_class else form.filter_value("class", Label)
    declared = tournaments.declared_stages_for(draw, class_name)
    way = drawing.way_of(declared, tournaments.language_of_stages(event_class, visit.language))
    return visit.page(
        "run_setup.html",
        draw=draw,
        event_id=event_id,
        class_name=class_name,
        ticks=drawing.tick_list(tx, visit.actor, draw, class_name),
        ways=drawing.DRAWN_WAYS,
        way=way.model_dump() if way else {},
        has_own_stages=bool(declared) and way is None,
    )


@router.post(_RUN + "/setup", Permission.RECORD_MATCHES, again=show_setup)
def save_setup(tx: Writing, visit: Visit, form: Form, event_id: PathId) -> Done:
    """Save who has come and the way to play, and add the newcomers. A way that was not changed is left alone."""
    class_name = form.as_model(WhichClass).event_class
    ticked = form.value("came", list[Id])
    were_ticked = form.value("listed", list[Id])
    warnings = drawing.tick_off(
        tx,
        event_id,
        class_name,
        came=[player_id for player_id in ticked if player_id not in were_ticked],
        left_out=set(were_ticked) - set(ticked),
        typed=read_entrants(form.text("newcomers")),
        options=form.as_model(
            players.SheetOptions, create_players=True, members_of=form.text("members_of") or players.ASK
        ),
    )
    if "way" in form.sent:
        way = form.as_model(drawing.Way)
        if as_texts(way.model_dump()) != read_json(form.text("way_shown")):
            draw = tournaments.draw_of(tx, event_id)
            named_in = tournaments.language_of_stages(draw.class_of(class_name), visit.language)
            stages = parse(tournaments.NewStages, {"class": class_name, "stages": way.stages(named_in)})
            tournaments.declare_stages(tx, event_id, stages)
    return _back_to_run(event_id, form, "saved", warnings)


# The draw, and the results


@router.get(_RUN, Permission.RECORD_MATCHES)
def show_run(tx: Reading, visit: Visit, form: Form, event_id: PathId) -> Response:
    """Show a class's pairings with a button for each winner, the button Draw, and the ways to put things right."""
    draw, event_class = _hosted_class(tx, visit, form, event_id)
    values: dict[str, Any] = {"sheet": None, "entrants": []}
    if event_class:
        values = _values_of_class(tx, draw, event_class)
    return visit.page(
        "run.html",
        draw=draw,
        event=draw.event,
        event_id=event_id,
        own=event_class,
        taps=taps_for(tx, visit.user, [draw.event]),
        findings=tournaments.findings_of(tx, visit.user, draw),
        unpaid=drawing.unpaid_entrants(tx, visit.user, draw.event),
        **values,
    )


def _values_of_class(tx: Reading, draw: Draw, event_class: EventClass) -> dict[str, Any]:
    """Return a class's sheet and entrants, what its next draw would be of, and why it cannot be drawn, if it cannot."""
    entrant_ids = tournaments.entrant_ids(draw, event_class.name)
    names = {entrant.player_id: entrant.name for entrant in event_class.declarations.entrants}
    values = {
        "sheet": drawing.sheet_of(tx, draw, event_class),
        "entrants": sorted(names.items(), key=lambda item: norwegian_order(item[1])),
        "references": players.references_to(tx, entrant_ids),
        "play": None,
        "obstacle": None,
    }
    try:
        play = drawing.play_to_draw(event_class)
    except ConflictError as error:
        return values | {"obstacle": error.faults[0]}
    last_draw = by_hand.last_draw_of(play)
    can_take_back = event_class.play is not None and not any(pairing.result for pairing in last_draw)
    return values | {
        "play": play,
        "can_draw": drawing.has_something_to_draw(event_class, play),
        "to_draw": stages_to_draw(play),
        "last_draw_id": last_draw[0].id if can_take_back else None,
    }


@router.post(_RUN + "/draw", Permission.RECORD_MATCHES, again=show_run, takes_turns=True)
def make_draw(visit: Visit, form: Form, event_id: PathId) -> Response:
    """Make the class's next draw. It is worked out before the write lock is taken."""
    if earlier := visit.earlier_answer():
        return earlier
    which = form.as_model(WhichClass)
    answers = form.as_model(drawing.DrawAnswers)
    with visit.reading() as snapshot:
        events.get_for_editing(snapshot, visit.actor, event_id)
        proposal = anew_in_helper(snapshot, drawing.propose_draw, event_id, which, answers)

    def store(tx: Writing) -> Done:
        """Store the proposal."""
        drawing.make_draw(tx, event_id, which, answers, proposal)
        return _back_to_run(event_id, form, "drawn")

    return visit.change(store)


@router.post(_RUN + "/results/{pairing_id}", Permission.RECORD_MATCHES, again=show_run)
def tap_winner(tx: Writing, form: Form, event_id: PathId, pairing_id: PathId) -> Done:
    """Store a pairing's result, where no script has put it in the outbox. The address only tells the forms apart."""
    match = enter_match(tx, form)
    return _back_to_run(event_id, form, "saved", list(match.warnings) if match else [])


# Putting things right


@router.post(_RUN + "/other-winner/{match_id}", Permission.RECORD_MATCHES, again=show_run)
def give_to_other_player(tx: Writing, visit: Visit, form: Form, event_id: PathId, match_id: PathId) -> Done:
    """Correct a wrong tap, so that the other player has won."""
    reason = visit.language.say(phrase("The wrong winner was tapped"))
    drawing.give_to_other_player(tx, match_id, form.value("winner_id", Id), reason)
    return _back_to_run(event_id, form, "corrected")


@router.post(_RUN + "/withdraw", Permission.RECORD_MATCHES, again=show_run)
def withdraw(tx: Writing, form: Form, event_id: PathId) -> Done:
    """Withdraw a player from the class, or with the field `back_in`, let one back in."""
    is_back = bool(form.text("back_in"))
    player_id = form.value("back_in" if is_back else "player_id", Id)
    class_name = form.as_model(WhichClass).event_class
    tournaments.set_withdrawn(tx, event_id, player_id, is_withdrawn=not is_back, class_name=class_name)
    return _back_to_run(event_id, form, "saved")


@router.post(_RUN + "/swap", Permission.RECORD_MATCHES, again=show_run)
def swap_players(tx: Writing, form: Form, event_id: PathId) -> Done:
    """Swap two players who have yet to play."""
    swap = form.as_model(drawing.Swap, players=[form.value("one", Id), form.value("other", Id)])
    drawing.swap_players(tx, event_id, swap)
    return _back_to_run(event_id, form, "swapped")


@router.post(_RUN + "/take-back", Permission.RECORD_MATCHES, again=show_run)
def take_back_draw(tx: Writing, form: Form, event_id: PathId) -> Done:
    """Take back the draw that the page showed as the last."""
    class_name = form.as_model(WhichClass).event_class
    drawing.take_back_draw(tx, event_id, class_name, form.reason, seen=form.value("seen", Id))
    return _back_to_run(event_id, form, "draw_taken_back")
