"""Places that an organiser enters: by the API, from a sheet, and in the form."""

import io

import pytest
from pypdf import PdfReader

from tests.support.client import codes
from tests.support.inspecting import all_rows, everything_stored
from tests.support.site import Visitor, text_of

KARI, OLA, SIV, PER = "Kari Li", "Ola Berg", "Siv Rud", "Per Vik"


def prepare(api):
    """Add four players and a cup in which Kari has beaten Ola in the final. Return the client."""
    api.players(KARI, OLA, SIV, PER)
    api.post("/events", name="Cup", starts_on="2025-03-01")
    api.match(KARI, OLA, event_id=1, stage="Hovedturnering", round="Finale")
    return api


@pytest.fixture
def cup(api):
    return prepare(api)


def put(api, *rows, status=200, **about):
    """Enter places for event 1, and return the answer. A row is a place, a player, and maybe a team and a prize."""
    placings = [dict(zip(("place", "player", "team", "prize"), row, strict=False)) for row in rows]
    return api.expect(status, "PUT", "/events/1/placings", json={"placings": placings} | about)


def rows(class_or_stage, *keys):
    """Return the place, the name and any further fields of each placing."""
    return [tuple(placing[key] for key in ("place", "name", *keys)) for placing in class_or_stage["placings"]]


def test_entered_places_replace_the_main_stages_until_they_are_cleared(cup):
    ratings = cup.standings()
    (found,) = put(cup, (2, 1), (1, OLA, None, "500 kr"), (5, SIV), entrants=20)["classes"]
    assert rows(found, "prize", "wins") == [(1, OLA, "500 kr", 0), (2, KARI, None, 1), (5, SIV, None, 0)]
    assert found["entrants"] == 20
    assert [(stage["name"], stage["entered"]) for stage in found["stages"]] == [("Hovedturnering", True)]
    assert [(placing["place"], placing["entrants"]) for placing in cup.everything("/players/3/placings")] == [(5, 20)]
    assert [row["name"] for row in cup.get("/events/1/report")["classes"][0]["players"]] == [OLA, KARI, SIV]
    log = text_of(Visitor(cup).as_user(cup).get("/admin/audit"))
    assert "Places: – → 2. Kari Li; 1. Ola Berg, 500 kr; 5. Siv Rud" in log
    (found,) = put(cup, stage="HOVEDTURNERING", entrants=64)["classes"]
    assert rows(found) == [(1, KARI), (2, OLA)]
    assert found["entrants"] == 64
    assert put(cup)["classes"][0]["entrants"] == 2
    assert cup.standings() == ratings
    assert all_rows(cup.archive)["entered_stages"] == []


def test_pairs_count_as_one_entrant_each_and_leave_the_singles_alone(cup):
    pairs = [(1, SIV, "Sør"), (1, PER, "Sør"), (2, 1, "Nord"), (2, 2, "Nord")]
    (found,) = put(cup, *pairs, stage="Double", entrants=2)["classes"]
    assert rows(found) == [(1, KARI), (2, OLA)]
    assert found["entrants"] == 2
    assert rows(found["stages"][1], "team") == [(1, PER, "Sør"), (1, SIV, "Sør"), (2, KARI, "Nord"), (2, OLA, "Nord")]


@pytest.mark.parametrize(
    ("second", "about", "code"),
    [
        ((0, OLA), {}, "out_of_range"),
        ((2, "kari li"), {}, "placed_twice"),
        ((2, "Nobody"), {}, "unknown_player"),
        ((2, 99), {}, "unknown_player"),
        ((1, OLA), {"entrants": 1}, "too_few_entrants"),
        ((9, OLA), {"entrants": 8}, "too_few_entrants"),
        ((2, OLA, "nord"), {}, "team_split"),
    ],
)
def test_bad_input_names_its_row_and_stores_nothing(lite, second, about, code):
    put(prepare(lite), (1, SIV))
    before = all_rows(lite.archive)
    problem = put(lite, (1, KARI, "Nord"), second, status=422, **about)
    assert [(each["code"], each["row"]) for each in problem["errors"]] == [(code, 2)]
    assert all_rows(lite.archive) == before


def test_the_host_enters_places_and_another_club_does_not(lite):
    prepare(lite).patch("/events/1", club_id=lite.post("/clubs", name="Oslo")["id"])
    another_club = lite.user("secretary", lite.post("/clubs", name="Bergen")["id"])
    host = lite.user("secretary", 1)
    assert put(another_club, status=403)["code"] == "wrong_club"
    assert rows(put(host, (1, SIV))["classes"][0]) == [(1, SIV), (2, KARI), (3, OLA)]


