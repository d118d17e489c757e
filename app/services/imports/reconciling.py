"""Compare our list of a day with a printed one, and say why they differ. Nothing is stored, and no lock is held."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import IO

from pydantic import Field
from sqlalchemy import select

from app.db import tables
from app.db.rows import ImportRow
from app.faults import Fault, InvalidError, Phrase, excerpt, fault, phrase, questions_among, refuse_errors, warning
from app.formats.findings import JsonFault, JsonQuestions
from app.formats.sheets.dates import DateOrder
from app.formats.sheets.fields import MAX_LISTED, RowFaults
from app.formats.sheets.printed_list import PrintedList, PrintedRow, read_printed_list
from app.names import norwegian_order
from app.rating.replay import Checkpoint, Result
from app.rating.suspects import History, PrintedFigures, SuspectKind
from app.rating.tracing import MOST_MISCOUNTED, trace
from app.rules.result import check_date
from app.services import ledger, players
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Archive, Reading, Writing
from app.services.core.fields import Day, Label, Reason
from app.services.imports import receipts
from app.services.imports.receipts import Receipt
from app.services.lists import rankings
from app.services.players import KnownPlayer


class ListOptions(players.SheetOptions):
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
    """The figures are null for the list that the player is not on. `player_id` is null for a name that we lack."""

    player_id: int | None
    name: str
    printed_rating: float | None
    rating: float | None
    printed_matches: int | None
    matches: int | None


@dataclass(frozen=True, slots=True)
class Suggestion:
    """`url` is the page of the match, or of the pair's matches. One id alone means that the opponent is unknown."""

    kind: SuspectKind
    player_ids: list[int]
    names: list[str]
    match_id: int | None
    url: str
    played_on: date | None = None
    start_rating: float | None = None

    def in_words(self) -> Phrase:
        if self.kind == "start_rating":
            return phrase(
                "Most newcomers are off in the same direction. The start rating may have been {rating}.",
                rating=self.start_rating,
            )
        if not self.names[1:] and self.kind == "missing":
            return phrase(
                "{name} has fewer matches here than in print. We cannot tell against whom.", name=self.names[0]
            )
        if not self.names[1:]:
            return phrase("{name} has more matches here than in print. We cannot tell which.", name=self.names[0])
        pair = {"one": self.names[0], "other": self.names[1]}
        if self.kind == "missing":
            return phrase("A match between {one} and {other} may be missing.", **pair)
        if self.kind == "doubled":
            return phrase("{one}'s win over {other} on {day} may be one too many.", **pair, day=self.played_on)
        return phrase("{one}'s win over {other} on {day} may have the wrong winner.", **pair, day=self.played_on)


@dataclass(frozen=True, slots=True)
class Reconciliation:
    """`compared` counts the players who are on both lists. `rows` are those who differ, and those on only one."""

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
        return phrase(
            "{equal} of the {compared:player|players} who are on both lists agree, to {decimals:decimal|decimals}.",
            equal=self.equal,
            compared=self.compared,
            decimals=self.decimals,
        )


def read(file: IO[bytes], name: str, options: ListOptions) -> PrintedList:
    return read_printed_list(file, name, options.layout, options.date_order)


def check(tx: Writing, options: ListOptions) -> None:
    tx.actor.authorise(Permission.SET_RATINGS)
    refuse_errors(check_date(options.as_of, tx.today, "as_of"))


def row_faults(file: PrintedList, meant: list[tuple[PrintedRow, object, str]], day: date) -> RowFaults:
    """`meant` has each row with what tells its player from others, and the name."""
    faults, first_rows = RowFaults(dict(file.faults.by_row)), dict[object, int]()
    for each, key, name in meant:
        if (first := first_rows.setdefault(key, each.row)) != each.row:
            twice = fault(
                "repeated_player",
                "{name} is also in row {first}. If they are two people, give each a member number.",
                name=name,
                first=first,
            )
            raise InvalidError(twice.at(row=each.row))
        faults.add(each.row, *check_date(each.last_played, date.max, "last_played") if each.last_played else ())
        if each.last_played and each.last_played > day:
            late = fault("invalid_value", "{day} is after the date of the list. Check both.", day=each.last_played)
            faults.add(each.row, late.at(field="last_played"))
    return faults


