"""Profiles and reports, against figures worked out apart from the service."""

from collections import Counter

import pytest

from tests.support import oracle

KEEN = "Åse Fjæreplytt"
RIVAL = "Pål Ærfugl"


@pytest.fixture
def club(api, shared):
    """Return a service that holds the club log."""
    api.load((shared / "club-log.csv").read_bytes())
    return api


def results(log):
    """Return the winner, the loser and the length of each match in a log."""
    return [(row["winner"], row["loser"], int(row["length"])) for row in log]


def test_a_profile_has_the_rank_the_peak_and_the_record_at_each_length(club, club_log):
    careers = oracle.careers(results(club_log))
    career = careers[RIVAL]
    own = [row for row in club_log if RIVAL in row.values()]
    profile = club.get("/players/2/profile")
    assert profile["rank"] == 1 + sum(other.rating > career.rating for other in careers.values())
    peak = max(career.after)
    assert profile["peak"]["rating"] == pytest.approx(peak)
    assert profile["peak"]["date"] == own[career.after.index(peak)]["date"]
    counts = Counter((int(row["length"]), row["winner"] == RIVAL) for row in own)
    assert profile["by_length"] == [
        {"length": length, "wins": counts[length, True], "losses": counts[length, False]}
        for length in sorted({length for length, _ in counts})
    ]
    wins = sum(row["winner"] == RIVAL for row in own)
    assert profile["wins"] == wins
    assert profile["losses"] == len(own) - wins


def test_a_head_to_head_has_the_record_and_what_a_new_match_is_worth_to_each(club, club_log):
    careers = oracle.careers(results(club_log))
    rival = careers[RIVAL]
    keen = careers[KEEN]
    own = [row for row in club_log if RIVAL in row.values()]
    meeting = club.get("/players/2/head-to-head/1", length=11)
    assert meeting["wins"] == sum(row["loser"] == KEEN for row in own)
    assert meeting["losses"] == sum(row["winner"] == KEEN for row in own)
    for key, one, other in (("player_stakes", rival, keen), ("opponent_stakes", keen, rival)):
        worth = [float(oracle.change(one.rating, other.rating, 11, one.matches, result)) for result in (1, 0)]
        assert [meeting[key]["if_won"], meeting[key]["if_lost"]] == pytest.approx(worth)


def test_the_calibration_sets_the_favourites_wins_against_their_chances(club, club_log):
    ratings = {}
    chances = []
    after = {name: iter(career.after) for name, career in oracle.careers(results(club_log)).items()}
    for winner, loser, length in results(club_log):
        chances.append((float(oracle.chance(ratings.get(winner, 1500), ratings.get(loser, 1500), length)), length))
        ratings |= {name: next(after[name]) for name in (winner, loser)}
    found = club.get("/formula/calibration")
    assert found["brier"] == pytest.approx(sum((1 - chance) ** 2 for chance, _ in chances) / 1400)
    for groups, label, chosen in (
        ("by_chance", "60–65 %", [chance for chance, _ in chances if 0.6 <= max(chance, 1 - chance) < 0.65]),
        ("by_length", "7", [chance for chance, length in chances if length == 7 and chance != 0.5]),
    ):
        group = next(each for each in found[groups] if each["label"] == label)
        assert group["matches"] == len(chosen)
        assert group["wins"] == sum(chance > 0.5 for chance in chosen)
        assert group["expected_wins"] == pytest.approx(sum(max(chance, 1 - chance) for chance in chosen))


def test_eligibility_follows_the_ratings_up_to_a_date_and_the_given_limits(lite):
    """The ratings go 1522.5, then down to 1500.2."""
    lite.load("date,winner,loser,length\n2025-03-01,A,B,9\n2025-03-02,B,A,9\n")
    lite.players("Veteran", opening={"rating": 1600, "matches": 10, "date": "2025-01-01"})

    def answer(player, **limits):
        """Return the verdict, and the id of the match that decides it."""
        found = lite.get(f"/players/{player}/eligibility", **limits)
        return found["eligible"], (found["deciding_match"] or {}).get("match_id")

    assert answer(1) == ("yes", None)
    assert answer(1, ceiling=1520, window=1) == ("yes", None)
    assert answer(1, below=1510, as_of="2025-02-28") == ("yes", None)
    assert answer(1, ceiling=1520) == ("no", 1)
    assert answer(1, below=1510, as_of="2025-03-01") == ("no", 1)
    assert answer(3) == ("unknown", None)


def test_a_player_with_only_an_opening_balance_has_it_as_the_peak(lite):
    lite.players("Veteran", opening={"rating": 1600, "matches": 10, "date": "2025-01-01"})
    profile = lite.get("/players/1/profile")
    assert profile["official"] is False
    assert profile["unlisted"] == "too_few_matches"
    assert profile["peak"]["rating"] == 1600


TOURNAMENT = """\
date,winner,loser,length,event,class,score
2025-02-01,A,B,25,,,
2025-03-01,A,C,9,NM,Mester,
2025-03-01,B,A,9,NM,Mester,
2025-03-01,D,E,5,NM,Mellom,
2025-03-01,E,D,5,NM,Mellom,w.o.
2025-04-01,C,B,7,,,
"""
CAREERS = oracle.careers([("A", "B", 25), ("A", "C", 9), ("B", "A", 9), ("D", "E", 5)])


def tally(rank, name, wins, losses):
    """Return the row that a player should have, with the rating change that the tournament gave."""
    before = CAREERS[name].after[0] if name in "AB" else 1500
    return rank, name, wins, losses, pytest.approx(CAREERS[name].after[-1] - before)


def tallies(rows):
    """Return the rows of an answer in the shape that `tally` gives."""
    return [tuple(row[key] for key in ("rank", "name", "wins", "losses", "rating_change")) for row in rows]


@pytest.fixture
def played(api):
    """Return a service that holds the tournament, in which A, B and C are of one club."""
    api.load("name,club\nA,Oslo\nB,Oslo\nC,Oslo\n")
    api.load(TOURNAMENT)
    return api


def test_an_events_report_has_each_class_by_place_with_its_gains_and_upsets(played):
    report = played.get("/events/1/report")
    top, middle = report["classes"]
    by_place = [tally(1, "B", 1, 0), tally(2, "A", 1, 1), tally(3, "C", 0, 1)]
    assert top["name"] == "Mester"
    assert top["participants"] == 3
    assert tallies(top["players"]) == by_place
    assert [row["name"] for row in top["biggest_gains"]] == ["B"]
    assert tallies(middle["players"]) == [tally(1, "D", 1, 0), tally(1, "E", 0, 1)]
    assert report["participants"] == 5
    assert report["biggest_upset"]["id"] == 3
    assert middle["biggest_upset"] is None


def test_a_clubs_table_ranks_its_members_by_their_wins_in_a_period(played):
    rows = played.everything("/clubs/1/table", since="2025-03-01", until="2025-03-31")
    assert tallies(rows) == [tally(1, "A", 1, 1), tally(1, "B", 1, 0), tally(3, "C", 0, 1)]


def test_an_events_report_and_a_clubs_table_come_as_files(played):
    for path, first in (("/events/1/report", "1,2,B"), ("/clubs/1/table", "1,1,A")):
        assert f"\r\n{first}," in played.download(path, format="csv").text
        assert [played.download(path, format=each).content[:2] for each in ("xlsx", "pdf")] == [b"PK", b"%P"]
