"""What an admin has written about the federation: reading it, correcting it, and the name that the pages show."""

from dataclasses import asdict, dataclass, fields, replace
from functools import cache, partial
from importlib.resources import files
from typing import Annotated

from pydantic import AfterValidator, Field
from sqlalchemy import select

from app.db import tables
from app.faults import Phrase, phrase
from app.language import LanguageCode, language
from app.names import clean_lines
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Permission
from app.services.core.archive import Archive, Reading, Writing
from app.services.core.fields import Input, Label
from app.services.core.versions import version_of

_STANDARD_NAME = phrase("NBF rating")
_STORED_NAME = select(tables.federation.c.name)

_Contact = Annotated[str, AfterValidator(partial(clean_lines, longest=1000))]
_PrivacyText = Annotated[str, AfterValidator(partial(clean_lines, longest=20_000))]


class FederationCorrection(Input):
    """Only the fields that are sent change. Null removes the contact, and brings back the standard name or text."""

    name: Label | None = Field(default=None, examples=["Norsk backgammonrating"])
    contact: _Contact | None = Field(default=None, examples=["rating@example.org"])
    privacy_nb: _PrivacyText | None = Field(default=None, examples=[None])
    privacy_en: _PrivacyText | None = Field(default=None, examples=[None])


@dataclass(frozen=True, slots=True)
class Federation:
    """The site's name, whom to contact, and the privacy text in Norwegian and in English.

    The texts are plain. A line that begins with "# " is a heading, and one that begins with "- " is an item of a list.
    """

    name: str
    contact: str | None
    privacy_nb: str
    privacy_en: str

    @property
    def version(self) -> int:
        """Return the number for the federation's ETag, which changes with its fields."""
        return version_of(self.name, self.contact, self.privacy_nb, self.privacy_en)

    def privacy_in(self, code: LanguageCode) -> str:
        """Return the privacy text in this language."""
        return self.privacy_nb if code == "nb" else self.privacy_en


def standard(tx: Reading) -> Federation:
    """Return the name and the texts that hold where an admin has set none."""
    hours = tx.settings.session_hours
    return Federation(str(_STANDARD_NAME), None, _standard_privacy("nb", hours), _standard_privacy("en", hours))


@cache
def _standard_privacy(code: LanguageCode, session_hours: float) -> str:
    """Return this release's privacy text in a language, with the installation's length of a sign-in filled in."""
    template = files("app.services.federation").joinpath(f"privacy.{code}.txt").read_text("utf-8").strip()
    return language(code).say(Phrase(template, {"session_hours": session_hours}))


def get(tx: Reading) -> Federation:
    """Return what an admin has written about the federation, with the standard name and texts for what is not set."""
    own_texts = {name: text for name, text in _read_stored(tx).items() if text is not None}
    return replace(standard(tx), **own_texts)


def _read_stored(tx: Reading) -> dict[str, str | None]:
    """Return what is stored for each field, which is None where an admin has set nothing."""
    row = tx.db.execute(select(tables.federation)).first()
    return {field.name: getattr(row, field.name, None) for field in fields(Federation)}


def correct(tx: Writing, correction: FederationCorrection) -> Federation:
    """Change the fields that are sent, log those that differ, and return the federation. Only an admin may.

    A text that is the same as the standard one is not stored. So it goes on following the release, also when a form or
    a program sends back all that it has read.
    """
    tx.actor.authorise(Permission.EDIT_FEDERATION)
    stored = _read_stored(tx)
    standard_texts = asdict(standard(tx))
    changes = {}
    for name, sent in correction.model_dump(exclude_unset=True).items():
        own_text = None if sent == standard_texts[name] else sent
        if own_text != stored[name]:
            changes[name] = own_text
    if changes:
        row_id = tx.db.scalar(select(tables.federation.c.id)) or tx.insert(tables.federation, name=None)
        tx.update(tables.federation, row_id, **changes)
        before = {name: stored[name] for name in changes}
        audit.note(tx, Action.CORRECT, "federation", None, before=before, after=changes)
    return get(tx)


def refresh_site_name(tx: Reading) -> None:
    """Read the federation's name, and keep it in this process for `site_name`."""
    tx.archive.last_read_name = tx.db.scalar(_STORED_NAME)


def site_name(archive: Archive) -> Phrase:
    """Return the name as `refresh_site_name` last read it. This needs no database, so an error page can show it too."""
    if archive.last_read_name is None:
        return _STANDARD_NAME
    return phrase("{name}", name=archive.last_read_name)
