"""The shape of the cost, by counting: it follows the tail and the players, never the whole archive."""

import random
from collections import Counter
from contextlib import contextmanager
from datetime import date, timedelta
from functools import partial

import pytest
from sqlalchemy import event

from app.db import bulk
from app.services.core.actors import OPERATOR
from app.services.inbox import waiting
from benchmarks import large_plans
from tests.support.client import in_process
from tests.support.clock import TODAY
from tests.support.evenings import SEEDED, Night
from tests.support.site import Visitor

LAST_DAY, A_DAY = date(2025, 6, 30), 10
_TOUCHED = (
    "SELECT sum(n_tup_ins + n_tup_upd + n_tup_del), sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables"
    " WHERE relname IN ('matches', 'match_ratings', 'gains', 'sent_versions')"
)


def season(count):
    """Archives of any size end on the same matches."""
    dice = random.Random(1)
    rows = [f"{LAST_DAY - timedelta(n // A_DAY)},{','.join(dice.sample('ABCDEFGH', 2))},7\n" for n in range(count)]
    return "date,winner,loser,length\n" + "".join(reversed(rows))


@contextmanager
def counting(api):
    """Statements, rows written, and effort: SQLite's steps, or the rows that PostgreSQL reads."""
    counts, database = Counter(), api.archive.database

    def tally(connection, sign):
        driver = connection.connection.driver_connection
        if database.file:
            driver.set_progress_handler((lambda: counts.update(effort=1)) if sign < 0 else None, 10)
            written, read = driver.total_changes, 0
        else:
            written, read = driver.execute(_TOUCHED).fetchone()
        counts.update(written=sign * int(written), effort=sign * int(read))

    def after_statement(connection, _cursor, statement, *_):
        counts.update(statements=1)
        if statement.startswith("BEGIN"):
            tally(connection, -1)

    listeners = [("after_cursor_execute", after_statement), ("commit", lambda connection: tally(connection, 1))]
    pairs = [(engine, *listener) for engine in (database.readers, database.writers) for listener in listeners]
    for pair in pairs:
        event.listen(*pair)
    with pytest.MonkeyPatch.context() as patch:
        # A bulk write reaches the driver without SQLAlchemy.
        patch.setattr(
            bulk, "driver_connection", lambda db: counts.update(statements=1) or db.connection.driver_connection
        )
        yield counts
    for pair in pairs:
        event.remove(*pair)


WORK = {
    "post today's match": lambda api, _: api.match("A", "B", LAST_DAY),
    "correct last week's": lambda api, size: api.patch(f"/matches/{size - 7 * A_DAY}", length=9),
    "a page of history": lambda api, _: api.get("/players/1/history", limit=20),
    "a page of matches": lambda api, _: api.get("/matches", limit=20),
    "a page of an import": lambda api, _: api.get("/matches", import_id=1, limit=20),
    "the live list": lambda api, _: api.get("/ranking"),
    "the movement": lambda api, _: api.get("/ranking", since=str(LAST_DAY - timedelta(7))),
    "the front page": lambda api, _: api.http.get("/").raise_for_status(),
    "the list of a past date": lambda api, _: api.get("/ranking", as_of=str(LAST_DAY - timedelta(30))),
}


def test_daily_work_costs_the_same_in_an_archive_five_times_as_large(kind, new_database):
    costs = {}
    for size in (5000, 25_000):
        with in_process(new_database(kind)) as api:
            api.load(season(size))
            for name, work in WORK.items():
                with counting(api) as counts:
                    work(api, size)
                costs.setdefault(name, []).append(counts)
    for name, (small, large) in costs.items():
        assert 0 < large["statements"] == small["statements"], name
        assert large["written"] == small["written"], name
        assert large["effort"] <= small["effort"] * 1.5, name
    assert 1 < costs["post today's match"][1]["written"] <= 8
    assert 7 * A_DAY < costs["correct last week's"][1]["written"] < 11 * A_DAY
    assert costs["correct last week's"][1]["effort"] > 0


def test_a_correction_that_reaches_many_reads_nothing_of_the_other_players(new_database):
    efforts = []
    with in_process(new_database("sqlite")) as api:
        rows = "".join(f"{LAST_DAY},A{n},B{n},7\n" for n in range(400))
        api.load(f"date,winner,loser,length\n{rows}", accept="similar_name")
        for length, idle in ((9, 1), (11, 4000)):
            api.load("name\n" + "".join(f"Idle {length} {n}\n" for n in range(idle)), accept="similar_name")
            with counting(api) as counts:
                api.patch("/matches/1", length=length)
            efforts.append(counts["effort"])
    assert 0 < efforts[1] <= efforts[0] * 1.02


def test_the_count_in_the_menu_does_not_grow_with_the_archive(kind, new_database):
    costs = []
    for size in (500, 5000):
        with in_process(new_database(kind)) as api:
            api.load(season(size))
            api.user("player", player_id=api.get("/matches/1")["winner"]["id"]).post(
                "/matches/1/disputes", reason="Why"
            )
            with counting(api) as counts, api.archive.reading() as tx:
                assert waiting.count(tx, OPERATOR) == 1
            costs.append(counts)
    assert costs[0]["statements"] == costs[1]["statements"]
    assert costs[1]["effort"] <= max(costs[0]["effort"], 5)


