"""An edition tells play from corrections."""

import io
import zipfile
from random import Random

import pytest

from tests.support import oracle
from tests.support.clock import TODAY
from tests.support.site import Visitor, text_of

PRINTED_LIST = "name,rating\nAnne,1600"
ADOPT = {"as_of": "2025-04-01", "adopt": True, "reason": "Moving in"}


def publish(api, day, **more):
    """Publish an edition of a day, by default the list of everyone, and return its facts."""
    return api.post("/editions", title=f"Norpunkt {day}", as_of=day, **{"official": False} | more)


def rows_of(api, edition):
    """Return an edition's rows by name."""
    return {row["name"]: row for row in api.everything(f"/editions/{edition['id']}/ranking")}


def names_in(rows):
    """Return the players' names in some rows."""
    return [row["name"] for row in rows]


def lines_of(api, edition, name):
    """Return the cells of a file in an edition's pack, below its headings."""
    pack = zipfile.ZipFile(io.BytesIO(api.download(f"/editions/{edition['id']}/pack").content))
    return [line.split("\t") for line in pack.read(name).decode().splitlines()[1:]]


@pytest.fixture
def published(api):
    """Return a service with four players, three matches in March, and an edition of 31 March."""
    api.players("Anne", "Brit", "Cato", "Dag")
    for pair in ((2, 1), (3, 1), (4, 2)):
        api.match(*pair, "2025-03-01", 25)
    publish(api, "2025-03-31")
    return api


def test_the_climbers_go_by_play_and_the_pack_says_what_was_corrected(published):
    published.patch("/matches/1", winner=1, loser=2, reason="A private word")
    published.match(4, 2, "2025-04-01", 1)
    edition = publish(published, "2025-04-30")
    rows = rows_of(published, edition)
    after = oracle.careers([(1, 2, 25), (3, 1, 25), (4, 2, 25), (4, 2, 1)])[4].after
    assert rows["Dag"]["play_change"] == pytest.approx(after[1] - after[0], abs=0.1)
    assert rows["Cato"]["play_change"] == 0
    assert rows["Cato"]["adjustment"] > 5
    assert all(row["play_change"] + row["adjustment"] == pytest.approx(row["rating_change"]) for row in rows.values())
    assert names_in(edition["climbers"]) == ["Dag"]
    assert names_in(edition["fallers"]) == ["Brit"]
    published.delete("/matches/2")
    ((_, line),) = lines_of(published, edition, "corrections.txt")
    assert line == "Anne beat Brit, to 25, on 1 March 2025. We had: Brit beat Anne, to 25, on 1 March 2025."


def test_what_was_taken_back_again_is_no_correction(published):
    published.delete(f"/imports/{published.upload('/reconciliations', PRINTED_LIST, **ADOPT)['id']}")
    published.post("/regulations", since="2025-01-01", k_floor=6, reason="A try")
    published.patch("/regulations/2", k_floor=7)
    published.delete("/regulations/2")
    added = published.post("/players/1/checkpoints", date="2025-04-01", rating=1600, matches=30, reason="A try")
    published.delete(f"/players/1/checkpoints/{added['id']}")
    assert lines_of(published, publish(published, "2025-04-30"), "corrections.txt") == []
    published.upload("/reconciliations", PRINTED_LIST, **ADOPT)
    published.patch("/regulations/1", k_floor=6)
    published.patch("/regulations/1", k_floor=7)
    assert [text for _, text in lines_of(published, publish(published, "2025-05-31"), "corrections.txt")] == [
        "The ratings of a printed list were adopted.",
        "K's floor is 7 from the beginning. It was 5.",
    ]


