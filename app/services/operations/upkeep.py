"""What a running service does by itself, each minute."""

from app.services import tournaments
from app.services.core.actors import OPERATOR
from app.services.core.archive import Archive
from app.services.lists import changes

_EVENTS_IN_A_TURN = 20
"""So that a post waits for no more."""


def run_once(archive: Archive) -> None:
    archive.backups.back_up_if_due()
    archive.answers.renew(archive.revision())  # So that no file outlives an anonymising for long.
    note_new_day(archive)
    store_missing_places(archive)


def note_new_day(archive: Archive) -> None:
    """Tell mirrors that the date has changed. It takes the write lock only then."""
    with archive.reading() as tx:
        is_due = changes.last_noted_day(tx) < tx.today
    if is_due:
        with archive.writing(OPERATOR) as change:
            changes.note_new_day(change)


def store_missing_places(archive: Archive) -> None:
    with archive.reading() as tx:
        missing = tournaments.unplaced_events(tx)
    for _ in missing[::_EVENTS_IN_A_TURN]:
        with archive.writing(OPERATOR) as change:
            tournaments.store_places(change, _EVENTS_IN_A_TURN)
