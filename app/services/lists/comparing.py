"""The archive under other formulas. Nothing here is official, and nothing is stored."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cache
from types import SimpleNamespace
from typing import Annotated

from pydantic import BaseModel, Field
from sqlalchemy import select

from app.db import bulk, tables
from app.faults import InvalidError, Phrase, fault, phrase, refuse_errors
from app.formats.tables.table import Column, Table
from app.language import Language
from app.rating import comparison
from app.rating.calibration import Calibration, calibrate
from app.rating.comparison import Comparison, Origin, Run
from app.rating.formula import printed
from app.rating.formulas import FORMULAS, ComparedFormula, FormulaName, compared, ours, with_exponent
from app.rating.replay import Result
from app.rating.timeline import Stretch, Timeline
from app.rules.result import check_period
from app.services import ledger
from app.services.core.archive import Reading
from app.services.core.cache import Revision
from app.services.core.fields import Day, Rating
from app.services.core.ranking import ranked
from app.services.ledger import BEGINNING
from app.services.lists import rankings

_LARGE, _FRESH_FOR = 10_000, timedelta(minutes=10)
UNOFFICIAL = phrase("UNOFFICIAL · for comparison only")


class ScoredPeriod(BaseModel):
    """Which matches are scored. The earlier ones are replayed all the same."""

    since: Day | None = None
    until: Day | None = None


class FormulaChoice(BaseModel):
    formula: FormulaName
    exponent: Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)] | None = Field(
        default=None, description="For `nbf` alone: the power of the length, which is 0.5 in √ML."
    )
    start: Rating | None = Field(default=None, description="For everyone, in place of their own start and checkpoints.")
    as_of: Day | None = None


@dataclass(slots=True)
class FormulaRow:
    """The official figures are those of the list of everyone, on the same day."""

    rank: int
    player_id: int
    name: str
    club: str | None
    rating: float
    matches: int
    official_rank: int
    official_rating: float
    unofficial: bool = True


@dataclass(frozen=True, slots=True)
class FormulaRanking:
    name: FormulaName
    exponent: float | None
    title: Phrase
    start: float | None
    as_of: date
    rows: list[FormulaRow]


def _origins(tx: Reading, start: float | None = None) -> list[Origin]:
    rows = tx.db.execute(select(tables.players.c.id, tables.players.c.start_rating))
    return [(player, own if start is None else start) for player, own in rows]


def _exponents(tx: Reading, until: date | None) -> set[float]:
    regulations = tx.regulations
    return {regulations.on(day).exponent for day in regulations.days if day <= (until or tx.today)}


def _stretches(
    tx: Reading, since: date | None, until: date, *, with_checkpoints: bool = True
) -> Iterator[tuple[Stretch, list[Result], int]]:
    """Up to `until`, each with its matches, and how many of them come before `since`."""
    timeline = Timeline(tx.regulations, ledger.checkpoints_until(tx, until) if with_checkpoints else ())
    for results, days in ledger.tail(tx, BEGINNING):
        for stretch in timeline.stretches(days[: bisect_right(days, until)]):
            yield stretch, results[stretch.matches], bisect_left(days[stretch.matches], since or date.min)
        if days[-1] > until:
            break
    yield timeline.rest(until), [], 0


def compare(tx: Reading, period: ScoredPeriod | None = None) -> Comparison:
    since, until = (period.since, period.until) if period else (None, None)
    refuse_errors(check_period(since, until))
    return comparison.compare(_origins(tx), _stretches(tx, since, until or tx.today), compared(_exponents(tx, until)))


@dataclass(frozen=True, slots=True)
class CachedComparison:
    calibration: Calibration
    comparison: Comparison
    at: datetime
    revision: Revision


def cached_comparison(tx: Reading) -> CachedComparison:
    """In a large archive they take long, and one more match hardly moves them, so they are kept for some minutes."""
    kept: CachedComparison | None = tx.archive.values.get(CachedComparison, None)
    if kept is None or kept.comparison.matches <= _LARGE or not kept.at <= tx.now < kept.at + _FRESH_FOR:
        tx.archive.values.keep(
            CachedComparison, None, kept := CachedComparison(calibration(tx), compare(tx), tx.now, tx.revision)
        )
    return kept


def _formula(tx: Reading, choice: FormulaChoice) -> ComparedFormula:
    if choice.exponent is None:
        return ours(_exponents(tx, choice.as_of)) if choice.formula == "nbf" else FORMULAS[choice.formula]
    if choice.formula != "nbf":
        raise InvalidError(fault("no_exponent", "Only our own formula, nbf, takes an exponent.", field="exponent"))
    return with_exponent(choice.exponent + 0.0)


def unofficial_ranking(tx: Reading, choice: FormulaChoice) -> FormulaRanking:
    """Everyone on the list of that day. With `start`, a checkpoint alone puts nobody there."""
    run, day = Run(_formula(tx, choice), _origins(tx, choice.start)), choice.as_of or tx.today
    for stretch, results, _ in _stretches(tx, None, day, with_checkpoints=choice.start is None):
        run.enter(stretch)
        run.rate(results)
    rows = [
        FormulaRow(0, x.player_id, x.name, x.club, career.rating, career.matches, x.rank, x.rating)
        for x in rankings.ranking(tx, as_of=day).rows
        if (career := run.careers[x.player_id]).matches or choice.start is None
    ]
    return FormulaRanking(
        run.formula.name,
        run.formula.exponent,
        run.formula.title,
        choice.start,
        day,
        ranked(rows, lambda row: printed(row.rating)),
    )


def ranking_table(listed: FormulaRanking) -> Table:
    notes = [phrase("The NBF rank and rating are those of the list of everyone.")]
    if listed.start is not None:
        notes.append(phrase("Everyone starts at {rating}.", rating=listed.start))
    name = listed.name if listed.exponent is None else f"{listed.name} {listed.exponent:g}"
    return Table(
        title=listed.title,
        subtitle=phrase("Ratings as of {day}", day=listed.as_of),
        file_name=phrase("unofficial {name} {day}", name=name, day=listed.as_of.isoformat()),
        columns=(
            Column("rank", phrase("Unofficial rank"), "rank", short_heading=phrase("No.")),
            Column("player_id", phrase("Player id"), "whole", in_print=False),
            Column("name", phrase("Name"), "text"),
            Column("club", phrase("Club"), "text", in_print=False),
            Column("rating", phrase("Unofficial rating"), "rating", short_heading=phrase("Rating")),
            Column("matches", phrase("Matches"), "whole"),
            Column("official_rank", phrase("NBF rank among everyone"), "whole", short_heading=phrase("NBF no.")),
            Column("official_rating", phrase("NBF rating"), "rating"),
            Column("unofficial", phrase("Unofficial list"), "flag", in_print=False),
        ),
        rows=listed.rows,
        notes=notes,
        stamp=UNOFFICIAL,
    )


_VERDICTS = {
    "ours": phrase("ours"),
    "better": phrase("better than ours"),
    "worse": phrase("worse than ours"),
    "undecided": phrase("cannot tell"),
    "too_few": phrase("too few matches"),
}


def _summary(found: Comparison) -> list[Phrase]:
    return [*comparison.in_words(found), *(comparison.on_the_square_root(found) if found.matches else ())]


def comparison_table(found: Comparison, words: Language, period: ScoredPeriod) -> Table:
    days = [phrase("From {day}", day=period.since)] if period.since else []
    days += [phrase("Up to {until}", until=period.until)] if period.until else []
    figures: list[tuple[str, Phrase]] = [
        ("brier", phrase("Brier score")),
        ("log_loss", phrase("Log loss")),
        ("difference", phrase("Against ours")),
        ("low", phrase("95 % from")),
        ("high", phrase("95 % to")),
    ]
    return Table(
        title=phrase("The formulas compared"),
        subtitle=" · ".join(map(words.say, [phrase("{count:rated match|rated matches}", count=found.matches), *days])),
        file_name=phrase("formulas compared {since} {until}", since=period.since or "", until=period.until or ""),
        columns=(
            Column("formula", phrase("Formula"), "text", in_print=False),
            Column("exponent", phrase("Exponent"), "points", in_print=False),
            Column("name", phrase("Name"), "text"),
            *(Column(key, heading, "figure") for key, heading in figures),
            Column("verdict", phrase("Verdict"), "text"),
            Column("matches", phrase("Matches"), "whole", in_print=False),
        ),
        rows=[
            SimpleNamespace(
                **{key: getattr(each, key) for key in ("formula", "exponent", "brier", "log_loss")},
                name=words.say(comparison.title_of(each)),
                verdict=words.say(_VERDICTS[each.verdict]),
                matches=found.matches,
                difference=each.difference.estimate,
                low=each.difference.low,
                high=each.difference.high,
            )
            for each in found.formulas
        ],
        notes=[*([phrase("Lower is better.")] if found.formulas else []), *_summary(found)],
    )


@dataclass(frozen=True)
class ComparisonReport(Comparison):
    """`summary` says what the figures allow, or why there are none."""

    summary: list[str]


def comparison_report(found: Comparison, words: Language) -> ComparisonReport:
    return ComparisonReport(**vars(found), summary=[words.say(each) for each in _summary(found)])


def calibration(tx: Reading) -> Calibration:
    query = select(
        tables.matches.c.played_on,
        tables.match_ratings.c.winner_before,
        tables.match_ratings.c.loser_before,
        tables.matches.c.length,
    ).join_from(tables.match_ratings, tables.matches)
    rows, formula_on = (
        tx.db.execute(query.execution_options(yield_per=bulk.BATCH)),
        cache(lambda day: tx.regulations.on(day).formula),
    )
    return calibrate((formula_on(day).win_chance(won, lost, length), length) for day, won, lost, length in rows)
