"""Each question about a match is asked on every way in.

A *way* brings "Kari beat Bjørn, to 3, on `DAY`" into the archive, and a *case* makes that doubtful. Every case runs
against every way, so a new question needs one new case, and a new way in needs one new way.
"""

from functools import partial

import pytest

from app.services.operations import verification
from tests.support import oracle
from tests.support.client import asked, choices, in_process
from tests.support.match_files import SHORT_MATCH

KARI, BJORN = "Kari Nordmann", "Bjørn Ås"
DAY, DAY_BEFORE, MUCH_LATER = "2025-03-01", "2025-02-28", "2026-10-01"
MATCH = {"played_on": DAY, "winner": KARI, "loser": BJORN, "length": 3, "event_id": 1}
WAYS, CASES = [], []


def way(function):
    """Register a function that prepares a request, and returns the means to send it with some answers."""
    WAYS.append(function)
    return function


def case(code, answer):
    """Register a function that sets the scene for the question `code`, and returns the results that it has stored."""

    def register(function):
        CASES.append((function, code, answer))
        return function

    return register


def request(user, method, path, answers, **content):
    joint = "&" if "?" in path else "?"
    return user.send(method, path + joint + answers, **content)


def sheet(day, external_id=""):
    row = f"{day},{KARI},{BJORN},3,Cup,{external_id}"
    return {"file": ("sheet.csv", f"date,winner,loser,length,event,external id\n{row}\n")}


@way
def post(club):
    return partial(request, club.secretary, "POST", "/matches", json=MATCH)


@way
def post_with_an_external_id(club):
    return partial(request, club.secretary, "POST", "/matches", json=MATCH | {"external_id": "a"})


@way
def batch(club):
    return partial(request, club.secretary, "POST", "/matches/batch", json={"matches": [MATCH]})


@way
def row_in_a_sheet(club):
    return partial(request, club.secretary, "POST", "/imports", files=sheet(DAY))


@way
def transcript(club):
    files = {"file": ("match.mat", SHORT_MATCH)}
    return partial(request, club.secretary, "POST", f"/transcripts?played_on={DAY}&event_id=1", files=files)


@way
def confirmed_report(club):
    report = club.kari.post("/submissions", **MATCH)
    return partial(request, club.secretary, "POST", f"/submissions/{report['id']}/confirm")


@way
def result_of_a_pairing(club):
    club.secretary.expect(200, "PUT", "/events/1/stages", json={"stages": [{"form": "knockout"}]})
    club.secretary.expect(200, "PUT", "/events/1/entrants", json={"players": [KARI, BJORN]})
    (pairing,) = club.secretary.post("/events/1/draw")["items"]
    result = {"winner": KARI, "played_on": DAY, "length": 3}
    return partial(request, club.secretary, "PUT", f"/pairings/{pairing['id']}/result", json=result)


@way
def correction(club):
    match = club.secretary.post("/matches", **MATCH | {"played_on": MUCH_LATER})
    return partial(request, club.secretary, "PATCH", f"/matches/{match['id']}", json=MATCH | {"reason": "Wrong day"})


@way
def correction_by_a_transcript(club):
    match = club.secretary.post("/matches", **MATCH | {"played_on": MUCH_LATER})
    path = f"/transcripts?same_as={match['id']}&played_on={DAY}"
    undated = "".join(line for line in SHORT_MATCH.splitlines(keepends=True) if "Date" not in line)
    return partial(request, club.secretary, "POST", path, files={"file": ("match.mat", undated)})


@way
def edit_by_a_program(club):
    club.secretary.post("/matches", **MATCH | {"played_on": MUCH_LATER, "external_id": "a"})
    return partial(request, club.secretary, "POST", "/matches?on_edit=correct", json=MATCH | {"external_id": "a"})


@way
def edit_in_a_sheet(club):
    club.secretary.expect(201, "POST", "/imports", files=sheet(MUCH_LATER, "a"))
    return partial(request, club.secretary, "POST", "/imports?on_edit=correct", files=sheet(DAY, "a"))


@way
def undo_of_an_edit(club):
    club.secretary.expect(201, "POST", "/imports", files=sheet(DAY, "a"))
    edit = club.secretary.expect(201, "POST", "/imports?on_edit=correct", files=sheet(MUCH_LATER, "a"))
    return partial(request, club.secretary, "DELETE", f"/imports/{edit['id']}?reason=Wrong")


@case("already_stored", "rematch=true")
def another_clubs_program_has_it_a_day_off_and_to_another_length(club):
    other = club.user("secretary", club.post("/clubs", name="Bergen")["id"])
    other.post("/matches", **MATCH | {"played_on": DAY_BEFORE, "length": 5, "external_id": "b"})
    return [(KARI, BJORN, 5)]


@case("already_stored", "rematch=true")
def the_opponents_confirmed_report_has_it_a_day_off(club):
    report = club.bjorn.post("/submissions?rematch=true", **MATCH | {"played_on": DAY_BEFORE})
    club.secretary.post(f"/submissions/{report['id']}/confirm?rematch=true", 200)
    return [(KARI, BJORN, 3)]


