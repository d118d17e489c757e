"""The list, and the formula."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from pydantic import Field

from app.api.common import FormatQuery, Listing, ListQuery, TheArchive, file_types, listing
from app.api.openapi import errors
from app.language import language
from app.rating.calibration import Calibration
from app.rating.formula import Stakes, stakes
from app.rating.formulas import FormulaName
from app.services.core.fields import Day, Id, Length, MatchCount, Name, Rating
from app.services.core.paging import page_of
from app.services.lists import comparing, exports, formula_tables, rankings, reports

router = APIRouter(tags=["Ranking and formula"])

Difference = Annotated[float, Field(ge=-5000, le=5000, allow_inf_nan=False)]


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
    with archive.reading() as tx:
        if query.format == "json":
            shown = rankings.page(
                tx, query.window, as_of=query.as_of, official=query.official, club_id=query.club_id, search=query.q
            )
            return listing(request, shown.page)
        ranking = rankings.ranking(tx, as_of=query.as_of, official=query.official, club_id=query.club_id)
        ranking = rankings.narrowed(tx, ranking, query.q)
    return query.file(exports.ranking_table(ranking))


@router.get("/calculator", responses=errors(422))
async def calculate(rating: Rating, opponent_rating: Rating, length: Length, experience: MatchCount) -> Stakes:
    """What a match is worth to a player with `experience` rated matches behind them."""
    return stakes(rating, opponent_rating, length, experience)


class _ChancesQuery(ListQuery):
    length: list[Length] | None = Field(default=None, max_length=25)
    difference: list[Difference] | None = Field(default=None, max_length=25)


class _GainsQuery(_ChancesQuery):
    experience: list[MatchCount] | None = Field(default=None, max_length=10)


@router.get("/formula/table", response_model=Listing[reports.TableCell], responses=file_types() | errors(422))
def read_lookup_table(request: Request, query: Annotated[_GainsQuery, Query()]) -> Any:
    """The winner's gain. `length`, `experience` and `difference` may be repeated, and default to the 1996 article's."""
    cells = reports.lookup_table(query.length, query.experience, query.difference)
    if query.format == "json":
        return listing(request, page_of(cells, query.window))
    return query.file(formula_tables.gains_table(cells))


@router.get("/formula/chances", response_model=Listing[formula_tables.Chance], responses=file_types() | errors(422))
def read_chances(request: Request, query: Annotated[_ChancesQuery, Query()]) -> Any:
    """The chance of winning, by length and rating difference. A file gives it in percent."""
    cells = formula_tables.chances(query.length, query.difference)
    if query.format == "json":
        return listing(request, page_of(cells, query.window))
    return query.file(formula_tables.chances_table(cells))


@router.get("/formula/calibration", responses=errors(429))
def read_calibration(archive: TheArchive) -> Calibration:
    """The favourite's expected and actual wins, by chance and by match length."""
    with archive.reading() as tx:
        return reports.calibration(tx)


class _ComparisonQuery(FormatQuery, comparing.Period):
    pass


class _FormulaQuery(ListQuery, comparing.FormulaChoice):
    pass


class UnofficialListing(Listing[comparing.FormulaRow]):
    formula: FormulaName
    exponent: float | None
    official: Literal[False]


@router.get("/formula/comparison", response_model=comparing.ComparisonReport, responses=file_types() | errors(422))
def compare_formulas(archive: TheArchive, query: Annotated[_ComparisonQuery, Query()]) -> Any:
    """Replay the archive under each formula, and score the forecast of every match in the period."""
    with archive.reading() as tx:
        found = comparing.compare(tx, query)
    if query.format == "json":
        return comparing.report(found, language(query.lang))
    return query.file(comparing.comparison_table(found, language(query.lang), query))


@router.get("/formula/ranking", response_model=UnofficialListing, responses=file_types() | errors(422))
def read_formula_ranking(request: Request, archive: TheArchive, query: Annotated[_FormulaQuery, Query()]) -> Any:
    """The unofficial list under another formula, beside the official figures."""
    with archive.reading() as tx:
        listed = comparing.ranking(tx, query)
    if query.format == "json":
        about = {"formula": listed.formula.name, "exponent": listed.formula.exponent, "official": False}
        return listing(request, page_of(listed.rows, query.window)) | about
    return query.file(comparing.ranking_table(listed))