def test_the_pack_tells_of_late_results_and_new_rules_and_no_later_name_changes_it(published):
    published.match(3, 4, "2025-03-20", 5)
    published.post("/regulations", since="2025-04-10", min_matches=10, reason="The board")
    edition = publish(published, "2025-04-30")
    published.patch("/players/3", name="Cato Berg")
    assert [text for _, text in lines_of(published, edition, "corrections.txt")] == [
        "Entered late: Cato beat Dag, to 5, on 20 March 2025.",
        "Matches to be on the official list is 10 from 10 April 2025. It was 15.",
    ]
    published.post("/players/3/anonymise", 200, reason="Asked")
    assert "Cato" not in str(lines_of(published, edition, "corrections.txt"))
    assert "Cato" not in text_of(Visitor(published, "nb").get(f"/editions/{edition['id']}"))


def test_the_pack_tells_of_a_match_that_a_correction_has_brought_into_the_edition_before(published):
    later = published.match(3, 4, "2025-04-20", 5)
    published.delete("/matches/1")
    publish(published, "2025-04-10")
    published.post("/matches/1/restore", 200, reason="It was played")
    published.patch(f"/matches/{later['id']}", played_on="2025-03-20")
    edition = publish(published, "2025-04-30")
    assert [text for _, text in lines_of(published, edition, "corrections.txt")] == [
        "The edition before lacked this: Brit beat Anne, to 25, on 1 March 2025.",
        "The edition before lacked this: Cato beat Dag, to 5, on 20 March 2025.",
    ]


def test_the_pack_tells_of_the_results_that_went_with_an_undone_import_and_are_not_entered_again(api):
    api.players("Anne", "Brit", "Cato")
    rows = ("2025-03-01,Anne,Brit,7", "2025-03-02,Brit,Cato,5", "2025-03-03,Cato,Anne,9", "2025-03-04,Anne,Cato,3")
    import_id = api.load("\n".join(("date,winner,loser,length", *rows)))["id"]
    api.delete("/matches/3")
    api.delete("/matches/1")
    api.post("/matches/1/restore", 200, reason="It was right")
    publish(api, "2025-03-31")
    api.delete(f"/imports/{import_id}")
    api.match("Brit", "Cato", "2025-03-02", 5)
    api.match("Cato", "Anne", "2025-03-04", 3)
    assert [line[1] for line in lines_of(api, publish(api, "2025-04-30"), "corrections.txt") if line[1:]] == [
        "No longer counts: Anne beat Brit, to 7, on 1 March 2025.",
        "Cato beat Anne, to 3, on 4 March 2025. We had: Anne beat Cato, to 3, on 4 March 2025.",
        "An earlier import was undone.",
    ]


def test_the_corrections_tell_namesakes_apart(published):
    published.players("Anne", member_number="7")
    published.patch("/matches/1", loser=5)
    edition = publish(published, "2025-04-30")
    ((_, text),) = lines_of(published, edition, "corrections.txt")
    assert text == "Brit beat Anne (#7), to 25, on 1 March 2025. We had: Brit beat Anne (id 1), to 25, on 1 March 2025."
    published.post("/players/5/anonymise", 200, reason="Asked")
    assert "#7" not in text_of(Visitor(published).get(f"/editions/{edition['id']}"))


def test_a_proof_covers_the_corrections(published):
    query = {"title": "Two", "as_of": "2025-04-30", "official": False}
    published.patch("/regulations/1", beginners_below=1400)
    proof = published.get("/editions/proof", **query)["proof"]
    published.patch("/regulations/1", beginners_below=1450)
    assert published.post("/editions", 409, **query, proof=proof)["code"] == "proof_outdated"


def test_a_late_result_behind_an_adopted_list_makes_no_climber(published):
    published.upload("/reconciliations", "name,rating\nAnne,1600\nBrit,1400", **ADOPT)
    publish(published, "2025-04-02")
    published.match(1, 2, "2025-03-15")
    edition = publish(published, "2025-04-30")
    assert (edition["climbers"], edition["fallers"]) == ([], [])


def test_a_wrong_winner_who_is_corrected_is_no_climber(published):
    wrong = published.match(3, 4, "2025-04-01")
    published.patch(f"/matches/{wrong['id']}", winner=4, loser=3)
    edition = publish(published, "2025-04-30")
    assert (names_in(edition["climbers"]), names_in(edition["fallers"])) == (["Dag"], ["Cato"])
    assert {row["adjustment"] for row in rows_of(published, edition).values()} == {0}


