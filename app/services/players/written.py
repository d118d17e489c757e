"""The players of a short list, such as a sheet of places."""

from collections.abc import Sequence

from app.faults import Fault
from app.formats.sheets.cells import WrittenPlayer
from app.services.core.archive import Writing
from app.services.players.forgotten import ForgottenNames, forgotten_name
from app.services.players.identity import KnownPlayer, MemberNumber, Reference, Roster, name_and_number_differ
from app.services.players.naming import why_not_a_name
from app.services.players.register import NewPlayer, add


def _reference(who: WrittenPlayer) -> Reference:
    if who.id is not None:
        return who.id
    return MemberNumber(member_number=who.number) if who.number else who.name or ""


def meant_or_added(
    tx: Writing, written: Sequence[WrittenPlayer], warnings: list[Fault], *, create: bool
) -> list[KnownPlayer | Fault]:
    """With `create`, a name that nobody has becomes a player without a club."""
    references = [*map(_reference, written), *(who.name for who in written if who.name)]
    roster, forgotten = Roster.fitting_all(tx, references), ForgottenNames(tx)
    found: dict[WrittenPlayer, KnownPlayer | Fault] = {}
    for who in dict.fromkeys(written):
        player = roster.find(_reference(who))
        if isinstance(player, KnownPlayer):
            found[who] = (
                player
                if not who.name or roster.is_named(player, who.name)
                else name_and_number_differ(player, who.name)
            )
        elif create and who.name and who.id is None and not roster.named(who.name):
            wrong = forgotten_name() if forgotten.has(who.name) else why_not_a_name(who.name)
            found[who] = wrong or _added(tx, roster, who.name, who.number, warnings)
        else:
            found[who] = player
    return [found[who] for who in written]


def _added(tx: Writing, roster: Roster, name: str, number: str | None, warnings: list[Fault]) -> KnownPlayer:
    added = add(tx, NewPlayer(name=name, member_number=number))
    warnings += added.warnings
    roster.admit(known := KnownPlayer(added.id, name, number, None, ""), str(added.id))
    return known
