"""The federation's archive, and the transactions that services work in."""

import json
import os
import shutil
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from functools import cache, cached_property, lru_cache
from threading import Lock
from typing import Any, Literal, Self, TypeVar, cast

from cachetools import LRUCache
from sqlalchemy import Connection, Executable, Row, Table, Text, bindparam, literal_column, select, text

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
from app.settings import OSLO, Settings

Revision = tuple[Any, ...]
"""Grows whenever anything public changes."""


class Cache:
    """The least recently used go first. An entry that is kept under no revision outlasts a change."""

    def __init__(self, capacity: int, size_of: Callable[[Any], int]) -> None:
        self._entries: LRUCache[Hashable, tuple[Revision | None, Any]] = LRUCache(capacity, lambda x: size_of(x[1]))
        self._revision: Revision = ()
        self._turn = Lock()

    def __contains__(self, key: Hashable) -> bool:
        """Under whichever revision."""
        return key in self._entries

    def renew(self, revision: Revision | None) -> None:
        """Drop what is older."""
        with self._turn:
            if revision and revision > self._revision:
                self._revision = revision
                for key in [key for key, (made_at, _) in self._entries.items() if made_at]:
                    del self._entries[key]

    def get(self, key: Hashable, revision: Revision | None) -> Any:
        self.renew(revision)
        with self._turn:
            made_at, value = self._entries.get(key, (None, None))
        return value if made_at == revision else None

    def keep(self, key: Hashable, revision: Revision | None, value: object) -> None:
        self.renew(revision)
        with self._turn, suppress(ValueError):  # It is larger than the whole cache.
            if revision in (None, self._revision):
                self._entries[key] = revision, value

    def clear(self) -> None:
        with self._turn:
            self._entries.clear()


Cause = Literal["match", "correction", "import", "merge", "checkpoint", "regulation", "brought_forward"]


@dataclass(slots=True)
class RatingChanges:
    cause: Cause
    match_id: int | None = None
    own: dict[int, int | None] = field(default_factory=dict)
    """The players who have had a match of their own entered or changed, each with that match if it is known."""
    before: dict[int, tuple[float, date | None]] = field(default_factory=dict)
    after: dict[int, tuple[float, date | None]] = field(default_factory=dict)
    """Each player's rating and day last played."""
    rerated_from: date | None = None

    def note_rerating_from(self, day: date) -> None:
        """The figures from this day on may change."""
        if day < date.max:
            self.rerated_from = max(min(day, self.rerated_from or day), EARLIEST_DATE)


T = TypeVar("T")
_Row = TypeVar("_Row", bound=StoredRow)
Record = Row[*tuple[Any, ...]]

_IS_PUBLIC = tables.audit.c.subject.not_in([literal_column(f"'{each}'") for each in ("user", "submission", "dispute")])
_LAST_CHANGE = (
    select(tables.audit.c.id, tables.audit.c.at).where(_IS_PUBLIC).order_by(tables.audit.c.id.desc()).limit(1)
)
_IS_READ_ONLY = text(
    "SELECT pg_is_in_recovery() OR current_setting('default_transaction_read_only')::bool"
    " OR NOT has_table_privilege('audit', 'INSERT')"
)
_REGULATIONS = select(tables.regulations.c.since, tables.regulations.c.figures.cast(Text))
_REMEMBERED_ROWS, _MOST_ENTRIES = 60_000, 100
_MOST_QUESTIONS = 100


@lru_cache(maxsize=16)
def _regulations(rows: tuple[tuple[date | None, str], ...]) -> Regulations:
    return Regulations((since, json.loads(figures)) for since, figures in rows)


@cache
def _insert_into(table: Table) -> Executable:
    return table.insert().returning(table.c.id)


@cache
def _select_from(table: Table) -> Executable:
    return select(table).where(table.c.id == bindparam("id"))


@cache
def _update_in(table: Table) -> Executable:
    return table.update().where(table.c.id == bindparam("row_id"))


