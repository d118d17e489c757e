"""Timing, memory, and the lines of the report."""

import multiprocessing
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple


@dataclass(frozen=True, slots=True)
class Line:
    """One line of the report: a piece of work, our figure, the baseline's, and the target."""

    work: str
    ours: float
    baseline: float | None
    unit: str
    at_least: float | None = None
    at_most: float | None = None
    """The targets are for ours / baseline, or for `ours` where there is no baseline."""

    def cells(self) -> list[str]:
        """Return the line's cells in the report: the work, ours, the baseline, their ratio, and the target."""
        figure = self.ours / self.baseline if self.baseline else self.ours
        ratio = f"{figure:.2f}" if self.baseline else ""
        target = ""
        if self.at_least:
            target = f"≥ {self.at_least:g}"
        elif self.at_most:
            target = f"≤ {self.at_most:g}"
        is_met = (self.at_least or 0) <= figure <= (self.at_most or figure)
        if not is_met:
            target += ": **missed**"
        return [self.work, self._with_unit(self.ours), self._with_unit(self.baseline), ratio, target]

    def _with_unit(self, amount: float | None) -> str:
        """Return an amount as text with the line's unit, or an empty text for None."""
        if amount is None:
            return ""
        decimals = 0 if amount >= 100 else 2
        return f"{amount:,.{decimals}f} {self.unit}"


def seconds(work: Callable[[], object]) -> float:
    """Do the work, and return the seconds that it took."""
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def in_turns(measures: Sequence[Callable[[], float]], rounds: int) -> list[float]:
    """Run the measures in turn for some rounds, and return one figure for each.

    They take turns so that a noisy moment hits all alike. The first gives its median. Each other is set against the
    first in each round, and gives the median of those ratios times the first's figure.
    """
    results = [[measure() for measure in measures] for _ in range(rounds)]
    first = median(row[0] for row in results)
    return [first * median(row[index] / row[0] for row in results) for index in range(len(measures))]


def timed_in_turns(works: Sequence[Callable[[], object]], rounds: int) -> list[float]:
    """Time the works in turn for some rounds, and return the seconds for each, as `in_turns` works them out."""
    return in_turns([partial(seconds, work) for work in works], rounds)


def megabytes(pid: int | str = "self", measure: str = "VmHWM") -> float:
    """Return a process's resident memory as Linux counts it: VmHWM is the peak, and VmRSS the present."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status[measure].split()[0]) / 1024


class Cost(NamedTuple):
    """The time and the peak memory of a piece of work."""

    seconds: float
    megabytes: float


def _cost(work: Callable[..., object], arguments: tuple[Any, ...]) -> Cost:
    """Do the work in this process, and return its time and the process's peak memory."""
    return Cost(seconds(lambda: work(*arguments)), megabytes())


def in_new_process(work: Callable[..., object], *arguments: Any) -> Cost:
    """Do the work in a new process, and return its time and the whole process's peak memory.

    The time leaves out starting Python and importing modules.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_cost, work, arguments).result()
