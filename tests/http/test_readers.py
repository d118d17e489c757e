"""Readers take turns, and writers and health checks wait for none of them."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Event

import pytest

from app.api.routes import rankings
from app.http import helper_pool
from app.http.readers import VISITORS_AT_ONCE, WAITING_SLOTS
from app.services import clubs
from app.services.lists import comparing
from tests.support.client import Api
from tests.support.inspecting import metric
from tests.support.processes import wait_until
from tests.support.site import Visitor


def test_a_post_a_form_and_the_health_check_need_no_readers_connection(api):
    api.players("Anne", "Brit")
    admin = Visitor(api).as_user(api)
    admin.get("/enter")
    form = {"csrf": admin.csrf(), "name": "Oslo"}
    with ExitStack() as readers:
        for _ in range(api.archive.database.readers.pool.size()):
            readers.enter_context(api.archive.reading())
        assert api.match(1, 2)["id"] == 1
        assert api.http.get("/healthz").status_code == 200
        assert admin.http.post("/admin/clubs", data=form, follow_redirects=False).status_code == 303


def test_visitors_beyond_the_bound_are_refused_at_once_and_a_user_is_not(lite, monkeypatch):
    inside = []
    go_on = Event()

    def held_list_of_clubs(tx):
        inside.append(tx)
        go_on.wait(60)
        return []

    monkeypatch.setattr(clubs, "list_all", held_list_of_clubs)
    visitor = Api(lite.http)
    with ThreadPoolExecutor(VISITORS_AT_ONCE + WAITING_SLOTS + 3) as crowd:
        asked = [crowd.submit(visitor.send, "GET", "/clubs") for _ in range(VISITORS_AT_ONCE + WAITING_SLOTS + 3)]
        try:
            wait_until(
                lambda: metric(lite, "nbf_lane_refusals_total", cause="too_many_readers") >= 3, "three are refused"
            )
            assert len(inside) == VISITORS_AT_ONCE
            assert visitor.get("/players", 503)["code"] == "too_busy"
            assert visitor.upload("/transcripts/check", "7 point match", 503)["code"] == "too_busy"
            assert lite.get("/players")["items"] == []
            assert lite.players("Anne") == [1]
        finally:
            go_on.set()
    assert sorted(each.result().status_code for each in asked) == [200] * (VISITORS_AT_ONCE + WAITING_SLOTS) + [503] * 3


@pytest.fixture
def calibration_may_end(monkeypatch):
    """An event that the job behind /formula/calibration waits for."""
    may_end = Event()
    calibration = comparing.calibration

    def held_calibration(tx):
        may_end.wait(60)
        return calibration(tx)

    monkeypatch.setattr(comparing, "calibration", held_calibration)
    return may_end


def test_those_who_wait_for_the_helper_are_bounded_and_hold_no_turn_or_connection(
    api, calibration_may_end, monkeypatch
):
    monkeypatch.setattr(helper_pool, "WAITING_THREADS", 20)
    visitor = Api(api.http)
    connections = api.archive.database.readers.pool
    with ThreadPoolExecutor(21) as crowd:
        sent = [crowd.submit(visitor.send, "GET", "/formula/calibration") for _ in range(21)]
        try:
            wait_until(lambda: metric(api, "nbf_lane_refusals_total", cause="queue_full") == 1, "one is refused")
            wait_until(lambda: connections.checkedout() == 1, "only the job has a connection")
            assert visitor.get("/players")["items"] == []
            assert api.players("Anne") == [1]
        finally:
            calibration_may_end.set()
    assert sorted(each.result().status_code for each in sent) == [200] * 20 + [503]
    assert connections.checkedout() == 0


def test_a_route_runs_once_and_reads_a_new_snapshot_after_it_has_waited(api, calibration_may_end, monkeypatch):
    revisions = []
    in_helper = rankings.in_helper

    def watched(tx, work):
        revisions.append(tx.revision)
        result = in_helper(tx, work)
        revisions.append(tx.revision)
        return result

    monkeypatch.setattr(rankings, "in_helper", watched)
    before = api.archive.revision()
    with ThreadPoolExecutor(1) as client:
        sent = client.submit(api.send, "GET", "/formula/calibration")
        try:
            wait_until(lambda: revisions, "the route has begun")
            api.players("Anne")
        finally:
            calibration_may_end.set()
    assert sent.result().status_code == 200
    assert revisions == [before, api.archive.revision()]
