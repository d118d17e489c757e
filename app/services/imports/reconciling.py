"""Compare our rating list of a day with a printed one. It stores nothing, and holds no lock.

`suggestions` says why they differ, and `adopting` makes the printed one ours.
"""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import IO, NamedTuple

from pydantic import Field

from app.faults import Fault, InvalidError, Phrase, fault, phrase, questions_among, refuse_errors, warning
from app.formats.findings import JsonFault, JsonQuestions
from app.formats.sheets.dates import DateOrder
from app.formats.sheets.fields import MAX_LISTED, RowFaults
from app.formats.sheets.printed_list import PrintedList, PrintedRow, read_printed_list
from app.names import norwegian_order
from app.rating.suspects import PrintedFigures
from app.rating.tracing import MOST_MISCOUNTED
from app.rules.result import check_date
from app.services import players
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Label, Reason
from app.services.imports import player_lists
from app.services.imports.suggestions import CountGap, Suggestion, suggest_causes
from app.services.lists import rankings
from app.services.players import KnownPlayer


class ListOptions(players.SheetOptions):
    """How to read a printed list, and whether to adopt it."""

    as_of: Day = Field(description="The list stands at the end of this day.")
    official: bool | None = Field(
        default=None,
        description="Whether it is the official list. If left out, the one of our two that it is most like.",
    )
    date_order: DateOrder | None = Field(default=None, description="For the days last played.")
    adopt: bool = Field(default=False, description="Make the list that day's checkpoints.")
    source: Label | None = Field(default=None, description="What the list is called, for the players' pages.")
    reason: Reason | None = Field(default=None, description="Needed for adopting.")


@dataclass(frozen=True, slots=True)
class ComparedRow:
    """One player's figures, in print and in our list.

    The figures are null for the list that the player is not on. `player_id` is null for a name that we lack.
    """

    player_id: int | None
    name: str
    printed_rating: float | None
    rating: float | None
    printed_matches: int | None
    matches: int | None


@dataclass(frozen=True, slots=True)
class Reconciliation:
    """How a printed list compares with ours.

    `compared` counts the players who are on both lists. `rows` are those who differ, and those on only one.
    """

    as_of: date
    official: bool
    decimals: int
    compared: int
    equal: int
    rows: list[ComparedRow]
    suggestions: list[Suggestion]
    warnings: list[JsonFault]
    questions: JsonQuestions = field(default_factory=list)
    """What must be answered before the list can be adopted."""
    id: int | None = None
    """The import that adopting it has made. It is undone as other imports are."""

    def in_words(self) -> Phrase:
        """Return a sentence that says how many of the players agree."""
        return phrase(
            "On both lists: {compared:player|players}. Equal to {decimals:decimal|decimals}: {equal}.",
            equal=self.equal,
            compared=self.compared,
            decimals=self.decimals,
        )


class NamedRow(NamedTuple):
    """A printed row, with what tells its player from all others."""

    printed: PrintedRow
    identity: Hashable
    name: str


class _IdentifiedRows(NamedTuple):
    """The sound rows of a printed list, once their names are looked up."""

    by_player: dict[int, PrintedRow]
    unknown: list[PrintedRow]
    """Those whose names we lack."""
    warnings: list[Fault]


def read(file: IO[bytes], name: str, options: ListOptions) -> PrintedList:
    """Read a file as a printed rating list. It needs no database."""
    return read_printed_list(file, name, options.layout, options.date_order)


def check(tx: Writing, options: ListOptions) -> None:
    """Refuse a user who may not set ratings, and a date that no list can have."""
    tx.actor.authorise(Permission.SET_RATINGS)
    refuse_errors(check_date(options.as_of, tx.today, "as_of"))