def test_merging_and_anonymising_reach_entered_places(cup):
    put(cup, (1, OLA, "Siv Rud og Ola"), (1, SIV, "Siv Rud og Ola"), (3, PER, None, "Siv Ruds pokal"))
    cup.post("/players/2/merge", 200, duplicate_id=4, reason="One person")
    cup.post("/players/3/anonymise", 200, reason="Asked for it")
    assert SIV not in everything_stored(cup)
    assert rows(cup.get("/events/1/results")["classes"][0], "team") == [
        (1, "Anonym 3", "Anonym 3 og Ola"),
        (1, OLA, "Anonym 3 og Ola"),
    ]


def test_an_undo_keeps_the_players_and_the_event_that_places_need(api):
    api.load("date,winner,loser,length,event\n2025-03-01,A,B,7,Cup\n")
    put(api, (1, "B"))
    api.delete("/imports/1")
    assert rows(api.get("/events/1/results")["classes"][0]) == [(1, "B")]


def test_a_label_is_never_read_as_markup_or_as_a_formula(lite):
    text = '=1+1 <b>#panic("x")'
    put(prepare(lite), (1, KARI, text, text), **{"class": text})
    assert "<b>#" not in Visitor(lite).get("/events/1").text
    assert lite.download("/events/1/results", format="csv").text.count("'=1+1") == 3
    pdf = PdfReader(io.BytesIO(lite.download("/events/1/results", format="pdf").content))
    assert text in pdf.pages[0].extract_text()


SHEETS = {
    "plain": ("plass;navn;premie\n1;Kari Li;500 kr\n2;Ola Berg;\n3;Siv Rud;\n3;Per Vik;-\n"),
    "as Norpunkt prints": (
        "Cup 2025\n\nNr.\tNavn\tPremie (kr)\n1.\tLi, Kari\t500 kr\n2.\tOla Berg\n3.\tSiv Rud\n\tPer Vik\n"
    ),
    "ranges": ("name,place,prize\nKari Li,1st,500 kr\nOla Berg,2nd,\nSiv Rud,3-4,\nPer Vik,3.–4.,\n"),
    "split names": ("#;fornavn;etternavn;premie\n1;Kari;Li;500 kr\n2;Ola;Berg;\n=3;Siv;Rud;\nT3;Per;Vik;\n"),
}


@pytest.mark.parametrize("name", SHEETS)
def test_each_layout_of_a_sheet_gives_the_same_places(lite, name):
    found = prepare(lite).upload("/events/1/placings/sheet", SHEETS[name], 200)
    assert rows(found["classes"][0], "prize") == [(1, KARI, "500 kr"), (2, OLA, None), (3, PER, None), (3, SIV, None)]
    assert found["warnings"] == []


def test_a_sheet_with_pairs_classes_and_strangers_is_stored_whole_or_not_at_all(cup):
    sheet = (
        "klasse;plass;navn;klubb\nDouble;1;Kari Li / Max Vest;Oslo\nDouble;2;Siv Rud og Per Vik;\nÅpen;1;Max Vest;\n"
    )
    before = all_rows(cup.archive)
    problem = cup.upload("/events/1/placings/sheet", sheet, 422)
    assert [(each["code"], each["row"]) for each in problem["errors"]] == [("unknown_player", 2), ("unknown_player", 4)]
    for wrong, code in (("Åpen;2;Max Vest;\n", "placed_twice"), ("Åpen;03.04.2025;Ola Berg;\n", "invalid_place")):
        problem = cup.upload("/events/1/placings/sheet", sheet + wrong, 422, create_players=True)
        assert [(fault["code"], fault["row"]) for fault in problem["errors"]] == [(code, 5)]
        assert all_rows(cup.archive) == before
    found = cup.upload("/events/1/placings/sheet", sheet, 200, create_players=True)
    assert [(each["name"], each["entrants"], len(each["placings"])) for each in found["classes"][1:]] == [
        ("Double", 2, 4),
        ("Åpen", 1, 1),
    ]
    assert codes(found["warnings"]) == ["ignored_columns"]


def test_a_sheet_without_a_column_of_places_is_refused(cup):
    assert cup.upload("/events/1/placings/sheet", "navn;klubb\nKari Li;Oslo\n", 422)["code"] == "unknown_headings"


