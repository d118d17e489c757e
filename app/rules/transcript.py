"""Check a whole match record. Whatever makes the result doubtful is an error; the rest are warnings."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from app.faults import Fault, excerpt, fault, warning
from app.rules.game import MOST_FINDINGS, GameReplay, is_unplayed_roll, replay_game
from app.rules.record import Act, Entry, GameRecord, MatchRecord
from app.rules.result import check_length
from app.rules.scoring import Score, Side


@dataclass(slots=True)
class CheckedMatch:
    players: tuple[str, str]
    start: tuple[int, int]
    score: Score
    games: int
    results: list[tuple[Side, int]] = field(default_factory=list)
    """Each finished game's winner and points, the last one capped at what was needed."""
    findings: list[Fault] = field(default_factory=list)
    unplaced_winners: set[Side] = field(default_factory=set)
    """Who has turned out to win where the result stood in neither column."""


def check_match(record: MatchRecord) -> CheckedMatch:
    games = [game for game in record.games if game.entries or game is not record.games[-1]]
    players = next((game.players for game in record.games if game.players), ("", ""))
    start = (games[0].score if games else None) or (0, 0)
    match = CheckedMatch(players, start, Score.start(record.length or 0, start), len(games))
    match.findings += [*record.unreadable, *_check_heading(record, games)]
    check_plays = not any(finding.code == "other_variant" for finding in match.findings)
    drift = (0, 0)
    for game, following in zip(games, [*games[1:], None], strict=False):
        if match.score.winner is not None:
            over = fault("game_after_end", "The match was already over at {score}.", score=str(match.score))
            match.findings.append(over.at(game=game.number, line=game.line))
            break
        drift = _check_score_line(match, game, drift)
        replay = replay_game(game, is_crawford=match.score.is_crawford, check_plays=check_plays)
        if len(match.findings) + len(replay.findings) > MOST_FINDINGS:
            last = fault("too_many_findings", "There are too many faults to go on. The rest is not checked.")
            match.findings += [*replay.findings, last.at(game=game.number, line=game.line)]
            break
        _score_game(match, game, replay, following)
        match.findings += replay.findings
    if len(games) == 1 and match.score.winner is not None and not any(each.roll[0] for each in games[0].entries):
        forfeit = warning("no_play", "The file has no play, so the match is taken as a walkover, which is not rated.")
        match.findings = [each for each in match.findings if each.code != "conceded"]
        match.findings.append(forfeit.at(game=1, line=games[0].line))
    match.findings.sort(key=lambda finding: finding.line or 0)
    return match


def _check_heading(record: MatchRecord, games: list[GameRecord]) -> Iterator[Fault]:
    if record.length is None:
        yield fault("unreadable", "This is not a match file: it has no line such as “7 point match”.")
    elif record.length == 0:
        yield fault("not_a_match", "This is a money session, not a match.").at(line=record.length_line)
    else:
        yield from (each.at(field=None, line=record.length_line) for each in check_length(record.length))
    if record.length is not None and not games:
        yield fault("no_games", "The file holds no games.")
    if record.variant and record.variant.casefold() not in ("backgammon", "standard"):
        yield fault("other_variant", "This is {variant}, not backgammon.", variant=excerpt(record.variant))
    elif _is_set_up([game.entries[0] for game in games if game.entries]):
        yield fault("other_variant", "Every game starts from a set-up position, so this is another variant.")
    elif _is_nackgammon(games):
        yield fault("other_variant", "The games start with checkers on point 23, so this is Nackgammon.")


def _is_nackgammon(games: list[GameRecord]) -> bool:
    """One slip can move a checker from an empty point 23. In Nackgammon, most games do."""
    sides = [[side for side in Side if _leaves_empty_23(game, side)] for game in games]
    return sum(map(len, sides)) > 1 and sum(map(bool, sides)) * 2 > len(games)


def _leaves_empty_23(game: GameRecord, side: Side) -> bool:
    checkers = 0
    for entry in game.entries:
        if entry.act in (Act.MARKED_ILLEGAL, Act.UNKNOWN_PLAY) or game.is_damaged:
            break
        if entry.side is side:
            checkers += sum((end == 23) - (start == 23) for start, end in entry.moves)
            if checkers < 0:
                return True
    return False


def _is_set_up(openings: list[Entry]) -> bool:
    """Some sites start a variant with a play marked as illegal.

    A real slip does not open every game, and it leaves the opponent's checkers as they started.
    """
    if not openings or any(entry.act is not Act.MARKED_ILLEGAL for entry in openings):
        return False
    sides = [sorted(count * sign for count in openings[0].stacks if count * sign > 0) for sign in (1, -1)]
    return len(openings) > 1 or (sides[0] == sides[1] and sides[0] not in ([], [2, 3, 5, 5]))


