"""No club gets at another's players, logins, events or seasons."""

import pytest

from tests.support.client import YESTERDAY
from tests.support.site import PASSWORD, Visitor, text_of


def test_a_club_that_takes_a_player_in_gets_neither_the_login_nor_the_name(club):
    club.oslo.patch("/players/1", club_id=None)
    assert club.bergen.patch("/players/1", 403, club_id=2, name="Mine Now")["code"] == "wrong_club"
    assert club.bergen.patch("/players/1", club_id=2)["name"] == "Anne Li"
    for method in ("POST", "DELETE"):
        assert "did not invite" in club.bergen.expect(403, method, "/players/1/invitation")["detail"]
    club.bergen.patch("/players/1", club_id=None)
    club.bergen.patch("/players/1", club_id=2)
    club.bergen.post("/players/1/invitation", 403)
    assert "did not invite" in text_of(Visitor(club).as_user(club, 3).get("/players/1"))
    club.expect(200, "PATCH", "/users/4", json={"club_id": 2})
    club.bergen.post("/players/1/invitation")


def test_a_player_list_that_takes_a_player_in_does_not_get_the_login(club):
    club.oslo.patch("/players/1", club_id=None)
    assert club.bergen.load("name,club\nAnne Li,Bergen\n")["updated_players"] == 1
    club.bergen.post("/players/1/invitation", 403)


def test_a_transfer_takes_the_login_along(club):
    club.oslo.patch("/players/1", club_id=2, club_since="2025-03-01")
    club.oslo.post("/players/1/invitation", 403)
    club.bergen.post("/players/1/invitation")


@pytest.mark.parametrize("ending", ["disabled", "access ended", "disabled after the secretary"])
def test_only_an_admin_enables_a_login_that_an_admin_has_ended(club, ending):
    if ending == "disabled after the secretary":
        club.oslo.delete("/players/1/invitation")
    if ending == "access ended":
        club.delete("/players/1/invitation")
    else:
        club.expect(200, "PATCH", "/users/4", json={"disabled": True})
    for method in ("DELETE", "POST"):
        assert club.oslo.expect(403, method, "/players/1/invitation")["code"] == "wrong_role"
    club.post("/players/1/invitation")
    assert not club.get("/users/4")["disabled"]


def test_a_secretary_does_not_invite_themself(club):
    link = club.oslo.post("/players/4/invitation")["url"]
    secretary = Visitor(club).as_user(club, 2)
    assert "signed in as an officer" in text_of(secretary.post(link, 403, password=PASSWORD, repeat=PASSWORD))
    club.expect(200, "PATCH", "/users/2", json={"name": "dina.rud@example.org"})
    assert club.oslo.post("/players/4/invitation", 403)["code"] == "own_invitation"


def test_a_secretary_does_not_confirm_a_report_by_a_player_of_their_own_name(club):
    club.expect(200, "PATCH", "/users/2", json={"name": "anne.li"})
    assert club.oslo.post(f"/submissions/{club.anne.submit(1, 2)['id']}/confirm", 403)["code"] == "own_submission"


def test_a_report_into_another_clubs_event_waits_for_the_host(club):
    event = club.bergen.post("/events", name="Bergen Open", starts_on=str(YESTERDAY), club_id=2)["id"]
    club.anne.submit(1, 2, event_id=event, round="Finale")
    for user in (club.brit, club.oslo):
        assert user.post("/submissions/1/confirm", 403)["code"] == "waits_for_host"
        assert user.everything("/inbox") == []
    page = text_of(Visitor(club).as_user(club, 5).get("/players/2"))
    assert "only its host can confirm it. It is wrong" in page
    assert [each["kind"] for each in club.bergen.everything("/inbox")] == ["submission"]
    assert club.bergen.post("/submissions/1/confirm", 200)["match_id"] == 1


def test_a_report_into_the_federations_event_waits_for_an_admin_and_the_opponent_can_still_reject_it(club):
    event = club.post("/events", name="NM", starts_on=str(YESTERDAY))["id"]
    first, second = (club.anne.submit(1, 2, event_id=event, length=n, answer="rematch=true")["id"] for n in (5, 7))
    club.oslo.post(f"/submissions/{first}/confirm", 403)
    club.post(f"/submissions/{first}/confirm", 200)
    club.brit.post(f"/submissions/{second}/reject", 200, reason="Not played")


def test_a_secretary_adds_nothing_in_another_clubs_name(club):
    event = club.oslo.post("/events", name="Cup", starts_on="2025-03-01")["id"]
    (guest,) = club.oslo.players("Guest")
    for refused in (
        club.oslo.post("/events", 403, name="Cup", starts_on="2025-03-01", club_id=2),
        club.oslo.patch(f"/events/{event}", 403, club_id=2),
        club.oslo.post("/players", 403, name="Eva", club_id=2),
        club.oslo.patch(f"/players/{guest}", 403, club_id=2),
        club.oslo.load("name,club\nEva,Bergen\n", 422),
        club.oslo.load("name,club\nGuest,Bergen\n", 422),
    ):
        assert refused["code"] == "wrong_club"
    secretary = Visitor(club).as_user(club, 2)
    for path in ("/events", "/players/new"):
        form = secretary.get(path).text.partition(f'method="post" action="{path}"')[2].partition("</form>")[0]
        assert "Oslo" in form
        assert "Bergen" not in form


def test_ending_the_access_of_a_secretary_who_plays_ends_it(club):
    club.expect(200, "PATCH", "/users/2", json={"player_id": 4})
    assert "The access is ended" in text_of(Visitor(club).as_user(club).post("/players/4/end-login"))
    club.oslo.get("/me", 401)


def test_the_last_admin_cannot_end_their_own_access(club):
    club.expect(200, "PATCH", "/users/1", json={"player_id": 4})
    assert club.delete("/players/4/invitation", 409)["code"] == "last_admin"


def test_a_club_that_takes_in_another_clubs_guest_cannot_make_a_login_for_them(club):
    (guest,) = club.oslo.players("Gunn Gjest")
    (member,) = club.oslo.players("Mons Medlem", club_id=1)
    club.bergen.patch(f"/players/{guest}", club_id=2)
    assert "only an admin" in club.bergen.post(f"/players/{guest}/invitation", 403)["detail"]
    club.oslo.patch(f"/players/{member}", club_id=2, club_since="2025-03-01")
    club.bergen.post(f"/players/{member}/invitation")


def test_a_report_that_waits_for_the_host_is_not_settled_by_its_twin(club):
    event = club.bergen.post("/events", name="Bergen Open", starts_on=str(YESTERDAY), club_id=2)["id"]
    final = club.anne.submit(1, 2, event_id=event, round="Final")
    loose = club.brit.submit(1, 2)
    club.anne.post(f"/submissions/{loose['id']}/confirm", 200)
    assert club.bergen.get(f"/submissions/{final['id']}")["state"] == "pending"


def test_an_officer_whose_access_has_ended_is_not_offered_an_invitation(club):
    club.expect(200, "PATCH", "/users/2", json={"player_id": 4})
    club.delete("/players/4/invitation")
    page = Visitor(club).as_user(club).get("/players/4").text
    assert 'href="/admin/users/2"' in page
    assert "/invitation" not in page
