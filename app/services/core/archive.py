"""The federation's archive, and the transactions that services work in.

An `Archive` opens a `Reading` to look and a `Writing` to change. A `Writing` also gathers the questions that the change
raises, and what it does to the ratings. A `Cache` keeps what a process has worked out since the last change.
"""

import json
import os
import shutil
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from functools import cache, cached_property, lru_cache
from typing import Any, Literal, NamedTuple, Self, TypeVar, cast

from sqlalchemy import Connection, Executable, Row, Table, Text, bindparam, select, text

from app import disk, memory
from app.db import bulk, schema, tables
from app.db.database import Database
from app.db.rows import StoredRow
from app.faults import (
    ConflictError,
    Fault,
    InvalidError,
    NeedsAnswerError,
    NotFoundError,
    UnavailableError,
    fault,
    questions_among,
    unanswered,
)
from app.rating.regulation import Regulations
from app.rules.result import EARLIEST_DATE
from app.services.core import first_regulation
from app.services.core.actions import Action
from app.services.core.actors import OPERATOR, Actor
from app.services.core.backups import BackupFolder
from app.services.core.caching import (
    LAST_CHANGE_TO_THE_PAST,
    LAST_PUBLIC_CHANGE,
    Revision,
    cache_of_answers,
    cache_of_rows,
)
from app.settings import OSLO, Settings

ResultT = TypeVar("ResultT")
_RowT = TypeVar("_RowT", bound=StoredRow)

Record = Row[*tuple[Any, ...]]
"""A row of any query."""
Cause = Literal["match", "correction", "import", "merge", "checkpoint", "regulation", "brought_forward"]
"""Why a rating moved, as a line of the player's statement gives it."""

_MOST_QUESTIONS = 100

_IS_POSTGRES_READ_ONLY = text(
    "SELECT pg_is_in_recovery() OR current_setting('default_transaction_read_only')::bool"
    " OR NOT has_table_privilege('audit', 'INSERT')"
)
_REGULATIONS = select(tables.regulations.c.since, tables.regulations.c.figures.cast(Text))


