"""Merge two events or two players: work out the plan for their matches, and leave the rest to their own packages.

A *copy* is a match of the duplicate that may be stored for the one that stays too. If it is, the copy is voided, and
the other match gets the fuller account of the two, with whatever an officer has corrected in either.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Literal

from pydantic import Field
from sqlalchemy import ColumnElement, func, select

from app.db import tables
from app.db.columns import Tie
from app.db.rows import EventRow, MatchRow, PlayerRow
from app.faults import Choice, QuestionCode, phrase, question
from app.rules.facts import LABELS
from app.services import events, ledger, players, tournaments
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id, Input, Merge
from app.services.ledger import time_of
from app.services.matches import doubts, edits, same_match, sent_versions, views
from app.services.matches.applying import apply_plan
from app.services.matches.lookalikes import sources_of
from app.services.matches.plans import Change, Plan
from app.services.matches.same_match import TYPED, Outline, Pile, Source
from app.services.matches.views import NamedMatch, ResultLine, in_words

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


@dataclass(slots=True)
class _Sides:
    """The matches of the one that stays and of the duplicate, by id."""

    ours: dict[int, NamedMatch]
    theirs: dict[int, NamedMatch]
    move: _Move
    originals: dict[int, MatchRow]
    """Each match that has been changed by hand, as it was first entered."""
    copies: dict[int, int] = field(default_factory=dict)
    """Our match, by the id of each copy."""

    def as_merged(self, match: MatchRow) -> MatchRow:
        """Return a match of either side as the merge leaves it."""
        row = MatchRow.of(match)
        return self.move(row) if match.id in self.theirs else row

    def outlines(self, side: dict[int, NamedMatch]) -> dict[int, Outline]:
        """Return the outlines of one side's matches that are not voided, as the merge leaves them."""
        return {key: Outline.of(self.as_merged(each)) for key, each in side.items() if not each.voided}

    def pair_as_first_entered(self) -> None:
        """Also take two matches as copies if they were equal until a correction, and still have the same players."""

        def first_outlines(side: dict[int, NamedMatch]) -> dict[int, Outline]:
            """Return the outlines of one side's standing matches as they were first entered."""
            standing = (self.originals.get(key, each) for key, each in side.items() if not each.voided)
            return {each.id: Outline.of(self.as_merged(each)) for each in standing}

        theirs = first_outlines(self.theirs)
        left = {key: same_match.entered_twice(each) for key, each in theirs.items() if key not in self.copies}
        paired = same_match.pair_up(left, Pile(first_outlines(self.ours).items(), set(self.copies.values())))
        for copy_id, match_id in paired.items():
            if Outline.of(self.as_merged(self.theirs[copy_id])).players == Outline.of(self.ours[match_id]).players:
                self.copies[copy_id] = match_id

    def fuller(self, copy_id: int) -> MatchRow:
        """Return our match with the fuller account of it and its copy. A transcript weighs most, then a correction."""
        ours, theirs = self.ours[self.copies[copy_id]], self.theirs[copy_id]
        merged, copy = self.as_merged(ours), self.as_merged(theirs)
        if not ours.has_transcript and (theirs.has_transcript or _fullness(copy) > _fullness(ours)):
            merged = edits.with_result_of(copy, merged)
        merged = edits.filled_in(merged, copy)
        corrected = merged
        for side in (each for each in (theirs, ours) if each.id in self.originals):
            original = self.as_merged(self.originals[side.id])
            corrected = edits.compare(original, self.as_merged(side), corrected).applied()
        if ours.has_transcript or theirs.has_transcript:
            return edits.with_result_of(merged, corrected)
        return corrected

    def listed(self) -> list[Copy]:
        """Return each pair of copies for the preview, with the match that would be kept."""
        found = []
        for copy_id, match_id in sorted(self.copies.items()):
            ours, theirs, match = self.ours[match_id], self.theirs[copy_id], self.fuller(copy_id)
            names = {ours.winner_id: ours.winner_name, ours.loser_id: ours.loser_name}
            merged = ResultLine.of(match, names[match.winner_id], names[match.loser_id], ours.event or theirs.event)
            found.append(Copy(match_id, ResultLine.of_match(ours), copy_id, ResultLine.of_match(theirs), merged))
        return found


def _fullness(match: MatchRow) -> tuple[bool, bool, int]:
    """Return how much an account says. Its games weigh most, then its score, and then its time and labels."""
    others = [time_of(match.played_second), *(getattr(match, each.attribute) for each in LABELS)]
    return match.sheet is not None, match.winner_score is not None, sum(each is not None for each in others)


