"""What cannot be right in a draw. None of it is ever a refusal."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from app.faults import Phrase, warning
from app.tournament.classes import EventClass
from app.tournament.labels import caseless_key, kind_of
from app.tournament.stage_forms.verdict import Doubt
from app.tournament.stages import Placing, Stage, clashing_byes

_UNCLEAR = warning(
    "unclear_form",
    "{where}The matches do not show how this is played, so it has no places. "
    "The host can choose its form, or enter the places.",
)
_NO_WINNER = warning(
    "no_winner",
    "{where}The event is over, and the matches give no winner. Enter those that are missing, or the places.",
)


def location_prefix(*labels: str | None) -> str:
    """What a finding's sentence starts with."""
    return f"{named}: " if (named := " · ".join(filter(None, labels))) else ""


def doubts_about(event_class: EventClass, stage: Stage, *, is_over: bool, event: str | None = None) -> Iterator[Doubt]:
    """That a group lacks a match is said with the first match of the playoff."""
    start, main = location_prefix(event, event_class.name, stage.name), event_class.main
    for found, match_ids in _of_entered_places(stage) if stage.is_entered else _of_the_matches(stage, is_over):
        if found.code == "missing_match" and main:
            match_ids = tuple(bout.id for bout in main.bouts[:1])
        yield Doubt(replace(found, text=Phrase(found.text.template, {"where": start, **found.text.values})), match_ids)


def doubts_about_labels(
    event_class: EventClass, others: Sequence[EventClass], event: str | None = None
) -> Iterator[Doubt]:
    """Matches without a class where each class has its list, and a qualifying stage that the host has not declared."""
    declared = {caseless_key(each.stage) for each in event_class.declarations.declared}
    qualifying = [each for each in event_class.stages if each.kind == "qualifying"]
    has_plan = any(caseless_key(each.name) in declared for each in qualifying)
    lacks_class = (
        event_class.name is None
        and not event_class.declarations.entrants
        and any(x.declarations.entrants for x in others)
    )
    for stage in (each for each in event_class.stages if each.bouts and not each.is_casual):
        ids, start = tuple(bout.id for bout in stage.bouts), location_prefix(event, event_class.name, stage.name)
        if lacks_class:
            found = warning(
                "no_class", "{where}Match {match_id} has no class, and counts in none.", where=start, match_id=ids[-1]
            )
            yield Doubt(found, ids)
        elif (
            has_plan
            and stage in qualifying
            and caseless_key(stage.name) not in declared
            and kind_of(stage.name) == "main"
        ):
            found = warning(
                "unknown_stage",
                "{where}Match {match_id} is in none of the stages that the host has declared. Check its stage.",
                where=start,
                match_id=ids[-1],
            )
            yield Doubt(found, ids)


def _of_the_matches(stage: Stage, is_over: bool) -> Iterator[Doubt]:
    yield from stage.verdict.doubts
    if stage.is_unclear and not stage.is_casual:
        yield Doubt(_UNCLEAR)
    for bye, bout in clashing_byes(stage.bouts, stage.byes).items():
        both = warning(
            "bye_and_match",
            "{where}{name} has a bye in the round of match {match_id}, so the bye does not count.",
            name=bye.name,
            match_id=bout.id,
        )
        yield Doubt(both, (bout.id,))
    if is_over and stage.is_declared and stage.verdict.out is not None and stage.bouts and not stage.finished:
        yield Doubt(_NO_WINNER)


def _of_entered_places(stage: Stage) -> Iterator[Doubt]:
    """They settle all else. In a table they may break any tie on wins."""
    derived = stage.verdict.places
    is_by_wins = stage.form == "table" and not stage.verdict.trees

    def merit(each: Placing) -> int:
        return -each.wins if is_by_wins else derived[each.player_id]

    known, worst = [x for x in stage.placings if x.place and x.player_id in derived and not stage.has_teams], None
    for _, group in groupby(known, lambda each: each.place):
        sharing = sorted(group, key=merit)
        if worst and merit(sharing[0]) < merit(worst):
            found = warning(
                "places_contradicted",
                "{where}The entered places put {one} above {other}, and the matches say the opposite. "
                "Correct one of them, or let the places follow from the matches.",
                one=worst.name,
                other=sharing[0].name,
                one_id=worst.player_id,
                other_id=sharing[0].player_id,
            )
            both = {worst.player_id, sharing[0].player_id}
            yield Doubt(found, tuple(bout.id for bout in stage.bouts if bout.pair & both))
            return
        worst = max(filter(None, (worst, sharing[-1])), key=merit)
