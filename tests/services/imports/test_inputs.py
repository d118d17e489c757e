"""The small files in ../shared/data/inputs, with the results that their README gives, and open data."""

import json

import pytest

from tests.support.client import codes
from tests.support.processes import run
from tests.support.workbooks import xlsx

TUVA, GEIR = "Tuva Lien", "Geir Moe"


@pytest.fixture
def inputs(shared):
    return shared / "inputs"


def matches(api):
    found = reversed(api.everything("/matches"))
    return [(m["played_on"][5:], m["winner"]["name"], m["loser"]["name"], m["loser_score"]) for m in found]


@pytest.mark.parametrize(
    ("name", "faults"),
    [
        ("doubles-pairs.csv", {("pair_as_player", 2)}),
        ("dates-without-a-year.csv", {("missing_year", 2), ("missing_year", 3)}),
        ("minus-one-means-forfeit.csv", {("invalid_score", 2)}),
    ],
)
def test_a_file_that_is_refused(lite, inputs, name, faults):
    problem = lite.load((inputs / name).read_bytes(), 422)
    assert {(each["code"], each["row"]) for each in problem["errors"]} == faults
    assert ("write w.o." in problem["detail"]) == name.startswith("minus")


def test_error_cells_are_refused_as_in_csv(lite, inputs):
    found = lite.load((inputs / "error-cells.xlsx").read_bytes(), 422)["errors"]
    assert {(each["row"], "#REF!" in each["message"], "#N/A" in each["message"]) for each in found} == {
        (3, True, False),
        (4, False, True),
    }


@pytest.mark.parametrize(
    ("name", "stored", "warnings"),
    [
        (
            "final-first.csv",
            [("03-01", TUVA, "Siv Rud", None), ("03-01", GEIR, "Per Vik", None), ("03-01", TUVA, GEIR, None)],
            [],
        ),
        ("evening-past-midnight.csv", [("03-01", GEIR, TUVA, None), ("03-01", TUVA, GEIR, None)], ["past_midnight"]),
        ("markdown-bold-winner.md", [("03-01", TUVA, GEIR, 3), ("03-02", GEIR, TUVA, 5)], []),
        (
            "name-with-brackets-splits-player.csv",
            [("03-01", GEIR, "Yu Mori (森優)", None), ("03-02", "Geir Moe (Nord)", "Yu Mori (森優)", None)],
            ["similar_name"],
        ),
        (
            "namesakes-in-two-clubs.csv",
            [("03-01", "Ola Berg", "Siv Rud", None), ("03-01", "Per Vik", "Ola Berg", None)],
            ["two_clubs"],
        ),
        ("timestamp-heading.csv", [("03-01", GEIR, TUVA, None)], []),
        ("p1-points-headings.csv", [("03-01", GEIR, TUVA, 3)], []),
        ("result-as-one-or-zero.csv", [("03-01", TUVA, GEIR, None), ("03-02", "Siv Rud", TUVA, None)], []),
        ("results-as-json.json", [("03-01", TUVA, GEIR, None)], []),
    ],
)
def test_a_file_that_is_read(lite, inputs, name, stored, warnings):
    assert codes(lite.load((inputs / name).read_bytes())["warnings"]) == warnings
    assert matches(lite) == stored


def test_the_year_the_zeros_and_the_thousands(lite, inputs):
    lite.load((inputs / "rating-with-thousands-comma.md").read_bytes())
    assert lite.standings() == {TUVA: (1712, 40)}
    lite.load((inputs / "leading-zero-1-players.csv").read_bytes())
    assert lite.load((inputs / "leading-zero-2-results.csv").read_bytes())["new_players"] == []
    yearless = inputs / "dates-without-a-year.csv"
    run(lite.archive.settings.database_url, "import", yearless, "--create-players", "--year", 2025)
    assert [m["played_on"] for m in lite.everything("/matches")] == ["2025-03-21", "2025-03-14", "2025-03-01"]


@pytest.mark.parametrize(
    ("name", "score", "findings"),
    [
        ("resignation-on-its-own-line.mat", [3, 0], []),
        ("forfeit-without-a-play.mat", [5, 0], ["no_play"]),
        ("nackgammon-unmarked.mat", [2, 0], ["other_variant"]),
        ("one-point-match.sgf", [0, 0], ["unreadable"]),
    ],
)
def test_a_transcript(lite, inputs, name, score, findings):
    report = lite.upload("/transcripts/check", (inputs / name).read_bytes(), 200)
    assert report["score"] == score
    assert codes(report["findings"]) == findings


