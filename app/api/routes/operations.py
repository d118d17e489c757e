"""Routes for whoever runs the service. The health and the metrics stand outside /api/v1."""

from typing import Literal

from fastapi import Request, Response

from app.api.route import PREFIX, api_router
from app.api.writing import Writer
from app.http import metrics, proxy_check
from app.http.backup_download import send_new_backup
from app.http.readers import anew_in_helper
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Archive, Reading
from app.services.operations import backups, doctor, fetching

router = api_router("Operations", "")


@router.get(f"{PREFIX}/backups", Permission.MAINTAIN)
def list_backups(tx: Reading, actor: Actor) -> backups.Backups:
    """List the backups, newest first, with the cause if the last attempt failed."""
    return backups.overview(tx, actor)


@router.post(f"{PREFIX}/backups", Permission.MAINTAIN, status_code=201)
def back_up_now(archive: Archive, actor: Actor, writer: Writer) -> backups.StoredBackup:
    """Take a backup into the service's own folder, where it stays for 14 days."""
    backup = backups.back_up_now(archive, actor)
    backups.note_backup(writer.begin(), backup)
    return backup


@router.get(f"{PREFIX}/backups/latest", Permission.FETCH_BACKUP, media_type="application/gzip")
def download_backup(tx: Reading, request: Request, actor: Actor) -> Response:
    """Download a backup of everything up to this moment, for `nbf-rating restore`. The audit log notes it."""
    return send_new_backup(tx, request, actor)


@router.get(f"{PREFIX}/doctor", Permission.MAINTAIN)
def ask_doctor(tx: Reading, request: Request, actor: Actor) -> doctor.Diagnosis:
    """Say what the installation lacks, and what to do about it. It replays every match, so it can take a while."""
    return anew_in_helper(tx, doctor.examine, actor, proxy_check.judge_request(request))


@router.get("/healthz", takes_turns=False)
def check_health(archive: Archive) -> dict[Literal["status"], Literal["ok"]]:
    """Answer 200 while the database answers and takes writes, and otherwise 503."""
    archive.check_health()
    return {"status": "ok"}


@router.get("/healthz/backup")
def check_backups(tx: Reading) -> dict[Literal["status"], Literal["ok"]]:
    """Answer 200, or 503 while the service's own backups fail or are overdue."""
    backups.check_health(tx)
    return {"status": "ok"}


@router.get("/metrics", Permission.MAINTAIN, media_type=metrics.MEDIA_TYPE, takes_turns=False)
def read_metrics(archive: Archive) -> Response:
    """Return the metrics in Prometheus's format: requests, waits for the lock, the file queue and the backups."""
    with archive.checking() as tx:
        fetch = fetching.last_fetch(tx)
        of_backups = metrics.report_backups(archive.backups.health(tx.db), fetch.at if fetch else None)
    return Response(metrics.report() + of_backups, media_type=metrics.MEDIA_TYPE)
