import pytest

from app.tournament.points import master_points, places_text

# By the number of entrants: the master points for the places 1, 2, 3, 5, 9 and 17.
# fmt: off
PAID = {
    3:  [0,      0,      0,      0,      0,      0],
    4:  [2.8284, 0,      0,      0,      0,      0],
    7:  [3.7417, 0,      0,      0,      0,      0],
    8:  [4,      2,      0,      0,      0,      0],
    16: [5.6569, 2.8284, 0,      0,      0,      0],
    17: [5.8310, 2.9155, 1.9437, 0,      0,      0],
    32: [8,      4,      2.6667, 0,      0,      0],
    33: [8.1240, 4.0620, 2.7080, 1.6248, 0,      0],
    50: [10,     5,      3.3333, 2,      0,      0],
    64: [11.3137, 5.6569, 3.7712, 2.2627, 0,     0],
    65: [11.4018, 5.7009, 3.8006, 2.2804, 1.2669, 0],
}
# fmt: on


@pytest.mark.parametrize("entrants", PAID)
def test_master_points_reach_further_down_as_the_field_grows(entrants):
    assert [master_points(entrants, place) for place in (1, 2, 3, 5, 9, 17)] == pytest.approx(PAID[entrants], abs=1e-4)


def test_a_scale_is_written_in_runs():
    assert places_text({2: 4, 1: 6, 3: 2.5, 4: 2.5, 9: 2.5}) == "1: 6, 2: 4, 3-4: 2.5, 9: 2.5"
