"""Assemble the service. `uvicorn app.main:app` serves it with the settings from the environment."""

import logging
import multiprocessing
import signal
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cache
from threading import Event, Thread

from anyio import to_thread
from fastapi import FastAPI, Request, Response

from app import __version__, web
from app.api import openapi, routes
from app.faults import UnavailableError
from app.http import metrics, problems
from app.http.guard import Guard
from app.http.helper_pool import WAITING_THREADS
from app.http.readers import Readers
from app.http.routes import RouteIndex
from app.http.waiting import Rank
from app.services import accounts
from app.services.core.archive import Archive
from app.services.operations import upkeep
from app.settings import Settings, load_settings
from app.web import pages

_SECONDS_BETWEEN_UPKEEP = 60
_THREADS = 200 + WAITING_THREADS * max(Rank)
"""A writer that waits for the lock holds a thread, and so does a reader that waits for the helper.

There must be some left for the other readers.
"""


def prepare(archive: Archive, url: str) -> None:
    """Start the log and migrate. On a database without users, create an admin and say how to go on."""
    _set_up_logs(archive.settings)
    if admin := accounts.add_first_admin(archive.migrated()):
        url = (archive.settings.public_url or url).rstrip("/")
        print(
            f'\nThe user "{admin.name}" has been created. This is shown only once.\n'
            "The link and the token stop working in three days, since this text may end up in a log.\n"
            f"Later, `nbf-rating user link {admin.name}` and `nbf-rating token add {admin.name}` give new ones.\n\n"
            f"  Next, set a password and sign in:  {url}{admin.link.path}\n"
            f"  Or use the API with this token:    {admin.token}\n"
            f"  The API is described at:           {url}/docs\n",
            flush=True,
        )


def _set_up_logs(settings: Settings) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("nbf").setLevel(logging.INFO)
    logging.getLogger("nbf.requests").setLevel(logging.INFO if settings.request_log else logging.WARNING)
    logging.getLogger("uvicorn.access").disabled = True  # It would log password links.


def _end_with_parent() -> None:
    """A worker whose parent was killed would keep the port, and no restart could have it."""
    if parent := multiprocessing.parent_process():
        parent.join()
        signal.raise_signal(signal.SIGTERM)


def _keep_up(archive: Archive, stopped: Event) -> None:
    while not stopped.wait(_SECONDS_BETWEEN_UPKEEP):
        try:
            with suppress(UnavailableError):  # The database is busy or away, and the next round may do better.
                upkeep.keep_up(archive)
        except Exception:  # The daily backups must go on.
            logging.getLogger("nbf").exception("The upkeep failed.")


@asynccontextmanager
async def _lifespan(service: FastAPI) -> AsyncIterator[None]:
    archive: Archive = service.state.archive
    with suppress(OSError):  # Python chooses the temp folder at its first use, and workers should agree on it.
        tempfile.gettempdir()
    to_thread.current_default_thread_limiter().total_tokens = _THREADS
    prepare(archive, "http://127.0.0.1:8000")
    archive.database.on_lock_wait = metrics.LOCK_WAITS.observe
    archive.database.flush_log()  # In case a crash came between an anonymising and its flush.
    Thread(target=_end_with_parent, name="parent", daemon=True).start()
    with suppress(UnavailableError):
        upkeep.store_missing_places(archive)
    (readers := Readers(archive)).helper.start()
    service.state.readers = readers
    Thread(target=_keep_up, args=(archive, stopped := Event()), name="upkeep", daemon=True).start()
    yield
    stopped.set()
    readers.helper.close()
    archive.close()


def _on_error(request: Request, error: Exception) -> Response:
    is_api = request.scope["path"].startswith(("/api/", "/healthz", "/metrics", "/feed.atom"))
    return problems.problem_response(error) if is_api else web.error_page(request, error)


def create_app(settings: Settings | None = None) -> FastAPI:
    service = FastAPI(
        title="nbf-rating",
        version=__version__,
        description=openapi.DESCRIPTION,
        lifespan=_lifespan,
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # We keep our own, and each request would ask.
    )
    service.state.archive = Archive(settings or load_settings())
    service.router.routes += [*routes.ROUTES, *pages.ROUTES]
    web.mount(service)
    for kind in problems.HANDLED:
        service.add_exception_handler(kind, _on_error)
    service.add_middleware(Guard, on_error=_on_error, routes=RouteIndex(service.routes))
    generate = service.openapi
    service.openapi = cache(lambda: openapi.add_components(generate()))  # type: ignore[method-assign]
    return service


app = create_app()
