"""The receipt of an import: what it did, and what undoing it did. It is stored as JSON, and read back later."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import date, datetime
from heapq import nlargest
from typing import Literal, NamedTuple, Self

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
from app.services.imports.comparing.edits import EditedRow
from app.services.imports.member_years import ListedYear
from app.services.imports.player_changes import PlayerChange
from app.services.matches import ResultLine

MOST_LISTED = 1000
"""How many rows, matches or rating changes a receipt has in each of its lists."""


@dataclass(frozen=True, slots=True)
class ListedRow:
    """A row of the file, as a preview lists it."""

    row: int
    result: ResultLine
    match_id: int | None = None
    """The match that it equals."""


@dataclass(frozen=True, slots=True)
class MissingMatch:
    """A match that an earlier import of the file had, and that has no row now."""

    match_id: int
    result: ResultLine
    voided: bool
    may_change: bool


@dataclass(frozen=True, slots=True)
class RatingChange:
    """How an import or an undo has moved a player's present rating."""

    player_id: int | None
    """Null for a player whom a dry run would create."""
    name: str
    before: float
    after: float
    change: float


class RatingsBefore(NamedTuple):
    """The present ratings as they were before an import or an undo, for telling afterwards what it has moved."""

    by_player: Mapping[int, float]
    last_player_id: int

    @classmethod
    def read(cls, tx: Reading) -> Self:
        """Read the ratings as they are now."""
        last_player_id = tx.db.scalar(select(func.max(tables.players.c.id))) or 0
        return cls(ledger.present_ratings(tx), last_player_id)

    def largest_changes(self, tx: Reading, *, is_dry_run: bool = False) -> list[RatingChange]:
        """Return the largest changes since the ratings were read, from the greatest gain to the greatest loss."""
        ratings_now = ledger.present_ratings(tx)
        start_ratings = ledger.start_ratings(tx)
        live_players = select(tables.players.c.id, tables.players.c.name).where(players.IS_LIVE)
        changes = []
        for player_id, name in tx.db.execute(live_players).all():
            before = self.by_player.get(player_id, start_ratings[player_id])
            after = ratings_now.get(player_id, start_ratings[player_id])
            if before != after:
                will_be_rolled_back = is_dry_run and player_id > self.last_player_id
                shown_id = None if will_be_rolled_back else player_id
                changes.append(RatingChange(shown_id, name, before, after, after - before))
        largest = nlargest(MOST_LISTED, changes, key=lambda moved: abs(moved.change))
        return sorted(largest, key=lambda moved: -moved.change)


@dataclass(slots=True)
class Undoing:
    """What undoing an import has taken back, and what it has left."""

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
    renewals: int = 0
    """Players whose `member_through` is put back."""
    rating_changes: list[RatingChange] = field(default_factory=list)
    """Of the players who stay: the 1000 largest, and the largest first."""


@dataclass(slots=True)
class Receipt:
    """What an import did, or for a dry run, what it would do."""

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
    """Each name that an earlier answer decided, with its player."""
    undoing: Undoing | None = None
    player_changes: list[PlayerChange] = field(default_factory=list)
    """A player list's transfers and new names."""
    reordered_days: list[date] = field(default_factory=list)
    """Their stored matches are now rated in the file's order."""
    checkpoints: int = 0
    """How many a printed list has made, by being adopted."""
    renewed: int = 0
    """Players whom a player list has given a first or a later `member_through`."""
    member_years: list[ListedYear] = field(default_factory=list)
    """What comes of each year in a player list. They are listed for a dry run only."""
    questions: JsonQuestions = field(default_factory=list)
    """What a dry run has found that must be answered."""


_FIELDS_IN_COLUMNS = ("id", "at", "undone")
"""These are columns of the import's row, and so are not in its JSON."""
_FIELDS_WITH_FAULTS = ("warnings", "skipped")
_RECEIPT_ADAPTER = TypeAdapter(Receipt)


def get(tx: Reading, reader: Actor, import_id: int) -> Receipt:
    """Return an import's receipt. Refuses an unknown id, and a reader who may not undo that import."""
    return _receipt_in(own_import(tx, reader, import_id))


def newest_first(tx: Reading, reader: Actor, window: Window) -> Page[Receipt]:
    """Return a page with the receipts of the imports that `reader` may undo. Refuses one who may not import."""
    reader.authorise(Permission.IMPORT_FILES)
    query = (
        select(tables.imports)
        .where(references.owned_by(reader, tables.imports))
        .order_by(tables.imports.c.id.desc())
        .offset(window.offset)
        .limit(window.limit + 1)
    )
    return page_from([_receipt_in(ImportRow.of(row)) for row in tx.db.execute(query)], window)


def own_import(tx: Reading, actor: Actor, import_id: int) -> ImportRow:
    """Return an import's row. Refuses an unknown id, and a user who may not import or does not own that import."""
    actor.authorise(Permission.IMPORT_FILES)
    row = tx.stored(ImportRow, import_id, _unknown_import(import_id))
    actor.require_owner(row.reporter_id, row.reporter_club_id)
    return row


def add_import(tx: Writing) -> int:
    """Add the row of a new import by this user, with an empty receipt, and return its id."""
    return tx.add(ImportRow(0, **tx.actor.as_reporter, at=tx.now, undone=False, receipt={}))


def store(tx: Writing, import_id: int, receipt: Receipt, private: tables.Json, reason: str | None = None) -> None:
    """Store a finished import's receipt, and write its audit entry.

    `private` is what a later import or an undo must know. It is stored with the receipt, but never shown.
    """
    not_dumped = {*_FIELDS_IN_COLUMNS, *_FIELDS_WITH_FAULTS, "questions"}
    as_json = _RECEIPT_ADAPTER.dump_python(receipt, mode="json", exclude=not_dumped)
    for name in _FIELDS_WITH_FAULTS:
        as_json[name] = [to_stored(finding) for finding in getattr(receipt, name)]
    tx.update(tables.imports, import_id, receipt=as_json | {"filled": {}} | private)
    counts = {"matches": receipt.matches, "new_players": len(receipt.new_players)}
    if receipt.checkpoints:
        counts["checkpoints"] = receipt.checkpoints
    audit.note(tx, Action.IMPORT, "import", import_id, reason=reason, after=counts)


def store_undoing(tx: Writing, import_id: int, undoing: Undoing) -> None:
    """Add what an undo has done to the import's stored receipt."""
    row = tx.stored(ImportRow, import_id, _unknown_import(import_id))
    tx.save(row, replace(row, receipt=row.receipt | {"undoing": asdict(undoing)}))


def _receipt_in(row: ImportRow) -> Receipt:
    """Return the receipt that is stored in an import's row."""
    return _RECEIPT_ADAPTER.validate_python(row.receipt | {name: getattr(row, name) for name in _FIELDS_IN_COLUMNS})


def _unknown_import(import_id: int) -> Fault:
    """Return the fault for an id that no import has."""
    return fault("unknown_import", "There is no import with id {id}.", id=import_id)
