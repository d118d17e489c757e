"""The route for the records."""

from typing import Annotated

from fastapi import Query

from app.api.parameters import ListQuery
from app.api.route import api_router
from app.http.readers import in_helper
from app.http.responses import FinishedAnswer
from app.services.core.archive import Reading
from app.services.core.listing import Page, page_of
from app.services.lists import record_tables, records

router = api_router("Ranking and formula")


class _RecordsQuery(ListQuery, records.RecordChoice):
    """Which records are asked for, and in which format."""


@router.get("/records", errors=(404, 429))
def read_records(tx: Reading, query: Annotated[_RecordsQuery, Query()]) -> Page[records.RecordRow] | FinishedAnswer:
    """List the best ten for each record, for all time or a year, as JSON or as a file.

    Only rated matches count. A player who is off the lists by the period's last day is left out.
    """
    choice = records.RecordChoice(year=query.year, club_id=query.club_id)
    if query.format != "json":
        return query.make_file(tx, record_tables.records_table, choice, tx.today, query.lang, query.format)
    return page_of(in_helper(tx, records.count_records, choice, tx.today).rows, query.window)
