"""Undo an import: take back what it did, except what a later import or a person has built on.

Each step adds what it has done to an `Undoing`, which ends up in the import's receipt.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sqlalchemy import ColumnElement, Select, Table, exists, func, or_, select, union

from app.db import bulk, tables
from app.db.columns import Tie
from app.db.rows import ImportRow, MatchRow
from app.faults import ConflictError, InvalidError, QuestionCode, fault, phrase, question
from app.names import name_key
from app.services import events, ledger, matches, players, tournaments
from app.services.core import audit, references
from app.services.core.actions import Action
from app.services.core.actors import Permission
from app.services.core.archive import Writing
from app.services.core.fields import parse
from app.services.imports import day_order, earlier_imports, member_years, player_changes, receipts
from app.services.imports.receipts import Receipt, Undoing
from app.services.matches import Change, MatchReport, Plan, check_report

_UNDONE_IMPORTS = select(tables.imports.c.id).where(tables.imports.c.undone)
_IS_TAKEN_BACK = (
    tables.matches.c.voided & tables.matches.c.import_id.is_not(None) & tables.matches.c.import_id.in_(_UNDONE_IMPORTS)
)
"""Whether an undo has voided the match. Such a match keeps nothing in use."""
_SAID_TO_BE_THE_SAME = exists().where(
    tables.audit.c.subject == "match",
    tables.audit.c.subject_id == tables.matches.c.id,
    tables.audit.c.action == Action.SAME_MATCH,
)
_ENTRY_IS_IN_FORCE = tables.audit.c.import_id.is_(None) | tables.audit.c.import_id.not_in(_UNDONE_IMPORTS)
_IS_A_MERGED_COPY = tables.matches.c.voided & exists().where(
    tables.audit.c.action == Action.SAME_MATCH,
    tables.audit.c.import_id == tables.matches.c.import_id,
    tables.audit.c.after["copy_id"].as_integer() == tables.matches.c.id,
)
"""Whether a merge has voided the match as a copy. Its corrections then live on in the match that stayed."""
_CAME_ANOTHER_WAY = or_(
    _SAID_TO_BE_THE_SAME.where(_ENTRY_IS_IN_FORCE),
    exists().where(tables.submissions.c.match_id == tables.matches.c.id),
    exists().where(tables.transcripts.c.match_id == tables.matches.c.id),
)
"""Whether someone has said that a post, a merged copy, a report or a transcript is this match."""
_SIDES = (tables.matches.c.winner_id, tables.matches.c.loser_id)


def undo(tx: Writing, import_id: int, reason: str) -> Receipt:
    """Take back an import, rate the matches again, and return its receipt, which now says what was undone.

    Refuses an import that is not the user's own, or that is undone already.
    """
    row = receipts.own_import(tx, tx.actor, import_id)
    if row.undone:
        raise ConflictError(fault("already_undone", "This import is already undone."))
    ratings_before = receipts.RatingsBefore.read(tx)
    tx = replace(tx, import_id=import_id)
    tx.save(row, replace(row, undone=True))
    done = Undoing()
    with ledger.updating_statements(tx, "checkpoint" if row.receipt["kind"] == "checkpoints" else "import"):
        left_alone = []
        if row.receipt["kind"] == "results":
            _take_back_results(tx, row, done)
        else:
            done.checkpoints = _delete_checkpoints(tx, import_id)
            done.renewals, keep_their_years = member_years.take_back(tx, row)
            left_alone = list(dict.fromkeys(keep_their_years + _clear_filled_in_facts(tx, row)))
            done.restored = player_changes.take_back_changes(tx, row)
        later_receipts = _later_receipts(tx, import_id)
        _pass_on_or_forget_names(tx, import_id, later_receipts)
        _remove_leftovers(tx, row, later_receipts, done)
        done.kept_players += left_alone
        done.rating_changes = sorted(ratings_before.largest_changes(tx), key=lambda moved: -abs(moved.change))
        receipts.store_undoing(tx, import_id, done)
        audit.note(
            tx, Action.UNDO, "import", import_id, reason=reason, before={"undone": False}, after={"undone": True}
        )
    return receipts.get(tx, tx.actor, import_id)


def preview(tx: Writing, import_id: int) -> Receipt:
    """Return the receipt as it would be after an undo, and change nothing. It is the real undo, rolled back."""
    with tx.trial() as attempt:
        receipt = undo(attempt, import_id, "")
    return replace(receipt, dry_run=True, undone=False, questions=attempt.questions)


# A file of results.


def _take_back_results(tx: Writing, row: ImportRow, done: Undoing) -> None:
    """Pass on what later imports hold too, void what only this one has brought, and put back what it changed."""
    done.later_imports = list(_shared_with_later_imports(tx, row.id))
    for later_id in done.later_imports:
        done.kept += _pass_on_matches(tx, row.id, later_id)
    tx.db.execute(tables.sent_versions.delete().where(tables.sent_versions.c.import_id == row.id))
    _void_what_only_it_brought(tx, row.id, done)
    for undone_import in _imports_to_revert(tx, row.id):
        done.restored += _revert_corrections(tx, undone_import)
    tournaments.take_back_byes(tx, row.id, max(done.later_imports, default=None))
    if not done.later_imports:
        seconds_before = {int(match_id): second for match_id, second in row.receipt.get("seconds", {}).items()}
        day_order.store_seconds(tx, seconds_before)
        _revert_event_names(tx, row)


def _shared_with_later_imports(tx: Writing, import_id: int) -> dict[int, set[int]]:
    """Return the matches that this import shares with each later one that is not undone, where it shares any."""
    held = set(tx.db.scalars(select(tables.matches.c.id).where(earlier_imports.held_by(import_id))))
    shared_by_import = {}
    for other_id in earlier_imports.claims_in_force(tx):
        if other_id <= import_id:
            continue
        if shared := held.intersection(tx.db.scalars(earlier_imports.claimed_by(other_id))):
            shared_by_import[other_id] = shared
    return shared_by_import


def _pass_on_matches(tx: Writing, import_id: int, later_id: int) -> int:
    """Give a later import the matches that it claims of this one's, and return how many of them are not voided.

    It gets their sent versions too, where it is the same club's.
    """
    claimed = earlier_imports.claimed_by(later_id)
    passed_on = (tables.matches.c.import_id == import_id, tables.matches.c.id.in_(claimed))
    count = _count_not_voided(tx, *passed_on)
    _change_all(tx, passed_on, import_id=later_id)
    later_club = select(tables.imports.c.reporter_club_id).where(tables.imports.c.id == later_id).scalar_subquery()
    sent_again = tables.sent_versions.update().where(
        tables.sent_versions.c.import_id == import_id,
        tables.sent_versions.c.match_id.in_(claimed),
        tables.sent_versions.c.club_id.is_not_distinct_from(later_club),
    )
    tx.db.execute(sent_again.values(import_id=later_id))
    return count


def _void_what_only_it_brought(tx: Writing, import_id: int, done: Undoing) -> None:
    """Void the import's matches, and those that an earlier undo has left for the sake of its merged copies.

    A match that has also come another way stays. Ask before corrections by hand go with their matches.
    """
    is_its_own = tables.matches.c.import_id == import_id
    has_its_copy = _SAID_TO_BE_THE_SAME.where(tables.audit.c.import_id == import_id)
    is_left_for_its_copy = tables.matches.c.import_id.in_(_UNDONE_IMPORTS) & has_its_copy & ~is_its_own
    for brought in (is_its_own, is_left_for_its_copy):
        going = (brought, ~_CAME_ANOTHER_WAY)
        done.came_another_way += _count_not_voided(tx, brought, _CAME_ANOTHER_WAY)
        done.voided += _count_not_voided(tx, *going)
        corrected = select(func.count()).where(*going, _is_touched_by_hand("match", tables.matches), ~_IS_A_MERGED_COPY)
        done.corrected_by_hand += tx.db.execute(corrected).scalar_one()
        _change_all(tx, (*going, ~tables.matches.c.voided), voided=True, external_id=None)
    if done.corrected_by_hand:
        asked = question(
            "corrected_by_hand",
            "Someone has corrected or voided {count:match|matches} of this import by hand. An undo loses that.",
            count=done.corrected_by_hand,
        )
        tx.ask(asked.offering(accept=phrase("Undo it all the same")))


def _imports_to_revert(tx: Writing, import_id: int) -> list[ImportRow]:
    """Return this import, and those undone earlier that left their corrections in force for its sake, newest first."""
    query = select(tables.imports).where(tables.imports.c.undone).order_by(tables.imports.c.id.desc())
    return [
        row
        for row in map(ImportRow.of, tx.db.execute(query))
        if row.id == import_id or import_id in row.receipt.get("undoing", {}).get("later_imports", ())
    ]


def _revert_corrections(tx: Writing, row: ImportRow) -> int:
    """Put back the matches that the import corrected or voided, unless someone has changed or imported them since.

    Return how many were put back.
    """
    is_about_a_match = tables.audit.c.subject == "match"
    own_entries = audit.changes(tx, is_about_a_match, tables.audit.c.import_id == row.id, tables.audit.c.at == row.at)
    entries = {entry.subject_id or 0: entry for entry in own_entries if entry.before}
    if not entries:
        return 0
    later_by_hand = select(tables.audit.c.subject_id).where(
        is_about_a_match, tables.audit.c.import_id.is_(None), tables.audit.c.at > row.at
    )
    changed_by_hand = set(tx.db.scalars(later_by_hand))
    held_later = set[int]().union(*_shared_with_later_imports(tx, row.id).values())
    undone_imports = set(tx.db.scalars(_UNDONE_IMPORTS))
    changes = []
    for match_id, named_match in matches.stored_among(tx, entries.keys() - changed_by_hand - held_later).items():
        match = MatchRow.of(named_match)
        entry = entries[match_id]
        is_superseded = (match.voided and held_later) or match.import_id in undone_imports
        if not is_superseded and matches.state_of(match) == entry.after:
            with suppress(InvalidError):  # Its event may be gone by now.
                changes.append(_change_back_to(tx, match, entry.before or {}))
    matches.apply_plan(tx, Plan(changes, "import"))
    return len(changes)


def _change_back_to(tx: Writing, match: MatchRow, snapshot: tables.Json) -> Change:
    """Return the change that makes a match as the audit log has it. Raises `InvalidError` if that is invalid now."""
    report = parse(MatchReport, {name: value for name, value in snapshot.items() if name != "voided"})
    as_it_was, _ = check_report(tx, report, replace(match, voided=False))
    # It goes back to a date and a result that it has had, so only what is stored since is in doubt.
    not_asked: list[QuestionCode] = ["behind_checkpoint", "long_ago", "not_an_entrant", "transcript_differs"]
    return Change(match, replace(as_it_was, voided=snapshot["voided"]), not_asked=not_asked)


def _revert_event_names(tx: Writing, row: ImportRow) -> None:
    """Give back their old names to the events that the import renamed, unless they have been renamed again."""
    corrections = audit.corrections_by_import(tx, "event", row.id, row.at)
    for entry in corrections:
        old_name = (entry.before or {}).get("name")
        new_name = (entry.after or {}).get("name")
        event = events.find(tx, entry.subject_id or 0)
        if event is None or old_name == new_name:
            continue
        if event.name == new_name and events.may_change(tx, tx.actor, event.id):
            events.correct(tx, event.id, events.EventCorrection(name=old_name))


def _change_all(tx: Writing, conditions: Iterable[ColumnElement[bool]], **values: Any) -> None:
    """Give the same values to all matches that meet the conditions. Only the undo's own audit entry tells of it."""
    changes = (Change(match, replace(match, **values), is_logged=False) for match in _matches_where(tx, *conditions))
    matches.apply_plan(tx, Plan(changes, "import"))


