"""The small files in ../shared/data/inputs, with the results that their README gives, and open data."""

import io
import json
import zipfile

import pytest

from app.db import tables
from app.services.core.actors import OPERATOR
from tests.support.client import asked, choices, codes
from tests.support.match_files import SHORT_MATCH
from tests.support.processes import run
from tests.support.workbooks import xlsx

TUVA, GEIR = "Tuva Lien", "Geir Moe"


@pytest.fixture
def inputs(shared):
    """The folder with the small files."""
    return shared / "inputs"


def matches(api):
    """Return the month and day, the winner, the loser and the loser's score of each match, oldest first."""
    found = reversed(api.everything("/matches"))
    return [
        (match["played_on"][5:], match["winner"]["name"], match["loser"]["name"], match["loser_score"])
        for match in found
    ]


@pytest.mark.parametrize(
    ("name", "faults"),
    [
        ("doubles-pairs.csv", {("pair_as_player", 2)}),
        ("dates-without-a-year.csv", {("missing_year", 2), ("missing_year", 3)}),
        ("comma-in-a-name-shifts-the-row.csv", {("beyond_headings", 3)}),
        ("minus-one-means-forfeit.csv", {("invalid_score", 2)}),
    ],
)
def test_a_faulty_file_is_refused_with_the_code_and_the_row_of_each_fault(lite, inputs, name, faults):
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
        ("markdown-bold-winner.md", [("03-01", TUVA, GEIR, 3), ("03-02", GEIR, TUVA, 5)], []),
        (
            "name-with-brackets-splits-player.csv",
            [("03-01", GEIR, "Yu Mori (森優)", None), ("03-02", "Geir Moe (Nord)", "Yu Mori (森優)", None)],
            ["similar_name"],
        ),
        ("match-above-the-headings.csv", [("05-01", TUVA, GEIR, None), ("05-02", GEIR, "Siv Rud", None)], []),
        ("note-under-the-table.csv", [("07-03", TUVA, GEIR, None), ("07-03", GEIR, "Siv Rud", None)], []),
        ("white-and-black.csv", [("03-14", GEIR, TUVA, 3)], []),
        ("timestamp-heading.csv", [("03-01", GEIR, TUVA, None)], []),
        ("p1-points-headings.csv", [("03-01", GEIR, TUVA, 3)], []),
        ("result-as-one-or-zero.csv", [("03-01", TUVA, GEIR, None), ("03-02", "Siv Rud", TUVA, None)], []),
        ("results-as-json.json", [("03-01", TUVA, GEIR, None)], []),
    ],
)
def test_an_oddly_laid_out_file_gives_the_matches_that_it_means(lite, inputs, name, stored, warnings):
    assert codes(lite.load((inputs / name).read_bytes())["warnings"]) == warnings
    assert matches(lite) == stored


@pytest.mark.parametrize(
    ("name", "code", "row", "answer", "stored"),
    [
        (
            "newest-first.csv",
            "newest_first",
            2,
            {"day_order": "bottom_first"},
            ["01-01 T", "01-05 G", "01-08 T", "01-08 S"],
        ),
        (
            "newest-first.csv",
            "newest_first",
            2,
            {"day_order": "top_first"},
            ["01-01 T", "01-05 G", "01-08 S", "01-08 T"],
        ),
        ("evening-past-midnight.csv", "past_midnight", 3, {"midnight": "next_day"}, ["03-01 T", "03-02 G"]),
        ("evening-past-midnight.csv", "past_midnight", 3, {"midnight": "same_day"}, ["03-01 G", "03-01 T"]),
        ("one-name-spelt-twice.csv", "similar_name", 3, {"player": "Bjoern Aas=new:Bjørn Ås"}, ["07-02 B", "07-02 B"]),
        ("namesakes-in-two-clubs.csv", "two_clubs", 3, {"accept": "two_clubs"}, ["03-01 O", "03-01 P"]),
        ("remark-says-unrated.csv", "unread_remark", 2, {"remark": "2=follow"}, ["07-03 G"]),
        ("remark-says-unrated.csv", "unread_remark", 2, {"remark": "2=ignore"}, ["07-03 T", "07-03 G"]),
    ],
)
def test_a_file_that_asks_stores_nothing_until_it_is_answered_and_never_asks_twice(
    api, inputs, name, code, row, answer, stored
):
    content = (inputs / name).read_bytes()
    (question,) = api.load(content, 409)["questions"]
    assert (question["code"], question["row"]) == (code, row)
    assert "=".join(*answer.items()) in choices(question)
    assert api.load(content, 200, dry_run=True)["questions"] == [question]
    assert api.everything("/players") == []
    assert api.load(content, 200, dry_run=True, accept=code)["questions"] == []
    api.load(content, **answer)
    rated = [match for match in reversed(api.everything("/matches")) if match["rated"]]
    assert [f"{match['played_on'][5:]} {match['winner']['name'][0]}" for match in rated] == stored
    before = api.standings()
    assert api.load(content, on_overlap="skip")["matches"] == 0
    assert api.standings() == before


