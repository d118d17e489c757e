"""A stage laid out for the eye: its trees as brackets."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple

from app.faults import Phrase, phrase
from app.tournament.bouts import Bout, PlayedRound, round_key
from app.tournament.labels import round_number
from app.tournament.stage_forms.choosing import LIVES
from app.tournament.stage_forms.verdict import Tree
from app.tournament.stages import Placing, Stage

WIDTH = 4
"""The rounds side by side in one bracket. A larger draw is cut into parts, so that each fits a page."""
HEIGHT = 2 ** (WIDTH - 1)

Lead = Literal["none", "straight", "down", "up"]


_BY_DEPTH: dict[int | None, Phrase] = {0: phrase("Final"), 1: phrase("Semi-final"), 2: phrase("Quarter-final")}


class BracketSeat(NamedTuple):
    player_id: int
    name: str
    score: str
    won: bool


class BracketCell(NamedTuple):
    """A place in a column of a bracket. Without a bout it is a gap, or a line past a round that a player skips."""

    bout: Bout | None
    row: int
    rows: int
    lead: Lead = "none"
    """Where the line to the next round goes."""
    is_fed: bool = False
    winner_is_above: bool = True

    @property
    def sides(self) -> list[BracketSeat]:
        """From the top."""
        if (bout := self.bout) is None:
            return []
        won, lost = ("" if each is None else str(each) for each in (bout.winner_score, bout.loser_score))
        winner = BracketSeat(bout.winner_id, bout.winner, "w.o." if bout.is_walkover else won, True)
        return [winner, BracketSeat(bout.loser_id, bout.loser, lost, False)][:: 1 if self.winner_is_above else -1]


class BracketColumn(NamedTuple):
    number: int
    """Among the stage's rounds, from 1."""
    round: PlayedRound
    cells: list[BracketCell]
    """From the top, without gaps between them."""

    @property
    def heading(self) -> Phrase | str:
        if label := self.round.label:
            return phrase("Round {number}", number=label) if label.isdigit() else label
        return _BY_DEPTH.get(self.round.depth) or phrase("Round {number}", number=self.number)


class Bracket(NamedTuple):
    columns: list[BracketColumn]
    rows: int
    title: Phrase | None = None
    """Of its tree, on the first part."""


@dataclass(slots=True)
class _Tie:
    bout: Bout | None
    column: int
    position: int
    winner_id: int
    feeders: list["_Tie"] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return sum(each.rows for each in self.feeders) or 1


def brackets_of(stage: Stage) -> list[Bracket]:
    """A knockout's last rounds come first, then its placement matches, and then the parts that lead to them."""
    first, *others = [_parts(tree) for tree in stage.verdict.trees] or [[]]
    rest = [part for each in others for part in each]
    return [*first, *rest] if stage.form in LIVES else [*first[:1], *rest, *first[1:]]


def _parts(tree: Tree) -> list[Bracket]:
    rounds = tree.rounds
    cuts = list(range(0, len(rounds), WIDTH))
    if len(cuts) > 1 and cuts[-1] == len(rounds) - 1:  # The final does not stand alone.
        cuts[-1] -= 1
    found: list[Bracket] = []
    entry_order: dict[int, int] = {}
    for start, end in reversed(list(pairwise([*cuts, len(rounds)]))):
        trees = sorted(_trees(rounds[start:end]), key=lambda tie: entry_order.get(tie.winner_id, len(entry_order)))
        parts = [_laid_out(part, rounds[start:end], start) for part in _packed(trees)]
        entry_order = _from_the_top(parts)
        found += parts
    return [found[0]._replace(title=tree.title), *found[1:]]


def _trees(rounds: Sequence[PlayedRound]) -> list[_Tie]:
    """Each bout is fed by the last ones that its players won. Returns those that feed none, the latest round first."""
    last_won: dict[int, _Tie] = {}
    loose: dict[int, _Tie] = {}
    for column, each in enumerate(rounds):
        ties = [_Tie(bout, column, position, bout.winner_id) for position, bout in enumerate(each.bouts)]
        for tie, bout in zip(ties, each.bouts, strict=True):
            for feeder in filter(None, (last_won.pop(bout.winner_id, None), last_won.pop(bout.loser_id, None))):
                del loose[id(feeder)]
                while feeder.column < column - 1:
                    feeder = _Tie(None, feeder.column + 1, feeder.position, feeder.winner_id, [feeder])
                tie.feeders.append(feeder)
            tie.feeders.sort(key=lambda feeder: feeder.position)
        last_won |= {tie.winner_id: tie for tie in ties}
        loose |= {id(tie): tie for tie in ties}
    return sorted(loose.values(), key=lambda tie: (-tie.column, tie.position))


def _packed(trees: Sequence[_Tie]) -> Iterator[list[_Tie]]:
    part: list[_Tie] = []
    for tree in trees:
        if sum(each.rows for each in (*part, tree)) > HEIGHT:
            yield part
            part = []
        part.append(tree)
    if part:
        yield part


