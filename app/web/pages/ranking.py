"""The list, and the clubs' tables."""

from typing import Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Response

from app.http.addresses import PathId
from app.services import clubs, players
from app.services.core.fields import Day, Id, Input, Name
from app.services.core.paging import page_of
from app.services.lists import exports, rankings, reports
from app.web.access import Anyone

router = APIRouter()


class _ListChoice(Input):
    show: Literal["official", "all"] | None = None
    club_id: Id | None = None
    as_of: Day | None = None
    q: Name | None = None


class _Period(Input):
    since: Day | None = None
    until: Day | None = None


@router.get("/")
def show_ranking(visit: Anyone) -> Response:
    choice = visit.form.filled(_ListChoice)
    with visit.reading() as tx:
        official = choice.show == "official" if choice.show else rankings.has_official_list(tx, choice.as_of)
        ranking = rankings.ranking(tx, as_of=choice.as_of, official=official, club_id=choice.club_id)
        fitting = players.ids_fitting(tx, choice.q) if choice.q else None
        is_empty, all_clubs = not (ranking.rows or rankings.ranking(tx).rows), clubs.everyone(tx)
    rows = ranking.rows if fitting is None else [row for row in ranking.rows if row.player_id in fitting]
    query = visit.form.given("as_of", "club_id") | {"official": str(official).lower()}
    return visit.page(
        "ranking.html",
        ranking=ranking,
        page=page_of(rows, visit.form.window(200)),
        notes=exports.ranking_table(ranking).notes,
        clubs=all_clubs,
        is_empty=is_empty,
        files=f"/api/v1/ranking?{urlencode(query)}&",
    )


@router.get("/clubs")
def show_clubs(visit: Anyone) -> Response:
    with visit.reading() as tx:
        return visit.page("clubs.html", clubs=clubs.everyone(tx))


@router.get("/clubs/{club_id}")
def show_club_table(club_id: PathId, visit: Anyone) -> Response:
    period = visit.form.filled(_Period)
    with visit.reading() as tx:
        table = reports.club_table(tx, club_id, period.since, period.until)
    query = "".join(f"{name}={day}&" for name, day in period if day)
    return visit.page(
        "club.html", table=table, export=exports.club_table(table), files=f"/api/v1/clubs/{club_id}/table?{query}"
    )
