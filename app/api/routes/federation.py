"""Routes for the federation's name, contact and privacy text."""

from app.api.route import api_router
from app.services import federation
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.federation import Federation, FederationCorrection

router = api_router("Federation")


@router.get("/federation")
def read_federation(tx: Reading) -> Federation:
    """Return the federation's name, its contact, and its privacy text in each language."""
    return federation.get(tx)


@router.patch("/federation", Permission.EDIT_FEDERATION)
def correct_federation(tx: Writing, correction: FederationCorrection) -> Federation:
    """Set the name, the contact or a privacy text. A text that you have not changed follows each new release."""
    return federation.correct(tx, correction)