@pytest.mark.parametrize(
    ("remark", "field"), [("Annullert!", "voided"), ("vennskapskamp", "rated"), ("not rated", "rated")]
)
def test_a_remark_can_be_followed(lite, remark, field):
    lite.load(f"dato;vinner;taper;lengde;\n1.3.25;A;B;7;{remark}\n", remark="2=follow")
    assert lite.get("/matches/1")[field] is (field == "voided")


@pytest.mark.parametrize(
    ("end", "status"),
    [
        *(
            (note, 201)
            for note in ("Sum,,,14", ",Totalt,,2 kamper", "\nNeste kveld, 10. juli, husk kaffe", "Takk!\n\nHilsen Kari")
        ),
        *((row, 422) for row in ("\n1.3.2O25,A,B,", "1.3.25,A,,7", "i går,A,B,", "Sum,,,14\n2.3.25,A,B,7")),
    ],
)
def test_a_note_under_the_table_is_no_match_but_a_faulty_row_is_no_note(lite, end, status):
    lite.load(f"dato,vinner,taper,lengde\n1.3.25,A,B,7\n{end}\n", status)


@pytest.mark.parametrize("name", ["Søren Ås", "Pål Moe", "Siv Næss", "Øyvind Li", "Ærle Li", "André Li"])
@pytest.mark.parametrize("encoding", ["mac_roman", "cp850", "cp865"])
@pytest.mark.parametrize("end", ["\r\n", " \r\n"])
def test_a_file_saved_for_macintosh_or_dos_is_refused_with_advice(lite, name, encoding, end):
    problem = lite.load(f"dato;vinner;taper;lengde\r\n01.03.2025;{name};Geir Moe;7{end}".encode(encoding), 422)
    assert "“CSV UTF-8”" in problem["detail"]


@pytest.mark.parametrize("name", ["excel-csv-macintosh", "excel-csv-ms-dos", "polish-excel", "letters-lost-by-excel"])
def test_garbled_names_are_not_stored(lite, inputs, name):
    problem = lite.load((inputs / f"{name}.csv").read_bytes(), 422)
    assert problem["code"] == "damaged_text"
    assert "“CSV UTF-8”" in problem["detail"]
    assert lite.everything("/players") == []


def test_a_name_that_looks_garbled_is_asked_about_once(lite):
    sheet = "dato;vinner;taper;lengde\n1.3.25;Ke$ha Li;Geir Moe;7\n"
    assert choices(lite.load(sheet, 422)["questions"][0]) == ["player=Ke$ha Li=new"]
    lite.load(sheet, player="Ke$ha Li=new")
    assert lite.load(sheet.replace("1.3.25", "8.3.25"), accept="same_evening")["new_players"] == []


def test_a_garbled_name_can_be_a_stored_players_and_renames_nobody(lite):
    lite.players("Paweł Wójcik", member_number="7")
    sheet = "navn;medlemsnr\nPawe? Wójcik;7\n"
    problem = lite.load(sheet, 422, on_change="apply")
    assert (problem["code"], choices(problem["questions"][0])[0]) == ("damaged_text", "player=Pawe? Wójcik=1")
    lite.load(sheet, on_change="apply", player="Pawe? Wójcik=1")
    assert [each["name"] for each in lite.everything("/players")] == ["Paweł Wójcik"]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_a_stored_transcript_opens_in_any_encoding_that_was_once_taken(lite, encoding):
    lite.players("Kari Nordmann", "Bjørn Ås")
    lite.upload("/transcripts", SHORT_MATCH)
    public = lite.http.get("/api/v1/matches/1/transcript").text
    with lite.archive.writing(OPERATOR) as tx:
        tx.db.execute(tables.transcripts.update().values(content=SHORT_MATCH.encode(encoding)))
    assert "Wins 1 point and the match" in public
    assert lite.http.get("/api/v1/matches/1/transcript").text == public


