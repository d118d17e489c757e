"""The options that any sheet with players in it takes: where its table is, and whom its names mean."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from app.faults import BadValueError, excerpt, fault
from app.formats.sheets import headings
from app.formats.sheets.sheet import Layout
from app.names import clean_text, name_key
from app.services.core.fields import Input, Name

NEW = "new"
"""The choice that a name is a new player. A choice may also be a stored player's id."""
SAME_AS = "new:"
"""Starts the choice that a name is another spelling of the new player whose name follows."""
NO_CLUB = "none"
ASK = "ask"
"""With `NO_CLUB`, what the option `members_of` can be besides a club's id."""


def _clean_column_option(text: str) -> str:
    """Return a HEADING=FIELD option in its clean spelling, or raise `BadValueError`."""
    heading, _, field = clean_text(text).rpartition("=")
    field = field.strip()
    if not heading or field not in headings.FIELDS:
        raise BadValueError(
            fault(
                "invalid_mapping",
                "Write “{value}” as HEADING=FIELD, where the field is one of: {fields}.",
                value=excerpt(text),
                fields=", ".join(headings.FIELDS),
            )
        )
    return f"{heading}={field}"


def _clean_player_option(text: str) -> str:
    """Return a NAME=ID, NAME=new or NAME=new:OTHER option in its clean spelling, or raise `BadValueError`."""
    name, _, choice = clean_text(text, 620).rpartition("=")
    is_id = choice.isascii() and choice.isdigit()
    is_another_name = choice.startswith(SAME_AS) and choice != SAME_AS
    if not name or not (choice == NEW or is_another_name or is_id):
        raise BadValueError(fault("invalid_mapping", "Write “{value}” as NAME=ID or NAME=new.", value=excerpt(text)))
    return f"{name}={choice}"


def _check_members_option(text: str) -> str:
    """Return the text, or raise `BadValueError` unless it is a club's id, `none` or `ask`."""
    if text not in (NO_CLUB, ASK) and not re.fullmatch(r"\d{1,9}", text, re.ASCII):
        raise BadValueError(fault("invalid_value", "Write “{value}” as a club's id, none or ask.", value=excerpt(text)))
    return text


MembersOf = Annotated[
    str,
    AfterValidator(_check_members_option),
    Field(description="The id of the club that new players join, or `none`. With `ask`, that is a question."),
]


class SheetOptions(Input):
    """How to read a sheet, and the answers to the questions about its names."""

    create_players: bool = Field(default=False, description="Add the names that nobody has as new players.")
    members_of: MembersOf = NO_CLUB
    dry_run: bool = Field(default=False, description="Show what would happen, and store nothing.")
    skip_faulty: bool = Field(default=False, description="Leave out faulty rows and list them.")
    sheet: Name | None = Field(default=None, description="Which sheet of a workbook to read.")
    first_row: Annotated[int, Field(ge=1, le=60)] | None = Field(
        default=None, description="The first row of data, where the headings are not recognised."
    )
    column: list[Annotated[str, AfterValidator(_clean_column_option)]] = Field(
        default=[], description="HEADING=FIELD or LETTER=FIELD, as in `B=winner`. May be repeated."
    )
    player: list[Annotated[str, AfterValidator(_clean_player_option)]] = Field(
        default=[],
        description="NAME=ID or NAME=new settles a name in the file, and is remembered. "
        "NAME=new:OTHER says that two names are one new player. May be repeated.",
    )

    @property
    def layout(self) -> Layout:
        """Return what the options say of where the table is, and of what its columns hold."""
        fields = {}
        for option in self.column:
            heading, _, field = option.rpartition("=")
            fields[heading] = field
        return Layout(self.sheet, fields, self.first_row)

    @property
    def choices(self) -> dict[str, str]:
        """Return whom each answered name means, by the name's key: a player's id, `new` or `new:OTHER`."""
        choices = {}
        for option in self.player:
            name, _, choice = option.rpartition("=")
            choices[name_key(name)] = choice
        return choices
