"""Undo an import: take back what it did, except what a later import or a person has built on."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sqlalchemy import ColumnElement, Table, exists, func, or_, select, union

from app.db import bulk, tables
from app.db.columns import Tie
from app.db.rows import ImportRow, MatchRow
from app.faults import ConflictError, InvalidError, QuestionCode, fault
from app.names import name_key
from app.services import events, ledger, matches, players, tournaments
from app.services.core import audit, references
from app.services.core.actions import Action
from app.services.core.actors import Permission
from app.services.core.archive import Writing
from app.services.core.fields import parse
from app.services.imports import day_order, earlier_imports, player_lists, receipts
from app.services.imports.receipts import Receipt, Undoing
from app.services.matches import Change, MatchReport, Plan, check_report

_UNDONE = select(tables.imports.c.id).where(tables.imports.c.undone)
_IS_TAKEN_BACK = (
    tables.matches.c.voided & tables.matches.c.import_id.is_not(None) & tables.matches.c.import_id.in_(_UNDONE)
)
"""Such a match keeps nothing in use."""
_SAID_TO_BE_THE_SAME = exists().where(
    tables.audit.c.subject == "match",
    tables.audit.c.subject_id == tables.matches.c.id,
    tables.audit.c.action == Action.SAME_MATCH,
)
_CAME_ANOTHER_WAY = or_(
    _SAID_TO_BE_THE_SAME.where(tables.audit.c.import_id.is_(None) | tables.audit.c.import_id.not_in(_UNDONE)),
    exists().where(tables.submissions.c.match_id == tables.matches.c.id),
    exists().where(tables.transcripts.c.match_id == tables.matches.c.id),
)
"""Whether someone has said that a post, a merged copy, a report or a transcript is this match."""


def undo(tx: Writing, import_id: int, reason: str) -> Receipt:
    row = receipts.own(tx, tx.actor, import_id)
    if row.undone:
        raise ConflictError(fault("already_undone", "This import is already undone."))
    tx, done, changes = replace(tx, import_id=import_id), Undoing(), receipts.RatingChanges(tx)
    tx.save(row, replace(row, undone=True))
    left_alone: list[str] = []
    with ledger.updating_statements(tx, "checkpoint" if row.receipt["kind"] == "checkpoints" else "import"):
        if row.receipt["kind"] == "results":
            _take_back_matches(tx, import_id, done)
            tournaments.take_back_byes(tx, import_id, max(done.later_imports, default=None))
            if not done.later_imports:
                day_order.place(tx, {int(key): second for key, second in row.receipt.get("seconds", {}).items()})
                _take_back_event_names(tx, row)
        else:
            if players.checkpoints_where(tx, own := tables.checkpoints.c.import_id == import_id):
                tx.actor.authorise(Permission.SET_RATINGS)
                done.checkpoints = players.delete_checkpoints(tx, own)
            left_alone = _take_back_facts(tx, row)
            done.restored = player_lists.take_back(tx, row)
        later = dict(
            tx.db.execute(
                select(tables.imports.c.id, tables.imports.c.receipt)
                .where(tables.imports.c.id > import_id, ~tables.imports.c.undone)
                .order_by(tables.imports.c.id)
            ).all()
        )
        _forget_names(tx, import_id, later)
        _remove_leftovers(tx, row, {int(each) for receipt in later.values() for each in receipt["filled"]}, done)
        done.kept_players += left_alone
        done.rating_changes = sorted(changes.largest(tx), key=lambda each: -abs(each.change))
        receipts.note_undoing(tx, import_id, done)
        audit.note(
            tx, Action.UNDO, "import", import_id, reason=reason, before={"undone": False}, after={"undone": True}
        )
    return receipts.get(tx, tx.actor, import_id)


def preview(tx: Writing, import_id: int) -> Receipt:
    """The receipt as it would be after an undo. It is the real undo, rolled back."""
    with tx.trial() as attempt:
        receipt = undo(attempt, import_id, "")
    return replace(receipt, dry_run=True, undone=False, questions=attempt.questions)


def _held_later(tx: Writing, import_id: int) -> dict[int, set[int]]:
    """Each later import that stands, with the matches that it shares with this one."""
    held = set(tx.db.scalars(select(tables.matches.c.id).where(earlier_imports.held_by(import_id))))
    later = (each for each in earlier_imports.standing(tx) if each > import_id)
    return {
        each: shared for each in later if (shared := held.intersection(tx.db.scalars(earlier_imports.claimed_by(each))))
    }


def _matches_where(tx: Writing, *which: ColumnElement[bool]) -> Iterator[MatchRow]:
    """Yield the matches that fit now, reading some thousands at a time."""
    for some in bulk.batches(
        tx.db.scalars(select(tables.matches.c.id).where(*which).order_by(tables.matches.c.id)).all()
    ):
        yield from map(
            MatchRow.of,
            tx.db.execute(
                select(tables.matches).where(tables.matches.c.id.in_(some)).order_by(tables.matches.c.id)
            ).all(),
        )


def _change_all(tx: Writing, which: Iterable[ColumnElement[bool]], **values: Any) -> None:
    """Give the same values to all matches that fit. The undo's own audit entry tells of it."""
    changes = (Change(each, replace(each, **values), is_logged=False) for each in _matches_where(tx, *which))
    matches.apply_plan(tx, Plan(changes, "import"))


