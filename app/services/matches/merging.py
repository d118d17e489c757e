"""Merge two events or two players: work out the plan for their matches, and leave the rest to their own packages.

A *copy* is a match of the duplicate that may be stored for the one that stays too. If it is, the copy is voided, and
the other match gets the fuller account of the two.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from pydantic import Field
from sqlalchemy import ColumnElement, func, select

from app.db import tables as t
from app.db.columns import Tie
from app.db.rows import EventRow, MatchRow, PlayerRow
from app.faults import Choice, QuestionCode, phrase, question
from app.rules.facts import LABELS
from app.services import events, ledger, players, tournaments
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id, Input, Merge
from app.services.ledger import time_of
from app.services.matches import agreement, edits, same_match, sent_versions, views
from app.services.matches.applying import apply_plan
from app.services.matches.lookalikes import sources_of
from app.services.matches.plans import Change, Plan
from app.services.matches.same_match import TYPED, Outline, Pile, Source
from app.services.matches.views import NamedMatch
from app.services.matches.wording import ResultLine, in_words

matches = t.matches.c
_Move = Callable[[MatchRow], MatchRow]
"""Returns a match of the duplicate as the merge leaves it."""


class MergeAnswers(Input):
    copies: Literal["void"] | None = Field(default=None, description="Void the duplicate's matches that both have.")
    keep: list[Id] = Field(default=[], description="One such match that is not a copy after all. May be repeated.")


VOID_COPIES = MergeAnswers(copies="void")
"""What a preview assumes."""


@dataclass(frozen=True, slots=True)
class Copy:
    """A match that both may have: as each has it, and as it would be kept."""

    match_id: int
    result: ResultLine
    duplicate_match_id: int
    duplicate_result: ResultLine
    merged: ResultLine


@dataclass(frozen=True, slots=True)
class _Sides:
    """The matches of the one that stays and of the duplicate, by id."""

    ours: dict[int, NamedMatch]
    theirs: dict[int, NamedMatch]
    move: _Move
    copies: dict[int, int]
    """Our match, by the id of each copy."""

    def fuller(self, copy_id: int) -> MatchRow:
        """Return our match with the fuller account of it and its copy."""
        ours, copy = MatchRow.of(self.ours[self.copies[copy_id]]), self.move(MatchRow.of(self.theirs[copy_id]))
        is_copy_fuller = self.theirs[copy_id].has_transcript or _fullness(copy) > _fullness(ours)
        if is_copy_fuller and not self.ours[ours.id].has_transcript:
            ours = replace(ours, length=copy.length, outcome=copy.outcome)
            ours.winner_score, ours.loser_score, ours.sheet = copy.winner_score, copy.loser_score, copy.sheet
        return edits.filled_in(ours, copy)

    def listed(self) -> list[Copy]:
        found = []
        for copy_id, match_id in self.copies.items():
            ours, theirs = self.ours[match_id], self.theirs[copy_id]
            merged = ResultLine.of(self.fuller(copy_id), ours.winner_name, ours.loser_name, ours.event or theirs.event)
            found.append(Copy(match_id, ResultLine.of_match(ours), copy_id, ResultLine.of_match(theirs), merged))
        return found


def _fullness(match: MatchRow) -> tuple[bool, bool, int]:
    """Return how much an account says. Its games weigh most, then its score, and then its time and labels."""
    others = [time_of(match.played_second), *(getattr(match, each.attribute) for each in LABELS)]
    return match.sheet is not None, match.winner_score is not None, sum(each is not None for each in others)


def _matches_where(tx: Reading, which: ColumnElement[bool]) -> dict[int, NamedMatch]:
    return {row.id: NamedMatch.of(row) for row in tx.db.execute(views.MATCHES.where(which).order_by(matches.id))}


def _standing(stored: dict[int, NamedMatch], move: _Move = MatchRow.of) -> dict[int, Outline]:
    """Return the outlines of the matches that are not voided, as they are after a `move`."""
    return {key: Outline.of(move(each)) for key, each in stored.items() if not each.voided}


def _sides_of_events(tx: Reading, stays: EventRow, goes: EventRow) -> _Sides:
    """Two events count as two sources. If all the duplicate's matches equal ours but for the date, that is wrong."""

    def move(match: MatchRow) -> MatchRow:
        return replace(match, event_id=stays.id)

    ours, theirs = (_matches_where(tx, matches.event_id == each.id) for each in (stays, goes))
    standing, moved = _standing(ours), _standing(theirs, move)
    near = {key: same_match.told_by_another(each, TYPED) for key, each in moved.items()}
    copies = same_match.pair_up(near, Pile(standing.items(), set()))
    if len(copies) < len(moved):
        undated = [(key, each._replace(day=date.min)) for key, each in standing.items()]
        equal = {key: same_match.entered_twice(each._replace(day=date.min)) for key, each in moved.items()}
        on_any_day = same_match.pair_up(equal, Pile(undated, set()))
        if len(on_any_day) == len(moved):
            copies = on_any_day
    return _Sides(ours, theirs, move, dict(sorted(copies.items())))


