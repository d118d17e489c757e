"""Add, correct and remove regulations. Each change rates the matches from its date again."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from datetime import date
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field
from sqlalchemy import select

from app.db import tables
from app.faults import ConflictError, Fault, InvalidError, NotFoundError, fault, phrase, refuse_errors
from app.formats.findings import JsonFault
from app.formats.tables.table import Column, Table
from app.names import norwegian_order
from app.rating.regulation import FIGURES, Regulation
from app.rules.result import check_date
from app.services import ledger, players
from app.services.core import audit, first_regulation
from app.services.core.actions import Action
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Input, MatchCount, Rating, Reason, refuse_boolean
from app.services.core.versions import Versions, require_version, version_of
from app.services.lists import rankings

_LEAST_K, _MOST_K = 0.5, 100
TITLES = {
    "start_rating": phrase("Start rating"),
    "scale": phrase("Scale"),
    "exponent": phrase("Exponent"),
    "k_floor": phrase("K's floor"),
    "k_boost": phrase("K's boost"),
    "k_offset": phrase("K's offset"),
    "min_matches": phrase("Matches to be on the official list"),
    "active_years": phrase("Years since the last match"),
    "intermediate_below": phrase("Intermediate class: rated below"),
    "intermediate_ceiling": phrase("Intermediate class: never above"),
    "intermediate_window": phrase("Intermediate class: matches looked back on"),
    "beginners_below": phrase("Beginners' class: rated below"),
}
_NUMBER = BeforeValidator(refuse_boolean)


class _Figures(Input):
    start_rating: Rating | None = None
    scale: Annotated[float, Field(ge=50, le=20_000), _NUMBER] | None = None
    exponent: Annotated[float, Field(ge=0, le=1), _NUMBER] | None = None
    k_floor: Annotated[float, Field(ge=0, le=_MOST_K), _NUMBER] | None = None
    k_boost: Annotated[float, Field(ge=0, le=100_000), _NUMBER] | None = None
    k_offset: Annotated[float, Field(ge=1, le=10_000), _NUMBER] | None = None
    min_matches: MatchCount | None = None
    active_years: Annotated[int, Field(ge=1, le=100), _NUMBER] | None = None
    intermediate_below: Rating | None = None
    intermediate_ceiling: Rating | None = None
    intermediate_window: MatchCount | None = None
    beginners_below: Rating | None = None


class NewRegulation(_Figures):
    """Send the figures that change. The others follow the regulation before, also if that is corrected later."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"since": "2021-12-01", "min_matches": 15, "reason": "The board's decision"}]}
    )

    since: Day
    reason: Reason


