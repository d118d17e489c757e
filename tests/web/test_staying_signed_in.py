"""A sign-in that stays lasts while it is used, and its user sees it and can end it."""

from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from tests.support.site import PASSWORD, Visitor, text_of

IPHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 Version/17.5 Safari/604.1"


@pytest.fixture
def clock():
    with time_machine.travel(datetime.now(UTC)) as travelling:
        yield travelling


def sign_in(api, user_agent="", **fields):
    """Return a new browser in which the admin has signed in."""
    browser = Visitor(api)
    browser.http.headers["User-Agent"] = user_agent
    browser.post("/sign-in", name="chief", password=PASSWORD, **fields)
    return browser


def is_signed_in(browser):
    """Return whether the browser can open a page that needs a user."""
    return browser.get("/account").url.path == "/account"


def test_a_sign_in_that_stays_ends_after_90_days_of_disuse_and_an_ordinary_one_after_12_hours(api, clock):
    ordinary = Visitor(api).as_user(api)
    phone = sign_in(api, stay="true")
    secret = phone.http.cookies["nbf_session"]
    clock.shift(timedelta(hours=11))
    assert is_signed_in(ordinary)
    clock.shift(timedelta(hours=2))
    assert not is_signed_in(ordinary)
    for _ in range(5):
        clock.shift(timedelta(days=89))
        assert is_signed_in(phone)
    clock.shift(timedelta(days=90, minutes=1))
    phone.http.cookies.set("nbf_session", secret)  # The server ends it, whatever the browser keeps.
    assert not is_signed_in(phone)


def test_a_new_player_can_stay_signed_in_from_the_invitation_on(lite):
    link = lite.post(f"/players/{lite.players('Kari')[0]}/invitation")["url"]
    answer = Visitor(lite).post(link, 303, password=PASSWORD, repeat=PASSWORD, stay="true")
    assert f"Max-Age={90 * 24 * 3600}" in answer.headers["set-cookie"]


def test_a_user_sees_their_own_sign_ins_and_ends_one_or_all_the_others(api):
    desk = Visitor(api).as_user(api)
    phone, third, fourth = sign_in(api, IPHONE, stay="true"), sign_in(api), sign_in(api)
    editor = api.user("editor")
    editors_browser = Visitor(api).as_user(api, 2)
    assert "Safari, iPhone This browser" in text_of(phone.get("/account"))
    (phones,) = (each for each in api.everything("/me/sign-ins") if each["stays"])
    assert len(editor.everything("/me/sign-ins")) == 1

    editor.expect(404, "DELETE", f"/me/sign-ins/{phones['id']}")
    desk.post(f"/account/sign-ins/{phones['id']}/end")
    assert [is_signed_in(each) for each in (desk, phone, third)] == [True, False, True]
    desk.post("/account/sign-ins/end")
    assert [is_signed_in(each) for each in (desk, third, fourth, editors_browser)] == [True, False, False, True]
