"""A table as it is read in print: each cell as text, and as in Norpunkt, no rank that repeats the one above."""

from collections.abc import Callable, Sequence
from typing import Any

from app.faults import phrase
from app.formats.tables.table import Column, Table, section_of, yes_or_no
from app.language import Language


def format_cell(column: Column, row: Any, language: Language) -> str:
    if column.kind == "movement" and getattr(row, "new", False):
        return language.say(phrase("new"))
    if column.kind == "movement" and getattr(row, "is_back", False):
        return language.say(phrase("back"))
    if (value := column.value(row)) is None:
        return ""
    if column.key == "name" and (symbol := getattr(row, "symbol", None)):
        return f"{value} {symbol}"
    if column.key == "matches" and not getattr(row, "official", True):
        return f"({value})"
    match column.kind:
        case "rating" | "change":
            return language.decimal(value, signed=column.kind == "change")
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
    """By column. One that is empty is left out, unless it was chosen."""
    found = {column: [write(column, row, language) for row in rows] for column in table.printed_columns}
    return (
        {column: texts for column, texts in found.items() if any(texts) or not rows} if not table.is_arranged else found
    )


def to_lines(
    by_column: dict[Column, list[str]], rows: Sequence[Any], start: int = 0, end: int | None = None
) -> list[list[str]]:
    """The rows from `start` to `end`, as they stand under one heading."""

    def repeats(texts: list[str], n: int) -> bool:
        return n > start and texts[n] == texts[n - 1] and section_of(rows[n]) == section_of(rows[n - 1])

    return [
        ["" if column.kind == "rank" and repeats(texts, n) else texts[n] for column, texts in by_column.items()]
        for n in range(len(rows))[start:end]
    ]
