"""Which formula forecasts best. Each one replays the same matches, and forecasts every match before it rates it.

`compare` works out the figures, and `in_words` and `square_root_in_words` say what may be concluded from them.
A formula's *excess* is its log loss minus that of our formula, so below 0 it is better than ours.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import log, sqrt
from operator import itemgetter, mul
from typing import Literal

from app.faults import Phrase, phrase
from app.rating.calibration import Z_95, FavouritesByLength, FittedExponent, Group
from app.rating.compared_formulas import FORMULAS, ComparedFormula, FormulaName, with_exponent
from app.rating.formula import Formula, round_as_printed
from app.rating.replay import Career, Careers, Result, Stretch

FEWEST_MATCHES = 200
FEWEST_PLAYERS = 4
"""With fewer matches or players, nothing is concluded. The players are counted as `effective_players`."""
Origin = tuple[int, float | None]
"""A player's id, and their own start rating, or None if they have that of the regulations."""
Judgement = Literal["ours", "better", "worse", "undecided", "too_few"]

_winner_of_result = itemgetter(1)
_loser_of_result = itemgetter(2)


@dataclass(frozen=True, slots=True)
class Difference:
    """The log loss minus ours, with its 95 % interval. Below 0 is better than ours."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class FormulaScore:
    """How well one formula has forecast the matches."""

    formula: FormulaName
    exponent: float | None
    brier: float
    log_loss: float
    difference: Difference
    verdict: Judgement


@dataclass(frozen=True)
class Comparison:
    """The formulas' scores. `by_length` is our favourites' record, and `fitted_exponent` what that says of √ML."""

    matches: int
    players: int
    formulas: list[FormulaScore]
    by_length: list[Group]
    fitted_exponent: FittedExponent | None


def compare(
    origins: Sequence[Origin],
    stretches: Iterable[tuple[Stretch, Sequence[Result], int]],
    formulas: Sequence[ComparedFormula],
) -> Comparison:
    """Replay the matches under all the formulas in one pass, and score each against the first, which is ours.

    Each stretch comes with its results, and with how many of the first of them are rated without being scored.
    """
    runs = [FormulaRun(formula, origins) for formula in formulas]
    our_run, *other_runs = runs
    played = Counter[int]()
    favourites = FavouritesByLength()
    for stretch, results, unscored in stretches:
        for run in runs:
            run.enter(stretch)
            run.rate(results[:unscored])
        scored = results[unscored:]
        our_chances = our_run.rate(scored)
        our_log_chances = list(map(log, our_chances))
        our_run.add_errors(our_chances, -sum(our_log_chances))
        for run in other_runs:
            run.rate_and_score(scored, our_log_chances)
        played.update(map(_winner_of_result, scored))
        played.update(map(_loser_of_result, scored))
        favourites.add(stretch.regulation.formula, scored, our_chances)
    scores = []
    if played:
        scores = [run.score(played, is_ours=run is our_run) for run in runs]
    return Comparison(
        matches=played.total() // 2,
        players=len(played),
        formulas=scores,
        by_length=favourites.groups(),
        fitted_exponent=favourites.fit_exponent(),
    )


@dataclass(slots=True)
class _ScoredCareer(Career):
    """A career that also has the formula's excess, summed over the player's matches."""

    excess: float = 0.0


class FormulaRun:
    """A replay under one formula, which can keep the score. Its memory follows the players, and not the matches."""

    def __init__(self, formula: ComparedFormula, origins: Iterable[Origin]) -> None:
        self.formula = formula
        self._careers = Careers(_ScoredCareer)
        for player, rating in origins:
            self._careers.add(player, rating, 0)
        self.careers = self._careers.of
        self._rate = formula.under(Formula())
        self._squared_error = 0.0
        self._log_loss = 0.0
        self._excess = 0.0
        self._squared_excess = 0.0

    def enter(self, stretch: Stretch) -> None:
        """Apply a stretch's checkpoints and its regulation, before its matches are rated."""
        self._careers.enter(stretch)
        self._rate = self.formula.under(stretch.regulation.formula)

    def rate(self, results: Iterable[Result]) -> list[float]:
        """Rate the results without scoring them, and return the chance that each winner had."""
        rate = self._rate
        careers = self.careers
        return [rate(careers[winner], careers[loser], length) for _, winner, loser, length in results]

    def rate_and_score(self, results: Sequence[Result], our_log_chances: Sequence[float]) -> None:
        """Rate the results, and add to the score how this formula forecast them, beside our formula."""
        rate = self._rate
        careers = self.careers
        chances = []
        total_excess = 0.0
        squared_excess = 0.0
        for (_, winner_id, loser_id, length), our_log_chance in zip(results, our_log_chances, strict=True):
            winner, loser = careers[winner_id], careers[loser_id]
            chance = rate(winner, loser, length)
            chances.append(chance)
            excess = our_log_chance - log(chance)
            winner.excess += excess
            loser.excess += excess
            total_excess += excess
            squared_excess += excess * excess
        self._excess += total_excess
        self._squared_excess += squared_excess
        self.add_errors(chances, total_excess - sum(our_log_chances))

    def add_errors(self, chances: Sequence[float], log_loss: float) -> None:
        """Add some matches' squared errors and summed log loss to the score. `chances` are their winners'."""
        # This is the sum of (1 − chance)², multiplied out so that no loop runs in Python.
        self._squared_error += len(chances) - 2 * sum(chances) + sum(map(mul, chances, chances))
        self._log_loss += log_loss

    def score(self, played: Counter[int], *, is_ours: bool) -> FormulaScore:
        """Return the formula's mean errors and the verdict on it. `played` counts each player's scored matches."""
        count = played.total() // 2
        excess_by_player = {player: career.excess for player, career in self.careers.items()}
        estimate = self._excess / count
        margin = margin_of_error(self._excess, self._squared_excess, excess_by_player, played)
        verdict: Judgement
        if is_ours:
            verdict = "ours"
        elif count < FEWEST_MATCHES or effective_players(played) < FEWEST_PLAYERS:
            verdict = "too_few"
        elif abs(estimate) <= margin:
            verdict = "undecided"
        elif estimate < 0:
            verdict = "better"
        else:
            verdict = "worse"
        return FormulaScore(
            formula=self.formula.name,
            exponent=self.formula.exponent,
            brier=self._squared_error / count,
            log_loss=self._log_loss / count,
            difference=Difference(estimate, estimate - margin, estimate + margin),
            verdict=verdict,
        )


