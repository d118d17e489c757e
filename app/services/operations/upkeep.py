"""What a running service does by itself, each minute."""

from app.services import tournaments
from app.services.core.actors import OPERATOR
from app.services.core.archive import Archive

_EVENTS_IN_A_TURN = 20
"""So that a post waits for no more."""


def keep_up(archive: Archive) -> None:
    archive.backups.keep_up()
    archive.answers.renew(archive.revision())  # So that no file outlives an anonymising for long.
    store_missing_places(archive)


def store_missing_places(archive: Archive) -> None:
    with archive.reading() as tx:
        missing = tournaments.unplaced_events(tx)
    for _ in missing[::_EVENTS_IN_A_TURN]:
        with archive.writing(OPERATOR) as change:
            tournaments.store_places(change, _EVENTS_IN_A_TURN)
