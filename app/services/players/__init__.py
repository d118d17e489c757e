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
from app.services.players.logins import end_login, invite, may_invite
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
    facts_of,
    get,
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
from app.services.players.written import meant_or_added

__all__ = [
    "IS_LIVE",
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
    "bring_back",
    "check_opening",
    "check_opening_comes_first",
    "clubs_then",
    "correct",
    "end_login",
    "facts_of",
    "former_clubs",
    "former_names",
    "get",
    "ids_fitting",
    "invite",
    "likely_duplicates",
    "mark_removed",
    "may_change",
    "may_invite",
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
    "set_history",
    "similar_name",
    "stored",
    "suggestions",
    "was_member",
    "why_not_a_name",
]
