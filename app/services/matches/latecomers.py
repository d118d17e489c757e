"""The question about a *latecomer*, who meets the winner of a cup that has no list of entrants.

`tournament.latecomers` has the rule. The answers are those for an outsider: a late entrant, or a casual match.
"""

from collections import defaultdict
from dataclasses import replace

from sqlalchemy import select

from app.db import bulk, tables
from app.faults import Choice, Fault, phrase, question
from app.services import events, tournaments
from app.services.core.archive import Reading, Writing
from app.services.core.fields import ADD_ENTRANTS
from app.services.ledger import ORDER
from app.services.matches.outsiders import CASUAL, enters_a_draw
from app.services.matches.plans import Change
from app.tournament.bouts import Bout
from app.tournament.labels import caseless_key, class_key
from app.tournament.latecomers import latecomers_in

_IN_THE_DRAW = Choice(phrase("A late entrant: the match is in the draw"), "entrant", "add", is_for_all=True)


def ask_about_latecomers(tx: Writing, changes: list[Change]) -> None:
    """Ask about each latecomer whom some written changes bring into a draw. Follow the answer."""
    entering = {change.new.id: change for change in changes if change.new.event_id and enters_a_draw(change)}
    event_ids = _events_where_a_newcomer_meets_a_winner(tx, entering)
    if not event_ids:
        return
    is_in_the_draw = ADD_ENTRANTS in tx.accepted
    for draw in tournaments.draws_of(tx, list(events.by_id(tx, event_ids).values())):
        for event_class in draw.classes:
            found = {player: bout for player, bout in latecomers_in(event_class).items() if bout.id in entering}
            for player_id, first in found.items():
                asked = _question(player_id, first, event_class.name or draw.event.name)
                tx.ask(replace(asked, row=entering[first.id].row, is_answered=is_in_the_draw))
            if event_class.main and not is_in_the_draw:
                for bout in event_class.main.bouts:
                    if bout.id in entering and not bout.pair.isdisjoint(found):
                        _mark_as_casual(tx, entering[bout.id])


def _events_where_a_newcomer_meets_a_winner(tx: Reading, entering: dict[int, Change]) -> set[int]:
    """Return the events in which one of some matches is a player's first in its stage, against one who has won before.

    `entering` has the changes by match id. Only their players' matches are read, so an ordinary match reads no draw.
    """
    if not entering:
        return set()
    matches = tables.matches.c
    player_ids = {player for change in entering.values() for player in (change.new.winner_id, change.new.loser_id)}
    query = select(
        matches.id, matches.event_id, matches.event_class, matches.stage, matches.winner_id, matches.loser_id
    ).where(
        matches.event_id.in_({change.new.event_id for change in entering.values()}),
        matches.winner_id.in_(player_ids) | matches.loser_id.in_(player_ids),
        matches.casual.is_not(True),
        ~matches.voided,
    )
    found = set()
    winners_by_event: dict[int, set[int]] = defaultdict(set)
    players_by_stage: dict[tuple[int, str, str], set[int]] = defaultdict(set)
    for match_id, event_id, class_name, stage, winner_id, loser_id in bulk.plain_rows(tx.db, query.order_by(*ORDER)):
        have_played = players_by_stage[event_id, class_key(class_name), caseless_key(stage)]
        have_won = winners_by_event[event_id]
        for one, other in ((winner_id, loser_id), (loser_id, winner_id)):
            if match_id in entering and one not in have_played and other in have_won:
                found.add(event_id)
        have_played.update((winner_id, loser_id))
        have_won.add(winner_id)
    return found


def _question(player_id: int, first: Bout, where: str) -> Fault:
    """Word the question about one latecomer, whose first bout is `first`."""
    name, winner = (first.winner, first.loser) if player_id == first.winner_id else (first.loser, first.winner)
    asked = question(
        "not_an_entrant",
        "By the earlier matches, {winner} has won {where}, and {name} has not played there. "
        "Is it a late entrant, or a match outside the draw?",
        name=name,
        winner=winner,
        where=where,
    )
    return asked.offering(_IN_THE_DRAW, CASUAL)


def _mark_as_casual(tx: Writing, change: Change) -> None:
    """Put a written match outside the draw, both in the archive and in its change."""
    change.new = replace(change.new, casual=True)  # A copy, so that a sender's version stays as sent.
    tx.update(tables.matches, change.new.id, casual=True)
