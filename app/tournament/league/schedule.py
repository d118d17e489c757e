"""Drawing a league's schedule, in which all teams meet once, or both home and away."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import count

from app.tournament.drawing.chance import Chance, shuffled
from app.tournament.drawing.schedule import meetings_in_a_ring
from app.tournament.labels import round_number
from app.tournament.league.fixtures import ScheduledFixture
from app.tournament.league.standings import League


def fixtures_to_add(league: League, chance: Chance, *, home_and_away: bool) -> list[ScheduledFixture]:
    """Return the fixtures that a league's schedule lacks. A first schedule takes in the rounds that are played."""
    team_ids = shuffled((team.id for team in league.setup.teams), chance)
    whole = _whole_schedule(team_ids, home_and_away=home_and_away)
    if league.setup.schedule:
        return list(_fit_in(whole, league.setup.schedule))
    played = []
    for fixture in league.fixtures:
        if number := round_number(fixture.round):
            played.append(ScheduledFixture(number, fixture.home.id, fixture.away.id))
    if played:
        return [*played, *_fit_in(whole, played)]
    return whole


def _whole_schedule(team_ids: Sequence[int], *, home_and_away: bool) -> list[ScheduledFixture]:
    """Return a schedule in as few rounds as can be, in which each team is mostly at home every other round.

    The return fixtures follow in the same order as the first ones.
    """
    ring: list[int | None] = list(team_ids)
    if len(ring) % 2:
        ring.insert(0, None)  # With the gap staying put, a free round does not break a team's turns at home.
    first_half = []
    for number, position, one, other in meetings_in_a_ring(ring):
        # A team moves one position for each round. The one that stays put, in position 0, goes by the round.
        if (position or number) % 2:
            first_half.append(ScheduledFixture(number, one, other))
        else:
            first_half.append(ScheduledFixture(number, other, one))
    if not home_and_away:
        return first_half
    rounds = first_half[-1].round
    return [*first_half, *(ScheduledFixture(rounds + number, away, home) for number, home, away in first_half)]


def _fit_in(whole: Sequence[ScheduledFixture], kept: Sequence[ScheduledFixture]) -> Iterator[ScheduledFixture]:
    """Yield the meetings of `whole` that `kept` lacks, each in the first round that both its teams are free in."""
    missing = Counter(frozenset((home, away)) for _, home, away in whole)
    missing.subtract(frozenset((home, away)) for _, home, away in kept)
    hosted = {(home, away) for _, home, away in kept}
    busy_rounds: dict[int, set[int]] = defaultdict(set)
    for number, *team_ids in kept:
        for team_id in team_ids:
            busy_rounds[team_id].add(number)
    for _, home, away in whole:
        pair = frozenset((home, away))
        if missing[pair] > 0 and (home, away) not in hosted:
            missing[pair] -= 1
            number = next(each for each in count(1) if each not in busy_rounds[home] | busy_rounds[away])
            busy_rounds[home].add(number)
            busy_rounds[away].add(number)
            yield ScheduledFixture(number, home, away)
