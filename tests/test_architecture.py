"""The pages for those who change the code name only files, functions and steps that the code has."""

import re
import sys
import threading
from contextlib import contextmanager

from tests.support.processes import ROOT

ARCHITECTURE = (ROOT / "docs" / "architecture.md").read_text("utf-8")
DEVELOPMENT = (ROOT / "docs" / "development.md").read_text("utf-8")
FILES = [
    path
    for folder in ("app", "tests", "migrations", "benchmarks")
    for pattern in ("*.py", "*.html")
    for path in (ROOT / folder).rglob(pattern)
]
ONLY_IN_A_RECIPE = {"latest.html", "ask_about_lengths"}


@contextmanager
def recording_calls():
    """Give a list that gets the file and the name of each function that is called, in any new thread."""
    calls = []

    def note(frame, event, _):
        if event == "call":
            calls.append((frame.f_code.co_filename, frame.f_code.co_qualname))

    threading.setprofile(note)
    try:
        yield calls
    finally:
        threading.setprofile(sys.getprofile())


def test_a_posted_match_passes_through_the_functions_of_the_walk_in_their_order(another):
    walk = ARCHITECTURE.split("## The way of one match")[1].split("\n## ")[0]
    steps = [(str(ROOT / "app" / file), name) for file, name in re.findall(r"(?m)^\| `(.+?)` \| `(.+?)` \|", walk)]
    with recording_calls() as calls, another("sqlite") as api:
        api.players("Kari", "Ola")
        calls.clear()
        api.post("/matches", played_on="2025-03-01", winner="Kari", loser="Ola", length=7)
    assert len(steps) > 10
    assert [call for call in dict.fromkeys(calls) if call in steps] == steps


def test_every_file_that_is_named_exists():
    named = set(re.findall(r"`([\w/]+\.(?:py|html))`", ARCHITECTURE + DEVELOPMENT)) - ONLY_IN_A_RECIPE
    assert len(named) > 20
    assert {name for name in named if not any(path.match(name) for path in FILES)} == set()


def test_every_function_or_constant_that_is_named_is_in_the_code():
    code = " ".join(path.read_text("utf-8") for path in FILES if path.name != "test_architecture.py")
    words = set(re.findall(r"\w+", code))
    quoted = re.findall(r"`((?:\w+\.)*\w+)(?:\(.*?\))?`", ARCHITECTURE + DEVELOPMENT)
    named = {each.rpartition(".")[2] for each in quoted if "_" in each and not each.endswith((".py", ".html"))}
    assert len(named) > 20
    assert named - ONLY_IN_A_RECIPE - words == set()
