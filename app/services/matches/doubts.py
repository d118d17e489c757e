"""The questions about a match by itself: a date or a score that may be mistyped, or a transcript that disagrees.

`applying.apply_plan` asks them on every way in. Whether a match is stored already is asked in `lookalikes`.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta

from sqlalchemy import select

from app.db import tables
from app.db.rows import MatchRow
from app.faults import Choice, ConflictError, Fault, fault, phrase, question, warning
from app.formats.transcripts import Transcript, have_same_text, read_transcript, rolls_of
from app.rules.result import Outcome
from app.rules.scoring import Side
from app.services import ledger, players
from app.services.core.archive import Reading, Writing
from app.services.ledger import counts
from app.services.matches import lookalikes, views
from app.services.matches.plans import Change, Plan, SeatedFile
from app.services.players import PlayerCheckpoint

_LONG = timedelta(180)
_MOST_PLAYERS_ASKED_ABOUT = 5
_DATE_IS_RIGHT = phrase("The date is right")

_NEWEST_EDITION = (
    select(tables.editions.c.title, tables.editions.c.as_of)
    .where(~tables.editions.c.withdrawn)
    .order_by(tables.editions.c.as_of.desc(), tables.editions.c.id.desc())
    .limit(1)
)


def ask_about_checkpoints(tx: Writing, changes: list[Change]) -> None:
    """Ask where a change puts a match behind a player's checkpoint, and warn where the match lay there already."""
    changes = [each for each in changes if "behind_checkpoint" not in each.not_asked]
    snapshots = [match for each in changes for match in (each.old, each.new) if match]
    if not snapshots:
        return
    playing = {each.winner_id for each in snapshots} | {each.loser_id for each in snapshots}
    last = players.last_checkpoints(tx, playing, min(each.played_on for each in snapshots))
    if not last:
        return
    names = players.names_of(tx, last)
    asked: dict[int, Fault] = {}
    for change in (each for each in changes if each.moves_ratings):
        were_behind, are_behind = _overridden_in(change.old, last), _overridden_in(change.new, last)
        for player_id in are_behind:
            if player_id not in were_behind and player_id not in asked and len(asked) < _MOST_PLAYERS_ASKED_ABOUT:
                asked[player_id] = _behind_checkpoint(change, names[player_id], last[player_id].date)
        for player_id in were_behind:
            if player_id in are_behind or not counts(change.new):
                change.warnings.append(_still_behind(names[player_id], last[player_id].date))
    tx.ask(*asked.values())


def _overridden_in(match: MatchRow | None, last: dict[int, PlayerCheckpoint]) -> list[int]:
    """Return those of a match's players who have a later checkpoint."""
    if match is None or not counts(match):
        return []
    sides = match.winner_id, match.loser_id
    return [each for each in sides if each in last and last[each].overrides(match.played_on)]


def _behind_checkpoint(change: Change, name: str, set_on: date) -> Fault:
    """Word the question whether a match really was played before a player's checkpoint."""
    asked = question(
        "behind_checkpoint",
        "{name} has a checkpoint on {set_on}, so a match on {day} will not move that player's present rating. "
        "Is the date right?",
        name=name,
        set_on=set_on,
        day=change.new.played_on,
    )
    return asked.at(row=change.row).offering(accept=_DATE_IS_RIGHT)


def _still_behind(name: str, set_on: date) -> Fault:
    """Word the warning that a change does not move a rating, since the player has a later checkpoint."""
    return warning(
        "behind_checkpoint",
        "{name} has a checkpoint on {set_on}, so this does not move that player's present rating.",
        name=name,
        set_on=set_on,
    )


def ask_about_scores(tx: Writing, changes: list[Change]) -> None:
    """Turn the warning about a score that suggests a longer match into a question, if either is new."""
    for change in changes:
        old, new = change.old, change.new
        if old and (old.length, old.winner_score) == (new.length, new.winner_score):
            continue
        for doubt in [each for each in change.warnings if each.code == "unusual_score"]:
            change.warnings.remove(doubt)
            asked = Fault(doubt.code, doubt.text)
            tx.ask(asked.offering(accept=phrase("The length and the score are right")))


