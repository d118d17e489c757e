"""A statement's lines in words. They name no user and no reason.

A line tells of a match as that line's change left it, whatever has happened to the match since. The players have their
present names.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple

from sqlalchemy import exists, select

from app.db import bulk, tables
from app.faults import Phrase, phrase
from app.formats.tables.table import Column, Table
from app.language import Language, LanguageCode, language
from app.rating.formula import round_as_printed
from app.services import players
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.archive import Cause, MatchAction, Reading
from app.services.core.fields import MAX_ID
from app.services.ledger import counts
from app.services.lists.corrections import describe_change_to_player
from app.services.lists.past_results import MatchHistories, NamedPlayer, PastResult, name_players
from app.services.lists.statements import StatementChoice, StatementLine, statement

_MOST_MATCHES_NAMED = 12
_MATCH_ACTIONS: dict[str, MatchAction] = {
    Action.CORRECT: "corrected",
    Action.VOID: "voided",
    Action.RESTORE: "restored",
}

_WITHOUT_A_MATCH: dict[tuple[str, bool], Phrase] = {
    ("match", True): phrase("A match of their own was entered."),
    ("match", False): phrase("An earlier match between two others was entered."),
    ("correction", True): phrase("A match of their own was corrected, voided or restored."),
    ("correction", False): phrase("A start rating or a stored figure was corrected."),
    ("import", True): phrase("An import brought or changed matches of their own."),
    ("import", False): phrase("An import changed earlier matches or balances."),
    ("merge", True): phrase("A merge moved or voided matches of their own."),
    ("merge", False): phrase("Two records of one player or event were merged."),
    ("checkpoint", False): phrase("A checkpoint of their own or of another player was entered or taken back."),
    ("regulation", False): phrase("The regulations were changed."),
    ("brought_forward", False): phrase("Brought forward: everything before the statement began."),
}
"""By a line's cause, and whether it concerns a match of the player's own."""


class Sentence(NamedTuple):
    """One thing that a line says, with the address of the page that shows more."""

    text: Phrase
    path: str | None = None


@dataclass(frozen=True, slots=True)
class ToldLine:
    """A line of a statement with its sentences."""

    line: StatementLine
    sentences: list[Sentence]

    @property
    def is_small(self) -> bool:
        """Return whether it would be printed as 0.0, and is neither an opening nor about the player's own match."""
        return not (self.line.own or self.line.is_opening) and round_as_printed(abs(self.line.change)) == 0


class _OwnMatch(NamedTuple):
    """What a change did to one of the player's matches."""

    match_id: int
    action: MatchAction
    gain: float


def tell(
    tx: Reading, player_id: int, lines: Sequence[StatementLine], words: Language, *, is_own: bool = False
) -> list[ToldLine]:
    """Return a player's lines with their sentences. A statement that `is_own` calls the player "you"."""
    own_matches = _read_own_matches(tx, lines)
    named_ids = {each.match_id for own in own_matches.values() for each in own[:_MOST_MATCHES_NAMED]}
    named_ids |= {match_id for line in lines for match_id in (line.match_id, line.via_match_id) if match_id}
    teller = _Teller(
        player_id,
        MatchHistories(tx, named_ids),
        _tell_changes_to_players(tx, lines),
        _imports_with_matches(tx, lines),
        words,
        is_own,
    )
    return [ToldLine(line, teller.sentences_of(line, own_matches[line.id])) for line in lines]


def _read_own_matches(tx: Reading, lines: Sequence[StatementLine]) -> dict[int, list[_OwnMatch]]:
    """Return the player's matches that each line's change has entered or altered, in order, by the line's id."""
    by_line = defaultdict(list)
    gains = tables.gains.c
    for line_ids in bulk.batches(line.id for line in lines if line.own):
        sides = ((gains.winner_line_id, gains.winner_gain), (gains.loser_line_id, gains.loser_gain))
        for line_id, gain in sides:
            query = select(line_id, gains.match_id, gains.action, gain).where(line_id.in_(line_ids))
            row: Any
            for row in tx.db.execute(query):
                by_line[row[0]].append(_OwnMatch(row.match_id, row.action, row[3]))
    for own in by_line.values():
        own.sort()
    return by_line