def _read_sides(tx: Reading, ours: ColumnElement[bool], theirs: ColumnElement[bool], move: _Move) -> _Sides:
    """Read the matches of the one that stays and of the duplicate, which the two conditions choose."""

    def read(which: ColumnElement[bool]) -> dict[int, NamedMatch]:
        """Return the matches that fit a condition, by id."""
        return {
            row.id: NamedMatch.of(row)
            for row in tx.db.execute(views.MATCHES.where(which).order_by(tables.matches.c.id))
        }

    past = sent_versions.past_of(tx, ours | theirs)
    originals = {match_id: replace(earlier[0], id=match_id) for match_id, earlier in past.snapshots.items()}
    return _Sides(read(ours), read(theirs), move, originals)


def _sides_of_events(tx: Reading, stays: EventRow, goes: EventRow) -> _Sides:
    """Read two events' matches, and pair those that may be the same.

    The events count as two sources. If all the duplicate's matches equal ours but for the date, its date is wrong.
    """

    def move(match: MatchRow) -> MatchRow:
        """Return a match of the duplicate as the merge leaves it."""
        return replace(match, event_id=stays.id)

    sides = _read_sides(tx, tables.matches.c.event_id == stays.id, tables.matches.c.event_id == goes.id, move)
    standing, moved = sides.outlines(sides.ours), sides.outlines(sides.theirs)
    near = {key: same_match.told_by_another(each, TYPED) for key, each in moved.items()}
    sides.copies = same_match.pair_up(near, Pile(standing.items(), set()))
    if len(sides.copies) < len(moved):
        undated = [(key, each._replace(day=date.min)) for key, each in standing.items()]
        equal = {key: same_match.entered_twice(each._replace(day=date.min)) for key, each in moved.items()}
        on_any_day = same_match.pair_up(equal, Pile(undated, set()))
        if len(on_any_day) == len(moved):
            sides.copies = on_any_day
    sides.pair_as_first_entered()
    return sides


def _sides_of_players(tx: Reading, stays: PlayerRow, goes: PlayerRow) -> _Sides:
    """Read two players' matches, and pair those that may be the same.

    A voided match between the two keeps both ids, since nobody plays against themself.
    """

    def move(match: MatchRow) -> MatchRow:
        """Return a match of the duplicate as the merge leaves it."""
        new_ids = {goes.id: stays.id}
        winner_id, loser_id = (new_ids.get(each, each) for each in (match.winner_id, match.loser_id))
        return replace(match, winner_id=winner_id, loser_id=loser_id)

    is_ours = players.plays_in([stays.id])
    sides = _read_sides(tx, is_ours, players.plays_in([goes.id]) & ~is_ours, move)
    sides.copies = _copies_of_a_player(tx, sides)
    sides.pair_as_first_entered()
    return sides


def _copies_of_a_player(tx: Reading, sides: _Sides) -> dict[int, int]:
    """Pair the duplicate's matches with ours, as they would have been asked about under the one name."""
    standing, moved = sides.outlines(sides.ours), sides.outlines(sides.theirs)
    taken: set[int] = set()
    equal = {key: same_match.entered_twice(each) for key, each in moved.items()}
    copies = same_match.pair_up(equal, Pile(standing.items(), taken))
    sources = sources_of(tx, sides.ours | sides.theirs)
    by_sources: dict[frozenset[Source], dict[int, list[Outline]]] = defaultdict(dict)
    for key, outline in moved.items():
        if key not in copies:
            by_sources[frozenset(sources[key])][key] = same_match.told_by_another(outline, TYPED)
    for own_sources, near in by_sources.items():
        from_others = [(key, each) for key, each in standing.items() if sources[key].isdisjoint(own_sources)]
        copies |= same_match.pair_up(near, Pile(from_others, taken))
    return copies


