"""Imports, corrections and reads, through the services."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from datetime import timedelta
from functools import partial
from pathlib import Path

from app.services import matches
from app.services.core.actors import OPERATOR
from app.services.core.archive import Archive
from app.services.ledger import ratings
from app.services.lists import rankings
from app.services.matches import MatchCorrection, MatchReport
from app.services.operations import verification
from benchmarks import archives, awkward, bare
from benchmarks.measuring import Line, in_new_process, in_turns, timed_in_turns


def importing(new_database: Callable[[], str], folder: Path, sizes: list[int]) -> Iterator[Line]:
    """Time imports against the bare driver, into an empty database that has no players yet."""
    peaks = []

    def measure(work: Callable[[str, Path], None], count: int) -> float:
        """Return the seconds that the work takes in a new process, and note its peak memory."""
        cost = in_new_process(work, archives.migrated(new_database()), archives.results_file(folder, count))
        peaks.append(cost.megabytes)
        return cost.seconds

    for count in (sizes[0] // 10, sizes[0]):
        ours, baseline = in_turns(
            [partial(measure, work, count) for work in (archives.import_file, bare.import_file)], 3
        )
        yield Line(f"Importing {count:,} rows, against the bare driver", ours, baseline, "s", at_most=5)
    url = archives.migrated(new_database())
    file = archives.results_file(folder, count)
    archives.import_file(url, file)
    again = in_new_process(archives.import_file, url, file).seconds
    yield Line("… the same file again, against the first time", again, ours, "s", at_most=1)
    yield from awkward.growing(archives.migrated(new_database()))
    for largest in sizes[1:]:
        longest = measure(archives.import_file, largest)
        yield Line(f"Importing {largest:,} rows, against {count:,}", longest, ours, "s", at_most=13)
        yield Line("… its peak memory", peaks[-1], None, "MB", at_most=500)


def flip(archive: Archive, match_id: int) -> None:
    """Correct a match so that its loser has won."""
    with archive.writing(OPERATOR) as tx:
        match = matches.get(tx, match_id)
        matches.correct(tx, match_id, MatchCorrection(winner=match.loser.id, loser=match.winner.id, reason="Swapped"))


def flip_oldest(url: str) -> None:
    """Open an archive, and swap the winner and loser of its first match."""
    with closing(archives.opened(url)) as archive:
        flip(archive, 1)


def correcting_deeply(url: str, count: int) -> Iterator[Line]:
    """Time correcting the oldest match against the bare driver. Raise if the two give different ratings."""
    peaks = []

    def measure(work: Callable[[str], None]) -> float:
        """Return the seconds that the work takes in a new process, and note its peak memory."""
        cost = in_new_process(work, url)
        peaks.append(cost.megabytes)
        return cost.seconds

    ours, baseline = in_turns([partial(measure, flip_oldest), partial(measure, bare.flip_oldest)], 3)
    with closing(archives.opened(url)) as archive, archive.writing(OPERATOR) as tx:
        ratings.balance_statements(tx)  # The baseline writes no statement.
        if verification.verify(tx).difference_count:
            raise RuntimeError("The baseline's ratings differ from ours, so it does not do the same work.")
    yield Line(f"Correcting the oldest of {count:,}, against the bare driver", ours, baseline, "s", at_most=2)
    yield Line("… its peak memory", max(peaks[::2]), None, "MB", at_most=500)


def post_today(archive: Archive, _: int) -> None:
    """Record a match on the archive's last day."""
    with archive.writing(OPERATOR, ["already_stored"]) as tx:
        matches.record(tx, MatchReport(played_on=archives.LAST_DAY, winner=1, loser=2, length=7))


def _correct_last_week(archive: Archive, count: int) -> None:
    """Swap the winner and loser of a match that is a week old, in an archive of `count` matches."""
    flip(archive, count - 7 * archives.MATCHES_A_DAY)


def _read_history(archive: Archive, _: int) -> None:
    """Read the first page of a keen player's history."""
    with archive.reading() as tx:
        matches.history(tx, 3)


def _list_of_the_past(archive: Archive, _: int) -> None:
    """Work out the list as of a week ago, with nothing cached."""
    archive.values.clear()
    with archive.reading() as tx:
        rankings.ranking(tx, as_of=archives.LAST_DAY - timedelta(7))


def growing(urls: dict[int, str]) -> Iterator[Line]:
    """Time the same work in each archive, against the smallest. `urls` is by number of matches, smallest first."""
    smallest, *larger = urls
    with ExitStack() as stack:
        opened = {count: stack.enter_context(closing(archives.opened(url))) for count, url in urls.items()}
        for name, work, rounds, limit in (
            ("Correcting last week's match", _correct_last_week, 31, 1.5),
            ("One page of history", _read_history, 201, 1.5),
            ("Posting today's match", post_today, 201, 1.5),
            ("The list as of a past date", _list_of_the_past, 5, None),
        ):
            baseline, *times = timed_in_turns([partial(work, each, count) for count, each in opened.items()], rounds)
            for count, taken in zip(larger, times, strict=True):
                label = f"{name} at {count:,}, against {smallest:,}"
                yield Line(label, taken * 1000, baseline * 1000, "ms", at_most=limit)
