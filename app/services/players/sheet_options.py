"""What can be said of any sheet with players in it: where its table is, and who its names are."""

from typing import Annotated

from pydantic import AfterValidator, Field

from app.faults import BadValueError, excerpt, fault
from app.formats.sheets import headings
from app.formats.sheets.sheet import Layout
from app.names import clean_text, name_key
from app.services.core.fields import Input, Name

NEW, SAME_AS = "new", "new:"
"""Choices for a name, beside a player's id."""


def _column(text: str) -> str:
    heading, _, target = clean_text(text).rpartition("=")
    if not heading or target.strip() not in headings.FIELDS:
        raise BadValueError(
            fault(
                "invalid_mapping",
                "Write “{value}” as HEADING=FIELD, where the field is one of: {fields}.",
                value=excerpt(text),
                fields=", ".join(headings.FIELDS),
            )
        )
    return f"{heading}={target.strip()}"


def _choice(text: str) -> str:
    name, _, target = clean_text(text, 620).rpartition("=")
    if not name or not (
        target == NEW or target.removeprefix(SAME_AS) not in (target, "") or (target.isascii() and target.isdigit())
    ):
        raise BadValueError(fault("invalid_mapping", "Write “{value}” as NAME=ID or NAME=new.", value=excerpt(text)))
    return f"{name}={target}"


class SheetOptions(Input):
    create_players: bool = Field(default=False, description="Add the names that nobody has as new players.")
    dry_run: bool = Field(default=False, description="Show what would happen, and store nothing.")
    skip_faulty: bool = Field(default=False, description="Leave out faulty rows and list them.")
    sheet: Name | None = Field(default=None, description="Which sheet of a workbook to read.")
    first_row: Annotated[int, Field(ge=1, le=60)] | None = Field(
        default=None, description="The first row of data, where the headings are not recognised."
    )
    column: list[Annotated[str, AfterValidator(_column)]] = Field(
        default=[], description="HEADING=FIELD or LETTER=FIELD, as in `B=winner`. May be repeated."
    )
    player: list[Annotated[str, AfterValidator(_choice)]] = Field(
        default=[],
        description="NAME=ID or NAME=new settles a name in the file, and is remembered. "
        "NAME=new:OTHER says that two names are one new player. May be repeated.",
    )

    @property
    def layout(self) -> Layout:
        return Layout(self.sheet, dict(each.rpartition("=")[::2] for each in self.column), self.first_row)

    @property
    def choices(self) -> dict[str, str]:
        return {name_key(name): target for name, _, target in (each.rpartition("=") for each in self.player)}