def _imports_with_matches(tx: Reading, lines: Iterable[StatementLine]) -> set[int]:
    """Return the ids of those of the lines' imports that have brought any match."""
    import_ids = {line.import_id for line in lines if line.import_id}
    has_matches = exists().where(tables.matches.c.import_id == tables.imports.c.id)
    return set(tx.db.scalars(select(tables.imports.c.id).where(tables.imports.c.id.in_(import_ids), has_matches)))


def _tell_changes_to_players(tx: Reading, lines: Iterable[StatementLine]) -> dict[int, Sentence]:
    """Return whose checkpoint, start rating or merge lies behind each line with such a cause, by the line's id.

    The audit entry is known by its moment, so a line gets no sentence if several such changes were made at once.
    """
    wanted = [line for line in lines if _may_be_of_a_player(line)]
    has_moved_ratings = (tables.audit.c.subject == "player") & tables.audit.c.rerated_from.is_not(None)
    changes = []
    for moments in bulk.batches({line.at for line in wanted}):
        changes += audit.changes(tx, has_moved_ratings, tables.audit.c.at.in_(moments))
    named = name_players(tx, {change.subject_id or 0 for change in changes})
    sentences = defaultdict(list)
    for change in changes:
        player = named[change.subject_id or 0]
        if text := describe_change_to_player(change, player.name):
            is_merge = change.action == Action.MERGE
            sentences[change.at, is_merge].append(Sentence(text, f"/players/{player.id}#history"))
    by_line = {line.id: sentences[line.at, line.cause == "merge"] for line in wanted}
    return {line_id: found[0] for line_id, found in by_line.items() if len(found) == 1}


def _may_be_of_a_player(line: StatementLine) -> bool:
    """Return whether a change to one player may be a line's cause."""
    if line.cause in ("checkpoint", "correction"):
        return not (line.import_id or line.match_id)
    return line.cause == "merge"


