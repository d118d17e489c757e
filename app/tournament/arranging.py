"""Sort a class's matches into stages, and give each its kind. Its main stages become one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from app.tournament.bouts import Bout, Bye
from app.tournament.declarations import Declarations, EnteredStage
from app.tournament.labels import (
    Phase,
    StageKind,
    caseless_key,
    is_playoff,
    is_second_draw,
    kind_of,
    read_round,
    says_main,
    says_swiss,
    side_of,
)
from app.tournament.stage_forms.knockout import has_named_rounds
from app.tournament.stage_forms.verdict import StageForm


@dataclass(slots=True, eq=False)
class StageDraft:
    """A stage, before its form is read."""

    labels: list[str | None]
    kind: StageKind
    is_kind_declared: bool = False
    form: StageForm | None = None
    bouts: list[Bout] = field(default_factory=list)
    byes: list[Bye] = field(default_factory=list)
    entered: EnteredStage | None = None
    is_declared: bool = False
    has_ended: bool = False

    @property
    def name(self) -> str | None:
        return " + ".join(filter(None, self.labels)) or None

    @property
    def has_places(self) -> bool:
        return bool(self.entered and self.entered.places)

    @property
    def has_teams(self) -> bool:
        return bool(self.entered and any(each.team for each in self.entered.places))

    @property
    def may_be_casual(self) -> bool:
        """Nothing says what its matches were."""
        is_bare = self.labels == [None] and not any(bout.round for bout in self.bouts)
        return is_bare and bool(self.bouts) and not (self.is_kind_declared or self.has_places)


def _with_labels_in_place(bouts: Sequence[Bout]) -> list[Bout]:
    """Some sheets have the semi-final under the heading of the stage, or a B-final under that of the round."""

    pairs = defaultdict(set)
    for bout in bouts:
        pairs[bout.stage].add(bout.pair)

    def is_round(bout: Bout) -> bool:
        meant = read_round(bout.stage) if bout.stage and not (bout.round and len(pairs[bout.stage]) > 1) else None
        return meant is not None and meant.phase is Phase.KNOCKOUT and (not bout.round or len(bout.stage or "") > 1)

    if misplaced := {bout.id for bout in bouts if is_round(bout) and not (bout.round and is_playoff(bout.stage))}:
        mains = {caseless_key(b.stage): b.stage for b in bouts if b.id not in misplaced and kind_of(b.stage) == "main"}
        homes = [each for each in mains.values() if is_playoff(each) or len(mains) == 1]
        home = homes[0] if homes else None
        bouts = [x._replace(stage=home, round=x.stage) if x.id in misplaced else x for x in bouts]
    lesser = {label for label in {bout.round for bout in bouts} if is_second_draw(label)}
    return [x._replace(stage=x.round) if x.round in lesser and not is_second_draw(x.stage) else x for x in bouts]


def _parts(bouts: Sequence[Bout], said: Declarations) -> dict[str, StageDraft]:
    found: dict[str, StageDraft] = {}

    def part(label: str | None) -> StageDraft:
        return found.get(key := caseless_key(label)) or found.setdefault(key, StageDraft([label], kind_of(label)))

    for bout in _with_labels_in_place(bouts):
        part(bout.stage).bouts.append(bout)
    for bye in said.byes:
        part(bye.stage).byes.append(bye)
    for declared in said.declared:
        own = part(declared.stage)
        own.kind, own.form = declared.kind or own.kind, declared.form
        own.is_kind_declared, own.is_declared, own.has_ended = bool(declared.kind), True, declared.finished
    for entered in said.entered:
        part(entered.stage).entered = entered
    return found


def _settle_kinds(parts: Sequence[StageDraft]) -> None:
    """A B-cup stands beside the main one, and a playoff follows the other main stages, as a cup follows a Swiss."""

    def mains() -> list[StageDraft]:
        return [x for x in parts if x.kind == "main" and not x.has_teams and x.form != "free"]

    def is_table(part: StageDraft) -> bool:
        return part.form == "table" or says_swiss(part.name)

    letters = [x for x in parts if len(x.name or "") == 1 and x.kind == "group" and not x.is_kind_declared]
    if not mains() and all(x.bouts and all(has_named_rounds([bout]) for bout in x.bouts) for x in letters):
        for each in letters:  # An A-cup and a B-cup.
            each.kind = "main" if caseless_key(each.name) == "a" else "consolation"
    if any(each.kind == "group" for each in parts) or not all(is_second_draw(each.name) for each in mains()):
        for each in (x for x in mains() if is_second_draw(x.name) and not x.is_kind_declared):
            each.kind = "consolation"
    has_playoff = any(is_playoff(each.name) for each in mains())
    has_cup = any(not (is_table(each) or each.may_be_casual) and (each.bouts or each.name) for each in mains())
    for each in (x for x in mains() if not (x.is_kind_declared or is_playoff(x.name)) and (x.bouts or x.name)):
        is_a_side = side_of(each.name)[0] is not None
        if (has_playoff and not is_a_side and (each.bouts or each.is_declared)) or (
            has_cup and is_table(each) and each.bouts
        ):
            each.kind = "qualifying"


def _as_one(parts: Sequence[StageDraft], bouts: Sequence[Bout]) -> StageDraft:
    order = {bout.id: n for n, bout in enumerate(bouts)}
    return StageDraft(
        [each.labels[0] for each in parts if each.bouts or each.name] or [None],
        "main",
        any(each.is_kind_declared for each in parts),
        next((each.form for each in parts if each.form), None),
        sorted((bout for each in parts for bout in each.bouts), key=lambda bout: order[bout.id]),
        [bye for each in parts for bye in each.byes],
        max((each.entered for each in parts if each.entered), key=lambda each: bool(each.places), default=None),
        any(each.is_declared for each in parts),
        any(each.has_ended for each in parts),
    )


def _claim_to_be_main(part: StageDraft) -> tuple[int, ...]:
    is_draw = not (part.has_teams or part.form == "free" or part.may_be_casual)
    return is_draw, is_playoff(part.name), says_main(part.name), part.has_places, len(part.bouts)


def arrange(bouts: Sequence[Bout], said: Declarations) -> tuple[list[StageDraft], StageDraft | None]:
    """The stages, and the main one. What is said of no stage means the main one, unless there are such matches."""
    _settle_kinds(parts := list((by_key := _parts(bouts, said)).values()))
    mains = sorted((each for each in parts if each.kind == "main"), key=_claim_to_be_main, reverse=True)
    if not mains:
        return parts, None
    head, bare = mains[0], by_key.get("")
    joined, has_places = [head], head.has_places
    for each in mains[1:]:
        is_said_of_all = each is bare and not each.bouts
        is_a_side = each.bouts and not (each.may_be_casual or each.has_places or "free" in (each.form, head.form))
        is_to_come = each.is_declared and not (each.bouts or each.has_places)
        if not (head.has_teams or each.has_teams) and (
            is_a_side or is_to_come or (is_said_of_all and not (has_places and each.has_places))
        ):
            joined.append(each)
            has_places = has_places or each.has_places
    if bare and bare not in joined and bare.may_be_casual and bare.form != "free" and bare.kind == "main":
        head.form, bare.form = head.form or bare.form, None
    main = _as_one([each for each in parts if each in joined], bouts)
    return [*(each for each in parts if each not in joined), main], main
