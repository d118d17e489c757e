"""Read one tidy cell. Each reader returns None for an empty cell and raises BadValueError for a wrong one."""

import re
from decimal import Decimal
from typing import NamedTuple

from app.faults import BadValueError, excerpt, fault
from app.formats.sheets.dates import looks_like_date
from app.formats.text import unguard_formulas
from app.names import MAX_LABEL, MAX_NAME, clean_text, is_garbled
from app.rules.result import Outcome

_FLAGS = re.IGNORECASE | re.ASCII
_NOTHING = re.compile(r"[-–—?]*|n/?a|null|none|nan", _FLAGS)
_WHOLE = r"(\d{1,10})(?:[.,]0+)?"
_FORFEIT = r"(?:[-−–] ?\d{1,3}(?:[.,]0)?|ff?|forfeit|dq|dns|dnf)"
_GROUPED = re.compile(r"\d{1,3}( \d{3}){1,2}", _FLAGS)
_FORMATTED = re.compile(
    r"(?P<digits>\d+|\d{1,3}(?: \d{3})+|[1-9]\d{0,2}(?P<mark>[.,'’])\d{3}(?:(?P=mark)\d{3})*)(?:[.,]00?)?", _FLAGS
)
_SCORE = re.compile(r"(\d{1,10}) ?[-‐‑‒–—−:] ?(\d{1,10})(?::00)?", _FLAGS)
_WALKOVER = re.compile(r"\s*\(?(?:w[./]? ?o\.?|walk[ -]?over)\)?\s*", _FLAGS)
_MENTIONED_WALKOVER = re.compile(r"(?<![\w.])(?:w[./] ?o\b|\(wo\)|walk[ -]?over)", re.IGNORECASE)
_NO_LETTER = re.compile("[\x80-\x9f]")
"""Some letters from a Mac or from DOS are read as these control characters."""
_OUTCOMES = {
    **dict.fromkeys(("played", "spilt", "ferdig"), Outcome.PLAYED),
    **dict.fromkeys(("time_loss", "time loss", "tap på tid", "tidstap"), Outcome.TIME_LOSS),
    **dict.fromkeys(("retired", "ret.", "trakk seg", "oppgitt", "ga opp"), Outcome.RETIRED),
}
_YES, _NO = ("true", "yes", "y", "ja", "j", "sann", "x", "1"), ("false", "no", "n", "nei", "usann", "0")
_ERROR = re.compile(r"#(?:N/A|I/T|[A-ZÆØÅ/0_]{3,12}[!?])|Err:\d{3}|Feil:\d{3}")
_BYE = re.compile(
    r"[-(\[* ]*(?:bye|fri|fri ?runde|friplass|spillefri|ingen|ingen motstander|no opponent|st[åo]r? over|oversitter)"
    r"(?: ?\d{1,2})?[-)\]* ]*",
    re.IGNORECASE,
)
_SCIENTIFIC = re.compile(r"\d(?:[.,]\d{1,17})?E[+-]\d{1,3}", _FLAGS)
_LABELLED = re.compile(r"(?:(.+) )?\((?:#(.+)|id (\d{1,30}))\)", re.ASCII)


class WrittenPlayer(NamedTuple):
    """A player as a row names them."""

    name: str | None
    number: str | None = None
    key: str | None = None
    club: str | None = None
    id: int | None = None


def is_empty(cell: str) -> bool:
    return bool(_NOTHING.fullmatch(cell))


def is_walkover(cell: str) -> bool:
    return bool(_WALKOVER.fullmatch(cell))


def is_bye(cell: str) -> bool:
    return bool(_BYE.fullmatch(cell))


def expand_scientific(cell: str) -> str:
    """7E+00 is 7."""
    return f"{Decimal(cell.replace(',', '.')).normalize():f}" if _SCIENTIFIC.fullmatch(cell) else cell


def _refuse_error(cell: str, code: str = "error_cell") -> None:
    if _ERROR.fullmatch(cell):
        raise BadValueError(fault(code, "The cell shows the error {value}. Correct its formula.", value=cell))


def mentions_walkover(cell: str) -> bool:
    return is_walkover(cell) or bool(_MENTIONED_WALKOVER.search(cell))


def _damaged(cell: str) -> BadValueError:
    return BadValueError(
        fault(
            "damaged_text",
            "The letters of “{value}” did not come through. Save the workbook again as “CSV UTF-8” or as xlsx, "
            "and not as CSV for Macintosh or MS-DOS.",
            value=excerpt(cell),
        )
    )


def _any_text(cell: str, longest: int) -> str | None:
    """Also one that looks garbled. Whether a player's name may look so depends on whether the player is new."""
    if not cell:
        return None
    _refuse_error(cell)
    if _NO_LETTER.search(cell):
        raise _damaged(cell)
    return clean_text(unguard_formulas(cell), longest)


def read_text(cell: str, longest: int = MAX_LABEL) -> str | None:
    found = _any_text(cell, longest)
    if found and is_garbled(found):
        raise _damaged(cell)
    return found


def read_verbatim(cell: str, longest: int = MAX_LABEL) -> str | None:
    """A text in our own export, which was stored just so."""
    return clean_text(unguard_formulas(cell), longest) if cell else None


def strip_number_format(cell: str) -> str:
    """1031 for 1031.0, 1 031, 1.031, 1,031.00 and 1'031. Any other text is returned as it is."""
    found = _FORMATTED.fullmatch(cell)
    return re.sub(r"\D", "", found["digits"]) if found else cell


