"""The tests' clock. It starts at the same moment in every run, whatever the machine's date and time zone, and ticks.

Midnight is thirteen hours away, in Oslo and in the tests' own zone, UTC. So "today" is one day all through a run.
"""

import os
import runpy
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import time_machine

START = datetime(2027, 1, 15, 10, tzinfo=UTC)
TODAY = START.date()
YESTERDAY = TODAY - timedelta(1)
_SHIFT = "TESTS_CLOCK_SHIFT"
"""The variable that holds the seconds from the machine's clock to the tests'."""
_STARTUP = Path(__file__).with_name("startup")


def start_clock():
    """Put this process on the tests' clock, and every Python process that descends from it."""
    if _SHIFT in os.environ:
        return  # A worker of pytest-xdist, which is such a descendant.
    os.environ[_SHIFT] = str(START.timestamp() - time.time())
    folders = [str(_STARTUP), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
    runpy.run_path(str(_STARTUP / "sitecustomize.py"))


def later(**length):
    """For `with`: move this process's clock on by a length of time, such as `hours=2`. It may be negative."""
    return time_machine.travel(datetime.now(UTC) + timedelta(**length))


def stopped():
    """For `with`: make this process's clock stand still."""
    return time_machine.travel(datetime.now(UTC), tick=False)
