"""Read the Jellyfish match format (.mat, .txt), which has no specification and many dialects.

Columns shift from program to program, so a row is split into cells by its words. Where a cell
stands matters only when it is alone on its row. Any bytes give a record: what cannot be read is
listed in it.
"""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import lru_cache
from itertools import pairwise

from app.faults import excerpt, fault
from app.formats.text import decode
from app.rules.board import BAR, OFF
from app.rules.plays import Move
from app.rules.record import Act, Entry, GameRecord, MatchRecord
from app.rules.scoring import Side

_LONGEST_LINE = 1000
_LEFT_COLUMN = 5
_RIGHT_COLUMN = 20
"""A lone cell that starts at this offset or later is the right player's."""

_FLAGS = re.IGNORECASE | re.ASCII
_HEADER = re.compile(r';\s*(?:\[([^"]*)"(.*)"\s*\]|([^:]*):(.*))')
_LENGTH = re.compile(r"(\d{1,9})[ -]points? match|money (?:session|game)", _FLAGS)
_GAME = re.compile(r"game \d{1,9}", _FLAGS)
_SCORES = re.compile(r"(.{0,200}?) ?: ?(\d{1,9}) (.{0,200}?) ?: ?(\d{1,9})", _FLAGS)
_GLUED_RATING = re.compile(r", ?\d{1,4}(?:\.\d+)?$")
_POINT = r"(?:bar|off|\d\d?)\*?"
_MOVE = rf"{_POINT}(?:/{_POINT})+(?:\([1-4]\)\*?)?(?!\S)"
MARKED = r"illegal\s+play(?:\s*\((?:.*?;\d*|[^)]*)\))?"
"""In the brackets stand the match's state with both names, the 24 points, a bar and two dice."""
_MARKED_POINTS = re.compile(r";((?:-?\d\d?;){24})(?:-?\d\d?;){3}\)", _FLAGS)
_CELL = re.compile(
    rf"""\s*(?:
      (?P<row>\d{{1,4}}\))
    | (?P<play>(?P<dice>[1-6][1-6]):
        (?: \s*(?P<marked>{MARKED})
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
_POINTS = {"bar": BAR, "off": OFF} | {f"{n:0{width}}": n for n in range(BAR + 1) for width in (1, 2)}
_ROLLS = {f"{a}{b}": (a, b) for a in range(1, 7) for b in range(1, 7)}
_ODD_SPACES = re.compile("[\xa0\u2007\u202f]")
_INVISIBLE = re.compile("[\ufeff\u200b\x1a\x00]")
"""The archive may hold files in UTF-16 without its mark, which have a NUL beside each letter."""


def text_of(content: bytes) -> str:
    """A match file's text, with plain spaces and nothing invisible. It is empty where the bytes are no text."""
    try:
        text = unicodedata.normalize("NFC", decode(content))
    except UnicodeDecodeError:
        return ""
    return _INVISIBLE.sub("", _ODD_SPACES.sub(" ", text))


def lines_of(content: bytes) -> list[str]:
    """As a record's line numbers count them."""
    return text_of(content).replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").split("\n")


def parse_match(content: bytes) -> MatchRecord:
    record = MatchRecord()
    for number, line in enumerate(lines_of(content), start=1):
        stripped = line.strip()
        if not stripped:
            continue
        if stripped[0] in ";#" and not _is_awaited_score(record, stripped):
            _read_header(record, stripped[:_LONGEST_LINE])
        elif len(stripped) > _LONGEST_LINE or not _read_line(record, line.rstrip().expandtabs(), number):
            finding = fault("unreadable", "This text cannot be read: “{text}”.", text=excerpt(stripped))
            record.unreadable.append(finding.at(game=len(record.games) or None, line=number))
            if record.games:
                record.games[-1].is_damaged = True
            if len(record.unreadable) >= 100:
                break
    return record


def _is_awaited_score(record: MatchRecord, line: str) -> bool:
    """A player's name may begin like a comment."""
    return bool(record.games and not record.games[-1].players and _SCORES.fullmatch(" ".join(line.split())))


def _read_header(record: MatchRecord, line: str) -> None:
    if not (header := _HEADER.fullmatch(line)):
        return
    key = (header[1] or header[3] or "").replace(" ", "").casefold()
    value = (header[2] or header[4] or "").strip()
    with suppress(ValueError):
        if key in ("variation", "variant"):
            record.variant = value
        elif key in ("eventdate", "date") and (day := re.fullmatch(r"(\d{4})[./-](\d\d?)[./-](\d\d?)", value)):
            record.played_on = date(int(day[1]), int(day[2]), int(day[3]))


def _read_line(record: MatchRecord, line: str, number: int) -> bool:
    game = record.games[-1] if record.games else None
    if game and game.entries and _read_row(game, line, number):
        return True
    words = " ".join(line.split())
    if _GAME.fullmatch(words):
        record.games.append(GameRecord(len(record.games) + 1, number))
        return True
    if game is None:
        if record.length is None and (length := _LENGTH.fullmatch(words)):
            record.length, record.length_line = int(length[1] or 0), number
            return True
        return record.length is None  # A title may stand above the match.
    if game.entries:
        return False
    if game.score is None and (scores := _SCORES.fullmatch(words)):
        game.players = (_player(scores[1]), _player(scores[3]))
        game.score, game.line = (int(scores[2]), int(scores[4])), number
        return True
    return _read_row(game, line, number)


def _player(written: str) -> str:
    return excerpt(_GLUED_RATING.sub("", written), 200)


def _read_row(game: GameRecord, line: str, number: int) -> bool:
    """Add a row's cells to the game, or none of them if a word is not understood."""
    rows: list[list[tuple[int, Entry]]] = [[]]
    for cell in _CELL.finditer(line):
        kind = cell.lastgroup or "other"
        if kind == "row":  # A row number can recur inside a row, and then starts a new one.
            rows.append([])
        elif entry := _entry(kind, cell, number):
            rows[-1].append((cell.start(kind), entry))
        else:
            return False
    _unwrap_resignation(game, rows)
    is_shifted = False  # After a row number in mid-line, the columns no longer show who won.
    for row in filter(None, rows):
        if len(row) == 1:
            offset, entry = row[0]
            entry.side = Side.RIGHT if offset >= _RIGHT_COLUMN else Side.LEFT
            entry.side_is_sure = offset > 0 and not is_shifted
            entry.starts_line = offset < _LEFT_COLUMN and len(rows) == 1
        else:
            row[1][1].side = Side.RIGHT
            for _, entry in row[2:]:
                entry.side_is_sure = False
        game.entries += [entry for _, entry in row]
        is_shifted = True
    return True


def _unwrap_resignation(game: GameRecord, rows: list[list[tuple[int, Entry]]]) -> None:
    """The right player's `Losses` can wrap to the start of a line of its own, above the left player's `Wins`."""
    if game.entries and (last := game.entries[-1]).act is Act.RESIGN and last.starts_line and len(rows[0]) == 1:
        offset, entry = rows[0][0]
        if entry.act is Act.WIN and offset < _RIGHT_COLUMN:
            last.side = Side.RIGHT


def _entry(kind: str, cell: re.Match[str], number: int) -> Entry | None:
    if kind == "other":
        return None
    if kind != "play":
        value = cell["cube"] or cell["won"] or cell["lost"]
        return Entry(_ACTS[kind], number, written=cell[kind].lower(), value=int(value) if value else None)
    dice, written = cell.group("dice", "moves")
    if cell["marked"]:
        shown = _MARKED_POINTS.search(cell["marked"])
        stacks = tuple(map(int, shown[1].split(";")[:-1])) if shown else ()
        return Entry(Act.MARKED_ILLEGAL, number, roll=_ROLLS[dice], stacks=stacks)
    if written is None:
        return Entry(Act.UNKNOWN_PLAY if cell["unknown"] else Act.PLAY, number, roll=_ROLLS[dice])
    moves: tuple[Move, ...] = ()
    try:
        for word in written.split():
            moves += _moves(word)
    except KeyError:
        return None
    return Entry(Act.PLAY, number, Side.LEFT, True, _ROLLS[dice], moves, written.strip())


@lru_cache(maxsize=4096)
def _moves(word: str) -> tuple[Move, ...]:
    """`24/18*/14(2)` is 24/18 and 18/14, twice. Raises KeyError for a point that does not exist."""
    path, _, times = word.replace("*", "").lower().partition("(")
    points = [_POINTS[name] for name in path.split("/")]
    return tuple(pairwise(points)) * (int(times[0]) if times else 1)


def rewrite_plays_only(content: bytes, names: tuple[str, str], day: date | None, event: str | None = None) -> bytes:
    """`names` are those of the left and the right column. Only lines that the reader has understood as plays stay."""
    record, lines = parse_match(content), lines_of(content)
    headers = {"Event": event, "Player 1": names[0], "Player 2": names[1], "EventDate": day and f"{day:%Y.%m.%d}"}

    def written() -> Iterator[str]:
        yield from (f'; [{key} "{value}"]' for key, value in headers.items() if value)
        yield f"\n{record.length} point match"
        for game in record.games:
            yield f"\n Game {game.number}"
            if game.score:
                yield f" {f'{names[0]} : {game.score[0]}':<31} {names[1]} : {game.score[1]}"
            for number in dict.fromkeys(entry.line for entry in game.entries):
                yield re.sub(MARKED, _figures_only, lines[number - 1].rstrip(), flags=re.IGNORECASE)

    return "\n".join([*written(), ""]).encode()


def _figures_only(marked: re.Match[str]) -> str:
    """A play that is marked as illegal has both names in its brackets, beside the position."""
    words, bracket, inside = marked[0].partition("(")
    fields = (each if re.fullmatch(r"-?\d\d?", each) else "" for each in inside.removesuffix(")").split(";"))
    return f"{words}({';'.join(fields)})" if bracket else words
