"""The backups that the service has taken."""

from typing import Annotated

from fastapi import Response

from app.api.common import TheArchive, api_router, needs
from app.api.openapi import errors
from app.http.files import backup_download
from app.services.core.actors import Actor, Permission
from app.services.operations import backups

router = api_router("Operations")
MayMaintain = Annotated[Actor, needs(Permission.MAINTAIN)]


@router.get("/backups", responses=errors(401, 403))
def list_backups(actor: MayMaintain, archive: TheArchive) -> backups.Backups:
    """Newest first, with the cause if the last attempt failed."""
    with archive.reading() as tx:
        return backups.overview(tx, actor)


@router.get(
    "/backups/latest",
    response_class=Response,
    responses={200: {"content": {"application/gzip": {}}}} | errors(401, 403, 404),
)
def download_backup(actor: MayMaintain, archive: TheArchive) -> Response:
    """The newest one, for `nbf-rating restore`."""
    with archive.reading() as tx:
        return backup_download(*backups.open_newest(tx, actor))
