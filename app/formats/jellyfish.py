"""Read the Jellyfish match format (.mat, .txt), which has no specification and many dialects, and write it again.

Columns shift from program to program, so a row is split into cells by its words. Where a cell
stands matters only when it is alone on its row. Any bytes give a record: what cannot be read is
listed in it.
"""

import re
import unicodedata
from contextlib import suppress
from datetime import date
from functools import lru_cache
from itertools import pairwise

from app.faults import excerpt, fault
from app.formats.text import decode
from app.rules.board import BAR, OFF, Move
from app.rules.record import Act, Entry, GameRecord, MatchRecord
from app.rules.scoring import Side

_LONGEST_LINE = 1000
_MAX_UNREADABLE_LINES = 100
_LEFT_COLUMN = 5
"""A lone cell that starts before this offset stands at the start of its line."""
_RIGHT_COLUMN = 20
"""A lone cell that starts at this offset or later is the right player's."""

_FLAGS = re.IGNORECASE | re.ASCII
_HEADER = re.compile(r';\s*(?:\[(?P<tag>[^"]*)"(?P<quoted>.*)"\s*\]|(?P<key>[^:]*):(?P<value>.*))')
"""Either `; [Date "2025.03.01"]` or `; Date: 2025.03.01`."""
_DATE = re.compile(r"(\d{4})[./-](\d\d?)[./-](\d\d?)")
_LENGTH = re.compile(r"(\d{1,9})[ -]points? match|money (?:session|game)", _FLAGS)
_GAME = re.compile(r"game \d{1,9}", _FLAGS)
_SCORES = re.compile(r"(.{0,200}?) ?: ?(\d{1,9}) (.{0,200}?) ?: ?(\d{1,9})", _FLAGS)
_GLUED_RATING = re.compile(r", ?\d{1,4}(?:\.\d+)?$")
_POINT = r"(?:bar|off|\d\d?)\*?"
_MOVE = rf"{_POINT}(?:/{_POINT})+(?:\([1-4]\)\*?)?(?!\S)"
_MARKED = r"illegal\s+play(?:\s*\((?:.*?;\d*|[^)]*)\))?"
"""A play that is marked as illegal. Its brackets have the match's state with both names, 24 points, a bar and dice."""
_MARKED_POINTS = re.compile(r";((?:-?\d\d?;){24})(?:-?\d\d?;){3}\)", _FLAGS)
_CELL = re.compile(
    rf"""\s*(?:
      (?P<row>\d{{1,4}}\))
    | (?P<play>(?P<dice>[1-6][1-6]):
        (?: \s*(?P<marked>{_MARKED})
          | \s*(?P<unknown>\?+)
          | \s*(?:cannot|can't|no)\s+move
          | (?P<moves>(?:\s*{_MOVE})*) ))
    | (?P<double>(?:re)?doubles(?:\s*(?:=>|to)\s*(?P<cube>\d{{1,9}}))?)
    | (?P<take>takes|accepts)
    | (?P<drop>drops|passes|rejects)
    | (?P<win>wins\s+(?P<won>\d{{1,9}})\s+points?(?:\s+and\s+the\s+match)?\.?)
    | (?P<resign>resigns|loss?es\s+(?P<lost>\d{{1,9}})\s+points?(?:\s+and\s+the\s+match)?)
    | (?P<other>\S+)
    )""",
    _FLAGS | re.VERBOSE,
)
_ACTS = {"double": Act.DOUBLE, "take": Act.TAKE, "drop": Act.DROP, "win": Act.WIN, "resign": Act.RESIGN}
_POINTS = {"bar": BAR, "off": OFF} | {f"{point:0{width}}": point for point in range(BAR + 1) for width in (1, 2)}
_ROLLS = {f"{first}{second}": (first, second) for first in range(1, 7) for second in range(1, 7)}
_ODD_SPACES = re.compile("[\xa0\u2007\u202f]")
_INVISIBLE = re.compile("[\ufeff\u200b\x1a\x00]")
"""The archive may hold files in UTF-16 without its mark, which have a NUL beside each letter."""

_Row = list[tuple[int, Entry]]
"""The cells of one row, each with the offset in the line at which it starts."""


def parse_match(content: bytes) -> MatchRecord:
    """Return what a match file says, without checking it against the rules.

    This never raises. Lines that cannot be read are listed in the record, and reading ends after 100 of them.
    """
    record = MatchRecord()
    for number, line in enumerate(_lines_of(content), start=1):
        stripped = line.strip()
        if not stripped:
            continue
        if stripped[0] in ";#" and not _is_awaited_score(record, stripped):
            _read_header(record, stripped[:_LONGEST_LINE])
            continue
        is_understood = len(stripped) <= _LONGEST_LINE and _read_line(record, line.rstrip().expandtabs(), number)
        if not is_understood:
            _note_unreadable(record, stripped, number)
            if len(record.unreadable) >= _MAX_UNREADABLE_LINES:
                break
    return record


