"""Match files: a small one written out, and random legal matches."""

from dataclasses import dataclass, field

from app.rules.board import BAR, START, after_hit, dice_of, landing_point, legal_plays

SHORT_MATCH = """\
; [Player 1 "Kari Nordmann"]
; [Player 2 "Bjørn Ås"]
; [EventDate "2025.03.01"]

3 point match

 Game 1
 Kari Nordmann : 0               Bjørn Ås : 0
  1) 31: 8/5 6/5                 62: 24/18 13/11
  2) 66: 13/7* 13/7 24/18 24/18  41: 25/21 24/23
  3)  Doubles => 2                Takes
  4) 52: 13/8 13/11
      Wins 2 points

 Game 2
 Kari Nordmann : 2               Bjørn Ås : 0
  1)                             42: 8/4 6/4
  2) 65: 24/18 18/13             21: 13/11 6/5
                                  Wins 1 point

 Game 3
 Kari Nordmann : 2               Bjørn Ås : 1
  1) 61: 13/7 8/7                53: 8/3 6/3
  2)  Doubles => 2                Drops
      Wins 1 point and the match
"""
"""Kari wins 3-1. Game 2 is the Crawford game, and games 1 and 2 are resigned."""


def short_match_with(play):
    """Return another match like `SHORT_MATCH`, where the first game ends with this play, such as "43: 13/9 13/10"."""
    return SHORT_MATCH.replace("52: 13/8 13/11", play)


def _some_play(dice, position, roll):
    """Make a random legal play, one die at a time. Return the position after it, and its notation."""
    legal = legal_plays(position, roll)
    while True:
        own, other, words = list(position.own), position.other, []
        for die in dice.sample(dice_of(roll), len(dice_of(roll))):
            if starts := [point for point in range(1, BAR + 1) if landing_point(own, other, point, die) is not None]:
                start = dice.choice(starts[-2:])
                end = landing_point(own, other, start, die)
                own[start] -= 1
                own[end] += 1
                before, other = other, after_hit(other, end)
                words.append(f"{start}/{end}{'*' if other != before else ''}")
        after = position._replace(own=tuple(own), other=other)
        if after in legal:
            return after, " ".join(words)


@dataclass
class Played:
    """One game. Its cells alternate between the columns, from the left."""

    before: list
    is_crawford: bool
    cells: list = field(default_factory=list)
    winner: int = 0
    points: int = 0


def _play_game(dice, game):
    """Play a game at random into `game.cells`. Return the winning side and its points."""
    position, cube, owner, side = START, 1, None, dice.randrange(2)
    roll, game.cells = tuple(dice.sample(range(1, 7), 2)), [""] * side
    while True:
        position, words = _some_play(dice, position, roll)
        game.cells.append(f"{roll[0]}{roll[1]}: {words}")
        if kind := position.won():
            return side, cube * {"single": 1, "gammon": 2, "backgammon": 3}[kind]
        position, side, roll = position.turned(), 1 - side, (dice.randint(1, 6), dice.randint(1, 6))
        if not game.is_crawford and owner in (None, side) and dice.random() < 0.04:
            answer = dice.choice([" Takes", " Drops"])
            game.cells += [f" Doubles => {cube * 2}", answer]
            if answer == " Drops":
                return side, cube
            cube, owner = cube * 2, 1 - side


def random_match(dice, length):
    """Play a match at random. Return the games, and the final score capped at the length."""
    games, score = [], [0, 0]
    while max(score) < length:
        is_crawford = length - 1 in score and not any(game.is_crawford for game in games)
        game = Played(score.copy(), is_crawford)
        games.append(game)
        game.winner, game.points = _play_game(dice, game)
        score[game.winner] += game.points
    return games, tuple(min(points, length) for points in score)


def written(length, games):
    """Return the games as the text of a .mat file."""
    lines = [f"{length} point match"]
    for number, game in enumerate(games, start=1):
        lines += ["", f" Game {number}", f" {f'Left : {game.before[0]}':<32}Right : {game.before[1]}"]
        for row, start in enumerate(range(0, len(game.cells), 2), start=1):
            left, right = [*game.cells[start : start + 2], ""][:2]
            lines.append(f"{row:3}) {left:<27} {right}")
        lines.append(" " * (6, 34)[game.winner] + f"Wins {game.points} point")
    return "\n".join(lines) + "\n"
