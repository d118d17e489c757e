"""The geometry of the charts, in percent of the plot, so that they fit any width."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from math import ceil, floor
from operator import itemgetter

from app.rating.calibration import Group
from app.rating.comparison import FormulaScore

_SLICES = 200
Tick = tuple[float, str | int | date]


@dataclass(frozen=True, slots=True)
class RatingChart:
    points: str
    across: list[Tick]
    down: list[Tick]
    end: tuple[float, float]
    checkpoints: list[tuple[float, float]]


def rating_chart(series: Sequence[tuple[date, float, bool]]) -> RatingChart:
    """A line over time. Each thin slice keeps only its highest and lowest point, so 5,000 matches stay light."""
    first, last = series[0][0], series[-1][0]
    ratings = [rating for _, rating, _ in series]
    least, most = min(ratings), max(ratings)
    step = next((n for n in (10, 25, 50, 100, 250) if most - least <= n * 5), 1000)
    low, high = floor(least / step) * step, (floor(most / step) + 1) * step
    days, places = (last - first).days + 1, list[float]()
    for day, count in Counter(map(itemgetter(0), series)).items():  # A day's matches share out the width of that day.
        start, share = (day - first).days / days * 100, 100 / days / max(count - 1, 1)
        places += [start + n * share for n in range(count)]

    def point(index: int) -> tuple[float, float]:
        return places[index], (high - ratings[index]) / (high - low) * 100

    kept = [point(0)]
    for begin, end in pairwise(
        sorted({bisect_left(places, n * 100 / _SLICES) for n in range(_SLICES)} | {len(places)})
    ):
        latest = point(max(begin - 1, 0))
        if places[begin] - latest[0] > max(100 / _SLICES, 101 / days):  # A rating stands until the next match.
            kept += [latest, (places[begin], latest[1])] if kept[-1] != latest else [(places[begin], latest[1])]
        in_slice = ratings[begin:end]
        kept += (point(begin + n) for n in sorted({in_slice.index(min(in_slice)), in_slice.index(max(in_slice))}))
    years = range(first.year + 1, last.year + 1)
    across: list[Tick] = [(0, first), (100, last)] if last > first else [(0, first)]
    if len(years) >= 2:
        across = [((date(year, 1, 1) - first).days / days * 100, year) for year in years[:: ceil(len(years) / 6)]]
    return RatingChart(
        " ".join(f"{x:.2f},{y:.1f}" for x, y in [*kept, point(-1)]),
        across,
        [((high - level) / (high - low) * 100, level) for level in range(low, high + 1, step)],
        point(-1),
        [point(n) for n, each in enumerate(series) if each[2]],
    )


@dataclass(frozen=True, slots=True)
class Dot:
    group: Group
    x: float
    y: float
    top: float
    bottom: float


def calibration_dots(groups: Sequence[Group]) -> list[Dot]:
    """Expected 50 to 100 % across, and actual 0 to 100 % up."""
    return [
        Dot(g, (g.expected - 0.5) * 200, 100 - g.actual * 100, 100 - g.high * 100, 100 - g.low * 100) for g in groups
    ]


def gap_chart(scores: Sequence[FormulaScore]) -> list[tuple[FormulaScore, float, float, float]]:
    """Each formula but ours, with its interval's start, its estimate and its interval's end. Ours stands at 50."""
    others = [each for each in scores if each.verdict != "ours"]
    reach = max((max(-each.difference.low, each.difference.high) for each in others), default=0) or 1

    def across(figure: float) -> float:
        return round(50 + figure / reach * 48, 2)

    gaps = ((each, each.difference) for each in others)
    return [(each, across(gap.low), across(gap.estimate), across(gap.high)) for each, gap in gaps]
