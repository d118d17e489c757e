"""Each way of keeping the same three results reads alike, and what is unclear is refused by row."""

import io
import json
import unicodedata
import zipfile
from datetime import date, datetime, time
from operator import attrgetter

import pytest

from app.faults import InvalidError, TooLargeError
from app.services.imports.reading import ImportOptions, read_file
from tests.support.workbooks import ods, xls, xlsx

CLEAN = """\
date,winner,loser,length,score
2025-03-01,Bjørn Ås,Kari Sæther,7,7-3
2025-03-01,Kari Sæther,Ola Li,5,5-0
2025-10-25,Ola Li,Bjørn Ås,7,w.o.
"""
MEANT = [
    (date(2025, 3, 1), "Bjørn Ås", "Kari Sæther", 7, "played", 7, 3),
    (date(2025, 3, 1), "Kari Sæther", "Ola Li", 5, "played", 5, 0),
    (date(2025, 10, 25), "Ola Li", "Bjørn Ås", 7, "walkover", None, None),
]
HEADINGS, *LINES = CLEAN.splitlines()
CELLS = [line.split(",") for line in CLEAN.splitlines()]
TYPED = [CELLS[0], *([date.fromisoformat(row[0]), *row[1:3], int(row[3]), row[4]] for row in CELLS[1:])]


def read(content, **options):
    """Return the file as an import reads it, and raise if any row is faulty."""
    if isinstance(content, str):
        content = content.encode()
    file = read_file(io.BytesIO(content), "", ImportOptions(**options))
    if file.faults.by_row:
        raise file.faults.error()
    return file


def results(content, **options):
    """Return the file's results as tuples like those in `MEANT`."""
    how_it_went = attrgetter("length", "outcome", "winner_score", "loser_score")
    return [
        (result.day, result.winner.name, result.loser.name, *how_it_went(result.details))
        for result in read(content, **options).results
    ]


def refusal(content, **options):
    """Return the code and the row of each fault that the file is refused with."""
    with pytest.raises(InvalidError) as caught:
        read(content, **options)
    return [(each.code, each.row) for each in caught.value.faults]


def dated(march, october):
    """Return the clean file with semicolons, and with its two dates written like this."""
    return CLEAN.replace(",", ";").replace("2025-03-01", march).replace("2025-10-25", october)


def headed(headings):
    """Return the clean file with other headings."""
    return CLEAN.replace(HEADINGS, headings)


