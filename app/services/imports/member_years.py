"""The years through which a player list says that its players are members: comparing, storing and taking them back.

A list only ever lengthens a membership, since it may be older than what is stored.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from app.db import tables
from app.db.rows import ImportRow, PlayerRow
from app.faults import Fault, excerpt, warning
from app.services import players
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.archive import Writing
from app.services.imports.player_entries import Entry

YearOutcome = Literal["set", "same", "earlier", "not_yours"]


@dataclass(frozen=True, slots=True)
class ListedYear:
    """The year that a row gives its player, and what comes of it. Only the outcome `set` changes the stored year."""

    row: int
    name: str
    stored: int | None
    listed: int
    outcome: YearOutcome


def store(tx: Writing, entries: Mapping[int, Entry]) -> list[ListedYear]:
    """Give each entry's player the listed year if it is later than theirs, and return what came of each row with one.

    `entries` are by the ids of their players, who are stored by now. A year that changes nothing is logged too, so that
    it holds if an earlier import is undone.
    """
    listed_years = []
    for player_id, entry in entries.items():
        year = entry.member_through
        if year is None:
            continue
        player = players.get_row(tx, player_id)
        is_allowed = _may_set_year(tx, player, entry)
        outcome = _outcome_of(year, player.member_through, is_allowed=is_allowed)
        if outcome == "set":
            players.set_year(tx, player.id, year)
        elif is_allowed:
            audit.note(tx, Action.LIST_AS_MEMBER, "player", player.id, after={"member_through": year})
        listed_years.append(ListedYear(entry.row, player.name, player.member_through, year, outcome))
    return listed_years


def _may_set_year(tx: Writing, player: PlayerRow, entry: Entry) -> bool:
    """Return whether the user may correct the player, or takes them into their club with this row."""
    is_transferred = any(change.applied and change.kind == "transfer" for change in entry.changes)
    return not player.anonymised and (is_transferred or players.may_change(tx.actor, player))


def _outcome_of(listed: int, stored: int | None, *, is_allowed: bool) -> YearOutcome:
    """Return what comes of a listed year, beside the stored one."""
    if listed == stored:
        return "same"
    if stored and listed < stored:
        return "earlier"
    return "set" if is_allowed else "not_yours"


def warnings_about(listed_years: list[ListedYear]) -> Iterator[Fault]:
    """Yield a warning for each reason why some years were not stored. It is kept, so it has neither names nor years."""
    if rows := _rows_with(listed_years, "earlier"):
        yield warning(
            "earlier_year",
            "A list never shortens a membership, so the later year that is stored stays in these rows: {rows}.",
            rows=rows,
        )
    if rows := _rows_with(listed_years, "not_yours"):
        yield warning(
            "year_not_set",
            "Only the player's club or an admin can renew a membership, so no year is set in these rows: {rows}.",
            rows=rows,
        )


def _rows_with(listed_years: list[ListedYear], outcome: YearOutcome) -> str:
    """Return the numbers of the rows with this outcome as one text, which is cut short if it is long."""
    return excerpt(", ".join(str(year.row) for year in listed_years if year.outcome == outcome), 200)


def take_back(tx: Writing, row: ImportRow) -> tuple[int, list[str]]:
    """Give the players of an import that is marked as undone the years that they would have had without it.

    Return how many years changed, and the names of the players who are another club's by now, and are left alone.
    """
    entries = audit.changes(
        tx,
        tables.audit.c.subject == "player",
        tables.audit.c.action.in_([Action.SET_MEMBER_THROUGH, Action.LIST_AS_MEMBER]),
        tables.audit.c.import_id == row.id,
    )
    if not entries:
        return 0, []
    years = players.years_by_the_log(tx)
    changed = 0
    left_alone = []
    for entry in entries:
        player = players.get_row(tx, entry.subject_id or 0)
        if player.anonymised or player.member_through == years[player.id]:
            continue
        if player.club_id and not tx.actor.acts_for(player.club_id):
            left_alone.append(player.name)
        else:
            players.set_year(tx, player.id, years[player.id])
            changed += 1
    return changed, left_alone