def text_of(content: bytes) -> str:
    """Return a match file's text, with plain spaces and nothing invisible. It is empty where the bytes are no text."""
    try:
        text = unicodedata.normalize("NFC", decode(content))
    except UnicodeDecodeError:
        return ""
    return _INVISIBLE.sub("", _ODD_SPACES.sub(" ", text))


def rewrite_plays_only(content: bytes, names: tuple[str, str], day: date | None, event: str | None = None) -> bytes:
    """Return the match file with its plays, with the given names, day and event, and with none of its other text.

    `names` are those of the left and the right column. Only lines that the reader has understood as plays stay.
    """
    record = parse_match(content)
    old_lines = _lines_of(content)
    left_name, right_name = names
    headers = {"Event": event, "Player 1": left_name, "Player 2": right_name}
    if day:
        headers["EventDate"] = f"{day:%Y.%m.%d}"
    lines = [f'; [{key} "{value}"]' for key, value in headers.items() if value]
    lines.append(f"\n{record.length} point match")
    for game in record.games:
        lines.append(f"\n Game {game.number}")
        if game.score:
            left_score, right_score = game.score
            left_column = f"{left_name} : {left_score}"
            lines.append(f" {left_column:<31} {right_name} : {right_score}")
        for number in dict.fromkeys(entry.line for entry in game.entries):
            lines.append(re.sub(_MARKED, _without_names, old_lines[number - 1].rstrip(), flags=re.IGNORECASE))
    return "\n".join([*lines, ""]).encode()


def _without_names(marked: re.Match[str]) -> str:
    """Return a play that is marked as illegal with only the figures in its brackets, where both names also stand."""
    words, bracket, inside = marked[0].partition("(")
    if not bracket:
        return words
    fields = inside.removesuffix(")").split(";")
    figures = [field if re.fullmatch(r"-?\d\d?", field) else "" for field in fields]
    return f"{words}({';'.join(figures)})"


def _lines_of(content: bytes) -> list[str]:
    """Return a match file's lines, as a record's line numbers count them."""
    return text_of(content).replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _is_awaited_score(record: MatchRecord, line: str) -> bool:
    """Return whether the line has the names and the score that the last game still lacks.

    A player's name may begin like a comment.
    """
    if not record.games or record.games[-1].players:
        return False
    return bool(_SCORES.fullmatch(" ".join(line.split())))


def _note_unreadable(record: MatchRecord, text: str, number: int) -> None:
    """List the line as unreadable in the record, and mark the game that it stands in as damaged."""
    finding = fault("unreadable", "This text cannot be read: “{text}”.", text=excerpt(text))
    record.unreadable.append(finding.at(game=len(record.games) or None, line=number))
    if record.games:
        record.games[-1].is_damaged = True


def _read_header(record: MatchRecord, line: str) -> None:
    """Set the record's variant or date, if this comment line gives one. Any other comment is passed over."""
    header = _HEADER.fullmatch(line)
    if not header:
        return
    key = (header["tag"] or header["key"] or "").replace(" ", "").casefold()
    value = (header["quoted"] or header["value"] or "").strip()
    if key in ("variation", "variant"):
        record.variant = value
    elif key in ("eventdate", "date"):
        record.played_on = _parse_date(value) or record.played_on


def _parse_date(text: str) -> date | None:
    """Return the date that is written with its year first, or None if the text is no such date."""
    if written := _DATE.fullmatch(text):
        year, month, day = map(int, written.groups())
        with suppress(ValueError):
            return date(year, month, day)
    return None


def _read_line(record: MatchRecord, line: str, number: int) -> bool:
    """Add what a line says to the record, and return whether it was understood.

    It may give the match's length, start a game, give the score before that game, or be a row of plays.
    """
    game = record.games[-1] if record.games else None
    if game and game.entries and _read_row(game, line, number):  # By far the most common.
        return True
    words = " ".join(line.split())
    if _GAME.fullmatch(words):
        record.games.append(GameRecord(len(record.games) + 1, number))
        return True
    if game is None:
        return _read_above_games(record, words, number)
    if game.entries:
        return False
    if game.score is None and _read_scores(game, words, number):
        return True
    return _read_row(game, line, number)


