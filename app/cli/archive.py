"""verify, backup and restore."""

import os
from pathlib import Path
from typing import Annotated

import typer

from app.cli.common import is_stream, opened, output, reading, tell, writing

commands = typer.Typer()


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
    """Write the whole archive to one file. The service may keep running, and the database is never migrated."""
    from app.services.operations import backups

    if (file := Path(target)).is_file() and keep:
        raise typer.BadParameter("With --keep, name a folder.")
    deleted: list[Path] = []
    with opened(migrate=False) as archive, archive.reading() as tx:
        if archive.database.file and file.exists() and file.samefile(archive.database.file.path):
            raise typer.BadParameter("That is the database itself. Name another file.")
        if keep or file.is_dir() or target.endswith(("/", os.sep)):
            file, deleted = backups.to_folder(tx, file, keep)
        elif is_stream(file):
            with output(file) as out:
                backups.back_up(tx, out)
        else:
            backups.to_file(tx, file)
    tell(f"Wrote {file}.")
    for old in deleted:
        tell(f"Deleted {old}.")


@commands.command()
def restore(file: Path) -> None:
    """Load a backup into an empty database of either kind, and verify it."""
    from app.services.operations import restoring

    with file.open("rb") as source, writing(create=True, migrate=False) as tx:
        result = restoring.restore(tx, source)
    print(f"Restored and verified {result.matches} rated matches and {result.players} players.")
