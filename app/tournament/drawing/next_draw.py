"""What pressing Draw does: it makes every pairing that can be made now, in all the stages of a class."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from app.faults import ConflictError, Fault, fault
from app.tournament.drawing.bracket import draw_bracket
from app.tournament.drawing.chance import Chance, shuffled
from app.tournament.drawing.mending import mend
from app.tournament.drawing.play import Play, Qualifiers
from app.tournament.drawing.playoff import seed_playoff
from app.tournament.drawing.programme import StageRules
from app.tournament.drawing.rounds import fill_round, room_for_matches
from app.tournament.drawing.schedule import deal_into_groups, draw_schedule
from app.tournament.drawing.stage_play import StagePlay
from app.tournament.pairings import Pairing

MOST_ENTRANTS = 512
MOST_IN_A_SCHEDULE = 64


def stages_to_draw(play: Play) -> list[StagePlay]:
    """Return the stages that have something to draw now. This pairs nobody, so it is quick."""
    if not play.pairings:
        return list(play.first) if len(_starters(play)) > 1 else []
    stages = [stage for stage in play.stages if _next_round_of(play, stage)]
    has_qualifiers = any(each.sure or each.tied for each in play.qualifiers)
    if play.main and has_qualifiers and not play.main.pairings:
        stages.append(play.main)
    return stages


def _starters(play: Play) -> set[int]:
    """Return the entrants who have not withdrawn."""
    return set(play.entrants) - set(play.withdrawn)


def _next_round_of(play: Play, stage: StagePlay) -> int | None:
    """Return the number of the round in which a stage that is drawn anew can have more matches now, or None.

    A stage that takes losers pairs them as they come. Any other waits until its round is over.
    """
    takes_losers = stage is play.fighter or stage is play.consolation
    is_closed = stage.rules.leads_on and play.has_playoff_begun
    if stage.rules.method not in ("swiss", "elimination") or stage.is_finished or is_closed:
        return None
    if not takes_losers and (stage.open_pairings or not stage.pairings):
        return None
    number = stage.last_round if stage.open_pairings else stage.last_round + 1
    return number if room_for_matches(stage, number) else None


def why_nothing_to_draw(play: Play) -> Fault:
    """Return the fault that says why no stage has anything to draw."""
    if not play.pairings:
        return fault("nothing_to_draw", "A draw needs at least two entrants.")
    if play.open_pairings:
        return fault("nothing_to_draw", "Nothing can be drawn until more results are in.")
    return fault("nothing_to_draw", "The class is finished, so there is nothing to draw.")


def ties_to_settle(play: Play) -> list[Qualifiers]:
    """Return the ties for a last seat, if the playoff is what is to be drawn."""
    if play.main is None or play.main.pairings:
        return []
    return [each for each in play.qualifiers if each.tied]


def draw_next(play: Play, ratings: Mapping[int, float], chance: Chance, goes_on: Collection[int] = ()) -> Play:
    """Return the class with its next draw made, or refuse if there is nothing to draw.

    `ratings` are for a stage that is seeded. `goes_on` settles ties for a last seat, which otherwise go by lot. Where a
    draw gives only byes, the next is made with it, unless that has a tie to settle.
    """
    if not stages_to_draw(play):
        raise ConflictError(why_nothing_to_draw(play))
    draw = play.last_draw + 1
    while True:
        play = mend(_draw_once(play, draw, ratings, chance, goes_on), chance)
        gives_a_match = any(pairing.draw == draw for pairing in play.open_pairings)
        if gives_a_match or ties_to_settle(play) or not stages_to_draw(play):
            return play


def _draw_once(play: Play, draw: int, ratings: Mapping[int, float], chance: Chance, goes_on: Collection[int]) -> Play:
    """Return the class with new pairings in each stage that has something to draw."""
    if not play.pairings:
        return play.with_pairings(_draw_first_stages(play, draw, ratings, chance))
    drawn = play
    for stage in stages_to_draw(play):
        if number := _next_round_of(play, stage):
            pairings = fill_round(stage, number, draw, chance)
        else:
            pairings = _draw_start(stage.rules, seed_playoff(play.qualifiers, goes_on, chance), draw, chance)
        drawn = drawn.with_stage(stage.rules, pairings)
    return drawn


def _draw_first_stages(play: Play, draw: int, ratings: Mapping[int, float], chance: Chance) -> list[Pairing]:
    """Return the first pairings of the groups, or of the one stage that all start in. Refuse too many entrants."""
    seeds = shuffled(_starters(play), chance)
    if len(seeds) > MOST_ENTRANTS:
        raise ConflictError(too_many_entrants())
    first = play.programme.first
    if any(rules.is_seeded for rules in first):
        seeds.sort(key=lambda player: -ratings[player])
    groups = deal_into_groups(seeds, len(first))
    return [
        pairing
        for rules, players in zip(first, groups, strict=True)
        for pairing in _draw_start(rules, players, draw, chance)
    ]


def _draw_start(rules: StageRules, seeds: Sequence[int], draw: int, chance: Chance) -> list[Pairing]:
    """Return the pairings that a stage begins with, for players who are given with the best seed first."""
    if rules.method == "bracket":
        return draw_bracket(rules, seeds, draw)
    if rules.method == "schedule" or len(seeds) == 1:
        if len(seeds) > MOST_IN_A_SCHEDULE:
            raise ConflictError(too_many_in_a_schedule())
        return draw_schedule(rules, seeds, draw)
    empty = StagePlay(replace(rules, advance=1), [], withdrawn=[], newcomers=frozenset(seeds))
    return fill_round(empty, 1, draw, chance)


def too_many_entrants() -> Fault:
    """Return the fault that a class is too large to be drawn."""
    return fault("too_many_to_draw", "At most {most} entrants can be drawn.", most=MOST_ENTRANTS)


def too_many_in_a_schedule() -> Fault:
    """Return the fault that all against all would take too many matches."""
    return fault(
        "too_many_to_draw",
        "At most {most} can play all against all. Choose a Swiss, or more groups.",
        most=MOST_IN_A_SCHEDULE,
    )