def _without_namesakes(tx: Writing, rows: list[PrintedRow], lookup: players.PlayerLookup) -> list[PrintedRow]:
    """A row that may be a namesake's is not compared, if another row has the player."""
    namesakes = players.possible_namesakes(tx, lookup)
    counts = Counter(lookup.meant[each.who] for each in rows)
    return [each for each in rows if each.who not in namesakes or counts[lookup.meant[each.who]] == 1]


def _identified(
    tx: Writing, file: PrintedList, options: ListOptions
) -> tuple[dict[int, PrintedRow], list[PrintedRow], list[Fault]]:
    """The rows by player, those whose names we lack, and the warnings."""
    lookup = players.look_up_names(
        tx, {x.who: x.row for x in reversed(file.rows)}, options, may_create=options.create_players
    )
    meant = [(each, lookup.meant[each.who]) for each in _without_namesakes(tx, file.rows, lookup)]
    keyed = [
        (x, who.id, who.name) if isinstance(who, KnownPlayer) else (x, x.who, x.who.name or "") for x, who in meant
    ]
    faults = row_faults(
        file,
        [
            each
            for each, (_, who) in zip(keyed, meant, strict=True)
            if isinstance(who, KnownPlayer) or who.code == "unknown_player"
        ],
        options.as_of,
    )
    for each, who in meant:
        if isinstance(who, Fault) and who.code != "unknown_player":
            faults.add(each.row, who)
        elif isinstance(who, Fault) and not options.skip_faulty and len(tx.questions) < MAX_LISTED:
            tx.ask(*[who.at(row=each.row)] if who.choices else [])
    faults.raise_unless_skipped(
        skip_faulty=options.skip_faulty, has_sound_rows=len(faults.by_row) < len(file.rows) + len(file.faults.by_row)
    )
    warnings = [
        *file.warnings,
        *players.ask_who_is_meant(tx, lookup, list(lookup.new_keys)),
        *players.left_out_warnings(faults),
    ]
    sound = [(each, who) for each, who in meant if each.row not in faults.by_row]
    known = {who.id: each for each, who in sound if isinstance(who, KnownPlayer) and who.id > 0}
    return known, [each for each, who in sound if isinstance(who, Fault) or who.id < 0], warnings


def compare(tx: Writing, file: PrintedList, options: ListOptions) -> Reconciliation:
    """`tx` may be one that cannot write."""
    check(tx, options)
    known, unknown, warnings = _identified(tx, file, options)
    ours = {row.player_id: row for row in rankings.ranking(tx, as_of=options.as_of).rows}
    official = is_official(options, ours, known)
    rows = [ComparedRow(None, x.who.name or f"#{x.who.number}", x.rating, None, x.matches, None) for x in unknown]
    for key, name in players.names_of(tx, known.keys() - ours.keys()).items():
        rows.append(ComparedRow(key, name, known[key].rating, None, known[key].matches, None))
    only_ours = (row for key, row in ours.items() if key not in known and (row.official or not official))
    rows += (ComparedRow(x.player_id, x.name, None, x.rating, None, x.matches) for x in only_ours)
    both = [
        ComparedRow(key, ours[key].name, x.rating, ours[key].rating, x.matches, ours[key].matches)
        for key, x in known.items()
        if key in ours
    ]
    differing = [row for row in both if not _agrees(row, file.decimals)]
    warnings += _about_the_date(both, options.as_of)
    figures = {key: PrintedFigures(x.rating, x.matches) for key, x in known.items() if key in ours}
    return Reconciliation(
        *(options.as_of, official, file.decimals, len(both), len(both) - len(differing)),
        sorted([*differing, *rows], key=_largest_first),
        list(_suggestions(tx, options.as_of, figures, differing, file.decimals)) if differing else [],
        warnings,
        questions_among(tx.questions),
    )