def test_the_shared_sheet_of_places_gives_one_event_its_own_rows(lite, shared):
    lite.post("/events", name="Havcup", starts_on="2025-06-07")
    found = lite.upload(
        "/events/1/placings/sheet", (shared / "tournaments-places.csv").read_bytes(), 200, create_players=True
    )
    assert [place for place, _ in rows(found["classes"][0])] == [1, 2, 9, 17, 33]
    assert codes(found["warnings"]) == ["other_events"]
    assert lite.get("/ranking")["items"] == []


def test_an_export_of_the_results_comes_back_as_the_same_places(lite):
    put(prepare(lite), (1, SIV, "Sør", "=500"), (1, PER, "Sør"), (2, KARI))
    before = lite.get("/events/1/results")["classes"]
    for choice in ({"format": "csv"}, {"format": "xlsx", "lang": "nb"}):
        file = lite.download("/events/1/results", **choice).content
        put(lite)
        assert lite.upload("/events/1/placings/sheet", file, 200)["classes"] == before


def test_the_form_starts_from_the_derived_places_and_keeps_what_was_typed(lite):
    admin = Visitor(prepare(lite)).as_user(lite)
    page = "/events/1/places"
    admin.edit(page, entrants=16)
    (stage,) = lite.get("/events/1/results")["classes"][0]["stages"]
    assert stage["entered"] is False
    assert stage["entrants"] == 16
    typed = {"prize-1": "Pokal", "place-5": "3", "player-5": "Max Vest"}
    refused = admin.edit(page, 422, **typed)
    assert 'id="f-events-1-places-player-5-note" role="alert">No player is named “Max Vest”' in refused.text
    assert 'value="Pokal"' in refused.text
    admin.edit(page, **typed, **{"player-5_new": "guest"})
    assert rows(lite.get("/events/1/results")["classes"][0], "prize") == [
        (1, KARI, "Pokal"),
        (2, OLA, None),
        (3, "Max Vest", None),
    ]
    outdated = admin.edit(page, 412, version="1", **{"prize-1": "Blomster"})
    assert 'value="Blomster"' in outdated.text
    admin.edit(page, derive="true")
    assert rows(lite.get("/events/1/results")["classes"][0]) == [(1, KARI), (2, OLA)]


def test_a_merged_events_old_address_saves_places_and_offers_no_second_merge(lite):
    admin = Visitor(prepare(lite)).as_user(lite)
    lite.post("/events", name="Cupen", starts_on="2025-03-01")
    lite.post("/events/2/merge", 200, duplicate_id=1, reason="One event")
    saved = admin.edit("/events/1/places", entrants=16)
    assert saved.url.path == "/events/2"
    assert "Saved." in saved.text
    assert "These are already one event." in admin.get("/events/2/merge?duplicate_id=1", 422).text


def test_what_is_entered_without_labels_means_the_only_class_and_its_main_stage(lite):
    lite.players(KARI, OLA, SIV)
    lite.post("/events", name="Cup", starts_on="2025-03-01")
    put(lite, (1, SIV), **{"class": "Åpen"})
    lite.match(KARI, OLA, event_id=1, stage="Hovedturnering", round="Finale", **{"class": "Åpen"})
    lite.match(KARI, SIV, event_id=1, stage="B-turnering", **{"class": "Åpen"})
    (found,) = put(lite, (1, OLA))["classes"]
    assert [(stage["name"], rows(stage)[0]) for stage in found["stages"]] == [
        ("Hovedturnering", (1, OLA)),
        ("B-turnering", (1, KARI)),
    ]
    assert put(lite, status=422, entrants=1)["code"] == "too_few_entrants"
    put(lite)
    assert [(each["place"], each["title"]) for each in lite.everything("/players/1/placings")] == [
        (1, True),
        (1, False),
    ]


def test_a_sheet_may_name_each_class_once_and_the_event_by_an_old_name(lite):
    prepare(lite).patch("/events/1", name="Maicup")
    sheet = f"turnering;klasse;plass;navn\nCup;Mester;1;{KARI}\n;;2;{OLA}\nCup;Ny;1;{SIV}\n;;2;{PER}\n"
    found = lite.upload("/events/1/placings/sheet", sheet, 200)["classes"][1:]
    assert [(each["name"], rows(each)) for each in found] == [
        ("Mester", [(1, KARI), (2, OLA)]),
        ("Ny", [(1, SIV), (2, PER)]),
    ]