def read_member_number(cell: str) -> str | None:
    """Without what a spreadsheet adds to a number."""
    if is_empty(cell):
        return None
    if _SCIENTIFIC.fullmatch(cell) and len(cell := expand_scientific(cell)) > 10:
        raise BadValueError(
            fault("invalid_number", "The spreadsheet has rounded this long number. Format the column as text.")
        )
    return read_text(strip_number_format(cell))


def read_player(name: str, number: str, key: str, club: str = "") -> WrittenPlayer:
    """`Ola Nordmann (#214)` gives both the name and the member number. A row with a key is our own export's."""
    if key and name:
        return WrittenPlayer(read_verbatim(name, MAX_NAME), read_verbatim(number), read_verbatim(key))
    _refuse_error(name, "not_a_name")
    if bold := re.fullmatch(r"\*{1,3}([^*]+)\*{1,3}", name):
        name = bold[1]
    if _MENTIONED_WALKOVER.search(name, 1) and not re.search(r"W\. ?O\. \w", name):  # Those are initials.
        raise BadValueError(
            fault("stray_walkover", "A name says walkover. Write w.o. in a column with the heading score.")
        )
    player_id = None
    if parts := _LABELLED.fullmatch(name[: MAX_NAME * 2]):
        name, number, player_id = parts[1] or "", number or parts[2] or "", int(parts[3]) if parts[3] else None
    found = WrittenPlayer(_any_text(expand_scientific(name), MAX_NAME), read_member_number(number), read_text(key))
    if not any(found) and player_id is None:
        raise BadValueError(fault("missing_player", "The player's name is missing."))
    return found._replace(club=None if is_empty(club) else read_text(club, MAX_NAME), id=player_id)


def read_whole_number(cell: str) -> int | None:
    if is_empty(cell):
        return None
    if number := re.fullmatch(_WHOLE, expand_scientific(cell), _FLAGS):
        # 1.000 could be one or a thousand.
        if not re.fullmatch(r"[1-9]\d{0,2}[.,]000", cell):
            return int(number[1])
    elif re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", cell, _FLAGS):  # As a fraction it would not be whole.
        return int(re.sub(r"\D", "", cell))
    elif _GROUPED.fullmatch(cell):
        return int(cell.replace(" ", ""))
    raise BadValueError(fault("invalid_number", "“{value}” is not a whole number.", value=excerpt(cell)))


def read_points(cell: str) -> int | None:
    """One player's score."""
    if re.fullmatch(_FORFEIT, cell, _FLAGS):
        raise _maybe_walkover(cell)
    return None if is_walkover(cell) else read_whole_number(cell)


def _maybe_walkover(cell: str) -> BadValueError:
    return BadValueError(
        fault(
            "invalid_score",
            "“{value}” is not a number of points. If this was a walkover, write w.o. and name the winner.",
            value=excerpt(cell),
        )
    )


def read_length(cell: str) -> int | None:
    if is_empty(cell) or is_walkover(cell):
        return None
    if number := re.fullmatch(
        rf"(?:til |to )?{_WHOLE}[ -]?(?:p|pts?|poeng|points?|pointer)?\.?", expand_scientific(cell), _FLAGS
    ):
        return int(number[1])
    raise BadValueError(
        fault(
            "invalid_length",
            "“{value}” is not a match length. Write a number, such as 7.",
            value=excerpt(cell),
        )
    )


def read_rating(cell: str) -> float | None:
    """With either decimal mark, and any mark between the thousands. 1,712 is 1712, since 1.712 is no rating."""
    if is_empty(cell):
        return None
    if number := re.fullmatch(r"([1-9][ .,'’]\d{3}|\d{1,4})(?:[.,](\d{1,400}))?", expand_scientific(cell), _FLAGS):
        return float(re.sub(r"\D", "", number[1]) + f".{number[2] or 0}")
    raise BadValueError(
        fault("invalid_number", "“{value}” is not a rating. Write it as 1650 or 1650.5.", value=excerpt(cell))
    )


def read_exact_rating(cell: str) -> float | None:
    """A rating in our own export, which has no mark between the thousands."""
    return float(cell.replace(",", ".")) if re.fullmatch(r"\d[.,]\d{3}", cell, _FLAGS) else read_rating(cell)


def read_score(cell: str) -> tuple[int, int] | None:
    """A spreadsheet turns 7:3 into the time 07:03, which loses nothing, and 7-3 into a date, which does."""
    if is_empty(cell) or is_walkover(cell):
        return None
    _refuse_error(cell, "invalid_score")
    if both := _SCORE.fullmatch(cell.removeprefix("'")):
        return int(both[1]), int(both[2])
    if re.fullmatch(rf"(?:\d+ ?[-–:] ?)?{_FORFEIT}(?: ?[-–:] ?\d+)?", cell, _FLAGS):
        raise _maybe_walkover(cell)
    if looks_like_date(cell):
        raise BadValueError(
            fault(
                "score_became_date",
                "The spreadsheet has turned the score into a date (“{value}”). "
                "Format the column as text, and type the score again.",
                value=excerpt(cell),
            )
        )
    raise BadValueError(fault("invalid_score", "“{value}” is not a score. Write it as 7-3.", value=excerpt(cell)))


def read_outcome(cell: str) -> Outcome | None:
    if is_empty(cell):
        return None
    if found := Outcome.WALKOVER if is_walkover(cell) else _OUTCOMES.get(cell.casefold()):
        return found
    raise BadValueError(
        fault(
            "invalid_outcome",
            "“{value}” is not an outcome. Write played, time loss, retired or w.o.",
            value=excerpt(cell),
        )
    )


def read_flag(cell: str) -> bool | None:
    if not cell:
        return None
    if cell.casefold() in _YES + _NO:
        return cell.casefold() in _YES
    raise BadValueError(fault("invalid_value", "“{value}” is neither yes nor no.", value=excerpt(cell)))
