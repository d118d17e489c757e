"""What an import did, and what undoing it did, read back later."""

from dataclasses import asdict, dataclass, field, replace
from datetime import date, datetime
from heapq import nlargest
from typing import Literal

from pydantic import TypeAdapter
from sqlalchemy import func, select

from app.db import tables
from app.db.rows import ImportRow
from app.faults import Fault, fault
from app.formats.findings import JsonFault, JsonQuestions, to_stored
from app.services import ledger, players
from app.services.core import audit, references
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.listing import Page, Window, page_from
from app.services.imports.comparing.lines import EditedRow, ListedRow, MissingMatch
from app.services.imports.player_lists import PlayerChange


@dataclass(frozen=True, slots=True)
class RatingChange:
    player_id: int | None
    """Null for a player whom a dry run would create."""
    name: str
    before: float
    after: float
    change: float


class RatingChanges:
    """Make one before an import, and ask it afterwards."""

    def __init__(self, tx: Reading) -> None:
        self._before, self._last_player = (
            ledger.present_ratings(tx),
            tx.db.scalar(select(func.max(tables.players.c.id))) or 0,
        )

    def largest(self, tx: Reading, *, is_dry: bool = False) -> list[RatingChange]:
        changes, ratings, starts = [], ledger.present_ratings(tx), ledger.start_ratings(tx)
        for player_id, name in tx.db.execute(
            select(tables.players.c.id, tables.players.c.name).where(players.IS_LIVE)
        ).all():
            before, after = (each.get(player_id, starts[player_id]) for each in (self._before, ratings))
            if before != after:
                shown_id = None if is_dry and player_id > self._last_player else player_id
                changes.append(RatingChange(shown_id, name, before, after, after - before))
        return sorted(nlargest(1000, changes, key=lambda each: abs(each.change)), key=lambda each: -each.change)


@dataclass(slots=True)
class Undoing:
    voided: int = 0
    kept: int = 0
    """Matches that a later import also holds, and that now belong to it."""
    later_imports: list[int] = field(default_factory=list)
    came_another_way: int = 0
    """Matches that stay, since they have also been typed, posted, reported or given a transcript."""
    corrected_by_hand: int = 0
    """Matches that go, and that someone has corrected or voided. A new import of the file will not have that."""
    restored: int = 0
    """Earlier matches and players that the import had changed."""
    removed_players: list[str] = field(default_factory=list)
    kept_players: list[str] = field(default_factory=list)
    """It added them, but they have been corrected since, or something else uses them."""
    removed_events: list[str] = field(default_factory=list)
    removed_clubs: list[str] = field(default_factory=list)
    checkpoints: int = 0
    rating_changes: list[RatingChange] = field(default_factory=list)
    """Of the players who stay: the 1000 largest, and the largest first."""


@dataclass(slots=True)
class Receipt:
    id: int | None
    """Null for a dry run."""
    at: datetime
    file_name: str
    kind: Literal["results", "players", "checkpoints"]
    dry_run: bool = False
    undone: bool = False
    matches: int = 0
    byes: int = 0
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
    sheet: str | None = None
    """Which sheet of a workbook was read."""
    corrected: int = 0
    voided: int = 0
    edited_rows: list[EditedRow] = field(default_factory=list)
    """The first 1000, as in the lists below."""
    missing_matches: list[MissingMatch] = field(default_factory=list)
    """They came from an earlier import, and have left the file."""
    added_rows: list[ListedRow] = field(default_factory=list)
    """This and `stored_rows` are listed for a dry run only."""
    stored_rows: list[ListedRow] = field(default_factory=list)
    remembered_names: list[tuple[str, str]] = field(default_factory=list)
    """Each name that an earlier answer settled, with its player."""
    undoing: Undoing | None = None
    player_changes: list[PlayerChange] = field(default_factory=list)
    """A player list's transfers and new names."""
    reordered_days: list[date] = field(default_factory=list)
    """Their stored matches are now rated in the file's order."""
    checkpoints: int = 0
    """How many a printed list has made, by being adopted."""
    questions: JsonQuestions = field(default_factory=list)
    """What a dry run has found that must be answered."""


_OWN_COLUMNS = ("id", "at", "undone")
_FAULTS = ("warnings", "skipped")
_AS_JSON = TypeAdapter(Receipt)


def keep(tx: Writing, import_id: int, receipt: Receipt, private: tables.Json, reason: str | None = None) -> None:
    """`private` is what a later import or an undo must know."""
    kept = _AS_JSON.dump_python(receipt, mode="json", exclude={*_OWN_COLUMNS, *_FAULTS, "questions"})
    kept |= {name: [to_stored(each) for each in getattr(receipt, name)] for name in _FAULTS}
    tx.update(tables.imports, import_id, receipt=kept | {"filled": {}} | private)
    counts = {"matches": receipt.matches, "new_players": len(receipt.new_players)}
    counts |= {"checkpoints": receipt.checkpoints} if receipt.checkpoints else {}
    audit.note(tx, Action.IMPORT, "import", import_id, reason=reason, after=counts)


def note_undoing(tx: Writing, import_id: int, done: Undoing) -> None:
    row = tx.stored(ImportRow, import_id, _unknown(import_id))
    tx.save(row, replace(row, receipt=row.receipt | {"undoing": asdict(done)}))


def _receipt(row: ImportRow) -> Receipt:
    return _AS_JSON.validate_python(row.receipt | {name: getattr(row, name) for name in _OWN_COLUMNS})


def _unknown(import_id: int) -> Fault:
    return fault("unknown_import", "There is no import with id {id}.", id=import_id)


def own(tx: Reading, actor: Actor, import_id: int) -> ImportRow:
    actor.authorise(Permission.IMPORT_FILES)
    row = tx.stored(ImportRow, import_id, _unknown(import_id))
    actor.require_owner(row.reporter_id, row.reporter_club_id)
    return row


def get(tx: Reading, reader: Actor, import_id: int) -> Receipt:
    return _receipt(own(tx, reader, import_id))


def newest_first(tx: Reading, reader: Actor, window: Window) -> Page[Receipt]:
    """The imports that `reader` may undo."""
    reader.authorise(Permission.IMPORT_FILES)
    query = (
        select(tables.imports).where(references.owned_by(reader, tables.imports)).order_by(tables.imports.c.id.desc())
    )
    rows = tx.db.execute(query.offset(window.offset).limit(window.limit + 1))
    return page_from([_receipt(ImportRow.of(row)) for row in rows], window)