def _matches_where(tx: Writing, *conditions: ColumnElement[bool]) -> Iterator[MatchRow]:
    """Yield the matches that meet the conditions at the start, reading some thousands at a time."""
    match_ids = tx.db.scalars(select(tables.matches.c.id).where(*conditions).order_by(tables.matches.c.id)).all()
    for some_ids in bulk.batches(match_ids):
        query = select(tables.matches).where(tables.matches.c.id.in_(some_ids)).order_by(tables.matches.c.id)
        yield from map(MatchRow.of, tx.db.execute(query).all())


def _count_not_voided(tx: Writing, *conditions: ColumnElement[bool]) -> int:
    """Count the matches that meet the conditions and are not voided."""
    return tx.db.execute(select(func.count()).where(*conditions, ~tables.matches.c.voided)).scalar_one()


# A player list, or a printed list that was adopted.


def _delete_checkpoints(tx: Writing, import_id: int) -> int:
    """Delete the import's checkpoints, and return how many. If it has any, the user must be allowed to set ratings."""
    is_its_own = tables.checkpoints.c.import_id == import_id
    if not players.checkpoints_where(tx, is_its_own):
        return 0
    tx.actor.authorise(Permission.SET_RATINGS)
    return players.delete_checkpoints(tx, is_its_own)


