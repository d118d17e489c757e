"""A sender is a club's program or sheet. It sends its matches again and again, while officers correct them here."""

import pytest

from app.services.operations import verification
from tests.support import oracle
from tests.support.client import asked, choices
from tests.support.site import Visitor, fields_of

KARI, OLA, EVA = "Kari Nordmann", "Ola Berg", "Eva Lund"
DAY = "2025-03-01"
MATCH = {"played_on": DAY, "winner": KARI, "loser": OLA, "length": 7}
SWAPPED = {"winner": OLA, "loser": KARI}


def by_a_post(user, match, answers):
    return user.send("POST", f"/matches?{answers}", json=match | {"external_id": "a"})


def by_a_batch(user, match, answers):
    return user.send("POST", f"/matches/batch?{answers}", json={"matches": [match | {"external_id": "a"}]})


def by_a_sheet(user, match, answers, external_id=""):
    score = f"{match['winner_score']}-{match['loser_score']}" if "winner_score" in match else ""
    cells = [*(match[name] for name in MATCH), score, match.get("round", ""), external_id]
    content = "date,winner,loser,length,score,round,external id\n" + ",".join(map(str, cells)) + "\n"
    return user.send("POST", f"/imports?{answers}", files={"file": ("sheet.csv", content)})


def by_a_sheet_with_ids(user, match, answers):
    return by_a_sheet(user, match, answers, "a")


@pytest.fixture
def club(api):
    api.load(f"name,club\n{KARI},Oslo\n{OLA},Oslo\n{EVA},Bergen\n")
    api.oslo, api.bergen = api.user("secretary", 1), api.user("secretary", 2)
    return api


@pytest.fixture(params=[by_a_post, by_a_batch, by_a_sheet, by_a_sheet_with_ids])
def send(request, club):
    """Sends Oslo's version of the one match, with some facts changed, and returns the codes of the questions."""

    def send_a_version(answers="", user=club.oslo, **changes):
        response = request.param(user, MATCH | changes, answers)
        assert response.status_code in (201, 409), response.text
        return asked(response.json()) if response.status_code == 409 else []

    return send_a_version


def the_match(api):
    """Return the winner's id, the length, the loser's score and the round of the one match that is stored."""
    [match] = api.everything("/matches")
    with api.archive.reading() as tx:
        assert verification.verify(tx).differences == []
    return match["winner"]["id"], match["length"], match["loser_score"], match["round"]


@pytest.mark.parametrize("answers", ["", "on_edit=correct", "on_edit=keep", "on_edit=correct&on_conflict=correct"])
def test_a_row_that_is_as_last_sent_leaves_an_officers_correction(club, send, answers):
    send()
    club.patch("/matches/1", **SWAPPED)
    assert send(answers) == []
    assert the_match(club) == (2, 7, None, None)
    assert club.standings() == oracle.standings([(OLA, KARI, 7)])


def test_a_senders_edit_changes_only_the_field_that_it_has_edited(club, send):
    send(round="1")
    club.patch("/matches/1", **SWAPPED)
    assert send(round="2") == ["edited_row"]
    assert send("on_edit=correct", round="2") == []
    assert the_match(club) == (2, 7, None, "2")


@pytest.mark.parametrize(("answer", "stored"), [("keep", (2, 7, None, None)), ("correct", (1, 9, None, None))])
def test_an_edit_of_what_an_officer_has_corrected_is_asked_once(club, send, answer, stored):
    send()
    club.patch("/matches/1", **SWAPPED)
    assert send("on_edit=correct", length=9) == ["edited_twice"]
    assert the_match(club) == (2, 7, None, None)
    assert send(f"on_conflict={answer}", length=9) == []
    assert send(length=9) == []
    assert the_match(club) == stored


def test_a_sender_that_makes_the_officers_own_correction_is_not_asked(club, send):
    send()
    club.patch("/matches/1", length=9)
    assert send(length=9) == []
    assert the_match(club) == (1, 9, None, None)


def test_a_score_that_an_officer_has_added_stays_while_the_new_version_fits_it(club, send):
    send()
    club.patch("/matches/1", winner_score=7, loser_score=3)
    assert send("on_edit=correct", round="2") == []
    assert the_match(club) == (1, 7, 3, "2")
    assert send("on_edit=correct", round="2", **SWAPPED) == ["edited_twice"]


def test_the_names_of_an_unchanged_row_are_not_looked_up_again(club, send):
    send()
    club.patch("/players/1", name="Kari Li")
    club.post("/players?accept=similar_name", name=OLA, club_id=1, member_number="9")
    assert send() == []
    assert the_match(club) == (1, 7, None, None)