VARIANTS = {
    "clean": CLEAN,
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
    "UTF-16, big end first": f"\ufeff{CLEAN}".encode("utf-16-be"),
    "CSV for Macintosh": CLEAN.replace("\n", "\r").encode("mac-roman"),
    "a byte order mark before a quote": '\ufeff"date"' + CLEAN.removeprefix("date"),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR, and none last": CLEAN.rstrip().replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "sep=": "sep=;\n" + CLEAN.replace(",", ";"),
    "quoted": "\n".join(",".join(f'"{cell}"' for cell in row) for row in CELLS),
    "| table": "\n".join(f"| {' | '.join(row)} |" for row in [CELLS[0], ["---"] * 5, *CELLS[1:]]),
    "pasted with spaces": "\n".join("".join(f"{cell:14}" for cell in row) for row in CELLS),
    "pasted from a chat": f"```csv\n{CLEAN}```\n",
    "Norwegian": headed("Dato,VINNER,taper,Lengde,Resultat"),
    "ML": headed("dato,vinner,taper,ML,resultat"),
    "matchlengde": headed("dato,vinner,taper,Matchlengde,resultat"),
    "another order": "\n".join(",".join(reversed(row)) for row in CELLS),
    "a title": "Klubbkveld, vår 2025\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,,,\n\n"),
    "headings repeated": CLEAN.replace(LINES[2], f"{HEADINGS}\n{LINES[2]}"),
    "headings repeated in capitals": CLEAN.replace(LINES[2], f"{HEADINGS.upper()}\n{LINES[2]}"),
    "a title of known words": "Turnering,NM,Dato,1.3.25,Runde,1,Klasse,A,Lengde,7\n" + CLEAN,
    "a column for walkovers": headed(HEADINGS + ",w.o.").replace("7,w.o.", "7,,x").replace("7-3", "7-3,nei"),
    "w.o. as the round": headed(HEADINGS + ",runde").replace("7,w.o.", "7,,w.o."),
    "w.o. in a remark too": headed(HEADINGS + ",merknad").replace("w.o.", "w.o.,w.o. (syk)"),
    "stray spaces": CLEAN.replace(",", " ,\u00a0").replace("Ola Li", "Ola\u00a0 Li"),
    "en dash": CLEAN.replace("7-3", "7–3"),
    "colon": CLEAN.replace("7-3", "7:3"),
    "7.0": CLEAN.replace(",7,", ",7.0,"),
    "7p": CLEAN.replace(",7,", ",7p,"),
    "WO": CLEAN.replace("w.o.", "WO"),
    "score in two columns": headed("dato,vinner,taper,lengde,poeng vinner,poeng taper")
    .replace("7-3", "7,3")
    .replace(",5-0", ",5,0"),
    "two players and a winner": "dato,spiller 1,spiller 2,ml,resultat,vinner\n"
    "2025-03-01,Kari Sæther,Bjørn Ås,7,3-7,\n2025-03-01,Kari Sæther,Ola Li,5,5-0,kari sæther\n"
    "2025-10-25,Bjørn Ås,Ola Li,7,w.o.,Ola Li",
    "01.03.2025": dated("01.03.2025", "25.10.2025"),
    "1.3.25": dated("1.3.25", "25.10.25"),
    "1/3/2025": dated("1/3/2025", "25/10/2025"),
    "3/1/2025": dated("3/1/2025", "10/25/2025"),
    "1. mars 2025": dated("1. mars 2025", "25. oktober 2025"),
    "1 Mar 2025": dated("1 Mar 2025", "25 Oct 2025"),
    "with a time": dated("2025-03-01T19:30:00", "25.10.2025 kl. 19.30"),
    "serial dates": dated("45717", "45955"),
    "7E+00": CLEAN.replace(",7,", ",7E+00,"),
    "Markdown emphasis": "\n".join(f"|{row[0]}|**{row[1]}**|_{row[2]}_|`{row[3]}`|[{row[4]}](x)|" for row in CELLS),
    "headings in other words": headed("Date of match,name_of_winner,loserName,Length of the match,final_score"),
    "a form's timestamp": dated("2025/03/01 7:30:12 PM GMT+1", "25.10.2025 kl. 19.30.12").replace("date", "Tidsmerke"),
    "a timestamp beside the date": "Timestamp," + CLEAN.rstrip().replace("\n", "\n2025-12-01,"),
    "JSON": json.dumps([dict(zip(CELLS[0], row, strict=True)) for row in CELLS[1:]], indent=1).encode("utf-16"),
    "xlsx": xlsx(TYPED),
    "xlsx as text, under a title": xlsx([["Resultater"], [], *([None, *row] for row in CELLS)]),
    "xlsx beside a sheet of notes": xlsx(Notater=[["Husk kaffe"]], Kamper=TYPED),
    "xls": xls(TYPED),
    "ods": ods(TYPED),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_variant_reads_as_the_clean_file(variant):
    assert results(VARIANTS[variant]) == MEANT


def test_the_score_shows_which_of_two_players_won():
    text = "date,player 1,player 2,length,score 1,score 2\n2025-03-01,Kari Sæther,Bjørn Ås,7,3,7\n"
    assert results(text) == MEANT[:1]


WITH_MORE_COLUMNS = """\
dato;klokkeslett;runde;turnering;vinner;medlemsnr;taper;ML;Bord
1.3.25;19.30;2;NM;A;214;B;7;4;hm
"""


def test_the_time_round_event_and_member_number_are_read_by_their_headings():
    (result,) = read(WITH_MORE_COLUMNS).results
    assert result.at == time(19, 30)
    assert result.details.round == "2"
    assert result.details.event == "NM"
    assert result.winner.number == "214"


def test_an_unknown_column_is_listed_by_its_heading_or_else_by_its_letter():
    assert read(WITH_MORE_COLUMNS).ignored_columns == ["Bord", "J"]


def test_known_columns_that_are_not_read_are_listed():
    file = read("dato;spiller 1;spiller 2;vinner;poeng vinner;poeng taper;ml\n1.3.25;Tor W. O. Li;B;B;7;3;7\n")
    assert file.ignored_columns == ["poeng vinner", "poeng taper"]


@pytest.mark.parametrize(
    ("written", "number"),
    [
        *((each, "1031") for each in ("1\u00a0031", "1.031", "1,031", "1'031", "1031,0", "1.031,00", "1,031.0")),
        ("1.031.000", "1031000"),
        *((each, each) for each in ("007", "B 12", "12.34", "03.114")),
    ],
)
def test_a_member_number_loses_the_spreadsheets_formatting(written, number):
    assert read(f"navn;medlemsnr\nA;{written}\n").members[0].who.number == number


