"""The calculator, how the rating works, and the API's own page."""

from fastapi import APIRouter, Response

from app.rating.formula import stakes
from app.services.core.fields import Input, Length, MatchCount, Rating
from app.services.lists import formula_tables, reports
from app.web.access import Anyone
from app.web.charts import calibration_dots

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
        calibration = reports.calibration(tx)
        return visit.page(
            "method.html",
            rule=tx.listing_rule,
            start_rating=tx.settings.start_rating,
            table=reports.lookup_table(),
            chances=formula_tables.chances(),
            differences=reports.ARTICLE_DIFFERENCES,
            calibration=calibration,
            dots=calibration_dots(calibration.by_chance),
        )


@router.get("/docs")
def show_api(visit: Anyone) -> Response:
    return visit.page("api.html")
