from tests.support.inspecting import everything_stored


def test_tokens_are_hashed_listed_and_revoked(api):
    editor = api.user("editor")
    assert editor.token not in everything_stored(api) + str(api.everything("/tokens"))
    (own,) = editor.everything("/tokens")
    assert editor.delete(f"/tokens/{own['id']}")["revoked_at"]
    assert editor.get("/me", 401)["code"] == "invalid_token"


def test_disabling_a_user_revokes_their_tokens_and_one_admin_stays(api):
    editor = api.user("editor")
    for disabled in (True, False):
        api.expect(200, "PATCH", "/users/2", json={"disabled": disabled})
        editor.get("/me", 401)
    assert api.expect(409, "PATCH", "/users/1", json={"role": "editor"})["code"] == "last_admin"


def test_the_last_admin_who_can_get_in_stays(api):
    other = api.post("/users", name="second", role="admin")["id"]
    for change in ({"disabled": True}, {"role": "editor"}):
        assert "No other admin has a password" in api.expect(409, "PATCH", "/users/1", json=change)["detail"]
    api.post(f"/users/{other}/tokens")
    assert api.expect(200, "PATCH", "/users/1", json={"disabled": True})["disabled"]
