"""What waits for an officer."""

from tests.support.site import Visitor, text_of


def kinds(user):
    """Return the kind of each item in a user's inbox."""
    return [each["kind"] for each in user.everything("/inbox")]


def test_a_secretary_sees_the_clubs_duplicates_and_findings_until_they_are_dealt_with(club):
    (twin,) = club.players("Anne Lii")
    event = club.oslo.post("/events", name="Cup", starts_on="2025-03-01", club_id=1)["id"]
    for pair in ((1, 2), (3, 4)):
        club.match(*pair, event_id=event, round="Finale")
    assert kinds(club.oslo) == kinds(club) == ["duplicate", "event"]
    assert kinds(club.bergen) == kinds(club.anne) == []
    assert "Match 2 is a second final" in text_of(Visitor(club).as_user(club, 2).get("/inbox"))
    club.bergen.post("/duplicates/two-people", 403, player_id=1, other_id=twin)
    club.oslo.post("/duplicates/two-people", 200, player_id=1, other_id=twin)
    club.oslo.post(f"/events/{event}/findings/accept", 200)
    assert kinds(club) == []
    club.match(2, 1, event_id=event, round="Semifinale")
    assert kinds(club) == ["event"]


def test_the_menu_counts_submissions_and_disputes(club):
    club.anne.submit(1, 2)
    club.anne.post(f"/matches/{club.oslo.match(1, 2)['id']}/disputes", reason="Wrong")
    menus = [text_of(Visitor(club).as_user(club, user).get("/clubs")) for user in (2, 3, 5)]
    assert [menu.split("Inbox ")[1].split()[0] for menu in menus] == ["2", "Enter", "1"]
