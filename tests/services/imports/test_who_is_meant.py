"""Whom a name in a sheet means, and how the answers about names are remembered."""

import cProfile
import pstats

import pytest
from rapidfuzz import process

from benchmarks import awkward
from tests.support.client import asked, choices, codes
from tests.support.inspecting import everything_stored
from tests.support.processes import run
from tests.support.site import Visitor, text_of

HEAD = "date;winner;loser;length\n"
MARCH, APRIL = "2025-03-01;Geir Mo;Siv Rud;7\n", "2025-04-01;Siv Rud;geir mo;7\n"


def test_an_answer_is_remembered_for_the_club_and_can_be_seen_and_removed(api):
    api.players("Geir Moe", "Siv Rud")
    oslo, bergen = (api.user("secretary", api.post("/clubs", name=name)["id"]) for name in ("Oslo", "Bergen"))
    oslo.load(HEAD + MARCH, 200, player="Geir Mo=1", dry_run=True)
    assert oslo.everything("/remembered-names") == []
    oslo.load(HEAD + MARCH, player="Geir Mo=1")
    receipt = oslo.load(HEAD + MARCH + APRIL, on_overlap="skip")
    assert receipt["matches"] == 1
    assert receipt["new_players"] == []
    assert receipt["remembered_names"][0] == ["Geir Mo", "Geir Moe (id 1)"]
    assert bergen.load(HEAD + APRIL, 422, create_players=False)["code"] == "unknown_player"
    (kept,) = oslo.everything("/remembered-names")
    assert kept["name"] == "Geir Mo"
    assert kept["player"] == "Geir Moe"
    assert bergen.everything("/remembered-names") == []
    assert "In the file Player Geir Mo Geir Moe Forget" in text_of(Visitor(api).as_user(api, 2).get("/import"))
    bergen.players("Geir Mo")
    assert oslo.load(HEAD + MARCH + APRIL)["matches"] == 0
    longer = HEAD + MARCH + APRIL + "2025-04-20;Geir Mo;Siv Rud;9\n"
    assert asked(oslo.load(longer, 409)) == ["remembered_name"]
    oslo.load(longer, accept="remembered_name")
    oslo.load(longer + "2025-04-27;Geir Mo;Siv Rud;11\n")
    oslo.delete(f"/remembered-names/{oslo.everything('/remembered-names')[0]['id']}")
    assert oslo.load(HEAD + "2025-05-01;Geir Mo;Siv Rud;7\n")["rating_changes"][0]["player_id"] == 3


def test_an_answer_follows_a_merge_and_goes_with_an_undo_or_the_name(lite):
    lite.players("Geir Moe", "Siv Rud", "Geir A. Moe")
    receipt = lite.load(HEAD + MARCH, player="Geir Mo=1")
    lite.delete(f"/imports/{receipt['id']}")
    assert lite.everything("/remembered-names") == []
    lite.load(HEAD + MARCH.replace("Geir Mo", "Gegga"), player="Gegga=1")
    lite.post("/players/3/merge", 200, duplicate_id=1, reason="One person")
    listed = run(lite.archive.settings.database_url, "names", "list").stdout
    assert "Gegga Geir A. Moe (id 3)" in " ".join(listed.split())
    lite.load(HEAD + MARCH.replace("Geir Mo", "Gegga"), on_overlap="skip")
    lite.post("/players/3/anonymise", 200, reason="Asked")
    assert [name for name in ("Gegga", "Geir") if name in everything_stored(lite)] == []


@pytest.mark.parametrize(
    ("name", "code"),
    [
        *((pair, "pair_as_player") for pair in ("Tuva Lien / Geir Moe", "Tuva/Geir", "Tuva & Geir", "Tuva og Geir")),
        *((pair, "pair_as_player") for pair in ("Tuva Lien - Geir Moe", "Tuva (Oslo) OG Geir", "Tuva／Geir／Siv")),
        *((junk, "not_a_name") for junk in ("w.o.", "bye", "7-3", "(BYE)", "Spillefri")),
    ],
)
def test_no_way_in_makes_a_player_of_a_pair_or_of_what_is_no_name(lite, name, code):
    lite.players("Siv Rud")
    assert lite.post("/players", 422, name=name)["code"] == code
    assert lite.patch("/players/1", 422, name=name)["code"] == code
    form = {"played_on": "2025-03-01", "length": 7, "winner": "Siv Rud", "loser": name, "loser_new": "guest"}
    assert 'name="loser" aria-invalid="true"' in Visitor(lite).as_user(lite).post("/enter", 422, **form).text
    assert lite.load(f"name;club\n{name};\n", 422)["code"] == code
    assert len(lite.everything("/players")) == 1


def test_an_answer_about_a_numbered_name_lasts_while_a_later_import_uses_it(lite):
    lite.players("Geir Moe", "Siv Rud")
    march, april = MARCH.replace("Mo", "Mo (#55)"), APRIL.replace("mo", "mo (#55)")
    lite.load(HEAD + march, player="Geir Mo=1")
    lite.load(HEAD + april)
    lite.delete("/imports/1")
    assert lite.load(HEAD + april, on_overlap="skip")["matches"] == 0


