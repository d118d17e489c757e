"""Routes for editions, which are the list as it was published on a date, and for their proofs and packs."""

from dataclasses import dataclass
from typing import Annotated, cast

from fastapi import Query

from app.api.parameters import FormatQuery, ListQuery, PageWindow, QueryReason
from app.api.route import api_router
from app.http.readers import in_helper
from app.http.responses import FinishedAnswer
from app.http.routes import PathId
from app.language import LanguageCode
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Label
from app.services.core.listing import Page, page_of
from app.services.imports.reading import LIST_BYTES
from app.services.lists import downloads, editions, publishing
from app.services.lists.editions import Edition, EditionFacts, EditionRow
from app.services.lists.publishing import NewEdition

router = api_router("Editions")


@router.post("/editions", Permission.PUBLISH, creates="/editions", up_to=LIST_BYTES)
def publish_edition(tx: Writing, edition: NewEdition) -> EditionFacts:
    """Publish an edition: freeze the list as of a date, with each row's movement since the edition before."""
    return publishing.publish(tx, edition)


@router.get("/editions")
def list_editions(tx: Reading, window: PageWindow) -> Page[Edition]:
    """List the editions, newest first, without the withdrawn ones."""
    return page_of(editions.newest_first(tx), window)


@dataclass(frozen=True)
class ProofFacts:
    """An edition as it would be published now. Send `proof` back when you publish."""

    proof: str
    edition: EditionFacts
    rows: list[EditionRow]


class _ProofQuery(FormatQuery):
    """The edition to make a proof of."""

    title: Label
    as_of: Day
    official: bool = True


@router.get("/editions/proof", Permission.PUBLISH)
def read_proof(tx: Reading, query: Annotated[_ProofQuery, Query()]) -> ProofFacts | FinishedAnswer:
    """Return the edition as it would be published now, as JSON or as a file. Nothing is stored."""
    new = NewEdition(title=query.title, as_of=query.as_of, official=query.official)
    if query.format != "json":
        return query.make_file(tx, downloads.proof_table, new)
    edition, rows = publishing.preview(tx, new)
    proof = publishing.proof_of(edition, rows)
    return ProofFacts(proof.token, editions.facts_from_rows(edition, rows), rows)


@router.get("/editions/latest")
def read_latest_edition(tx: Reading) -> EditionFacts:
    """Return the facts of the edition with the latest date, among those that are not withdrawn."""
    return read_edition(tx, editions.latest(tx).id)


@router.get("/editions/latest/ranking")
def read_latest_ranking(tx: Reading, query: Annotated[ListQuery, Query()]) -> Page[EditionRow] | FinishedAnswer:
    """List the rows of the latest edition as they were published, as JSON or as a file."""
    return read_edition_ranking(tx, editions.latest(tx).id, query)


@router.get("/editions/latest/pack", media_type=downloads.PACK_MEDIA_TYPE)
def download_latest_pack(tx: Reading, lang: LanguageCode = "en") -> FinishedAnswer:
    """Download a zip file with the magazine's material for the latest edition."""
    return download_pack(tx, editions.latest(tx).id, lang)


@router.get("/editions/{edition_id}/pack", media_type=downloads.PACK_MEDIA_TYPE)
def download_pack(tx: Reading, edition_id: PathId, lang: LanguageCode = "en") -> FinishedAnswer:
    """Download a zip file with the magazine's material for an edition.

    It holds the list, the movers, the events since the edition before, the seasons and the formula.
    """
    return cast(FinishedAnswer, in_helper(tx, downloads.render_pack, edition_id, lang))


@router.get("/editions/{edition_id}")
def read_edition(tx: Reading, edition_id: PathId) -> EditionFacts:
    """Return an edition's facts. Its rows are in its ranking."""
    return editions.facts_of(tx, edition_id)


@router.get("/editions/{edition_id}/ranking")
def read_edition_ranking(
    tx: Reading, edition_id: PathId, query: Annotated[ListQuery, Query()]
) -> Page[EditionRow] | FinishedAnswer:
    """List an edition's rows as they were published, as JSON or as a file."""
    if query.format != "json":
        return query.make_file(tx, downloads.edition_table, edition_id)
    return editions.page_of_rows(tx, edition_id, query.window)


@router.delete("/editions/{edition_id}", Permission.PUBLISH)
def withdraw_edition(tx: Writing, edition_id: PathId, reason: QueryReason) -> Edition:
    """Hide a mistaken edition. Later editions keep the movements that they were published with."""
    return publishing.withdraw(tx, edition_id, reason)
