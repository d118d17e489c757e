"""Transfers, guests, and what one club may do to another's."""

from datetime import date, timedelta

import pytest

from tests.support.client import codes
from tests.support.inspecting import everything_stored
from tests.support.site import Visitor, text_of

OSLO, BERGEN = 1, 2


@pytest.fixture
def clubs(api):
    """Anne of Oslo has beaten Brit of Bergen in March and September. `oslo` and `bergen` are the secretaries."""
    api.load("name,club,member no\nAnne Li,Oslo,1\nBrit Moe,Bergen,2\n")
    api.match(1, 2, "2025-03-01")
    api.match(1, 2, "2025-09-01")
    api.oslo = api.user("secretary", OSLO)
    api.bergen = api.user("secretary", BERGEN)
    return api


def members(api, club_id, **query):
    """Return the names on a club's ranking."""
    return [row["name"] for row in api.everything("/ranking", club_id=club_id, **query)]


def history(api, player_id=1):
    """Return each of a player's former clubs with the day of the transfer, and last the present club."""
    player = api.get(f"/players/{player_id}")
    return [*((each["club"], each["until"]) for each in player["former_clubs"]), player["club"]]


def test_a_transfer_leaves_the_past_as_it_was(clubs):
    def lists_in_may():
        return clubs.get("/ranking", as_of="2025-05-31"), clubs.get("/clubs/1/table", until="2025-05-31")

    before = lists_in_may()
    for sender in (clubs.oslo, clubs):  # The admin repeats the transfer, which changes nothing more.
        assert sender.patch("/players/1", club_id=BERGEN, club_since="2025-06-01")["club_since"] == "2025-06-01"
    assert lists_in_may() == before
    assert members(clubs, OSLO, as_of="2025-06-01") == []
    assert members(clubs, BERGEN) == ["Anne Li", "Brit Moe"]
    assert [clubs.get(f"/clubs/{club}/table")["items"][0]["wins"] for club in (OSLO, BERGEN)] == [1, 1]
    assert "Bergen from 1 Jun 2025 Oslo before 1 Jun 2025" in text_of(Visitor(clubs).get("/players/1"))


@pytest.mark.parametrize(
    ("sent", "code"),
    [
        ({"club_id": OSLO, "club_since": "2025-05-31"}, "transfer_too_early"),
        ({"club_id": BERGEN, "club_since": "2025-07-01"}, "same_club"),
        ({"club_since": "2025-07-01"}, "required"),
        ({"country": "XX"}, "unknown_country"),
    ],
)
def test_an_impossible_transfer_or_country_is_refused(clubs, sent, code):
    clubs.patch("/players/1", club_id=BERGEN, club_since="2025-06-01")
    assert clubs.patch("/players/1", 422, **sent)["code"] == code
    assert history(clubs) == [("Oslo", "2025-06-01"), "Bergen"]


def test_a_club_without_a_day_corrects_only_the_present_membership(clubs):
    clubs.patch("/players/1", club_id=BERGEN, club_since="2025-06-01")
    clubs.patch("/players/1", club_id=None)
    assert history(clubs) == [("Oslo", "2025-06-01"), None]


def test_only_an_admin_corrects_the_dates(clubs):
    admin = Visitor(clubs).as_user(clubs)
    admin.edit("/players/1/edit", club_id=BERGEN, club_since="2025-06-01")
    clubs.bergen.patch("/players/1", 403, former_clubs=[])
    admin.edit("/players/1/edit", **{"former.0.until": "2025-02-01", "country": "SE"})
    assert history(clubs) == [("Oslo", "2025-02-01"), "Bergen"]
    assert clubs.get("/players/1")["country"] == "SE"
    admin.edit("/players/1/edit", 422, **{"former.0.until": ""})
    admin.post("/players/1/transfers/back", day="2025-02-01", reason="Never moved")
    assert history(clubs) == ["Oslo"]
    assert members(clubs, OSLO, as_of="2025-03-01") == ["Anne Li"]


def test_a_transfer_that_is_taken_back_leaves_the_player_in_the_club_before_it(clubs):
    clubs.patch("/players/1", club_id=BERGEN, club_since="2025-02-01")
    clubs.patch("/players/1", club_id=clubs.post("/clubs", name="Tromsø")["id"], club_since="2025-08-01")
    assert clubs.delete("/players/1/transfers/2025-02-02", 404)["code"] == "unknown_transfer"
    clubs.delete("/players/1/transfers/2025-02-01")
    assert history(clubs) == [("Oslo", "2025-08-01"), "Tromsø"]