def test_a_voided_match_stays_voided(club, send):
    send()
    club.delete("/matches/1")
    assert send("on_edit=correct") == []
    assert club.standings() == {}


def test_a_name_means_the_player_who_stays_after_a_merge(club, send):
    send()
    club.post("/players/3/merge", 200, duplicate_id=1, reason="One person")
    assert send() == []
    assert send("on_edit=correct", length=9) == []
    assert the_match(club) == (3, 9, None, None)


def test_what_one_club_has_sent_or_answered_does_not_count_for_another(club, send):
    send()
    assert send("on_edit=keep", length=9) == []
    assert send(length=9) == []
    assert send(user=club.bergen, length=9) in (["already_stored"], ["edited_row"])
    assert send(user=club.bergen) in (["already_stored"], ["overlap"])


def test_a_name_that_one_club_has_answered_for_is_unknown_to_another(club):
    nickname = MATCH | {"winner": "Karen"}
    assert by_a_sheet(club.oslo, nickname, "player=Karen=1").status_code == 201
    assert by_a_sheet(club.oslo, nickname | {"played_on": "2025-04-01", "length": 5}, "").status_code == 201
    refused = by_a_sheet(club.bergen, nickname | {"played_on": "2025-05-01", "length": 3}, "")
    assert (refused.status_code, refused.json()["code"]) == (422, "unknown_player")


def test_a_match_that_one_club_lets_count_is_asked_about_when_it_leaves_anothers_sheet(club):
    heading, stays, leaves = "date,winner,loser,length\n", f"{DAY},{KARI},{OLA},7\n", f"{DAY},{EVA},{OLA},5\n"
    club.oslo.load(heading + stays + leaves)
    club.load(heading + stays + leaves, on_overlap="skip")
    club.oslo.load(heading + stays, on_missing="keep")
    assert asked(club.oslo.load(heading + stays, 200, dry_run=True)) == []
    assert asked(club.load(heading + stays, 200, dry_run=True)) == ["left_the_file"]


def test_a_program_says_that_its_match_is_the_typed_one_and_is_never_asked_again(club):
    club.oslo.post("/matches", **MATCH)
    scored = MATCH | {"winner_score": 7, "loser_score": 2}
    [question] = by_a_post(club.oslo, scored, "").json()["questions"]
    assert (question["code"], question["match_id"]) == ("already_stored", 1)
    assert choices(question) == ["same_as=1", "rematch=true"]
    assert by_a_post(club.oslo, scored, "same_as=1").json()["id"] == 1
    assert by_a_post(club.oslo, scored, "").json()["id"] == 1
    assert the_match(club) == (1, 7, 2, None)
    assert [each["id"] for each in club.everything("/matches", external_id="a")] == [1]
    assert club.everything("/matches", external_id="b") == []


def test_same_as_cannot_name_an_unlike_match(club):
    club.match(EVA, OLA)
    refused = by_a_post(club.oslo, MATCH, "same_as=1")
    assert (refused.status_code, refused.json()["errors"][0]["field"]) == (422, "same_as")
    assert len(club.everything("/matches")) == 1


def test_each_row_of_a_batch_has_its_own_answer(club):
    typed = [MATCH, MATCH | {"loser": EVA}]
    club.oslo.post("/matches/batch", matches=typed)
    sent = [match | {"external_id": name} for match, name in zip(typed, "ab", strict=True)]
    questions = club.oslo.post("/matches/batch", 409, matches=sent)["questions"]
    assert [choices(each)[:2] for each in questions] == [
        ["same_as=1=1", "rematch_row=1"],
        ["same_as=2=2", "rematch_row=2"],
    ]
    assert [each["row"] for each in club.oslo.post("/matches/batch?same_as=1=1", 409, matches=sent)["questions"]] == [2]
    saved = club.oslo.post("/matches/batch?same_as=1=1&rematch_row=2", matches=sent)
    assert [each["id"] in (1, 2) for each in saved["items"]] == [True, False]
    assert club.standings() == oracle.standings([(KARI, OLA, 7), (KARI, EVA, 7), (KARI, EVA, 7)])


def test_a_sheets_edit_that_makes_two_matches_equal_is_asked_about(club):
    sheet = f"date,winner,loser,length\n{DAY},{KARI},{OLA},7\n{DAY},{KARI},{OLA},{{}}\n"
    club.oslo.load(sheet.format(5))
    assert asked(club.oslo.load(sheet.format(7), 409, on_edit="correct")) == ["already_stored"]
    club.oslo.load(sheet.format(7), on_edit="correct", rematch=True)
    assert club.standings() == oracle.standings([(KARI, OLA, 7)] * 2)


