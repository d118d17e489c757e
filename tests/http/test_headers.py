"""What other sites may read, and what a request is told of its mistakes."""

import pytest


@pytest.mark.parametrize(
    ("path", "method", "status"),
    [("/ranking", "GET", 204), ("/matches", "POST", 405), ("/me", "GET", 405), ("/imports/1", "GET", 405)],
)
def test_a_browser_is_told_that_only_public_reads_may_cross(lite, path, method, status):
    asked = {"Origin": "https://club.example", "Access-Control-Request-Method": method}
    answer = lite.send("OPTIONS", path, headers=asked)
    assert answer.status_code == status
    assert ("access-control-allow-origin" in answer.headers) == (status == 204)
    assert "access-control-allow-credentials" not in answer.headers
    assert "Authorization" not in answer.headers.get("access-control-allow-headers", "")


def test_a_405_lists_every_method(lite):
    assert lite.send("PUT", "/matches/1").headers["allow"] == "DELETE, GET, HEAD, PATCH"
    assert lite.send("PUT", "/editions/latest").headers["allow"] == "GET, HEAD"
    assert lite.http.put("/publish").headers["allow"] == "GET, HEAD, POST"