def compare(tx: Writing, file: PrintedList, options: ListOptions) -> Reconciliation:
    """Return how a printed list differs from ours of the same day, with the faults that would explain it.

    Refuses as `check` does, and a list with faulty rows. It stores nothing, so `tx` may be one that cannot write.
    """
    check(tx, options)
    identified = _identify_players(tx, file, options)
    printed = identified.by_player
    ours = our_list(tx, options.as_of)
    official = is_official(options, ours, printed)
    on_both = [
        ComparedRow(
            player_id, ours[player_id].name, row.rating, ours[player_id].rating, row.matches, ours[player_id].matches
        )
        for player_id, row in printed.items()
        if player_id in ours
    ]
    differing = [row for row in on_both if not _agrees(row, file.decimals)]
    on_one = [*_only_in_print(tx, identified, ours), *_only_on_our_list(ours, printed, official=official)]
    suggestions = []
    if differing:
        figures = {
            player_id: PrintedFigures(row.rating, row.matches)
            for player_id, row in printed.items()
            if player_id in ours
        }
        gaps = [
            CountGap(row.player_id or 0, row.name, _matches_we_lack(row))
            for row in differing
            if row.printed_matches is not None
        ]
        suggestions = suggest_causes(tx, options.as_of, figures, gaps, _rounding_tolerance(file.decimals))
    return Reconciliation(
        as_of=options.as_of,
        official=official,
        decimals=file.decimals,
        compared=len(on_both),
        equal=len(on_both) - len(differing),
        rows=sorted([*differing, *on_one], key=_largest_difference_first),
        suggestions=suggestions,
        warnings=[*identified.warnings, *_warn_if_many_counts_differ(on_both, options.as_of)],
        questions=questions_among(tx.questions),
    )


# Who is on which list.


def _identify_players(tx: Writing, file: PrintedList, options: ListOptions) -> _IdentifiedRows:
    """Look up the player of each printed row, and ask about the names that are in doubt.

    Refuses faulty rows unless the options skip them. A name that we lack is no fault here.
    """
    first_rows = {row.who: row.row for row in reversed(file.rows)}
    lookup = players.look_up_names(tx, first_rows, options, may_create=options.create_players)
    meant = [(row, lookup.meant[row.who]) for row in _without_namesakes(tx, file.rows, lookup)]
    named_rows = []
    for row, player in meant:
        if isinstance(player, KnownPlayer):
            named_rows.append(NamedRow(row, player.id, player.name))
        elif player.code == "unknown_player":
            named_rows.append(NamedRow(row, row.who, row.who.name or ""))
    faults = check_rows(file, named_rows, options.as_of)
    for row, player in meant:
        if not isinstance(player, Fault):
            continue
        if player.code != "unknown_player":
            faults.add(row.row, player)
        elif player.choices and not options.skip_faulty and len(tx.questions) < MAX_LISTED:
            tx.ask(player.at(row=row.row))
    row_count = len(file.rows) + len(file.faults.by_row)
    faults.raise_unless_skipped(skip_faulty=options.skip_faulty, has_sound_rows=len(faults.by_row) < row_count)

    warnings = [
        *file.warnings,
        *players.ask_who_is_meant(tx, lookup, list(lookup.new_keys)),
        *players.left_out_warnings(faults),
    ]
    identified = _IdentifiedRows({}, [], warnings)
    for row, player in meant:
        if row.row in faults.by_row:
            continue
        if isinstance(player, KnownPlayer) and player.id > 0:
            identified.by_player[player.id] = row
        else:
            identified.unknown.append(row)
    return identified


def _without_namesakes(tx: Writing, rows: list[PrintedRow], lookup: players.PlayerLookup) -> list[PrintedRow]:
    """Return the rows, except each that may be a namesake's while another row has the same player."""
    namesakes = players.possible_namesakes(tx, lookup)
    rows_of_player = Counter(lookup.meant[row.who] for row in rows)
    return [row for row in rows if row.who not in namesakes or rows_of_player[lookup.meant[row.who]] == 1]


