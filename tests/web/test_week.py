"""What is new, on the front page and on a player's page."""

import csv
import io
from datetime import date, timedelta

import pytest

from tests.support import clock, oracle
from tests.support.clock import TODAY
from tests.support.evenings import SEEDED, Night
from tests.support.site import Visitor, fields_of, text_of


def ago(days):
    """Return the day that is so many days before today, as text."""
    return str(TODAY - timedelta(days))


def page(api, path="/", language="en"):
    """Return the text of a page."""
    return text_of(Visitor(api, language).get(path))


@pytest.fixture
def three(api):
    """Add Anne, Brit and Cato, with 1650, 1510 and 1500. Each has 180 matches, so K is 6."""
    for name, rating in (("Anne", 1650), ("Brit", 1510), ("Cato", 1500)):
        api.players(name, opening={"rating": rating, "matches": 180, "date": ago(100)})
    return api


def test_the_week_of_a_clubs_log_equals_an_independent_count(api, shared):
    text = (shared / "club-log.csv").read_text("utf-8")
    api.load(text)
    log = [tuple(row.values()) for row in csv.DictReader(io.StringIO(text))]
    older = sum(day <= "2025-10-15" for day, *_ in log)
    results = [row[1:] for row in log]
    before, after = oracle.careers(results[:older]), oracle.careers(results)
    gains = sorted((after[name].rating - before.get(name, oracle.Career()).rating, name) for name in after)
    upsets = []
    so_far = before
    for winner, loser, length in results[older:]:
        ratings = (so_far.get(name, oracle.Career()).rating for name in (winner, loser))
        upsets.append((oracle.chance(*ratings, length), winner, loser))
        openings = {name: (career.rating, career.matches) for name, career in so_far.items()}
        so_far = oracle.careers([(winner, loser, length)], openings)
    chance, winner, loser = min(upsets)

    with clock.later(days=(date(2025, 10, 22) - TODAY).days):
        shown = page(api)
    assert f"{len(log) - older} rated matches in the last seven days." in shown
    assert "Biggest climbers, by own play " + " ".join(f"{name} {gain:+.1f}" for gain, name in gains[:-4:-1]) in shown
    assert f"Biggest upset {winner} beat {loser} The chance was {chance * 100:.1f} %" in shown


def test_the_list_shows_the_movement_of_seven_days(three):
    three.match("Cato", "Anne", ago(6), length=9)  # A chance of 1/3, so 2/3 · 6 · 3 = 12.
    shown = page(three)
    assert "1 – Anne 1638.0 −12.0" in shown
    assert "2 ▲1 Cato 1512.0 +12.0" in shown
    assert "3 ▼1 Brit 1510.0 180" in shown
    assert "Biggest climbers, by own play Cato +12.0 Biggest upset Cato beat Anne The chance was 33.3 %" in shown
    assert "Største overraskelse Cato slo Anne" in page(three, language="nb")
    assert "This week" not in page(three, "/?q=cato")


def test_a_quiet_week_has_a_plain_list_and_the_latest_rated_results(three):
    three.match("Cato", "Anne", ago(7), length=9)
    three.match("Brit", "Anne", ago(1), rated=False)
    three.delete(f"/matches/{three.match('Brit', 'Cato', ago(1))['id']}")
    shown = page(three)
    assert "No rated matches in the last seven days. Latest results Cato beat Anne" in shown
    assert [text for text in ("+/−", "Biggest", "Brit beat", "What is coming") if text in shown] == []


def test_a_climb_is_the_play_that_the_players_page_and_an_edition_tell_of(three):
    three.post("/editions", title="One", as_of=ago(7))
    three.match("Cato", "Anne", ago(5), length=9)
    three.match("Brit", "Anne", ago(20), length=25)  # Late. It lowers Anne, and so what Cato's win is worth now.
    assert "by own play Cato +12.0 Biggest upset" in page(three)
    three.post("/players/3/checkpoints", date=ago(4), rating=1800, matches=180, reason="A list")
    assert "by own play Cato +12.0 Biggest upset" in page(three)
    assert "+12.0 from own play" in page(three, "/players/3")
    three.post("/editions", title="Two", as_of=ago(0))
    assert three.everything("/editions/2/ranking")[0]["play_change"] == pytest.approx(12)


