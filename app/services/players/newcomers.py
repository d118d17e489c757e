"""Whose members the new players in a sheet or a list are. One question, and one answer, covers them all."""

from collections.abc import Collection

from app.faults import Choice, Fault, ForbiddenError, fault, phrase, refuse_errors
from app.services import clubs
from app.services.core.archive import Writing
from app.services.players import register
from app.services.players.identity import KnownPlayer
from app.services.players.name_lookup import PlayerLookup
from app.services.players.sheet_options import ASK, NO_CLUB

_MOST_NAMES_SHOWN = 10


def memberships_for(
    tx: Writing, lookup: PlayerLookup, new: Collection[KnownPlayer], members_of: str
) -> dict[KnownPlayer, dict[str, int]]:
    """Return the column `club_id` for those of the new players who join the club in the option `members_of`.

    With `ask`, it asks which club that is. One whom the file names with another club does not join. A club that is
    unknown, or not the actor's to add members to, is refused.
    """
    if not new:
        return {}
    written_clubs = {
        player: lookup.club_key(who.club)
        for who, player in lookup.meant.items()
        if who.club and isinstance(player, KnownPlayer)
    }

    def may_join(player: KnownPlayer, club: clubs.Club) -> bool:
        """Return whether the file names the player with this club, or with none."""
        return player not in written_clubs or written_clubs[player] == lookup.club_key(club.name)

    own_clubs = [club for club in clubs.list_all(tx) if tx.actor.acts_for(club.id)]
    in_doubt = [player for player in new if any(may_join(player, club) for club in own_clubs)]
    if in_doubt:
        tx.ask(_question_about(in_doubt, own_clubs, is_answered=members_of != ASK))
    if members_of in (ASK, NO_CLUB):
        return {}
    chosen = _chosen_club(tx, int(members_of))
    return {player: {"club_id": chosen.id} for player in new if may_join(player, chosen)}


def _question_about(new: list[KnownPlayer], offered: list[clubs.Club], *, is_answered: bool) -> Fault:
    """Return the question of which of the offered clubs the new players are members of, if any."""
    names = [player.name for player in new[:_MOST_NAMES_SHOWN]]
    if len(new) > len(names):
        names.append("…")
    asked = fault(
        "whose_members",
        "Whose members are the new players ({names})? A club's list and its evenings count only its members.",
        names=", ".join(names),
    )
    choices = [Choice(phrase("Members of {club}", club=club.name), "members_of", str(club.id)) for club in offered]
    return asked.offering(*choices, Choice(phrase("No club"), "members_of", NO_CLUB), is_answered=is_answered)


def _chosen_club(tx: Writing, club_id: int) -> clubs.Club:
    """Return the club that an answer names. Refuse an unknown one, and one that the actor may not add members to."""
    refuse_errors([unknown.at(field="members_of") for unknown in clubs.check_exists(tx, club_id)])
    club = clubs.get(tx, club_id)
    wrong_club = register.check_club(tx.actor, club.id)
    if wrong_club:
        raise ForbiddenError(wrong_club.at(field="members_of"))
    return club
