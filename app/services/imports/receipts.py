"""What an import did, read back later, and how it is undone."""

from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, exists, func, select, union

from app.db import bulk
from app.db import tables as t
from app.db.columns import Tie
from app.db.rows import ImportRow
from app.faults import ConflictError, Fault, fault
from app.formats.findings import JsonFault, from_stored, to_stored
from app.formats.sheets.sheet import SheetKind
from app.services import ledger, players
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.paging import Page, Window, page_of
from app.services.ledger.order import start_of


@dataclass(frozen=True, slots=True)
class RatingChange:
    player_id: int | None
    """Null for a player whom a dry run would create."""
    name: str
    before: float
    after: float
    change: float


@dataclass(slots=True)
class Receipt:
    id: int | None
    """Null for a dry run."""
    at: datetime
    file_name: str
    kind: SheetKind
    dry_run: bool = False
    undone: bool = False
    matches: int = 0
    new_players: list[str] = field(default_factory=list)
    updated_players: int = 0
    overlapping: int = 0
    """Rows that were stored already."""
    rerated: int = 0
    ignored_columns: list[str] = field(default_factory=list)
    warnings: list[JsonFault] = field(default_factory=list)
    skipped_rows: int = 0
    skipped: list[JsonFault] = field(default_factory=list)
    """The first 1000 faults of the rows that were left out."""
    rating_changes: list[RatingChange] = field(default_factory=list)
    """The 1000 largest."""


_OWN_COLUMNS = ("id", "at", "undone")


def keep(tx: Writing, import_id: int, receipt: Receipt, filled: dict[int, list[str]]) -> None:
    kept: dict[str, Any] = {f.name: getattr(receipt, f.name) for f in fields(Receipt) if f.name not in _OWN_COLUMNS}
    kept |= {name: [to_stored(each) for each in kept[name]] for name in ("warnings", "skipped")}
    kept["rating_changes"] = [{f.name: getattr(c, f.name) for f in fields(c)} for c in receipt.rating_changes]
    tx.update(t.imports, import_id, receipt=kept | {"filled": filled})
    counts = {"matches": receipt.matches, "new_players": len(receipt.new_players)}
    audit.note(tx, Action.IMPORT, "import", import_id, after=counts)


def _receipt(row: ImportRow) -> Receipt:
    kept = {name: value for name, value in row.receipt.items() if name != "filled"}
    kept |= {name: [from_stored(each) for each in kept[name]] for name in ("warnings", "skipped")}
    kept["rating_changes"] = [RatingChange(**each) for each in kept["rating_changes"]]
    return Receipt(id=row.id, at=row.at, undone=row.undone, **kept)


def _unknown(import_id: int) -> Fault:
    return fault("unknown_import", "There is no import with id {id}.", id=import_id)


def _own(tx: Reading, actor: Actor, import_id: int) -> ImportRow:
    actor.authorise(Permission.IMPORT_FILES)
    row = tx.stored(ImportRow, import_id, _unknown(import_id))
    actor.require_owner(row.reporter_id, row.reporter_club_id)
    return row


def get(tx: Reading, reader: Actor, import_id: int) -> Receipt:
    return _receipt(_own(tx, reader, import_id))


def newest_first(tx: Reading, reader: Actor, window: Window) -> Page[Receipt]:
    """The imports that `reader` may undo."""
    reader.authorise(Permission.IMPORT_FILES)
    i = t.imports.c
    rows = tx.db.execute(select(i.id, i.reporter_id, i.reporter_club_id).order_by(i.id.desc()))
    page = page_of([row.id for row in rows if reader.owns(row.reporter_id, row.reporter_club_id)], window)
    shown = tx.db.execute(select(t.imports).where(i.id.in_(page.items)).order_by(i.id.desc()))
    return Page([_receipt(ImportRow.of(row)) for row in shown], page.following)


def undo(tx: Writing, import_id: int, reason: str) -> Receipt:
    """Void an import's matches, or take back what a player list added."""
    row = _own(tx, tx.actor, import_id)
    if row.undone:
        raise ConflictError(fault("already_undone", "This import is already undone."))
    if row.receipt["kind"] == "results":
        _void_matches(tx, import_id)
    else:
        _take_back_players(tx, row)
    tx.update(t.imports, import_id, undone=True)
    audit.note(tx, Action.UNDO, "import", import_id, reason=reason, before={"undone": False}, after={"undone": True})
    return get(tx, tx.actor, import_id)


def _void_matches(tx: Writing, import_id: int) -> None:
    m = t.matches.c
    imported = m.import_id == import_id
    if first_day := tx.db.scalar(select(func.min(m.played_on)).where(imported, ~m.voided)):
        touched = tx.db.scalars(union(*(select(side).where(imported) for side in (m.winner_id, m.loser_id)))).all()
        tx.db.execute(t.matches.update().where(imported, ~m.voided).values(voided=True, version=m.version + 1))
        ledger.unrate(tx, imported)
        ledger.replay_from(tx, start_of(first_day), touched=touched)


def _take_back_players(tx: Writing, row: ImportRow) -> None:
    """What has since been corrected by hand stays. So does a player whom something else now refers to."""
    p, a = t.players.c, t.audit.c
    created = p.import_id == row.id
    filled = {int(key): names for key, names in row.receipt["filled"].items()}
    with_opening = tx.db.scalars(select(p.id).where(created, p.opening_date.is_not(None)))
    filled |= {player_id: list(players.opening_columns(None)) for player_id in with_opening}
    for entry in audit.changes(tx, a.subject == "player", a.action == Action.CORRECT, a.at >= row.at):
        if entry.subject_id in filled and entry.before and entry.after:
            edited = tuple(name for name, value in entry.after.items() if value != entry.before[name])
            filled[entry.subject_id] = [name for name in filled[entry.subject_id] if not name.startswith(edited)]
    if reopened := [player_id for player_id, names in filled.items() if "opening_date" in names]:
        tx.actor.authorise(Permission.SET_OPENINGS)
    for player_id, names in filled.items():
        if names:
            tx.update(t.players, player_id, **dict.fromkeys(names))
    tx.db.execute(t.aliases.delete().where(t.aliases.c.import_id == row.id))
    players.rerate(tx, reopened)
    for some in bulk.batches(tx.db.scalars(select(p.id).where(created, players.IS_LIVE, *_unused())).all()):
        ledger.drop_standings(tx, some)
        for column in reversed(t.marked(Tie.OWNED)):
            tx.db.execute(column.table.delete().where(column.in_(some)))
        tx.db.execute(t.players.delete().where(p.id.in_(some)))


def _unused() -> list[ColumnElement[bool]]:
    referring = [column.table.alias().c[column.name] for column in t.marked(Tie.FACT, Tie.RECORD)]
    return [~exists().where(column == t.players.c.id) for column in referring]
