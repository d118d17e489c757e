"""The columns of every export, defined once, and the files made from them."""

import dataclasses
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, astuple, dataclass, replace
from tempfile import SpooledTemporaryFile
from types import SimpleNamespace
from typing import IO, Literal, NamedTuple

from app.faults import Phrase, joined, phrase
from app.formats.tables.csv_file import write_csv
from app.formats.tables.table import Column, Table
from app.formats.tables.text_files import write_html, write_txt
from app.language import Language, LanguageCode, Period, language
from app.rating.formula import printed
from app.rating.listing import ListingRule
from app.services.events import Event
from app.services.lists.editions import Edition, EditionFacts, EditionRow
from app.services.lists.publishing import proof_of
from app.services.lists.rankings import Ranking, RankingRow
from app.services.lists.reports import ClubTable, EventReport
from app.services.matches import HistoryEntry
from app.services.players import PlayerCheckpoint
from app.services.seasons import SeriesTable
from app.services.tournaments import Draw
from app.tournament.appearances import Appearance

FileFormat = Literal["csv", "xlsx", "pdf", "txt", "html"]
PRINT_FORMATS: tuple[FileFormat, ...] = ("txt", "html", "pdf")
MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "pdf": "application/pdf",
    "txt": "text/plain; charset=utf-8",
    "html": "text/html; charset=utf-8",
}

BRACKETS_NOTE = phrase("Matches in brackets: not on the official list.")
_RANK = Column("rank", phrase("Rank"), "rank", short_heading=phrase("No."))
_ID = Column("player_id", phrase("Player id"), "whole", in_print=False)
_NAME = Column("name", phrase("Name"), "text")
_CLUB = Column("club", phrase("Club"), "text")
_CLASS = Column("event_class", phrase("Class"), "text")
_CHANGE = Column("rating_change", phrase("Rating change"), "change", short_heading=phrase("+/−"))
_LIST = (
    *(_RANK, _ID, _NAME, _CLUB),
    Column("rating", phrase("Rating"), "rating"),
    Column("matches", phrase("Matches"), "whole"),
    Column("last_played", phrase("Last played"), "date", in_print=False),
    Column("official", phrase("Official"), "flag", in_print=False),
)
_NATIONAL = Column("national_rank", phrase("National rank"), "whole", short_heading=phrase("Norway"))
_MOVEMENT = (
    Column("rank_change", phrase("Places moved"), "movement", short_heading=phrase("↕")),
    _CHANGE,
    Column("matches_played", phrase("Matches played"), "whole", in_print=False),
    Column("new", phrase("New"), "flag", in_print=False),
    Column("play_change", phrase("From play"), "change", in_print=False),
    Column("adjustment", phrase("From corrections"), "change", in_print=False),
)
_TALLY = (
    _RANK,
    _ID,
    _NAME,
    Column("wins", phrase("Wins"), "whole"),
    Column("losses", phrase("Losses"), "whole"),
    _CHANGE,
)


def _listing_notes(rule: ListingRule, official: bool) -> list[Phrase]:
    notes = [
        phrase(
            "The official list holds players with at least {matches:rated match|rated matches}, "
            "one of them in the last {years:year|years}.",
            matches=rule.min_matches,
            years=rule.active_years,
        ),
        phrase("Equal ratings share a rank."),
    ]
    return notes if official else [*notes, BRACKETS_NOTE]


def legend(rows: Iterable[RankingRow | EditionRow]) -> list[Phrase]:
    """What the symbols beside the names mean."""
    held = sorted({(row.symbol, row.title) for row in rows if row.symbol})
    return [phrase("{symbol} {title}.", symbol=symbol, title=title) for symbol, title in held]


