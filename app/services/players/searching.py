"""Finding players by part of a name, suggesting them as a name is typed, and labelling namesakes."""

import re
from collections.abc import Sequence
from datetime import timedelta
from enum import IntEnum
from typing import NamedTuple

from sqlalchemy import Select, and_, func, or_, select

from app.db import bulk, tables
from app.faults import excerpt
from app.names import begins_words, fold, name_key, norwegian_order, tidy
from app.services import clubs
from app.services.core.actions import Action
from app.services.core.archive import Reading
from app.services.core.listing import Page, Window, page_of
from app.services.players.identity import KNOWN_PLAYERS, KnownPlayer, Roster, get_row, typed_reference
from app.services.players.register import IS_LIVE, Player, get_many

_MOST_WORDS = 10
_MOST_SUGGESTIONS = 8


def search(tx: Reading, text: str | None, window: Window, *, club_id: int | None = None) -> Page[Player]:
    """Return a page of the players who match `text`, or of all, in Norwegian order. With `club_id`, only members."""
    yesterday = tx.today - timedelta(1)  # No match changes a name, so today's posts need not empty the cache.
    ids = tx.remember_past(yesterday, ("in name order", club_id), lambda: _ids_in_name_order(tx, club_id))
    if text and text.strip():
        matching = matching_ids(tx, text)
        ids = [player_id for player_id in ids if player_id in matching]
    page = page_of(ids, window)
    return Page(get_many(tx, page.items), page.following)


def _ids_in_name_order(tx: Reading, club_id: int | None) -> list[int]:
    """Return the ids of all players, or of a club's members, in the Norwegian order of their names."""
    query = select(tables.players.c.id, tables.players.c.name).where(IS_LIVE)
    if club_id is not None:
        query = query.where(tables.players.c.club_id == clubs.present_id(tx, club_id))
    rows = sorted(tx.db.execute(query), key=lambda row: (norwegian_order(row.name), row.id))
    return [row.id for row in rows]


def matching_ids(tx: Reading, text: str) -> set[int]:
    """Return the ids of the players who match a search text by name, member number or alias."""
    return set(tx.db.scalars(matching_ids_query(text)))


def matching_ids_query(text: str) -> Select[int]:
    """Return a query for the ids of the players who match a search text.

    A player matches with every word of it in a present or merged name, or with all of it as a number or an alias.
    Of a label such as `Kari (#7)`, only the number is searched for.
    """
    if labelled := re.fullmatch(r".+ \(#(?P<number>.+)\)", text):
        text = labelled["number"]
    words = fold(text).split()[:_MOST_WORDS] or [text]
    written = tidy(text)
    bare_number = written.strip("()").removeprefix("#").strip()
    has_all_words = and_(*(tables.players.c.search_key.contains(word, autoescape=True) for word in words))
    has_number = tables.players.c.member_number.in_([written, bare_number])
    has_alias = tables.players.c.id.in_(select(tables.aliases.c.player_id).where(tables.aliases.c.alias == written))
    staying_id = func.coalesce(tables.players.c.merged_into, tables.players.c.id)
    return select(staying_id).where(or_(has_all_words, has_number, has_alias)).correlate(None)


# Suggestions


class _Closeness(IntEnum):
    """How well a typed text fits a player, best first."""

    EXACT = 0
    """It is the player's name, alias or member number."""
    EXACT_WHEN_FOLDED = 1
    BEGINS_WORDS = 2
    """Each typed word begins a word of the name."""
    BEGINS_WORDS_WHEN_FOLDED = 3
    OTHER = 4


class _Suggestion(NamedTuple):
    """A player who matches a typed text. Suggestions sort with the best first."""

    closeness: _Closeness
    is_part_of_a_word: bool
    minus_matches: int
    name_key: str
    player_id: int


def suggestions(tx: Reading, text: str) -> tuple[list[Player], bool]:
    """Return a few players for what is typed in a name field, best first, and whether it surely means the first."""
    text = tidy(excerpt(text, 200))
    ranked = _rank_matching_players(tx, text)
    best_ids = [suggestion.player_id for suggestion in ranked[:_MOST_SUGGESTIONS]]
    players = sorted(get_many(tx, best_ids), key=lambda player: best_ids.index(player.id))
    return players, _is_first_meant(text, ranked)


class Suggestible(NamedTuple):
    """A player whom a name field may suggest. `reference` is the text that means them there."""

    id: int
    name: str
    club: str | None
    member_number: str | None
    reference: str


def all_to_suggest(tx: Reading) -> list[Suggestible]:
    """Return every player whom a name field may suggest, the most experienced first."""
    query = (
        select(tables.players.c.id, tables.players.c.name, tables.clubs.c.name, tables.players.c.member_number)
        .join(tables.standings)
        .outerjoin(tables.clubs, tables.clubs.c.id == tables.players.c.club_id)
        .where(IS_LIVE)
        .order_by(tables.standings.c.matches.desc(), tables.players.c.id)
    )
    found = []
    for rows in bulk.batches(tx.db.execute(query).all()):
        references = references_to(tx, [row.id for row in rows])
        found += [Suggestible(*row, references[row.id]) for row in rows]
    return found


