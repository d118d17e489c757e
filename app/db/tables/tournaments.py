"""The tables of events, of what their hosts say about them, and of the places that are derived."""

from datetime import date

from sqlalchemy import CheckConstraint, Column, Index, Named, false

from app.db.columns import Columns, Holds, Importable, Numbered, Tie, define_table, player, reference, text


class _Events(Importable):
    """A tournament or a club evening."""

    name: Named[str] = text(Holds.LABEL)
    starts_on: Named[date]
    ends_on: Named[date]
    club_id: Named[int | None] = reference("clubs")
    venue: Named[str | None] = text(Holds.LABEL)
    starts_at: Named[str | None] = text(Holds.NO_NAME)
    """The time of day in Norway, as 18:30."""
    link: Named[str | None] = text(Holds.LABEL)
    for_members: Named[bool] = Column(server_default=false())


events = define_table(
    "events",
    _Events,
    CheckConstraint("starts_on <= ends_on", name="dates"),
    Index("ix_events_starts_on", "starts_on", "id"),
    Index("ix_events_ends_on", "ends_on"),
)


class _MergedEvents(Columns):
    """The id of an event that was merged away, which leads to the event that stays."""

    id: Named[int] = Column(primary_key=True, autoincrement=False)
    event_id: Named[int] = reference("events")


merged_events = define_table("merged_events", _MergedEvents)


class _Exceptions(Numbered):
    """A player whom the host has let into the intermediate class. The grounds are private, and are not stored."""

    event_id: Named[int] = reference("events", index=True)
    player_id: Named[int] = player(Tie.OWNED)


exceptions = define_table("exceptions", _Exceptions)


class _EnteredStages(Numbered):
    """A stage for which an organiser has entered places, prizes, or the number of entrants."""

    event_id: Named[int] = reference("events", index=True)
    event_class: Named[str | None] = text(Holds.LABEL)
    stage: Named[str | None] = text(Holds.LABEL)
    entrants: Named[int | None]


entered_stages = define_table("entered_stages", _EnteredStages)


class _EnteredPlaces(Numbered):
    """A place or a prize that an organiser has entered for a stage."""

    stage_id: Named[int] = reference("entered_stages", index=True)
    place: Named[int]
    player_id: Named[int | None] = player(Tie.FACT, index=True)
    """Empty for a prize that goes to whoever has the place."""
    team: Named[str | None] = text(Holds.LABEL)
    prize: Named[str | None] = text(Holds.LABEL)


entered_places = define_table("entered_places", _EnteredPlaces, CheckConstraint("place >= 1", name="place"))


class _OfAClass(Numbered):
    """The columns of rows that belong to one class of an event."""

    event_id: Named[int] = reference("events", index=True)
    event_class: Named[str | None] = text(Holds.LABEL)


class _DeclaredStages(_OfAClass):
    """What the host says of a stage: its kind, its stage form, whether it is finished, and how it is to be drawn."""

    stage: Named[str | None] = text(Holds.LABEL)
    kind: Named[str | None] = text(Holds.NO_NAME)
    form: Named[str | None] = text(Holds.NO_NAME)
    finished: Named[bool]
    length: Named[int | None]
    final_length: Named[int | None]
    rounds: Named[int | None]
    advance: Named[int | None]
    seeded: Named[bool]
    single_final: Named[bool]


declared_stages = define_table("declared_stages", _DeclaredStages)


class _Entrants(_OfAClass):
    """A player whom the host has listed as an entrant of a class."""

    player_id: Named[int] = player(Tie.FACT, index=True)


entrants = define_table("entrants", _Entrants)


class _Withdrawals(_OfAClass):
    """A player who has left a class before being put out of it. The ids give the order in which they left."""

    player_id: Named[int] = player(Tie.FACT, index=True)


withdrawals = define_table("withdrawals", _Withdrawals)


class _SignUps(_OfAClass):
    """A player who means to come to an event. Only the host makes an entrant of one."""

    player_id: Named[int] = player(Tie.OWNED, index=True)


sign_ups = define_table("sign_ups", _SignUps)


class _Pairings(_OfAClass):
    """Two seats in a round that is drawn here. The columns are those of a `Pairing`, which explains them."""

    stage: Named[str | None] = text(Holds.LABEL)
    draw: Named[int]
    round: Named[int]
    slot: Named[int]
    first_id: Named[int | None] = player(Tie.FACT, index=True)
    first_from: Named[int | None]
    first_is_absent: Named[bool]
    second_id: Named[int | None] = player(Tie.FACT, index=True)
    second_from: Named[int | None]
    second_is_absent: Named[bool]
    is_final: Named[bool]
    table_number: Named[int | None]
    match_id: Named[int | None] = reference("matches", index=True)


pairings = define_table("pairings", _Pairings)


class _Byes(_OfAClass):
    """A round in which a player had a bye, or was absent."""

    stage: Named[str | None] = text(Holds.LABEL)
    round: Named[str | None] = text(Holds.LABEL)
    player_id: Named[int] = player(Tie.FACT, index=True)
    is_absent: Named[bool]
    import_id: Named[int | None] = reference("imports")


byes = define_table("byes", _Byes)


class _Titles(_OfAClass):
    """A title that a class is played for, with the symbol that lists print beside its holder."""

    title: Named[str] = text(Holds.LABEL)
    symbol: Named[str] = text(Holds.NO_NAME)


titles = define_table("titles", _Titles)


class _OfALeague(Numbered):
    """The columns of rows that belong to an event's team league."""

    event_id: Named[int] = reference("events", index=True)


class _Leagues(_OfALeague):
    """How the fixtures are counted in an event that has teams."""

    matches_per_fixture: Named[int]
    points_per_fixture: Named[int]


leagues = define_table("leagues", _Leagues)


class _Teams(_OfALeague):
    """A team of a league."""

    name: Named[str] = text(Holds.LABEL)


teams = define_table("teams", _Teams)


class _SquadMembers(_OfALeague):
    """A player in a team's squad. With a `last_day` and a `last_match_id`, the player has left it: see `Departure`."""

    team_id: Named[int] = reference("teams")
    player_id: Named[int] = player(Tie.FACT, index=True)
    last_day: Named[date | None]
    last_match_id: Named[int | None]


squad_members = define_table("squad_members", _SquadMembers)


class _ScheduledFixtures(_OfALeague):
    """A fixture that is drawn here. Its matches are found by their round and their players' teams."""

    round: Named[int]
    home_id: Named[int] = reference("teams")
    away_id: Named[int] = reference("teams")


scheduled_fixtures = define_table("scheduled_fixtures", _ScheduledFixtures)


class _PlacedEvents(Columns):
    """An event that is over, and whose appearances are stored. Any change to its matches or places deletes the row."""

    event_id: Named[int] = Column(primary_key=True, autoincrement=False)
    last_played: Named[date | None]
    is_decided: Named[bool]


placed_events = define_table("placed_events", _PlacedEvents, passing=True)


class _Appearances(Columns):
    """How one player did in one stage of an event that is over.

    The columns after `event_id` are those of an `Appearance`. Anonymising deletes these rows if it changes a label.
    """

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
    knows_entrants: Named[bool]


appearances = define_table(
    "appearances", _Appearances, Index("ix_appearances_player_id", "player_id", "is_title", "event_id"), passing=True
)
