"""The columns of the exports, defined once.

Each function named `…_table` lays out one kind of list as a `Table`, and reads no database. `rendering` writes it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, astuple, fields, replace
from datetime import date
from types import SimpleNamespace
from typing import NamedTuple

from app.faults import Phrase, join_phrases, phrase
from app.formats.tables.table import Column, Table
from app.language import Language, Period
from app.rating.formula import round_as_printed
from app.rating.regulation import ListingRule
from app.services.events import Event
from app.services.lists import league_tables
from app.services.lists.editions import Edition, EditionFacts, EditionRow
from app.services.lists.publishing import proof_of
from app.services.lists.rankings import Ranking, RankingRow
from app.services.lists.reports import ClubTable, EventReport
from app.services.matches import HistoryEntry
from app.services.players import PlayerCheckpoint
from app.services.seasons import SeriesTable
from app.services.tournaments import Draw
from app.tournament.appearances import Appearance

BRACKETS_NOTE = phrase("Matches in brackets: not on the official list.")

_RANK = Column("rank", phrase("Rank"), "rank", short_heading=phrase("No."))
_ID = Column("player_id", phrase("Player id"), "whole", in_print=False)
_NAME = Column("name", phrase("Name"), "text")
_CLUB = Column("club", phrase("Club"), "text")
_CLASS = Column("event_class", phrase("Class"), "text")
_RATING = Column("rating", phrase("Rating"), "rating")
_CHANGE = Column("rating_change", phrase("Rating change"), "change", short_heading=phrase("+/−"))
_PLAY_CHANGE = Column("play_change", phrase("From play"), "change", in_print=False)
_MATCHES_PLAYED = Column("matches_played", phrase("Matches played"), "whole", in_print=False)
_NATIONAL_RANK = Column("national_rank", phrase("National rank"), "whole", short_heading=phrase("Norway"))
_WINS = Column("wins", phrase("Wins"), "whole")
_LOSSES = Column("losses", phrase("Losses"), "whole")
_LIST_COLUMNS = (
    _RANK,
    _ID,
    _NAME,
    _CLUB,
    _RATING,
    Column("matches", phrase("Matches"), "whole"),
    Column("last_played", phrase("Last played"), "date", in_print=False),
    Column("official", phrase("Official"), "flag", in_print=False),
)
_RANK_CHANGE = Column("rank_change", phrase("Places moved"), "movement", short_heading=phrase("↕"))
_MOVEMENT_COLUMNS = (
    _RANK_CHANGE,
    _CHANGE,
    _MATCHES_PLAYED,
    Column("new", phrase("New"), "flag", in_print=False),
    _PLAY_CHANGE,
    Column("adjustment", phrase("From corrections"), "change", in_print=False),
)


# Rankings and editions.


def ranking_table(ranking: Ranking, search: str | None = None) -> Table:
    """Return a ranking as a table for export.

    The title and the file's name say which list it is, and whether it is only those who fit a search.
    """
    title = phrase("Rating list")
    subtitle = phrase("Ratings as of {day}", day=ranking.as_of)
    file_name = phrase("ranking {club} {day}", club=ranking.club or "", day=ranking.as_of.isoformat())
    columns: Sequence[Column] = _LIST_COLUMNS
    if ranking.official:
        title = phrase("Official rating list")
        file_name = phrase("official {name}", name=file_name)
    if ranking.club:
        title = phrase("{name}: {text}", name=ranking.club, text=title)
        columns = (*_LIST_COLUMNS, _NATIONAL_RANK)
    if search:
        subtitle = join_phrases([title, subtitle], " · ")
        title = phrase("Those who fit “{text}”", text=search)
        file_name = phrase("extract {name}", name=file_name)
    return Table(
        title=title,
        subtitle=subtitle,
        file_name=file_name,
        columns=columns,
        rows=ranking.rows,
        notes=[*_listing_notes(ranking.rule, ranking.official), *legend(ranking.rows)],
    )


def add_movement_columns(table: Table, since: date) -> Table:
    """Return a ranking's table with columns for the movement since a day, and a note that explains them."""
    note = phrase("Arrows show places moved, and +/− the rating change, since {title}.", title=since)
    return replace(table, columns=(*table.columns, _RANK_CHANGE, _CHANGE), notes=[*table.notes, note])


