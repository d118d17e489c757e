"""Players: the register, memberships, checkpoints, searching, and the modules `identity`, `duplicates`,
`merging` and `anonymising`.

Ratings are left to `ledger`, and a player's history and profile to `matches` and `lists`.

Terms: a *reference* is an id, a name or a member number, and a *roster* says whom it means. An *alias* is another
name for a player. A *checkpoint* sets a rating and a match count to those of an official list, and an *opening
balance* is one at the start of its day. A *transfer* is a change of
club from a day on. A merged duplicate stays
as a *signpost* to the player who remains.
"""

from app.services.players.anonymised_names import AnonymisedNames
from app.services.players.anonymising import AnonymisingPreview, anonymise, preview_anonymising
from app.services.players.checkpoint_entries import NewCheckpoint, add_checkpoint, checkpoints_of, take_back_checkpoint
from app.services.players.checkpoints import (
    Opening,
    PlayerCheckpoint,
    check_figures,
    checkpoints_where,
    delete_checkpoints,
    last_checkpoints,
    openings,
    plays_in,
    rerate,
    store_checkpoints,
)
from app.services.players.correcting import (
    PlayerCorrection,
    correct,
    may_change,
    may_take_over,
    require_editor,
    take_back_transfer,
)
from app.services.players.identity import (
    ALIASES,
    KnownPlayer,
    MemberNumber,
    PlayerReference,
    Reference,
    Roster,
    check_pairing,
    entered_reference,
    find_two,
    typed_reference,
)
from app.services.players.logins import LoginName, bears_name, end_login, invite, rename_login, why_not_invite
from app.services.players.membership import (
    Members,
    NewFormerClub,
    check_history,
    former_clubs,
    former_clubs_on,
    set_history,
    was_member,
)
from app.services.players.merging import (
    TwoPeople,
    are_told_apart,
    check_merge,
    finish_merge,
    likely_duplicates,
    require_mergeable,
    tell_apart,
)
from app.services.players.name_lookup import PlayerLookup
from app.services.players.register import (
    DATED_MARKS,
    IS_LIVE,
    NewPlayer,
    Player,
    add,
    add_newcomer,
    alias_is_a_name,
    alias_taken,
    check_club,
    facts_of,
    get,
    get_row,
    ids_of,
    is_guest_on,
    mark_removed,
    merged_ids,
    name_as_stored,
    names_of,
    number_taken,
    restore_removed,
)
from app.services.players.remembered import RememberedName, forget_name, remember_names, remembered_names
from app.services.players.searching import (
    matching_ids,
    matching_ids_query,
    namesake_labels,
    reference_to,
    references_to,
    search,
    suggestions,
)
from app.services.players.seats import transcript_players
from app.services.players.sheet_options import SheetOptions
from app.services.players.who_is_meant import (
    Newcomers,
    add_unknown_names,
    ask_who_is_meant,
    find_or_add_players,
    left_out_warnings,
    look_up_names,
    namesake_choice,
    new_player_choice,
    player_choice,
    possible_namesakes,
)
