"""Assemble the service. `uvicorn app.main:app` serves it with the operator's settings."""

import logging
import multiprocessing
import os
import signal
import tempfile
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import cache
from threading import Event, Thread

from anyio import to_thread
from fastapi import FastAPI, Request, Response
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from app import __version__, disk, web
from app.api import openapi, routes
from app.faults import UnavailableError
from app.http import metrics, problems
from app.http.guard import Guard
from app.http.helper_pool import WAITING_THREADS
from app.http.readers import Readers
from app.http.routes import RouteIndex
from app.http.waiting import Rank
from app.services import accounts, federation
from app.services.core.archive import Archive
from app.services.mail import sending
from app.services.operations import upkeep
from app.settings import Settings, load_settings
from app.web import pages, static_files

_SECONDS_BETWEEN_UPKEEP = 60
_SECONDS_BETWEEN_MAIL_ROUNDS = 1
_THREADS = 200 + WAITING_THREADS * max(Rank)
"""A writer that waits for the lock holds a thread, and so does a reader that waits for the helper.

There must be some left for the other readers.
"""
_PATHS_FOR_PROGRAMS = ("/api/", "/healthz", "/metrics", "/feed.atom", "/calendar.ics")


def create_app(settings: Settings | None = None, *, is_prepared: bool = False) -> FastAPI:
    """Build the service with its API and pages. The database is not touched until the service starts.

    Without `settings`, they are read from the environment and the file. `is_prepared` says that `prepare` has been run.
    """
    service = FastAPI(
        title="nbf-rating",
        version=__version__,
        description=openapi.DESCRIPTION,
        lifespan=_lifespan,
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # We keep our own, and each request would ask.
    )
    settings = settings or load_settings()
    service.state.archive = Archive(settings)
    service.state.is_prepared = is_prepared
    service.router.routes += [*routes.ROUTES, *pages.ROUTES]
    static_files.mount(service)
    for error_type in problems.HANDLED:
        service.add_exception_handler(error_type, _error_response)
    service.add_middleware(Guard, on_error=_error_response, routes=RouteIndex(service.routes))
    if settings.forwarded_allow_ips:  # uvicorn looks for them only in the environment.
        service.add_middleware(ProxyHeadersMiddleware, trusted_hosts=settings.forwarded_allow_ips)
    generate_schema = service.openapi
    service.openapi = cache(lambda: openapi.add_components(generate_schema()))  # type: ignore[method-assign]
    return service


def create_worker() -> FastAPI:
    """Build the service for a worker of `serve` or `demo`, which have prepared the database.

    They have also put all the settings in the environment, so an edit of the file cannot set two workers at odds.
    """
    return create_app(load_settings(use_file=False), is_prepared=True)


def prepare(archive: Archive) -> None:
    """Set up the logs and migrate the database. If it has no users, create an admin and print how to sign in."""
    _set_up_logs(archive.settings)
    admin = accounts.add_first_admin(archive.migrate())
    if not admin:
        return
    url = archive.settings.site_url
    print(
        f'\nThe user "{admin.name}" has been created. This is shown only once.\n'
        "The link and the token stop working in three days, since this text may end up in a log.\n"
        f"Later, `nbf-rating user link {admin.name}` and `nbf-rating token add {admin.name}` give new ones.\n\n"
        f"  Next, set a password and sign in:  {url}{admin.link.path}\n"
        f"  Or use the API with this token:    {admin.token}\n"
        f"  The API is described at:           {url}/docs\n",
        flush=True,
    )


@asynccontextmanager
async def _lifespan(service: FastAPI) -> AsyncIterator[None]:
    """Prepare the database and start a worker's helper and background threads. At shutdown, stop and close them."""
    archive: Archive = service.state.archive
    with suppress(OSError):  # Python chooses the temp folder at its first use, and workers should agree on it.
        tempfile.gettempdir()
        disk.remove_abandoned_temp_folders()
    to_thread.current_default_thread_limiter().total_tokens = _THREADS

    _set_up_logs(archive.settings)
    if not service.state.is_prepared:
        _prepare_or_give_way(archive)
    archive.database.on_lock_wait = metrics.LOCK_WAITS.observe
    archive.database.flush_log()  # In case a crash came between an anonymising and its flush.
    Thread(target=_end_with_parent, name="parent", daemon=True).start()
    with suppress(UnavailableError), archive.reading() as tx:
        federation.refresh_site_name(tx)
    with suppress(UnavailableError):
        upkeep.store_missing_places(archive)

    readers = Readers(archive)
    readers.helper.start()
    service.state.readers = readers
    stopped = Event()
    _start_repeating(upkeep.run_once, _SECONDS_BETWEEN_UPKEEP, archive, stopped)
    if archive.settings.sends_mail:  # In a thread of its own, so that a mail server that hangs holds nothing else up.
        _start_repeating(sending.send_due, _SECONDS_BETWEEN_MAIL_ROUNDS, archive, stopped)
    yield
    stopped.set()
    readers.helper.close()
    archive.close()


def _prepare_or_give_way(archive: Archive) -> None:
    """Prepare the database. If it is away and this is one of uvicorn's workers, exit, so that a new one tries again.

    uvicorn replaces a worker that has died, but stops them all if one reports that it cannot start.
    """
    try:
        prepare(archive)
    except UnavailableError as error:
        if multiprocessing.parent_process() is None:
            raise
        logging.getLogger("nbf").error("This worker cannot start. %s", error)
        time.sleep(1)
        os._exit(1)


def _set_up_logs(settings: Settings) -> None:
    """Send the service's log to standard error, with a line for each request if the settings ask for that."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("nbf").setLevel(logging.INFO)
    logging.getLogger("nbf.requests").setLevel(logging.INFO if settings.request_log else logging.WARNING)
    logging.getLogger("uvicorn.access").disabled = True  # It would log password links.
    logging.getLogger("uvicorn.error").addFilter(_is_worth_logging)


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """Return False for uvicorn's warnings of a client that offers another protocol, as Java's does in each request."""
    return not str(record.msg).startswith(("Unsupported upgrade request", "No supported WebSocket library"))


def _end_with_parent() -> None:
    """Wait until the parent process ends, and then shut this worker down. Without a parent, return at once.

    A worker whose parent was killed would keep the port, and no restart could have it.
    """
    if parent := multiprocessing.parent_process():
        parent.join()
        signal.raise_signal(signal.SIGTERM)


def _start_repeating(work: Callable[[Archive], None], seconds: float, archive: Archive, stopped: Event) -> None:
    """Start a thread that does `work` after each pause of `seconds`, until `stopped` is set.

    A round that fails stops no later one.
    """

    def repeat() -> None:
        """Do the rounds."""
        while not stopped.wait(seconds):
            try:
                with suppress(UnavailableError):  # The database is busy or away, and the next round may do better.
                    work(archive)
            except Exception:  # The backups and the mail must go on.
                logging.getLogger("nbf").exception("A round of %s failed.", work.__module__)

    Thread(target=repeat, name=work.__module__, daemon=True).start()


def _error_response(request: Request, error: Exception) -> Response:
    """Return the error as JSON at an address for programs, and as a page anywhere else."""
    if request.scope["path"].startswith(_PATHS_FOR_PROGRAMS):
        return problems.problem_response(error)
    return web.error_page(request, error)


@cache
def __getattr__(name: str) -> FastAPI:
    """Build `app`, for `uvicorn app.main:app`, when it is asked for. So importing this module reads no settings."""
    if name != "app":
        raise AttributeError(name)
    return create_app()
