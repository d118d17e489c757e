"""The schema as the code uses it. Alembic creates it, and a test holds the two together.

`match_ratings` and `standings` are derived, and only the ledger writes them. `placed_events` and `appearances` are
derived by `tournaments`. The rest are facts.
"""

from datetime import date, datetime
from typing import Any, TypeVar

from sqlalchemy import CheckConstraint, Column, Double, Index, MetaData, Named, Table, false, literal_column
from sqlalchemy.schema import SchemaItem

from app.db.columns import Columns, Holds, Instant, Tie, file, json, player, reference, text

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
    }
)

NO_TIME = -1
"""`played_second` of a match with no time of day. Unlike NULL, it sorts first on both databases.

Lower figures are no time either. They put such matches in their sheet's order, where their ids would not.
"""


_C = TypeVar("_C", bound=Columns)
Json = dict[str, Any]


def columns_marked(*marks: Holds | Tie) -> list[Column[Any]]:
    return [column for table in metadata.sorted_tables for column in table.c if column.info.get("mark") in marks]


def columns_referring_to(parent: Table[Any]) -> list[Column[Any]]:
    return [key.parent for table in metadata.sorted_tables for key in table.foreign_keys if key.references(parent)]


def _table(name: str, columns: type[_C], *parts: SchemaItem, passing: bool = False) -> Table[_C]:
    """The rows of a `passing` table last for hours or days, or are soon derived anew. Backups leave them out."""
    is_numbered = issubclass(columns, _Numbered)
    return Table(name, metadata, columns, *parts, sqlite_autoincrement=is_numbered, info={"passing": passing})


def _where_set(table: str, column: str, *order: str) -> Index:
    is_set = literal_column(column).is_not(None)
    return Index(f"ix_{table}_{column}", column, *order, sqlite_where=is_set, postgresql_where=is_set)


class _Numbered(Columns):
    """An id is never used twice."""

    id: Named[int] = Column(primary_key=True)


class _Reported(_Numbered):
    """Who entered a row, and for which club. Both are empty for the command line."""

    reporter_id: Named[int | None] = reference("users")
    reporter_club_id: Named[int | None] = reference("clubs")


class _Importable(_Reported):
    import_id: Named[int | None] = reference("imports")


class ShortLived(Columns):
    """Rows that belong to a user, are found by a secret's digest, and expire."""

    digest: Named[str] = text(Holds.NO_NAME, primary_key=True)
    user_id: Named[int] = reference("users")
    expires_at: Named[datetime] = Column(Instant)


class _Clubs(_Numbered):
    name: Named[str] = text(Holds.LABEL)
    name_key: Named[str] = text(Holds.IDENTITY, unique=True)
    self_reporting: Named[bool] = Column(server_default=false())


clubs = _table("clubs", _Clubs)


class _MergedClubs(Columns):
    """The id and the name of a duplicate, which lead to the club that stays."""

    id: Named[int] = Column(primary_key=True, autoincrement=False)
    name_key: Named[str] = text(Holds.LABEL)
    club_id: Named[int] = reference("clubs")


merged_clubs = _table("merged_clubs", _MergedClubs)


class _Users(_Numbered):
    """The club of a player's login is the one whose secretaries may renew it."""

    name: Named[str] = text(Holds.IDENTITY)
    name_key: Named[str] = text(Holds.IDENTITY, unique=True)
    role: Named[str] = text(Holds.NO_NAME)
    club_id: Named[int | None] = reference("clubs")
    password_hash: Named[str | None] = text(Holds.NO_NAME)
    disabled: Named[bool]


users = _table("users", _Users, CheckConstraint("role IN ('admin', 'secretary', 'editor', 'player')", name="role"))


class _Tokens(_Numbered):
    user_id: Named[int] = reference("users")
    digest: Named[str] = text(Holds.NO_NAME, unique=True)
    created_at: Named[datetime] = Column(Instant)
    revoked_at: Named[datetime | None] = Column(Instant)
    expires_at: Named[datetime | None] = Column(Instant)


