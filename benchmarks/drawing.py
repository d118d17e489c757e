"""Making the draw, taking its results and showing its pairings, and what drawn events cost an ordinary post."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date, timedelta
from functools import partial
from itertools import chain, combinations
from pathlib import Path
from random import Random
from statistics import median
from typing import Any
from unittest.mock import patch

import networkx as nx

from app.http.readers import SESSION_COOKIE
from app.language import language
from app.services import accounts, drawing, events, matches, tournaments
from app.services.accounts import sessions
from app.services.core.actors import OPERATOR
from app.services.core.archive import Archive, Writing
from app.services.core.fields import parse
from app.services.matches import MatchReport, drawn
from app.tournament.drawing.rounds import match_players, weighted_edges
from benchmarks import archives
from benchmarks.measuring import Line, in_turns, seconds
from tests.support.client import Api, admin_token, over_http
from tests.support.processes import Server

_FIELD = range(101, 357)
_EVENING = range(11, 22)
_LEAGUE = range(1, 41)
_LATE_ROUNDS = (8, 10)
"""Of 256, those with the same wins are even in number until round 8. Later, some must meet others, which is harder."""
_OLD_EVENTS = 1000


def _new_archive(new_database: Callable[[], str], folder: Path) -> str:
    """Return the URL of a new archive with 15,000 matches."""
    url = archives.migrated(new_database())
    archives.import_file(url, archives.results_file(folder, archives.USUAL // 10))
    return url


def _add_event(tx: Writing, players: Sequence[int], way: str, starts_on: date, ends_on: date) -> int:
    """Add an event with its entrants and a way to play, and return its id."""
    new = events.NewEvent(name=f"{way} {starts_on}", starts_on=starts_on, ends_on=ends_on)
    event_id = events.add(tx, new).id
    tournaments.list_entrants(tx, event_id, parse(tournaments.NewEntrants, {"players": list(players)}))
    stages = drawing.Way(way=way, rounds=max(_LATE_ROUNDS)).stages(language("en"))
    tournaments.declare_stages(tx, event_id, parse(tournaments.NewStages, {"stages": stages}))
    return event_id


def _draw(tx: Writing, event_id: int, dice: Random) -> list[drawing.ListedPairing]:
    """Make an event's next draw with seeded randomness, and return its pairings."""
    which, answers = drawing.WhichClass(), drawing.DrawAnswers()
    return drawing.make_draw(tx, event_id, which, answers, drawing.propose_draw(tx, event_id, which, answers, dice))


def _play(tx: Writing, event_id: int, pairings: Sequence[drawing.ListedPairing], day: date, dice: Random) -> None:
    """Give each pairing a random winner, in one batch."""
    pairs = (dice.sample([player.id for player in pairing.players], 2) for pairing in pairings)
    sent = [
        {"played_on": day, "event_id": event_id, "winner": one, "loser": other, "length": 7} for one, other in pairs
    ]
    matches.record_batch(tx, parse(matches.MatchBatch, {"matches": sent}), matches.BatchOptions())


def _play_rounds(archive: Archive, event_id: int, count: int) -> None:
    """Draw and play so many more rounds of an event that is held today."""
    dice = Random(count)
    with archive.writing(OPERATOR) as tx:
        for _ in range(count):
            _play(tx, event_id, _draw(tx, event_id, dice), tx.today, dice)