def _check_score_line(match: CheckedMatch, game: GameRecord, drift: tuple[int, int]) -> tuple[int, int]:
    """Return how far the written score is off, so that a slip that is carried on is reported once."""
    found = []
    if game.players and game.players != match.players:
        found.append(fault("wrong_players", "This game names other players than the first game does."))
    if game.score:
        (left, right), previous = game.score, drift
        drift = (left - match.score.points[0], right - match.score.points[1])
        if drift not in ((0, 0), previous):
            found.append(
                fault(
                    "wrong_running_score",
                    "The score is given as {given}, but the games before add up to {score}.",
                    given=str(Score.start(0, game.score)),
                    score=str(match.score),
                )
            )
    match.findings += [each.at(game=game.number, line=game.line) for each in found]
    return drift


def _score_game(match: CheckedMatch, game: GameRecord, replay: GameReplay, following: GameRecord | None) -> None:
    """Hold the game's written result against its play, and add it to the score."""
    before = match.score
    claims = [entry for entry in game.entries if entry.act in (Act.WIN, Act.RESIGN)]
    gain = _gain_by_score_lines(game, following)
    result = next((entry for entry in reversed(claims) if entry.value is not None), None)
    if result is None or result.value is None:
        if following:
            missing = fault("no_result", "This game has no result, but the match goes on.")
            match.findings.append(missing.at(game=game.number, line=game.line))
        if gain:
            match.score = before.after(*gain)
        return
    named = {each.side if each.act is Act.WIN else each.side.other for each in claims if each.side_is_sure}
    side = _winner(game, result, named, replay.winner, gain, before)
    if side is None:
        side = result.side
        if match.unplaced_winners != {side}:
            unsure = warning("winner_assumed", "The file does not show who resigned. Check who won this game.")
            replay.note(result, replace(unsure, severity="error") if match.unplaced_winners else unsure)
    elif not result.side_is_sure:
        match.unplaced_winners.add(side)
    if named - {side} or len({each.value for each in claims if each.act is Act.WIN}) > 1:
        replay.note(result, fault("wrong_winner", "The result does not agree with how the game ended."))
    points = _points(result, result.value, side, replay, before, gain, is_last=following is None)
    match.results.append((side, min(points, before.needs(side)) if before.length else points))
    match.score = before.after(side, points)


def _gain_by_score_lines(game: GameRecord, following: GameRecord | None) -> tuple[Side, int] | None:
    if not (game.score and following and following.score):
        return None
    gains = [(side, following.score[side] - game.score[side]) for side in Side]
    moved = [(side, points) for side, points in gains if points]
    return moved[0] if len(moved) == 1 and moved[0][1] > 0 else None


def _winner(
    game: GameRecord,
    result: Entry,
    named: set[Side],
    by_play: Side | None,
    gain: tuple[Side, int] | None,
    before: Score,
) -> Side | None:
    """Who won, by the best evidence there is, if any. A result at the very start of a line names nobody."""
    if by_play is not None:
        return by_play
    if len(named) == 1:
        return min(named)
    if gain:
        return gain[0]
    reach = [side for side in Side if (result.value or 0) >= before.needs(side)]
    if "match" in result.written and len(reach) == 1:
        return reach[0]
    last = next((entry for entry in reversed(game.entries) if entry.act is not Act.WIN), None)
    return last.side.other if last and is_unplayed_roll(last) else None


def _points(
    result: Entry,
    written: int,
    side: Side,
    replay: GameReplay,
    before: Score,
    gain: tuple[Side, int] | None,
    *,
    is_last: bool,
) -> int:
    """The points to count. Programs cap the last game at the points needed, or at the length."""
    values, needed = replay.values, before.needs(side)
    ends_match = before.length > 0 and written >= needed
    if written in values or (ends_match and written in (needed, before.length) and written < max(values)):
        return written
    if ends_match and is_last:
        replay.note(
            result,
            warning(
                "conceded",
                "This game cannot be worth {points:point|points}, so the match is taken as conceded.",
                points=written,
            ),
        )
        return written
    replay.note(
        result,
        fault(
            "wrong_points",
            "The game is given {points:point|points}, but with the cube on {cube} it is worth {values}.",
            points=written,
            cube=replay.cube,
            values="/".join(map(str, values)),
        ),
    )
    # Where only this line is wrong, the next score line shows the true value.
    return gain[1] if gain and gain[1] in values else written
