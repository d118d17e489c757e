"""Finding a stage's form: it is declared, or proved by the matches, or else it is unclear and gives no places."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

from app.tournament.bouts import Bout, has_named_rounds, has_only_named_rounds, in_rounds, players_of, rounds_of
from app.tournament.labels import Round, says_swiss
from app.tournament.places import Places, fit_around, rank, rank_after
from app.tournament.stage_forms.elimination import is_played_out, read_elimination, side_of_bout
from app.tournament.stage_forms.knockout import doubts_about_crowded_rounds, outside_the_draw, read_knockout
from app.tournament.stage_forms.table import read_table
from app.tournament.stage_forms.verdict import Doubt, StageForm, StageInput, Tree, Verdict

StageFormOrUnclear = Literal[StageForm, "unclear"]
LIVES: dict[StageForm, int] = {"double_elimination": 2, "triple_elimination": 3}
"""The stage forms in which it takes several losses to put a player out, with how many."""


def choose_stage_form(stage: StageInput, declared: StageForm | None) -> tuple[StageFormOrUnclear, Verdict]:
    """Return the stage's form, as declared or as its matches prove, with the verdict under that stage form.

    Matches without a round are set aside as casual where only the others make a draw, and its winner lost none of them.
    """
    if not stage.bouts:
        puts_players_out = declared == "knockout" or declared in LIVES
        return declared or "unclear", Verdict({}, [], out=set() if puts_players_out else None)
    stage_form, verdict = _choose_for_all_bouts(stage, declared)
    with_round = [bout for bout in stage.bouts if bout.round]
    casual = [bout for bout in stage.bouts if not bout.round]
    if verdict.is_proved or not casual or len(with_round) < 2 or stage_form == "free":
        return stage_form, verdict
    form_of_draw, draw = _choose_for_all_bouts(stage._replace(bouts=with_round), declared)
    if draw.is_proved and draw.is_finished and not any(bout.loser_id in draw.winners for bout in casual):
        return form_of_draw, replace(draw, rounds=draw.rounds + in_rounds(casual), casual=casual)
    return stage_form, verdict


def read_free_play(stage: StageInput) -> Verdict:
    """Read a stage as free play, as on a club evening: it has a standing by wins, and no places."""
    wins = Counter(bout.winner_id for bout in stage.bouts)
    standing = rank({player: -wins[player] for player in players_of(stage.bouts)})
    return Verdict(standing, in_rounds(stage.bouts), is_finished=stage.is_over or stage.is_closed)


def _choose_for_all_bouts(stage: StageInput, declared: StageForm | None) -> tuple[StageFormOrUnclear, Verdict]:
    """Return the stage's form and verdict, with no match set aside as casual.

    An undeclared stage form must account for every match, and no other that does may give other places.
    """
    if declared:
        return declared, _read_as(declared, stage)
    verdicts = {stage_form: _read_as(stage_form, stage) for stage_form in _possible_stage_forms(stage)}
    if stage.may_not_decide:  # It may be a playoff under way, but it decides nothing.
        verdicts = {stage_form: verdict for stage_form, verdict in verdicts.items() if not verdict.is_finished}
    proved = [stage_form for stage_form, verdict in verdicts.items() if verdict.is_proved]
    doubts: list[Doubt] = []
    if proved:
        preferred = proved[0]
        if all(verdicts[stage_form].places == verdicts[preferred].places for stage_form in proved):
            return preferred, verdicts[preferred]
    elif "knockout" in verdicts and has_named_rounds(stage.bouts):
        doubts = verdicts["knockout"].doubts  # It is meant to be a cup, so say what keeps it from being one.
    return "unclear", replace(read_free_play(stage), is_finished=False, doubts=doubts)


def _possible_stage_forms(stage: StageInput) -> list[StageForm]:
    """Return the stage forms that are worth trying on an undeclared stage, the preferred one first.

    A group or a Swiss says by its label that it is a table, and a winners' side that it is no knockout.
    """
    placement_rounds = _placement_rounds(stage.bouts)
    drawn = [bout for bout in stage.bouts if bout.id not in placement_rounds]
    says_table = stage.is_group or any(says_swiss(bout.stage) for bout in drawn)
    if says_table and not has_only_named_rounds(drawn):
        return ["table"]

    simple: list[StageForm]
    if any(side_of_bout(bout) for bout in drawn):
        simple = []
    elif len(drawn) == 1:
        simple = ["knockout"]
    else:
        simple = ["knockout", "table"]
    eliminations = [
        stage_form
        for stage_form, lives in LIVES.items()
        if drawn and any(is_played_out(bouts, lives, stage.withdrawn) for bouts in (stage.bouts, drawn))
    ]
    if len(players_of(drawn)) == 2:
        return eliminations + simple
    return simple + eliminations


def _placement_rounds(bouts: Sequence[Bout]) -> dict[int, Round]:
    """Return the round of each bout that is a placement match or leads to one, by bout id."""
    return {bout_id: own_round for bout_id, own_round in rounds_of(bouts).items() if own_round.is_placement}


def _read_as(stage_form: StageForm, stage: StageInput) -> Verdict:
    """Return the verdict on a stage under one stage form. Nobody has first place until it is finished."""
    if stage_form == "free":
        return read_free_play(stage)
    verdict = _read_with_placement_matches(stage_form, stage)
    if verdict.is_finished:
        return verdict
    return replace(verdict, places={player: place for player, place in verdict.places.items() if place > 1})


def _read_draw(stage_form: StageForm, stage: StageInput) -> Verdict:
    """Return the verdict of a knockout, a table or an elimination, with every bout taken as part of the draw."""
    if not stage.bouts:
        return Verdict({}, [], is_proved=True, out=set())
    if stage_form == "knockout":
        return read_knockout(stage)
    if stage_form == "table":
        return read_table(stage)
    return read_elimination(stage, LIVES[stage_form])


def _read_with_placement_matches(stage_form: StageForm, stage: StageInput) -> Verdict:
    """Return the verdict on a stage's draw, with its placement matches read apart and laid over it."""
    rounds = _placement_rounds(stage.bouts)
    placement_bouts = [bout for bout in stage.bouts if bout.id in rounds]
    drawn = [bout for bout in stage.bouts if bout.id not in rounds]
    draw = _read_draw(stage_form, stage._replace(bouts=drawn))
    if not placement_bouts:
        return draw
    if stage_form in LIVES and not draw.is_proved:
        whole = _read_draw(stage_form, stage)
        if whole.is_proved:  # Its losers' final is called a bronze match.
            return whole
    return _add_placement_matches(draw, placement_bouts, rounds)


