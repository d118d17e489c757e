"""A plan says what is to happen to matches. Every way in works one out, and `applying.apply_plan` carries it out."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from app.db.rows import MatchRow
from app.faults import Fault, QuestionCode
from app.formats.transcripts import Transcript
from app.services.core.actors import Actor
from app.services.core.archive import Cause
from app.services.ledger import ReplayPosition, counts, position_of
from app.services.matches.same_match import TRANSCRIPT, TYPED, Source
from app.services.matches.sent_versions import SentVersion


class SeatedFile(NamedTuple):
    """A transcript, with the players who sit in its two columns."""

    transcript: Transcript
    left_id: int
    right_id: int


@dataclass(slots=True)
class Change:
    """One match before and after. `old` is None for a new match, whose `new` gets its id when it is stored."""

    old: MatchRow | None
    new: MatchRow
    row: int | None = None
    """Where it stands in a batch or a sheet."""
    sent: SentVersion | None = None
    """What a sheet or a program has sent, to be kept as its last version."""
    reported_by: int | None = None
    """The player whose report a new match is made from."""
    file: SeatedFile | None = None
    """A transcript to keep with the match. It replaces any other."""
    removes_file: bool = False
    is_logged: bool = True
    """False where the audit entry of an import, an undo or a merge tells of it."""
    same_as: int | None = None
    """An answer: the new match is this stored one."""
    is_rematch: bool = False
    """An answer: it is none of the stored matches."""
    not_asked: Collection[QuestionCode] = ()
    """The questions that its way in has dealt with in its own words."""
    warnings: list[Fault] = field(default_factory=list)

    @property
    def source(self) -> Source:
        """Who tells of a new match."""
        if self.reported_by:
            return Source("report", self.reported_by)
        if self.file:
            return TRANSCRIPT
        return sender_of(self.new) or TYPED

    @property
    def moves_ratings(self) -> bool:
        """Whether the change touches anything that the ratings depend on."""
        return _rated_as(self.old) != _rated_as(self.new)


def sender_of(match: MatchRow) -> Source | None:
    """Return the program or the sheet that has brought a match, if one has."""
    if match.external_id:
        return Source("program", match.reporter_club_id)
    if match.import_id:
        return Source("sheet", match.reporter_club_id)
    return None


def _rated_as(match: MatchRow | None) -> tuple[ReplayPosition, int, int, int] | None:
    """Return all that the ratings depend on, or None if the match does not count."""
    if match is None or not counts(match):
        return None
    return position_of(match), match.winner_id, match.loser_id, match.length


@dataclass(frozen=True, slots=True)
class Plan:
    changes: Iterable[Change]
    """They are read once, some thousands at a time, so a large import need not hold them all. New matches go last."""
    cause: Cause
    reason: str | None = None
    told_apart: Collection[int] = ()
    """Stored matches that the new ones are known not to be."""
    has_new_key: bool = False
    """A new `Idempotency-Key` says that the new matches are none of those that the user has posted before."""
    removes_contradicted_files: bool = False
    """An answer: a transcript goes if a change contradicts it."""
    is_typed_on_a_page: bool = False
    """A person may have slipped, and is there to be asked."""
    confirmed_by: Actor | None = None
    """Who answers the questions, where the match is recorded in the name of the player who reported it."""
    on_rated: Callable[[int], None] | None = None
    """Called with how many more matches the replay has rated."""