@dataclass(frozen=True, slots=True)
class _Teller:
    """Words one player's lines. It reads no database."""

    player_id: int
    histories: MatchHistories
    changes_to_players: Mapping[int, Sentence]
    imports_with_matches: set[int]
    words: Language
    is_own: bool

    def sentences_of(self, line: StatementLine, own: Sequence[_OwnMatch]) -> list[Sentence]:
        """Return what to say of a line. `own` are the player's matches that its change has entered or altered."""
        if line.is_opening:
            return [Sentence(phrase("Opening balance"), self._path_of(line))]
        cause = self.changes_to_players.get(line.id) or Sentence(_cause_in_words(line), self._path_of(line))
        if line.cause not in ("match", "correction"):
            return [cause, *self._about_own_matches(line, own)]
        if own:
            return self._about_own_matches(line, own)
        if line.match_id is None:
            return [cause]
        sentences = self._about_a_match(line, line.match_id, self._action_of(line, line.match_id))
        if line.via_match_id:
            sentences.append(self._about_a_meeting(line, line.via_match_id))
        return sentences

    def _action_of(self, line: StatementLine, match_id: int) -> MatchAction:
        """Return what a line's change did to its match. For a line from before 3.0.0, only the log knows."""
        if line.action:
            return line.action
        if change := self.histories.change_at(match_id, line.at):
            return _MATCH_ACTIONS[change.action]
        return "entered" if line.cause == "match" else "corrected"

    def _path_of(self, line: StatementLine) -> str:
        """Return the address of the page that shows a line's cause, where that is no single match."""
        if line.cause == "regulation":
            return "/regulations"
        if line.import_id in self.imports_with_matches:
            return f"/matches?import_id={line.import_id}"
        return f"/players/{self.player_id}#history"

    def _signed(self, change: float) -> str:
        """Return a change of rating as it is printed, with its sign."""
        return self.words.decimal(round_as_printed(change), signed=True).replace("-", "−")

    def _about_own_matches(self, line: StatementLine, own: Sequence[_OwnMatch]) -> list[Sentence]:
        """Return a sentence for each of the first few matches, and for any move that those do not explain."""
        sentences = []
        for each in own[:_MOST_MATCHES_NAMED]:
            sentences += self._about_a_match(line, each.match_id, each.action, each.gain)
        if len(own) > _MOST_MATCHES_NAMED:
            sentences.append(Sentence(phrase("… and {count} more.", count=len(own) - _MOST_MATCHES_NAMED)))
        rest = line.change - sum(each.gain for each in own)
        if own and all(each.action == "entered" for each in own) and round_as_printed(rest):
            moved = phrase("Other matches were rated again ({change}).", change=self._signed(rest))
            sentences.append(Sentence(moved))
        return sentences

    def _opponent_in(self, result: PastResult) -> NamedPlayer | None:
        """Return whom the player met, or None if the match was between two others."""
        if result.winner.id == self.player_id:
            return result.loser
        if result.loser.id == self.player_id:
            return result.winner
        return None

    def _about_a_match(
        self, line: StatementLine, match_id: int, action: MatchAction, gain: float | None = None
    ) -> list[Sentence]:
        """Return what a line's change did to a match. If that is or was the player's own, say how it was corrected."""
        result = self.histories.result_after(match_id, line.at)
        if opponent := self._opponent_in(result):
            text = self._describe_own_match(result, opponent, action, gain)
        else:
            text = _describe_others_match(result, action)
        sentences = [Sentence(text, f"/matches/{match_id}")]
        change = self.histories.change_at(match_id, line.at)
        if change and line.own and action == "corrected":
            sentences += map(Sentence, self._describe_correction(change, result))
        return sentences

    def _describe_own_match(
        self, result: PastResult, opponent: NamedPlayer, action: MatchAction, gain: float | None
    ) -> Phrase:
        """Return whom the player met, when and with what result, and for a new match what it gave, if that is known."""
        score = phrase("to {length}", length=result.length)
        if result.winner_score is not None:
            score = phrase("{won}–{lost}", won=result.winner_score, lost=result.loser_score)
        facts = {"opponent": opponent.name, "day": result.played_on, "score": score}
        if result.winner.id == self.player_id:
            told = phrase("Beat {opponent} on {day}, {score}", **facts)
        else:
            told = phrase("Lost to {opponent} on {day}, {score}", **facts)
        if action == "entered" and gain is not None:
            return phrase("{result} ({gain}).", result=told, gain=self._signed(gain))
        texts = {
            "entered": phrase("{result}.", result=told),
            "corrected": phrase("Corrected: {result}.", result=told),
            "voided": phrase("Voided: {result}.", result=told),
            "restored": phrase("Restored: {result}.", result=told),
        }
        return texts[action]

    def _describe_correction(self, change: audit.Change, result: PastResult) -> Iterator[Phrase]:
        """Yield what a match was before it was corrected to `result`, and whether it has ceased or begun to count."""
        old_words = self.histories.result_before(change).in_words()
        if old_words != result.in_words():
            yield phrase("We had: {old}.", old=old_words)
        did_count, does_count = (counts(SimpleNamespace(**state or {})) for state in (change.before, change.after))
        if did_count and not does_count:
            yield phrase("It no longer counts.")
        if does_count and not did_count:
            yield phrase("It did not count before.")

    def _about_a_meeting(self, line: StatementLine, match_id: int) -> Sentence:
        """Return by which of the player's matches a line's change came."""
        result = self.histories.result_after(match_id, line.at)
        player, opponent = result.winner, result.loser
        if opponent.id == self.player_id:
            player, opponent = opponent, player
        facts = {"opponent": opponent.name, "day": result.played_on}
        if self.is_own:
            text = phrase("You played {opponent} on {day}.", **facts)
        else:
            text = phrase("{name} played {opponent} on {day}.", name=player.name, **facts)
        return Sentence(text, f"/matches/{match_id}")


