"""The pages about the formula: the calculator, how the rating works, and other formulas. Also the API's own page."""

from typing import Any
from urllib.parse import urlencode

from fastapi import Response

from app.http.readers import in_helper
from app.rating.compared_formulas import FORMULAS
from app.rating.comparison import in_words, square_root_in_words, title_of
from app.rating.formula import round_as_printed
from app.services import players, regulations
from app.services.core.archive import Reading
from app.services.core.fields import Day, Input, Length, MatchCount, Rating
from app.services.core.listing import page_of
from app.services.lists import comparing, formula_tables
from app.web.charts import calibration_dots, gap_chart
from app.web.form import Form
from app.web.route import page_router
from app.web.visit import Visit

router = page_router()


class _Calculation(Input):
    """The fields of the calculator."""

    rating: Rating = 1500
    opponent_rating: Rating = 1500
    length: Length = 7
    experience: MatchCount | None = None
    as_of: Day | None = None


def _show_calculator_without_result(tx: Reading, visit: Visit) -> Response:
    """Show only the calculator's form, for figures that were refused."""
    return visit.page("calculator.html", given=_Calculation(), is_refused=True, has_dates=len(tx.regulations.days) > 1)


@router.get("/calculator", again=_show_calculator_without_result)
def show_calculator(tx: Reading, visit: Visit, form: Form) -> Response:
    """Show what a match between two ratings would win or lose, by the formula of today or of a chosen day.

    A rating that is left blank is today's start rating. The number of matches decides too much to be assumed, so there
    is no result without it. A player who is signed in begins with their own figures.
    """
    start_rating = tx.regulations.on(tx.today).start_rating
    figures: dict[str, Any] = {"rating": start_rating, "opponent_rating": start_rating}
    if visit.user and visit.user.player_id and "rating" not in form.sent:
        own = players.get(tx, visit.user.player_id)
        figures |= {"rating": round_as_printed(own.rating), "experience": form.text("experience") or own.matches}
    given = form.as_model(_Calculation, **figures | form.figures("rating", "opponent_rating"))
    stakes = None
    if given.experience is not None:
        formula = tx.regulations.on(given.as_of or tx.today).formula
        stakes = formula.stakes(given.rating, given.opponent_rating, given.length, given.experience)
    return visit.page("calculator.html", given=given, stakes=stakes, has_dates=len(tx.regulations.days) > 1)


@router.get("/how-it-works")
def show_method(tx: Reading, visit: Visit) -> Response:
    """Show how the rating works under today's regulation, with tables and a verdict on the formula's square root."""
    regulation = tx.regulations.on(tx.today)
    figures = in_helper(tx, comparing.cached_comparison)
    return visit.page(
        "method.html",
        regulation=regulation,
        formula=regulation.formula,
        regulations=regulations.oldest_first(tx),
        table=formula_tables.lookup_table(regulation.formula),
        chances=formula_tables.chances(regulation.formula),
        differences=formula_tables.ARTICLE_DIFFERENCES,
        verdict=list(square_root_in_words(figures.comparison)),
    )


@router.get("/formulas-compared")
def show_comparison(tx: Reading, visit: Visit) -> Response:
    """Show how well our formula and others have predicted the archive's results, in words and charts."""
    figures = in_helper(tx, comparing.cached_comparison)
    is_outdated = figures.revision != tx.revision
    return visit.page(
        "formulas_compared.html",
        calibration=figures.calibration,
        compared=figures.comparison,
        worked_out=figures.at if is_outdated else None,
        sentences=list(in_words(figures.comparison)),
        gaps=gap_chart(figures.comparison.formulas),
        title_of=title_of,
        dots=calibration_dots(figures.calibration.by_chance),
    )


def _show_formulas_without_list(visit: Visit) -> Response:
    """Show only the form that chooses another formula, for a choice that was refused."""
    return visit.page("other_formulas.html", formulas=FORMULAS, export=None)


@router.get("/other-formulas", again=_show_formulas_without_list)
def show_other_formula(tx: Reading, visit: Visit, form: Form) -> Response:
    """Show the rating list as another formula would have it, which is that of FIBS unless the form chooses."""
    figures = form.figures("exponent", "start")
    choice = form.as_model(comparing.FormulaChoice, formula=form.text("formula") or "fibs", **figures)
    ranking = in_helper(tx, comparing.unofficial_ranking, choice)
    return visit.page(
        "other_formulas.html",
        formulas=FORMULAS,
        export=comparing.ranking_table(ranking),
        page=page_of(ranking.rows, form.window(200)),
        files=f"/api/v1/formula/ranking?{urlencode(choice.model_dump(exclude_none=True))}&",
    )


@router.get("/docs")
def show_api(visit: Visit) -> Response:
    """Show the API's documentation, which Swagger UI draws from the OpenAPI schema."""
    return visit.page("api.html")
