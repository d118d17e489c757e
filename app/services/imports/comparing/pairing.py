"""Say which stored match each of a sheet's rows is, and which matches have left the sheet. It reads no database.

Equal content never proves a duplicate, so each match accounts for one row at most. A file is a new version of an
earlier one if the two have any match in common, edited or not.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from app.services.matches import Outline, Pile, entered_twice, pair_up

FaultyRow = tuple[date | None, frozenset[int]]
"""Its day and its players, as far as they could be read."""
Likeness = Callable[[Outline], Hashable]
"""Returns what a row and a match must share."""

_SAME_DAY_AND_PLAYERS: tuple[Likeness, ...] = (
    lambda each: (each.day, each.winner, each.loser, each.length, each.at, each.round, each.event),
    lambda each: (each.day, each.players, each.length, each.at, each.round, each.event),
    lambda each: (each.day, each.winner, each.loser, each.length, each.loser_score),
    lambda each: (each.day, each.winner, each.loser, each.length),
    lambda each: (each.day, each.players, each.length),
    lambda each: (each.day, each.winner, each.loser),
    lambda each: (each.day, each.players),
)
"""The surest first."""
_ALL_BUT_ONE_NAME: tuple[Likeness, ...] = (
    lambda each: each._replace(loser=0),
    lambda each: each._replace(winner=0),
)
_ALL_BUT_THE_DAY: tuple[Likeness, ...] = (lambda each: each._replace(day=date.min),)


@dataclass(frozen=True, slots=True)
class Candidate:
    """A stored match that a row may be, in each form that is known of it."""

    match_id: int
    present: Sequence[Outline]
    sent: Sequence[Outline] = ()
    """As the club's sheet last had it."""
    former: Sequence[Outline] = ()
    """As it was before someone changed it by hand."""

    @property
    def forms(self) -> list[Outline]:
        return [*self.sent, *self.present, *self.former]


@dataclass(slots=True)
class Pairs:
    equal: dict[int, int] = field(default_factory=dict)
    """The match of each row that differs in nothing which tells two matches apart."""
    edited: dict[int, int] = field(default_factory=dict)
    """The match of each row that does differ so."""
    of_faulty_rows: set[int] = field(default_factory=set)
    """The matches whose rows are still in the file, but are left out."""
    gone: set[int] = field(default_factory=set)
    """The matches of earlier versions of the file that have no row in this one."""


def pair_rows(
    rows: Mapping[int, Outline],
    candidates: Sequence[Candidate],
    known: Collection[int],
    faulty: Counter[FaultyRow],
    in_files_with: Callable[[set[int]], set[int]],
) -> Pairs:
    """Pair rows, which are given by their numbers, with candidates. The first candidates are preferred.

    `known` are the matches that the file's other rows are. `in_files_with` returns all the matches of the earlier
    files that hold any of some matches.
    """
    pairs, taken = Pairs(), set(known)
    for kind_of_form in ("sent", "present", "former"):
        pile = Pile([(each.match_id, form) for each in candidates for form in getattr(each, kind_of_form)], taken)
        if pile:
            pairs.equal |= pair_up({row: entered_twice(x) for row, x in rows.items() if row not in pairs.equal}, pile)
    pairs.of_faulty_rows = _of_faulty_rows([each for each in candidates if each.match_id not in taken], faulty)
    taken |= pairs.of_faulty_rows

    def pair_edits(among: Iterable[Candidate], likenesses: Iterable[Likeness]) -> None:
        free = [each for each in among if each.match_id not in taken]
        for likeness in likenesses if free else ():
            left = {row: x for row, x in rows.items() if row not in pairs.equal and row not in pairs.edited}
            pairs.edited |= _pair_by(likeness, left, free, taken)

    pair_edits(candidates, _SAME_DAY_AND_PLAYERS)
    gone = in_files_with(taken) - taken if taken else set()
    pair_edits((each for each in candidates if each.match_id in gone), _ALL_BUT_ONE_NAME)
    # Otherwise a row with another date is new, and its match has left the file. That would lose a correction.
    pair_edits((each for each in candidates if each.match_id in gone and each.former), _ALL_BUT_THE_DAY)
    pairs.gone = gone - taken
    return pairs


def _of_faulty_rows(free: Sequence[Candidate], faulty: Counter[FaultyRow]) -> set[int]:
    """Return one match for each faulty row whose day and players are a candidate's."""
    wanted, found = faulty.copy(), set()
    for candidate in free:
        for form in candidate.forms:
            if wanted[form.day, form.players]:
                wanted[form.day, form.players] -= 1
                found.add(candidate.match_id)
                break
    return found


def _pair_by(
    likeness: Likeness, rows: Mapping[int, Outline], candidates: Sequence[Candidate], taken: set[int]
) -> dict[int, int]:
    """Give each row the first candidate that shares the likeness with it and is not `taken`, and take that."""
    alike = defaultdict(list)
    for candidate in reversed(candidates):
        for form in candidate.forms:
            alike[likeness(form)].append(candidate.match_id)
    paired = {}
    for row, outline in rows.items():
        choices = alike.get(likeness(outline), [])
        while choices and choices[-1] in taken:
            choices.pop()
        if choices:
            paired[row] = choices[-1]
            taken.add(choices[-1])
    return paired
