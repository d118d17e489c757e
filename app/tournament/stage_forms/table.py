"""A table: a group, a round robin or a Swiss, perhaps with a playoff. More wins go first, then more among the level."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, islice

from app.faults import warning
from app.tournament.bouts import Bout, Bye, PlayedRound, in_rounds, players_of, round_key, rounds_of
from app.tournament.labels import Phase, says_swiss
from app.tournament.places import Places, followed_by, ranked
from app.tournament.stage_forms import knockout
from app.tournament.stage_forms.knockout import after_the_last_loss
from app.tournament.stage_forms.verdict import Doubt, Gap, StageInput, Verdict


def stray_bye(bye: Bye) -> Doubt:
    return Doubt(
        warning(
            "stray_bye",
            "{where}Nobody has played in the round “{round}”, so the bye of {name} does not count.",
            name=bye.name,
            round=bye.round,
            bye_id=bye.id,
        )
    )


def repeated(parts: Sequence[Sequence[Bout]], *, is_swiss: bool) -> Iterator[Doubt]:
    """A player's second bout in a round of a Swiss, or a pair's second in a group."""
    for bouts in parts:
        firsts: dict[object, int] = {}
        for bout in bouts:
            seen = {firsts.setdefault(key, bout.id) for key in (bout.pair if is_swiss else [bout.pair])}
            for first in sorted(seen - {bout.id})[:1]:
                found = warning(
                    "extra_match",
                    "{where}Match {match_id} is one too many, beside match {first}. Check the stage and the round.",
                    match_id=bout.id,
                    first=first,
                )
                yield Doubt(found, (first, bout.id))


def bye_or_absent(gap: Gap) -> Doubt:
    return Doubt(
        warning(
            "bye_or_absent",
            "{where}{name} has no match in the round “{round}”. The host must mark a bye or an absence.",
            name=gap.name,
            round=gap.round,
            player_id=gap.player_id,
        )
    )


def missing(names: Mapping[int, str], met: Mapping[frozenset[int], int], count: int) -> Doubt:
    unmet: Iterator[tuple[int, int]] = (pair for pair in combinations(sorted(names), 2) if frozenset(pair) not in met)
    one, other = next(unmet)
    return Doubt(
        warning(
            "missing_match",
            "{where}{one} and {other} have not met, and the group lacks {count:match|matches} in all. "
            "Enter a match that was not played as a walkover, or enter the places.",
            one=names[one],
            other=names[other],
            count=count,
        )
    )


MOST_GAPS = 200


def read_table(play: StageInput) -> Verdict:
    """Named knockout rounds are the table's playoff."""
    named = {key for key, each in rounds_of(play.bouts).items() if each.phase is Phase.KNOCKOUT}
    league, cup = ([bout for bout in play.bouts if (bout.id in named) == is_named] for is_named in (False, True))
    if not (league and cup):
        return replace(found := _read(play), is_proved=found.is_proved and not cup)
    table = _read(play._replace(bouts=league, is_closed=True))
    playoff = knockout.read_knockout(StageInput(cup, is_over=play.is_over, is_closed=play.is_closed))
    is_decided, players = playoff.is_finished, table.standing.keys()
    rest = {x: place for x, place in followed_by(playoff.places, table.standing).items() if x in table.places}
    return replace(
        table,
        standing=followed_by(playoff.standing, table.standing),
        rounds=table.rounds + playoff.rounds,
        places=(rest if is_decided else {}) | playoff.places,
        is_proved=table.is_proved and playoff.is_proved and len(players) > 2 and playoff.standing.keys() <= players,
        is_finished=is_decided,
        trees=playoff.trees,
        doubts=table.doubts + playoff.doubts,
    )


