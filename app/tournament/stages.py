"""One stage, with the places that follow from its matches or that the host has entered."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from app.faults import Phrase, phrase
from app.tournament.arranging import StageDraft
from app.tournament.bouts import Bout, Bye, PlayedRound, bouts_in, names_of, players_of, round_key
from app.tournament.declarations import EnteredPlace, EnteredStage, Prize
from app.tournament.labels import StageKind, caseless_key
from app.tournament.places import Places, fit_around
from app.tournament.stage_forms.choosing import StageFormOrUnclear, choose_stage_form, read_free_play
from app.tournament.stage_forms.verdict import StageInput, Verdict

NameOrder = Callable[[str], Any]
"""Gives the sort key for a name."""
LAST = 10**9
"""Sorts after any real place."""


@dataclass(frozen=True, slots=True)
class Placing:
    """How a player has done. `place` is null until it is certain.

    Wins and losses count matches, rated or not, and a Swiss's byes.
    """

    place: int | None
    player_id: int
    name: str
    wins: int
    losses: int
    team: str | None = None
    prize: str | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Stage:
    """One stage of a class, with its stage form and its places worked out."""

    name: str | None
    labels: list[str | None]
    """More than one where the main stages are read as one."""
    kind: StageKind
    form: StageFormOrUnclear
    is_declared: bool
    """The host has declared its stage form."""
    is_casual: bool
    """Its matches are on the evening of a draw, and no part of it."""
    placings: list[Placing]
    """In the order of the standing."""
    bouts: list[Bout]
    byes: list[Bye]
    verdict: Verdict
    """What follows from the matches, without the entered places."""
    entered: EnteredStage | None

    @property
    def is_entered(self) -> bool:
        """Return whether the host has entered places for it."""
        return bool(self.entered and self.entered.places)

    @property
    def is_settled_by_host(self) -> bool:
        """Return whether its entered places give its result, and do more than to break a tie further down."""
        return _settles(self.entered, self.verdict)

    @property
    def finished(self) -> bool:
        """Return whether it has been played to its end, or the host has entered its result."""
        return self.is_settled_by_host or self.verdict.is_finished

    @property
    def waits_for_last_round(self) -> bool:
        """Return whether the host can end it by saying that its last round is played, which its matches cannot show."""
        if self.finished or self.is_casual or not self.bouts:
            return False
        return self.form in ("table", "unclear") or self.kind == "consolation"

    @property
    def is_unclear(self) -> bool:
        """Return whether its matches give no places until the host chooses its stage form or enters them."""
        return self.form == "unclear" and bool(self.bouts) and not self.is_entered

    @property
    def has_teams(self) -> bool:
        """Return whether its places are those of pairs or teams."""
        return any(placing.team for placing in self.placings)

    @property
    def contestants(self) -> list[Placing]:
        """Return the placings without the players who have only casual matches and no place."""
        only_casual = players_of(self.verdict.casual) - self.verdict.standing.keys()
        return [placing for placing in self.placings if placing.place or placing.player_id not in only_casual]

    @property
    def players(self) -> set[int]:
        """Return the ids of everyone who has a placing or a match in it."""
        return {placing.player_id for placing in self.placings} | players_of(self.bouts)

    @property
    def entrants(self) -> int:
        """Return the number of entrants, as entered or else as counted. A pair or a team is one entrant.

        Where only places are known, it is at least the lowest of them.
        """
        if self.entered and self.entered.entrants:
            return self.entered.entrants
        counted = len({caseless_key(placing.team) or placing.player_id for placing in self.contestants})
        if self.bouts:
            return counted
        return max([counted, *(placing.place or 0 for placing in self.placings)])

    @property
    def rounds(self) -> list[PlayedRound]:
        """Return its bouts, round by round."""
        return self.verdict.rounds

    @property
    def title(self) -> Phrase | str:
        """Return its name, or if it has none, a heading that suits its stage form."""
        if self.name:
            return self.name
        if self.bouts and self.form == "table":
            return phrase("Table")
        if self.bouts and self.form in ("unclear", "free"):
            return phrase("Matches")
        return phrase("Main draw")

    @property
    def winners(self) -> list[Placing]:
        """Return the placings of those who have first place."""
        return [placing for placing in self.placings if placing.place == 1]

    def bouts_of(self, player_id: int) -> list[Bout]:
        """Return a player's bouts in the order of the rounds, without the casual ones."""
        casual = {bout.id for bout in self.verdict.casual}
        return [bout for bout in bouts_in(self.rounds) if player_id in bout.pair and bout.id not in casual]


