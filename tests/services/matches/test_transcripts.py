from tests.support.client import Api, asked, codes
from tests.support.match_files import SHORT_MATCH

UNFINISHED = SHORT_MATCH[: SHORT_MATCH.rindex("  2)")]


def test_anyone_may_check_a_file(lite):
    report = Api(lite.http).upload("/transcripts/check", SHORT_MATCH.replace("31: 8/5", "21: 8/5"), 200)
    assert report == {
        "length": 3,
        "players": ["Kari Nordmann", "Bjørn Ås"],
        "score": [3, 1],
        "games": 3,
        "finished": True,
        "findings": [
            {"severity": "warning", "code": "illegal_play", "game": 1, "line": 9}
            | {"message": "8/5 6/5 uses 4 pips, but the roll was 2-1."}
        ],
    }


def test_a_file_over_1_mb_is_refused(lite):
    for size in (2**20 + 1, 2**21):
        assert lite.upload("/transcripts/check", b" " * size, 413)["code"] == "too_large"


def test_a_match_is_recorded_in_one_request_and_the_file_is_kept(api):
    api.players("Bjørn Ås", "Kari Nordmann")
    match = api.upload("/transcripts", content := SHORT_MATCH.encode("cp1252"))
    assert match["played_on"] == "2025-03-01"
    assert match["winner"]["id"] == 2
    assert match["winner_score"] == 3
    assert match["loser_score"] == 1
    assert [(game["won_by"], game["points"]) for game in match["games"]] == [("winner", 2), ("loser", 1), ("winner", 1)]
    assert api.download("/matches/1/transcript").content == content


def test_names_that_are_not_ours_must_be_given(lite):
    lite.players("Ola", "Per")
    assert [each["field"] for each in lite.upload("/transcripts", SHORT_MATCH, 422)["errors"]] == ["left", "right"]
    assert lite.upload("/transcripts", SHORT_MATCH, left="Per", right=1)["winner"]["name"] == "Per"


def test_swapped_seats_are_a_question(lite):
    lite.players("Bjørn Ås", "Kari Nordmann")
    assert asked(lite.upload("/transcripts", SHORT_MATCH, 409, left=1, right=2)) == ["seats_swapped"]
    assert lite.upload("/transcripts", SHORT_MATCH, left=1, right=2, accept="seats_swapped")["winner"]["id"] == 1


def test_a_doubtful_result_is_not_recorded(lite):
    lite.players("Bjørn Ås", "Kari Nordmann")
    problem = lite.upload("/transcripts", SHORT_MATCH.replace("Wins 2", "Wins 1"), 422)
    assert codes(problem["errors"]) == ["wrong_points"]
    assert lite.everything("/matches") == []


def test_an_unfinished_file_needs_an_outcome_and_a_winner(lite):
    lite.players("Bjørn Ås", "Kari Nordmann")
    for options in ({}, {"outcome": "retired"}, {"winner": "left"}):
        assert lite.upload("/transcripts", UNFINISHED, 422, **options)["code"] == "unfinished_transcript"
    match = lite.upload("/transcripts", UNFINISHED, outcome="time_loss", winner="Bjørn Ås")
    assert match["winner"]["id"] == 1
    assert match["winner_score"] == 1
    assert match["loser_score"] == 2
    assert lite.upload("/transcripts", SHORT_MATCH, 422, winner="right")["code"] == "wrong_winner"


def test_every_finished_real_file_can_be_recorded(lite, shared):
    lite.players("Left", "Right")
    recorded = 0
    for path in sorted((shared / "transcripts").glob("*-*")):
        report = lite.upload("/transcripts/check", path.read_bytes(), 200)
        if report["finished"]:
            match = lite.upload(
                "/transcripts", path.read_bytes(), left=1, right=2, played_on="2025-03-01", rematch=True
            )
            assert [match["winner_score"], match["loser_score"]] == sorted(report["score"], reverse=True)
            recorded += 1
    assert recorded == 35