def _about_the_date(both: list[ComparedRow], day: date) -> Iterator[Fault]:
    gaps = [
        abs((x.printed_matches or 0) - (x.matches or 0)) for x in both if x.printed_matches not in (None, x.matches)
    ]
    if len(gaps) > max(len(both) / 2, 2) and sum(gaps) > MOST_MISCOUNTED:
        yield warning(
            "many_counts_differ",
            "{count} players have another number of matches than ours on {day}. "
            "Check the date of the list, and that all results up to it are entered.",
            count=len(gaps),
            day=day,
        )


def is_official(options: ListOptions, ours: Mapping[int, rankings.RankingRow], printed: Iterable[int]) -> bool:
    """Which of our two lists to set it against. That decides only who is told of as being on one list alone."""
    listed, ids = {key for key, row in ours.items() if row.official}, set(printed)
    return len(listed ^ ids) < len(ours.keys() ^ ids) if options.official is None else options.official


def _agrees(row: ComparedRow, decimals: int) -> bool:
    """A figure that lies half-way may have been rounded either way."""
    gap = abs((row.rating or 0) - (row.printed_rating or 0))
    return gap <= _slack(decimals) and row.printed_matches in (None, row.matches)


def _slack(decimals: int) -> float:
    return 0.5 * 10.0**-decimals + 1e-9


def _largest_first(row: ComparedRow) -> tuple[object, ...]:
    if row.rating is None or row.printed_rating is None:
        return 1, row.rating is not None, -(row.rating or row.printed_rating or 0), norwegian_order(row.name)
    return 0, False, -abs(row.rating - row.printed_rating), norwegian_order(row.name)


def _history(tx: Reading, day: date) -> History:
    results, days = list[Result](), list[date]()
    for some, their_days in ledger.tail(tx, ledger.BEGINNING):
        results += some[: (end := bisect_right(their_days, day))]
        days += their_days[:end]
        if end < len(some):
            break
    starts = dict(tx.db.execute(select(tables.players.c.id, tables.players.c.start_rating)).all())
    return History(starts, tx.regulations, ledger.checkpoints_until(tx, day), results, days)


def _suggestions(
    tx: Reading, day: date, figures: dict[int, PrintedFigures], differing: list[ComparedRow], decimals: int
) -> Iterator[Suggestion]:
    """After what the trials have found come the counts that they leave unexplained."""
    lacking = Counter(
        {
            row.player_id or 0: (row.printed_matches or 0) - (row.matches or 0)
            for row in differing
            if row.printed_matches is not None
        }
    )
    for each in trace(_history(tx, day), figures, _slack(decimals)):
        if each.kind == "start_rating":
            start = tx.regulations.oldest_first[0].start_rating + each.shift
            yield Suggestion(each.kind, [], [], None, "/regulations", start_rating=start)
            continue
        match_id, pair = each.result[0] or None, list(each.result[1:3])
        pair = pair if each.kind != "missing" else sorted(pair)
        names = players.names_of(tx, pair)
        url = f"/matches/{match_id}" if match_id else f"/matches?player_id={pair[0]}&opponent_id={pair[1]}&until={day}"
        yield Suggestion(each.kind, pair, [names[key] for key in pair], match_id, url, each.day if match_id else None)
        lacking.update({key: {"missing": -1, "doubled": 1, "swapped": 0}[each.kind] for key in pair if key in figures})
    for row in [row for row in differing if lacking[row.player_id or 0] and row.printed_matches is not None][:10]:
        kind: SuspectKind = "missing" if lacking[key := row.player_id or 0] > 0 else "doubled"
        yield Suggestion(kind, [key], [row.name], None, f"/matches?player_id={key}&until={day}")


