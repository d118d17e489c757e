"""Each dialect of a match file reads alike, and each fault is found on its line."""

import copy
import csv
import io
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.faults import TooLargeError
from app.formats.transcripts import read_transcript, report_on
from tests.support.match_files import SHORT_MATCH, random_match, written


def report(content):
    """Return the report on a match file with this text or these bytes."""
    if isinstance(content, str):
        content = content.encode()
    return report_on(read_transcript(io.BytesIO(content)))


def findings(content):
    """Return the severity, code, game and line of each finding in a match file."""
    return [(each.severity, each.code, each.game, each.line) for each in report(content).findings]


def edited(*pairs, text=SHORT_MATCH):
    """Return the text with replacements, which are given as old, new, old, new and so on."""
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


def test_the_real_files_give_their_known_results_and_findings(shared):
    with (shared / "transcripts" / "expected.csv").open(encoding="utf-8") as file:
        expected = list(csv.DictReader(file))
    found = {}
    for row in expected:
        checked = report((shared / "transcripts" / row["file"]).read_bytes())
        figures = [int(row[name]) for name in ("length", "games", "left_score", "right_score")]
        assert [checked.length, checked.games, *checked.score] == figures, row["file"]
        assert checked.finished == (row["finished"] == "true"), row["file"]
        found |= {(row["file"], each.line): each.code for each in checked.findings}
    assert len(expected) == 40
    assert found == {
        ("gammonview-01.mat", 25): "illegal_play",
        ("opengammon-01.mat", 13): "not_a_match",
        ("studio-08.txt", 220): "conceded",  # Both of these say "Wins 4016 point".
        ("studio-09.txt", 58): "conceded",
    }