def test_a_forfeit_is_recorded_as_a_walkover(lite, inputs):
    lite.players("Tuva", "Geir")
    match = lite.upload("/transcripts", (inputs / "forfeit-without-a-play.mat").read_bytes())
    assert match["winner"]["name"] == "Tuva"
    assert match["outcome"] == "walkover"
    assert lite.standings() == {}


@pytest.mark.parametrize(
    ("rounds", "stages", "order"),
    [
        ("F SF QF R16 R32", "aaaaa", "EDCBA"),
        ("finale bronsefinale 1/8-finale kvartfinale forrunde", "aaaaa", "ECDBA"),
        ("Final Final Semi-final Semi-final 2", "abbab", "DECAB"),
        ("A-finale ½-finale 2.kvartfinale Andre Første", "aaaaa", "EDCBA"),
        ("R17 R16 R15 R14 R18", "aaaaa", "DCBAE"),
        ("finale ekstra semifinale ekstra ekstra", "aaaaa", "CBADE"),
    ],
)
def test_named_rounds_order_each_stage_within_a_day(lite, rounds, stages, order):
    rows = [f"{w},Z,{r},{s}" for w, r, s in zip("ABCDE", rounds.split(), stages, strict=True)]
    lite.load("\n".join(["winner,loser,round,stage", *rows]), date="2025-03-01", length=7)
    assert "".join(match[1] for match in matches(lite)) == order


def test_a_json_file_stores_what_posting_each_match_would(api, kind, another):
    sent = [
        {"played_on": "2025-03-01", "winner": 2, "loser": {"member_number": "7"}, "length": 3, "event_id": 1}
        | {"games": [{"won_by": "winner", "cube": 2, "kind": "single"}], "start_score": {"winner": 1, "loser": 0}},
        {"played_on": "2025-03-02", "played_at": "19:30", "winner": "1x", "loser": 2, "length": 7, "rated": False}
        | {"winner_score": 4, "loser_score": 5, "outcome": "time_loss", "round": "3", "class": "A", "stage": "main"},
    ]
    with another(kind) as posted:
        for each in (api, posted):
            each.players("1x", member_number="7")
            each.players("Brit")
            each.post("/events", name="NM", starts_on="2025-03-01")
        for match in sent:
            posted.post("/matches", **match)
        assert api.load(json.dumps(sent))["ignored_columns"] == []
        assert [match | {"import_id": None} for match in api.everything("/matches")] == posted.everything("/matches")
    wrong = [sent[0] | {"winner": 9}, sent[0] | {"event_id": 9}, sent[0] | {"length": 9}]
    faults = [(each["row"], each["code"]) for each in api.load(json.dumps(wrong), 422)["errors"]]
    assert faults == [(1, "unknown_player"), (2, "unknown_event"), (3, "unfinished_scoresheet")]


@pytest.mark.parametrize("lang", ["en", "nb"])
def test_all_open_data_imports_again(lite, another, lang):
    odd = ["BjÃ¸rn", "Sv\ufffdrre", "-", "n/a", "#N/A", "w.o.", "a | b", "||", "**x**", "1E+01", "'=1", "#FORMULA!"]
    for number, text in enumerate(odd):
        club = lite.post("/clubs", name=text)["id"]
        opening = {"rating": [5.125, 0.00001, 1.712][number % 3], "matches": 1000, "date": "2025-01-01"}
        facts = {"club_id": club, "member_number": text, "aliases": [text, f"{text}2"], "opening": opening}
        lite.players(f"{text} {'Ab' * number}x", **facts)
        event = lite.post("/events", name=text, starts_on="2025-03-01")["id"]
        if number:
            lite.match(number, number + 1, event_id=event, round=text, stage=text, **{"class": text})
    files = [lite.download(f"/exports/{what}.csv", lang=lang).content for what in ("players", "matches")]
    with another("sqlite") as copy:
        for content in files:
            copy.load(content)
        assert copy.standings() == lite.standings()
        assert [copy.download(f"/exports/{what}.csv", lang=lang).content for what in ("players", "matches")] == files


def test_the_receipt_names_the_sheet_that_was_read(lite):
    book = xlsx(Notater=[["Husk kaffe"]], Kamper=[["dato", "vinner", "taper", "ml"], ["1.3.25", "A", "B", 7]])
    assert lite.load(book)["sheet"] == "Kamper"
