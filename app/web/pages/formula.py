"""The calculator, how the rating works, the list under other formulas, and the API's own page."""

from urllib.parse import urlencode

from fastapi import APIRouter, Response

from app.rating.comparison import in_words, title_of
from app.rating.formula import stakes
from app.rating.formulas import FORMULAS
from app.services.core.fields import Input, Length, MatchCount, Rating
from app.services.core.paging import page_of
from app.services.lists import comparing, formula_tables, reports
from app.web.access import Anyone
from app.web.charts import calibration_dots, gap_chart

router = APIRouter()


class _Calculation(Input):
    rating: Rating = 1500
    opponent_rating: Rating = 1500
    length: Length = 7
    experience: MatchCount = 0


@router.get("/calculator")
def show_calculator(visit: Anyone) -> Response:
    def calculate() -> Response:
        ratings = {name: text.replace(",", ".") for name, text in visit.form.given("rating", "opponent_rating").items()}
        given = visit.form.filled(_Calculation, **ratings)
        return visit.page("calculator.html", given=given, stakes=stakes(**dict(given)))

    return visit.attempt(calculate, lambda: visit.page("calculator.html", given=_Calculation(), stakes=None))


@router.get("/how-it-works")
def show_method(visit: Anyone) -> Response:
    with visit.reading() as tx:
        calibration, compared = reports.calibration(tx), comparing.compare(tx)
        return visit.page(
            "method.html",
            rule=tx.listing_rule,
            start_rating=tx.settings.start_rating,
            table=reports.lookup_table(),
            chances=formula_tables.chances(),
            differences=reports.ARTICLE_DIFFERENCES,
            calibration=calibration,
            compared=compared,
            sentences=list(in_words(compared)),
            gaps=gap_chart(compared.formulas),
            title_of=title_of,
            dots=calibration_dots(calibration.by_chance),
        )


@router.get("/other-formulas")
def show_other_formula(visit: Anyone) -> Response:
    def show() -> Response:
        figures = {name: text.replace(",", ".") for name, text in visit.form.given("exponent", "start").items()}
        choice = visit.form.filled(comparing.FormulaChoice, formula=visit.form.text("formula") or "fibs", **figures)
        with visit.reading() as tx:
            listed = comparing.ranking(tx, choice)
        return visit.page(
            "other_formulas.html",
            formulas=FORMULAS,
            export=comparing.ranking_table(listed),
            page=page_of(listed.rows, visit.form.window(200)),
            files=f"/api/v1/formula/ranking?{urlencode(choice.model_dump(exclude_none=True))}&",
        )

    return visit.attempt(show, lambda: visit.page("other_formulas.html", formulas=FORMULAS, export=None))


@router.get("/docs")
def show_api(visit: Anyone) -> Response:
    return visit.page("api.html")
