"""The tables of clubs and players, and of the names by which players are found."""

from datetime import date

from sqlalchemy import CheckConstraint, Column, Double, Named, false

from app.db.columns import (
    Columns,
    Holds,
    Importable,
    Numbered,
    Tie,
    define_table,
    index_where_set,
    player,
    reference,
    text,
)


class _Federation(Numbered):
    """The one row has what an admin has written about the federation. What is missing has a default."""

    name: Named[str | None] = text(Holds.LABEL)
    contact: Named[str | None] = text(Holds.LABEL)
    privacy_nb: Named[str | None] = text(Holds.LABEL)
    privacy_en: Named[str | None] = text(Holds.LABEL)


federation = define_table("federation", _Federation)


class _Clubs(Numbered):
    """A club. With `self_reporting`, its players may report their own matches."""

    name: Named[str] = text(Holds.LABEL)
    name_key: Named[str] = text(Holds.IDENTITY, unique=True)
    self_reporting: Named[bool] = Column(server_default=false())


clubs = define_table("clubs", _Clubs)


class _MergedClubs(Columns):
    """The id and the name of a club that was merged away, which lead to the club that stays."""

    id: Named[int] = Column(primary_key=True, autoincrement=False)
    name_key: Named[str] = text(Holds.LABEL)
    club_id: Named[int] = reference("clubs")


merged_clubs = define_table("merged_clubs", _MergedClubs)


class _Players(Importable):
    """A player. The row of a duplicate stays after a merge, and `merged_into` points to the player."""

    key: Named[str] = text(Holds.NO_NAME, unique=True)
    name: Named[str] = text(Holds.IDENTITY)
    name_key: Named[str] = text(Holds.IDENTITY, index=True)
    search_key: Named[str] = text(Holds.IDENTITY)
    club_id: Named[int | None] = reference("clubs")
    member_number: Named[str | None] = text(Holds.IDENTITY, unique=True)
    start_rating: Named[float | None] = Column(Double)
    """Empty for one who starts as the regulation says."""
    merged_into: Named[int | None] = player(Tie.FACT)
    anonymised: Named[bool]
    removed: Named[bool] = Column(server_default=false())
    """The player came with an import that is undone, and only its voided matches still name them."""
    country: Named[str | None] = text(Holds.IDENTITY)
    guest: Named[bool] = Column(server_default=false(), index=True)
    """From `guest_since` and before `guest_until`, where those are given."""
    guest_since: Named[date | None]
    guest_until: Named[date | None]
    unlisted_since: Named[date | None]
    member_through: Named[int | None]
    """The last year that the player has paid for. It is private."""


players = define_table(
    "players",
    _Players,
    index_where_set("players", "merged_into"),
    index_where_set("players", "club_id"),
    index_where_set("players", "unlisted_since"),
    CheckConstraint("name <> ''", name="name"),
    CheckConstraint("merged_into <> id", name="merged_into"),
)


class _FormerClubs(Numbered):
    """A player's club, or the lack of one, before the day of a transfer. After the last, `players.club_id` holds."""

    player_id: Named[int] = player(Tie.OWNED, index=True)
    club_id: Named[int | None] = reference("clubs")
    until: Named[date]


former_clubs = define_table("former_clubs", _FormerClubs)


class _Aliases(Columns):
    """Another name by which a player is found."""

    alias: Named[str] = text(Holds.LABEL, primary_key=True)
    player_id: Named[int] = player(Tie.OWNED, index=True)
    import_id: Named[int | None] = reference("imports")


aliases = define_table("aliases", _Aliases)


class _DistinctPlayers(Numbered):
    """Two players with similar names, who an admin has said are two people."""

    one_id: Named[int] = player(Tie.OWNED)
    other_id: Named[int] = player(Tie.OWNED)


distinct_players = define_table("distinct_players", _DistinctPlayers)


class _RememberedNames(Importable):
    """A name as an imported file wrote it, with the player whom it was said to mean."""

    name: Named[str] = text(Holds.LABEL)
    player_id: Named[int] = player(Tie.OWNED, index=True)


remembered_names = define_table("remembered_names", _RememberedNames)


class _ForgottenNames(Columns):
    """Keyed digests of the names that were anonymised, tied to no player and no date. Every row has the same key."""

    digest: Named[str] = text(Holds.NO_NAME, primary_key=True)
    key: Named[str] = text(Holds.NO_NAME)


forgotten_names = define_table("forgotten_names", _ForgottenNames)
