"""Adopt a printed rating list: make it the checkpoints of its day.

That is an import, so it has a receipt and can be undone.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from datetime import date, timedelta

from sqlalchemy import select

from app.db import tables
from app.faults import Fault, InvalidError, excerpt, fault, warning
from app.formats.sheets.printed_list import PrintedList, PrintedRow
from app.rating.replay import Checkpoint
from app.services import clubs, ledger, players
from app.services.core.actors import Actor
from app.services.core.archive import Archive, Writing
from app.services.imports import receipts
from app.services.imports.receipts import Receipt
from app.services.imports.reconciling import (
    ListOptions,
    NamedRow,
    Reconciliation,
    check,
    check_rows,
    compare,
    is_official,
    our_list,
)
from app.services.players import KnownPlayer

_MOST_CHARACTERS_OF_NAMES = 600


def reconcile(
    archive: Archive, actor: Actor, accepted: Collection[str], file: PrintedList, options: ListOptions
) -> Reconciliation:
    """Compare a printed list with ours, and then adopt it if the options say so, each in a transaction of its own.

    The comparison that is returned is from before the adopting.
    """
    with archive.preview(actor, accepted) as tx:
        comparison = compare(tx, file, options)
    if not options.adopt or options.dry_run:
        return comparison
    with archive.writing(actor, accepted) as tx:
        receipt = adopt(tx, file, options)
    return replace(comparison, id=receipt.id, warnings=receipt.warnings, questions=[])


def adopt(tx: Writing, file: PrintedList, options: ListOptions) -> Receipt:
    """Store a printed list's figures as checkpoints at the end of its day, rate again, and return the receipt.

    Where the list has no count or no day last played, a player keeps ours. One who has never had a club gets the
    printed one. Refuses as `check` does, a list with faulty rows, and options without a reason.
    """
    check(tx, options)
    if not options.reason:
        raise InvalidError(fault("required", "Adopting a list needs a reason, for the audit log.", field="reason"))
    import_id = receipts.add_import(tx)
    ratings_before = receipts.RatingsBefore.read(tx)
    tx = replace(tx, import_id=import_id)
    day = options.as_of

    faults = check_rows(file, [NamedRow(row, row.row, "") for row in file.rows], day)  # No player is known yet.
    sound_rows = [row for row in file.rows if row.row not in faults.by_row]
    listed = players.find_or_add_players(tx, [(row.row, row.who) for row in sound_rows], options, faults)
    adopted = [
        (row, listed.found[row.who])
        for row in sound_rows
        if row.who in listed.found and row.who not in listed.possible_namesakes
    ]
    check_rows(file, [NamedRow(row, player.id, player.name) for row, player in adopted], day)

    printed_clubs = {player.id: row.club for row, player in adopted if row.club}
    filled_ids = _fill_in_clubs(tx, printed_clubs)
    checkpoints = _as_checkpoints(tx, adopted, day)
    warnings = [*file.warnings, *listed.warnings, *_warn_if_day_has_checkpoints(tx, day)]
    with ledger.updating_statements(tx, "checkpoint"):
        players.store_checkpoints(tx, checkpoints, options.source)
        warnings += _warn_of_players_on_one_list(tx, options, {player.id: player.name for _, player in adopted})
        warnings += _warn_of_other_clubs(tx, printed_clubs, day)
        receipt = Receipt(import_id, tx.now, file.name, "checkpoints", new_players=listed.new, warnings=warnings)
        receipt.checkpoints = len(checkpoints)
        receipt.rating_changes = ratings_before.largest_changes(tx)
        filled = {str(player_id): ["club_id"] for player_id in filled_ids}
        receipts.store(tx, import_id, receipt, {"filled": filled}, options.reason)
    return receipt


def _as_checkpoints(tx: Writing, adopted: list[tuple[PrintedRow, KnownPlayer]], day: date) -> list[Checkpoint]:
    """Return each row as a checkpoint at the end of the day, with our own count and last day where it has none."""
    states = ledger.states_before(tx, ledger.end_of(day), [player.id for _, player in adopted])
    ours = {state.player_id: state for state in states}
    return [
        Checkpoint(
            holds_from=day + timedelta(1),
            is_opening=False,
            id=0,
            player_id=player.id,
            rating=row.rating,
            matches=ours[player.id].matches if row.matches is None else row.matches,
            last_played=row.last_played or ours[player.id].last_played or day,
        )
        for row, player in adopted
    ]


def _fill_in_clubs(tx: Writing, printed_clubs: Mapping[int, str]) -> list[int]:
    """Give the printed club to each player who has never had one, as a member list does, and return their ids.

    A club that we lack is added.
    """
    histories = players.former_clubs(tx)
    without_club = select(tables.players.c.id).where(tables.players.c.club_id.is_(None), ~tables.players.c.anonymised)
    filled_ids = [
        player_id
        for player_id in tx.db.scalars(without_club.order_by(tables.players.c.id)).all()
        if player_id in printed_clubs and not histories[player_id]
    ]
    club_names = dict.fromkeys(printed_clubs[player_id] for player_id in filled_ids)
    club_ids = {name: clubs.find_or_add(tx, clubs.NewClub(name=name)) for name in club_names}
    for player_id in filled_ids:
        tx.update(tables.players, player_id, club_id=club_ids[printed_clubs[player_id]])
    return filled_ids


def _warn_of_other_clubs(tx: Writing, printed_clubs: Mapping[int, str], day: date) -> Iterator[Fault]:
    """Yield a warning that names those who are in another club on our list of the day. A list dates no transfer."""
    club_ids = {name: clubs.id_of(tx, name) for name in set(printed_clubs.values())}
    names = [
        row.name
        for player_id, row in our_list(tx, day).items()
        if player_id in printed_clubs and (row.club_id is None or row.club_id != club_ids[printed_clubs[player_id]])
    ]
    if names:
        yield warning(
            "club_differs",
            "The printed club is not ours of that day for: {names}. To transfer one, edit the player.",
            names=excerpt(", ".join(names), _MOST_CHARACTERS_OF_NAMES),
        )


def _warn_if_day_has_checkpoints(tx: Writing, day: date) -> Iterator[Fault]:
    """Yield a warning if checkpoints are stored for the end of this day already."""
    holds_from_next_day = tables.checkpoints.c.holds_from == day + timedelta(1)
    if players.checkpoints_where(tx, holds_from_next_day, ~tables.checkpoints.c.is_opening):
        yield warning(
            "date_taken",
            "There were checkpoints on {day} already. This list goes before them until it is undone.",
            day=day,
        )


def _warn_of_players_on_one_list(tx: Writing, options: ListOptions, printed: dict[int, str]) -> Iterator[Fault]:
    """Yield warnings that name the players who are still on only one of the two lists, after the adopting.

    A checkpoint only sets figures. Who is on our list follows from those, and from the players' marks.
    """
    ours = our_list(tx, options.as_of)
    if is_official(options, ours, printed):
        ours = {player_id: row for player_id, row in ours.items() if row.official}
    only_in_print = [name for player_id, name in printed.items() if player_id not in ours]
    only_ours = [row.name for player_id, row in ours.items() if player_id not in printed]
    if only_in_print:
        yield warning(
            "not_on_our_list",
            "Still not on our list of that day: {names}. Each one's page says why.",
            names=excerpt(", ".join(only_in_print), _MOST_CHARACTERS_OF_NAMES),
        )
    if only_ours:
        yield warning(
            "not_on_the_printed_list",
            "Only on our list of that day: {names}. To take one off the lists, edit the player.",
            names=excerpt(", ".join(only_ours), _MOST_CHARACTERS_OF_NAMES),
        )
