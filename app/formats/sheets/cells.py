"""Read one tidy cell. A reader returns None for an empty cell, and raises `BadValueError` for a wrong one."""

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
_FORMULA_ERROR = re.compile(r"#(?:N/A|I/T|[A-ZÆØÅ/0_]{3,12}[!?])|Err:\d{3}|Feil:\d{3}")
_MISREAD_LETTER = re.compile("[\x80-\x9f]")
"""Some letters from a Mac or from DOS are read as these control characters."""

_BYE = re.compile(
    r"[-(\[* ]*(?:bye|fri|fri ?runde|friplass|spillefri|ingen|ingen motstander|no opponent|st[åo]r? over|oversitter)"
    r"(?: ?\d{1,2})?[-)\]* ]*",
    re.IGNORECASE,
)
_WALKOVER = re.compile(r"\s*\(?(?:w[./]? ?o\.?|walk[ -]?over)\)?\s*", _FLAGS)
_MENTIONED_WALKOVER = re.compile(r"(?<![\w.])(?:w[./] ?o\b|\(wo\)|walk[ -]?over)", re.IGNORECASE)
_INITIALS_W_O = re.compile(r"W\. ?O\. \w")
_BOLD = re.compile(r"\*{1,3}([^*]+)\*{1,3}")
_LABELLED_NAME = re.compile(r"(?:(?P<name>.+) )?\((?:#(?P<number>.+)|id (?P<id>\d{1,30}))\)", re.ASCII)

_WHOLE = r"(\d{1,10})(?:[.,]0+)?"
_SCIENTIFIC = re.compile(r"\d(?:[.,]\d{1,17})?E[+-]\d{1,3}", _FLAGS)
_GROUPED_BY_SPACES = re.compile(r"\d{1,3}( \d{3}){1,2}", _FLAGS)
_FORMATTED_NUMBER = re.compile(
    r"(?P<digits>\d+|\d{1,3}(?: \d{3})+|[1-9]\d{0,2}(?P<mark>[.,'’])\d{3}(?:(?P=mark)\d{3})*)(?:[.,]00?)?", _FLAGS
)
_LENGTH = re.compile(rf"(?:til |to )?{_WHOLE}[ -]?(?:p|pts?|poeng|points?|pointer)?\.?", _FLAGS)
_RATING = re.compile(r"(?P<whole>[1-9][ .,'’]\d{3}|\d{1,4})(?:[.,](?P<decimals>\d{1,400}))?", _FLAGS)
_SCORE = re.compile(r"(\d{1,10}) ?[-‐‑‒–—−:] ?(\d{1,10})(?::00)?", _FLAGS)
_FORFEIT = r"(?:[-−–] ?\d{1,3}(?:[.,]0)?|ff?|forfeit|dq|dns|dnf)"
"""What other programs write instead of the points of a player who forfeits."""
_SCORE_WITH_FORFEIT = re.compile(rf"(?:\d+ ?[-–:] ?)?{_FORFEIT}(?: ?[-–:] ?\d+)?", _FLAGS)

_OUTCOMES = {
    **dict.fromkeys(("played", "spilt", "ferdig"), Outcome.PLAYED),
    **dict.fromkeys(("time_loss", "time loss", "tap på tid", "tidstap"), Outcome.TIME_LOSS),
    **dict.fromkeys(("retired", "ret.", "trakk seg", "oppgitt", "ga opp"), Outcome.RETIRED),
}
_YES = ("true", "yes", "y", "ja", "j", "sann", "x", "1")
_NO = ("false", "no", "n", "nei", "usann", "0")


class WrittenPlayer(NamedTuple):
    """A player as a row names them. `number` is a member number, and `key` comes from our own export."""

    name: str | None
    number: str | None = None
    key: str | None = None
    club: str | None = None
    id: int | None = None


def is_empty(cell: str) -> bool:
    """Return whether the cell is blank, or has only a stand-in such as a dash, a question mark or n/a."""
    return bool(_NOTHING.fullmatch(cell))


def is_bye(cell: str) -> bool:
    """Return whether the cell has a word for a bye instead of a name."""
    return bool(_BYE.fullmatch(cell))


def is_walkover(cell: str) -> bool:
    """Return whether the cell says w.o. or walkover, and nothing else."""
    return bool(_WALKOVER.fullmatch(cell))


def mentions_walkover(cell: str) -> bool:
    """Return whether the cell says w.o. or walkover, perhaps among other words."""
    return is_walkover(cell) or bool(_MENTIONED_WALKOVER.search(cell))


