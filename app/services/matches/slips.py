"""The questions about a date or a score that may be mistyped."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta

from sqlalchemy import select

from app.db import tables
from app.db.rows import MatchRow
from app.faults import Fault, phrase, question, warning
from app.services import ledger, players
from app.services.core.archive import Writing
from app.services.ledger import counts
from app.services.matches.plans import Change, Plan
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
