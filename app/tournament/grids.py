"""A stage laid out as a grid: a cross-table, or rounds with each player's wins or losses."""

from collections import Counter, defaultdict
from typing import NamedTuple

from app.faults import Phrase, phrase
from app.tournament.bouts import Bout, PlayedRound, round_key
from app.tournament.forms.choosing import LIVES
from app.tournament.rounds import round_number
from app.tournament.stages import Placing, Stage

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


def grid(stage: Stage) -> Grid | None:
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
