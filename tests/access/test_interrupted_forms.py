"""No form loses what was typed when the sign-in has expired or the database is busy."""

import html
import json
import re

from app.services.core.actors import Actor, Role
from tests.support.client import in_process
from tests.support.every_request import (
    FORMS,
    User,
    lasting,
    logged,
)
from tests.support.site import PASSWORD, Visitor


def test_every_form_waits_for_a_new_sign_in_and_counts_once(federation):
    user = User(federation, "admin")
    user.api.expect(200, "PATCH", f"/users/{user.api.get('/me')['id']}", json={"player_id": 1})
    name = user.api.get("/me")["name"]
    for form, (_, _, action, _) in FORMS.items():
        before = lasting(federation)
        user.browser.http.cookies.clear()
        asked = user.submit(form, form_id="one")
        typed = html.unescape(re.search(r'name="typed" value="([^"]*)"', asked.text)[1])
        assert asked.status_code == 401
        assert dict(json.loads(typed)).keys() == FORMS[form][3].keys() - {"files", "password"} | {"form_id"}
        back = user.browser.post(user.path(form), 409, name=name, password=PASSWORD, typed=typed)
        assert "You are signed in again" in back.text, form
        assert logged(federation, before) is None, form
        user.submit(form, form_id="one")
        assert logged(federation, before) == action, form
        before = lasting(federation)
        assert user.submit(form, form_id="one").status_code == 303, form
        assert logged(federation, before) is None, form


def test_every_form_that_meets_a_busy_database_is_shown_again_with_what_was_typed(federation):
    user = User(federation, "admin")
    user.api.expect(200, "PATCH", f"/users/{user.api.get('/me')['id']}", json={"player_id": 1})
    user.api.submit(1, 2, answer="rematch=true")
    with in_process(federation.archive.settings.database_url, lock_wait_seconds=0.01) as impatient:
        cookies, user.browser = user.browser.http.cookies, Visitor(impatient)
        user.browser.http.cookies = cookies
        with federation.archive.writing(Actor(None, "", Role.ADMIN)):
            answers = {form: user.submit(form) for form in FORMS}
    # These have other fields, or nothing to act on.
    lost, not_shown = [], ("/report", "{new_id}/edit", "points/back", "/reopen", "/login-name", "/take-back", "/round")
    for form, answer in answers.items():
        assert answer.status_code == 503, form
        assert "The database is busy" in answer.text, form
        typed = [
            value for name, value in FORMS[form][3].items() if name in ("reason", "name", "winner", "answer", "title")
        ]
        lost += [
            (form, value)
            for value in typed
            if not form.endswith(not_shown) and str(value) not in html.unescape(answer.text)
        ]
    assert lost == []
