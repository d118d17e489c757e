"""Upload or paste results, settle what is unclear, see the preview, confirm, and undo."""

from fastapi import Response

from app.http.routes import PathId
from app.services import events, players
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.imports import reading, receipts, running, undoing, uploads
from app.services.imports.reading import ImportOptions
from app.services.imports.receipts import Receipt
from app.web.form import Form
from app.web.links import redirect
from app.web.route import page_router
from app.web.sheet_preview import SheetPage
from app.web.visit import Done, Visit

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


def _gist(r: Receipt) -> object:
    """The ratings are left out, since anyone's new match moves them."""
    edited = [(each.row, each.match_id, each.old, each.new, each.choice) for each in r.edited_rows]
    changed = edited, [each for each in r.missing_matches if each.voided]
    return r.matches, r.new_players, r.updated_players, r.skipped_rows, r.player_changes, r.reordered_days, changed


_IMPORT = SheetPage(
    "import_preview.html",
    ImportOptions,
    reading.read_file,
    running.run,
    _gist,
    lambda receipt: Done(f"/import/{receipt.id}?done=imported"),
    defaults={"on_overlap": "skip"},  # The preview lists the rows that are left out, so it need not stop at them.
)


@router.get("/import/preview/{ticket}", Permission.IMPORT_FILES)
def show_preview(visit: Visit, ticket: str) -> Response:
    with visit.reading() as tx:
        offered = events.newest_first(tx)
    return _IMPORT.show(visit, ticket, events=offered)


@router.post("/import/preview/{ticket}", Permission.IMPORT_FILES, again=show_preview)
def confirm_import(visit: Visit, ticket: str) -> Response:
    return _IMPORT.send(visit, ticket)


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
