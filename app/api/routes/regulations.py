"""Routes for regulations, checkpoints, and the comparison with a printed list."""

from dataclasses import replace
from typing import Annotated

from fastapi import Query

from app.api.parameters import PageWindow, QueryReason, UploadedFile
from app.api.route import api_router
from app.api.writing import Writer
from app.http.readers import table_file
from app.http.responses import FinishedAnswer
from app.http.routes import PathId
from app.language import LanguageCode
from app.services import players, regulations
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Reason, Why, parse_value
from app.services.core.listing import Page, page_from, page_of
from app.services.imports import adopting, reconciling
from app.services.imports.reading import LIST_BYTES
from app.services.imports.reconciling import ListOptions, Reconciliation
from app.services.lists import downloads
from app.services.players import NewCheckpoint, PlayerCheckpoint
from app.services.regulations import DatedRegulation, NewRegulation, RegulationCorrection, SavedRegulation

router = api_router("Regulations and checkpoints")
DryRun = Annotated[bool, Query(description="Show whose rating and rank would move, and store nothing.")]


@router.get("/regulations")
def list_regulations(tx: Reading, window: PageWindow) -> Page[DatedRegulation]:
    """List the regulations, oldest first, each with all its figures."""
    return page_of(regulations.oldest_first(tx), window)


@router.post(
    "/regulations",
    Permission.SET_RATINGS,
    creates="/regulations",
    responses={200: {"model": SavedRegulation, "description": "A dry run"}},
)
def add_regulation(tx: Writing, regulation: NewRegulation, dry_run: DryRun = False) -> SavedRegulation:
    """Add a regulation that holds from a past or a future day. The matches since then are rated again."""
    return regulations.add(tx, regulation, dry_run=dry_run)


@router.get("/regulations/{regulation_id}")
def read_regulation(tx: Reading, regulation_id: PathId) -> DatedRegulation:
    """Return one regulation, with all its figures."""
    return regulations.get(tx, regulation_id)


@router.patch("/regulations/{regulation_id}", Permission.SET_RATINGS)
def correct_regulation(
    tx: Writing, regulation_id: PathId, correction: RegulationCorrection, dry_run: DryRun = False
) -> SavedRegulation:
    """Change a regulation's figures or its first day. The matches since then are rated again."""
    return regulations.correct(tx, regulation_id, correction, dry_run=dry_run)


@router.delete("/regulations/{regulation_id}", Permission.SET_RATINGS)
def remove_regulation(
    tx: Writing,
    regulation_id: PathId,
    reason: Annotated[Reason | None, Query(description="Why. It may stand in a JSON body instead.")] = None,
    why: Why | None = None,
    dry_run: DryRun = False,
) -> SavedRegulation:
    """Remove a regulation, so that the one before it holds on. The first cannot be removed."""
    given_reason = why.reason if why else parse_value("reason", Reason, reason)
    return regulations.remove(tx, regulation_id, given_reason, dry_run=dry_run)


@router.get("/exports/regulations.csv", media_type="text/csv")
def export_regulations(tx: Reading, lang: LanguageCode = "en") -> FinishedAnswer:
    """Download the regulations as CSV. With the players and the matches, that is enough to recompute the list."""
    return table_file(tx, downloads.FileLayout("csv", lang), regulations.as_table)


@router.get("/checkpoints")
def list_all_checkpoints(tx: Reading, window: PageWindow) -> Page[PlayerCheckpoint]:
    """List every player's checkpoints, oldest first."""
    return page_from(players.checkpoints_where(tx, window=window), window)


@router.get("/players/{player_id}/checkpoints")
def list_checkpoints(tx: Reading, player_id: PathId, window: PageWindow) -> Page[PlayerCheckpoint]:
    """List one player's checkpoints, newest first, with any opening balance."""
    return page_of(players.checkpoints_of(tx, player_id), window)


@router.post("/players/{player_id}/checkpoints", Permission.SET_RATINGS, status_code=201)
def add_checkpoint(tx: Writing, player_id: PathId, checkpoint: NewCheckpoint) -> PlayerCheckpoint:
    """Set a player's rating and match count on a date.

    Earlier matches stay as history, but no change to them moves the player's later ratings.
    """
    return players.add_checkpoint(tx, player_id, checkpoint)


@router.delete("/players/{player_id}/checkpoints/{checkpoint_id}", Permission.SET_RATINGS)
def take_back_checkpoint(
    tx: Writing, player_id: PathId, checkpoint_id: PathId, reason: QueryReason
) -> PlayerCheckpoint:
    """Remove one of a player's checkpoints. The later matches are rated again without it."""
    return players.take_back_checkpoint(tx, player_id, checkpoint_id, reason)


@router.post(
    "/reconciliations",
    Permission.SET_RATINGS,
    creates="/imports",
    responses={200: {"model": Reconciliation, "description": "Compared, and not adopted"}},
    up_to=LIST_BYTES,
    asks=True,
)
def reconcile(writer: Writer, file: UploadedFile, options: Annotated[ListOptions, Query()]) -> Reconciliation:
    """Compare our list of a day with a printed one, which has names, ratings and perhaps match counts.

    Nothing is stored, unless `adopt` asks for the printed figures to be taken as checkpoints.
    """
    printed = reconciling.read(file.file, file.filename or "", options)
    with writer.preview() as tx:
        comparison = reconciling.compare(tx, printed, options)
    if not options.adopt or options.dry_run:
        return comparison
    receipt = adopting.adopt(writer.begin(), printed, options)
    return replace(comparison, id=receipt.id, warnings=receipt.warnings, questions=[])
