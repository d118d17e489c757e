"""verify, backup and restore."""

import os
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from app.cli.common import output, reading, tell, writing
from app.faults import InvalidError, fault

commands = typer.Typer()
_DATED = re.compile(r"nbf-rating-\d{8}T\d{6}\.\d{6}Z\.jsonl\.gz")


@commands.command()
def verify(
    repair: Annotated[bool, typer.Option("--repair", help="Rebuild all ratings first.")] = False,
) -> None:
    """Replay every match and compare with what is stored. Exits with 1 on a difference."""
    from app.services.operations import verification

    if repair:
        with writing() as change:
            verification.repair(change)
    with reading() as tx:
        result = verification.verify(tx)
    for difference in result.differences:
        print(difference.message)
    if result.difference_count:
        print(f"{result.difference_count} differences. `nbf-rating verify --repair` rebuilds the ratings.")
        raise typer.Exit(1)
    print(f"OK: the ratings of {result.matches} matches and {result.players} players equal a full replay.")


@commands.command()
def backup(
    target: Annotated[str, typer.Argument(metavar="FILE", help="A file, or a folder to put a dated file in.")],
    keep: Annotated[int | None, typer.Option(min=1, help="In a folder: delete all but so many of the newest.")] = None,
) -> None:
    """Write the whole archive to one file. The service may keep running."""
    from app.services import accounts, players
    from app.services.core.paging import Window
    from app.services.operations import backups

    if (file := Path(target)).is_file() and keep:
        raise typer.BadParameter("With --keep, name a folder.")
    if keep or file.is_dir() or target.endswith(("/", os.sep)):
        file.mkdir(0o700, parents=True, exist_ok=True)
        file /= f"nbf-rating-{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}.jsonl.gz"
    with reading() as tx:
        if keep and not accounts.has_users(tx) and not players.search(tx, None, Window(1)).items:
            # As when cron starts in another folder, and so makes a new database. The good backups must stay.
            raise InvalidError(fault("empty_database", "The database is empty. Is NBF_DATABASE_URL right?"))
        database = tx.archive.database.file
        if database and file.exists() and file.samefile(database):
            raise typer.BadParameter("That is the database itself. Name another file.")
        with output(file, mode=0o600) as out:
            backups.back_up(tx, out)
    tell(f"Wrote {file}.")
    if keep:
        others = sorted(each for each in file.parent.iterdir() if _DATED.fullmatch(each.name) and each != file)
        for old in others[::-1][keep - 1 :]:
            old.unlink()
            tell(f"Deleted {old}.")


@commands.command()
def restore(file: Path) -> None:
    """Load a backup into an empty database of either kind, and verify it."""
    from app.services.operations import backups

    with file.open("rb") as source, writing(migrate=False) as tx:
        result = backups.restore(tx, source)
    print(f"Restored and verified {result.matches} rated matches and {result.players} players.")
