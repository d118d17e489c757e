"""Finding players by part of a name."""

import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Select, and_, func, or_, select

from app.db import tables
from app.faults import excerpt
from app.names import begins_words, fold, name_key, norwegian_order, tidy
from app.services import clubs
from app.services.core.actions import Action
from app.services.core.archive import Reading
from app.services.core.paging import Page, Window, page_of
from app.services.players.identity import KnownPlayer, Roster, typed_reference
from app.services.players.register import IS_LIVE, Player, get_many, get_row


def matching_ids_query(text: str) -> Select[int]:
    """The ids of players with every word of `text` in a present or merged name, or with that number or alias."""
    if labelled := re.fullmatch(r".+ \(#(.+)\)", text):
        text = labelled[1]
    words, written = fold(text).split()[:10] or [text], tidy(text)
    fits = or_(
        and_(*(tables.players.c.search_key.contains(word, autoescape=True) for word in words)),
        tables.players.c.member_number.in_([written, written.strip("()").removeprefix("#").strip()]),
        tables.players.c.id.in_(select(tables.aliases.c.player_id).where(tables.aliases.c.alias == written)),
    )
    return select(func.coalesce(tables.players.c.merged_into, tables.players.c.id)).where(fits).correlate(None)


def matching_ids(tx: Reading, text: str) -> set[int]:
    return set(tx.db.scalars(matching_ids_query(text)))


def search(tx: Reading, text: str | None, window: Window, *, club_id: int | None = None) -> Page[Player]:
    """In Norwegian order of name."""
    query = select(tables.players.c.id, tables.players.c.name).where(
        IS_LIVE, *([] if club_id is None else [tables.players.c.club_id == clubs.present_id(tx, club_id)])
    )
    found: Sequence[Any] = tx.db.execute(query).all()
    if text and text.strip():
        ids = matching_ids(tx, text)
        found = [row for row in found if row.id in ids]
    page = page_of(sorted(found, key=lambda row: (norwegian_order(row.name), row.id)), window)
    return Page(get_many(tx, [row.id for row in page.items]), page.following)


def _is_a_full_name(text: str) -> bool:
    """`Jan Berg` may be a newcomer's whole name. `Jan B` and `ja be` are not."""
    *first, last = text.split() or [""]
    return bool(first) and len(last) > 1 and all(len(word) > 2 or word.istitle() for word in first)


def suggestions(tx: Reading, text: str) -> tuple[list[Player], bool]:
    """A few players for a name field, the best fit first, and whether the typing can mean only that one."""
    text = tidy(excerpt(text, 200))
    fitting, key, folded = matching_ids(tx, text), name_key(text), fold(text)
    named = {each.id for each in Roster.for_references(tx, [text]).named(text)}
    query = select(
        tables.players.c.id,
        tables.players.c.name_key,
        tables.players.c.search_key,
        tables.players.c.member_number,
        tables.standings.c.matches,
    ).join(tables.standings)
    ranked = []
    for each, name, search_key, number, matches in tx.db.execute(query.where(IS_LIVE)):
        if each in fitting:
            is_exact = each in named or (
                number and f"(#{number})" in (f"(#{text.removeprefix('#')})", text[text.rfind("(") :])
            )
            fits = (
                is_exact,
                search_key == folded,
                begins_words(key, name.replace("-", " ")),
                begins_words(folded, search_key),
            )
            is_a_part = f" {key} " not in f" {name} "
            ranked.append(([*map(bool, fits), True].index(True), is_a_part, -matches, name, each))
    ranked.sort()
    best, tiers = [each for *_, each in ranked[:8]], [tier for tier, *_ in ranked[:2]]
    is_meant = bool(best) and tiers.count(tiers[0]) == 1 and tiers[0] < (2 if _is_a_full_name(text) else 4)
    return sorted(get_many(tx, best), key=lambda player: best.index(player.id)), is_meant


def reference_to(tx: Reading, player_id: int) -> str:
    """What to write in a form to mean this player: the name, and for a namesake the number or id too."""
    return references_to(tx, [own_id := get_row(tx, player_id).id])[own_id]


def references_to(tx: Reading, ids: Sequence[int]) -> dict[int, str]:
    names: dict[int, str] = dict(
        tx.db.execute(select(tables.players.c.id, tables.players.c.name).where(tables.players.c.id.in_(ids))).all()
    )
    roster, found = Roster.for_references(tx, list(names.values())), {}
    for player_id, name in names.items():
        fitting = roster.named(name)
        is_enough = len(fitting) == 1 and typed_reference(name) == name
        found[player_id] = name if is_enough else next((each.label for each in fitting if each.id == player_id), name)
    return found


def namesake_labels(tx: Reading) -> dict[int, str]:
    """Those who share their name with another player, each with the label that tells them apart."""
    shared = (
        select(tables.players.c.name_key)
        .where(IS_LIVE)
        .group_by(tables.players.c.name_key)
        .having(func.count() > 1)
        .correlate(None)
    )
    query = select(*(tables.players.c[name] for name in KnownPlayer._fields)).where(
        IS_LIVE, tables.players.c.name_key.in_(shared)
    )
    return tx.remember("namesakes", lambda: {row.id: KnownPlayer(*row).label for row in tx.db.execute(query)})


def former_names(tx: Reading) -> dict[str, int]:
    """The key of each name that a player had before a correction, with that player's id."""
    a = tables.audit.c
    query = select(a.before, tables.players.c.id, tables.players.c.name_key).join(
        tables.players, tables.players.c.id == a.subject_id
    )
    rows = tx.db.execute(query.where(a.subject == "player", a.action == Action.CORRECT).order_by(a.id))
    return {key: player_id for was, player_id, now in rows if was and (key := name_key(was["name"])) != now}