def edition_table(edition: Edition, rows: list[EditionRow]) -> Table:
    """Return an edition as a table for export, with the movement since the edition before."""
    notes = _listing_notes(edition.listing_rule, edition.official)
    if edition.previous_title:
        notes.append(
            phrase("Arrows show places moved, and +/− the rating change, since {title}.", title=edition.previous_title)
        )
    if edition.previous_withdrawn:
        notes.append(phrase("That edition has been withdrawn since."))
    return Table(
        title=edition.title,
        subtitle=phrase("Ratings as of {day}", day=edition.as_of),
        file_name=phrase("ranking {club} {day}", club=edition.title, day=edition.as_of.isoformat()),
        columns=(*_LIST_COLUMNS, *_MOVEMENT_COLUMNS),
        rows=rows,
        notes=[*notes, *legend(rows)],
        namesakes=_published_labels(rows),
    )


def _published_labels(rows: Iterable[EditionRow]) -> dict[int, str]:
    """Return the labels that told namesakes apart when these rows were published, by player id."""
    return {row.player_id: row.label for row in rows if row.label}


def proof_table(edition: Edition, rows: list[EditionRow]) -> Table:
    """Return an unpublished edition as a table for export, stamped as a proof with its code."""
    code = proof_of(edition, rows).code
    stamp = phrase("PROOF {code} · not published", code=code)
    # A file without pages has the stamp in a heading.
    stamped_heading = phrase("{name}: {text}", name=_NAME.heading, text=stamp)
    stamped_name = replace(_NAME, heading=stamped_heading, short_heading=_NAME.heading)
    table = edition_table(edition, rows)
    return replace(
        table,
        columns=[stamped_name if column is _NAME else column for column in table.columns],
        stamp=stamp,
        file_name=phrase("proof {code} {title}", code=code, title=edition.title),
    )


def movers_table(edition: EditionFacts, words: Language) -> Table:
    """Return an edition's climbers, fallers, most active players, newcomers and returners as one table for export."""
    groups = (
        (phrase("Biggest climbers"), edition.climbers),
        (phrase("Biggest fallers"), edition.fallers),
        (phrase("Most active"), edition.most_active),
        (phrase("Newcomers"), edition.newcomers),
        (phrase("Back on the list"), edition.returners),
    )
    lines = [_mover_line(words.say(group), row) for group, rows in groups for row in rows]
    columns = [Column("group", phrase("Group"), "text"), _NAME, _CLUB, _RATING, _CHANGE]
    if any(line.play_change is not None for line in lines):
        columns.append(replace(_PLAY_CHANGE, in_print=True))
    columns.append(replace(_MATCHES_PLAYED, in_print=True))
    subtitle: Phrase | str = ""
    if edition.previous_title:
        subtitle = phrase("Since {title}", title=edition.previous_title)
    labels = _published_labels(row for _, rows in groups for row in rows)
    return Table(
        title=edition.title,
        subtitle=subtitle,
        file_name=phrase("movers"),
        columns=columns,
        rows=lines,
        namesakes=labels,
    )


def legend(rows: Iterable[RankingRow | EditionRow]) -> list[Phrase]:
    """Return a note for each symbol that stands beside a name in the rows, which says what title it means."""
    held = sorted({(row.symbol, row.title) for row in rows if row.symbol})
    return [phrase("{symbol} {title}.", symbol=symbol, title=title) for symbol, title in held]


def _listing_notes(rule: ListingRule, official: bool) -> list[Phrase]:
    """Return the notes under a list, which say who is on the official list and how ranks are shared."""
    notes = [
        phrase(
            "The official list holds players with at least {matches:rated match|rated matches}, "
            "one of them in the last {years:year|years}.",
            matches=rule.min_matches,
            years=rule.active_years,
        ),
        phrase("Equal ratings share a rank."),
    ]
    if not official:
        notes.append(BRACKETS_NOTE)
    return notes


