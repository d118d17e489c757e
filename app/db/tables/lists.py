"""The tables of published editions, and of series with their season points."""

from datetime import date, datetime

from sqlalchemy import CheckConstraint, Column, Double, Named, false

from app.db.columns import (
    Columns,
    Holds,
    Instant,
    Json,
    Numbered,
    Tie,
    define_table,
    json,
    player,
    reference,
    text,
)


class _Editions(Numbered):
    """A published list, with the regulation that held for it."""

    title: Named[str] = text(Holds.LABEL)
    as_of: Named[date]
    official: Named[bool]
    regulation: Named[Json] = json(Holds.NO_NAME)
    previous_id: Named[int | None] = reference("editions")
    matches_rated: Named[int]
    published_at: Named[datetime] = Column(Instant)
    withdrawn: Named[bool]
    corrections: Named[Json | None] = json(Holds.LOG)
    """As they were published, under `lines`. Null in an edition from before release 3.0.0."""


editions = define_table("editions", _Editions)


class _EditionRows(Columns):
    """One player's row of an edition, as it was published."""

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
    label: Named[str | None] = text(Holds.NAME_COPY)
    """The name as it was printed, if the player had a namesake."""


edition_rows = define_table("edition_rows", _EditionRows)


class _Series(Numbered):
    """A season's points table, with the rule that gives the points."""

    name: Named[str] = text(Holds.LABEL)
    since: Named[date]
    until: Named[date]
    club_id: Named[int | None] = reference("clubs")
    event_class: Named[str | None] = text(Holds.LABEL)
    rule: Named[Json] = json(Holds.NO_NAME)
    closed: Named[bool]


series = define_table("series", _Series, CheckConstraint("since <= until", name="dates"))


class _SeriesEvents(Numbered):
    """An event that counts in a series. After a merge of events, a series may name one twice."""

    series_id: Named[int] = reference("series", index=True)
    event_id: Named[int] = reference("events")


series_events = define_table("series_events", _SeriesEvents)


class _HandPoints(Numbered):
    """Points in a series that were entered by hand."""

    series_id: Named[int] = reference("series", index=True)
    player_id: Named[int] = player(Tie.FACT, index=True)
    points: Named[float] = Column(Double)
    day: Named[date]
    reason: Named[str] = text(Holds.LOG)
    entered_at: Named[datetime] = Column(Instant)
    """The rows of one sheet share it."""
    taken_back: Named[bool]


hand_points = define_table("hand_points", _HandPoints)


class _FrozenScores(Columns):
    """A player's scores in a closed series."""

    series_id: Named[int] = reference("series", primary_key=True)
    player_id: Named[int] = player(Tie.RECORD, primary_key=True, index=True)
    name: Named[str] = text(Holds.NAME_COPY)
    scores: Named[Json] = json(Holds.LOG)


frozen_scores = define_table("frozen_scores", _FrozenScores)