def _clear_filled_in_facts(tx: Writing, row: ImportRow) -> list[str]:
    """Clear what a player list filled in, wherever a merge has taken it, and delete its aliases.

    Return the names of the players who are another club's by now, and are left alone.
    """
    left_alone = []
    for player_id, facts in _facts_still_from(tx, row).items():
        if not facts:
            continue
        player = players.get_row(tx, player_id)
        if player.club_id and not tx.actor.acts_for(player.club_id):
            left_alone.append(player.name)
            continue
        blanks: dict[str, Any] = dict.fromkeys(facts)
        if "guest" in facts:
            # A day that was given by hand stays, and implies the mark.
            blanks["guest"] = any(getattr(player, day) for day in {"guest_since", "guest_until"} - facts)
        tx.update(tables.players, player_id, **blanks)
    tx.db.execute(tables.aliases.delete().where(tables.aliases.c.import_id == row.id))
    return left_alone


def _facts_still_from(tx: Writing, row: ImportRow) -> dict[int, set[str]]:
    """Return the names of each player's columns that still hold what a player list filled in.

    A fact that is corrected by hand is no longer the import's. One that a merge passes on still is.
    """
    filled: dict[int, set[str]] = defaultdict(set)
    for player_id, columns in row.receipt["filled"].items():
        filled[int(player_id)] = set(columns)
    for entry in reversed(audit.changes(tx, tables.audit.c.subject == "player", tables.audit.c.at >= row.at)):
        before = entry.before or {}
        after = entry.after or {}
        player_id = entry.subject_id or 0
        if entry.action == Action.CORRECT:
            filled[player_id] -= {fact for fact in after if after[fact] != before.get(fact)}
        elif "duplicate_id" in after:
            gained = {fact for fact in before if before[fact] in (None, False) and after[fact]}
            filled[player_id] = (filled[player_id] - gained) | (gained & filled[after["duplicate_id"]])
    return filled


