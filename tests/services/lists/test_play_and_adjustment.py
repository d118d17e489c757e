"""An edition tells play from corrections."""

import io
import zipfile

import pytest

from tests.support import oracle
from tests.support.site import Visitor, text_of

LIST, ADOPT = "name,rating\nAnne,1600", {"as_of": "2025-04-01", "adopt": True, "reason": "Moving in"}


def publish(api, day, **more):
    return api.post("/editions", title=f"Norpunkt {day}", as_of=day, **{"official": False} | more)


def rows_of(api, edition):
    return {row["name"]: row for row in api.everything(f"/editions/{edition['id']}/ranking")}


def lines_of(api, edition, name):
    """The cells of a file in the pack, below its headings."""
    pack = zipfile.ZipFile(io.BytesIO(api.download(f"/editions/{edition['id']}/pack").content))
    return [line.split("\t") for line in pack.read(name).decode().splitlines()[1:]]


@pytest.fixture
def first(api):
    api.players("Anne", "Brit", "Cato", "Dag")
    for pair in ((2, 1), (3, 1), (4, 2)):
        api.match(*pair, "2025-03-01", 25)
    publish(api, "2025-03-31")
    return api


def test_the_climbers_go_by_play_and_the_pack_says_what_was_corrected(first):
    first.patch("/matches/1", winner=1, loser=2, reason="A private word")
    first.match(4, 2, "2025-04-01", 1)
    rows = rows_of(first, edition := publish(first, "2025-04-30"))
    after = oracle.careers([(1, 2, 25), (3, 1, 25), (4, 2, 25), (4, 2, 1)])[4].after
    assert rows["Dag"]["play_change"] == pytest.approx(after[1] - after[0], abs=0.1)
    assert (rows["Cato"]["play_change"], rows["Cato"]["adjustment"] > 5) == (0, True)
    assert all(x["play_change"] + x["adjustment"] == pytest.approx(x["rating_change"]) for x in rows.values())
    assert [[x["name"] for x in edition[group]] for group in ("climbers", "fallers")] == [["Dag"], ["Brit"]]
    first.delete("/matches/2")
    ((_, line),) = lines_of(first, edition, "corrections.txt")
    assert line == "Anne beat Brit, to 25, on 1 March 2025. We had: Brit beat Anne, to 25, on 1 March 2025."


def test_what_was_taken_back_again_is_no_correction(first):
    first.delete(f"/imports/{first.upload('/reconciliations', LIST, **ADOPT)['id']}")
    first.post("/regulations", since="2025-01-01", k_floor=6, reason="A try")
    first.patch("/regulations/2", k_floor=7)
    first.delete("/regulations/2")
    added = first.post("/players/1/checkpoints", date="2025-04-01", rating=1600, matches=30, reason="A try")
    first.delete(f"/players/1/checkpoints/{added['id']}")
    assert lines_of(first, publish(first, "2025-04-30"), "corrections.txt") == []
    first.upload("/reconciliations", LIST, **ADOPT)
    first.patch("/regulations/1", k_floor=6)
    first.patch("/regulations/1", k_floor=7)
    assert [line[1] for line in lines_of(first, publish(first, "2025-05-31"), "corrections.txt")] == [
        "The ratings of a printed list were adopted.",
        "The regulations were changed.",
    ]


def test_a_player_who_is_corrected_into_an_old_match_is_counted_for_it(first):
    first.patch("/matches/1?rematch=true", winner=3)
    rows = rows_of(first, edition := publish(first, "2025-04-30"))
    assert (
        {name: x["matches_played"] for name, x in rows.items() if x["matches_played"]},
        edition["matches_rated"],
    ) == ({"Cato": 1}, 0)


