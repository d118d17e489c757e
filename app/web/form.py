"""What a visitor sent, and what was wrong with it."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import takewhile
from typing import Any, TypeVar, get_args, get_origin

from fastapi import Request
from pydantic import BaseModel
from starlette.datastructures import ImmutableMultiDict, UploadFile
from typing_extensions import TypeForm

from app.faults import Fault, InvalidError, fault, phrase
from app.http.problems import ErrorResponse, describe_error
from app.http.routes import require_within_limit
from app.language import Language, LanguageCode, language
from app.services.core.fields import Acceptance, Id, Reason, parse, parse_value
from app.services.core.listing import Window
from app.services.core.secrets import digest
from app.services.core.versions import Versions, require_version

M = TypeVar("M", bound=BaseModel)
T = TypeVar("T")


_PASTED = phrase("Pasted text")
PASTED = {language(code).say(_PASTED) for code in get_args(LanguageCode)}
"""What pasted rows are called, in place of a file's name."""


_CHANGED_MEANWHILE = fault(
    "stale_edit",
    "Someone else has changed this since you opened it. Their changes are marked, and yours are kept. "
    "Check both, and save again.",
)


def as_texts(values: Mapping[str, object]) -> dict[str, str]:
    """Values as a form sends them back."""
    return {
        name: "" if value is None or value is False else "true" if value is True else str(value)
        for name, value in values.items()
    }


def read_json(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return None


class Form:
    def __init__(self, sent: ImmutableMultiDict[str, Any], lang: Language) -> None:
        self.sent = sent
        """The form of a POST, and otherwise the query."""
        self.error: ErrorResponse | None = None
        self.changed_meanwhile: dict[str, tuple[str, str]] = {}
        """The fields that someone else has changed since the form was opened, from what and to what."""
        self._language = lang
        self._shown: set[int] = set()

    def text(self, name: str) -> str:
        value = self.sent.get(name)
        return value if isinstance(value, str) else ""

    def unpack_choices(self) -> None:
        """A field for a question holds `parameter=value`, which is then read as if that field had been sent."""
        chosen = [text.partition("=")[::2] for name, text in self.pairs() if name.partition("-")[0] == "choice"]
        others = [pair for pair in self.sent.multi_items() if pair[0].partition("-")[0] != "choice"]
        self.sent = ImmutableMultiDict([*others, *chosen]) if chosen else self.sent

    @property
    def accepted(self) -> frozenset[str]:
        return self.as_model(Acceptance).codes

    def given(self, *names: str) -> dict[str, Any]:
        """Those of the fields that are filled in."""
        return {name: text for name in names if (text := self.text(name).strip())}

    def figures(self, *names: str) -> dict[str, Any]:
        """`given`, with a decimal comma read as a point. 1,500 could be either, and is left to be refused."""
        given = self.given(*names).items()
        return {name: text if re.fullmatch(r"[1-9],\d{3}", text) else text.replace(",", ".") for name, text in given}

    def row_numbers(self, name: str, most: int) -> list[int]:
        """The numbers of the rows that were sent, for fields such as `name-1`."""
        return list(takewhile(lambda n: f"{name}-{n}" in self.sent, range(1, most + 1)))

    def value(self, name: str, kind: TypeForm[T]) -> T:
        """One field. A blank one is None, and a list has every value that was sent."""
        sent = self.sent.getlist(name) if get_origin(kind) is list else self.text(name).strip() or None
        return parse_value(name, kind, sent)

    def filter_value(self, name: str, kind: TypeForm[T]) -> T | None:
        """`usable` for one field."""
        try:
            return self.value(name, kind) if self.given(name) else None
        except InvalidError as error:
            self.error = describe_error(error)
        return None

    @property
    def reason(self) -> str:
        return self.value("reason", Reason)

    def as_model(self, model: type[M], **others: Any) -> M:
        """Read the model's fields from what was sent. A blank field counts as left out."""
        values: dict[str, Any] = {}
        for name, field in ((field.alias or name, field) for name, field in model.model_fields.items()):
            is_list = get_origin(field.annotation) is list
            values |= {name: [*filter(None, self.sent.getlist(name))]} if is_list else self.given(name)
        return parse(model, values | others)

    def as_filter(self, model: type[M]) -> M:
        """For a filter: what can be used of it. The faults are shown, and the page is too."""
        try:
            return self.as_model(model)
        except InvalidError as error:
            self.error, wrong = describe_error(error), {each.field for each in error.faults}
        names = (field.alias or name for name, field in model.model_fields.items())
        return parse(model, self.given(*(name for name in names if name not in wrong)))

    def pairs(self) -> list[tuple[str, str]]:
        """Every field that is text, but the CSRF token."""
        return [(name, value) for name, value in self.sent.multi_items() if isinstance(value, str) and name != "csrf"]

    def fingerprint(self, path: str) -> str:
        """Equal for a double click and a reload. Each showing of a form has its own `form_id`."""
        files = [(each.filename, each.size) for _, each in self.sent.multi_items() if isinstance(each, UploadFile)]
        return digest(json.dumps([path, self.pairs(), files]))

    def rebase(self, present: Mapping[str, object], version: int) -> bool:
        """Lay what the user changed in an edit form over what is stored now, and say whether there is any such thing.

        If someone else has changed the thing meanwhile, it raises, and the form then shows both.
        """
        now, opened_at, is_changed = as_texts(present), self.versions, True
        fields = dict(self.pairs())
        if (was := read_json(self.text("was"))) and isinstance(was, dict):
            boxes = {name: "" for name, value in present.items() if isinstance(value, bool)}
            typed = {name: text.replace("\r\n", "\n").strip() for name, text in (boxes | fields).items() if name in now}
            own = {name: text for name, text in typed.items() if text != was.get(name)}
            self.changed_meanwhile = {
                n: (str(was.get(n, "")), text) for n, text in now.items() if text != was.get(n, text)
            }
            fields, is_changed = fields | now | own | {"was": json.dumps(now)}, now | own != now
            fields["version"] = str(version)
            repeated = [(name, text) for name, text in self.pairs() if len(self.sent.getlist(name)) > 1]
            self.sent = ImmutableMultiDict([*repeated, *fields.items()])
        if is_changed:
            require_version(version, opened_at, _CHANGED_MEANWHILE)
        return is_changed

    @property
    def versions(self) -> Versions:
        """The version that the form was opened at, if it says."""
        return [int(found) for found in re.findall(r"^\d{1,9}$", text)] if (text := self.text("version")) else None

    def window(self, limit: int) -> Window:
        return Window(limit, self.value("offset", Id | None) or 0)

    def upload(self, request: Request) -> tuple[str, bytes]:
        """The name and content of the chosen file, or else of the pasted text."""
        file = self.sent.get("file")
        if isinstance(file, UploadFile) and file.filename:
            return file.filename, require_within_limit(request, file).file.read()
        if self.text("pasted").strip():
            return self._language.say(_PASTED), self.text("pasted").encode(errors="replace")
        raise InvalidError(fault("required", "Choose a file.", field="file"))

    def faults(self, *fields: str) -> list[Fault]:
        """The faults of some fields, or with none named, all that no field has shown."""
        found = [
            each
            for each in (self.error.faults if self.error else ())
            if id(each) not in self._shown and (not fields or (each.field in fields and not (each.row or each.choices)))
        ]
        self._shown.update(map(id, found))
        return found

    def questions(self) -> list[Fault]:
        """Those of the refusal. Whoever asks for them shows them, in place of their faults."""
        self._shown.update(id(each) for each in (self.error.faults if self.error else ()) if each.choices)
        return list(self.error.questions) if self.error else []
