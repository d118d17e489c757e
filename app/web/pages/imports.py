"""The pages for importing results: upload or paste a sheet, see its preview, confirm it, and undo it."""

from fastapi import Response

from app.http.routes import PathId
from app.services import players
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.imports import reading, receipts, running, undoing, uploads
from app.services.imports.reading import ImportOptions
from app.services.imports.receipts import Receipt
from app.web import picker
from app.web.form import Form
from app.web.links import redirect
from app.web.route import page_router
from app.web.sheet_preview import SheetPage
from app.web.visit import Visit, saved

router = page_router()


def _summarise_import(receipt: Receipt) -> object:
    """Return what an import stores, for comparing it with its preview.

    The ratings are left out, since anyone's new match moves them.
    """
    edited = [(edit.row, edit.match_id, edit.old, edit.new, edit.choice) for edit in receipt.edited_rows]
    voided = [match for match in receipt.missing_matches if match.voided]
    return (
        receipt.matches,
        receipt.new_players,
        receipt.updated_players,
        receipt.renewed,
        receipt.skipped_rows,
        receipt.player_changes,
        receipt.reordered_days,
        (edited, voided),
    )


_RESULTS_SHEET = SheetPage(
    template="import_preview.html",
    options_model=ImportOptions,
    read=reading.read_file,
    run=running.run,
    summarise=_summarise_import,
    lead_on=lambda receipt: saved(f"/import/{receipt.id}", "imported"),
    defaults={"on_overlap": "skip"},  # The preview lists the rows that are left out, so it need not stop at them.
)


@router.get("/import", Permission.IMPORT_FILES)
def show_imports(tx: Reading, visit: Visit, form: Form) -> Response:
    """Show the form for uploading or pasting a sheet, the earlier imports, and the names that are remembered.

    `?rows=` has the ticket of pasted rows, which are then put back in the form to be changed.
    """
    page = receipts.newest_first(tx, visit.actor, form.window(20))
    pasted = b""
    if ticket := form.text("rows"):
        _, pasted = uploads.fetch(tx, visit.actor, ticket)
    return visit.page(
        "imports.html",
        page=page,
        pasted=pasted.decode(errors="replace"),
        names=players.remembered_names(tx, visit.actor),
    )


@router.post("/import", Permission.IMPORT_FILES, again=show_imports, up_to=reading.UPLOAD_BYTES)
def upload_results(tx: Writing, visit: Visit, form: Form) -> Response:
    """Hold an uploaded or pasted sheet, and lead to its preview. Nothing is imported yet."""
    ticket = uploads.hold(tx, *form.upload(visit.request))
    return redirect(f"/import/preview/{ticket}")


@router.get("/import/preview/{ticket}", Permission.IMPORT_FILES)
def show_preview(visit: Visit, ticket: str) -> Response:
    """Show what importing an uploaded sheet would store, with its questions and settings."""
    with visit.reading() as tx:
        offered_events = picker.offered_events(tx, visit.form)
    return _RESULTS_SHEET.show(visit, ticket, events=offered_events)


@router.post("/import/preview/{ticket}", Permission.IMPORT_FILES, again=show_preview)
def confirm_import(visit: Visit, ticket: str) -> Response:
    """Import an uploaded sheet as its preview showed it, or update the preview if the form asks for that."""
    return _RESULTS_SHEET.send(visit, ticket)


@router.get("/import/{import_id}", Permission.IMPORT_FILES)
def show_receipt(tx: Reading, visit: Visit, import_id: PathId) -> Response:
    """Show what an earlier import stored."""
    return visit.page("import_receipt.html", receipt=receipts.get(tx, visit.actor, import_id))


@router.get("/import/{import_id}/undo", Permission.IMPORT_FILES)
def show_undo(visit: Visit, import_id: PathId) -> Response:
    """Show what undoing an import would change, or redirect to its receipt if it is undone already."""
    with visit.writing() as tx:
        if receipts.get(tx, visit.actor, import_id).undone:
            return redirect(f"/import/{import_id}")
        receipt = undoing.preview(tx, import_id)
    return visit.page("import_undo.html", receipt=receipt)


@router.post("/import/{import_id}", Permission.IMPORT_FILES, again=show_undo)
def undo_import(tx: Writing, form: Form, import_id: PathId) -> Response:
    """Undo an import, for the reason in the form."""
    undoing.undo(tx, import_id, form.reason)
    return redirect(f"/import/{import_id}", done="undone")


@router.post("/import/names/{name_id}/forget", Permission.IMPORT_FILES, again=show_imports)
def forget_name(tx: Writing, name_id: PathId) -> Response:
    """Forget which player a remembered name in the sheets stands for."""
    players.forget_name(tx, name_id)
    return redirect("/import", done="saved")
