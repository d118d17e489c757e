"""Add, correct and remove regulations. Each change rates the matches from its date again."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from datetime import date, timedelta
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, ConfigDict, Field
from sqlalchemy import select

from app.db import tables
from app.faults import ConflictError, Fault, InvalidError, NotFoundError, fault, phrase, refuse_errors
from app.formats.findings import JsonFault
from app.formats.tables.table import Column, Table
from app.names import norwegian_order
from app.rating.formula import round_as_printed
from app.rating.regulation import FIGURES, TITLES, Regulation
from app.rules.result import check_date
from app.services import ledger, players
from app.services.core import audit, first_regulation
from app.services.core.actions import Action
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Input, MatchCount, Rating, Reason, refuse_boolean
from app.services.core.versions import Versions, require_version, version_of
from app.services.lists import rankings

_LEAST_K = 0.5
_MOST_K = 100
_NUMBER = BeforeValidator(refuse_boolean)


class _Figures(Input):
    """The figures that a regulation can set."""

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
    """A regulation with all its figures. `since` is null for the first. `changed` names those that it sets itself."""

    id: int
    since: date | None
    changed: list[str]

    @property
    def own(self) -> dict[str, Any]:
        """Return its date as text and every figure by name, with None for those that it does not set itself."""
        since = self.since.isoformat() if self.since else None
        figures = {name: getattr(self, name) if name in self.changed else None for name in FIGURES}
        return {"since": since} | figures

    @property
    def version(self) -> int:
        """Return the number for the regulation's ETag, which changes with its date and its own figures."""
        return version_of(self.id, self.own)


@dataclass(frozen=True, slots=True)
class Move:
    """How a change moves one player's rating and rank. A rank is null for one who is not on the list."""

    player_id: int
    name: str
    rating_before: float
    rating_after: float
    rank_before: int | None
    rank_after: int | None


@dataclass(frozen=True, slots=True)
class MovedList:
    """What a change moves on the list of one day: the official list, or that of everyone. Largest first."""

    as_of: date
    official: bool
    moves: list[Move]


@dataclass(frozen=True, kw_only=True)
class SavedRegulation(DatedRegulation):
    """A regulation after a change, with what the change moves.

    `moves` are on the list of `as_of`, which is today or a later day on which the change begins. Largest first.
    A change that begins in the past also has `past`, with what it moves on a list of that time.
    """

    dry_run: bool
    as_of: date
    official: bool
    moves: list[Move]
    warnings: list[JsonFault]
    past: MovedList | None = None


def oldest_first(tx: Reading) -> list[DatedRegulation]:
    """Return all the regulations, oldest first, each with every figure filled in."""
    query = select(tables.regulations.c.id, tables.regulations.c.since, tables.regulations.c.figures)
    rows = sorted(tx.db.execute(query), key=lambda row: row.since or date.min)
    regulations = []
    for (regulation_id, since, own_figures), complete in zip(rows, tx.regulations.oldest_first, strict=True):
        changed = [name for name in FIGURES if name in own_figures]
        regulations.append(DatedRegulation(**asdict(complete), id=regulation_id, since=since, changed=changed))
    return regulations


def get(tx: Reading, regulation_id: int) -> DatedRegulation:
    """Return the regulation with this id, or raise `NotFoundError`."""
    for regulation in oldest_first(tx):
        if regulation.id == regulation_id:
            return regulation
    raise NotFoundError(fault("unknown_regulation", "There is no regulation with id {id}.", id=regulation_id))


def as_table(tx: Reading) -> Table:
    """Return the regulations as a table to download, with a row for each and a column for each figure."""
    figure_columns = (Column(name, title, "exact") for name, title in TITLES.items())
    columns = (Column("since", phrase("From"), "date"), *figure_columns)
    return Table("", "", phrase("regulations {day}", day=tx.today.isoformat()), columns, oldest_first(tx))