class RegulationCorrection(_Figures):
    """Only the fields that are sent change. Null lets a figure follow the regulation before."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"start_rating": 1500, "reason": "As printed in 1996"}]})

    since: Day | None = None
    reason: Reason


@dataclass(frozen=True, kw_only=True)
class DatedRegulation(Regulation):
    """`since` is null for the first. `changed` names the figures that it sets itself."""

    id: int
    since: date | None
    changed: list[str]

    @property
    def own(self) -> dict[str, Any]:
        return {"since": self.since and self.since.isoformat()} | {
            x: getattr(self, x) if x in self.changed else None for x in FIGURES
        }

    @property
    def version(self) -> int:
        return version_of(self.id, self.own)


@dataclass(frozen=True, slots=True)
class Move:
    """A rank is null for one who is not on the list."""

    player_id: int
    name: str
    rating_before: float
    rating_after: float
    rank_before: int | None
    rank_after: int | None


@dataclass(frozen=True, kw_only=True)
class SavedRegulation(DatedRegulation):
    """`moves` are on the list of `as_of`, which is today or a later day on which the change begins. Largest first."""

    dry_run: bool
    as_of: date
    official: bool
    moves: list[Move]
    warnings: list[JsonFault]


def oldest_first(tx: Reading) -> list[DatedRegulation]:
    rows = sorted(
        tx.db.execute(select(tables.regulations.c.id, tables.regulations.c.since, tables.regulations.c.figures)),
        key=lambda row: row[1] or date.min,
    )
    return [
        DatedRegulation(**asdict(whole), id=key, since=since, changed=[name for name in FIGURES if name in own])
        for (key, since, own), whole in zip(rows, tx.regulations.oldest_first, strict=True)
    ]


def get(tx: Reading, regulation_id: int) -> DatedRegulation:
    if found := [each for each in oldest_first(tx) if each.id == regulation_id]:
        return found[0]
    raise NotFoundError(fault("unknown_regulation", "There is no regulation with id {id}.", id=regulation_id))


def as_table(tx: Reading) -> Table:
    columns = (Column("since", phrase("From"), "date"), *(Column(x, title, "exact") for x, title in TITLES.items()))
    return Table("", "", phrase("regulations {day}", day=tx.today.isoformat()), columns, oldest_first(tx))


def add(tx: Writing, new: NewRegulation, *, dry_run: bool = False) -> SavedRegulation:
    def store(change: Writing) -> DatedRegulation:
        figures = _checked(change, new.since, new.model_dump(include=set(FIGURES)), None)
        added = _rerated(change, change.insert(tables.regulations, since=new.since, figures=figures), new.since)
        audit.note(change, Action.ADD, "regulation", added.id, reason=new.reason, after=added.own)
        return added

    return _carried_out(tx, store, new.since, dry_run)


def correct(
    tx: Writing,
    regulation_id: int,
    correction: RegulationCorrection,
    *,
    versions: Versions = None,
    dry_run: bool = False,
) -> SavedRegulation:
    old = get(tx, regulation_id)
    since, sent = correction.since or old.since, correction.model_dump(exclude_unset=True, include=set(FIGURES))

    def store(change: Writing) -> DatedRegulation:
        require_version(old.version, versions)
        if old.since is None:
            refuse_errors(_check_first(correction, sent))
        figures = _checked(change, since, {name: old.own[name] for name in FIGURES} | sent, old.id)
        change.update(tables.regulations, old.id, since=since, figures=figures)
        new = _rerated(change, old.id, min(since or date.min, old.since or date.min))
        if new.own != old.own:
            audit.note(
                change, Action.CORRECT, "regulation", old.id, reason=correction.reason, before=old.own, after=new.own
            )
        return new

    return _carried_out(tx, store, min(since or date.min, old.since or date.min), dry_run)


def remove(
    tx: Writing, regulation_id: int, reason: str, *, versions: Versions = None, dry_run: bool = False
) -> SavedRegulation:
    old = get(tx, regulation_id)

    def store(change: Writing) -> DatedRegulation:
        require_version(old.version, versions)
        if old.since is None:
            raise ConflictError(
                fault("first_regulation", "The first regulation cannot be removed. Correct it instead.")
            )
        change.db.execute(tables.regulations.delete().where(tables.regulations.c.id == old.id))
        _rerate(change, old.since)
        audit.note(
            change, Action.REMOVE, "regulation", old.id, reason=reason, before=old.own, after=dict.fromkeys(old.own)
        )
        return old

    return _carried_out(tx, store, old.since or date.min, dry_run)


def _check_first(correction: RegulationCorrection, sent: dict[str, Any]) -> Iterator[Fault]:
    if correction.since:
        yield fault("first_regulation", "The first regulation has no date. Add another from that day.", field="since")
    for name in (name for name, figure in sent.items() if figure is None):
        yield fault("required", "This must be filled in.", field=name)


def _checked(tx: Reading, since: date | None, figures: dict[str, Any], own_id: int | None) -> tables.Json:
    refuse_errors(check_date(since, date.max, "since") if since else ())
    if not (given := {name: figure for name, figure in figures.items() if figure is not None}):
        raise InvalidError(fault("no_figures", "A regulation must change at least one figure."))
    if any(each.since == since and each.id != own_id for each in oldest_first(tx)):
        taken = fault("date_taken", "There is already a regulation from {day}. Correct that one.", day=since)
        raise ConflictError(taken.at(field="since"))
    return given


def _rerate(tx: Writing, since: date) -> None:
    """A change reaches the later regulations too, so all are checked."""
    tx.forget_regulations()
    for first_k in (each.formula.k_factor(0) for each in tx.regulations.oldest_first):
        if not _LEAST_K <= first_k <= _MOST_K:
            wrong = fault(
                "out_of_range",
                "A newcomer's K would be {k}. It is the floor plus the boost divided by the offset, "
                "and must be from {least} to {most}.",
                k=round(first_k, 1),
                least=_LEAST_K,
                most=_MOST_K,
            )
            raise InvalidError(wrong.at(field="k_boost"))
    ledger.rerate_everyone(tx, ledger.start_of(since))


def _rerated(tx: Writing, regulation_id: int, since: date) -> DatedRegulation:
    _rerate(tx, since)
    return get(tx, regulation_id)


def _carried_out(
    tx: Writing, store: Callable[[Writing], DatedRegulation], since: date, dry_run: bool
) -> SavedRegulation:
    tx.actor.authorise(Permission.SET_RATINGS)
    official = rankings.has_official_list(tx, day := max(tx.today, since))
    known = {each.id for each in oldest_first(tx)}
    before, ranks_before = ledger.present_ratings(tx), rankings.RankOrder(tx, day, official).ranks_of()
    with tx.trial_if(dry_run) as change, ledger.updating_statements(change, "regulation"):
        regulation = store(change)
        after, ranks = ledger.present_ratings(change), rankings.RankOrder(change, day, official).ranks_of()
        disagreements = list(first_regulation.disagreements(first_regulation.stored(change.db) or {}, tx.settings))
    moved = {x: (before[x], after[x], ranks_before.get(x), ranks.get(x)) for x in after}
    names = players.names_of(tx, (key for key, x in moved.items() if x[0] != x[1] or x[2] != x[3]))
    moves = [Move(key, name, *moved[key]) for key, name in names.items()]
    moves.sort(
        key=lambda x: (-round(abs(x.rating_after - x.rating_before), 6), x.rank_after or 0, norwegian_order(x.name))
    )
    return SavedRegulation(
        **asdict(regulation if regulation.id in known or not dry_run else replace(regulation, id=0)),
        dry_run=dry_run,
        as_of=day,
        official=official,
        moves=moves,
        warnings=[replace(each, severity="warning") for each in disagreements],
    )
