"""What a visitor sent in a form or a query, and what was wrong with it."""

import json
import re
from collections.abc import Mapping, Sequence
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

ModelT = TypeVar("ModelT", bound=BaseModel)
ValueT = TypeVar("ValueT")

_PASTED = phrase("Pasted text")
PASTED_FILE_NAMES = {language(code).say(_PASTED) for code in get_args(LanguageCode)}
"""What pasted rows are called in each language, in place of a file's name."""

_CHANGED_MEANWHILE = fault(
    "stale_edit",
    "Someone else has changed this since you opened it. Their changes are marked, and yours are kept. "
    "Check both, and save again.",
)


class Form:
    """The fields that a visitor sent, and the refusal that they met, if any."""

    def __init__(self, sent: ImmutableMultiDict[str, Any], lang: Language) -> None:
        self.sent = sent
        """The form of a POST, and otherwise the query."""
        self.error: ErrorResponse | None = None
        """The refusal that the page is to show."""
        self.changed_meanwhile: dict[str, tuple[str, str]] = {}
        """The fields that someone else has changed since the form was opened, from what and to what."""
        self._language = lang
        self._shown_faults: set[int] = set()
        """The `id()` of each fault that the page has shown."""

    # The fields as text

    def text(self, name: str) -> str:
        """Return a field's text as it was sent, or "" if the field is missing or is a file."""
        value = self.sent.get(name)
        return value if isinstance(value, str) else ""

    def given(self, *names: str) -> dict[str, Any]:
        """Return the stripped text of each of the named fields that is not blank, by name."""
        texts = {name: self.text(name).strip() for name in names}
        return {name: text for name, text in texts.items() if text}

    def figures(self, *names: str) -> dict[str, Any]:
        """Return the named fields as `given` does, with a decimal comma turned into a point.

        1,500 could have either a decimal comma or a thousands comma, and is left to be refused.
        """
        figures = self.given(*names)
        for name, text in figures.items():
            is_ambiguous = re.fullmatch(r"[1-9],\d{3}", text)
            if not is_ambiguous:
                figures[name] = text.replace(",", ".")
        return figures

    def pairs(self) -> list[tuple[str, str]]:
        """Return the name and value of every field that is text, but the CSRF token and a password."""
        texts = [(name, value) for name, value in self.sent.multi_items() if isinstance(value, str)]
        return [(name, value) for name, value in texts if name not in ("csrf", "password")]

    def row_numbers(self, name: str, most: int) -> list[int]:
        """Return the numbers of the fields `name-1`, `name-2` and so on that were sent, up to a gap or `most`."""
        return list(takewhile(lambda number: f"{name}-{number}" in self.sent, range(1, most + 1)))

    def unpack_choices(self) -> None:
        """Replace each answer to a question, which holds `parameter=value`, with a field of that name and value."""
        answers = []
        for name, text in self.pairs():
            if _is_choice(name):
                parameter, _, value = text.partition("=")
                answers.append((parameter, value))
        if answers:
            others = [(name, value) for name, value in self.sent.multi_items() if not _is_choice(name)]
            self.sent = ImmutableMultiDict([*others, *answers])

    def fingerprint(self, path: str) -> str:
        """Return a digest of the address and of what was sent, which is equal for a double click and a reload.

        Each showing of a form has its own `form_id`, and so its own fingerprint.
        """
        files = [(value.filename, value.size) for _, value in self.sent.multi_items() if isinstance(value, UploadFile)]
        return digest(json.dumps([path, self.pairs(), files]))

    # The fields as checked values

    def value(self, name: str, kind: TypeForm[ValueT]) -> ValueT:
        """Return one field parsed as `kind`, or raise `InvalidError`.

        A blank field is read as None, and a list has every value that was sent under the name.
        """
        if get_origin(kind) is list:
            return parse_value(name, kind, self.sent.getlist(name))
        return parse_value(name, kind, self.text(name).strip() or None)

    def as_model(self, model: type[ModelT], **others: Any) -> ModelT:
        """Return the fields parsed as `model`, or raise `InvalidError`.

        A blank field counts as left out. `others` go before the fields of the same names.
        """
        values: dict[str, Any] = {}
        for attribute, field in model.model_fields.items():
            name = field.alias or attribute
            if get_origin(field.annotation) is list:
                values[name] = [value for value in self.sent.getlist(name) if value]
            else:
                values |= self.given(name)
        return parse(model, values | others)

    def filter_value(self, name: str, kind: TypeForm[ValueT]) -> ValueT | None:
        """Return one field of a filter parsed as `kind`, or None if it is blank or wrong. A fault goes in `error`."""
        if not self.given(name):
            return None
        try:
            return self.value(name, kind)
        except InvalidError as error:
            self.error = describe_error(error)
            return None

    def as_filter(self, model: type[ModelT]) -> ModelT:
        """Return the fields parsed as `model`, without those that are wrong. Their faults go in `error`.

        So a page can show its list and the faults of its filter together.
        """
        try:
            return self.as_model(model)
        except InvalidError as error:
            self.error = describe_error(error)
            wrong_names = {each.field for each in error.faults}
        names = [field.alias or attribute for attribute, field in model.model_fields.items()]
        usable_names = [name for name in names if name not in wrong_names]
        return parse(model, self.given(*usable_names))

    @property
    def accepted(self) -> frozenset[str]:
        """Return the codes of the questions that the user has answered with yes."""
        return self.as_model(Acceptance).codes

    @property
    def reason(self) -> str:
        """Return the reason that was given for the audit log, or raise `InvalidError` if it is blank or too long."""
        return self.value("reason", Reason)

    def window(self, limit: int) -> Window:
        """Return the part of a long list to show: `limit` rows, from the `offset` that was sent."""
        return Window(limit, self.value("offset", Id | None) or 0)

    def upload(self, request: Request) -> tuple[str, bytes]:
        """Return the name and content of the chosen file, or else of the pasted text. Raise if there is neither."""
        file = self.sent.get("file")
        if isinstance(file, UploadFile) and file.filename:
            return file.filename, require_within_limit(request, file).file.read()
        pasted = self.text("pasted")
        if pasted.strip():
            return self._language.say(_PASTED), pasted.encode(errors="replace")
        raise InvalidError(fault("required", "Choose a file.", field="file"))

    # Edit forms

    @property
    def versions(self) -> Versions:
        """Return the version that the form was opened at, in a list, or None if the form names none.

        The list is empty if the version is no number, and then nothing fits it.
        """
        text = self.text("version")
        if not text:
            return None
        return [int(digits) for digits in re.findall(r"^\d{1,9}$", text)]

    @property
    def opened_with(self) -> dict[str, Any]:
        """Return the values that an edit form was shown with, by field. It is empty if the form does not say."""
        values = read_json(self.text("was"))
        return values if isinstance(values, dict) else {}

    def rebase(self, present: Mapping[str, object], version: int) -> bool:
        """Lay what the user changed in an edit form over the `present` values, and return whether that changes any.

        The result replaces `sent`. If it is a change, and the thing is at another `version` than the form was opened
        at, this raises. The form then shows both the user's changes and those made meanwhile.
        """
        opened_at = self.versions
        opened_with = self.opened_with
        is_changed = True
        if opened_with:
            is_changed = self._merge_with_present(opened_with, present, version)
        if is_changed:
            require_version(version, opened_at, _CHANGED_MEANWHILE)
        return is_changed

    def _merge_with_present(self, opened_with: dict[str, Any], present: Mapping[str, object], version: int) -> bool:
        """Rewrite `sent` as if the form had been opened now and given the same edits. Return whether they change any.

        It also notes in `changed_meanwhile` which of the `present` values differ from those it was `opened_with`.
        """
        now = as_texts(present)
        fields = dict(self.pairs())
        unticked = {name: "" for name, value in present.items() if isinstance(value, bool)}  # A browser sends none.
        typed = {name: text.replace("\r\n", "\n").strip() for name, text in (unticked | fields).items() if name in now}
        edits = {name: text for name, text in typed.items() if text != opened_with.get(name)}
        self.changed_meanwhile = {
            name: (str(opened_with[name]), text)
            for name, text in now.items()
            if name in opened_with and text != opened_with[name]
        }

        merged = now | edits
        fields |= merged | {"was": json.dumps(now), "version": str(version)}
        repeated = [(name, text) for name, text in self.pairs() if len(self.sent.getlist(name)) > 1]
        self.sent = ImmutableMultiDict([*repeated, *fields.items()])
        return merged != now

    # Showing a refusal

    def faults(self, *fields: str) -> list[Fault]:
        """Return the faults that belong beside the named fields, or with none named all the rest, and mark them shown.

        No fault is returned twice. One that is about a row, or is a question, belongs beside no field.
        """
        found = [each for each in self._all_faults() if id(each) not in self._shown_faults]
        if fields:
            found = [each for each in found if each.field in fields and not (each.row or each.choices)]
        self._shown_faults.update(map(id, found))
        return found

    def questions(self) -> list[Fault]:
        """Return the refusal's questions, and mark them shown, so that `faults` leaves them out."""
        self._shown_faults.update(id(each) for each in self._all_faults() if each.choices)
        return list(self.error.questions) if self.error else []

    def _all_faults(self) -> Sequence[Fault]:
        """Return the faults of the refusal, shown or not."""
        return self.error.faults if self.error else ()


def _is_choice(name: str) -> bool:
    """Return whether a field holds the answer to a question, as `choice` and `choice-2` do."""
    return name.partition("-")[0] == "choice"


def as_texts(values: Mapping[str, object]) -> dict[str, str]:
    """Return values as a form sends them back: None and False as "", True as "true", and the rest as text."""
    texts = {}
    for name, value in values.items():
        if value is None or value is False:
            texts[name] = ""
        elif value is True:
            texts[name] = "true"
        else:
            texts[name] = str(value)
    return texts


def read_json(text: str) -> Any:
    """Return the value of a JSON text, or None if it cannot be read."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