class Archive:
    """One federation's database, with its settings, its backup folder and this process's caches."""

    def __init__(self, settings: Settings) -> None:
        memory.freeze_loaded_objects()
        self.settings = settings
        self.database = Database(settings.database_url, settings.lock_wait_seconds)
        self.backups = BackupFolder(self.database, settings)
        self.values = cache_of_rows()
        """Lists and figures."""
        capacity = settings.cache_megabytes * 1024 * 1024
        self.answers = cache_of_answers(capacity)
        """Finished files and pages of the list."""
        self.last_read_name: str | None = None
        """The federation's name, kept for the pages that are shown while the database is away."""

    def require_existing(self) -> Self:
        """Refuse a database that holds no archive yet, and otherwise return this archive."""
        schema.require_archive(self.database)
        return self

    def migrate(self) -> Self:
        """Create or upgrade the schema, add the first regulation if it is missing, and return this archive.

        An upgrade is backed up first. Raise `InvalidError` if the settings disagree with the stored first regulation.
        """
        schema.migrate(self.database, self.backups.back_up_before_migrating)
        with self.database.reading() as connection:
            figures = first_regulation.stored(connection)
        if figures is None:
            with self.database.writing() as connection:
                first_regulation.add_if_missing(connection, self.settings)
            return self
        disagreements = list(first_regulation.disagreements(figures, self.settings))
        if disagreements:
            raise InvalidError(*disagreements)
        return self

    @contextmanager
    def reading(self) -> Iterator["Reading"]:
        """Open a transaction that sees one state of the archive, and takes no lock."""
        with self.database.reading() as connection:
            yield Reading(self, connection)

    @contextmanager
    def checking(self) -> Iterator["Reading"]:
        """Open a reading for a quick check of a session or of the health. It never waits for a reader's connection."""
        with self.database.checking() as connection:
            yield Reading(self, connection)

    @contextmanager
    def writing(self, actor: Actor, accepted: Collection[str] = ()) -> Iterator["Writing"]:
        """Open a transaction under the write lock, and commit it when the block ends.

        If a question is left unanswered, roll back and raise `NeedsAnswerError`. `accepted` has the codes of the
        questions that are answered in advance. A change that must last is followed by a backup.
        """
        with self.database.writing() as connection:
            tx = Writing(self, connection, actor, accepted=accepted)
            with tx._adding_questions_to_refusals():
                yield tx
            if unanswered(tx.questions):
                raise NeedsAnswerError(questions_among(tx.questions))
        if tx.must_last:
            self.database.flush_log()
            self.backups.back_up_if_due()

    @contextmanager
    def preview(self, actor: Actor, accepted: Collection[str] = ()) -> Iterator["Writing"]:
        """Open a `Writing` for work that finds questions but stores nothing. It only reads, and takes no lock."""
        with self.database.reading() as connection:
            tx = Writing(self, connection, actor, accepted=accepted)
            with tx._adding_questions_to_refusals():
                yield tx

    @contextmanager
    def signing_in(self) -> Iterator["Writing"]:
        """Open a `Writing` for sessions and sign-in tries alone. On PostgreSQL it waits for no other kind of write."""
        with self.database.signing_in() as connection:
            yield Writing(self, connection, OPERATOR)

    def revision(self) -> Revision:
        """Return the archive's present revision, read in a transaction of its own."""
        with self.reading() as tx:
            return tx.revision

    def check_health(self) -> None:
        """Raise unless the database answers and takes writes, as far as can be seen, and the temp folder has room."""
        with self.checking() as tx:
            tx.db.execute(LAST_PUBLIC_CHANGE)
            cannot_write = self._is_full_or_read_only(tx.db)
        if cannot_write:
            if not self.database.file:
                self.database.reconnect()
            raise UnavailableError(fault("storage_full", "The database's disk is full or read-only."))
        if self.database.storage_failed:
            self._write_probe()
            self.database.storage_failed = False
        disk.check_temp_folder()

    def _is_full_or_read_only(self, connection: Connection) -> bool:
        """Return whether SQLite's disk is nearly full, or either kind of database is read-only. It writes nothing."""
        if not self.database.file:
            return bool(connection.scalar(_IS_POSTGRES_READ_ONLY))
        path = self.database.file.path
        return shutil.disk_usage(path.parent).free < disk.MIN_FREE_BYTES or not os.access(path, os.W_OK)

    def _write_probe(self) -> None:
        """Fill and drop a scratch table, which raises if the storage still fails."""
        with self.database.writing() as connection:
            filler = os.urandom(disk.MIN_FREE_BYTES).hex()
            connection.execute(text("CREATE TABLE write_probe (filler TEXT)"))
            connection.execute(text("INSERT INTO write_probe VALUES (:filler)"), {"filler": filler})
            connection.execute(text("DROP TABLE write_probe"))

    def close(self) -> None:
        """Close the connections to the database."""
        self.database.close()