def _mover_line(group: str, row: EditionRow) -> SimpleNamespace:
    """Return an edition's row as a line in a group of the movers' table."""
    line = SimpleNamespace(group=group, **asdict(row))
    if row.play_change and not row.matches_played:
        # One who has moved by play has played, also where a later edition has counted those matches. So 0 is not shown.
        line.matches_played = None
    return line


# A player's history.


def history_table(player: str, entries: Sequence[HistoryEntry], checkpoints: Sequence[PlayerCheckpoint]) -> Table:
    """Return a player's matches as a table for export, with a note for each checkpoint. `player` is the name."""
    notes = [
        phrase(
            "A checkpoint on {day} sets the rating to {rating}, after {matches:match|matches}.",
            day=checkpoint.date,
            rating=round_as_printed(checkpoint.rating),
            matches=checkpoint.matches,
        )
        for checkpoint in checkpoints
    ]
    return Table(
        title=player,
        subtitle=phrase("History"),
        file_name=phrase("history {name}", name=player),
        columns=(
            Column("match_id", phrase("Match"), "whole", in_print=False),
            Column("played_on", phrase("Date"), "date"),
            Column("event", phrase("Event"), "text"),
            Column("round", phrase("Round"), "text"),
            Column("opponent", phrase("Opponent"), "text"),
            Column("length", phrase("Length"), "whole"),
            Column("won", phrase("Won"), "flag"),
            Column("score", phrase("Score"), "text"),
            Column("rating_before", phrase("Before"), "rating", in_print=False),
            Column("opponent_rating", phrase("Opponent's rating"), "rating", in_print=False),
            Column("expected", phrase("Chance"), "figure", in_print=False),
            Column("experience", phrase("Experience"), "whole", in_print=False),
            Column("k", phrase("K"), "figure", in_print=False),
            Column("change", phrase("Rating change"), "change", short_heading=phrase("+/−")),
            Column("rating_after", phrase("Rating"), "rating"),
        ),
        rows=[_history_line(entry) for entry in entries],
        notes=notes,
    )


def _history_line(entry: HistoryEntry) -> SimpleNamespace:
    """Return an entry of a history with its opponent and its score as text."""
    line = SimpleNamespace(**{each.name: getattr(entry, each.name) for each in fields(entry)})
    line.opponent = entry.opponent.name
    line.opponent_id = entry.opponent.id
    if entry.score:
        line.score = "–".join(map(str, entry.score))
    return line


# Events, clubs and series.


class _PlaceRow(NamedTuple):
    """One player's place in one stage of an event."""

    event_class: str | None
    stage: str | None
    place: int | None
    player_id: int
    name: str
    wins: int | None
    losses: int | None
    team: str | None
    prize: str | None


def event_table(report: EventReport) -> Table:
    """Return an event's report as a table for export, with the biggest upset as a note."""
    event = report.event
    rows = [row for class_report in report.classes for row in class_report.players]
    from_matches = [replace(column, in_print=report.matches > 0) for column in (_WINS, _LOSSES, _CHANGE)]
    notes = [phrase("The national ranks are those as the first day began.")]
    if report.matches:
        notes.insert(0, phrase("In the order of the places. Wins and losses count rated matches only."))
    if upset := report.biggest_upset:
        names = {row.player_id: row.name for row in rows}
        notes.append(
            phrase(
                "Biggest upset: {winner} beat {loser}, with a chance of {chance} %.",
                winner=names.get(upset.winner.id, upset.winner.name),
                loser=names.get(upset.loser.id, upset.loser.name),
                chance=round_as_printed((upset.winner.expected or 0) * 100),
            )
        )
    lines = [SimpleNamespace(**asdict(row)) for row in rows]
    if not report.matches:  # We have only its places, so a zero would be untrue.
        for line in lines:
            line.wins = line.losses = None
    return Table(
        title=event.name,
        subtitle=phrase("{day}", day=Period(event.starts_on, event.ends_on)),
        file_name=phrase("results {name} {day}", name=event.name, day=event.starts_on.isoformat()),
        columns=(_RANK, _ID, _NAME, _CLASS, *from_matches, _NATIONAL_RANK),
        rows=lines,
        notes=notes,
    )