@pytest.mark.parametrize("row_count", [1, 2])
def test_a_short_sheet_that_comes_again_under_another_date_is_asked_about(club, row_count):
    results = [(KARI, OLA, 7), (EVA, OLA, 5)][:row_count]

    def sheet(day):
        return "date,winner,loser,length\n" + "".join(f"{day},{a},{b},{length}\n" for a, b, length in results)

    club.oslo.load(sheet(DAY))
    assert asked(club.oslo.load(sheet("2025-03-08"), 409)) == ["same_evening"]
    club.oslo.load(sheet("2025-03-08"), edit="2=correct")
    assert [each["played_on"] for each in club.everything("/matches")] == ["2025-03-08"] * row_count
    assert club.standings() == oracle.standings(results)


def test_an_anonymised_player_never_gets_a_newcomers_win(club):
    sheet = f"date,winner,loser,length\n{DAY},{KARI},{OLA},7\n"
    club.oslo.load(sheet)
    club.post("/players/1/anonymise", 200, reason="Asked for it")
    added = club.oslo.load(f"{sheet}{DAY},Nils Ny,{OLA},7\n")
    assert added["matches"] == 1
    winners = [each["winner"] for each in club.everything("/matches")]
    assert sorted((each["id"], each["name"] == "Nils Ny") for each in winners) == [(1, False), (4, True)]
    assert KARI not in [each["name"] for each in club.everything("/players")]


def test_a_sheet_that_grows_each_week_asks_nothing(club):
    sheet, results = "date,winner,loser,length\n", [(KARI, OLA, 7), (OLA, KARI, 7), (EVA, OLA, 5), (KARI, EVA, 3)]
    for week, (winner, loser, length) in enumerate(results):
        sheet += f"2025-03-{1 + 7 * week:02},{winner},{loser},{length}\n"
        assert club.oslo.load(sheet)["matches"] == 1
    assert club.oslo.load(sheet)["matches"] == 0
    assert club.standings() == oracle.standings(results)


@pytest.mark.parametrize("way", [by_a_post, by_a_batch])
def test_a_program_adds_a_newcomer_when_it_says_so_and_is_asked_about_a_near_name(club, way):
    newcomer = MATCH | {"winner": "Nils Ny"}
    assert way(club.oslo, newcomer, "").json()["code"] == "unknown_player"
    assert asked(way(club.oslo, MATCH | {"winner": "Kari Nordman"}, "create_players=true").json()) == ["similar_name"]
    assert len(club.everything("/players")) == 3
    assert way(club.oslo, newcomer, "create_players=true").status_code == 201
    assert club.standings() == oracle.standings([("Nils Ny", OLA, 7)])


def test_an_event_that_only_a_senders_version_names_can_be_removed(club):
    event = club.oslo.post("/events", name="Cup", starts_on=DAY)
    sent = MATCH | {"event_id": event["id"]}
    by_a_post(club.oslo, sent, "")
    club.patch("/matches/1", event_id=None)
    club.delete(f"/events/{event['id']}")
    assert by_a_post(club.oslo, sent, "on_edit=correct").status_code == 201
    assert club.get("/matches/1")["event_id"] is None


def test_a_senders_versions_follow_its_club_into_a_merge(club):
    by_a_post(club.oslo, MATCH, "")
    club.patch("/matches/1", **SWAPPED)
    club.post("/clubs/2/merge", 200, duplicate_id=1, reason="One club now")
    assert by_a_post(club.bergen, MATCH, "on_edit=correct").status_code == 201
    assert the_match(club) == (2, 7, None, None)


def test_all_of_a_pairs_matches_are_compared_however_many_they_are(club):
    many = [MATCH | {"round": f"Table {n}"} for n in range(1, 301)]
    club.oslo.post("/matches/batch", matches=many)
    [question] = club.oslo.post("/matches", 409, **many[0])["questions"]
    assert (question["code"], question["match_id"]) == ("already_stored", 1)


EVENING = "date,winner,loser,length\n" + "".join(f"{DAY},{a},{b},7\n" for a, b in [(KARI, OLA), (EVA, OLA)])


@pytest.mark.parametrize("rows_sent_again", [1, 2])
def test_a_sheet_under_another_date_is_asked_about_though_an_officer_has_voided_a_match(club, rows_sent_again):
    club.oslo.load(EVENING)
    club.delete("/matches/2")
    again = "".join(EVENING.replace(DAY, "2025-03-08").splitlines(keepends=True)[: 1 + rows_sent_again])
    assert asked(club.oslo.load(again, 409)) == ["same_evening"]
    club.oslo.load(again, edit="2=keep")
    assert club.standings() == oracle.standings([(KARI, OLA, 7)])


