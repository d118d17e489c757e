"""Say which stored match each of a sheet's rows is, and which matches have left the sheet. It reads no database.

Equal content never proves a duplicate, so each match accounts for one row at most. A file is a later copy of an
earlier one if the two have any match in common, edited or not.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from app.services.matches import Outline, Pile, entered_twice, pair_up

FaultyRow = tuple[date | None, frozenset[int]]
"""A faulty row's day and players, as far as they could be read."""
PairingKey = Callable[[Outline], Hashable]
"""Returns what a row and a match must share, for the row to be an edit of the match."""

_SAME_DAY_AND_PLAYERS: tuple[PairingKey, ...] = (
    lambda match: (match.day, match.winner, match.loser, match.length, match.at, match.round, match.event),
    lambda match: (match.day, match.players, match.length, match.at, match.round, match.event),
    lambda match: (match.day, match.winner, match.loser, match.length, match.loser_score),
    lambda match: (match.day, match.winner, match.loser, match.length),
    lambda match: (match.day, match.players, match.length),
    lambda match: (match.day, match.winner, match.loser),
    lambda match: (match.day, match.players),
)
"""The surest first."""
_ALL_BUT_ONE_NAME: tuple[PairingKey, ...] = (
    lambda match: match._replace(loser=0),
    lambda match: match._replace(winner=0),
)
_ALL_BUT_THE_DAY: tuple[PairingKey, ...] = (lambda match: match._replace(day=date.min),)


@dataclass(frozen=True, slots=True)
class Candidate:
    """A stored match that a row may be. It has an outline under each name that its event has had."""

    match_id: int
    present: Sequence[Outline]
    sent: Sequence[Outline] = ()
    """As the club's sheet last had it."""
    snapshots: Sequence[Outline] = ()
    """As it was before someone changed it by hand."""

    @property
    def outlines(self) -> list[Outline]:
        """Return every outline that the match is known by: as sent, as it is, and as it was."""
        return [*self.sent, *self.present, *self.snapshots]


@dataclass(slots=True)
class Pairs:
    """Which match each row is. Rows are given by their numbers, and matches by their ids."""

    equal: dict[int, int] = field(default_factory=dict)
    """The match of each row that differs in nothing which tells two matches apart."""
    edited: dict[int, int] = field(default_factory=dict)
    """The match of each row that does differ so."""
    of_faulty_rows: set[int] = field(default_factory=set)
    """The matches whose rows are still in the file, but are left out."""
    gone: set[int] = field(default_factory=set)
    """The matches of earlier copies of the file that have no row in this one."""


def pair_rows(
    rows: Mapping[int, Outline],
    candidates: Sequence[Candidate],
    known: Collection[int],
    faulty: Counter[FaultyRow],
    in_files_with: Callable[[set[int]], set[int]],
) -> Pairs:
    """Pair rows, which are given by their numbers, with candidates. The first candidates are preferred.

    `faulty` counts the rows that could not be read whole, whose matches have not left the file.
    `known` are the matches that the file's other rows are. `in_files_with` returns all the matches of the earlier
    files that hold any of some matches.
    """
    pairing = _Pairing(rows, known)
    pairing.pair_equal_rows([(match.match_id, outline) for match in candidates for outline in match.sent])
    pairing.pair_equal_rows([(match.match_id, outline) for match in candidates for outline in match.present])
    pairing.pair_equal_rows([(match.match_id, outline) for match in candidates for outline in match.snapshots])
    pairing.pair_faulty_rows(candidates, faulty)
    pairing.pair_edited_rows(candidates, _SAME_DAY_AND_PLAYERS)
    if not pairing.taken:
        return pairing.pairs

    # The looser pairings are only for the matches that would otherwise have left the file.
    without_a_row = in_files_with(pairing.taken) - pairing.taken
    leaving = [match for match in candidates if match.match_id in without_a_row]
    pairing.pair_edited_rows(leaving, _ALL_BUT_ONE_NAME)
    # As a rule, a row with another date is new, and its match has left the file. That would lose a correction.
    corrected_by_hand = [match for match in leaving if match.snapshots]
    pairing.pair_edited_rows(corrected_by_hand, _ALL_BUT_THE_DAY)
    pairing.pairs.gone = without_a_row - pairing.taken
    return pairing.pairs


class _Pairing:
    """The pairs that are found so far. Each step works on the rows and the matches that are still free."""

    def __init__(self, rows: Mapping[int, Outline], known: Collection[int]) -> None:
        self._rows = rows
        self.pairs = Pairs()
        self.taken = set(known)
        """The matches that have their row."""

    def pair_equal_rows(self, outlines: list[tuple[int, Outline]]) -> None:
        """Pair each free row with a free match that it equals. Each outline comes with its match's id."""
        if not outlines:
            return
        patterns = {number: entered_twice(row) for number, row in self._free_rows().items()}
        self.pairs.equal |= pair_up(patterns, Pile(outlines, self.taken))

    def pair_faulty_rows(self, candidates: Iterable[Candidate], faulty: Counter[FaultyRow]) -> None:
        """Set aside one free match for each faulty row that has its day and its players."""
        unpaired = faulty.copy()
        for candidate in self._free_among(candidates):
            for outline in candidate.outlines:
                if unpaired[outline.day, outline.players]:
                    unpaired[outline.day, outline.players] -= 1
                    self.pairs.of_faulty_rows.add(candidate.match_id)
                    self.taken.add(candidate.match_id)
                    break

    def pair_edited_rows(self, candidates: Iterable[Candidate], keys: Iterable[PairingKey]) -> None:
        """Pair free rows with free candidates as edits of them. All rows try one key before any tries the next."""
        free = self._free_among(candidates)
        if not free:
            return
        for key_of in keys:
            self._pair_by_key(key_of, free)

    def _pair_by_key(self, key_of: PairingKey, candidates: Sequence[Candidate]) -> None:
        """Give each free row the first free candidate that has the same key, as an edit of it."""
        ids_by_key = defaultdict(list)
        for candidate in reversed(candidates):  # The preferred go last, where they are cheap to remove.
            for outline in candidate.outlines:
                ids_by_key[key_of(outline)].append(candidate.match_id)
        for number, row in self._free_rows().items():
            match_ids = ids_by_key.get(key_of(row), [])
            while match_ids and match_ids[-1] in self.taken:
                match_ids.pop()
            if match_ids:
                self.pairs.edited[number] = match_ids[-1]
                self.taken.add(match_ids[-1])

    def _free_rows(self) -> dict[int, Outline]:
        """Return the rows that have no match yet."""
        return {
            number: row
            for number, row in self._rows.items()
            if number not in self.pairs.equal and number not in self.pairs.edited
        }

    def _free_among(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        """Return those of the candidates that have no row yet."""
        return [candidate for candidate in candidates if candidate.match_id not in self.taken]
