"""Run typst. Every text goes in as data, never as markup."""

import json
from importlib.resources import files
from io import BytesIO
from threading import Lock
from typing import Any

import typst
from pypdf import PdfWriter

_typesetting = Lock()  # One at a time bounds the memory.


def typeset(name: str, data: dict[str, Any]) -> bytes:
    template = files(__package__).joinpath(name).read_bytes()
    with _typesetting:
        return typst.compile(template, sys_inputs={"data": json.dumps(data)}, pdf_tags=False)


def joined(parts: list[bytes]) -> bytes:
    if len(parts) == 1:
        return parts[0]
    whole = PdfWriter(clone_from=BytesIO(parts[0]))
    for part in parts[1:]:
        whole.append(BytesIO(part))
    whole.write(out := BytesIO())
    return out.getvalue()
