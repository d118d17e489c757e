"""Publishing editions: what is frozen, which edition comes before, what is counted, proofs and packs."""

import io
import zipfile
from collections import Counter
from decimal import ROUND_HALF_UP, Decimal
from typing import NamedTuple

import pypdf
import pytest

from tests.support import oracle
from tests.support.site import Visitor, text_of


class Listed(NamedTuple):
    """A player's rank and printed rating."""

    rank: int
    rating: Decimal


def official_list(log, until):
    """Return each listed player's rank and rating on a day, by name, worked out apart from the service."""
    careers = oracle.careers((row["winner"], row["loser"], row["length"]) for row in log if row["date"] <= until)
    shown = {
        name: career.rating.quantize(Decimal("0.1"), ROUND_HALF_UP)
        for name, career in careers.items()
        if career.matches >= 15
    }
    return {name: Listed(1 + sum(other > rating for other in shown.values()), rating) for name, rating in shown.items()}


def test_an_edition_is_frozen_and_the_next_shows_the_movement(api, shared, club_log):
    api.load((shared / "club-log.csv").read_bytes())
    editor = api.user("editor")
    editor.post("/editions", title="Norpunkt 2/2025", as_of="2025-06-30")
    rows = api.everything("/editions/1/ranking")
    live = api.standings(as_of="2025-06-30")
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
    gains = {name: float(now[name].rating - then[name].rating) for name in now if name in then}
    climbs = {name: then[name].rank - now[name].rank for name in now if name in then}
    movements = {
        row["name"]: (row["rank_change"], row["rating_change"], row["matches_played"], row["new"])
        for row in api.everything("/editions/2/ranking")
    }
    assert movements == {name: (climbs.get(name), gains.get(name), played[name], name not in then) for name in now}
    named = {key: [row["name"] for row in facts[key]] for key in ("climbers", "fallers", "most_active", "newcomers")}
    assert named["climbers"][:3] == sorted(gains, key=gains.get, reverse=True)[:3]
    assert named["fallers"][:3] == sorted(gains, key=gains.get)[:3]
    assert named["most_active"][:2] == [name for name, _ in played.most_common(2)]
    assert set(named["newcomers"]) == now.keys() - then.keys() != set()
    assert facts["matches_rated"] == len(period)


@pytest.fixture
def small(lite):
    """Return a service with four players, two matches in March and one in April."""
    lite.load("date,winner,loser,length\n2025-03-01,A,B,9\n2025-03-01,C,D,9\n2025-04-01,B,A,9\n")
    return lite


def publish(api, title, as_of, status=201):
    """Publish the list of everyone, and return the answer."""
    return api.post("/editions", status, title=title, as_of=as_of, official=False)


def test_a_merge_and_a_new_name_leave_an_edition_as_it_was(small):
    publish(small, "One", "2025-03-31")
    rows = small.everything("/editions/1/ranking")
    small.post("/players/3/merge", 200, duplicate_id=1, reason="One person")
    small.patch("/players/2", name="Another name")
    assert small.everything("/editions/1/ranking") == rows
    assert publish(small, "Two", "2025-04-30")["newcomers"] == []


def test_an_edition_with_nobody_on_it_is_refused_with_the_reason(small):
    assert "15 rated matches" in small.post("/editions", 422, title="One", as_of="2025-06-30")["detail"]
    assert "Nobody has a rating" in publish(small, "One", "2025-01-01", 422)["detail"]


def test_an_edition_cannot_be_dated_in_the_future(small):
    assert publish(small, "One", "2999-01-01", 422)["code"] == "future_date"


def test_a_title_is_taken_in_any_case_of_letters(small):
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


def test_latest_is_the_newest_that_stands_and_a_withdrawn_comparison_is_named(small):
    assert small.get("/editions/latest/ranking", 404)["code"] == "no_edition"
    for title, day in (("One", "2025-03-31"), ("Two", "2025-04-15"), ("Three", "2025-04-30")):
        publish(small, title, day)
    small.delete("/editions/3")
    small.delete("/editions/1")
    latest = small.get("/editions/latest")
    assert latest["id"] == 2
    assert latest["previous_title"] == "One"
    assert latest["previous_withdrawn"] is True
    assert small.everything("/editions/latest/ranking") == small.everything("/editions/2/ranking")
    assert "since One. That edition has been withdrawn since." in text_of(Visitor(small).get("/editions/latest"))