def test_only_the_players_present_club_corrects_the_player(clubs):
    (own,) = clubs.oslo.players("Cato", club_id=OSLO)
    (free,) = clubs.oslo.players("Dina")
    clubs.bergen.patch(f"/players/{own}", 403, club_id=BERGEN, club_since="2025-06-01")
    clubs.oslo.patch(f"/players/{own}", club_id=BERGEN, club_since="2025-06-01")
    clubs.bergen.patch(f"/players/{free}", 403, name="Dina Li")
    clubs.bergen.patch(f"/players/{free}", 403, club_id=OSLO)
    clubs.bergen.patch(f"/players/{free}", club_id=BERGEN, club_since="2025-06-01")
    for player in (own, free):
        clubs.oslo.patch(f"/players/{player}", 403, name="Taken")
        clubs.oslo.patch(f"/players/{player}", 403, club_id=OSLO)
        clubs.bergen.patch(f"/players/{player}", name=f"Member {player}x")


def test_the_host_corrects_its_event_and_its_matches(clubs):
    event = clubs.post("/events", name="Cup", starts_on="2025-03-01", club_id=BERGEN)["id"]
    match = clubs.oslo.match(2, 1, event_id=event)["id"]
    assert clubs.bergen.patch(f"/events/{event}", name="Bergen Cup")["name"] == "Bergen Cup"
    assert clubs.bergen.patch(f"/matches/{match}", length=5)["length"] == 5
    clubs.bergen.delete(f"/matches/{clubs.oslo.match(2, 1)['id']}", 403)
    clubs.oslo.patch(f"/events/{event}", 403, club_id=OSLO)
    own = clubs.oslo.post("/events", name="Oslo Open", starts_on="2025-03-01", club_id=OSLO)["id"]
    clubs.oslo.post(f"/events/{own}/merge", 403, duplicate_id=event, reason="Ours")


def test_what_an_admin_has_voided_takes_an_admin_to_restore(clubs):
    own = clubs.oslo.match(2, 1)["id"]
    clubs.oslo.delete(f"/matches/{own}")
    clubs.oslo.post(f"/matches/{own}/restore", 200, reason="It was right")
    for voider in (clubs.oslo, clubs, clubs.oslo):
        voider.delete(f"/matches/{own}")
    receipt = clubs.oslo.load("date,winner,loser,length\n2025-04-01,Anne Li,Brit Moe,5")
    clubs.delete(f"/imports/{receipt['id']}")
    for match in (own, own + 1):
        assert clubs.oslo.post(f"/matches/{match}/restore", 403, reason="It was right")["code"] == "wrong_role"
        clubs.post(f"/matches/{match}/restore", 200, reason="It was right")


def test_an_alias_that_is_anothers_name_gives_a_warning(clubs):
    (warning,) = clubs.oslo.patch("/players/1", aliases=["brit moe", "Anne Li", "Annie"])["warnings"]
    assert warning["code"] == "alias_is_a_name"
    assert "Brit Moe (#2)" in warning["message"]
    assert codes(clubs.post("/players", name="Cato", aliases=["Brit Moe"])["warnings"]) == ["alias_is_a_name"]
    assert codes(clubs.load("name,alias\nDina,Cato\n")["warnings"]) == ["alias_is_a_name"]


def test_a_guest_is_rated_and_marked_but_not_on_the_official_list(clubs):
    opening = f"1600;20;{date.today() - timedelta(days=2)}"
    clubs.load(
        "navn;land;gjest;rating;kamper;dato\n"
        f"Sven Svensk;Sverige;ja;{opening}\n"
        f"Dag Dansk;DNK;;{opening}\n"
        f"Finn Finsk;fi;nei;{opening}\n"
    )
    top = clubs.everything("/ranking")[:3]
    assert [(row["country"], row["unlisted"]) for row in top] == [("DK", None), ("FI", None), ("SE", "guest")]
    assert [row["rank"] for row in clubs.everything("/ranking", official=True)] == [1, 1]
    assert "Sven Svensk gjest, Sverige" in text_of(Visitor(clubs, "nb").get("/?show=all"))


def test_a_list_with_an_unknown_country_or_another_than_the_stored_one_is_refused(clubs):
    clubs.load("navn;land\nDag Dansk;DNK\n")
    assert clubs.load("navn;land\nOla;Atlantis\n", 422)["errors"][0]["row"] == 2
    assert clubs.load("navn;land\nDag Dansk;NO\n", 422)["code"] == "player_differs"


def test_a_list_fills_in_a_country_and_a_guest_mark_and_an_undo_clears_them(clubs):
    filled = clubs.load("navn;land;gjest\nAnne Li;USA;x\n")["id"]
    assert clubs.get("/players/1")["country"] == "US"
    assert clubs.get("/players/1/profile")["unlisted"] == "guest"
    clubs.delete(f"/imports/{filled}")
    assert clubs.get("/players/1")["country"] is None
    assert clubs.get("/players/1")["guest"] is False


