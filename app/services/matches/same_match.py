"""The one rule for what may be the same match, whichever way each account of it came. It reads no database.

Equal content never proves that two accounts are of one match, so whoever uses this asks.

An *outline* is what the rule looks at in an account. A *pattern* is an outline in which some fields are left open, and
an account *fits* a pattern unless both give a field and differ in it. So the rule is a list of patterns, the surest
first, and a `Pile` finds the accounts that fit one, however many accounts it holds.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from datetime import date, time, timedelta
from typing import Literal, NamedTuple, Self, TypeVar

from app.db.rows import MatchRow
from app.names import label_key
from app.services.ledger import time_of
from app.tournament.labels import class_key, read_round

KeyT = TypeVar("KeyT", bound=Hashable)
A_DAY = timedelta(1)


class Source(NamedTuple):
    """Who has told of a match. A sheet and a program have the id of their club, and a report that of its player."""

    kind: Literal["typed", "sheet", "program", "transcript", "report"]
    id: int | None = None


TYPED, TRANSCRIPT = Source("typed"), Source("transcript")


class Outline(NamedTuple):
    """What an account says of a match. A field is None where it says nothing."""

    day: date
    winner: int
    loser: int
    length: int | None
    at: time | None
    loser_score: int | None
    event: Hashable
    event_class: str | None
    stage: str | None
    round: Hashable
    manner: Hashable
    """The outcome, and whether it is rated or voided. It never tells two matches apart, but helps to choose one."""

    @classmethod
    def of(cls, match: MatchRow) -> Self:
        """Return the outline of a match. Its labels are reduced to what they mean."""
        return cls(
            day=match.played_on,
            winner=match.winner_id,
            loser=match.loser_id,
            length=match.length,
            at=time_of(match.played_second),
            loser_score=match.loser_score,
            event=match.event_id,
            event_class=match.event_class and class_key(match.event_class),
            stage=match.stage and label_key(match.stage),
            round=meaning_of_round(match.round),
            manner=(match.outcome, match.rated, match.voided),
        )

    @property
    def players(self) -> frozenset[int]:
        """The two players' ids, whoever won."""
        return frozenset((self.winner, self.loser))

    def swapped(self) -> Self:
        """Return it with the other player as the winner."""
        return self._replace(winner=self.loser, loser=self.winner, loser_score=None)


def meaning_of_round(label: str | None) -> Hashable:
    """Return something that is equal for all spellings of one round, such as F and Finale."""
    return label and (read_round(label) or label_key(label))


def entered_twice(match: Outline) -> list[Outline]:
    """Return the patterns of an equal match: the same day, winner and length, and nothing that differs."""
    return [match, match._replace(manner=None)]


def told_by_another(match: Outline, source: Source) -> list[Outline]:
    """Return the patterns of another source's account, which may be a day apart and of another length.

    A player or a transcript may also disagree with it about the score, or about who won.
    """
    may_disagree = source.kind in ("report", "transcript")
    near = match._replace(manner=None, length=None)
    if may_disagree:
        near = near._replace(loser_score=None)
    patterns = [*entered_twice(match), near]
    patterns += [near._replace(day=match.day + step, at=None) for step in (-A_DAY, A_DAY)]
    if may_disagree:
        patterns.append(match.swapped()._replace(manner=None))
    return patterns


def told_again(match: Outline, source: Source) -> list[Outline]:
    """Return the patterns of an earlier account from the same source."""
    if source.kind == "typed":
        return entered_twice(match)
    if source.kind == "report":  # A player who reports the same opponent and day again may be mending the first.
        any_result = match._replace(manner=None, length=None, loser_score=None)
        return [*entered_twice(match), any_result, any_result.swapped()]
    return []  # Two rows of a sheet, or two ids of a program, are two matches. Transcripts are known by their rolls.


def meeting_in_a_league(match: Outline) -> Hashable:
    """Return what is equal for two matches between the same two players in one fixture, whoever won them."""
    return match.event, match.players, match.round or match.day


def fits(account: Outline, patterns: Iterable[Outline]) -> bool:
    """Return whether the account fits any of the patterns."""
    return any(
        all(ours is None or theirs is None or ours == theirs for ours, theirs in zip(account, pattern, strict=True))
        for pattern in patterns
    )


_Fields = tuple[int, ...]
"""Some of an outline's fields, by their positions."""
_Shelves = dict[tuple[object, ...], list[int]]


def _given_in(outline: Outline) -> _Fields:
    """Return the positions of the fields that an outline gives."""
    return tuple(position for position, value in enumerate(outline) if value is not None)


class Pile:
    """Accounts of matches, for looking up those that fit a pattern. It answers as `fits` would for each of them."""

    def __init__(self, accounts: Iterable[tuple[int, Outline]], taken: set[int]) -> None:
        """Each account has its match's id, and the first are preferred. The matches in `taken` are passed over."""
        self.taken = taken
        self._identical: dict[Outline, list[int]] = defaultdict(list)
        self._by_given: dict[_Fields, list[tuple[int, Outline]]] = defaultdict(list)
        self._indexes: dict[tuple[_Fields, _Fields], _Shelves] = {}
        for match_id, outline in reversed(list(accounts)):  # The preferred go last, where they are cheap to remove.
            self._identical[outline].append(match_id)
            self._by_given[_given_in(outline)].append((match_id, outline))

    def __bool__(self) -> bool:
        return bool(self._identical)

    def identical_to(self, outline: Outline) -> Iterator[int]:
        """Yield the matches that have an account which says just this, and no more."""
        return self._free_among(self._identical.get(outline, []))

    def fitting(self, *patterns: Outline) -> Iterator[int]:
        """Yield the matches that have an account which fits one of the patterns. A match may come more than once."""
        for pattern in patterns:
            for given in self._by_given:
                shared = tuple(position for position in given if pattern[position] is not None)
                values = tuple(pattern[position] for position in shared)
                yield from self._free_among(self._index(given, shared).get(values, []))

    def _index(self, given: _Fields, shared: _Fields) -> _Shelves:
        """Return the accounts that give the fields `given`, by their values in the fields `shared`."""
        if (given, shared) not in self._indexes:
            index = self._indexes[given, shared] = defaultdict(list)
            for match_id, outline in self._by_given[given]:
                index[tuple(outline[position] for position in shared)].append(match_id)
        return self._indexes[given, shared]

    def _free_among(self, shelf: list[int]) -> Iterator[int]:
        """Yield the shelf's matches that are not taken, the preferred first."""
        while shelf and shelf[-1] in self.taken:
            shelf.pop()
        return (match_id for match_id in reversed(shelf) if match_id not in self.taken)


def pair_up(new: Mapping[KeyT, Sequence[Outline]], pile: Pile) -> dict[KeyT, int]:
    """Give each new account at most one match of the pile, and each match to at most one account.

    `new` has each account's patterns. All accounts try their surest pattern before any tries a looser one.
    """
    paired: dict[KeyT, int] = {}

    def take_first(key: KeyT, match_ids: Iterator[int]) -> None:
        """Pair the account with the first of the matches, if there is one, and mark that as taken."""
        match_id = next(match_ids, None)
        if match_id is not None:
            paired[key] = match_id
            pile.taken.add(match_id)

    for key, patterns in new.items():
        if patterns:
            take_first(key, pile.identical_to(patterns[0]))
    for turn in range(max(map(len, new.values()), default=0)):
        for key, patterns in new.items():
            if key not in paired:
                take_first(key, pile.fitting(*patterns[turn : turn + 1]))
    return paired
