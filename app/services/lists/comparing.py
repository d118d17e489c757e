"""How well our formula predicts, and the archive under other formulas. Nothing here is official or stored."""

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
from app.rating.compared_formulas import (
    FORMULAS,
    ComparedFormula,
    FormulaName,
    formulas_to_compare,
    our_formula,
    with_exponent,
)
from app.rating.comparison import Comparison, FormulaRun, Origin
from app.rating.formula import round_as_printed
from app.rating.replay import Result, Stretch, Timeline
from app.rules.result import check_period
from app.services import ledger
from app.services.core.archive import Reading
from app.services.core.caching import Revision
from app.services.core.fields import Day, Rating
from app.services.core.listing import sort_and_rank
from app.services.ledger import BEGINNING
from app.services.lists import rankings

_LARGE_ARCHIVE = 10_000
"""With more rated matches than this, a comparison is reused for a while."""
_REUSED_FOR = timedelta(minutes=10)
_UNOFFICIAL = phrase("UNOFFICIAL · for comparison only")
_VERDICTS = {
    "ours": phrase("ours"),
    "better": phrase("better than ours"),
    "worse": phrase("worse than ours"),
    "undecided": phrase("cannot tell"),
    "too_few": phrase("too few matches"),
}

# Scoring the formulas' forecasts.


class ScoredPeriod(BaseModel):
    """Which matches are scored. The earlier ones are replayed all the same."""

    since: Day | None = None
    until: Day | None = None


@dataclass(frozen=True)
class ComparisonReport(Comparison):
    """The formulas' scores. `summary` says what the figures allow, or why there are none."""

    summary: list[str]


@dataclass(frozen=True, slots=True)
class CachedComparison:
    """The calibration and the comparison of the whole archive, with when they were worked out."""

    calibration: Calibration
    comparison: Comparison
    at: datetime
    revision: Revision


def calibration(tx: Reading) -> Calibration:
    """Return how the favourites' wins compare with the chances that our formula gave them, in all rated matches."""
    query = select(
        tables.matches.c.played_on,
        tables.match_ratings.c.winner_before,
        tables.match_ratings.c.loser_before,
        tables.matches.c.length,
    ).join_from(tables.match_ratings, tables.matches)
    rows = tx.db.execute(query.execution_options(yield_per=bulk.BATCH))
    formula_on = cache(lambda day: tx.regulations.on(day).formula)
    return calibrate(
        (formula_on(day).win_chance(winner_rating, loser_rating, length), length)
        for day, winner_rating, loser_rating, length in rows
    )


def compare(tx: Reading, period: ScoredPeriod | None = None) -> Comparison:
    """Replay the archive under each formula, and return how well each forecast the matches of a period, or all.

    A period that ends before it begins is refused.
    """
    period = period or ScoredPeriod()
    refuse_errors(check_period(period.since, period.until))
    stretches = _stretches(tx, period.since, period.until or tx.today)
    return comparison.compare(_origins(tx), stretches, formulas_to_compare(_our_exponents(tx, period.until)))


def cached_comparison(tx: Reading) -> CachedComparison:
    """Return the calibration and the comparison of the whole archive. In a large one they may be some minutes old.

    There they take long, and one more match hardly moves them. In a small archive they are always worked out anew.
    """
    kept: CachedComparison | None = tx.archive.values.get(CachedComparison, None)
    if kept is not None:
        is_large = kept.comparison.matches > _LARGE_ARCHIVE
        is_recent = kept.at <= tx.now < kept.at + _REUSED_FOR
        if is_large and is_recent:
            return kept
    fresh = CachedComparison(calibration(tx), compare(tx), tx.now, tx.revision)
    tx.archive.values.keep(CachedComparison, None, fresh)
    return fresh


def comparison_report(scores: Comparison, words: Language) -> ComparisonReport:
    """Return a comparison together with its conclusions, as sentences in the given language."""
    return ComparisonReport(**vars(scores), summary=[words.say(sentence) for sentence in _summary(scores)])


def comparison_table(scores: Comparison, words: Language, period: ScoredPeriod) -> Table:
    """Return a comparison as a table for export, with a row for each formula and the conclusions as notes."""
    scope = [phrase("{count:rated match|rated matches}", count=scores.matches)]
    if period.since:
        scope.append(phrase("From {day}", day=period.since))
    if period.until:
        scope.append(phrase("Up to {until}", until=period.until))
    notes = _summary(scores)
    if scores.formulas:
        notes.insert(0, phrase("Lower is better."))
    rows = [
        SimpleNamespace(
            formula=score.formula,
            exponent=score.exponent,
            name=words.say(comparison.title_of(score)),
            brier=score.brier,
            log_loss=score.log_loss,
            difference=score.difference.estimate,
            low=score.difference.low,
            high=score.difference.high,
            verdict=words.say(_VERDICTS[score.verdict]),
            matches=scores.matches,
        )
        for score in scores.formulas
    ]
    return Table(
        title=phrase("The formulas compared"),
        subtitle=" · ".join(map(words.say, scope)),
        file_name=phrase("formulas compared {since} {until}", since=period.since or "", until=period.until or ""),
        columns=(
            Column("formula", phrase("Formula"), "text", in_print=False),
            Column("exponent", phrase("Exponent"), "points", in_print=False),
            Column("name", phrase("Name"), "text"),
            Column("brier", phrase("Brier score"), "figure"),
            Column("log_loss", phrase("Log loss"), "figure"),
            Column("difference", phrase("Against ours"), "figure"),
            Column("low", phrase("95 % from"), "figure"),
            Column("high", phrase("95 % to"), "figure"),
            Column("verdict", phrase("Verdict"), "text"),
            Column("matches", phrase("Matches"), "whole", in_print=False),
        ),
        rows=rows,
        notes=notes,
    )


