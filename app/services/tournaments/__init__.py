"""An event's results: its classes, stages and places, its findings, and the places that an organiser enters.

The arithmetic is left to `app.tournament`, and ratings and national ranks to `lists`. Nothing here moves a rating.

Terms: a *draw* is an event with its classes, worked out from the matches. Its *outcome* is the same as plain rows, an
*appearance* for each player in each stage. *Entered* places replace the derived ones of their stage.
A *finding* is something in a draw that cannot be right.
"""

from app.services.tournaments.checking import findings_of, warnings_about, warnings_after_import
from app.services.tournaments.draws import BOUTS, Draw, draw_of, draws_of, labels_of
from app.services.tournaments.eligibility import BarredEntrant, NewException, barred_entrants, set_exception
from app.services.tournaments.entering import (
    ImportedPlacings,
    NewPlacings,
    PlacesOptions,
    WhichStage,
    enter,
    enter_sheet,
    entered_for,
)
from app.services.tournaments.outcomes import (
    EventOutcome,
    misplaced_events,
    outcome_of,
    outcomes_of,
    store_places,
    unplaced_events,
)
from app.services.tournaments.results import (
    EventResults,
    PlayerPlacing,
    entered_by,
    events_of,
    places_in,
    placings_of,
    results,
)
