"""The pages about one's own login: the mail address, notices by mail, sign-ins, and a forgotten password."""

from fastapi import Response

from app.http.responses import json_download
from app.http.routes import PathId, client_address
from app.services import accounts
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import MailAddress
from app.services.inbox import own_data
from app.web.form import Form
from app.web.links import redirect
from app.web.route import page_router
from app.web.visit import Done, Visit, saved

router = page_router()


@router.get("/account", Permission.USE_INBOX)
def show_account(tx: Reading, visit: Visit) -> Response:
    """Show the user's mail address, their choice of notices, and where they are signed in."""
    preferences = accounts.mail_preferences_of(tx, visit.actor.id)
    return visit.page("account.html", mail=preferences, sign_ins=accounts.list_sign_ins(tx, visit.actor))


@router.get("/me/data", Permission.USE_INBOX)
def download_own_data(tx: Reading, visit: Visit) -> Response:
    """Send everything that is stored about the signed-in user, as a JSON download."""
    return json_download(own_data.everything_about(tx, visit.actor), own_data.file_name(visit.actor))


# The mail address


@router.post("/account/address", Permission.USE_INBOX, again=show_account)
def give_address(visit: Visit, form: Form) -> Response:
    """Mail a link to the address that the user has typed. It takes the password, since an address can reset that."""
    address = form.value("address", MailAddress)
    accounts.require_own_password(visit.archive, visit.actor, form.text("password"))

    def store(tx: Writing) -> Done:
        """Store the address. The user's first mail comes in the page's language."""
        has_address = accounts.mail_preferences_of(tx, tx.actor.id).address is not None
        language = None if has_address else visit.language.code
        stored = accounts.set_address(tx, accounts.AddressChange(address=address, language=language))
        return saved("/account", "address_given", is_changed=stored.unconfirmed_address is not None)

    return visit.change(store)


@router.post("/account/address/remove", Permission.USE_INBOX, again=show_account)
def remove_address(tx: Writing) -> Done:
    """Delete the user's mail address."""
    accounts.set_address(tx, accounts.AddressChange(address=None))
    return saved("/account", "address_removed")


@router.post("/account/notices", Permission.USE_INBOX, again=show_account)
def choose_notices(tx: Writing, form: Form) -> Done:
    """Store whether the user wants notices by mail, and in which language."""
    accounts.choose_notices(tx, form.as_model(accounts.NoticeChoice, notices=bool(form.text("notices"))))
    return saved("/account")


@router.get("/address/{link}")
def show_address_to_confirm(tx: Reading, visit: Visit, link: str) -> Response:
    """Show the button that confirms an address. Opening the link changes nothing, since mail scanners open them all."""
    user, address = accounts.address_to_confirm(tx, link)
    return visit.page("confirm_address.html", name=user.name, address=address, link=link)


@router.post("/address/{link}", again=show_address_to_confirm)
def confirm_address(visit: Visit, link: str) -> Response:
    """Make the address that a link was mailed to count."""
    owner = accounts.confirm_address(visit.archive, link)
    return redirect("/account" if visit.user == owner else "/", done="address_confirmed")


# Sign-ins


@router.post("/account/sign-ins/end", Permission.USE_INBOX, again=show_account)
def end_other_sign_ins(tx: Writing, visit: Visit) -> Done:
    """Sign the user out of every browser but this one."""
    accounts.end_other_sign_ins(tx, visit.session.id if visit.session else 0)
    return saved("/account", "sign_ins_ended")


@router.post("/account/sign-ins/{sign_in_id}/end", Permission.USE_INBOX, again=show_account)
def end_sign_in(tx: Writing, sign_in_id: PathId) -> Done:
    """Sign the user out of one browser."""
    accounts.end_sign_in(tx, sign_in_id)
    return saved("/account", "sign_in_ended")


# A forgotten password


@router.get("/forgot-password")
def show_reset_form(visit: Visit) -> Response:
    """Show the form that asks for a password link by mail, or else whom to ask for one."""
    return visit.page("forgot_password.html")


@router.post("/forgot-password", again=show_reset_form)
def ask_for_reset(visit: Visit, form: Form) -> Response:
    """Have a password link mailed to an address if a user has it. The answer is the same if none has."""
    address = form.value("address", MailAddress)
    accounts.ask_for_reset(visit.archive, address, client_address(visit.request))
    return redirect("/sign-in", done="reset_asked")
