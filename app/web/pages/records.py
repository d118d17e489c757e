"""The page of records."""

from urllib.parse import urlencode

from fastapi import Response

from app.http.readers import in_helper
from app.services import clubs
from app.services.core.archive import Reading
from app.services.lists import record_tables, records
from app.web.form import Form
from app.web.route import page_router
from app.web.visit import Visit

router = page_router()


@router.get("/records")
def show_records(tx: Reading, visit: Visit, form: Form) -> Response:
    """Show the best ten for each record, for all time or a year, and for the whole country or a club."""
    choice = form.as_filter(records.RecordChoice)
    counted = in_helper(tx, records.count_records, choice, tx.today)
    query = urlencode(choice.model_dump(exclude_none=True))
    return visit.page(
        "records.html",
        rows=counted.rows,
        about=record_tables.describe(counted),
        notes=record_tables.notes_on(counted),
        titles=record_tables.TITLES,
        format_value=lambda row: record_tables.format_value(row, visit.language),
        years=[(year, str(year)) for year in records.years_with_records(tx)],
        clubs=clubs.list_all(tx),
        files=f"/api/v1/records?{query}&" if query else "/api/v1/records?",
    )