tokens = _table("tokens", _Tokens)
sessions = _table("sessions", ShortLived, passing=True)
known_browsers = _table("known_browsers", ShortLived, passing=True)
password_links = _table("password_links", ShortLived, passing=True)


class _Uploads(ShortLived):
    file_name: Named[str] = text(Holds.IDENTITY)
    content: Named[bytes] = file()


uploads = _table("uploads", _Uploads, passing=True)


class _SignInAttempts(_Numbered):
    name_digest: Named[str] = text(Holds.NO_NAME, index=True)
    address_digest: Named[str] = text(Holds.NO_NAME, index=True)
    at: Named[datetime] = Column(Instant)


sign_in_attempts = _table("sign_in_attempts", _SignInAttempts, passing=True)


class _BackupFailures(Columns):
    """The one row says since when the service's own backups have failed, and why."""

    at: Named[datetime] = Column(Instant, primary_key=True)
    cause: Named[str] = text(Holds.NO_NAME)


backup_failures = _table("backup_failures", _BackupFailures, passing=True)


class _Imports(_Reported):
    at: Named[datetime] = Column(Instant)
    undone: Named[bool]
    receipt: Named[Json] = json(Holds.LOG)


imports = _table("imports", _Imports)


class _Players(_Importable):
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
    guest: Named[bool] = Column(server_default=false())
    """From `guest_since` and before `guest_until`, where those are given."""
    guest_since: Named[date | None]
    guest_until: Named[date | None]
    unlisted_since: Named[date | None]


players = _table(
    "players",
    _Players,
    _where_set("players", "merged_into"),
    _where_set("players", "club_id"),
    CheckConstraint("name <> ''", name="name"),
    CheckConstraint("merged_into <> id", name="merged_into"),
)


class _Checkpoints(_Numbered):
    """A player's figures from the start of `holds_from`. An opening balance has that date, others the day before."""

    holds_from: Named[date] = Column(index=True)
    is_opening: Named[bool]
    player_id: Named[int] = player(Tie.FACT)
    rating: Named[float] = Column(Double)
    matches: Named[int]
    last_played: Named[date]
    source: Named[str | None] = text(Holds.LABEL)
    import_id: Named[int | None] = reference("imports")


checkpoints = _table(
    "checkpoints",
    _Checkpoints,
    Index("ix_checkpoints_player_id", "player_id", "holds_from", "is_opening", "id"),
    CheckConstraint("matches >= 0 AND last_played <= holds_from", name="figures"),
)


class _Regulations(_Numbered):
    """The first has no date, and all figures. Each later one has those that it changes."""

    since: Named[date | None] = Column(unique=True)
    figures: Named[Json] = json(Holds.NO_NAME)


regulations = _table("regulations", _Regulations)


class _UserPlayers(Columns):
    """Which player a user is. A login that a merge has ended stays tied to the duplicate."""

    user_id: Named[int] = reference("users", primary_key=True, autoincrement=False)
    player_id: Named[int] = player(Tie.RECORD, unique=True)


user_players = _table("user_players", _UserPlayers)


class _FormerClubs(_Numbered):
    """A player's club, or the lack of one, before the day of a transfer. After the last, `players.club_id` holds."""

    player_id: Named[int] = player(Tie.OWNED, index=True)
    club_id: Named[int | None] = reference("clubs")
    until: Named[date]


former_clubs = _table("former_clubs", _FormerClubs)


class _Aliases(Columns):
    alias: Named[str] = text(Holds.LABEL, primary_key=True)
    player_id: Named[int] = player(Tie.OWNED, index=True)
    import_id: Named[int | None] = reference("imports")


aliases = _table("aliases", _Aliases)


class _DistinctPlayers(_Numbered):
    """Two with near names, whom an admin has said are two people."""

    one_id: Named[int] = player(Tie.OWNED)
    other_id: Named[int] = player(Tie.OWNED)


distinct_players = _table("distinct_players", _DistinctPlayers)


class _RememberedNames(_Importable):
    name: Named[str] = text(Holds.LABEL)
    player_id: Named[int] = player(Tie.OWNED, index=True)


