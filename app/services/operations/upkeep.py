"""What a running service does by itself, each minute."""

from app.services import tournaments
from app.services.core.actors import OPERATOR
from app.services.core.archive import Archive
from app.services.lists import changes
from app.services.operations import expired

_EVENTS_PER_TRANSACTION = 20
"""How many events' places are stored under one hold of the write lock, so that a post never waits long."""


def run_once(archive: Archive) -> None:
    """Take a backup if one is due, drop outdated files and rows, log a new day, and store the missing places."""
    archive.backups.back_up_if_due()
    archive.answers.renew(archive.revision())  # So that no file outlives an anonymising for long.
    note_new_day(archive)
    store_missing_places(archive)
    expired.delete_all(archive)


def note_new_day(archive: Archive) -> None:
    """Write the audit entry that tells mirrors of a new date, if today has none. Only then is the write lock taken."""
    with archive.reading() as tx:
        is_due = changes.last_noted_day(tx) < tx.today
    if is_due:
        with archive.writing(OPERATOR) as change:
            changes.note_new_day(change)


def store_missing_places(archive: Archive) -> None:
    """Work out and store the places of the events that are over and have none stored, some events at a time."""
    with archive.reading() as tx:
        missing = tournaments.unplaced_events(tx)
    for _ in range(0, len(missing), _EVENTS_PER_TRANSACTION):
        with archive.writing(OPERATOR) as change:
            tournaments.store_places(change, _EVENTS_PER_TRANSACTION)
