"""Know an anonymised player in an old sheet by the matches, so that the name need not be kept, nor comes back."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from datetime import date

from sqlalchemy import select

from app.db import tables as t
from app.faults import Fault, question, warning
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.results import Result
from app.names import name_key
from app.services import players
from app.services.core.archive import Reading, Writing
from app.services.players import KnownPlayer

m, p = t.matches.c, t.players.c
_Meeting = tuple[date, int, bool, int]
"""The day, the length, whether the player won, and the opponent: 0 for one who is unknown or anonymised too."""


def _recognised(
    tx: Reading, results: list[Result], meant: Mapping[WrittenPlayer, KnownPlayer | Fault]
) -> Iterator[tuple[WrittenPlayer, int, int, bool, bool]]:
    """Each name whose rows are an anonymised player's matches: the player's id, the first such row, whether that is
    likely, and whether all the name's rows fit.

    Most of the name's rows up to that player's last match must fit, and for a stored player, who may be a namesake,
    all of them. One row may be a coincidence, so that is only likely where an unknown name has no others.
    """
    nameless = set(tx.db.scalars(select(p.id).where(p.anonymised, players.IS_LIVE)))
    met: dict[_Meeting, set[int]] = defaultdict(set)
    last: dict[int, date] = {}
    query = select(m.played_on, m.length, m.winner_id, m.loser_id).where(players.plays_in(list(nameless)))
    for day, length, winner, loser in tx.db.execute(query.order_by(m.played_on)) if nameless else ():
        for own, other in ((winner, loser), (loser, winner)):
            if own in nameless:
                met[day, length, own == winner, 0 if other in nameless else other].add(own)
                last[own] = day
    ids = {who: found.id for who, found in meant.items() if isinstance(found, KnownPlayer) and found.id > 0}
    hits: dict[WrittenPlayer, Counter[int]] = defaultdict(Counter)
    days: dict[WrittenPlayer, list[date]] = defaultdict(list)
    first_row: dict[WrittenPlayer, int] = {}
    for r in results if met else ():
        for who, opponent in ((r.winner, r.loser), (r.loser, r.winner)):
            days[who].append(r.day)
            opponent_id = 0 if ids.get(opponent) in nameless else ids.get(opponent, 0)
            if found := met.get((r.day, r.details.length, who is r.winner, opponent_id)):
                hits[who].update(found)
                first_row.setdefault(who, r.row)
    for who, votes in hits.items():
        ((player_id, fitting),) = votes.most_common(1)
        rows = sum(day <= last[player_id] for day in days[who])
        if who not in ids and 2 * fitting > rows:
            yield who, player_id, first_row[who], fitting > 1 or len(days[who]) == 1, fitting == len(days[who])
        elif who in ids and fitting == rows and not _has_played(tx, ids[who], last[player_id]):
            yield who, player_id, first_row[who], fitting > 1, fitting == len(days[who])


def _has_played(tx: Reading, player_id: int, until: date) -> bool:
    return tx.db.scalar(select(m.id).where(players.plays_in([player_id]), m.played_on <= until).limit(1)) is not None


def recognise(tx: Writing, results: list[Result], lookup: players.PlayerLookup) -> list[Fault]:
    """Let `lookup` take each such name for its anonymised player, or ask. Returns what to tell.

    It is certain where all the name's rows are stored, or where the name's digest is among the forgotten ones too.
    """
    told = []
    for who, player_id, row, is_likely, do_all_fit in _recognised(tx, results, lookup.meant):
        if who.name and name_key(who.name) in lookup.choices:
            continue
        player, other = lookup.roster.by_id[player_id], lookup.meant[who]
        lookup.meant[who] = player if is_likely else other
        if is_likely and (do_all_fit or lookup.was_forgotten(who)):
            taken = warning(
                "anonymised", "A name in this row is taken as {name}, who has these matches.", name=player.name
            )
            told.append(taken.at(row=row))
        elif who.name:
            asked = question("anonymised", "This row is like a match of {player}. Who played it?", player=player.name)
            namesakes = [other] if isinstance(other, KnownPlayer) and other.id > 0 else []
            choices = [players.as_player(who.name, each) for each in (player, *namesakes)]
            tx.ask(asked.at(row=row).offering(*choices, *([] if namesakes else [players.as_new(who.name)])))
    return told
