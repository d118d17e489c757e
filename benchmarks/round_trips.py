"""Where the time of a post goes on PostgreSQL, by timing the driver's calls."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from time import perf_counter
from typing import Any
from unittest.mock import patch

import psycopg

from benchmarks import archives, storage
from benchmarks.measuring import Line, seconds

_POSTS = 1000


def of_a_post(url: str) -> Iterator[Line]:
    if url.startswith("sqlite"):
        return
    calls, spent = Counter[str](), {"execute": 0.0, "commit": 0.0}

    def timed(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            started, result = perf_counter(), method(*arguments, **options)
            spent[method.__name__] += perf_counter() - started
            calls[method.__name__] += 1
            return result

        return call

    with closing(archives.opened(url)) as archive:
        storage.post_today(archive, 0)
        with (
            patch.object(psycopg.Cursor, "execute", timed(psycopg.Cursor.execute)),
            patch.object(psycopg.Connection, "commit", timed(psycopg.Connection.commit)),
        ):
            whole = sum(seconds(lambda: storage.post_today(archive, 0)) for _ in range(_POSTS))
    for part, taken in (
        (f"A post without HTTP: its {calls['execute'] // _POSTS} statements", spent["execute"]),
        ("… its commit", spent["commit"]),
        ("… the rest of its Python", whole - sum(spent.values())),
    ):
        yield Line(part, taken / _POSTS * 1000, None, "ms")
