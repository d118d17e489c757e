"""A JSON array of matches, as `POST /matches` takes them, turned into a table with a heading row."""

import json
import re
from collections.abc import Iterator
from typing import Any

from app.faults import InvalidError, fault

_START = re.compile(r'\s*(?:```\w*\s*)?(?:\[\s*(?:\{|\]\s*$)|\{\s*")')
_NOT_MATCHES = fault("unreadable_file", "A JSON file must be an array with one object for each match.")


def is_json(text: str) -> bool:
    return bool(_START.match(text[:400]))


def read_rows(text: str) -> Iterator[list[str]]:
    try:
        items = json.loads(re.sub(r"\A\s*```\w*|```\s*\Z", "", text))
    except json.JSONDecodeError as error:
        broken = fault("unreadable_file", "The file is not valid JSON. Look for a missing comma, quote or bracket.")
        raise InvalidError(broken.at(line=error.lineno)) from None
    except (RecursionError, ValueError):
        raise InvalidError(_NOT_MATCHES) from None
    if isinstance(items, dict):  # A page of `GET /matches`, or a single match.
        items = items.get("items", [items])
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise InvalidError(_NOT_MATCHES)
    rows = [dict(_cells(item)) for item in items]
    headings = list(dict.fromkeys(name for row in rows for name in row))
    if len(headings) > 256:
        raise InvalidError(_NOT_MATCHES)
    yield headings
    yield from ([row.get(name, "") for name in headings] for row in rows)


def _cells(item: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in item.items():
        if name in ("winner", "loser"):
            yield name, _player(value)
        elif not (name == "event_id" and item.get("event")):  # A name holds in any archive, and an id in one.
            yield "date" if name == "played_on" and "date" not in item else name, _text(value)


def _player(value: Any) -> str:
    if type(value) is int:
        return f"(id {value})"
    if isinstance(value, dict) and value.keys() & {"name", "member_number"}:
        name, number = _text(value.get("name")), _text(value.get("member_number"))
        return f"{name} (#{number})".strip() if number else name
    return value if isinstance(value, str) else ""


def _text(value: Any) -> str:
    return "" if value is None or value == [] else value if isinstance(value, str) else json.dumps(value)
