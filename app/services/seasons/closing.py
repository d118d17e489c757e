"""Freeze a series' table, and thaw it again."""

from dataclasses import replace

from app.db import tables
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
from app.tournament.labels import caseless_key


def _is_open(series: Series, draw: tournaments.Draw) -> bool:
    """An evening that is over, and whose places the series would not pay for, is as it will stay."""
    rule, wanted = series.rule.as_rule(), caseless_key(series.event_class)
    for own in (each for each in draw.classes if wanted in ("", caseless_key(each.name))):
        paid = [each for each in own.stages if each.kind == "consolation" and rule.consolation_places and each.bouts]
        for stage in (x for x in [*(own.deciding or own.stages), *paid] if x.form != "free"):
            is_evening = draw.is_over and not rule.pays_for_places and not tournaments.has_rounds(own, stage)
            if not is_evening and (not stage.finished or (stage.verdict.gaps and not stage.is_entered)):
                return True
    return False


def close(tx: Writing, series_id: int) -> Series:
    """From now on only anonymising changes the table."""
    series = register.own_series(tx, tx.actor, series_id)
    scores = scores_by_player(tx, series)
    rows = [
        {"player_id": player, "name": name, "scores": {"scores": SCORES.dump_python(scores[player], mode="json")}}
        for player, name in names_in(tx, series, scores).items()
    ]
    if rows:
        tx.db.execute(tables.frozen_scores.insert().values(series_id=series_id), rows)
    tx.update(tables.series, series_id, closed=True)
    audit.note(tx, Action.CLOSE, "series", series_id)
    draws = tournaments.draws_of(tx, events_in(tx, series))
    for name in [draw.event.name for draw in draws if _is_open(series, draw)][:20]:
        asked = question(
            "unfinished_event",
            "{name} is not finished, or its places are unclear. It would count with what is certain.",
            name=name,
        )
        tx.ask(asked.offering(accept=phrase("Close the series all the same")))
    return replace(series, closed=True)


def reopen(tx: Writing, series_id: int, reason: str) -> Series:
    tx.actor.authorise(Permission.REWRITE_HISTORY)
    if not (series := register.get(tx, series_id)).closed:
        raise ConflictError(fault("series_open", "This series is not closed."))
    tx.db.execute(tables.frozen_scores.delete().where(tables.frozen_scores.c.series_id == series_id))
    tx.update(tables.series, series_id, closed=False)
    audit.note(tx, Action.REOPEN, "series", series_id, reason=reason)
    return replace(series, closed=False)