@contextmanager
def asking_if_long_ago(tx: Writing, plan: Plan, change: Change | None) -> Iterator[None]:
    """Go around a replay, and ask if `change` gives a match a date so far back that its year may be mistyped."""
    if change is None or tx.today - change.new.played_on <= _LONG:
        yield
        return
    day, edition = change.new.played_on, tx.db.execute(_NEWEST_EDITION).first()
    if edition and edition.as_of - day > _LONG:
        before = ledger.present_ratings(tx)
        yield
        moved = sum(rating != before.get(key) for key, rating in ledger.present_ratings(tx).items())
        tx.ask(_before_an_edition(day, edition.title, moved).at(row=change.row).offering(accept=_DATE_IS_RIGHT))
        return
    yield
    if plan.is_typed_on_a_page and not _is_near_a_known_date(tx, change):
        asked = question("long_ago", "{day} is more than half a year ago. Is the year right?", day=day)
        tx.ask(asked.offering(accept=_DATE_IS_RIGHT))


def _before_an_edition(day: date, title: str, moved: int) -> Fault:
    """Word the question whether a day long before an edition has the right year. `moved` ratings would change."""
    if not moved:
        return question(
            "long_ago", "{day} is long before the edition {title}. Is the year right?", day=day, title=title
        )
    return question(
        "long_ago",
        "{day} is long before the edition {title}, and the ratings of {count:player|players} would move. "
        "Is the year right?",
        count=moved,
        day=day,
        title=title,
    )


def _is_near_a_known_date(tx: Writing, change: Change) -> bool:
    """Return whether something stored bears out the year: the match's old date, its event, or the user's last entry."""
    match, matches = change.new, tables.matches.c
    if change.old:
        return abs(change.old.played_on - match.played_on) <= _LONG
    own = matches.reporter_id.is_not_distinct_from(tx.actor.id), matches.id < match.id
    known = [
        tx.db.scalar(select(matches.played_on).where(*own).order_by(matches.id.desc()).limit(1)),
        tx.db.scalar(select(tables.events.c.starts_on).where(tables.events.c.id == match.event_id)),
    ]
    return any(day and abs(day - match.played_on) <= _LONG for day in known)


def differences(match: MatchRow, file: Transcript, winner: Side) -> Iterator[Fault]:
    """Yield the first way in which the file and the match differ. `winner` is the seat of the match's winner."""
    score = file.checked.score
    points = score.capped[winner], score.capped[winner.other]
    is_played_out = score.winner is not None and not file.is_forfeit
    if score.length != match.length:
        yield fault(
            "transcript_differs",
            "The file is a match to {theirs}, and this match is to {ours}.",
            field="length",
            theirs=score.length,
            ours=match.length,
        )
    elif score.winner is winner.other:
        yield fault("transcript_differs", "The file shows that the other player won.", field="winner")
    elif (is_played_out, file.is_forfeit) != (match.outcome == Outcome.PLAYED, match.outcome == Outcome.WALKOVER):
        yield fault("transcript_differs", "The file and the match do not end in the same way.", field="outcome")
    elif match.winner_score is not None and (min(match.winner_score, match.length), match.loser_score) != points:
        theirs, ours = "{}-{}".format(*points), f"{match.winner_score}-{match.loser_score}"
        yield fault(
            "transcript_differs",
            "The file ends {theirs}, and this match {ours}.",
            field="score",
            theirs=theirs,
            ours=ours,
        )


def _result(match: MatchRow) -> tuple[object, ...]:
    """Return the fields of a match that a transcript can contradict."""
    return match.winner_id, match.loser_id, match.length, match.outcome, match.winner_score, match.loser_score


