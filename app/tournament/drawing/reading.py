"""A drawn class's stages and places, in the shape of those that are read from typed matches. Nothing is guessed."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from app.faults import ConflictError, warning
from app.tournament.arranging import StageDraft, arrange
from app.tournament.bouts import Bout, Bye, PlayedRound, names_of
from app.tournament.classes import EventClass
from app.tournament.declarations import Declarations
from app.tournament.drawing.play import Play
from app.tournament.drawing.stage_play import StagePlay
from app.tournament.labels import caseless_key, kind_of
from app.tournament.pairings import Pairing
from app.tournament.qualifying import class_placings
from app.tournament.stage_forms.knockout import Breach, plays_on_after_loss
from app.tournament.stage_forms.verdict import Doubt, StageInput, Tree, Verdict
from app.tournament.stages import NameOrder, Stage, build_stage, read_stage


def play_of(declarations: Declarations) -> Play | None:
    """Return how a class stands by its pairings, or None if it has none that fit its declared stages.

    Such a class is read from its matches' labels, as any typed one is.
    """
    if not declarations.pairings:
        return None
    try:
        play = Play.of(declarations)
    except ConflictError:
        return None
    return play if play.fits_its_programme else None


def join_matches(pairings: Iterable[Pairing], bouts: Sequence[Bout]) -> tuple[list[Pairing], list[Bout]]:
    """Return an event's pairings with their matches, and all its matches with each result in its pairing's class."""
    bouts_by_id = {bout.id: bout for bout in bouts}
    in_a_draw = {bout.id: bout for bout in bouts if not bout.is_casual}
    joined = [replace(pairing, bout=in_a_draw.get(pairing.match_id or 0)) for pairing in pairings]
    for pairing in joined:
        if pairing.result and pairing.result.event_class != pairing.event_class:
            bouts_by_id[pairing.result.id] = pairing.result._replace(event_class=pairing.event_class)
    return joined, list(bouts_by_id.values())


def read_drawn_class(
    name: str | None, play: Play, bouts: Sequence[Bout], declarations: Declarations, is_over: bool, order: NameOrder
) -> EventClass:
    """Return a drawn class with its stages and places. `bouts` are its matches, without the casual ones."""
    entrants = {entrant.player_id: entrant.name for entrant in declarations.entrants}
    names = dict.fromkeys(play.seated, "") | entrants | names_of(bouts)
    by_label = {stage.rules.label: _read_drawn_stage(play, stage, names, order) for stage in play.stages}
    main = by_label[play.main.rules.label] if play.main else None
    tiers = [[by_label[stage.rules.label] for stage in play.first if stage is not play.main]]
    if play.fighter:
        tiers.append([by_label[play.fighter.rules.label]])
    placings = class_placings(main, tiers, entrants, order)

    in_draw = {bout.id for stage in play.stages for bout in stage.results}
    others = _read_other_stages(play, [bout for bout in bouts if bout.id not in in_draw], declarations, is_over, order)
    still_in = None
    if play.still_in is not None:
        still_in = [placing for placing in placings if placing.player_id in play.still_in]
    return EventClass(name, [*by_label.values(), *others], main, placings, declarations, still_in, play=play)


def casual_ids(declarations: Declarations, play: Play, bouts: Sequence[Bout]) -> set[int]:
    """Return the ids of a drawn class's matches that are no pairing's result, and are in no stage beside the draw."""
    beside = {caseless_key(stage.stage) for stage in declarations.declared}
    beside |= {caseless_key(stage.stage) for stage in declarations.entered}
    labels = {bout.stage for bout in bouts}
    beside |= {caseless_key(label) for label in labels if kind_of(label) in ("side", "consolation")}
    beside -= _drawn_labels(play)
    in_draw = {bout.id for stage in play.stages for bout in stage.results}
    return {bout.id for bout in bouts if bout.is_casual or caseless_key(bout.stage) not in beside} - in_draw


def _drawn_labels(play: Play) -> set[str]:
    """Return the keys of the labels that mean a drawn stage. No label means the main one."""
    return {"", *(caseless_key(rules.label) for rules in play.programme.stages)}


def _read_other_stages(
    play: Play, bouts: Sequence[Bout], declarations: Declarations, is_over: bool, order: NameOrder
) -> list[Stage]:
    """Return the stages that are typed beside the draw, such as a jackpot or doubles."""
    drawn = _drawn_labels(play)
    declared = [stage for stage in declarations.declared if caseless_key(stage.stage) not in drawn]
    entered = [stage for stage in declarations.entered if caseless_key(stage.stage) not in drawn]
    drafts, _ = arrange(bouts, Declarations(entered=entered, declared=declared))
    return [read_stage(draft, StageInput([], is_over=is_over), {}, order, is_casual=False) for draft in drafts]


def _read_drawn_stage(play: Play, stage: StagePlay, names: Mapping[int, str], order: NameOrder) -> Stage:
    """Return a drawn stage with its places, and any that the host has entered laid over them."""
    rules = stage.rules
    entered = play.entered.get(caseless_key(rules.label))
    if stage is play.main:
        entered = entered or play.entered.get("")
    rounds = _played_rounds(stage)
    draft = StageDraft(
        labels=[rules.label],
        kind=rules.kind,
        is_kind_declared=True,
        form=rules.form,
        bouts=[bout for played in rounds for bout in played.bouts],
        byes=list(_byes(stage, names)),
        entered=entered,
        is_declared=True,
    )
    is_closed = rules.leads_on and play.has_playoff_begun
    is_tree = rules.form == "knockout"
    verdict = Verdict(
        standing=stage.standing,
        rounds=rounds,
        places=stage.standing if is_closed else stage.places,
        is_proved=True,
        is_finished=is_closed or (stage.is_finished and not stage.is_winner_in_doubt),
        out=None if rules.is_table else set(stage.exits),
        trees=[Tree(None, rounds)] if is_tree and rounds else [],
        grid=[] if is_tree else rounds,
        doubts=list(_doubts(stage, names)),
        won_by_bye=_won_by_bye(stage),
    )
    return build_stage(draft, rules.form, verdict, {player: names[player] for player in stage.players}, order)


def _played_rounds(stage: StagePlay) -> list[PlayedRound]:
    """Return the stage's matches round by round. Each has its pairing's labels, whatever its own have become."""
    rounds = []
    for number, pairings in groupby(stage.pairings, lambda pairing: pairing.round):
        label = stage.label_of(number)
        results = [pairing.result for pairing in pairings if pairing.result]
        bouts: list[Bout] = [bout._replace(stage=stage.rules.label, round=label) for bout in results]
        if bouts:
            rounds.append(PlayedRound(label, bouts, stage.depth_of(number)))
    return rounds


def _byes(stage: StagePlay, names: Mapping[int, str]) -> Iterator[Bye]:
    """Yield a bye or an absence for each player of the pairings that are decided without a match. Its id is 0."""
    for pairing in stage.pairings:
        if pairing.is_decided and not pairing.result:
            for player in pairing.players:
                label = stage.label_of(pairing.round)
                is_absent = player != pairing.winner_id
                yield Bye(0, player, names[player], label, stage.rules.label, pairing.event_class, is_absent)


def _won_by_bye(stage: StagePlay) -> Counter[int]:
    """Return the wins that each player has without a match. Only a table counts those."""
    if not stage.rules.is_table:
        return Counter()
    return stage.wins - Counter(bout.winner_id for bout in stage.results)


def _doubts(stage: StagePlay, names: Mapping[int, str]) -> Iterator[Doubt]:
    """Yield a doubt for each player whom a correction has shown to have played where they should not have."""
    breaches: dict[int, Breach] = {}
    for loss, later in stage.played_when_out:
        if loss.result and later.result:
            breaches.setdefault(loss.result.id, Breach(loss.result, later.result))
    yield from map(plays_on_after_loss, breaches.values())
    for player in sorted(stage.intruders):
        match_ids = tuple(bout.id for bout in stage.results if player in bout.pair)
        if match_ids:
            finding = warning(
                "not_due_here",
                "{where}{name} plays match {match_id}, but does not belong here by the results before it. "
                "Correct the match, or enter the places.",
                name=names[player],
                match_id=match_ids[0],
            )
            yield Doubt(finding, match_ids)
