"""A stage laid out for a page or for print: as brackets, or as a grid with a row for each player."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple

from app.faults import Phrase, phrase
from app.tournament.bouts import Bout, PlayedRound, bouts_in, round_key
from app.tournament.labels import round_number
from app.tournament.stage_forms.choosing import LIVES
from app.tournament.stage_forms.verdict import Tree
from app.tournament.stages import Placing, Stage

BRACKET_WIDTH = 4
"""The rounds side by side in one bracket. A larger draw is cut into several, so that each fits a page."""
BRACKET_HEIGHT = 2 ** (BRACKET_WIDTH - 1)
MOST_CROSSED_PLAYERS = 16
MOST_GRID_ROUNDS = 20
"""A stage that is too large for both a cross-table and a grid of rounds is shown as its places alone."""

Lead = Literal["none", "straight", "down", "up"]
"""Where the line from a cell to the next round goes."""

_HEADINGS_BY_DEPTH: dict[int | None, Phrase] = {0: phrase("Final"), 1: phrase("Semi-final"), 2: phrase("Quarter-final")}
_GRID_KEY = phrase("Each column is a round. +3 is a win over player number 3, and −3 a loss.")


class BracketSeat(NamedTuple):
    """One of the two players in a cell of a bracket."""

    player_id: int
    name: str
    score: str
    won: bool


class BracketCell(NamedTuple):
    """A cell in a column of a bracket. Without a bout it is a gap, or a line past a round that a player skips."""

    bout: Bout | None
    row: int
    rows: int
    """How many rows it spans."""
    lead: Lead = "none"
    is_fed: bool = False
    """A line comes to it from the round before."""
    winner_is_above: bool = True

    @property
    def sides(self) -> list[BracketSeat]:
        """Return the bout's two players with their scores, from the top, or none for a cell without a bout."""
        bout = self.bout
        if bout is None:
            return []
        winner_score = "w.o." if bout.is_walkover else _score_text(bout.winner_score)
        winner = BracketSeat(bout.winner_id, bout.winner, winner_score, won=True)
        loser = BracketSeat(bout.loser_id, bout.loser, _score_text(bout.loser_score), won=False)
        if self.winner_is_above:
            return [winner, loser]
        return [loser, winner]


def _score_text(points: int | None) -> str:
    """Return a player's points as text, which is empty if they are not known."""
    return "" if points is None else str(points)


_DRAWN_ROUNDS = {
    "Forrunde": phrase("Preliminary round"),
    "Kvartfinale": phrase("Quarter-final"),
    "Semifinale": phrase("Semi-final"),
    "Finale": phrase("Final"),
}
"""The labels that a draw gives its rounds."""


def round_title(label: str) -> Phrase | str:
    """Return what to call a round. A number, or a label that a draw gives, is said in the reader's language."""
    if label.isdigit():
        return phrase("Round {number}", number=label)
    early_round = re.fullmatch(r"1/([0-9]+)-finale", label)
    if early_round:
        return phrase("1/{matches}-final", matches=early_round[1])
    return _DRAWN_ROUNDS.get(label, label)


class BracketColumn(NamedTuple):
    """One round of a bracket."""

    number: int
    """Among the stage's rounds, from 1."""
    round: PlayedRound
    cells: list[BracketCell]
    """From the top, without gaps between them."""

    @property
    def heading(self) -> Phrase | str:
        """Return the round's label, or for one without, its name or its number."""
        label = self.round.label
        if not label:
            return _HEADINGS_BY_DEPTH.get(self.round.depth) or phrase("Round {number}", number=self.number)
        return round_title(label)


class Bracket(NamedTuple):
    """A part of a tree that fits on a page."""

    columns: list[BracketColumn]
    rows: int
    title: Phrase | None = None
    """The tree's title, on its first bracket only."""


@dataclass(slots=True)
class _Node:
    """A bout in a tree, or without one, a player who passes a round."""

    bout: Bout | None
    column: int
    index_in_round: int
    winner_id: int
    children: list["_Node"] = field(default_factory=list)
    """The nodes in the column before, whose winners come here."""

    @property
    def rows(self) -> int:
        """Return how many rows the node spans, which is the number of leaves under it."""
        return sum(child.rows for child in self.children) or 1


def brackets_of(stage: Stage) -> list[Bracket]:
    """Return the stage's trees as brackets that each fit a page, in the order in which to show them.

    A knockout's last rounds come first, then its placement matches, and then the brackets that lead to them.
    """
    if not stage.verdict.trees:
        return []
    first_tree, *other_trees = stage.verdict.trees
    first = _cut_into_brackets(first_tree)
    others = [bracket for tree in other_trees for bracket in _cut_into_brackets(tree)]
    if stage.form in LIVES:
        return [*first, *others]
    last_rounds, *earlier_rounds = first
    return [last_rounds, *others, *earlier_rounds]