remembered_names = _table("remembered_names", _RememberedNames)


class _ForgottenNames(Columns):
    """Keyed digests of the names that were anonymised, tied to no player and no date. Every row has the same key."""

    digest: Named[str] = text(Holds.NO_NAME, primary_key=True)
    key: Named[str] = text(Holds.NO_NAME)


forgotten_names = _table("forgotten_names", _ForgottenNames)


class _Events(_Importable):
    name: Named[str] = text(Holds.LABEL)
    starts_on: Named[date]
    ends_on: Named[date]
    club_id: Named[int | None] = reference("clubs")


events = _table("events", _Events, CheckConstraint("starts_on <= ends_on", name="dates"))


class _MergedEvents(Columns):
    """The id of a duplicate, which leads to the event that stays."""

    id: Named[int] = Column(primary_key=True, autoincrement=False)
    event_id: Named[int] = reference("events")


merged_events = _table("merged_events", _MergedEvents)


class _Exceptions(_Numbered):
    """A player whom the host has let into the intermediate class. The grounds are private, and are not stored."""

    event_id: Named[int] = reference("events", index=True)
    player_id: Named[int] = player(Tie.OWNED)


exceptions = _table("exceptions", _Exceptions)


class _EnteredStages(_Numbered):
    """A stage for which an organiser has entered places, prizes, or the number of entrants."""

    event_id: Named[int] = reference("events", index=True)
    event_class: Named[str | None] = text(Holds.LABEL)
    stage: Named[str | None] = text(Holds.LABEL)
    entrants: Named[int | None]


entered_stages = _table("entered_stages", _EnteredStages)


class _EnteredPlaces(_Numbered):
    stage_id: Named[int] = reference("entered_stages", index=True)
    place: Named[int]
    player_id: Named[int | None] = player(Tie.FACT, index=True)
    """Empty for a prize that goes to whoever has the place."""
    team: Named[str | None] = text(Holds.LABEL)
    prize: Named[str | None] = text(Holds.LABEL)


entered_places = _table("entered_places", _EnteredPlaces, CheckConstraint("place >= 1", name="place"))


class _OfAClass(_Numbered):
    event_id: Named[int] = reference("events", index=True)
    event_class: Named[str | None] = text(Holds.LABEL)


class _DeclaredStages(_OfAClass):
    stage: Named[str | None] = text(Holds.LABEL)
    kind: Named[str | None] = text(Holds.NO_NAME)
    form: Named[str | None] = text(Holds.NO_NAME)
    finished: Named[bool]


declared_stages = _table("declared_stages", _DeclaredStages)


class _Entrants(_OfAClass):
    player_id: Named[int] = player(Tie.FACT, index=True)


entrants = _table("entrants", _Entrants)


class _Byes(_OfAClass):
    stage: Named[str | None] = text(Holds.LABEL)
    round: Named[str | None] = text(Holds.LABEL)
    player_id: Named[int] = player(Tie.FACT, index=True)
    is_absent: Named[bool]
    import_id: Named[int | None] = reference("imports")


byes = _table("byes", _Byes)


class _Titles(_OfAClass):
    title: Named[str] = text(Holds.LABEL)
    symbol: Named[str] = text(Holds.NO_NAME)


titles = _table("titles", _Titles)


class _PlacedEvents(Columns):
    """An event that is over, and whose appearances are stored. Any change to its matches or places deletes the row."""

    event_id: Named[int] = Column(primary_key=True, autoincrement=False)
    last_played: Named[date | None]
    is_decided: Named[bool]


placed_events = _table("placed_events", _PlacedEvents, passing=True)


