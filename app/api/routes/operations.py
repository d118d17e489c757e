"""Routes for whoever runs the service. The health and the metrics stand outside /api/v1, and wait for no reader."""

from typing import Literal

from fastapi import Response

from app.api.route import PREFIX, api_router
from app.http import metrics
from app.http.responses import backup_download
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Archive, Reading
from app.services.operations import backups

router = api_router("Operations", "")


@router.get(f"{PREFIX}/backups", Permission.MAINTAIN)
def list_backups(tx: Reading, actor: Actor) -> backups.Backups:
    """List the backups, newest first, with the cause if the last attempt failed."""
    return backups.overview(tx, actor)


@router.get(f"{PREFIX}/backups/latest", Permission.FETCH_BACKUP, media_type="application/gzip")
def download_backup(tx: Reading, actor: Actor) -> Response:
    """Download the newest backup, for `nbf-rating restore`."""
    file_name, content = backups.open_newest(tx, actor)
    return backup_download(file_name, content)


@router.get("/healthz", takes_turns=False)
def check_health(archive: Archive) -> dict[Literal["status"], Literal["ok"]]:
    """Answer 200 while the database answers and takes writes, and otherwise 503."""
    archive.check_health()
    return {"status": "ok"}


@router.get("/metrics", Permission.MAINTAIN, media_type=metrics.MEDIA_TYPE, takes_turns=False)
def read_metrics() -> Response:
    """Return the metrics in Prometheus's format: requests and their times, waits for the lock, and the file queue."""
    return Response(metrics.report(), media_type=metrics.MEDIA_TYPE)