@pytest.mark.parametrize("seed", range(3))
def test_whatever_happens_the_parts_add_up_and_only_a_players_own_matches_change_their_play(lite, seed):
    dice = Random(seed)
    ids = lite.players(*(f"{name} Lund" for name in ("Anne", "Brit", "Cato", "Dag", "Eli", "Finn", "Gro", "Hans")))
    pairs = {}

    def enter(month):
        pair = dice.sample(ids, 2)
        day = f"2025-0{month}-{dice.randint(10, 28)}"
        pairs[lite.match(*pair, day, dice.choice((3, 5, 7)))["id"]] = pair
        return pair

    def correct():
        match_id = dice.choice(sorted(pairs))
        pairs[match_id].reverse()
        winner, loser = pairs[match_id]
        lite.patch(f"/matches/{match_id}?rematch=true&accept=behind_checkpoint", winner=winner, loser=loser)
        return pairs[match_id]

    def void():
        match_id = dice.choice(sorted(pairs))
        lite.delete(f"/matches/{match_id}")
        return pairs.pop(match_id)

    def merge():
        (twin,) = lite.players(f"Twin {dice.getrandbits(40):x}")
        player, opponent = dice.sample(ids, 2)
        lite.match(twin, opponent, "2025-04-05")
        lite.post(f"/players/{player}/merge?accept=same_matches", 200, duplicate_id=twin, reason="One")
        return player, opponent

    def checkpoint():
        day = f"2025-0{dice.randint(3, 4)}-{dice.randint(10, 28)}"
        sent = {"date": day, "rating": dice.randint(1400, 1600), "matches": 20, "reason": "Printed"}
        lite.send("POST", f"/players/{dice.choice(ids)}/checkpoints", json=sent)
        return ()

    def regulate():
        lite.patch("/regulations/1", k_floor=dice.uniform(4, 8))
        return ()

    def play():
        rows = lite.get("/editions/proof", title="Next", as_of=str(TODAY), official=False)["rows"]
        printed = {row["player_id"]: row for row in rows if row["play_change"] is not None}
        for row in printed.values():
            assert row["play_change"] + row["adjustment"] == pytest.approx(row["rating_change"])
        shown = dice.choice(sorted(printed))
        if printed[shown]["play_change"]:
            figure = f"{printed[shown]['play_change']:+.1f}".replace("-", "−")
            assert f"{figure} from own play" in text_of(Visitor(lite).get(f"/players/{shown}"))
        return {player: row["play_change"] for player, row in printed.items()}

    for _ in range(25):
        enter(3)
    publish(lite, "2025-03-31")
    before = play()
    assert set(before.values()) == {0}
    for _ in range(30):
        concerned = dice.choice((lambda: enter(3), lambda: enter(4), correct, void, merge, checkpoint, regulate))()
        after = play()
        for player in before.keys() & after.keys() - set(concerned):
            assert after[player] == before[player]
        before = after
    assert any(before.values())


def test_a_player_who_is_corrected_into_an_old_match_is_counted_for_it(published):
    published.patch("/matches/1?rematch=true", winner=3)
    edition = publish(published, "2025-04-30")
    rows = rows_of(published, edition)
    assert {name: row["matches_played"] for name, row in rows.items() if row["matches_played"]} == {"Cato": 1}
    assert edition["matches_rated"] == 0


def test_an_edition_between_two_others_counts_no_match_that_they_count(published):
    published.match(1, 2, "2025-04-01")
    published.match(1, 2, "2025-06-01")
    last = publish(published, "2025-06-30")
    published.match(3, 4, "2025-04-02")
    between = publish(published, "2025-04-30")
    rows = rows_of(published, between)
    assert last["matches_rated"] == 2
    assert between["matches_rated"] == 1
    assert rows["Anne"]["matches_played"] == 0
    assert rows["Anne"]["adjustment"] == 0
    assert rows["Cato"]["matches_played"] == 1
    movers = lines_of(published, between, "movers.txt")
    climbers = {name: played for group, name, *_, played in movers if group == "Biggest climbers"}
    assert climbers == {"Anne": "", "Cato": "1"}


