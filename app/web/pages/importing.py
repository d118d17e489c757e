"""Upload or paste results, settle what is unclear, see the preview, confirm, and undo."""

import io
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Response

from app.faults import RefusalError
from app.formats.sheets.headings import letter
from app.formats.sheets.sheet import Layout, preview
from app.http.addresses import PathId
from app.http.problems import response_to
from app.services import events
from app.services.core.archive import Writing
from app.services.core.fields import Why
from app.services.imports import reading, receipts, running, uploads
from app.services.imports.player_lookup import PlayerLookup
from app.services.imports.reading import ImportOptions
from app.web.visit import Secretary, Visit, redirect

router = APIRouter()


@router.get("/import")
def show_imports(visit: Secretary) -> Response:
    with visit.reading() as tx:
        page = receipts.newest_first(tx, visit.actor, visit.window(20))
    return visit.page("imports.html", page=page)


@router.post("/import")
def upload_results(visit: Secretary) -> Response:
    return visit.change(
        lambda tx: redirect(f"/import/preview/{uploads.hold(tx, *visit.upload(reading.UPLOAD_BYTES))}"),
        lambda: show_imports(visit),
    )


def _options(visit: Visit, *, dry_run: bool) -> ImportOptions:
    repeated = {name: [each for each in visit.sent.getlist(name) if each] for name in ("column", "player")}
    return visit.filled(ImportOptions, **repeated, dry_run=dry_run)


@router.get("/import/preview/{ticket}")
def show_preview(ticket: str, visit: Secretary) -> Response:
    with visit.reading() as tx:
        name, content = uploads.fetch(tx, visit.actor, ticket)
        shown: dict[str, Any] = {"receipt": None, "open_names": [], "sheets": [], "top_rows": []}
        shown["events"] = events.newest_first(tx)
    with suppress(RefusalError):  # Reading the file says why.
        layout = Layout(sheet=visit.text("sheet"))
        shown["sheets"], shown["top_rows"] = preview(io.BytesIO(content), layout, reading.UPLOAD_ROWS)
    try:
        options = _options(visit, dry_run=True)
        file = reading.read_file(io.BytesIO(content), name, options)
        with visit.writing() as change:
            unsettled = options.model_copy(update={"player": [], "create_players": False})
            shown["open_names"] = PlayerLookup(change, file, unsettled).open_names()
            shown["receipt"] = running.run(change, file, options)
    except RefusalError as error:
        # A question about the file is part of the preview, and no failure of the request.
        visit.refusal = response_to(error)._replace(status=200)
    letters = [letter(n) for n in range(min(max(map(len, shown["top_rows"]), default=0), 26))]
    return visit.page("import_preview.html", file_name=name, ticket=ticket, letters=letters, **shown)


@router.post("/import/preview/{ticket}")
def confirm_import(ticket: str, visit: Secretary) -> Response:
    def confirm() -> Response:
        with visit.reading() as tx:
            name, content = uploads.fetch(tx, visit.actor, ticket)
        options = _options(visit, dry_run=False)
        file = reading.read_file(io.BytesIO(content), name, options)
        with visit.writing() as change:
            uploads.use_up(change, ticket)
            return redirect(f"/import/{running.run(change, file, options).id}", done="imported")

    return visit.attempt(confirm, lambda: show_imports(visit))


@router.get("/import/{import_id}")
def show_receipt(import_id: PathId, visit: Secretary) -> Response:
    with visit.reading() as tx:
        return visit.page("import_receipt.html", receipt=receipts.get(tx, visit.actor, import_id))


@router.post("/import/{import_id}")
def undo_import(import_id: PathId, visit: Secretary) -> Response:
    def undo(tx: Writing) -> Response:
        receipts.undo(tx, import_id, visit.filled(Why).reason)
        return redirect(f"/import/{import_id}", done="undone")

    return visit.change(undo, lambda: show_receipt(import_id, visit))
