"""Reading an event: sorting its matches and declarations into classes, each of which is drawn here or typed."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from app.tournament.arranging import StageDraft
from app.tournament.bouts import Bout, Bye
from app.tournament.classes import EventClass
from app.tournament.declarations import Declarations, DeclaredStage, EnteredStage, Entrant, Title, Withdrawal
from app.tournament.default_class import default_class
from app.tournament.drawing.reading import casual_ids, join_matches, play_of, read_drawn_class
from app.tournament.labels import class_key
from app.tournament.pairings import Pairing
from app.tournament.stage_forms.choosing import read_free_play
from app.tournament.stage_forms.knockout import outside_the_draw
from app.tournament.stage_forms.verdict import StageInput
from app.tournament.stages import NameOrder, Stage, build_stage
from app.tournament.typed_class import read_typed_class

DeclarationT = TypeVar("DeclarationT", Bout, EnteredStage, DeclaredStage, Entrant, Bye, Title, Withdrawal, Pairing)

_NO_DECLARATIONS = Declarations()


def read_classes(
    bouts: Iterable[Bout],
    declarations: Declarations = _NO_DECLARATIONS,
    *,
    is_over: bool = True,
    order: NameOrder = str,
) -> list[EventClass]:
    """Return an event's classes with their stages and places, from its bouts in the order played.

    No class means the event's only class: see `default_class`. Stages that are declared of no class hold for each class
    that has none of its own. `order` gives the sort key for names.
    """
    all_pairings, bouts = join_matches(declarations.pairings, list(bouts))
    default_name = default_class(bouts, declarations)
    default = class_key(default_name)
    names: dict[str, str | None] = {}
    bouts_by_class = _by_class(bouts, default)
    for key, own_bouts in bouts_by_class.items():
        names[key] = own_bouts[0].event_class

    entered = _by_class(declarations.entered, default)
    declared = _by_class(declarations.declared, "")
    entrants = _by_class(declarations.entrants, default)
    byes = _by_class(declarations.byes, default)
    titles = _by_class(declarations.titles, default)
    withdrawals = _by_class(declarations.withdrawals, default)
    pairings = _by_class(all_pairings, default)

    # A class without matches exists too, if anything is declared of it.
    stages_for_all = declared.get("", [])
    stages_for_one = {key: stages for key, stages in declared.items() if key}
    for by_class in (entered, entrants, byes, titles, stages_for_one):
        for key, own in by_class.items():
            names.setdefault(key, own[0].event_class)
    if stages_for_all and not names:
        names[""] = stages_for_all[0].event_class
    if default in names:
        names[default] = default_name

    classes = []
    for key, name in names.items():
        own_stages = declared.get(key, [])
        has_only_entered_results = key in entered and key not in bouts_by_class
        if not own_stages and not has_only_entered_results:
            own_stages = stages_for_all
        own_declarations = Declarations(
            entered=entered.get(key, []),
            declared=own_stages,
            entrants=entrants.get(key, []),
            byes=byes.get(key, []),
            titles=titles.get(key, []),
            withdrawals=withdrawals.get(key, []),
            pairings=pairings.get(key, []),
        )
        own_bouts = bouts_by_class.get(key, [])
        play = play_of(own_declarations)
        outside_ids = (
            casual_ids(own_declarations, play, own_bouts) if play else {bout.id for bout in own_bouts if bout.is_casual}
        )
        inside = [bout for bout in own_bouts if bout.id not in outside_ids]
        if play:
            event_class = read_drawn_class(name, play, inside, own_declarations, is_over, order)
        else:
            event_class = read_typed_class(name, inside, own_declarations, is_over, order)
        outside = _stages_outside_the_draw([bout for bout in own_bouts if bout.id in outside_ids], is_over, order)
        classes.append(
            replace(event_class, stages=[*event_class.stages, *outside], is_default=bool(key) and key == default)
        )
    return classes


def _by_class(rows: Iterable[DeclarationT], default: str) -> dict[str, list[DeclarationT]]:
    """Group bouts, or one kind of declaration, by the key of their class. Those that name none get `default`."""
    grouped: dict[str, list[DeclarationT]] = defaultdict(list)
    for row in rows:
        grouped[class_key(row.event_class) or default].append(row)
    return grouped


def _stages_outside_the_draw(bouts: list[Bout], is_over: bool, order: NameOrder) -> list[Stage]:
    """Return one casual stage with the bouts that are outside the draw, or none if no bout is.

    One that names a round, and is not marked as casual, was meant for a pairing. It gets a doubt.
    """
    if not bouts:
        return []
    doubts = [outside_the_draw(bout) for bout in bouts if bout.round and not bout.is_casual]
    verdict = replace(read_free_play(StageInput(bouts, is_over=is_over)), doubts=doubts)
    return [build_stage(StageDraft([None], "side", bouts=bouts), "unclear", verdict, {}, order, is_casual=True)]
