"""API tokens, disabling a user, and the rule that one admin must stay."""

from tests.support.inspecting import everything_stored


def test_a_tokens_secret_is_neither_stored_nor_listed(api):
    editor = api.user("editor")
    assert editor.token not in everything_stored(api)
    assert editor.token not in str(api.everything("/tokens"))


def test_a_user_sees_their_own_token_and_can_revoke_it(api):
    editor = api.user("editor")
    (own,) = editor.everything("/tokens")
    assert editor.delete(f"/tokens/{own['id']}")["revoked_at"]
    assert editor.get("/me", 401)["code"] == "invalid_token"


def test_disabling_a_user_revokes_their_tokens_for_good(api):
    editor = api.user("editor")
    for disabled in (True, False):
        api.expect(200, "PATCH", "/users/2", json={"disabled": disabled})
        editor.get("/me", 401)


def test_the_only_admin_cannot_take_another_role(api):
    api.user("editor")
    assert api.expect(409, "PATCH", "/users/1", json={"role": "editor"})["code"] == "last_admin"


def test_the_last_admin_who_can_get_in_stays(api):
    other = api.post("/users", name="second", role="admin")["id"]
    for change in ({"disabled": True}, {"role": "editor"}):
        assert "No other admin has a password" in api.expect(409, "PATCH", "/users/1", json=change)["detail"]
    api.post(f"/users/{other}/tokens")
    assert api.expect(200, "PATCH", "/users/1", json={"disabled": True})["disabled"]
