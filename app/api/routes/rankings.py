"""Routes for the rating list, and for the formula and its comparison with others."""

from typing import Annotated, Any, Literal

from fastapi import Query, Request
from pydantic import Field

from app.api.parameters import FormatQuery, ListQuery
from app.api.route import Listing, api_router, listing_fields
from app.http.readers import in_helper
from app.http.responses import FinishedAnswer
from app.language import language
from app.rating.calibration import Calibration
from app.rating.compared_formulas import FormulaName
from app.rating.formula import Stakes
from app.services.core.archive import Reading
from app.services.core.fields import Day, Id, Length, MatchCount, Name, Rating
from app.services.core.listing import Page, page_of
from app.services.lists import comparing, downloads, formula_tables, movements, rankings

router = api_router("Ranking and formula")

_AS_OF_DESCRIPTION = "By the regulation of this day. Today, if left out."
RatingGap = Annotated[float, Field(ge=-5000, le=5000, allow_inf_nan=False)]


class RankingQuery(ListQuery):
    """Which rating list is asked for."""

    as_of: Day | None = Field(default=None, description="The list at the end of this day. Today, if left out.")
    since: Day | None = Field(
        default=None, description="Give each row its changes against the same list at the end of this day."
    )
    club_id: Id | None = None
    q: Name | None = Field(default=None, description="Only the players who fit this search. They keep their ranks.")
    official: bool = Field(default=False, description="Only the players who meet the listing rule.")


@router.get("/ranking", is_cached=True)
def read_ranking(tx: Reading, query: Annotated[RankingQuery, Query()]) -> Page[rankings.RankingRow] | FinishedAnswer:
    """Return the rating list of today or of another day, as JSON or as a file.

    Ranks count within the list that is asked for. Players whose printed ratings are equal share one.
    """
    list_options: dict[str, Any] = {"as_of": query.as_of, "official": query.official, "club_id": query.club_id}
    if query.format != "json":
        return query.make_file(tx, downloads.ranking_table, query.q, since=query.since, **list_options)
    page = rankings.page(tx, query.window, search=query.q, **list_options).page
    if query.since is None:
        return page
    return Page(movements.add_movement(tx, page.items, query.since, **list_options), page.following)


@router.get("/calculator")
def calculate(
    tx: Reading,
    rating: Rating,
    opponent_rating: Rating,
    length: Length,
    experience: MatchCount,
    as_of: Annotated[Day | None, Query(description=_AS_OF_DESCRIPTION)] = None,
) -> Stakes:
    """Calculate what a match is worth to a player with `experience` rated matches behind them."""
    formula = tx.regulations.on(as_of or tx.today).formula
    return formula.stakes(rating, opponent_rating, length, experience)


class _ChancesQuery(ListQuery):
    """The regulation and the axes of the table of chances."""

    as_of: Day | None = Field(default=None, description=_AS_OF_DESCRIPTION)
    length: list[Length] | None = Field(default=None, max_length=25)
    difference: list[RatingGap] | None = Field(default=None, max_length=25)


class _GainsQuery(_ChancesQuery):
    """The regulation and the axes of the table of gains."""

    experience: list[MatchCount] | None = Field(default=None, max_length=10)


@router.get("/formula/table")
def read_lookup_table(
    tx: Reading, query: Annotated[_GainsQuery, Query()]
) -> Page[formula_tables.TableCell] | FinishedAnswer:
    """List the winner's gain by match length, experience and rating difference, as JSON or as a file.

    `length`, `experience` and `difference` may be repeated, and default to the 1996 article's.
    """
    day = query.as_of or tx.today
    axes = (query.length, query.experience, query.difference)
    if query.format != "json":
        return query.make_file(tx, downloads.gains_table, day, *axes)
    formula = tx.regulations.on(day).formula
    return page_of(formula_tables.lookup_table(formula, *axes), query.window)


@router.get("/formula/chances")
def read_chances(tx: Reading, query: Annotated[_ChancesQuery, Query()]) -> Page[formula_tables.Chance] | FinishedAnswer:
    """List the chance of winning by match length and rating difference. A file gives it in percent."""
    day = query.as_of or tx.today
    if query.format != "json":
        return query.make_file(tx, downloads.chances_table, day, query.length, query.difference)
    formula = tx.regulations.on(day).formula
    return page_of(formula_tables.chances(formula, query.length, query.difference), query.window)


@router.get("/formula/calibration", errors=(429,))
def read_calibration(tx: Reading) -> Calibration:
    """Compare the favourites' expected wins with their actual ones, by chance and by match length."""
    return in_helper(tx, comparing.calibration)


class _ComparisonQuery(FormatQuery, comparing.ScoredPeriod):
    """The period in which the formulas are compared."""


class _FormulaQuery(ListQuery, comparing.FormulaChoice):
    """The formula to make an unofficial list with."""


class UnofficialListing(Listing[comparing.FormulaRow]):
    """One page of the list under another formula."""

    formula: FormulaName
    exponent: float | None
    official: Literal[False]


@router.get("/formula/comparison")
def compare_formulas(
    tx: Reading, query: Annotated[_ComparisonQuery, Query()]
) -> comparing.ComparisonReport | FinishedAnswer:
    """Replay the archive under each formula, and score the forecast of every match in the period."""
    period = comparing.ScoredPeriod(**dict(query))
    if query.format != "json":
        return query.make_file(tx, downloads.comparison_table, period, query.lang)
    comparison = in_helper(tx, comparing.compare, period)
    return comparing.comparison_report(comparison, language(query.lang))


@router.get("/formula/ranking")
def read_formula_ranking(
    tx: Reading, request: Request, query: Annotated[_FormulaQuery, Query()]
) -> UnofficialListing | FinishedAnswer:
    """Return the unofficial list under another formula, beside the official figures, as JSON or as a file."""
    choice = comparing.FormulaChoice(**dict(query))
    if query.format != "json":
        return query.make_file(tx, downloads.unofficial_ranking_table, choice)
    listed = in_helper(tx, comparing.unofficial_ranking, choice)
    shown = listing_fields(request, page_of(listed.rows, query.window))
    return UnofficialListing(**shown, formula=listed.name, exponent=listed.exponent, official=False)
