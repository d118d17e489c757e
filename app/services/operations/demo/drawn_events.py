"""The demo's events that are drawn here: a cup that is over, an evening under way, a coming cup, and a team league."""

import random
from datetime import date, timedelta

from app.language import language
from app.services import (
    drawing,
    events,
    matches,
    tournaments,
)
from app.services.core.archive import Writing
from app.services.core.fields import parse
from app.services.operations.demo.inventing import CLUBS, InventedPlayer, play_match


def add_drawn_events(
    tx: Writing, dice: random.Random, field: list[InventedPlayer], member_ids: list[int], *, visitor_ids: list[int]
) -> None:
    """Draw and play last week's cup with its consolation, and two rounds of today's evening, whose third is drawn.

    The club's members play in both, and the visitors only today. Next week's cup is announced, and not yet drawn.
    """
    last_week = tx.today - timedelta(7)
    cup = drawing.Way(way="knockout", length=7, final_length=9, consolation=True)
    cup_id = _add_event_to_draw(tx, "Demo Klubbcup", last_week, member_ids, cup)
    while not _is_played_out(tx, cup_id):
        _draw(tx, dice, cup_id)
        while _open_pairings(tx, cup_id):
            _play_open_pairings(tx, dice, cup_id, last_week, field)

    evening = drawing.Way(way="double_elimination", length=5)
    evening_id = _add_event_to_draw(tx, "Demo Klubbkveld", tx.today, member_ids + visitor_ids, evening)
    for _ in range(2):
        _draw(tx, dice, evening_id)
        _play_open_pairings(tx, dice, evening_id, tx.today, field)
    _draw(tx, dice, evening_id)
    _add_event_to_draw(tx, "Demo Lyncup", tx.today + timedelta(7), member_ids, drawing.Way(way="knockout", length=3))


def add_team_league(tx: Writing, dice: random.Random, field: list[InventedPlayer]) -> None:
    """Add a league of the four clubs' teams, which meet home and away each week, and play four of its six rounds.

    The last of those fixtures lacks a match.
    """
    first_day = tx.today - timedelta(24)
    new = events.NewEvent(
        name="Demo Lagserie", starts_on=first_day, ends_on=first_day + timedelta(weeks=5), club_id=tx.actor.club_id
    )
    event_id = events.add(tx, new).id
    teams = [{"name": club, "players": [player.name for player in field if player.club == club][:5]} for club in CLUBS]
    tournaments.set_teams(tx, event_id, parse(tournaments.NewTeams, {"teams": teams}))
    tournaments.draw_schedule(tx, event_id, tournaments.NewSchedule(), dice)
    reports = []
    for fixture in tournaments.require_league(tournaments.draw_of(tx, event_id)).fixtures[:8]:
        home, away = (dice.sample(sorted(team.squad), fixture.size) for team in (fixture.home, fixture.away))
        for one_id, other_id in zip(home, away, strict=True):
            match = play_match(dice, field[one_id - 1], field[other_id - 1], 13)
            report = {
                "played_on": first_day + timedelta(weeks=int(fixture.round or 1) - 1),
                "winner": match.winner.name,
                "loser": match.loser.name,
                "length": match.length,
                "winner_score": match.length,
                "loser_score": match.loser_score,
                "event_id": event_id,
                "round": fixture.round,
            }
            reports.append(report)
    batch = matches.MatchBatch.model_validate({"matches": reports[:-1]})
    matches.record_batch(tx, batch, matches.BatchOptions(rematch_row=list(range(1, len(reports)))))


def _add_event_to_draw(tx: Writing, name: str, day: date, entrant_ids: list[int], way: drawing.Way) -> int:
    """Add an event of the actor's club, with its entrants and its stages, and return its id."""
    new = events.NewEvent(
        name=name,
        starts_on=day,
        club_id=tx.actor.club_id,
        venue="Demo Kafé, Oslo",
        starts_at="18:30",
        link="https://example.org/klubben",
        for_members=True,
    )
    event = events.add(tx, new)
    tournaments.list_entrants(tx, event.id, parse(tournaments.NewEntrants, {"players": entrant_ids}))
    tournaments.declare_stages(tx, event.id, parse(tournaments.NewStages, {"stages": way.stages(language("nb"))}))
    return event.id


def _draw(tx: Writing, dice: random.Random, event_id: int) -> None:
    """Make the next draw of an event that has one class."""
    which, answers = drawing.WhichClass(), drawing.DrawAnswers()
    drawing.make_draw(tx, event_id, which, answers, drawing.propose_draw(tx, event_id, which, answers, dice))


def _is_played_out(tx: Writing, event_id: int) -> bool:
    """Return whether nothing more is to be drawn or played in an event that has one class."""
    (event_class,) = tournaments.draw_of(tx, event_id).classes
    return drawing.play_to_draw(event_class).is_finished


def _open_pairings(tx: Writing, event_id: int) -> list[drawing.ListedPairing]:
    """Return the event's pairings that are to be played now."""
    return drawing.list_pairings(tx, event_id, parse(drawing.PairingFilter, {"open": True}))


def _play_open_pairings(
    tx: Writing, dice: random.Random, event_id: int, day: date, field: list[InventedPlayer]
) -> None:
    """Record a result for each of the event's pairings that is open now."""
    for pairing in _open_pairings(tx, event_id):
        one, other = (field[player.id - 1] for player in pairing.players)
        match = play_match(dice, one, other, pairing.length)
        result = drawing.PairingResult(
            winner=match.winner.name, played_on=day, winner_score=match.length, loser_score=match.loser_score
        )
        drawing.record_result(tx, pairing.id, result, drawing.ResultAnswers())