def test_a_workbooks_times_are_read_also_where_a_score_has_become_one():
    rows = [
        [*CELLS[0], "time"],
        [datetime(2025, 3, 1, 19, 30), "A", "B", 7],
        [date(2025, 3, 1), "A", "B", 7, time(7, 3), time(20)],
    ]
    first, second = read(xlsx(rows)).results
    assert first.at == time(19, 30)
    assert second.at == time(20)
    assert second.details.loser_score == 3


def test_what_the_file_lacks_is_given_once():
    text = "winner,loser,score\nBjørn Ås,Kari Sæther,7-3\n"
    assert refusal(text) == [("missing_date", None), ("missing_length", None)]
    assert results(text, date="2025-03-01", length=7) == MEANT[:1]


def test_columns_are_mapped_by_hand():
    unknown = headed("Når,Sterkest,Svakest,length,score")
    missing = "\n".join(LINES)
    assert refusal(unknown) == refusal(missing) == [("unknown_headings", 1)]
    assert results(unknown, column=["Når=date", "sterkest=winner", "C=loser"]) == MEANT
    assert results(missing, column=["A=date", "B=winner", "C=loser", "D=length", "E=score"]) == MEANT


def test_the_order_of_day_and_month_is_asked_for_where_the_column_does_not_show_it():
    text = dated("1/3/2025", "2/3/2025")
    assert refusal(text) == [("ambiguous_date", 2), ("ambiguous_date", 3), ("ambiguous_date", 4)]
    assert read(text, date_order="dmy").results[0].day == date(2025, 3, 1)
    assert read(text, date_order="mdy").results[0].day == date(2025, 1, 3)


@pytest.mark.parametrize("days", [("01-03", "25-10"), ("1.3.", "25.10"), ("1. mars", "Oct 25"), ("3/1", "10/25 19:30")])
def test_dates_without_a_year_are_read_once_the_year_is_given(days):
    assert refusal(dated(*days))[0] == ("missing_year", 2)
    assert results(dated(*days), year=2025) == MEANT


def test_the_order_is_asked_for_also_where_the_dates_have_no_year():
    text = dated("1/3", "2/3")
    assert refusal(text, year=2025)[0] == ("ambiguous_date", 2)
    assert read(text, year=2025, date_order="dmy").results[0].day == date(2025, 3, 1)


def test_one_year_cannot_serve_a_season_that_crosses_new_year():
    assert refusal(dated("14. des", "11. jan"), year=2025)[0] == ("ambiguous_date", 2)
    unsorted = "date,winner,loser,length\n" + "".join(f"{day},A,B,7\n" for day in ("14.11", "12.12", "5.12", "9.01"))
    assert refusal(unsorted, year=2025)[0] == ("ambiguous_date", 2)


def test_a_month_that_may_have_lost_its_last_zero_is_unclear():
    assert refusal(dated("14.03", "14.1"), year=2025) == [("ambiguous_date", 4)]


@pytest.mark.parametrize(
    ("headings", "won", "lost"),
    [
        ("result", "1", "0"),
        ("resultat", "1-0", "0–1"),
        ("result", "W", "L"),
        ("result", "1:0", "0:1"),
        ("PointsP1,p2 pts", "1,0", "0,1"),
    ],
)
def test_a_result_may_say_only_whether_the_first_player_won(headings, won, lost):
    text = f"date,p1,p2,length,{headings}\n2025-03-01,A,B,7,{won}\n2025-03-01,A,B,5,{lost}\n"
    assert [result[1:] for result in results(text)] == [
        ("A", "B", 7, "played", None, None),
        ("B", "A", 5, "played", None, None),
    ]


def test_one_must_be_chosen_of_several_sheets_that_could_hold_results():
    book = xlsx(Vår=TYPED[:2], Høst=TYPED)
    assert refusal(book) == [("ambiguous_sheet", None)]
    assert results(book, sheet="høst") == MEANT