def margin_of_error(total: float, squares: float, by_player: Mapping[int, float], played: Counter[int]) -> float:
    """Return half the width of the 95 % interval for the mean of a figure that each match has.

    It takes the figures' sum, the sum of their squares, and each player's sum and number of matches.

    Any two matches with a player in common may be correlated, so the variance is that of the players' sums, less
    the squares that those count twice. It is never taken to be below that of independent matches.
    """
    count = played.total() // 2
    players = effective_players(played)
    mean = total / count
    independent = max(squares - count * mean**2, 0.0)
    clustered = sum((by_player[player] - matches * mean) ** 2 for player, matches in played.items()) - independent
    correction = players / max(players - 2, 1)  # Taking the mean from the same few players shrinks their sums.
    return student_t(max(players - 1, 1)) * sqrt(max(independent, clustered * correction)) / count


def effective_players(played: Counter[int]) -> float:
    """Return how many equally keen players the field is worth. A few who play most of the matches make it small."""
    return played.total() ** 2 / sum(count**2 for count in played.values())


def student_t(freedom: float) -> float:
    """Return the 97.5 % point of Student's t, by Fisher's expansion. It is within 1 % from three degrees of freedom."""
    terms = (
        (Z_95**3 + Z_95) / 4,
        (5 * Z_95**5 + 16 * Z_95**3 + 3 * Z_95) / 96,
        (3 * Z_95**7 + 19 * Z_95**5 + 17 * Z_95**3 - 15 * Z_95) / 384,
    )
    return Z_95 + sum(term / freedom**power for power, term in enumerate(terms, start=1))


def title_of(score: FormulaScore) -> Phrase:
    """Return the title of the formula that got this score."""
    if score.exponent is None:
        return FORMULAS[score.formula].title
    return with_exponent(score.exponent).title


