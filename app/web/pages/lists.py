"""The pages of the rating list: the front page, the clubs' tables, and the editions with their publishing."""

from contextlib import suppress
from datetime import date, timedelta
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
from app.services.lists import (
    corrections,
    downloads,
    editions,
    exports,
    movements,
    news,
    publishing,
    rankings,
    reports,
    week,
)
from app.services.lists.editions import EditionFacts, EditionRow
from app.services.lists.publishing import NewEdition
from app.web.form import Form
from app.web.links import redirect
from app.web.route import page_router
from app.web.visit import Visit

router = page_router()

_RANKING_ROWS_PER_PAGE = 100
_EDITION_ROWS_PER_PAGE = 500


class _RankingFilter(Input):
    """What the front page's filter can choose. `q` is a search for a name."""

    show: Literal["official", "all"] | None = None
    club_id: Id | None = None
    as_of: Day | None = None
    q: Name | None = None


class _Period(Input):
    """The first and last day of a club's table."""

    since: Day | None = None
    until: Day | None = None


# The list and the clubs


@router.get("/")
def show_ranking(tx: Reading, visit: Visit, form: Form) -> Response:
    """Show the rating list for a day, filtered by club or name. A search also shows who is not on it, and why.

    Unless the filter chooses, it is the official list, or everyone as long as that is empty. The rows show the
    movement of the last seven days, and today's national list has the week's news beside its first page.
    """
    chosen = form.as_filter(_RankingFilter)
    day = min(chosen.as_of or tx.today, tx.today)
    official = chosen.show == "official"
    if chosen.show is None:
        official = rankings.has_official_list(tx, day)
    which_list: dict[str, Any] = {"as_of": day, "official": official, "club_id": chosen.club_id}
    window = form.window(_RANKING_ROWS_PER_PAGE)
    shown = rankings.page(tx, window, search=chosen.q, **which_list)
    since = week.a_week_before(day)
    rows = movements.add_movement(tx, shown.page.items, since, **which_list)
    has_rated_players = shown.total or rankings.count_listed(tx, tx.today, official=False)
    has_news = day == tx.today and not (chosen.club_id or chosen.q or window.offset)
    return visit.page(
        "ranking.html",
        ranking=shown.about,
        search=chosen.q,
        total=shown.fitting,
        page=Page(rows, shown.page.following),
        since=since,
        week=week.this_week(tx) if has_news else None,
        unlisted=rankings.absentees(tx, chosen.q, **which_list) if chosen.q else [],
        is_future=chosen.as_of not in (None, day),
        notes=exports.ranking_table(shown.about).notes,
        clubs=clubs.list_all(tx),
        is_empty=not has_rated_players,
        files=_ranking_download_address(chosen, day, official=official),
    )


def _ranking_download_address(chosen: _RankingFilter, day: date, *, official: bool) -> str:
    """Return the API's address for the list that is shown, ready to have a format added to its query."""
    query = chosen.model_dump(exclude_none=True, include={"club_id", "q"})
    query["official"] = str(official).lower()
    if chosen.as_of:
        query["as_of"] = day
    return f"/api/v1/ranking?{urlencode(query)}&"


@router.get("/clubs")
def show_clubs(tx: Reading, visit: Visit) -> Response:
    """Show the public list of all clubs."""
    return visit.page("clubs.html", clubs=clubs.list_all(tx))


@router.get("/clubs/{club_id}")
def show_club_table(tx: Reading, visit: Visit, form: Form, club_id: PathId) -> Response:
    """Show a club's page: its members' ratings, its table for a period, and its series.

    The period is the last year unless the filter chooses. The id of a merged club redirects to the club that stayed.
    """
    last_year = _Period(since=tx.today - timedelta(364))
    period = form.as_filter(_Period)
    if not (period.since or period.until):
        period = last_year
    try:
        table = reports.club_table(tx, club_id, period.since, period.until)
    except InvalidError as error:
        form.error = describe_error(error)
        period = last_year
        table = reports.club_table(tx, club_id, period.since, period.until)
    own_series = seasons.newest_first(tx, club_id)
    if table.club.id != club_id and visit.request.method == "GET":
        return redirect(f"/clubs/{table.club.id}", **visit.request.query_params)

    ranking = rankings.ranking(tx, official=True, club_id=club_id)
    if not ranking.rows:
        ranking = rankings.ranking(tx, club_id=club_id)
    query = "".join(f"{name}={day}&" for name, day in period if day)
    return visit.page(
        "club.html",
        ranking=ranking,
        table=table,
        series=own_series,
        export=exports.club_table(table),
        files=f"/api/v1/clubs/{club_id}/table?{query}",
    )


