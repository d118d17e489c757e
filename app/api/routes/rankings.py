"""The list, and the formula."""

from typing import Annotated, Any, Literal

from fastapi import Query, Request, Response
from pydantic import Field

from app.api.common import FormatQuery, Listing, ListQuery, TheArchive, api_router, as_json, file_types, listing
from app.api.openapi import errors
from app.http.readers import in_helper, kept
from app.language import language
from app.rating.calibration import Calibration
from app.rating.formula import FORMULA, Stakes
from app.rating.formulas import FormulaName
from app.services.core.fields import Day, Id, Length, MatchCount, Name, Rating
from app.services.core.paging import page_of
from app.services.lists import comparing, downloads, formula_tables, rankings, reports

router = api_router("Ranking and formula")

RatingGap = Annotated[float, Field(ge=-5000, le=5000, allow_inf_nan=False)]


class RankingQuery(ListQuery):
    as_of: Day | None = Field(default=None, description="The list at the end of this day. Today, if left out.")
    club_id: Id | None = None
    q: Name | None = Field(default=None, description="Only the players who fit this search. They keep their ranks.")
    official: bool = Field(default=False, description="Only the players who meet the listing rule.")


@router.get(
    "/ranking",
    response_model=Listing[rankings.RankingRow],
    responses=file_types() | errors(404, 422),
)
def read_ranking(request: Request, archive: TheArchive, query: Annotated[RankingQuery, Query()]) -> Any:
    """Ranks count within the list that is asked for. Players whose printed ratings are equal share one."""
    which: dict[str, Any] = {"as_of": query.as_of, "official": query.official, "club_id": query.club_id}
    if query.format != "json":
        return query.file(request, downloads.ranking, query.q, **which)
    with archive.reading() as tx:
        shown = listing(request, rankings.page(tx, query.window, search=query.q, **which).page)
        return kept(request, tx.revision, as_json(Listing[rankings.RankingRow], shown))


@router.get("/calculator", responses=errors(422))
async def calculate(rating: Rating, opponent_rating: Rating, length: Length, experience: MatchCount) -> Stakes:
    """What a match is worth to a player with `experience` rated matches behind them."""
    return FORMULA.stakes(rating, opponent_rating, length, experience)


class _ChancesQuery(ListQuery):
    length: list[Length] | None = Field(default=None, max_length=25)
    difference: list[RatingGap] | None = Field(default=None, max_length=25)


class _GainsQuery(_ChancesQuery):
    experience: list[MatchCount] | None = Field(default=None, max_length=10)


@router.get("/formula/table", response_model=Listing[reports.TableCell], responses=file_types() | errors(422))
def read_lookup_table(request: Request, query: Annotated[_GainsQuery, Query()]) -> Any:
    """The winner's gain. `length`, `experience` and `difference` may be repeated, and default to the 1996 article's."""
    axes = query.length, query.experience, query.difference
    if query.format != "json":
        return query.file(request, downloads.gains, *axes)
    return listing(request, page_of(reports.lookup_table(*axes), query.window))


@router.get("/formula/chances", response_model=Listing[formula_tables.Chance], responses=file_types() | errors(422))
def read_chances(request: Request, query: Annotated[_ChancesQuery, Query()]) -> Any:
    """The chance of winning, by length and rating difference. A file gives it in percent."""
    if query.format != "json":
        return query.file(request, downloads.chances, query.length, query.difference)
    return listing(request, page_of(formula_tables.chances(query.length, query.difference), query.window))


@router.get("/formula/calibration", response_model=Calibration, responses=errors(429))
def read_calibration(request: Request) -> Response:
    """The favourite's expected and actual wins, by chance and by match length."""
    return as_json(Calibration, in_helper(request, reports.calibration)).to(request)


class _ComparisonQuery(FormatQuery, comparing.ScoredPeriod):
    pass


class _FormulaQuery(ListQuery, comparing.FormulaChoice):
    pass


class UnofficialListing(Listing[comparing.FormulaRow]):
    formula: FormulaName
    exponent: float | None
    official: Literal[False]


@router.get("/formula/comparison", response_model=comparing.ComparisonReport, responses=file_types() | errors(422))
def compare_formulas(request: Request, query: Annotated[_ComparisonQuery, Query()]) -> Any:
    """Replay the archive under each formula, and score the forecast of every match in the period."""
    period = comparing.ScoredPeriod(**dict(query))
    if query.format != "json":
        return query.file(request, downloads.comparison, period, query.lang)
    report = comparing.report(in_helper(request, comparing.compare, period), language(query.lang))
    return as_json(comparing.ComparisonReport, report).to(request)


@router.get("/formula/ranking", response_model=UnofficialListing, responses=file_types() | errors(422))
def read_formula_ranking(request: Request, query: Annotated[_FormulaQuery, Query()]) -> Any:
    """The unofficial list under another formula, beside the official figures."""
    choice = comparing.FormulaChoice(**dict(query))
    if query.format != "json":
        return query.file(request, downloads.formula_ranking, choice)
    listed = in_helper(request, comparing.ranking, choice)
    about = {"formula": listed.name, "exponent": listed.exponent, "official": False}
    return as_json(UnofficialListing, listing(request, page_of(listed.rows, query.window)) | about).to(request)
