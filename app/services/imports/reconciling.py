"""Compare our rating list of a day with a printed one, say why they differ, and adopt the printed one if asked.

Comparing stores nothing, and holds no lock. Adopting makes the list the checkpoints of its day. That is an import, so
it has a receipt and can be undone.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import IO, NamedTuple

from pydantic import Field
from sqlalchemy import select

from app.db import tables
from app.faults import Fault, InvalidError, Phrase, excerpt, fault, phrase, questions_among, refuse_errors, warning
from app.formats.findings import JsonFault, JsonQuestions
from app.formats.sheets.dates import DateOrder
from app.formats.sheets.fields import MAX_LISTED, RowFaults
from app.formats.sheets.printed_list import PrintedList, PrintedRow, read_printed_list
from app.names import norwegian_order
from app.rating.replay import Checkpoint, Result
from app.rating.suspects import History, PrintedFigures, Suspect, SuspectKind
from app.rating.tracing import MOST_MISCOUNTED, trace
from app.rules.result import check_date
from app.services import clubs, ledger, players
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Archive, Reading, Writing
from app.services.core.fields import Day, Label, Reason
from app.services.imports import player_lists, receipts
from app.services.imports.receipts import Receipt
from app.services.lists import rankings
from app.services.players import KnownPlayer

_MOST_UNEXPLAINED_COUNTS = 10
"""How many players are named for a count of matches that no suspect explains."""
_MOST_CHARACTERS_OF_NAMES = 600
_MATCHES_GAINED_BY_MENDING = {"missing": 1, "doubled": -1, "swapped": 0}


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
class Alternative:
    """Another match whose wrong winner would explain the differences about as well. The stored winner is first."""

    player_ids: list[int]
    names: list[str]
    match_id: int
    url: str
    played_on: date

    def in_words(self) -> Phrase:
        """Return words that name the match."""
        return phrase("{one}'s win over {other} on {day}", one=self.names[0], other=self.names[1], day=self.played_on)


@dataclass(frozen=True, slots=True)
class Suggestion:
    """A fault in our matches that would explain some of the differences.

    `url` is the page of the match, or of the pair's matches. One id alone means that the opponent is unknown.
    """

    kind: SuspectKind
    player_ids: list[int]
    names: list[str]
    match_id: int | None
    url: str
    played_on: date | None = None
    start_rating: float | None = None
    alternatives: list[Alternative] = field(default_factory=list)

    def in_words(self) -> Phrase:
        """Return the suggestion as a sentence."""
        if self.kind == "start_rating":
            return phrase(
                "Most newcomers are off in the same direction. The start rating may have been {rating}.",
                rating=self.start_rating,
            )
        is_opponent_unknown = len(self.names) < 2
        if is_opponent_unknown and self.kind == "missing":
            return phrase(
                "{name} has fewer matches here than in print. We cannot tell against whom.", name=self.names[0]
            )
        if is_opponent_unknown:
            return phrase("{name} has more matches here than in print. We cannot tell which.", name=self.names[0])
        pair = {"one": self.names[0], "other": self.names[1]}
        if self.kind == "missing":
            return phrase("A match between {one} and {other} may be missing.", **pair)
        if self.kind == "doubled":
            return phrase("{one}'s win over {other} on {day} may be one too many.", **pair, day=self.played_on)
        if self.alternatives:
            return phrase(
                "One of several matches may have the wrong winner. They fit about equally well, so check them all, "
                "beginning with {one}'s win over {other} on {day}.",
                **pair,
                day=self.played_on,
            )
        return phrase("{one}'s win over {other} on {day} may have the wrong winner.", **pair, day=self.played_on)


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


class _NamedRow(NamedTuple):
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


def reconcile(
    archive: Archive, actor: Actor, accepted: Collection[str], file: PrintedList, options: ListOptions
) -> Reconciliation:
    """Compare a printed list with ours, and then adopt it if the options say so, each in a transaction of its own.

    The comparison that is returned is from before the adopting.
    """
    with archive.preview(actor, accepted) as tx:
        comparison = compare(tx, file, options)
    if not options.adopt or options.dry_run:
        return comparison
    with archive.writing(actor, accepted) as tx:
        receipt = adopt(tx, file, options)
    return replace(comparison, id=receipt.id, warnings=receipt.warnings, questions=[])


def compare(tx: Writing, file: PrintedList, options: ListOptions) -> Reconciliation:
    """Return how a printed list differs from ours of the same day, with the faults that would explain it.

    Refuses as `check` does, and a list with faulty rows. It stores nothing, so `tx` may be one that cannot write.
    """
    check(tx, options)
    identified = _identify_players(tx, file, options)
    printed = identified.by_player
    ours = _our_list(tx, options.as_of)
    official = _is_official(options, ours, printed)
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
        suggestions = _suggest_causes(tx, options.as_of, figures, differing, file.decimals)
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


def adopt(tx: Writing, file: PrintedList, options: ListOptions) -> Receipt:
    """Store a printed list's figures as checkpoints at the end of its day, rate again, and return the receipt.

    Where the list has no count or no day last played, a player keeps ours. One who has never had a club gets the
    printed one. Refuses as `check` does, a list with faulty rows, and options without a reason.
    """
    check(tx, options)
    if not options.reason:
        raise InvalidError(fault("required", "Adopting a list needs a reason, for the audit log.", field="reason"))
    import_id = receipts.add_import(tx)
    ratings_before = receipts.RatingsBefore.read(tx)
    tx = replace(tx, import_id=import_id)
    day = options.as_of

    faults = _check_rows(file, [_NamedRow(row, row.row, "") for row in file.rows], day)  # No player is known yet.
    sound_rows = [row for row in file.rows if row.row not in faults.by_row]
    listed = players.find_or_add_players(tx, [(row.row, row.who) for row in sound_rows], options, faults)
    adopted = [
        (row, listed.found[row.who])
        for row in sound_rows
        if row.who in listed.found and row.who not in listed.possible_namesakes
    ]
    _check_rows(file, [_NamedRow(row, player.id, player.name) for row, player in adopted], day)

    printed_clubs = {player.id: row.club for row, player in adopted if row.club}
    filled_ids = _fill_in_clubs(tx, printed_clubs)
    checkpoints = _as_checkpoints(tx, adopted, day)
    warnings = [*file.warnings, *listed.warnings, *_warn_if_day_has_checkpoints(tx, day)]
    with ledger.updating_statements(tx, "checkpoint"):
        players.store_checkpoints(tx, checkpoints, options.source)
        warnings += _warn_of_players_on_one_list(tx, options, {player.id: player.name for _, player in adopted})
        warnings += _warn_of_other_clubs(tx, printed_clubs, day)
        receipt = Receipt(import_id, tx.now, file.name, "checkpoints", new_players=listed.new, warnings=warnings)
        receipt.checkpoints = len(checkpoints)
        receipt.rating_changes = ratings_before.largest_changes(tx)
        filled = {str(player_id): ["club_id"] for player_id in filled_ids}
        receipts.store(tx, import_id, receipt, {"filled": filled}, options.reason)
    return receipt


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
            named_rows.append(_NamedRow(row, player.id, player.name))
        elif player.code == "unknown_player":
            named_rows.append(_NamedRow(row, row.who, row.who.name or ""))
    faults = _check_rows(file, named_rows, options.as_of)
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


def _check_rows(file: PrintedList, rows: list[_NamedRow], day: date) -> RowFaults:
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


def _our_list(tx: Writing, day: date) -> dict[int, rankings.RankingRow]:
    """Return the rows of our live list at the end of a day, by player."""
    return {row.player_id: row for row in rankings.ranking(tx, as_of=day).rows}


def _is_official(options: ListOptions, ours: Mapping[int, rankings.RankingRow], printed: Iterable[int]) -> bool:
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


# Why the figures differ.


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


def _suggest_causes(
    tx: Reading, day: date, figures: dict[int, PrintedFigures], differing: list[ComparedRow], decimals: int
) -> list[Suggestion]:
    """Return the faults that would bring our ratings nearer to the printed ones, and then the unexplained counts."""
    suggestions = [
        _suggestion_from(tx, suspect, day)
        for suspect in trace(_read_history(tx, day), figures, _rounding_tolerance(decimals))
    ]
    explained = Counter[int]()
    for suggestion in suggestions:
        for player_id in suggestion.player_ids:
            explained[player_id] += _MATCHES_GAINED_BY_MENDING[suggestion.kind]

    unexplained = []
    for row in differing:
        player_id = row.player_id or 0
        still_lacking = _matches_we_lack(row) - explained[player_id]
        if still_lacking and row.printed_matches is not None:
            kind: SuspectKind = "missing" if still_lacking > 0 else "doubled"
            url = f"/matches?player_id={player_id}&until={day}"
            unexplained.append(Suggestion(kind, [player_id], [row.name], None, url))
    return suggestions + unexplained[:_MOST_UNEXPLAINED_COUNTS]


def _suggestion_from(tx: Reading, suspect: Suspect, day: date) -> Suggestion:
    """Return a suspected fault as the user is told of it: with names, and the address of a page to check."""
    if suspect.kind == "start_rating":
        start_rating = tx.regulations.oldest_first[0].start_rating + suspect.shift
        return Suggestion(suspect.kind, [], [], None, "/regulations", start_rating=start_rating)
    match_id, winner, loser, _ = suspect.result
    pair = [winner, loser]
    if suspect.kind == "missing":
        pair.sort()
    name_of = players.names_of(tx, pair)
    names = [name_of[player_id] for player_id in pair]
    if match_id:
        alternatives = [_alternative_from(tx, other) for other in suspect.alternatives]
        url = f"/matches/{match_id}"
        return Suggestion(suspect.kind, pair, names, match_id, url, suspect.day, alternatives=alternatives)
    one, other = pair
    return Suggestion(suspect.kind, pair, names, None, f"/matches?player_id={one}&opponent_id={other}&until={day}")


def _alternative_from(tx: Reading, swap: Suspect) -> Alternative:
    """Return another swap that fits about as well, with its names and the address of its match."""
    match_id, winner, loser, _ = swap.result
    name_of = players.names_of(tx, [winner, loser])
    return Alternative([winner, loser], [name_of[winner], name_of[loser]], match_id, f"/matches/{match_id}", swap.day)


def _read_history(tx: Reading, day: date) -> History:
    """Read all that a replay up to the end of the day needs."""
    results: list[Result] = []
    days: list[date] = []
    for batch, batch_days in ledger.tail(tx, ledger.BEGINNING):
        end = bisect_right(batch_days, day)
        results += batch[:end]
        days += batch_days[:end]
        if end < len(batch):
            break
    start_ratings = dict(tx.db.execute(select(tables.players.c.id, tables.players.c.start_rating)).all())
    return History(start_ratings, tx.regulations, ledger.checkpoints_until(tx, day), results, days)


# The steps of adopting.


def _as_checkpoints(tx: Writing, adopted: list[tuple[PrintedRow, KnownPlayer]], day: date) -> list[Checkpoint]:
    """Return each row as a checkpoint at the end of the day, with our own count and last day where it has none."""
    states = ledger.states_before(tx, ledger.end_of(day), [player.id for _, player in adopted])
    ours = {state.player_id: state for state in states}
    return [
        Checkpoint(
            holds_from=day + timedelta(1),
            is_opening=False,
            id=0,
            player_id=player.id,
            rating=row.rating,
            matches=ours[player.id].matches if row.matches is None else row.matches,
            last_played=row.last_played or ours[player.id].last_played or day,
        )
        for row, player in adopted
    ]


def _fill_in_clubs(tx: Writing, printed_clubs: Mapping[int, str]) -> list[int]:
    """Give the printed club to each player who has never had one, as a member list does, and return their ids.

    A club that we lack is added.
    """
    histories = players.former_clubs(tx)
    without_club = select(tables.players.c.id).where(tables.players.c.club_id.is_(None), ~tables.players.c.anonymised)
    filled_ids = [
        player_id
        for player_id in tx.db.scalars(without_club.order_by(tables.players.c.id)).all()
        if player_id in printed_clubs and not histories[player_id]
    ]
    club_names = dict.fromkeys(printed_clubs[player_id] for player_id in filled_ids)
    club_ids = {name: clubs.find_or_add(tx, clubs.NewClub(name=name)) for name in club_names}
    for player_id in filled_ids:
        tx.update(tables.players, player_id, club_id=club_ids[printed_clubs[player_id]])
    return filled_ids


def _warn_of_other_clubs(tx: Writing, printed_clubs: Mapping[int, str], day: date) -> Iterator[Fault]:
    """Yield a warning that names those who are in another club on our list of the day. A list dates no transfer."""
    club_ids = {name: clubs.id_of(tx, name) for name in set(printed_clubs.values())}
    names = [
        row.name
        for player_id, row in _our_list(tx, day).items()
        if player_id in printed_clubs and (row.club_id is None or row.club_id != club_ids[printed_clubs[player_id]])
    ]
    if names:
        yield warning(
            "club_differs",
            "The printed club is not ours of that day for: {names}. To transfer one, edit the player.",
            names=excerpt(", ".join(names), _MOST_CHARACTERS_OF_NAMES),
        )


def _warn_if_day_has_checkpoints(tx: Writing, day: date) -> Iterator[Fault]:
    """Yield a warning if checkpoints are stored for the end of this day already."""
    holds_from_next_day = tables.checkpoints.c.holds_from == day + timedelta(1)
    if players.checkpoints_where(tx, holds_from_next_day, ~tables.checkpoints.c.is_opening):
        yield warning(
            "date_taken",
            "There were checkpoints on {day} already. This list goes before them until it is undone.",
            day=day,
        )


def _warn_of_players_on_one_list(tx: Writing, options: ListOptions, printed: dict[int, str]) -> Iterator[Fault]:
    """Yield warnings that name the players who are still on only one of the two lists, after the adopting.

    A checkpoint only sets figures. Who is on our list follows from those, and from the players' marks.
    """
    ours = _our_list(tx, options.as_of)
    if _is_official(options, ours, printed):
        ours = {player_id: row for player_id, row in ours.items() if row.official}
    only_in_print = [name for player_id, name in printed.items() if player_id not in ours]
    only_ours = [row.name for player_id, row in ours.items() if player_id not in printed]
    if only_in_print:
        yield warning(
            "not_on_our_list",
            "Still not on our list of that day: {names}. Each one's page says why.",
            names=excerpt(", ".join(only_in_print), _MOST_CHARACTERS_OF_NAMES),
        )
    if only_ours:
        yield warning(
            "not_on_the_printed_list",
            "Only on our list of that day: {names}. To take one off the lists, edit the player.",
            names=excerpt(", ".join(only_ours), _MOST_CHARACTERS_OF_NAMES),
        )
