"""The list, and the clubs' tables."""

from typing import Any, Literal
from urllib.parse import urlencode

from fastapi import Response

from app.faults import InvalidError
from app.http.problems import describe_error
from app.http.routes import PathId
from app.services import clubs, seasons
from app.services.core.archive import Reading
from app.services.core.fields import Day, Id, Input, Name
from app.services.lists import exports, rankings, reports
from app.web.form import Form
from app.web.links import redirect
from app.web.route import page_router
from app.web.visit import Visit

router = page_router()


class _ListChoice(Input):
    show: Literal["official", "all"] | None = None
    club_id: Id | None = None
    as_of: Day | None = None
    q: Name | None = None


class _Period(Input):
    since: Day | None = None
    until: Day | None = None


@router.get("/")
def show_ranking(tx: Reading, visit: Visit, form: Form) -> Response:
    choice = form.usable(_ListChoice)
    day = min(choice.as_of or tx.today, tx.today)
    official = choice.show == "official" if choice.show else rankings.has_official_list(tx, day)
    which: dict[str, Any] = {"as_of": day, "official": official, "club_id": choice.club_id}
    shown = rankings.page(tx, form.window(200), search=choice.q, **which)
    is_empty, all_clubs = not (shown.total or rankings.RankOrder(tx, None, official=False)), clubs.list_all(tx)
    query = choice.model_dump(exclude_none=True, include={"club_id", "q"}) | {"official": str(official).lower()}
    return visit.page(
        "ranking.html",
        ranking=shown.about,
        search=choice.q,
        total=shown.total,
        page=shown.page,
        unlisted=rankings.absentees(tx, choice.q, **which) if choice.q else [],
        is_future=choice.as_of not in (None, day),
        notes=exports.ranking_table(shown.about).notes,
        clubs=all_clubs,
        is_empty=is_empty,
        files=f"/api/v1/ranking?{urlencode(query | ({'as_of': day} if choice.as_of else {}))}&",
    )


@router.get("/clubs")
def show_clubs(tx: Reading, visit: Visit) -> Response:
    return visit.page("clubs.html", clubs=clubs.list_all(tx))


@router.get("/clubs/{club_id}")
def show_club_table(tx: Reading, visit: Visit, form: Form, club_id: PathId) -> Response:
    period = form.usable(_Period)
    try:
        table = reports.club_table(tx, club_id, period.since, period.until)
    except InvalidError as error:
        form.error, period, table = describe_error(error), _Period(), reports.club_table(tx, club_id, None, None)
    own_series = seasons.newest_first(tx, club_id)
    if table.club.id != club_id and visit.request.method == "GET":
        return redirect(f"/clubs/{table.club.id}", **visit.request.query_params)
    query = "".join(f"{name}={day}&" for name, day in period if day)
    ranking = rankings.ranking(tx, official=True, club_id=club_id)
    return visit.page(
        "club.html",
        ranking=ranking if ranking.rows else rankings.ranking(tx, club_id=club_id),
        table=table,
        series=own_series,
        export=exports.club_table(table),
        files=f"/api/v1/clubs/{club_id}/table?{query}",
    )
