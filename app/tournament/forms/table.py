"""A table: a group, a round robin or a Swiss, perhaps with a playoff. More wins go first, then more among the level."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice

from app.tournament.bouts import Bout, PlayedRound, in_rounds, players_of, round_key, rounds_of
from app.tournament.forms import knockout, table_doubts
from app.tournament.forms.breaches import after_the_last_loss
from app.tournament.forms.verdict import Gap, Play, Verdict
from app.tournament.labels import says_swiss
from app.tournament.places import Places, followed_by, ranked
from app.tournament.rounds import Phase

MOST_GAPS = 200


def read(play: Play) -> Verdict:
    """Named knockout rounds are the table's playoff."""
    named = {key for key, each in rounds_of(play.bouts).items() if each.phase is Phase.KNOCKOUT}
    league, cup = ([bout for bout in play.bouts if (bout.id in named) == is_named] for is_named in (False, True))
    if not (league and cup):
        return replace(found := _read(play), is_proved=found.is_proved and not cup)
    table = _read(play._replace(bouts=league, is_closed=True))
    playoff = knockout.read(Play(cup, is_over=play.is_over, is_closed=play.is_closed))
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


def _read(play: Play) -> Verdict:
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

    doubts, is_short = list(map(table_doubts.bye_or_absent, gaps[:20])), play.is_group and len(met) < pairs
    if is_swiss or (play.is_group and not is_even and has_ended):
        doubts += islice(
            table_doubts.repeated([each.bouts for each in rounds] if is_swiss else [bouts], is_swiss=is_swiss), 5
        )
    doubts += map(table_doubts.stray_bye, list(early)[:20] if has_ended else ())
    if is_short and has_ended:
        doubts.append(table_doubts.missing(names, met, pairs - len(met)))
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


def _seated(rounds: Sequence[PlayedRound], play: Play) -> list[tuple[PlayedRound, set[int]]]:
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