def _sides_of_players(tx: Reading, stays: PlayerRow, goes: PlayerRow) -> _Sides:
    """A voided match between the two keeps both ids, since nobody plays against themself."""

    def move(match: MatchRow) -> MatchRow:
        if match.winner_id == goes.id:
            return replace(match, winner_id=stays.id)
        return replace(match, loser_id=stays.id)

    ours = _matches_where(tx, players.plays_in([stays.id]))
    theirs = _matches_where(tx, players.plays_in([goes.id]) & ~players.plays_in([stays.id]))
    return _Sides(ours, theirs, move, _copies_of_a_player(tx, ours, theirs, move))


def _copies_of_a_player(
    tx: Reading, ours: dict[int, NamedMatch], theirs: dict[int, NamedMatch], move: _Move
) -> dict[int, int]:
    """Pair the duplicate's matches with ours, as they would have been asked about under the one name."""
    standing, moved = _standing(ours), _standing(theirs, move)
    taken: set[int] = set()
    equal = {key: same_match.entered_twice(each) for key, each in moved.items()}
    copies = same_match.pair_up(equal, Pile(standing.items(), taken))
    sources = sources_of(tx, ours | theirs)
    by_sources: dict[frozenset[Source], dict[int, list[Outline]]] = defaultdict(dict)
    for key, outline in moved.items():
        if key not in copies:
            by_sources[frozenset(sources[key])][key] = same_match.told_by_another(outline, TYPED)
    for own_sources, near in by_sources.items():
        from_others = [(key, each) for key, each in standing.items() if sources[key].isdisjoint(own_sources)]
        copies |= same_match.pair_up(near, Pile(from_others, taken))
    return dict(sorted(copies.items()))


def _ask_about_copies(tx: Writing, sides: _Sides, name: str, duplicate: str, answers: MergeAnswers) -> None:
    if not sides.copies:
        return
    first = sides.theirs[min(sides.copies)]
    asked = question(
        "same_matches",
        "{count:match|matches} of the duplicate, {duplicate}, may be stored for {name} too, "
        "such as match {match_id}: {match}.",
        count=len(sides.copies),
        name=name,
        duplicate=duplicate,
        match_id=first.id,
        match=in_words(first),
    )
    voiding = Choice(phrase("They are the same: void the duplicate's"), "copies", "void", is_for_all=True)
    tx.ask(asked.offering(voiding, accept=phrase("They are different matches"), is_answered=bool(answers.copies)))


def _void_copies(tx: Writing, sides: _Sides, names: tuple[str, str], reason: str, answers: MergeAnswers) -> None:
    """Ask about the copies. Void those that are the same as ours, and give ours what they say more."""
    _ask_about_copies(tx, sides, *names, answers)
    voided = [each for each in sides.copies if each not in answers.keep] if answers.copies else []
    changes, with_files = [], []
    for copy_id in voided:
        copy, ours = sides.theirs[copy_id], sides.ours[sides.copies[copy_id]]
        voiding = Change(MatchRow.of(copy), replace(MatchRow.of(copy), voided=True))
        if copy.external_id in sent_versions.hand_over(tx, copy.id, ours.id):
            voiding.new.external_id = None
        filling = Change(MatchRow.of(ours), sides.fuller(copy_id), not_asked=["already_stored"])
        changes += [voiding, filling]
        if copy.has_transcript and not ours.has_transcript:
            with_files.append((filling, agreement.seated_file(tx, copy.id)))
    apply_plan(tx, Plan(changes, "merge", reason))
    attaching = [Change(each.new, replace(each.new), file=file) for each, file in with_files]
    apply_plan(tx, Plan(attaching, "merge", reason))


