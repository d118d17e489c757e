"""The ranking's changes since an earlier day."""

import csv
import io
from decimal import ROUND_HALF_UP, Decimal

import pytest

from tests.support import oracle


def list_by_oracle(log, day, least_matches):
    """Return each listed player's rating and rank at the end of a day, by name."""
    careers = oracle.careers((row["winner"], row["loser"], row["length"]) for row in log if row["date"] <= day)
    ratings = {name: career.rating for name, career in careers.items() if career.matches >= least_matches}
    printed = {name: rating.quantize(Decimal("0.1"), ROUND_HALF_UP) for name, rating in ratings.items()}
    return {name: (ratings[name], 1 + sum(other > printed[name] for other in printed.values())) for name in ratings}


def changes(api, **query):
    """Return each row's change in rating and in rank, by name."""
    return {row["name"]: (row["rating_change"], row["rank_change"]) for row in api.everything("/ranking", **query)}


def test_the_movement_in_a_clubs_log_equals_an_independent_count(api, shared):
    text = (shared / "club-log.csv").read_text("utf-8")
    api.load(text)
    log = list(csv.DictReader(io.StringIO(text)))
    for as_of, since in (("2025-10-22", "2025-10-15"), ("2025-06-30", "2025-01-31"), (None, "2025-03-01")):
        for official, least_matches in ((False, 1), (True, 15)):
            now = list_by_oracle(log, as_of or "9999", least_matches)
            then = list_by_oracle(log, since, least_matches)
            expected = dict.fromkeys(now, (None, None))
            for name in now.keys() & then.keys():
                expected[name] = pytest.approx(float(now[name][0] - then[name][0])), then[name][1] - now[name][1]
            query = {"since": since, "official": official} | ({"as_of": as_of} if as_of else {})
            assert changes(api, limit=4, **query) == expected
            assert changes(api, **query) == expected


@pytest.fixture
def overtaken(api):
    """Let Brit pass her club mate Anne by a checkpoint, and Dina join later. Cato, in no club, is between them."""
    club = api.post("/clubs", name="Bergen")["id"]
    for name, rating, club_id in (("Anne", 1700, club), ("Brit", 1500, club), ("Cato", 1600, None)):
        api.players(name, club_id=club_id, opening={"rating": rating, "matches": 20, "date": "2026-01-01"})
    api.post("/players/2/checkpoints", date="2026-03-02", rating=1750, matches=30, reason="A list")
    api.players("Dina", opening={"rating": 1400, "matches": 20, "date": "2026-03-02"})
    return club


def test_the_movement_is_within_the_list_that_is_asked_for(api, overtaken):
    national = {"Brit": (250, 2), "Anne": (0, -1), "Cato": (0, -1), "Dina": (None, None)}
    assert changes(api, since="2026-03-01", limit=1) == national
    assert changes(api, since="2026-03-01", club_id=overtaken) == {"Brit": (250, 1), "Anne": (0, -1)}
    assert changes(api, since="2026-03-01", q="brit") == {"Brit": (250, 2)}
    assert set(changes(api, since="2026-03-02").values()) == {(0, 0)}
    assert set(changes(api).values()) == {(None, None)}


@pytest.mark.usefixtures("overtaken")
def test_one_who_has_fallen_off_the_page_still_counts_in_the_earlier_ranks(api):
    api.post("/players/1/checkpoints", date="2026-03-05", rating=1000, matches=30, reason="A list")
    assert changes(api, since="2026-03-03", limit=2)["Cato"] == (0, 1)


@pytest.mark.usefixtures("overtaken")
def test_a_file_has_the_movement_only_when_it_is_asked_for(api):
    rows = csv.DictReader(io.StringIO(api.download("/ranking", since="2026-03-01", format="csv", lang="en").text))
    found = [(row["name"], row["rank_change"], row["rating_change"]) for row in rows]
    assert (found[0], found[-1]) == (("Brit", "2", "250.0"), ("Dina", "", ""))
    assert "rank_change" not in api.download("/ranking", format="csv", lang="en").text
    assert "+250,0" in api.download("/ranking", since="2026-03-01", format="txt", lang="nb").text
    assert api.download("/ranking", since="2026-03-01", format="pdf").content.startswith(b"%PDF")


def test_a_day_after_the_lists_own_is_refused(api):
    for file_format in ("json", "csv"):
        problem = api.get("/ranking", 422, as_of="2026-03-01", since="2026-03-02", format=file_format)
        assert [fault["field"] for fault in problem["errors"]] == ["since"]


def test_the_earlier_list_follows_each_change_to_the_past_however_many_matches_are_recorded_after_it(api):
    api.players("Anne", "Brit", "Cato")
    api.match("Anne", "Brit", "2026-03-01")
    later = api.match("Anne", "Cato", "2026-03-09")

    def were_listed():
        """Return those who had a place on the list of 5 March, after one more match that is later than that."""
        api.match("Brit", "Cato", "2026-03-20")
        return {name for name, (_, rank_change) in changes(api, since="2026-03-05").items() if rank_change is not None}

    assert were_listed() == {"Anne", "Brit"}
    late = api.match("Cato", "Anne", "2026-03-05")
    assert were_listed() == {"Anne", "Brit", "Cato"}
    api.patch(f"/matches/{late['id']}", played_on="2026-03-06", reason="The wrong day")
    assert were_listed() == {"Anne", "Brit"}
    api.patch(f"/matches/{later['id']}", played_on="2026-03-02", reason="The wrong day")
    assert were_listed() == {"Anne", "Brit", "Cato"}