def ranking_table(ranking: Ranking, search: str | None = None) -> Table:
    """The title and the file's name say which list it is, and whether it is only those who fit a search."""
    club, day = ranking.club or "", ranking.as_of.isoformat()
    title, file_name = phrase("Rating list"), phrase("ranking {club} {day}", club=club, day=day)
    if ranking.official:
        title, file_name = phrase("Official rating list"), phrase("official {name}", name=file_name)
    if club:
        title = phrase("{name}: {text}", name=club, text=title)
    subtitle = phrase("Ratings as of {day}", day=ranking.as_of)
    if search:
        subtitle, file_name = joined([title, subtitle], " · "), phrase("extract {name}", name=file_name)
        title = phrase("Those who fit “{text}”", text=search)
    return Table(
        title=title,
        subtitle=subtitle,
        file_name=file_name,
        columns=(*_LIST, _NATIONAL) if ranking.club else _LIST,
        rows=ranking.rows,
        notes=[*_listing_notes(ranking.rule, ranking.official), *legend(ranking.rows)],
    )


def edition_table(edition: Edition, rows: list[EditionRow]) -> Table:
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
        columns=(*_LIST, *_MOVEMENT),
        rows=rows,
        notes=[*notes, *legend(rows)],
    )


def proof_table(edition: Edition, rows: list[EditionRow]) -> Table:
    code = proof_of(edition, rows).code
    table, stamp = edition_table(edition, rows), phrase("PROOF {code} · not published", code=code)
    # A file without pages has the mark in a heading.
    name = replace(_NAME, heading=phrase("{name}: {text}", name=_NAME.heading, text=stamp), short_heading=_NAME.heading)
    return replace(
        table,
        columns=[name if each is _NAME else each for each in table.columns],
        stamp=stamp,
        file_name=phrase("proof {code} {title}", code=code, title=edition.title),
    )


def movers_table(edition: EditionFacts, words: Language) -> Table:
    groups = (
        (phrase("Biggest climbers"), edition.climbers),
        (phrase("Biggest fallers"), edition.fallers),
        (phrase("Most active"), edition.most_active),
        (phrase("Newcomers"), edition.newcomers),
        (phrase("Back on the list"), edition.returners),
    )
    played, is_split = (
        replace(_MOVEMENT[2], in_print=True),
        any(x.play_change is not None for _, own in groups for x in own),
    )
    by_play = [replace(_MOVEMENT[4], in_print=True)] if is_split else []

    def line(group: Phrase, row: EditionRow) -> SimpleNamespace:
        """One who has moved by play has played, also where a later edition has counted those matches."""
        count = {"matches_played": None} if row.play_change and not row.matches_played else {}
        return SimpleNamespace(group=words.say(group), **asdict(row) | count)

    return Table(
        title=edition.title,
        subtitle=phrase("Since {title}", title=edition.previous_title) if edition.previous_title else "",
        file_name=phrase("movers"),
        columns=(Column("group", phrase("Group"), "text"), _NAME, _CLUB, _LIST[4], _CHANGE, *by_play, played),
        rows=[line(group, row) for group, rows in groups for row in rows],
    )


def history_table(player: str, entries: Sequence[HistoryEntry], checkpoints: Sequence[PlayerCheckpoint]) -> Table:
    def line(entry: HistoryEntry) -> SimpleNamespace:
        fields = {each.name: getattr(entry, each.name) for each in dataclasses.fields(entry)}
        score = "–".join(map(str, entry.score)) if entry.score else None
        return SimpleNamespace(**fields | {"opponent": entry.opponent.name, "score": score})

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
        rows=[line(entry) for entry in entries],
        notes=[
            phrase(
                "A checkpoint on {day} sets the rating to {rating}, after {matches:match|matches}.",
                day=x.date,
                rating=printed(x.rating),
                matches=x.matches,
            )
            for x in checkpoints
        ],
    )


def event_table(report: EventReport) -> Table:
    event, notes = report.event, [phrase("In the order of the places. Wins and losses count rated matches only.")]
    notes.append(phrase("The national ranks are those as the first day began."))
    rows = [row for each in report.classes for row in each.players]
    if upset := report.biggest_upset:
        names = {row.player_id: row.name for row in rows}
        notes.append(
            phrase(
                "Biggest upset: {winner} beat {loser}, with a chance of {chance} %.",
                winner=names.get(upset.winner.id, upset.winner.name),
                loser=names.get(upset.loser.id, upset.loser.name),
                chance=printed((upset.winner.expected or 0) * 100),
            )
        )
    return Table(
        title=event.name,
        subtitle=phrase("{day}", day=Period(event.starts_on, event.ends_on)),
        file_name=phrase("results {name} {day}", name=event.name, day=event.starts_on.isoformat()),
        columns=(*_TALLY[:3], _CLASS, *_TALLY[3:], _NATIONAL),
        rows=rows,
        notes=notes,
    )


