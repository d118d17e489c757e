"""Before two events are merged, let what is said of them mean the same classes and stages."""

from sqlalchemy import select

from app.db import tables
from app.faults import ConflictError, fault
from app.services.core.archive import Writing
from app.services.tournaments.draws import Draw, draw_of
from app.services.tournaments.said import entered_stages
from app.tournament.labels import key_of

_NO_CLASS = fault(
    "placings_conflict", "One has several classes, and the other has places without a class. Give those a class first."
)


def _fit_places(tx: Writing, listed: Draw, other: Draw) -> None:
    """An event with only a prize list takes the labels of the other."""
    for stage_id, entered in entered_stages(tx, [listed.event.id])[listed.event.id].items():
        own = other.class_named(entered.event_class)
        if own is None and not any(each.team for each in entered.places) and len(listed.classes) == 1:
            if entered.event_class is None and other.classes[1:]:
                raise ConflictError(_NO_CLASS)
            is_the_only = len(other.classes) == 1 and None in (entered.event_class, other.classes[0].name)
            own = other.classes[0] if is_the_only else None
        if own:
            stage = own.stage_named(entered.stage)
            labels = stage.entered[:2] if stage and stage.entered else (own.name, entered.stage)
            tx.update(tables.entered_stages, stage_id, event_class=labels[0], stage=labels[1])


def line_up(tx: Writing, stays_id: int, goes_id: int) -> None:
    """Where both give a class a title, or a stage a form, that of the event that stays holds."""
    stays, goes = draw_of(tx, stays_id), draw_of(tx, goes_id)
    for listed, other in ((goes, stays), (stays, goes)):
        if other.has_results and not any(stage.bouts for each in listed.classes for stage in each.stages):
            _fit_places(tx, listed, other)
            break
    for table, names in ((tables.titles, ["event_class"]), (tables.declared_stages, ["event_class", "stage"])):
        labels = select(table.c.id, *(table.c[name] for name in names))
        ours, theirs = (tx.db.execute(labels.where(table.c.event_id == each)).all() for each in (stays_id, goes_id))
        taken = {tuple(map(key_of, row[1:])) for row in ours}
        tx.db.execute(table.delete().where(table.c.id.in_([x[0] for x in theirs if (*map(key_of, x[1:]),) in taken])))
