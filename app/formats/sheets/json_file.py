"""A JSON array of matches, as `POST /matches` takes them, turned into a table with a row of headings."""

import json
import re
from collections.abc import Iterator
from typing import Any

from app.faults import InvalidError, fault
from app.formats.sheets.headings import field_of
from app.formats.sheets.other_formats import BRACKET_SITE, is_site_id

_JSON_START = re.compile(r'\s*(?:```\w*\s*)?(?:\[\s*(?:\{|\]\s*$)|\{\s*")')
_CODE_FENCES = re.compile(r"\A\s*```\w*|```\s*\Z")
_MAX_KEYS = 256
_SITE_KEYS = {"opponent1", "opponents", "slots", "relationships", "points_by_participant"}
"""Where bracket sites keep a match's two sides."""
_NOT_MATCHES = fault("unreadable_file", "A JSON file must be an array with one object for each match.")


def is_json(text: str) -> bool:
    """Return whether the text begins like a JSON object or an array of objects, perhaps in a code fence."""
    return bool(_JSON_START.match(text[:400]))


def read_rows(text: str) -> Iterator[list[str]]:
    """Yield the objects' keys as a row of headings, and then a row of text for each match.

    The JSON is an array of matches, a single match, or a page of `GET /matches`. Anything else is refused.
    """
    document = _parse(text)
    rows = [dict(_cells_of(match)) for match in _matches_in(document)]
    is_our_page = isinstance(document, dict) and document.keys() == {"items", "next"}
    if is_our_page:  # It is newest first.
        for order, row in enumerate(reversed(rows), start=1):
            row["entry_order"] = str(order)
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    if len(headings) > _MAX_KEYS:
        raise InvalidError(_NOT_MATCHES)
    yield headings
    for row in rows:
        yield [row.get(heading, "") for heading in headings]


def _parse(text: str) -> Any:
    """Return the value of a JSON text, which may stand in a code fence. Raises `InvalidError` if it is no JSON."""
    try:
        return json.loads(_CODE_FENCES.sub("", text))
    except json.JSONDecodeError as error:
        broken = fault("unreadable_file", "The file is not valid JSON. Look for a missing comma, quote or bracket.")
        raise InvalidError(broken.at(line=error.lineno)) from None
    except (RecursionError, ValueError):
        raise InvalidError(_NOT_MATCHES) from None


def _matches_in(document: Any) -> list[dict[str, Any]]:
    """Return an object for each match. Raises `InvalidError` for a bracket site's export, and for other JSON."""
    items = document
    if isinstance(document, dict):  # A page of `GET /matches`, or a single match.
        items = document.get("items", [document])
    if not _names_two_players(items) and _is_from_a_bracket_site(items):
        raise InvalidError(BRACKET_SITE)
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise InvalidError(_NOT_MATCHES)
    return items


def _names_two_players(items: Any) -> bool:
    """Return whether the first item names the players themselves, whatever ids stand beside them."""
    if not (isinstance(items, list) and items and isinstance(items[0], dict)):
        return False
    fields = {field_of(heading) for heading, cell in _cells_of(items[0]) if cell and not cell.startswith(("{", "["))}
    return {"winner", "loser"} <= fields or {"player1", "player2"} <= fields


def _is_from_a_bracket_site(value: Any, depth: int = 10) -> bool:
    """Return whether the JSON has a key that bracket sites use, within `depth` levels and in a list's first item.

    Such sites wrap each match, or the list of them, in other objects.
    """
    if isinstance(value, dict):
        if any(key in _SITE_KEYS or is_site_id(key) for key in value):
            return True
        children = list(value.values())
    elif isinstance(value, list):
        children = value[:1]
    else:
        return False
    return depth > 0 and any(_is_from_a_bracket_site(child, depth - 1) for child in children)


def _cells_of(match: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield a heading and a cell for each of a match's values."""
    for key, value in match.items():
        if key == "event_id" and match.get("event"):  # A name holds in any archive, and an id only in one.
            continue
        if key in ("winner", "loser"):
            yield key, _player_cell(value)
        elif key == "played_on" and "date" not in match:
            yield "date", _to_cell(value)
        else:
            yield key, _to_cell(value)


def _player_cell(value: Any) -> str:
    """Return a player, given as an id, an object or a name, as the text that `cells.read_player` reads."""
    if type(value) is int:
        return f"(id {value})"
    if isinstance(value, str):
        return value
    if not isinstance(value, dict):
        return ""
    name = _to_cell(value.get("name"))
    if number := _to_cell(value.get("member_number")):
        return f"{name} (#{number})".strip()
    return name


def _to_cell(value: Any) -> str:
    """Return text as it is, null and an empty array as nothing, and any other value as JSON."""
    if value is None or value == []:
        return ""
    if isinstance(value, str):
        return value
    return json.dumps(value)