def _summary(scores: Comparison) -> list[Phrase]:
    """Return the sentences that say what a comparison shows."""
    sentences = list(comparison.in_words(scores))
    if scores.matches:
        sentences += comparison.square_root_in_words(scores)
    return sentences


# The list under another formula.


class FormulaChoice(BaseModel):
    """Which formula to work out an unofficial list with, and for which day."""

    formula: FormulaName
    exponent: Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)] | None = Field(
        default=None, description="For `nbf` alone: the power of the length, which is 0.5 in √ML."
    )
    start: Rating | None = Field(default=None, description="For everyone, in place of their own start and checkpoints.")
    as_of: Day | None = None


@dataclass(slots=True)
class FormulaRow:
    """One player's line on an unofficial list. The official figures are those of the list of everyone on that day."""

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
    """The list of one day, as it would have been under some formula."""

    name: FormulaName
    exponent: float | None
    title: Phrase
    start: float | None
    as_of: date
    rows: list[FormulaRow]


def unofficial_ranking(tx: Reading, choice: FormulaChoice) -> FormulaRanking:
    """Replay the archive under the chosen formula, and return everyone on that day's list, ranked by it.

    With `choice.start`, a checkpoint alone puts nobody there. An exponent for any formula but ours is refused.
    """
    day = choice.as_of or tx.today
    with_checkpoints = choice.start is None
    run = FormulaRun(_chosen_formula(tx, choice), _origins(tx, choice.start))
    for stretch, results, _ in _stretches(tx, None, day, with_checkpoints=with_checkpoints):
        run.enter(stretch)
        run.rate(results)
    rows = []
    for official in rankings.ranking(tx, as_of=day).rows:
        career = run.careers[official.player_id]
        if career.matches or with_checkpoints:
            row = FormulaRow(
                rank=0,
                player_id=official.player_id,
                name=official.name,
                club=official.club,
                rating=career.rating,
                matches=career.matches,
                official_rank=official.rank,
                official_rating=official.rating,
            )
            rows.append(row)
    return FormulaRanking(
        name=run.formula.name,
        exponent=run.formula.exponent,
        title=run.formula.title,
        start=choice.start,
        as_of=day,
        rows=sort_and_rank(rows, lambda row: round_as_printed(row.rating)),
    )


def ranking_table(listed: FormulaRanking) -> Table:
    """Return an unofficial list as a table for export, stamped as unofficial."""
    notes = [phrase("The NBF rank and rating are those of the list of everyone.")]
    if listed.start is not None:
        notes.append(phrase("Everyone starts at {rating}.", rating=listed.start))
    name: str = listed.name
    if listed.exponent is not None:
        name += f" {listed.exponent:g}"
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
        stamp=_UNOFFICIAL,
    )


def _chosen_formula(tx: Reading, choice: FormulaChoice) -> ComparedFormula:
    """Return the formula that a choice names. Raise InvalidError if it has an exponent and is not ours."""
    if choice.formula != "nbf":
        if choice.exponent is not None:
            raise InvalidError(fault("no_exponent", "Only our own formula, nbf, takes an exponent.", field="exponent"))
        return FORMULAS[choice.formula]
    if choice.exponent is None:
        return our_formula(_our_exponents(tx, choice.as_of))
    return with_exponent(choice.exponent + 0.0)  # The sum turns -0.0 into 0.0.


# What a replay reads.


def _origins(tx: Reading, start: float | None = None) -> list[Origin]:
    """Return each player's id and first rating: `start`, or else their own, which is None for the regulation's."""
    rows = tx.db.execute(select(tables.players.c.id, tables.players.c.start_rating))
    return [(player_id, own_start if start is None else start) for player_id, own_start in rows]


def _our_exponents(tx: Reading, until: date | None) -> set[float]:
    """Return the powers of the match length that our regulations have had up to a day, or up to today."""
    regulations = tx.regulations
    last_day = until or tx.today
    return {regulations.on(day).exponent for day in regulations.days if day <= last_day}


def _stretches(
    tx: Reading, since: date | None, until: date, *, with_checkpoints: bool = True
) -> Iterator[tuple[Stretch, list[Result], int]]:
    """Yield each stretch of the replay up to `until`, with its matches and how many of them come before `since`."""
    checkpoints = ledger.checkpoints_until(tx, until) if with_checkpoints else ()
    timeline = Timeline(tx.regulations, checkpoints)
    for results, days in ledger.tail(tx, BEGINNING):
        days_in_time = days[: bisect_right(days, until)]
        for stretch in timeline.stretches(days_in_time):
            unscored = bisect_left(days[stretch.matches], since or date.min)
            yield stretch, results[stretch.matches], unscored
        if days[-1] > until:
            break
    yield timeline.rest(until), [], 0