def ask_about_transcripts(tx: Writing, plan: Plan, changes: list[Change]) -> None:
    """Ask about each new file that is stored already, and each stored file that a change contradicts."""
    with_another_result = {}
    for change in changes:
        if change.file:
            _ask_about_the_same_rolls(tx, change, change.file.transcript)
        elif change.old and _result(change.old) != _result(change.new):
            with_another_result[change.old.id] = change.old, change
    if not with_another_result:
        return
    with_a_file = select(tables.transcripts.c.match_id).where(tables.transcripts.c.match_id.in_(with_another_result))
    for match_id in tx.db.scalars(with_a_file).all():
        old, change = with_another_result[match_id]
        if not change.removes_file and "transcript_differs" not in change.not_asked:
            _ask_about_a_contradiction(tx, plan, old, change)


def _ask_about_a_contradiction(tx: Writing, plan: Plan, old: MatchRow, change: Change) -> None:
    """Ask whether to keep or remove a match's transcript, if the change contradicts it."""
    new, file = change.new, seated_file(tx, old.id)
    seat = Side.LEFT if file.left_id == old.winner_id else Side.RIGHT
    if new.winner_id == old.loser_id or new.loser_id == old.winner_id:
        seat = seat.other
    found = next(differences(new, file.transcript, seat), None)
    if found is None:
        return
    asked = question(
        "transcript_differs",
        "The correction contradicts the transcript of match {match_id}. {cause}",
        match_id=old.id,
        cause=found.text,
    )
    removing = Choice(phrase("Correct the match, and remove the file"), "transcript", "remove", is_for_all=True)
    change.removes_file = plan.removes_contradicted_files
    keeping = phrase("Correct the match, and keep the file")
    tx.ask(asked.at(row=change.row).offering(removing, accept=keeping, is_answered=change.removes_file))


def _ask_about_the_same_rolls(tx: Writing, change: Change, file: Transcript) -> None:
    """Refuse a file that another of the players' matches has, whatever its date. Ask if only the rolls are equal."""
    same_rolls = []
    for match_id, content in _other_files(tx, change.new, file):
        if have_same_text(content, file.content):
            raise ConflictError(
                fault(
                    "transcript_stored",
                    "This file is stored already, as match {match_id}: /matches/{match_id}",
                    match_id=match_id,
                )
            )
        if not file.is_forfeit and rolls_of(content) == file.rolls:
            same_rolls.append(views.stored(tx, match_id))
    if same_rolls and change.old:
        tx.ask(lookalikes.about_a_changed_match(change, same_rolls[0]))
    elif same_rolls:
        tx.ask(lookalikes.about_a_new_match(tx, change, same_rolls[: lookalikes.MOST_SHOWN]))


def _other_files(tx: Reading, match: MatchRow, file: Transcript) -> Iterator[tuple[int, bytes]]:
    """Yield the transcripts of the two players' other matches, newest first, each with its match's id."""
    pair = [match.winner_id, match.loser_id]
    query = (
        select(tables.matches.c.id)
        .join(tables.transcripts)
        .where(tables.matches.c.id != match.id, ~tables.matches.c.voided)
    )
    query = query.where(tables.matches.c.winner_id.in_(pair), tables.matches.c.loser_id.in_(pair))
    if file.is_forfeit:  # It has no plays, so two forfeits can have the same text.
        query = query.where(tables.matches.c.played_on == match.played_on)
    for match_id in tx.db.scalars(query.order_by(tables.matches.c.id.desc())).all():
        yield match_id, views.transcript_content(tx, match_id)


def seated_file(tx: Reading, match_id: int) -> SeatedFile:
    """Read the transcript of a match that has one, and return it with the players in its two columns."""
    content = views.transcript_content(tx, match_id)
    left, right = players.transcript_players(tx, match_id)
    return SeatedFile(read_transcript(io.BytesIO(content)), left.id, right.id)


def replace_transcript(tx: Writing, match_id: int, file: SeatedFile | None) -> None:
    """Delete the match's transcript, if it has one, and store `file` if one is given."""
    tx.db.execute(tables.transcripts.delete().where(tables.transcripts.c.match_id == match_id))
    if file:
        seats = {"left_id": file.left_id, "right_id": file.right_id}
        tx.db.execute(tables.transcripts.insert(), {"match_id": match_id, "content": file.transcript.content, **seats})