def _cut_into_brackets(tree: Tree) -> list[Bracket]:
    """Cut a tree into brackets that each fit a page, and return them with the latest rounds first."""
    starts = list(range(0, len(tree.rounds), BRACKET_WIDTH))
    if len(starts) > 1 and starts[-1] == len(tree.rounds) - 1:  # The final does not stand alone.
        starts[-1] -= 1
    spans = list(pairwise([*starts, len(tree.rounds)]))
    brackets: list[Bracket] = []
    order_in_later_rounds: dict[int, int] = {}
    for start, end in reversed(spans):
        rounds = tree.rounds[start:end]
        roots = _link_bouts(rounds)
        roots.sort(key=lambda root: order_in_later_rounds.get(root.winner_id, len(order_in_later_rounds)))
        own = [_lay_out(page, rounds, start) for page in _fill_pages(roots)]
        order_in_later_rounds = _order_from_the_top(own)
        brackets += own
    brackets[0] = brackets[0]._replace(title=tree.title)
    return brackets


def _link_bouts(rounds: Sequence[PlayedRound]) -> list[_Node]:
    """Link each bout to the last ones that its players won, and return the roots, with the latest round first."""
    last_won: dict[int, _Node] = {}
    roots: dict[int, _Node] = {}
    for column, played in enumerate(rounds):
        nodes = []
        for index, bout in enumerate(played.bouts):
            node = _Node(bout, column, index, bout.winner_id)
            for player in (bout.winner_id, bout.loser_id):
                if earlier := last_won.pop(player, None):
                    del roots[id(earlier)]
                    node.children.append(_carry_to_column(earlier, column - 1))
            node.children.sort(key=lambda child: child.index_in_round)
            nodes.append(node)
        for node in nodes:
            last_won[node.winner_id] = node
            roots[id(node)] = node
    return sorted(roots.values(), key=lambda root: (-root.column, root.index_in_round))


def _carry_to_column(node: _Node, column: int) -> _Node:
    """Return the node's winner carried on to `column`, through an empty node for each round that they skip."""
    while node.column < column:
        node = _Node(None, node.column + 1, node.index_in_round, node.winner_id, [node])
    return node


def _fill_pages(roots: Sequence[_Node]) -> Iterator[list[_Node]]:
    """Yield the roots in their order, in groups that are each low enough for one bracket."""
    page: list[_Node] = []
    for root in roots:
        if sum(node.rows for node in page) + root.rows > BRACKET_HEIGHT:
            yield page
            page = []
        page.append(root)
    if page:
        yield page


def _lay_out(roots: Sequence[_Node], rounds: Sequence[PlayedRound], rounds_before: int) -> Bracket:
    """Return one bracket with the roots' trees below each other. `rounds_before` are those to the left of `rounds`."""
    cells_by_column: dict[int, list[BracketCell]] = defaultdict(list)
    rows = 0
    for root in roots:
        _add_cells(cells_by_column, root, rows, "none")
        rows += root.rows
    columns = [
        BracketColumn(rounds_before + column + 1, rounds[column], cells_by_column[column])
        for column in sorted(cells_by_column)
    ]
    return Bracket(columns, rows)


def _add_cells(cells_by_column: dict[int, list[BracketCell]], node: _Node, row: int, lead: Lead) -> None:
    """Add cells for a node and all those under it, beginning at `row`. A gap above one is filled with an empty cell."""
    cells = cells_by_column[node.column]
    rows_filled = cells[-1].row + cells[-1].rows if cells else 0
    if rows_filled < row:
        cells.append(BracketCell(None, rows_filled, row - rows_filled))
    winner_is_above = len(node.children) < 2 or node.children[0].winner_id == node.winner_id
    cells.append(BracketCell(node.bout, row, node.rows, lead, bool(node.children), winner_is_above))
    if len(node.children) == 2:
        upper, lower = node.children
        _add_cells(cells_by_column, upper, row, "down")
        _add_cells(cells_by_column, lower, row + upper.rows, "up")
    elif node.children:
        _add_cells(cells_by_column, node.children[0], row, "straight")


def _order_from_the_top(brackets: Sequence[Bracket]) -> dict[int, int]:
    """Return each player's index from the top of the brackets, so that the brackets which lead here can follow it."""
    order: dict[int, int] = {}
    for bracket in brackets:
        cells = [cell for column in bracket.columns for cell in column.cells]
        for cell in sorted(cells, key=lambda cell: cell.row):
            for seat in cell.sides:
                order.setdefault(seat.player_id, len(order))
    return order


class GridEntry(NamedTuple):
    """A bout or a bye, as one player had it."""

    text: Phrase | str
    won: bool
    match_id: int | None = None
    opponent: str | None = None