def check_rows(file: PrintedList, rows: list[NamedRow], day: date) -> RowFaults:
    """Return the file's faults together with those of the days last played. Refuses two rows with the same player."""
    faults = RowFaults(dict(file.faults.by_row))
    first_rows: dict[Hashable, int] = {}
    for row, identity, name in rows:
        first_row = first_rows.setdefault(identity, row.row)
        if first_row != row.row:
            raise InvalidError(player_lists.repeated_player(name, first_row).at(row=row.row))
        if not row.last_played:
            continue
        faults.add(row.row, *check_date(row.last_played, date.max, "last_played"))
        if row.last_played > day:
            late = fault("invalid_value", "{day} is after the date of the list. Check both.", day=row.last_played)
            faults.add(row.row, late.at(field="last_played"))
    return faults


def our_list(tx: Writing, day: date) -> dict[int, rankings.RankingRow]:
    """Return the rows of our live list at the end of a day, by player."""
    return {row.player_id: row for row in rankings.ranking(tx, as_of=day).rows}


def is_official(options: ListOptions, ours: Mapping[int, rankings.RankingRow], printed: Iterable[int]) -> bool:
    """Return whether the printed list is an official one: as the options say, or if its players are more like that.

    That decides only who is told of as being on one list alone.
    """
    if options.official is not None:
        return options.official
    printed_ids = set(printed)
    official_ids = {player_id for player_id, row in ours.items() if row.official}
    return len(official_ids ^ printed_ids) < len(ours.keys() ^ printed_ids)


def _only_in_print(tx: Reading, identified: _IdentifiedRows, ours: Mapping[int, object]) -> Iterator[ComparedRow]:
    """Yield the printed rows that our list lacks: those of unknown names, and then those of stored players."""
    for row in identified.unknown:
        yield ComparedRow(None, row.who.name or f"#{row.who.number}", row.rating, None, row.matches, None)
    for player_id, name in players.names_of(tx, identified.by_player.keys() - ours.keys()).items():
        row = identified.by_player[player_id]
        yield ComparedRow(player_id, name, row.rating, None, row.matches, None)


def _only_on_our_list(
    ours: Mapping[int, rankings.RankingRow], printed: Collection[int], *, official: bool
) -> Iterator[ComparedRow]:
    """Yield the rows of our official or live list whose players are not printed."""
    for player_id, row in ours.items():
        if player_id not in printed and (row.official or not official):
            yield ComparedRow(player_id, row.name, None, row.rating, None, row.matches)


# How the figures differ.


def _agrees(row: ComparedRow, decimals: int) -> bool:
    """Return whether our rating rounds to the printed one, and the counts of matches are equal where one is printed."""
    gap = abs((row.rating or 0) - (row.printed_rating or 0))
    return gap <= _rounding_tolerance(decimals) and row.printed_matches in (None, row.matches)


def _rounding_tolerance(decimals: int) -> float:
    """Return how far a rating may lie from its printed figure. One that lies half-way may be rounded either way."""
    return 0.5 * 10.0**-decimals + 1e-9


def _largest_difference_first(row: ComparedRow) -> tuple[object, ...]:
    """Return a sort key: first the rows that differ, by how much, then those only in print, and last only ours."""
    name = norwegian_order(row.name)
    if row.rating is None:
        return 1, -(row.printed_rating or 0), name
    if row.printed_rating is None:
        return 2, -row.rating, name
    return 0, -abs(row.rating - row.printed_rating), name


def _matches_we_lack(row: ComparedRow) -> int:
    """Return how many more matches a player has in print than here, or 0 if no count is printed."""
    if row.printed_matches is None:
        return 0
    return row.printed_matches - (row.matches or 0)


def _warn_if_many_counts_differ(on_both: list[ComparedRow], day: date) -> Iterator[Fault]:
    """Yield a warning if most players have another count of matches, by more than a few wrong matches would explain."""
    gaps = [abs(_matches_we_lack(row)) for row in on_both if _matches_we_lack(row)]
    if len(gaps) > max(len(on_both) / 2, 2) and sum(gaps) > MOST_MISCOUNTED:
        yield warning(
            "many_counts_differ",
            "{count} players have another number of matches than ours on {day}. "
            "Check the date of the list, and that all results up to it are entered.",
            count=len(gaps),
            day=day,
        )
