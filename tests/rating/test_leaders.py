"""The heap of leaders agrees with looking through everyone."""

from datetime import date

from hypothesis import given
from hypothesis import strategies as st

from app.rating.leaders import Leaders

_PLAYERS = st.integers(1, 5)
_PRINTED = {1490.0: 1490.0, 1499.96: 1500.0, 1500.0: 1500.0, 1500.04: 1500.0, 1500.06: 1500.1, 1600.0: 1600.0}
_DAYS = st.lists(st.tuples(st.dictionaries(_PLAYERS, st.sampled_from(list(_PRINTED))), st.sets(_PLAYERS)))


@given(_DAYS)
def test_the_leaders_are_the_listed_players_with_the_highest_printed_rating(days):
    leaders, ratings, was_off = Leaders(), {}, set()
    for changed, off in days:
        ratings |= changed
        leaders.update({player: (rating, 1, date(2025, 1, 1)) for player, rating in changed.items()})
        if was_off - off - set(changed):
            leaders.reconsider_everyone()
        was_off = off
        listed = {player: _PRINTED[rating] for player, rating in ratings.items() if player not in off}
        expected = [player for player in sorted(listed) if listed[player] == max(listed.values())]
        assert sorted(leaders.find(lambda player, _, off=off: player not in off)) == expected
