"""For whoever runs the service. These stand outside /api/v1."""

from typing import Annotated, Literal

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from app.api.common import TheArchive, needs
from app.api.openapi import errors
from app.http import metrics
from app.services.core.actors import Actor, Permission

router = APIRouter(tags=["Operations"], generate_unique_id_function=lambda route: route.name)


@router.get("/healthz", responses=errors())
def check_health(archive: TheArchive) -> dict[Literal["status"], Literal["ok"]]:
    """200 while the database answers and takes writes, and otherwise 503."""
    archive.check_health()
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse, responses=errors(401, 403))
def read_metrics(_: Annotated[Actor, needs(Permission.MAINTAIN)]) -> Response:
    """Requests and their times, waits for the lock, and the queue for files, in Prometheus's format."""
    return Response(metrics.report(), media_type=metrics.MEDIA_TYPE)
