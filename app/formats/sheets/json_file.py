"""A JSON array of matches, as `POST /matches` takes them, turned into a table with a heading row."""

import json
import re
from collections.abc import Iterator
from typing import Any

from app.faults import InvalidError, fault
from app.formats.sheets.headings import field_of
from app.formats.sheets.other_formats import BRACKET_SITE, is_site_id

_START = re.compile(r'\s*(?:```\w*\s*)?(?:\[\s*(?:\{|\]\s*$)|\{\s*")')
_NOT_MATCHES = fault("unreadable_file", "A JSON file must be an array with one object for each match.")
_SITE_KEYS = {"opponent1", "opponents", "slots", "relationships", "points_by_participant"}
"""Where bracket sites keep a match's two sides."""


def _is_from_a_bracket_site(value: Any, depth: int = 10) -> bool:
    """Such sites wrap each match, or the list of them, in other objects."""
    if isinstance(value, dict) and any(key in _SITE_KEYS or is_site_id(key) for key in value):
        return True
    inner = list(value.values()) if isinstance(value, dict) else value[:1] if isinstance(value, list) else []
    return depth > 0 and any(_is_from_a_bracket_site(each, depth - 1) for each in inner)


def _names_two_players(items: Any) -> bool:
    """Whether the first item has the players themselves, whatever ids stand beside them."""
    first = items[0] if isinstance(items, list) and items else None
    if not isinstance(first, dict):
        return False
    fields = {field_of(name) for name, cell in _cells(first) if cell and not cell.startswith(("{", "["))}
    return {"winner", "loser"} <= fields or {"player1", "player2"} <= fields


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
    is_our_page = isinstance(items, dict) and items.keys() == {"items", "next"}
    if isinstance(items, dict):  # A page of `GET /matches`, or a single match.
        items = items.get("items", [items])
    if not _names_two_players(items) and _is_from_a_bracket_site(items):
        raise InvalidError(BRACKET_SITE)
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise InvalidError(_NOT_MATCHES)
    rows = [dict(_cells(item)) for item in items]
    if is_our_page:  # It is newest first.
        rows = [row | {"entry_order": str(len(rows) - n)} for n, row in enumerate(rows)]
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
