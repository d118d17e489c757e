"""Readers see one snapshot, and writers take turns."""

from sqlalchemy import func, select

from app.db import tables
from app.services.core.actors import OPERATOR
from tests.support.client import in_process


def test_a_reader_keeps_its_snapshot(api):
    count_clubs = select(func.count()).select_from(tables.clubs)
    with api.archive.reading() as tx:
        assert tx.db.scalar(count_clubs) == 0
        api.post("/clubs", name="Oslo")
        assert tx.db.scalar(count_clubs) == 0


def test_a_writer_that_waits_too_long_gets_a_503_while_reading_goes_on(api, url):
    with in_process(url, lock_wait_seconds=0.2) as impatient:
        with api.archive.writing(OPERATOR):
            response = impatient.send("POST", "/clubs", json={"name": "Oslo"})
            assert impatient.everything("/clubs") == []
        assert response.status_code == 503
        assert response.json()["code"] == "database_busy"
        assert response.headers["retry-after"] == "5"
        impatient.post("/clubs", name="Oslo")
