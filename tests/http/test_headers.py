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


@pytest.mark.parametrize("mark", ["-gzip", "-br", "-zstd", "--gzip"])
def test_an_etag_is_recognised_with_the_mark_of_a_proxy_that_compresses(lite, mark):
    lite.match(*lite.players("A", "B"))

    def marked_tag(path):
        return lite.http.get(path).headers["etag"].removesuffix('"') + f'{mark}"'

    for path in ("/api/v1/ranking", "/api/v1/ranking?format=csv", "/api/v1/matches/1", "/static/site.css"):
        assert lite.http.get(path, headers={"If-None-Match": f'"other", {marked_tag(path)}'}).status_code == 304, path
        assert lite.http.get(path, headers={"If-None-Match": f'"other{mark}"'}).status_code == 200, path
        assert lite.http.get(path, headers={"If-Match": marked_tag(path)}).status_code == 200, path

    tag = marked_tag("/api/v1/matches/1")
    correction = {"length": 9, "reason": "A slip"}
    lite.expect(412, "PATCH", "/matches/1", json=correction, headers={"If-None-Match": tag})
    lite.expect(200, "PATCH", "/matches/1", json=correction, headers={"If-Match": tag})
    lite.expect(412, "PATCH", "/matches/1", json=correction | {"length": 11}, headers={"If-Match": tag})
    assert lite.http.get("/api/v1/matches/1", headers={"If-None-Match": tag}).json()["length"] == 9
