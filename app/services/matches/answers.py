"""The answers to questions about matches, as a post, a batch and a sheet take them."""

import re
from functools import cached_property
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from app.faults import BadValueError, excerpt, fault
from app.services.core.fields import Id, Input
from app.services.matches.edits import EditAnswer
from app.services.players import SheetOptions


def _row_and_id(text: str) -> str:
    if not re.fullmatch(r"\d{1,9}=\d{1,9}", text, re.ASCII):
        raise BadValueError(fault("invalid_mapping", "Write “{value}” as ROW=ID.", value=excerpt(text)))
    return text


class SenderAnswers(Input):
    """For a match that a sheet or a program sends again."""

    on_conflict: EditAnswer | None = Field(
        default=None, description="For a change to what someone else has corrected: keep theirs, or correct it."
    )
    transcript: Literal["remove"] | None = Field(default=None, description="For one that a changed row contradicts.")


class RowAnswers(Input):
    """For single rows of a batch or a sheet that may be stored already."""

    rematch_row: list[Id] = Field(default=[], description="A row that is another match. May be repeated.")
    same_as: list[Annotated[str, AfterValidator(_row_and_id)]] = Field(
        default=[], description="ROW=ID says that a row is this stored match. May be repeated."
    )

    @cached_property
    def rematches(self) -> frozenset[int]:
        return frozenset(self.rematch_row)

    @cached_property
    def stored_as(self) -> dict[int, int]:
        """The match that each row has been said to be."""
        return {int(row): int(match_id) for row, match_id in (each.split("=") for each in self.same_as)}


class RecordingOptions(SenderAnswers):
    on_edit: EditAnswer | None = Field(default=None, description="For an `external_id` that was sent with other facts.")
    create_players: bool = Field(default=False, description="Add the names that nobody has as new players.")
    player: list[str] = Field(default=[], description="NAME=ID or NAME=new settles a name. May be repeated.")

    @property
    def about_names(self) -> dict[str, object]:
        """Those that are `SheetOptions` too."""
        return self.model_dump(include=set(SheetOptions.model_fields))


class PostOptions(RecordingOptions):
    same_as: Id | None = Field(default=None, description="From a question: the stored match that this one is.")


class BatchOptions(RecordingOptions, RowAnswers):
    pass
