"""Points by the size of the field, the final, the class that stays open, and the events that do not count."""

import io
import random
from collections import Counter
from datetime import timedelta
from zipfile import ZipFile

import pytest

from app.services import tournaments
from app.services.core.actors import OPERATOR
from tests.support.client import asked, codes
from tests.support.clock import TODAY
from tests.support.hosting import pdf_text, put
from tests.support.site import Visitor, fields_of, text_of

YEAR = {"name": "Cup 2025", "since": "2025-01-01", "until": "2025-12-31"}
CUP = {"by_entrants": {"4": {"1": 5, "2": 3}, "16": {"1": 10, "2": 6, "3": 4}}}


def add_series(api, rule=CUP, status=201, class_name=None, **more):
    return api.post("/series", status, **YEAR | {"rule": rule, "class": class_name} | more)


def add_event(api, day, finishers="", entrants=None, class_name=None, **more):
    """Add an event that has places only. The finishers are in order, as in `ABC`. Return its id."""
    event_id = api.post("/events", name=f"Open {day}", starts_on=day, **more)["id"]
    if finishers:
        enter_places(api, event_id, finishers, entrants, class_name)
    return event_id


def enter_places(api, event_id, finishers, entrants=None, class_name=None):
    placings = [{"place": place, "player": name} for place, name in enumerate(finishers, start=1)]
    put(api, "placings", event=event_id, placings=placings, entrants=entrants, **{"class": class_name})


def column(api, key, series_id=1):
    return {row["name"]: row[key] for row in api.everything(f"/series/{series_id}/table")}


def left_out(api, series_id=1, **query):
    return {each["event_id"]: each["reason"] for each in api.everything(f"/series/{series_id}/left-out", **query)}


# An independent count

ROUNDS = {2: "Finale", 4: "Semifinale", 8: "Kvartfinale", 16: "1/8-finale", 32: "1/16-finale"}
SEEDED_RULE = {
    "by_entrants": {"4": {"1": 5, "2": 3}, "8": {"1": 7, "2": 5, "3": 2}, "17": {"1": 10, "2": 7, "3": 5, "5": 2}},
    "best": 3,
    "qualify": 6,
}


def play_knockout(dice, names):
    """Return a knockout's matches, each as the size of its round, its winner and its loser."""
    played = []
    left = list(names)
    for size in (32, 16, 8, 4, 2):
        through = []
        while len(left) + len(through) > size // 2:
            winner, loser = left.pop(), left.pop()
            played.append((size, winner, loser))
            through.append(winner)
        left += through
        dice.shuffle(left)
    return played


def points_for(entrants, last_round):
    """Return what SEEDED_RULE gives for going out in the round of so many players, where 1 is the winner."""
    if entrants >= 17:
        return {1: 10, 2: 7, 4: 5, 8: 2}.get(last_round, 0)
    if entrants >= 8:
        return {1: 7, 2: 5, 4: 2}.get(last_round, 0)
    if entrants >= 4:
        return {1: 5, 2: 3}.get(last_round, 0)
    return 0


def count_by_hand(knockouts):
    """Return each scorer's rank, points, number of events, and whether they go to the final."""
    scores = {}
    for played in knockouts:
        last_rounds = {loser: size for size, _, loser in played} | {played[-1][1]: 1}
        for name, last_round in last_rounds.items():
            scores.setdefault(name, []).append(points_for(len(last_rounds), last_round))
    totals = {name: sum(sorted(own)[-3:]) for name, own in scores.items() if any(own)}
    ahead = {name: sum(other > total for other in totals.values()) for name, total in totals.items()}
    return {name: (ahead[name] + 1, totals[name], len(scores[name]), ahead[name] < 6) for name in totals}


