import pytest

CHANGES = {
    "/players/1": ({"name": "Anne Li"}, {"member_number": "7"}),
    "/users/2": ({"disabled": True}, {"role": "admin"}),
    "/events/1": ({"name": "NM"}, {"ends_on": "2025-03-02"}),
    "/clubs/1": ({"name": "Oslo BK"}, {"name": "Oslo Nord"}),
}


@pytest.mark.parametrize("path", CHANGES)
def test_a_change_is_made_only_to_the_version_that_was_read(lite, path):
    lite.players("Anne")
    lite.user("editor", lite.post("/clubs", name="Oslo")["id"])
    lite.post("/events", name="Cup", starts_on="2025-03-01")
    (first, second), read = CHANGES[path], lite.send("GET", path).headers["etag"]
    written = lite.send("PATCH", path, json=first, headers={"If-Match": read}).headers["etag"]
    assert read != written == lite.send("GET", path).headers["etag"]
    for headers, status in (({"If-Match": read}, 412), ({"If-None-Match": "*"}, 412), ({"If-Match": "*"}, 200)):
        lite.expect(status, "PATCH", path, json=second, headers=headers)


def test_a_star_matches_any_list(lite):
    assert lite.send("GET", "/ranking", headers={"If-None-Match": "*"}).status_code == 304