def test_two_known_names_with_a_comma_are_a_pair_but_a_surname_first_is_not(lite):
    lite.players("Tuva Lien", "Geir Moe")
    assert lite.load(HEAD + "2025-03-01;Tuva Lien, Geir Moe;Siv;7", 422)["code"] == "pair_as_player"
    assert lite.load(HEAD + "2025-03-01;Berg Lund, Anne Marie;Geir Moe;7")["new_players"] == ["Anne Marie Berg Lund"]


def test_a_row_against_a_bye_is_left_out_with_a_note(lite):
    receipt = lite.load(HEAD + "2025-03-01;Tuva;BYE;\n" + MARCH + ";(frirunde);Siv Rud;7\n")
    assert [(each["code"], each["row"]) for each in receipt["warnings"]] == [("bye", 2), ("bye", 4)]
    assert receipt["matches"] == 1
    assert receipt["new_players"] == ["Geir Mo", "Siv Rud"]


def test_a_number_without_its_zeros_finds_its_player_unless_somebody_has_it(lite):
    for name, number in (("Tuva", "0042"), ("Geir", "007"), ("Siv", "7")):
        lite.players(name, member_number=number)
    lite.load(HEAD + "2025-03-01;42;7;7\n2025-03-02;Tuva (#42);Geir;7\n")
    assert [(player["name"], player["matches"]) for player in lite.everything("/players")] == [
        ("Geir", 1),
        ("Siv", 1),
        ("Tuva", 2),
    ]
    assert lite.load(HEAD + "2025-03-03;Per (#42);Geir;7\n", 422)["code"] == "name_and_number_differ"


def test_the_club_column_tells_namesakes_apart(api):
    for club in ("Nord BK", "Sør BK"):
        api.players("Ola Berg", club_id=api.post("/clubs", name=club)["id"])
    text = "dato;vinner;klubb;taper;klubb;ml\n1.3.25;Ola Berg;{};Ola Berg;nord bk;7\n"
    assert api.load(text.format("Vest BK"), 422)["code"] == "ambiguous_player"
    assert api.load(text.format("Sør BK"))["warnings"] == []
    assert api.get("/matches/1")["winner"]["id"] == 2


def test_a_control_character_in_a_member_number_is_refused(lite):
    lite.players("Anne", "Brit")
    admin = Visitor(lite).as_user(lite)
    name = "Anne (#1\x002)"
    form = {"played_on": "2025-03-01", "length": 7, "winner": name, "loser": "Brit"}
    assert "control character" in text_of(admin.post("/enter", 422, **form))
    assert lite.load(f"{HEAD}2025-03-01;{name};Brit;7", 422)["code"] == "control_character"


@pytest.mark.parametrize("case", awkward.FILES)
def test_twice_the_rows_take_about_twice_the_steps(lite, case, monkeypatch):
    """A step is a call, or a name that rapidfuzz is handed."""
    handed = []

    extract_one = process.extractOne

    def counting_extract_one(name, candidates, *others, **options):
        handed.append(len(candidates))
        return extract_one(name, candidates, *others, **options)

    def steps(work):
        handed.clear()
        profile = cProfile.Profile()
        profile.runcall(work)
        return pstats.Stats(profile).total_calls + sum(handed)

    monkeypatch.setattr(process, "extractOne", counting_extract_one)
    small, large = (awkward.import_measured(lite.archive, awkward.FILES[case](rows), steps) for rows in (500, 1000))
    assert 10_000 < large < 2.2 * small


@pytest.mark.parametrize(
    ("one", "other", "questions"),
    [
        ("Bjørn Ås", "Bjoern Aas", ["similar_name"]),
        ("Tuva Lien", "Tuva Lein", ["similar_name"]),
        ("Tuva Lien", "Lien Tuva", ["similar_name"]),
        ("Tuva Lien (#1)", "Tuva Lein", ["similar_name"]),
        ("Tuva Lien (#144)", "Tuva Lein (#203)", []),
        ("Ida Næss", "Dag Næss", []),
        ("Spiller 1", "Spiller 2", []),
    ],
)
def test_a_near_name_is_a_question_only_where_it_may_well_be_one_person(lite, one, other, questions):
    sheet = f"{HEAD}2025-03-01;{one};Siv;7\n2025-03-02;{other};Siv;7\n"
    assert asked(lite.load(sheet, 200, dry_run=True)) == questions
    assert asked(lite.load(f"{sheet}2025-03-03;{one};{other};7\n", 200, dry_run=True)) == []
    lite.load(sheet, accept="similar_name")
    assert len(lite.everything("/duplicates")) == len(questions)


def test_each_choice_for_a_near_name_answers_the_question(lite):
    lite.players("Geir Moe", "Siv Rud")
    (question,) = lite.load(HEAD + MARCH, 409)["questions"]
    assert choices(question) == ["player=Geir Mo=1", "player=Geir Mo=new", "accept=similar_name"]
    tried = [
        lite.load(HEAD + MARCH, 200, dry_run=True, **{each["parameter"]: each["value"]}) for each in question["choices"]
    ]
    assert [(each["new_players"], each["questions"]) for each in tried] == [
        ([], []),
        (["Geir Mo"], []),
        (["Geir Mo"], []),
    ]


