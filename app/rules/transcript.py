"""Checking a whole match file. Whatever makes the result doubtful is an error, and the rest are warnings."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import NamedTuple

from app.faults import Fault, excerpt, fault, warning
from app.rules.game import MOST_FINDINGS, RESULT_ACTS, GameReplay, is_unplayed_roll, replay_game
from app.rules.record import Act, Entry, GameRecord, MatchRecord
from app.rules.result import check_length
from app.rules.scoring import Score, Side

_STARTING_STACKS = [2, 3, 5, 5]


@dataclass(slots=True)
class CheckedMatch:
    """What a match file adds up to, and the faults in it."""

    players: tuple[str, str]
    start: tuple[int, int]
    score: Score
    games: int
    results: list[tuple[Side, int]] = field(default_factory=list)
    """Each finished game's winner and points, the last one capped at what was needed."""
    findings: list[Fault] = field(default_factory=list)
    winners_without_column: set[Side] = field(default_factory=set)
    """Who has turned out to win where the result stood in neither column."""


class _Gain(NamedTuple):
    """Who won a game and how many points, going by the score lines before and after it."""

    side: Side
    points: int


def check_match(record: MatchRecord) -> CheckedMatch:
    """Follow every game of a match file, and return its score and results, with the faults in the order of lines."""
    games = list(record.games)
    if games and not games[-1].entries:
        games.pop()
    players = next((game.players for game in record.games if game.players), ("", ""))
    start = (0, 0)
    if games and games[0].score:
        start = games[0].score
    match = CheckedMatch(players, start, Score.start(record.length or 0, start), len(games))
    match.findings += record.unreadable
    match.findings += _check_heading(record, games)
    _check_games(match, games)
    if _is_walkover(match, games):
        walkover = warning("no_play", "The file has no play, so the match is taken as a walkover, which is not rated.")
        match.findings = [finding for finding in match.findings if finding.code != "conceded"]
        match.findings.append(walkover.at(game=1, line=games[0].line))
    match.findings.sort(key=lambda finding: finding.line or 0)
    return match


def _check_games(match: CheckedMatch, games: list[GameRecord]) -> None:
    """Add each game's result and faults to the match, until it is over or has too many faults."""
    check_plays = not any(finding.code == "other_variant" for finding in match.findings)
    drift = (0, 0)
    for game, following in zip_longest(games, games[1:]):
        if match.score.winner is not None:
            over = fault("game_after_end", "The match was already over at {score}.", score=str(match.score))
            _add_finding(match, game, over)
            break
        drift = _check_score_line(match, game, drift)
        replay = replay_game(game, is_crawford=match.score.is_crawford, check_plays=check_plays)
        if len(match.findings) + len(replay.findings) > MOST_FINDINGS:
            too_many = fault("too_many_findings", "There are too many faults to go on. The rest is not checked.")
            match.findings += replay.findings
            _add_finding(match, game, too_many)
            break
        _score_game(match, game, replay, following)
        match.findings += replay.findings


def _add_finding(match: CheckedMatch, game: GameRecord, finding: Fault) -> None:
    """Add a fault to the match, located at the game's first line."""
    match.findings.append(finding.at(game=game.number, line=game.line))


def _is_walkover(match: CheckedMatch, games: list[GameRecord]) -> bool:
    """Return whether the match was won in a single game in which nobody rolled."""
    if len(games) != 1 or match.score.winner is None:
        return False
    return not any(entry.roll[0] for entry in games[0].entries)


