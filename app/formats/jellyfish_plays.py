"""Write a match file again with its plays, and with none of its other text."""

import re
from collections.abc import Iterator
from datetime import date

from app.formats.jellyfish import MARKED, lines_of, parse_match


def plays_only(content: bytes, names: tuple[str, str], day: date | None, event: str | None = None) -> bytes:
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