def _ask_about_copies(tx: Writing, sides: _Sides, name: str, duplicate: str, answers: MergeAnswers) -> None:
    """Ask once whether the duplicate's matches that look like ours are the same."""
    in_question = sides.copies.keys() - set(answers.keep)
    if not in_question:
        return
    first = sides.theirs[min(in_question)]
    asked = question(
        "same_matches",
        "{count:match|matches} of the duplicate, {duplicate}, may be stored for {name} too, "
        "such as match {match_id}: {match}.",
        count=len(in_question),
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
    voided = [each for each in sorted(sides.copies) if each not in answers.keep] if answers.copies else []
    changes, with_files = [], []
    for copy_id in voided:
        copy, ours = sides.theirs[copy_id], sides.ours[sides.copies[copy_id]]
        voiding = Change(MatchRow.of(copy), replace(MatchRow.of(copy), voided=True))
        if copy.external_id in sent_versions.hand_over(tx, copy.id, ours.id):
            voiding.new.external_id = None
        filling = Change(MatchRow.of(ours), sides.fuller(copy_id), not_asked=["already_stored"])
        changes += [voiding, filling]
        tournaments.hand_pairing_over(tx, copy.id, ours.id)
        # The entry names the copy's import, since it holds only until that is undone.
        of_its_import = replace(tx, import_id=copy.import_id)
        audit.note(of_its_import, Action.SAME_MATCH, "match", ours.id, reason=reason, after={"copy_id": copy.id})
        if copy.has_transcript and not ours.has_transcript:
            with_files.append((filling, doubts.seated_file(tx, copy.id)))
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
    stays, goes = events.pair_to_merge(tx, tx.actor, event_id, request.duplicate_id)
    tournaments.refuse_two_draws(tx, stays.id, goes.id)
    tournaments.keep_one_league(tx, stays.id, goes.id)
    sides = _sides_of_events(tx, stays, goes)
    _void_copies(tx, sides, (stays.name, goes.name), request.reason, answers)
    tournaments.align_for_merge(tx, stays.id, goes.id)
    days = events.check_merge(tx, stays, goes)
    not_drawn = sides.ours if tournaments.is_drawn(tx, goes.id) else sides.theirs
    _move_matches(tx, sides)
    merged = events.finish_merge(tx, stays, goes, days, request.reason)
    arriving = [match for match in views.stored_among(tx, not_drawn).values() if not match.voided]
    tournaments.give_results(tx, arriving, [merged.id])
    return merged


def copies_in_events(tx: Reading, stays: EventRow, goes: EventRow) -> list[Copy]:
    """Return the matches that a merge of two events would ask about."""
    return _sides_of_events(tx, stays, goes).listed()


def copies_of_players(tx: Reading, player_id: int, duplicate_id: int) -> list[Copy]:
    """Return the matches that a merge of two players would ask about."""
    return _sides_of_players(tx, players.get_row(tx, player_id), players.get_row(tx, duplicate_id)).listed()


def merge_players(tx: Writing, player_id: int, request: Merge, answers: MergeAnswers) -> players.Player:
    """Make two players one. The ratings become those of one history all along."""
    stays, goes = players.require_mergeable(tx, player_id, request.duplicate_id)
    tournaments.refuse_two_seats(tx, stays.id, goes.id)
    tournaments.refuse_two_squads(tx, stays.id, goes.id)
    sides = _sides_of_players(tx, stays, goes)
    with ledger.updating_statements(tx, "merge"):
        _void_copies(tx, sides, (stays.name, goes.name), request.reason, answers)
        warnings = players.check_merge(tx, stays, goes)
        _move_matches(tx, sides)
        merged = players.finish_merge(tx, stays, goes, request.reason)
    ledger.pass_gains_on(tx, stays.id, sides.theirs.keys())
    tournaments.mend_pairings(tx, tournaments.events_with_seat_for(tx, stays.id))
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
    stays, goes = players.require_mergeable(tx, player_id, duplicate_id)
    sides, standings = _sides_of_players(tx, stays, goes), tables.standings.c
    others = select(standings.player_id, standings.rating).where(standings.player_id.not_in([stays.id, goes.id]))
    before = set(tx.db.execute(others).all())
    with tx.trial() as attempt:
        merged = merge_players(attempt, stays.id, Merge(duplicate_id=goes.id, reason="Preview"), VOID_COPIES)
        merged = players.shown_to(attempt, tx.actor, merged)
        rerated = len(set(tx.db.execute(others).all()) - before)
    return MergePreview(
        player=players.shown_to(tx, tx.actor, players.get(tx, stays.id)),
        duplicate=players.shown_to(tx, tx.actor, players.get(tx, goes.id)),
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
    for column in tables.columns_marked(Tie.OWNED, Tie.FACT):
        if column.table not in (tables.matches, tables.sent_versions, tables.players):
            rows[column.table.name] += tx.db.execute(select(func.count()).where(column == player_id)).scalar_one()
    return +rows
