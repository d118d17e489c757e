"""Freeze a series' table, and thaw it again."""

from dataclasses import replace

from app.db import tables as t
from app.faults import ConflictError, fault, phrase, question
from app.services import tournaments
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Permission
from app.services.core.archive import Writing
from app.services.seasons import register
from app.services.seasons.register import Series
from app.services.seasons.scoring import events_in
from app.services.seasons.standings import SCORES, names_in, scores_by_player


def close(tx: Writing, series_id: int) -> Series:
    """From now on only anonymising changes the table."""
    series = register.own_series(tx, tx.actor, series_id)
    scores = scores_by_player(tx, series)
    rows = [
        {"player_id": player, "name": name, "scores": {"scores": SCORES.dump_python(scores[player], mode="json")}}
        for player, name in names_in(tx, series, scores).items()
    ]
    if rows:
        tx.db.execute(t.frozen_scores.insert().values(series_id=series_id), rows)
    tx.update(t.series, series_id, closed=True)
    audit.note(tx, Action.CLOSE, "series", series_id)
    draws = tournaments.draws_of(tx, events_in(tx, series))
    for name in [draw.event.name for draw in draws if draw.classes and not draw.is_finished][:20]:
        asked = question("unfinished_event", "{name} is not finished, and would count with what is certain.", name=name)
        tx.ask(asked.offering(accept=phrase("Close the series all the same")))
    return replace(series, closed=True)


def reopen(tx: Writing, series_id: int, reason: str) -> Series:
    tx.actor.authorise(Permission.REWRITE_HISTORY)
    if not (series := register.get(tx, series_id)).closed:
        raise ConflictError(fault("series_open", "This series is not closed."))
    tx.db.execute(t.frozen_scores.delete().where(t.frozen_scores.c.series_id == series_id))
    tx.update(t.series, series_id, closed=False)
    audit.note(tx, Action.REOPEN, "series", series_id, reason=reason)
    return replace(series, closed=False)