def clubs_of(api):
    """Return each player's name and club, sorted."""
    return sorted((each["name"], each["club"]) for each in api.everything("/players"))


@pytest.mark.parametrize(
    ("answer", "clubs"),
    [({"player": "Ola Berg (Sør BK)=new"}, ["Nord BK", "Sør BK"]), ({"accept": "two_clubs"}, ["Nord BK"])],
)
def test_a_member_list_with_one_name_in_two_clubs_asks_once(api, inputs, answer, clubs):
    content = (inputs / "members-namesakes-in-two-clubs.csv").read_bytes()
    assert asked(api.load(content, 409)) == ["two_clubs"]
    api.load(content, **answer)
    api.load(content)
    assert clubs_of(api) == [*(("Ola Berg", club) for club in clubs), (TUVA, "Nord BK")]


def test_a_second_club_in_a_member_list_is_no_transfer(lite):
    lite.load("navn;klubb\nOla Berg;Sør BK\n")
    sheet = "navn;klubb;land\nOla Berg;Nord BK;SE\nOla Berg;Sør BK;NO\n"
    (question,) = lite.load(sheet, 409)["questions"]
    assert choices(question) == ["player=Ola Berg (Nord BK)=new", "accept=two_clubs"]
    assert "repeated_player" in codes(lite.load(sheet, 422, accept="two_clubs", on_change="keep")["errors"])
    lite.load(sheet, player="Ola Berg (Nord BK)=new")
    assert [(each["club"], each["country"]) for each in map(lite.get, ("/players/1", "/players/2"))] == [
        ("Sør BK", "NO"),
        ("Nord BK", "SE"),
    ]


def test_what_looks_like_a_transfer_may_be_a_namesake(lite):
    lite.load("navn;klubb\nOla Berg;Nord BK\nSiv Rud;Sør BK\n")
    sheet = "navn;klubb\nOla Berg;Sør BK\n"
    (question,) = lite.load(sheet, 422)["questions"]
    assert "player=Ola Berg (Sør BK)=new" in choices(question)
    lite.load(sheet, player="Ola Berg (Sør BK)=new")
    assert clubs_of(lite) == [("Ola Berg", "Nord BK"), ("Ola Berg", "Sør BK"), ("Siv Rud", "Sør BK")]


def test_the_club_tells_stored_namesakes_apart_in_a_member_list(lite):
    lite.load("navn;klubb;medlemsnr\nOla Berg;Nord BK;1\nOla Berg;Sør BK;2\n")
    lite.load("navn;klubb;land\nOla Berg;Sør BK;SE\n")
    assert [lite.get(f"/players/{number}")["country"] for number in (1, 2)] == [None, "SE"]


def test_olympic_country_codes_are_stored_as_iso_codes(lite, inputs):
    lite.load((inputs / "members-sport-country-codes.csv").read_bytes())
    assert [lite.get(f"/players/{number}")["country"] for number in range(1, 6)] == ["NO", "DK", "DE", "NL", "CH"]


@pytest.mark.parametrize(("answer", "country"), [("olympic", "BH"), ("iso", "BN")])
def test_a_code_that_means_two_countries_is_asked_about(lite, tmp_path, answer, country):
    file = tmp_path / "members.csv"
    file.write_text("navn;land\nAli Hasan;BRN\n")
    assert choices(lite.load(file.read_bytes(), 422)["questions"][0]) == ["country_codes=olympic", "country_codes=iso"]
    run(lite.archive.settings.database_url, "import", file, "--country-codes", answer)
    assert lite.get("/players/1")["country"] == country


def test_a_thousands_mark_in_a_member_number_is_dropped(lite, inputs):
    lite.load((inputs / "members-number-with-thousands-mark.csv").read_bytes())
    assert [each["member_number"] for each in lite.everything("/players")] == ["1216", "214"]
    assert lite.standings() == {"Eir Haug": (1712, 1200), "Finn Moe": (1498.5, 35)}
    assert lite.load("dato;vinner;taper;lengde\n1.3.25;1.216;214;7\n")["new_players"] == []


