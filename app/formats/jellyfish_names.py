"""Take a player's name out of a match file, and leave the play as it stands."""

import re
import unicodedata
from collections.abc import Callable, Sequence

from app.formats.jellyfish import GAME, HEADER, MARKED, SCORES, parse_match
from app.names import name_key, name_pattern


def remove_names(text: str, own: Sequence[bool], label: str, scrub: Callable[[str], str]) -> str:
    """Put `label` for the name in each column marked in `own`, and pass headers and titles through `scrub`.

    "Player 1" in a header is not always the left column, so any such name but the opponent's goes.
    """
    record = parse_match(text.encode())
    seats = next((game.players for game in record.games if game.players), ("", ""))
    kept = {name_key(name) for name, is_own in zip(seats, own, strict=True) if not is_own}
    gone = [name for name, is_own in zip(seats, own, strict=True) if is_own and name_key(name).strip(",")]
    nicknames = name_pattern(gone) if gone else None

    def without_names(text: str) -> str:
        return scrub(nicknames.sub(label, text) if nicknames else text)

    composed = unicodedata.normalize("NFC", text)
    lines = re.split(r"(\r\n|\r|\n)", composed)
    in_games = after_heading = False
    for index, line in enumerate(lines):
        if not (words := " ".join(line.replace("\ufeff", "").split())):
            continue
        if words[0] in ";#" or not (in_games or GAME.fullmatch(words)):
            header = HEADER.fullmatch(words)
            key, value = (header[1] or header[3] or "", header[2] or header[4] or "") if header else ("", "")
            if re.fullmatch(r"player ?[12]", key.strip(), re.IGNORECASE):
                if any(own) and name_key(value) not in kept:
                    lines[index] = f'; [{key.strip()} "{label}"]'
            elif not words.endswith("point match"):
                lines[index] = without_names(line)
            continue
        if after_heading and any(own) and (scores := SCORES.fullmatch(words)):
            left, right = (label if is_own else scores[group] for group, is_own in zip((1, 3), own, strict=True))
            lines[index] = f" {f'{left} : {scores[2]}':<32} {right} : {scores[4]}"
        else:
            lines[index] = re.sub(MARKED, lambda marked: without_names(marked[0]), line, flags=re.IGNORECASE)
        in_games, after_heading = True, bool(GAME.fullmatch(words))
    return text if (changed := "".join(lines)) == composed else changed
