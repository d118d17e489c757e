"""A user's mail address: giving and confirming it, choosing what is sent to it, and asking for a password link.

An address is private. Only its owner is shown it, and the audit log says only that one was given, confirmed or removed.
It counts once a link that was mailed to it has been followed.
"""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import cast

from pydantic import Field, StrictBool
from sqlalchemy import func, select

from app.db import tables
from app.faults import NotFoundError, fault
from app.language import LanguageCode
from app.services.accounts import password_links, register, tries
from app.services.core import audit, mail_queue
from app.services.core.actions import Action
from app.services.core.actors import Actor
from app.services.core.archive import Archive, Reading, Writing
from app.services.core.fields import Input, MailAddress
from app.services.core.secrets import issue_secret

RESET_HOURS = 2
"""How long the link in a mail about a forgotten password works."""


class AddressChange(Input):
    """Your mail address. Null removes it."""

    address: MailAddress | None
    language: LanguageCode | None = Field(default=None, description="Of your mail. It stays as it is if left out.")


class NoticeChoice(Input):
    """Whether you are mailed what waits for you, and in which language. What is left out stays as it is."""

    notices: StrictBool | None = None
    language: LanguageCode | None = None


@dataclass(frozen=True, slots=True)
class MailPreferences:
    """Where you get mail. `unconfirmed_address` takes the place of `address` once its link is followed."""

    address: str | None = None
    unconfirmed_address: str | None = None
    language: LanguageCode = "nb"
    notices: bool = True


def mail_preferences_of(tx: Reading, user_id: int | None) -> MailPreferences:
    """Return a user's mail preferences. They are private, so the caller shows them to nobody else."""
    row = tx.db.execute(select(tables.mail_preferences).where(tables.mail_preferences.c.user_id == user_id)).first()
    if row is None:
        return MailPreferences()
    return MailPreferences(row.address, row.unconfirmed_address, cast(LanguageCode, row.language), row.wants_notices)


def _store(tx: Writing, user_id: int | None, preferences: MailPreferences) -> None:
    """Store a user's mail preferences, in place of any earlier ones."""
    tx.db.execute(tables.mail_preferences.delete().where(tables.mail_preferences.c.user_id == user_id))
    row = {
        "user_id": user_id,
        "address": preferences.address,
        "unconfirmed_address": preferences.unconfirmed_address,
        "language": preferences.language,
        "wants_notices": preferences.notices,
    }
    tx.db.execute(tables.mail_preferences.insert(), row)


# Giving and confirming an address


def set_address(tx: Writing, change: AddressChange) -> MailPreferences:
    """Queue a mail with the link that confirms the user's new address, or remove their address. Log it.

    The old address counts until the new one is confirmed. A new one is refused where the service sends no mail.
    """
    user_id = tx.actor.id or 0
    before = mail_preferences_of(tx, user_id)
    if change.address is None:
        register.forget_address(tx, user_id)
        if before.address or before.unconfirmed_address:
            audit.note(tx, Action.REMOVE_ADDRESS, "user", user_id)
        return mail_preferences_of(tx, user_id)

    register.cancel_address_link(tx, user_id)
    after = replace(before, unconfirmed_address=None, language=change.language or before.language)
    if change.address != before.address:
        mail_queue.require_mail(tx.settings)
        mail_queue.refuse_too_many(tx.db, "confirmation", user_id, tx.now)
        mail_queue.add(tx.db, "confirmation", user_id, tx.now, asked_by=user_id)
        after = replace(after, unconfirmed_address=change.address)
    _store(tx, user_id, after)
    audit.note(tx, Action.GIVE_ADDRESS, "user", user_id)
    return after


def issue_address_link(tx: Writing, user_id: int) -> str:
    """Return the path of a new link that confirms a user's address, instead of any earlier one. It is for the mail."""
    tx.db.execute(tables.address_links.delete().where(tables.address_links.c.user_id == user_id))
    return f"/address/{issue_secret(tx, tables.address_links, user_id, password_links.LINK_LIFETIME)}"


def address_to_confirm(tx: Reading, link: str) -> tuple[Actor, str]:
    """Return the user and the address that a link confirms. Refuse a link that is used or has expired."""
    holder = register.find_holder(tx, tables.address_links, link)
    address = mail_preferences_of(tx, holder.id).unconfirmed_address if holder else None
    if holder and address:
        return holder, address
    raise NotFoundError(
        fault("invalid_link", "This link has been used or has expired. My account shows which address counts.")
    )


def confirm_address(archive: Archive, link: str) -> Actor:
    """Make the address that a link was mailed to count, use the link up, and return its user. It takes no sign-in."""
    with archive.reading() as reading:
        holder, _ = address_to_confirm(reading, link)
    with archive.writing(holder) as tx:
        _, address = address_to_confirm(tx, link)
        adopt_address(tx, holder.id or 0, address, mail_preferences_of(tx, holder.id).language)
    return holder


def adopt_address(tx: Writing, user_id: int, address: str, language: LanguageCode) -> None:
    """Make an address that the user has proved their own the one that counts, and log it. Do nothing if it is."""
    before = mail_preferences_of(tx, user_id)
    if address == before.address:
        return
    register.forget_address(tx, user_id)
    if before.address:
        audit.note(tx, Action.REMOVE_ADDRESS, "user", user_id)
    _store(tx, user_id, MailPreferences(address, None, language, before.notices))
    audit.note(tx, Action.CONFIRM_ADDRESS, "user", user_id)


def choose_notices(tx: Writing, choice: NoticeChoice) -> MailPreferences:
    """Store whether the user is mailed notices, and in which language. Log it if that is a change."""
    before = mail_preferences_of(tx, tx.actor.id)
    after = replace(before, **choice.model_dump(exclude_none=True))
    if after != before:
        _store(tx, tx.actor.id, after)
        audit.note(tx, Action.CHOOSE_NOTICES, "user", tx.actor.id)
    return after


# A forgotten password


def ask_for_reset(archive: Archive, address: str, client_address: str) -> None:
    """Queue a mail with a password link for each user who has this address. Refuse only a client that asks too often.

    The caller learns nothing of whether the address is known. Either way one try is stored, and the link is made later.
    """
    mail_queue.require_mail(archive.settings)
    has_address = func.lower(tables.mail_preferences.c.address) == address.lower()
    with archive.signing_in() as tx:
        tries.count_try(tx, f"reset:{address.lower()}", f"reset:{client_address}")
        for user_id in tx.db.scalars(mail_queue.reachable_users().where(has_address)).all():
            if not mail_queue.has_reached_limit(tx.db, "reset", user_id, tx.now):
                mail_queue.add(tx.db, "reset", user_id, tx.now, asked_by=user_id)


def issue_reset_link(tx: Writing, user: Actor) -> None:
    """Give a user who has asked for it a new password link, which is shown to nobody. It is logged as their own."""
    lifetime = timedelta(hours=RESET_HOURS)
    password_links.issue_link(replace(tx, actor=user), user.id or 0, Action.MAIL_RESET, lifetime=lifetime)