@pytest.mark.parametrize("seed", [1, 2])
def test_a_table_equals_an_independent_count_also_after_a_correction_and_a_merge(api, seed):
    dice = random.Random(seed)
    names = [f"{letter * 3} {letter * 4}".title() for letter in "abcdefghijklmnopqrst"]
    knockouts = [play_knockout(dice, dice.sample(names, size)) for size in (3, 4, 7, 8, 16, 17, 19)]
    twice_entered = knockouts[-1][-1][1]
    rows = ["date,winner,loser,length,event,class,round"]
    for month, played in enumerate(knockouts, start=1):
        if month == len(knockouts):
            played[:] = [(size, "Dublett" if one == twice_entered else one, other) for size, one, other in played]
        for size, winner, loser in played:
            rows.append(f"2025-0{month}-01,{winner},{loser},7,Runde {month},Mesterklassen,{ROUNDS[size]}")
        rows.append(f"2025-0{month}-01,Utenfor,Klassen,7,Runde {month},Åpen,Finale")
    api.load("\n".join(rows), accept="similar_name")
    add_series(api, SEEDED_RULE, class_name="Mester")

    def shown():
        rows = api.everything("/series/1/table")
        return {row["name"]: (row["rank"], row["points"], row["events"], row["qualifies"]) for row in rows}

    at_first = count_by_hand(knockouts)
    assert shown() == at_first
    assert Counter(qualifies for *_, qualifies in at_first.values()).keys() == {True, False}

    size, winner, loser = knockouts[5][-1]
    day = api.everything("/matches", since="2025-06-01", until="2025-06-01")
    (final,) = [match for match in day if match["round"] == "Finale" and match["winner"]["name"] == winner]
    api.patch(f"/matches/{final['id']}?accept=long_ago", winner=loser, loser=winner)
    knockouts[5][-1] = (size, loser, winner)
    corrected = count_by_hand(knockouts)
    assert shown() == corrected != at_first

    ids = {player["name"]: player["id"] for player in api.everything("/players")}
    api.post(f"/players/{ids[twice_entered]}/merge", 200, duplicate_id=ids["Dublett"], reason="One person")
    knockouts[-1] = [(size, twice_entered if one == "Dublett" else one, other) for size, one, other in knockouts[-1]]
    assert shown() == count_by_hand(knockouts) != corrected
    with api.archive.writing(OPERATOR) as tx:
        tournaments.store_places(tx)
    api.post("/series/1/close", 200)
    assert shown() == count_by_hand(knockouts)


# The size of the field


@pytest.fixture
def cup(lite):
    lite.players(*"ABCDE")
    return lite


@pytest.mark.parametrize(
    ("entrants", "points"),
    [(3, {}), (4, {"A": 5, "B": 3}), (15, {"A": 5, "B": 3}), (16, {"A": 10, "B": 6, "C": 4})],
)
def test_the_row_with_the_largest_number_that_the_field_reaches_holds(cup, entrants, points):
    add_series(cup)
    add_event(cup, "2025-03-01", "ABC", entrants)
    assert column(cup, "points") == points


def test_points_by_the_size_of_the_field_wait_until_no_more_can_enter(cup):
    add_series(cup, {"by_entrants": {"2": {"3": 1}}}, until="2027-12-31")
    cup.post("/events", name="Cup", starts_on=str(TODAY))
    cup.match("A", "C", TODAY, event_id=1, round="SF")
    assert (column(cup, "points"), left_out(cup)) == ({}, {1: "unfinished"})
    cup.match("B", "D", TODAY, event_id=1, round="SF")
    cup.match("A", "B", TODAY, event_id=1, round="F")
    assert (column(cup, "points"), left_out(cup)) == ({"C": 1, "D": 1}, {})


@pytest.mark.parametrize("rule", [CUP, {"master_points": True}])
def test_a_field_that_is_not_known_is_told_of_everywhere_until_it_is_entered(cup, rule):
    def told():
        scores = column(cup, "scores")["A"]
        shown = [text_of(Visitor(cup).get(path)) for path in ("/series/1", "/embed/series/1")]
        shown.append(" ".join(pdf_text(cup, "/series/1/table").split()))
        return {scores[0]["provisional"], *("is not known: Open 2025-03-01." in text for text in shown)}

    add_series(cup, rule)
    add_event(cup, "2025-03-01", "ABCD")
    assert told() == {True}
    assert "Open 2025-03-01 is not known" in cup.post("/series/1/close", 409)["questions"][0]["message"]
    cup.post("/series/1/close?accept=unfinished_event", 200)
    assert told() == {True}
    cup.post("/series/1/reopen", 200, reason="The field is known")
    enter_places(cup, 1, "ABCD", 50)
    assert told() == {False}
    assert column(cup, "points")["A"] == 10
    cup.post("/series/1/close", 200)


def test_a_field_that_is_known_to_reach_the_last_row_raises_no_doubt(cup):
    add_series(cup, {"by_entrants": {"2": {"1": 1}, "4": {"1": 5}}})
    add_event(cup, "2025-03-01", "ABCD")
    assert column(cup, "points") == {"A": 5}
    cup.post("/series/1/close", 200)


