"""Upload or paste results, settle what is unclear, see the preview, confirm, and undo."""

import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from fastapi import Response

from app.faults import RefusalError, UnavailableError
from app.formats.sheets.headings import letter
from app.formats.sheets.sheet import Layout, preview
from app.http.addresses import PathId
from app.http.problems import response_to
from app.services import events, players
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.imports import reading, receipts, running, undoing, uploads
from app.services.imports.reading import ImportOptions
from app.web import picker
from app.web.form import PASTED, Form
from app.web.links import redirect
from app.web.route import page_router
from app.web.visit import Visit

router = page_router()


@router.get("/import", Permission.IMPORT_FILES)
def show_imports(tx: Reading, visit: Visit, form: Form) -> Response:
    page = receipts.newest_first(tx, visit.actor, form.window(20))
    pasted = uploads.fetch(tx, visit.actor, ticket)[1] if (ticket := form.text("rows")) else b""
    return visit.page(
        "imports.html",
        page=page,
        pasted=pasted.decode(errors="replace"),
        names=players.remembered_names(tx, visit.actor),
    )


@router.post("/import", Permission.IMPORT_FILES, again=show_imports, up_to=reading.UPLOAD_BYTES)
def upload_results(tx: Writing, visit: Visit, form: Form) -> Response:
    return redirect(f"/import/preview/{uploads.hold(tx, *form.upload(visit.request))}")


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


@router.get("/import/preview/{ticket}", Permission.IMPORT_FILES)
def show_preview(visit: Visit, form: Form, ticket: str) -> Response:
    with visit.reading() as tx:
        name, content = uploads.fetch(tx, visit.actor, ticket)
        shown: dict[str, Any] = {"receipt": None, "open_names": [], "sheets": [], "top_rows": []}
        shown["events"] = events.newest_first(tx)
    with suppress(RefusalError):  # Reading the file says why.
        layout = Layout(sheet=form.text("sheet"))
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
        form.error = answer if isinstance(error, UnavailableError) else answer._replace(status=200)
    letters = [letter(n) for n in range(min(max(map(len, shown["top_rows"]), default=0), 26))]
    return visit.page(
        "import_preview.html", file_name=name, ticket=ticket, is_pasted=name in PASTED, letters=letters, **shown
    )


@router.post("/import/preview/{ticket}", Permission.IMPORT_FILES, again=show_preview)
def confirm_import(visit: Visit, ticket: str) -> Response:
    if earlier := visit.earlier_answer():
        return earlier
    with visit.reading() as tx:
        name, content = uploads.fetch(tx, visit.actor, ticket)
        options = _options(visit, dry_run=False, picked=_picked(tx, visit))
    file = reading.read_file(io.BytesIO(content), name, options)

    def store(change: Writing) -> Response:
        uploads.use_up(change, ticket)
        return redirect(f"/import/{running.run(change, file, options).id}", done="imported")

    return visit.change(store)


@router.get("/import/{import_id}", Permission.IMPORT_FILES)
def show_receipt(tx: Reading, visit: Visit, import_id: PathId) -> Response:
    return visit.page("import_receipt.html", receipt=receipts.get(tx, visit.actor, import_id))


@router.get("/import/{import_id}/undo", Permission.IMPORT_FILES)
def show_undo(visit: Visit, import_id: PathId) -> Response:
    with visit.writing() as tx:
        if receipts.get(tx, visit.actor, import_id).undone:
            return redirect(f"/import/{import_id}")
        receipt = undoing.preview(tx, import_id)
    return visit.page("import_undo.html", receipt=receipt)


@router.post("/import/names/{name_id}/forget", Permission.IMPORT_FILES, again=show_imports)
def forget_name(tx: Writing, name_id: PathId) -> Response:
    players.forget_name(tx, name_id)
    return redirect("/import", done="saved")


@router.post("/import/{import_id}", Permission.IMPORT_FILES, again=show_undo)
def undo_import(tx: Writing, form: Form, import_id: PathId) -> Response:
    undoing.undo(tx, import_id, form.reason)
    return redirect(f"/import/{import_id}", done="undone")