def add(tx: Writing, new: NewRegulation, *, dry_run: bool = False) -> SavedRegulation:
    """Add a regulation, rate the matches from its date again, and return it with the players that it moves.

    Only an admin may. A dry run stores nothing.
    """

    def store(change: Writing) -> DatedRegulation:
        """Insert the regulation, rate again, log it and return it."""
        figures = _checked_figures(change, new.since, new.model_dump(include=set(FIGURES)), None)
        regulation_id = change.insert(tables.regulations, since=new.since, figures=figures)
        _rerate(change, new.since)
        added = get(change, regulation_id)
        audit.note(change, Action.ADD, "regulation", added.id, reason=new.reason, after=added.own)
        return added

    return _apply_change(tx, store, new.since, dry_run)


def correct(
    tx: Writing,
    regulation_id: int,
    correction: RegulationCorrection,
    *,
    versions: Versions = None,
    dry_run: bool = False,
) -> SavedRegulation:
    """Change a regulation's date or figures, rate the matches again, and return it with the players that it moves.

    Only an admin may, and a stale version is refused. A dry run stores nothing.
    """
    old = get(tx, regulation_id)
    since = correction.since or old.since
    first_day_affected = min(since or date.min, old.since or date.min)
    sent = correction.model_dump(exclude_unset=True, include=set(FIGURES))

    def store(change: Writing) -> DatedRegulation:
        """Update the regulation, rate again, log it if anything differs, and return it."""
        require_version(old.version, versions)
        if old.since is None:
            refuse_errors(_check_correction_of_first(correction, sent))
        old_figures = {name: old.own[name] for name in FIGURES}
        figures = _checked_figures(change, since, old_figures | sent, old.id)
        change.update(tables.regulations, old.id, since=since, figures=figures)
        _rerate(change, first_day_affected)
        new = get(change, old.id)
        if new.own != old.own:
            audit.note(
                change, Action.CORRECT, "regulation", old.id, reason=correction.reason, before=old.own, after=new.own
            )
        return new

    return _apply_change(tx, store, first_day_affected, dry_run)


def remove(
    tx: Writing, regulation_id: int, reason: str, *, versions: Versions = None, dry_run: bool = False
) -> SavedRegulation:
    """Delete a regulation, rate the matches from its date again, and return it with the players that this moves.

    Only an admin may. The first regulation and a stale version are refused. A dry run stores nothing.
    """
    old = get(tx, regulation_id)

    def store(change: Writing) -> DatedRegulation:
        """Delete the regulation, rate again, log it and return it as it was."""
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

    return _apply_change(tx, store, old.since or date.min, dry_run)


def _apply_change(
    tx: Writing, store: Callable[[Writing], DatedRegulation], since: date, dry_run: bool
) -> SavedRegulation:
    """Check the permission, run `store`, and return its regulation with the ratings and ranks that it moved.

    A dry run is rolled back. The answer warns if the first regulation now disagrees with the settings.
    """
    tx.actor.authorise(Permission.SET_RATINGS)
    days = _days_to_compare(tx, since)
    old_ids = {regulation.id for regulation in oldest_first(tx)}
    before = [_read_list(tx, day) for day in days]
    with tx.trial_if(dry_run) as change, ledger.updating_statements(change, "regulation"):
        regulation = store(change)
        after = [_read_list(change, day) for day in days]
        first_figures = first_regulation.stored(change.db) or {}
    if dry_run and regulation.id not in old_ids:
        regulation = replace(regulation, id=0)  # Its row was rolled back.
    disagreements = first_regulation.disagreements(first_figures, tx.settings)
    present, *past = (_compare_lists(tx, old, new) for old, new in zip(before, after, strict=True))
    return SavedRegulation(
        **asdict(regulation),
        dry_run=dry_run,
        as_of=present.as_of,
        official=present.official,
        moves=present.moves,
        past=next(iter(past), None),
        warnings=[replace(disagreement, severity="warning") for disagreement in disagreements],
    )


