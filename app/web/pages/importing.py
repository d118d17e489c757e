"""Upload or paste results, settle what is unclear, see the preview, confirm, and undo."""

import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Annotated, Any

from fastapi import Response

from app.faults import RefusalError, UnavailableError
from app.formats.sheets.headings import letter
from app.formats.sheets.sheet import Layout, preview
from app.http.addresses import PathId
from app.http.problems import response_to
from app.http.routes import takes_up_to
from app.services import events, players
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Why
from app.services.imports import reading, receipts, running, undoing, uploads
from app.services.imports.reading import ImportOptions
from app.web import picker
from app.web.access import needs, page_router
from app.web.form import PASTED
from app.web.links import redirect
from app.web.visit import Visit

router = page_router()
MayImport = Annotated[Visit, needs(Permission.IMPORT_FILES)]


@router.get("/import")
def show_imports(visit: MayImport) -> Response:
    with visit.reading() as tx:
        page = receipts.newest_first(tx, visit.actor, visit.form.window(20))
        pasted = uploads.fetch(tx, visit.actor, ticket)[1] if (ticket := visit.form.text("rows")) else b""
        return visit.page(
            "imports.html",
            page=page,
            pasted=pasted.decode(errors="replace"),
            names=players.remembered_names(tx, visit.actor),
        )


@router.post("/import")
@takes_up_to(reading.UPLOAD_BYTES)
def upload_results(visit: MayImport) -> Response:
    return visit.change(
        lambda tx: redirect(f"/import/preview/{uploads.hold(tx, *visit.form.upload(visit.request))}"),
        lambda: show_imports(visit),
    )


_REPEATED = ("column", "player", "edit", "void", "transfer", "rename")


def _picked(tx: Reading, visit: Visit) -> Iterator[str]:
    """The names that were settled by searching all players, and not from the suggestions."""
    for field, name in visit.form.pairs():
        if field.startswith("name_") and visit.form.given(pick := field.replace("name_", "pick_")):
            yield f"{name}={picker.one_player(tx, visit.form, pick).id}"


def _options(visit: Visit, *, dry_run: bool, picked: Iterable[str] = ()) -> ImportOptions:
    repeated = {name: [each for each in visit.form.sent.getlist(name) if each] for name in _REPEATED}
    repeated["player"] += picked
    # The preview lists the rows that are left out, so it need not stop at them.
    on_overlap = visit.form.text("on_overlap") or "skip"
    return visit.form.filled(ImportOptions, **repeated, dry_run=dry_run, on_overlap=on_overlap, on_change="keep")


@router.get("/import/preview/{ticket}")
def show_preview(ticket: str, visit: MayImport) -> Response:
    with visit.reading() as tx:
        name, content = uploads.fetch(tx, visit.actor, ticket)
        shown: dict[str, Any] = {"receipt": None, "open_names": [], "sheets": [], "top_rows": []}
        shown["events"] = events.newest_first(tx)
    with suppress(RefusalError):  # Reading the file says why.
        layout = Layout(sheet=visit.form.text("sheet"))
        shown["sheets"], shown["top_rows"] = preview(io.BytesIO(content), layout, reading.UPLOAD_ROWS)
    try:
        options = _options(visit, dry_run=True)
        file = reading.read_file(io.BytesIO(content), name, options)
        with visit.writing() as change:
            shown["open_names"] = running.open_names(change, file)
            shown["receipt"] = running.run(change, file, _options(visit, dry_run=True, picked=_picked(change, visit)))
    except RefusalError as error:
        # A question about the file is part of the preview, and no failure of the request.
        answer = response_to(error)
        visit.form.error = answer if isinstance(error, UnavailableError) else answer._replace(status=200)
    letters = [letter(n) for n in range(min(max(map(len, shown["top_rows"]), default=0), 26))]
    return visit.page(
        "import_preview.html", file_name=name, ticket=ticket, is_pasted=name in PASTED, letters=letters, **shown
    )


@router.post("/import/preview/{ticket}")
def confirm_import(ticket: str, visit: MayImport) -> Response:
    def confirm() -> Response:
        with visit.reading() as tx:
            name, content = uploads.fetch(tx, visit.actor, ticket)
            options = _options(visit, dry_run=False, picked=_picked(tx, visit))
        file = reading.read_file(io.BytesIO(content), name, options)

        def store(change: Writing) -> Response:
            uploads.use_up(change, ticket)
            return redirect(f"/import/{running.run(change, file, options).id}", done="imported")

        return visit.change(store, lambda: show_preview(ticket, visit))

    return visit.earlier_answer() or visit.attempt(confirm, lambda: show_preview(ticket, visit))


@router.get("/import/{import_id}")
def show_receipt(import_id: PathId, visit: MayImport) -> Response:
    with visit.reading() as tx:
        return visit.page("import_receipt.html", receipt=receipts.get(tx, visit.actor, import_id))


@router.get("/import/{import_id}/undo")
def show_undo(import_id: PathId, visit: MayImport) -> Response:
    with visit.writing() as tx:
        if receipts.get(tx, visit.actor, import_id).undone:
            return redirect(f"/import/{import_id}")
        receipt = undoing.preview(tx, import_id)
    return visit.page("import_undo.html", receipt=receipt)


@router.post("/import/names/{name_id}/forget")
def forget_name(name_id: PathId, visit: MayImport) -> Response:
    def forget(tx: Writing) -> Response:
        players.forget_name(tx, name_id)
        return redirect("/import", done="saved")

    return visit.change(forget, lambda: show_imports(visit))


@router.post("/import/{import_id}")
def undo_import(import_id: PathId, visit: MayImport) -> Response:
    def undo(tx: Writing) -> Response:
        undoing.undo(tx, import_id, visit.form.filled(Why).reason)
        return redirect(f"/import/{import_id}", done="undone")

    return visit.change(undo, lambda: show_undo(import_id, visit))