def test_a_match_with_no_open_pairing_reads_no_draw(api):
    night = Night(api, 4, SEEDED)

    def statements(winner, loser, length=3):
        with counting(api) as counts:
            api.match(winner, loser, TODAY, length=length)
        return counts["statements"]

    statements("Ada", "Dina")
    before_the_draw = statements("Ada", "Dina")
    night.draw()
    night.win("Ada")
    assert statements("Ada", "Dina") == statements("Ada", "Bo") == before_the_draw
    assert statements("Bo", "Cato", length=7) > before_the_draw


def test_a_season_takes_no_query_for_each_event(api):
    api.load("name,club\nA,Oslo\nB,Oslo\n")
    secretary, statements = api.user("secretary", 1), []
    secretary.post("/series", name="Year", since="2025-01-01", until="2025-12-31", club_id=1, rule={"win": 1})
    for weeks in (range(2), range(2, 20)):
        rows = (
            f"{LAST_DAY - timedelta(7 * n)},A,B,7,Evening {n}\n{LAST_DAY - timedelta(7 * n + 1)},A,B,7,\n"
            for n in weeks
        )
        secretary.load("date,winner,loser,length,event\n" + "".join(rows), accept="same_evening")
        with counting(api) as counts:
            assert api.get("/series/1/table")["items"][0]["points"] == 2 * weeks.stop
            assert len(api.get("/players/1/placings")["items"]) == weeks.stop
        statements.append(counts["statements"])
    assert statements[0] == statements[1]


def weekly_cups(weeks):
    """Each has a fault: B plays on after losing. The newest was two weeks ago."""
    rows = (
        f"{TODAY - timedelta(weeks=week)},{pair},7,Cup {week},{round_name}\n"
        for week in range(weeks.stop - 1, weeks.start - 1, -1)
        for pair, round_name in (("A,B", "Semifinale"), ("C,D", "Semifinale"), ("B,C", "Finale"))
    )
    return "date,winner,loser,length,event,round\n" + "".join(rows)


def test_pages_that_show_the_newest_events_cost_the_same_with_twice_the_years(lite):
    lite.load("name,club\nA,Oslo\nB,Oslo\nC,Oslo\nD,Oslo\n")
    visitor, costs = Visitor(lite).as_user(lite), {}
    for weeks in (range(2, 320), range(320, 640)):
        lite.load(weekly_cups(weeks), accept="long_ago", on_overlap="add")
        for path in ("/clubs/1", "/events", "/api/v1/events", "/enter", "/series/new", "/feed.atom", "/calendar.ics"):
            with counting(lite) as counts:
                visitor.get(path)
            costs.setdefault(path, []).append(counts["effort"])
    for path, (small, large) in costs.items():
        assert 0 < large <= small * 1.2, path


def test_todays_match_does_not_make_the_inbox_read_older_events_again(lite):
    def read_inbox():
        with counting(lite) as counts:
            events = [item["event"]["name"] for item in lite.get("/inbox")["items"] if item["kind"] == "event"]
        return events, counts["effort"]

    lite.load(weekly_cups(range(2, 42)) + f"{TODAY - timedelta(10)},A,B,7,Sound,Finale\n", accept="long_ago")
    events, first_effort = read_inbox()
    assert events == [f"Cup {week}" for week in range(2, 42)]
    lite.match("A", "D", TODAY)
    events_after, effort = read_inbox()
    assert events_after == events
    assert effort < first_effort / 2

    (sound,) = lite.get("/events", q="Sound")["items"]
    lite.match("B", "C", TODAY, event_id=sound["id"], round="Finale")
    assert read_inbox()[0] == ["Sound", *events]


def test_the_names_for_a_phone_take_no_query_for_each_player(lite):
    statements = []
    for players in (range(3), range(3, 30)):
        lite.load("name\n" + "".join(f"Player {number}\n" for number in players), accept="similar_name")
        with counting(lite) as counts:
            assert len(lite.http.get("/players/names").json()) == players.stop
        statements.append(counts["statements"])
    assert statements[0] == statements[1]


@pytest.mark.parametrize("rows", [40, 4000])
def test_an_import_is_one_replay(api, rows):
    with counting(api) as counts:
        api.load(season(rows))
    per_row = 4  # The match, its ratings, its gains, and the version that was sent.
    assert per_row * rows <= counts["written"] <= per_row * rows + 40 + 8 * 2


@pytest.mark.parametrize("shape", large_plans.SHAPES.values())
def test_the_cost_of_an_awkward_batch_follows_its_rows(lite, shape):
    efforts = []
    for rows in (30, 120):
        with lite.archive.writing(OPERATOR, large_plans.ANSWERS) as whole, whole.trial() as tx:
            batch = large_plans.set_the_scene(tx, shape, rows)
            steps = Counter()
            bulk.driver_connection(tx.db).set_progress_handler(partial(steps.update, effort=1), 10)
            large_plans.send(tx, batch)
            bulk.driver_connection(tx.db).set_progress_handler(None, 0)
        efforts.append(steps["effort"])
    assert 0 < efforts[1] <= efforts[0] * 5
