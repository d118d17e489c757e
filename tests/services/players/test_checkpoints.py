"""Checkpoints, and the dated marks that keep a player off a list."""

import pytest

from tests.support import oracle
from tests.support.client import asked, codes
from tests.support.clock import TODAY
from tests.support.site import Visitor, text_of

PRINTED = {"date": "2025-03-01", "rating": 1600, "matches": 80, "source": "Norpunkt 1/2025", "reason": "A private word"}
BEHIND = {"played_on": "2025-03-01", "winner": 2, "loser": 1, "length": 3}


@pytest.fixture
def anne(api):
    """An archive in which Anne has a match on the day of her checkpoint, and one the day after."""
    api.players("Anne", "Brit", "Cato")
    api.match(1, 2, "2025-03-01", 9)
    api.match(1, 3, "2025-03-02", 5)
    api.post("/players/1/checkpoints", **PRINTED)
    return api


def test_nothing_passes_through_a_checkpoint_until_it_is_taken_back(anne):
    after = oracle.standings([("Anne", "Cato", 5)], {"Anne": (1600, 80)})
    assert anne.standings() == after | {"Brit": (1477.5, 1)}
    assert anne.standings(as_of="2025-03-01")["Anne"] == (1600, 80)
    assert anne.get("/matches/1")["winner"]["rating_after"] == 1522.5
    assert codes(anne.patch("/matches/1", length=1)["warnings"]) == ["behind_checkpoint"]
    assert anne.standings() == after | {"Brit": (1492.5, 1)}
    anne.delete("/players/1/checkpoints/1")
    assert anne.standings() == oracle.standings([("Anne", "Brit", 1), ("Anne", "Cato", 5)])


def test_a_match_behind_a_checkpoint_still_counts_as_the_last_played(anne):
    anne.post("/players/2/checkpoints", **PRINTED | {"date": "2025-12-31"})
    anne.match(2, 3, "2025-10-30")
    assert anne.get("/players/2").items() >= {"rating": 1600, "matches": 80, "last_played": "2025-10-30"}.items()
    assert anne.everything("/ranking", as_of="2026-01-01", q="Brit")[0]["last_played"] == "2025-10-30"


def test_every_way_of_putting_a_match_behind_a_checkpoint_asks(anne):
    before = anne.standings()
    for refusal in (
        anne.post("/matches", 409, **BEHIND),
        anne.patch("/matches/2", 409, played_on="2025-02-01"),
        anne.load("date,winner,loser,length\n2025-02-01,Brit,Anne,3", 409),
    ):
        assert asked(refusal) == ["behind_checkpoint"]
    assert anne.standings() == before


def test_a_friendly_another_players_match_and_an_accepted_one_go_in_and_leave_the_checkpoint_as_it_is(anne):
    anne.post("/matches", **BEHIND | {"rated": False})
    anne.post("/matches", **BEHIND | {"loser": 3})
    anne.post("/matches?accept=behind_checkpoint", **BEHIND | {"length": 1})
    assert anne.standings(as_of="2025-03-01")["Anne"] == (1600, 80)


def test_a_checkpoint_stands_on_the_page_with_its_source_and_without_its_reason(anne):
    page = Visitor(anne).get("/players/1")
    assert "Checkpoint Norpunkt 1/2025 Set to 1600.0 after 80 matches" in text_of(page)
    assert 'class="checkpoint"' in page.text
    assert "private" not in page.text + str(anne.get("/players/1/checkpoints"))


@pytest.mark.parametrize(
    ("sent", "status", "code"),
    [
        ({"date": "2999-01-01"}, 422, "future_date"),
        ({"date": "2025-02-01", "last_played": "2025-02-02"}, 422, "invalid_opening"),
        ({}, 409, "date_taken"),
    ],
)
def test_a_checkpoint_with_an_impossible_or_a_taken_date_is_refused(anne, sent, status, code):
    assert anne.post("/players/1/checkpoints", status, **PRINTED | sent)["code"] == code
    assert len(anne.everything("/players/1/checkpoints")) == 1


def test_a_checkpoint_cannot_be_taken_back_through_another_player(anne):
    anne.delete("/players/2/checkpoints/1", 404)
    assert len(anne.everything("/players/1/checkpoints")) == 1


