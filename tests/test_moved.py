"""A program written against a release finds every name where it was, with the arguments that it took."""

import json
import pickle
import re
import subprocess
import sys
from functools import reduce
from importlib import import_module

import pytest

from app._moved import MOVED
from tests.support import python_api
from tests.support.processes import ROOT

LISTS = sorted((ROOT / "tests" / "fixtures" / "python-api").glob("*.json"))


def still_takes(old, new):
    """The old arguments keep their places and their defaults, and no new one is required."""
    by_place = [each for each in old if not each.startswith("*")]
    in_place = [each.rstrip("=") for each in by_place] == [each.rstrip("=") for each in new[: len(by_place)]]
    optional = {each.removeprefix("*,") for each in new if each.endswith("=") or re.match(r"\*+\w", each)}
    required = {each.removeprefix("*,") for each in new} - optional
    was = {each.removeprefix("*,") for each in old}
    return in_place and required <= was and all(each in required | optional or f"{each}=" in optional for each in was)


@pytest.mark.parametrize(
    ("new", "is_kept"),
    [
        (["a", "b=", "*,c="], True),
        (["a=", "b=", "d=", "*,c=", "*,e="], True),
        (["b=", "a", "*,c="], False),
        (["a", "b", "*,c="], False),
        (["a", "b="], False),
        (["a", "b=", "*,c=", "*,e"], False),
    ],
)
def test_the_comparison_of_arguments_sees_a_break(new, is_kept):
    assert still_takes(["a", "b=", "*,c="], new) is is_kept


@pytest.mark.parametrize("listed", LISTS, ids=lambda path: path.stem)
def test_every_released_name_is_still_there(listed):
    broken = []
    for module_name, names in json.loads(listed.read_text("utf-8")).items():
        module, now = import_module(module_name), {}
        for name in names:
            if "." not in name and hasattr(module, name):
                now |= python_api.describe(name, getattr(module, name))
        broken += [
            f"{module_name}.{name}: {old} is now {now.get(name, 'gone')}"
            for name, old in names.items()
            if name not in now or (old and not still_takes(old, now[name] or []))
        ]
    assert broken == []


def test_an_old_path_works_in_every_form_of_import():
    program = """
import app.services.timeline
from app.services import match_reports, people_who_never_were
"""
    failed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, cwd=ROOT)
    assert "cannot import name 'people_who_never_were'" in failed.stderr
    program = """
import app.services.timeline
from app.services import audit
from app.services.imports.people import Cast
from app.services.ledger import *
from app.services.players import check_opening
print(app.services.timeline.END.second, audit.__name__, Cast.__name__, Book.__name__, tail.__name__)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, cwd=ROOT)
    assert done.stdout == "86400 app.services.core.audit PlayerLookup RunningStandings tail\n", done.stderr


def test_what_a_program_pickled_under_an_old_name_loads():
    gammon = pickle.loads(b"capp.rules.scoring\nKind\n(Vgammon\ntR.")
    assert pickle.loads(pickle.dumps(gammon)).points(2) == 4


def test_every_moved_name_leads_somewhere():
    for new in " ".join(MOVED.values()).split():
        module, *name = new.split(":")
        assert reduce(getattr, name, import_module(f"app.{module}"))


def test_our_own_code_uses_no_old_path():
    """mypy holds the source to this, names included, but does not read the tests."""
    gone = [old.rpartition(".") for old in MOVED if ":" not in old]
    pattern = "|".join(rf"app\.{home}(\.| import (\w+, )*){name}\b" for home, _, name in gone)
    files = [*(ROOT / "tests").rglob("*.py"), *(ROOT / "docs").glob("*.md")]
    assert [file.name for file in files if re.search(pattern, file.read_text("utf-8"))] == ["test_moved.py"]