class GridRow(NamedTuple):
    """One player's row: a cell for each opponent or round, and the wins or losses in all."""

    placing: Placing
    cells: list[list[GridEntry]]
    total: int


class Grid(NamedTuple):
    """A cross-table, or a table of rounds, with a row for each player."""

    is_crossed: bool
    """Its columns are the players, in the order of the rows. Otherwise they are rounds."""
    headings: list[str]
    total: Phrase
    """The heading of the last column."""
    rows: list[GridRow]
    key: Phrase = _GRID_KEY


def grid_of(stage: Stage) -> Grid | None:
    """Return the stage as a cross-table or as a grid of rounds, or None if neither suits it."""
    rounds = stage.verdict.grid
    bouts = bouts_in(rounds)
    if not bouts or stage.has_teams:
        return None
    placings = [placing for placing in stage.placings if placing.player_id in stage.verdict.standing]
    all_have_met = len({bout.pair for bout in bouts}) * 2 == len(placings) * (len(placings) - 1)
    has_rounds = len(rounds) > 1 or rounds[0].label is not None
    suits_cross_table = stage.form == "table" and (stage.kind == "group" or all_have_met or not has_rounds)
    if suits_cross_table and len(placings) <= MOST_CROSSED_PLAYERS:
        return _cross_table(stage, placings, bouts)
    if has_rounds and len(rounds) <= MOST_GRID_ROUNDS:
        return _grid_of_rounds(stage, placings, rounds)
    return None


def _grid_entry(bout: Bout, player_id: int, text: Phrase | str) -> GridEntry:
    """Return a bout as an entry in the row of one of its players."""
    won = bout.winner_id == player_id
    return GridEntry(text, won, bout.id, opponent=bout.loser if won else bout.winner)


def _cross_table(stage: Stage, placings: list[Placing], bouts: list[Bout]) -> Grid:
    """Return a grid with a column for each opponent, whose cells have the results against them."""
    bouts_by_pair = defaultdict(list)
    for bout in bouts:
        bouts_by_pair[bout.pair].append(bout)
    wins = Counter(bout.winner_id for bout in bouts) + stage.verdict.won_by_bye
    rows = []
    for placing in placings:
        player = placing.player_id
        cells = []
        for opponent in placings:
            meetings = bouts_by_pair[frozenset((player, opponent.player_id))]
            cells.append([_grid_entry(bout, player, bout.result_for(player)) for bout in meetings])
        rows.append(GridRow(placing, cells, wins[player]))
    return Grid(is_crossed=True, headings=[placing.name for placing in placings], total=phrase("Wins"), rows=rows)


def _grid_of_rounds(stage: Stage, placings: list[Placing], rounds: list[PlayedRound]) -> Grid:
    """Return a grid with a column for each round. Its totals are losses in an elimination, and otherwise wins."""
    if stage.form in LIVES:
        total_heading = phrase("Losses")
        totals = Counter(bout.loser_id for bout in bouts_in(rounds))
    else:
        total_heading = phrase("Wins")
        totals = Counter(bout.winner_id for bout in bouts_in(rounds)) + stage.verdict.won_by_bye
    entries = _entries_by_player_and_column(stage, placings, rounds)
    rows = []
    for placing in placings:
        cells = [entries[placing.player_id, column] for column in range(len(rounds))]
        rows.append(GridRow(placing, cells, totals[placing.player_id]))
    headings = [str(round_number(played.label) or played.label or number) for number, played in enumerate(rounds, 1)]
    return Grid(is_crossed=False, headings=headings, total=total_heading, rows=rows)


def _entries_by_player_and_column(
    stage: Stage, placings: list[Placing], rounds: list[PlayedRound]
) -> defaultdict[tuple[int, int], list[GridEntry]]:
    """Return the cells of a grid of rounds. A bout is + for a win or − for a loss, with the opponent's row number."""
    row_numbers = {placing.player_id: number for number, placing in enumerate(placings, start=1)}
    entries: defaultdict[tuple[int, int], list[GridEntry]] = defaultdict(list)
    for column, played in enumerate(rounds):
        for bout in played.bouts:
            winner, loser = bout.winner_id, bout.loser_id
            entries[winner, column].append(_grid_entry(bout, winner, f"+{row_numbers[loser]}"))
            entries[loser, column].append(_grid_entry(bout, loser, f"−{row_numbers[winner]}"))
    columns = {round_key(played.label): column for column, played in enumerate(rounds) if played.label}
    for bye in stage.byes:
        bye_column = columns.get(round_key(bye.round))
        if bye_column is not None and not entries[bye.player_id, bye_column]:
            text = phrase("absent") if bye.is_absent else phrase("bye")
            entries[bye.player_id, bye_column].append(GridEntry(text, won=False))
    return entries