def test_a_member_list_changes_only_what_is_ticked_and_an_undo_takes_it_back(clubs):
    sheet = "navn;klubb;medlemsnr\nAnne Vik;Bergen;1\nBrit Moe;Oslo;2\n"
    assert codes(clubs.load(sheet, 422)["errors"]) == ["name_and_number_differ", "player_differs", "player_differs"]
    changes = clubs.oslo.load(sheet, on_change="keep")["player_changes"]
    assert [tuple(each[key] for key in ("row", "kind", "old", "new", "applied", "may_change")) for each in changes] == [
        (2, "rename", "Anne Li", "Anne Vik", False, True),
        (2, "transfer", "Oslo", "Bergen", False, True),
        (3, "transfer", "Bergen", "Oslo", False, False),
    ]
    assert clubs.oslo.load(sheet, 403, transfer=3)["code"] == "wrong_club"
    assert history(clubs) == ["Oslo"]
    assert clubs.get("/players/1")["name"] == "Anne Li"
    renamed = clubs.oslo.load(sheet, rename=2)["id"]
    assert history(clubs) == ["Oslo"]
    assert clubs.get("/players/1")["name"] == "Anne Vik"
    moved = clubs.load(sheet, on_change="apply", club_since="2025-06-01")["id"]
    assert history(clubs) == [("Oslo", "2025-06-01"), "Bergen"]
    assert history(clubs, 2) == [("Bergen", "2025-06-01"), "Oslo"]
    assert clubs.delete(f"/imports/{moved}")["undoing"]["restored"] == 2
    clubs.oslo.delete(f"/imports/{renamed}")
    assert history(clubs) == ["Oslo"]
    assert history(clubs, 2) == ["Bergen"]
    assert clubs.get("/players/1")["name"] == "Anne Li"


def test_the_preview_page_offers_each_change(clubs):
    admin = Visitor(clubs).as_user(clubs)
    preview = admin.post("/import", pasted="navn;klubb;medlemsnr\nAnne Vik;Bergen;1\n")
    assert "and the file has “Anne Vik”. Rename Anne Li" in text_of(preview)
    assert "and the file has “Bergen”. Transfer Anne Li" in text_of(preview)
    admin.edit(f"{preview.url.path}?transfer=2&club_since=2025-06-01")
    assert history(clubs) == [("Oslo", "2025-06-01"), "Bergen"]
    assert clubs.get("/players/1")["name"] == "Anne Li"


def test_merging_anonymising_and_open_data_keep_the_memberships(clubs, another):
    (twin,) = clubs.players("Anne L", country="SE")
    clubs.patch("/players/1", guest=True)
    clubs.patch(f"/players/{twin}", club_id=BERGEN, club_since="2025-01-01")
    clubs.patch(f"/players/{twin}", club_id=OSLO, club_since="2025-06-01")
    merged = clubs.post("/players/1/merge", 200, duplicate_id=twin, reason="One person")
    expected = [("Oslo", "2025-01-01"), ("Bergen", "2025-06-01"), "Oslo"]
    assert history(clubs) == expected
    assert merged["country"] == "SE"
    assert merged["guest"] is True
    for lang in ("en", "nb"):
        with another("sqlite") as copy:
            copy.load(clubs.download("/exports/players.csv", lang=lang).content)
            assert history(copy) == expected
            assert copy.get("/players/1")["country"] == "SE"
            assert copy.get("/players/1")["guest"] is True
    nameless = clubs.post("/players/1/anonymise", 200, reason="Asked for it")
    assert history(clubs) == expected
    assert nameless["country"] is None
    assert nameless["guest"] is True
    clubs.post("/clubs/1/merge", 200, duplicate_id=BERGEN, reason="One club")
    assert history(clubs) == ["Oslo"]


def test_a_list_takes_in_a_player_without_a_club_from_the_day_that_is_given(clubs):
    (free,) = clubs.players("Dina")
    receipt = clubs.bergen.load("navn;klubb\nDina;Bergen\n", club_since="2025-06-01")
    assert history(clubs, free) == [(None, "2025-06-01"), "Bergen"]
    clubs.bergen.delete(f"/imports/{receipt['id']}")
    assert history(clubs, free) == [None]


def test_an_undo_does_not_reach_into_another_club(clubs):
    filled = clubs.oslo.load("navn;land\nAnne Li;SE\n")["id"]
    moved = clubs.oslo.load("navn;klubb\nAnne Li;Bergen\n", transfer=2)["id"]
    assert clubs.oslo.delete(f"/imports/{moved}", 403)["code"] == "wrong_club"
    assert clubs.oslo.delete(f"/imports/{filled}")["undoing"]["kept_players"] == ["Anne Li"]
    assert clubs.get("/players/1")["country"] == "SE"
    assert history(clubs)[-1] == "Bergen"


def test_anonymising_removes_a_new_name_that_was_only_proposed(clubs):
    clubs.load("navn;klubb;medlemsnr\nAnne Vikse;Oslo;1\n", on_change="keep")
    clubs.post("/players/1/anonymise", 200, reason="Asked for it")
    assert "Anne" not in everything_stored(clubs)