def _days_to_compare(tx: Reading, since: date) -> list[date]:
    """Return the days whose lists show what a change from `since` moves: today or its later start, and any past one.

    The past one is the change's own day. The first regulation has none, so its last day is taken.
    """
    past_day = since
    if since == date.min:
        past_day = (tx.regulations.next_change(since) or date.max) - timedelta(1)
    if past_day < tx.today:
        return [tx.today, past_day]
    return [max(tx.today, since)]


class _DayList(NamedTuple):
    """The ratings of those who have begun by the end of a day, and the ranks on that day's two lists, by id."""

    day: date
    ratings: dict[int, float]
    official_ranks: dict[int, int]
    ranks_among_everyone: dict[int, int]


def _read_list(tx: Reading, day: date) -> _DayList:
    """Read the ratings and the ranks at the end of a day."""
    if day < tx.today:
        states = ledger.states_before(tx, ledger.end_of(day))
        ratings = {state.player_id: state.rating for state in states if state.last_played}
    else:
        ratings = ledger.present_ratings(tx)
    official_ranks = rankings.RankOrder(tx, day, official=True).ranks_of()
    return _DayList(day, ratings, official_ranks, rankings.RankOrder(tx, day, official=False).ranks_of())


def _compare_lists(tx: Reading, before: _DayList, after: _DayList) -> MovedList:
    """Return a move for each player whose printed rating or rank differs.

    The ranks are those of the official list, if anyone is on it before or after.
    """
    official = bool(before.official_ranks or after.official_ranks)
    old_ranks = before.official_ranks if official else before.ranks_among_everyone
    new_ranks = after.official_ranks if official else after.ranks_among_everyone
    moved_ids = [
        player_id
        for player_id, rating in after.ratings.items()
        if round_as_printed(rating) != round_as_printed(before.ratings[player_id])
        or old_ranks.get(player_id) != new_ranks.get(player_id)
    ]
    moves = [
        Move(
            player_id,
            name,
            before.ratings[player_id],
            after.ratings[player_id],
            old_ranks.get(player_id),
            new_ranks.get(player_id),
        )
        for player_id, name in players.names_of(tx, moved_ids).items()
    ]
    return MovedList(after.day, official, sorted(moves, key=_largest_first))


def _largest_first(move: Move) -> tuple[object, ...]:
    """Return the key that sorts moves by the size of the change, largest first, and then by new rank and name."""
    size = round(abs(move.rating_after - move.rating_before), 6)
    return -size, move.rank_after or 0, norwegian_order(move.name)


def _check_correction_of_first(correction: RegulationCorrection, sent: dict[str, Any]) -> Iterator[Fault]:
    """Yield a fault if the correction gives the first regulation a date, and one for each figure that it empties."""
    if correction.since:
        yield fault("first_regulation", "The first regulation has no date. Add another from that day.", field="since")
    for name, figure in sent.items():
        if figure is None:
            yield fault("required", "This must be filled in.", field=name)


def _checked_figures(tx: Reading, since: date | None, figures: dict[str, Any], own_id: int | None) -> tables.Json:
    """Return the figures that are not None. Refuse if there are none, or the date is wrong or another regulation's."""
    if since:
        refuse_errors(check_date(since, date.max, "since"))
    given = {name: figure for name, figure in figures.items() if figure is not None}
    if not given:
        raise InvalidError(fault("no_figures", "A regulation must change at least one figure."))
    if any(other.since == since and other.id != own_id for other in oldest_first(tx)):
        taken = fault("date_taken", "There is already a regulation from {day}. Correct that one.", day=since)
        raise ConflictError(taken.at(field="since"))
    return given


def _rerate(tx: Writing, since: date) -> None:
    """Read the regulations anew, and rate every match from `since` again. Refuse if a newcomer's K is out of range.

    A change reaches the later regulations too, so the K of each is checked.
    """
    tx.forget_regulations()
    for regulation in tx.regulations.oldest_first:
        first_k = regulation.formula.k_factor(0)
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