# Editions


@router.get("/editions")
def show_editions(tx: Reading, visit: Visit) -> Response:
    """Show the list of published editions, the newest first."""
    return visit.page("editions.html", editions=editions.newest_first(tx))


@router.get("/editions/latest")
def show_latest_edition(tx: Reading, visit: Visit, form: Form) -> Response:
    """Show the newest edition."""
    return show_edition(tx, visit, form, editions.latest(tx).id)


@router.get("/editions/{edition_id}")
def show_edition(tx: Reading, visit: Visit, form: Form, edition_id: PathId) -> Response:
    """Show an edition's list as it was published."""
    page = editions.page_of_rows(tx, edition_id, form.window(_EDITION_ROWS_PER_PAGE))
    edition = editions.facts_of(tx, edition_id)
    return _edition_page(tx, visit, "edition.html", edition, page, about=news.summarise_edition(tx, edition))


@router.post("/editions/{edition_id}", Permission.PUBLISH, again=show_edition)
def withdraw_edition(tx: Writing, form: Form, edition_id: PathId) -> Response:
    """Withdraw a published edition, for the reason in the form."""
    publishing.withdraw(tx, edition_id, form.reason)
    return redirect("/editions", done="withdrawn")


def _show_publish_form(tx: Reading, visit: Visit) -> Response:
    """Show the form for a new edition, without a proof."""
    return visit.page("publish.html", edition=None, today=tx.today)


@router.get("/publish", Permission.PUBLISH, again=_show_publish_form)
def show_proof(tx: Reading, visit: Visit, form: Form) -> Response:
    """Show the form for a new edition, and once it is filled in, the proof of that edition as a page or a PDF."""
    if "title" not in form.sent:
        return _show_publish_form(tx, visit)
    new_edition = _read_new_edition(form)
    is_get = visit.request.method == "GET"
    if is_get and form.text("format") == "pdf":
        layout = downloads.FileLayout("pdf", visit.language.code)
        return table_file(tx, layout, downloads.proof_table, new_edition).respond_to(visit.request)

    edition, rows = publishing.preview(tx, new_edition)
    proof = publishing.proof_of(edition, rows)
    if is_get and not form.text("read"):  # In the address, the proof's code follows a change of page or language.
        return RedirectResponse(with_query(visit.request, read=proof.code), 303)
    facts = editions.facts_from_rows(edition, rows)
    page = page_of(rows, form.window(_EDITION_ROWS_PER_PAGE))
    code_of_proof_read = form.text("read") if is_get else proof.code
    return _edition_page(tx, visit, "publish.html", facts, page, proof=proof, read=code_of_proof_read)


def _show_new_proof(tx: Reading, visit: Visit, form: Form) -> Response:
    """Show a fresh proof after publishing was refused, or only the form if no proof can be made from it."""
    with suppress(InvalidError, ConflictError):
        return show_proof(tx, visit, form)
    return _show_publish_form(tx, visit)


@router.post("/publish", Permission.PUBLISH, again=_show_new_proof, up_to=LIST_BYTES)
def publish_edition(tx: Writing, form: Form) -> Response:
    """Publish the edition in the form, and lead to it. It is refused if the list has changed since its proof."""
    edition = publishing.publish(tx, _read_new_edition(form))
    return redirect(f"/editions/{edition.id}", done="published")


def _read_new_edition(form: Form) -> NewEdition:
    """Return the edition that the form describes. It is of the official list, unless the form says to show all."""
    return form.as_model(NewEdition, official=form.text("show") != "all")


def _edition_page(
    tx: Reading, visit: Visit, template: str, edition: EditionFacts, page: Page[EditionRow], **values: object
) -> Response:
    """Render an edition or a proof, with its notes and the corrections that were made since the edition before."""
    corrected = corrections.corrections_of(tx, edition)
    notes = exports.edition_table(edition, []).notes
    return visit.page(template, corrections=corrected, edition=edition, page=page, notes=notes, **values)
