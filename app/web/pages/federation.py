"""The federation's own pages: the public one with the contact and the privacy text, and the admin's form for them."""

from dataclasses import asdict

from fastapi import Response

from app.services import federation
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import parse
from app.web.form import Form
from app.web.route import page_router
from app.web.visit import Done, Visit, saved

router = page_router()


@router.get("/privacy")
def show_privacy(tx: Reading, visit: Visit) -> Response:
    """Show whom to contact, and the privacy text in the visitor's language."""
    return visit.page("privacy.html", federation=federation.get(tx))


@router.get("/admin/federation", Permission.EDIT_FEDERATION)
def show_federation_form(tx: Reading, visit: Visit) -> Response:
    """Show the edit form of the federation's name, contact and privacy texts."""
    present = federation.get(tx)
    standard = asdict(federation.standard(tx))
    return visit.page("federation_form.html", values=asdict(present), version=present.version, standard=standard)


@router.post("/admin/federation", Permission.EDIT_FEDERATION, again=show_federation_form)
def correct_federation(tx: Writing, form: Form) -> Done:
    """Save what was changed in the federation's edit form. A field that is emptied goes back to the standard."""
    before = federation.get(tx)
    values = asdict(before)
    form.rebase(values, before.version)
    texts = {name: form.text(name).strip() or None for name in values if name in form.sent}
    after = federation.correct(tx, parse(federation.FederationCorrection, texts))
    return saved("/admin/federation", is_changed=after != before)
