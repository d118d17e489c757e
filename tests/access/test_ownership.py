"""Within a role, an officer changes only what is their own club's."""

import re

import pytest

from tests.support.every_request import FORMS, ROUTES, User, lasting


@pytest.mark.parametrize("club_id", [2, None])
def test_a_secretary_changes_only_what_their_own_club_reported(federation, club_id):
    other = User(federation, "secretary", club_id)
    before = lasting(federation)
    for table, send in ((ROUTES, other.call), (FORMS, other.submit)):
        about_a_thing = [name for name in table if "_id}" in name and "sign-ins" not in name]  # Those are one's own.
        # Any secretary may enter a fixture's matches, and giving them a round is a correction of each.
        about_a_thing = [name for name in about_a_thing if not name.endswith(("/fixture", "/fixture/round"))]
        for name in (name for name in about_a_thing if "secretary" in table[name][0]):
            response = send(name)
            expected = (404, "You have no") if re.search("submissions|disputes", name) else (403, "(your|own) club")
            assert response.status_code == expected[0], name
            assert re.search(expected[1], response.text, re.I), name
    for page in ("/matches/1/correct", "/import/1", "/api/v1/imports/1"):
        assert other.read(page).status_code == 403
    assert other.api.get("/imports")["items"] == []
    assert lasting(federation) == before
    own = other.api.match(1, 2)["id"]
    assert federation.user("secretary").delete(f"/matches/{own}", 403)["code"] == "wrong_club"
    assert other.api.delete(f"/matches/{own}")["voided"]


def test_only_an_admin_sets_an_opening_balance(federation):
    secretary, opening = federation.user("secretary", 1), {"rating": 1900, "matches": 10, "date": "2025-01-01"}
    assert secretary.post("/players", 403, name="Strong", opening=opening)["code"] == "wrong_role"
    secretary.patch("/players/1", 403, opening=opening)
    secretary.load("name,rating,matches,date\nStrong,1900,10,2025-01-01\n", 403)


def test_a_secretary_corrects_a_member_whom_someone_else_added(lite):
    secretary = lite.user("secretary", lite.post("/clubs", name="Oslo")["id"])
    (member,), (guest,) = lite.players("Anne", club_id=1), lite.players("Brit")
    assert secretary.patch(f"/players/{member}", name="Anne Li")["name"] == "Anne Li"
    assert secretary.patch(f"/players/{guest}", 403, name="Brit Li")["code"] == "wrong_club"


def test_only_an_admin_undoes_an_import_of_opening_balances(lite):
    lite.post("/clubs", name="Oslo")
    lite.user("admin", 1).load("name,rating,matches,date\nStrong,1900,10,2025-01-01\n")
    assert lite.user("secretary", 1).delete("/imports/1", 403)["code"] == "wrong_role"
    assert lite.standings() == {"Strong": (1900, 10)}