class _Appearances(Columns):
    """After `event_id`, an `Appearance`. Anonymising deletes these rows if it changes a label."""

    event_id: Named[int] = Column(primary_key=True)
    stage_order: Named[int] = Column(primary_key=True)
    player_id: Named[int] = player(Tie.DERIVED, primary_key=True)
    event_class: Named[str | None] = text(Holds.IDENTITY)
    stage: Named[str | None] = text(Holds.IDENTITY)
    kind: Named[str] = text(Holds.NO_NAME)
    entrants: Named[int]
    place: Named[int | None]
    wins: Named[int]
    losses: Named[int]
    team: Named[str | None] = text(Holds.IDENTITY)
    prize: Named[str | None] = text(Holds.IDENTITY)
    is_listed: Named[bool]
    is_present: Named[bool]
    is_main: Named[bool]
    is_deciding: Named[bool]
    is_title: Named[bool]
    is_finished: Named[bool]
    honour: Named[str | None] = text(Holds.IDENTITY)
    symbol: Named[str | None] = text(Holds.NO_NAME)


appearances = _table(
    "appearances", _Appearances, Index("ix_appearances_player_id", "player_id", "is_title", "event_id"), passing=True
)


class _MatchFacts(Columns):
    """What a match has in common with each version of it that has been sent."""

    played_on: Named[date]
    played_second: Named[int]
    length: Named[int]
    winner_score: Named[int | None]
    loser_score: Named[int | None]
    outcome: Named[str] = text(Holds.NO_NAME)
    rated: Named[bool]
    voided: Named[bool]
    round: Named[str | None] = text(Holds.LABEL)
    event_class: Named[str | None] = text(Holds.LABEL)
    stage: Named[str | None] = text(Holds.LABEL)
    sheet: Named[Json | None] = json(Holds.NO_NAME)
    external_id: Named[str | None] = text(Holds.LABEL)
    """What another program calls it. The services keep it unique within the reporting club."""


class _Matches(_Importable, _MatchFacts):
    """A match's id is its place in the order of entry."""

    winner_id: Named[int] = player(Tie.FACT)
    loser_id: Named[int] = player(Tie.FACT)
    event_id: Named[int | None] = reference("events")
    version: Named[int]


matches = _table(
    "matches",
    _Matches,
    Index("ix_matches_order", "played_on", "played_second", "id"),
    Index("ix_matches_winner", "winner_id", "played_on", "played_second", "id"),
    Index("ix_matches_loser", "loser_id", "played_on", "played_second", "id"),
    _where_set("matches", "event_id"),
    _where_set("matches", "external_id"),
    _where_set("matches", "import_id", "played_on", "played_second", "id"),
    CheckConstraint("winner_id <> loser_id", name="two_players"),
    CheckConstraint("length BETWEEN 1 AND 99", name="length"),
    CheckConstraint("played_on >= '1970-01-01' AND played_second < 86400", name="moment"),
    CheckConstraint("outcome IN ('played', 'time_loss', 'retired', 'walkover')", name="outcome"),
    CheckConstraint(
        "(winner_score IS NULL AND loser_score IS NULL) OR (winner_score IS NOT NULL AND loser_score IS NOT NULL"
        " AND outcome <> 'walkover' AND winner_score >= 0 AND loser_score >= 0 AND loser_score < length"
        " AND (winner_score >= length) = (outcome = 'played'))",
        name="score",
    ),
)


class _SentVersions(_Numbered, _MatchFacts):
    """A match as a club's sheet or program has sent it. Each change adds a row, so that an undo can delete it again."""

    match_id: Named[int] = reference("matches", index=True)
    club_id: Named[int | None] = reference("clubs")
    import_id: Named[int | None] = reference("imports")
    event_id: Named[int | None]
    """No foreign key, since it must not keep an event in use. The event may have been merged or removed."""
    winner_id: Named[int] = player(Tie.OWNED)
    loser_id: Named[int] = player(Tie.OWNED)
    winner_digest: Named[str | None] = text(Holds.IDENTITY)
    loser_digest: Named[str | None] = text(Holds.IDENTITY)
    """Digests of how the two were named. Anonymising clears a player's, since a name can be guessed from it."""
    rest_digest: Named[str] = text(Holds.NO_NAME)
    """A digest of everything else, as it was written."""


sent_versions = _table(
    "sent_versions",
    _SentVersions,
    Index("ix_sent_versions_played_on", "played_on"),
    _where_set("sent_versions", "external_id"),
)


