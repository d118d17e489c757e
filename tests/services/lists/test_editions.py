from collections import Counter
from decimal import ROUND_HALF_UP, Decimal

import pytest

from tests.support import oracle


def official_list(log, until):
    """Name to (rank, printed rating), worked out apart from the service."""
    careers = oracle.careers((r["winner"], r["loser"], r["length"]) for r in log if r["date"] <= until)
    shown = {name: c.rating.quantize(Decimal("0.1"), ROUND_HALF_UP) for name, c in careers.items() if c.matches >= 15}
    return {name: (1 + sum(other > rating for other in shown.values()), rating) for name, rating in shown.items()}


def test_an_edition_is_frozen_and_the_next_shows_the_movement(api, shared, club_log):
    api.load((shared / "club-log.csv").read_bytes())
    editor = api.user("editor")
    editor.post("/editions", title="Norpunkt 2/2025", as_of="2025-06-30")
    rows, live = api.everything("/editions/1/ranking"), api.standings(as_of="2025-06-30")
    then = official_list(club_log, "2025-06-30")
    assert {row["name"]: row["rank"] for row in rows} == {name: rank for name, (rank, _) in then.items()}
    for file_format, start in (("csv", b"\xef\xbb\xbfrank,"), ("xlsx", b"PK"), ("pdf", b"%PDF")):
        response = api.download("/editions/1/ranking", format=file_format)
        assert response.content.startswith(start)
        assert f'"ranking-norpunkt-2-2025-2025-06-30.{file_format}"' in response.headers["content-disposition"]

    api.delete("/matches/1")
    assert api.everything("/editions/1/ranking") == rows
    assert api.standings(as_of="2025-06-30") != live

    facts = editor.post("/editions", title="Norpunkt 3/2025", as_of="2025-09-30")
    now = official_list(club_log[1:], "2025-09-30")
    period = [row for row in club_log if "2025-06-30" < row["date"] <= "2025-09-30"]
    played = Counter(row[side] for row in period for side in ("winner", "loser"))
    gains = {name: float(now[name][1] - then[name][1]) for name in now if name in then}
    assert {
        row["name"]: (row["rank_change"], row["rating_change"], row["matches_played"], row["new"])
        for row in api.everything("/editions/2/ranking")
    } == {
        name: (then[name][0] - rank if name in then else None, gains.get(name), played[name], name not in then)
        for name, (rank, _) in now.items()
    }
    named = {key: [row["name"] for row in facts[key]] for key in ("climbers", "fallers", "most_active", "newcomers")}
    assert named["climbers"][:3] == sorted(gains, key=gains.get, reverse=True)[:3]
    assert named["fallers"][:3] == sorted(gains, key=gains.get)[:3]
    assert named["most_active"][:2] == [name for name, _ in played.most_common(2)]
    assert set(named["newcomers"]) == now.keys() - then.keys() != set()
    assert facts["matches_rated"] == len(period)


@pytest.fixture
def small(lite):
    lite.load("date,winner,loser,length\n2025-03-01,A,B,9\n2025-03-01,C,D,9\n2025-04-01,B,A,9\n")
    return lite


def publish(api, title, as_of, status=201):
    return api.post("/editions", status, title=title, as_of=as_of, official=False)


def test_a_merge_and_a_new_name_leave_an_edition_as_it_was(small):
    publish(small, "One", "2025-03-31")
    rows = small.everything("/editions/1/ranking")
    small.post("/players/3/merge", 200, duplicate_id=1, reason="One person")
    small.patch("/players/2", name="Another name")
    assert small.everything("/editions/1/ranking") == rows
    assert publish(small, "Two", "2025-04-30")["newcomers"] == []


def test_refusals_give_the_reason(small):
    assert "15 rated matches" in small.post("/editions", 422, title="One", as_of="2025-06-30")["detail"]
    assert "Nobody has a rating" in publish(small, "One", "2025-01-01", 422)["detail"]
    assert publish(small, "One", "2999-01-01", 422)["code"] == "future_date"
    publish(small, "One", "2025-06-30")
    assert publish(small, "ONE", "2025-06-30", 409)["code"] == "title_taken"


def test_the_edition_before_is_of_the_same_kind_and_not_dated_later(small):
    small.players("Veteran", opening={"rating": 1600, "matches": 15, "date": "2025-01-01"})
    publish(small, "One", "2025-03-31")
    assert small.post("/editions", title="Official", as_of="2025-04-10")["previous_id"] is None
    assert publish(small, "Three", "2025-04-30")["previous_id"] == 1
    assert publish(small, "Two", "2025-04-15")["previous_id"] == 1
    assert publish(small, "Three again", "2025-04-30")["previous_id"] == 3


def test_a_withdrawn_edition_is_hidden_and_not_compared_with(small):
    publish(small, "One", "2025-03-31")
    publish(small, "Two", "2025-04-15")
    small.delete("/editions/2")
    assert small.get("/editions/2/ranking", 404)["code"] == "edition_withdrawn"
    assert publish(small, "Two", "2025-04-30")["previous_id"] == 1
    assert [edition["id"] for edition in small.everything("/editions")] == [3, 1]