def test_each_result_is_counted_in_one_edition_however_late_it_comes(api):
    api.load("date,winner,loser,length\n2025-03-01,A,B,9\n2025-03-02,A,B,9\n2025-05-01,C,D,9\n")
    friendly = api.match("A", "C", rated=False)["id"]
    counts = [publish(api, "One", "2025-03-31")["matches_rated"]]
    api.match("A", "D", "2025-02-01")
    api.load("date,winner,loser,length\n2025-01-01,B,D,3\n")
    api.patch("/matches/1", played_on="2025-04-02")
    api.patch("/matches/2", length=5)
    api.patch("/matches/3", played_on="2025-03-15")
    api.patch(f"/matches/{friendly}", rated=True)
    counts += [publish(api, title, "2025-06-30")["matches_rated"] for title in ("Two", "Three")]
    played = {row["name"]: row["matches_played"] for row in api.everything("/editions/2/ranking")}
    assert counts == [2, 4, 0]
    assert played == {"A": 2, "B": 1, "C": 2, "D": 3}
    assert api.get("/editions/1")["matches_rated"] == 2


def test_results_that_are_taken_back_and_entered_again_are_not_counted_again(api):
    sheet = "date,winner,loser,length\n2025-02-01,A,B,9\n2025-02-01,A,C,{}\n"
    api.load(sheet.format(5))
    publish(api, "One", "2025-03-31")
    api.delete("/imports/1")
    api.load(sheet.format(7) + "2025-02-01,A,B,9\n")
    assert publish(api, "Two", "2025-06-30")["matches_rated"] == 1


def test_places_that_came_too_late_for_one_edition_are_in_the_next_ones_pack(small):
    event = small.post("/events", name="Abroad", starts_on="2025-02-01")["id"]
    publish(small, "One", "2025-03-31")
    small.expect(200, "PUT", f"/events/{event}/placings", json={"placings": [{"place": 1, "player": 1}]})
    publish(small, "Two", "2025-06-30")
    assert b"events/2025-02-01-abroad.txt" in small.download("/editions/2/pack").content


def test_what_is_published_is_what_was_proofread(small):
    edition = {"title": "One", "as_of": "2025-03-31", "official": False}
    proof = small.get("/editions/proof", **edition)["proof"]
    small.match("C", small.players("E")[0], length=4)
    small.patch("/players/4", name="Dina")
    refused = small.post("/editions", 409, **edition, proof=proof)
    assert [each["message"][:44] for each in refused["errors"][1:]] == [
        "C had 1522.5 after 1 match, and now has 1536",
        "E has come onto the list.",
        "Dina has another name or club.",
    ]
    assert small.everything("/editions") == []
    proof = small.get("/editions/proof", **edition)["proof"]
    small.match("A", "B", "2025-04-01")
    assert small.post("/editions", **edition, proof=proof[:8])["players"] == 5


def test_a_proof_is_marked_on_every_page(lite):
    lite.load(
        "name,rating,matches\n" + "".join(f"No{number}x,{1500 + number},20\n" for number in range(200)),
        date="2025-01-01",
    )
    code = lite.get("/editions/proof", title="One", as_of="2025-03-31")["proof"][:8]
    pdf = Visitor(lite).as_user(lite).get("/publish?title=One&as_of=2025-03-31&format=pdf").content
    assert [f"PROOF {code}" in page.extract_text() for page in pypdf.PdfReader(io.BytesIO(pdf)).pages] == [True] * 2
    assert f"PROOF {code}" in lite.download("/editions/proof", title="One", as_of="2025-03-31", format="txt").text


def test_the_pack_holds_the_frozen_list_and_what_has_happened_since_the_edition_before(api):
    sheet = "date,winner,loser,length,event\n"
    api.load(
        sheet + "2025-02-01,A,B,9,Old\n2025-05-01,Åse,B,9,../<b>Cup\n2025-05-01,C,B,9,Cup/b\n2025-09-01,A,C,9,Next\n"
    )
    for name, year in (("Last year", 2024), ("This year", 2025)):
        api.post("/series", name=name, since=f"{year}-01-01", until=f"{year}-12-31", rule={"win": 1})
    publish(api, "One", "2025-03-31")
    api.load(sheet + "2025-03-01,A,C,5,Late\n2025-05-01,A,C,5,b: cup!\n")
    publish(api, "Two", "2025-06-30")
    frozen = api.download("/editions/2/ranking", format="csv").content
    api.match("B", "A", "2025-06-01")
    pack = zipfile.ZipFile(io.BytesIO(api.download("/editions/2/pack").content))
    assert sorted(name[:-4] for name in pack.namelist() if name.endswith(".txt")) == [
        *("README", "corrections", "events/2025-03-01-late", "events/2025-05-01-b-cup", "events/2025-05-01-b-cup (2)"),
        *("events/2025-05-01-cup-b", "formula/chances", "formula/rating-gains", "movers"),
        *("ranking-two-2025-06-30", "records", "seasons/points-this-year-2025-12-31"),
    ]
    assert pack.read("ranking-two-2025-06-30.csv") == frozen
    assert len(pack.namelist()) == 1 + 5 + 10 * 3
    assert b"<td>&#197;se</td>" in pack.read("ranking-two-2025-06-30.html")
    assert "season tables are as of the download" in pack.read("README.txt").decode()
