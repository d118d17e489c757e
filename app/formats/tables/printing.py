"""A table as it is read in print: each cell as text, and as in Norpunkt, no rank that repeats the one above."""

from collections.abc import Callable, Sequence
from typing import Any

from app.faults import phrase
from app.formats.tables.table import Column, Table, section_of, yes_or_no
from app.language import Language
from app.names import tell_apart

_ID_KEYS = {"name": "player_id", "opponent": "opponent_id"}
"""For each column of players' names, the attribute of a row that has the id."""


def format_cell(column: Column, row: Any, language: Language) -> str:
    """Return the row's value in the column as it is printed, with the marks that a list adds.

    The movement of a player who is new or back says so, a title's symbol follows the name, and the match count of a
    player who is not official stands in brackets.
    """
    if column.kind == "movement" and getattr(row, "new", False):
        return language.say(phrase("new"))
    if column.kind == "movement" and getattr(row, "is_back", False):
        return language.say(phrase("back"))
    value = column.value(row)
    if value is None:
        return ""
    if column.key == "name" and getattr(row, "symbol", None):
        return f"{value} {row.symbol}"
    if column.key == "matches" and not getattr(row, "official", True):
        return f"({value})"
    return _format_value(column, value, language)


def _format_value(column: Column, value: Any, language: Language) -> str:
    """Return a value as the language writes this column's kind of value."""
    match column.kind:
        case "rating":
            return language.decimal(value, signed=False)
        case "change":
            return language.decimal(value, signed=True)
        case "movement":
            return language.decimal(value, 0, signed=True)
        case "figure":
            return language.decimal(value, 6)
        case "points":
            return language.points(value)
        case "date":
            return language.day(value)
        case "flag":
            return yes_or_no(value, language)
    return str(value)


def format_columns(
    table: Table, rows: Sequence[Any], language: Language, write: Callable[[Column, Any, Language], str] = format_cell
) -> dict[Column, list[str]]:
    """Return the texts of the rows' cells, by printed column.

    A column that is empty in every row is left out, unless it was chosen.
    """
    by_column = {column: [write(column, row, language) for row in rows] for column in table.printed_columns}
    for column, texts in by_column.items():
        if table.namesakes and column.key in _ID_KEYS:
            by_column[column] = [_with_label(table, column, row, text) for row, text in zip(rows, texts, strict=True)]
    if table.is_arranged or not rows:
        return by_column
    return {column: texts for column, texts in by_column.items() if any(texts)}


def _with_label(table: Table, column: Column, row: Any, text: str) -> str:
    """Return a cell's text with the name in it replaced by its label, if the row's player has a namesake."""
    label = (table.namesakes or {}).get(getattr(row, _ID_KEYS[column.key], 0))
    if label is None:
        return text
    name = column.value(row)
    return text.replace(name, tell_apart(name, label), 1)


def to_lines(
    by_column: dict[Column, list[str]], rows: Sequence[Any], start: int = 0, end: int | None = None
) -> list[list[str]]:
    """Return the texts of `format_columns` row by row, from `start` to `end`, with each repeated rank left blank.

    The first of these rows stands under a heading, and so it always shows its rank.
    """

    def text_at(column: Column, texts: list[str], index: int) -> str:
        """Return one cell's text, or nothing for a rank that equals the one above it in its section."""
        is_repeated_rank = (
            column.kind == "rank"
            and index > start
            and texts[index] == texts[index - 1]
            and section_of(rows[index]) == section_of(rows[index - 1])
        )
        return "" if is_repeated_rank else texts[index]

    return [
        [text_at(column, texts, index) for column, texts in by_column.items()] for index in range(len(rows))[start:end]
    ]
