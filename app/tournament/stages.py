"""One stage, with the places that follow from its matches or that an organiser has entered."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from app.faults import Phrase, phrase
from app.tournament.arranging import StageDraft
from app.tournament.bouts import Bout, Bye, PlayedRound, players_of, round_key
from app.tournament.declarations import EnteredPlace, EnteredStage, Prize
from app.tournament.labels import StageKind, caseless_key
from app.tournament.places import Places, around
from app.tournament.stage_forms import choosing
from app.tournament.stage_forms.choosing import StageFormOrUnclear, choose_stage_form
from app.tournament.stage_forms.verdict import StageInput, Verdict

NameOrder = Callable[[str], Any]
LAST = 10**9


@dataclass(frozen=True, slots=True)
class Placing:
    """`place` is null until it is certain. Wins and losses count matches, rated or not, and a Swiss's byes."""

    place: int | None
    player_id: int
    name: str
    wins: int
    losses: int
    team: str | None = None
    prize: str | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Stage:
    name: str | None
    labels: list[str | None]
    """More than one where the main stages are read as one."""
    kind: StageKind
    form: StageFormOrUnclear
    is_declared: bool
    """Its form is."""
    is_casual: bool
    """Its matches are on the evening of a draw, and no part of it."""
    placings: list[Placing]
    """In the order of the standing."""
    bouts: list[Bout]
    byes: list[Bye]
    verdict: Verdict
    entered: EnteredStage | None

    @property
    def is_entered(self) -> bool:
        return bool(self.entered and self.entered.places)

    @property
    def finished(self) -> bool:
        return self.is_entered or self.verdict.is_finished

    @property
    def is_unclear(self) -> bool:
        """The host must choose its form, or enter its places."""
        return self.form == "unclear" and bool(self.bouts) and not self.is_entered

    @property
    def has_teams(self) -> bool:
        return any(each.team for each in self.placings)

    @property
    def contestants(self) -> list[Placing]:
        """Without those who have only casual matches."""
        guests = players_of(self.verdict.casual) - self.verdict.standing.keys()
        return [each for each in self.placings if each.place or each.player_id not in guests]

    @property
    def players(self) -> set[int]:
        return {each.player_id for each in self.placings} | players_of(self.bouts)

    @property
    def entrants(self) -> int:
        """A pair or a team is one entrant."""
        return (self.entered and self.entered.entrants) or count_entrants(self.contestants)

    @property
    def rounds(self) -> list[PlayedRound]:
        return self.verdict.rounds

    @property
    def title(self) -> Phrase | str:
        if self.bouts and self.form in ("table", "unclear", "free"):
            return self.name or (phrase("Table") if self.form == "table" else phrase("Matches"))
        return self.name or phrase("Main draw")

    @property
    def winners(self) -> list[Placing]:
        return [each for each in self.placings if each.place == 1]

    def bouts_of(self, player_id: int) -> list[Bout]:
        casual = {bout.id for bout in self.verdict.casual}
        return [x for each in self.rounds for x in each.bouts if player_id in x.pair and x.id not in casual]


def count_entrants(places: Iterable[Placing | EnteredPlace]) -> int:
    return len({caseless_key(each.team) or each.player_id for each in places})


def clashing_byes(bouts: Iterable[Bout], byes: Iterable[Bye]) -> dict[Bye, Bout]:
    """The byes whose player has a match in that round, with the match."""
    wanted = {(caseless_key(x.stage), round_key(x.round), x.player_id): x for x in byes if x.round}
    keys = (
        ((caseless_key(x.stage), round_key(x.round), player), x) for x in (bouts if wanted else ()) for player in x.pair
    )
    return {wanted[key]: bout for key, bout in keys if key in wanted}


def _places(part: StageDraft, verdict: Verdict) -> Places:
    """Those whom the entered places leave out keep theirs. Of two merged players, the better place stands."""
    if not (part.entered and part.entered.places):
        return verdict.places
    fixed = {each.player_id: each.place for each in sorted(part.entered.places, key=lambda each: -each.place)}
    moved_into = {place for player, place in fixed.items() if verdict.places.get(player) != place}
    return fixed if part.has_teams else around(fixed, verdict.places, set(fixed.values()) - moved_into - {1})


def with_prizes(placings: list[Placing], prizes: Iterable[Prize]) -> Iterable[Placing]:
    left = defaultdict[int | None, list[str | None]](list)
    for place, prize in prizes:
        left[place].append(prize)
    for each in placings:
        own = left[each.place]
        given = own.pop(0) if own[1:] else own[0] if own else None
        yield replace(each, prize=given) if given and not each.prize else each


def read_stage(
    part: StageDraft, play: StageInput, entrants: Mapping[int, str], order: NameOrder, *, is_casual: bool
) -> Stage:
    """`entrants` are the names of those who start in it."""
    wrong = clashing_byes(part.bouts, part.byes)
    once = {(round_key(x.round) or x.id, caseless_key(x.stage), x.player_id): x for x in part.byes if x not in wrong}
    play = play._replace(bouts=part.bouts, byes=list(once.values()), entrants=frozenset(entrants))
    form, verdict = choose_stage_form(
        play._replace(is_group=part.kind == "group", is_over=play.is_over or part.has_ended), part.form
    )
    if is_casual and form != "free":
        form, verdict = "unclear", choosing.read_free_play(play)
    elif part.has_places and not (part.bouts or part.form):
        form = "table"
    rows = sorted(part.entered.places, key=lambda each: -each.place) if part.entered else []
    given, places = {each.player_id: each for each in rows}, _places(part, verdict)
    names = {} if verdict.is_finished or given else dict(entrants)
    if not part.has_teams:
        names |= {bye.player_id: bye.name for bye in play.byes if bye.player_id in verdict.standing}
        names |= {x.winner_id: x.winner for x in part.bouts} | {x.loser_id: x.loser for x in part.bouts}
    wins = Counter(bout.winner_id for bout in part.bouts) + verdict.won_by_bye
    losses, out = Counter(bout.loser_id for bout in part.bouts), verdict.out or ()
    placings = [
        Placing(places.get(player), player, name, wins[player], losses[player], *given.get(player, ())[3:])
        for player, name in (names | {each.player_id: each.name for each in rows}).items()
    ]

    def position(each: Placing) -> tuple[object, ...]:
        so_far = LAST if given else verdict.standing.get(each.player_id, LAST)
        is_behind = not (verdict.is_finished or given) and each.player_id in out
        return is_behind, each.place or so_far, order(each.team or ""), order(each.name), each.player_id

    placings = list(with_prizes(sorted(placings, key=position), part.entered.prizes if part.entered else ()))
    about = part.name, part.labels, part.kind, form, bool(part.form), is_casual
    return Stage(*about, placings, part.bouts, part.byes, verdict, part.entered)
