"""A sheet that is kept all season, edited, and imported again and again."""

import os
import re
import subprocess
import sys

import pytest

from tests.support import oracle
from tests.support.client import asked, choices
from tests.support.processes import COMMAND, environment, run
from tests.support.site import Visitor, text_of

HEAD = "date,winner,loser,length,score\n"
FIRST, EDITED, LAST = "2025-03-01,Cato,Dina,5,5-0\n", "2025-03-08,Anne,Brit,7,7-3\n", "2025-03-15,Dina,Anne,5,5-1\n"
APRIL = "2025-04-05,Brit,Cato,7,7-6\n"


def counting_matches(api):
    """Return the winner, the loser, the length and the loser's score of each match that counts, oldest first."""
    found = [match for match in reversed(api.everything("/matches")) if not match["voided"]]
    return [(match["winner"]["name"], match["loser"]["name"], match["length"], match["loser_score"]) for match in found]


def import_again(api, *rows, status=201, **options):
    """Import a later copy of the sheet with these rows, skipping those that are stored."""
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
def test_an_edited_row_is_a_question_that_is_asked_once(api, row, differences, match):
    api.load(HEAD + FIRST + EDITED + LAST)
    rows = FIRST, f"2025-03-08,{row}\n", LAST, APRIL
    everything = api.load(HEAD + "".join(rows), 409, accept="similar_name")
    assert asked(everything) == ["edited_row"]
    (question,) = import_again(api, *rows, status=409)["questions"]
    said = "{} beat {} {}–{}, to {}".format(*match[:3], match[3], match[2])
    assert question["message"].startswith(f"The row says: {said}, 2025-03-08. Match 2 says: Anne beat Brit 7–3, to 7")
    receipt = import_again(api, *rows, on_edit="keep")
    assert (receipt["matches"], receipt["new_players"]) == (1, [])
    assert import_again(api, *rows)["corrected"] == 0
    assert [(each["row"], each["match_id"], each["differences"]) for each in receipt["edited_rows"]] == [
        (3, 2, differences)
    ]
    assert counting_matches(api)[1] == ("Anne", "Brit", 7, 3)
    for each in api.everything("/imports")[:2]:  # The answer goes with the imports that hold it.
        api.delete(f"/imports/{each['id']}")
    receipt = import_again(api, *rows, on_edit="correct", accept="similar_name")
    assert len(counting_matches(api)) == 4
    assert counting_matches(api)[1] == match
    assert api.standings() == oracle.standings(each[:3] for each in counting_matches(api))
    changes = [(each["action"], each["import_id"]) for each in api.everything("/matches/2/changes")]
    assert changes == [("correct", receipt["id"]), ("import", 1)]
    assert import_again(api, *rows)["warnings"] == []
    assert len(counting_matches(api)) == 4


def test_each_edited_row_can_have_its_own_answer(lite):
    lite.load(HEAD + FIRST + EDITED + LAST + APRIL)
    rows = FIRST, EDITED.replace("7-3", "7-4"), LAST.replace("5-1", "5-2"), APRIL.replace("7-6", "7-5")
    assert import_again(lite, *rows, status=422, edit="9=add")["code"] == "not_an_edit"
    import_again(lite, *rows, on_edit="correct", edit=["4=add", "5=keep"])
    assert [match[3] for match in counting_matches(lite)] == [0, 4, 1, 2, 6]


def test_an_edit_that_only_adds_or_unrates_is_not_passed_over(lite):
    head = "date,winner,loser,length,score,rated\n"
    lite.load(head + "2025-03-01,Anne,Brit,7,,yes\n2025-03-01,Cato,Dina,7,7-1,yes\n2025-03-02,Anne,Cato,7,7-2,yes")
    edited = head + "2025-03-01,Anne,Brit,7,7-3,yes\n2025-03-01,Cato,Dina,7,,no\n2025-03-02,Anne,Cato,7,,yes"
    receipt = lite.load(edited, on_overlap="skip", on_edit="correct")
    assert [each["differences"] for each in receipt["edited_rows"]] == [["winner_score", "loser_score"], ["rated"]]
    assert [match[3] for match in counting_matches(lite)] == [3, 1, 2]
    assert lite.standings() == oracle.standings([("Anne", "Brit", 7), ("Anne", "Cato", 7)])