_PLAY = "66: 13/7* 13/7 24/18 24/18"
_LAST = "      Wins 1 point and the match"
_AT_THE_MARGIN = re.sub(r"(?m)^ +Wins", "Wins", SHORT_MATCH)
DIALECTS = {
    "as it is": SHORT_MATCH,
    "BOM, CRLF, no final newline": "\ufeff" + SHORT_MATCH.rstrip().replace("\n", "  \r\n"),
    "Windows-1252": SHORT_MATCH.encode("cp1252"),
    "UTF-16": SHORT_MATCH.encode("utf-16"),
    **{f"{name}, as stored once": SHORT_MATCH.encode(name) for name in ("utf-16-le", "utf-16-be", "utf-32")},
    "Macintosh": SHORT_MATCH.replace("\n", "\r").encode("mac-roman"),
    "no header": SHORT_MATCH[SHORT_MATCH.index("3 point") :],
    "indented plain header": edited('; [Player 1 "Kari Nordmann"]', "  ;Player 1: Bjørn Ås"),
    "no space before the colon": edited(" : ", ": "),
    "a rating glued on": edited("Nordmann :", "Nordmann,1769 :"),
    "bar as a word": edited("25/21", "Bar/21"),
    "repeats": edited(_PLAY, "66: 24/18(2) 13/7*(2)"),
    "an unmarked hit": edited("13/7*", "13/7"),
    "a span": edited("24/18 18/13", "24/13"),
    "a chain": edited("24/18 18/13", "24/18/13"),
    "low die first": edited("31: 8/5", "13: 8/5"),
    "one space between the columns": edited(_PLAY + "  ", _PLAY + " "),
    "a far right column": re.sub(r"(?m)^(.{33})(?=\d\d:| [A-Z])", r"\1" + " " * 15, SHORT_MATCH),
    "an empty numbered row": edited("      Wins 2 points", "  5)\n      Wins 2 points"),
    "a row number inside a row": edited("Drops\n" + _LAST, "Drops   3)  Wins 1 point"),
    "the result on a numbered row": edited("      Wins 2 points", "  5)  Wins 2 point"),
    "the result at column 0": _AT_THE_MARGIN,
    "the result in the other cell": edited("21: 13/11 6/5\n" + " " * 33, ""),
    "question marks": edited("52: 13/8 13/11", "52: 13/8 13/11              43: ????"),
    "a bare last roll": edited("52: 13/8 13/11", "52: 13/8 13/11              43:"),
    "Resigns": edited("52: 13/8 13/11", "52: 13/8 13/11               Resigns"),
    "Losses": edited("52: 13/8 13/11", "52: 13/8 13/11               Losses 2 point"),
    "last game in full": edited("Drops", "Takes", _LAST, "      Wins 4 points"),
    "last game capped at the need": edited("Drops", "Takes"),
    "last game capped at the length": edited("Drops", "Takes", _LAST, "      Wins 3 points"),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_dialect_reads_alike(dialect):
    checked = report(DIALECTS[dialect])
    assert checked.findings == []
    assert checked.length == 3
    assert checked.score == (3, 1)
    assert checked.games == 3
    assert checked.finished is True
    assert checked.players == ("Kari Nordmann", "Bjørn Ås")


_ROW = "  2) 65: 24/18 18/13             21: 13/11 6/5"
_AFTER_A_TAKE = "  4) 52: 13/8 13/11              21: 13/11 6/5\n  5)  Doubles => 4                Takes"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (edited("31: 8/5", "21: 8/5"), ("warning", "illegal_play", 1, 9)),
        (edited("8/5 6/5", "8/5 6/3"), ("warning", "illegal_play", 1, 9)),
        (edited("31: 8/5 6/5", "11: 8/5 6/5"), ("warning", "illegal_play", 1, 9)),
        (edited("62: 24/18 13/11", "62: Cannot Move", "25/21", "13/9"), ("warning", "illegal_play", 1, 9)),
        (edited("8/5 6/5", f"Illegal play ({'25;0;1;' * 9}0)"), ("warning", "illegal_play", 1, 9)),
        (edited(_LAST, "      Wins 4016 point"), ("warning", "conceded", 3, 25)),
        (edited("Wins 2 points", "Wins 1 points"), ("error", "wrong_points", 1, 13)),
        (edited("Bjørn Ås : 1", "Bjørn Ås : 2"), ("error", "wrong_running_score", 3, 22)),
        (
            edited("Doubles => 2                Takes", "Doubles => 4                Takes"),
            ("error", "wrong_cube", 1, 11),
        ),
        (edited("  4) 52: 13/8 13/11", _AFTER_A_TAKE), ("error", "cube_not_owned", 1, 13)),
        (edited(_ROW, "  2)  Doubles => 2                Takes"), ("error", "crawford_double", 2, 18)),
        (edited(_LAST, " " * 34 + "Wins 1 point"), ("error", "wrong_winner", 3, 25)),
        (edited("3 point match", "Money session"), ("error", "not_a_match", None, 5)),
        (edited("3 point match", "0 point match"), ("error", "not_a_match", None, 5)),
        (edited("EventDate", 'Variation "Nackgammon"]\n; [Date'), ("error", "other_variant", None, None)),
        (edited("8/5 6/5", "8/5 six/5"), ("error", "unreadable", 1, 9)),
        (SHORT_MATCH + " Game 4\n A : 3   B : 1\n  1) 31: 8/5 6/5\n", ("error", "game_after_end", 4, 27)),
        ("7 point match\n", ("error", "no_games", None, None)),
        ("", ("error", "unreadable", None, None)),
    ],
    ids=lambda value: value[1] if isinstance(value, tuple) else "",
)
def test_a_fault_is_found_first_and_on_its_line(text, expected):
    found = findings(text)
    assert found[0] == expected
    assert len(found) == 1 or expected[1] in ("cube_not_owned", "crawford_double"), "One slip gives one finding."


def test_a_position_that_cannot_be_known_ends_the_checking_of_that_game_only():
    text = edited("8/5 6/5", "Illegal play (1;2)", "52: 13/8 13/11", "52: 13/1", "61: 13/7 8/7", "61: 13/7 8/6")
    first, second = report(text).findings
    assert "not checked" in first.message
    assert second.game == 3
    assert second.message == "13/7 8/6 uses 8 pips, but the roll was 6-1."


@pytest.mark.parametrize(
    ("points", "code"),
    [
        ("-2;-2;0;0;0;4;0;3;0;0;0;-4;4;0;0;0;-3;0;-4;0;0;0;2;2", "other_variant"),  # Nackgammon.
        ("-2;0;0;0;2;4;0;2;0;0;0;-5;5;0;0;0;-3;0;-5;0;0;0;0;2", "illegal_play"),
    ],
)
def test_a_marked_opening_play_shows_whether_the_game_is_another_variant(points, code):
    marked = f"12: Illegal play (1;0;1;0;0;Kari (N);Ola;0;0;0;1;0;0;{points};0;6;1;)"
    checked = report(f"1 point match\n Game 1\n Kari (N) : 0   Ola : 0\n  1) {marked} 61: 13/7 8/7\n      Wins 1 point")
    assert checked.score == (1, 0)
    assert [each.code for each in checked.findings] == [code]


