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
    work: str
    ours: float
    baseline: float | None
    unit: str
    at_least: float | None = None
    at_most: float | None = None
    """The targets are for ours / baseline, or for `ours` where there is no baseline."""

    def cells(self) -> list[str]:
        figure = self.ours / self.baseline if self.baseline else self.ours
        target = f"≥ {self.at_least:g}" if self.at_least else f"≤ {self.at_most:g}" if self.at_most else ""
        is_met = (self.at_least or 0) <= figure <= (self.at_most or figure)
        return [
            self.work,
            *("" if n is None else f"{n:,.{0 if n >= 100 else 2}f} {self.unit}" for n in (self.ours, self.baseline)),
            f"{figure:.2f}" if self.baseline else "",
            target if is_met else f"{target}: **missed**",
        ]


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def in_turns(measures: Sequence[Callable[[], float]], rounds: int) -> list[float]:
    """They take turns, so that a noisy moment hits all alike. The first gives its median.

    Each other is set against the first in each round, and gives the median of those ratios times the first's figure.
    """
    results = [[measure() for measure in measures] for _ in range(rounds)]
    first = median(row[0] for row in results)
    return [first * median(row[n] / row[0] for row in results) for n in range(len(measures))]


def timed_in_turns(works: Sequence[Callable[[], object]], rounds: int) -> list[float]:
    return in_turns([partial(seconds, work) for work in works], rounds)


def megabytes(pid: int | str = "self", measure: str = "VmHWM") -> float:
    """Resident memory as Linux counts it: VmHWM is the peak, and VmRSS the present."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status[measure].split()[0]) / 1024


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def _cost(work: Callable[..., object], arguments: tuple[Any, ...]) -> Cost:
    return Cost(seconds(lambda: work(*arguments)), megabytes())


def in_new_process(work: Callable[..., object], *arguments: Any) -> Cost:
    """The time leaves out starting Python and importing modules. The memory is the whole process's peak."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_cost, work, arguments).result()
