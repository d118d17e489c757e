"""Whether two accounts may be of one match. Equal content never proves it, so whoever uses this asks."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

from sqlalchemy import ColumnElement, and_, bindparam, or_, select

from app.db import tables as t
from app.db.rows import MatchRow
from app.faults import Choice, Fault, phrase, question
from app.names import label_key
from app.services.core.archive import Reading, Writing
from app.services.ledger import time_of
from app.services.matches import views
from app.services.matches.views import NamedMatch
from app.services.matches.wording import in_words
from app.tournament.rounds import read_round

REMATCH = Choice(phrase("It is another match"), "rematch", "true", is_for_all=True)
MOST_SHOWN = 5
_A_DAY = timedelta(1)
m, s = t.matches.c, t.submissions.c


def is_around(of: Any, *pair: Any) -> ColumnElement[bool]:
    """For the columns of a table of matches and two players, with the values of `days_around`."""
    days = of.played_on.between(bindparam("since"), bindparam("until"))
    return and_(or_(*(and_(of.winner_id == x, of.loser_id == y, days) for x, y in (pair, pair[::-1]))), ~of.voided)


def days_around(first: date, last: date) -> dict[str, Any]:
    return {"since": first - _A_DAY, "until": min(last, date.max - _A_DAY) + _A_DAY}


_AROUND = views.MATCHES.where(is_around(m, bindparam("one"), bindparam("other"))).order_by(m.id.desc()).limit(200)


def around(match: MatchRow) -> dict[str, Any]:
    return {"one": match.winner_id, "other": match.loser_id} | days_around(match.played_on, match.played_on)


def stored_around(tx: Reading, match: MatchRow) -> list[NamedMatch]:
    """The two players' other matches of that day, the day before and the day after. Newest first."""
    return [views.RatedMatch.of(row) for row in tx.db.execute(_AROUND, around(match)) if row.id != match.id]


def _marks(match: MatchRow) -> Iterator[object]:
    yield match.event_id
    yield from (label and label_key(label) for label in (match.event_class, match.stage))
    yield match.round and (read_round(match.round) or label_key(match.round))


def _clash(one: object, other: object) -> bool:
    return one is not None and other is not None and one != other


def are_told_apart(one: MatchRow, other: MatchRow) -> bool:
    """Both give a time, an event, a class, a stage or a round, and these differ."""
    times = time_of(one.played_second), time_of(other.played_second)
    return any(map(_clash, _marks(one), _marks(other))) or (one.played_on == other.played_on and _clash(*times))


def scores_clash(one: MatchRow, other: MatchRow) -> bool:
    return _clash(one.loser_score, other.loser_score)


def have_one_result(one: MatchRow, other: MatchRow) -> bool:
    same = (one.winner_id, one.loser_id, one.length) == (other.winner_id, other.loser_id, other.length)
    return same and not (are_told_apart(one, other) or scores_clash(one, other))


def are_equal(one: MatchRow, other: MatchRow) -> bool:
    """As when one person enters a match twice."""
    return one.played_on == other.played_on and have_one_result(one, other)


def are_near(one: MatchRow, other: MatchRow) -> bool:
    """As when two tell of one match: it may be a day apart and of another length, or else each claims the win."""
    if abs(one.played_on - other.played_on) > _A_DAY or are_told_apart(one, other):
        return False
    if (one.winner_id, one.loser_id) == (other.loser_id, other.winner_id):
        return (one.played_on, one.length) == (other.played_on, other.length)
    return (one.winner_id, one.loser_id) == (other.winner_id, other.loser_id)


def like_a_typed_match(tx: Reading, match: MatchRow) -> list[NamedMatch]:
    """An equal match, or a near one with this winner and score that came from a transcript or a player's report."""
    near = [x for x in stored_around(tx, match) if x.winner_id == match.winner_id and are_near(match, x)]
    sent = select(s.match_id).where(s.player_id.in_([match.winner_id, match.loser_id]))
    reported = set(tx.db.scalars(sent.where(s.match_id.in_([x.id for x in near])))) if near else ()
    return [
        x
        for x in near
        if are_equal(match, x) or ((x.has_transcript or x.id in reported) and not scores_clash(match, x))
    ]


def already_stored(stored: NamedMatch) -> Fault:
    return question(
        "already_stored",
        "Match {match_id} is stored already: {match}. Is this the same match?",
        match_id=stored.id,
        match=in_words(stored),
    )


def ask_about_a_change(tx: Writing, old: MatchRow, new: MatchRow) -> None:
    """Where it makes a match equal to one that it did not equal before."""
    for each in () if new.voided else stored_around(tx, new):
        if are_equal(new, each) and (old.voided or not are_equal(old, each)):
            return tx.ask(already_stored(each).offering(REMATCH))
    return None
