"""What cannot be right in a draw. None of it is ever a refusal."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from app.faults import Fault, warning
from app.tournament.bouts import Bout, rounds_of
from app.tournament.classes import EventClass, Stage
from app.tournament.rounds import BRONZE, FINAL, Phase, Round
from app.tournament.table import missing_meetings


class Doubt(NamedTuple):
    fault: Fault
    match_ids: tuple[int, ...]
    """Saving one of these gives the fault as a warning."""


def where(*labels: str | None) -> str:
    """What a finding's sentence starts with."""
    return f"{named}: " if (named := " · ".join(filter(None, labels))) else ""


def doubts_about(event_class: EventClass, *, is_over: bool, event: str | None = None) -> Iterator[Doubt]:
    """Entered places settle a stage. A group lacks nothing until the event is over or the main stage has begun."""
    main_starts = tuple(bout.id for bout in event_class.main.bouts[:1]) if event_class.main else ()
    for stage in (each for each in event_class.stages if not each.is_entered):
        start = where(event, event_class.name, stage.name)
        if stage.knockout and stage.knockout.has_names:
            rounds = rounds_of(stage.bouts)
            yield from _too_many(stage.bouts, rounds, start)
            yield from _playing_on(stage.bouts, rounds, start)
        elif stage.kind == "group" and stage.bouts and not stage.finished and (is_over or main_starts):
            yield Doubt(_missing(stage, start), main_starts)


def _too_many(bouts: list[Bout], rounds: dict[int, Round], start: str) -> Iterator[Doubt]:
    named = defaultdict(list)
    for bout in (each for each in bouts if each.id in rounds and rounds[each.id].phase is Phase.KNOCKOUT):
        named[rounds[bout.id]].append(bout)
    for each, played in named.items():
        if len(played) <= (room := -each.step // 2):
            continue
        if each == FINAL:
            found = warning(
                "second_final",
                "{where}Match {match_id} is a second final, after match {first}. "
                "Check the class, the stage and the round.",
                where=start,
                match_id=played[1].id,
                first=played[0].id,
            )
        else:
            found = warning(
                "crowded_round",
                "{where}“{round}” has {count} matches, and room for {room}. Check the class, the stage and the round.",
                where=start,
                round=played[0].round,
                count=len(played),
                room=room,
            )
        yield Doubt(found, tuple(bout.id for bout in played))


def _playing_on(bouts: list[Bout], rounds: dict[int, Round], start: str) -> Iterator[Doubt]:
    """One who loses and then wins in the same round has re-entered."""
    ways = defaultdict(list)
    for bout in sorted((each for each in bouts if each.id in rounds), key=lambda each: rounds[each.id]):
        ways[bout.winner_id].append(bout)
        ways[bout.loser_id].append(bout)
    for player, way in ways.items():
        won = {rounds[bout.id] for bout in way if bout.winner_id == player}
        loss = None
        for bout in way:
            now = rounds[bout.id]
            if loss and now > rounds[loss.id] and not (now == BRONZE and rounds[loss.id].step == -4):
                found = warning(
                    "plays_on_after_loss",
                    "{where}{name} lost match {lost} in “{round}”, and plays on in match {match_id}. "
                    "Check the winner, the stage and the round.",
                    where=start,
                    name=loss.loser,
                    lost=loss.id,
                    round=loss.round,
                    match_id=bout.id,
                )
                yield Doubt(found, (loss.id, bout.id))
                break
            if now not in won and now.phase is not Phase.NUMBERED:
                loss = bout


def _missing(stage: Stage, start: str) -> Fault:
    count, pairs = missing_meetings(stage.bouts)
    names = {each.player_id: each.name for each in stage.placings}
    one, other = next(pairs)
    return warning(
        "missing_match",
        "{where}{one} and {other} have not met, and the group lacks {count:match|matches} in all. "
        "Enter a match that was not played as a walkover, or enter the places.",
        where=start,
        one=names[one],
        other=names[other],
        count=count,
    )
