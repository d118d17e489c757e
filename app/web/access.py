"""Who may open a page or send a form."""

from collections.abc import AsyncIterator
from typing import Annotated, Any

from anyio import to_thread
from fastapi import Depends, Request

from app.services.core.actors import Permission
from app.services.imports.reading import UPLOAD_BYTES
from app.web.cookies import SESSION
from app.web.visit import Visit


def needs(permission: Permission | None) -> Any:
    """For `Annotated[Visit, ...]`: the visit of a user with this permission, with its form read and trusted."""

    async def open_visit(request: Request) -> AsyncIterator[Visit]:
        visit = request.state.visit = Visit(request)
        if SESSION in request.cookies:
            await to_thread.run_sync(visit.find_user)
        if permission:
            visit.actor.authorise(permission)
        if request.method != "POST":
            yield visit
            return
        async with request.form(max_files=1, max_part_size=UPLOAD_BYTES) as visit.form.sent:
            visit.csrf.check(visit.user, visit.form.text("csrf"))
            yield visit

    return Depends(open_visit)


Anyone = Annotated[Visit, needs(None)]