def _read(play: StageInput) -> Verdict:
    bouts, rounds = play.bouts, in_rounds(play.bouts)
    names = {x.winner_id: x.winner for x in bouts} | {x.loser_id: x.loser for x in bouts}
    met, pairs = Counter(bout.pair for bout in bouts), len(names) * (len(names) - 1) // 2
    is_even, has_ended = len(met) == pairs and len(set(met.values())) == 1, play.is_over or play.is_closed
    played = {round_key(each.label) for each in rounds if each.label}
    early = dict.fromkeys(x for x in play.byes if played and x.round and round_key(x.round) not in played)
    byes = [] if is_even or play.is_group else [bye for bye in play.byes if bye not in early]
    names |= {bye.player_id: bye.name for bye in byes}
    numbered = [each for each in rounds_of(bouts).values() if each.phase is Phase.NUMBERED]
    is_swiss = len(numbered) == len(bouts) and not (is_even or play.is_group)
    whole = _seated(rounds if has_ended else rounds[:-1], play) if is_swiss else []
    gaps = list(islice((Gap(x, names[x], r.label) for r, seen in whole for x in names if x not in seen), MOST_GAPS))
    won_by_bye = Counter(bye.player_id for bye in byes if not bye.is_absent)
    wins = Counter(bout.winner_id for bout in bouts) + won_by_bye
    among_level = Counter(bout.winner_id for bout in bouts if wins[bout.winner_id] == wins[bout.loser_id])
    standing = ranked({player: (-wins[player], -among_level[player]) for player in names})

    doubts, is_short = list(map(bye_or_absent, gaps[:20])), play.is_group and len(met) < pairs
    if is_swiss or (play.is_group and not is_even and has_ended):
        doubts += islice(repeated([each.bouts for each in rounds] if is_swiss else [bouts], is_swiss=is_swiss), 5)
    doubts += map(stray_bye, list(early)[:20] if has_ended else ())
    if is_short and has_ended:
        doubts.append(missing(names, met, pairs - len(met)))
    if is_short and not play.is_closed:
        done, due = Counter(player for pair in met for player in pair), len(names) - 1
    else:
        done, due = Counter(player for _, seen in whole for player in seen), len(whole)
    is_complete = is_even and len(names) > 2 and not play.is_awaited
    places = _certain(standing, wins, {x: due - done[x] for x in names}) if has_ended or is_complete else {}
    is_finished = play.is_closed or (1 in places.values() and not is_short)
    is_proved = is_even or play.is_group or any(says_swiss(bout.stage) for bout in bouts)
    if is_swiss and not is_proved:
        is_proved = (
            len(met) == len(bouts) and all(len(seen) >= len(names) - 1 for _, seen in whole) and _is_swiss(rounds)
        )
    return Verdict(
        standing, rounds, places, is_proved, is_finished, grid=rounds, doubts=doubts, gaps=gaps, won_by_bye=won_by_bye
    )


def _seated(rounds: Sequence[PlayedRound], play: StageInput) -> list[tuple[PlayedRound, set[int]]]:
    """Each round with those who have a match or a bye in it."""
    found = {round_key(each.label): (each, players_of(each.bouts)) for each in rounds}
    for bye in (each for each in play.byes if round_key(each.round) in found):
        found[round_key(bye.round)][1].add(bye.player_id)
    return list(found.values())


def _is_swiss(rounds: Sequence[PlayedRound]) -> bool:
    """Nobody plays twice in a round, and a loser plays on."""
    bouts: list[Bout] = [bout for each in rounds for bout in each.bouts]
    return sum(len(players_of(each.bouts)) for each in rounds) == 2 * len(bouts) and any(after_the_last_loss(bouts, 1))


def _certain(standing: Places, wins: Counter[int], open_wins: Mapping[int, int]) -> Places:
    """The places that none of the wins which may yet be added can change."""

    def ends(players: Sequence[int]) -> tuple[list[int], list[int]]:
        return sorted(wins[x] for x in players), sorted(wins[x] + open_wins[x] for x in players)

    everyone, doubtful = ends(list(standing)), ends([x for x in standing if open_wins[x]])

    def is_clear(player: int) -> bool:
        least, most = everyone if open_wins[player] else doubtful
        within_reach = bisect_right(least, wins[player] + open_wins[player]) - bisect_left(most, wins[player])
        return within_reach == bool(open_wins[player])

    return {player: place for player, place in standing.items() if is_clear(player)}
