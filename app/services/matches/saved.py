"""What a write to matches answers with."""

from collections.abc import Sequence
from dataclasses import dataclass

from app.formats.findings import JsonFault
from app.services import tournaments
from app.services.core import retries
from app.services.core.actors import Actor
from app.services.core.archive import Reading, Writing
from app.services.matches import views
from app.services.matches.plans import Change
from app.services.matches.views import Match


@dataclass(kw_only=True)
class SavedMatch(Match):
    warnings: list[JsonFault]
    rerated: int
    """How many later matches were rated again."""


def saved_matches(tx: Writing, changes: Sequence[Change], rerated: int) -> list[SavedMatch]:
    """Return the matches of an applied plan as they are stored, with their warnings and their events' findings."""
    stored = views.stored_among(tx, [each.new.id for each in changes])
    findings = tournaments.warnings_about(tx, [each.new for each in changes if each.new is not each.old])
    return [
        SavedMatch(
            **vars(views.view(tx, stored[each.new.id])),
            warnings=[*each.warnings, *findings[each.new.id]],
            rerated=rerated,
        )
        for each in changes
    ]


def keep_receipt(tx: Writing, key: str, saved: SavedMatch) -> None:
    """Keep what a form has saved, so that the next page can show it, and the form counts once however old it gets."""
    retries.keep(tx, "match", key, {"match_id": saved.id, "rerated": saved.rerated}, saved.warnings)


def receipt(tx: Reading, actor: Actor, key: str) -> SavedMatch | None:
    """Return the match that `actor` has saved under `key`, if any."""
    first = retries.first_answer(tx, actor, "match", key)
    if first is None:
        return None
    match = views.get(tx, first.facts["match_id"])
    return SavedMatch(**vars(match), warnings=first.warnings, rerated=first.facts["rerated"])
