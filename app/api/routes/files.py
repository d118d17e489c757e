"""Routes for files in and out: imports, transcripts, the feed of changes, and the data to recompute the list from."""

from typing import Annotated

from fastapi import Query, Response

from app.api.parameters import Limit, PageWindow, QueryReason, UploadedFile
from app.api.route import api_router
from app.api.writing import Writer
from app.formats.transcripts import MAX_BYTES, TranscriptReport, read_transcript, report_on
from app.http.readers import table_file
from app.http.responses import FinishedAnswer, transcript_download
from app.http.routes import PathId
from app.language import LanguageCode
from app.services import matches, players
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id
from app.services.core.listing import Page, page_of
from app.services.imports import reading, receipts, running, undoing
from app.services.imports.receipts import Receipt
from app.services.lists import changes, downloads, open_data
from app.services.matches import MatchFilter, SavedMatch
from app.services.players import RememberedName

router = api_router("Files")


class _ExportQuery(MatchFilter):
    """The filter for matches, and the file's language."""

    lang: LanguageCode = "en"


@router.post(
    "/imports",
    Permission.IMPORT_FILES,
    creates="/imports",
    responses={200: {"model": Receipt, "description": "A dry run"}},
    up_to=reading.UPLOAD_BYTES,
    asks=True,
)
def import_file(
    writer: Writer,
    file: UploadedFile,
    options: Annotated[reading.ImportOptions, Query()],
) -> Receipt:
    """Import a file of results or a player list, and return its receipt. All rows are stored, or none.

    The file is CSV, TSV, a `|` table, JSON, xlsx, xls or ods.
    """
    parsed = reading.read_file(file.file, file.filename or "", options)
    return running.run(writer.begin(), parsed, options)


@router.get("/imports", Permission.IMPORT_FILES)
def list_imports(tx: Reading, actor: Actor, window: PageWindow) -> Page[Receipt]:
    """List the receipts of your club's imports, newest first."""
    return receipts.newest_first(tx, actor, window)


@router.get("/imports/{import_id}", Permission.IMPORT_FILES)
def read_import(tx: Reading, actor: Actor, import_id: PathId) -> Receipt:
    """Return an import's receipt."""
    return receipts.get(tx, actor, import_id)


@router.delete("/imports/{import_id}", Permission.IMPORT_FILES, asks=True)
def undo_import(tx: Writing, import_id: PathId, reason: QueryReason) -> Receipt:
    """Undo an import, and return its receipt.

    Its matches are voided, except those that a later import holds. What it made is removed, if nothing else uses it.
    """
    return undoing.undo(tx, import_id, reason)


@router.get("/imports/{import_id}/undo", Permission.IMPORT_FILES)
def preview_undo(tx: Writing, import_id: PathId) -> Receipt:
    """Return an import's receipt, with what an undo would do in `undoing`. Nothing is changed."""
    return undoing.preview(tx, import_id)


@router.get("/remembered-names", Permission.IMPORT_FILES)
def list_remembered_names(tx: Reading, actor: Actor, window: PageWindow) -> Page[RememberedName]:
    """List the names in your club's files that are remembered, each with the player that the club has said it means."""
    return page_of(players.remembered_names(tx, actor), window)


@router.delete("/remembered-names/{name_id}", Permission.IMPORT_FILES)
def forget_name(tx: Writing, name_id: PathId) -> RememberedName:
    """Forget which player a name in the files means. The next import asks about the name again."""
    return players.forget_name(tx, name_id)


@router.post("/transcripts/check", up_to=MAX_BYTES)
def check_transcript(file: UploadedFile) -> TranscriptReport:
    """Replay a Jellyfish match file (.mat, .txt) and report every finding. Nothing is stored."""
    return report_on(read_transcript(file.file, file.filename))


@router.post("/transcripts", Permission.RECORD_MATCHES, creates="/matches", up_to=MAX_BYTES, asks=True)
def record_transcript(
    writer: Writer,
    file: UploadedFile,
    options: Annotated[matches.TranscriptOptions, Query()],
) -> SavedMatch:
    """Record the match in a Jellyfish match file, and keep the file. `left` and `right` take our id or a name."""
    transcript = read_transcript(file.file, file.filename)
    return matches.record_transcript(writer.begin(), transcript, options)


@router.put("/matches/{match_id}/transcript", Permission.RECORD_MATCHES, up_to=MAX_BYTES, asks=True)
def attach_transcript(
    writer: Writer,
    match_id: PathId,
    file: UploadedFile,
    seats: Annotated[matches.Seats, Query()],
) -> SavedMatch:
    """Attach a match file to a stored match that it agrees with. It fills in a missing score."""
    transcript = read_transcript(file.file, file.filename)
    return matches.attach_transcript(writer.begin(), match_id, transcript, seats)


@router.delete("/matches/{match_id}/transcript", Permission.RECORD_MATCHES)
def remove_transcript(tx: Writing, match_id: PathId, reason: QueryReason) -> SavedMatch:
    """Remove a match's transcript. A score that it has filled in goes with it."""
    return matches.remove_transcript(tx, match_id, reason)


@router.get("/matches/{match_id}/transcript", media_type="application/octet-stream")
def download_transcript(tx: Reading, actor: Actor | None, match_id: PathId) -> Response:
    """Download a match's transcript: the plays, with the match's own names, date and event.

    With a token, the match's officers get the original file.
    """
    return transcript_download(matches.transcript_for(tx, actor, match_id), match_id)


@router.get("/changes")
def list_changes(
    tx: Reading, after: Annotated[Id, Query(description="The last id that you have seen.")] = 0, limit: Limit = 100
) -> Page[changes.PublicChange]:
    """List every public change, oldest first, with the routes that a mirror must read again."""
    return changes.page_after(tx, after, limit)


@router.get("/exports/matches.csv", media_type="text/csv")
def export_matches(tx: Reading, query: Annotated[_ExportQuery, Query()]) -> FinishedAnswer:
    """Download every match, or those that fit the filter, as CSV in rating order."""
    match_filter = MatchFilter(**dict(query))
    return table_file(tx, downloads.FileLayout("csv", query.lang), open_data.all_matches, match_filter)


@router.get("/exports/players.csv", media_type="text/csv")
def export_players(tx: Reading, lang: LanguageCode = "en") -> FinishedAnswer:
    """Download every player as CSV, with start rating and checkpoints. Import this file first, then the matches."""
    return table_file(tx, downloads.FileLayout("csv", lang), open_data.all_players)
