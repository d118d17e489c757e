"""Importing results and player lists: what is stored, what is refused, and what is left out as stored already."""

from datetime import date
from itertools import groupby

import pytest

from tests.support import oracle
from tests.support.client import asked, codes
from tests.support.inspecting import everything_stored
from tests.support.processes import ROOT
from tests.support.workbooks import xlsx

HEAD = "date,winner,loser,length\n"
ANNE, BRIT, CATO = "2025-03-01,Anne,Brit,7\n", "2025-03-02,Brit,Cato,5\n", "2025-03-03,Cato,Anne,9\n"


def winners(api):
    """Return the winners of the matches that count, in the order of rating."""
    return [match["winner"]["name"] for match in reversed(api.everything("/matches")) if not match["voided"]]


@pytest.mark.parametrize("saved_as", ["as it is", "Norwegian Excel", "UTF-16", "xlsx"])
def test_the_club_log_gives_the_same_ratings_in_every_file_format(api, shared, club_log, club_log_standings, saved_as):
    rows = [[date.fromisoformat(row["date"]), row["winner"], row["loser"], int(row["length"])] for row in club_log]
    lines = [f"{day:%d.%m.%Y};{winner};{loser};{length}\r\n" for day, winner, loser, length in rows]
    text = "Dato;Vinner;Taper;Lengde\r\n" + "".join(lines)
    if saved_as == "as it is":
        content = (shared / "club-log.csv").read_bytes()
    elif saved_as == "Norwegian Excel":  # Windows-1252 has no Č, so Excel writes UTF-8 with a BOM, or loses the letter.
        content = text.replace("Č", "C").encode("cp1252")
        club_log_standings = {name.replace("Č", "C"): value for name, value in club_log_standings.items()}
    elif saved_as == "UTF-16":
        content = text.replace(";", "\t").encode("utf-16")
    else:
        content = xlsx([["Dato", "Vinner", "Taper", "ML"], *rows])
    receipt = api.load(content)
    assert receipt["matches"] == 1400
    assert len(receipt["new_players"]) == 39
    assert receipt["warnings"] == []
    assert api.standings() == club_log_standings


def test_the_club_log_goes_in_evening_by_evening_and_only_a_repeated_day_is_asked_about(
    lite, club_log, club_log_standings
):
    earlier_days = []
    asked_about = 0
    for _, rows in groupby(club_log, lambda row: row["date"]):
        lines = [",".join(row.values()) + "\n" for row in rows]
        results = sorted(line.partition(",")[2] for line in lines)
        if results in earlier_days:
            assert asked(lite.load(HEAD + "".join(lines), 409)) == ["same_evening"]
            asked_about += 1
            lite.load(HEAD + "".join(lines), accept="same_evening")
        else:
            lite.load(HEAD + "".join(lines))
        earlier_days.append(results)
    assert 0 < asked_about < len(earlier_days) / 10
    assert lite.standings() == club_log_standings


@pytest.mark.parametrize("language", ["en", "nb"])
def test_the_template_that_users_download_imports_without_a_warning(lite, language):
    receipt = lite.load((ROOT / "app/web/static" / f"template-{language}.csv").read_bytes())
    assert receipt["matches"] == 3
    assert receipt["ignored_columns"] == []
    assert receipt["warnings"] == []


def test_all_faults_come_at_once_and_nothing_is_stored(api):
    before = everything_stored(api)
    faulty = "2025-03-01,Anne,anne,7\n2999-01-01,Anne,Brit,7\n2025-03-01,Anne,Brit,100\n2025-03-01,Anne,ukjent,7\n"
    problem = api.load(HEAD + ANNE + faulty * 30, 422)
    assert problem["error_count"] == 120
    assert len(problem["errors"]) == 100
    first = [(each["code"], each["row"]) for each in problem["errors"][:4]]
    assert first == [("same_player", 3), ("future_date", 4), ("invalid_length", 5), ("not_a_name", 6)]
    assert everything_stored(api).count("Anne") == before.count("Anne") == 0
    receipt = api.load(HEAD + ANNE + faulty, skip_faulty=True)
    assert receipt["matches"] == 1
    assert [each["row"] for each in receipt["skipped"]] == [3, 4, 5, 6]


def test_rows_pass_the_same_rules_as_a_posted_match(lite):
    lite.players("Anne", opening={"rating": 1600, "matches": 5, "date": "2025-03-02"})
    text = "date,winner,loser,length,score\n2025-03-01,Anne,Brit,7,\n"
    text += "2025-03-05,Anne,Brit,7,6-5\n2025-03-05,Anne,Brit,7,11-3"
    assert codes(lite.load(text, 422)["errors"]) == ["impossible_score"]
    assert codes(lite.load(text, 409, skip_faulty=True)["questions"]) == ["behind_checkpoint"]
    assert codes(lite.load(text, skip_faulty=True, accept="behind_checkpoint")["warnings"]) == ["unusual_score"]


