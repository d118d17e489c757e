"""A sheet that is kept all season, edited, and imported again and again."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import oracle
from tests.support.client import codes
from tests.support.processes import run
from tests.support.site import Visitor, text_of

HEAD = "date,winner,loser,length,score\n"
FIRST, EDITED, LAST = "2025-03-01,Cato,Dina,5,5-0\n", "2025-03-08,Anne,Brit,7,7-3\n", "2025-03-15,Dina,Anne,5,5-1\n"
APRIL = "2025-04-05,Brit,Cato,7,7-6\n"


def standing(api):
    found = [m for m in reversed(api.everything("/matches")) if not m["voided"]]
    return [(m["winner"]["name"], m["loser"]["name"], m["length"], m["loser_score"]) for m in found]


def again(api, *rows, status=201, **options):
    return api.load(HEAD + "".join(rows), status, **{"on_overlap": "skip"} | options)


@pytest.mark.parametrize(
    ("row", "differences", "match"),
    [
        ("Anne,Brit,7,7-4", ["loser_score"], ("Anne", "Brit", 7, 4)),
        ("Brit,Anne,7,7-3", ["winner", "loser"], ("Brit", "Anne", 7, 3)),
        ("Anne,Brit,9,9-3", ["length", "winner_score"], ("Anne", "Brit", 9, 3)),
        ("Anne,Britt,7,7-3", ["loser"], ("Anne", "Britt", 7, 3)),
    ],
)
def test_an_edited_row_is_left_out_with_a_warning_until_the_correction_is_taken(api, row, differences, match):
    api.load(HEAD + FIRST + EDITED + LAST)
    rows = FIRST, f"2025-03-08,{row}\n", LAST, APRIL
    assert codes(again(api, *rows, status=409, on_overlap="refuse")["errors"])[:2] == ["overlap", "edited_row"]
    receipt = again(api, *rows)
    assert receipt["matches"] == 1
    assert receipt["new_players"] == []
    assert codes(receipt["warnings"]) == ["edited_row"]
    assert (
        "match 2, edited from “Anne–Brit 7-3, 7p” to “{}–{} {}-{}, {}p”".format(*match[:3], match[3], match[2])
        in receipt["warnings"][0]["message"]
    )
    assert [(e["row"], e["match_id"], e["differences"]) for e in receipt["edited_rows"]] == [(3, 2, differences)]
    assert standing(api)[1] == ("Anne", "Brit", 7, 3)
    assert again(api, *rows, on_edit="correct")["corrected"] == 1
    assert len(standing(api)) == 4
    assert standing(api)[1] == match
    assert api.standings() == oracle.standings(each[:3] for each in standing(api))
    changes = [(each["action"], each["import_id"]) for each in api.everything("/matches/2/changes")]
    assert changes == [("correct", receipt["id"] + 1), ("import", 1)]
    assert again(api, *rows)["warnings"] == []
    assert len(standing(api)) == 4


def test_each_edited_row_can_have_its_own_answer(lite):
    lite.load(HEAD + FIRST + EDITED + LAST + APRIL)
    rows = FIRST, EDITED.replace("7-3", "7-4"), LAST.replace("5-1", "5-2"), APRIL.replace("7-6", "7-5")
    assert again(lite, *rows, status=422, edit="2=add")["code"] == "not_an_edit"
    again(lite, *rows, on_edit="correct", edit=["4=add", "5=keep"])
    assert [match[3] for match in standing(lite)] == [0, 4, 1, 2, 6]


def test_an_edit_that_only_adds_or_unrates_is_not_passed_over(lite):
    head = "date,winner,loser,length,score,rated\n"
    lite.load(head + "2025-03-01,Anne,Brit,7,,yes\n2025-03-01,Cato,Dina,7,7-1,yes\n2025-03-02,Anne,Cato,7,7-2,yes")
    edited = head + "2025-03-01,Anne,Brit,7,7-3,yes\n2025-03-01,Cato,Dina,7,,no\n2025-03-02,Anne,Cato,7,,yes"
    receipt = lite.load(edited, on_overlap="skip", on_edit="correct")
    assert [each["differences"] for each in receipt["edited_rows"]] == [["winner_score", "loser_score"], ["rated"]]
    assert [match[3] for match in standing(lite)] == [3, 1, 2]
    assert lite.standings() == oracle.standings([("Anne", "Brit", 7), ("Anne", "Cato", 7)])


def test_a_rematch_is_never_taken_for_an_edit(api):
    api.load(HEAD + FIRST + EDITED + LAST)
    beside = again(api, FIRST, EDITED, "2025-03-08,Brit,Anne,7,7-0\n", LAST)
    assert beside["matches"] == 1
    assert beside["warnings"] == []
    alone = again(api, EDITED.replace("7-3", "7-4"))
    assert alone["matches"] == 1
    assert codes(alone["warnings"]) == ["rematch"]
    assert alone["edited_rows"] == []


def test_one_shared_row_does_not_make_another_sheet_a_new_version(lite):
    evening = [f"2025-03-08,Player {x},Player {y},7,7-1\n" for x, y in ("AB", "CD", "EF", "GH", "IJ", "KL")]
    lite.load(HEAD + "".join(evening))
    receipt = again(lite, evening[0], evening[1].replace("7-1", "7-5"), on_missing="void", on_edit="correct")
    assert receipt["matches"] == 1
    assert receipt["voided"] == 0
    assert receipt["corrected"] == 0


def test_a_match_that_has_left_the_file_is_named_and_can_be_voided_and_come_back(api):
    api.load(HEAD + "2025-02-01,Anne,Cato,5,\n" + FIRST + EDITED + LAST)
    (left,) = again(api, FIRST, LAST, APRIL)["warnings"]
    assert left["code"] == "left_the_file"
    assert left["message"][:41] == "Match 3 (Anne–Brit 7-3, 7p, on 2025-03-08"
    assert again(api, FIRST, LAST, APRIL, status=422, void=1)["code"] == "not_missing"
    assert again(api, FIRST, "2025-03-08,Anne,Brit,7,7–tre\n", LAST, on_missing="void", skip_faulty=True)["voided"] == 0
    assert again(api, FIRST, LAST, APRIL, void=3)["voided"] == 1
    assert len(standing(api)) == 4
    assert again(api, FIRST, EDITED, LAST, APRIL)["matches"] == 1
    assert len(standing(api)) == 5


def test_another_clubs_match_is_neither_corrected_nor_rated_twice(lite):
    lite.load(HEAD + FIRST + EDITED + LAST + APRIL)
    secretary = lite.user("secretary", lite.post("/clubs", name="Oslo")["id"])
    receipt = again(secretary, FIRST, EDITED.replace("7-3", "7-4"), APRIL, on_edit="correct", on_missing="void")
    assert receipt["matches"] == 0
    assert receipt["corrected"] == 0
    assert receipt["voided"] == 0
    assert "your club did not report" in receipt["warnings"][0]["message"]


def test_a_match_of_another_event_is_another_match_but_a_renamed_event_is_the_same(api):
    api.load(HEAD + EDITED, event="Main")
    assert api.load(HEAD + EDITED, event="Jackpot")["matches"] == 1
    api.patch("/events/1", name="Vårcup")
    assert again(api, EDITED, APRIL, event="main")["matches"] == 1
    assert [(m["event"], m["id"]) for m in api.everything("/matches")] == [("Vårcup", 3), ("Jackpot", 2), ("Vårcup", 1)]


def test_a_typed_match_is_known_in_every_form_that_it_has_had(api):
    api.match(*api.players("Anne", "Brit"), "2025-03-08")
    api.patch("/matches/1", length=9)
    api.patch("/matches/1", played_on="2025-03-09")
    for row in (EDITED, "2025-03-08,Anne,Brit,9,\n", "2025-03-09,Anne,Brit,9,\n"):
        assert again(api, row)["matches"] == 0


def test_a_present_form_goes_before_an_earlier_one(lite):
    lite.match(*lite.players("Anne", "Brit", "Cato")[:2], "2025-03-08")
    lite.patch("/matches/1", loser=3)
    again(lite, EDITED, "2025-03-08,Anne,Cato,7,7-1\n")
    assert standing(lite) == [("Anne", "Cato", 7, None), ("Anne", "Brit", 7, 3)]


def test_the_preview_lists_every_row_and_its_choices_are_carried_out(lite):
    lite.load(HEAD + FIRST + EDITED + LAST + APRIL)
    admin = Visitor(lite).as_user(lite)
    sheet = HEAD + FIRST + EDITED.replace("7-3", "7-4") + APRIL + "2025-04-06,<b>Egil</b>,Anne,3,\n"
    address = admin.post("/import", pasted=sheet).url.path
    preview = admin.get(f"{address}?create_players=true")
    shown = text_of(preview)
    assert re.search(r"Row 3 .* Anne – Brit · 7–4 · to 7 Stored: Match 2 Anne – Brit · 7–3", shown)
    assert re.search(r"left the file Match 3 .* Dina – Anne", shown)
    assert re.search(
        r"will be added \(1\).* <b>Egil</b> – Anne .* stored already \(2\).* = Match 1 .* = Match 4", shown
    )
    assert "<b>Egil" not in preview.text
    receipt = text_of(admin.post(address, create_players="true", edit="3=correct", void="3"))
    assert "Matches corrected 1 Matches voided 1" in receipt
    assert [match[3] for match in standing(lite)] == [0, 4, 6, None]


def test_the_command_has_the_same_choices(lite, tmp_path):
    lite.load(HEAD + FIRST + EDITED + LAST + APRIL)
    (file := tmp_path / "sheet.csv").write_text(HEAD + FIRST + EDITED.replace("7-3", "7-4") + APRIL)
    command = lite.archive.settings.database_url, "import", file, "--on-overlap", "skip"
    shown = " ".join(run(*command, "--dry-run").stdout.split())
    assert "Anne–Brit 7-4, 7p left out, as an edit of match 2: Anne–Brit 7-3, 7p" in shown
    assert "Matches voided: 1" in run(*command, "--edit", "3=correct", "--on-missing", "void").stdout
    assert [match[3] for match in standing(lite)] == [0, 4, 6]


NAMES = ["Anne Berg", "Brit Lund", "Cato Moe", "Dina Vik", "Egil Rud"]


def some_row(dice, days):
    length = dice.choice([5, 7])
    return [f"2025-03-{dice.randint(1, days):02}", *dice.sample(NAMES, 2), length, dice.randrange(length)]


def edit(dice, rows, days):
    row = dice.choice(rows)
    match dice.choice(["add", "add", "score", "swap", "length", "day", "remove", "misspell", "reorder"]):
        case "add":
            rows.insert(dice.randint(0, len(rows)), some_row(dice, days))
        case "score":
            row[4] = dice.randrange(5)
        case "swap":
            row[1], row[2] = row[2], row[1]
        case "length":
            row[3] += 2
        case "day":
            row[0] = some_row(dice, days)[0]
        case "remove":
            rows.remove(row)
        case "misspell":
            row[dice.choice([1, 2])] += "e"
        case "reorder":
            dice.shuffle(rows)


def test_every_version_of_a_sheet_in_turn_equals_the_last_one_alone(kind, another):
    def facts(api):
        found = (m for m in api.everything("/matches") if not m["voided"])
        return sorted(
            [m["played_on"], m["winner"]["name"], m["loser"]["name"], m["length"], m["loser_score"]] for m in found
        )

    @settings(max_examples=8)
    @given(st.randoms(use_true_random=True))
    def season(dice):
        days = dice.choice([2, 12])
        rows = [some_row(dice, days) for _ in range(25)]
        with another(kind) as api:
            for _ in range(8):
                for _ in range(dice.randint(1, 4)):
                    edit(dice, rows, days)
                lines = [f"{day},{winner},{loser},{n},{n}-{lost}\n" for day, winner, loser, n, lost in rows]
                again(api, *lines, on_edit="correct", on_missing="void")
                assert facts(api) == sorted(rows)
            assert api.standings() == oracle.standings(each[:3] for each in standing(api))

    season()


def test_an_evening_that_gets_another_date_is_not_doubled_in_silence(lite):
    evening = FIRST + "2025-03-01,Anne,Brit,5,\n2025-03-01,Brit,Cato,5,\n"
    lite.load(HEAD + evening + EDITED + LAST)
    earlier = evening.replace("03-01", "03-02")
    assert codes(again(lite, earlier, status=200, dry_run=True)["warnings"]) == ["same_evening"]
    receipt = again(lite, earlier, EDITED, LAST, on_missing="void")
    assert receipt["matches"] == 3
    assert receipt["voided"] == 3
    assert len(standing(lite)) == 5


def test_a_match_in_another_class_or_another_clubs_event_is_another_match(lite):
    oslo, bergen = (lite.user("secretary", lite.post("/clubs", name=name)["id"]) for name in ("Oslo", "Bergen"))
    sheet = "date,winner,loser,length,event,class\n2025-03-01,Anne,Brit,7,Klubbkveld,{}"
    steps = (oslo, "Mester"), (oslo, "Speed"), (bergen, "Mester"), (lite, "Mester")
    assert [who.load(sheet.format(name), on_overlap="skip")["matches"] for who, name in steps] == [1, 1, 1, 0]


def test_a_rematch_is_no_edit_of_a_faulty_row_or_of_a_match_with_another_winner_and_length(lite):
    lite.load(HEAD + FIRST + EDITED + LAST)
    options = {"on_edit": "correct", "skip_faulty": True, "dry_run": True, "status": 200}
    for rows in ([EDITED.replace("7-3", "7-3x"), "2025-03-08,Brit,Anne,7,\n"], ["2025-03-08,Brit,Anne,5,\n"]):
        receipt = again(lite, FIRST, *rows, LAST, **options)
        assert receipt["matches"] == 1
        assert receipt["corrected"] == 0


@pytest.mark.parametrize("by_hand", [{"played_on": "2025-02-01"}, {"round": "2"}, None])
def test_an_edit_is_seen_also_in_a_match_that_was_corrected_or_typed_by_hand(lite, by_hand):
    if not by_hand:
        lite.match(*lite.players("Anne", "Brit"), "2025-03-08", winner_score=7, loser_score=3)
    again(lite, EDITED, FIRST, LAST)
    edited = lite.everything("/matches", since="2025-03-08", until="2025-03-08")[0]["id"]
    lite.patch(f"/matches/{edited}", **by_hand or {})
    receipt = again(lite, FIRST, EDITED.replace("7-3", "7-4"), LAST)
    assert receipt["matches"] == 0
    assert [each["match_id"] for each in receipt["edited_rows"]] == [edited]


def test_a_typed_friendly_does_not_swallow_a_rated_row_in_silence(lite):
    lite.match(*lite.players("Anne", "Brit"), "2025-03-08", rated=False)
    assert codes(again(lite, EDITED)["warnings"]) == ["edited_row"]
