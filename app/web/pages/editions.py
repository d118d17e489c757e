"""Read, preview, publish and withdraw editions."""

from contextlib import suppress
from typing import Annotated

from fastapi import Response

from app.faults import InvalidError
from app.http.addresses import PathId
from app.http.readers import file_from_helper
from app.http.routes import takes_up_to
from app.services.core.actors import Permission
from app.services.core.archive import Writing
from app.services.core.fields import Why
from app.services.core.paging import Page, page_of
from app.services.imports.reading import LIST_BYTES
from app.services.lists import downloads, editions, exports, news
from app.services.lists.editions import EditionFacts, EditionRow, NewEdition
from app.web.access import Anyone, needs, page_router
from app.web.links import redirect
from app.web.visit import Visit

router = page_router()
MayPublish = Annotated[Visit, needs(Permission.PUBLISH)]


@router.get("/editions")
def show_editions(visit: Anyone) -> Response:
    with visit.reading() as tx:
        return visit.page("editions.html", editions=editions.newest_first(tx))


def _edition_page(
    visit: Visit, template: str, edition: EditionFacts, page: Page[EditionRow], **more: object
) -> Response:
    return visit.page(template, edition=edition, page=page, notes=exports.edition_table(edition, []).notes, **more)


def _new_edition(visit: Visit) -> NewEdition:
    return visit.form.filled(NewEdition, official=visit.form.text("show") != "all")


def _preview(visit: Visit) -> Response:
    if visit.form.text("format") == "pdf" and visit.request.method == "GET":
        layout = downloads.FileLayout("pdf", visit.language.code)
        return file_from_helper(visit.request, downloads.as_file, layout, downloads.proof, [_new_edition(visit)])
    with visit.reading() as tx:
        edition, rows = editions.preview(tx, _new_edition(visit))
    facts, page = editions.facts(edition, rows), page_of(rows, visit.form.window(500))
    return _edition_page(visit, "publish.html", facts, page, proof=editions.proof_of(edition, rows))


@router.get("/publish")
def show_preview(visit: MayPublish) -> Response:
    return (
        visit.attempt(lambda: _preview(visit), lambda: _blank(visit)) if "title" in visit.form.sent else _blank(visit)
    )


def _blank(visit: Visit) -> Response:
    with visit.reading() as tx:
        return visit.page("publish.html", edition=None, today=tx.today)


@router.post("/publish")
@takes_up_to(LIST_BYTES)
def publish_edition(visit: MayPublish) -> Response:
    def again() -> Response:
        with suppress(InvalidError):
            return _preview(visit)
        return _blank(visit)

    return visit.change(
        lambda tx: redirect(f"/editions/{editions.publish(tx, _new_edition(visit)).id}", done="published"), again
    )


@router.get("/editions/latest")
def show_latest_edition(visit: Anyone) -> Response:
    with visit.reading() as tx:
        latest = editions.latest(tx)
    return show_edition(latest.id, visit)


@router.get("/editions/{edition_id}")
def show_edition(edition_id: PathId, visit: Anyone) -> Response:
    with visit.reading() as tx:
        page, edition = editions.frozen_page(tx, edition_id, visit.form.window(500)), editions.facts_of(tx, edition_id)
        return _edition_page(visit, "edition.html", edition, page, about=news.about_edition(tx, edition))


@router.post("/editions/{edition_id}")
def withdraw_edition(edition_id: PathId, visit: MayPublish) -> Response:
    def withdraw(tx: Writing) -> Response:
        editions.withdraw(tx, edition_id, visit.form.filled(Why).reason)
        return redirect("/editions", done="withdrawn")

    return visit.change(withdraw, lambda: show_edition(edition_id, visit))