def running_events(new_database: Callable[[], str], folder: Path) -> Iterator[Line]:
    """Time a host's work over HTTP, in a Swiss of 256 and in a double elimination of 11."""
    url = _new_archive(new_database, folder)
    token = admin_token(url, "host")
    with closing(archives.opened(url)) as archive:
        with archive.writing(OPERATOR) as tx:
            swiss_id = _add_event(tx, _FIELD, "swiss", tx.today, tx.today)
            evening_id = _add_event(tx, _EVENING, "double_elimination", tx.today, tx.today)
            session = sessions.add_session(tx, accounts.user_named(tx, "host").id, "", stays=False)
        _play_rounds(archive, evening_id, 2)
        with Server(url, folder, request_log=False) as server:
            host = over_http(server, token)
            host.http.cookies.set(SESSION_COOKIE, session)
            post = partial(over_http(server, token).match, 1, 2, date.today())
            played = 0
            for number in _LATE_ROUNDS:
                _play_rounds(archive, swiss_id, number - 1 - played)
                played = number - 1
                yield from _a_late_round(archive, host, swiss_id, number)
            yield from _posts_during_a_draw(host, swiss_id, post)
            yield from _counted_in_posts("An evening of 11", host, evening_id, post)
            yield from _counted_in_posts("A field of 256", host, swiss_id, post)


def _a_late_round(archive: Archive, host: Api, event_id: int, number: int) -> Iterator[Line]:
    """Time the draw of a Swiss's next round, and its matching alone, against networkx with the same weights.

    Raise unless the pairs of both have the same total weight. Very many pairs weigh the same, which makes networkx
    quick. So it is also timed with a random weight for each pair.
    """
    with archive.reading() as tx:
        (event_class,) = tournaments.draw_of(tx, event_id).classes
    (stage,) = drawing.play_to_draw(event_class).stages
    players = Random(1).sample(_FIELD, len(_FIELD))
    facts = (players, {player: -stage.wins[player] for player in players}, stage.opponents, ())
    graph = nx.Graph()
    graph.add_weighted_edges_from(
        (players[one], players[other], weight) for one, other, weight in weighted_edges(*facts)
    )
    dice = Random(number)
    random_graph = nx.Graph()
    random_graph.add_weighted_edges_from((*pair, dice.randint(1, 1000)) for pair in combinations(_FIELD, 2))
    path = f"/events/{event_id}/draw"
    total_weights = set()

    def by_the_server() -> float:
        """Return the seconds that the draw takes, and take it back."""
        pairings: list[Any] = []
        taken = seconds(lambda: pairings.extend(host.post(path)["items"]))
        host.delete(path)
        pairs = [[player["id"] for player in pairing["players"]] for pairing in pairings]
        total_weights.add(sum(graph[one][other]["weight"] for one, other in pairs))
        return taken

    def by_networkx() -> None:
        """Match the graph, which is built already."""
        pairs = nx.max_weight_matching(graph, maxcardinality=True)
        total_weights.add(sum(graph[one][other]["weight"] for one, other in pairs))

    measures = (
        partial(seconds, by_networkx),
        partial(seconds, partial(nx.max_weight_matching, random_graph, maxcardinality=True)),
        by_the_server,
        partial(seconds, partial(match_players, *facts)),
    )
    baseline, random_baseline, whole, matching = (each * 1000 for each in in_turns(measures, 5))
    if len(total_weights) > 1:
        raise RuntimeError(f"The draws have different total weights: {total_weights}.")
    yield Line(f"Drawing round {number} of a Swiss of 256, against networkx", whole, baseline, "ms", at_most=0.1)
    yield Line("… only weighing and matching the pairs", matching, baseline, "ms")
    yield Line("… the whole draw, against networkx with random weights", whole, random_baseline, "ms")


def _posts_during_a_draw(host: Api, event_id: int, post: Callable[[], object]) -> Iterator[Line]:
    """Time the posts that are sent while a round is drawn, against idle ones. Each draw is taken back."""
    path = f"/events/{event_id}/draw"
    idle = []
    meanwhile = []
    with ThreadPoolExecutor(1) as pool:
        for _ in range(9):
            idle.append(_posts_until(pool.submit(time.sleep, 0.2).done, post))
            drawing_now = pool.submit(host.post, path)
            meanwhile.append(_posts_until(drawing_now.done, post))
            drawing_now.result()
            host.delete(path)
    usual = median(chain(*idle)) * 1000
    yield Line("A post during that draw, against idle", median(chain(*meanwhile)) * 1000, usual, "ms", at_most=2)
    yield Line("… the slowest in each draw, which waits for the lock", median(map(max, meanwhile)) * 1000, usual, "ms")


