"""Store a sheet's byes, once its matches are stored."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from app.faults import Fault, InvalidError
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.fields import MAX_LISTED, RowFaults
from app.formats.sheets.results import Result
from app.services import tournaments
from app.services.core.archive import Writing
from app.services.events import Event
from app.services.imports.event_lookup import EventDay
from app.services.players import KnownPlayer
from app.tournament.bouts import Bye

Sound = list[tuple[Result, KnownPlayer]]


def sound_byes(rows: list[Result], meant: Mapping[WrittenPlayer, KnownPlayer | Fault], faults: RowFaults) -> Sound:
    found = []
    for row in rows:
        if isinstance(player := meant[row.winner], Fault):
            faults.add(row.row, player)
        elif not row.details.voided:
            found.append((row, player))
    return found


def store(
    tx: Writing, byes: Sound, made: Mapping[int, int], events: Mapping[EventDay, Event], *, skip_faulty: bool
) -> tuple[int, list[Fault]]:
    """`made` has the new players' ids. Returns how many byes were new, and the warnings."""
    by_event, count, faults = defaultdict(list), 0, []
    for (row, day, _, _, _, d, *_), player in byes:
        bye = Bye(row, made.get(player.id, player.id), player.name, d.round, d.stage, d.event_class)
        by_event[events[d.named_event, day].id].append(bye)
    for event_id, own in by_event.items():
        added, wrong = tournaments.add_imported_byes(tx, event_id, own)
        count += added
        faults += wrong
    if not skip_faulty and (clashing := [each for each in faults if each.code == "bye_and_match"]):
        raise InvalidError(*clashing[:MAX_LISTED], count=len(clashing))
    return count, [replace(each, severity="warning") for each in faults[:MAX_LISTED]]
