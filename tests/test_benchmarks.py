"""No page can go untimed: the benchmark has a working address for every GET route."""

from dataclasses import replace

import pytest

from app.http.routes import Route
from benchmarks import weekly_archive
from benchmarks.addresses import every_address
from tests.support.client import in_process


def test_every_get_route_has_an_address_that_opens(new_database):
    url = new_database("sqlite")
    scene = weekly_archive.build(url, years=1, club_names=("Oslo",))
    with in_process(url, costly_limit=0) as api:
        api.post("/backups")
        reached, failed = set(), {}
        for address in every_address():
            path = address.path_in(scene)
            response = api.http.get(path, headers=address.headers_in(scene), follow_redirects=False)
            if response.is_error or response.headers.get("location", "").startswith("/sign-in"):
                failed[str(address)] = response.status_code
            served = (each for each in api.http.app.routes if isinstance(each, Route) and each.method == "GET")
            reached.add(next(each.path for each in served if each.path_regex.match(path.partition("?")[0])))
        assert failed == {}
        assert reached == {
            each.path for each in api.http.app.routes if isinstance(each, Route) and each.method == "GET"
        }

    with pytest.raises(LookupError, match="add 'team_id' to the scene"):
        replace(every_address()[0], pattern="/teams/{team_id}").path_in(scene)