class _ImportClaims(Columns):
    """A run of stored matches that an import found in its file."""

    import_id: Named[int] = reference("imports", primary_key=True)
    first_match_id: Named[int] = reference("matches", primary_key=True)
    last_match_id: Named[int] = reference("matches")


import_claims = _table("import_claims", _ImportClaims)


class _MatchRatings(Columns):
    """The replay gives its figures in this order."""

    match_id: Named[int] = reference("matches", primary_key=True, autoincrement=False)
    winner_before: Named[float] = Column(Double)
    loser_before: Named[float] = Column(Double)
    winner_experience: Named[int]
    loser_experience: Named[int]
    winner_after: Named[float] = Column(Double)
    loser_after: Named[float] = Column(Double)


match_ratings = _table("match_ratings", _MatchRatings)


class _Standings(Columns):
    player_id: Named[int] = player(Tie.DERIVED, primary_key=True, autoincrement=False)
    rating: Named[float] = Column(Double)
    matches: Named[int]
    last_played: Named[date | None]


standings = _table("standings", _Standings)


class _StatementLines(_Numbered):
    """One change's move of one player's present rating. Only the ledger writes these."""

    player_id: Named[int] = player(Tie.DERIVED)
    at: Named[datetime] = Column(Instant)
    cause: Named[str] = text(Holds.NO_NAME)
    own: Named[bool]
    match_id: Named[int | None] = reference("matches")
    import_id: Named[int | None] = reference("imports")
    rating_before: Named[float] = Column(Double)
    rating_after: Named[float] = Column(Double)


statement_lines = _table("statement_lines", _StatementLines, Index("ix_statement_lines_player_id", "player_id", "id"))


class _Transcripts(Columns):
    match_id: Named[int] = reference("matches", primary_key=True, autoincrement=False)
    left_id: Named[int] = player(Tie.RECORD)
    right_id: Named[int] = player(Tie.RECORD)
    content: Named[bytes] = file()


transcripts = _table("transcripts", _Transcripts)


class _Retries(Columns):
    kind: Named[str] = text(Holds.NO_NAME, primary_key=True)
    digest: Named[str] = text(Holds.NO_NAME, primary_key=True)
    fingerprint: Named[str | None] = text(Holds.NO_NAME)
    answer: Named[Json] = json(Holds.LOG)
    expires_at: Named[datetime | None] = Column(Instant, index=True)


retries = _table("retries", _Retries)


class _Audit(_Numbered):
    at: Named[datetime] = Column(Instant)
    user_id: Named[int | None] = reference("users")
    action: Named[str] = text(Holds.NO_NAME)
    subject: Named[str] = text(Holds.NO_NAME)
    subject_id: Named[int | None]
    reason: Named[str | None] = text(Holds.LOG)
    before: Named[Json | None] = json(Holds.LOG)
    after: Named[Json | None] = json(Holds.LOG)
    import_id: Named[int | None] = reference("imports")
    club_id: Named[int | None] = reference("clubs")
    """The club that a match or an import was changed for. The public sees this, and not the user."""
    rerated_from: Named[date | None]


audit = _table("audit", _Audit, Index("ix_audit_subject", "subject", "subject_id"))


class _Editions(_Numbered):
    title: Named[str] = text(Holds.LABEL)
    as_of: Named[date]
    official: Named[bool]
    regulation: Named[Json] = json(Holds.NO_NAME)
    previous_id: Named[int | None] = reference("editions")
    matches_rated: Named[int]
    published_at: Named[datetime] = Column(Instant)
    withdrawn: Named[bool]


editions = _table("editions", _Editions)


