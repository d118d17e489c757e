"""What each club's sheet or program has last sent about a match, so that its next version is compared with that.

A club's versions of a match are told apart by their external ids, and its sheets without ids share one.
Those who report for no club count as one club.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cache
from hashlib import blake2b
from typing import NamedTuple

from sqlalchemy import ColumnElement, exists, select, tuple_

from app.db import bulk, tables
from app.db.rows import MatchRow, as_values
from app.formats.sheets.cells import WrittenPlayer
from app.rules.facts import FACTS
from app.services import events, players
from app.services.core.archive import Reading, Writing
from app.services.matches.checking import blank_match, from_state

_MATCH_COLUMNS = ("played_on", "played_second", "winner_id", "loser_id", *FACTS, "voided", "sheet", "external_id")
_later = tables.sent_versions.alias("later").c
_IS_LAST = ~exists().where(
    _later.match_id == tables.sent_versions.c.match_id,
    _later.club_id.is_not_distinct_from(tables.sent_versions.c.club_id),
    _later.external_id.is_not_distinct_from(tables.sent_versions.c.external_id),
    _later.id > tables.sent_versions.c.id,
)


class Wording(NamedTuple):
    """Digests of a row as it was written, before any name was looked up. An anonymised player's is None."""

    winner: str | None
    loser: str | None
    rest: str


class SentVersion(NamedTuple):
    match: MatchRow
    """What the row was taken to mean."""
    wording: Wording


def digest_of(text: str) -> str:
    """Return a short hash of a text, in hexadecimal."""
    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


class Spellings:
    """Tells whether a row names a player as an earlier version did."""

    def __init__(self, tx: Reading) -> None:
        self._tx = tx
        self._forgotten = cache(lambda: players.AnonymisedNames(tx))
        self.digest_of = cache(self._digest_of)
        self.digests_of = cache(self._digests_of)

    @staticmethod
    def _digest_of(who: WrittenPlayer) -> str:
        """Return the digest of all that a row says about who a player is."""
        return digest_of("\n".join(str(part or "") for part in (who.name, who.number, who.key, who.club, who.id)))

    def _digests_of(self, who: WrittenPlayer) -> tuple[str | None, ...]:
        """Return what an earlier version may have for this spelling: its digest, and None if it is anonymised."""
        if who.name:
            may_be_anonymised = self._forgotten().has(who.name)
        else:  # Anonymising frees a member number.
            holder = select(tables.players.c.id).where(tables.players.c.member_number == who.number)
            may_be_anonymised = bool(who.number) and self._tx.db.scalar(holder) is None
        return (self.digest_of(who), None) if may_be_anonymised else (self.digest_of(who),)

    def is_as_sent(self, who: WrittenPlayer, sent: str | None) -> bool:
        """Return whether a row names a player just as an earlier version did, whose digest is `sent`."""
        return sent == self.digest_of(who) or (sent is None and None in self.digests_of(who))

    def is_unchanged(self, winner: WrittenPlayer, loser: WrittenPlayer, rest: str, last: Wording) -> bool:
        """Return whether a row is written just as the last version was. `rest` is the digest of all but its names."""
        return rest == last.rest and self.is_as_sent(winner, last.winner) and self.is_as_sent(loser, last.loser)

    def player_meant(self, who: WrittenPlayer, last: SentVersion) -> int | None:
        """Return the player whom this very spelling meant in the last version, on whichever side."""
        sides = (last.wording.winner, last.match.winner_id), (last.wording.loser, last.match.loser_id)
        meant = [player_id for sent, player_id in sides if self.is_as_sent(who, sent)]
        return meant[0] if len(meant) == 1 else None


def keep(tx: Writing, sent: Iterable[tuple[int, SentVersion]]) -> None:
    """Store versions, each with the id of its match, as the last that the user's club has sent."""
    sent = list(sent)
    if not sent:
        return
    nameless = set(tx.db.scalars(select(tables.players.c.id).where(tables.players.c.anonymised)))
    columns = (*_MATCH_COLUMNS, "event_id")
    all_facts = as_values((version.match for _, version in sent), columns)
    rows = []
    for (match_id, (match, wording)), facts in zip(sent, all_facts, strict=True):
        winner = None if match.winner_id in nameless else wording.winner
        loser = None if match.loser_id in nameless else wording.loser
        rows.append((*facts, match_id, tx.actor.club_id, tx.import_id, winner, loser, wording.rest))
    own = "match_id", "club_id", "import_id", "winner_digest", "loser_digest", "rest_digest"
    bulk.insert(tx.db, tables.sent_versions, [*columns, *own], rows)


def _sent_by(club_id: int | None) -> ColumnElement[bool]:
    """Return the condition that a sent version is this club's. None means those who report for no club."""
    return tables.sent_versions.c.club_id.is_not_distinct_from(club_id)


def last_versions(
    tx: Reading, club_id: int | None, match_ids: Iterable[int]
) -> dict[tuple[int, str | None], SentVersion]:
    """Return the club's last versions of some matches, by the match's id and the version's external id."""
    found, blank = {}, blank_match()
    query = select(tables.sent_versions, tables.merged_events.c.event_id.label("merged_into"))
    query = query.outerjoin_from(
        tables.sent_versions, tables.merged_events, tables.merged_events.c.id == tables.sent_versions.c.event_id
    )
    for some in bulk.batches(match_ids):
        for row in tx.db.execute(
            query.where(tables.sent_versions.c.match_id.in_(some), _sent_by(club_id)).order_by(
                tables.sent_versions.c.id
            )
        ):
            facts = {name: getattr(row, name) for name in _MATCH_COLUMNS}
            match = replace(blank, id=row.match_id, event_id=row.merged_into or row.event_id, **facts)
            wording = Wording(row.winner_digest, row.loser_digest, row.rest_digest)
            found[row.match_id, row.external_id] = SentVersion(match, wording)
    return found