def _read_above_games(record: MatchRecord, words: str, number: int) -> bool:
    """Take the match's length from a line above the first game, and return whether the line may stand there.

    A title may stand above the length, but nothing under it. A money session gets the length 0.
    """
    if record.length is not None:
        return False
    if length := _LENGTH.fullmatch(words):
        record.length = int(length[1] or 0)
        record.length_line = number
    return True


def _read_scores(game: GameRecord, words: str, number: int) -> bool:
    """Set the game's players and starting score from a line such as `Kari : 0 Ola : 2`. Return whether it is one."""
    scores = _SCORES.fullmatch(words)
    if not scores:
        return False
    left_name, left_score, right_name, right_score = scores.groups()
    game.players = (_player_name(left_name), _player_name(right_name))
    game.score = (int(left_score), int(right_score))
    game.line = number
    return True


def _player_name(written: str) -> str:
    """Return the name without a rating that is glued to it, as in `Kari,1769`, and cut to 200 letters."""
    return excerpt(_GLUED_RATING.sub("", written), 200)


def _read_row(game: GameRecord, line: str, number: int) -> bool:
    """Add a row's cells to the game and return True, or add none and return False if a word is not understood."""
    rows: list[_Row] = [[]]
    for cell in _CELL.finditer(line):
        kind = cell.lastgroup or "other"
        if kind == "row":  # A row number can recur inside a row, and then starts a new one.
            rows.append([])
        elif entry := _parse_cell(kind, cell, number):
            rows[-1].append((cell.start(kind), entry))
        else:
            return False
    _unwrap_resignation(game, rows[0])
    is_shifted = False  # After a row number in mid-line, the columns no longer show who won.
    for row in filter(None, rows):
        entries = [entry for _, entry in row]
        if len(row) == 1:
            offset, entry = row[0]
            entry.side = Side.RIGHT if offset >= _RIGHT_COLUMN else Side.LEFT
            entry.side_is_sure = offset > 0 and not is_shifted
            entry.starts_line = offset < _LEFT_COLUMN and len(rows) == 1
        else:
            entries[1].side = Side.RIGHT
            for surplus in entries[2:]:
                surplus.side_is_sure = False
        game.entries += entries
        is_shifted = True
    return True


def _unwrap_resignation(game: GameRecord, next_row: _Row) -> None:
    """Give the game's last entry to the right player, if it is a resignation that has wrapped to a line of its own.

    That shows when it starts its line, and `next_row` has only the left player's `Wins`.
    """
    if not game.entries or len(next_row) != 1:
        return
    last = game.entries[-1]
    offset, entry = next_row[0]
    if last.act is Act.RESIGN and last.starts_line and entry.act is Act.WIN and offset < _RIGHT_COLUMN:
        last.side = Side.RIGHT


def _parse_cell(kind: str, cell: re.Match[str], number: int) -> Entry | None:
    """Return the entry that a cell holds, or None if it is not understood. `kind` is its group in `_CELL`."""
    if kind == "other":
        return None
    if kind != "play":
        value = cell["cube"] or cell["won"] or cell["lost"]
        return Entry(_ACTS[kind], number, written=cell[kind].lower(), value=int(value) if value else None)
    dice, written = cell.group("dice", "moves")
    roll = _ROLLS[dice]
    if cell["marked"]:
        return Entry(Act.MARKED_ILLEGAL, number, roll=roll, stacks=_marked_stacks(cell["marked"]))
    if written is None:
        return Entry(Act.UNKNOWN_PLAY if cell["unknown"] else Act.PLAY, number, roll=roll)
    moves: tuple[Move, ...] = ()
    try:
        for word in written.split():
            moves += _parse_moves(word)
    except KeyError:
        return None
    return Entry(Act.PLAY, number, Side.LEFT, True, roll, moves, written.strip())  # By position, which is quicker.


def _marked_stacks(marked: str) -> tuple[int, ...]:
    """Return the checkers on each of the 24 points that a marked play shows, or nothing if it shows none."""
    shown = _MARKED_POINTS.search(marked)
    if not shown:
        return ()
    return tuple(map(int, shown[1].split(";")[:-1]))


@lru_cache(maxsize=4096)
def _parse_moves(word: str) -> tuple[Move, ...]:
    """Return the single moves in one word of a play: `24/18*/14(2)` is 24/18 and 18/14, twice.

    Raises KeyError for a point that does not exist.
    """
    path, _, count = word.replace("*", "").lower().partition("(")
    points = [_POINTS[name] for name in path.split("/")]
    times = int(count[0]) if count else 1
    return tuple(pairwise(points)) * times
