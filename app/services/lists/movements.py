"""How players have moved on a ranking since an earlier day."""

from dataclasses import dataclass, replace
from datetime import date

from app.faults import InvalidError, fault
from app.rating.formula import round_as_printed
from app.services import clubs, ledger, players
from app.services.core.archive import Reading
from app.services.lists.rankings import RankingRow, RankOrder


def add_movement(
    tx: Reading, rows: list[RankingRow], since: date, *, as_of: date | None, official: bool, club_id: int | None
) -> list[RankingRow]:
    """Return copies of some rows of a ranking, with their changes against the same list at the end of `since`.

    A row is left as it is if its player was not on that list. A day after the ranking's own is refused.
    """
    day = as_of or tx.today
    if since > day:
        raise InvalidError(
            fault("invalid_value", "Choose a day that is not after the list's own, {day}.", field="since", day=day)
        )
    earlier = _places_on(tx, since, official, club_id)

    def moved(row: RankingRow) -> RankingRow:
        """Return a row with its changes, if it has any to be compared with."""
        if row.player_id not in earlier:
            return row
        rank, rating = earlier[row.player_id]
        return replace(row, rating_change=row.rating - rating, rank_change=rank - row.rank)

    return [moved(row) for row in rows]


def _places_on(tx: Reading, day: date, official: bool, club_id: int | None) -> dict[int, tuple[int, float]]:
    """Return the rank and the rating of each player on a list at the end of a day, by id."""

    def read_places() -> dict[int, tuple[int, float]]:
        """Work out that day's list."""
        members = None
        if club_id is not None:
            members = players.Members(tx, clubs.get(tx, club_id).id).on(day)
        return RankOrder(tx, day, official).places_among(members)

    return tx.remember_past(day, ("places", official, club_id), read_places)


@dataclass(frozen=True, slots=True)
class Neighbour:
    """The one who is next to a player on the list."""

    id: int
    name: str
    rank: int
    lead: float
    """The neighbour's printed rating minus the player's."""


@dataclass(frozen=True, slots=True)
class Progress:
    """How one player has moved on today's list, and who is next to them there."""

    rating_change: float | None
    """None for one who had no rating then."""
    rank_change: int | None
    """None for one who was not on the list then."""
    has_checkpoint: bool
    """Whether a checkpoint has set the rating since then."""
    neighbour: Neighbour | None
    """The nearest player with a higher rank. For a leader it is the next one down, if there is any."""


def progress_of(tx: Reading, player_id: int, since: date, *, official: bool) -> Progress | None:
    """Return a player's progress on today's national list since the end of a day, or None if they are not on it."""
    order = RankOrder(tx, None, official)
    rank = order.ranks_of({player_id}).get(player_id)
    if rank is None:
        return None
    (now,) = ledger.states_before(tx, ledger.END, [player_id])
    (then,) = ledger.states_before(tx, ledger.end_of(since), [player_id])
    rating_change = rank_change = None
    if then.last_played:
        rating_change = now.rating - then.rating
        earlier = _places_on(tx, since, official, None)
        if player_id in earlier:
            earlier_rank, _ = earlier[player_id]
            rank_change = earlier_rank - rank
    start = max(rank - 2, 0)
    other = next((row for row in order.rows(start, start + 2) if row.player_id != player_id), None)
    neighbour = None
    if other:
        lead = round_as_printed(other.rating) - round_as_printed(now.rating)
        neighbour = Neighbour(other.player_id, other.name, other.rank, lead)
    checkpoints = ledger.checkpoints_after(tx, ledger.end_of(since))
    has_checkpoint = any(checkpoint.player_id == player_id for checkpoint in checkpoints)
    return Progress(rating_change, rank_change, has_checkpoint, neighbour)
