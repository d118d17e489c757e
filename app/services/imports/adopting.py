"""Make a printed list the checkpoints of its day. That is an import, so it has a receipt and can be undone."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import timedelta

from app.db import tables
from app.db.rows import ImportRow
from app.faults import Fault, InvalidError, excerpt, fault, warning
from app.formats.sheets.printed_list import PrintedList
from app.rating.replay import Checkpoint
from app.services import ledger, players
from app.services.core.actors import Actor
from app.services.core.archive import Archive, Writing
from app.services.imports import receipts, reconciling
from app.services.imports.receipts import Receipt
from app.services.imports.reconciling import ListOptions, Reconciliation
from app.services.lists import rankings


def reconcile(
    archive: Archive, actor: Actor, accepted: Collection[str], file: PrintedList, options: ListOptions
) -> Reconciliation:
    """Compare, and adopt if that is asked for. The comparison is from before the adopting."""
    with archive.preview(actor, accepted) as tx:
        found = reconciling.compare(tx, file, options)
    if not options.adopt or options.dry_run:
        return found
    with archive.writing(actor, accepted) as tx:
        receipt = adopt(tx, file, options)
    return replace(found, id=receipt.id, warnings=receipt.warnings, questions=[])


def adopt(tx: Writing, file: PrintedList, options: ListOptions) -> Receipt:
    """Where the list has no count or no day last played, a player keeps ours."""
    reconciling.check(tx, options)
    if not options.reason:
        raise InvalidError(fault("required", "Adopting a list needs a reason, for the audit log.", field="reason"))
    import_id = tx.add(ImportRow(0, **tx.actor.as_reporter, at=tx.now, undone=False, receipt={}))
    tx, day, changes = replace(tx, import_id=import_id), options.as_of, receipts.RatingChanges(tx)
    faults = reconciling.row_faults(file, [(each, each.row, "") for each in file.rows], day)
    rows = [each for each in file.rows if each.row not in faults.by_row]
    listed = players.find_or_add_players(tx, [(each.row, each.who) for each in rows], options, faults)
    meant = [(each, listed.found[each.who]) for each in rows if each.who in listed.found]
    meant = [(each, who) for each, who in meant if each.who not in listed.possible_namesakes]
    reconciling.row_faults(file, [(each, who.id, who.name) for each, who in meant], day)
    then = {x.player_id: x for x in ledger.states_before(tx, ledger.end_of(day), [who.id for _, who in meant])}
    checkpoints = [
        Checkpoint(
            *(day + timedelta(1), False, 0, who.id, each.rating),
            then[who.id].matches if each.matches is None else each.matches,
            each.last_played or then[who.id].last_played or day,
        )
        for each, who in meant
    ]
    warnings = [*file.warnings, *listed.warnings]
    if players.checkpoints_where(
        tx, tables.checkpoints.c.holds_from == day + timedelta(1), ~tables.checkpoints.c.is_opening
    ):
        warnings.append(
            warning(
                "date_taken",
                "There were checkpoints on {day} already. This list goes before them until it is undone.",
                day=day,
            )
        )
    with ledger.updating_statements(tx, "checkpoint"):
        players.store_checkpoints(tx, checkpoints, options.source)
        warnings += _what_still_differs(tx, options, {who.id: who.name for _, who in meant})
        receipt = Receipt(import_id, tx.now, file.name, "checkpoints", new_players=listed.new, warnings=warnings)
        receipt.checkpoints, receipt.rating_changes = len(checkpoints), changes.largest(tx)
        receipts.keep(tx, import_id, receipt, {}, options.reason)
    return receipt


def _what_still_differs(tx: Writing, options: ListOptions, printed: dict[int, str]) -> Iterator[Fault]:
    """A checkpoint sets figures. Who is on the list follows from those, and from the players' marks."""
    ours = {x.player_id: x for x in rankings.ranking(tx, as_of=options.as_of).rows}
    if reconciling.is_official(options, ours, printed):
        ours = {key: row for key, row in ours.items() if row.official}
    if lacking := [name for key, name in printed.items() if key not in ours]:
        yield warning(
            "not_on_our_list",
            "Still not on our list of that day: {names}. Each one's page says why.",
            names=excerpt(", ".join(lacking), 600),
        )
    if surplus := [row.name for key, row in ours.items() if key not in printed]:
        yield warning(
            "not_on_the_printed_list",
            "Only on our list of that day: {names}. To take one off the lists, edit the player.",
            names=excerpt(", ".join(surplus), 600),
        )
