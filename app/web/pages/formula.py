"""The calculator, how the rating works, the list under other formulas, and the API's own page."""

import re
from urllib.parse import urlencode

from fastapi import Response

from app.http.readers import in_helper
from app.rating.comparison import in_words, title_of
from app.rating.formula import FORMULA
from app.rating.formulas import FORMULAS
from app.services.core.archive import Reading
from app.services.core.fields import Input, Length, MatchCount, Rating
from app.services.core.paging import page_of
from app.services.lists import comparing, formula_tables, reports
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


def _with_points(form: Form, *names: str) -> dict[str, str]:
    """A decimal comma is read as a point. 1,500 could be either, and is left to be refused."""
    given = form.given(*names).items()
    return {name: text if re.fullmatch(r"[1-9],\d{3}", text) else text.replace(",", ".") for name, text in given}


def _no_calculation(visit: Visit) -> Response:
    return visit.page("calculator.html", given=_Calculation(), stakes=None)


@router.get("/calculator", again=_no_calculation)
def show_calculator(visit: Visit, form: Form) -> Response:
    given = form.filled(_Calculation, **_with_points(form, "rating", "opponent_rating"))
    return visit.page("calculator.html", given=given, stakes=FORMULA.stakes(**dict(given)))


@router.get("/how-it-works")
def show_method(tx: Reading, visit: Visit) -> Response:
    figures = in_helper(tx, comparing.figures_of_late)
    calibration, compared = figures.calibration, figures.comparison
    return visit.page(
        "method.html",
        formula=FORMULA,
        rule=tx.listing_rule,
        start_rating=tx.settings.start_rating,
        table=reports.lookup_table(),
        chances=formula_tables.chances(),
        differences=reports.ARTICLE_DIFFERENCES,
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
    figures = _with_points(form, "exponent", "start")
    choice = form.filled(comparing.FormulaChoice, formula=form.text("formula") or "fibs", **figures)
    listed = in_helper(tx, comparing.ranking, choice)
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
