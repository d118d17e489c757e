"""A proof's token: enough of a list to tell later whether it still stands, and what has changed. Nothing is stored."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from decimal import Decimal
from operator import attrgetter
from typing import Any, NamedTuple, Self
from zlib import crc32

from pydantic import Field, StrictBool
from sqlalchemy import func, select

from app.db import bulk, tables
from app.faults import ConflictError, Fault, InvalidError, fault, refuse_errors
from app.names import label_key
from app.rating.formula import printed
from app.rules.result import check_date
from app.services import ledger
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Input, Label
from app.services.core.secrets import digest
from app.services.lists import between_editions, rankings
from app.services.lists.editions import Edition, EditionFacts, EditionRow, facts_from_rows, find, get, newest_first

_LINE = re.compile(r"(\d{1,9}):(-?\d{1,9}):(\d{1,9}):(\d{1,3})", re.ASCII)


class ProofLine(NamedTuple):
    """What a token keeps of a row."""

    tenths: int
    matches: int
    wording: int

    @classmethod
    def of(cls, rating: float, matches: int, name: str, club: str | None) -> Self:
        return cls(round(printed(rating) * 10), matches, crc32(f"{name}\n{club}".encode()) % 1000)


@dataclass(frozen=True, slots=True)
class Proof:
    code: str
    """Short enough to print, and to compare by eye."""
    lines: Mapping[int, ProofLine]

    @classmethod
    def of(cls, content: Sequence[object], lines: Mapping[int, ProofLine]) -> Self:
        return cls(digest(repr(content))[:8].upper(), lines)

    @classmethod
    def read(cls, token: str) -> Self:
        code, _, rest = token.strip().partition(",")
        return cls(code.upper(), {int(key): ProofLine(*map(int, line)) for key, *line in _LINE.findall(rest)})

    @property
    def token(self) -> str:
        return ",".join([self.code, *(":".join(map(str, (key, *line))) for key, line in self.lines.items())])


def differences(then: Proof, now: Proof, names: Mapping[int, str]) -> Iterator[Fault]:
    for player_id in (each for each in {**now.lines, **then.lines} if each in names and then.lines):
        old, new, name = then.lines.get(player_id), now.lines.get(player_id), names[player_id]
        if old is None:
            yield fault("proof_outdated", "{name} has come onto the list.", name=name)
        elif new is None:
            yield fault("proof_outdated", "{name} has left the list.", name=name)
        elif old[:2] != new[:2]:
            yield fault(
                "proof_outdated",
                "{name} had {old} after {before:match|matches}, and now has {new} after {after}.",
                name=name,
                old=Decimal(old.tenths).scaleb(-1),
                new=Decimal(new.tenths).scaleb(-1),
                before=old.matches,
                after=new.matches,
            )
        elif old != new:
            yield fault("proof_outdated", "{name} has another name or club.", name=name)


class NewEdition(Input):
    title: Label = Field(examples=["Norpunkt 2/2025"])
    as_of: Day = Field(examples=["2025-06-30"])
    official: StrictBool = True
    proof: str | None = Field(
        default=None,
        description="From `GET /editions/proof`, or the code on its PDF. Nothing is published if the list has changed.",
        examples=[None],
    )


_AS_LISTED: Callable[[object], Any] = attrgetter(*(each.name for each in fields(EditionRow)[:9]))


_FROZEN = [column.name for column in tables.edition_rows.c if not column.primary_key]


def preview(tx: Reading, new: NewEdition) -> tuple[Edition, list[EditionRow]]:
    """The edition before is the latest standing one of the same kind that is not dated later."""
    refuse_errors(check_date(new.as_of, tx.today, "as_of"))
    if holder := next((x for x in newest_first(tx) if label_key(x.title) == label_key(new.title)), None):
        raise ConflictError(
            fault(
                "title_taken",
                "An edition with this title is published already. Choose another title, or withdraw it first.",
                field="title",
                edition_id=holder.id,
            )
        )
    listed = rankings.ranking(tx, as_of=new.as_of, official=new.official).rows
    if not listed:
        raise _empty(tx, new)
    of_its_kind = find(tx, ~tables.editions.c.withdrawn, tables.editions.c.official == new.official)
    previous = next((each for each in of_its_kind if each.as_of <= new.as_of), None)
    later = max((each for each in of_its_kind if each.as_of > new.as_of), key=attrgetter("id"), default=None)
    before, after = (between_editions.Published(each.id, each.as_of) if each else None for each in (previous, later))
    found = between_editions.count_new_matches(tx, new.as_of, before, after)
    earlier = _rows_by_present_id(tx, previous.id) if previous else {}
    arrived = {each.player_id for each in listed} - earlier.keys() if previous else set()
    back, rows = _listed_before(tx, previous, arrived) if previous and arrived else set(), []
    for now in listed:
        _, rank, rating, _ = earlier.get(key := now.player_id, (0, 0, 0, 0))
        change, play, adjustment = (
            between_editions.split_change(rating, now.rating, found.play.get(key)) if rank else (None,) * 3
        )
        movement: Any = (
            rank - now.rank if rank else None,
            change,
            found.played.get(key, 0),
            key in arrived and key not in back,
        )
        movement += now.symbol, now.title, play, adjustment, key in back
        rows.append(EditionRow(*_AS_LISTED(now), *movement))
    regulation = tx.regulations.on(new.as_of)
    about = (regulation.listing_rule, previous.id if previous else None, found.matches, tx.now, False)
    return Edition(
        0,
        new.title,
        new.as_of,
        new.official,
        *about,
        regulation=regulation,
        previous_title=previous.title if previous else None,
    ), rows


def _listed_before(tx: Reading, previous: Edition, ids: set[int]) -> set[int]:
    """Those who stand in an earlier edition, or who had the matches to be official but were inactive."""
    p, rule, found = tables.players.c, previous.listing_rule, set[int]()
    printed_before = (
        select(func.coalesce(p.merged_into, p.id)).join_from(tables.players, tables.edition_rows).join(tables.editions)
    )
    printed_before = printed_before.where(
        ~tables.editions.c.withdrawn,
        tables.editions.c.official == previous.official,
        tables.editions.c.as_of <= previous.as_of,
    )
    for some in bulk.batches(ids):
        found.update(tx.db.scalars(printed_before.where(p.id.in_(some) | p.merged_into.in_(some)).distinct()))
    for then in ledger.states_before(tx, ledger.end_of(previous.as_of), ids - found):
        if then.last_played and rule.why_unlisted(then.matches, then.last_played, previous.as_of) == "inactive":
            found.add(then.player_id)
    return found


def proof_of(edition: Edition, rows: list[EditionRow]) -> Proof:
    """It covers all that a reader sees but the title, which the editor gives."""
    content = [edition.as_of, edition.listing_rule, edition.previous_id, edition.matches_rated]
    shown = attrgetter(*(name for name in _FROZEN if name != "rating"))
    content += ((printed(row.rating), shown(row)) for row in rows)
    return Proof.of(content, {row.player_id: ProofLine.of(row.rating, row.matches, row.name, row.club) for row in rows})


def _require_unchanged(tx: Reading, then: Proof, now: Proof) -> None:
    if then.code == now.code:
        return
    names = dict(tx.db.execute(select(tables.players.c.id, tables.players.c.name)).all())
    summary = fault(
        "proof_outdated",
        "The list has changed since the proof, so nothing is published. Read the new proof, and publish again.",
    )
    found = list(differences(then, now, names))
    if then.lines and not found:
        found = [fault("proof_outdated", "No rating has changed, but a date, a count or the edition before has.")]
    raise ConflictError(summary, *found)


def _rows_by_present_id(tx: Reading, edition_id: int) -> dict[int, tuple[int, int, float, int]]:
    """Id, rank, rating and matches. Of two rows that are merged since, the one with more matches stands for both."""
    p, own = (
        tables.players.c,
        select(
            tables.edition_rows.c.player_id,
            tables.edition_rows.c.rank,
            tables.edition_rows.c.rating,
            tables.edition_rows.c.matches,
        ).where(tables.edition_rows.c.edition_id == edition_id),
    )
    found = {row[0]: row for row in bulk.plain_rows(tx.db, own)}
    for gone, stays in bulk.plain_rows(tx.db, select(p.id, p.merged_into).where(p.merged_into.is_not(None))):
        if both := [found[each] for each in (stays, gone) if each in found]:
            found[stays] = max(both, key=lambda row: (row[3], row[1]))
    return found


def _empty(tx: Reading, new: NewEdition) -> InvalidError:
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


def publish(tx: Writing, new: NewEdition) -> EditionFacts:
    tx.actor.authorise(Permission.PUBLISH)
    edition, rows = preview(tx, new)
    if new.proof is not None:
        _require_unchanged(tx, Proof.read(new.proof), proof_of(edition, rows))
    columns = {key: value for key, value in vars(edition).items() if key in tables.editions.c and key != "id"}
    edition_id = tx.insert(tables.editions, **columns | {"regulation": asdict(edition.regulation)})
    stored = [(edition_id, n, *values) for n, values in enumerate(map(attrgetter(*_FROZEN), rows))]
    bulk.insert(tx.db, tables.edition_rows, ("edition_id", "position", *_FROZEN), stored)
    audit.note(tx, Action.PUBLISH, "edition", edition_id, after=new.model_dump(mode="json", exclude={"proof"}))
    return facts_from_rows(get(tx, edition_id), rows)


def withdraw(tx: Writing, edition_id: int, reason: str) -> Edition:
    """Hide a mistaken edition. Later editions keep the movements that they were published with."""
    tx.actor.authorise(Permission.PUBLISH)
    if not get(tx, edition_id).withdrawn:
        tx.update(tables.editions, edition_id, withdrawn=True)
        states = {"before": {"withdrawn": False}, "after": {"withdrawn": True}}
        audit.note(tx, Action.WITHDRAW, "edition", edition_id, reason=reason, **states)
    return get(tx, edition_id)