@pytest.mark.parametrize(
    ("answer", "matches"), [({"accept": "two_clubs"}, [3]), ({"player": "Ola Berg (Sør BK)=new"}, [1, 2])]
)
def test_one_name_in_two_clubs_is_asked_about_once(api, answer, matches):
    sheet = "dato;vinner;klubb;taper;klubb;ml\n1.3.25;Ola Berg;Nord BK;Siv;;7\n1.3.25;Per;;Ola Berg;Sør BK;7\n"
    assert asked(api.load(sheet, 409)) == ["two_clubs"]
    api.load(sheet, **answer)
    assert api.load(sheet + "8.3.25;Ola Berg;Sør BK;Siv;;7\n", on_overlap="skip")["matches"] == 1
    assert [each["matches"] for each in api.everything("/players", q="Ola")] == matches


def test_a_player_who_has_changed_club_is_not_two(lite):
    lite.load("name,club\nOla Berg,Nord BK\nSiv,Sør BK\n")
    lite.patch("/players/1", club_id=2, club_since="2025-03-05")
    lite.load("dato;vinner;klubb;taper;klubb;ml\n1.3.25;Ola Berg;Nord BK;Siv;;7\n8.3.25;Siv;;Ola Berg;Sør BK;7\n")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *((each, "Bjørn Ås") for each in ("Ås", "ås", "bjoern", "bj ås", "Bjørn Å", "bjorn aas", "214", "Bamse")),
        ("berg", "Jan Bergersen"),
        ("Jan B", "Jan Bergersen"),
        *((each, None) for each in ("Jan Berg", "jan berg", "sper", "Jan", "Kasper Li")),
    ],
)
def test_enter_takes_a_player_only_where_the_typing_fits_one(lite, typed, meant):
    lite.match(*lite.players("Kasper Lie", "Jan Bergersen", "Janne Astrup")[:2])
    lite.players("Bjørn Ås", member_number="214", aliases=["Bamse"])
    found = lite.http.get("/players/suggestions", params={"q": typed}).json()
    assert found
    assert [each["name"] for each in found if each["is_meant"]] == ([meant] if meant else [])


def test_namesakes_are_offered_with_their_clubs(lite):
    for club in ("Oslo", "Bergen"):
        lite.post("/players?accept=similar_name", name="Rolf Tveit", club_id=lite.post("/clubs", name=club)["id"])
    [question] = lite.load("date,winner,loser,length\n2025-03-01,Rolf Tveit,Kari,7\n", 422)["questions"]
    assert [each["label"] for each in question["choices"]] == ["Rolf Tveit (id 1), Oslo", "Rolf Tveit (id 2), Bergen"]


@pytest.fixture
def anonymised(lite):
    """An archive that has imported MARCH, and then anonymised its winner, who is player 1."""
    lite.load(HEAD + MARCH)
    lite.post("/players/1/anonymise", 200, reason="Asked")
    return lite


def test_an_anonymised_players_row_that_is_as_last_sent_raises_no_question(anonymised):
    assert anonymised.load(HEAD + MARCH)["matches"] == 0


def test_a_new_row_with_an_anonymised_name_goes_to_that_player_only_on_an_answer(anonymised):
    sheet = HEAD + MARCH + "2025-04-01;Siv Rud;Geir Mo;7\n"
    (question,) = anonymised.load(sheet, 409)["questions"]
    assert (question["code"], question["row"]) == ("anonymised", 3)
    assert choices(question)[:2] == ["player=Geir Mo=1", "player=Geir Mo=new"]
    anonymised.load(sheet, player="Geir Mo=1")
    assert anonymised.get("/players/1")["matches"] == 2
    assert "Geir" not in everything_stored(anonymised)
    assert anonymised.load(sheet)["matches"] == 0


def test_skipping_faulty_rows_leaves_out_a_new_row_with_an_anonymised_name(anonymised):
    receipt = anonymised.load(HEAD + MARCH + "2025-04-01;Siv Rud;Geir Mo;7\n", skip_faulty=True)
    assert receipt["matches"] == 0
    assert codes(receipt["skipped"]) == ["anonymised"]
    assert "Geir" not in everything_stored(anonymised)


def test_an_anonymised_name_that_is_said_to_be_someone_else_gets_its_new_row(anonymised):
    receipt = anonymised.load(HEAD + MARCH + "2025-04-01;Siv Rud;Geir Mo;7\n", accept="anonymised")
    assert receipt["new_players"] == ["Geir Mo"]
    assert anonymised.get("/players/1")["matches"] == 1


def test_an_edited_row_with_an_anonymised_name_raises_both_its_questions_at_once(anonymised):
    edited = HEAD + MARCH.replace(";7", ";9")
    assert asked(anonymised.load(edited, 409)) == ["anonymised", "edited_row"]
    assert anonymised.load(edited, player="Geir Mo=1", on_edit="correct")["corrected"] == 1
