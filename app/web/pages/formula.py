"""The calculator, how the rating works, the list under other formulas, and the API's own page."""

from urllib.parse import urlencode

from fastapi import Response

from app.http.readers import in_helper
from app.rating.compared_formulas import FORMULAS
from app.rating.comparison import in_words, square_root_in_words, title_of
from app.services import regulations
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
    rating: Rating = 1500
    opponent_rating: Rating = 1500
    length: Length = 7
    experience: MatchCount = 0
    as_of: Day | None = None


def _no_calculation(tx: Reading, visit: Visit) -> Response:
    return visit.page("calculator.html", given=_Calculation(), stakes=None, has_dates=len(tx.regulations.days) > 1)


@router.get("/calculator", again=_no_calculation)
def show_calculator(tx: Reading, visit: Visit, form: Form) -> Response:
    starts = dict.fromkeys(("rating", "opponent_rating"), tx.regulations.on(tx.today).start_rating)
    given = form.as_model(_Calculation, **starts | form.figures(*starts))
    stakes = tx.regulations.on(given.as_of or tx.today).formula.stakes(**given.model_dump(exclude={"as_of"}))
    return visit.page("calculator.html", given=given, stakes=stakes, has_dates=len(tx.regulations.days) > 1)


@router.get("/how-it-works")
def show_method(tx: Reading, visit: Visit) -> Response:
    return visit.page(
        "method.html",
        regulation=(regulation := tx.regulations.on(tx.today)),
        formula=regulation.formula,
        regulations=regulations.oldest_first(tx),
        table=formula_tables.lookup_table(regulation.formula),
        chances=formula_tables.chances(regulation.formula),
        differences=formula_tables.ARTICLE_DIFFERENCES,
        verdict=list(square_root_in_words(in_helper(tx, comparing.cached_comparison).comparison)),
    )


@router.get("/formulas-compared")
def show_comparison(tx: Reading, visit: Visit) -> Response:
    figures = in_helper(tx, comparing.cached_comparison)
    calibration, compared = figures.calibration, figures.comparison
    return visit.page(
        "formulas_compared.html",
        calibration=calibration,
        compared=compared,
        worked_out=figures.at if figures.revision != tx.revision else None,
        sentences=list(in_words(compared)),
        gaps=gap_chart(compared.formulas),
        title_of=title_of,
        dots=calibration_dots(calibration.by_chance),
    )


def _no_list(visit: Visit) -> Response:
    return visit.page("other_formulas.html", formulas=FORMULAS, export=None)


@router.get("/other-formulas", again=_no_list)
def show_other_formula(tx: Reading, visit: Visit, form: Form) -> Response:
    figures = form.figures("exponent", "start")
    choice = form.as_model(comparing.FormulaChoice, formula=form.text("formula") or "fibs", **figures)
    listed = in_helper(tx, comparing.unofficial_ranking, choice)
    return visit.page(
        "other_formulas.html",
        formulas=FORMULAS,
        export=comparing.ranking_table(listed),
        page=page_of(listed.rows, form.window(200)),
        files=f"/api/v1/formula/ranking?{urlencode(choice.model_dump(exclude_none=True))}&",
    )


@router.get("/docs")
def show_api(visit: Visit) -> Response:
    return visit.page("api.html")