def _check_heading(record: MatchRecord, games: list[GameRecord]) -> Iterator[Fault]:
    """Yield errors if the file is not a match of ordinary backgammon, with a valid length and some games."""
    if record.length is None:
        yield fault("unreadable", "This is not a match file: it has no line such as “7 point match”.")
    elif record.length == 0:
        yield fault("not_a_match", "This is a money session, not a match.").at(line=record.length_line)
    else:
        for finding in check_length(record.length):
            yield finding.at(field=None, line=record.length_line)
    if record.length is not None and not games:
        yield fault("no_games", "The file holds no games.")
    if record.variant and record.variant.casefold() not in ("backgammon", "standard"):
        yield fault("other_variant", "This is {variant}, not backgammon.", variant=excerpt(record.variant))
    elif _starts_from_set_up_position(games):
        yield fault("other_variant", "Every game starts from a set-up position, so this is another variant.")
    elif _is_nackgammon(games):
        yield fault("other_variant", "The games start with checkers on point 23, so this is Nackgammon.")


def _is_nackgammon(games: list[GameRecord]) -> bool:
    """Return whether most games move a checker from an empty point 23, as they seem to in Nackgammon.

    It must happen more than once, since one slip can do it too.
    """
    sides_by_game = [sum(_moves_from_empty_23(game, side) for side in Side) for game in games]
    games_with_it = sum(sides > 0 for sides in sides_by_game)
    return sum(sides_by_game) > 1 and games_with_it * 2 > len(games)


def _moves_from_empty_23(game: GameRecord, side: Side) -> bool:
    """Return whether a player moves more checkers from point 23 than they have moved to it."""
    if game.is_damaged:
        return False
    checkers = 0
    for entry in game.entries:
        if entry.act in (Act.MARKED_ILLEGAL, Act.UNKNOWN_PLAY):
            break
        if entry.side is side:
            for start, end in entry.moves:
                if end == 23:
                    checkers += 1
                if start == 23:
                    checkers -= 1
            if checkers < 0:
                return True
    return False


def _starts_from_set_up_position(games: list[GameRecord]) -> bool:
    """Return whether every game opens with a play marked as illegal, which is how some sites start a variant.

    A real slip does not open every game, and it leaves the opponent's checkers as they started.
    """
    openings = [game.entries[0] for game in games if game.entries]
    if not openings or any(entry.act is not Act.MARKED_ILLEGAL for entry in openings):
        return False
    if len(openings) > 1:
        return True
    one_side = sorted(count for count in openings[0].stacks if count > 0)
    other_side = sorted(-count for count in openings[0].stacks if count < 0)
    return one_side == other_side and one_side not in ([], _STARTING_STACKS)


def _check_score_line(match: CheckedMatch, game: GameRecord, previous_drift: tuple[int, int]) -> tuple[int, int]:
    """Add faults to the match if a game's names or running score are wrong, and return how far that score is off.

    A score that is off by just `previous_drift` is no new fault, so a slip that is carried on is reported once.
    """
    if game.players and game.players != match.players:
        _add_finding(match, game, fault("wrong_players", "This game names other players than the first game does."))
    if not game.score:
        return previous_drift
    written_left, written_right = game.score
    left, right = match.score.points
    drift = (written_left - left, written_right - right)
    if drift not in ((0, 0), previous_drift):
        wrong_score = fault(
            "wrong_running_score",
            "The score is given as {given}, but the games before add up to {score}.",
            given=str(Score.start(0, game.score)),
            score=str(match.score),
        )
        _add_finding(match, game, wrong_score)
    return drift


def _score_game(match: CheckedMatch, game: GameRecord, replay: GameReplay, following: GameRecord | None) -> None:
    """Add a game to the match's score and results, and record faults where its written result and its play differ."""
    before = match.score
    claims = [entry for entry in game.entries if entry.act in RESULT_ACTS]
    gain = _gain_by_score_lines(game, following)
    result = next((entry for entry in reversed(claims) if entry.value is not None), None)
    if result is None or result.value is None:
        if following:
            _add_finding(match, game, fault("no_result", "This game has no result, but the match goes on."))
        if gain:
            match.score = before.after(gain.side, gain.points)
        return

    named_winners = {_winner_named_by(claim) for claim in claims if claim.side_is_sure}
    winner = _find_winner(game, result, named_winners, replay.winner, gain, before)
    if winner is None:
        winner = result.side
        _flag_assumed_winner(match, replay, result)
    elif not result.side_is_sure:
        match.winners_without_column.add(winner)
    claimed_points = {claim.value for claim in claims if claim.act is Act.WIN}
    if named_winners - {winner} or len(claimed_points) > 1:
        replay.add_finding(result, fault("wrong_winner", "The result does not agree with how the game ended."))

    points = _check_points(result, result.value, winner, replay, before, gain, is_last=following is None)
    match.score = before.after(winner, points)
    if before.length:
        points = min(points, before.needs(winner))
    match.results.append((winner, points))


