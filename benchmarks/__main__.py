"""Run the benchmarks and print their figures as Markdown tables."""

import argparse
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import (
    accounting,
    archives,
    drawing,
    every_page,
    in_memory,
    large_plans,
    loads,
    mail,
    moving_in,
    pages,
    questions,
    serving,
    storage,
    tournaments,
)
from benchmarks.measuring import Line
from tests.support import postgres

PARTS = (
    "memory",
    "import",
    "correction",
    "reconcile",
    "statement",
    "plans",
    "questions",
    "pages",
    "records",
    "restore",
    "large",
    "http",
    "loads",
    "mail",
    "draw",
    "everything",
)


def _print_table(title: str, lines: Iterable[Line]) -> None:
    """Print a Markdown table, with each line as soon as it is measured."""
    print(f"\n### {title}\n\n| Work | Ours | Baseline | Ratio | Target |\n|---|--:|--:|--:|---|", flush=True)
    for line in lines:
        print(f"| {' | '.join(line.cells())} |", flush=True)


def _on_database(new_database: Callable[[], str], folder: Path, usual: int, parts: list[str]) -> Iterator[Line]:
    """Build the archives that the chosen parts need on one kind of database, and yield the parts' lines."""
    sizes = [usual]
    if "large" in parts:
        sizes.append(10 * usual)
    if "import" in parts:
        yield from storage.importing(new_database, folder, sizes)
    needs_archives = bool(set(parts) - {"memory", "import", "plans", "questions", "mail", "draw", "everything"})
    urls = {}
    if needs_archives:
        urls = {size: new_database() for size in sizes}
    for size, url in urls.items():
        archives.build(url, folder, size)
    if "correction" in parts:
        for size, url in urls.items():
            yield from storage.correcting_deeply(url, size)
    if "reconcile" in parts:
        yield from moving_in.ten_regulations(urls[usual], usual)
        yield from moving_in.a_printed_list(urls[usual], usual)
    if "statement" in parts:
        yield from accounting.its_cost(urls[usual], usual)
        yield from accounting.a_batch(new_database, folder)
    if "plans" in parts:
        yield from large_plans.growing(new_database)
    if "questions" in parts:
        yield from questions.in_a_season(new_database)
    if "pages" in parts:
        yield from pages.reading(urls[usual])
        for size, url in urls.items():
            yield from pages.the_week(url, size)
    if "restore" in parts:
        yield from pages.restoring(urls[usual], new_database, folder)
    if "large" in parts:
        yield from storage.growing(urls)
        yield from accounting.a_page(urls)
        yield from pages.growing(urls)
        yield from pages.a_long_list(urls[10 * usual], 10 * usual)
        yield from tournaments.a_large_event(urls, folder)
        yield from tournaments.a_season(urls, folder)
        yield from loads.a_long_series(urls[10 * usual], folder)
    if "http" in parts:
        yield from serving.listing(urls[usual], folder)
        yield from serving.posting(new_database, folder)
    if "loads" in parts:
        yield from tournaments.a_sheet_of_places(urls[usual])
        yield from loads.crowding(urls[usual], folder)
    if "records" in parts:
        yield from loads.the_records(urls[usual], folder)
    if "mail" in parts:
        yield from mail.a_hanging_server(new_database, folder)
    if "draw" in parts:
        yield from drawing.running_events(new_database, folder)
        yield from drawing.a_post_beside_draws(new_database, folder)
    if "everything" in parts:
        yield from every_page.in_two_archives(new_database, folder)


def main() -> None:
    """Run the parts that the arguments choose, in memory and on each database. Exit if a tool is missing."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--matches", type=int, default=archives.USUAL, help="in the usual archive; `large` has ten times as many"
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--database", choices=("sqlite", "postgresql"), help="both, if left out")
    options = parser.parse_args()
    programs = postgres.programs()
    if "http" in options.only and not shutil.which("wrk"):
        sys.exit("The HTTP benchmarks need wrk. Install it, or choose other parts with --only.")
    if options.database != "sqlite" and programs is None:
        sys.exit("PostgreSQL is not installed. Install it, or give --database sqlite.")
    if "memory" in options.only:
        _print_table(
            "In memory",
            chain(
                in_memory.replaying(options.matches), in_memory.comparing(options.matches), in_memory.checking_plays()
            ),
        )
    if options.only == ["memory"]:
        return
    # Here and not in the system's temporary folder, which may be held in memory.
    with TemporaryDirectory(prefix=".bench-", dir=Path.cwd()) as name:
        folder = Path(name)
        if options.database != "postgresql":
            urls = (f"sqlite:///{folder}/{number}.db" for number in count())
            _print_table("SQLite", _on_database(urls.__next__, folder, options.matches, options.only))
        if options.database != "sqlite" and programs:
            with closing(postgres.Cluster(programs, durable=True)) as cluster:
                _print_table("PostgreSQL", _on_database(cluster.new_database, folder, options.matches, options.only))


if __name__ == "__main__":
    main()
