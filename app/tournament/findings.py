"""What cannot be right in a draw. All of it is warnings, and none is ever a refusal."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice

from app.faults import Fault, Phrase, warning
from app.tournament.bouts import names_of, players_of
from app.tournament.classes import EventClass
from app.tournament.labels import caseless_key, kind_of
from app.tournament.qualifying import FEEDER_KINDS
from app.tournament.stage_forms.verdict import Doubt
from app.tournament.stages import Placing, Stage, clashing_byes

_MOST_PLAYERS_NAMED = 20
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
    """Return what a finding's sentence starts with, such as "NM · Gruppe A: ", or nothing without any label."""
    location = " · ".join(filter(None, labels))
    return f"{location}: " if location else ""


def doubts_about(event_class: EventClass, stage: Stage, *, is_over: bool, event: str | None = None) -> Iterator[Doubt]:
    """Yield the doubts about a stage's entered places, and unless those settle it, about its matches.

    Each sentence starts with the names of the event, the class and the stage.
    """
    prefix = location_prefix(event, event_class.name, stage.name)
    doubts: list[Doubt] = []
    if stage.is_entered:
        doubts += _doubts_about_entered_places(stage)
    if event_class.league:  # Its table follows the matches, whatever places are entered.
        doubts += stage.verdict.doubts
    elif not stage.is_settled_by_host:
        doubts += _doubts_about_matches(stage, is_over)
        doubts += islice(_doubts_about_no_shows(stage), _MOST_PLAYERS_NAMED)
        doubts += islice(_doubts_about_outsiders(event_class, stage), _MOST_PLAYERS_NAMED)
    for finding, match_ids in doubts:
        if finding.code == "missing_match" and event_class.main:
            # That a group lacks a match is said with the first match of the playoff.
            match_ids = tuple(bout.id for bout in event_class.main.bouts[:1])
        yield Doubt(_with_prefix(finding, prefix), match_ids)


def _with_prefix(finding: Fault, prefix: str) -> Fault:
    """Return the finding with `prefix` as the `{where}` that its sentence starts with."""
    return replace(finding, text=Phrase(finding.text.template, {"where": prefix, **finding.text.values}))


def doubts_about_labels(
    event_class: EventClass, others: Sequence[EventClass], event: str | None = None
) -> Iterator[Doubt]:
    """Yield a doubt for each stage whose matches seem to have the wrong class or stage label.

    Those are matches without a class where another class has a list of entrants, and a qualifying stage with an
    unknown label beside a group or a qualifying stage that the host has declared. So are those of one in two groups.
    """
    yield from islice(_doubts_about_groups(event_class, event), _MOST_PLAYERS_NAMED)
    declared = {caseless_key(stage.stage) for stage in event_class.declarations.declared}
    has_declared_qualifying = any(
        stage.kind in FEEDER_KINDS and caseless_key(stage.name) in declared for stage in event_class.stages
    )
    lacks_class = (
        event_class.name is None
        and not event_class.declarations.entrants
        and any(other.declarations.entrants for other in others)
    )
    for stage in event_class.stages:
        if not stage.bouts or stage.is_casual:
            continue
        match_ids = tuple(bout.id for bout in stage.bouts)
        prefix = location_prefix(event, event_class.name, stage.name)
        has_unknown_label = caseless_key(stage.name) not in declared and kind_of(stage.name) == "main"
        if lacks_class:
            finding = warning(
                "no_class",
                "{where}Match {match_id} has no class, and counts in none.",
                where=prefix,
                match_id=match_ids[-1],
            )
            yield Doubt(finding, match_ids)
        elif has_declared_qualifying and stage.kind == "qualifying" and has_unknown_label:
            finding = warning(
                "unknown_stage",
                "{where}Match {match_id} is in none of the stages that the host has declared. Check its stage.",
                where=prefix,
                match_id=match_ids[-1],
            )
            yield Doubt(finding, match_ids)


def _doubts_about_groups(event_class: EventClass, event: str | None) -> Iterator[Doubt]:
    """Yield a doubt for each player who is in two groups.

    A group of only such players is a second phase. That is sound if a main stage is to give the class its places.
    """
    groups = [stage for stage in event_class.stages if stage.kind == "group" and not stage.is_entered]
    group_counts = Counter(player for group in groups for player in players_of(group.bouts))
    if event_class.main:
        groups = [group for group in groups if any(group_counts[player] == 1 for player in players_of(group.bouts))]
    homes: dict[int, Stage] = {}
    for group in groups:
        for player, name in names_of(group.bouts).items():
            home = homes.setdefault(player, group)
            if home is not group:
                finding = warning(
                    "two_groups",
                    "{where}{name} plays in both {one} and {other}. Check the stage of those matches.",
                    where=location_prefix(event, event_class.name),
                    name=name,
                    one=home.title,
                    other=group.title,
                    player_id=player,
                )
                yield Doubt(finding, tuple(bout.id for bout in (*home.bouts, *group.bouts) if player in bout.pair))