def results_table(draw: Draw) -> Table:
    """Return the places in each stage of an event as a table for export, with its brackets or its league."""
    rows = [
        _PlaceRow(event_class.name, stage.name, *astuple(placing))
        for event_class in draw.classes
        for stage in event_class.stages
        for placing in event_class.placings_in(stage)
    ]
    return replace(_table_of_places(draw.event, rows), draws=draw.classes, further=league_tables.tables_of(draw))


def places_table(event: Event, places: Sequence[tuple[Appearance, str]]) -> Table:
    """Return an event's places, each given with its player's name, as a table for export without brackets."""
    rows = [
        _PlaceRow(
            event_class=appearance.event_class,
            stage=appearance.stage,
            place=appearance.place,
            player_id=appearance.player_id,
            name=name,
            wins=appearance.wins,
            losses=appearance.losses,
            team=appearance.team,
            prize=appearance.prize,
        )
        for appearance, name in places
    ]
    return _table_of_places(event, rows)


def _table_of_places(event: Event, rows: list[_PlaceRow]) -> Table:
    """Return a table with the title and columns of an event's places, and these rows.

    Wins and losses are blank for one whose matches we do not have, and are not printed if we have nobody's.
    """
    has_matches = any(row.wins or row.losses for row in rows)
    rows = [row if row.wins or row.losses else row._replace(wins=None, losses=None) for row in rows]
    return Table(
        title=event.name,
        subtitle=phrase("{day}", day=Period(event.starts_on, event.ends_on)),
        file_name=phrase("places {name} {day}", name=event.name, day=event.starts_on.isoformat()),
        columns=(
            _CLASS,
            Column("stage", phrase("Stage"), "text"),
            Column("place", phrase("Place"), "rank"),
            _ID,
            _NAME,
            replace(_WINS, in_print=has_matches),
            replace(_LOSSES, in_print=has_matches),
            Column("team", phrase("Team"), "text"),
            Column("prize", phrase("Prize"), "text"),
        ),
        rows=rows,
    )


def club_table(table: ClubTable) -> Table:
    """Return a club's results in a period as a table for export."""
    if table.since:
        subtitle = phrase("{day}", day=Period(table.since, table.until))
    else:
        subtitle = phrase("Up to {until}", until=table.until)
    return Table(
        title=table.club.name,
        subtitle=subtitle,
        file_name=phrase("results {name} {day}", name=table.club.name, day=table.until.isoformat()),
        columns=(_RANK, _ID, _NAME, _WINS, _LOSSES, _CHANGE),
        rows=table.players,
        notes=[phrase("Rated matches only. Equally many wins share a rank.")],
    )


def series_table(table: SeriesTable) -> Table:
    """Return the points of a series as a table for export, with its rule as notes.

    The count of events is not printed where all the points were entered by hand.
    """
    series = table.series
    if table.as_of:
        subtitle = phrase("Points as of {day}", day=table.as_of)
        day_in_file_name = table.as_of.isoformat()
    else:
        subtitle = phrase("{day}", day=Period(series.since, series.until))
        day_in_file_name = ""
    columns = [
        _RANK,
        _ID,
        _NAME,
        Column("points", phrase("Points"), "points"),
        Column("events", phrase("Events"), "whole", in_print=bool(table.occasions)),
    ]
    if series.rule.qualify:
        columns.append(Column("qualifies", phrase("To the final"), "flag"))
    return Table(
        title=series.name,
        subtitle=subtitle,
        file_name=phrase("points {name} {day}", name=series.name, day=day_in_file_name),
        columns=columns,
        rows=table.rows,
        notes=[*series.rule.as_rule().in_words(), phrase("Equal points share a rank."), *provisional_notes(table)],
    )


def provisional_notes(table: SeriesTable) -> list[Phrase]:
    """Return a note that names the events whose points depend on a field that is not known, if there are any."""
    if not table.provisional:
        return []
    names = ", ".join(occasion.event or "" for occasion in table.provisional)
    return [
        phrase(
            "Counted as the smallest field that it can be, since the number of entrants is not known: {names}.",
            names=names,
        )
    ]