def test_a_date_outside_the_event_gives_a_warning_as_in_a_posted_match(lite):
    event = lite.post("/events", name="NM", starts_on="2025-03-01")["id"]
    for options in ({"event_id": event}, {"event": "nm"}):
        warnings = lite.load(HEAD + ANNE + BRIT, 200, dry_run=True, **options)["warnings"]
        assert [(each["code"], each["row"]) for each in warnings] == [("outside_event", 3)]


def test_a_dry_run_shows_what_would_happen(api):
    receipt = api.load(HEAD + CATO, 200, dry_run=True)
    assert receipt["id"] is None
    assert receipt["matches"] == 1
    assert receipt["new_players"] == ["Cato", "Anne"]
    assert [(each["name"], each["change"]) for each in receipt["rating_changes"]] == [("Cato", 22.5), ("Anne", -22.5)]
    assert api.everything("/players") == api.everything("/imports") == []


def test_an_option_that_is_sent_in_the_body_is_refused_and_not_passed_over(lite):
    problem = lite.expect(422, "POST", "/imports", files={"file": HEAD + ANNE}, data={"dry_run": "true"})
    assert problem["errors"][0]["field"] == "dry_run"


def test_each_stored_match_accounts_for_one_equal_row_and_further_equal_rows_are_added(api):
    other_club = api.user("secretary", api.post("/clubs", name="Oslo")["id"])
    assert other_club.load(HEAD + ANNE * 2 + BRIT)["matches"] == 3
    longer = HEAD + ANNE * 3 + BRIT + CATO
    assert [each.get("row") for each in api.load(longer, 409)["errors"]] == [None, 2, 3, 5]
    assert api.load(longer, on_overlap="skip")["matches"] == 2
    assert api.load(longer, on_overlap="skip")["matches"] == 0
    assert winners(api) == ["Anne", "Anne", "Anne", "Brit", "Cato"]
    assert api.load(longer, on_overlap="add")["matches"] == 5


def test_a_row_that_was_corrected_or_voided_does_not_come_back(api):
    api.load(HEAD + ANNE + BRIT)
    api.patch("/matches/1", length=9)
    api.delete("/matches/2")
    assert api.load(HEAD + ANNE + BRIT + CATO, on_overlap="skip")["matches"] == 1


def test_a_friendly_accounts_for_the_row_that_is_a_friendly(lite):
    lite.match(*lite.players("Anne", "Brit"), rated=False)
    lite.load("winner,loser,rated\nAnne,Brit,yes\nAnne,Brit,no\n", date="2025-03-01", length=7, on_overlap="skip")
    assert lite.get("/players/1")["matches"] == 1


def test_the_season_sheet_is_not_counted_twice_after_a_new_name_or_anonymising(api):
    api.load(HEAD + ANNE)
    api.patch("/players/1", name="Anne Li")
    assert api.load(HEAD + ANNE)["matches"] == 0
    assert "is now named Anne Li" in api.load(HEAD + ANNE * 2, 422)["detail"]
    api.post("/players/2/anonymise", 200, reason="Asked")
    receipt = api.load(HEAD + ANNE)
    assert receipt["matches"] == 0
    assert receipt["new_players"] == []


def test_what_is_no_name_makes_no_player(lite):
    junk = ["#N/A", "#REF!", "(bye)", '-"-', "7-3", "Sum"]
    receipt = lite.load("navn\tklubb\n" + "\n".join([*junk, "Ola Hansen, Jr."]), skip_faulty=True)
    assert codes(receipt["skipped"]) == ["not_a_name"] * 6
    assert receipt["new_players"] == ["Ola Hansen, Jr."]


def test_undoing_a_player_list_keeps_later_corrections(api):
    api.players("Liv", "Tor")
    api.load("name,club,member number,alias\nLiv,Oslo,777,livlig\nTor,Oslo,1,tordenskjold\n")
    api.patch("/players/1", member_number="888")
    api.delete("/imports/1")
    found = [(player["club"], player["member_number"], player["aliases"]) for player in api.everything("/players")]
    assert found == [(None, "888", []), (None, None, [])]


def test_an_undone_import_no_longer_overlaps(api):
    api.load(HEAD + BRIT)
    receipt = api.load(HEAD + ANNE + CATO)
    assert api.delete(f"/imports/{receipt['id']}")["undone"]
    assert api.standings() == oracle.standings([("Brit", "Cato", 5)])
    api.delete(f"/imports/{receipt['id']}", 409)
    assert api.load(HEAD + ANNE + CATO)["matches"] == 2