def test_a_number_that_is_stored_with_a_thousands_mark_still_finds_its_player(lite):
    lite.players("Eir Haug", member_number="1.216")
    assert lite.load("navn;medlemsnr\nEir Haug;1.216\n")["new_players"] == []


def test_the_match_before_the_clock_goes_back_is_rated_first(lite, inputs):
    content = (inputs / "clock-goes-back.csv").read_bytes()
    lite.load(content)
    assert [each["length"] for each in reversed(lite.everything("/matches"))] == [5, 7]
    assert lite.load(content, on_overlap="skip")["matches"] == 0


def test_the_refusal_of_another_programs_file_says_what_it_is(lite, inputs):
    assert "bracket site's export" in lite.load((inputs / "bracket-site-export.json").read_bytes(), 422)["detail"]
    assert "TRF" in lite.load((inputs / "pairing-program.trf").read_bytes(), 422)["detail"]
    book = io.BytesIO()
    with zipfile.ZipFile(book, "w") as packed:
        packed.writestr("xl/workbook.bin", b"")
    assert "xlsb" in lite.load(book.getvalue(), 422)["detail"]


def test_an_event_whose_name_is_corrected_stays_one_event_until_that_is_undone(api, inputs):
    first = (inputs / "event-renamed-1-first.csv").read_bytes()
    second = (inputs / "event-renamed-2-corrected.csv").read_bytes()
    api.load(first)
    assert asked(api.load(second, 409)) == ["edited_row"] * 4
    receipt = api.load(second, on_edit="correct")
    assert [(match["event_id"], match["event"]) for match in api.everything("/matches")] == [(1, "Klubbkveld mars")] * 4
    api.delete(f"/imports/{receipt['id']}")
    assert [each["name"] for each in api.everything("/events")] == ["Klubbkveld"]


def test_a_page_of_our_own_matches_goes_in_with_no_question(lite, another):
    for day, at, pair in ((1, None, "AB"), (2, None, "BC"), (2, None, "AB"), (2, "00:20", "CA"), (2, "23:00", "AC")):
        lite.load(f"winner,loser,time\n{pair[0]},{pair[1]},{at or ''}", date=f"2025-03-0{day}", length=7, on_edit="add")
    with another("sqlite") as copy:
        copy.load(lite.download("/matches").content)
        assert copy.standings() == lite.standings()


def test_a_thousands_comma_lost_leading_zeros_and_a_missing_year_are_read_as_meant(lite, inputs):
    lite.load((inputs / "rating-with-thousands-comma.md").read_bytes())
    assert lite.standings() == {TUVA: (1712, 40)}
    lite.load((inputs / "leading-zero-1-players.csv").read_bytes())
    assert lite.load((inputs / "leading-zero-2-results.csv").read_bytes())["new_players"] == []
    yearless = inputs / "dates-without-a-year.csv"
    run(
        lite.archive.settings.database_url,
        "import",
        yearless,
        "--create-players",
        "--year",
        2025,
        "--accept",
        "same_evening",
    )
    assert [match["played_on"] for match in lite.everything("/matches")] == ["2025-03-21", "2025-03-14", "2025-03-01"]


@pytest.mark.parametrize(
    ("name", "score", "findings"),
    [
        ("resignation-on-its-own-line.mat", [3, 0], []),
        ("forfeit-without-a-play.mat", [5, 0], ["no_play"]),
        ("nackgammon-unmarked.mat", [2, 0], ["other_variant"]),
        ("one-point-match.sgf", [0, 0], ["unreadable"]),
    ],
)
def test_an_unusual_transcript_gets_its_score_and_its_findings(lite, inputs, name, score, findings):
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
    rows = [f"{winner},Z,{label},{stage}" for winner, label, stage in zip("ABCDE", rounds.split(), stages, strict=True)]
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


def test_cyrillic_beside_norwegian_and_wide_digits_are_read(lite):
    lite.load("navn,klubb,medlemsnr\nЛеонид Жуков,Oslo,２１４\nKari Li,Tromsø,7\n")
    assert [(each["club"], each["member_number"]) for each in lite.everything("/players")] == [
        ("Tromsø", "7"),
        ("Oslo", "214"),
    ]
