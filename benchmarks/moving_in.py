"""Regulations, and the proof against a printed list."""

import io
from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta
from functools import partial

from app.db import bulk
from app.rating.formula import Formula
from app.rating.regulation import Regulations
from app.rating.replay import Career, replay
from app.services import ledger, matches
from app.services.core.actors import OPERATOR
from app.services.core.archive import Reading
from app.services.imports import adopting, reconciling
from app.services.lists import rankings
from benchmarks import archives
from benchmarks.measuring import Line, timed_in_turns


def ten_regulations(url: str, count: int) -> Iterator[Line]:
    """Time the replay of an archive under ten regulations, against one."""
    days = [archives.LAST_DAY - timedelta(count // archives.MATCHES_A_DAY * number // 10) for number in range(1, 10)]
    ten = Regulations(
        [
            (None, {}),
            *((day, {"scale": 900 + number, "start_rating": 1500 + number}) for number, day in enumerate(days)),
        ]
    )
    with closing(archives.opened(url)) as archive, archive.reading() as tx:
        batches = list(ledger.tail(tx, ledger.BEGINNING))
        origins = list(ledger.raw_states_before(tx, ledger.BEGINNING, None))
        checkpoints = ledger.checkpoints_after(tx, ledger.BEGINNING)

        def under(regulations: Regulations) -> None:
            """Replay the archive in memory under these regulations."""
            other = Reading(archive, tx.db)
            other.regulations = regulations
            running = ledger.RunningStandings(other, checkpoints)
            running.add(origins)
            for batch in batches:
                running.rate(*batch)

        ours, baseline = timed_in_turns([partial(under, ten), partial(under, Regulations())], 15)
    yield Line("The replay under ten regulations, against one", ours, baseline, "s", at_most=1.2)


def a_printed_list(url: str, count: int) -> Iterator[Line]:
    """Time reconciling with a printed list, against a replay in memory.

    The list is ours with three matches voided. It is compared while another change holds the lock.
    """
    batches = list(bulk.batches((number, *result[1:]) for number, result in enumerate(archives.results(count))))

    def in_memory() -> None:
        """Replay as many matches in memory."""
        careers = {player: Career(1500.0) for player in range(1, archives.PLAYERS + 1)}
        for batch in batches:
            replay(batch, careers, Formula())

    options = reconciling.ListOptions(as_of=archives.LAST_DAY)
    with (
        closing(archives.opened(url)) as archive,
        closing(archives.opened(url)) as other,
        other.writing(OPERATOR) as tx,
    ):
        with tx.trial() as attempt:
            for share in (0.5, 0.8, 0.95):
                matches.void(attempt, int(count * share), "Not in print")
            rows = "".join(f"{row.name},{row.rating:.1f},{row.matches}\n" for row in rankings.ranking(attempt).rows)

        def reconcile() -> None:
            """Reconcile with nothing cached. Raise if no cause is suggested."""
            archive.values.clear()
            file = reconciling.read(io.BytesIO(f"name,rating,matches\n{rows}".encode()), "list.csv", options)
            if not adopting.reconcile(archive, OPERATOR, (), file, options).suggestions:
                raise RuntimeError("The faults were not traced.")

        ours, baseline = timed_in_turns([reconcile, in_memory], 5)
    yield Line(f"Reconciling {count:,} matches, against a replay in memory", ours, baseline, "s", at_most=20)