def _posts_until(is_done: Callable[[], bool], post: Callable[[], object]) -> list[float]:
    """Post with pauses of 10 ms until something is done, and return the seconds that each post took."""
    times = []
    while not is_done():
        time.sleep(0.01)
        times.append(seconds(post))
    return times


def _counted_in_posts(title: str, host: Api, event_id: int, post: Callable[[], object]) -> Iterator[Line]:
    """Draw an event's next round, and time a result, its pairings and its two pages against an ordinary post."""
    pairing = host.post(f"/events/{event_id}/draw")["items"][0]

    def result() -> float:
        """Return the seconds that a pairing's result takes, and void its match, which opens the pairing again."""
        saved: dict[str, Any] = {}
        path, sent = f"/pairings/{pairing['id']}/result", {"winner": pairing["players"][0]["id"]}
        taken = seconds(lambda: saved.update(host.expect(200, "PUT", path, json=sent)))
        host.delete(f"/matches/{saved['id']}")
        return taken

    def reading(path: str) -> float:
        """Return the seconds that it takes to get a path. Raise if it fails or leads elsewhere."""
        return seconds(lambda: host.http.get(path).raise_for_status())

    measures: dict[str, Callable[[], float]] = {
        "a result": result,
        "its pairings from the API": partial(reading, f"/api/v1/events/{event_id}/pairings"),
        "the host's page": partial(reading, f"/events/{event_id}/run"),
        "the page of pairings": partial(reading, f"/events/{event_id}/pairings"),
    }
    for work, measure in measures.items():
        ours, baseline = in_turns([measure, partial(seconds, post)], 15)
        yield Line(f"{title}: {work}, against a post", ours * 1000, baseline * 1000, "ms")


def a_post_beside_draws(new_database: Callable[[], str], folder: Path) -> Iterator[Line]:
    """Time a post within the process against the same with no look for its pairing, as the archive gets drawn events.

    Player 1 is in all the events, and player 50 in none.
    """
    dice = Random(1)
    with closing(archives.opened(_new_archive(new_database, folder))) as archive:
        yield _post_line("A post, against the same with no look for a pairing", archive, 50)

        with archive.writing(OPERATOR, ["long_ago"]) as tx:
            for days_ago in range(1, _OLD_EVENTS + 1):
                day = tx.today - timedelta(days_ago)
                _draw(tx, _add_event(tx, range(1, 9), "knockout", day, day), dice)
        yield _post_line("… with 1,000 old drawn events", archive, 50)

        with archive.writing(OPERATOR) as tx:
            league_id = _add_event(tx, _LEAGUE, "table", tx.today - timedelta(100), tx.today + timedelta(100))
            pairings = _draw(tx, league_id, dice)
            played = pairings[: len(pairings) // 2]
            _play(tx, league_id, played, tx.today - timedelta(1), dice)
        yield _post_line("… and a league of 40 under way", archive, 50)
        met = [{player.id for player in pairing.players} for pairing in played]
        (opponent,) = next(pair for pair in met if 1 in pair) - {1}
        yield _post_line("… between two who have met in that league", archive, opponent)


def _post_line(work: str, archive: Archive, opponent: int) -> Line:
    """Time a post of player 1's win today, against the same with the look for its pairing turned off."""

    def post() -> None:
        """Record the match."""
        with archive.writing(OPERATOR, ["already_stored"]) as tx:
            matches.record(tx, MatchReport(played_on=tx.today, winner=1, loser=opponent, length=7))

    def without_the_look() -> float:
        """Return the seconds that the post takes when no match is given to a pairing."""
        with patch.object(drawn, "follow", lambda *_: False):
            return seconds(post)

    ours, baseline = in_turns([partial(seconds, post), without_the_look], 101)
    return Line(work, ours * 1000, baseline * 1000, "ms", at_most=1.25)