def test_an_evening_can_be_moved_though_an_admin_has_voided_one_of_its_matches(club):
    club.oslo.load(EVENING)
    club.delete("/matches/1")
    again = EVENING.replace(DAY, "2025-03-08")
    assert "edit=2=correct" in choices(club.oslo.load(again, 409)["questions"][0])
    club.oslo.load(again, edit="2=correct")
    assert club.get("/matches/2")["played_on"] == "2025-03-08"
    assert club.standings() == oracle.standings([(EVA, OLA, 7)])


def test_a_sheet_under_another_date_is_asked_about_though_an_officer_has_moved_a_match(club):
    club.oslo.load(EVENING)
    club.patch("/matches/2", played_on="2025-04-01")
    assert asked(club.oslo.load(EVENING.replace(DAY, "2025-03-08"), 409)) == ["same_evening"]


def test_a_question_quotes_the_row_and_says_why_a_voided_match_cannot_change(club):
    by_a_sheet(club.oslo, MATCH, "")
    club.patch("/matches/1", **SWAPPED)
    assert f"The row says: {KARI} beat {OLA}" in by_a_sheet(club.oslo, MATCH | {"round": "2"}, "").json()["detail"]
    club.delete("/matches/1")
    assert "has been voided" in by_a_sheet(club.oslo, MATCH | {"round": "2"}, "").json()["detail"]


def test_an_answer_on_the_page_does_not_overturn_a_correction_that_came_after_the_preview(club):
    club.load(EVENING)
    club.patch("/matches/1", length=9)
    admin = Visitor(club).as_user(club)
    address = admin.post("/import", pasted=EVENING.replace(",7", ",5", 1)).url.path
    shown = fields_of(admin.get(f"{address}?conflict=2=correct"), address)
    club.patch("/matches/1", **SWAPPED)
    assert "This is not what the preview showed" in admin.post(address, 409, **shown).text
    assert club.get("/matches/1")["winner"]["name"] == OLA


def test_same_as_says_so_where_the_stored_match_keeps_other_facts(club):
    by_a_sheet(club.oslo, MATCH, "")
    [differing] = club.oslo.post("/matches?same_as=1", **MATCH | {"length": 9})["warnings"]
    [filling] = club.oslo.post("/matches?same_as=1", **MATCH, winner_score=7, loser_score=3)["warnings"]
    assert ["differs from what you sent" in each["message"] for each in (differing, filling)] == [True, False]


def also_typed(club):
    club.oslo.post("/matches?same_as=1", **MATCH)


def also_reported(club):
    club.expect(200, "PATCH", "/clubs/1", json={"self_reporting": True})
    report = club.user("player", player_id=1).submit(KARI, OLA, answer="rematch=true")
    club.patch("/matches/1", played_on=report["played_on"])
    club.oslo.post(f"/submissions/{report['id']}/confirm?same_as=1", 200)


def also_in_a_merged_event(club):
    stays, goes = (club.post("/events", name=name, starts_on=DAY)["id"] for name in ("Cup", "Evening"))
    club.patch("/matches/1", event_id=stays)
    club.match(KARI, OLA, event_id=goes)
    club.post(f"/events/{stays}/merge?copies=void", 200, duplicate_id=goes, reason="One event")


@pytest.mark.parametrize("comes_again", [also_typed, also_reported, also_in_a_merged_event])
def test_undoing_an_import_leaves_a_match_that_has_come_another_way_too(club, comes_again):
    imported = club.oslo.load(EVENING)
    comes_again(club)
    club.patch("/matches/2", length=9)
    undoing = club.delete(f"/imports/{imported['id']}")["undoing"]
    assert (undoing["came_another_way"], undoing["voided"], undoing["corrected_by_hand"]) == (1, 1, 1)
    assert club.standings() == oracle.standings([(KARI, OLA, 7)])


@pytest.mark.parametrize("method", ["PATCH", "DELETE"])
def test_an_undo_asks_before_it_takes_an_officers_change_with_it(club, method):
    undo = f"/imports/{club.oslo.load(EVENING)['id']}?reason=Wrong"
    if method == "PATCH":
        club.patch("/matches/1", **SWAPPED)
    else:
        club.delete("/matches/1")
    before = club.standings()
    assert asked(club.oslo.expect(409, "DELETE", undo)) == ["corrected_by_hand"]
    assert club.standings() == before
    club.oslo.expect(200, "DELETE", f"{undo}&accept=corrected_by_hand")
    assert club.standings() == {}