def test_a_merge_is_refused_only_for_two_checkpoints_that_differ_on_one_day(anne):
    anne.players("Ane", opening={"rating": 1400, "matches": 5, "date": "2025-01-01"})
    anne.post("/players/4/checkpoints", **PRINTED | {"rating": 1601})
    assert anne.post("/players/1/merge", 409, duplicate_id=4, reason="One")["code"] == "opening_conflict"
    anne.delete("/players/4/checkpoints/3")
    anne.match(4, 3, "2025-02-01", rated=False)
    anne.players("Ann")
    anne.match(5, 3, "2024-02-01")
    assert codes(anne.post("/players/1/merge", 200, duplicate_id=5, reason="One")["warnings"]) == ["behind_checkpoint"]
    anne.post("/players/1/merge", 200, duplicate_id=4, reason="One")
    assert anne.get("/matches/1")["winner"]["rating_before"] == 1400
    assert anne.standings(as_of="2025-03-01")["Anne"] == (1600, 80)


def test_the_intermediate_class_looks_through_a_checkpoint_at_the_matches_that_we_hold(anne):
    assert anne.get("/players/1/eligibility")["eligible"] == "unknown"
    assert anne.get("/players/1/eligibility", window=2)["eligible"] == "yes"
    assert anne.get("/players/1/eligibility", ceiling=1602)["reason"] == "has_been_too_high"


def test_a_player_is_a_guest_or_unlisted_only_from_the_given_day(anne):
    def listed(day):
        return {row["name"]: row["official"] for row in anne.everything("/ranking", as_of=day)}

    anne.patch("/players/1", guest_since="2025-04-01", guest_until="2025-05-01")
    assert anne.patch("/players/2", unlisted_since="2025-05-01")["unlisted_since"] == "2025-05-01"
    assert listed("2025-03-31") == {"Anne": True, "Brit": False, "Cato": False}
    assert listed("2025-04-30") == {"Anne": False, "Brit": False, "Cato": False}
    assert listed("2025-05-01") == {"Anne": True, "Cato": False}
    assert "Not on the lists" in Visitor(anne).get("/players/2").text


def test_a_past_period_as_a_guest_outlasts_other_corrections_and_is_replaced_only_after_a_question(anne):
    anne.patch("/players/1", guest_since="2025-04-01", guest_until="2025-05-01")
    assert anne.patch("/players/1", name="Anne Li", guest=False)["guest_until"] == "2025-05-01"
    assert asked(anne.patch("/players/1", 409, guest=True)) == ["guest_again"]
    assert asked(anne.patch("/players/1", 409, guest_since=str(TODAY), guest_until=None)) == ["guest_again"]
    marked = anne.patch("/players/1?accept=guest_again", guest=True)
    assert marked.items() >= {"guest": True, "guest_since": None, "guest_until": None}.items()


@pytest.mark.parametrize("way", ["api", "form"])
@pytest.mark.parametrize("since", [None, "2025-04-01"])
def test_a_guest_who_becomes_a_member_stays_a_guest_on_past_lists(anne, way, since):
    anne.patch("/players/1", guest=True, guest_since=since)
    past_list = anne.everything("/ranking", as_of="2025-06-01")
    admin = Visitor(anne).as_user(anne)
    if way == "api":
        anne.patch("/players/1", guest=False)
    else:
        admin.edit("/players/1/edit", guest="")
    admin.edit("/players/1/edit", member_number="7")
    assert anne.everything("/ranking", as_of="2025-06-01") == past_list
    assert anne.get("/players/1").items() >= {"guest": False, "guest_since": since, "guest_until": str(TODAY)}.items()

    admin.edit("/players/1/edit", guest_since="", guest_until="")
    assert not any(row["guest"] for row in anne.everything("/ranking", as_of="2025-06-01"))


def test_a_guest_mark_that_is_taken_away_on_its_first_day_leaves_no_period(anne):
    anne.patch("/players/1", guest_since=str(TODAY))
    unmarked = anne.patch("/players/1", guest=False)
    assert unmarked.items() >= {"guest": False, "guest_since": None, "guest_until": None}.items()


def test_the_end_of_a_time_as_a_guest_cannot_be_given_as_its_start(anne):
    anne.patch("/players/1", guest=True)
    anne.patch("/players/1", 422, guest=False, guest_since="2025-06-01")
