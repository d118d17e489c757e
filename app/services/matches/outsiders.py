"""The question about an *outsider*: a player who has a match in a class, and is not on its list of entrants.

Either the player is a late entrant and goes on the list, or the match is marked as casual and decides no place.
"""

from collections import defaultdict
from dataclasses import replace

from sqlalchemy import select

from app.db import tables
from app.db.rows import MatchRow
from app.faults import Choice, Fault, phrase, question
from app.services import events, players, tournaments
from app.services.core.archive import Reading, Writing
from app.services.core.fields import ADD_ENTRANTS
from app.services.matches.plans import Change, Plan
from app.tournament.classes import EventClass
from app.tournament.labels import class_key

_ADD = Choice(phrase("A late entrant: add to the list"), "entrant", "add", is_for_all=True)
CASUAL = Choice(phrase("The match is outside the draw"), "entrant", "casual", is_for_all=True)


def ask_about_outsiders(tx: Writing, plan: Plan, changes: list[Change]) -> None:
    """Ask about each player whom a change puts into a draw that they are not listed for, and follow the answer.

    A merge asks nothing, since it joins the lists too. Whoever is still an outsider after it is a finding.
    """
    if plan.cause == "merge":
        return
    by_event = defaultdict(list)
    for change in changes:
        if change.new.event_id and enters_a_draw(change):
            by_event[change.new.event_id].append(change)
    if not by_event:
        return
    answering = replace(tx, actor=plan.confirmed_by or tx.actor)
    for event_id, lists in _read_lists(tx, list(by_event)).items():
        doubtful = [change for change in by_event[event_id] if not _is_plainly_listed(change.new, lists)]
        if doubtful:
            _ask_in_event(answering, event_id, doubtful)


def enters_a_draw(change: Change) -> bool:
    """Return whether a change gives a match that counts another winner, loser or day, or another place in an event."""
    if change.new.voided or change.new.casual or "not_an_entrant" in change.not_asked:
        return False
    return change.old is None or _seating(change.old) != _seating(change.new)


def _seating(match: MatchRow) -> tuple[object, ...]:
    """Return who beat whom in a match, when, and in which draw."""
    draw = (match.event_id, class_key(match.event_class), match.stage, bool(match.casual), match.voided)
    return match.winner_id, match.loser_id, match.played_on, draw


def _read_lists(tx: Reading, event_ids: list[int]) -> dict[int, dict[str, set[int]]]:
    """Return the ids of the listed players by event and by the key of the class. An event with no list is left out."""
    query = select(tables.entrants.c.event_id, tables.entrants.c.event_class, tables.entrants.c.player_id).where(
        tables.entrants.c.event_id.in_(event_ids)
    )
    lists: dict[int, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    for event_id, class_name, player_id in tx.db.execute(query):
        lists[event_id][class_key(class_name)].add(player_id)
    return lists


def _is_plainly_listed(match: MatchRow, lists: dict[str, set[int]]) -> bool:
    """Return whether both players are on the list of the match's class, or on the only list. It reads no draw."""
    listed = lists.get(class_key(match.event_class), set())
    if len(lists) == 1:
        (listed,) = lists.values()
    return {match.winner_id, match.loser_id} <= listed


def _ask_in_event(tx: Writing, event_id: int, changes: list[Change]) -> None:
    """Ask about the outsiders in each class of one event."""
    draw = tournaments.draw_of(tx, event_id)
    for event_class in draw.classes:
        in_its_draw = [
            change
            for change in changes
            if draw.class_of(change.new.event_class) is event_class
            and event_class.is_for_entrants_only(change.new.stage)
        ]
        _ask_in_class(tx, draw, event_class, in_its_draw)


def _ask_in_class(tx: Writing, draw: tournaments.Draw, event_class: EventClass, changes: list[Change]) -> None:
    """Ask once about each outsider in a class. Add them to its list, or mark their matches, if that is the answer."""
    listed = {entrant.player_id for entrant in event_class.declarations.entrants}
    changes_by_outsider = defaultdict(list)
    for change in changes:
        for player_id in (change.new.winner_id, change.new.loser_id):
            if player_id not in listed:
                changes_by_outsider[player_id].append(change)
    if not changes_by_outsider:
        return

    may_add = events.may_change(tx, tx.actor, draw.event.id)
    is_adding = may_add and ADD_ENTRANTS in tx.accepted
    names = players.names_of(tx, changes_by_outsider)
    for player_id, own_changes in changes_by_outsider.items():
        asked = _question(names[player_id], event_class.name or draw.event.name, may_add=may_add)
        tx.ask(replace(asked, row=own_changes[0].row, is_answered=is_adding))
        if not is_adding:
            for change in own_changes:
                change.new = replace(change.new, casual=True)  # A copy, so that a sender's version stays as sent.
    if is_adding:
        tournaments.add_late_entrants(tx, draw, event_class.name, list(changes_by_outsider))


def _question(name: str, where: str, *, may_add: bool) -> Fault:
    """Word the question about one outsider. Only the host is offered to add the player."""
    if may_add:
        asked = question(
            "not_an_entrant",
            "{name} is not on the list of entrants for {where}. Is it a late entrant, or a match outside the draw?",
            name=name,
            where=where,
        )
        return asked.offering(_ADD, CASUAL)
    asked = question(
        "not_an_entrant",
        "{name} is not on the list of entrants for {where}. If it is a late entrant, ask the host to add the player.",
        name=name,
        where=where,
    )
    return asked.offering(CASUAL)
