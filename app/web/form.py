"""What a visitor sent, and what was wrong with it."""

from typing import Any, TypeVar

from pydantic import BaseModel
from starlette.datastructures import ImmutableMultiDict, UploadFile

from app.faults import Fault, InvalidError, fault, phrase
from app.http.files import content_of
from app.http.problems import ErrorResponse
from app.language import Language
from app.services.core.fields import Id, Input, parse
from app.services.core.paging import Window

M = TypeVar("M", bound=BaseModel)


class _Offset(Input):
    offset: Id = 0


class Form:
    def __init__(self, sent: ImmutableMultiDict[str, Any], lang: Language) -> None:
        self.sent = sent
        """The form of a POST, and otherwise the query."""
        self.error: ErrorResponse | None = None
        self._language = lang
        self._shown: set[int] = set()

    def text(self, name: str) -> str:
        value = self.sent.get(name)
        return value if isinstance(value, str) else ""

    def given(self, *names: str) -> dict[str, Any]:
        """Those of the fields that are filled in."""
        return {name: text for name in names if (text := self.text(name).strip())}

    def filled(self, model: type[M], **others: Any) -> M:
        """Read the model's fields from what was sent. A blank field counts as left out."""
        names = [field.alias or name for name, field in model.model_fields.items()]
        return parse(model, self.given(*names) | others)

    def window(self, limit: int) -> Window:
        return Window(limit, self.filled(_Offset).offset)

    def upload(self, limit: int) -> tuple[str, bytes]:
        """The name and content of the chosen file, or else of the pasted text."""
        file = self.sent.get("file")
        if isinstance(file, UploadFile) and file.filename:
            return file.filename, content_of(file, limit).read()
        if self.text("pasted").strip():
            return self._language.say(phrase("Pasted text")), self.text("pasted").encode(errors="replace")
        raise InvalidError(fault("required", "Choose a file.", field="file"))

    def faults(self, *fields: str) -> list[Fault]:
        """The faults of some fields, or with none named, all that no field has shown."""
        found = [
            each
            for each in (self.error.faults if self.error else ())
            if id(each) not in self._shown and (not fields or (each.field in fields and not each.row))
        ]
        self._shown.update(map(id, found))
        return found
