"""What the statement costs, and what a batch saves."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from unittest.mock import patch

from sqlalchemy import text

from app.services.core.actors import OPERATOR
from app.services.ledger import ratings as writer
from app.services.lists import statements
from benchmarks import archives, serving, storage
from benchmarks.measuring import Line, timed_in_turns
from tests.support.client import admin_token
from tests.support.processes import Server

_BATCH = 500
_A_LINE_FOR_EACH_MATCH = text(
    "INSERT INTO statement_lines (player_id, at, cause, own, match_id, rating_before, rating_after)"
    " SELECT winner_id, (SELECT min(at) FROM audit), 'match', true, id, 1500, 1500 FROM matches ORDER BY id"
)


def _nothing(*_: object) -> None:
    """Do nothing, in place of a function that writes statements."""
    return


def its_cost(url: str, count: int) -> Iterator[Line]:
    """Time a post and a deep correction, against the same with the statements turned off."""

    def without_statements(work: Callable[[], None]) -> None:
        """Do the work while the ledger writes no statement."""
        with patch.multiple(writer, track_rating_changes=_nothing, _write_statement_lines=_nothing):
            work()

    with closing(archives.opened(url)) as archive:
        for name, work, rounds in (
            ("A post", partial(storage.post_today, archive, count), 301),
            ("Correcting the oldest match", partial(storage.flip, archive, 1), 3),
        ):
            ours, baseline = timed_in_turns([work, partial(without_statements, work)], rounds)
            yield Line(
                f"{name}, against the same without the statement", ours * 1000, baseline * 1000, "ms", at_most=1.25
            )
        with archive.writing(OPERATOR) as tx:
            writer.balance_statements(tx)


def a_page(urls: dict[int, str]) -> Iterator[Line]:
    """Time reading a page of a statement in the large archive, against the usual one.

    An import leaves few lines, so each archive first gets one for each match.
    """
    with ExitStack() as stack:
        reads = []
        for url in urls.values():
            archive = stack.enter_context(closing(archives.opened(url)))
            tx = stack.enter_context(stack.enter_context(archive.writing(OPERATOR)).trial())
            tx.db.execute(_A_LINE_FOR_EACH_MATCH)
            reads.append(partial(statements.statement, tx, 1, statements.StatementChoice(), 100))
        baseline, ours = timed_in_turns(reads, 201)
    yield Line(
        f"A page of a statement at {max(urls):,}, against {min(urls):,}",
        ours * 1000,
        baseline * 1000,
        "ms",
        at_most=1.5,
    )


def a_batch(new_database: Callable[[], str], folder: Path) -> Iterator[Line]:
    """Time one batch against as many single posts, over HTTP. The matches are five rounds among 200 players."""
    url = archives.migrated(new_database())
    archives.import_file(url, archives.results_file(folder, archives.USUAL // 10))
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {admin_token(url)}"}
    day = str(archives.LAST_DAY)
    sent = [
        {"played_on": day, "winner": number % 100 + 1, "loser": (number + number // 100) % 100 + 101, "length": 7}
        for number in range(_BATCH)
    ]
    (folder / "list.json").write_bytes(b"{}")

    def post(server: Server, path: str, bodies: list[object]) -> None:
        """Post each body to a server over one connection. Raise if one is not stored."""
        with closing(HTTPConnection("127.0.0.1", server.port)) as connection:
            for body in bodies:
                connection.request("POST", f"/api/v1{path}?rematch=true", json.dumps(body).encode(), headers)
                answer = connection.getresponse()
                if answer.read() and answer.status != 201:
                    raise RuntimeError(f"A post was answered with {answer.status}.")

    with Server(url, folder, request_log=False) as ours, Server(url, folder, command=serving.BARE) as bare:
        works = (ours, "/matches/batch", [{"matches": sent}]), (ours, "/matches", [*sent]), (bare, "/matches", [*sent])
        batch, singly, barely = timed_in_turns([partial(post, *each) for each in works], 7)
    yield Line(
        f"{_BATCH} matches in a batch, against as many posts", _BATCH / batch, _BATCH / singly, "matches/s", at_least=10
    )
    yield Line("… against as many posts to a bare route", _BATCH / batch, _BATCH / barely, "matches/s", at_least=1)
