"""Rows and matches as a receipt lists them, and what an edited row makes of its match."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from app.formats.sheets.results import Result
from app.names import label_key
from app.rules.facts import FURTHER_LABELS, LABELS, facts_of
from app.rules.result import check_score
from app.services.imports.comparing.overlap import Key, Marks, StoredForm
from app.services.matches import ResultLine
from app.tournament.rounds import read_round

EditChoice = Literal["keep", "correct", "add"]


def line_of(r: Result, winner: str, loser: str, event: str | None) -> ResultLine:
    rest = facts_of(r.details, voided=r.details.voided, event=event)
    return ResultLine(played_on=r.day, played_at=r.at, winner=winner, loser=loser, **rest)


def laid_over(row: ResultLine, old: ResultLine) -> ResultLine:
    """A row as a correction of `old`. A blank cell erases nothing, and a label keeps its spelling."""

    def label(ours: Any, theirs: Any) -> Any:
        return theirs if ours is None or (theirs and label_key(str(ours)) == label_key(str(theirs))) else ours

    labels = {name: label(getattr(row, name), getattr(old, name)) for name in ("event", *(x.attribute for x in LABELS))}
    if read_round(row.round) and read_round(row.round) == read_round(old.round):
        labels["round"] = old.round
    new = replace(row, played_at=row.played_at or old.played_at, **labels)
    if row.winner_score is None and (row.winner, row.length, row.outcome) == (old.winner, old.length, old.outcome):
        return replace(new, winner_score=old.winner_score, loser_score=old.loser_score)
    return new


def _fields(key: Key, marks: Marks) -> dict[str, object]:
    """By their names in a `ResultLine`."""
    own = {name: value for name, value in marks._asdict().items() if name not in ("at", "further_labels")}
    own |= zip((each.attribute for each in FURTHER_LABELS), marks.further_labels, strict=True)
    return own | {"played_on": key.day, "played_at": marks.at, "length": key.length}


def with_corrections_kept(new: ResultLine, old: ResultLine, row: tuple[Key, Marks], last: StoredForm) -> ResultLine:
    """For a match that has been corrected by hand: only what the row has changed since its `last` form is taken."""
    said = _fields(last.key, last.marks)
    kept: dict[str, Any] = {name: getattr(old, name) for name, x in _fields(*row).items() if x == said[name]}
    merged = replace(new, **kept)
    for scores in ((merged.winner_score, merged.loser_score), (old.winner_score, old.loser_score)):
        if not any(each.severity == "error" for each in check_score(merged.length, merged.outcome, *scores)):
            return replace(merged, winner_score=scores[0], loser_score=scores[1])
    return replace(merged, winner_score=None, loser_score=None)


@dataclass(frozen=True, slots=True)
class ListedRow:
    row: int
    result: ResultLine
    match_id: int | None = None
    """The match that it equals."""


@dataclass(frozen=True, slots=True)
class EditedRow:
    row: int
    match_id: int
    old: ResultLine
    new: ResultLine
    differences: list[str]
    choice: EditChoice
    may_change: bool
    """False where another club reported the match."""


@dataclass(frozen=True, slots=True)
class MissingMatch:
    match_id: int
    result: ResultLine
    voided: bool
    may_change: bool
