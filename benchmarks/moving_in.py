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
    days = [archives.LAST_DAY - timedelta(count // archives.MATCHES_A_DAY * n // 10) for n in range(1, 10)]
    ten = Regulations(
        [(None, {}), *((day, {"scale": 900 + n, "start_rating": 1500 + n}) for n, day in enumerate(days))]
    )
    with closing(archives.opened(url)) as archive, archive.reading() as tx:
        batches = list(ledger.tail(tx, ledger.BEGINNING))
        origins, checkpoints = (
            list(ledger.origins_before(tx, ledger.BEGINNING, None)),
            ledger.checkpoints_after(tx, ledger.BEGINNING),
        )

        def under(regulations: Regulations) -> None:
            (other := Reading(archive, tx.db)).regulations = regulations
            (running := ledger.RunningStandings(other, checkpoints)).add(origins)
            for batch in batches:
                running.rate(*batch)

        ours, baseline = timed_in_turns([partial(under, ten), partial(under, Regulations())], 15)
    yield Line("The replay under ten regulations, against one", ours, baseline, "s", at_most=1.2)


def a_printed_list(url: str, count: int) -> Iterator[Line]:
    """The list is ours with three matches voided. It is compared while another change holds the lock."""
    batches = list(bulk.batches((n, *result[1:]) for n, result in enumerate(archives.results(count))))

    def in_memory() -> None:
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
            rows = "".join(f"{x.name},{x.rating:.1f},{x.matches}\n" for x in rankings.ranking(attempt).rows)

        def reconcile() -> None:
            archive.values.clear()
            file = reconciling.read(io.BytesIO(f"name,rating,matches\n{rows}".encode()), "list.csv", options)
            if not adopting.reconcile(archive, OPERATOR, (), file, options).suggestions:
                raise RuntimeError("The faults were not traced.")

        ours, baseline = timed_in_turns([reconcile, in_memory], 5)
    yield Line(f"Reconciling {count:,} matches, against a replay in memory", ours, baseline, "s", at_most=20)
