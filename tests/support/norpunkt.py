"""The figures that Norpunkt printed in 1996."""

DIFFERENCES = (150, 75, 0, -75, -150)
"""The winner's rating minus the loser's."""

_ROWS = {
    (15, 0): (17.7, 22.0, 29.0, 36.1, 40.4),
    (15, 50): (9.2, 11.5, 15.2, 18.9, 21.2),
    (15, 300): (6.6, 8.2, 10.9, 13.6, 15.2),
    (9, 0): (15.0, 18.0, 22.5, 27.0, 30.0),
    (9, 50): (7.9, 9.4, 11.8, 14.1, 15.7),
    (9, 300): (5.6, 6.8, 8.4, 10.1, 11.3),
    (7, 0): (13.8, 16.3, 19.8, 23.4, 25.9),
    (7, 50): (7.2, 8.5, 10.4, 12.3, 13.6),
    (7, 300): (5.2, 6.1, 7.4, 8.8, 9.7),
}
GAINS = [
    (length, experience, difference, gain)
    for (length, experience), gains in _ROWS.items()
    for difference, gain in zip(DIFFERENCES, gains, strict=True)
]
CHANCES = [
    (length, difference, percent)
    for length, percents in {7: (65.3, 59.0, 50.0), 9: (66.7, 60.0, 50.0), 15: (69.6, 62.2, 50.0)}.items()
    for difference, percent in zip((150, 75, 0), percents, strict=True)
]