class _PlaceRow(NamedTuple):
    event_class: str | None
    stage: str | None
    place: int | None
    player_id: int
    name: str
    wins: int
    losses: int
    team: str | None
    prize: str | None


def results_table(draw: Draw) -> Table:
    stages = ((each, stage) for each in draw.classes for stage in each.stages)
    rows = [_PlaceRow(each.name, stage.name, *astuple(x)) for each, stage in stages for x in each.placings_in(stage)]
    return replace(_places_table(draw.event, rows), draws=draw.classes)


def places_table(event: Event, places: Sequence[tuple[Appearance, str]]) -> Table:
    """`results_table` without the brackets."""
    rows = [
        _PlaceRow(x.event_class, x.stage, x.place, x.player_id, name, x.wins, x.losses, x.team, x.prize)
        for x, name in places
    ]
    return _places_table(event, rows)


def _places_table(event: Event, rows: list[_PlaceRow]) -> Table:
    return Table(
        title=event.name,
        subtitle=phrase("{day}", day=Period(event.starts_on, event.ends_on)),
        file_name=phrase("places {name} {day}", name=event.name, day=event.starts_on.isoformat()),
        columns=(
            *(_CLASS, Column("stage", phrase("Stage"), "text"), Column("place", phrase("Place"), "rank")),
            *_TALLY[1:5],
            *(Column("team", phrase("Team"), "text"), Column("prize", phrase("Prize"), "text")),
        ),
        rows=rows,
    )


def club_table(table: ClubTable) -> Table:
    period = phrase("{day}", day=Period(table.since or table.until, table.until))
    return Table(
        title=table.club.name,
        subtitle=period if table.since else phrase("Up to {until}", until=table.until),
        file_name=phrase("results {name} {day}", name=table.club.name, day=table.until.isoformat()),
        columns=_TALLY,
        rows=table.players,
        notes=[phrase("Rated matches only. Equally many wins share a rank.")],
    )


def series_table(table: SeriesTable) -> Table:
    series, day = table.series, table.as_of
    return Table(
        title=series.name,
        subtitle=phrase("Points as of {day}", day=day)
        if day
        else phrase("{day}", day=Period(series.since, series.until)),
        file_name=phrase("points {name} {day}", name=series.name, day=day.isoformat() if day else ""),
        columns=(
            *_TALLY[:3],
            Column("points", phrase("Points"), "points"),
            Column("events", phrase("Events"), "whole"),
        ),
        rows=table.rows,
        notes=[*series.rule.as_rule().in_words(), phrase("Equal points share a rank.")],
    )


@dataclass(frozen=True, slots=True)
class Export:
    file_name: str
    media_type: str
    content: IO[bytes]
    """At its start. A large file lies on disk, and closing it removes it."""


def render(table: Table, file_format: FileFormat, lang: LanguageCode) -> Export:
    words, content = language(lang), SpooledTemporaryFile(4 << 20)  # noqa: SIM115
    if file_format == "xlsx":  # These libraries are loaded only by a worker that needs them.
        from app.formats.tables.xlsx_file import write_xlsx as write
    elif file_format == "pdf" and table.draws:
        from app.formats.tables.draws_pdf import write_draws as write
    elif file_format == "pdf":
        from app.formats.tables.pdf_file import write_pdf as write
    else:
        write = {"csv": write_csv, "txt": write_txt, "html": write_html}[file_format]
    write(table, words, content)
    content.seek(0)
    return Export(f"{file_stem(words.say(table.file_name))}.{file_format}", MEDIA_TYPES[file_format], content)


def file_stem(text: str) -> str:
    """Only letters, digits and hyphens, and short enough for any file system."""
    return "-".join(re.findall(r"\w+", text.lower())).encode()[:120].decode(errors="ignore")
