"""serve and demo."""

import os
from contextlib import ExitStack, suppress
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from app.cli.common import opened, tell

commands = typer.Typer()

Host = Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")]
Port = Annotated[int, typer.Option(min=0, max=65535)]


def _address(host: str, port: int) -> str:
    host = "127.0.0.1" if host in ("0.0.0.0", "::") else host
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _run(host: str, port: int, workers: int) -> None:
    import uvicorn

    try:
        uvicorn.run(
            "app.main:app",
            http="h11",  # The faster httptools would hold headers of any size in memory.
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
    except SystemExit as stop:  # uvicorn has a status of its own for a port that is in use.
        raise typer.Exit(1 if stop.code else 0) from None


@commands.command()
def serve(host: Host = "127.0.0.1", port: Port = 8000, workers: Annotated[int, typer.Option(min=1)] = 1) -> None:
    """Serve the pages and the API. Take a backup each day. On an empty database, create an admin."""
    with opened(create=True, migrate=False) as archive:
        from app.main import prepare

        prepare(archive, _address(host, port))
        archive.backups.keep_up()
    with ExitStack() as stack:
        with suppress(OSError):  # With the temp folder full, each worker counts for itself.
            if workers > 1:
                os.environ["PROMETHEUS_MULTIPROC_DIR"] = stack.enter_context(TemporaryDirectory(prefix="nbf-metrics-"))
        _run(host, port, workers)


@commands.command()
def demo(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Serve invented players and matches from demo.db. NBF_DATABASE_URL is not used."""
    from app.services.operations.demo import prepare_demo

    os.environ |= {"NBF_DATABASE_URL": "sqlite:///demo.db", "NBF_BACKUP_FOLDER": "demo.db-backups", "NBF_DEMO": "true"}
    with opened(create=True) as archive:
        passwords = prepare_demo(archive)
        archive.backups.keep_up()
    print(f"\nThe demo is at {_address(host, port)}. Sign in at {_address(host, port)}/sign-in as one of:\n")
    for name, password in passwords.items():
        print(f"  {name:<10} password: {password}", flush=True)
    tell("\nThe passwords are new at each start. Delete demo.db to start afresh.\n")
    _run(host, port, 1)
