"""Reading an event that has teams: all its matches are one class with one stage, in which a squad shares a place."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations

from app.faults import warning
from app.tournament.arranging import StageDraft
from app.tournament.bouts import Bout, in_rounds
from app.tournament.classes import EventClass
from app.tournament.declarations import Declarations, EnteredPlace, EnteredStage
from app.tournament.labels import class_key
from app.tournament.league.doubts import doubts_about_league
from app.tournament.league.fixtures import LeagueSetup
from app.tournament.league.standings import League, read_league
from app.tournament.places import Places
from app.tournament.reading import read_classes
from app.tournament.stage_forms.verdict import Doubt, Verdict
from app.tournament.stages import LAST, NameOrder, Placing, Stage, build_stage, lay_over, with_prizes

_NO_WINNER = warning(
    "no_winner",
    "{where}The last day has passed, and the league lacks fixtures, so it has no winner. "
    "Enter those that are missing, move the last day, or say that the last round is played.",
)


def read_league_classes(
    setup: LeagueSetup, bouts: Sequence[Bout], declarations: Declarations, *, is_over: bool, order: NameOrder
) -> list[EventClass]:
    """Return the league as a class, and after it any other class for which places are entered.

    The league has a class's name if its matches name just one.
    """
    names = {class_key(bout.event_class): bout.event_class for bout in reversed(bouts) if bout.event_class}
    name = next(iter(names.values())) if len(names) == 1 else None
    own_keys = {"", class_key(name)}
    own = declarations._replace(
        entered=[stage for stage in declarations.entered if class_key(stage.event_class) in own_keys],
        titles=[title for title in declarations.titles if class_key(title.event_class) in own_keys],
    )
    league = read_league(setup, bouts, order)
    main = _main_stage(league, bouts, own, is_over, order)
    beside = [
        build_stage(StageDraft([stage.stage], "side", entered=stage), "table", Verdict({}, []), {}, order)
        for stage in own.entered
        if stage.stage
    ]
    league_class = EventClass(name, [main, *beside], main, main.placings, own, None, bool(name), league=league)

    others = [stage for stage in declarations.entered if stage not in own.entered]
    other_keys = {class_key(stage.event_class) for stage in others}
    titles = [title for title in declarations.titles if class_key(title.event_class) in other_keys]
    other_classes = read_classes([], Declarations(entered=others, titles=titles), is_over=is_over, order=order)
    return [league_class, *(replace(event_class, is_default=False) for event_class in other_classes)]


def _main_stage(
    league: League, bouts: Sequence[Bout], declarations: Declarations, is_over: bool, order: NameOrder
) -> Stage:
    """Return the league's stage. Nobody has a place until it is finished, but for those that the host has entered."""
    counted_ids = {bout.id for fixture in league.fixtures for bout in fixture.bouts}
    has_ended = any(stage.finished for stage in declarations.declared if not stage.stage)
    is_finished = bool(counted_ids) and (has_ended or league.is_played_out(is_over=is_over))
    ranks = {row.team_id: row.rank for row in league.table}
    standing = {player_id: ranks[team.id] for player_id, (_, team) in league.setup.members().items()}

    entered = next((stage for stage in declarations.entered if not stage.stage), None)
    fixed = _entered_team_places(league, entered)
    doubts = [*doubts_about_league(league), *_doubts_about_entered_places(league, fixed)]
    if is_over and counted_ids and not is_finished and 1 not in fixed.values():
        doubts.append(Doubt(_NO_WINNER))
    verdict = Verdict(
        standing,
        in_rounds([bout for bout in bouts if bout.id in counted_ids]),
        places=standing if is_finished else {},
        is_proved=True,
        is_finished=is_finished,
        doubts=doubts,
        casual=[bout for bout in bouts if bout.id not in counted_ids],
    )
    places = lay_over(fixed, ranks) if is_finished else fixed
    placings = sorted(
        _placings(league, places, entered),
        key=lambda each: (
            each.place or LAST,
            standing.get(each.player_id, LAST),
            order(each.team or ""),
            order(each.name),
        ),
    )
    return Stage(
        name=None,
        labels=[None],
        kind="main",
        form="table",
        is_declared=True,
        is_casual=False,
        placings=list(with_prizes(placings, entered)),
        bouts=list(bouts),
        byes=[],
        verdict=verdict,
        entered=entered,
    )


def _entered_team_places(league: League, entered: EnteredStage | None) -> Places:
    """Return the places that the host has entered, by team id. A team has the best of its players' places."""
    team_of = {player_id: team for player_id, (_, team) in league.setup.members().items()}
    worst_first = sorted(entered.places if entered else (), key=lambda entry: -entry.place)
    return {team_of[entry.player_id].id: entry.place for entry in worst_first if entry.player_id in team_of}


def _placings(league: League, places: Places, entered: EnteredStage | None) -> Iterator[Placing]:
    """Yield a placing for each player in a squad, with the team's place, and for others who have an entered place."""
    entries: dict[int, EnteredPlace] = {entry.player_id: entry for entry in entered.places} if entered else {}
    records = {scorer.player_id: (scorer.wins, scorer.losses) for scorer in league.top_scorers}
    for player_id, (name, team) in league.setup.members().items():
        wins, losses = records.get(player_id, (0, 0))
        prize = entries.pop(player_id).prize if player_id in entries else None
        yield Placing(places.get(team.id), player_id, name, wins, losses, team.name, prize)
    for entry in entries.values():
        yield Placing(entry.place, entry.player_id, entry.name, 0, 0, entry.team, entry.prize)


def _doubts_about_entered_places(league: League, fixed: Places) -> Iterator[Doubt]:
    """Yield a doubt about the first two teams that the entered places put in another order than their points do."""
    places = lay_over(fixed, {row.team_id: row.rank for row in league.table})
    for above, below in permutations(league.table if fixed else (), 2):
        if places[above.team_id] < places[below.team_id] and above.points < below.points:
            finding = warning(
                "places_contradicted",
                "{where}The entered places put {one} above {other}, and the matches say the opposite. "
                "Correct one of them, or let the places follow from the matches.",
                one=above.team,
                other=below.team,
            )
            yield Doubt(finding, tuple(bout.id for fixture in league.fixtures for bout in fixture.bouts))
            return
