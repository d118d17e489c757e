"""The columns of every export, defined once, and the files made from them."""

import re
from dataclasses import astuple, dataclass
from tempfile import SpooledTemporaryFile
from typing import IO, Literal, NamedTuple

from app.faults import Phrase, phrase
from app.formats.tables.csv_file import write_csv
from app.formats.tables.table import Column, Table
from app.language import LanguageCode, Period, language
from app.rating.formula import printed
from app.rating.listing import ListingRule
from app.services.lists.editions import Edition, EditionRow
from app.services.lists.event_reports import EventReport
from app.services.lists.rankings import Ranking
from app.services.lists.reports import ClubTable
from app.services.seasons import SeriesTable
from app.services.tournaments import Draw

FileFormat = Literal["csv", "xlsx", "pdf"]
MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "pdf": "application/pdf",
}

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
    return notes if official else [*notes, phrase("Matches in brackets: not on the official list.")]


def ranking_table(ranking: Ranking) -> Table:
    title = phrase("Official rating list") if ranking.official else phrase("Rating list")
    return Table(
        title=ranking.club or title,
        subtitle=phrase("Ratings as of {day}", day=ranking.as_of),
        file_name=phrase("ranking {club} {day}", club=ranking.club or "", day=ranking.as_of.isoformat()),
        columns=(*_LIST, _NATIONAL) if ranking.club else _LIST,
        rows=ranking.rows,
        notes=_listing_notes(ranking.rule, ranking.official),
    )


def edition_table(edition: Edition, rows: list[EditionRow]) -> Table:
    notes = _listing_notes(edition.listing_rule, edition.official)
    if edition.previous_id:
        notes.append(phrase("Arrows show places moved, and +/− the rating change, since the edition before."))
    return Table(
        title=edition.title,
        subtitle=phrase("Ratings as of {day}", day=edition.as_of),
        file_name=phrase("ranking {club} {day}", club=edition.title, day=edition.as_of.isoformat()),
        columns=(*_LIST, *_MOVEMENT),
        rows=rows,
        notes=notes,
    )


def event_table(report: EventReport) -> Table:
    event, notes = report.event, [phrase("In the order of the places. Wins and losses count rated matches only.")]
    if upset := report.biggest_upset:
        notes.append(
            phrase(
                "Biggest upset: {winner} beat {loser}, with a chance of {chance} %.",
                winner=upset.winner.name,
                loser=upset.loser.name,
                chance=printed((upset.winner.expected or 0) * 100),
            )
        )
    return Table(
        title=event.name,
        subtitle=phrase("{day}", day=Period(event.starts_on, event.ends_on)),
        file_name=phrase("results {name} {day}", name=event.name, day=event.starts_on.isoformat()),
        columns=(*_TALLY[:3], _CLASS, *_TALLY[3:]),
        rows=[row for each in report.classes for row in each.players],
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
    event = draw.event
    return Table(
        title=event.name,
        subtitle=phrase("{day}", day=Period(event.starts_on, event.ends_on)),
        file_name=phrase("places {name} {day}", name=event.name, day=event.starts_on.isoformat()),
        columns=(
            *(_CLASS, Column("stage", phrase("Stage"), "text"), Column("place", phrase("Place"), "rank")),
            *_TALLY[1:5],
            *(Column("team", phrase("Team"), "text"), Column("prize", phrase("Prize"), "text")),
        ),
        rows=[
            _PlaceRow(each.name, stage.name, *astuple(placing))
            for each in draw.classes
            for stage in each.stages
            for placing in stage.placings
        ],
        draws=draw.classes,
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
        write = write_csv
    write(table, words, content)
    content.seek(0)
    stem = "-".join(re.findall(r"\w+", words.say(table.file_name).lower()))[:120]
    return Export(f"{stem}.{file_format}", MEDIA_TYPES[file_format], content)
