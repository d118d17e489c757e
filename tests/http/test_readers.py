"""Readers take turns, and writers and health checks wait for none of them."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Event

from app.http.readers import VISITORS_AT_ONCE, WAITING_SLOTS
from app.services import clubs
from tests.support.client import Api
from tests.support.inspecting import metric
from tests.support.processes import wait_until
from tests.support.site import Visitor


def test_a_post_a_form_and_the_health_check_need_no_readers_connection(api):
    api.players("Anne", "Brit")
    (admin := Visitor(api).as_user(api)).get("/enter")
    form = {"csrf": admin.csrf(), "name": "Oslo"}
    with ExitStack() as readers:
        for _ in range(api.archive.database.readers.pool.size()):
            readers.enter_context(api.archive.reading())
        assert api.match(1, 2)["id"] == 1
        assert api.http.get("/healthz").status_code == 200
        assert admin.http.post("/admin/clubs", data=form, follow_redirects=False).status_code == 303


def test_visitors_beyond_the_bound_are_refused_at_once_and_a_user_is_not(lite, monkeypatch):
    inside, go_on, visitor = [], Event(), Api(lite.http)
    monkeypatch.setattr(clubs, "everyone", lambda _: inside.append(1) or (go_on.wait(60) and []))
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