@dataclass
class Reading:
    """One consistent view of the archive."""

    archive: "Archive"
    db: Connection
    now: datetime = field(default_factory=lambda: datetime.now(UTC), kw_only=True)

    @property
    def settings(self) -> Settings:
        return self.archive.settings

    @cached_property
    def regulations(self) -> Regulations:
        return _regulations(tuple(bulk.plain_rows(self.db, _REGULATIONS)))

    @property
    def today(self) -> date:
        return self.now.astimezone(OSLO).date()

    @cached_property
    def revision(self) -> Revision:
        """Changes whenever anything public does, since every change writes an audit entry."""
        return self.today, *(self.db.execute(_LAST_CHANGE).first() or ())

    def remember(self, key: Hashable, work: Callable[[], T]) -> T:
        """Reuse this process's result for `key` until the archive changes. Callers must not alter it."""
        if (known := self.archive.values.get(key, self.revision)) is None:
            self.archive.values.keep(key, self.revision, known := work())
        return cast(T, known)

    def row(self, table: Table, row_id: int, missing: Fault) -> Record:
        if found := self.db.execute(_select_from(table), {"id": row_id}).first():
            return found
        raise NotFoundError(missing)

    def stored(self, kind: type[_Row], row_id: int, missing: Fault) -> _Row:
        return kind.of(self.row(kind.table, row_id, missing))


@dataclass
class Writing(Reading):
    """A change under the write lock. It is stored whole or not at all."""

    actor: Actor
    import_id: int | None = field(default=None, kw_only=True)
    """The import, or the undoing of one, that this is a part of. The audit log keeps it."""
    must_last: list[Action] = field(default_factory=list, kw_only=True)
    """Those of its actions that a backup must follow."""
    accepted: Collection[str] = field(default=(), kw_only=True)
    """The codes of the questions to which the answer is "it is right as it stands"."""
    questions: list[Fault] = field(default_factory=list, kw_only=True)
    rating_changes: list[RatingChanges] = field(default_factory=list, kw_only=True)
    """That of the change which is under way, if it may move ratings."""

    def ask(self, *questions: Fault) -> None:
        """Note questions. Nothing is stored while one is unanswered, but the work goes on, to find the others.

        The first 100 of each code are kept, and as many that are answered.
        """
        kept = Counter((each.code, each.is_answered) for each in self.questions)
        for each in questions:
            is_answered = each.is_answered or each.code in self.accepted
            kept[each.code, is_answered] += 1
            if kept[each.code, is_answered] <= _MOST_QUESTIONS:
                self.questions.append(replace(each, is_answered=is_answered))

    @contextmanager
    def _with_its_questions(self) -> Iterator[None]:
        try:
            yield
        except (InvalidError, ConflictError) as error:
            error.questions = questions_among([*error.questions, *self.questions])
            raise

    @contextmanager
    def trial(self) -> Iterator["Writing"]:
        """For a preview: what is done in it is rolled back, and its questions stop nothing."""
        tried = replace(self, questions=[], must_last=[], rating_changes=[])
        with self.db.begin_nested() as attempt, tried._with_its_questions():
            yield tried
            attempt.rollback()

    def trial_if(self, dry_run: bool) -> AbstractContextManager["Writing"]:
        return self.trial() if dry_run else nullcontext(self)

    def remember(self, key: Hashable, work: Callable[[], T]) -> T:
        return work()  # What a writer sees may yet be rolled back.

    def forget_regulations(self) -> None:
        """Whatever changes them must call this."""
        vars(self).pop("regulations", None)

    def outdate_places(self, event_ids: Iterable[int | None]) -> None:
        """Delete these events' stored places. A plan for matches does so, and so does an event's audit entry."""
        for some in bulk.batches(set(event_ids) - {None}):
            for table in (tables.placed_events, tables.appearances):
                self.db.execute(table.delete().where(table.c.event_id.in_(some)))

    def add(self, row: StoredRow) -> int:
        return self.insert(row.table, **{name: getattr(row, name) for name in row.insert_columns()})

    def save(self, old: _Row, new: _Row) -> None:
        """Store the fields that differ. With `dataclasses.replace`, mypy checks their names and types."""
        if changed := {name: value for name, value in new._asdict().items() if value != getattr(old, name)}:
            self.update(old.table, old.id, **changed)

    def insert(self, table: Table, **values: Any) -> int:
        new_id: int = self.db.execute(_insert_into(table), values).scalar_one()
        return new_id

    def update(self, table: Table, row_id: int, **values: Any) -> None:
        self.db.execute(_update_in(table), values | {"row_id": row_id})


