"""The commands for running the service: `serve` and `demo`, and `verify`, `backup` and `restore`."""

import os
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from app import disk
from app.cli.common import is_stream, open_archive, open_for_reading, open_for_writing, open_output, tell
from app.faults import Phrase

serving_commands = typer.Typer()
archive_commands = typer.Typer()

Host = Annotated[
    str | None, typer.Option(help="0.0.0.0 lets other machines in.", show_default="NBF_HOST, or 127.0.0.1")
]
Port = Annotated[int | None, typer.Option(min=0, max=65535, show_default="NBF_PORT, or 8000")]


@serving_commands.command()
def serve(host: Host = None, port: Port = None, workers: Annotated[int, typer.Option(min=1)] = 1) -> None:
    """Serve the pages and the API, and take backups. On an empty database, create an admin."""
    from app.settings import read_settings_file

    _override_settings(host=host, port=port)
    with open_archive(create=True, migrate=False) as archive:
        from app.main import prepare

        os.environ |= read_settings_file()  # For the workers, which do not read it.
        prepare(archive)
        archive.backups.back_up_if_due()
    with ExitStack() as stack:
        if workers > 1:
            with suppress(OSError):  # With the temp folder full, each worker counts for itself.
                metrics_folder = stack.enter_context(disk.temp_folder())
                os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(metrics_folder)
        _run_server(archive.settings.host, archive.settings.port, workers)


@serving_commands.command()
def demo(host: Host = None, port: Port = None) -> None:
    """Serve invented players and matches from demo.db. It does not read nbf-rating.env, and sends no mail."""
    from app.services.core.archive import Archive
    from app.services.operations.demo import prepare_demo
    from app.settings import load_settings

    _override_settings(host=host, port=port, demo=True, smtp_url="", mail_from="")
    _override_settings(database_url="sqlite:///demo.db", backup_folder="demo.db-backups")
    with closing(Archive(load_settings(use_file=False)).migrate()) as archive:
        passwords = prepare_demo(archive)
        archive.backups.back_up_if_due()
    address = archive.settings.own_url
    print(f"\nThe demo is at {address}. Sign in at {address}/sign-in as one of:\n")
    for name, password in passwords.items():
        print(f"  {name:<10} password: {password}", flush=True)
    tell("\nThe passwords are new at each start. Delete demo.db to start afresh.\n")
    _run_server(archive.settings.host, archive.settings.port, workers=1)


def _override_settings(**settings: object) -> None:
    """Put the settings that are not None in the environment, where this process and its workers read them first."""
    os.environ |= {f"NBF_{name.upper()}": str(value) for name, value in settings.items() if value is not None}


def _run_server(host: str, port: int, workers: int) -> None:
    """Serve with uvicorn until it is stopped. Exit with status 1 if it cannot start."""
    import uvicorn
    from uvicorn.config import STARTUP_FAILURE
    from uvicorn.supervisors import Multiprocess

    config = uvicorn.Config(
        "app.main:create_worker",
        factory=True,
        http="h11",  # httptools would hold headers of any size in memory, and lose the body after an Upgrade header.
        h11_max_incomplete_event_size=128 * 1024,  # Up to here, the service gives its own 431.
        host=host,
        port=port,
        workers=workers,
        access_log=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=60,
        timeout_worker_healthcheck=60,
    )
    try:
        if workers == 1:
            server = uvicorn.Server(config)
            server.run()
            has_failed = not server.started
        else:  # `uvicorn.run` would not tell a worker's failure from an ordinary stop.
            supervisor = Multiprocess(config, sockets=[config.bind_socket()])
            supervisor.run()
            has_failed = any(worker.exitcode == STARTUP_FAILURE for worker in supervisor.processes)
    except KeyboardInterrupt:
        return
    except SystemExit as stop:  # uvicorn has a status of its own for a port that is in use.
        has_failed = bool(stop.code)
    if has_failed:
        raise typer.Exit(1)


@archive_commands.command()
def verify(
    repair: Annotated[bool, typer.Option("--repair", help="Rebuild all ratings first.")] = False,
) -> None:
    """Replay every match and compare with what is stored. Exits with 1 on a difference."""
    from app.services.operations import verification

    if repair:
        with open_for_writing() as change:
            verification.repair(change)
    with open_for_reading() as tx:
        result = verification.verify(tx)
    for difference in result.differences:
        print(difference.message)
    if result.difference_count:
        print(f"{result.difference_count} differences. `nbf-rating verify --repair` rebuilds the ratings.")
        raise typer.Exit(1)
    counts = {"matches": result.matches, "players": result.players}
    print(
        Phrase("OK: the ratings of {matches:match|matches} and {players:player|players} equal a full replay.", counts)
    )


@archive_commands.command()
def backup(
    target: Annotated[str, typer.Argument(metavar="FILE", help="A file, or a folder to put a dated file in.")],
    keep: Annotated[int | None, typer.Option(min=1, help="In a folder: delete all but so many of the newest.")] = None,
) -> None:
    """Write the whole archive to one file. The service may keep running, and the database is never migrated."""
    from app.services.operations import backups

    file = Path(target)
    if file.is_file() and keep:
        raise typer.BadParameter("With --keep, name a folder.")
    deleted: list[Path] = []
    with open_archive(migrate=False) as archive, archive.reading() as tx:
        is_the_database = archive.database.file and file.exists() and file.samefile(archive.database.file.path)
        if is_the_database:
            raise typer.BadParameter("That is the database itself. Name another file.")
        is_folder = keep or file.is_dir() or target.endswith(("/", os.sep))
        if is_folder:
            file, deleted = backups.back_up_to_folder(tx, file, keep)
        elif is_stream(file):
            with open_output(file) as out:
                backups.back_up(tx, out)
        else:
            backups.back_up_to_file(tx, file)
    tell(f"Wrote {file}.")
    for old in deleted:
        tell(f"Deleted {old}.")


@archive_commands.command()
def restore(file: Path) -> None:
    """Load a backup into an empty database of either kind, and verify it."""
    from app.services.operations import backups

    with file.open("rb") as source, open_for_writing(create=True, migrate=False) as tx:
        result = backups.restore(tx, source)
    counts = {"matches": result.matches, "players": result.players}
    print(Phrase("Restored and verified {matches:rated match|rated matches} and {players:player|players}.", counts))
