"""The last calendar year for which a player has paid their dues to the federation, which is `member_through`.

It is private. So a `Player` is read without it, and gets it only from `register.shown_to`. A change to it has an
audit entry of its own, which is not in the feed of changes and outdates nothing public.
"""

from collections import defaultdict
from collections.abc import Collection
from typing import Annotated

from pydantic import BeforeValidator, Field
from sqlalchemy import select

from app.db import bulk, tables
from app.formats.sheets.dues import FIRST_YEAR, LAST_YEAR
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import refuse_boolean

MemberYear = Annotated[
    int,
    Field(ge=FIRST_YEAR, le=LAST_YEAR, description="The last year that is paid for. It is private.", examples=[2027]),
    BeforeValidator(refuse_boolean),
]


def may_see_year(reader: Actor | None, player_id: int) -> bool:
    """Return whether the reader is a secretary, an admin, or this very player.

    Any club's secretary may, since the entrants of an event come from all clubs.
    """
    return reader is not None and (reader.may(Permission.READ_DUES) or reader.player_id == player_id)


def years_of(tx: Reading, player_ids: Collection[int]) -> dict[int, int | None]:
    """Return each of these players' `member_through`, by id. It checks no permission."""
    query = select(tables.players.c.id, tables.players.c.member_through)
    years: dict[int, int | None] = {}
    for batch in bulk.batches(player_ids):
        years.update(tx.db.execute(query.where(tables.players.c.id.in_(batch))).all())
    return years


def later_year(one: int | None, other: int | None) -> int | None:
    """Return the later of two years, either of which may be missing."""
    return max(one or 0, other or 0) or None


def set_year(tx: Writing, player_id: int, year: int | None, reason: str | None = None) -> None:
    """Store and log a player's `member_through`, unless it is that already. It checks no permission."""
    stored = years_of(tx, [player_id])[player_id]
    if year != stored:
        tx.update(tables.players, player_id, member_through=year)
        before = {"member_through": stored}
        after = {"member_through": year}
        audit.note(tx, Action.SET_MEMBER_THROUGH, "player", player_id, reason=reason, before=before, after=after)


def years_by_the_log(tx: Reading) -> dict[int, int | None]:
    """Return the year that each player would have if the undone imports had never been made, by id.

    A year that is set by hand replaces what was before it. A member list and a merge give the later of two.
    """
    undone_imports = select(tables.imports.c.id).where(tables.imports.c.undone)
    entries = audit.changes(
        tx,
        tables.audit.c.subject == "player",
        tables.audit.c.action.in_([Action.SET_MEMBER_THROUGH, Action.LIST_AS_MEMBER, Action.MERGE]),
        tables.audit.c.import_id.is_(None) | tables.audit.c.import_id.not_in(undone_imports),
    )
    years: dict[int, int | None] = defaultdict(lambda: None)
    for entry in reversed(entries):
        player_id = entry.subject_id or 0
        after = entry.after or {}
        if "duplicate_id" in after:
            years[player_id] = later_year(years[player_id], years[after["duplicate_id"]])
        elif entry.import_id:
            years[player_id] = later_year(years[player_id], after["member_through"])
        elif entry.action == Action.SET_MEMBER_THROUGH:
            years[player_id] = after["member_through"]
    return years