def _describe_others_match(result: PastResult, action: MatchAction) -> Phrase:
    """Return what was done to a match, by its two players and its day."""
    facts = {"players": f"{result.winner.name}–{result.loser.name}", "day": result.played_on}
    texts = {
        "entered": phrase("{players} of {day} was entered.", **facts),
        "corrected": phrase("{players} of {day} was corrected.", **facts),
        "voided": phrase("{players} of {day} was voided.", **facts),
        "restored": phrase("{players} of {day} was restored.", **facts),
    }
    return texts[action]


def _cause_in_words(line: StatementLine) -> Phrase:
    """Return what moved the rating, without naming any match."""
    if line.cause == "checkpoint" and line.import_id:
        return phrase("A printed list was taken back.") if line.is_undoing else phrase("A printed list was adopted.")
    if line.is_undoing:
        return (
            phrase("An import with matches of their own was undone.") if line.own else phrase("An import was undone.")
        )
    return _WITHOUT_A_MATCH.get((line.cause, line.own)) or _WITHOUT_A_MATCH[line.cause, False]


# As a file

_CAUSES: dict[Cause, Phrase] = {
    "match": phrase("match"),
    "correction": phrase("correction"),
    "import": phrase("import"),
    "merge": phrase("merge"),
    "checkpoint": phrase("checkpoint"),
    "regulation": phrase("regulation"),
    "brought_forward": phrase("brought_forward"),
}
"""In English, each is the API's code."""


def statement_table(tx: Reading, player_id: int, choice: StatementChoice, lang: LanguageCode) -> Table:
    """Return all the chosen lines of a player's statement as a table for export, and last the rating before them."""
    player = players.get(tx, player_id)
    name = players.namesake_labels(tx).get(player.id, player.name)
    words = language(lang)
    lines = statement(tx, player.id, choice, MAX_ID - 1).items
    rows = []
    for told in tell(tx, player.id, lines, words):
        line = told.line
        row = SimpleNamespace(**asdict(line), change=None if line.is_opening else line.change, rating=line.rating_after)
        row.at = line.day
        row.cause = words.say(_CAUSES[line.cause])
        row.text = " ".join(words.say(sentence.text) for sentence in told.sentences)
        rows.append(row)
    if lines and not lines[-1].is_opening:
        rating = lines[-1].rating_before
        opening = {"text": words.say(opening_text(lines[-1])), "rating": rating, "rating_after": rating}
        rows.append(SimpleNamespace(**dict.fromkeys(vars(rows[-1])) | opening))
    return Table(
        title=name,
        subtitle=phrase("Statement"),
        file_name=phrase("statement {name}", name=name),
        columns=(
            Column("at", phrase("Date"), "date"),
            Column("cause", phrase("Cause"), "text", in_print=False),
            Column("own", phrase("Own match"), "flag", in_print=False),
            Column("match_id", phrase("Match"), "whole", in_print=False),
            Column("import_id", phrase("Import"), "whole", in_print=False),
            Column("text", phrase("What happened"), "text"),
            Column("rating_before", phrase("Before"), "figure", in_print=False),
            Column("rating_after", phrase("After"), "figure", in_print=False),
            Column("change", phrase("Rating change"), "change", short_heading=phrase("+/−")),
            Column("rating", phrase("Rating"), "rating"),
        ),
        rows=rows,
    )


def opening_text(oldest: StatementLine) -> Phrase:
    """Return the words for the rating that some lines begin at, of which this is the oldest."""
    return phrase("Start rating") if oldest.is_first else phrase("The rating before these lines")
