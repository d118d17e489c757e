"""The records in words: what each is called, how its value is written, and the table for a file."""

from dataclasses import asdict
from datetime import date
from types import SimpleNamespace

from app.faults import Phrase, phrase
from app.formats.tables.table import Column, Table
from app.language import Language, LanguageCode, language
from app.rating.formula import round_as_printed
from app.services import players
from app.services.core.archive import Reading
from app.services.lists.records import RecordChoice, RecordName, RecordRow, Records, count_records
from app.services.lists.rendering import PRINT_FORMATS

TITLES: dict[RecordName, Phrase] = {
    "peak": phrase("Highest rating after a match"),
    "win_streak": phrase("Most wins in a row"),
    "matches": phrase("Most rated matches"),
    "upset": phrase("Least chance that won"),
    "days_at_the_top": phrase("Most days at the top"),
}


def format_value(row: RecordRow, words: Language) -> str:
    """Return a row's value as it is printed: a rating, a chance in percent, or a count."""
    if row.record == "peak":
        return words.decimal(round_as_printed(row.value))
    if row.record == "upset":
        return f"{words.decimal(round_as_printed(row.value * 100))}\u00a0%"
    return str(int(row.value))


def describe(records: Records) -> Phrase:
    """Return a line that says which club and period the records are of."""
    period = phrase("All time, up to {day}", day=records.as_of)
    if records.year:
        period = phrase("The year {year}", year=str(records.year))
    if records.club:
        return phrase("{name}: {text}", name=records.club, text=period)
    return period


def notes_on(records: Records) -> list[Phrase]:
    """Return the notes under the records, which say what is counted."""
    notes = [phrase("Only rated matches count. The date is the day on which the figure was reached.")]
    if records.club:
        notes.append(phrase("Players count while they were members, and the top is that of the club's official list."))
    else:
        notes.append(phrase("The top is first place on the official list at the end of a day."))
    return notes


def records_table(tx: Reading, choice: RecordChoice, as_of: date, lang: LanguageCode, file_format: str) -> Table:
    """Count the records, and return them as one table for a file of this format.

    In print, the values are written out and namesakes have labels. A spreadsheet has numbers and ids instead, and in
    English it names each record as JSON does.
    """
    records = tx.remember_past(
        as_of, ("records", choice.year, choice.club_id), lambda: count_records(tx, choice, as_of)
    )
    words = language(lang)
    is_printed = file_format in PRINT_FORMATS
    labels = players.namesake_labels(tx)
    lines = []
    for row in records.rows:
        line = SimpleNamespace(**asdict(row), stage=row.record)  # Ranks and `top` start anew in each stage.
        if is_printed or lang != "en":
            line.record = words.say(TITLES[row.record])
        if is_printed:
            line.name = labels.get(row.player_id, row.name)
            line.opponent = labels.get(row.opponent_id or 0, row.opponent)
            line.value = format_value(row, words)
        lines.append(line)
    columns = [
        Column("record", phrase("Kind of record"), "text"),
        Column("rank", phrase("Rank"), "rank", short_heading=phrase("No.")),
        Column("player_id", phrase("Player id"), "whole", in_print=False),
        Column("name", phrase("Name"), "text"),
        Column("value", phrase("Value"), "text" if is_printed else "exact"),
        Column("date", phrase("Date"), "date"),
        Column("match_id", phrase("Match id"), "whole", in_print=False),
        Column("opponent", phrase("Opponent"), "text"),
    ]
    return Table(
        title=phrase("Records"),
        subtitle=describe(records),
        file_name=phrase("records {club} {year}", club=records.club or "", year=str(records.year or "")),
        columns=columns,
        rows=lines,
        notes=notes_on(records),
    )
