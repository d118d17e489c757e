"""The regulations through the years, and the proof against a printed list."""

from collections.abc import Callable
from typing import Any

from fastapi import Response

from app.formats.sheets.printed_list import PRINTED_LIST, PrintedList
from app.http.routes import PathId
from app.rating.regulation import FIGURES
from app.services import regulations
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, parse
from app.services.core.versions import version_of
from app.services.imports import adopting, reconciling, uploads
from app.services.imports.reading import LIST_BYTES
from app.services.imports.reconciling import ListOptions
from app.services.regulations import DatedRegulation, NewRegulation, RegulationCorrection, SavedRegulation
from app.web.form import Form
from app.web.links import redirect
from app.web.route import page_router
from app.web.sheet_preview import SheetPage
from app.web.visit import Done, Visit, saved

router = page_router()


@router.get("/regulations")
def show_regulations(tx: Reading, visit: Visit) -> Response:
    return visit.page("regulations.html", regulations=regulations.oldest_first(tx), today=tx.today)


def _values(visit: Visit, regulation: DatedRegulation) -> dict[str, Any]:
    figures = {
        name: x and f"{x:.10g}".replace(".", visit.language.decimal_mark)
        for name, x in regulation.own.items()
        if name != "since"
    }
    return {"since": regulation.since} | {name: "0" if x == 0 else x for name, x in figures.items()}


def _form_page(
    tx: Reading, visit: Visit, regulation_id: int | None, preview: SavedRegulation | None = None
) -> Response:
    regulation = None if regulation_id is None else regulations.get(tx, regulation_id)
    typed = visit.form.text("since")
    earlier = [
        x
        for x in regulations.oldest_first(tx)
        if str(x.since or "") < (typed or str(regulation.since or "") if regulation else typed or "9")
    ]
    return visit.page(
        "regulation_form.html",
        regulation=regulation,
        values=_values(visit, regulation) if regulation else {},
        before=earlier[-1] if earlier else None,
        preview=preview,
        shown=_gist(visit.form),
    )


def _gist(form: Form) -> int:
    return version_of(form.given("since", "remove", *FIGURES))


def _previewed_or_saved(
    visit: Visit, regulation_id: int | None, change: Callable[[Writing, bool], SavedRegulation]
) -> Response:
    """Only what the preview showed is saved."""
    if visit.form.text("shown") == str(_gist(visit.form)) and not visit.form.text("preview"):
        return visit.change(lambda tx: saved("/regulations", "regulation", warnings=change(tx, False).warnings))
    with visit.writing() as tx:
        return _form_page(tx, visit, regulation_id, change(tx, True))


@router.get("/regulations/new", Permission.SET_RATINGS)
def show_new_regulation(tx: Reading, visit: Visit) -> Response:
    return _form_page(tx, visit, None)


@router.post("/regulations/new", Permission.SET_RATINGS, again=show_new_regulation)
def add_regulation(visit: Visit, form: Form) -> Response:
    new = parse(NewRegulation, form.given("since", "reason") | form.figures(*FIGURES))
    return _previewed_or_saved(visit, None, lambda tx, dry_run: regulations.add(tx, new, dry_run=dry_run))


@router.get("/regulations/{regulation_id}/edit", Permission.SET_RATINGS)
def show_regulation_form(tx: Reading, visit: Visit, regulation_id: PathId) -> Response:
    return _form_page(tx, visit, regulation_id)


@router.post("/regulations/{regulation_id}/edit", Permission.SET_RATINGS, again=show_regulation_form)
def correct_regulation(visit: Visit, form: Form, regulation_id: PathId) -> Response:
    def change(tx: Writing, dry_run: bool) -> SavedRegulation:
        if form.text("remove"):
            return regulations.remove(tx, regulation_id, form.reason, versions=form.versions, dry_run=dry_run)
        present = regulations.get(tx, regulation_id)
        form.rebase(_values(visit, present), present.version)
        sent = dict.fromkeys(FIGURES) | form.figures(*FIGURES) | form.given("since", "reason")
        return regulations.correct(tx, regulation_id, parse(RegulationCorrection, sent), dry_run=dry_run)

    return _previewed_or_saved(visit, regulation_id, change)


@router.get("/reconcile", Permission.SET_RATINGS)
def show_list_upload(visit: Visit) -> Response:
    return visit.page("reconcile.html")


@router.post("/reconcile", Permission.SET_RATINGS, again=show_list_upload, up_to=LIST_BYTES)
def upload_printed_list(tx: Writing, visit: Visit, form: Form) -> Response:
    day = form.value("as_of", Day)
    reconciling.check(tx, ListOptions(as_of=day))
    return redirect(f"/reconcile/{uploads.hold(tx, *form.upload(visit.request))}", as_of=day)


def _compared_or_adopted(tx: Writing, file: PrintedList, options: ListOptions) -> Any:
    return reconciling.compare(tx, file, options) if options.dry_run else adopting.adopt(tx, file, options)


_PRINTED_LIST = SheetPage(
    "reconciliation.html",
    ListOptions,
    reconciling.read,
    _compared_or_adopted,
    lambda _: None,
    lambda receipt: Done(f"/import/{receipt.id}?done=adopted"),
    PRINTED_LIST,
    given_last=("reason", "source"),
    only_reads=True,
)


@router.get("/reconcile/{ticket}", Permission.SET_RATINGS)
def show_reconciliation(visit: Visit, ticket: str) -> Response:
    return _PRINTED_LIST.show(visit, ticket)


@router.post("/reconcile/{ticket}", Permission.SET_RATINGS, again=show_reconciliation)
def adopt_printed_list(visit: Visit, ticket: str) -> Response:
    return _PRINTED_LIST.send(visit, ticket)
