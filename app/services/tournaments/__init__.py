"""An event's results: its classes, stages and places, its findings, and the places that an organiser enters.

The arithmetic is left to `app.tournament`, and ratings and national ranks to `lists`. Nothing here moves a rating.

Terms: a *draw* is an event with its classes, worked out from the matches whenever it is asked for. *Entered* places
replace the derived ones of their stage. A *finding* is something in a draw that cannot be right.
"""

from app.services.tournaments.checking import findings_of, warnings_about, warnings_after_import
from app.services.tournaments.draws import Draw, draw_of, draws_of, labels_of
from app.services.tournaments.eligibility import BarredEntrant, NewException, barred_entrants, set_exception
from app.services.tournaments.entering import NewPlacings, SheetOptions, enter, enter_sheet, entered_for
from app.services.tournaments.results import (
    EventResults,
    PlayerPlacing,
    entered_by,
    events_of,
    placings_of,
    results,
    results_of,
)

__all__ = [
    "BarredEntrant",
    "Draw",
    "EventResults",
    "NewException",
    "NewPlacings",
    "PlayerPlacing",
    "SheetOptions",
    "barred_entrants",
    "draw_of",
    "draws_of",
    "enter",
    "enter_sheet",
    "entered_by",
    "entered_for",
    "events_of",
    "findings_of",
    "labels_of",
    "placings_of",
    "results",
    "results_of",
    "set_exception",
    "warnings_about",
    "warnings_after_import",
]
