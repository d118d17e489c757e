"""Running an event here: who has come, making the draw, showing the pairings, and taking their results.

The rules of a draw are left to `app.tournament.drawing`. Keeping the pairings in line with matches, entrants and
withdrawals is left to `tournaments`, since that must happen whichever way those are changed.

Begin with `making`. `showing` lists the pairings, `results` takes one tap on a winner, `evenings` starts an event and
ticks off who has come, `ways` has the usual ways to play, and `sign_ups` has the players who mean to come.
`unpaid` tells the host of an event for members who has not paid.
"""

from app.services.drawing.evenings import (
    EventCopy,
    TickList,
    copy_event,
    last_event_of,
    tick_list,
    tick_off,
)
from app.services.drawing.making import (
    DrawAnswers,
    Swap,
    WhichClass,
    has_something_to_draw,
    make_draw,
    play_to_draw,
    propose_draw,
    swap_players,
    take_back_draw,
)
from app.services.drawing.results import PairingResult, ResultAnswers, give_to_other_player, record_result
from app.services.drawing.showing import (
    DrawNote,
    ListedPairing,
    PairingFilter,
    Sheet,
    draw_notes,
    list_pairings,
    next_pairings_of,
    sheet_of,
)
from app.services.drawing.sign_ups import SignUp, cancel_sign_up, own_sign_up, sign_up, sign_ups_for
from app.services.drawing.unpaid import UnpaidEntrant, unpaid_entrants
from app.services.drawing.ways import DRAWN_WAYS, Way, way_of