def test_a_move_by_a_checkpoint_is_called_so_and_a_late_result_behind_it_makes_no_climber(three):
    three.post("/players/3/checkpoints", date=ago(4), rating=1800, matches=180, reason="A list")
    three.post("/matches?accept=behind_checkpoint", played_on=ago(5), winner=3, loser=1, length=9)
    shown = page(three)
    assert "1 ▲2 Cato 1800.0 +300.0" in shown
    assert "A checkpoint has set the rating of 1 player." in shown
    assert "Biggest climbers" not in shown
    assert "Rating +300.0 . Up 2 places. A checkpoint has set the rating" in page(three, "/players/3")
    assert "A checkpoint has set" not in page(three, "/players/1")
    with clock.later(days=3):
        assert "A checkpoint has set" not in page(three) + page(three, "/players/3")


def test_one_who_is_taken_off_the_lists_is_no_climber(three):
    three.match("Cato", "Anne", ago(5))
    three.patch("/players/3", unlisted_since=ago(1))
    assert "Biggest climbers" not in page(three)


def test_what_is_coming_is_shown_soonest_first_also_in_an_empty_archive(api):
    for name, days in (("Later", -20), ("Sooner", -1), ("Past", 1)):
        api.post("/events", name=name, starts_on=ago(days))
    shown = page(api)
    assert "No ratings yet" in shown
    assert shown.index("What is coming") < shown.index("Sooner") < shown.index("Later")
    assert "Past" not in shown


def test_an_event_keeps_its_time_and_venue_on_its_day_and_is_not_yet_called_under_way(api):
    api.post("/events", name="Cup", starts_on=ago(0), starts_at="18:30", venue="Kuben")
    api.post("/events", name="League", starts_on=ago(40), ends_on=ago(-40), starts_at="12:00", venue="Loftet")
    assert "What is coming Cup Today · 18:30 · Kuben League Under way · Loftet All events" in page(api)


def test_an_event_links_to_its_pairings_until_it_has_a_winner(api):
    night = Night(api, 4, SEEDED)
    link = f'href="{night.path}/pairings"'
    assert link not in Visitor(api).get("/").text
    night.draw()
    assert link in Visitor(api).get("/").text
    night.play_out()
    assert link not in Visitor(api).get("/").text
    assert "Latest winners Ada Klubbkveld" in page(api)


def test_a_players_page_begins_with_the_change_and_the_gap(three):
    assert "No change in rating or rank. 10.0 behind Brit, who is no. 2" in page(three, "/players/3")
    three.match("Cato", "Anne", ago(6), length=9)
    assert "Rating +12.0 . Up 1 place. 126.0 behind Anne, who is no. 1" in page(three, "/players/3")
    assert "Down 1 place. 2.0 behind Cato, who is no. 2" in page(three, "/players/2")
    assert "Rating −12.0 . The same rank. 126.0 ahead of Cato, who is no. 2" in page(three, "/players/1")
    three.players("Dina", opening={"rating": 1638, "matches": 20, "date": ago(2)})
    assert "New on the list. Shares the lead with Anne" in page(three, "/players/4")
    three.players("Eir")
    assert "The last seven days" not in page(three, "/players/5")


def test_a_rank_that_is_not_on_the_official_list_is_said_to_be_among_everyone(three):
    three.patch("/players/1", guest=True)
    three.patch("/players/3", guest=True)
    assert "10.0 behind Brit, who is no. 2 among everyone" in page(three, "/players/3")
    assert "among everyone" not in page(three, "/players/2")


def test_a_players_page_compares_them_with_another(three):
    three.match("Cato", "Anne")
    visitor = Visitor(three)
    fields = fields_of(visitor.get("/players/3"), "/head-to-head") | {"opponent": "Anne"}
    assert "Cato 1–0 Anne" in text_of(visitor.http.get("/head-to-head", params=fields))


def test_a_newcomer_who_is_not_on_the_official_list_is_said_to_be_new_on_that_of_everyone(three):
    three.players("Dina")
    three.match("Dina", "Anne", ago(1))
    assert "The last seven days: New on the list of everyone." in page(three, "/players/4")