def test_a_rematch_is_never_taken_for_an_edit(api):
    api.load(HEAD + FIRST + EDITED + LAST)
    beside = import_again(api, FIRST, EDITED, "2025-03-08,Brit,Anne,7,7-0\n", LAST)
    assert beside["matches"] == 1
    assert beside["warnings"] == []


@pytest.mark.parametrize("end", ["", "\nSum,,,7,\n", "2025-03-08,Cato,Dina,sju,\n"])
def test_an_edit_is_seen_in_a_sheet_of_one_row_and_beside_a_footer_or_a_faulty_row(lite, end):
    lite.load(HEAD + EDITED)
    assert asked(import_again(lite, "2025-03-08,Brit,Anne,5,\n", end, status=409, skip_faulty=True)) == ["edited_row"]


def test_a_sheet_of_one_evening_is_asked_once_about_the_rest_and_the_whole_sheet_again(lite):
    lite.load(HEAD + FIRST + EDITED + LAST)
    assert asked(import_again(lite, EDITED, status=409)) == ["left_the_file"] * 2
    import_again(lite, EDITED, on_missing="keep")
    import_again(lite, EDITED, APRIL)
    assert asked(import_again(lite, FIRST, EDITED, APRIL, status=409)) == ["left_the_file"]


def test_a_match_that_has_left_the_file_is_named_and_can_be_voided_and_come_back(api):
    api.load(HEAD + "2025-02-01,Anne,Cato,5,\n" + FIRST + EDITED + LAST)
    outside, inside = import_again(api, FIRST, LAST, APRIL, status=409)["questions"]
    assert choices(outside) == ["void=1", "on_missing=keep"]
    assert choices(inside) == ["void=3", "on_missing=void", "on_missing=keep"]
    assert import_again(api, FIRST, LAST, APRIL, status=422, void=2)["code"] == "not_missing"
    (outside,) = import_again(api, FIRST, LAST, APRIL, status=409, on_missing="void")["questions"]
    assert choices(outside) == ["void=1", "accept=left_the_file"]
    assert import_again(api, FIRST, LAST, APRIL, on_missing="void", accept="left_the_file")["voided"] == 1
    assert len(counting_matches(api)) == 4
    assert import_again(api, FIRST, EDITED, LAST, APRIL)["matches"] == 1
    assert len(counting_matches(api)) == 5


@pytest.mark.parametrize(
    ("row", "questions"), [("2025-03-08,Anne,Brit,7,7–tre", []), ("8. marsj,Anne,Brit,7,", ["left_the_file"])]
)
def test_a_match_whose_row_may_be_a_faulty_one_is_not_voided_with_the_rest(lite, row, questions):
    lite.load(HEAD + FIRST + EDITED + LAST + "2025-03-15,Cato,Brit,5,\n")
    tried = import_again(lite, FIRST, f"{row}\n", LAST, status=200, dry_run=True, on_missing="void", skip_faulty=True)
    assert [each["match_id"] for each in tried["missing_matches"] if each["voided"]] == [4]
    assert asked(tried) == questions


def test_another_clubs_match_is_neither_corrected_nor_rated_twice(lite):
    lite.load(HEAD + FIRST + EDITED + LAST + APRIL)
    secretary = lite.user("secretary", lite.post("/clubs", name="Oslo")["id"])
    receipt = import_again(secretary, FIRST, EDITED.replace("7-3", "7-4"), APRIL, on_edit="correct", on_missing="void")
    assert receipt["matches"] == 0
    assert receipt["corrected"] == 0
    assert receipt["voided"] == 0
    assert [(each["choice"], each["may_change"]) for each in receipt["edited_rows"]] == [("keep", False)]


def test_a_match_of_another_event_is_a_question_but_a_renamed_event_is_the_same(api):
    api.load(HEAD + EDITED, event="Main")
    assert asked(api.load(HEAD + EDITED, 409, event="Jackpot")) == ["edited_row"]
    assert api.load(HEAD + EDITED, event="Jackpot", on_edit="add")["matches"] == 1
    api.patch("/events/1", name="Vårcup")
    assert import_again(api, EDITED, APRIL, event="main", events="one")["matches"] == 1
    assert [(match["event"], match["id"]) for match in api.everything("/matches")] == [
        ("Vårcup", 3),
        ("Jackpot", 2),
        ("Vårcup", 1),
    ]