def read_stage(
    draft: StageDraft, context: StageInput, entrants: Mapping[int, str], order: NameOrder, *, is_casual: bool
) -> Stage:
    """Work out a draft's stage form and placings, and return the stage.

    `context` says how the event and the other stages stand. `entrants` has the names of those who start in it.
    """
    stage = context._replace(bouts=draft.bouts, byes=_byes_that_count(draft), entrants=frozenset(entrants))
    as_declared = stage._replace(
        is_group=draft.kind == "group",
        is_over=stage.is_over or draft.has_ended,
        is_awaited=stage.is_awaited and not draft.has_ended,
        rounds=draft.rounds,
        single_final=draft.single_final,
    )
    stage_form, verdict = choose_stage_form(as_declared, draft.form)
    is_won_by_outsider = bool(stage.listed) and not verdict.winners <= stage.listed
    if is_won_by_outsider and draft.kind == "main":
        verdict = replace(verdict, places={}, is_finished=False)
    if is_casual and stage_form != "free":
        stage_form = "unclear"
        verdict = read_free_play(stage)
    elif draft.has_places and not (draft.bouts or draft.form):
        stage_form = "table"
    return build_stage(draft, stage_form, verdict, entrants, order, is_casual=is_casual)


def build_stage(
    draft: StageDraft,
    stage_form: StageFormOrUnclear,
    verdict: Verdict,
    entrants: Mapping[int, str],
    order: NameOrder,
    *,
    is_casual: bool = False,
) -> Stage:
    """Return the stage for a draft whose verdict is known, with the host's entered places laid over it."""
    names = _names_to_list(draft, verdict, entrants, _byes_that_count(draft))
    return Stage(
        name=draft.name,
        labels=draft.labels,
        kind=draft.kind,
        form=stage_form,
        is_declared=bool(draft.form),
        is_casual=is_casual,
        placings=_placings(draft, verdict, names, order),
        bouts=draft.bouts,
        byes=draft.byes,
        verdict=verdict,
        entered=draft.entered,
    )


def clashing_byes(bouts: Iterable[Bout], byes: Iterable[Bye]) -> dict[Bye, Bout]:
    """Return the byes whose player has a match in that round, each with the match."""
    byes_by_seat = {_seat(bye, bye.player_id): bye for bye in byes if bye.round}
    if not byes_by_seat:
        return {}
    clashes = {}
    for bout in bouts:
        for player in bout.pair:
            if bye := byes_by_seat.get(_seat(bout, player)):
                clashes[bye] = bout
    return clashes


def _seat(bout_or_bye: Bout | Bye, player_id: int) -> tuple[str, object, int]:
    """Return a key for one player in one round of one stage."""
    return caseless_key(bout_or_bye.stage), round_key(bout_or_bye.round), player_id


def _byes_that_count(draft: StageDraft) -> list[Bye]:
    """Return the stage's byes without those that clash with a match, and with at most one for a player in a round."""
    clashing = clashing_byes(draft.bouts, draft.byes)
    unique = {}
    for bye in draft.byes:
        if bye not in clashing:
            round_or_id = round_key(bye.round) or bye.id  # Byes without a round all count.
            unique[round_or_id, caseless_key(bye.stage), bye.player_id] = bye
    return list(unique.values())