def test_the_winner_is_only_assumed_when_a_last_resignations_result_stands_in_neither_column():
    resigned = edited(
        "  2)  Doubles => 2                Drops\n", "", "1 point and", "2 points and", text=_AT_THE_MARGIN
    )
    assert findings(resigned) == [("error", "winner_assumed", 3, 24)], "The margin has held both players' results."
    assert findings(edited("\nWins 1", "\n" + " " * 34 + "Wins 1", text=resigned)) == []
    assert findings("3 point match\n" + resigned[resigned.index(" Game 3") :]) == [("warning", "winner_assumed", 1, 5)]


def test_a_name_may_begin_like_a_comment():
    assert report(edited("Kari Nordmann :", "#1 fan :")).players == ("#1 fan", "Bjørn Ås")


def test_an_unfinished_match_has_its_score_so_far_and_no_finding():
    checked = report(SHORT_MATCH[: SHORT_MATCH.rindex("  2)")])
    assert checked.score == (2, 1)
    assert checked.finished is False
    assert checked.findings == []


def test_a_match_resumed_one_point_from_the_end_may_have_a_double():
    checked = report("3 point match\n" + SHORT_MATCH[SHORT_MATCH.index(" Game 3") :])
    assert checked.score == (3, 1)
    assert checked.games == 1
    assert checked.findings == []


def test_a_file_over_1_mb_is_refused():
    with pytest.raises(TooLargeError):
        report(SHORT_MATCH + " " * 2**20)


@pytest.mark.parametrize("rows", [" 1) 11: 22:\n", " Game 1\n 1) 11: 8/1\n"])
def test_checking_ends_after_a_hundred_findings(rows):
    found = findings("7 point match\n Game 1\n" + rows * 20_000)
    assert 100 < len(found) < 110
    assert ("error", "too_many_findings") in [each[:2] for each in found]


_PLAY_OF_A_HIGH_ROLL = re.compile(r"[56]\d:( \d+/[1-9]\S*){2,}")


def _corruptions(dice, games):
    """Yield the code of a finding, with a copy of the games that has one change which must give it."""
    for code in ("illegal_play", "wrong_points", "wrong_running_score", "crawford_double"):
        copies = copy.deepcopy(games)
        game = dice.choice(copies[:-1] or copies)
        too_far_for_ones = [index for index, cell in enumerate(game.cells) if _PLAY_OF_A_HIGH_ROLL.fullmatch(cell)]
        crawford = [each for each in copies if each.is_crawford]
        if code == "illegal_play" and too_far_for_ones:
            index = dice.choice(too_far_for_ones)
            game.cells[index] = "11" + game.cells[index][2:]
        elif code == "wrong_points" and game is not copies[-1]:
            game.points = 5 * game.points
        elif code == "wrong_running_score" and len(copies) > 1:
            dice.choice(copies[1:]).before[dice.randrange(2)] += 1
        elif code == "crawford_double" and crawford:
            crawford[0].cells[4:4] = [" Doubles => 2", " Takes"]
        else:
            continue
        yield code, copies


def test_random_legal_matches_pass_and_single_corruptions_are_caught():
    dice = random.Random(1996)
    caught = set()
    for length in [1, 2, 3, 5, 7] * 6:
        games, score = random_match(dice, length)
        checked = report(written(length, games))
        assert checked.findings == []
        assert checked.score == score
        assert checked.games == len(games)
        assert checked.finished is True
        for code, corrupted in _corruptions(dice, games):
            found = {each.code for each in report(written(length, corrupted)).findings}
            assert code in found, written(length, corrupted)
            caught.add(code)
    assert len(caught) == 4


@settings(max_examples=300)
@given(
    st.integers(0, len(SHORT_MATCH)), st.integers(0, 40), st.binary(max_size=30) | st.from_regex(rb"[\d/:() ]{1,20}")
)
def test_any_damage_gives_a_report(start, cut, filler):
    whole = SHORT_MATCH.encode()
    checked = report(whole[:start] + filler + whole[start + cut :])
    assert all(each.message for each in checked.findings)
    assert checked.games or checked.findings


def test_utf_16_that_is_cut_off_gives_a_report():
    assert [each.code for each in report(SHORT_MATCH.encode("utf-16")[:-1]).findings] == ["unreadable"]
