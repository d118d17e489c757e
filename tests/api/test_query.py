"""Query parameters that a route does not know."""

import re

import pytest


@pytest.mark.parametrize(
    ("path", "hint"),
    [
        ("/ranking?asof=2024-01-01", "The nearest is “as_of”"),
        ("/ranking?clubid=3&official=true", "The nearest is “club_id”"),
        ("/clubs?offset=0&page=2", "These exist: limit, offset"),
        ("/editions/latest?x=1", "takes no parameters"),
        ("/ranking?rematch=true", "no parameter “rematch”"),
    ],
)
def test_an_unknown_parameter_is_refused_and_the_nearest_is_named(lite, path, hint):
    problem = lite.get(path, 422)
    assert problem["code"] == "unknown_parameter"
    assert hint in problem["detail"]


def test_every_route_refuses_an_unknown_parameter(lite):
    paths = lite.http.get("/openapi.json").json()["paths"]
    codes = set()
    for template, methods in paths.items():
        if template.startswith("/api/"):
            path = re.sub(r"{\w+}", "1", template.removeprefix("/api/v1"))
            codes |= {lite.send(method, f"{path}?nonsense=1").json()["code"] for method in methods}
    assert codes == {
        "unknown_parameter",
        "wrong_role",  # The admin is no player.
    }


def test_what_browsers_and_trackers_add_is_passed_over(lite):
    added = {"_": 1, "utm_source": "x", "fbclid": "y"}
    assert lite.load("date,winner,loser,length\n2025-03-01,Anne,Brit,7", **added)["matches"] == 1
    assert len(lite.get("/ranking", **added)["items"]) == 2


def test_accept_takes_only_the_code_of_a_question(lite):
    assert lite.post("/clubs?accept=everything", 422, name="Oslo")["code"] == "invalid_choice"