def _add_placement_matches(draw: Verdict, bouts: Sequence[Bout], rounds: Mapping[int, Round]) -> Verdict:
    """Return the draw's verdict with the placement matches added. A match for a place gives that place and the next.

    A finalist cannot play in one. If the draw's winner does, there are no places at all.
    """
    deciding_bouts = {rounds[bout.id].place: bout for bout in bouts if rounds[bout.id].place}
    places: Places = {}
    for place, bout in deciding_bouts.items():
        places[bout.winner_id] = place
        places[bout.loser_id] = place + 1
    gives_each_one_place = len(places) == 2 * len(deciding_bouts)

    has_final = draw.out is not None or bool(draw.trees)
    finalists = {player for player, place in draw.places.items() if has_final and place <= 2}
    misfits = [bout for bout in bouts if bout.pair & finalists]
    is_winner_in_doubt = any(bout.pair & draw.winners for bout in misfits)

    out = draw.out
    if out is not None:
        out = out | players_of(bouts)
    played = in_rounds(bouts)
    return replace(
        draw,
        standing=rank_after(fit_around(places, draw.standing), dict.fromkeys(players_of(bouts), 0)),
        rounds=draw.rounds + played,
        places={} if is_winner_in_doubt else fit_around(places, draw.places),
        is_proved=draw.is_proved and not misfits and gives_each_one_place,
        is_finished=draw.is_finished and not is_winner_in_doubt,
        out=out,
        trees=[*draw.trees, *(Tree(None, [one_round]) for one_round in played)],
        doubts=[*draw.doubts, *doubts_about_crowded_rounds(bouts, rounds), *map(outside_the_draw, misfits)],
    )