@dataclass
class Reading:
    """A transaction that sees one consistent state of the archive. `now` is the moment at which it began."""

    archive: Archive
    db: Connection
    now: datetime = field(default_factory=lambda: datetime.now(UTC), kw_only=True)

    @property
    def settings(self) -> Settings:
        return self.archive.settings

    @cached_property
    def regulations(self) -> Regulations:
        """Return all the regulations, which are read once in a transaction."""
        return _parse_regulations(tuple(bulk.plain_rows(self.db, _REGULATIONS)))

    @property
    def today(self) -> date:
        """Return the date in Oslo when the transaction began."""
        return self.now.astimezone(OSLO).date()

    @cached_property
    def revision(self) -> Revision:
        """Return a value that grows each day and with each public change, since every change writes an audit entry."""
        last_change = self.db.execute(LAST_PUBLIC_CHANGE).first() or ()
        return self.today, *last_change

    def remember(self, key: Hashable, work: Callable[[], ResultT]) -> ResultT:
        """Return what `work` returns, cached under `key` until the archive changes. Callers must not alter it."""
        return self._cached(key, self.revision, work)

    def remember_past(self, day: date, key: Hashable, work: Callable[[], ResultT]) -> ResultT:
        """Do as `remember`, for work that tells how things stood at the end of `day`.

        The result outlasts the recording of matches that were played later, which is by far the most common change.
        A match in an event that had ended by then changes the past, whenever it was played.
        """
        last_change = self.remember(
            ("last change", day), lambda: self.db.execute(LAST_CHANGE_TO_THE_PAST, {"day": day}).first() or ()
        )
        return self._cached((key, day, *last_change), None, work)

    def _cached(self, key: Hashable, revision: Revision | None, work: Callable[[], ResultT]) -> ResultT:
        """Return what the cache has under a key and a revision, after doing the work if it has nothing."""
        result = self.archive.values.get(key, revision)
        if result is None:
            result = work()
            self.archive.values.keep(key, revision, result)
        return cast(ResultT, result)

    def row(self, table: Table, row_id: int, missing: Fault) -> Record:
        """Return the table's row with this id, or raise `NotFoundError` with the fault `missing`."""
        if found := self.db.execute(_select_by_id(table), {"id": row_id}).first():
            return found
        raise NotFoundError(missing)

    def stored(self, kind: type[_RowT], row_id: int, missing: Fault) -> _RowT:
        """Return the row with this id as the dataclass `kind`, or raise `NotFoundError` with the fault `missing`."""
        return kind.of(self.row(kind.table, row_id, missing))


MatchAction = Literal["entered", "corrected", "voided", "restored"]


class ChangedMatch(NamedTuple):
    """Where a match stood in the order before a change, or stands after it, and between whom."""

    id: int
    day: date
    second: int
    player_ids: tuple[int, int]


@dataclass(slots=True)
class RatingChanges:
    """What one change to the archive has done to the ratings so far. The ledger fills it in for the statements."""

    cause: Cause
    match_id: int | None = None
    own: dict[int, int | None] = field(default_factory=dict)
    """The players who have had a match of their own entered or changed, each with that match if it is known."""
    first_entered_id: int | None = None
    """The matches from this id on have been entered. An import may have a million, so they are not listed."""
    alterations: dict[int, MatchAction] = field(default_factory=dict)
    """What has been done to each older match, by its id."""
    changed: list[ChangedMatch] = field(default_factory=list)
    """Where they stood and stand. It is noted only for a post, a batch and a correction."""
    before: dict[int, tuple[float, date | None]] = field(default_factory=dict)
    """Each player's rating and day last played, before the change."""
    after: dict[int, tuple[float, date | None]] = field(default_factory=dict)
    """The same, after the latest replay."""
    rerated_from: date | None = None
    """The first day whose figures may have changed. The audit log stores it."""

    def note_action(self, match_id: int, action: MatchAction) -> None:
        """Note what has been done to a match. Of several things, the first stands."""
        if self.action_on(match_id):
            return
        if action == "entered":
            self.first_entered_id = match_id
        else:
            self.alterations[match_id] = action

    def action_on(self, match_id: int) -> MatchAction | None:
        """Return what has been done to a match, or None."""
        if self.first_entered_id is not None and match_id >= self.first_entered_id:
            return "entered"
        return self.alterations.get(match_id)

    def note_rerating_from(self, day: date) -> None:
        """Note that the figures from this day on may change, by moving `rerated_from` back to it if that is later."""
        if day == date.max:
            return
        earliest = min(day, self.rerated_from or day)
        self.rerated_from = max(earliest, EARLIEST_DATE)