def _settles(entered: EnteredStage | None, verdict: Verdict) -> bool:
    """Return whether entered places give a stage's result: a winner, a team, or a place where the matches give none."""
    places = entered.places if entered else ()
    return any(entry.place == 1 or entry.team or entry.player_id not in verdict.places for entry in places)


def _entered_places(draft: StageDraft) -> dict[int, EnteredPlace]:
    """Return the stage's entered places by player id. Of two merged players, the better place stands."""
    if not draft.entered:
        return {}
    worst_first = sorted(draft.entered.places, key=lambda entry: -entry.place)
    return {entry.player_id: entry for entry in worst_first}


def _names_to_list(
    draft: StageDraft, verdict: Verdict, entrants: Mapping[int, str], byes: Iterable[Bye]
) -> dict[int, str]:
    """Return the names of everyone who gets a placing in the stage, by player id.

    An entrant who has not played is listed only until it is decided. With teams, matches and byes list nobody.
    """
    names: dict[int, str] = {}
    if not (verdict.is_finished or _settles(draft.entered, verdict)):
        names |= entrants
    if not draft.has_teams:
        names |= {bye.player_id: bye.name for bye in byes if bye.player_id in verdict.standing}
        names |= names_of(draft.bouts)
    return names | {player: entry.name for player, entry in _entered_places(draft).items()}


def _final_places(draft: StageDraft, verdict: Verdict) -> Places:
    """Return the entered places, with those that follow from the matches for the players whom they leave out."""
    if not draft.has_places:
        return verdict.places
    fixed = {player: entry.place for player, entry in _entered_places(draft).items()}
    if draft.has_teams:
        return fixed
    return lay_over(fixed, verdict.places)


def lay_over(fixed: Places, derived: Places) -> Places:
    """Return the places that the host has fixed, with the derived ones for everyone else."""
    # A place stays shared only where the entries agree with the matches on it, and first place never does.
    moved_into = {place for player, place in fixed.items() if derived.get(player) != place}
    return fit_around(fixed, derived, shared=set(fixed.values()) - moved_into - {1})


def _placings(draft: StageDraft, verdict: Verdict, names: Mapping[int, str], order: NameOrder) -> list[Placing]:
    """Return a placing for each of the named players, with its prize, in the order of the standing."""
    entered = _entered_places(draft)
    places = _final_places(draft, verdict)
    wins = Counter(bout.winner_id for bout in draft.bouts) + verdict.won_by_bye
    losses = Counter(bout.loser_id for bout in draft.bouts)
    placings = []
    for player, name in names.items():
        placing = Placing(places.get(player), player, name, wins[player], losses[player])
        if entry := entered.get(player):
            placing = replace(placing, team=entry.team, prize=entry.prize)
        placings.append(placing)

    is_settled = _settles(draft.entered, verdict)
    standing = {} if is_settled else verdict.standing
    is_under_way = not (verdict.is_finished or is_settled)

    def sort_key(placing: Placing) -> tuple[object, ...]:
        """Sort by place or standing, and then by name. While it is under way, those who are out come last."""
        is_behind = is_under_way and placing.player_id in (verdict.out or ())
        place = placing.place or standing.get(placing.player_id, LAST)
        return is_behind, place, order(placing.team or ""), order(placing.name), placing.player_id

    return list(with_prizes(sorted(placings, key=sort_key), draft.entered))


def with_prizes(placings: Iterable[Placing], entered: EnteredStage | None) -> Iterator[Placing]:
    """Yield the placings, each with the prize that is entered for its place, unless it has a prize of its own.

    Several prizes for one place are handed out in turn, and the last one goes to all who are left.
    """
    prizes: Iterable[Prize] = entered.prizes if entered else ()
    prizes_by_place = defaultdict[int | None, list[str | None]](list)
    for place, prize in prizes:
        prizes_by_place[place].append(prize)
    for placing in placings:
        left = prizes_by_place[placing.place]
        prize = left[0] if left else None
        if len(left) > 1:
            del left[0]
        if prize and not placing.prize:
            yield replace(placing, prize=prize)
        else:
            yield placing
