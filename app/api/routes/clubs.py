"""Routes for clubs and their tables."""

from typing import Annotated

from fastapi import Query

from app.api.parameters import ListQuery, PageWindow, QueryReason
from app.api.route import api_router
from app.http.responses import FinishedAnswer
from app.http.routes import PathId
from app.services import clubs
from app.services.clubs import Club, NewClub
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Merge
from app.services.core.listing import Page, page_of
from app.services.lists import downloads, reports

router = api_router("Clubs")


class PeriodQuery(ListQuery):
    """The first and last day of a club's table."""

    since: Day | None = None
    until: Day | None = None


@router.post("/clubs", Permission.MANAGE_CLUBS, creates="/clubs")
def add_club(tx: Writing, club: NewClub) -> Club:
    """Add a club."""
    return clubs.add(tx, club)


@router.get("/clubs")
def list_clubs(tx: Reading, window: PageWindow) -> Page[Club]:
    """List all clubs, in Norwegian order of name."""
    return page_of(clubs.list_all(tx), window)


@router.get("/clubs/{club_id}")
def read_club(tx: Reading, club_id: PathId) -> Club:
    """Return one club."""
    return clubs.get(tx, club_id)


@router.patch("/clubs/{club_id}", Permission.INVITE)
def rename_club(tx: Writing, club_id: PathId, club: clubs.ClubCorrection) -> Club:
    """Rename the club, or let its members report their own matches."""
    return clubs.correct(tx, club_id, club)


@router.post("/clubs/{club_id}/merge", Permission.MANAGE_CLUBS)
def merge_clubs(tx: Writing, club_id: PathId, merge: Merge) -> Club:
    """Merge a duplicate into this club, which gets all that was the duplicate's. Its id and name then lead here."""
    return clubs.merge(tx, club_id, merge)


@router.delete("/clubs/{club_id}", Permission.MANAGE_CLUBS)
def remove_club(tx: Writing, club_id: PathId, reason: QueryReason) -> Club:
    """Remove a club. One that is used by anything is refused."""
    return clubs.remove(tx, club_id, reason)


@router.get("/clubs/{club_id}/table")
def read_club_table(
    tx: Reading, club_id: PathId, query: Annotated[PeriodQuery, Query()]
) -> Page[reports.Tally] | FinishedAnswer:
    """List the club's members, ranked by their wins in a period, as JSON or as a file. Both days count."""
    if query.format != "json":
        return query.make_file(tx, downloads.club_table, club_id, query.since, query.until)
    table = reports.club_table(tx, club_id, query.since, query.until)
    return page_of(table.players, query.window)
