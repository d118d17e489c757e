"""Send a new backup to whoever fetches one, through the API or the pages, and keep the audit log true about it."""

from anyio import to_thread
from fastapi import Request, Response
from starlette.types import Receive, Scope, Send

from app.http.readers import anew_in_helper
from app.http.responses import IS_HEAD_KEY, download_headers
from app.services.core.actors import Actor
from app.services.core.archive import Archive, Reading
from app.services.operations import fetching

_BLOCK_BYTES = 64 * 1024


def send_new_backup(tx: Reading, request: Request, actor: Actor) -> Response:
    """Have the helper make a backup, log the fetch, and return the response that sends it.

    The entry is written before the first byte leaves, so nobody gets a part of a backup unseen. A HEAD logs nothing.
    """
    backup = anew_in_helper(tx, fetching.make_backup, actor)
    fetch_id = None
    if not request.scope.get(IS_HEAD_KEY):
        fetch_id = fetching.note_fetch(tx.archive, actor, backup.file_name)
    return _BackupResponse(backup, tx.archive, actor, fetch_id)


class _BackupResponse(Response):
    """A backup as a file to save. It has its length, so that a client can tell a part from the whole."""

    def __init__(self, backup: fetching.NewBackup, archive: Archive, actor: Actor, fetch_id: int | None) -> None:
        super().__init__(backup.content, headers=download_headers(backup.file_name, "application/gzip"))
        self._archive = archive
        self._actor = actor
        self._fetch_id = fetch_id

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Send the backup in blocks. If the client leaves before the last, log that the fetch was broken off."""
        request = Request(scope, receive)
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        for start in range(0, len(self.body), _BLOCK_BYTES):
            if await request.is_disconnected():
                if self._fetch_id:
                    await to_thread.run_sync(fetching.note_break_off, self._archive, self._actor, self._fetch_id)
                return
            await send(
                {"type": "http.response.body", "body": self.body[start : start + _BLOCK_BYTES], "more_body": True}
            )
        await send({"type": "http.response.body"})