@pytest.mark.parametrize(
    ("rule", "code"),
    [
        (CUP | {"places": {"1": 1}}, "two_scales"),
        (CUP | {"qualify": 0}, "out_of_range"),
        ({"by_entrants": {"0": {"1": 1}}}, "out_of_range"),
        ({"by_entrants": {"4": {"1": 0}}, "qualify": 8}, "no_points"),
    ],
)
def test_a_wrong_rule_is_refused(lite, rule, code):
    assert add_series(lite, rule, 422)["code"] == code


# The final, and the count of events


def test_all_who_share_the_last_rank_go_to_the_final_in_every_view(cup):
    add_series(cup, CUP | {"qualify": 2}, until="2027-12-31")
    add_event(cup, "2025-03-01", "ABC", 16)
    add_event(cup, "2025-04-01", "AD", 16)
    assert column(cup, "qualifies") == {"A": True, "B": True, "D": True, "C": False}
    assert column(cup, "events") == {"A": 2, "B": 1, "D": 1, "C": 1}
    assert cup.everything("/players/3/series")[0]["qualifies"] is False
    assert "2 B 6 ✓ 1 6 2 D 6 ✓ 1 6 4 C 4 1 4" in text_of(Visitor(cup).get("/series/1"))
    assert "2 B 6 1 yes D 6 1 yes 4 C 4 1 no" in text_of(Visitor(cup).get("/embed/series/1"))
    assert "2 B 6 1 yes\nD 6 1 yes\n4 C 4 1 no" in pdf_text(cup, "/series/1/table")
    assert cup.download("/series/1/table", format="csv", lang="nb").text.endswith("D;6;1;ja\r\n4;3;C;4;1;nei\r\n")

    cup.match("A", "B")
    edition = cup.post("/editions", title="Spring", as_of="2025-06-01", official=False)
    pack = ZipFile(io.BytesIO(cup.download(f"/editions/{edition['id']}/pack", lang="en").content))
    (name,) = [name for name in pack.namelist() if name.startswith("seasons/") and name.endswith(".txt")]
    assert "D\t6\t1\tyes\r\n4\tC\t4\t1\tno" in pack.read(name).decode()

    cup.post("/series/1/close", 200)
    enter_places(cup, 2, "CA", 16)
    assert column(cup, "qualifies") == {"A": True, "B": True, "D": True, "C": False}


def test_a_table_shows_no_final_that_it_lacks_and_no_count_of_events_for_points_by_hand(cup):
    add_series(cup)
    cup.post("/series/1/points", player="A", points=4, date="2025-03-01", reason="So far")
    assert column(cup, "qualifies") == {"A": None}
    assert "No. Name Points By hand 1 A 4 4" in text_of(Visitor(cup).get("/series/1"))
    assert "Name Points 1 A 4 More" in text_of(Visitor(cup).get("/embed/series/1"))
    assert cup.download("/series/1/table", format="csv").text.splitlines()[0].endswith("points,events")


# A class stays open


@pytest.fixture
def risen(api):
    """A and B are above the limits of both classes. A won the intermediate class in March, and B was fifth."""
    for name in "AB":
        api.post("/players", name=name, opening={"date": "2024-12-01", "rating": 1680, "matches": 200})
    api.players(*"CDE")
    add_event(api, "2025-03-01", "ACDEB", 8, "Mellomklassen")
    return api


def barred(api, day, class_name="Mellomklasse", **more):
    """Return who of A and B are outside the limits in a new event on a day."""
    event_id = add_event(api, day, **more)
    put(api, "entrants", event=event_id, players=["A", "B"], **{"class": class_name})
    return "".join(each["name"] for each in api.everything(f"/events/{event_id}/exceptions"))


def test_a_class_stays_open_for_the_year_to_whoever_has_points_in_it(risen):
    assert barred(risen, "2025-05-01") == "AB"
    add_series(risen, class_name="Mellom")
    assert [each["name"] for each in risen.everything("/events/1/exceptions")] == ["A", "B"]
    assert [barred(risen, day) for day in ("2025-03-02", "2025-12-31", "2026-01-01")] == ["B", "B", "AB"]
    assert barred(risen, "2025-05-02", "Nybegynner") == "AB"
    saved = risen.match("A", "B", "2025-05-01", event_id=2, **{"class": "Mellomklasse"})
    assert codes(saved["warnings"]).count("not_eligible") == 1

    found = [risen.get("/players/1/eligibility", as_of=day) for day in ("2025-02-28", "2025-03-01", "2026-01-01")]
    assert [(each["eligible"], each["reason"], each["series_id"]) for each in found] == [
        ("no", "rating_too_high", None),
        ("yes", "has_points", 1),
        ("no", "rating_too_high", None),
    ]
    assert "Eligible. The class stays open" in text_of(Visitor(risen).get("/players/1?as_of=2025-06-01"))


