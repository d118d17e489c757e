"""The geometry of the charts. Coordinates are in percent of the plot, from its top left, so that they fit any width."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from math import ceil, floor
from typing import NamedTuple

from app.rating.calibration import Group
from app.rating.comparison import FormulaScore
from app.rating.formula import round_as_printed
from app.rating.replay import Checkpoint
from app.services.ledger import Step
from app.services.lists.profiles import CurvePoint

_SLICES = 200
"""A rating's line is thinned out within this many slices of the width."""
_NEWEST_STOPS = 500
"""So many of the newest matches can be chosen in a chart. Of the older ones, only those on the thinned line can."""
_GRID_STEPS = (10, 25, 50, 100, 250)
_MOST_YEAR_TICKS = 6

Tick = tuple[float, str | int | date]
"""A coordinate along an axis, and its label."""


class Point(NamedTuple):
    """A point in a plot."""

    x: float
    y: float


class Stop(NamedTuple):
    """A match that can be chosen in a rating's chart. static/scripts/chart.js reads these fields by their order."""

    x: float
    y: float
    match_id: int
    opponent_id: int
    won: bool
    change: float
    rating: float


@dataclass(frozen=True, slots=True)
class RatingChart:
    """A player's rating over time."""

    points: str
    """The line, as the `points` of an SVG polyline."""
    across: list[Tick]
    down: list[Tick]
    end: Point
    checkpoints: list[Point]
    stops: list[Stop]
    days_of_stops: list[date]


def rating_chart(course: Sequence[CurvePoint]) -> RatingChart:
    """Lay out the chart of a rating, from each step's day, its rating and the match or checkpoint that gave it.

    There must be at least one step, and the oldest comes first.
    """
    days = [day for day, _, _ in course]
    ratings = [rating for _, rating, _ in course]
    day_count = (days[-1] - days[0]).days + 1
    offsets = _offsets_across(days, day_count)
    levels = _grid_levels(ratings)
    low, high = levels[0], levels[-1]

    def down(rating: float) -> float:
        """Return how far down the plot a rating lies."""
        return (high - rating) / (high - low) * 100

    def point(index: int) -> Point:
        """Return where the step with this index lies."""
        return Point(offsets[index], down(ratings[index]))

    # Each thin slice keeps only its highest and lowest point, so 5,000 matches stay light.
    line = [point(0)]
    can_be_chosen = set(range(len(course))[-_NEWEST_STOPS:])
    shortest_break = max(100 / _SLICES, 101 / day_count)
    for begin, end in _slices(offsets):
        previous = point(max(begin - 1, 0))
        if offsets[begin] - previous.x > shortest_break:  # A rating stands until the next match.
            if line[-1] != previous:
                line.append(previous)
            line.append(Point(offsets[begin], previous.y))
        extremes = [begin + index for index in _indexes_of_extremes(ratings[begin:end])]
        line += map(point, extremes)
        can_be_chosen.update(extremes)
    line.append(point(-1))

    causes = [cause for _, _, cause in course]
    chosen = [(point(index), causes[index]) for index in sorted(can_be_chosen)]
    played = [(at, step) for at, step in chosen if isinstance(step, Step)]
    return RatingChart(
        points=" ".join(f"{each.x:.2f},{each.y:.1f}" for each in line),
        across=_time_ticks(days[0], days[-1], day_count),
        down=[(down(level), level) for level in levels],
        end=point(-1),
        checkpoints=[point(index) for index, cause in enumerate(causes) if isinstance(cause, Checkpoint)],
        stops=[_stop_for(at, step) for at, step in played],
        days_of_stops=[step.played_on for _, step in played],
    )


def _stop_for(at: Point, step: Step) -> Stop:
    """Return the stop for a match, with its figures rounded as they are shown."""
    change = round_as_printed(step.after - step.before)
    rating = round_as_printed(step.after)
    return Stop(round(at.x, 2), round(at.y, 1), step.match_id, step.opponent_id, step.won, change, rating)


def _offsets_across(days: list[date], day_count: int) -> list[float]:
    """Return how far across the plot each of the days lies. The matches of one day share out that day's width."""
    offsets: list[float] = []
    for day, count in Counter(days).items():
        start = (day - days[0]).days / day_count * 100
        share = 100 / day_count / max(count - 1, 1)
        offsets += [start + index * share for index in range(count)]
    return offsets


def _grid_levels(ratings: list[float]) -> range:
    """Return the round ratings at which the grid has its lines, from below the lowest rating to above the highest."""
    least, most = min(ratings), max(ratings)
    step = next((step for step in _GRID_STEPS if most - least <= step * 5), 1000)
    low = floor(least / step) * step
    high = (floor(most / step) + 1) * step
    return range(low, high + 1, step)


def _slices(offsets: list[float]) -> list[tuple[int, int]]:
    """Return the start and end index of the offsets in each thin slice of the plot that has any."""
    starts = {bisect_left(offsets, number * 100 / _SLICES) for number in range(_SLICES)}
    return list(pairwise(sorted(starts | {len(offsets)})))


def _indexes_of_extremes(ratings: list[float]) -> list[int]:
    """Return the indexes of the lowest and the highest rating, in order, and only once if they are the same."""
    return sorted({ratings.index(min(ratings)), ratings.index(max(ratings))})


def _time_ticks(first: date, last: date, day_count: int) -> list[Tick]:
    """Return the ticks of the time axis: some new years where it spans two or more, or else its first and last day."""
    years = range(first.year + 1, last.year + 1)
    if len(years) >= 2:
        shown_years = years[:: ceil(len(years) / _MOST_YEAR_TICKS)]
        return [((date(year, 1, 1) - first).days / day_count * 100, year) for year in shown_years]
    if last > first:
        return [(0, first), (100, last)]
    return [(0, first)]


@dataclass(frozen=True, slots=True)
class Dot:
    """One group of matches in the calibration chart. `top` and `bottom` are the ends of its interval."""

    group: Group
    x: float
    y: float
    top: float
    bottom: float


def calibration_dots(groups: Sequence[Group]) -> list[Dot]:
    """Return a dot for each group of matches, with expected wins of 50 to 100 % across, and actual of 0 to 100 % up."""
    return [
        Dot(
            group=group,
            x=(group.expected - 0.5) * 200,
            y=100 - group.actual * 100,
            top=100 - group.high * 100,
            bottom=100 - group.low * 100,
        )
        for group in groups
    ]


class Gap(NamedTuple):
    """How another formula's score differs from ours: its interval's start, its estimate and its interval's end."""

    score: FormulaScore
    low: float
    estimate: float
    high: float


def gap_chart(scores: Sequence[FormulaScore]) -> list[Gap]:
    """Return how far across the chart each other formula's difference from ours lies. Ours stands at 50."""
    others = [score for score in scores if score.verdict != "ours"]
    reach = max((max(-score.difference.low, score.difference.high) for score in others), default=0) or 1

    def across(figure: float) -> float:
        """Return how far across the plot a difference lies."""
        return round(50 + figure / reach * 48, 2)

    return [
        Gap(score, across(score.difference.low), across(score.difference.estimate), across(score.difference.high))
        for score in others
    ]