def _rows_in(value: object) -> int:
    rows = getattr(value, "rows", value)
    return max(len(rows) if isinstance(rows, list) else 0, _REMEMBERED_ROWS // _MOST_ENTRIES)


class Archive:
    def __init__(self, settings: Settings) -> None:
        memory.freeze_loaded_objects()
        self.settings = settings
        self.database = Database(settings.database_url, settings.lock_wait_seconds)
        self.backups = BackupFolder(self.database, settings.backup_folder)
        self.values = Cache(_REMEMBERED_ROWS, _rows_in)
        """Lists and figures."""
        room = settings.cache_megabytes << 20
        self.answers = Cache(room, lambda answer: max(answer.size, room // _MOST_ENTRIES, 1))
        """Finished files and pages of the list."""

    def require_existing(self) -> Self:
        schema.require_archive(self.database)
        return self

    def migrate(self) -> Self:
        schema.migrate(self.database, self.backups.before_migrating)
        with self.database.reading() as connection:
            first = first_regulation.stored(connection)
        if first is None:
            with self.database.writing() as connection:
                first_regulation.add_if_missing(connection, self.settings)
        elif wrong := list(first_regulation.disagreements(first, self.settings)):
            raise InvalidError(*wrong)
        return self

    @contextmanager
    def reading(self) -> Iterator[Reading]:
        with self.database.reading() as connection:
            yield Reading(self, connection)

    @contextmanager
    def checking(self) -> Iterator[Reading]:
        with self.database.checking() as connection:
            yield Reading(self, connection)

    @contextmanager
    def writing(self, actor: Actor, accepted: Collection[str] = ()) -> Iterator[Writing]:
        with self.database.writing() as connection:
            with (tx := Writing(self, connection, actor, accepted=accepted))._with_its_questions():
                yield tx
            if unanswered(tx.questions):
                raise NeedsAnswerError(questions_among(tx.questions))
        if tx.must_last:
            self.database.flush_log()
            self.backups.back_up_if_due()

    @contextmanager
    def preview(self, actor: Actor, accepted: Collection[str] = ()) -> Iterator[Writing]:
        """For work that finds questions, but stores nothing. It has a reader's snapshot, and takes no lock."""
        with self.database.reading() as db, (tx := Writing(self, db, actor, accepted=accepted))._with_its_questions():
            yield tx

    @contextmanager
    def signing_in(self) -> Iterator[Writing]:
        with self.database.signing_in() as connection:
            yield Writing(self, connection, OPERATOR)

    def revision(self) -> Revision:
        with self.reading() as tx:
            return tx.revision

    def check_health(self) -> None:
        """Raise unless the database answers and takes writes, as far as can be seen, and the temp folder has room."""
        file = self.database.file and self.database.file.path
        with self.checking() as tx:
            tx.db.execute(_LAST_CHANGE)
            if file:
                cannot_write = shutil.disk_usage(file.parent).free < disk.MIN_FREE_BYTES or not os.access(file, os.W_OK)
            else:
                cannot_write = bool(tx.db.scalar(_IS_READ_ONLY))
        if cannot_write:
            if not file:
                self.database.reconnect()
            raise UnavailableError(fault("storage_full", "The database's disk is full or read-only."))
        if self.database.storage_failed:
            with self.database.writing() as connection:
                connection.execute(text("CREATE TABLE write_probe (filler TEXT)"))
                connection.execute(
                    text("INSERT INTO write_probe VALUES (:x)"), {"x": os.urandom(disk.MIN_FREE_BYTES).hex()}
                )
                connection.execute(text("DROP TABLE write_probe"))
            self.database.storage_failed = False
        disk.check_temp_folder()

    def close(self) -> None:
        self.database.close()