def _move_matches(tx: Writing, sides: _Sides) -> None:
    """Give the duplicate's matches to the one that stays. The merge's own audit entry and warnings tell of it."""
    theirs = map(MatchRow.of, views.stored_among(tx, sides.theirs).values())
    asked_for_all: list[QuestionCode] = ["already_stored", "behind_checkpoint", "transcript_differs"]
    moves = (Change(each, sides.move(each), is_logged=False, not_asked=asked_for_all) for each in theirs)
    apply_plan(tx, Plan(moves, "merge"))


def merge_events(tx: Writing, event_id: int, request: Merge, answers: MergeAnswers) -> events.Event:
    """Move the duplicate's matches and places to the event, whose days then cover the results of both."""
    stays, goes = events.to_merge(tx, tx.actor, event_id, request.duplicate_id)
    sides = _sides_of_events(tx, stays, goes)
    _void_copies(tx, sides, (stays.name, goes.name), request.reason, answers)
    tournaments.line_up(tx, stays.id, goes.id)
    days = events.check_merge(tx, stays, goes)
    _move_matches(tx, sides)
    return events.finish_merge(tx, stays, goes, days, request.reason)


def copies_in_events(tx: Reading, stays: EventRow, goes: EventRow) -> list[Copy]:
    """Return the matches that a merge of two events would ask about."""
    return _sides_of_events(tx, stays, goes).listed()


def copies_of_players(tx: Reading, player_id: int, duplicate_id: int) -> list[Copy]:
    """Return the matches that a merge of two players would ask about."""
    return _sides_of_players(tx, players.stored(tx, player_id), players.stored(tx, duplicate_id)).listed()


def merge_players(tx: Writing, player_id: int, request: Merge, answers: MergeAnswers) -> players.Player:
    """Make two players one. The ratings become those of one history all along."""
    stays, goes = players.to_merge(tx, player_id, request.duplicate_id)
    sides = _sides_of_players(tx, stays, goes)
    with ledger.accounting(tx, "merge"):
        _void_copies(tx, sides, (stays.name, goes.name), request.reason, answers)
        warnings = players.check_merge(tx, stays, goes)
        _move_matches(tx, sides)
        merged = players.finish_merge(tx, stays, goes, request.reason)
    return replace(merged, warnings=[*warnings, *merged.warnings])


@dataclass(frozen=True, slots=True)
class MergePreview:
    player: players.Player
    duplicate: players.Player
    merged: players.Player
    matches_moved: int
    others_rerated: int
    """How many other players get another rating."""
    were_told_apart: bool
    rows_moved: dict[str, int]
    """What else passes to the player, by table."""
    copies: list[Copy]
    """The matches that both may have."""


def preview_merge(tx: Writing, player_id: int, duplicate_id: int) -> MergePreview:
    """Return what a merge of two players would do if its copies are voided. It is the real merge, rolled back."""
    tx.actor.authorise(Permission.MERGE)
    stays, goes = players.to_merge(tx, player_id, duplicate_id)
    sides, standings = _sides_of_players(tx, stays, goes), t.standings.c
    others = select(standings.player_id, standings.rating).where(standings.player_id.not_in([stays.id, goes.id]))
    before = set(tx.db.execute(others).all())
    with tx.trial() as attempt:
        merged = merge_players(attempt, stays.id, Merge(duplicate_id=goes.id, reason="Preview"), VOID_COPIES)
        rerated = len(set(tx.db.execute(others).all()) - before)
    return MergePreview(
        player=players.get(tx, stays.id),
        duplicate=players.get(tx, goes.id),
        merged=merged,
        matches_moved=len(sides.theirs),
        others_rerated=rerated,
        were_told_apart=players.are_told_apart(tx, stays.id, goes.id),
        rows_moved=_rows_of(tx, goes.id),
        copies=sides.listed(),
    )


def _rows_of(tx: Reading, player_id: int) -> dict[str, int]:
    """Count what a merge would move besides the matches, by table."""
    rows: Counter[str] = Counter()
    for column in t.marked(Tie.OWNED, Tie.FACT):
        if column.table not in (t.matches, t.sent_versions, t.players):
            rows[column.table.name] += tx.db.execute(select(func.count()).where(column == player_id)).scalar_one()
    return +rows
