"""Routes about one's own login: the mail address, notices by mail, sign-ins, and a forgotten password."""

from typing import Any, Literal

from fastapi import Request, Response

from app.api.parameters import PageWindow
from app.api.route import api_router
from app.http.responses import json_download
from app.http.routes import PathId, client_address
from app.services import accounts
from app.services.accounts import MailPreferences, SignIn
from app.services.core.actors import Actor
from app.services.core.archive import Archive, Reading, Writing
from app.services.core.fields import Input, MailAddress
from app.services.core.listing import Page, page_of
from app.services.inbox import own_data

router = api_router("Your own account")


class ForgottenPassword(Input):
    """The mail address of a user who has forgotten their password."""

    address: MailAddress


@router.get("/me/data", response_model=dict[str, list[dict[str, Any]]])
def download_own_data(tx: Reading, actor: Actor) -> Response:
    """Download all that is stored about you, as a user and as a player, as JSON by table."""
    return json_download(own_data.everything_about(tx, actor), own_data.file_name(actor))


@router.get("/me/email")
def read_mail_preferences(tx: Reading, actor: Actor) -> MailPreferences:
    """Return your mail address, and what is sent to it. Nobody else can read it."""
    return accounts.mail_preferences_of(tx, actor.id)


@router.put("/me/email", errors=(429,))
def set_address(tx: Writing, change: accounts.AddressChange) -> MailPreferences:
    """Give your mail address, or remove it with null. It counts once the link that is mailed to it is followed."""
    return accounts.set_address(tx, change)


@router.patch("/me/email")
def choose_notices(tx: Writing, choice: accounts.NoticeChoice) -> MailPreferences:
    """Turn the mail about what waits for you on or off, or choose the language of your mail."""
    return accounts.choose_notices(tx, choice)


@router.get("/me/sign-ins")
def list_sign_ins(tx: Reading, actor: Actor, window: PageWindow) -> Page[SignIn]:
    """List the browsers in which you are signed in."""
    return page_of(accounts.list_sign_ins(tx, actor), window)


@router.delete("/me/sign-ins/{sign_in_id}")
def end_sign_in(tx: Writing, sign_in_id: PathId) -> SignIn:
    """Sign yourself out of one browser."""
    return accounts.end_sign_in(tx, sign_in_id)


@router.post("/password-resets", status_code=202, errors=(409, 429), takes_turns=False)
def ask_for_reset(
    archive: Archive, request: Request, forgotten: ForgottenPassword
) -> dict[Literal["status"], Literal["accepted"]]:
    """Have a password link mailed to an address, if a user has confirmed it. The answer is the same if none has."""
    accounts.ask_for_reset(archive, forgotten.address, client_address(request))
    return {"status": "accepted"}