class _EditionRows(Columns):
    edition_id: Named[int] = reference("editions", primary_key=True)
    position: Named[int] = Column(primary_key=True)
    rank: Named[int]
    player_id: Named[int] = player(Tie.RECORD, index=True)
    name: Named[str] = text(Holds.NAME_COPY)
    club: Named[str | None] = text(Holds.LABEL)
    rating: Named[float] = Column(Double)
    matches: Named[int]
    last_played: Named[date | None]
    unlisted: Named[str | None] = text(Holds.NO_NAME)
    rank_change: Named[int | None]
    rating_change: Named[float | None] = Column(Double)
    matches_played: Named[int | None]
    new: Named[bool]
    symbol: Named[str | None] = text(Holds.NO_NAME)
    title: Named[str | None] = text(Holds.LABEL)
    play_change: Named[float | None] = Column(Double)
    adjustment: Named[float | None] = Column(Double)
    is_back: Named[bool] = Column(server_default=false())


edition_rows = _table("edition_rows", _EditionRows)


class _Series(_Numbered):
    name: Named[str] = text(Holds.LABEL)
    since: Named[date]
    until: Named[date]
    club_id: Named[int | None] = reference("clubs")
    event_class: Named[str | None] = text(Holds.LABEL)
    rule: Named[Json] = json(Holds.NO_NAME)
    closed: Named[bool]


series = _table("series", _Series, CheckConstraint("since <= until", name="dates"))


class _SeriesEvents(_Numbered):
    """After a merge of events, a series may name one twice."""

    series_id: Named[int] = reference("series", index=True)
    event_id: Named[int] = reference("events")


series_events = _table("series_events", _SeriesEvents)


class _HandPoints(_Numbered):
    series_id: Named[int] = reference("series", index=True)
    player_id: Named[int] = player(Tie.FACT, index=True)
    points: Named[float] = Column(Double)
    day: Named[date]
    reason: Named[str] = text(Holds.LOG)
    entered_at: Named[datetime] = Column(Instant)
    """The rows of one sheet share it."""
    taken_back: Named[bool]


hand_points = _table("hand_points", _HandPoints)


class _FrozenScores(Columns):
    """A player's scores in a closed series."""

    series_id: Named[int] = reference("series", primary_key=True)
    player_id: Named[int] = player(Tie.RECORD, primary_key=True, index=True)
    name: Named[str] = text(Holds.NAME_COPY)
    scores: Named[Json] = json(Holds.LOG)


frozen_scores = _table("frozen_scores", _FrozenScores)


class _Submissions(_Numbered):
    """A player's report of their own match. One that is pending after `expires_at` has expired."""

    user_id: Named[int] = reference("users")
    player_id: Named[int] = player(Tie.FACT, index=True)
    opponent_id: Named[int] = player(Tie.FACT, index=True)
    club_id: Named[int] = reference("clubs")
    won: Named[bool]
    played_on: Named[date]
    length: Named[int]
    event_id: Named[int | None] = reference("events")
    particulars: Named[Json] = json(Holds.LOG)
    """The rest of the match, as it was sent."""
    state: Named[str] = text(Holds.NO_NAME)
    submitted_at: Named[datetime] = Column(Instant)
    expires_at: Named[datetime] = Column(Instant)
    twin_id: Named[int | None] = reference("submissions")
    """The opponent's earlier report of the same match."""
    match_id: Named[int | None] = reference("matches")
    settled_by: Named[int | None] = reference("users")
    reason: Named[str | None] = text(Holds.LOG)


submissions = _table(
    "submissions",
    _Submissions,
    Index("ix_submissions_state", "state", "expires_at"),
    CheckConstraint("state IN ('pending', 'confirmed', 'rejected', 'withdrawn')", name="state"),
)


class _Disputes(_Numbered):
    """It belongs to the two who were in the match when it was raised."""

    match_id: Named[int] = reference("matches", index=True)
    player_id: Named[int] = player(Tie.FACT)
    reason: Named[str] = text(Holds.LOG)
    raised_at: Named[datetime] = Column(Instant)
    answer: Named[str | None] = text(Holds.LOG)
    opponent_id: Named[int] = player(Tie.FACT)
    state: Named[str] = text(Holds.NO_NAME)


disputes = _table(
    "disputes", _Disputes, CheckConstraint("state IN ('open', 'answered', 'corrected', 'voided')", name="state")
)