# What any kind of import may leave behind.


def _later_receipts(tx: Writing, import_id: int) -> dict[int, tables.Json]:
    """Return the stored receipt of each later import that is not undone, by its id and oldest first."""
    query = (
        select(tables.imports.c.id, tables.imports.c.receipt)
        .where(tables.imports.c.id > import_id, ~tables.imports.c.undone)
        .order_by(tables.imports.c.id)
    )
    return dict(tx.db.execute(query).all())


def _pass_on_or_forget_names(tx: Writing, import_id: int, later_receipts: dict[int, tables.Json]) -> None:
    """Delete the import's answers about names, but pass each that a later import has relied on to the first such."""
    first_user: dict[str, int] = {}
    for later_id, receipt in later_receipts.items():
        for name, _ in receipt.get("remembered_names", ()):
            first_user.setdefault(name_key(name), later_id)
    remembered = tables.remembered_names
    own_names = select(remembered.c.id, remembered.c.name).where(remembered.c.import_id == import_id)
    for name_id, name in tx.db.execute(own_names).all():
        if later_import := first_user.get(name_key(name)):
            tx.update(remembered, name_id, import_id=later_import)
        else:
            tx.db.execute(remembered.delete().where(remembered.c.id == name_id))


def _remove_leftovers(tx: Writing, row: ImportRow, later_receipts: dict[int, tables.Json], done: Undoing) -> None:
    """Remove the players, events and clubs that this import made or used, if an undone import made them.

    Those that someone has changed by hand, or that anything else uses, stay.
    """
    its_players = _players_of(tx, row)
    memberships = tx.db.execute(select(tables.players.c.id, tables.players.c.club_id))
    their_clubs = {club_id for player_id, club_id in memberships if club_id and player_id in its_players}
    listed_later = {int(player_id) for receipt in later_receipts.values() for player_id in receipt["filled"]}
    _remove_players(tx, its_players, listed_later, done)
    _remove_events(tx, row.id, done)
    _remove_clubs(tx, row.id, their_clubs, done)