@pytest.mark.parametrize(
    ("rounds", "stages", "order"),
    [("10 R2 1", "a a a", "CBA"), ("3 finale 1", "a a a", "CAB"), ("3 2 1", "a a b", "ABC")],
)
def test_a_day_is_entered_by_round_where_it_has_one_stage_and_numbered_rounds(lite, rounds, stages, order):
    rows = [
        f"{winner},Z,{label},{stage}"
        for winner, label, stage in zip("ABC", rounds.split(), stages.split(), strict=True)
    ]
    lite.load("\n".join(["winner,loser,round,stage", *rows]), date="2025-03-01", length=7)
    assert winners(lite) == list(order)


def test_a_file_sorted_newest_first_asks_nothing_where_nobody_plays_twice_in_a_day(lite):
    assert lite.load(HEAD + CATO + BRIT + "2025-03-02,Anne,Dina,7\n" + ANNE)["warnings"] == []
    assert winners(lite) == ["Anne", "Brit", "Anne", "Cato"]


def test_a_retry_with_the_same_key_gets_the_first_receipt(api):
    def send(status, sheet, **query):
        sent = {"files": {"file": ("a.csv", sheet)}, "params": {"create_players": True, "on_overlap": "add"} | query}
        return api.expect(status, "POST", "/imports", headers={"Idempotency-Key": "march"}, **sent)

    send(200, HEAD + BRIT, dry_run=True)
    assert send(201, HEAD + ANNE) == send(201, HEAD + ANNE)
    assert send(422, HEAD + BRIT)["code"] == "idempotency_key_reused"
    assert winners(api) == ["Anne"]


def test_an_event_is_found_by_name_or_created(lite):
    lite.load(HEAD + ANNE + CATO, event="Vårcup", events="one")
    lite.load(HEAD + BRIT, event="VÅRCUP")
    assert [(each["name"], each["starts_on"], each["ends_on"]) for each in lite.everything("/events")] == [
        ("Vårcup", "2025-03-01", "2025-03-03")
    ]
    assert len(lite.everything("/matches", event_id=1)) == 3


def test_a_near_name_is_suggested_or_asked_about_and_never_merged(api):
    api.players("Bjørn Ås", "Kari Li")
    text = HEAD + '2025-03-01,Bjoern Aas,"LI, kari",7\n'
    assert "closest are: Bjørn Ås" in api.load(text, 422, create_players=False)["detail"]
    assert api.load(text, 200, dry_run=True, player="Bjoern Aas=1")["new_players"] == []
    assert asked(api.load(text, 409)) == ["similar_name"]
    assert api.load(text, accept="similar_name")["new_players"] == ["Bjoern Aas"]


def test_namesakes_need_their_numbers(api):
    api.load("navn;medlemsnr\nOla Hansen;1\nOla Hansen;2\nKari;3\n")
    assert api.load(HEAD + "2025-03-01,Ola Hansen,Kari,7", 422)["code"] == "ambiguous_player"
    numbered = "dato;vinner;medlemsnr;taper;ml\n1.3.25;Ola Hansen;{};Kari;7"
    assert api.load(numbered.format(3), 422)["code"] == "name_and_number_differ"
    api.load(numbered.format(2))
    api.load(HEAD + "2025-03-02,Ola Hansen (#1),Ola Hansen (#2),7")
    assert [player["matches"] for player in api.everything("/players", q="ola")] == [1, 2]


def test_a_player_list_adds_and_fills_in_and_is_undone(api):
    api.players("Kari Li")
    text = "Navn;Klubb;Medlemsnr;Rating;Kamper\nÅs, Bjørn;Oslo;214;1 650,5;120\nKari Li;Oslo;7;;\n"
    assert api.load(text, 422)["code"] == "incomplete_opening"
    receipt = api.load(text, date="2025-01-01")
    found = [
        (player["name"], player["club"], player["member_number"], player["rating"], player["matches"])
        for player in api.everything("/players")
    ]
    assert found == [("Bjørn Ås", "Oslo", "214", 1650.5, 120), ("Kari Li", "Oslo", "7", 1500, 0)]
    assert api.delete(f"/imports/{api.load(text, date='2025-01-01')['id']}")["overlapping"] == 2
    assert api.load(text.replace("650", "750"), 422, date="2025-01-01")["code"] == "player_differs"
    api.delete(f"/imports/{receipt['id']}")
    assert [(player["name"], player["club"], player["member_number"]) for player in api.everything("/players")] == [
        ("Kari Li", None, None)
    ]


def test_an_upload_with_too_many_bytes_or_rows_is_refused(lite):
    assert lite.load(b"x" * (20 * 2**20 + 1), 413)["code"] == "too_large"
    assert lite.load(HEAD + ANNE * 200_001, 413)["code"] == "too_many_rows"
    assert lite.load(HEAD + ANNE)["matches"] == 1