def _winner_named_by(claim: Entry) -> Side:
    """Return who has won, going by one entry that is a win or a resignation."""
    return claim.side if claim.act is Act.WIN else claim.side.other


def _flag_assumed_winner(match: CheckedMatch, replay: GameReplay, result: Entry) -> None:
    """Record that a game's winner is only assumed, unless the same player won all earlier games written that way.

    It is a warning if there were no such games, and an error if the other player won any.
    """
    if match.winners_without_column == {result.side}:
        return
    assumed = warning("winner_assumed", "The file does not show who resigned. Check who won this game.")
    if match.winners_without_column:
        assumed = replace(assumed, severity="error")
    replay.add_finding(result, assumed)


def _gain_by_score_lines(game: GameRecord, following: GameRecord | None) -> _Gain | None:
    """Return who gained how much between this game's score line and the next, if just one player's score rose."""
    if not (game.score and following and following.score):
        return None
    gains = [_Gain(side, following.score[side] - game.score[side]) for side in Side]
    changed = [gain for gain in gains if gain.points]
    if len(changed) == 1 and changed[0].points > 0:
        return changed[0]
    return None


def _find_winner(
    game: GameRecord,
    result: Entry,
    named_winners: set[Side],
    winner_by_play: Side | None,
    gain: _Gain | None,
    before: Score,
) -> Side | None:
    """Return who won a game, by the best evidence there is, or None if there is none.

    A result at the very start of a line names nobody.
    """
    if winner_by_play is not None:
        return winner_by_play
    if len(named_winners) == 1:
        return next(iter(named_winners))
    if gain:
        return gain.side
    would_win_match = [side for side in Side if (result.value or 0) >= before.needs(side)]
    if "match" in result.written and len(would_win_match) == 1:
        return would_win_match[0]
    last = next((entry for entry in reversed(game.entries) if entry.act is not Act.WIN), None)
    if last and is_unplayed_roll(last):  # Rolled, and then resigned.
        return last.side.other
    return None


def _check_points(
    result: Entry,
    written: int,
    winner: Side,
    replay: GameReplay,
    before: Score,
    gain: _Gain | None,
    *,
    is_last: bool,
) -> int:
    """Return the points to count for a game, and record a fault in `replay` if it cannot be worth those written.

    Programs cap the last game at the points needed, or at the length.
    """
    possible = replay.possible_points
    needed = before.needs(winner)
    ends_match = before.length > 0 and written >= needed
    is_capped = ends_match and written in (needed, before.length) and written < max(possible)
    if written in possible or is_capped:
        return written
    if ends_match and is_last:
        conceded = warning(
            "conceded",
            "This game cannot be worth {points:point|points}, so the match is taken as conceded.",
            points=written,
        )
        replay.add_finding(result, conceded)
        return written
    wrong_points = fault(
        "wrong_points",
        "The game is given {points:point|points}, but with the cube on {cube} it is worth {values}.",
        points=written,
        cube=replay.cube,
        values="/".join(map(str, possible)),
    )
    replay.add_finding(result, wrong_points)
    if gain and gain.points in possible:  # Only this line is wrong, and the next score line shows the true value.
        return gain.points
    return written
