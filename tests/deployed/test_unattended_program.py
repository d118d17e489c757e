"""The program in docs/api.md, run as it is printed, against a real server."""

import json
import os
import re
import subprocess
import sys

import pytest

from tests.support import oracle
from tests.support.processes import ROOT

KARI, OLA, EVA = "Kari Nordmann", "Ola Berg", "Eva Lund"


def match(external_id, winner, loser, length, day="2025-03-01"):
    """Return a match as the program reads it from its file."""
    return {"external_id": external_id, "played_on": day, "winner": winner, "loser": loser, "length": length}


@pytest.fixture
def service(serve, new_database, tmp_path):
    """An admin's client. Its `run` runs the program on some matches, and returns the ids that were set aside."""
    server, admin = serve(new_database("sqlite"))
    admin.secretary = admin.user("secretary", admin.post("/clubs", name="Oslo")["id"])
    manual = (ROOT / "docs" / "api.md").read_text("utf-8")
    program = re.search(r"## A program that runs unattended.*?```python\n(.*?)```", manual, re.S)[1]
    (tmp_path / "send.py").write_text(program, "utf-8")

    def run(*matches, token=admin.secretary.token):
        (tmp_path / "matches.json").write_text(json.dumps(matches), "utf-8")
        variables = os.environ | {"URL": server.url, "TOKEN": token, "no_proxy": "*"}
        command = [sys.executable, "send.py", "matches.json"]
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, encoding="utf-8")
        set_aside = [line.split()[0] for line in done.stdout.splitlines()]
        assert done.returncode == (1 if set_aside or done.stderr else 0)
        return set_aside or done.stderr.strip() or None

    admin.run = run
    return admin


def test_its_own_corrections_arrive_and_an_officers_stay(service):
    first, second = match("a", KARI, OLA, 7), match("b", EVA, OLA, 5)
    assert service.run(first, second) is None
    service.patch("/matches/1", winner=OLA, loser=KARI)
    service.patch("/players/3", name="Eva Vik")
    assert service.run(first, second | {"length": 3}) is None
    assert service.standings() == oracle.standings([(OLA, KARI, 7), ("Eva Vik", OLA, 3)])


def test_doubtful_rows_wait_for_a_person_while_the_others_are_stored(service):
    assert service.run(match("a", KARI, OLA, 7)) is None
    service.patch("/matches/1", length=9)
    typed = service.match(OLA, KARI, "2025-03-08", length=5)
    contested, stored_already = match("a", KARI, OLA, 11), match("b", OLA, KARI, 5, "2025-03-08")
    near_name, faulty = match("c", "Kari Nordman", OLA, 3, "2025-03-15"), match("d", KARI, KARI, 3)
    sound = match("e", EVA, KARI, 7, "2025-03-22")
    assert sorted(service.run(contested, stored_already, near_name, faulty, sound)) == ["a", "b", "c", "d"]
    assert service.standings() == oracle.standings([(KARI, OLA, 9), (OLA, KARI, 5), (EVA, KARI, 7)])
    service.secretary.post("/matches?on_conflict=keep", **contested)
    service.secretary.post(f"/matches?same_as={typed['id']}", **stored_already)
    service.secretary.post("/matches?player=Kari Nordman=1", **near_name)
    assert service.run(contested, stored_already, near_name, sound) is None
    assert service.standings() == oracle.standings([(KARI, OLA, 9), (OLA, KARI, 5), (KARI, OLA, 3), (EVA, KARI, 7)])


def test_it_stops_with_the_services_own_words_when_no_row_is_at_fault(service):
    assert "token" in service.run(match("a", KARI, OLA, 7), token="nbf_wrong")
