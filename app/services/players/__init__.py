"""Players: the register, memberships, opening balances, searching, and the modules `identity`, `duplicates`,
`merging` and `anonymising`.

Ratings are left to `ledger`, and a player's history and profile to `matches` and `lists`.

Terms: a *reference* is an id, a name or a member number, and a *roster* says whom it means. An *alias* is another
name for a player. An *opening balance* is a rating carried over from an earlier list. A *transfer* is a change of
club from a day on. A merged duplicate stays
as a *signpost* to the player who remains.
"""

from app.services.players.correcting import PlayerCorrection, correct, may_change, may_take_over
from app.services.players.duplicates import likely_duplicates
from app.services.players.forgotten import ForgottenNames, forgotten_name
from app.services.players.logins import bears_name, end_login, invite, why_not_invite
from app.services.players.membership import Members, NewFormerClub, clubs_then, former_clubs, set_history, was_member
from app.services.players.naming import pair_as_player, why_not_a_name
from app.services.players.openings import (
    Opening,
    check_opening,
    check_opening_comes_first,
    opening_columns,
    opening_of,
    plays_in,
    rerate,
)
from app.services.players.register import (
    IS_LIVE,
    NewPlayer,
    Player,
    add,
    add_newcomer,
    alias_is_a_name,
    alias_taken,
    bring_back,
    check_club,
    facts_of,
    get,
    ids_of,
    mark_removed,
    name_as_stored,
    new_key,
    number_taken,
    similar_name,
    stored,
)
from app.services.players.searching import (
    former_names,
    ids_fitting,
    reference_to,
    references_to,
    search,
    suggestions,
)
from app.services.players.seats import seated
from app.services.players.written import meant_or_added

__all__ = [
    "IS_LIVE",
    "ForgottenNames",
    "Members",
    "NewFormerClub",
    "NewPlayer",
    "Opening",
    "Player",
    "PlayerCorrection",
    "add",
    "add_newcomer",
    "alias_is_a_name",
    "alias_taken",
    "bears_name",
    "bring_back",
    "check_club",
    "check_opening",
    "check_opening_comes_first",
    "clubs_then",
    "correct",
    "end_login",
    "facts_of",
    "forgotten_name",
    "former_clubs",
    "former_names",
    "get",
    "ids_fitting",
    "ids_of",
    "invite",
    "likely_duplicates",
    "mark_removed",
    "may_change",
    "may_take_over",
    "meant_or_added",
    "name_as_stored",
    "new_key",
    "number_taken",
    "opening_columns",
    "opening_of",
    "pair_as_player",
    "plays_in",
    "reference_to",
    "references_to",
    "rerate",
    "search",
    "seated",
    "set_history",
    "similar_name",
    "stored",
    "suggestions",
    "was_member",
    "why_not_a_name",
    "why_not_invite",
]
