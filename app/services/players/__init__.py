"""Players: the register, opening balances, searching, and the modules `identity`, `duplicates`,
`merging` and `anonymising`.

Ratings are left to `ledger`, and a player's history and profile to `matches` and `lists`.

Terms: a *reference* is an id, a name or a member number, and a *roster* says whom it means. An *alias* is another
name for a player. An *opening balance* is a rating carried over from an earlier list. A merged duplicate stays
as a *signpost* to the player who remains.
"""

from app.services.players.duplicates import likely_duplicates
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
    PlayerCorrection,
    add,
    add_newcomer,
    alias_taken,
    bring_back,
    correct,
    get,
    mark_removed,
    may_change,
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
    "NewPlayer",
    "Opening",
    "Player",
    "PlayerCorrection",
    "add",
    "add_newcomer",
    "alias_taken",
    "bring_back",
    "check_opening",
    "check_opening_comes_first",
    "correct",
    "former_names",
    "get",
    "ids_fitting",
    "likely_duplicates",
    "mark_removed",
    "may_change",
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
    "similar_name",
    "stored",
    "suggestions",
    "why_not_a_name",
]