def test_a_typed_match_is_known_as_it_is_and_as_it_was_before_each_correction(api):
    api.match(*api.players("Anne", "Brit"), "2025-03-08")
    api.patch("/matches/1", length=9)
    api.patch("/matches/1", played_on="2025-03-09")
    for row in (EDITED, "2025-03-08,Anne,Brit,9,\n", "2025-03-09,Anne,Brit,9,\n"):
        assert import_again(api, row)["matches"] == 0


def test_a_row_that_equals_a_match_as_it_is_goes_before_one_that_equals_it_as_it_was(lite):
    lite.match(*lite.players("Anne", "Brit", "Cato")[:2], "2025-03-08")
    lite.patch("/matches/1", loser=3)
    import_again(lite, EDITED, "2025-03-08,Anne,Cato,7,7-1\n")
    assert counting_matches(lite) == [("Anne", "Brit", 7, 3), ("Anne", "Cato", 7, None)]


def test_the_preview_lists_every_row_and_its_choices_are_carried_out(lite):
    lite.load(HEAD + FIRST + EDITED + LAST + APRIL)
    admin = Visitor(lite).as_user(lite)
    sheet = HEAD + FIRST + EDITED.replace("7-3", "7-4") + APRIL + "2025-04-06,<b> Egil,Anne,3,\n"
    address = admin.post("/import", pasted=sheet).url.path
    assert "Confirm the import" not in admin.get(f"{address}?create_players=true").text
    preview = admin.post(
        address, update="true", create_players="true", **{"choice-1": "edit=3=correct", "choice-2": "void=3"}
    )
    shown = text_of(preview)
    assert re.search(r"Row 3 .* Anne – Brit · 7–4 · to 7 Stored: Match 2 Anne – Brit · 7–3", shown)
    assert re.search(r"left the file Match 3 .* Dina – Anne", shown)
    assert re.search(r"will be added \(1\).* <b> Egil – Anne .* stored already \(2\).* = Match 1 .* = Match 4", shown)
    assert "<b> Egil" not in preview.text
    receipt = text_of(admin.edit(f"{address}?{preview.url.query.decode()}"))
    assert "Matches corrected 1 Matches voided 1" in receipt
    assert [match[3] for match in counting_matches(lite)] == [0, 4, 6, None]


def test_the_command_has_the_same_choices(lite, tmp_path):
    lite.load(HEAD + FIRST + EDITED + LAST + APRIL)
    file = tmp_path / "sheet.csv"
    file.write_text(HEAD + FIRST + EDITED.replace("7-3", "7-4") + APRIL)
    command = lite.archive.settings.database_url, "import", file, "--on-overlap", "skip"
    refused = run(*command)
    tried = run(*command, "--dry-run")
    assert (refused.returncode, tried.returncode) == (1, 0)
    assert "  --edit 3=correct  Correct the stored match\n" in refused.stderr
    assert "  --on-missing void  " in tried.stderr
    assert "Matches voided: 1" in run(*command, "--edit", "3=correct", "--on-missing", "void").stdout
    assert [match[3] for match in counting_matches(lite)] == [0, 4, 6]


@pytest.mark.skipif(sys.platform == "win32", reason="It needs a pseudo-terminal.")
def test_on_a_terminal_the_command_asks(lite, tmp_path):
    lite.load(HEAD + FIRST + EDITED + LAST)
    file = tmp_path / "sheet.csv"
    file.write_text(HEAD + FIRST + EDITED.replace("7-3", "7-4") + LAST)
    ours, theirs = os.openpty()
    os.write(ours, b"x\n1\n1\n")
    own = environment(lite.archive.settings.database_url)
    assert subprocess.call([*COMMAND, "import", file], env=own, stdin=theirs, stderr=theirs, timeout=120) == 0
    os.close(ours)
    os.close(theirs)
    assert [match[3] for match in counting_matches(lite)] == [0, 4, 1]


