"""An event's results: its classes, stages and places, its findings, and all that its host declares about it.

The arithmetic is left to `app.tournament`, and ratings and national ranks to `lists`. Nothing here moves a rating.

Terms:

- A *draw* is an event with its classes, worked out from the matches and the declarations.
- A *declaration* is what a host says beside the matches: a stage's form, the entrants, a withdrawal, a bye, a title,
  or places.
- *Entered* places are declared, and go before the *derived* ones, which follow from the matches.
- An *outcome* is a draw as plain rows, with an *appearance* for each player in each stage.
- A *finding* is something in a draw that cannot be right.

Begin with `draws`, which everything else here reads. `hosting`, `withdrawals`, `byes` and `entering` change the
declarations, and `results`, `outcomes` and `findings` show what follows from them. `pairings` keeps a class that is
drawn here in line with all of that. `presets` has the ready-made ways to play, and `participants` finds who is in an
event. `season_points` has what events give in a series. `leagues` changes the teams and the schedule of a team league.
Making any other draw is left to `drawing`.
"""

from app.services.tournaments.byes import NewBye, add_bye, add_imported_byes, remove_bye, take_back_byes
from app.services.tournaments.draws import BOUTS, Draw, draw_of, draw_to_change, draws_of, labels_of
from app.services.tournaments.entering import (
    ImportedPlacings,
    NewPlacings,
    PlacesOptions,
    WhichStage,
    enter_places,
    enter_places_from_sheet,
    entered_stage_for,
    free_repeated_places,
)
from app.services.tournaments.findings import (
    BarredEntrant,
    NewException,
    barred_entrants,
    findings_of,
    has_rounds,
    judge_intermediate,
    set_exception,
    warnings_about,
    warnings_after_import,
)
from app.services.tournaments.hosting import (
    MOST_STAGES,
    NewEntrants,
    NewStage,
    NewStages,
    NewTitle,
    StageCount,
    Symbol,
    add_late_entrants,
    align_for_merge,
    declare_stages,
    declared_stages_for,
    entrant_ids,
    list_entrants,
    list_typed_entrants,
    set_title,
    title_holders,
)
from app.services.tournaments.league_rows import has_teams
from app.services.tournaments.leagues import (
    MOST_TEAMS,
    NewSchedule,
    NewTeams,
    Teams,
    add_stand_in,
    as_new_teams,
    draw_schedule,
    keep_one_league,
    refuse_two_squads,
    require_league,
    require_team,
    set_teams,
    take_back_schedule,
    teams_of,
)
from app.services.tournaments.outcomes import (
    EventOutcome,
    misplaced_events,
    outcome_of,
    outcomes_of,
    store_places,
    unplaced_events,
)
from app.services.tournaments.pairings import (
    CHANCE,
    Seating,
    events_with_seat_for,
    give_results,
    hand_pairing_over,
    is_drawn,
    mend_pairings,
    open_pairing_for,
    refuse_two_draws,
    refuse_two_seats,
    store_pairings,
)
from app.services.tournaments.participants import players_by_event
from app.services.tournaments.presets import CONSOLATION, STAGE_PRESETS, group_name, language_of_stages
from app.services.tournaments.results import (
    EventResults,
    PlayerPlacing,
    event_ids_query,
    events_entered_by,
    places_with_names,
    placings_of,
    read_results,
)
from app.services.tournaments.season_points import is_in_series, points_in_events, series_with_points
from app.services.tournaments.withdrawals import EntrantChange, set_withdrawn