@case("behind_checkpoint", "accept=behind_checkpoint")
def the_winner_has_a_later_checkpoint(club):
    club.post("/players/1/checkpoints", date="2025-06-30", rating=1600, matches=20, reason="As printed")
    return []


@case("long_ago", "accept=long_ago")
def an_edition_has_been_published_much_later(club):
    club.match("Cato Vik", "Dina Rud", "2026-01-01")
    club.post("/editions", title="Norpunkt", as_of="2026-06-30", official=False)
    return []


@case("not_an_entrant", "entrant=add")
def the_winner_is_a_late_entrant(club):
    club.expect(200, "PUT", "/events/1/entrants", json={"players": [BJORN, "Cato Vik"]})
    return []


@case("not_an_entrant", "entrant=casual")
def the_loser_is_no_entrant(club):
    club.expect(200, "PUT", "/events/1/entrants", json={"players": [KARI, "Cato Vik"]})
    return []


@case("not_an_entrant", "entrant=casual")
def the_loser_has_won_the_cup_already(club):
    results = [("Cato Vik", "Dina Rud", 3), (BJORN, "Cato Vik", 3)]
    for winner, loser, length in results:
        club.match(winner, loser, DAY_BEFORE, length, event_id=1)
    return results


NOT_ASKED = {
    # Bjørn is shown Kari's waiting report, and says himself that his is another match.
    (confirmed_report, the_opponents_confirmed_report_has_it_a_day_off),
    # An undo puts a match back on a day that it has had, and its preview shows every rating that moves.
    (undo_of_an_edit, the_winner_has_a_later_checkpoint),
    (undo_of_an_edit, an_edition_has_been_published_much_later),
    # It goes back to a draw that it has been in, and the event gets a finding.
    (undo_of_an_edit, the_winner_is_a_late_entrant),
    (undo_of_an_edit, the_loser_is_no_entrant),
    (undo_of_an_edit, the_loser_has_won_the_cup_already),
}
CANNOT_HAPPEN = {
    # The earlier match becomes the pairing's result, so no pairing is left to tap.
    (result_of_a_pairing, another_clubs_program_has_it_a_day_off_and_to_another_length),
    (result_of_a_pairing, the_opponents_confirmed_report_has_it_a_day_off),
    # Only entrants have pairings.
    (result_of_a_pairing, the_winner_is_a_late_entrant),
    (result_of_a_pairing, the_loser_is_no_entrant),
    (result_of_a_pairing, the_loser_has_won_the_cup_already),
}
WAYS_AND_CASES = [
    pytest.param(prepare, *each, id=f"{each[0].__name__}-{prepare.__name__}")
    for prepare in WAYS
    for each in CASES
    if (prepare, each[0]) not in CANNOT_HAPPEN
]


@pytest.fixture
def club(lent):
    with lent("sqlite") as url, in_process(url, report_days=36_500) as api:
        api.load(f"name,club\n{KARI},Oslo\n{BJORN},Oslo\nCato Vik,Oslo\nDina Rud,Oslo\n")
        api.expect(200, "PATCH", "/clubs/1", json={"self_reporting": True})
        api.post("/events", name="Cup", starts_on=DAY_BEFORE, ends_on=MUCH_LATER, club_id=1)
        api.secretary = api.user("secretary", 1)
        api.kari, api.bjorn = api.user("player", player_id=1), api.user("player", player_id=2)
        yield api


def assert_stored_and_rated(club, earlier_results):
    assert len(club.everything("/matches", since=DAY, until=DAY)) == 1
    standings = club.standings(as_of=DAY)
    assert standings == oracle.standings([*earlier_results, (KARI, BJORN, 3)])
    with club.archive.reading() as tx:
        assert verification.verify(tx).differences == []


@pytest.mark.parametrize("prepare", WAYS)
def test_a_match_that_is_in_no_doubt_is_stored_rated_and_logged_with_no_question(club, prepare):
    send = prepare(club)
    seen = club.everything("/changes")
    assert send("").is_success
    assert_stored_and_rated(club, [])
    assert DAY in [each.get("rerated_from") for each in club.everything("/changes")[len(seen) :]]


@pytest.mark.parametrize(("prepare", "set_the_scene", "code", "answer"), WAYS_AND_CASES)
def test_a_doubt_is_asked_about_and_nothing_is_stored_until_it_is_answered(club, prepare, set_the_scene, code, answer):
    send = prepare(club)
    earlier_results = set_the_scene(club)
    before = club.everything("/matches"), club.everything("/changes")
    response = send("")
    if (prepare, set_the_scene) not in NOT_ASKED:
        assert (response.status_code, asked(response.json())) == (409, [code]), response.text
        assert answer in choices(response.json()["questions"][0])
        assert (club.everything("/matches"), club.everything("/changes")) == before
        response = send(answer)
    assert response.is_success, response.text
    assert_stored_and_rated(club, earlier_results)
