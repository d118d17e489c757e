"""Puts a process on the tests' clock, and makes its draws the same in every run.

Python runs this as it starts, since `clock.py` has it on the PYTHONPATH.
"""

import os
import random
import time
from datetime import UTC, datetime
from importlib.util import find_spec

# A draw depends on its players alone, so it does not matter which of a server's workers makes it.
random.SystemRandom.shuffle = lambda _, items: random.Random(repr(items)).shuffle(items)

if find_spec("time_machine"):  # A clean venv lacks it while pip is filling that venv.
    import time_machine

    now = time.time() + float(os.environ["TESTS_CLOCK_SHIFT"])
    time_machine.travel(datetime.fromtimestamp(now, UTC)).start()
    time.time()  # The clock begins to tick when it is first read.
