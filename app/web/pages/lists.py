"""The list, and the clubs' tables."""

from contextlib import suppress
from typing import Any, Literal
from urllib.parse import urlencode

from fastapi import Response
from fastapi.responses import RedirectResponse

from app.faults import ConflictError, InvalidError
from app.http.problems import describe_error
from app.http.readers import table_file
from app.http.routes import PathId, with_query
from app.services import clubs, seasons
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Id, Input, Name
from app.services.core.listing import Page, page_of
from app.services.imports.reading import LIST_BYTES
from app.services.lists import between_editions, downloads, editions, exports, news, publishing, rankings, reports
from app.services.lists.editions import EditionFacts, EditionRow
from app.services.lists.publishing import NewEdition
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
    choice = form.as_filter(_ListChoice)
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
    period = form.as_filter(_Period)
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


@router.get("/editions")
def show_editions(tx: Reading, visit: Visit) -> Response:
    return visit.page("editions.html", editions=editions.newest_first(tx))


def _edition_page(
    tx: Reading, visit: Visit, template: str, edition: EditionFacts, page: Page[EditionRow], **more: object
) -> Response:
    found = (
        between_editions.corrections_since(tx, editions.get(tx, edition.previous_id), edition)
        if edition.previous_id
        else []
    )
    return visit.page(
        template, corrections=found, edition=edition, page=page, notes=exports.edition_table(edition, []).notes, **more
    )


def _new_edition(form: Form) -> NewEdition:
    return form.as_model(NewEdition, official=form.text("show") != "all")


def _blank(tx: Reading, visit: Visit) -> Response:
    return visit.page("publish.html", edition=None, today=tx.today)


@router.get("/publish", Permission.PUBLISH, again=_blank)
def show_preview(tx: Reading, visit: Visit, form: Form) -> Response:
    if "title" not in form.sent:
        return _blank(tx, visit)
    if form.text("format") == "pdf" and visit.request.method == "GET":
        layout = downloads.FileLayout("pdf", visit.language.code)
        return table_file(tx, layout, downloads.proof_table, _new_edition(form)).respond_to(visit.request)
    edition, rows = publishing.preview(tx, _new_edition(form))
    proof, is_get = publishing.proof_of(edition, rows), visit.request.method == "GET"
    if is_get and not form.text("read"):  # In the address, the code follows a change of page or language.
        return RedirectResponse(with_query(visit.request, read=proof.code), 303)
    facts, page = editions.facts_from_rows(edition, rows), page_of(rows, form.window(500))
    return _edition_page(
        tx, visit, "publish.html", facts, page, proof=proof, read=form.text("read") if is_get else proof.code
    )


def _new_preview(tx: Reading, visit: Visit, form: Form) -> Response:
    with suppress(InvalidError, ConflictError):
        return show_preview(tx, visit, form)
    return _blank(tx, visit)


@router.post("/publish", Permission.PUBLISH, again=_new_preview, up_to=LIST_BYTES)
def publish_edition(tx: Writing, form: Form) -> Response:
    return redirect(f"/editions/{publishing.publish(tx, _new_edition(form)).id}", done="published")


@router.get("/editions/latest")
def show_latest_edition(tx: Reading, visit: Visit, form: Form) -> Response:
    return show_edition(tx, visit, form, editions.latest(tx).id)


@router.get("/editions/{edition_id}")
def show_edition(tx: Reading, visit: Visit, form: Form, edition_id: PathId) -> Response:
    page, edition = editions.page_of_rows(tx, edition_id, form.window(500)), editions.facts_of(tx, edition_id)
    return _edition_page(tx, visit, "edition.html", edition, page, about=news.summarise_edition(tx, edition))


@router.post("/editions/{edition_id}", Permission.PUBLISH, again=show_edition)
def withdraw_edition(tx: Writing, form: Form, edition_id: PathId) -> Response:
    publishing.withdraw(tx, edition_id, form.reason)
    return redirect("/editions", done="withdrawn")