def last_wordings(tx: Reading, club_id: int | None, days: Collection[date]) -> Iterator[tuple[int, Wording]]:
    """Yield the rows without an external id that the club has last sent for some days, with their matches' ids."""
    query = select(
        tables.sent_versions.c.match_id,
        tables.sent_versions.c.winner_digest,
        tables.sent_versions.c.loser_digest,
        tables.sent_versions.c.rest_digest,
    )
    query = query.where(
        tables.sent_versions.c.played_on.in_(days),
        _sent_by(club_id),
        tables.sent_versions.c.external_id.is_(None),
        _IS_LAST,
    )
    for match_id, winner, loser, rest in bulk.plain_rows(tx.db, query.order_by(tables.sent_versions.c.match_id)):
        yield match_id, Wording(winner, loser, rest)


def has_external_id(club_id: int | None) -> ColumnElement[bool]:
    """Return the condition that a match has an id of this club's, as its own or in a version."""
    in_a_version = select(tables.sent_versions.c.id).where(
        tables.sent_versions.c.match_id == tables.matches.c.id, tables.sent_versions.c.external_id.is_not(None)
    )
    return _has_own_external_id(club_id) | in_a_version.where(_sent_by(club_id)).exists()


def _has_own_external_id(club_id: int | None) -> ColumnElement[bool]:
    """Return the condition that this club has reported a match, and that the match has an external id."""
    return tables.matches.c.external_id.is_not(None) & tables.matches.c.reporter_club_id.is_not_distinct_from(club_id)


def by_external_id(tx: Reading, club_id: int | None, ids: Iterable[str]) -> dict[str, int]:
    """Return the match that each of the club's ids means. Another club's match has the id only in a version.

    Where a merge of clubs has left two matches with one id, it means the newer.
    """
    matches = tables.matches.c
    in_versions = (
        select(tables.sent_versions.c.external_id, tables.sent_versions.c.match_id)
        .where(_sent_by(club_id))
        .order_by(tables.sent_versions.c.id)
    )
    in_matches = select(matches.external_id, matches.id).where(_has_own_external_id(club_id)).order_by(matches.id)
    found: dict[str, int] = {}
    for some in bulk.batches(ids):
        found.update(bulk.plain_rows(tx.db, in_versions.where(tables.sent_versions.c.external_id.in_(some))))
        found.update(bulk.plain_rows(tx.db, in_matches.where(matches.external_id.in_(some))))
    return found


def forget_external_ids(tx: Writing, matches: list[MatchRow]) -> None:
    """Free the ids that these matches have had, which would otherwise still lead to them."""
    if matches:
        former = [(each.id, each.external_id) for each in matches]
        of_these = tables.sent_versions.c.match_id.in_([each.id for each in matches])
        tx.db.execute(
            tables.sent_versions.delete().where(
                of_these, tuple_(tables.sent_versions.c.match_id, tables.sent_versions.c.external_id).in_(former)
            )
        )


def hand_over(tx: Writing, copy_id: int, match_id: int) -> set[str | None]:
    """Let what has been sent of a voided copy count for the match that stays. Return the external ids that move.

    A sender who has sent both matches keeps the two apart.
    """
    query = select(tables.sent_versions.c.id, tables.sent_versions.c.club_id, tables.sent_versions.c.external_id)
    staying = {
        (club_id, name) for _, club_id, name in tx.db.execute(query.where(tables.sent_versions.c.match_id == match_id))
    }
    of_the_copy = tx.db.execute(query.where(tables.sent_versions.c.match_id == copy_id))
    moving = {version_id: name for version_id, club_id, name in of_the_copy if (club_id, name) not in staying}
    tx.db.execute(tables.sent_versions.update().where(tables.sent_versions.c.id.in_(moving)).values(match_id=match_id))
    return set(moving.values())


@dataclass(slots=True)
class Past:
    """What the audit log tells of stored matches. It stands in for a version, where a club has sent none."""

    snapshots: dict[int, list[MatchRow]] = field(default_factory=dict)
    """Each match as it was before each change by hand, oldest first. The first follows later imports' changes."""
    left_their_file: set[int] = field(default_factory=set)
    """The matches that an import has voided, and that nobody has changed since."""


def past_of(tx: Reading, *which: ColumnElement[bool]) -> Past:
    """Read the past of some matches, or of all."""
    audit, past = tables.audit.c, Past()
    query = select(audit.subject_id, audit.import_id, audit.before, audit.after)
    query = query.join_from(tables.audit, tables.matches, tables.matches.c.id == audit.subject_id)
    query = query.where(audit.subject == "match", audit.before.is_not(None), *which).order_by(audit.id)
    states: dict[int, list[tables.Json]] = defaultdict(list)
    for match_id, import_id, before, after in tx.db.execute(query):
        if match_id is None or before is None or after is None:
            continue
        past.left_their_file.discard(match_id)
        if import_id is None:
            states[match_id].append(before)
            continue
        if match_id in states:
            imported = {name: value for name, value in after.items() if value != before.get(name)}
            states[match_id] = [states[match_id][0] | imported]
        if after["voided"] and not before["voided"]:
            past.left_their_file.add(match_id)
    if states:
        present_players, present_events = players.merged_ids(tx), events.merged_ids(tx)
        for match_id, own in states.items():
            past.snapshots[match_id] = [from_state(each, present_players, present_events) for each in own]
    return past
