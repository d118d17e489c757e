"""Making an edition: working out its rows, proofreading them, publishing it, and withdrawing it.

A proof is never stored. The editor gets a *token*, which holds enough of the list to tell later whether the list is
still the same, and what has changed if it is not.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from decimal import Decimal
from operator import attrgetter
from typing import NamedTuple, Self
from zlib import crc32

from pydantic import Field, StrictBool
from sqlalchemy import func, select

from app.db import bulk, tables
from app.faults import ConflictError, Fault, InvalidError, fault, refuse_errors
from app.names import label_key
from app.rating.formula import round_as_printed
from app.rules.result import check_date
from app.services import ledger, players
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Input, Label
from app.services.core.secrets import digest
from app.services.lists import between_editions, corrections, editions, rankings
from app.services.lists.between_editions import NewMatches
from app.services.lists.editions import Edition, EditionFacts, EditionRow
from app.services.lists.rankings import RankingRow

_STORED_FIELDS = [column.name for column in tables.edition_rows.c if not column.primary_key]
"""The fields of `EditionRow` that have a column."""


class NewEdition(Input):
    """An edition to publish: the official list, or the list of everyone, as of a day."""

    title: Label = Field(examples=["Norpunkt 2/2025"])
    as_of: Day = Field(examples=["2025-06-30"])
    official: StrictBool = True
    proof: str | None = Field(
        default=None,
        description="From `GET /editions/proof`, or the code on its PDF. Nothing is published if the list has changed.",
        examples=[None],
    )


def publish(tx: Writing, new: NewEdition) -> EditionFacts:
    """Store the list of a day as an edition, log it, and return its facts.

    It takes the permission to publish. It refuses whatever `preview` does, and a list that differs from `new.proof`.
    """
    tx.actor.authorise(Permission.PUBLISH)
    edition, rows = preview(tx, new)
    if new.proof is not None:
        _require_unchanged(tx, Proof.read(new.proof), proof_of(edition, rows))
    edition_id = _save(tx, edition, rows)
    audit.note(tx, Action.PUBLISH, "edition", edition_id, after=new.model_dump(mode="json", exclude={"proof"}))
    return editions.facts_from_rows(editions.get(tx, edition_id), rows)


def withdraw(tx: Writing, edition_id: int, reason: str) -> Edition:
    """Hide a mistaken edition, log it, and return the edition. One that is withdrawn already is left as it is.

    It takes the permission to publish. Later editions keep the movements that they were published with.
    """
    tx.actor.authorise(Permission.PUBLISH)
    if not editions.get(tx, edition_id).withdrawn:
        tx.update(tables.editions, edition_id, withdrawn=True)
        before = {"withdrawn": False}
        after = {"withdrawn": True}
        audit.note(tx, Action.WITHDRAW, "edition", edition_id, reason=reason, before=before, after=after)
    return editions.get(tx, edition_id)


def preview(tx: Reading, new: NewEdition) -> tuple[Edition, list[EditionRow]]:
    """Return the edition, with id 0, and the rows that publishing now would store. Nothing is stored.

    It refuses a date that is out of range, a title that is taken, and a list with nobody on it.
    """
    refuse_errors(check_date(new.as_of, tx.today, "as_of"))
    _require_free_title(tx, new.title)
    listed = rankings.ranking(tx, as_of=new.as_of, official=new.official).rows
    if not listed:
        raise _empty_list_error(tx, new)
    previous, later = _neighbours_of(tx, new)
    new_matches = between_editions.count_new_matches(tx, new.as_of, previous, later)
    rows = _rows_with_movement(tx, listed, previous, new_matches)
    regulation = tx.regulations.on(new.as_of)
    edition = Edition(
        id=0,
        title=new.title,
        as_of=new.as_of,
        official=new.official,
        listing_rule=regulation.listing_rule,
        previous_id=previous.id if previous else None,
        matches_rated=new_matches.matches,
        published_at=tx.now,
        withdrawn=False,
        regulation=regulation,
        previous_title=previous.title if previous else None,
    )
    corrected = corrections.corrections_since(tx, previous, edition) if previous else []
    return replace(edition, corrections=corrected), rows


def _require_free_title(tx: Reading, title: str) -> None:
    """Raise ConflictError if an edition that is not withdrawn has this title."""
    for edition in editions.newest_first(tx):
        if label_key(edition.title) == label_key(title):
            raise ConflictError(
                fault(
                    "title_taken",
                    "An edition with this title is published already. Choose another title, or withdraw it first.",
                    field="title",
                    edition_id=edition.id,
                )
            )


def _empty_list_error(tx: Reading, new: NewEdition) -> InvalidError:
    """Return the refusal of an edition with nobody on it. It says whether the list of everyone would do."""
    if new.official and rankings.ranking(tx, as_of=new.as_of).rows:
        return InvalidError(
            fault(
                "empty_list",
                "Nobody is on the official list on {day}: it takes {least:rated match|rated matches}, "
                "one of them recent. Choose another date, or publish the list of everyone.",
                field="as_of",
                day=new.as_of,
                least=tx.regulations.on(new.as_of).min_matches,
            )
        )
    return InvalidError(
        fault("empty_list", "Nobody has a rating on {day}. Choose a later date.", field="as_of", day=new.as_of)
    )


def _neighbours_of(tx: Reading, new: NewEdition) -> tuple[Edition | None, Edition | None]:
    """Return the edition before a new one, and the last published of those that are dated after it.

    Only editions of the same kind count, and no withdrawn one. The one before is the latest that is not dated later.
    """
    of_its_kind = editions.find(tx, ~tables.editions.c.withdrawn, tables.editions.c.official == new.official)
    not_later = (edition for edition in of_its_kind if edition.as_of <= new.as_of)
    later = (edition for edition in of_its_kind if edition.as_of > new.as_of)
    return next(not_later, None), max(later, key=attrgetter("id"), default=None)


def _save(tx: Writing, edition: Edition, rows: list[EditionRow]) -> int:
    """Insert an edition and its rows, and return its id."""
    columns = {name: value for name, value in vars(edition).items() if name in tables.editions.c and name != "id"}
    columns["regulation"] = asdict(edition.regulation)
    columns["corrections"] = editions.corrections_as_stored(edition)
    edition_id = tx.insert(tables.editions, **columns)
    values_of = attrgetter(*_STORED_FIELDS)
    stored_rows = [(edition_id, position, *values_of(row)) for position, row in enumerate(rows)]
    bulk.insert(tx.db, tables.edition_rows, ("edition_id", "position", *_STORED_FIELDS), stored_rows)
    return edition_id


# The movement since the edition before.


class _EarlierRow(NamedTuple):
    """A player's figures in the edition before."""

    rank: int
    rating: float
    matches: int


