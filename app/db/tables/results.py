"""The tables of matches, of the ways in which they arrive, and of the ratings that follow from them."""

from datetime import date, datetime

from sqlalchemy import CheckConstraint, Column, Double, Index, Named

from app.db.columns import (
    Columns,
    Holds,
    Importable,
    Instant,
    Json,
    Numbered,
    Reported,
    Tie,
    define_table,
    file,
    index_where_set,
    json,
    player,
    reference,
    text,
)

NO_TIME = -1
"""`played_second` of a match with no time of day. Unlike NULL, it sorts first on both databases.

Lower figures are no time either. They put such matches in their sheet's order, where their ids would not.
"""


class _MatchFacts(Columns):
    """The columns that a match has in common with each of its sent versions."""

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
    casual: Named[bool | None]


class _Matches(Importable, _MatchFacts):
    """A match. The ids give the order in which the matches were entered."""

    winner_id: Named[int] = player(Tie.FACT)
    loser_id: Named[int] = player(Tie.FACT)
    event_id: Named[int | None] = reference("events")
    version: Named[int]


matches = define_table(
    "matches",
    _Matches,
    Index("ix_matches_order", "played_on", "played_second", "id"),
    Index("ix_matches_winner", "winner_id", "played_on", "played_second", "id"),
    Index("ix_matches_loser", "loser_id", "played_on", "played_second", "id"),
    index_where_set("matches", "event_id"),
    index_where_set("matches", "external_id"),
    index_where_set("matches", "import_id", "played_on", "played_second", "id"),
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


class _SentVersions(Numbered, _MatchFacts):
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


sent_versions = define_table(
    "sent_versions",
    _SentVersions,
    Index("ix_sent_versions_played_on", "played_on"),
    index_where_set("sent_versions", "external_id"),
)


class _Transcripts(Columns):
    """A match's transcript, with the players of its left and its right column."""

    match_id: Named[int] = reference("matches", primary_key=True, autoincrement=False)
    left_id: Named[int] = player(Tie.RECORD)
    right_id: Named[int] = player(Tie.RECORD)
    content: Named[bytes] = file()


transcripts = define_table("transcripts", _Transcripts)


class _Imports(Reported):
    """An imported file, with the receipt that says what it changed."""

    at: Named[datetime] = Column(Instant)
    undone: Named[bool]
    receipt: Named[Json] = json(Holds.LOG)


imports = define_table("imports", _Imports)


class _ImportClaims(Columns):
    """A run of stored matches that an import found in its file."""

    import_id: Named[int] = reference("imports", primary_key=True)
    first_match_id: Named[int] = reference("matches", primary_key=True)
    last_match_id: Named[int] = reference("matches")


import_claims = define_table("import_claims", _ImportClaims)


class _Submissions(Numbered):
    """A player's report of their own match. One that is still pending after `expires_at` has expired."""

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
    """The opponent's earlier submission of the same match."""
    match_id: Named[int | None] = reference("matches")
    settled_by: Named[int | None] = reference("users")
    reason: Named[str | None] = text(Holds.LOG)


submissions = define_table(
    "submissions",
    _Submissions,
    Index("ix_submissions_state", "state", "expires_at"),
    CheckConstraint("state IN ('pending', 'confirmed', 'rejected', 'withdrawn')", name="state"),
)


class _Disputes(Numbered):
    """A player's word that a match is wrong. It belongs to the two who were in the match when it was raised."""

    match_id: Named[int] = reference("matches", index=True)
    player_id: Named[int] = player(Tie.FACT)
    reason: Named[str] = text(Holds.LOG)
    raised_at: Named[datetime] = Column(Instant)
    answer: Named[str | None] = text(Holds.LOG)
    opponent_id: Named[int] = player(Tie.FACT)
    state: Named[str] = text(Holds.NO_NAME)


disputes = define_table(
    "disputes", _Disputes, CheckConstraint("state IN ('open', 'answered', 'corrected', 'voided')", name="state")
)


class _Regulations(Numbered):
    """The figures that hold from a date. The first row has no date and all figures, and later rows only changes."""

    since: Named[date | None] = Column(unique=True)
    figures: Named[Json] = json(Holds.NO_NAME)


regulations = define_table("regulations", _Regulations)


class _Checkpoints(Numbered):
    """A player's rating and match count, as they hold from the start of the day `holds_from`.

    An opening balance is dated that day, and any other checkpoint the day before.
    """

    holds_from: Named[date] = Column(index=True)
    is_opening: Named[bool]
    player_id: Named[int] = player(Tie.FACT)
    rating: Named[float] = Column(Double)
    matches: Named[int]
    last_played: Named[date]
    source: Named[str | None] = text(Holds.LABEL)
    import_id: Named[int | None] = reference("imports")


checkpoints = define_table(
    "checkpoints",
    _Checkpoints,
    Index("ix_checkpoints_player_id", "player_id", "holds_from", "is_opening", "id"),
    CheckConstraint("matches >= 0 AND last_played <= holds_from", name="figures"),
)


class _MatchRatings(Columns):
    """Both players' figures before and after a rated match. The replay gives them in the order of these columns."""

    match_id: Named[int] = reference("matches", primary_key=True, autoincrement=False)
    winner_before: Named[float] = Column(Double)
    loser_before: Named[float] = Column(Double)
    winner_experience: Named[int]
    loser_experience: Named[int]
    winner_after: Named[float] = Column(Double)
    loser_after: Named[float] = Column(Double)


match_ratings = define_table("match_ratings", _MatchRatings)


class _Standings(Columns):
    """A player's present rating and match count."""

    player_id: Named[int] = player(Tie.DERIVED, primary_key=True, autoincrement=False)
    rating: Named[float] = Column(Double, index=True)
    matches: Named[int]
    last_played: Named[date | None]


standings = define_table("standings", _Standings)


class _StatementLines(Numbered):
    """One change's move of one player's present rating. Only the ledger writes these."""

    player_id: Named[int] = player(Tie.DERIVED)
    at: Named[datetime] = Column(Instant)
    cause: Named[str] = text(Holds.NO_NAME)
    own: Named[bool]
    match_id: Named[int | None] = reference("matches")
    import_id: Named[int | None] = reference("imports")
    rating_before: Named[float] = Column(Double)
    rating_after: Named[float] = Column(Double)
    action: Named[str | None] = text(Holds.NO_NAME)
    """What was done to the match."""
    via_match_id: Named[int | None] = reference("matches")
    """For a player who is not in that match, their own match by which it reached them."""


statement_lines = define_table(
    "statement_lines", _StatementLines, Index("ix_statement_lines_player_id", "player_id", "id")
)


class _Gains(Numbered):
    """What a match gave its winner and its loser when it was entered or altered. Only the ledger writes these.

    The lines are those that the change wrote for the two. They are no foreign keys, since a repair may drop a line.
    """

    match_id: Named[int] = reference("matches")
    action: Named[str] = text(Holds.NO_NAME)
    winner_gain: Named[float] = Column(Double)
    loser_gain: Named[float] = Column(Double)
    winner_line_id: Named[int | None] = Column(index=True)
    loser_line_id: Named[int | None] = Column(index=True)


gains = define_table("gains", _Gains, Index("ix_gains_match_id", "match_id", "id"))
