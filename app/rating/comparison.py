"""Which formula forecasts best? Each replays the same matches, and forecasts every one before it rates it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import log, sqrt
from operator import itemgetter, mul
from typing import Literal

from app.faults import Phrase, phrase
from app.rating.calibration import ByLength, FittedExponent, Group
from app.rating.compared_formulas import FORMULAS, ComparedFormula, FormulaName, with_exponent
from app.rating.formula import Formula, round_as_printed
from app.rating.replay import Career, Careers, Result, Stretch

_Z = 1.959964


def student_t(freedom: float) -> float:
    """The 97.5 % point, by Fisher's expansion. It is within 1 % from three degrees of freedom."""
    terms = (
        (_Z**3 + _Z) / 4,
        (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96,
        (3 * _Z**7 + 19 * _Z**5 + 17 * _Z**3 - 15 * _Z) / 384,
    )
    return _Z + sum(term / freedom**power for power, term in enumerate(terms, start=1))


def effective_players(played: Counter[int]) -> float:
    """How many equally keen players the field is worth. A few who play most of the matches make it small."""
    return played.total() ** 2 / sum(count**2 for count in played.values())


def margin_of_error(total: float, squares: float, by_player: Mapping[int, float], played: Counter[int]) -> float:
    """Half the width of a mean's interval, from the figures' sum, their squares' sum, and each player's sum and count.

    Any two matches with a player in common may be correlated, so the variance is that of the players' sums, less
    the squares that those count twice. It is never taken to be below that of independent matches.
    """
    count, players = played.total() // 2, effective_players(played)
    mean = total / count
    independent = max(squares - count * mean**2, 0.0)
    clustered = sum((by_player[player] - matches * mean) ** 2 for player, matches in played.items()) - independent
    correction = players / max(players - 2, 1)  # Taking the mean from the same few players shrinks their sums.
    return student_t(max(players - 1, 1)) * sqrt(max(independent, clustered * correction)) / count


FEWEST_MATCHES, FEWEST_PLAYERS = 200, 4
"""With fewer, nothing is concluded. The players are counted as `effective_players`."""
Origin = tuple[int, float | None]
"""A player, with a start rating of their own or else none."""
Judgement = Literal["ours", "better", "worse", "undecided", "too_few"]


@dataclass(frozen=True, slots=True)
class Difference:
    """The log loss minus ours, with its 95 % interval. Below 0 is better than ours."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class FormulaScore:
    formula: FormulaName
    exponent: float | None
    brier: float
    log_loss: float
    difference: Difference
    verdict: Judgement


@dataclass(frozen=True)
class Comparison:
    """`by_length` is how our own favourites have done, and `fitted_exponent` what that says of √ML."""

    matches: int
    players: int
    formulas: list[FormulaScore]
    by_length: list[Group]
    fitted_exponent: FittedExponent | None


@dataclass(slots=True)
class _Scored(Career):
    excess: float = 0.0
    """The log loss less ours, summed over the player's matches."""


class FormulaRun:
    """A replay under one formula, which can keep the score. Its memory follows the players, and not the matches."""

    def __init__(self, formula: ComparedFormula, origins: Iterable[Origin]) -> None:
        self.formula = formula
        self._careers = Careers(_Scored)
        for player, rating in origins:
            self._careers.add(player, rating, 0)
        self.careers, self._rate = self._careers.of, formula.under(Formula())
        self.squared_error = self.loss = self.excess = self.squared_excess = 0.0

    def enter(self, stretch: Stretch) -> None:
        self._careers.enter(stretch)
        self._rate = self.formula.under(stretch.regulation.formula)

    def rate(self, results: Iterable[Result]) -> list[float]:
        """Returns the chance that each winner had."""
        rate, careers = self._rate, self.careers
        return [rate(careers[winner], careers[loser], length) for _, winner, loser, length in results]

    def rate_beside(self, results: Sequence[Result], our_logs: Sequence[float]) -> None:
        rate, careers, chances = self._rate, self.careers, []
        total = squares = 0.0
        for (_, one, other, length), ours in zip(results, our_logs, strict=True):
            winner, loser = careers[one], careers[other]
            chances.append(chance := rate(winner, loser, length))
            excess = ours - log(chance)
            winner.excess += excess
            loser.excess += excess
            total += excess
            squares += excess * excess
        self.excess += total
        self.squared_excess += squares
        self.note(chances, total - sum(our_logs))

    def note(self, chances: Sequence[float], loss: float) -> None:
        self.squared_error += len(chances) - 2 * sum(chances) + sum(map(mul, chances, chances))
        self.loss += loss

    def score(self, played: Counter[int], *, is_ours: bool) -> FormulaScore:
        count = played.total() // 2
        by_player = {player: career.excess for player, career in self.careers.items()}
        estimate, margin = self.excess / count, margin_of_error(self.excess, self.squared_excess, by_player, played)
        verdict: Judgement = "undecided" if abs(estimate) <= margin else "better" if estimate < 0 else "worse"
        if count < FEWEST_MATCHES or effective_players(played) < FEWEST_PLAYERS:
            verdict = "too_few"
        return FormulaScore(
            *(self.formula.name, self.formula.exponent, self.squared_error / count, self.loss / count),
            Difference(estimate, estimate - margin, estimate + margin),
            "ours" if is_ours else verdict,
        )


def compare(
    origins: Sequence[Origin],
    stretches: Iterable[tuple[Stretch, Sequence[Result], int]],
    formulas: Sequence[ComparedFormula],
) -> Comparison:
    """One pass, with the first formula as ours. Each stretch says how many of its first results are not scored."""
    runs, played = [FormulaRun(formula, origins) for formula in formulas], Counter[int]()
    lengths = ByLength()
    for stretch, results, unscored in stretches:
        for run in runs:
            run.enter(stretch)
            run.rate(results[:unscored])
        chances = runs[0].rate(scored := results[unscored:])
        our_logs = list(map(log, chances))
        runs[0].note(chances, -sum(our_logs))
        for run in runs[1:]:
            run.rate_beside(scored, our_logs)
        for side in (1, 2):
            played.update(map(itemgetter(side), scored))
        lengths.add(stretch.regulation.formula, scored, chances)
    scores = [run.score(played, is_ours=run is runs[0]) for run in runs if played]
    return Comparison(played.total() // 2, len(played), scores, lengths.groups(), lengths.fitted())


def title_of(score: FormulaScore) -> Phrase:
    return (FORMULAS[score.formula] if score.exponent is None else with_exponent(score.exponent)).title


def in_words(comparison: Comparison) -> Iterator[Phrase]:
    """What the figures allow, and no more."""
    others, counts = comparison.formulas[1:], {"matches": comparison.matches, "players": comparison.players}
    if not others:
        yield phrase("There is nothing to compare: no rated match has been played in the period.")
        return
    if others[0].verdict == "too_few":
        yield phrase(
            "There are too few to compare the formulas on: {matches:match|matches} between {players} players. "
            "It takes at least {least} matches, spread over more than a handful of players.",
            **counts,
            least=FEWEST_MATCHES,
        )
        return
    yield phrase("Each formula has forecast {matches} matches between {players} players before rating them.", **counts)
    if all(each.log_loss >= log(2) for each in comparison.formulas):
        yield phrase("None of them does better than a coin.")
    yield from _on_formulas([each for each in others if each.exponent is None])
    yield from _on_exponents([each for each in others if each.exponent is not None])


def _on_formulas(scores: list[FormulaScore]) -> Iterator[Phrase]:
    for each in scores:
        name = title_of(each)
        if each.verdict == "better":
            yield phrase("{name} forecasts better than ours.", name=name)
        elif each.verdict == "worse":
            yield phrase("{name} forecasts worse than ours.", name=name)
        else:
            yield phrase("{name} and ours: the data cannot tell them apart.", name=name)


def _listed(figures: list[float | None]) -> Phrase:
    first, rest = figures[0], figures[1:]
    if not rest:
        return phrase("{figure}", figure=first)
    if len(rest) == 1:
        return phrase("{one} or {other}", one=first, other=rest[0])
    return phrase("{one}, {other}", one=first, other=_listed(rest))


def _on_exponents(scores: list[FormulaScore]) -> Iterator[Phrase]:
    better, worse, undecided = (
        [each.exponent for each in scores if each.verdict == verdict] for verdict in ("better", "worse", "undecided")
    )
    if better:
        yield phrase("With the exponent {figures}, our formula would forecast better.", figures=_listed(better))
    if worse:
        yield phrase("With the exponent {figures}, our formula would forecast worse.", figures=_listed(worse))
    if undecided:
        yield phrase("The data cannot tell our exponent from {figures}.", figures=_listed(undecided))
    if better or worse:
        yield phrase(
            "The exponent also sets how far every match moves a rating, "
            "so this does not tell if the square root is right."
        )


def square_root_in_words(comparison: Comparison) -> Iterator[Phrase]:
    """Is √ML right? The verdict comes first, and then an example. It is yes only if both 1 and ML are ruled out."""
    fit, is_enough = comparison.fitted_exponent, all(each.verdict != "too_few" for each in comparison.formulas)
    if fit is None or not is_enough:
        fit = FittedExponent(0.5, 0, 1)
    if is_wrong := not fit.low <= 0.5 <= fit.high:
        yield (
            phrase("No: in our matches, the length counts for more than its square root.")
            if fit.low > 0.5
            else phrase("No: in our matches, the length counts for less than its square root.")
        )
    elif fit.low > 0 and fit.high < 1:
        yield phrase("Yes, the square root fits our matches.")
    else:
        yield phrase("There are too few matches to tell if the square root is right.")
    yield phrase("By the square root, a lead in rating counts 3 times as much in a match to 9 as in a match to 1.")
    if (fit.low, fit.high) != (0, 1):
        low, high = (round_as_printed(9**each) for each in (fit.low, fit.high))
        yield phrase("How often the favourites have won puts it between {low} and {high} times.", low=low, high=high)
    if is_wrong:
        yield phrase("That holds only if the same kinds of player play the long and the short matches.")
    total = sum(each.matches for each in comparison.by_length)
    for usual in (each for each in comparison.by_length if each.matches >= 0.8 * total):
        share = round(100 * usual.matches / total)
        yield phrase("{share} % of the matches are of length {length}.", share=share, length=usual.label)