def _count_standing(tx: Writing, *which: ColumnElement[bool]) -> int:
    return tx.db.execute(select(func.count()).where(*which, ~tables.matches.c.voided)).scalar_one()


def _take_back_matches(tx: Writing, import_id: int, done: Undoing) -> None:
    """Pass on what later imports hold too, put back what the import changed, and void what only it has brought."""
    imported, done.later_imports = tables.matches.c.import_id == import_id, list(_held_later(tx, import_id))
    sent = tables.sent_versions.c
    for later in done.later_imports:
        passed_on = imported, tables.matches.c.id.in_(earlier_imports.claimed_by(later))
        done.kept += _count_standing(tx, *passed_on)
        _change_all(tx, passed_on, import_id=later)
        club_id = select(tables.imports.c.reporter_club_id).where(tables.imports.c.id == later).scalar_subquery()
        sent_again = sent.match_id.in_(earlier_imports.claimed_by(later)), sent.club_id.is_not_distinct_from(club_id)
        tx.db.execute(
            tables.sent_versions.update().where(sent.import_id == import_id, *sent_again).values(import_id=later)
        )
    tx.db.execute(tables.sent_versions.delete().where(sent.import_id == import_id))
    _void_what_only_it_brought(tx, import_id, done)
    # An import that was undone earlier may have left its changes in force for the sake of this one.
    for row in map(
        ImportRow.of,
        tx.db.execute(select(tables.imports).where(tables.imports.c.undone).order_by(tables.imports.c.id.desc())).all(),
    ):
        if row.id == import_id or import_id in row.receipt.get("undoing", {}).get("later_imports", ()):
            done.restored += _take_back_changes(tx, row)


def _void_what_only_it_brought(tx: Writing, import_id: int, done: Undoing) -> None:
    """Void the import's matches, and those that an earlier undo has left for the sake of its merged copies."""
    has_its_copy = tables.matches.c.import_id.in_(_UNDONE) & _SAID_TO_BE_THE_SAME.where(
        tables.audit.c.import_id == import_id
    )
    for brought in (tables.matches.c.import_id == import_id, has_its_copy & (tables.matches.c.import_id != import_id)):
        going = brought, ~_CAME_ANOTHER_WAY
        done.came_another_way += _count_standing(tx, brought, _CAME_ANOTHER_WAY)
        done.voided += _count_standing(tx, *going)
        corrected = select(func.count()).where(*going, _touched_by_hand("match", tables.matches))
        done.corrected_by_hand += tx.db.execute(corrected).scalar_one()
        _change_all(tx, (*going, ~tables.matches.c.voided), voided=True, external_id=None)


