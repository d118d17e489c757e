"""Sheets of points and of places have the import's reader, preview and questions."""

import pytest

from tests.support.client import asked, choices
from tests.support.site import Visitor, text_of
from tests.support.workbooks import xlsx

DATED = {"date": "2025-03-01", "reason": "So far"}


@pytest.fixture
def api(lite):
    """A series and an event, both empty."""
    lite.post("/series", name="Season", since="2025-01-01", until="2025-12-31", rule={"win": 1})
    lite.post("/events", name="Cup", starts_on="2025-03-01")
    return lite


def points(api, sheet, status=201, **options):
    """Upload a sheet of points to the series."""
    return api.upload("/series/1/points/sheet", sheet, status, **{"create_players": True} | DATED | options)


def table(api):
    """Return each player's points in the series."""
    return {row["name"]: row["points"] for row in api.everything("/series/1/table")}


def places(api, content, status=200, **options):
    """Upload a sheet of places to the event."""
    return api.upload("/events/1/placings/sheet", content, status, **{"create_players": True} | options)


def placed(results):
    """Return each placing in an event's results as its class, stage, place and player."""
    return [
        (event_class["name"], stage["name"], placing["place"], placing["name"])
        for event_class in results["classes"]
        for stage in event_class["stages"]
        for placing in stage["placings"]
    ]


@pytest.mark.parametrize(
    ("sheet", "expected"),
    [
        ("navn;poeng;bonus;totalt\nAda;10;5;15\nBo;12;0;12\n", [15, 12]),
        ("Player,P,W,L,Pts\nAda,9,7,2,15\nBo,9,6,3,12\n", [15, 12]),
        ("Player,P,Total\nAda,9,15\nBo,9,12\n", [15, 12]),
        ("navn;p\nAda;15\nBo;12\nCato;-\n\nTotalt;27\n", [15, 12]),
        ("navn;poeng\nAda;10\nBo;3,333\n", [10, 3.333]),
        ("navn;poeng\nAda;980,5\nBo;1,250\n", [980.5, 1.25]),
        ('name,points\nAda,"1,250.5"\nBo,1 100\n', [1250.5, 1100]),
    ],
)
def test_the_points_are_found_among_other_columns_and_read_with_any_decimal_mark(api, sheet, expected):
    points(api, sheet)
    assert table(api) == dict(zip(("Ada", "Bo"), expected, strict=True))


def test_a_comma_that_may_mark_thousands_is_a_question_and_a_total_is_taken_as_the_points(api, shared):
    commas = (shared / "inputs" / "season-table-thousands-comma.csv").read_bytes()
    totals = (shared / "inputs" / "season-table-with-points-and-total.csv").read_bytes()
    assert choices(points(api, commas, 409)["questions"][0]) == ["thousands=true", "thousands=false"]
    assert [each["points"] for each in points(api, commas, 200, thousands=True, dry_run=True)["items"]] == [1250, 980]
    points(api, totals)
    assert table(api) == {"Ada Nes": 15, "Bo Dal": 12}


@pytest.mark.parametrize("headings", ["Name;Points;W;Total", "Name;P;W;Score"])
def test_two_columns_that_may_be_the_points_are_a_question(api, headings):
    sheet = f"{headings}\nAda;9;7;15\n"
    (question,) = points(api, sheet, 422)["questions"]
    assert choices(question)[-1] == "column=D=season_points"
    points(api, sheet, column="D=season_points")
    assert table(api) == {"Ada": 15}


def test_a_row_without_a_figure_is_not_dropped(api):
    assert points(api, "name,points\nAda,3\nBo,n/a\n", 422)["errors"][0]["row"] == 3


def test_a_player_who_stands_twice_or_under_two_near_names_is_a_question(api):
    assert asked(points(api, "name,points\nAda,3\nAda,2\n", 409)) == ["repeated_player"]
    assert asked(points(api, "name,points\nAda Nes,3\nAda Ness,2\n", 409)) == ["similar_name"]


@pytest.mark.parametrize("day", ["2025-03-01", "2025-03-02"])
@pytest.mark.parametrize(("answer", "expected"), [("correct", [5, 4, 1]), ("add", [10, 7, 2])])
def test_a_sheet_with_one_figure_corrected_asks_whether_it_replaces_the_first(api, day, answer, expected):
    points(api, "name,points\nAda,5\nBo,3\nCato,1\n")
    sheet = "name,points\nAda,5\nBo,4\nCato,1\n"
    assert asked(points(api, sheet, 409, date=day)) == ["edited_row"]
    points(api, sheet, date=day, on_edit=answer)
    assert list(table(api).values()) == expected


def test_another_evenings_points_raise_no_question(api):
    points(api, "name,points\nAda,5\nBo,3\nCato,1\n")
    points(api, "name,points\nAda,5\nBo,1\nCato,3\n", date="2025-03-08")


def test_a_club_in_brackets_and_a_heading_within_the_list_make_no_players(api):
    api.players("Kari Li", "Geir Moe (Nord)")
    sheet = "nr;navn;plass\n7;Kari Li (Oslo/Bergen);1\n3;Geir Moe (Nord);2\n;Oppsamling;\n9;Siv Rud;1\n"
    assert placed(places(api, sheet)) == [
        (None, None, 1, "Kari Li"),
        (None, None, 2, "Geir Moe (Nord)"),
        (None, "Oppsamling", 1, "Siv Rud"),
    ]
    assert len(api.everything("/players")) == 3