def test_points_by_hand_and_in_a_closed_series_keep_the_class_open_through_a_merge(risen):
    add_series(risen, class_name="Nybegynner")
    risen.post("/series/1/points", player="A", points=1, date="2025-02-01", reason="A slip")
    risen.post("/series/1/points", player="E", points=1, date="2025-02-01", reason="So far")
    assert barred(risen, "2025-05-01", "Beginners") == "B"
    risen.delete("/series/1/points/1")
    risen.post("/series/1/close?accept=unfinished_event", 200)
    assert barred(risen, "2025-05-02", "Beginners") == "AB"
    risen.post("/players/2/merge", 200, duplicate_id=5, reason="One person")
    assert barred(risen, "2025-05-03", "Beginners") == "A"


def test_a_clubs_series_keeps_the_class_open_only_in_its_own_events(risen):
    club_id = risen.post("/clubs", name="Oslo")["id"]
    add_series(risen, class_name="Mellom", club_id=club_id, event_ids=[1])
    assert barred(risen, "2025-05-01", club_id=club_id) == "B"
    assert barred(risen, "2025-05-02") == "AB"
    assert risen.get("/players/1/eligibility", as_of="2025-05-01")["eligible"] == "no"


# Events that do not count


def test_each_event_of_the_period_that_does_not_count_is_listed_with_its_reason(api):
    api.players(*"ABCD")
    own, other = (api.post("/clubs", name=name)["id"] for name in ("Oslo", "Bergen"))
    add_series(api, class_name="Mester", club_id=own, until="2027-12-31")
    counted = add_event(api, "2025-01-01", "AB", 8, "Mesterklassen", club_id=own)
    expected = {
        add_event(api, "2025-02-01", "AB", 8, "<b>Masters", club_id=own): "other_class",
        add_event(api, "2025-03-01", "AB", 8, club_id=own): "no_class",
        add_event(api, "2025-04-01", club_id=own): "no_results",
        add_event(api, "2025-05-01", "AB", None, "Mester", club_id=own): "unknown_field",
        add_event(api, "2025-06-01", "AB", 3, "Mester", club_id=own): "small_field",
        add_event(api, "2025-07-01", "AB", 8, "Mester"): "no_club",
        add_event(api, "2025-08-01", "AB", 8, "Mester", club_id=other): "other_club",
    }
    add_event(api, "2024-12-31", club_id=own)
    add_event(api, str(TODAY + timedelta(1)), club_id=own)
    assert left_out(api) == expected
    assert left_out(api, as_of="2025-02-28") == {2: "other_class"}
    page = text_of(Visitor(api).get("/series/1"))
    assert "spells the class another way (1) Open 2025-02-01 1 Feb 2025 · <b>Masters Has no class" in page

    api.post("/series/1/close?accept=unfinished_event", 200)
    enter_places(api, 4, "AB", 8, "Mester")
    assert left_out(api) == expected | {4: "after_closing"}
    api.post("/events/4/merge", 200, duplicate_id=add_event(api, "2025-04-02"), reason="One event")
    kept = add_event(api, "2025-01-02", club_id=own)
    api.post(f"/events/{kept}/merge", 200, duplicate_id=counted, reason="One event")
    assert left_out(api) == expected | {4: "after_closing"}


def test_a_series_that_names_its_events_lists_the_others_and_those_that_give_nothing(cup):
    named = add_event(cup, "2024-06-01", "AB")
    unnamed = add_event(cup, "2025-03-01", "AB")
    add_series(cup, {"win": 1}, event_ids=[named])
    assert left_out(cup) == {named: "no_points", unnamed: "not_named"}