# Texts and names


def read_text(cell: str, longest: int = MAX_LABEL) -> str | None:
    """Return the cell's text without its guards. A formula's error, garbled letters and too long a text are refused."""
    text = _read_possibly_garbled(cell, longest)
    if text and is_garbled(text):
        raise _damaged_text_error(cell)
    return text


def read_label(cell: str, longest: int = MAX_LABEL) -> str | None:
    """Return the cell's text as `read_text` does, but None for a stand-in such as a dash or n/a."""
    if is_empty(cell):
        return None
    return read_text(cell, longest)


def read_club(cell: str) -> str | None:
    """Return a club's name, or None for a blank cell or a stand-in such as a dash."""
    return read_label(cell, MAX_NAME)


def read_verbatim(cell: str, longest: int = MAX_LABEL) -> str | None:
    """Return a text from our own export, also one that looks garbled or like an error, since it was stored so."""
    if not cell:
        return None
    return clean_text(unguard_formulas(cell), longest)


def read_player(name: str, number: str, key: str, club: str = "") -> WrittenPlayer:
    """Return the player whom these cells name. Cells that name nobody, and a name that says walkover, are refused.

    `Ola Nordmann (#214)` gives both the name and the member number, and `(id 7)` gives the id.
    A row with a name and a key is from our own export, and is taken as it stands.
    """
    if key and name:
        return WrittenPlayer(read_verbatim(name, MAX_NAME), read_verbatim(number), read_verbatim(key))
    _refuse_formula_error(name, "not_a_name")
    if bold := _BOLD.fullmatch(name):
        name = bold[1]
    if _MENTIONED_WALKOVER.search(name, 1) and not _INITIALS_W_O.search(name):
        raise BadValueError(
            fault("stray_walkover", "A name says walkover. Write w.o. in a column with the heading score.")
        )
    player_id = None
    if labelled := _LABELLED_NAME.fullmatch(name[: MAX_NAME * 2]):
        name = labelled["name"] or ""
        number = number or labelled["number"] or ""
        if labelled["id"]:
            player_id = int(labelled["id"])
    player = WrittenPlayer(
        name=_read_possibly_garbled(expand_scientific(name), MAX_NAME),
        number=read_member_number(number),
        key=read_text(key),
    )
    if not any(player) and player_id is None:
        raise BadValueError(fault("missing_player", "The player's name is missing."))
    return player._replace(club=read_club(club), id=player_id)


def read_member_number(cell: str) -> str | None:
    """Return a member number without the formatting that a spreadsheet adds. One that it has rounded is refused."""
    if is_empty(cell):
        return None
    if _SCIENTIFIC.fullmatch(cell):
        cell = expand_scientific(cell)
        if len(cell) > 10:
            raise BadValueError(
                fault("invalid_number", "The spreadsheet has rounded this long number. Format the column as text.")
            )
    return read_text(strip_number_format(cell))


def _read_possibly_garbled(cell: str, longest: int) -> str | None:
    """Return the cell's text as `read_text` does, but also one that only looks garbled.

    Whether a player's name may look so depends on whether the player is new.
    """
    if not cell:
        return None
    _refuse_formula_error(cell)
    if _MISREAD_LETTER.search(cell):
        raise _damaged_text_error(cell)
    return clean_text(unguard_formulas(cell), longest)


def _refuse_formula_error(cell: str, code: str = "error_cell") -> None:
    """Raise `BadValueError` with this code if the cell shows an error such as #N/A."""
    if _FORMULA_ERROR.fullmatch(cell):
        raise BadValueError(fault(code, "The cell shows the error {value}. Correct its formula.", value=cell))


def _damaged_text_error(cell: str) -> BadValueError:
    """Return the error for a cell whose letters were lost to a wrong encoding."""
    return BadValueError(
        fault(
            "damaged_text",
            "The letters of “{value}” did not come through. Save the workbook again as “CSV UTF-8” or as xlsx, "
            "and not as CSV for Macintosh or MS-DOS.",
            value=excerpt(cell),
        )
    )


# Numbers


def expand_scientific(cell: str) -> str:
    """Return a number in scientific notation written out, as 7 for 7E+00. Any other text is returned as it is."""
    if not _SCIENTIFIC.fullmatch(cell):
        return cell
    number = Decimal(cell.replace(",", "."))
    return f"{number.normalize():f}"


