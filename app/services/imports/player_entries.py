"""What the checked rows of a player list add, and storing that. An *entry* is what one row adds to its player."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from app.db import tables
from app.rating.replay import Checkpoint
from app.services import clubs, players
from app.services.core.archive import Writing
from app.services.imports.player_changes import PlayerChange
from app.services.players import KnownPlayer, PlayerLookup


@dataclass(slots=True)
class Entry:
    """What one row adds to its player."""

    row: int
    player: KnownPlayer
    columns: dict[str, Any] = field(default_factory=dict)
    club: str | None = None
    """The name of a club for a player who has none."""
    aliases: list[str] = field(default_factory=list)
    former_clubs: Sequence[tuple[date, str | None]] = ()
    changes: list[PlayerChange] = field(default_factory=list)
    checkpoints: list[Checkpoint] = field(default_factory=list)
    member_through: int | None = None

    @property
    def is_new(self) -> bool:
        """Return whether the player is not stored yet."""
        return self.player.id < 0

    @property
    def adds_nothing(self) -> bool:
        """Return whether the player is stored, and the row fills in no blank."""
        return not (self.is_new or self.columns or self.club or self.aliases or self.checkpoints)


def names_of_clubs(club: str | None, former_clubs: Iterable[tuple[date, str | None]]) -> list[str]:
    """Return the names of a present club and of the former ones, leaving out the times without a club."""
    return [name for name in (club, *(former for _, former in former_clubs)) if name]


def store(tx: Writing, entries: list[Entry], lookup: PlayerLookup, import_id: int) -> dict[int, Entry]:
    """Add the entries' clubs and new players, fill in the stored players' blanks, and add aliases and checkpoints.

    Return the entries by the ids of their players. An entry with a club gets `club_id` among its columns.
    """
    club_names = dict.fromkeys(name for entry in entries for name in names_of_clubs(entry.club, entry.former_clubs))
    club_ids = {name: clubs.find_or_add(tx, clubs.NewClub(name=name)) for name in club_names}
    for entry in entries:
        if entry.club:
            entry.columns["club_id"] = club_ids[entry.club]

    new_players = {entry.player: entry.columns for entry in entries if entry.is_new}
    new_player_ids = lookup.create(tx, new_players, new_players)
    by_player_id = {new_player_ids.get(entry.player.id, entry.player.id): entry for entry in entries}
    for player_id, entry in by_player_id.items():
        if entry.former_clubs:
            _store_former_clubs(tx, player_id, entry, club_ids)
    for player_id, entry in by_player_id.items():
        if entry.columns and not entry.is_new:
            tx.update(tables.players, player_id, **entry.columns)

    aliases = []
    checkpoints = []
    for player_id, entry in by_player_id.items():
        aliases += [{"alias": alias, "player_id": player_id} for alias in entry.aliases]
        checkpoints += [checkpoint._replace(player_id=player_id) for checkpoint in entry.checkpoints]
    if aliases:
        tx.db.execute(tables.aliases.insert().values(import_id=import_id), aliases)
    players.store_checkpoints(tx, checkpoints)
    return by_player_id


def _store_former_clubs(tx: Writing, player_id: int, entry: Entry, club_ids: Mapping[str, int]) -> None:
    """Make an entry's former clubs the player's history."""
    history = [players.NewFormerClub(club_id=club_ids.get(club or ""), until=day) for day, club in entry.former_clubs]
    players.set_history(tx, player_id, history)