def _rows_with_movement(
    tx: Reading, listed: list[RankingRow], previous: Edition | None, new_matches: NewMatches
) -> list[EditionRow]:
    """Return a ranking's rows as an edition's, with each player's movement since the edition before, if any."""
    earlier_rows: dict[int, _EarlierRow] = {}
    newcomers: set[int] = set()
    returners: set[int] = set()
    if previous:
        earlier_rows = _rows_by_present_id(tx, previous.id)
        arrived = {row.player_id for row in listed} - earlier_rows.keys()
        returners = _returners_among(tx, previous, arrived)
        newcomers = arrived - returners
    labels = players.namesake_labels(tx)
    rows = []
    for now in listed:
        row = EditionRow(
            rank=now.rank,
            player_id=now.player_id,
            name=now.name,
            label=labels.get(now.player_id),
            club=now.club,
            rating=now.rating,
            matches=now.matches,
            last_played=now.last_played,
            official=now.official,
            unlisted=now.unlisted,
            rank_change=None,
            rating_change=None,
            matches_played=new_matches.played.get(now.player_id, 0),
            new=now.player_id in newcomers,
            symbol=now.symbol,
            title=now.title,
            is_back=now.player_id in returners,
        )
        if then := earlier_rows.get(now.player_id):
            play = new_matches.play.get(now.player_id)
            row.rank_change = then.rank - now.rank
            row.rating_change, row.play_change, row.adjustment = between_editions.split_change(
                then.rating, now.rating, play
            )
        rows.append(row)
    return rows


def _rows_by_present_id(tx: Reading, edition_id: int) -> dict[int, _EarlierRow]:
    """Return the figures of an edition's players, by the ids that they have now.

    Of two rows whose players are merged since, the one with more matches stands for both.
    """
    query = select(
        tables.edition_rows.c.player_id,
        tables.edition_rows.c.rank,
        tables.edition_rows.c.rating,
        tables.edition_rows.c.matches,
    ).where(tables.edition_rows.c.edition_id == edition_id)
    rows = {
        player_id: _EarlierRow(rank, rating, matches)
        for player_id, rank, rating, matches in bulk.plain_rows(tx.db, query)
    }
    merges = select(tables.players.c.id, tables.players.c.merged_into).where(tables.players.c.merged_into.is_not(None))
    for duplicate_id, staying_id in bulk.plain_rows(tx.db, merges):
        candidates = [rows[player_id] for player_id in (staying_id, duplicate_id) if player_id in rows]
        if candidates:
            rows[staying_id] = max(candidates, key=attrgetter("matches", "rank"))
    return rows


