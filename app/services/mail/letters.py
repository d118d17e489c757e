"""What each kind of mail says. Every link begins with the address in the settings, and never with a request's."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from app.faults import Phrase, join_phrases, phrase
from app.language import LanguageCode, language
from app.services import accounts, federation
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Record, Writing
from app.services.inbox import waiting
from app.services.inbox.waiting import Item
from app.smtp import Mail

_MOST_LINES = 20
_HEADINGS = {
    "submission": phrase("A report to confirm"),
    "dispute": phrase("A dispute to answer"),
    "answer": phrase("Your dispute has been answered"),
    "changed": phrase("A result of yours was changed, and now says"),
    "rejection": phrase("Your report was rejected"),
    "overruled": phrase("Your report was overruled"),
}


class Letter(NamedTuple):
    """A mail before it is translated. A paragraph that is plain text, such as a link, stays as it is."""

    to: str
    language: LanguageCode
    subject: Phrase
    paragraphs: Sequence[Phrase | str]


def as_mail(tx: Reading, letter: Letter) -> Mail:
    """Return a letter as a mail in its language, signed with the federation's name."""
    reader = language(letter.language)
    sender_name = federation.get(tx).name
    paragraphs = join_phrases([*letter.paragraphs, sender_name], "\n\n")
    return Mail(letter.to, sender_name, reader.say(letter.subject), reader.say(paragraphs) + "\n")


# Letters with a link. Each makes the link's secret, and returns None if there is no link to send any more.


def write_confirmation(tx: Writing, user: Actor, _queued: Record) -> Letter | None:
    """Return the letter that asks a user to confirm the address that they have given."""
    preferences = accounts.mail_preferences_of(tx, user.id)
    if preferences.unconfirmed_address is None:
        return None
    paragraphs: list[Phrase | str] = [
        phrase("The user {name} has given this as their mail address. Open the link to confirm it:", name=user.name),
        tx.settings.site_url + accounts.issue_address_link(tx, user.id or 0),
        phrase("The link works for three days. If this is not you, do nothing, and you will get no more mail."),
    ]
    subject = phrase("Confirm your mail address")
    return Letter(preferences.unconfirmed_address, preferences.language, subject, paragraphs)


def write_invitation(tx: Writing, user: Actor, queued: Record) -> Letter | None:
    """Return the letter with the password link that an officer has made for a user."""
    link = accounts.link_for_mail(tx, user.id or 0, queued.address)
    if link is None:
        return None
    paragraphs: list[Phrase | str] = [
        phrase("You have a login at {site}. Your user name is {name}.", site=tx.settings.site_url, name=user.name),
        phrase("Open the link to choose your password:"),
        tx.settings.site_url + link.path,
        phrase("The link works once, within three days of being made. If this is not you, do nothing."),
    ]
    return Letter(queued.address, cast(LanguageCode, queued.language), phrase("Choose a password"), paragraphs)


def write_reset(tx: Writing, user: Actor, queued: Record) -> Letter | None:
    """Return the letter with a password link for a user who has forgotten their password."""
    preferences = accounts.mail_preferences_of(tx, user.id)
    if preferences.address is None:
        return None
    if queued.tries == 1:
        accounts.issue_reset_link(tx, user)
    link = accounts.link_for_mail(tx, user.id or 0, preferences.address)
    if link is None:
        return None
    paragraphs: list[Phrase | str] = [
        phrase("Someone has asked for a new password for you. Your user name is {name}.", name=user.name),
        phrase("Open the link to choose your password:"),
        tx.settings.site_url + link.path,
        phrase(
            "The link works once, within {hours} hours. If you did not ask, do nothing, and your password stays.",
            hours=accounts.RESET_HOURS,
        ),
    ]
    return Letter(preferences.address, preferences.language, phrase("Choose a new password"), paragraphs)


# Letters that only tell. Each returns None if there is nothing to tell any more.


def write_notices(tx: Reading, user: Actor) -> Letter | None:
    """Return the letter that lists what waits in a user's inbox. What people have written there is not repeated."""
    preferences = accounts.mail_preferences_of(tx, user.id)
    if preferences.address is None or not preferences.notices:
        return None
    items = waiting.about_matches(tx, user)
    if not items:
        return None
    lines = [_describe(item) for item in items[:_MOST_LINES]]
    if len(items) > _MOST_LINES:
        lines.append(phrase("… and {count} more.", count=len(items) - _MOST_LINES))
    paragraphs: list[Phrase | str] = [
        phrase("This waits for you, {name}:", name=user.name),
        join_phrases(lines, "\n"),
        phrase("Open your inbox:"),
        f"{tx.settings.site_url}/inbox",
        phrase("You get at most one such mail an hour. You can turn them off here:"),
        f"{tx.settings.site_url}/account",
    ]
    subject = phrase("{count:thing waits|things wait} in your inbox", count=len(items))
    return Letter(preferences.address, preferences.language, subject, paragraphs)


def _describe(item: Item) -> Phrase:
    """Return a line that says what an item in the inbox is, and which result it is about."""
    about = item.submission or (item.dispute.match if item.dispute else item.match)
    assert about is not None
    result = [phrase("{winner} beat {loser}", winner=about.winner.name, loser=about.loser.name)]
    if about.winner_score is not None:
        result.append(join_phrases([f"{about.winner_score}–{about.loser_score}"]))
    result += [phrase("to {length}", length=about.length), phrase("{day}", day=about.played_on)]
    heading = _HEADINGS[item.kind]
    if item.match and item.match.voided:
        heading = phrase("A match of yours was voided")
    return join_phrases(["- ", heading, ": ", join_phrases(result, ", ")], "")


def write_backup_failure(tx: Reading, user: Actor) -> Letter | None:
    """Return the letter that tells an admin that the backups fail. It cannot be turned off."""
    preferences = accounts.mail_preferences_of(tx, user.id)
    failure = waiting.backup_failure(tx)
    if preferences.address is None or failure is None or not user.may(Permission.MAINTAIN):
        return None
    paragraphs: list[Phrase | str] = [
        phrase("The rating service cannot take its backups. The cause:"),
        failure.cause,
        phrase("It tries again each minute, and tells you once a day until it succeeds. See what to do here:"),
        f"{tx.settings.site_url}/admin/doctor",
    ]
    return Letter(preferences.address, preferences.language, phrase("The backups fail"), paragraphs)