def _take_back_changes(tx: Writing, row: ImportRow) -> int:
    """Put back the matches that the import corrected or voided, unless someone has changed or imported them since."""
    its_own = tables.audit.c.subject == "match", tables.audit.c.import_id == row.id, tables.audit.c.at == row.at
    entries = {entry.subject_id or 0: entry for entry in audit.changes(tx, *its_own) if entry.before}
    if not entries:
        return 0
    by_hand = set(
        tx.db.scalars(
            select(tables.audit.c.subject_id).where(
                tables.audit.c.subject == "match", tables.audit.c.import_id.is_(None), tables.audit.c.at > row.at
            )
        )
    )
    held_later = set[int]().union(*_held_later(tx, row.id).values())
    undone, changes = set(tx.db.scalars(_UNDONE)), []
    for match_id, match in matches.stored_among(tx, entries.keys() - by_hand - held_later).items():
        old, was = MatchRow.of(match), entries[match_id].before or {}
        is_superseded = (old.voided and held_later) or old.import_id in undone
        if not is_superseded and matches.state_of(old) == entries[match_id].after:
            with suppress(InvalidError):  # Its event may be gone by now.
                report = parse(MatchReport, {name: value for name, value in was.items() if name != "voided"})
                as_it_was = check_report(tx, report, replace(old, voided=False))[0]
                # It goes back to a date and a result that it has had, so only what is stored since is in doubt.
                known: list[QuestionCode] = ["behind_checkpoint", "long_ago", "transcript_differs"]
                changes.append(Change(old, replace(as_it_was, voided=was["voided"]), not_asked=known))
    matches.apply_plan(tx, Plan(changes, "import"))
    return len(changes)


def _take_back_event_names(tx: Writing, row: ImportRow) -> None:
    """Unless the event has been renamed again."""
    for entry in audit.changes(
        tx,
        tables.audit.c.subject == "event",
        tables.audit.c.action == Action.CORRECT,
        tables.audit.c.import_id == row.id,
        tables.audit.c.at == row.at,
    ):
        was, now, event = (
            (entry.before or {}).get("name"),
            (entry.after or {}).get("name"),
            events.find(tx, entry.subject_id or 0),
        )
        if event and was != now == event.name and events.may_change(tx, tx.actor, event.id):
            events.correct(tx, event.id, events.EventCorrection(name=was))


def _take_back_facts(tx: Writing, row: ImportRow) -> list[str]:
    """Clear what a player list filled in, wherever a merge has taken it.

    Returns the names of those who are another club's by now, and are left alone.
    """
    filled: dict[int, set[str]] = defaultdict(set)
    for player_id, columns in row.receipt["filled"].items():
        filled[int(player_id)] = set(columns)
    for entry in reversed(audit.changes(tx, tables.audit.c.subject == "player", tables.audit.c.at >= row.at)):
        _follow(entry, filled)
    left_alone = []
    for player_id, facts in filled.items():
        if facts and (player := players.get_row(tx, player_id)).club_id and not tx.actor.acts_for(player.club_id):
            left_alone.append(player.name)
            continue
        if cleared := dict.fromkeys(facts) | ({"guest": False} if "guest" in facts else {}):
            tx.update(tables.players, player_id, **cleared)
    tx.db.execute(tables.aliases.delete().where(tables.aliases.c.import_id == row.id))
    return left_alone


def _follow(entry: audit.Change, filled: dict[int, set[str]]) -> None:
    """A fact that is corrected by hand is no longer the import's. One that a merge passes on still is."""
    before, after, player_id = entry.before or {}, entry.after or {}, entry.subject_id or 0
    if entry.action == Action.CORRECT:
        filled[player_id] -= {fact for fact in after if after[fact] != before.get(fact)}
    elif "duplicate_id" in after:
        gained = {fact for fact in before if before[fact] in (None, False) and after[fact]}
        filled[player_id] = (filled[player_id] - gained) | (gained & filled[after["duplicate_id"]])


def _forget_names(tx: Writing, import_id: int, later: dict[int, tables.Json]) -> None:
    """An answer that a later import has relied on passes to that import."""
    n = tables.remembered_names.c
    users = {name_key(name): key for key in reversed(later) for name, _ in later[key].get("remembered_names", ())}
    for name_id, name in tx.db.execute(select(n.id, n.name).where(n.import_id == import_id)).all():
        if heir := users.get(name_key(name)):
            tx.update(tables.remembered_names, name_id, import_id=heir)
        else:
            tx.db.execute(tables.remembered_names.delete().where(n.id == name_id))