def _laid_out(trees: Sequence[_Tie], rounds: Sequence[PlayedRound], before: int) -> Bracket:
    columns: dict[int, list[BracketCell]] = defaultdict(list)

    def put(tie: _Tie, row: int, lead: Lead) -> None:
        slots = columns[tie.column]
        if (filled := slots[-1].row + slots[-1].rows if slots else 0) < row:
            slots.append(BracketCell(None, filled, row - filled))
        is_above = len(tie.feeders) < 2 or tie.feeders[0].winner_id == tie.winner_id
        slots.append(BracketCell(tie.bout, row, tie.rows, lead, bool(tie.feeders), is_above))
        leads: tuple[Lead, ...] = ("down", "up") if len(tie.feeders) == 2 else ("straight",)
        for feeder, own in zip(tie.feeders, leads, strict=False):
            put(feeder, row, own)
            row += feeder.rows

    rows = 0
    for tree in trees:
        put(tree, rows, "none")
        rows += tree.rows
    return Bracket([BracketColumn(before + n + 1, rounds[n], columns[n]) for n in sorted(columns)], rows)


def _from_the_top(parts: Sequence[Bracket]) -> dict[int, int]:
    """The players in the order in which they stand, so that the parts which lead here can follow it."""
    players = [
        side.player_id
        for part in parts
        for slot in sorted((slot for column in part.columns for slot in column.cells), key=lambda slot: slot.row)
        for side in slot.sides
    ]
    return {player: n for n, player in enumerate(dict.fromkeys(players))}


MOST_PLAYERS, MOST_ROUNDS = 16, 20
"""In a cross-table, and in a grid of rounds. A larger stage is shown as its places alone."""
KEY = phrase("Each column is a round. +3 is a win over player number 3, and −3 a loss.")


class Entry(NamedTuple):
    """A bout or a bye, as one player had it."""

    text: Phrase | str
    won: bool
    match_id: int | None = None
    opponent: str | None = None


class GridRow(NamedTuple):
    placing: Placing
    cells: list[list[Entry]]
    total: int


class Grid(NamedTuple):
    is_crossed: bool
    """Its columns are the players, in the order of the rows. Otherwise they are rounds."""
    headings: list[str]
    total: Phrase
    rows: list[GridRow]
    key: Phrase = KEY


def grid_of(stage: Stage) -> Grid | None:
    rounds = stage.verdict.grid
    bouts = [bout for each in rounds for bout in each.bouts]
    players = [each for each in stage.placings if each.player_id in stage.verdict.standing]
    if not bouts or stage.has_teams:
        return None
    is_round_robin = len({bout.pair for bout in bouts}) * 2 == len(players) * (len(players) - 1)
    has_rounds = len(rounds) > 1 or rounds[0].label is not None
    is_crossed = stage.form == "table" and (stage.kind == "group" or is_round_robin or not has_rounds)
    if is_crossed and len(players) <= MOST_PLAYERS:
        return _crossed(stage, players, bouts)
    return _by_rounds(stage, players, rounds) if has_rounds and len(rounds) <= MOST_ROUNDS else None


def _entry(bout: Bout, player: int, text: Phrase | str) -> Entry:
    won = bout.winner_id == player
    return Entry(text, won, bout.id, bout.loser if won else bout.winner)


def _crossed(stage: Stage, players: list[Placing], bouts: list[Bout]) -> Grid:
    met, wins = defaultdict(list), Counter(bout.winner_id for bout in bouts) + stage.verdict.won_by_bye
    for bout in bouts:
        met[bout.pair].append(bout)

    def cell(own: int, other: int) -> list[Entry]:
        return [_entry(bout, own, bout.result_for(own)) for bout in met[frozenset((own, other))]]

    rows = [GridRow(x, [cell(x.player_id, y.player_id) for y in players], wins[x.player_id]) for x in players]
    return Grid(True, [each.name for each in players], phrase("Wins"), rows)


def _by_rounds(stage: Stage, players: list[Placing], rounds: list[PlayedRound]) -> Grid:
    """A cell has + for a win or − for a loss, and the opponent's row."""
    row_of = {each.player_id: n for n, each in enumerate(players, start=1)}
    cells, wins, losses = defaultdict(list), stage.verdict.won_by_bye.copy(), Counter[int]()
    for n, each in enumerate(rounds):
        for bout in each.bouts:
            wins[bout.winner_id] += 1
            losses[bout.loser_id] += 1
            cells[bout.winner_id, n].append(_entry(bout, bout.winner_id, f"+{row_of[bout.loser_id]}"))
            cells[bout.loser_id, n].append(_entry(bout, bout.loser_id, f"−{row_of[bout.winner_id]}"))
    columns = {round_key(each.label): n for n, each in enumerate(rounds) if each.label}
    for bye in stage.byes:
        if (column := columns.get(round_key(bye.round))) is not None and not cells[bye.player_id, column]:
            cells[bye.player_id, column].append(Entry(phrase("absent") if bye.is_absent else phrase("bye"), False))
    totals, total = (losses, phrase("Losses")) if stage.form in LIVES else (wins, phrase("Wins"))
    rows = [GridRow(x, [cells[x.player_id, n] for n in range(len(rounds))], totals[x.player_id]) for x in players]
    headings = [str(round_number(each.label) or each.label or n) for n, each in enumerate(rounds, start=1)]
    return Grid(False, headings, total, rows)
