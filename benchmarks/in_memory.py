"""The pure code against two outside libraries."""

import io
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import bgsage
import evalica
from elote import EloCompetitor

from app.db import bulk
from app.formats.jellyfish import parse_match
from app.formats.transcripts import read_transcript
from app.rating.compared_formulas import FORMULAS, ComparedFormula, formulas_to_compare
from app.rating.comparison import FormulaRun, compare
from app.rating.formula import Formula
from app.rating.regulation import Regulation
from app.rating.replay import Career, Stretch, replay
from app.rules.board import START, Roll, judge_play
from app.rules.record import Act
from app.rules.transcript import check_match
from benchmarks import archives
from benchmarks.measuring import Line, timed_in_turns
from tests.support.boards import to_bgsage

TRANSCRIPTS = Path(__file__).resolve().parents[2] / "shared" / "data" / "transcripts"


def replaying(count: int) -> Iterator[Line]:
    """Time our replay of `count` matches in memory, against the Elo of elote and of evalica."""
    results = [(number, *result[1:]) for number, result in enumerate(archives.results(count))]
    players = range(1, archives.PLAYERS + 1)

    batches = list(bulk.batches(results))

    def in_batches() -> None:
        """Replay the matches in batches, as the ledger does."""
        careers = {player: Career(1500.0, 0) for player in players}
        for batch in batches:
            replay(batch, careers, Formula())

    def theirs() -> None:
        """Rate the matches with elote."""
        field = {player: EloCompetitor(initial_rating=1500) for player in players}
        for _, winner, loser, _ in results:
            field[winner].beat(field[loser])

    winners = [winner for _, winner, _, _ in results]
    losers = [loser for _, _, loser, _ in results]
    outcomes = [evalica.Winner.X] * count
    ours, baseline, compiled = timed_in_turns(
        [
            in_batches,
            theirs,
            lambda: evalica.elo(winners, losers, outcomes, initial=1500.0),
        ],
        15,
    )
    yield Line(
        "Replay in memory, in the ledger's batches, against elote's Elo",
        count / ours,
        count / baseline,
        "matches/s",
        at_least=3,
    )
    yield Line(
        "… against evalica's Elo, which is Rust and keeps no figures", count / ours, count / compiled, "matches/s"
    )


def comparing(count: int) -> Iterator[Line]:
    """Time each other formula and the whole comparison against the official replay, and measure its memory."""
    results = [(number, *result[1:]) for number, result in enumerate(archives.results(count))]
    players = range(1, archives.PLAYERS + 1)
    batches = list(bulk.batches(results))
    origins = [(player, 1500.0) for player in players]
    formulas = formulas_to_compare({0.5})
    stretch = Stretch(Regulation(), [], slice(None))

    def official() -> None:
        """Replay the matches by our formula."""
        standings = {player: Career(1500.0, 0) for player in players}
        for batch in batches:
            replay(batch, standings, Formula())

    def under(formula: ComparedFormula) -> None:
        """Replay the matches by another formula."""
        run = FormulaRun(formula, origins)
        for batch in batches:
            run.rate(batch)

    def whole(part: int = 1) -> None:
        """Score all the formulas on the matches, or on the first tenth of them if `part` is 10."""
        compare(origins, ((stretch, batch, 0) for batch in batches[: len(batches) // part]), formulas)

    baseline, scored, *each = timed_in_turns(
        [official, whole, *(partial(under, formula) for formula in FORMULAS.values())], 3
    )
    for name, taken in zip(FORMULAS, each, strict=True):
        yield Line(f"Replay under `{name}`, against the official replay", taken, baseline, "s", at_most=2)
    yield Line(
        "The comparison with its scores, for each of its formulas", scored / len(formulas), baseline, "s", at_most=2
    )
    yield Line(
        "… its memory, against a tenth of the matches", _peak(whole), _peak(partial(whole, 10)), "MB", at_most=1.5
    )


def _peak(work: Callable[[], object]) -> float:
    """Do the work, and return the most megabytes that Python had allocated for it."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def checking_plays() -> Iterator[Line]:
    """Time checking the plays of the shared transcripts, against bgsage listing the legal ones."""
    files = [path.read_bytes() for path in sorted(TRANSCRIPTS.glob("*")) if path.suffix != ".csv"]
    if not files:
        print(f"Checking plays is left out: {TRANSCRIPTS} is absent.")
        return
    records = [parse_match(content) for content in files]
    boards: list[tuple[list[int], Roll]] = []
    for game in (game for record in records for game in record.games):
        position = START
        for entry in (entry for entry in game.entries if entry.act is Act.PLAY):
            boards.append((to_bgsage(position), entry.roll))
            position = (judge_play(position, entry.roll, entry.moves, "").after or position).turned()
    checking, reading, baseline = timed_in_turns(
        [
            lambda: [check_match(record) for record in records],
            lambda: [read_transcript(io.BytesIO(content)) for content in files],
            lambda: [len(bgsage.possible_moves(board, *roll)) for board, roll in boards],
        ],
        9,
    )
    for work, taken in (
        ("Checking plays, against bgsage listing them", checking),
        ("… with reading the files", reading),
    ):
        yield Line(work, len(boards) / taken, len(boards) / baseline, "plays/s", at_least=0.5)
