"""Files in and out: imports, transcripts, and the data to recompute the list from."""

from typing import Annotated, Any

from fastapi import Query, Request, Response

from app.api.common import (
    TOKEN_OR_NONE,
    IdempotencyKey,
    Listing,
    OnlyFile,
    QueryReason,
    Reader,
    TheArchive,
    TheWindow,
    api_router,
    file_types,
    listing,
    needs,
)
from app.api.conditions import Versions, tagged
from app.api.openapi import errors
from app.api.routes.matches import created
from app.formats.transcript_check import TranscriptReport, report_on
from app.formats.transcripts import MAX_BYTES, read_transcript
from app.http.addresses import PathId
from app.http.files import transcript_download
from app.http.readers import file_from_helper
from app.http.routes import takes_up_to
from app.language import LanguageCode
from app.services import matches, players
from app.services.core.actors import Actor, Permission
from app.services.core.paging import page_of
from app.services.imports import reading, receipts, running, undoing
from app.services.imports.receipts import Receipt
from app.services.lists import downloads, open_data
from app.services.matches import MatchFilter, SavedMatch
from app.services.players import RememberedName

router = api_router("Files")
MayImport = Annotated[Actor, needs(Permission.IMPORT_FILES)]
MayRecord = Annotated[Actor, needs(Permission.RECORD_MATCHES)]


class _ExportQuery(MatchFilter):
    lang: LanguageCode = "en"


@router.post(
    "/imports",
    status_code=201,
    responses={200: {"model": Receipt, "description": "A dry run"}} | errors(401, 403, 404, 409, 413, 422),
)
@takes_up_to(reading.UPLOAD_BYTES)
def import_file(
    actor: MayImport,
    file: OnlyFile,
    options: Annotated[reading.ImportOptions, Query()],
    archive: TheArchive,
    response: Response,
) -> Receipt:
    """Results or a player list, as CSV, TSV, a `|` table, JSON, xlsx, xls or ods. All rows are stored, or none."""
    read = reading.read_file(file.file, file.filename or "", options)
    with archive.writing(actor) as tx:
        receipt = running.run(tx, read, options)
    if options.dry_run:
        response.status_code = 200
    else:
        response.headers["Location"] = f"/api/v1/imports/{receipt.id}"
    return receipt


@router.get("/imports", response_model=Listing[Receipt], responses=errors(401, 403, 422))
def list_imports(request: Request, actor: MayImport, archive: TheArchive, window: TheWindow) -> Any:
    """Your club's imports, newest first."""
    with archive.reading() as tx:
        return listing(request, receipts.newest_first(tx, actor, window))


@router.get("/imports/{import_id}", responses=errors(401, 403, 404, 422))
def read_import(import_id: PathId, actor: MayImport, archive: TheArchive) -> Receipt:
    with archive.reading() as tx:
        return receipts.get(tx, actor, import_id)


@router.delete("/imports/{import_id}", responses=errors(401, 403, 404, 409, 422))
def undo_import(import_id: PathId, reason: QueryReason, actor: MayImport, archive: TheArchive) -> Receipt:
    """Void its matches, except those that a later import holds, and remove what it made that nothing else uses."""
    with archive.writing(actor) as tx:
        return undoing.undo(tx, import_id, reason)


@router.get("/imports/{import_id}/undo", responses=errors(401, 403, 404, 409, 422))
def preview_undo(import_id: PathId, actor: MayImport, archive: TheArchive) -> Receipt:
    """The receipt, with what an undo would do in `undoing`. Nothing is changed."""
    with archive.writing(actor) as tx:
        return undoing.preview(tx, import_id)


@router.get("/remembered-names", response_model=Listing[RememberedName], responses=errors(401, 403, 422))
def list_remembered_names(request: Request, actor: MayImport, archive: TheArchive, window: TheWindow) -> Any:
    """Whom your club has said that names in its files mean."""
    with archive.reading() as tx:
        return listing(request, page_of(players.remembered_names(tx, actor), window))


@router.delete("/remembered-names/{name_id}", responses=errors(401, 403, 404, 409, 422))
def forget_name(name_id: PathId, actor: MayImport, archive: TheArchive) -> RememberedName:
    """The next import asks about the name again."""
    with archive.writing(actor) as tx:
        return players.forget_name(tx, name_id)


@router.post("/transcripts/check", responses=errors(413, 422))
@takes_up_to(MAX_BYTES)
def check_transcript(file: OnlyFile) -> TranscriptReport:
    """Replay a Jellyfish match file (.mat, .txt) and report every finding. Nothing is stored."""
    return report_on(read_transcript(file.file, file.filename))


@router.post("/transcripts", status_code=201, response_model=SavedMatch, responses=errors(401, 403, 404, 409, 413, 422))
@takes_up_to(MAX_BYTES)
def record_transcript(
    actor: MayRecord,
    file: OnlyFile,
    options: Annotated[matches.TranscriptOptions, Query()],
    archive: TheArchive,
    key: IdempotencyKey = None,
) -> Response:
    """Record the match in a file, and keep the file. `left` and `right` take our id or a name."""
    transcript = read_transcript(file.file, file.filename)
    with archive.writing(actor) as tx:
        return created(matches.record_transcript(tx, transcript, options, key=key))


@router.put("/matches/{match_id}/transcript", responses=errors(401, 403, 404, 409, 412, 413, 422))
@takes_up_to(MAX_BYTES)
def attach_transcript(
    match_id: PathId,
    actor: MayRecord,
    file: OnlyFile,
    seats: Annotated[matches.Seats, Query()],
    archive: TheArchive,
    response: Response,
    versions: Versions,
) -> SavedMatch:
    """Keep a file with a stored match that it agrees with. It fills in a missing score, and moves no rating."""
    transcript = read_transcript(file.file, file.filename)
    with archive.writing(actor) as tx:
        return tagged(response, matches.attach_transcript(tx, match_id, transcript, seats, versions=versions))


@router.get(
    "/matches/{match_id}/transcript",
    response_class=Response,
    responses={200: {"content": {"application/octet-stream": {}}}} | errors(401, 404, 422),
    openapi_extra=TOKEN_OR_NONE,
)
def download_transcript(match_id: PathId, reader: Reader, archive: TheArchive) -> Response:
    """The plays, with the match's own names, date and event. With a token, the match's officers get the original."""
    with archive.reading() as tx:
        return transcript_download(matches.transcript_for(tx, reader, match_id), match_id)


@router.get("/exports/matches.csv", response_class=Response, responses=file_types("csv") | errors(404, 422))
def export_matches(request: Request, query: Annotated[_ExportQuery, Query()]) -> Response:
    """Every match, or those that fit the filter, in rating order."""
    layout, chosen = downloads.FileLayout("csv", query.lang), MatchFilter(**dict(query))
    return file_from_helper(request, downloads.as_file, layout, open_data.all_matches, [chosen])


@router.get("/exports/players.csv", response_class=Response, responses=file_types("csv") | errors(422))
def export_players(request: Request, lang: LanguageCode = "en") -> Response:
    """Every player, with start rating and opening balance. Import this file first, then the matches."""
    return file_from_helper(request, downloads.as_file, downloads.FileLayout("csv", lang), open_data.all_players)
