"""An event's results: its classes, stages and places, its findings, and all that its host says of it.

The arithmetic is left to `app.tournament`, and ratings and national ranks to `lists`. Nothing here moves a rating.

Terms: a *draw* is an event with its classes, worked out from the matches. Its *outcome* is the same as plain rows, an
*appearance* for each player in each stage. *Entered* places go before the derived ones.
A *finding* is something in a draw that cannot be right.
"""

from app.services.tournaments.byes import NewBye, add_bye, add_imported_byes, remove_bye, take_back_byes
from app.services.tournaments.checking import findings_of, has_rounds, warnings_about, warnings_after_import
from app.services.tournaments.declaring import MOST_STAGES, READY_FORMS, NewStages, declare, declared_for
from app.services.tournaments.draws import BOUTS, Draw, draw_of, draws_of, labels_of
from app.services.tournaments.eligibility import BarredEntrant, NewException, barred_entrants, judged, set_exception
from app.services.tournaments.entering import (
    ImportedPlacings,
    NewPlacings,
    PlacesOptions,
    WhichStage,
    enter,
    enter_sheet,
    entered_for,
)
from app.services.tournaments.entrants import NewEntrants, list_entrants, list_typed_entrants, listed_for
from app.services.tournaments.merging import line_up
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
from app.services.tournaments.titles import NewTitle, Symbol, holders, set_title