def test_an_edition_between_two_others_counts_no_match_that_they_count(first):
    first.match(1, 2, "2025-04-01")
    first.match(1, 2, "2025-06-01")
    last = publish(first, "2025-06-30")
    first.match(3, 4, "2025-04-02")
    rows = rows_of(first, between := publish(first, "2025-04-30"))
    assert (last["matches_rated"], between["matches_rated"]) == (2, 1)
    assert (rows["Anne"]["matches_played"], rows["Anne"]["adjustment"], rows["Cato"]["matches_played"]) == (0, 0, 1)
    climbers = {x[1]: x[-1] for x in lines_of(first, between, "movers.txt") if x[0] == "Biggest climbers"}
    assert climbers == {"Anne": "", "Cato": "1"}


def test_a_returning_player_is_no_newcomer(api):
    for name, matches, day in (("Back", 241, "2020-01-01"), ("Steady", 50, "2025-01-01"), ("Fresh", 14, "2025-01-01")):
        api.players(name, opening={"rating": 1500, "matches": matches, "date": day})
    publish(api, "2025-03-31", official=True)
    api.match(1, 3, "2025-04-01")
    edition = publish(api, "2025-04-30", official=True)
    assert [[x["name"] for x in edition[group]] for group in ("newcomers", "returners")] == [["Fresh"], ["Back"]]


def test_nor_is_one_who_is_entered_only_on_coming_back(api):
    api.match(*api.players("Anne", "Brit"))
    publish(api, "2025-03-31", official=False)
    api.players("Back", opening={"rating": 1500, "matches": 241, "date": "2020-01-01"})
    api.match(1, 3, "2025-04-01")
    assert [x["name"] for x in publish(api, "2025-04-30", official=False)["returners"]] == ["Back"]


def test_an_edition_prints_no_correction_that_lies_after_its_day(api):
    api.match(*api.players("Anne", "Brit"))
    publish(api, "2025-03-31", official=False)
    api.post("/players/1/checkpoints", date="2025-06-01", rating=1600, matches=30, reason="From the list")
    editions = [publish(api, day, official=False)["id"] for day in ("2025-06-30", "2025-04-30")]
    said = "The rating of Anne was set to 1600 on 1 June 2025."
    assert [said in text_of(Visitor(api).get(f"/editions/{each}")) for each in editions] == [True, False]


def test_an_events_report_has_everyones_national_rank(first):
    ranks = {row["name"]: row["rank"] for row in first.everything("/ranking")}
    first.load("date,winner,loser,length,event,round\n2025-05-01,Anne,Dag,5,Cup,SF\n2025-05-01,Brit,Eli,5,Cup,SF")
    players = first.get("/events/1/report")["classes"][0]["players"]
    assert {x["name"]: x["national_rank"] for x in players} == {
        name: ranks.get(name) for name in ("Anne", "Brit", "Dag", "Eli")
    }


def test_so_has_the_page_of_an_event_with_no_rated_match(first):
    first.load("date,winner,loser,length,event,round,rated\n2025-05-01,Anne,Brit,5,Cup,SF,no")
    assert "Losses +/− National rank" in text_of(Visitor(first).get("/events/1"))


def test_a_withdrawn_edition_is_not_said_to_be_published(first):
    assert "is published" in text_of(Visitor(first).get("/editions/1?done=published"))
    first.delete("/editions/1")
    assert "is published" not in text_of(Visitor(first).get("/editions/1?done=published", 404))


def test_a_proof_stays_the_one_that_is_read_and_a_taken_title_is_refused_at_once(first):
    editor = Visitor(first).as_user(first)
    taken = editor.get("/publish?title=Norpunkt+2025-03-31&as_of=2025-04-30", 409).text
    assert "is published already" in taken
    assert '<a href="/editions/1">See the edition</a>' in taken
    proof = editor.get("/publish?title=Two&as_of=2025-04-30&show=all")
    assert 'name="proof"' in editor.get(f"{proof.url}&lang=en").text
    first.match(1, 2, "2025-04-01")
    again = editor.get(f"{proof.url}&offset=1")
    assert ("You must read the new proof" in text_of(again), 'name="proof"' in again.text) == (True, False)
