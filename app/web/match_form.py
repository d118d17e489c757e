"""The fields of a match in a form, to and from the form in which the services take it."""

import re
from collections.abc import Sequence
from typing import Any

from app.faults import BadValueError, InvalidError, excerpt, fault
from app.formats.sheets import cells
from app.names import tidy
from app.rules.scoring import Side
from app.services.matches import sheet_games
from app.web.form import Form

KEPT_FIELDS = ("played_on", "event_id", "length", "class", "stage", "round")
"""These stay from one match of an evening to the next."""


def games_text(games: Sequence[Any] | None) -> str:
    """`+2 -1 +4`: each game's points, with plus for the winner's games and minus for the loser's."""
    return " ".join(f"{each.value * (1 if each.won_by is Side.LEFT else -1):+}" for each in sheet_games(games))


def _games(text: str) -> list[dict[str, Any]] | None:
    found = [re.fullmatch(r"([-+−–]?)([0-9]{1,9})", word) for word in text.replace(",", " ").split()]
    if not all(found):
        wrong = fault("invalid_value", "Write each game's points, with minus for the loser's games: 2 -1 4.")
        raise InvalidError(wrong.at(field="games"))
    return [
        {"won_by": "winner" if each[1] in "+" else "loser", "points": int(each[2])} for each in found if each
    ] or None


def read_match(form: Form) -> dict[str, Any]:
    """All but the players. A blank field is None, which clears it in a correction."""
    values: dict[str, Any] = {name: form.text(name).strip() or None for name in (*KEPT_FIELDS, "played_at")}
    text = tidy(form.text("score"))
    try:
        score = cells.read_score(text) or (None, None)
    except BadValueError:
        wrong = fault("invalid_score", "“{value}” is not a score. Write it as 7-3.", value=excerpt(text))
        raise InvalidError(wrong.at(field="score")) from None
    return values | {
        "winner_score": score[0],
        "loser_score": score[1],
        "outcome": "walkover" if cells.is_walkover(text) else form.text("outcome") or "played",
        "rated": not form.text("friendly"),
        "games": _games(form.text("games")),
    }
