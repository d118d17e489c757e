"""Players: who they are, which club they belong to, their checkpoints and logins, and merging and anonymising them.

Ratings are left to `ledger`, and a player's matches and profile to `matches` and `lists`.

Terms:

- A *reference* is an id, a name or a member number, and a *roster* says whom it means.
- An *alias* is another name for a player. A *remembered name* is one that holds only in one club's files.
- *Namesakes* are different players with the same name. A *label*, such as `Kari (#7)`, tells them apart.
- A *checkpoint* sets a rating and a match count to those of an official list at the end of a day. An *opening balance*
  does so at the start of its day.
- A *transfer* is a change of club from a day on.
- *Dues* are paid to the federation by calendar year, and `member_through` is the last year that is paid for.
- A *duplicate* is a second row for one person. After a merge it remains as a *signpost* to the player who stays.
- A *removed* player came with an import that is undone.

Begin with `register`, which reads and adds players, and `identity`, which resolves references. The names in a file are
resolved by `name_lookup`, and `who_is_meant` asks about those that are doubtful.
"""

from app.services.players.anonymised_names import AnonymisedNames
from app.services.players.anonymising import AnonymisingPreview, anonymise, preview_anonymising
from app.services.players.checkpoints import (
    NewCheckpoint,
    Opening,
    PlayerCheckpoint,
    add_checkpoint,
    check_figures,
    checkpoints_of,
    checkpoints_where,
    delete_checkpoints,
    last_checkpoints,
    openings,
    plays_in,
    rerate,
    store_checkpoints,
    take_back_checkpoint,
)
from app.services.players.correcting import (
    PlayerCorrection,
    correct,
    may_change,
    may_take_over,
    require_editor,
    take_back_transfer,
)
from app.services.players.dues import MemberYear, later_year, set_year, years_by_the_log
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
    get_row,
    ids_of,
    merged_ids,
    name_as_stored,
    names_of,
    transcript_players,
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
from app.services.players.newcomers import memberships_for
from app.services.players.register import (
    DATED_MARKS,
    IS_LIVE,
    NewPlayer,
    Player,
    add,
    add_newcomer,
    alias_is_a_name,
    alias_taken,
    all_shown_to,
    check_club,
    facts_of,
    get,
    is_guest_on,
    mark_removed,
    number_taken,
    restore_removed,
    shown_to,
)
from app.services.players.remembered import RememberedName, forget_name, remember_names, remembered_names
from app.services.players.searching import (
    Suggestible,
    all_to_suggest,
    matching_ids,
    matching_ids_query,
    namesake_labels,
    reference_to,
    references_to,
    search,
    suggestions,
)
from app.services.players.sheet_options import ASK, NO_CLUB, MembersOf, SheetOptions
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