def test_a_row_that_is_put_in_the_middle_of_a_day_is_rated_there(api, kind, another):
    first, forgotten, last = (f"2025-03-01,{pair},7,\n" for pair in ("Anne,Brit", "Brit,Cato", "Cato,Anne"))
    api.load(HEAD + first + last)
    import_again(api, first, forgotten, last)
    api.patch("/matches/2", round="3")
    api.players("Dina")
    api.match("Anne", "Dina", length=3)
    expected = oracle.standings([("Anne", "Brit", 7), ("Brit", "Cato", 7), ("Cato", "Anne", 7), ("Anne", "Dina", 3)])
    assert api.standings() == expected
    assert [each["id"] for each in api.everything("/matches", limit=1)] == [4, 2, 3, 1]
    with another(kind) as copy:
        copy.load(api.download("/exports/matches.csv").content)
        assert copy.standings() == expected


def test_rows_in_another_order_move_stored_matches_only_on_an_answer_and_an_undo_puts_them_back(api):
    rows = [f"2025-03-01,{pair},7,\n" for pair in ("Anne,Brit", "Brit,Cato", "Cato,Anne")]
    api.load(HEAD + "".join(rows))
    before = api.standings()
    assert import_again(api, *rows[::-1])["reordered_days"] == []
    assert asked(import_again(api, *rows[::-1], APRIL, status=409)) == ["edited_row"]
    receipt = import_again(api, *rows[::-1], on_edit="correct")
    assert api.standings() == oracle.standings([("Cato", "Anne", 7), ("Brit", "Cato", 7), ("Anne", "Brit", 7)])
    api.delete(f"/imports/{receipt['id']}")
    assert api.standings() == before


@pytest.mark.parametrize(
    ("by_hand", "match"),
    [
        ({"length": 9, "winner_score": 9}, ("Anne", "Brit", 9, 3)),
        ({"winner": "Brit", "loser": "Anne", "winner_score": 7, "loser_score": 3}, ("Brit", "Anne", 7, 3)),
    ],
)
def test_a_result_that_was_corrected_by_hand_is_replaced_only_on_an_answer_of_its_own(api, by_hand, match):
    api.load(HEAD + FIRST + EDITED)
    api.patch("/matches/2", **by_hand)
    rows = FIRST, EDITED.replace("7-3", "7-4")
    assert asked(import_again(api, *rows, status=409, on_edit="correct")) == ["edited_twice"]
    import_again(api, *rows, on_edit="correct", on_conflict="keep")
    assert counting_matches(api)[1] == match
    assert import_again(api, FIRST, rows[1].replace("03-08", "03-09"), on_edit="correct")["corrected"] == 1
    assert counting_matches(api)[1:] == [match]
    import_again(api, FIRST, "2025-03-09,Anne,Brit,7,7-5\n", conflict="3=correct")
    assert counting_matches(api)[1:] == [("Anne", "Brit", 7, 5)]


def test_an_evening_that_gets_another_date_is_not_doubled_in_silence(lite):
    evening = FIRST + "2025-03-01,Anne,Brit,5,\n2025-03-01,Brit,Cato,5,\n"
    lite.load(HEAD + evening + EDITED + LAST)
    later = evening.replace("03-01", "03-02")
    (question,) = import_again(lite, later, status=409)["questions"]
    assert question["code"] == "same_evening"
    assert choices(question) == ["edit=2=correct", "edit=2=keep", "accept=same_evening"]
    assert import_again(lite, later, status=200, dry_run=True, accept="same_evening")["matches"] == 3
    assert asked(import_again(lite, later, EDITED, LAST, status=409, on_missing="void")) == ["left_the_file"] * 3
    assert import_again(lite, later, edit="2=correct")["corrected"] == 3
    assert [each["played_on"][5:] for each in lite.everything("/matches")] == ["03-15", "03-08", *["03-02"] * 3]


def test_a_match_in_another_class_or_another_clubs_event_is_not_taken_as_stored(lite):
    oslo, bergen = (lite.user("secretary", lite.post("/clubs", name=name)["id"]) for name in ("Oslo", "Bergen"))
    sheet = "date,winner,loser,length,event,class\n2025-03-01,Anne,Brit,7,Klubbkveld,{}"
    steps = (oslo, "Mester"), (oslo, "Speed"), (bergen, "Mester"), (lite, "Mester")
    assert [who.load(sheet.format(name), on_edit="add")["matches"] for who, name in steps] == [1, 1, 1, 0]


