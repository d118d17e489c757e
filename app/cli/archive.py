"""verify, backup and restore."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.common import output, reading, tell, writing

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
def backup(file: Path) -> None:
    """Write the whole archive to one file. The service may keep running."""
    from app.services.operations import backups

    with reading() as tx:
        database = tx.archive.database.file
        if database and file.exists() and file.samefile(database):
            raise typer.BadParameter("That is the database itself. Name another file.")
        with output(file, mode=0o600) as out:
            backups.back_up(tx, out)
    tell(f"Wrote {file}.")


@commands.command()
def restore(file: Path) -> None:
    """Load a backup into an empty database of either kind, and verify it."""
    from app.services.operations import backups

    with file.open("rb") as source, writing(migrate=False) as tx:
        result = backups.restore(tx, source)
    print(f"Restored and verified {result.matches} rated matches and {result.players} players.")