def _players_of(tx: Writing, row: ImportRow) -> set[int]:
    """Return the players that an import has listed or added, or that are in its matches."""
    listed = {int(player_id) for player_id in row.receipt["filled"]}
    added = select(tables.players.c.id).where(tables.players.c.import_id == row.id)
    playing = [select(side).where(tables.matches.c.import_id == row.id) for side in _SIDES]
    return listed.union(tx.db.scalars(union(added, *playing)))


def _remove_players(tx: Writing, its_players: set[int], listed_later: set[int], done: Undoing) -> None:
    """Remove those of the import's players whom an undone import added, and whom nothing else needs."""
    added_by_undone_imports = (
        select(tables.players.c.id, tables.players.c.name)
        .where(tables.players.c.import_id.in_(_UNDONE_IMPORTS), players.IS_LIVE)
        .order_by(tables.players.c.id)
    )
    unused = added_by_undone_imports.where(
        ~_is_touched_by_hand("player", tables.players), *_is_unused(tx, tables.players)
    )
    removable = its_players - listed_later
    removed = {player_id: name for player_id, name in tx.db.execute(unused) if player_id in removable}
    kept = its_players - removed.keys()
    done.removed_players = list(removed.values())
    done.kept_players = [name for player_id, name in tx.db.execute(added_by_undone_imports) if player_id in kept]
    for some_ids in bulk.batches(removed):
        _delete_players(tx, some_ids)


def _delete_players(tx: Writing, player_ids: list[int]) -> None:
    """Delete players with all that they own. One whom voided matches still name keeps a row, marked as removed."""
    for column in reversed(tables.columns_marked(Tie.OWNED)):
        tx.db.execute(column.table.delete().where(column.in_(player_ids)))
    players.mark_removed(tx, player_ids)
    is_in_no_match = [~exists().where(side == tables.players.c.id) for side in _SIDES]
    query = select(tables.players.c.id).where(tables.players.c.id.in_(player_ids), *is_in_no_match)
    without_matches = tx.db.scalars(query).all()
    ledger.drop_standings(tx, without_matches)
    tx.db.execute(tables.players.delete().where(tables.players.c.id.in_(without_matches)))