def _remove_leftovers(tx: Writing, row: ImportRow, listed_later: set[int], done: Undoing) -> None:
    """What this import made or used, if an undone import made it and nothing else uses it."""
    import_id, ours = row.id, set(map(int, row.receipt["filled"]))
    playing = (
        select(side).where(tables.matches.c.import_id == import_id)
        for side in (tables.matches.c.winner_id, tables.matches.c.loser_id)
    )
    ours.update(
        tx.db.scalars(union(select(tables.players.c.id).where(tables.players.c.import_id == import_id), *playing))
    )
    their_clubs = {
        club for player, club in tx.db.execute(select(tables.players.c.id, tables.players.c.club_id)) if player in ours
    }
    _remove_players(tx, ours, listed_later, done)

    our_events = (tables.events.c.import_id == import_id) | tables.events.c.id.in_(
        select(tables.matches.c.event_id).where(earlier_imports.held_by(import_id))
    )
    our_events |= tables.events.c.id.in_(
        select(tables.audit.c.subject_id).where(
            tables.audit.c.subject == "event", tables.audit.c.import_id == import_id
        )
    )
    made = select(tables.events.c.id, tables.events.c.name).where(
        our_events, tables.events.c.import_id.is_not(None), ~_touched_by_hand("event", tables.events)
    )
    for event_id, name in tx.db.execute(
        made.where(tables.events.c.import_id.in_(_UNDONE), *_unused(tx, tables.events))
    ).all():
        _change_all(tx, [tables.matches.c.event_id == event_id], event_id=None)
        _remove(tx, "event", tables.events, event_id, name)
        done.removed_events.append(name)
    events.fit_to_matches(tx, tx.db.scalars(made).all())

    c = tables.clubs.c
    made_by = select(tables.audit.c.subject_id).where(
        tables.audit.c.subject == "club", tables.audit.c.action == Action.ADD
    )
    our_clubs = c.id.in_(made_by.where(tables.audit.c.import_id == import_id)) | c.id.in_(
        list(filter(None, their_clubs))
    )
    spare = (
        c.id.in_(made_by.where(tables.audit.c.import_id.in_(_UNDONE))),
        ~_touched_by_hand("club", tables.clubs),
        *_unused(tx, tables.clubs),
    )
    for club_id, name in tx.db.execute(select(c.id, c.name).where(our_clubs, *spare)).all():
        _remove(tx, "club", tables.clubs, club_id, name)
        done.removed_clubs.append(name)


def _remove(tx: Writing, subject: audit.Subject, table: Table[Any], row_id: int, name: str) -> None:
    references.delete_unused(tx, table, row_id)
    audit.note(tx, Action.REMOVE, subject, row_id, before={"name": name})


def _remove_players(tx: Writing, ours: set[int], listed_later: set[int], done: Undoing) -> None:
    """A player whom voided matches still name keeps a row, marked as removed."""
    made = (
        select(tables.players.c.id, tables.players.c.name)
        .where(tables.players.c.import_id.in_(_UNDONE), players.IS_LIVE)
        .order_by(tables.players.c.id)
    )
    unused = tx.db.execute(made.where(~_touched_by_hand("player", tables.players), *_unused(tx, tables.players)))
    spare = {player_id: name for player_id, name in unused if player_id in ours and player_id not in listed_later}
    done.removed_players = list(spare.values())
    done.kept_players = [
        name for player_id, name in tx.db.execute(made) if player_id in ours and player_id not in spare
    ]
    for some in bulk.batches(spare):
        for column in reversed(tables.columns_marked(Tie.OWNED)):
            tx.db.execute(column.table.delete().where(column.in_(some)))
        players.mark_removed(tx, some)
        unnamed = [
            ~exists().where(side == tables.players.c.id)
            for side in (tables.matches.c.winner_id, tables.matches.c.loser_id)
        ]
        gone = tx.db.scalars(select(tables.players.c.id).where(tables.players.c.id.in_(some), *unnamed)).all()
        ledger.drop_standings(tx, gone)
        tx.db.execute(tables.players.delete().where(tables.players.c.id.in_(gone)))


def _touched_by_hand(subject: audit.Subject, table: Table[Any]) -> ColumnElement[bool]:
    return exists().where(
        tables.audit.c.subject == subject, tables.audit.c.subject_id == table.c.id, tables.audit.c.import_id.is_(None)
    )


def _unused(tx: Writing, table: Table[Any]) -> list[ColumnElement[bool]]:
    conditions: list[ColumnElement[bool]] = []
    for column in tables.columns_referring_to(table):
        if column.table is tables.matches:
            conditions.append(~exists().where(column == table.c.id, ~_IS_TAKEN_BACK).correlate(table))
        elif column is tables.submissions.c.event_id:
            conditions.append(~exists().where(column == table.c.id, references.is_pending(tx)).correlate(table))
        elif column.info.get("mark") not in (Tie.OWNED, Tie.DERIVED) or column.table is tables.remembered_names:
            conditions.append(~exists().where(column.table.alias().c[column.name] == table.c.id))
    return conditions
