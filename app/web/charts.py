"""The geometry of the charts, in percent of the plot, so that they fit any width."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby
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


def rating_chart(series: Sequence[tuple[date, float]]) -> RatingChart:
    """A line over time. Each thin slice keeps only its highest and lowest point, so 5,000 matches stay light."""
    first, last = series[0][0], series[-1][0]
    ratings = [rating for _, rating in series]
    step = next((n for n in (10, 25, 50, 100, 250) if max(ratings) - min(ratings) <= n * 5), 1000)
    low, high = floor(min(ratings) / step) * step, (floor(max(ratings) / step) + 1) * step
    # A day's matches share out the width of that day.
    days, per_day, seen = (last - first).days + 1, Counter(day for day, _ in series), Counter[date]()
    points = []
    for day, rating in series:
        share = seen[day] / max(per_day[day] - 1, 1)
        seen[day] += 1
        points.append((((day - first).days + share) / days * 100, (high - rating) / (high - low) * 100))
    kept, latest = [points[0]], points[0]
    for _, group in groupby(points, key=lambda point: int(point[0] * _SLICES / 100)):
        in_slice = list(group)
        if (start := in_slice[0][0]) - latest[0] > max(
            100 / _SLICES, 101 / days
        ):  # A rating stands until the next match.
            kept += [latest, (start, latest[1])] if kept[-1] != latest else [(start, latest[1])]
        kept += sorted({min(in_slice, key=itemgetter(1)), max(in_slice, key=itemgetter(1))}, key=in_slice.index)
        latest = in_slice[-1]
    years = range(first.year + 1, last.year + 1)
    across: list[Tick] = [(0, first), (100, last)] if last > first else [(0, first)]
    if len(years) >= 2:
        across = [((date(year, 1, 1) - first).days / days * 100, year) for year in years[:: ceil(len(years) / 6)]]
    return RatingChart(
        " ".join(f"{x:.2f},{y:.1f}" for x, y in [*kept, points[-1]]),
        across,
        [((high - level) / (high - low) * 100, level) for level in range(low, high + 1, step)],
        points[-1],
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