def _rank_matching_players(tx: Reading, text: str) -> list[_Suggestion]:
    """Return a suggestion for each player who matches the text: the closest first, and then the most experienced."""
    matching = matching_ids(tx, text)
    named_ids = {player.id for player in Roster.for_references(tx, [text]).named(text)}
    typed_key = name_key(text)
    typed_folded = fold(text)
    typed_numbers = (f"(#{text.removeprefix('#')})", text[text.rfind("(") :])  # From `7`, `#7` or `Kari (#7)`.
    query = (
        select(
            tables.players.c.id,
            tables.players.c.name_key,
            tables.players.c.search_key,
            tables.players.c.member_number,
            tables.standings.c.matches,
        )
        .join(tables.standings)
        .where(IS_LIVE)
    )
    ranked = []
    for player_id, key, search_key, number, matches in tx.db.execute(query):
        if player_id not in matching:
            continue
        if player_id in named_ids or (number and f"(#{number})" in typed_numbers):
            closeness = _Closeness.EXACT
        elif search_key == typed_folded:
            closeness = _Closeness.EXACT_WHEN_FOLDED
        elif begins_words(typed_key, key.replace("-", " ")):
            closeness = _Closeness.BEGINS_WORDS
        elif begins_words(typed_folded, search_key):
            closeness = _Closeness.BEGINS_WORDS_WHEN_FOLDED
        else:
            closeness = _Closeness.OTHER
        is_part_of_a_word = f" {typed_key} " not in f" {key} "
        ranked.append(_Suggestion(closeness, is_part_of_a_word, -matches, key, player_id))
    return sorted(ranked)


def _is_first_meant(text: str, ranked: list[_Suggestion]) -> bool:
    """Return whether the first suggestion is closer than all others, and close enough to be taken without asking."""
    if not ranked:
        return False
    closeness = ranked[0].closeness
    if len(ranked) > 1 and ranked[1].closeness == closeness:
        return False
    if _is_a_full_name(text):
        return closeness <= _Closeness.EXACT_WHEN_FOLDED
    return closeness < _Closeness.OTHER


def _is_a_full_name(text: str) -> bool:
    """Return whether the text may be a newcomer's whole name, as `Jan Berg` may. `Jan B` and `ja be` may not."""
    words = text.split()
    if len(words) < 2:
        return False
    *given_names, surname = words
    return len(surname) > 1 and all(len(word) > 2 or word.istitle() for word in given_names)


# Namesakes and former names


def reference_to(tx: Reading, player_id: int) -> str:
    """Return what to write in a form to mean this player: the name, and for a namesake the number or id too."""
    staying_id = get_row(tx, player_id).id
    return references_to(tx, [staying_id])[staying_id]


def references_to(tx: Reading, ids: Sequence[int]) -> dict[int, str]:
    """Return what to write in a form to mean each player, by id: the name, or the label where that is not enough."""
    query = select(tables.players.c.id, tables.players.c.name).where(tables.players.c.id.in_(ids))
    names: dict[int, str] = dict(tx.db.execute(query).all())
    roster = Roster.for_references(tx, list(names.values()))
    texts = {}
    for player_id, name in names.items():
        named = roster.named(name)
        is_name_enough = len(named) == 1 and typed_reference(name) == name
        if is_name_enough:
            texts[player_id] = name
        else:
            labels = {player.id: player.label for player in named}
            texts[player_id] = labels.get(player_id, name)
    return texts


def namesake_labels(tx: Reading) -> dict[int, str]:
    """Return the label, such as `Kari (#7)`, of each player who shares a name with another, by id. It is cached."""
    repeated_keys = (
        select(tables.players.c.name_key).group_by(tables.players.c.name_key).having(func.count() > 1).correlate(None)
    )
    # The inner query reads only the index, which spares a look-up of every player's row.
    shared_keys = repeated_keys.where(IS_LIVE, tables.players.c.name_key.in_(repeated_keys))
    query = KNOWN_PLAYERS.where(IS_LIVE, tables.players.c.name_key.in_(shared_keys))
    yesterday = tx.today - timedelta(1)  # No match changes a name, so today's posts need not empty the cache.
    return tx.remember_past(
        yesterday, "namesakes", lambda: {row.id: KnownPlayer(*row).label for row in tx.db.execute(query)}
    )


def former_names(tx: Reading) -> dict[str, int]:
    """Return the id of each renamed player, by the key of a name that the player had before a correction."""
    corrections = (
        select(tables.audit.c.before, tables.players.c.id, tables.players.c.name_key)
        .join(tables.players, tables.players.c.id == tables.audit.c.subject_id)
        .where(tables.audit.c.subject == "player", tables.audit.c.action == Action.CORRECT)
        .order_by(tables.audit.c.id)
    )
    renamed = {}
    for before, player_id, present_key in tx.db.execute(corrections):
        if not before:
            continue
        former_key = name_key(before["name"])
        if former_key != present_key:
            renamed[former_key] = player_id
    return renamed
