"""Read, preview, publish and withdraw editions."""

from contextlib import suppress

from fastapi import Response
from fastapi.responses import RedirectResponse

from app.faults import ConflictError, InvalidError
from app.http.readers import table_file
from app.http.routes import PathId, with_query
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.listing import Page, page_of
from app.services.imports.reading import LIST_BYTES
from app.services.lists import between_editions, downloads, editions, exports, news, publishing
from app.services.lists.editions import EditionFacts, EditionRow
from app.services.lists.publishing import NewEdition
from app.web.form import Form
from app.web.links import redirect
from app.web.route import page_router
from app.web.visit import Visit

router = page_router()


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
    return form.filled(NewEdition, official=form.text("show") != "all")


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