UNCLEAR = [
    (xlsx([["Tittel"], [], CELLS[0], [*TYPED[1][:4], date(2025, 3, 7)]]), "score_became_date", 4),
    ("Tittel\n\n" + CLEAN.replace("7-3", "07.mar"), "score_became_date", 4),
    (",Ola,Kari,Per\nOla,,7-3,7-1\nKari,3-7,,7-0\nPer,1-7,0-7,\n", "cross_table", 1),
    (headed("date,winner,loser,length,vinner"), "ambiguous_columns", 1),
    (CLEAN.replace("2025-10-25", "31.02.2025"), "invalid_date", 4),
    (CLEAN.replace("Ola Li,5", ",5"), "missing_player", 3),
    (CLEAN.replace("Ola Li,5", "Ola\x00Li,5"), "control_character", 3),
    (CLEAN.replace("Ola Li,5", "Ola Li,fem"), "invalid_length", 3),
    (headed(HEADINGS + ",event").replace(",5-0", ",5-0,VÃ¥rcup"), "damaged_text", 3),
    (CLEAN.replace("Kari Sæther,7", '"Kari Sæther,7'), "open_quote", 2),
    (headed("date,winner,loser,length,merknad"), "stray_walkover", 4),
    ("date,player 1,player 2,length\n2025-03-01,A,B,7", "no_winner", 2),
    ("date,player 1,player 2,length,score,winner\n2025-03-01,A,B,7,7-3,B", "wrong_winner", 2),
    (headed("date,winner,loser,length,merknad").replace("w.o.", "w.o. (syk)"), "stray_walkover", 4),
    (CLEAN.replace("Ola Li,5", "Ola Li (w.o.),5"), "stray_walkover", 3),
    (CLEAN + "date,loser,winner,length,score\n" + LINES[0], "other_headings", 5),
    *((f"{HEADINGS}\n2025-03-01,Åse,Lie,7".encode(code), "damaged_text", 2) for code in ("mac-roman", "cp850")),
    ("date,player 1,member no,player 2,member no,winner,length\n2025-03-01,A,2,B,3,2,7", "wrong_winner", 2),
    ("date,time,winner,loser,length\n2025-03-01,24:00,A,B,7", "invalid_time", 2),
    (CLEAN.replace(",5-0", ",0--1"), "invalid_score", 3),
    ("date,player 1,player 2,length,result,winner\n2025-03-01,A,B,7,1,B", "wrong_winner", 2),
    ('[{"winner": "A"', "unreadable_file", None),
    ('[{"winner": "A"}, 7]', "unreadable_file", None),
    (HEADINGS, "empty_file", None),
    (b"", "empty_file", None),
    (CLEAN.encode("utf-16")[:-1], "unreadable_file", None),
    (CLEAN.encode("utf-16-be"), "unreadable_file", None),
    (b"%PDF-1.7", "unreadable_file", None),
    (xlsx(TYPED)[:900], "unreadable_file", None),
]


@pytest.mark.parametrize(("content", "code", "row"), UNCLEAR, ids=[case[1] for case in UNCLEAR])
def test_what_is_unclear_names_its_cause_and_row(content, code, row):
    assert refusal(content) == [(code, row)]


def _with_sheet_text(filler):
    """Return the clean workbook with the blocks of `filler` at the end of its sheet's data."""
    source = zipfile.ZipFile(io.BytesIO(xlsx(TYPED)))
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
        for name in source.namelist():
            before, end, after = source.read(name).partition(b"</sheetData>")
            with packed.open(name, "w") as part:
                part.write(before)
                if end:
                    part.writelines(filler)
                part.write(end + after)
    return out.getvalue()


FILLERS = {
    "a gigabyte unpacked": [b" " * 2**20] * 1100,
    "XFD1048576": [b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'],
    "XFD6000": [b'<row r="6000"><c r="XFD6000"><v>1</v></c></row>'],
}


@pytest.mark.parametrize("name", FILLERS)
def test_a_workbook_that_would_fill_the_memory_is_refused(name):
    assert results(_with_sheet_text([b" "])) == MEANT
    with pytest.raises(TooLargeError, match="workbook"):
        read(_with_sheet_text(FILLERS[name]))


@pytest.mark.parametrize(
    "played",
    [
        ("02:40:00+02:00", "02:10:00+01:00", "02:30:00+01:00", "03:00:00+01:00"),
        ("00:40:00Z", "01:10:00Z", "01:30:00Z", "02:00:00Z"),
        ("02:40 CEST", "02:10 CET", "02:30 CET", "03:00 CET"),
    ],
)
def test_times_keep_their_order_in_the_night_when_the_clock_goes_back(played):
    rows = "".join(f"2025-10-26 {each},A,B,7\n" for each in played)
    times = [each.at for each in read(f"timestamp,winner,loser,length\n{rows}").results]
    assert times == [time(2, 40), time(2, 59, 10), time(2, 59, 30), time(3)]