def _doubts_about_no_shows(stage: Stage) -> Iterator[Doubt]:
    """Yield a doubt for each of a few entrants who have not played, if all others have played down to one.

    They may have had byes all the way, or have stayed away.
    """
    have_played = players_of(stage.bouts)
    if stage.form != "knockout" or stage.finished or len(have_played - (stage.verdict.out or set())) != 1:
        return
    absent = [placing for placing in stage.placings if placing.player_id not in have_played]
    if 2 * len(absent) >= len(have_played):
        return
    for placing in absent:
        finding = warning(
            "has_not_played",
            "{where}There is no winner yet, since {name} has not played. "
            "If the player has not come, say so under Entrants.",
            name=placing.name,
            player_id=placing.player_id,
        )
        yield Doubt(finding, (stage.bouts[-1].id,))


def _doubts_about_outsiders(event_class: EventClass, stage: Stage) -> Iterator[Doubt]:
    """Yield a doubt for each player who has a match in the draw, and is not on the class's list of entrants."""
    if stage.is_casual or not event_class.is_for_entrants_only(stage.name):
        return
    listed = {entrant.player_id for entrant in event_class.declarations.entrants}
    casual_ids = {bout.id for bout in stage.verdict.casual}
    drawn = [bout for bout in stage.bouts if bout.id not in casual_ids]
    for player, name in names_of(drawn).items():
        if player not in listed:
            match_ids = tuple(bout.id for bout in drawn if player in bout.pair)
            finding = warning(
                "not_an_entrant",
                "{where}{name} plays match {match_id}, and is not on the list of entrants. "
                "Add the player to the list, or mark the match as outside the draw.",
                name=name,
                match_id=match_ids[0],
            )
            yield Doubt(finding, match_ids)


def _doubts_about_matches(stage: Stage, is_over: bool) -> Iterator[Doubt]:
    """Yield the stage form's own doubts, and those about an unclear stage, clashing byes and a missing winner."""
    yield from stage.verdict.doubts
    if stage.is_unclear and not stage.is_casual:
        yield Doubt(_UNCLEAR)
    for bye, bout in clashing_byes(stage.bouts, stage.byes).items():
        finding = warning(
            "bye_and_match",
            "{where}{name} has a bye in the round of match {match_id}, so the bye does not count.",
            name=bye.name,
            match_id=bout.id,
        )
        yield Doubt(finding, (bout.id,))
    puts_players_out = stage.verdict.out is not None
    if is_over and stage.is_declared and puts_players_out and stage.bouts and not stage.finished:
        yield Doubt(_NO_WINNER)


def _doubts_about_entered_places(stage: Stage) -> Iterator[Doubt]:
    """Yield a doubt about the first two players whom the entered places put in another order than the matches do.

    In a table they may break any tie on wins.
    """
    if stage.has_teams:
        return
    by_matches = stage.verdict.places
    goes_by_wins = stage.form == "table" and not stage.verdict.trees

    def merit(placing: Placing) -> int:
        """Return how the player did by the matches. The lowest is the best."""
        return -placing.wins if goes_by_wins else by_matches[placing.player_id]

    comparable = [placing for placing in stage.placings if placing.place and placing.player_id in by_matches]
    worst_above: Placing | None = None
    for _, group in groupby(comparable, lambda placing: placing.place):
        sharing = sorted(group, key=merit)
        best, worst = sharing[0], sharing[-1]
        if worst_above and merit(best) < merit(worst_above):
            yield _places_contradicted(stage, worst_above, best)
            return
        if worst_above is None or merit(worst) > merit(worst_above):
            worst_above = worst


def _places_contradicted(stage: Stage, above: Placing, below: Placing) -> Doubt:
    """Return the doubt that two players are entered in the wrong order. It concerns all the matches of both."""
    finding = warning(
        "places_contradicted",
        "{where}The entered places put {one} above {other}, and the matches say the opposite. "
        "Correct one of them, or let the places follow from the matches.",
        one=above.name,
        other=below.name,
        one_id=above.player_id,
        other_id=below.player_id,
    )
    both = {above.player_id, below.player_id}
    return Doubt(finding, tuple(bout.id for bout in stage.bouts if bout.pair & both))
