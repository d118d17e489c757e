"""What is missing from a table, or is one too many."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from app.faults import warning
from app.tournament.bouts import Bout, Bye
from app.tournament.forms.verdict import Doubt, Gap


def stray_bye(bye: Bye) -> Doubt:
    return Doubt(
        warning(
            "stray_bye",
            "{where}Nobody has played in the round “{round}”, so the bye of {name} does not count.",
            name=bye.name,
            round=bye.round,
            bye_id=bye.id,
        )
    )


def repeated(parts: Sequence[Sequence[Bout]], *, is_swiss: bool) -> Iterator[Doubt]:
    """A player's second bout in a round of a Swiss, or a pair's second in a group."""
    for bouts in parts:
        firsts: dict[object, int] = {}
        for bout in bouts:
            seen = {firsts.setdefault(key, bout.id) for key in (bout.pair if is_swiss else [bout.pair])}
            for first in sorted(seen - {bout.id})[:1]:
                found = warning(
                    "extra_match",
                    "{where}Match {match_id} is one too many, beside match {first}. Check the stage and the round.",
                    match_id=bout.id,
                    first=first,
                )
                yield Doubt(found, (first, bout.id))


def bye_or_absent(gap: Gap) -> Doubt:
    return Doubt(
        warning(
            "bye_or_absent",
            "{where}{name} has no match in the round “{round}”. The host must mark a bye or an absence.",
            name=gap.name,
            round=gap.round,
            player_id=gap.player_id,
        )
    )


def missing(names: Mapping[int, str], met: Mapping[frozenset[int], int], count: int) -> Doubt:
    unmet: Iterator[tuple[int, int]] = (pair for pair in combinations(sorted(names), 2) if frozenset(pair) not in met)
    one, other = next(unmet)
    return Doubt(
        warning(
            "missing_match",
            "{where}{one} and {other} have not met, and the group lacks {count:match|matches} in all. "
            "Enter a match that was not played as a walkover, or enter the places.",
            one=names[one],
            other=names[other],
            count=count,
        )
    )