def _remove_events(tx: Writing, import_id: int, done: Undoing) -> None:
    """Remove the import's events that an undone import made and nothing uses, and fit the others' dates again."""
    of_its_matches = select(tables.matches.c.event_id).where(earlier_imports.held_by(import_id))
    changed_by_it = select(tables.audit.c.subject_id).where(
        tables.audit.c.subject == "event", tables.audit.c.import_id == import_id
    )
    is_its_event = or_(
        tables.events.c.import_id == import_id,
        tables.events.c.id.in_(of_its_matches),
        tables.events.c.id.in_(changed_by_it),
    )
    imported = select(tables.events.c.id, tables.events.c.name).where(
        is_its_event, tables.events.c.import_id.is_not(None), ~_is_touched_by_hand("event", tables.events)
    )
    unused = imported.where(tables.events.c.import_id.in_(_UNDONE_IMPORTS), *_is_unused(tx, tables.events))
    for event_id, name in tx.db.execute(unused).all():
        _change_all(tx, [tables.matches.c.event_id == event_id], event_id=None)
        _delete_and_log(tx, "event", tables.events, event_id, name)
        done.removed_events.append(name)
    events.fit_to_matches(tx, tx.db.scalars(imported).all())


def _remove_clubs(tx: Writing, import_id: int, of_its_players: set[int], done: Undoing) -> None:
    """Remove the unused clubs that the import added or its players were in, if an undone import added them."""
    added_by_it = _clubs_added_by(tables.audit.c.import_id == import_id)
    added_by_undone_imports = _clubs_added_by(tables.audit.c.import_id.in_(_UNDONE_IMPORTS))
    unused = select(tables.clubs.c.id, tables.clubs.c.name).where(
        tables.clubs.c.id.in_(added_by_it) | tables.clubs.c.id.in_(list(of_its_players)),
        tables.clubs.c.id.in_(added_by_undone_imports),
        ~_is_touched_by_hand("club", tables.clubs),
        *_is_unused(tx, tables.clubs),
    )
    for club_id, name in tx.db.execute(unused).all():
        _delete_and_log(tx, "club", tables.clubs, club_id, name)
        done.removed_clubs.append(name)


def _clubs_added_by(which_entries: ColumnElement[bool]) -> Select[int | None]:
    """Return a query for the ids of the clubs whose adding is logged in an audit entry that meets the condition."""
    return select(tables.audit.c.subject_id).where(
        tables.audit.c.subject == "club", tables.audit.c.action == Action.ADD, which_entries
    )


def _delete_and_log(tx: Writing, subject: audit.Subject, table: Table[Any], row_id: int, name: str) -> None:
    """Delete an unused event or club, and write the audit entry."""
    references.delete_unused(tx, table, row_id)
    audit.note(tx, Action.REMOVE, subject, row_id, before={"name": name})


def _is_touched_by_hand(subject: audit.Subject, table: Table[Any]) -> ColumnElement[bool]:
    """Return the condition that a row of the table has an audit entry which no import wrote."""
    return exists().where(
        tables.audit.c.subject == subject, tables.audit.c.subject_id == table.c.id, tables.audit.c.import_id.is_(None)
    )


def _is_unused(tx: Writing, table: Table[Any]) -> list[ColumnElement[bool]]:
    """Return the conditions that nothing refers to a row of the table, apart from what would go with it.

    A match that an undo has voided does not count. Nor does a report keep its event, once it no longer waits.
    """
    conditions: list[ColumnElement[bool]] = []
    for column in tables.columns_referring_to(table):
        goes_with_it = column.info.get("mark") in (Tie.OWNED, Tie.DERIVED)
        if column.table is tables.matches:
            conditions.append(~exists().where(column == table.c.id, ~_IS_TAKEN_BACK).correlate(table))
        elif column is tables.submissions.c.event_id:
            conditions.append(~exists().where(column == table.c.id, references.is_pending(tx)).correlate(table))
        elif not goes_with_it or column.table is tables.remembered_names:
            conditions.append(~exists().where(column.table.alias().c[column.name] == table.c.id))
    return conditions