def in_words(comparison: Comparison) -> Iterator[Phrase]:
    """Yield sentences on how the other formulas have done beside ours. They say what the figures allow, and no more."""
    others = comparison.formulas[1:]
    if not others:
        yield phrase("There is nothing to compare: no rated match has been played in the period.")
        return
    if others[0].verdict == "too_few":
        yield phrase(
            "There are too few to compare the formulas on: {matches:match|matches} between {players} players. "
            "It takes at least {least} matches, spread over more than a handful of players.",
            matches=comparison.matches,
            players=comparison.players,
            least=FEWEST_MATCHES,
        )
        return
    yield phrase(
        "Each formula has forecast {matches} matches between {players} players before rating them.",
        matches=comparison.matches,
        players=comparison.players,
    )
    if all(score.log_loss >= log(2) for score in comparison.formulas):
        yield phrase("None of them does better than a coin.")
    yield from _foreign_formulas_in_words([score for score in others if score.exponent is None])
    yield from _exponents_in_words([score for score in others if score.exponent is not None])


def _foreign_formulas_in_words(scores: list[FormulaScore]) -> Iterator[Phrase]:
    """Yield a sentence for each formula, on whether it forecasts better than ours."""
    for score in scores:
        name = title_of(score)
        if score.verdict == "better":
            yield phrase("{name} forecasts better than ours.", name=name)
        elif score.verdict == "worse":
            yield phrase("{name} forecasts worse than ours.", name=name)
        else:
            yield phrase("{name} and ours: the data cannot tell them apart.", name=name)


def _exponents_in_words(scores: list[FormulaScore]) -> Iterator[Phrase]:
    """Yield sentences on which other exponents would make our formula forecast better or worse."""
    better = [score.exponent for score in scores if score.verdict == "better"]
    worse = [score.exponent for score in scores if score.verdict == "worse"]
    undecided = [score.exponent for score in scores if score.verdict == "undecided"]
    if better:
        yield phrase("With the exponent {figures}, our formula would forecast better.", figures=_join_with_or(better))
    if worse:
        yield phrase("With the exponent {figures}, our formula would forecast worse.", figures=_join_with_or(worse))
    if undecided:
        yield phrase("The data cannot tell our exponent from {figures}.", figures=_join_with_or(undecided))
    if better or worse:
        yield phrase(
            "The exponent also sets how far every match moves a rating, "
            "so this does not tell if the square root is right."
        )


def _join_with_or(figures: list[float | None]) -> Phrase:
    """Return one or more figures as a phrase, such as "0, 0.25 or 1"."""
    first, *rest = figures
    if not rest:
        return phrase("{figure}", figure=first)
    if len(rest) == 1:
        return phrase("{one} or {other}", one=first, other=rest[0])
    return phrase("{one}, {other}", one=first, other=_join_with_or(rest))


def square_root_in_words(comparison: Comparison) -> Iterator[Phrase]:
    """Yield sentences on whether √ML is the right weight: first the verdict, and then an example.

    The verdict is yes only if the exponents 0 and 1 are both ruled out.
    """
    fit = comparison.fitted_exponent
    if fit is None or any(score.verdict == "too_few" for score in comparison.formulas):
        fit = FittedExponent(estimate=0.5, low=0, high=1)
    if fit.low > 0.5:
        yield phrase("No: in our matches, the length counts for more than its square root.")
    elif fit.high < 0.5:
        yield phrase("No: in our matches, the length counts for less than its square root.")
    elif fit.low > 0 and fit.high < 1:
        yield phrase("Yes, the square root fits our matches.")
    else:
        yield phrase("There are too few matches to tell if the square root is right.")

    yield phrase("By the square root, a lead in rating counts 3 times as much in a match to 9 as in a match to 1.")
    if (fit.low, fit.high) != (0, 1):
        yield phrase(
            "How often the favourites have won puts it between {low} and {high} times.",
            low=round_as_printed(9**fit.low),
            high=round_as_printed(9**fit.high),
        )
    if not fit.low <= 0.5 <= fit.high:
        yield phrase("That holds only if the same kinds of player play the long and the short matches.")
    total = sum(group.matches for group in comparison.by_length)
    for group in comparison.by_length:
        if group.matches >= 0.8 * total:
            share = round(100 * group.matches / total)
            yield phrase("{share} % of the matches are of length {length}.", share=share, length=group.label)