def test_a_line_that_may_be_a_heading_is_refused_and_a_shared_place_is_not(api):
    assert places(api, "plass;navn\n1;Ada\n;Lørdag\n1;Bo\n", 422)["code"] == "unclear_row"
    assert [each[2] for each in placed(places(api, "plass;navn\n1;Ada\n2;Bo\n;Cato\n4;Dina\n"))] == [1, 2, 2, 4]


def test_one_of_two_sheets_is_chosen_and_unknown_headings_are_mapped(api):
    book = xlsx(A=[["plass", "navn"], [1, "Ada"]], B=[["plass", "navn"], [1, "Bo"]])
    assert choices(places(api, book, 422)["questions"][0]) == ["sheet=A", "sheet=B"]
    assert placed(places(api, book, sheet="B"))[0][3] == "Bo"
    assert placed(places(api, "sija;nimi\n1;Cato\n", column=["sija=place", "nimi=name"]))[0][3] == "Cato"


def test_sheets_of_points_and_of_places_have_the_imports_preview(api):
    admin = Visitor(api).as_user(api)
    api.players("Ada Nes")
    for path, sheet in (
        ("/series/1/points/sheet", "navn;poeng\nAda Ness;3"),
        ("/events/1/places/sheet", "plass;navn\n1;Ada Ness"),
    ):
        page = admin.post(path, pasted=sheet, **DATED)
        assert "No player is named “Ada Ness”" in text_of(page)
        ready = admin.edit(f"{page.url.path}?{page.url.query.decode()}", update="true", choice="player=Ada Ness=1")
        assert "Confirm the import" in ready.text
        admin.edit(f"{page.url.path}?{ready.url.query.decode()}")
    assert table(api) == {"Ada Nes": 3}
    assert placed(api.get("/events/1/results")) == [(None, None, 1, "Ada Nes")]


def test_notes_averages_and_clubs_make_no_players(api):
    api.players("Ada Nes", "Kari Li")
    stored = places(api, "plass;navn\n1;Ada Nes\n2;Kari Li [Oslo/Bergen]\n\n;Takk for i år\n")
    assert [each[2:] for each in placed(stored)] == [(1, "Ada Nes"), (2, "Kari Li")]
    points(api, "navn;poeng\nAda Nes;3½\nKari Li (Oslo/Bergen);3\nGjennomsnitt;3,25\n")
    assert table(api) == {"Ada Nes": 3.5, "Kari Li": 3}
    assert len(api.everything("/players")) == 2


def test_places_that_can_be_read_in_two_ways_are_not_stored(api):
    assert places(api, "plass;navn\n1;Ada\n2;Bo\n\n1;Cato\n2;Dina\n", 422)["code"] == "unclear_row"
    assert choices(places(api, "#;navn;resultat\n1;Ada;2\n2;Bo;1\n", 422)["questions"][0]) == [
        "column=A=place",
        "column=C=place",
    ]


def test_a_row_that_is_left_out_takes_no_points_away(api):
    points(api, "name,points\nAda,5\nBo,3\n")
    refused = points(api, "name,points\nAda,6\nBo,n/a\n", 422, skip_faulty=True, on_edit="correct")
    assert (refused["code"], table(api)) == ("faulty_replacement", {"Ada": 5, "Bo": 3})


def test_leaving_out_faulty_rows_keeps_the_questions_about_names(api):
    api.players("Ada Nes", "Kari Li")
    admin = Visitor(api).as_user(api)
    page = admin.post("/series/1/points/sheet", pasted="navn;poeng\nAda Nes;3\nKari Lii;2\nUlf;n/a", **DATED)
    shown = admin.edit(f"{page.url.path}?{page.url.query.decode()}", update="true", skip_faulty="true")
    assert "player=Kari Lii=2" in shown.text
    assert "Left out: No player is named “Kari Lii”" in text_of(shown)


def test_no_list_adds_a_garbled_name(api):
    assert asked(points(api, "navn;poeng\nBj¿rn Lie;3\n", 422)) == ["damaged_text"]
    assert asked(places(api, "plass;navn\n1;PŒl Moe\n", 422)) == ["damaged_text"]
    assert asked(api.load("navn\nPawe? Nowak\n", 422)) == ["damaged_text"]
    admin = Visitor(api).as_user(api)
    page = admin.post("/events/1/entrants", 422, names="Bj¿rn Lie\nAda Nes", create_players="true")
    assert "“CSV UTF-8”" in text_of(page)
    assert api.everything("/players") == []


def test_a_club_column_tells_namesakes_apart_in_a_sheet_of_points(api):
    sheet = "navn;klubb;poeng\nOla Berg;Nord BK;5\nOla Berg;Sør BK;3\n"
    assert "two_clubs" in asked(points(api, sheet, 409))
    points(api, sheet, player="Ola Berg (Sør BK)=new")
    assert [each["points"] for each in api.everything("/series/1/table")] == [5, 3]