def test_closing_a_series_that_has_not_begun_is_asked_about(lite):
    add_series(lite, since=str(TODAY), until="2027-12-31")
    add_series(lite, since=str(TODAY + timedelta(1)), until="2027-12-31")
    assert lite.post("/series/1/close", 200)["closed"]
    assert asked(lite.post("/series/2/close", 409)) == ["not_begun"]
    admin = Visitor(lite).as_user(lite)
    assert "does not begin until 16 January 2027" in text_of(admin.post("/series/2/close", 409))
    assert not lite.get("/series/2")["closed"]
    assert lite.post("/series/2/close?accept=not_begun", 200)["closed"]


# The form


def test_the_form_keeps_changes_and_copies_the_rows_and_the_log_tells_of_them(lite):
    add_series(lite, CUP | {"qualify": 16})
    admin = Visitor(lite).as_user(lite)
    admin.edit("/series/1/edit", **{"entrants-1": "", "scale-1": "", "entrants-4": "8", "scale-4": "1: 7,5, 2-3: 1"})
    rule = lite.get("/series/1")["rule"]
    assert rule["by_entrants"] == {"8": {"1": 7.5, "2": 1, "3": 1}, "16": {"1": 10, "2": 6, "3": 4}}
    log = text_of(admin.get("/admin/audit?subject=series"))
    assert "By place, from 8 entrants: 1: 7.5, 2-3: 1." in log
    assert "Everyone down to rank 16 goes to the final." in log
    admin.edit("/series/new?copy_of=1")
    assert lite.get("/series/2")["rule"] == rule
    admin.edit("/series/1/edit", ready="oslo")
    rule = lite.get("/series/1")["rule"]
    assert (rule["by_entrants"], rule["places"]["1"], rule["qualify"]) == ({}, 6, 16)


@pytest.mark.parametrize(
    ("meanwhile", "typed", "expected"),
    [
        ({2: 1, 4: 5, 16: 10}, {"scale-2": "1: 12"}, {2: 1, 4: 5, 16: 12}),
        ({16: 10, 32: 20}, {"scale-2": "1: 12"}, {16: 12, 32: 20}),
        ({4: 5, 16: 10, 32: 20}, {"entrants-3": "8", "scale-3": "1: 7"}, {4: 5, 8: 7, 16: 10, 32: 20}),
        ({2: 1, 4: 5, 16: 10}, {"entrants-1": "", "scale-1": ""}, {2: 1, 16: 10}),
        ({4: 6, 8: 7, 16: 10}, {"entrants-3": "8", "scale-3": "1: 9"}, {4: 6, 8: 9, 16: 10}),
    ],
)
def test_what_is_typed_for_one_size_stays_with_it_when_another_changes_the_rows(lite, meanwhile, typed, expected):
    def rule_of(winners_points):
        return {"by_entrants": {str(size): {"1": points} for size, points in winners_points.items()}}

    add_series(lite, rule_of({4: 5, 16: 10}))
    admin, page = Visitor(lite).as_user(lite), "/series/1/edit"
    opened = fields_of(admin.get(page), page)
    lite.expect(200, "PATCH", "/series/1", json={"rule": rule_of(meanwhile)})
    shown_again = admin.post(page, 412, **opened | typed)
    admin.post(page, **fields_of(shown_again, page))
    assert lite.get("/series/1")["rule"]["by_entrants"] == rule_of(expected)["by_entrants"]


def test_a_players_scores_show_a_place_that_gave_no_points(cup):
    add_event(cup, "2025-03-01", "ABC", entrants=15)
    add_event(cup, "2025-04-01", "CAB", entrants=16)
    add_series(cup)
    add_series(cup, {"attendance": 1})
    assert "Place 3: 0 0" in text_of(Visitor(cup).get("/series/1/players/3"))
    assert "Place" not in text_of(Visitor(cup).get("/series/2/players/3"))


@pytest.mark.parametrize(
    ("typed", "told"),
    [
        ({"entrants-3": "4", "scale-3": "1: 1"}, "Another row has this number of entrants."),
        ({"entrants-3": "8"}, "This must be filled in."),
        ({"scale-3": "1: 1"}, "This must be filled in."),
        ({"entrants-3": "8", "scale-3": "6 4 2"}, "Write each place once"),
        ({"rule.places": "1: 1"}, "leave the other empty"),
    ],
)
def test_the_form_shows_a_wrong_row_again(lite, typed, told):
    add_series(lite)
    shown = Visitor(lite).as_user(lite).edit("/series/1/edit", 422, **typed)
    assert told in text_of(shown)
    assert fields_of(shown, "/series/1/edit").items() >= typed.items()