def reconcile(
    archive: Archive, actor: Actor, accepted: Collection[str], file: PrintedList, options: ListOptions
) -> Reconciliation:
    """Compare, and adopt if that is asked for. The comparison is from before the adopting."""
    with archive.preview(actor, accepted) as tx:
        found = compare(tx, file, options)
    if not options.adopt or options.dry_run:
        return found
    with archive.writing(actor, accepted) as tx:
        receipt = adopt(tx, file, options)
    return replace(found, id=receipt.id, warnings=receipt.warnings, questions=[])


def adopt(tx: Writing, file: PrintedList, options: ListOptions) -> Receipt:
    """Where the list has no count or no day last played, a player keeps ours."""
    check(tx, options)
    if not options.reason:
        raise InvalidError(fault("required", "Adopting a list needs a reason, for the audit log.", field="reason"))
    import_id = tx.add(ImportRow(0, **tx.actor.as_reporter, at=tx.now, undone=False, receipt={}))
    tx, day, changes = replace(tx, import_id=import_id), options.as_of, receipts.RatingChanges(tx)
    faults = row_faults(file, [(each, each.row, "") for each in file.rows], day)
    rows = [each for each in file.rows if each.row not in faults.by_row]
    listed = players.find_or_add_players(tx, [(each.row, each.who) for each in rows], options, faults)
    meant = [(each, listed.found[each.who]) for each in rows if each.who in listed.found]
    meant = [(each, who) for each, who in meant if each.who not in listed.possible_namesakes]
    row_faults(file, [(each, who.id, who.name) for each, who in meant], day)
    then = {x.player_id: x for x in ledger.states_before(tx, ledger.end_of(day), [who.id for _, who in meant])}
    checkpoints = [
        Checkpoint(
            *(day + timedelta(1), False, 0, who.id, each.rating),
            then[who.id].matches if each.matches is None else each.matches,
            each.last_played or then[who.id].last_played or day,
        )
        for each, who in meant
    ]
    warnings = [*file.warnings, *listed.warnings]
    if players.checkpoints_where(
        tx, tables.checkpoints.c.holds_from == day + timedelta(1), ~tables.checkpoints.c.is_opening
    ):
        warnings.append(
            warning(
                "date_taken",
                "There were checkpoints on {day} already. This list goes before them until it is undone.",
                day=day,
            )
        )
    with ledger.updating_statements(tx, "checkpoint"):
        players.store_checkpoints(tx, checkpoints, options.source)
        warnings += _what_still_differs(tx, options, {who.id: who.name for _, who in meant})
        receipt = Receipt(import_id, tx.now, file.name, "checkpoints", new_players=listed.new, warnings=warnings)
        receipt.checkpoints, receipt.rating_changes = len(checkpoints), changes.largest(tx)
        receipts.keep(tx, import_id, receipt, {}, options.reason)
    return receipt


def _what_still_differs(tx: Writing, options: ListOptions, printed: dict[int, str]) -> Iterator[Fault]:
    """A checkpoint sets figures. Who is on the list follows from those, and from the players' marks."""
    ours = {x.player_id: x for x in rankings.ranking(tx, as_of=options.as_of).rows}
    if is_official(options, ours, printed):
        ours = {key: row for key, row in ours.items() if row.official}
    if lacking := [name for key, name in printed.items() if key not in ours]:
        yield warning(
            "not_on_our_list",
            "Still not on our list of that day: {names}. Each one's page says why.",
            names=excerpt(", ".join(lacking), 600),
        )
    if surplus := [row.name for key, row in ours.items() if key not in printed]:
        yield warning(
            "not_on_the_printed_list",
            "Only on our list of that day: {names}. To take one off the lists, edit the player.",
            names=excerpt(", ".join(surplus), 600),
        )