def _returners_among(tx: Reading, previous: Edition, ids: set[int]) -> set[int]:
    """Return those of the players, who are missing from the edition before, that are coming back and are not new.

    They stand in an earlier edition, or they had the matches to be official on its day but were inactive.
    """
    if not ids:
        return set()
    printed_earlier = (
        select(func.coalesce(tables.players.c.merged_into, tables.players.c.id))
        .join_from(tables.players, tables.edition_rows)
        .join(tables.editions)
        .where(
            ~tables.editions.c.withdrawn,
            tables.editions.c.official == previous.official,
            tables.editions.c.as_of <= previous.as_of,
        )
    )
    returners: set[int] = set()
    for batch in bulk.batches(ids):
        is_in_batch = tables.players.c.id.in_(batch) | tables.players.c.merged_into.in_(batch)
        returners.update(tx.db.scalars(printed_earlier.where(is_in_batch).distinct()))
    rule = previous.listing_rule
    for then in ledger.states_before(tx, ledger.end_of(previous.as_of), ids - returners):
        if then.last_played and rule.why_unlisted(then.matches, then.last_played, previous.as_of) == "inactive":
            returners.add(then.player_id)
    return returners


# Proofs.

_TOKEN_LINE = re.compile(r"(\d{1,9}):(-?\d{1,9}):(\d{1,9}):(\d{1,3})", re.ASCII)
"""A player's id, and the three fields of a `ProofLine`."""


class ProofLine(NamedTuple):
    """What a token keeps of a row."""

    tenths: int
    """The printed rating, in tenths of a point."""
    matches: int
    name_checksum: int
    """Of the name and the club."""

    @classmethod
    def of(cls, row: EditionRow) -> Self:
        """Return what a token keeps of this row."""
        checksum = crc32(f"{row.name}\n{row.club}".encode()) % 1000
        return cls(round(round_as_printed(row.rating) * 10), row.matches, checksum)

    @property
    def rating(self) -> Decimal:
        """Return the printed rating, with its one decimal."""
        return Decimal(self.tenths).scaleb(-1)


@dataclass(frozen=True, slots=True)
class Proof:
    """The fingerprint of a list that has been proofread."""

    code: str
    """A digest of the list. It is short enough to print, and to compare by eye."""
    lines: Mapping[int, ProofLine]
    """By player. There are none where the editor has given only the code."""

    @classmethod
    def of(cls, content: Sequence[object], lines: Mapping[int, ProofLine]) -> Self:
        """Return a proof whose code is a digest of `content`."""
        return cls(digest(repr(content))[:8].upper(), lines)

    @classmethod
    def read(cls, token: str) -> Self:
        """Return the proof in a token, or in its code alone. Malformed lines are passed over."""
        code, _, rest = token.strip().partition(",")
        lines = {int(player_id): ProofLine(*map(int, figures)) for player_id, *figures in _TOKEN_LINE.findall(rest)}
        return cls(code.upper(), lines)

    @property
    def token(self) -> str:
        """Return the proof as the text that `read` takes: the code, and then a few figures for each player."""
        lines = (
            f"{player_id}:{line.tenths}:{line.matches}:{line.name_checksum}" for player_id, line in self.lines.items()
        )
        return ",".join([self.code, *lines])


def proof_of(edition: Edition, rows: list[EditionRow]) -> Proof:
    """Return the fingerprint of an edition. It covers all that a reader sees but the title, which the editor gives."""
    all_but_rating = attrgetter(*(name for name in _STORED_FIELDS if name != "rating"))
    content = [edition.as_of, edition.listing_rule, edition.previous_id, edition.matches_rated, edition.corrections]
    content += [(round_as_printed(row.rating), all_but_rating(row)) for row in rows]
    return Proof.of(content, {row.player_id: ProofLine.of(row) for row in rows})


def _require_unchanged(tx: Reading, then: Proof, now: Proof) -> None:
    """Raise ConflictError, which says what has changed, if the list is no longer the one that was proofread."""
    if then.code == now.code:
        return
    summary = fault(
        "proof_outdated",
        "The list has changed since the proof, so nothing is published. Read the new proof, and publish again.",
    )
    if not then.lines:
        raise ConflictError(summary)
    names = dict(tx.db.execute(select(tables.players.c.id, tables.players.c.name)).all())
    details = list(_differences(then, now, names))
    if not details:
        details = [
            fault(
                "proof_outdated", "No rating has changed, but a date, a count, a correction or the edition before has."
            )
        ]
    raise ConflictError(summary, *details)


def _differences(then: Proof, now: Proof, names: Mapping[int, str]) -> Iterator[Fault]:
    """Yield a fault for each player whose line differs between two proofs. An id without a name is passed over."""
    for player_id in dict.fromkeys([*now.lines, *then.lines]):
        if player_id not in names:
            continue
        name = names[player_id]
        old = then.lines.get(player_id)
        new = now.lines.get(player_id)
        if old is None:
            yield fault("proof_outdated", "{name} has come onto the list.", name=name)
        elif new is None:
            yield fault("proof_outdated", "{name} has left the list.", name=name)
        elif old.tenths != new.tenths or old.matches != new.matches:
            yield fault(
                "proof_outdated",
                "{name} had {old} after {before:match|matches}, and now has {new} after {after}.",
                name=name,
                old=old.rating,
                new=new.rating,
                before=old.matches,
                after=new.matches,
            )
        elif old != new:
            yield fault("proof_outdated", "{name} has another name or club.", name=name)