@dataclass
class Writing(Reading):
    """A transaction that changes the archive under the write lock. It is stored whole or not at all."""

    actor: Actor
    import_id: int | None = field(default=None, kw_only=True)
    """The import, or the undoing of one, that this is a part of. The audit log keeps it."""
    must_last: list[Action] = field(default_factory=list, kw_only=True)
    """Those of its actions that a backup must follow."""
    accepted: Collection[str] = field(default=(), kw_only=True)
    """The codes of the questions to which the answer is "it is right as it stands"."""
    questions: list[Fault] = field(default_factory=list, kw_only=True)
    rating_changes: list[RatingChanges] = field(default_factory=list, kw_only=True)
    """One item while a change that may move ratings is under way, or else none. Copies of `tx` share the list."""

    def ask(self, *questions: Fault) -> None:
        """Note questions, without raising. The work goes on to find the others, but cannot commit with one unanswered.

        A question whose code is in `accepted` is answered. The first 100 of each code are kept, and as many answered.
        """
        counts = Counter((asked.code, asked.is_answered) for asked in self.questions)
        for question in questions:
            is_answered = question.is_answered or question.code in self.accepted
            counts[question.code, is_answered] += 1
            if counts[question.code, is_answered] <= _MOST_QUESTIONS:
                self.questions.append(replace(question, is_answered=is_answered))

    @contextmanager
    def _adding_questions_to_refusals(self) -> Iterator[None]:
        """Add the questions asked so far to an `InvalidError` or a `ConflictError` that leaves the block."""
        try:
            yield
        except (InvalidError, ConflictError) as error:
            error.questions = questions_among([*error.questions, *self.questions])
            raise

    @contextmanager
    def trial(self) -> Iterator["Writing"]:
        """Yield a `Writing` for a dry run: what is done in it is rolled back, and its questions stop nothing."""
        trial = replace(self, questions=[], must_last=[], rating_changes=[])
        with self.db.begin_nested() as savepoint, trial._adding_questions_to_refusals():
            yield trial
            savepoint.rollback()

    def trial_if(self, dry_run: bool) -> AbstractContextManager["Writing"]:
        """Return a context that yields a trial, which is rolled back, for a dry run, and otherwise this transaction."""
        return self.trial() if dry_run else nullcontext(self)

    def _cached(self, key: Hashable, revision: Revision | None, work: Callable[[], ResultT]) -> ResultT:
        """Return what `work` returns, and use no cache, since what a writer sees may yet be rolled back."""
        return work()

    def forget_regulations(self) -> None:
        """Make `regulations` be read anew when it is next used. Whatever changes them must call this."""
        vars(self).pop("regulations", None)

    def outdate_places(self, event_ids: Iterable[int | None]) -> None:
        """Delete these events' stored places. A plan for matches does so, and so does an event's audit entry."""
        for batch in bulk.batches(set(event_ids) - {None}):
            for table in (tables.placed_events, tables.appearances):
                self.db.execute(table.delete().where(table.c.event_id.in_(batch)))

    def add(self, row: StoredRow) -> int:
        """Insert a row's dataclass into its table, and return the new id."""
        return self.insert(row.table, **{name: getattr(row, name) for name in row.insert_columns()})

    def save(self, old: _RowT, new: _RowT) -> None:
        """Store the fields in which `new` differs from `old`. With `dataclasses.replace`, mypy checks those."""
        changed = {name: value for name, value in new._asdict().items() if value != getattr(old, name)}
        if changed:
            self.update(old.table, old.id, **changed)

    def insert(self, table: Table, **values: Any) -> int:
        """Insert a row with these column values, and return its id."""
        new_id: int = self.db.execute(_insert_returning_id(table), values).scalar_one()
        return new_id

    def update(self, table: Table, row_id: int, **values: Any) -> None:
        """Set these columns in the row with this id."""
        self.db.execute(_update_by_id(table), values | {"row_id": row_id})


@lru_cache(maxsize=16)
def _parse_regulations(rows: tuple[tuple[date | None, str], ...]) -> Regulations:
    """Return the regulations for rows of a first day and figures in JSON. The same rows are parsed only once."""
    return Regulations((since, json.loads(figures)) for since, figures in rows)


@cache
def _insert_returning_id(table: Table) -> Executable:
    """Return a statement, built once for each table, that inserts a row and returns its id."""
    return table.insert().returning(table.c.id)


@cache
def _select_by_id(table: Table) -> Executable:
    """Return a query, built once for each table, for the row whose id is the parameter `id`."""
    return select(table).where(table.c.id == bindparam("id"))


@cache
def _update_by_id(table: Table) -> Executable:
    """Return a statement, built once for each table, that updates the row whose id is the parameter `row_id`."""
    return table.update().where(table.c.id == bindparam("row_id"))
