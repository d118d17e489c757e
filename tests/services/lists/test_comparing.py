"""The formulas compared, and the unofficial lists under other formulas."""

import json
from concurrent.futures import ThreadPoolExecutor
from math import log

import pytest

from app.db import bulk
from app.services import ledger
from app.services.lists import comparing
from tests.support import oracle
from tests.support.processes import run
from tests.support.site import Visitor, text_of

KNOWN_SCORES = {
    ("nbf", 0.5): (0.227732, 0.647521),
    ("nbf", 0.25): (0.230047, 0.652421),
    ("fibs", None): (0.227607, 0.647425),
    ("fibs-flat", None): (0.232169, 0.656856),
    ("danish", None): (0.235264, 0.663293),
}
"""The Brier score and the log loss on the club log, by formula and exponent."""
SHEET = "date,winner,loser,length\n2025-03-01,A,B,4\n2025-03-02,B,A,9\n2025-03-03,A,B,1\n"


@pytest.fixture
def club(api, shared):
    """Return a service that holds the club log."""
    api.load((shared / "club-log.csv").read_bytes())
    return api


def test_the_club_log_gives_the_known_scores_and_no_claim_for_fibs(club):
    found = club.get("/formula/comparison")
    scores = {
        (row["formula"], row["exponent"]): (round(row["brier"], 6), round(row["log_loss"], 6))
        for row in found["formulas"]
    }
    assert found["matches"] == 1400
    assert len(scores) == 8
    assert {key: scores[key] for key in KNOWN_SCORES} == KNOWN_SCORES
    assert "FIBS and ours: the data cannot tell them apart." in found["summary"]


def test_the_pages_give_the_apis_conclusions(club):
    summary = club.get("/formula/comparison")["summary"]
    pages = "".join(text_of(Visitor(club).get(path)) for path in ("/how-it-works", "/formulas-compared"))
    assert [sentence for sentence in summary if sentence not in pages] == []


def test_the_command_scores_a_file_as_the_api_scores_the_archive_and_makes_no_database(club, shared, tmp_path):
    unused = tmp_path / "unused.db"
    from_file = run(f"sqlite:///{unused}", "compare", shared / "club-log.csv", "--json")
    assert json.loads(from_file.stdout) == club.get("/formula/comparison")
    assert not unused.exists()


def test_our_own_formula_gives_the_official_list(club):
    ours = club.everything("/formula/ranking", formula="nbf")
    assert [(row["rank"], row["rating"]) for row in ours] == [
        (row["official_rank"], pytest.approx(row["official_rating"])) for row in ours
    ]


def test_a_period_limits_what_is_scored_and_not_what_is_replayed(api):
    api.load(SHEET)
    api.match("A", "B", "2025-03-02", rated=False)
    found = api.get("/formula/comparison", since="2025-03-02", until="2025-03-02")
    assert found["matches"] == 1
    assert found["formulas"][0]["log_loss"] == pytest.approx(-log(oracle.chance(1485, 1515, 9)))
    assert [(row["label"], row["matches"], row["wins"]) for row in found["by_length"]] == [("9", 1, 0)]


def test_the_unofficial_list_takes_a_start_and_a_day_and_says_what_it_is(api):
    api.players("A", "Idle", opening={"rating": 1700, "matches": 90, "date": "2025-01-01"})
    api.load(SHEET)
    query = {"formula": "fibs", "start": 1800, "as_of": "2025-03-01"}
    listed = api.get("/formula/ranking", **query)
    rows = [(row["rank"], row["name"], row["rating"], row["matches"], row["official_rank"]) for row in listed["items"]]
    assert listed["official"] is False
    assert rows == [(1, "A", pytest.approx(1819.84), 1, 1), (2, "B", pytest.approx(1780.16), 1, 3)]
    file = api.download("/formula/ranking", format="txt", **query)
    assert file.text[:15] == "Unofficial rank"
    assert "unofficial-fibs" in file.headers["content-disposition"]
    assert "Unofficial list: FIBS" in text_of(Visitor(api).get("/other-formulas"))


def test_an_unknown_formula_or_a_wrong_figure_is_refused(lite):
    for query, field in (
        ({"formula": "elo"}, "formula"),
        ({"formula": "nbf", "exponent": 1.1}, "exponent"),
        ({"formula": "nbf", "exponent": "nan"}, "exponent"),
        ({"formula": "danish", "exponent": 0.5}, "exponent"),
    ):
        assert lite.get("/formula/ranking", 422, **query)["errors"][0]["field"] == field
    assert "must be a number" in Visitor(lite).get("/other-formulas?start=1,500", 422).text
    assert "Only our own formula" in Visitor(lite).get("/other-formulas?formula=fibs&exponent=1", 422).text


def test_a_period_that_ends_before_it_begins_is_refused(lite):
    assert lite.get("/formula/comparison", 422, since="2025-02-01", until="2025-01-01")["code"] == "invalid_period"


def test_an_empty_archive_has_no_scores_and_says_why(lite):
    empty = lite.get("/formula/comparison")
    assert empty["matches"] == 0
    assert empty["formulas"] == []
    assert "no rated match" in empty["summary"][0]


def test_all_formulas_share_one_pass_and_a_write_goes_through_in_the_middle_of_it(api, monkeypatch):
    api.load("date,winner,loser,length\n" + "2025-03-01,A,B,7\n" * (bulk.BATCH + 1))
    real_tail = ledger.tail
    batch_sizes = []

    def with_a_post_between(tx, start):
        for batch in real_tail(tx, start):
            results, _ = batch
            batch_sizes.append(len(results))
            with ThreadPoolExecutor() as pool:
                pool.submit(api.match, "B", "A", "2025-03-02").result(timeout=20)
            yield batch

    monkeypatch.setattr(ledger, "tail", with_a_post_between)
    with api.archive.reading() as tx:
        assert comparing.compare(tx).matches == bulk.BATCH + 1
        assert batch_sizes == [bulk.BATCH, 1]


@pytest.fixture
def no_database(tmp_path):
    """Return the URL of a database that cannot be reached."""
    return f"postgresql://nobody@/none?host={tmp_path}"


def test_the_command_prints_a_clubs_own_list_without_a_database(no_database, tmp_path):
    file = tmp_path / "club.csv"
    file.write_text(SHEET)
    listed = run(
        no_database, "compare", file, "--formula", "fibs-flat", "--start", "1800", "--until", "2025-03-01"
    ).stdout
    assert listed.splitlines()[3].split() == ["1", "A", "1804.0", "1", "1", "1515.0"]
    assert "There are too few" in run(no_database, "compare", file).stdout


def test_the_command_refuses_a_faulty_file(no_database, tmp_path):
    file = tmp_path / "club.csv"
    file.write_text(SHEET + "2025-03-04,A,A,7\n")
    done = run(no_database, "compare", file)
    assert done.returncode == 1
    assert "row 5" in done.stderr