def strip_number_format(cell: str) -> str:
    """Return 1031 for 1031.0, 1 031, 1.031, 1,031.00 and 1'031. Any other text is returned as it is."""
    if number := _FORMATTED_NUMBER.fullmatch(cell):
        return _digits_of(number["digits"])
    return cell


def read_whole_number(cell: str) -> int | None:
    """Return a whole number that is not negative. It may have a mark between the thousands, or zeros as decimals."""
    if is_empty(cell):
        return None
    if number := re.fullmatch(_WHOLE, expand_scientific(cell), _FLAGS):
        could_be_thousands = re.fullmatch(r"[1-9]\d{0,2}[.,]000", cell)  # 1.000 could be one or a thousand.
        if not could_be_thousands:
            return int(number[1])
    elif re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", cell, _FLAGS):  # As a fraction it would not be whole.
        return int(_digits_of(cell))
    elif _GROUPED_BY_SPACES.fullmatch(cell):
        return int(cell.replace(" ", ""))
    raise BadValueError(fault("invalid_number", "“{value}” is not a whole number.", value=excerpt(cell)))


def read_rating(cell: str) -> float | None:
    """Return a rating with either decimal mark, and any mark between the thousands.

    1,712 is 1712, since 1.712 is no rating.
    """
    if is_empty(cell):
        return None
    if number := _RATING.fullmatch(expand_scientific(cell)):
        return float(f"{_digits_of(number['whole'])}.{number['decimals'] or 0}")
    raise BadValueError(
        fault("invalid_number", "“{value}” is not a rating. Write it as 1650 or 1650.5.", value=excerpt(cell))
    )


def read_exact_rating(cell: str) -> float | None:
    """Return a rating from our own export, where 1.712 has decimals, since nothing marks the thousands there."""
    if re.fullmatch(r"\d[.,]\d{3}", cell, _FLAGS):
        return float(cell.replace(",", "."))
    return read_rating(cell)


def _digits_of(text: str) -> str:
    """Return the text with all but its digits removed."""
    return re.sub(r"\D", "", text)


# How a match went


def read_length(cell: str) -> int | None:
    """Return a match length that is written as 7, 7p or til 7. A cell that says walkover gives None."""
    if is_empty(cell) or is_walkover(cell):
        return None
    if number := _LENGTH.fullmatch(expand_scientific(cell)):
        return int(number[1])
    raise BadValueError(
        fault("invalid_length", "“{value}” is not a match length. Write a number, such as 7.", value=excerpt(cell))
    )


def read_points(cell: str) -> int | None:
    """Return one player's points in a match. A walkover gives None, and other marks of a forfeit are refused."""
    if re.fullmatch(_FORFEIT, cell, _FLAGS):
        raise _forfeit_error(cell)
    if is_walkover(cell):
        return None
    return read_whole_number(cell)


def read_score(cell: str) -> tuple[int, int] | None:
    """Return the two numbers of a score such as 7-3, in the order written. A cell that says walkover gives None.

    A spreadsheet turns 7:3 into the time 07:03, which loses nothing, and 7-3 into a date, which is refused.
    """
    if is_empty(cell) or is_walkover(cell):
        return None
    _refuse_formula_error(cell, "invalid_score")
    if both := _SCORE.fullmatch(cell.removeprefix("'")):
        return int(both[1]), int(both[2])
    if _SCORE_WITH_FORFEIT.fullmatch(cell):
        raise _forfeit_error(cell)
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
    """Return the outcome that the cell names in Norwegian or English."""
    if is_empty(cell):
        return None
    if is_walkover(cell):
        return Outcome.WALKOVER
    if outcome := _OUTCOMES.get(cell.casefold()):
        return outcome
    raise BadValueError(
        fault(
            "invalid_outcome",
            "“{value}” is not an outcome. Write played, time loss, retired or w.o.",
            value=excerpt(cell),
        )
    )


def read_flag(cell: str) -> bool | None:
    """Return whether the cell says yes or no, in Norwegian or English. Only a blank cell gives None."""
    if not cell:
        return None
    word = cell.casefold()
    if word in _YES:
        return True
    if word in _NO:
        return False
    raise BadValueError(fault("invalid_value", "“{value}” is neither yes nor no.", value=excerpt(cell)))


def _forfeit_error(cell: str) -> BadValueError:
    """Return the error for a score such as -1 or FF, which says how to write a walkover."""
    return BadValueError(
        fault(
            "invalid_score",
            "“{value}” is not a number of points. If this was a walkover, write w.o. and name the winner.",
            value=excerpt(cell),
        )
    )