def test_a_rematch_is_no_edit_of_a_faulty_row(lite):
    lite.load(HEAD + FIRST + EDITED + LAST)
    receipt = import_again(
        lite,
        FIRST,
        EDITED.replace("7-3", "7-3x"),
        "2025-03-08,Brit,Anne,7,\n",
        LAST,
        on_edit="correct",
        skip_faulty=True,
    )
    assert (receipt["matches"], receipt["corrected"]) == (1, 0)


@pytest.mark.parametrize("by_hand", [{"played_on": "2025-02-01"}, {"round": "2"}, None])
def test_an_edit_is_seen_also_in_a_match_that_was_corrected_or_typed_by_hand(lite, by_hand):
    if not by_hand:
        lite.match(*lite.players("Anne", "Brit"), "2025-03-08", winner_score=7, loser_score=3)
    import_again(lite, EDITED, FIRST, LAST)
    edited = lite.everything("/matches", since="2025-03-08", until="2025-03-08")[0]["id"]
    lite.patch(f"/matches/{edited}", **by_hand or {})
    receipt = import_again(lite, FIRST, EDITED.replace("7-3", "7-4"), LAST, status=200, dry_run=True)
    assert receipt["matches"] == 0
    assert [each["match_id"] for each in receipt["edited_rows"]] == [edited]


def test_a_typed_friendly_does_not_swallow_a_rated_row_in_silence(lite):
    lite.match(*lite.players("Anne", "Brit"), "2025-03-08", rated=False)
    assert asked(import_again(lite, EDITED, status=409)) == ["edited_row"]


ROUND_ROBIN = [f"{pair},5," for pair in ["Anne,Brit", "Cato,Dina", "Anne,Cato", "Brit,Dina", "Anne,Dina", "Brit,Cato"]]


@pytest.mark.parametrize(
    ("rows", "more"),
    [
        ([*ROUND_ROBIN[:5], "Cato,Brit,5,"], {}),
        (["Anne,Brit,7,", *ROUND_ROBIN[1:]], {}),
        ([*ROUND_ROBIN, "Eir,Anne,5,"], {}),
        (ROUND_ROBIN[:2] + ROUND_ROBIN[3:], {"void": 3}),
    ],
)
def test_an_evening_with_another_date_and_one_more_edit_is_a_question(lite, rows, more):
    lite.load(HEAD + "".join(f"2025-03-01,{row}\n" for row in ROUND_ROBIN))
    later = [f"2025-03-02,{row}\n" for row in rows]
    assert asked(import_again(lite, *later, status=409)) == ["same_evening"]
    assert asked(import_again(lite, *later, status=409, on_edit="correct")) == ["same_evening"]
    import_again(lite, *later, edit="2=correct", **more)
    assert [",".join(map(str, each[:3])) + "," for each in counting_matches(lite)] == rows


def test_a_comma_that_pushes_a_player_into_an_unread_column_is_refused(lite):
    sheet = "date,length,winner,loser,note\n2025-03-01,7,Ada Nes,Bo Dal,\n2025-03-01,7,Lien, Tuva,Bo Dal\n"
    assert [(each["row"], each["code"]) for each in lite.load(sheet, 422)["errors"]] == [(3, "beyond_headings")]


@pytest.mark.parametrize("remark", ["ikke spilt", "Not played", "møtte ikke", "no show", "utsatt"])
def test_a_remark_that_the_match_was_not_played_is_a_question(lite, remark):
    sheet = f"dato;vinner;taper;lengde;merknad\n01.03.2025;Ada;Bo;7;{remark}\n"
    assert asked(lite.load(sheet, 409)) == ["unread_remark"]


def test_a_note_that_annuls_a_match_is_not_passed_over(lite):
    refused = lite.load(HEAD + FIRST + "\nNB: kampen Cato-Dina er annullert\n", 422)
    assert [(each["row"], each["code"]) for each in refused["errors"]] == [(4, "annulling_note")]