def test_a_returning_player_is_no_newcomer(api):
    for name, matches, day in (("Back", 241, "2020-01-01"), ("Steady", 50, "2025-01-01"), ("Fresh", 14, "2025-01-01")):
        api.players(name, opening={"rating": 1500, "matches": matches, "date": day})
    publish(api, "2025-03-31", official=True)
    api.match(1, 3, "2025-04-01")
    edition = publish(api, "2025-04-30", official=True)
    assert names_in(edition["newcomers"]) == ["Fresh"]
    assert names_in(edition["returners"]) == ["Back"]


def test_a_veteran_who_is_entered_only_on_coming_back_is_a_returner(api):
    api.match(*api.players("Anne", "Brit"))
    publish(api, "2025-03-31", official=False)
    api.players("Back", opening={"rating": 1500, "matches": 241, "date": "2020-01-01"})
    api.match(1, 3, "2025-04-01")
    edition = publish(api, "2025-04-30", official=False)
    assert names_in(edition["returners"]) == ["Back"]


def test_an_edition_prints_no_correction_that_lies_after_its_day(api):
    api.match(*api.players("Anne", "Brit"))
    publish(api, "2025-03-31", official=False)
    api.post("/players/1/checkpoints", date="2025-06-01", rating=1600, matches=30, reason="From the list")
    june = publish(api, "2025-06-30", official=False)
    april = publish(api, "2025-04-30", official=False)
    correction = "The rating of Anne was set to 1600 on 1 June 2025."
    assert correction in text_of(Visitor(api).get(f"/editions/{june['id']}"))
    assert correction not in text_of(Visitor(api).get(f"/editions/{april['id']}"))


def test_an_events_report_has_everyones_national_rank(published):
    ranks = {row["name"]: row["rank"] for row in published.everything("/ranking")}
    published.load("date,winner,loser,length,event,round\n2025-05-01,Anne,Dag,5,Cup,SF\n2025-05-01,Brit,Eli,5,Cup,SF")
    players = published.get("/events/1/report")["classes"][0]["players"]
    assert {row["name"]: row["national_rank"] for row in players} == {
        name: ranks.get(name) for name in ("Anne", "Brit", "Dag", "Eli")
    }


def test_the_page_of_an_event_with_no_rated_match_has_the_national_ranks(published):
    published.load("date,winner,loser,length,event,round,rated\n2025-05-01,Anne,Brit,5,Cup,SF,no")
    assert "Losses +/− National rank" in text_of(Visitor(published).get("/events/1"))


def test_a_withdrawn_edition_is_not_said_to_be_published(published):
    assert "is published" in text_of(Visitor(published).get("/editions/1?done=published"))
    published.delete("/editions/1")
    assert "is published" not in text_of(Visitor(published).get("/editions/1?done=published", 404))


def test_a_taken_title_is_refused_before_the_proof_is_shown(published):
    editor = Visitor(published).as_user(published)
    taken = editor.get("/publish?title=Norpunkt+2025-03-31&as_of=2025-04-30", 409).text
    assert "is published already" in taken
    assert '<a href="/editions/1">See the edition</a>' in taken


def test_a_proof_cannot_be_published_once_the_list_has_changed_while_it_is_read(published):
    editor = Visitor(published).as_user(published)
    proof = editor.get("/publish?title=Two&as_of=2025-04-30&show=all")
    assert 'name="proof"' in editor.get(f"{proof.url}&lang=en").text
    published.match(1, 2, "2025-04-01")
    again = editor.get(f"{proof.url}&offset=1")
    assert "You must read the new proof" in text_of(again)
    assert 'name="proof"' not in again.text
