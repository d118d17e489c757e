"""Add the players whom a program's matches name and nobody is, with the same care as an import takes."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from app.faults import Fault
from app.formats.sheets.cells import WrittenPlayer
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Permission
from app.services.core.archive import Writing
from app.services.players import register
from app.services.players.identity import KnownPlayer
from app.services.players.sheet_options import SheetOptions
from app.services.players.who_is_meant import ask_who_is_meant, looked_up


class Newcomers(NamedTuple):
    ids: dict[str, int]
    """Whom each name means: a player who has been added, or one whom an answer has chosen."""
    faults: dict[str, Fault]
    """Why a name can mean nobody. One with choices is a question."""
    warnings: list[Fault]


def add_unknown(
    tx: Writing, first_rows: Mapping[str, int], met: Collection[tuple[str, str]], options: SheetOptions
) -> Newcomers:
    """Settle some names by the `options`, and add those that are new. `met` has the names that play each other."""
    people = {WrittenPlayer(name): row for name, row in first_rows.items()}
    lookup = looked_up(tx, people, options, may_create=options.create_players)
    found, faults = dict[str, int](), dict[str, Fault]()
    for name in first_rows:
        meant = lookup.meant[WrittenPlayer(name)]
        if isinstance(meant, KnownPlayer):
            found[name] = meant.id
        else:  # A batch is stored whole, so no row can be left out.
            faults[name] = replace(meant, choices=tuple(x for x in meant.choices if x.parameter != "skip_faulty"))
    pairs = {(found[one], found[other]) for one, other in met if one in found and other in found}
    warnings = ask_who_is_meant(tx, lookup, list(lookup.new_keys), pairs)
    if lookup.new_keys:
        tx.actor.authorise(Permission.EDIT_PLAYERS)
    made = lookup.create(tx, lookup.new_keys, {})
    for player in register.those(tx, made.values()):
        audit.note(tx, Action.ADD, "player", player.id, after=register.facts_of(player))
    return Newcomers({name: made.get(player_id, player_id) for name, player_id in found.items()}, faults, warnings)
