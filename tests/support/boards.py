"""Positions in the form of bgsage, an independent move generator."""

from app.rules.board import BAR, Position


def to_bgsage(position: Position) -> list[int]:
    """Return the opponent's bar, the 24 points with the opponent's checkers negative, and the own bar."""
    own, other = position
    return [other[BAR], *(own[point] - other[BAR - point] for point in range(1, BAR)), own[BAR]]
